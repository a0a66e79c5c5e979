//! A machine's profile: all that it needs to know of a plan.

use indexmap::IndexMap;
use plan_models::expression::{Value, World};
use plan_models::{Instance, MachineId, Model, Operators, Placement, Replica, Table};
use serde::Serialize;

use crate::result::Data;

#[derive(Serialize)]
pub struct Profile<'a, C = Data<Value>> {
    pub machine: &'a str,
    pub config: Data<Value>,
    pub operators: Operators,
    /// The config of each replica by its name, such as `web/1`, and that of each `each` role by the role's.
    pub replicas: IndexMap<String, C>,
}

pub struct Profiles<'a> {
    model: &'a Model,
    world: World<'a>,
    hosted: Table<MachineId, Vec<Replica>>,
}

impl<'a> Profiles<'a> {
    /// The verifier must have passed `placement`.
    pub fn new(model: &'a Model, placement: &'a Placement) -> Self {
        let mut hosted: Table<MachineId, Vec<Replica>> = vec![Vec::new(); model.machines.len()].into();
        for (role, machines) in placement.machines.entries() {
            (0..).zip(machines).for_each(|(index, &machine)| hosted[machine].push(Replica { role, index }));
        }
        Self { model, world: World::new(model, placement), hosted }
    }

    pub fn of(&self, machine: MachineId) -> Profile<'a> {
        let (model, hosted) = (self.model, &self.hosted[machine]);
        let placed = hosted.iter().map(|&replica| Instance::Replica(replica));
        let placed = placed.map(|replica| (self.world.facts.name_of(replica), self.config(replica)));
        let overhead = model.each_roles.iter().filter(|role| !hosted.is_empty() && role.machines.contains(machine));
        let overhead = overhead.map(|role| (role.name.clone(), Data(role.config.clone())));
        Profile {
            machine: &model.machines[machine].name,
            config: self.config(Instance::Machine(machine)),
            operators: model.operators_on(machine, hosted.iter().map(|replica| replica.role)),
            replicas: placed.chain(overhead).collect(),
        }
    }

    /// Empty for an instance that the placement does not have.
    pub fn config(&self, instance: Instance) -> Data<Value> {
        Data(self.world.config(instance).unwrap_or_else(|_| Value::Map(Default::default())))
    }
}
