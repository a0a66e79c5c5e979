//! A document as a tree in which every key and value knows where it was written.
//!
//! Nodes are immutable and a clone shares its children, so aliases, prototypes and edits copy only what they change.

use std::sync::Arc;

use crate::{Span, parse_quantity};

/// Text that is stored in place when short, and shared when long.
pub type Text = smol_str::SmolStr;

/// A value of a spec, with its tag and the place where it is written.
#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    pub tag: Tag,
    pub value: Value,
}

/// Scalars stay text: whoever reads one decides whether `010` is a number or a name.
#[derive(Clone, Debug)]
pub enum Value {
    Plain(Text),
    Quoted(Text),
    List(Arc<[Node]>),
    /// In the order written, each key once. Each entry is shared on its own, so that a map which overrides one value of
    /// a prototype costs a pointer for each of the others.
    Map(Arc<[Arc<Entry>]>),
}

/// A key of a map, and its value.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Text,
    pub key_span: Span,
    pub value: Node,
}

/// A YAML tag such as `!default`, which says how a value composes or that it is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tag {
    None,
    Default,
    Final,
    Required,
    Remove,
    Add,
    Max,
    Min,
    Append,
    Range,
    Choose,
    One,
    Some,
    /// Made by composition: a list of an open value and its `!default`.
    Preferred,
    /// Made by composition: an expression that reads the solved plan.
    Late,
}

impl Tag {
    /// The tags that users write.
    pub(crate) const WRITTEN: [(&str, Tag); 12] = [
        ("!default", Tag::Default),
        ("!final", Tag::Final),
        ("!required", Tag::Required),
        ("!remove", Tag::Remove),
        ("!add", Tag::Add),
        ("!max", Tag::Max),
        ("!min", Tag::Min),
        ("!append", Tag::Append),
        ("!range", Tag::Range),
        ("!choose", Tag::Choose),
        ("!one", Tag::One),
        ("!some", Tag::Some),
    ];

    /// As written; empty for a tag that users do not write.
    pub fn name(self) -> &'static str {
        Self::WRITTEN.iter().find(|(_, tag)| *tag == self).map_or("", |(name, _)| name)
    }

    /// Whether the solver picks the value.
    pub fn is_open(self) -> bool {
        matches!(self, Tag::Range | Tag::Choose | Tag::One | Tag::Some | Tag::Preferred)
    }
}

impl Node {
    pub fn new(span: Span, value: Value) -> Self {
        Self { span, tag: Tag::None, value }
    }

    pub fn map(span: Span, entries: impl IntoIterator<Item = Arc<Entry>>) -> Self {
        Self::new(span, Value::Map(entries.into_iter().collect()))
    }

    pub fn list(span: Span, items: impl IntoIterator<Item = Node>) -> Self {
        Self::new(span, Value::List(items.into_iter().collect()))
    }

    /// The text of a scalar.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Plain(text) | Value::Quoted(text) => Some(text),
            Value::List(_) | Value::Map(_) => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.value, Value::Plain(text) if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// The entries of a map; anything else has none.
    pub fn entries(&self) -> &[Arc<Entry>] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The items of a list; anything else is a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.key == key).map(Arc::as_ref)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The node at `path`, where a number from 0 picks an item of a list.
    pub fn at(&self, path: &[impl AsRef<str>]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| match &node.value {
            Value::List(items) => items.get(key.as_ref().parse::<usize>().ok()?),
            _ => node.get(key.as_ref()),
        })
    }

    /// Whether `test` holds for this node or for any under it.
    pub fn contains(&self, test: &impl Fn(&Node) -> bool) -> bool {
        test(self) || self.children().any(|child| child.contains(test))
    }

    /// Whether some part of it has no value until the plan is solved.
    pub fn is_unsettled(&self) -> bool {
        self.contains(&|node| node.tag.is_open() || node.tag == Tag::Late)
    }

    pub(crate) fn size(&self) -> u64 {
        1 + self.children().map(Node::size).sum::<u64>()
    }

    pub(crate) fn depth(&self) -> usize {
        self.children().map(|child| child.depth() + 1).max().unwrap_or(0)
    }

    fn children(&self) -> impl Iterator<Item = &Node> {
        let items: &[Node] = if let Value::List(items) = &self.value { items } else { &[] };
        items.iter().chain(self.entries().iter().map(|entry| &entry.value))
    }

    /// Whether both say the same: in the same words, or as the same quantity in different units.
    pub fn same_as(&self, other: &Self) -> bool {
        let measured = |text: &str| text.ends_with(char::is_alphabetic);
        self.tag == other.tag
            && match (&self.value, &other.value) {
                (Value::List(ours), Value::List(theirs)) => {
                    ours.len() == theirs.len() && ours.iter().zip(theirs.iter()).all(|(a, b)| a.same_as(b))
                }
                (Value::Map(_), Value::Map(_)) => self.fingerprint() == other.fingerprint(),
                _ => self.text().zip(other.text()).is_some_and(|(a, b)| {
                    a == b
                        || ((measured(a) || measured(b)) && parse_quantity(a).is_ok_and(|n| parse_quantity(b) == Ok(n)))
                }),
            }
    }

    /// A hash of the content that is the same in every release, whatever the layout and the order of keys.
    pub fn fingerprint(&self) -> u64 {
        let own = fnv(FNV_BASIS, self.tag.name().as_bytes());
        let chain = |hash, node: &Node| fnv(hash, &node.fingerprint().to_le_bytes());
        match &self.value {
            Value::Plain(text) | Value::Quoted(text) => fnv(fnv(own, b"\""), text.as_bytes()),
            Value::List(items) => items.iter().fold(fnv(own, b"["), chain),
            Value::Map(entries) => {
                let hashes = entries.iter().map(|entry| chain(fnv(FNV_BASIS, entry.key.as_bytes()), &entry.value));
                fnv(fnv(own, b"{"), &hashes.fold(0, u64::wrapping_add).to_le_bytes())
            }
        }
    }
}

impl Entry {
    pub fn new(key: impl Into<Text>, key_span: Span, value: Node) -> Arc<Self> {
        Arc::new(Self { key: key.into(), key_span, value })
    }

    /// From the key to the end of the value, if they were written together.
    pub fn span(&self) -> Span {
        let (key, value) = (self.key_span, self.value.span);
        if key.file == value.file && key.end <= value.start { Span { end: value.end, ..key } } else { key }
    }
}

const FNV_BASIS: u64 = 0xcbf2_9ce4_8422_2325;

/// A hash of a text that is the same in every release.
pub fn fingerprint(text: &str) -> u64 {
    fnv(FNV_BASIS, text.as_bytes())
}

fn fnv(hash: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(hash, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
