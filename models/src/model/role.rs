//! What is to be placed.

use std::sync::Arc;
use std::time::Duration;

use super::{MachineSet, Origin};
use crate::language::Value;
use crate::{MachineId, Number, RoleId, Span};

/// Replicas that have the same needs and rules.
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
    /// Only if the spec gives it; see [`Role::floor`].
    pub min_available: Option<MinAvailable>,
    /// What each running replica holds now: `needs`, unless an earlier result says otherwise.
    pub running_needs: Vec<i64>,
    /// Of its `config` as composed; 0 if it has none.
    pub config_fingerprint: u64,
    /// Its needs or config differ from those in the earlier result.
    pub changed: bool,
    /// Only the earlier result has it, so it has no replicas and no place in the files.
    pub removed: bool,
}

impl Role {
    /// Where the replica with this index, from 0, runs now.
    pub fn home(&self, index: usize) -> Option<MachineId> {
        self.current.get(index).copied().flatten()
    }

    /// How many replicas must serve throughout a deployment that ends with `placed` of them.
    pub fn floor(&self, placed: u32) -> u32 {
        let default = placed.saturating_sub((self.move_method == MoveMethod::Restart).into());
        self.min_available.map_or(default, |given| given.floor.of(placed))
    }
}

/// How many replicas must serve throughout a deployment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MinAvailable {
    pub floor: Floor,
    pub span: Span,
}

/// A `min_available` under `rules.NAME`, for its roles together.
#[derive(Clone, Debug)]
pub struct Availability {
    pub origin: Origin,
    pub roles: RoleSet,
    pub floor: Floor,
}

/// A number of replicas, or a share of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Floor {
    Count(u32),
    Percent(Number),
}

impl Floor {
    pub fn of(self, placed: u32) -> u32 {
        match self {
            Self::Count(count) => count,
            Self::Percent(share) => (share * i128::from(placed) / 100).ceil().to_integer() as u32,
        }
    }
}

/// How many replicas a placement may give a role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Replicas {
    pub min: u32,
    pub max: u32,
}

/// How a running replica gets to another machine: a role's `move`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MoveMethod {
    Replace,
    Restart,
    Live,
    Never,
}

impl MoveMethod {
    /// As a spec writes them.
    pub const NAMES: [(&str, Self); 4] =
        [("replace", Self::Replace), ("restart", Self::Restart), ("live", Self::Live), ("never", Self::Never)];
}

/// How a running replica takes a new config: a role's `update`.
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
    /// A map of constants.
    pub config: Value,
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
