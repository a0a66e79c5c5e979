//! All that the scheduler reads in a pod, in a form that is equal for pods that it cannot tell apart.

use plan_models::Text;

use super::api::{
    LabelSelector, Labels, Operator, PodAffinity, PodSpec, PodTerm, Requirement, Spread, Toleration, equalities,
};
use super::fleet::{Fleet, MACHINE, spec_label};
use super::places::{Places, Test};
use super::quantity::Quantities;
use super::requests::{self, HostPort};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub needs: Quantities,
    /// What its `nodeSelector` and node affinity admit.
    pub places: Places,
    pub preferences: Vec<(u32, Places)>,
    pub tolerations: Vec<Toleration>,
    pub ports: Vec<HostPort>,
    pub attractions: Vec<Term>,
    pub repulsions: Vec<Term>,
    pub spreads: Vec<Balance>,
    pub priority: i32,
}

/// The pods that meet every clause.
pub type Query = Vec<Clause>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Clause {
    pub namespaces: Vec<Text>,
    /// Admits more namespaces, by their labels.
    pub namespace_selector: Option<Vec<Requirement>>,
    /// None matches nothing.
    pub selector: Option<Vec<Requirement>>,
}

/// A pod affinity, an anti-affinity, or the common part of a spread constraint.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub pods: Query,
    pub scope: Text,
    /// None if it is required.
    pub weight: Option<u32>,
}

/// A topology spread constraint.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Balance {
    pub term: Term,
    pub max_skew: u32,
    pub min_domains: u32,
    /// The machines that form its domains.
    pub over: Places,
}

impl Shape {
    pub fn new(spec: &PodSpec, namespace: &Text, labels: &Labels, fleet: &Fleet) -> Self {
        let (affinity, nodes) = (&spec.affinity, &spec.affinity.node_affinity);
        let mut places = fleet.meeting(&Vec::from_iter(equalities(&spec.node_selector)));
        if let Some(required) = &nodes.required {
            places = places.and(&fleet.selected(required));
        }
        if !spec.node_name.is_empty() {
            places = places.and(&fleet.with(MACHINE, Test::among([spec.node_name.clone()])));
        }
        let constraints = spec.topology_spread_constraints.iter();
        Self {
            needs: requests::needs(spec),
            preferences: nodes.preferred.iter().map(|p| (p.weight, fleet.term(&p.preference))).collect(),
            tolerations: spec.tolerations.clone(),
            ports: requests::host_ports(spec),
            attractions: attractions(&affinity.pod_affinity, namespace, labels),
            repulsions: terms(&affinity.pod_anti_affinity, namespace, labels),
            spreads: constraints.map(|spread| balance(spread, spec, &places, (namespace, labels), fleet)).collect(),
            priority: spec.priority.unwrap_or(0),
            places,
        }
    }

    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.attractions.iter().chain(&self.repulsions).chain(self.spreads.iter().map(|spread| &spread.term))
    }
}

impl Term {
    pub fn is_required(&self) -> bool {
        self.weight.is_none()
    }
}

impl Clause {
    pub fn within(namespace: &Text, selector: Option<&LabelSelector>) -> Self {
        let selector = selector.map(LabelSelector::requirements);
        Self { namespaces: vec![namespace.clone()], namespace_selector: None, selector }
    }

    /// Compares each of `keys` with the value that the pod itself has, if it has one.
    fn compare(mut self, keys: &[Text], operator: Operator, own: &Labels) -> Self {
        for (key, value) in keys.iter().filter_map(|key| own.get_key_value(key)) {
            let requirement = Requirement::new(key, operator, [value.clone()]);
            // The API server may have done this already.
            self.selector
                .iter_mut()
                .filter(|all| !all.contains(&requirement))
                .for_each(|all| all.push(requirement.clone()));
        }
        self
    }
}

fn terms(affinity: &PodAffinity, namespace: &Text, labels: &Labels) -> Vec<Term> {
    let term = |term: &PodTerm, weight| {
        let mut clause = Clause::within(namespace, term.label_selector.as_ref())
            .compare(&term.match_label_keys, Operator::In, labels)
            .compare(&term.mismatch_label_keys, Operator::NotIn, labels);
        if !term.namespaces.is_empty() || term.namespace_selector.is_some() {
            clause.namespaces = term.namespaces.clone();
            clause.namespace_selector = term.namespace_selector.as_ref().map(LabelSelector::requirements);
        }
        Term { pods: vec![clause], scope: spec_label(&term.topology_key), weight }
    };
    let preferred = affinity.preferred.iter().map(|p| term(&p.pod_affinity_term, Some(p.weight)));
    affinity.required.iter().map(|required| term(required, None)).chain(preferred).collect()
}

/// The scheduler counts a pod for a required affinity only if it matches all of them.
fn attractions(affinity: &PodAffinity, namespace: &Text, labels: &Labels) -> Vec<Term> {
    let mut terms = terms(affinity, namespace, labels);
    let required = &mut terms[..affinity.required.len()];
    let all: Query = required.iter().flat_map(|term| term.pods.clone()).collect();
    required.iter_mut().for_each(|term| term.pods = all.clone());
    terms
}

fn balance(spread: &Spread, spec: &PodSpec, places: &Places, own: (&Text, &Labels), fleet: &Fleet) -> Balance {
    let is_soft = |spread: &Spread| spread.when_unsatisfiable == "ScheduleAnyway";
    let mut over = if spread.node_affinity_policy == "Ignore" { Places::everywhere() } else { places.clone() };
    if spread.node_taints_policy == "Honor" {
        over = over.and(&fleet.tolerated(&spec.tolerations));
    }
    // A node counts only if it has the labels of all the pod's constraints.
    for other in spec.topology_spread_constraints.iter().filter(|other| is_soft(other) == is_soft(spread)) {
        over = over.and(&fleet.in_scope(&spec_label(&other.topology_key)));
    }
    let clause = Clause::within(own.0, spread.label_selector.as_ref());
    let term = Term {
        pods: vec![clause.compare(&spread.match_label_keys, Operator::In, own.1)],
        scope: spec_label(&spread.topology_key),
        weight: is_soft(spread).then_some(1),
    };
    Balance { term, max_skew: spread.max_skew.max(1), min_domains: spread.min_domains, over }
}
