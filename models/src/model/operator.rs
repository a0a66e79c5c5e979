//! Operators, each of which keeps one aspect of a machine as it should be.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Serialize, Serializer};

use super::{Command, Model};
use crate::{MachineId, PoolId, RoleId, Span};

/// It is serialised as a spec writes it, which is how a profile holds it.
#[derive(Clone, Debug, Serialize)]
pub struct Operator {
    #[serde(skip)]
    pub name: String,
    /// Where it is written, such as `["roles", "web", "operators", "site"]`.
    #[serde(skip)]
    pub path: Vec<String>,
    #[serde(skip)]
    pub span: Span,
    /// The role that brings it to a machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Command>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<Command>,
    pub steps: u32,
    #[serde(serialize_with = "as_milliseconds")]
    pub timeout: Duration,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    #[serde(serialize_with = "as_map", skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<Fact>,
    #[serde(serialize_with = "as_map", skip_serializing_if = "Vec::is_empty")]
    pub ensures: Vec<Fact>,
    #[serde(flatten)]
    pub inverse: Inverse,
}

/// That `name` has one of `values`.
#[derive(Clone, Debug)]
pub struct Fact {
    pub name: String,
    pub values: Vec<String>,
    pub span: Span,
}

/// How what a `fix` did can be taken back.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "change", rename_all = "lowercase")]
pub enum Inverse {
    /// It overwrites, and nothing is saved.
    #[serde(rename = "absolute")]
    None,
    #[serde(rename = "absolute")]
    Saved {
        save: Command,
        restore: Command,
    },
    Relative {
        undo: Command,
    },
}

fn as_milliseconds<S: Serializer>(length: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{}ms", length.as_millis()))
}

fn as_map<S: Serializer>(facts: &[Fact], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(facts.iter().map(|fact| (&fact.name, &fact.values)))
}

/// Every `operators` map of a spec that is not empty.
#[derive(Clone, Debug, Default)]
pub struct DeclaredOperators {
    pub everywhere: Vec<Operator>,
    pub pools: BTreeMap<PoolId, Arc<[Operator]>>,
    /// By name, since `each` roles have no id.
    pub roles: BTreeMap<String, Arc<[Operator]>>,
}

/// The operators of one machine, in the order of their names. No two share a name, and each `after` names only them.
#[derive(Clone, Debug, Default)]
pub struct Operators(pub Vec<Operator>);

impl Serialize for Operators {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|operator| (&operator.name, operator)))
    }
}

impl Model {
    /// The roles that bring operators to `machine`, if it hosts replicas of the roles `hosted`.
    pub fn roles_with_operators(&self, machine: MachineId, hosted: impl IntoIterator<Item = RoleId>) -> Vec<&str> {
        let mut roles: Vec<_> = hosted.into_iter().map(|role| self.roles[role].name.as_str()).collect();
        if !roles.is_empty() {
            roles.extend(self.each_roles.iter().filter(|it| it.machines.contains(machine)).map(|it| it.name.as_str()));
        }
        roles.retain(|&role| self.operators.roles.contains_key(role));
        roles.sort_unstable();
        roles.dedup();
        roles
    }

    /// A machine's own operator takes the place of the top-level one of its name. A role's replaces nothing: where
    /// its name is taken, it becomes `ROLE/NAME`.
    pub fn operators_on(&self, machine: MachineId, hosted: impl IntoIterator<Item = RoleId>) -> Operators {
        let declared = &self.operators;
        let own = declared.pools.get(&self.machines[machine].pool).map_or(&[][..], |own| own);
        let replaced: FxHashSet<_> = own.iter().map(|operator| &operator.name).collect();
        let general = declared.everywhere.iter().filter(|operator| !replaced.contains(&operator.name));
        let roles = self.roles_with_operators(machine, hosted);
        let brought = roles.iter().flat_map(|&role| declared.roles[role].iter());
        Operators::gather(&general.chain(own).chain(brought).collect::<Vec<_>>())
    }
}

impl Operators {
    /// An `after` means the operator of that name from the same block if there is one, and else all of that name.
    pub(crate) fn gather(operators: &[&Operator]) -> Self {
        let mut namesakes: FxHashMap<&str, Vec<&Operator>> = FxHashMap::default();
        operators.iter().for_each(|&operator| namesakes.entry(&operator.name).or_default().push(operator));
        let unique_name = |operator: &Operator| match &operator.role {
            Some(role) if namesakes[operator.name.as_str()].len() > 1 => format!("{role}/{}", operator.name),
            _ => operator.name.clone(),
        };
        let resolve = |&operator: &&Operator| {
            let earlier = operator.after.iter().filter_map(|name| namesakes.get(name.as_str())).flat_map(|named| {
                let others = named.iter().filter(|other| !std::ptr::eq(**other, operator));
                let has_sibling = others.clone().any(|other| other.role == operator.role);
                others.filter(move |other| !has_sibling || other.role == operator.role)
            });
            let after = earlier.map(|other| unique_name(other)).collect();
            Operator { name: unique_name(operator), after, ..operator.clone() }
        };
        let mut gathered: Vec<_> = operators.iter().map(resolve).collect();
        gathered.sort_by(|a, b| a.name.cmp(&b.name));
        Self(gathered)
    }
}
