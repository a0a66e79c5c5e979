//! Reads single nodes as the types that the spec asks for. Each reader reports a fault and then gives nothing.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::Arc;

use num_traits::Signed;

use crate::diagnostic::Report;
use crate::keys::Key;
use crate::quantity::parse_with_notation;
use crate::{Diagnostic, Entry, Floor, Node, Notation, Number, Tag, Value};

/// The entries of the map under `key`, which may be absent.
pub(super) fn section<'a>(node: &'a Node, key: &str, report: &mut Report) -> &'a [Arc<Entry>] {
    node.get(key).map_or(&[], |map| report.map(map))
}

impl Report {
    pub(crate) fn expected(&mut self, node: &Node, what: &str) {
        let found = match &node.value {
            _ if node.tag == Tag::Late => "a reference to the solved plan, which only `config` may hold".into(),
            _ if node.tag != Tag::None => "an open value, which only `config` may hold".into(),
            Value::List(_) => "a list".into(),
            Value::Map(_) => "a map".into(),
            Value::Plain(text) | Value::Quoted(text) if text.is_empty() => "nothing".into(),
            Value::Plain(text) | Value::Quoted(text) => format!("`{text:.60}`"),
        };
        self.error(node.span, format!("expected {what}, found {found}"));
    }

    /// Null is an empty map.
    pub(crate) fn map<'a>(&mut self, node: &'a Node) -> &'a [Arc<Entry>] {
        if node.tag != Tag::None || !(node.is_map() || node.is_null()) {
            self.expected(node, "a map");
            return &[];
        }
        node.entries()
    }

    /// Checks that `node` is a map with no keys but the `known` ones.
    pub(crate) fn keys(&mut self, node: &Node, what: &str, known: &[&[Key]]) {
        let known = || known.iter().copied().flatten().map(|key| key.name);
        for entry in self.map(node).iter().filter(|entry| !known().any(|key| key == entry.key)) {
            self.unknown(entry.key_span, what, &entry.key, known());
        }
    }

    pub(crate) fn text<'a>(&mut self, node: &'a Node, what: &str) -> Option<&'a str> {
        let blank = matches!(&node.value, Value::Plain(text) if text.is_empty());
        let text = node.text().filter(|_| node.tag == Tag::None && !blank);
        if text.is_none() {
            self.expected(node, what);
        }
        text
    }

    pub(crate) fn choice<T: Copy>(&mut self, node: &Node, what: &str, choices: &[(&str, T)]) -> Option<T> {
        let word = self.text(node, &format!("a {what}"))?;
        let found = choices.iter().find(|(name, _)| *name == word);
        if found.is_none() {
            self.unknown(node.span, what, word, choices.iter().map(|(name, _)| *name));
        }
        found.map(|&(_, value)| value)
    }

    pub(crate) fn whole<T>(&mut self, node: &Node, range: RangeInclusive<T>) -> Option<T>
    where
        T: TryFrom<i128> + PartialOrd + Display,
    {
        let number = parse_with_notation(self.text(node, "a whole number")?).ok().filter(|(n, _)| n.is_integer());
        let value = number.and_then(|(n, _)| T::try_from(*n.numer()).ok()).filter(|value| range.contains(value));
        if value.is_none() {
            self.expected(node, &format!("a whole number from {} to {}", range.start(), range.end()));
        }
        value
    }

    /// A quantity that is not negative.
    pub(crate) fn quantity(&mut self, node: &Node) -> Option<(Number, Notation)> {
        let text = self.text(node, "a quantity")?;
        let unreadable = |error| Diagnostic::new(node.span, format!("cannot read `{text:.60}` as a quantity: {error}"));
        let quantity = self.accept(parse_with_notation(text).map_err(unreadable))?;
        if quantity.0.is_negative() {
            self.expected(node, "0 or more");
            return None;
        }
        Some(quantity)
    }

    pub(crate) fn number(&mut self, node: &Node) -> Option<Number> {
        self.quantity(node).map(|(number, _)| number)
    }

    pub(crate) fn floor(&mut self, node: &Node) -> Option<Floor> {
        let Some(digits) = node.text().and_then(|text| text.strip_suffix('%')) else {
            return self.whole(node, 0..=crate::limits::MAX_REPLICAS).map(Floor::Count);
        };
        let share = crate::parse_quantity(digits).ok().filter(|n| (Number::ZERO..=100.into()).contains(n));
        if share.is_none() {
            self.expected(node, "a percentage from 0% to 100%");
        }
        share.map(Floor::Percent)
    }
}
