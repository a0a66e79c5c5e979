//! Names and fields: where the solver's part comes in.

use std::rc::Rc;

use plan_models::expression::{
    Environment, Expr, Expression, Fault, Handle, Kind, MEASURES, THIS, Text, Value, allow_depth, operations,
};
use plan_models::{Holder, Instance, MachineId, Measure, Replica, ResourceId, RoleId, Setting};
use rustc_hash::FxHashMap;

use super::cases::NOT_FIXED;
use super::term::TableId;
use super::{Frame, Grounder, Item, Operation, Outcome, Term};
use crate::graph::build::Affine;
use crate::graph::{BuiltIn, Column, Lit, Node, WeightsId, Who};

/// What many expressions, or many turns of a loop, ask for.
#[derive(Default)]
pub struct Shared {
    machines: Option<Rc<[Item]>>,
    machine_table: Option<TableId>,
    everyone: Option<WeightsId>,
    needs: FxHashMap<ResourceId, WeightsId>,
    replicas: FxHashMap<Option<RoleId>, Term>,
    measures: FxHashMap<BuiltIn, Affine>,
    late: FxHashMap<(Instance, usize), super::Captured<Term>>,
}

impl<'m> Grounder<'m> {
    pub(super) fn name(&mut self, name: &str) -> Outcome {
        match MEASURES.iter().find(|it| it.0 == name) {
            Some((_, measure)) => match self.facts.settled(measure) {
                Some(value) => Ok(Value::from(value).into()),
                None => self.measure(measure).map(Term::from),
            },
            None if name == "instances" => Ok(self.replica_list(None)),
            None => self.facts.name(name).map(Term::from),
        }
    }

    fn measure(&mut self, measure: &Measure) -> Outcome<Affine> {
        let count = match measure {
            Measure::Moves => self.built_in(BuiltIn::Moves),
            Measure::Cost => self.built_in(BuiltIn::Cost),
            Measure::MachineCount => self.built_in(BuiltIn::MachineCount),
            Measure::Peak(resource) => self.built_in(BuiltIn::Peak(*resource)),
            Measure::Changes => self.changes()?,
            _ => {
                let soft =
                    self.soft_penalty.clone().ok_or_else(|| Fault::limit("a soft constraint cannot read `penalty`"))?;
                self.built_in(BuiltIn::RulePenalty) + soft
            }
        };
        Ok(count * self.model.unit(measure))
    }

    fn built_in(&mut self, measure: BuiltIn) -> Affine {
        let (model, build) = (self.model, &mut self.build);
        self.shared
            .measures
            .entry(measure)
            .or_insert_with(|| build.add(Node::Measure(measure), (0, measure.most(model))))
            .clone()
    }

    /// What `base.key` is for a replica that is taken to be on some machine.
    pub(super) fn pinned_field(&self, base: &Expr, key: &str) -> Option<Value> {
        let Kind::Variable(slot) = base.kind else { return None };
        let binding = &self.frame.variables[slot];
        match (binding.on?, key, binding.value.known()?.instance()?) {
            (machine, "machine", _) => Some(machine.into()),
            (machine, "moved", Instance::Replica(it)) => {
                Some(Value::Bool(self.facts.previous(it).is_some_and(|it| it != machine)))
            }
            _ => None,
        }
    }

    pub(super) fn field(&mut self, base: &Term, key: &Text) -> Outcome {
        match base {
            Term::Known(Value::Handle(handle)) => self.field_of(*handle, key),
            Term::Known(other) => operations::field(&self.facts, other, key).map(Term::from),
            // One test for each replica, and not one for each replica and machine.
            Term::Cases(_, table) if &**key == "instances" && Some(*table) == self.shared.machine_table => {
                let everyone = self.replica_list(None);
                let mut items = self.items(&everyone)?.to_vec();
                for item in &mut items {
                    let present = self.truth(&item.count)?;
                    let shares = self.guarded(present, |this| {
                        this.field(&item.value, &"machine".into()).and_then(|it| this.equal(&it, base))
                    })?;
                    self.multiply(std::slice::from_mut(item), &shares.unwrap_or(Lit::FALSE).into())?;
                }
                Ok(Term::list(&items))
            }
            _ => self.index(base.clone(), Value::Text(key.clone()).into()),
        }
    }

    pub(super) fn index(&mut self, base: Term, index: Term) -> Outcome {
        match (&base, &index) {
            (Term::List(items), _) => return self.item_at(items, &index),
            (Term::Known(Value::List(_)), Term::Number(_)) => {
                return self.items(&base).and_then(|it| self.item_at(&it, &index));
            }
            (Term::Known(Value::Handle(handle)), Term::Known(key)) => {
                return self.field_of(*handle, &operations::key(key)?);
            }
            (Term::Known(_) | Term::Cases(..), _) => {}
            _ => return Err(Fault::new("expected a list or a map")),
        }
        let index = self.enumerate(&index)?;
        match (self.apply(Operation::Index, &[base.clone(), index.clone()]), &base, &index) {
            (Err(fault), &Term::Cases(at, table), _) if fault.message() == NOT_FIXED => {
                self.each_case(at, table, &mut |this, base| this.index(base.clone().into(), index.clone()))
            }
            (Err(fault), _, &Term::Cases(at, table)) if fault.message() == NOT_FIXED => {
                self.each_case(at, table, &mut |this, key| this.index(base.clone(), key.clone().into()))
            }
            (done, ..) => done,
        }
    }

    /// `base[key]`, unless the solver has a say in it.
    pub(super) fn fixed_index(&self, base: &Value, key: &Value) -> Outcome<Option<Value>> {
        let Value::Handle(handle) = *base else { return operations::index(&self.facts, base, key).map(Some) };
        let key = operations::key(key)?;
        match self.facts.setting(handle, &key) {
            Some((_, Setting::Fixed(value))) => Ok(Some(value.clone())),
            Some((instance, Setting::Block(block))) => Ok(Some(Handle::Config(instance, *block).into())),
            _ => self.facts.fixed(handle, &key),
        }
    }

    fn field_of(&mut self, handle: Handle, key: &str) -> Outcome {
        if let Some((instance, setting)) = self.facts.setting(handle, key) {
            return self.setting(instance, setting);
        }
        if let Some(value) = self.facts.fixed(handle, key)? {
            return Ok(value.into());
        }
        Ok(match (handle, key) {
            (Handle::Instance(Instance::Machine(machine)), "used") => self.used(machine).into(),
            (Handle::Instance(Instance::Machine(machine)), _) => self.hosted(machine)?,
            (Handle::Instance(Instance::Replica(replica)), "machine") => self.machine_of(replica)?,
            (Handle::Instance(Instance::Replica(replica)), _) => self.moved(replica)?.into(),
            (Handle::Role(role), "replicas") => self.count(Some(role), None).into(),
            (Handle::Role(role), _) => self.replica_list(Some(role)),
            (Handle::Load(machine), _) => self.facts.resource(key).map(|resource| self.load(machine, resource))?.into(),
            (Handle::Peaks, _) => self.measure(&Measure::Peak(Some(self.facts.resource(key)?)))?.into(),
            _ => {
                let members = self.facts.pool(key).map(|pool| self.facts.instances(Holder::Pool(pool)));
                Term::list(&self.existing(members.unwrap_or_default()))
            }
        })
    }

    fn setting(&mut self, instance: Instance, setting: &'m Setting) -> Outcome {
        match setting {
            Setting::Fixed(value) => Ok(value.clone().into()),
            Setting::Block(block) => Ok(Value::from(Handle::Config(instance, *block)).into()),
            Setting::List(items) => Ok(Term::list(
                &items.iter().map(|it| self.setting(instance, it).map(Item::certain)).collect::<Outcome<Vec<_>>>()?,
            )),
            Setting::Open(open) => self.require(instance).and_then(|()| self.open_value(instance, *open)),
            Setting::Late(expression) => self.late(instance, expression),
        }
    }

    fn late(&mut self, instance: Instance, expression: &'m Expression) -> Outcome {
        let key = (instance, expression.root.id());
        if !self.shared.late.contains_key(&key) {
            allow_depth(self.frame.depth)?;
            let inner = Frame::new(Some(expression), self.frame.depth + 1);
            let outer = std::mem::replace(&mut self.frame, inner);
            self.frame.variables[THIS] = Value::from(instance).into();
            let (term, undefined) = self.capture(|this| this.value(&expression.root));
            self.frame = outer;
            self.shared.late.insert(key, (term?, undefined));
        }
        let (term, undefined) = &self.shared.late[&key];
        self.undefined.extend(undefined);
        Ok(term.clone())
    }

    pub(super) fn exists(&mut self, instance: Instance) -> Lit {
        match instance {
            Instance::Machine(machine) if self.facts.is_optional(machine) => self.used(machine),
            Instance::Replica(replica) if replica.index >= self.model.roles[replica.role].replicas.min => {
                let beyond = self.count(Some(replica.role), None) - i64::from(replica.index);
                self.build.above_zero(&beyond)
            }
            _ => Lit::TRUE,
        }
    }

    /// What follows has a value only if the plan has `instance`.
    fn require(&mut self, instance: Instance) -> Outcome<()> {
        let absent = if self.facts.is_down(instance) { Lit::TRUE } else { !self.exists(instance) };
        let fault = (absent == Lit::TRUE).then(|| self.facts.absent(instance));
        self.undefine(absent, || fault.expect("it was made for this case"))
    }

    pub(super) fn existing(&mut self, instances: Vec<Instance>) -> Vec<Item> {
        instances.into_iter().map(|it| Item { count: self.exists(it).into(), value: Value::from(it).into() }).collect()
    }

    pub(super) fn all_machines(&mut self) -> Rc<[Item]> {
        if self.shared.machines.is_none() {
            self.shared.machines =
                Some(self.existing(self.model.machines.ids().map(Instance::Machine).collect()).into());
        }
        self.shared.machines.clone().unwrap_or_default()
    }

    /// The replicas of one role, or of all.
    pub(super) fn replica_list(&mut self, role: Option<RoleId>) -> Term {
        if !self.shared.replicas.contains_key(&role) {
            let roles = role.map_or_else(|| self.model.roles.ids().collect(), |role| vec![role]);
            let all = roles.into_iter().flat_map(|role| self.facts.instances(Holder::Role(role))).collect();
            let list = Term::list(&self.existing(all));
            self.shared.replicas.insert(role, list);
        }
        self.shared.replicas[&role].clone()
    }

    fn hosted(&mut self, machine: MachineId) -> Outcome {
        let (column, mut items) = (self.build.only_on(&[machine]), Vec::new());
        for instance in
            self.model.roles.ids().flat_map(|role| self.facts.instances(Holder::Role(role))).collect::<Vec<_>>()
        {
            let Instance::Replica(replica) = instance else { continue };
            let there = self.build.tally(Who::Replica(replica), column);
            items.push(Item { count: self.build.above_zero(&there).into(), value: Value::from(instance).into() });
        }
        self.check_limits().map(|()| Term::list(&items))
    }

    /// How many replicas, of one role or of all, are on one machine or on any.
    pub(super) fn count(&mut self, role: Option<RoleId>, on: Option<MachineId>) -> Affine {
        let (roles, build) = (&self.model.roles, &mut self.build);
        let weights = match role {
            Some(role) => build.weights(vec![(role, 1)]),
            None => {
                *self.shared.everyone.get_or_insert_with(|| build.weights(roles.ids().map(|role| (role, 1)).collect()))
            }
        };
        let column = if let Some(machine) = on { build.only_on(&[machine]) } else { build.everywhere() };
        build.tally(Who::Roles(weights), column)
    }

    fn used(&mut self, machine: MachineId) -> Lit {
        let count = self.count(None, Some(machine));
        self.build.above_zero(&count)
    }

    fn load(&mut self, machine: MachineId, resource: ResourceId) -> Affine {
        let (model, build) = (self.model, &mut self.build);
        let needs = || model.roles.entries().map(|(id, role)| (id, role.needs[resource.index()])).collect();
        let weights = *self.shared.needs.entry(resource).or_insert_with(|| build.weights(needs()));
        let column = build.only_on(&[machine]);
        let mut load = build.tally(Who::Roles(weights), column);
        if let overhead @ 1.. = model.overhead(machine)[resource.index()] {
            load = load + Affine::from(self.used(machine)) * overhead;
        }
        load * model.resources[resource].unit
    }

    fn machine_of(&mut self, replica: Replica) -> Outcome {
        self.require(Instance::Replica(replica))?;
        // Without machines no replica is ever placed, so any value will do.
        if self.model.machines.is_empty() {
            return Ok(Value::Null.into());
        }
        let table = self
            .shared
            .machine_table
            .unwrap_or_else(|| self.table(self.model.machines.ids().map(Value::from).collect()));
        self.shared.machine_table = Some(table);
        let index = self.build.machine_of(replica);
        Ok(self.cases(&index, table))
    }

    fn moved(&mut self, replica: Replica) -> Outcome<Lit> {
        self.require(Instance::Replica(replica))?;
        let Some(home) = self.facts.previous(replica) else { return Ok(Lit::FALSE) };
        let elsewhere = self.build.column(Column { usual: 1, exceptions: vec![(home, 0)] });
        let moved = self.build.tally(Who::Replica(replica), elsewhere);
        Ok(self.build.above_zero(&moved))
    }
}
