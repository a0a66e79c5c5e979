//! The ways in which a spec could give in to a conflict. None is known to work until it has been solved.

mod amounts;
mod fleet;
mod roles;
mod rules;

use plan_models::{Model, RoleId, Spec};

use super::requirement::{Requirement, roles_of};
use super::scene::Scene;
use super::setting::Setting;

/// Of the roles in a conflict, only so many of the largest are asked to shrink.
const MOST_ROLES_ASKED: usize = 3;
/// The size of a change that leaves a role without replicas.
pub(super) const SIZE_OF_NONE: f64 = 3.0;

/// No two repairs that are shown are of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    MoreMachines,
    LargerMachines,
    Reopen,
    Admit,
    FewerReplicas,
    MoreReplicas,
    SmallerNeeds,
    Unpin,
    Downtime,
    Looser,
    Soft,
}

/// A change that can be made in `1..=steps` degrees.
pub(super) struct Lever<'a> {
    pub kind: Kind,
    pub steps: u64,
    pull: Box<dyn Fn(u64) -> Change + Send + Sync + 'a>,
}

#[derive(Clone, Debug)]
pub(super) struct Change {
    pub text: String,
    pub settings: Vec<Setting>,
    /// How far it goes, roughly as a share of what it changes; 1 gives a requirement up.
    pub size: f64,
    /// A part of it might do, which the lever has no step for.
    pub coarse: bool,
}

impl Change {
    fn new(text: String, settings: Vec<Setting>, size: f64) -> Self {
        Self { text, settings, size, coarse: false }
    }
}

impl<'a> Lever<'a> {
    fn new(kind: Kind, steps: u64, pull: impl Fn(u64) -> Change + Send + Sync + 'a) -> Self {
        Self { kind, steps, pull: Box::new(pull) }
    }

    /// One that is either pulled or not.
    fn switch(kind: Kind, size: f64, text: String, settings: Vec<Setting>) -> Self {
        let change = Change::new(text, settings, size);
        Self::new(kind, 1, move |_| change.clone())
    }

    pub fn pull(&self, steps: u64) -> Change {
        (self.pull)(steps)
    }
}

/// What levers are made from.
struct Workshop<'a, 's> {
    spec: &'a Spec,
    model: &'a Model,
    scene: Scene<'s>,
    roles: Vec<RoleId>,
}

/// The levers for a conflict, in the order of the size of their first step.
pub(super) fn levers<'a>(spec: &'a Spec, model: &'a Model, conflict: &[Requirement]) -> Vec<Lever<'a>> {
    let workshop = Workshop { spec, model, scene: Scene::new(model, conflict), roles: roles_of(model, conflict) };
    let mut levers = workshop.more_machines();
    levers.extend(workshop.largest_roles(|_| true).into_iter().map(|role| workshop.fewer_replicas(role)));
    for &requirement in conflict {
        match requirement {
            Requirement::Replicas(_) => {}
            Requirement::Pinned(role) => levers.extend(workshop.unpin(role)),
            Requirement::Rule(rule) => {
                levers.extend(workshop.looser(rule).into_iter().chain(workshop.soft_rule(rule)));
                levers.extend(workshop.more_for_rule(rule));
            }
            Requirement::Constraint(constraint) => levers.extend(
                workshop.more_for_constraint(constraint).into_iter().chain(workshop.soft_constraint(constraint)),
            ),
            Requirement::Only(pool) => levers.extend(workshop.admit(pool)),
            Requirement::Closed(closure) => levers.extend(workshop.reopen(closure)),
            Requirement::Resource(resource) => {
                levers.extend(workshop.smaller_needs(resource).into_iter().chain(workshop.larger_machines(resource)));
            }
            Requirement::MinAvailable(_) | Requirement::Availability(_) => levers.push(workshop.downtime(requirement)),
        }
    }
    levers.retain(|lever| lever.steps > 0);
    let mut sized: Vec<_> = levers.into_iter().map(|lever| (lever.pull(1).size, lever)).collect();
    sized.sort_by(|one, other| one.0.total_cmp(&other.0));
    sized.into_iter().map(|(_, lever)| lever).collect()
}

impl Workshop<'_, '_> {
    /// Of the roles that qualify, those whose replicas take most of the fleet.
    fn largest_roles(&self, qualifies: impl Fn(RoleId) -> bool) -> Vec<RoleId> {
        let share = |role| {
            let of_fleet = |&resource| {
                let all: f64 = self.model.pools.iter().map(|pool| pool.usable[usize::from(resource)] as f64).sum();
                self.scene.need(role, resource) as f64 / all.max(1.0)
            };
            self.scene.resources.iter().map(of_fleet).fold(f64::MIN_POSITIVE, f64::max)
        };
        let weighed = self.roles.iter().filter(|&&role| self.scene.replicas(role) > 0 && qualifies(role));
        let mut roles: Vec<_> = weighed.map(|&role| (share(role) * self.scene.replicas(role) as f64, role)).collect();
        roles.sort_by(|one, other| other.0.total_cmp(&one.0));
        roles.into_iter().take(MOST_ROLES_ASKED).map(|(_, role)| role).collect()
    }

    /// A whole number as the spec has it, which is before any `scale`.
    fn written(&self, path: &[&str]) -> Option<u64> {
        let number = plan_models::parse_quantity(self.spec.at(path)?.text()?).ok()?;
        number.to_integer().try_into().ok()
    }
}
