//! The free-form config of machines, replicas and objects, and the values in it that are left open.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::Origin;
use crate::language::{Expression, Map, Text, Value};
use crate::{BlockId, Instance, LazyConfig, Node, ObjectId, OpenId, PoolId, RoleId, Span, Table};

/// One `objects.NAME` entry: things that have config and are not placed.
#[derive(Clone, Debug)]
pub struct Object {
    pub name: String,
    pub span: Span,
    /// With a count it is a list, NAME-1 ... NAME-count.
    pub count: Option<u32>,
}

/// The entry of the spec that declares instances, and their config and constraints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Holder {
    Pool(PoolId),
    Role(RoleId),
    Object(ObjectId),
}

/// The `config` of all machines, roles and objects.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// A map for each holder that has config.
    pub of: BTreeMap<Holder, Settings>,
    pub blocks: Table<BlockId, Map<Setting>>,
    pub opens: Table<OpenId, Open>,
    /// Each instance's config in the result that this plan starts from.
    pub earlier: BTreeMap<Instance, LazyConfig>,
}

/// A whole map of config or of `vars`. A constant one is converted when it is first read, as most never are.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    written: Option<Node>,
    read: OnceLock<Setting>,
}

impl Settings {
    pub fn constant(node: &Node) -> Self {
        Self { written: Some(node.clone()), read: OnceLock::new() }
    }

    /// Whether it is the same for every instance and in every plan.
    pub fn is_constant(&self) -> bool {
        self.read.get().is_none_or(|setting| matches!(setting, Setting::Fixed(_)))
    }

    /// A constant one as the spec has it, which costs nothing to get.
    pub fn written(&self) -> Option<&Node> {
        self.written.as_ref()
    }

    pub fn get(&self) -> &Setting {
        self.read.get_or_init(|| Setting::Fixed(self.written.as_ref().map_or(Value::Map(Arc::default()), Value::from)))
    }
}

impl From<Setting> for Settings {
    fn from(setting: Setting) -> Self {
        Self { written: None, read: setting.into() }
    }
}

/// A part of a config. Whatever is constant throughout is one [`Setting::Fixed`].
#[derive(Clone, Debug)]
pub enum Setting {
    Fixed(Value),
    Open(OpenId),
    /// Computed from the solved plan.
    Late(Expression),
    Block(BlockId),
    List(Arc<[Setting]>),
}

/// A value that the solver picks for each instance of `holder`.
#[derive(Clone, Debug)]
pub struct Open {
    pub origin: Origin,
    pub holder: Holder,
    /// The keys from `config` down to it; a list's items are counted from 0.
    pub path: Vec<Text>,
    pub domain: Domain,
    /// Leaving it adds 1 to `penalty`.
    pub default: Option<Value>,
}

/// What the solver may pick for an open value.
#[derive(Clone, Debug)]
pub enum Domain {
    /// An integer; both ends are included.
    Range(i64, i64),
    One(Candidates),
    /// A set of `min` to `max` of the candidates.
    Some {
        of: Candidates,
        min: u32,
        max: u32,
    },
}

/// What `!choose`, `!one` and `!some` pick from.
#[derive(Clone, Debug)]
pub enum Candidates {
    Values(Vec<Value>),
    /// References to instances of these. Only replicas that are placed and catalogue machines that are used exist.
    Instances(Vec<Holder>),
    /// A reference that has been narrowed to one instance.
    Instance(Instance),
}

/// The picked value of each open value of each instance that exists.
pub type Choices = BTreeMap<(Instance, OpenId), Value>;

/// One entry of a `constraints` map.
#[derive(Clone, Debug)]
pub struct Constraint {
    pub origin: Origin,
    /// It holds for each instance of this, as `this`; without one it holds once.
    pub holder: Option<Holder>,
    pub holds: Expression,
    /// The penalty for each instance that breaks it; a hard constraint has none.
    pub weight: Option<i64>,
    /// Its wording in a conflict.
    pub message: Option<String>,
}

impl Setting {
    pub fn fixed(&self) -> Option<&Value> {
        if let Self::Fixed(value) = self { Some(value) } else { None }
    }
}

impl Config {
    /// Each value that is computed from the solved plan, with its holder.
    pub fn late(&self) -> Vec<(Holder, &Expression)> {
        let mut pending: Vec<_> =
            self.of.iter().filter(|it| !it.1.is_constant()).map(|it| (*it.0, it.1.get())).collect();
        let mut found = Vec::new();
        while let Some((holder, setting)) = pending.pop() {
            match setting {
                Setting::Late(expression) => found.push((holder, expression)),
                Setting::Block(block) => pending.extend(self.blocks[*block].values().map(|it| (holder, it))),
                Setting::List(items) => pending.extend(items.iter().map(|it| (holder, it))),
                Setting::Fixed(_) | Setting::Open(_) => {}
            }
        }
        found
    }

    /// The value that an open value had in the earlier result, if any.
    pub fn earlier_choice(&self, instance: Instance, open: OpenId) -> Option<&Value> {
        self.opens[open].path.iter().try_fold(self.earlier.get(&instance)?.get(), |value, key| match value {
            Value::Map(map) => map.get(key),
            Value::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => None,
        })
    }
}
