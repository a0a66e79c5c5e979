//! The values that expressions compute. As in Python, `true` equals 1 and `false` equals 0.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::{BlockId, Instance, MachineId, Node, Number, RoleId, Tag, Value as Written, parse_quantity, show_number};

pub type Text = Arc<str>;
pub type Map<T = Value> = IndexMap<Text, T, FxBuildHasher>;

/// What an expression comes to. A clone shares the items.
#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Integer(i64),
    /// Any other number.
    Quantity(Arc<Quantity>),
    Text(Text),
    List(Arc<[Value]>),
    /// In ascending order, without repeats.
    Set(Arc<[Value]>),
    Map(Arc<Map>),
    Handle(Handle),
}

#[derive(Debug)]
pub struct Quantity {
    pub number: Number,
    /// As it was typed, where that is not how the number prints: `4Gi`, `1.10`.
    pub written: Option<Text>,
}

/// Something that only the [`Environment`](super::Environment) can look into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Handle {
    Instance(Instance),
    Role(RoleId),
    Machines,
    Roles,
    Objects,
    Peaks,
    Labels(MachineId),
    Resources(MachineId),
    Load(MachineId),
    Needs(RoleId),
    RoleLabels(RoleId),
    /// A part of an instance's config that is not constant.
    Config(Instance, BlockId),
    /// A block of a spec that is being composed, as the composer numbers them.
    Block(u32),
}

impl Value {
    /// A number that keeps its spelling for results and for text.
    pub fn written(number: Number, text: &str) -> Self {
        let plain = Self::from(number);
        if plain.to_string() == text {
            return plain;
        }
        Self::Quantity(Arc::new(Quantity { number, written: Some(text.into()) }))
    }

    /// The quantity that `text` spells, if any.
    pub fn quantity(text: &str) -> Option<Self> {
        let may_be = text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first));
        may_be.then(|| parse_quantity(text).ok()).flatten().map(|number| Self::written(number, text))
    }

    pub fn set(mut items: Vec<Value>) -> Self {
        items.sort();
        items.dedup();
        Self::Set(items.into())
    }

    pub fn number(&self) -> Option<Number> {
        match self {
            Self::Quantity(quantity) => Some(quantity.number),
            _ => self.small().map(|it| Number::from_integer(it.into())),
        }
    }

    /// The value as a whole number, if it is one that 64 bits hold.
    pub fn integer(&self) -> Option<i64> {
        match self {
            Self::Quantity(it) if it.number.is_integer() => it.number.to_integer().try_into().ok(),
            _ => self.small(),
        }
    }

    /// The quick case of [`Self::integer`].
    pub(super) fn small(&self) -> Option<i64> {
        match *self {
            Self::Bool(it) => Some(it.into()),
            Self::Integer(it) => Some(it),
            _ => None,
        }
    }

    pub fn instance(&self) -> Option<Instance> {
        match *self {
            Self::Handle(Handle::Instance(instance)) => Some(instance),
            _ => None,
        }
    }

    /// Whether it is spelled out as `other` is, given that they are equal.
    pub fn is_spelled_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Quantity(a), Self::Quantity(b)) => a.written == b.written,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// What kind of value this is, for a message.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "true or false",
            Self::Integer(_) | Self::Quantity(_) => "a number",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Set(_) => "a set",
            Self::Handle(Handle::Instance(Instance::Machine(_))) => "a machine",
            Self::Handle(Handle::Instance(Instance::Replica(_))) => "a replica",
            Self::Handle(Handle::Instance(Instance::Object(..))) => "an object",
            Self::Handle(Handle::Role(_)) => "a role",
            Self::Map(_) | Self::Handle(_) => "a map",
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Bool(_) | Self::Integer(_) | Self::Quantity(_) => 1,
            Self::Text(_) => 2,
            Self::List(_) => 3,
            Self::Set(_) => 4,
            Self::Map(_) => 5,
            Self::Handle(_) => 6,
        }
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        fn sorted(map: &Map) -> Vec<(&Text, &Value)> {
            let mut entries = Vec::from_iter(map);
            entries.sort_by_key(|entry| entry.0);
            entries
        }
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a.cmp(b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Handle(a), Self::Handle(b)) => a.cmp(b),
            (Self::List(a), Self::List(b)) | (Self::Set(a), Self::Set(b)) => a.cmp(b),
            (Self::Map(a), Self::Map(b)) if Arc::ptr_eq(a, b) => Ordering::Equal,
            (Self::Map(a), Self::Map(b)) => sorted(a).cmp(&sorted(b)),
            _ => self.rank().cmp(&other.rank()).then_with(|| self.number().cmp(&other.number())),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(text) => text.hash(state),
            Self::List(items) | Self::Set(items) => items.hash(state),
            Self::Handle(handle) => handle.hash(state),
            // The order of a map's keys does not matter.
            Self::Map(map) => {
                let each = map.iter().map(|entry| std::hash::BuildHasher::hash_one(&FxBuildHasher, entry));
                each.fold(0, u64::wrapping_add).hash(state);
            }
            _ => match self.integer() {
                Some(integer) => integer.hash(state),
                None => self.number().map(Number::into_raw).hash(state),
            },
        }
    }
}

/// Spells out a scalar. [`spell`](super::spell) does so for any value.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool(it) => it.fmt(out),
            Self::Integer(it) => it.fmt(out),
            Self::Text(it) => it.fmt(out),
            Self::Quantity(it) => match &it.written {
                Some(text) => text.fmt(out),
                None => show_number(it.number).fmt(out),
            },
            _ => self.kind().fmt(out),
        }
    }
}

/// A plain scalar is null, a boolean or a quantity if it reads as one; a quoted one is text. Whatever is open or
/// waits for the solved plan is null.
impl From<&Node> for Value {
    fn from(node: &Node) -> Self {
        match &node.value {
            _ if node.is_null() || node.tag.is_open() || node.tag == Tag::Late => Self::Null,
            Written::Plain(text) => match text.as_str() {
                "true" | "True" | "TRUE" => Self::Bool(true),
                "false" | "False" | "FALSE" => Self::Bool(false),
                text => Self::quantity(text).unwrap_or_else(|| text.into()),
            },
            Written::Quoted(text) => text.as_str().into(),
            Written::List(items) => items.iter().map(Self::from).collect(),
            Written::Map(entries) => {
                Self::Map(Arc::new(entries.iter().map(|it| (it.key.as_str().into(), Self::from(&it.value))).collect()))
            }
        }
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        match i64::try_from(*number.numer()) {
            Ok(integer) if number.is_integer() => Self::Integer(integer),
            _ => Self::Quantity(Arc::new(Quantity { number, written: None })),
        }
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Integer(count as i64)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Handle> for Value {
    fn from(handle: Handle) -> Self {
        Self::Handle(handle)
    }
}

impl From<Instance> for Value {
    fn from(instance: Instance) -> Self {
        Self::Handle(Handle::Instance(instance))
    }
}

impl From<MachineId> for Value {
    fn from(machine: MachineId) -> Self {
        Instance::Machine(machine).into()
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}
