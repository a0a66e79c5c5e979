//! The typed, checked form of a spec: plain data, with every name resolved and every quantity a whole number.
//!
//! The fields are public so that explanations and studies can edit a clone and solve it again.

mod action;
mod config;
mod goal;
mod machine;
mod operator;
mod placement;
mod role;
mod rule;

use std::sync::Arc;

pub use action::{Actions, Command, Procedure, Procedures, Verb};
pub use config::{Candidates, Choices, Config, Constraint, Domain, Holder, Object, Open, Setting, Settings};
pub use goal::{Goal, Measure, Units};
pub use machine::{Label, Machine, MachineSet, Pool, Resource, Scope, Supply};
pub use operator::{DeclaredOperators, Fact, Inverse, Operator, Operators};
pub use placement::Placement;
pub use role::{Availability, EachRole, Floor, MinAvailable, MoveMethod, Replicas, Role, RoleSet, UpdateMethod};
pub use rule::{Origin, Rule, RuleKind};

use crate::{ConstraintId, LabelId, MachineId, Number, ObjectId, PoolId, Replica, ResourceId, RoleId, RuleId, Table};

/// A spec, ready to be solved.
///
/// Amounts are counted in their resource's [`unit`](Resource::unit), weights in [`Units`]. No amount exceeds 2^55,
/// and neither the needs of all replicas together nor any goal's value exceeds 2^62.
#[derive(Clone, Debug, Default)]
pub struct Model {
    pub resources: Table<ResourceId, Resource>,
    pub pools: Table<PoolId, Pool>,
    pub machines: Table<MachineId, Machine>,
    /// The machines' labels, with `pool` and without `machine`.
    pub labels: Table<LabelId, Label>,
    pub roles: Table<RoleId, Role>,
    pub each_roles: Vec<EachRole>,
    pub rules: Table<RuleId, Rule>,
    pub availability: Vec<Availability>,
    pub objects: Table<ObjectId, Object>,
    pub vars: Settings,
    pub config: Config,
    pub constraints: Table<ConstraintId, Constraint>,
    /// Most important first, with the tie-breakers.
    pub goals: Vec<Goal>,
    pub units: Units,
    /// Only while a fleet is sized: its machines, outside which none takes a replica. To an expression each is used
    /// unless it is down, spares too.
    pub bought: Option<MachineSet>,
    pub deploy: Deploy,
    pub operators: Arc<DeclaredOperators>,
}

/// Caps on how many steps run at once, and the commands that carry them out.
#[derive(Clone, Debug, Default)]
pub struct Deploy {
    pub max_parallel: Option<u32>,
    pub max_per_machine: Option<u32>,
    pub actions: Arc<Actions>,
}

impl Model {
    pub fn pool_of(&self, machine: MachineId) -> &Pool {
        &self.pools[self.machines[machine].pool]
    }

    /// The domain of `scope` that holds `machine`; none if it lacks the label.
    pub fn domain(&self, scope: Scope, machine: MachineId) -> Option<u32> {
        match scope {
            Scope::Machine => Some(machine.0),
            Scope::Label(label) => self.labels[label].value_of[machine],
        }
    }

    /// Whether `machine` is listed by itself, and not as one of a pool or a catalogue.
    pub fn is_single(&self, machine: MachineId) -> bool {
        self.machines[machine].name == self.pool_of(machine).name
    }

    /// Whether any replica runs now.
    pub fn is_running(&self) -> bool {
        self.running().next().is_some()
    }

    /// Where `replica` runs now.
    pub fn home(&self, replica: Replica) -> Option<MachineId> {
        self.roles[replica.role].home(replica.index as usize)
    }

    /// Each replica that runs now, with its machine.
    pub fn running(&self) -> impl Iterator<Item = (Replica, MachineId)> {
        self.roles.entries().flat_map(|(role, details)| {
            (0..).zip(&details.current).filter_map(move |(index, machine)| Some((Replica { role, index }, (*machine)?)))
        })
    }

    /// What each machine hosts, in the order given.
    pub fn by_machine<T: Clone>(&self, placed: impl Iterator<Item = (T, MachineId)>) -> Table<MachineId, Vec<T>> {
        let mut hosted: Table<MachineId, Vec<T>> = vec![Vec::new(); self.machines.len()].into();
        placed.for_each(|(guest, machine)| hosted[machine].push(guest));
        hosted
    }

    /// The machines and the roles under these `rules` alone, for a question of what fits. It has no expressions, and its
    /// one goal is that replicas stay.
    pub fn with_only<'a>(&self, rules: impl Iterator<Item = &'a Rule>) -> Self {
        Self {
            resources: self.resources.clone(),
            pools: self.pools.clone(),
            machines: self.machines.clone(),
            labels: self.labels.clone(),
            roles: self.roles.clone(),
            each_roles: self.each_roles.clone(),
            rules: rules.cloned().collect(),
            goals: vec![Goal { name: "moves".into(), measure: Measure::Moves, maximize: false }],
            units: self.units.clone(),
            ..Self::default()
        }
    }

    /// Whether anything in it takes more than the built-in rules and goals.
    pub fn has_expressions(&self) -> bool {
        !self.constraints.is_empty()
            || self.goals.iter().any(|goal| matches!(goal.measure, Measure::Expression(_) | Measure::Changes))
            || !self.config.of.values().all(Settings::is_constant)
    }

    /// Each label that `machine` has, with its value.
    pub fn labels_of(&self, machine: MachineId) -> impl Iterator<Item = (&str, &str)> {
        self.labels
            .iter()
            .filter_map(move |l| Some((l.name.as_str(), l.values[l.value_of[machine]? as usize].as_str())))
    }

    pub fn domain_count(&self, scope: Scope) -> usize {
        match scope {
            Scope::Machine => self.machines.len(),
            Scope::Label(label) => self.labels[label].values.len(),
        }
    }

    /// What the `each` roles take on `machine` once it is used, per resource.
    pub fn overhead(&self, machine: MachineId) -> Vec<i64> {
        let mut taken = vec![0; self.resources.len()];
        for role in self.each_roles.iter().filter(|role| role.machines.contains(machine)) {
            taken.iter_mut().zip(&role.needs).for_each(|(sum, need)| *sum += need);
        }
        taken
    }

    /// The worth of 1 in a whole-numbered value of `measure`. An expression's value need not be whole.
    pub fn unit(&self, measure: &Measure) -> Number {
        match measure {
            Measure::Moves => self.units.moves,
            Measure::Penalty => self.units.penalty,
            Measure::Cost => self.units.cost,
            Measure::MachineCount
            | Measure::Peak(_)
            | Measure::Replicas(_)
            | Measure::Changes
            | Measure::Expression(_) => Number::ONE,
        }
    }
}
