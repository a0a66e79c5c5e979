//! Sets of machines, described by labels so that they can be written as a spec's selector.

use std::collections::{BTreeMap, BTreeSet};

use plan_models::Text;

use super::api::Labels;
use super::literal;
use crate::yaml_text::Yaml;

/// The values that each label has somewhere in the fleet.
pub type Known = BTreeMap<Text, BTreeSet<Text>>;

/// What one label may be.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Test {
    values: BTreeSet<Text>,
    /// Whether `values` are those that fail.
    negated: bool,
    /// Whether a machine without the label passes.
    absent: bool,
}

impl Test {
    pub fn among(values: impl IntoIterator<Item = Text>) -> Self {
        Self { values: values.into_iter().collect(), negated: false, absent: false }
    }

    pub fn present() -> Self {
        Self { values: BTreeSet::new(), negated: true, absent: false }
    }

    pub fn opposite(self) -> Self {
        Self { negated: !self.negated, absent: !self.absent, ..self }
    }

    fn passes(&self, value: Option<&Text>) -> bool {
        value.map_or(self.absent, |value| self.values.contains(value) != self.negated)
    }

    fn and(&self, other: &Self) -> Self {
        let negated = self.negated && other.negated;
        let listed = self.values.union(&other.values);
        let values = listed.filter(|&value| (self.passes(Some(value)) && other.passes(Some(value))) != negated);
        Self { values: values.cloned().collect(), negated, absent: self.absent && other.absent }
    }

    fn passes_none(&self) -> bool {
        self.values.is_empty() && !self.negated && !self.absent
    }

    fn passes_all(&self) -> bool {
        self.values.is_empty() && self.negated && self.absent
    }

    fn to_yaml(&self, known: &BTreeSet<Text>) -> Yaml {
        let names = |values: &mut dyn Iterator<Item = &Text>| Yaml::one_or_list(values.map(|value| literal(value)));
        let listed = match self.negated == self.absent {
            true => names(&mut self.values.iter()),
            false if self.values.is_empty() => Yaml::text("*"),
            false => names(&mut known.difference(&self.values)),
        };
        if self.absent { Yaml::line([("not", listed)]) } else { listed }
    }
}

/// The machines that pass every test of any one term.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Places(BTreeSet<BTreeMap<Text, Test>>);

impl Places {
    pub fn nowhere() -> Self {
        Self(BTreeSet::new())
    }

    pub fn everywhere() -> Self {
        Self([BTreeMap::new()].into())
    }

    /// A spec may name only labels and values that some machine has, so the others are settled here.
    pub fn with(label: &str, mut test: Test, known: &Known) -> Self {
        let Some(values) = known.get(label) else {
            return if test.absent { Self::everywhere() } else { Self::nowhere() };
        };
        test.values.retain(|value| values.contains(value));
        match () {
            () if test.passes_none() => Self::nowhere(),
            () if test.passes_all() => Self::everywhere(),
            () => Self([[(label.into(), test)].into()].into()),
        }
    }

    pub fn is_everywhere(&self) -> bool {
        self.0.first().is_some_and(BTreeMap::is_empty)
    }

    pub fn term_count(&self) -> usize {
        self.0.len()
    }

    pub fn contains(&self, labels: &Labels) -> bool {
        self.0.iter().any(|term| term.iter().all(|(label, test)| test.passes(labels.get(label))))
    }

    pub fn or(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        if self.is_everywhere() { Self::everywhere() } else { self }
    }

    pub fn and(&self, other: &Self) -> Self {
        let pairs = self.0.iter().flat_map(|one| other.0.iter().map(move |other| (one, other)));
        let terms = pairs.map(|(one, other)| {
            let mut both = one.clone();
            for (label, test) in other {
                both.entry(label.clone()).and_modify(|own| *own = own.and(test)).or_insert_with(|| test.clone());
            }
            both
        });
        Self(terms.filter(|term| !term.values().any(Test::passes_none)).collect())
    }

    pub fn to_yaml(&self, known: &Known) -> Yaml {
        let term = |term: &BTreeMap<Text, Test>| {
            Yaml::line(term.iter().map(|(label, test)| (label.as_str(), test.to_yaml(&known[label]))))
        };
        Yaml::one_or_list(self.0.iter().map(term))
    }
}
