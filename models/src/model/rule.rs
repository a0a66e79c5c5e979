//! Rules, one for each scope and each `near` item that the spec writes.

use std::sync::Arc;

use super::{MachineSet, RoleSet, Scope};
use crate::Span;

/// A condition on where the replicas of some roles run.
#[derive(Clone, Debug)]
pub struct Rule {
    pub origin: Origin,
    pub roles: RoleSet,
    pub kind: RuleKind,
    /// The penalty for each violation; a hard rule has none.
    pub weight: Option<i64>,
}

/// With every scope, a replica of the rule's roles on a machine that lacks the label is one violation.
#[derive(Clone, Debug)]
pub enum RuleKind {
    Where(MachineSet),
    /// `max_per`, and `apart` as a limit of 0. The rule's own roles never count as `beside`, even where the set
    /// holds them: `apart: {machine: "*"}` thus shares one set among all roles.
    Limit {
        scope: Scope,
        most: u32,
        beside: Option<RoleSet>,
    },
    Near {
        scope: Scope,
        others: RoleSet,
    },
    /// Compares `domains`, in ascending order.
    Spread {
        scope: Scope,
        skew: u32,
        domains: Arc<[u32]>,
        /// `over` names the domains, so they stay the same when machines close.
        over: bool,
    },
    Across {
        scope: Scope,
        least: u32,
    },
    Within {
        scope: Scope,
    },
}

impl RuleKind {
    pub fn scope(&self) -> Option<Scope> {
        match *self {
            Self::Where(_) => None,
            Self::Limit { scope, .. }
            | Self::Near { scope, .. }
            | Self::Spread { scope, .. }
            | Self::Across { scope, .. }
            | Self::Within { scope } => Some(scope),
        }
    }
}

/// Where a requirement is written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// Such as `["roles", "db", "max_per", "zone"]`.
    pub path: Vec<String>,
    pub span: Span,
}
