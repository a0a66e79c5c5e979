//! What makes one placement better than another.

use super::RoleSet;
use crate::language::Expression;
use crate::{Number, ResourceId};

/// One entry of `minimize` or `maximize`.
#[derive(Clone, Debug)]
pub struct Goal {
    /// As the spec writes it.
    pub name: String,
    pub measure: Measure,
    pub maximize: bool,
}

/// What a [`Goal`] counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Measure {
    Moves,
    Penalty,
    Cost,
    MachineCount,
    /// Of one resource, or of all.
    Peak(Option<ResourceId>),
    /// How many replicas these roles have together.
    Replicas(RoleSet),
    /// How many open values differ from those in the earlier result.
    Changes,
    Expression(Expression),
}

/// The worth of 1 in a role's `move_cost`, a rule's `weight` and a pool's `cost`.
#[derive(Clone, Debug)]
pub struct Units {
    pub moves: Number,
    pub penalty: Number,
    pub cost: Number,
}

impl Default for Units {
    fn default() -> Self {
        Self { moves: Number::ONE, penalty: Number::ONE, cost: Number::ONE }
    }
}
