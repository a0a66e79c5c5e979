//! Finds the pods that a selector matches, reading only those that have one of its labels.

use std::collections::BTreeMap;

use plan_models::Text;
use rustc_hash::{FxHashMap, FxHashSet};

use super::api::{Labels, Operator, Requirement, all_accept};
use super::shape::Clause;

const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

/// Sets of like pods, each by its namespace and labels.
pub struct Index<'a> {
    pods: Vec<(&'a Text, &'a Labels)>,
    by_label: FxHashMap<(&'a Text, &'a Text), Vec<usize>>,
    by_namespace: FxHashMap<&'a Text, Vec<usize>>,
    namespaces: &'a BTreeMap<Text, Labels>,
}

impl<'a> Index<'a> {
    pub fn new(pods: impl Iterator<Item = (&'a Text, &'a Labels)>, namespaces: &'a BTreeMap<Text, Labels>) -> Self {
        let mut index =
            Self { pods: pods.collect(), by_label: Default::default(), by_namespace: Default::default(), namespaces };
        for (position, &(namespace, labels)) in index.pods.iter().enumerate() {
            index.by_namespace.entry(namespace).or_default().push(position);
            labels.iter().for_each(|label| index.by_label.entry(label).or_default().push(position));
        }
        index
    }

    /// The positions of the pods that meet every clause, in ascending order.
    pub fn find(&self, query: &[Clause]) -> Vec<usize> {
        let mut found = self.candidates(&query[0]);
        found.sort_unstable();
        found.dedup();
        found.retain(|&position| query.iter().all(|clause| self.meets(position, clause)));
        found
    }

    fn candidates<'b>(&'b self, clause: &'b Clause) -> Vec<usize> {
        let with_label = |requirement: &'b Requirement| -> Vec<&Vec<usize>> {
            requirement.values.iter().filter_map(|value| self.by_label.get(&(&requirement.key, value))).collect()
        };
        let labelled = clause.selector.iter().flatten().filter(|r| r.operator == Operator::In).map(with_label);
        let listed = clause.namespaces.iter().filter_map(|namespace| self.by_namespace.get(namespace));
        let choices = labelled.chain(clause.namespace_selector.is_none().then(|| listed.collect()));
        let fewest = choices.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        fewest.map_or_else(|| (0..self.pods.len()).collect(), |lists| lists.into_iter().flatten().copied().collect())
    }

    fn meets(&self, position: usize, clause: &Clause) -> bool {
        let (namespace, labels) = self.pods[position];
        let accepts = |requirement: &Requirement| match requirement.key == NAMESPACE_NAME {
            true => requirement.accepts(Some(namespace)),
            false => requirement.accepts(self.namespaces.get(namespace).and_then(|own| own.get(&requirement.key))),
        };
        let is_selected = || clause.namespace_selector.as_ref().is_some_and(|all| all.iter().all(accepts));
        (clause.namespaces.contains(namespace) || is_selected())
            && clause.selector.as_ref().is_some_and(|selector| all_accept(selector, labels))
    }
}

/// The pod labels that some selector reads. Pods that differ only in others are replicas of one role.
#[derive(Default)]
pub struct Read {
    keys: FxHashSet<Text>,
    values: FxHashSet<(Text, Text)>,
    /// Whether one reads the labels of namespaces.
    pub namespaces: bool,
}

impl Read {
    pub fn add(&mut self, clause: &Clause) {
        for Requirement { key, operator, values } in clause.selector.iter().flatten() {
            if matches!(operator, Operator::Exists | Operator::DoesNotExist) {
                self.keys.insert(key.clone());
            }
            self.values.extend(values.iter().map(|value| (key.clone(), value.clone())));
        }
        self.namespaces |= clause.namespace_selector.iter().flatten().any(|r| r.key != NAMESPACE_NAME);
    }

    /// Labels that every selector treats as it does `labels`. No label's value can be `*`.
    pub fn reduce(&self, labels: &Labels) -> Labels {
        let reduce = |(key, value): (&Text, &Text)| match self.values.contains(&(key.clone(), value.clone())) {
            true => Some((key.clone(), value.clone())),
            false => self.keys.contains(key).then(|| (key.clone(), "*".into())),
        };
        labels.iter().filter_map(reduce).collect()
    }
}
