//! What an earlier result says about the running fleet. Quantities are in real units.

use crate::expression::World;
use crate::{LazyConfig, MachineId, Model, MoveMethod, Number, Placement};

/// The fleet as an earlier plan has left it, which the next one starts from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Previous {
    pub roles: Vec<PreviousRole>,
    /// Those that host a replica.
    pub machines: Vec<PreviousMachine>,
    /// `machines` also has the spares, and the fleet has no others.
    pub is_whole_fleet: bool,
    /// The config of each instance that has any, by its name, with references as names.
    pub config: Vec<(String, LazyConfig)>,
}

/// A role as it runs.
#[derive(Clone, Debug, PartialEq)]
pub struct PreviousRole {
    pub name: String,
    /// The machine of each replica.
    pub machines: Vec<Option<String>>,
    pub needs: Vec<(String, Number)>,
    pub config_fingerprint: u64,
    pub move_method: MoveMethod,
    pub after: Vec<String>,
}

/// A machine as it was, which is needed if the spec no longer has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PreviousMachine {
    pub name: String,
    pub usable: Vec<(String, Number)>,
    pub labels: Vec<(String, String)>,
}

impl Previous {
    /// The fleet once `placement` has been deployed.
    pub fn of(model: &Model, placement: &Placement) -> Self {
        let roles = model.roles.entries().filter(|(_, role)| !role.removed).map(|(id, role)| PreviousRole {
            name: role.name.clone(),
            machines: placement.machines[id].iter().map(|&m| Some(model.machines[m].name.clone())).collect(),
            needs: quantities(model, &role.needs),
            config_fingerprint: role.config_fingerprint,
            move_method: role.move_method,
            after: role.after.iter().map(|other| model.roles[other].name.clone()).collect(),
        });
        let mut used: Vec<MachineId> = placement.machines.iter().flatten().copied().collect();
        used.sort_unstable();
        used.dedup();
        let machines = used.into_iter().map(|id| PreviousMachine::of(model, id));
        // The verifier passes no placement under which a config has no value.
        let config = World::new(model, placement).configs().unwrap_or_default();
        Self { roles: roles.collect(), machines: machines.collect(), is_whole_fleet: false, config }
    }
}

impl PreviousMachine {
    pub fn of(model: &Model, machine: MachineId) -> Self {
        Self {
            name: model.machines[machine].name.clone(),
            usable: quantities(model, &model.pool_of(machine).usable),
            labels: model.labels_of(machine).map(|(name, value)| (name.into(), value.into())).collect(),
        }
    }
}

fn quantities(model: &Model, amounts: &[i64]) -> Vec<(String, Number)> {
    let stated = model.resources.iter().zip(amounts).filter(|(_, amount)| **amount != 0);
    stated.map(|(resource, &amount)| (resource.name.clone(), resource.quantity(amount))).collect()
}
