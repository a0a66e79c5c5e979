//! Each `min_available`, whether of one role or of a rule's roles together.

use plan_models::{Availability, Model, Placement, RoleId};

pub(super) enum Floor<'m> {
    Role(RoleId),
    Rule(&'m Availability),
}

pub(super) fn floors(model: &Model) -> impl Iterator<Item = Floor<'_>> {
    model.roles.ids().map(Floor::Role).chain(model.availability.iter().map(Floor::Rule))
}

impl Floor<'_> {
    pub fn roles(&self) -> &[RoleId] {
        match self {
            Self::Role(role) => std::slice::from_ref(role),
            Self::Rule(rule) => &rule.roles.0,
        }
    }

    /// How many of the running replicas may be out of service at once on the way to `placement`.
    pub fn spare(&self, model: &Model, placement: &Placement) -> u32 {
        let placed = self.roles().iter().map(|&role| placement.machines[role].len() as u32).sum();
        let least = match self {
            Self::Role(role) => model.roles[*role].floor(placed),
            Self::Rule(rule) => rule.floor.of(placed),
        };
        self.roles().iter().map(|&role| serving(model, role)).sum::<u32>().saturating_sub(least)
    }
}

/// How many replicas run before the first step.
pub(super) fn serving(model: &Model, role: RoleId) -> u32 {
    model.roles[role].current.iter().flatten().count() as u32
}
