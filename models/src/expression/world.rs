//! All that an expression can read of a solved plan, and of the state that the plan starts from.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::operations::{mismatch, number};
use super::{Environment, Evaluator, Facts, Fault, Handle, MEASURES, Map, Text, Value, spell};
use crate::recount::{measured, rule_penalty, sum_loads};
use crate::{
    Choices, Constraint, Holder, Instance, LazyConfig, Loads, MachineId, Measure, Model, Number, Placement, Replica,
    RoleId, Setting, Settings, Table,
};

/// The environment in which expressions read a placement.
pub struct World<'a> {
    pub facts: Rc<Facts<'a>>,
    /// None for the state before the plan.
    solved: Option<&'a Placement>,
    hosted: Table<MachineId, Vec<Replica>>,
    loads: OnceCell<Loads>,
    /// The verifier has counted it already.
    pub(crate) rule_penalty: OnceCell<i128>,
    measures: RefCell<Vec<(Measure, Number)>>,
    late: RefCell<FxHashMap<(Instance, usize), Value>>,
    /// Lists are kept, because the evaluator indexes a list that it meets again.
    machines: OnceCell<Arc<[Value]>>,
    roles: OnceCell<Arc<[Value]>>,
    instances: OnceCell<Value>,
    replicas: Table<RoleId, OnceCell<Value>>,
    earlier: OnceCell<Box<World<'a>>>,
    depth: Cell<u32>,
}

impl<'a> World<'a> {
    pub fn new(model: &'a Model, placement: &'a Placement) -> Self {
        Self::at(Rc::new(Facts::new(model)), Some(placement))
    }

    /// What runs now, with the config of the earlier result.
    pub fn before(model: &'a Model) -> Self {
        Self::at(Rc::new(Facts::new(model)), None)
    }

    fn at(facts: Rc<Facts<'a>>, solved: Option<&'a Placement>) -> Self {
        let model = facts.model;
        let (hosted, loads, rule_penalty, measures, late, machines, roles, instances, earlier, depth) =
            Default::default();
        let replicas = model.roles.iter().map(|_| OnceCell::new()).collect();
        let mut world = Self {
            facts,
            solved,
            hosted,
            loads,
            rule_penalty,
            measures,
            late,
            machines,
            roles,
            instances,
            replicas,
            earlier,
            depth,
        };
        world.hosted = model.by_machine(model.roles.ids().flat_map(|role| world.placed(role)));
        world
    }

    pub fn exists(&self, instance: Instance) -> bool {
        match instance {
            Instance::Machine(machine) => !self.facts.is_optional(machine) || !self.hosted[machine].is_empty(),
            Instance::Replica(replica) => self.machine_of(replica).is_some(),
            Instance::Object(..) => true,
        }
    }

    /// The instances of `holder` that have config and constraints.
    pub fn instances(&self, holder: Holder) -> impl Iterator<Item = Instance> {
        self.facts.instances(holder).into_iter().filter(|&it| self.exists(it) && !self.facts.is_down(it))
    }

    /// `value` with no handles: an instance or a role is its name, and any other map is written out.
    pub fn plain(&self, value: &Value) -> Result<Value, Fault> {
        Ok(match value {
            Value::List(items) | Value::Set(items) => {
                items.iter().map(|it| self.plain(it)).collect::<Result<_, _>>()?
            }
            Value::Handle(Handle::Instance(_) | Handle::Role(_)) => spell(self, value)?.as_str().into(),
            Value::Handle(handle) => {
                let entry = |key: Text| Ok((key.clone(), self.plain(&self.field(*handle, &key)?)?));
                Value::Map(Arc::new(self.keys(*handle)?.into_iter().map(entry).collect::<Result<Map, Fault>>()?))
            }
            Value::Map(map) if holds_handle(value) => {
                let entries = map.iter().map(|(key, value)| Ok((key.clone(), self.plain(value)?)));
                Value::Map(Arc::new(entries.collect::<Result<Map, Fault>>()?))
            }
            _ => value.clone(),
        })
    }

    /// An instance's whole config, as a result lists it.
    pub fn config(&self, instance: Instance) -> Result<Value, Fault> {
        let config = self.field(Handle::Instance(instance), "config")?;
        if self.solved.is_some() && matches!(config, Value::Map(_)) { Ok(config) } else { self.plain(&config) }
    }

    /// As [`Self::config`], but a constant one is not copied out of the spec.
    pub fn lazy_config(&self, instance: Instance) -> Result<LazyConfig, Fault> {
        let settings = self.facts.model.config.of.get(&self.facts.holder(instance));
        match self.solved.and(settings).and_then(Settings::written) {
            Some(node) => Ok(LazyConfig::constant(node)),
            None => self.config(instance).map(LazyConfig::from),
        }
    }

    /// What the earlier result picked for the instances that exist here.
    pub fn choices(&self) -> Choices {
        let config = &self.facts.model.config;
        let keys = config.opens.entries().flat_map(|(id, open)| self.instances(open.holder).map(move |it| (it, id)));
        keys.filter_map(|key| Some((key, config.earlier_choice(key.0, key.1)?.clone()))).collect()
    }

    /// The name and the config of each instance that has config.
    pub fn configs(&self) -> Result<Vec<(String, LazyConfig)>, Fault> {
        let instances = self.facts.model.config.of.keys().flat_map(|&holder| self.instances(holder));
        instances.map(|it| Ok((self.facts.name_of(it), self.lazy_config(it)?))).collect()
    }

    fn machine_of(&self, replica: Replica) -> Option<MachineId> {
        match self.solved {
            Some(placement) => placement.machines[replica.role].get(replica.index as usize).copied(),
            None => self.facts.previous(replica),
        }
    }

    fn placed(&self, role: RoleId) -> impl Iterator<Item = (Replica, MachineId)> {
        let count = self.solved.map_or(self.facts.model.roles[role].current.len(), |it| it.machines[role].len());
        (0..count as u32).map(move |index| Replica { role, index }).filter_map(|it| Some((it, self.machine_of(it)?)))
    }

    fn replicas(&self, role: RoleId) -> impl Iterator<Item = Value> {
        self.placed(role).map(|it| Instance::Replica(it.0).into())
    }

    fn loads(&self) -> &Loads {
        let model = self.facts.model;
        let hosted = self.hosted.entries().flat_map(|(machine, all)| all.iter().map(move |it| (it.role, machine)));
        self.loads
            .get_or_init(|| sum_loads(model, hosted.map(|(role, machine)| (&model.roles[role].needs[..], machine))))
    }

    /// The value of a goal, in real units.
    pub fn measure(&self, measure: &Measure) -> Result<Number, Fault> {
        if let Some((_, known)) = self.measures.borrow().iter().find(|it| it.0 == *measure) {
            return Ok(*known);
        }
        let model = self.facts.model;
        let counted =
            |placement, penalty| model.unit(measure) * measured(model, measure, placement, self.loads(), penalty);
        let value = match (measure, self.solved) {
            (Measure::Cost | Measure::MachineCount | Measure::Peak(_), None) => counted(&Placement::default(), 0),
            (_, None) => return Err(Fault::new("this goal has no value before the plan")),
            (Measure::Expression(it), _) => number(&it.evaluate(self)?).map_err(|fault| it.blame(&it.root, fault))?,
            (Measure::Penalty, Some(placement)) => {
                let of_rules = *self.rule_penalty.get_or_init(|| rule_penalty(model, placement));
                counted(placement, of_rules + self.constraint_penalty(placement)?)
            }
            (_, Some(placement)) => counted(placement, 0),
        };
        self.measures.borrow_mut().push((measure.clone(), value));
        Ok(value)
    }

    /// What the soft constraints and the defaults that were left add to `penalty`, in its unit.
    fn constraint_penalty(&self, placement: &Placement) -> Result<i128, Fault> {
        let model = self.facts.model;
        let is_left =
            |&(&(_, open), now): &(&_, &Value)| model.config.opens[open].default.as_ref().is_some_and(|it| it != now);
        let left = placement.choices.iter().filter(is_left).count() as i128;
        model.constraints.iter().try_fold(left * model.units.penalty.recip().to_integer(), |sum, constraint| {
            let Some(weight) = constraint.weight else { return Ok(sum) };
            Ok(sum + i128::from(weight) * self.broken(constraint)?.len() as i128)
        })
    }

    /// Each `this` for which `constraint` is false.
    pub(crate) fn broken(&self, constraint: &Constraint) -> Result<Vec<Option<Instance>>, Fault> {
        let instances = constraint.holder.map_or(vec![None], |holder| self.instances(holder).map(Some).collect());
        let (mut evaluator, mut broken) = (Evaluator::new(&constraint.holds, self), Vec::new());
        for instance in instances {
            if !evaluator.holds(instance.map(Value::from))? {
                broken.push(instance);
            }
        }
        Ok(broken)
    }

    fn setting(&self, instance: Instance, setting: &Setting) -> Result<Value, Fault> {
        match setting {
            Setting::Fixed(value) => Ok(value.clone()),
            Setting::Block(block) => Ok(Handle::Config(instance, *block).into()),
            Setting::List(items) => items.iter().map(|item| self.setting(instance, item)).collect(),
            Setting::Open(open) => self
                .solved
                .and_then(|it| it.choices.get(&(instance, *open)))
                .cloned()
                .ok_or_else(|| self.facts.absent(instance)),
            Setting::Late(expression) => {
                let key = (instance, expression.root.id());
                if let Some(known) = self.late.borrow().get(&key) {
                    return Ok(known.clone());
                }
                let depth = self.depth.replace(self.depth.get() + 1);
                let value =
                    allow_depth(depth).and_then(|()| Evaluator::new(expression, self).run(Some(instance.into())));
                self.depth.set(depth);
                value.inspect(|value| drop(self.late.borrow_mut().insert(key, value.clone())))
            }
        }
    }
}

/// Limits how many values that are computed from the solved plan read one another in a chain. A cycle has no end.
pub fn allow_depth(depth: u32) -> Result<(), Fault> {
    if depth < 16 {
        Ok(())
    } else {
        Err(Fault::limit("this value is computed from itself, or through more than 16 others"))
    }
}

fn holds_handle(value: &Value) -> bool {
    match value {
        Value::Handle(_) => true,
        Value::List(items) | Value::Set(items) => items.iter().any(holds_handle),
        Value::Map(map) => map.values().any(holds_handle),
        _ => false,
    }
}

impl Environment for World<'_> {
    fn name(&self, name: &str) -> Result<Value, Fault> {
        if name == "instances" {
            let all = || self.facts.model.roles.ids().flat_map(|role| self.replicas(role)).collect();
            return Ok(self.instances.get_or_init(all).clone());
        }
        let Some((_, measure)) = MEASURES.iter().find(|it| it.0 == name) else { return self.facts.name(name) };
        self.facts.settled(measure).map_or_else(|| self.measure(measure), Ok).map(Value::from)
    }

    fn field(&self, handle: Handle, key: &str) -> Result<Value, Fault> {
        let facts = &*self.facts;
        if let (Handle::Instance(instance), "config", None) = (handle, key, self.solved) {
            return Ok(facts.model.config.earlier.get(&instance).map(|it| it.get().clone()).unwrap_or_default());
        }
        if let Some((instance, setting)) = facts.setting(handle, key) {
            return self.setting(instance, setting);
        }
        if let Some(value) = facts.fixed(handle, key)? {
            return Ok(value);
        }
        Ok(match (handle, key) {
            (Handle::Instance(Instance::Machine(it)), "used") => Value::Bool(!self.hosted[it].is_empty()),
            (Handle::Instance(Instance::Machine(it)), _) => {
                self.hosted[it].iter().map(|&it| Instance::Replica(it).into()).collect()
            }
            (Handle::Instance(instance @ Instance::Replica(replica)), _) => {
                let now = self.machine_of(replica).ok_or_else(|| facts.absent(instance))?;
                if key == "machine" {
                    now.into()
                } else {
                    Value::Bool(facts.previous(replica).is_some_and(|it| it != now))
                }
            }
            (Handle::Role(role), "replicas") => self.placed(role).count().into(),
            (Handle::Role(role), _) => self.replicas[role].get_or_init(|| self.replicas(role).collect()).clone(),
            (Handle::Load(machine), _) => {
                let resource = facts.resource(key)?;
                facts.amount(resource, self.loads()[machine].as_ref().map_or(0, |load| load[resource.index()]))
            }
            (Handle::Peaks, _) => self.measure(&Measure::Peak(Some(facts.resource(key)?)))?.into(),
            _ => {
                let members = facts.pool(key).map(|pool| facts.instances(Holder::Pool(pool))).unwrap_or_default();
                members.into_iter().filter(|&it| self.exists(it)).map(Value::from).collect()
            }
        })
    }

    fn keys(&self, handle: Handle) -> Result<Vec<Text>, Fault> {
        match handle {
            Handle::Machines => self.values(handle)?.iter().map(|it| spell(self, it).map(Text::from)).collect(),
            _ => self.facts.keys(handle),
        }
    }

    fn values(&self, handle: Handle) -> Result<Arc<[Value]>, Fault> {
        let model = self.facts.model;
        let existing =
            || model.machines.ids().map(Instance::Machine).filter(|&it| self.exists(it)).map(Value::from).collect();
        match handle {
            Handle::Machines => Ok(self.machines.get_or_init(existing).clone()),
            Handle::Roles => {
                Ok(self.roles.get_or_init(|| model.roles.ids().map(|it| Handle::Role(it).into()).collect()).clone())
            }
            _ => self.keys(handle)?.iter().map(|key| self.field(handle, key)).collect(),
        }
    }

    fn on(&self, role: &Value, machine: &Value) -> Result<Value, Fault> {
        let (role, machine) = role_and_machine(role, machine)?;
        Ok(self.hosted[machine].iter().filter(|it| it.role == role).count().into())
    }

    fn earlier(&self) -> Option<&dyn Environment> {
        Some(match self.solved {
            Some(_) => &**self.earlier.get_or_init(|| Box::new(Self::at(self.facts.clone(), None))),
            None => self,
        })
    }
}

/// The arguments of `role.on(machine)`.
pub fn role_and_machine(role: &Value, machine: &Value) -> Result<(RoleId, MachineId), Fault> {
    match (role, machine.instance()) {
        (Value::Handle(Handle::Role(role)), Some(Instance::Machine(machine))) => Ok((*role, machine)),
        (Value::Handle(Handle::Role(_)), _) => Err(mismatch("a machine", machine)),
        _ => Err(mismatch("a role", role)),
    }
}
