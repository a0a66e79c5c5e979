//! The one grammar that picks machines and roles. Labels are indexed, and equal selectors share their result.

use std::cell::OnceCell;
use std::fmt::Write;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::diagnostic::Report;
use crate::keys::NEGATION_KEYS;
use crate::path::fits_pattern;
use crate::{Diagnostic, Entry, MachineSet, Node, RoleId, RoleSet, Span, Tag, Text, Value};

/// Indices of machines or roles, in ascending order.
type Members = Vec<u32>;

/// Who has each value of one label. A value may be known though nothing has it, as in a pool with `count: 0`.
#[derive(Default)]
pub(super) struct LabelIndex {
    pub values: IndexMap<Text, Members, FxBuildHasher>,
    /// Positions in `values` in alphabetical order, so that a wildcard reads only those with its prefix.
    sorted: OnceCell<Vec<usize>>,
}

impl LabelIndex {
    pub fn members(&mut self, value: &str) -> &mut Members {
        self.values.entry(value.into()).or_default()
    }

    /// Adds those whose value fits `pattern`, and says whether any value does.
    fn gather(&self, pattern: &str, found: &mut Members) -> bool {
        let Some((prefix, _)) = pattern.split_once('*') else {
            return self.values.get(pattern).map(|members| found.extend(members)).is_some();
        };
        let value = |at: &usize| self.values.get_index(*at).map_or("", |(value, _)| value);
        let sorted = self.sorted.get_or_init(|| {
            let mut positions = Vec::from_iter(0..self.values.len());
            positions.sort_unstable_by_key(value);
            positions
        });
        let candidates = sorted[sorted.partition_point(|at| value(at) < prefix)..].iter();
        let fitting =
            candidates.take_while(|at| value(at).starts_with(prefix)).filter(|at| fits_pattern(pattern, value(at)));
        fitting.map(|&at| found.extend(&self.values[at])).count() > 0 || pattern == "*"
    }
}

/// A set of what a selector picks.
pub(super) trait Picked: Clone + Eq + std::hash::Hash {
    const NOUN: &str;
    /// The labels that a bare name is looked up in.
    const NAME_LABELS: &[&str];

    fn new(members: Members, size: usize) -> Self;
}

impl Picked for MachineSet {
    const NOUN: &str = "machine";
    const NAME_LABELS: &[&str] = &["machine", "pool"];

    fn new(members: Members, size: usize) -> Self {
        let mut bits = FixedBitSet::with_capacity(size);
        members.into_iter().for_each(|member| bits.insert(member as usize));
        Self(Arc::new(bits))
    }
}

impl Picked for RoleSet {
    const NOUN: &str = "role";
    const NAME_LABELS: &[&str] = &["role"];

    fn new(members: Members, _: usize) -> Self {
        Self(members.into_iter().map(RoleId).collect())
    }
}

pub(super) struct Picker<Set> {
    size: usize,
    pub labels: IndexMap<Text, LabelIndex, FxBuildHasher>,
    by_spelling: FxHashMap<Text, Set>,
    by_content: FxHashSet<Set>,
    spelling: String,
}

impl<Set: Picked> Picker<Set> {
    pub fn new(size: usize) -> Self {
        let labels = Set::NAME_LABELS.iter().map(|&label| (label.into(), LabelIndex::default())).collect();
        Self { size, labels, by_spelling: Default::default(), by_content: Default::default(), spelling: String::new() }
    }

    pub fn label(&mut self, name: &str) -> &mut LabelIndex {
        self.labels.entry(name.into()).or_default()
    }

    /// The one thing of this name; the list is empty for a name that is known but picks nothing.
    pub fn named(&self, name: &str) -> Option<&[u32]> {
        self.labels[0].values.get(name).map(Vec::as_slice)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.labels[0].values.keys().map(Text::as_str)
    }

    pub fn pick(&mut self, selector: &Node, report: &mut Report) -> Set {
        self.spelling.clear();
        spell(selector, &mut self.spelling);
        if let Some(set) = self.by_spelling.get(self.spelling.as_str()) {
            return set.clone();
        }
        let set = self.intern(self.select(selector, report));
        self.by_spelling.insert(self.spelling.as_str().into(), set.clone());
        set
    }

    pub fn intern(&mut self, members: Members) -> Set {
        let set = Set::new(members, self.size);
        self.by_content.get(&set).cloned().unwrap_or_else(|| {
            self.by_content.insert(set.clone());
            set
        })
    }

    fn select(&self, selector: &Node, report: &mut Report) -> Members {
        let mut found = Members::new();
        match &selector.value {
            _ if selector.tag != Tag::None => report.expected(selector, "a selector"),
            Value::List(items) => items.iter().for_each(|item| found.extend(self.select(item, report))),
            Value::Map(entries) => {
                let parts = entries.iter().map(|entry| self.having(entry, report));
                return parts.reduce(intersect).unwrap_or_else(|| (0..self.size as u32).collect());
            }
            _ => {
                if let Some(name) = report.text(selector, "a selector") {
                    self.gather(0..Set::NAME_LABELS.len(), Set::NOUN, (name, selector.span), &mut found, report);
                }
            }
        }
        ordered(found)
    }

    fn having(&self, Entry { key, key_span, value }: &Entry, report: &mut Report) -> Members {
        let Some(label) = self.labels.get_index_of(key) else {
            report.unknown(*key_span, &format!("{} label", Set::NOUN), key, self.labels.keys().map(Text::as_str));
            return Members::new();
        };
        self.with_value(label, key, value, report)
    }

    fn with_value(&self, label: usize, name: &str, wanted: &Node, report: &mut Report) -> Members {
        if wanted.is_map() {
            report.keys(wanted, "key", &[NEGATION_KEYS]);
            let excluded = wanted.get("not").map(|not| self.with_value(label, name, not, report)).unwrap_or_default();
            let mut excluded = excluded.into_iter().peekable();
            return (0..self.size as u32).filter(|member| excluded.next_if_eq(member).is_none()).collect();
        }
        let mut found = Members::new();
        for item in wanted.items() {
            if let Some(pattern) = report.text(item, "a label value") {
                self.gather(label..label + 1, name, (pattern, item.span), &mut found, report);
            }
        }
        ordered(found)
    }

    fn gather(
        &self,
        labels: std::ops::Range<usize>,
        what: &str,
        (pattern, span): (&str, Span),
        found: &mut Members,
        report: &mut Report,
    ) {
        let labels = &self.labels.as_slice()[labels];
        if labels.values().filter(|label| label.gather(pattern, found)).count() > 0 {
            return;
        }
        match self.as_label(pattern).filter(|_| what == Set::NOUN) {
            Some((label, value)) => report.add(
                Diagnostic::unknown(what, pattern, [])
                    .mark(span, "")
                    .help(format!("to pick by label, write {{{label}: {value}}}, or {label}={value} after a flag")),
            ),
            None => {
                report.unknown(span, what, pattern, labels.values().flat_map(|l| l.values.keys()).map(Text::as_str))
            }
        }
    }

    /// The label and the value that were meant by a name such as `zone=a`, `zone:a` or `a`.
    fn as_label<'a>(&self, name: &'a str) -> Option<(&Text, &'a str)> {
        let (key, value) = name.split_once(['=', ':']).map_or((None, name), |(key, value)| (Some(key), value));
        let mut labels = self.labels.iter().filter(|(label, _)| key.is_none_or(|key| key == *label));
        labels.find(|(_, index)| index.values.contains_key(value)).map(|(label, _)| (label, value))
    }
}

fn ordered(mut members: Members) -> Members {
    members.sort();
    members.dedup();
    members
}

fn intersect(one: Members, other: Members) -> Members {
    let (mut small, large) = if one.len() < other.len() { (one, other) } else { (other, one) };
    small.retain(|member| large.binary_search(member).is_ok());
    small
}

/// Writes a text that only equal selectors share.
fn spell(node: &Node, out: &mut String) {
    let word = |text: &str, out: &mut String| write!(out, "{}:{text}", text.len()).expect("a string takes any text");
    out.push_str(node.tag.name());
    match &node.value {
        Value::Plain(text) | Value::Quoted(text) => return word(text, out),
        Value::List(items) => {
            out.push('[');
            items.iter().for_each(|item| spell(item, out));
        }
        Value::Map(entries) => {
            out.push('{');
            for entry in entries.iter() {
                word(&entry.key, out);
                spell(&entry.value, out);
            }
        }
    }
    out.push(')');
}
