//! The ways in which a placement can break its spec.

use crate::language::Fault;
use crate::{ConstraintId, Instance, MachineId, Model, OpenId, Replica, ResourceId, RoleId, RuleId, Span};

/// One way in which a placement breaks its spec.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Violation {
    /// The placement is not one of this model: it has other roles or machines.
    Malformed,
    Count {
        role: RoleId,
        placed: u32,
    },
    Closed {
        replica: Replica,
        machine: MachineId,
        closure: Closure,
    },
    /// The machine's `only` does not take the role.
    Only {
        replica: Replica,
        machine: MachineId,
    },
    /// A `move: never` replica has moved.
    Pinned {
        replica: Replica,
        from: MachineId,
        to: MachineId,
    },
    Overload {
        machine: MachineId,
        resource: ResourceId,
        load: i64,
        usable: i64,
    },
    /// One part of what a rule counts. A rule may have several.
    Rule {
        rule: RuleId,
        /// How many violations this part counts as.
        count: u32,
        /// The domain at fault for `max_per`, `apart` and `near`, and the fullest for `spread`.
        domain: Option<u32>,
        /// Whether the fault is that the replicas' machines lack the scope's label.
        unlabelled: bool,
        replicas: Vec<Replica>,
        /// The difference for `spread`, the domains occupied for `across` and `within`, otherwise the replicas.
        found: u32,
    },
    /// An open value was not picked, or not from its domain.
    Choice {
        instance: Instance,
        open: OpenId,
    },
    Constraint {
        constraint: ConstraintId,
        /// What `this` was.
        instance: Option<Instance>,
    },
    /// A constraint, a goal or a config has no value under this placement.
    Undefined(Fault),
}

/// Why a machine does not take a replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closure {
    Down,
    Drain,
    Cordon,
}

impl Closure {
    /// Its key in the spec.
    pub fn key(self) -> &'static str {
        match self {
            Self::Down => "down",
            Self::Drain => "drain",
            Self::Cordon => "cordon",
        }
    }
}

impl Violation {
    /// The rule, role or pool that sets the requirement.
    pub fn span(&self, model: &Model) -> Option<Span> {
        match *self {
            Self::Malformed => None,
            Self::Count { role, .. } | Self::Pinned { replica: Replica { role, .. }, .. } => {
                Some(model.roles[role].span)
            }
            Self::Closed { machine, .. } | Self::Only { machine, .. } | Self::Overload { machine, .. } => {
                Some(model.pool_of(machine).span)
            }
            Self::Choice { open, .. } => Some(model.config.opens[open].origin.span),
            Self::Constraint { constraint, .. } => Some(model.constraints[constraint].origin.span),
            Self::Undefined(ref fault) => fault.span(),
            Self::Rule { rule, .. } => Some(model.rules[rule].origin.span),
        }
    }
}
