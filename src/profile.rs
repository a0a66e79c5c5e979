//! A machine's profile: all that it needs to know of a plan.

use indexmap::IndexMap;
use plan_models::expression::{Value, World};
use plan_models::{Instance, MachineId, Model, Operators, Placement, Replica, Supply, Table, fingerprint};
use serde::Serialize;

use crate::json::{ConfigData, Data};

/// With `.json` and a hash, this stays within what file systems allow.
const LONGEST_STEM: usize = 200;

/// All that one machine needs to know of a plan.
#[derive(Serialize)]
pub struct Profile<'a, C = Data<Value>> {
    pub machine: &'a str,
    pub config: ConfigData,
    pub operators: Operators,
    /// The config of each replica by its name, such as `web/1`, and that of each `each` role by the role's.
    pub replicas: IndexMap<String, C>,
}

/// Makes the [`Profile`] of any machine under one placement.
pub struct Profiles<'a> {
    model: &'a Model,
    world: World<'a>,
    hosted: Table<MachineId, Vec<Replica>>,
}

impl<'a> Profiles<'a> {
    /// How many to make before handing them to all cores, as they can be made on one thread only.
    pub const BATCH: usize = 512;

    /// The verifier must have passed `placement`.
    pub fn new(model: &'a Model, placement: &'a Placement) -> Self {
        let hosted = model.by_machine(placement.replicas());
        Self { model, world: World::new(model, placement), hosted }
    }

    /// Every machine that the spec lists, and those of a catalogue that the plan uses.
    pub fn machines(&self) -> impl Iterator<Item = MachineId> {
        self.model.machines.ids().filter(|&id| match self.model.pool_of(id) {
            pool if pool.removed => false,
            pool => pool.supply == Supply::Listed || !self.hosted[id].is_empty(),
        })
    }

    pub fn of(&self, machine: MachineId) -> Profile<'a> {
        let (model, hosted) = (self.model, &self.hosted[machine]);
        let placed = hosted.iter().map(|&replica| Instance::Replica(replica));
        let placed = placed.map(|replica| (self.world.facts.name_of(replica), self.config(replica)));
        let overhead = model.each_roles.iter().filter(|role| !hosted.is_empty() && role.machines.contains(machine));
        let overhead = overhead.map(|role| (role.name.clone(), Data(role.config.clone())));
        Profile {
            machine: &model.machines[machine].name,
            config: ConfigData(self.world.lazy_config(Instance::Machine(machine)).unwrap_or_default()),
            operators: model.operators_on(machine, hosted.iter().map(|replica| replica.role)),
            replicas: placed.chain(overhead).collect(),
        }
    }

    /// Empty for an instance that the placement does not have.
    pub fn config(&self, instance: Instance) -> Data<Value> {
        Data(self.world.config(instance).unwrap_or_else(|_| Value::Map(Default::default())))
    }
}

/// The file of a machine's profile. Whatever a path would act on is written as `%XX`, so it leads nowhere else, and
/// different machines have different files.
pub fn file_name(machine: &str) -> String {
    let mut stem = String::new();
    for (at, c) in machine.char_indices() {
        if stem.len() > LONGEST_STEM {
            return format!("{stem}%%{:016x}.json", fingerprint(machine));
        }
        match c.is_ascii_control() || r#"/\%:*?"<>|"#.contains(c) || (at == 0 && c == '.') {
            true => stem += &format!("%{:02X}", u32::from(c)),
            false => stem.push(c),
        }
    }
    stem + ".json"
}
