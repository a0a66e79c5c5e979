//! What is to be placed.

use std::sync::Arc;
use std::time::Duration;

use super::{MachineId, MachineSet, RoleId};
use crate::Span;

#[derive(Clone, Debug)]
pub struct Role {
    pub name: String,
    pub span: Span,
    pub replicas: Replicas,
    /// Per resource, for one replica.
    pub needs: Vec<i64>,
    pub labels: Vec<(String, String)>,
    pub after: RoleSet,
    pub move_method: MoveMethod,
    pub move_cost: i64,
    pub update_method: UpdateMethod,
    pub priority: i64,
    pub duration: Option<Duration>,
    /// Where each replica runs now; those past the number placed retire. One on a down machine is `None`, unless
    /// it may never move.
    pub current: Vec<Option<MachineId>>,
}

/// How many replicas a placement may give a role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Replicas {
    pub min: u32,
    pub max: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MoveMethod {
    Replace,
    Restart,
    Live,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UpdateMethod {
    Restart,
    Reload,
}

/// A role with `replicas: each`: overhead on every used machine among `machines`.
#[derive(Clone, Debug)]
pub struct EachRole {
    pub name: String,
    pub span: Span,
    pub needs: Vec<i64>,
    pub machines: MachineSet,
}

/// The roles that a selector picks, in ascending order. Equal selectors share one allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RoleSet(pub Arc<[RoleId]>);

impl RoleSet {
    pub fn contains(&self, role: RoleId) -> bool {
        self.0.binary_search(&role).is_ok()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = RoleId> + Clone + '_ {
        self.0.iter().copied()
    }
}
