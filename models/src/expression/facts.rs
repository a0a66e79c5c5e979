//! All that an expression can read of a model before it is solved.

use std::cell::OnceCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Environment, Fault, Handle, Text, Value, suggest};
use crate::{
    Candidates, Holder, Instance, LabelId, MachineId, Measure, Model, Number, ObjectId, PoolId, Replica, ResourceId,
    RoleId, Setting, Supply, Table,
};

pub(super) const MACHINE_FIELDS: [&str; 8] =
    ["name", "cost", "labels", "resources", "load", "used", "instances", "config"];
pub(super) const ROLE_FIELDS: [&str; 5] = ["name", "replicas", "needs", "labels", "instances"];
pub(super) const REPLICA_FIELDS: [&str; 7] = ["name", "index", "role", "machine", "previous", "moved", "config"];
pub(super) const OBJECT_FIELDS: [&str; 3] = ["name", "index", "config"];

/// The goals that have a name. The first four break ties, in this order.
pub const MEASURES: [(&str, Measure); 6] = [
    ("moves", Measure::Moves),
    ("changes", Measure::Changes),
    ("penalty", Measure::Penalty),
    ("cost", Measure::Cost),
    ("machine_count", Measure::MachineCount),
    ("peak", Measure::Peak(None)),
];

/// A model with its names indexed. As an [`Environment`], it fails on whatever the solver decides.
pub struct Facts<'a> {
    pub model: &'a Model,
    members: Table<PoolId, Vec<MachineId>>,
    labels: FxHashMap<&'a str, LabelId>,
    label_values: Table<LabelId, OnceCell<Vec<Value>>>,
    machines: OnceCell<FxHashMap<&'a str, MachineId>>,
    pools: OnceCell<FxHashMap<&'a str, PoolId>>,
    roles: OnceCell<FxHashMap<&'a str, RoleId>>,
    objects: OnceCell<FxHashMap<&'a str, ObjectId>>,
}

fn by_name<Id: From<usize>, T>(table: &Table<Id, T>, name: fn(&T) -> &String) -> FxHashMap<&str, Id> {
    table.entries().map(|(id, item)| (name(item).as_str(), id)).collect()
}

impl<'a> Facts<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut members: Table<PoolId, Vec<MachineId>> = model.pools.iter().map(|_| Vec::new()).collect();
        model.machines.entries().for_each(|(id, machine)| members[machine.pool].push(id));
        let (machines, pools, roles, objects) = Default::default();
        let label_values = model.labels.iter().map(|_| OnceCell::new()).collect();
        Self {
            model,
            members,
            labels: by_name(&model.labels, |it| &it.name),
            label_values,
            machines,
            pools,
            roles,
            objects,
        }
    }

    /// Whether `machine` exists only if it is used.
    pub fn is_optional(&self, machine: MachineId) -> bool {
        self.model.pool_of(machine).supply != Supply::Listed && !self.is_bought(machine)
    }

    fn is_bought(&self, machine: MachineId) -> bool {
        self.model.bought.as_ref().is_some_and(|bought| bought.contains(machine)) && !self.model.machines[machine].down
    }

    /// The value of `measure`, if what is bought settles it.
    pub fn settled(&self, measure: &Measure) -> Option<Number> {
        let bought = self.model.bought.as_ref()?.iter().filter(|&machine| self.is_bought(machine));
        let amount = match measure {
            Measure::Cost => bought.map(|machine| i128::from(self.model.pool_of(machine).cost)).sum(),
            Measure::MachineCount => bought.count() as i128,
            _ => return None,
        };
        Some(self.model.unit(measure) * amount)
    }

    /// Every instance that `holder` may have.
    pub fn instances(&self, holder: Holder) -> Vec<Instance> {
        match holder {
            Holder::Pool(pool) => self.members[pool].iter().map(|&it| Instance::Machine(it)).collect(),
            Holder::Role(role) => (0..self.model.roles[role].replicas.max)
                .map(|index| Instance::Replica(Replica { role, index }))
                .collect(),
            Holder::Object(id) => {
                (0..self.model.objects[id].count.unwrap_or(1)).map(|at| Instance::Object(id, at)).collect()
            }
        }
    }

    /// Every value that `candidates` may offer. A machine that is down is gone.
    pub fn candidates(&self, candidates: &Candidates) -> Vec<Value> {
        match candidates {
            Candidates::Values(values) => values.clone(),
            Candidates::Instance(it) => (!self.is_down(*it)).then(|| (*it).into()).into_iter().collect(),
            Candidates::Instances(holders) => holders
                .iter()
                .flat_map(|&it| self.instances(it))
                .filter(|&it| !self.is_down(it))
                .map(Value::from)
                .collect(),
        }
    }

    pub fn is_down(&self, instance: Instance) -> bool {
        matches!(instance, Instance::Machine(machine) if self.model.machines[machine].down)
    }

    /// The fault of asking what the solver picked for an instance that the plan does not have.
    pub fn absent(&self, instance: Instance) -> Fault {
        Fault::new(format!("the plan has no {}", self.name_of(instance)))
    }

    pub fn holder(&self, instance: Instance) -> Holder {
        match instance {
            Instance::Machine(machine) => Holder::Pool(self.model.machines[machine].pool),
            Instance::Replica(replica) => Holder::Role(replica.role),
            Instance::Object(object, _) => Holder::Object(object),
        }
    }

    pub fn name_of(&self, instance: Instance) -> String {
        match instance {
            Instance::Machine(machine) => self.model.machines[machine].name.clone(),
            Instance::Replica(replica) => format!("{}/{}", self.model.roles[replica.role].name, replica.index + 1),
            Instance::Object(id, index) => match &self.model.objects[id] {
                object if object.count.is_some() => format!("{}-{}", object.name, index + 1),
                object => object.name.clone(),
            },
        }
    }

    /// The instance that [`Self::name_of`] calls `name`. A replica may be one that the role no longer has.
    pub fn named(&self, name: &str) -> Option<Instance> {
        let numbered = |mark| {
            let (stem, number) = name.rsplit_once(mark)?;
            Some((stem, number.parse::<u32>().ok().filter(|it| it.to_string() == number)?.checked_sub(1)?))
        };
        let single =
            || self.object(name).filter(|&it| self.model.objects[it].count.is_none()).map(|it| Instance::Object(it, 0));
        let counted = || {
            let (stem, index) = numbered('-')?;
            self.object(stem)
                .filter(|&it| Some(index) < self.model.objects[it].count)
                .map(|it| Instance::Object(it, index))
        };
        let replica = || {
            numbered('/').and_then(|(stem, index)| Some(Instance::Replica(Replica { role: self.role(stem)?, index })))
        };
        self.machine(name).map(Instance::Machine).or_else(single).or_else(counted).or_else(replica)
    }

    pub fn machine(&self, name: &str) -> Option<MachineId> {
        self.machines.get_or_init(|| by_name(&self.model.machines, |it| &it.name)).get(name).copied()
    }

    pub fn pool(&self, name: &str) -> Option<PoolId> {
        self.pools.get_or_init(|| by_name(&self.model.pools, |it| &it.name)).get(name).copied()
    }

    pub fn role(&self, name: &str) -> Option<RoleId> {
        self.roles.get_or_init(|| by_name(&self.model.roles, |it| &it.name)).get(name).copied()
    }

    pub fn object(&self, name: &str) -> Option<ObjectId> {
        self.objects.get_or_init(|| by_name(&self.model.objects, |it| &it.name)).get(name).copied()
    }

    pub fn resource(&self, name: &str) -> Result<ResourceId, Fault> {
        let found = self.model.resources.entries().find(|it| it.1.name == name).map(|it| it.0);
        found.ok_or_else(|| self.missing(Handle::Peaks, name))
    }

    pub fn amount(&self, resource: ResourceId, amount: i64) -> Value {
        match self.model.resources[resource].unit {
            unit if unit == Number::ONE => Value::Integer(amount),
            _ => self.model.resources[resource].quantity(amount).into(),
        }
    }

    pub fn previous(&self, replica: Replica) -> Option<MachineId> {
        self.model.home(replica)
    }

    /// The setting that `handle.key` names, if it is in a config.
    pub fn setting(&self, handle: Handle, key: &str) -> Option<(Instance, &'a Setting)> {
        match handle {
            Handle::Instance(it) if key == "config" => Some((it, self.model.config.of.get(&self.holder(it))?.get())),
            Handle::Config(it, block) => Some((it, self.model.config.blocks[block].get(key)?)),
            _ => None,
        }
    }

    /// `handle.key`, unless it is a setting or the solver decides it.
    pub fn fixed(&self, handle: Handle, key: &str) -> Result<Option<Value>, Fault> {
        let model = self.model;
        let missing = || self.missing(handle, key);
        Ok(Some(match (handle, key) {
            (Handle::Instance(it), "name") => self.name_of(it).as_str().into(),
            _ if self.setting(handle, key).is_some() => return Ok(None),
            (Handle::Instance(_), "config") => Value::Map(Arc::default()),
            (Handle::Config(..), _) => Value::Null,
            (Handle::Instance(Instance::Machine(machine)), _) => match key {
                "cost" => (model.units.cost * i128::from(model.pool_of(machine).cost)).into(),
                "labels" => Handle::Labels(machine).into(),
                "resources" => Handle::Resources(machine).into(),
                "load" => Handle::Load(machine).into(),
                "used" if self.is_bought(machine) => Value::Bool(true),
                "used" | "instances" => return Ok(None),
                _ => return Err(missing()),
            },
            (Handle::Instance(Instance::Replica(Replica { index, .. }) | Instance::Object(_, index)), "index") => {
                Value::Integer(i64::from(index) + 1)
            }
            (Handle::Instance(Instance::Replica(replica)), "role") => Handle::Role(replica.role).into(),
            (Handle::Instance(Instance::Replica(it)), "previous") => self.previous(it).map_or(Value::Null, Value::from),
            (Handle::Role(role), "name") => model.roles[role].name.as_str().into(),
            (Handle::Role(role), "needs") => Handle::Needs(role).into(),
            (Handle::Role(role), "labels") => Handle::RoleLabels(role).into(),
            (Handle::Instance(Instance::Replica(_)), "machine" | "moved")
            | (Handle::Role(_), "replicas" | "instances")
            | (Handle::Load(_) | Handle::Peaks, _) => return Ok(None),
            (Handle::Machines, _) => match self.machine(key) {
                Some(machine) => machine.into(),
                None => return self.pool(key).map(|_| None).ok_or_else(missing),
            },
            (Handle::Roles, _) => Handle::Role(self.role(key).ok_or_else(missing)?).into(),
            (Handle::Objects, _) => match self.object(key).ok_or_else(missing)? {
                id if model.objects[id].count.is_none() => Instance::Object(id, 0).into(),
                id => self.instances(Holder::Object(id)).into_iter().map(Value::from).collect(),
            },
            (Handle::Labels(machine), "machine") => model.machines[machine].name.as_str().into(),
            (Handle::Labels(machine), _) => self.label(machine, key).unwrap_or_default(),
            (Handle::RoleLabels(role), "role") => model.roles[role].name.as_str().into(),
            (Handle::RoleLabels(role), _) => {
                model.roles[role].labels.iter().find(|it| it.0 == key).map_or(Value::Null, |it| it.1.as_str().into())
            }
            (Handle::Resources(machine), _) => self.amount_in(&model.pool_of(machine).usable, key)?,
            (Handle::Needs(role), _) => self.amount_in(&model.roles[role].needs, key)?,
            _ => return Err(missing()),
        }))
    }

    fn amount_in(&self, amounts: &[i64], resource: &str) -> Result<Value, Fault> {
        self.resource(resource).map(|resource| self.amount(resource, amounts[resource.index()]))
    }

    fn label(&self, machine: MachineId, name: &str) -> Option<Value> {
        let id = *self.labels.get(name)?;
        let label = &self.model.labels[id];
        let values = self.label_values[id].get_or_init(|| label.values.iter().map(|it| it.as_str().into()).collect());
        Some(values[label.value_of[machine]? as usize].clone())
    }

    fn missing(&self, handle: Handle, key: &str) -> Fault {
        let (owner, noun) = match handle {
            Handle::Machines => ("there is", "machine"),
            Handle::Roles => ("there is", "role"),
            Handle::Objects => ("there is", "object"),
            Handle::Peaks => ("there is", "resource"),
            _ => ("this has", "field"),
        };
        let known = self.names_in(handle);
        Fault::new(format!("{owner} no {noun} `{key}`")).with_help(suggest(key, known.iter().map(|it| &**it)))
    }

    fn names_in(&self, handle: Handle) -> Vec<Text> {
        let model = self.model;
        let names: Vec<&str> = match handle {
            Handle::Instance(Instance::Machine(_)) => MACHINE_FIELDS.into(),
            Handle::Instance(Instance::Replica(_)) => REPLICA_FIELDS.into(),
            Handle::Instance(Instance::Object(..)) => OBJECT_FIELDS.into(),
            Handle::Role(_) => ROLE_FIELDS.into(),
            Handle::Machines => model.machines.iter().map(|it| &*it.name).collect(),
            Handle::Roles => model.roles.iter().map(|it| &*it.name).collect(),
            Handle::Objects => model.objects.iter().map(|it| &*it.name).collect(),
            Handle::Labels(machine) => model.labels_of(machine).map(|it| it.0).chain(["machine"]).collect(),
            Handle::RoleLabels(role) => {
                model.roles[role].labels.iter().map(|it| &*it.0).filter(|&it| it != "role").chain(["role"]).collect()
            }
            Handle::Peaks | Handle::Resources(_) | Handle::Load(_) | Handle::Needs(_) => {
                model.resources.iter().map(|it| &*it.name).collect()
            }
            Handle::Config(_, block) => return model.config.blocks[block].keys().cloned().collect(),
            Handle::Block(_) => Vec::new(),
        };
        names.into_iter().map(Text::from).collect()
    }
}

impl Environment for Facts<'_> {
    fn name(&self, name: &str) -> Result<Value, Fault> {
        match name {
            "machines" => Ok(Handle::Machines.into()),
            "roles" => Ok(Handle::Roles.into()),
            "objects" => Ok(Handle::Objects.into()),
            "peaks" => Ok(Handle::Peaks.into()),
            "vars" => Ok(self.model.vars.get().fixed().cloned().unwrap_or_default()),
            _ => Err(Fault::new(format!("`{name}` has no value here"))),
        }
    }

    fn field(&self, handle: Handle, key: &str) -> Result<Value, Fault> {
        self.fixed(handle, key)?.ok_or_else(|| Fault::new(format!("`{key}` is not known until the plan is solved")))
    }

    fn keys(&self, handle: Handle) -> Result<Vec<Text>, Fault> {
        Ok(self.names_in(handle))
    }
}
