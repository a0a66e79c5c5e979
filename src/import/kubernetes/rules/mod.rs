//! The rules between roles. Each is built in where that says what the scheduler means, and an expression otherwise.

mod affinity;
mod budgets;
mod counting;
mod sharing;
mod spread;

use std::collections::BTreeMap;
use std::hash::Hash;

use indexmap::IndexMap;
use plan_models::Text;
use rustc_hash::FxBuildHasher;

use super::fleet::{Fleet, MACHINE};
use super::matching::Index;
use super::notes::Remark;
use super::residents::Resident;
use super::roles::{self, Role};
use super::shape::{Shape, Term};
use super::{Context, Notes, literal, neighbours};
use crate::yaml_text::{Yaml, quoted};

pub use budgets::Moving;

/// An expression compares up to this many pairs of replicas. Past that, it counts by domain.
const MAX_PAIRS: u64 = 40_000;

pub struct Rule {
    pub name: String,
    /// Positions of roles, in ascending order.
    pub roles: Vec<usize>,
    pub keys: Vec<(&'static str, Yaml)>,
    pub weight: Option<u32>,
}

#[derive(Default)]
pub struct Rules {
    pub built_in: Vec<Rule>,
    /// Each with a name.
    pub expressions: Vec<(String, String)>,
    /// For each role.
    pub moving: Vec<Moving>,
}

struct Writer<'a> {
    context: &'a Context<'a>,
    fleet: &'a Fleet,
    roles: &'a [Role<'a>],
    index: Index<'a>,
    residents: &'a [Resident<'a>],
    resident_index: Index<'a>,
    notes: &'a mut Notes,
    rules: Rules,
}

pub fn derive(context: &Context, roles: &[Role], residents: &[Resident], notes: &mut Notes) -> Rules {
    let (index, resident_index) = (roles::index(roles, context), neighbours::index(residents, context));
    let mut writer = Writer {
        context,
        fleet: context.fleet,
        roles,
        index,
        residents,
        resident_index,
        notes,
        rules: Rules::default(),
    };
    for (term, holders) in holders(roles, |shape| &shape.repulsions) {
        writer.repulsion(term, &holders);
    }
    for (term, holders) in holders(roles, |shape| &shape.attractions) {
        writer.attraction(term, &holders);
    }
    let mut domains = spread::Domains::default();
    for (balance, holders) in holders(roles, |shape| &shape.spreads) {
        writer.spread(balance, &holders, &mut domains);
    }
    writer.host_ports();
    writer.shared_claims();
    writer.disruption_budgets();
    writer.strategies();
    writer.rules
}

/// The roles that have each distinct term.
fn holders<'a, T: Hash + Eq>(
    roles: &'a [Role],
    of: fn(&Shape) -> &Vec<T>,
) -> IndexMap<&'a T, Vec<usize>, FxBuildHasher> {
    let mut holders = IndexMap::<_, Vec<_>, _>::default();
    for (at, role) in roles.iter().enumerate() {
        of(&role.shape).iter().for_each(|term| holders.entry(term).or_default().push(at));
    }
    holders.values_mut().for_each(Vec::dedup);
    holders
}

/// Those of `roles` that are in `set`, and the others.
fn split(roles: &[usize], set: &[usize]) -> (Vec<usize>, Vec<usize>) {
    roles.iter().partition(|role| set.binary_search(role).is_ok())
}

fn scoped(term: &Term, value: Yaml) -> Yaml {
    Yaml::line([(term.scope.as_str(), value)])
}

impl<'a> Writer<'a> {
    fn add(&mut self, purpose: &str, roles: &[usize], keys: Vec<(&'static str, Yaml)>, weight: Option<u32>) {
        if let Some(&first) = roles.first() {
            let name = format!("{} {purpose}", self.roles[first].workload.title());
            self.rules.built_in.push(Rule { name, roles: roles.into(), keys, weight });
        }
    }

    /// The two expressions say the same of the two sets of roles in `pairs`.
    fn add_expression(&mut self, purpose: &str, pairs: [&[usize]; 2], by_pairs: String, by_domain: String) {
        let name = format!("{} {purpose}", self.roles[pairs[0][0]].workload.title());
        let is_small = self.replicas(pairs[0]).saturating_mul(self.replicas(pairs[1])) <= MAX_PAIRS;
        self.rules.expressions.push((name, if is_small { by_pairs } else { by_domain }));
    }

    fn remark(&mut self, remark: Remark, roles: &[usize], what: &str, term: &Term) {
        let title = self.roles[roles[0]].workload.title();
        self.notes.add(remark, format!("{title} ({what} by {})", term.scope));
    }

    fn replicas(&self, roles: &[usize]) -> u64 {
        roles.iter().map(|&role| u64::from(self.roles[role].replicas)).sum()
    }

    fn names(&self, roles: &[usize]) -> Yaml {
        Yaml::one_or_list(roles.iter().map(|&role| literal(&self.roles[role].name)))
    }

    fn has_scope(&self, term: &Term) -> bool {
        term.scope == MACHINE || self.fleet.known.contains_key(&term.scope)
    }

    /// How many of the roles' pods run in each domain, and under `None` on nodes without the label.
    fn tally(&self, roles: &[usize], term: &Term) -> BTreeMap<Option<&'a Text>, u32> {
        let mut counts = BTreeMap::new();
        for node in roles.iter().flat_map(|&role| self.roles[role].running(self.fleet)) {
            *counts.entry(self.fleet.sites[node].labels.get(&term.scope)).or_default() += 1;
        }
        counts
    }

    /// The clauses of a generator in which `variable` is each replica of `roles`.
    fn each(&self, variable: &str, roles: &[usize]) -> String {
        match roles {
            [only] => format!("for {variable} in {}.instances", self.role(*only)),
            _ => format!("for r{variable} in {} for {variable} in r{variable}.instances", self.list(roles)),
        }
    }

    fn list(&self, roles: &[usize]) -> String {
        format!("[{}]", Vec::from_iter(roles.iter().map(|&role| self.role(role))).join(", "))
    }

    fn role(&self, role: usize) -> String {
        format!("roles[{}]", quoted(&self.roles[role].name))
    }
}

/// An expression for the domain that the replica `variable` is in.
fn domain(variable: &str, term: &Term) -> String {
    match term.scope == MACHINE {
        true => format!("{variable}.machine"),
        false => format!("{variable}.machine.labels[{}]", quoted(&term.scope)),
    }
}

/// An expression that holds if the replica `variable` is where it was, so that the scheduler does not look at it.
fn stays(variable: &str) -> String {
    format!("{variable}.machine == {variable}.previous")
}
