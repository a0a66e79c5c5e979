//! Loops over replicas, without a turn for each replica on each machine.
//!
//! Where the body cannot tell a role's replicas apart, it is evaluated once for the role and for each class of
//! machines that it cannot tell apart either. Roles with equal results are then counted together, in one tally.
//! The results are kept by the values that they depend on, so the machines of a pool share them.

use std::rc::Rc;

use indexmap::IndexMap;
use plan_models::expression::{Expr, Fault, Lookup, Value};
use plan_models::{Instance, MachineId, Number, Replica, RoleId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::loops::{Body, BodyId, Indexed, Replicas};
use super::usage::Usage;
use super::{Binding, Captured, Grounder, Item, Order, Outcome, Term};
use crate::graph::build::Affine;
use crate::graph::{ColumnId, Lit, WeightsId, Who};

type Ordered<K, V> = IndexMap<K, V, FxBuildHasher>;

/// What some parts of a body come to; none for a part that has no value.
type Readings = Vec<Captured<Option<Term>>>;

/// Which roles a loop goes through: one or all, and of those perhaps only the ones that begin with this one.
type RolesId = (Option<RoleId>, Option<Option<u32>>);

#[derive(Default)]
pub struct Memory<'m> {
    usages: FxHashMap<BodyId, Rc<Usage<'m>>>,
    splits: FxHashMap<(BodyId, RolesId), Rc<Split>>,
    /// By the text of the parts that read the machine, and the column of the machines that are classed.
    classes: FxHashMap<(Vec<&'m str>, ColumnId), Rc<[Class]>>,
    groups: FxHashMap<(BodyId, RolesId, Readings), Rc<Groups>>,
}

struct Split {
    together: Vec<RoleId>,
    singly: Vec<RoleId>,
}

struct Class {
    readings: Readings,
    example: Option<MachineId>,
    column: ColumnId,
}

#[derive(Default)]
struct Groups {
    /// An item, and how many of it each replica gives.
    items: Vec<(Item, WeightsId)>,
    /// When the body has no value for these roles, and why if that is always.
    undefined: Vec<(Lit, Option<Fault>, WeightsId)>,
}

impl<'m> Grounder<'m> {
    /// False if the loop is better done as any other, through an index of the replicas.
    pub(super) fn over_replicas(
        &mut self,
        (role, on): Replicas,
        mut body: Body<'m>,
        lookup: Option<&Lookup<'m>>,
        found: &mut Vec<Item>,
    ) -> Outcome<bool> {
        let (model, mut roles, mut machines) = (self.model, None, on.map(|machine| vec![machine]));
        if let Some(lookup) = lookup {
            let key = Usage::of([lookup.key], body.slot);
            if key.is_of_role_alone() && role.is_none() {
                roles =
                    self.narrow(lookup, body.slot, Indexed::Roles, model.roles.len(), &|at| example(at.into(), None));
            } else if key.is_of_machine_alone() && on.is_none() {
                let binding = |at: usize| example(RoleId(0), Some(at.into()));
                let places = self.narrow(lookup, body.slot, Indexed::Machines, model.machines.len(), &binding);
                machines = places.map(|places| places.iter().map(|&at| MachineId(at)).collect());
            } else if key.identity && key.of_machine.is_empty() && on.is_none() {
                return Ok(false);
            }
            body.met = (roles.is_some() || on.is_none() && machines.is_some()).then_some(lookup.condition);
        }
        if machines.as_ref().is_some_and(Vec::is_empty) {
            return Ok(true);
        }
        let usage = self.replicas.usages.entry(body.id()).or_insert_with(|| Rc::new(Usage::of_body(body))).clone();
        let roles_id = (role, roles.as_ref().map(|it| it.first().copied()));
        let split = self.split(body, &usage, roles_id, roles.as_deref());
        let column =
            if let Some(machines) = &machines { self.build.only_on(machines) } else { self.build.everywhere() };
        let mut singly = split.singly.clone();
        if !split.together.is_empty() {
            let classes = self.classes(body, &usage, machines.as_deref(), column);
            if classes.len() > 1 && self.is_cheaper_singly(&classes, &split.together) {
                singly.extend(&split.together);
            } else {
                let outer = self.read(&usage.of_outer);
                for class in classes.iter() {
                    let groups = self.groups(body, roles_id, &split.together, class, &outer)?;
                    self.count_groups(&groups, class.column, found)?;
                }
            }
        }
        let only = machines.as_deref().and_then(|all| if let [only] = all { Some(*only) } else { None });
        singly
            .into_iter()
            .try_for_each(|role| self.one_by_one(body, role, machines.is_some().then_some(column), only, found))?;
        Ok(true)
    }

    /// Leaves out the roles that the first conditions rule out for good.
    fn split(&mut self, body: Body<'m>, usage: &Usage, id: RolesId, narrowed: Option<&[u32]>) -> Rc<Split> {
        if let Some(split) = self.replicas.splits.get(&(body.id(), id)) {
            return split.clone();
        }
        let mut roles: Vec<RoleId> = match (id.0, narrowed) {
            (Some(role), _) => vec![role],
            (_, Some(places)) => places.iter().map(|&at| RoleId(at)).collect(),
            _ => self.model.roles.ids().collect(),
        };
        let leading: Vec<_> =
            body.conditions().take_while(|it| Usage::of([*it], body.slot).is_of_role_alone()).collect();
        roles.retain(|&role| {
            self.frame.variables[body.slot] = example(role, None);
            let verdict = leading.iter().map(|it| self.certain(it)).find(|it| !matches!(it, Some(Value::Bool(true))));
            self.model.roles[role].replicas.max > 0 && !matches!(verdict, Some(Some(Value::Bool(false))))
        });
        let (singly, together) =
            roles.into_iter().partition(|&it| body.order == Order::Exact || usage.tells_apart(self.model, it));
        self.replicas.splits.entry((body.id(), id)).or_insert(Rc::new(Split { together, singly })).clone()
    }

    fn read(&mut self, parts: &[&'m Expr]) -> Readings {
        parts
            .iter()
            .map(|part| self.capture(|this| this.value(part)))
            .map(|(term, undefined)| (term.ok(), undefined))
            .collect()
    }

    fn classes(
        &mut self,
        body: Body<'m>,
        usage: &Usage<'m>,
        machines: Option<&[MachineId]>,
        column: ColumnId,
    ) -> Rc<[Class]> {
        if usage.of_machine.is_empty() {
            return [Class { readings: Vec::new(), example: None, column }].into();
        }
        let text = &self.expression().text;
        let key = (usage.of_machine.iter().map(|part| part.extent.of(text)).collect(), column);
        if let Some(classes) = self.replicas.classes.get(&key) {
            return classes.clone();
        }
        let mut members = Ordered::<Readings, Vec<MachineId>>::default();
        for machine in machines.map_or_else(|| self.model.machines.ids().collect(), <[_]>::to_vec) {
            self.frame.variables[body.slot] = example(RoleId(0), Some(machine));
            members.entry(self.read(&usage.of_machine)).or_default().push(machine);
        }
        let class =
            |(readings, all): (_, Vec<_>)| Class { readings, example: Some(all[0]), column: self.build.only_on(&all) };
        let classes: Rc<[Class]> = members.into_iter().map(class).collect();
        self.replicas.classes.insert(key, classes.clone());
        classes
    }

    /// What never changes about a machine is one lookup for each replica, however many classes there are.
    fn is_cheaper_singly(&self, classes: &[Class], roles: &[RoleId]) -> bool {
        let replicas: usize = roles.iter().map(|&role| self.model.roles[role].replicas.max as usize).sum();
        let is_fixed =
            |class: &Class| class.readings.iter().all(|it| it.0.as_ref().is_none_or(|term| term.known().is_some()));
        classes.len() * roles.len() > 4 * replicas + 64 && classes.iter().all(is_fixed)
    }

    fn groups(
        &mut self,
        body: Body<'m>,
        id: RolesId,
        roles: &[RoleId],
        class: &Class,
        outer: &Readings,
    ) -> Outcome<Rc<Groups>> {
        let key = (body.id(), id, [&class.readings[..], outer].concat());
        if let Some(groups) = self.replicas.groups.get(&key) {
            return Ok(groups.clone());
        }
        let mut shares = Ordered::<Item, Vec<(RoleId, Number)>>::default();
        let mut undefined = Ordered::<(Lit, bool), (Option<Fault>, Vec<(RoleId, i64)>)>::default();
        for &role in roles {
            let (given, mut conditions) = self.capture(|this| this.given_by(body, example(role, class.example)));
            conditions.sort_unstable();
            conditions.dedup();
            match given {
                Ok(given) => {
                    given.into_iter().for_each(|(item, share)| shares.entry(item).or_default().push((role, share)));
                    conditions
                        .into_iter()
                        .for_each(|when| undefined.entry((when, false)).or_default().1.push((role, 1)));
                }
                Err(fault) if fault.is_limit() => return Err(fault),
                Err(fault) => undefined.entry((Lit::TRUE, true)).or_insert((Some(fault), Vec::new())).1.push((role, 1)),
            }
        }
        let mut groups = Groups::default();
        for (mut item, shares) in shares {
            let (roles, shares): (Vec<_>, Vec<_>) = shares.into_iter().unzip();
            let (weights, unit) = self.build.integers(&shares);
            match body.order {
                Order::Sum => item.value = (self.number(&item.value)? * unit).into(),
                _ => {
                    item.count =
                        if unit == Number::ONE { item.count } else { (self.number(&item.count)? * unit).into() }
                }
            }
            groups.items.push((item, self.build.weights(roles.into_iter().zip(weights).collect())));
        }
        groups.undefined =
            undefined.into_iter().map(|((when, _), (why, roles))| (when, why, self.build.weights(roles))).collect();
        self.check_limits()?;
        Ok(self.replicas.groups.entry(key).or_insert(Rc::new(groups)).clone())
    }

    /// The items that one replica gives, each once and with its share. For a sum they are its nodes and 1.
    fn given_by(&mut self, body: Body<'m>, binding: Binding) -> Outcome<Vec<(Item, Number)>> {
        let mut items = Vec::new();
        self.visit(body, binding, &mut items)?;
        if body.order != Order::Sum {
            let mut shares = Ordered::<Item, Number>::default();
            items.into_iter().for_each(|item| *shares.entry(item).or_default() += 1);
            return Ok(shares.into_iter().collect());
        }
        let sum = self.sum(&items).and_then(|sum| self.number(&sum))?;
        self.build.overflowed |= sum.is_overflowed();
        let parts =
            sum.terms.iter().map(|&(node, share)| (Affine::from(node), share)).chain([(1.into(), sum.constant)]);
        Ok(parts
            .filter(|it| it.1 != 0)
            .map(|(it, share)| (Item::certain(it), Number::new(share, sum.denominator)))
            .collect())
    }

    fn count_groups(&mut self, groups: &Groups, column: ColumnId, found: &mut Vec<Item>) -> Outcome<()> {
        for (item, weights) in &groups.items {
            let (count, from) = (self.build.tally(Who::Roles(*weights), column), found.len());
            found.push(item.clone());
            self.multiply(&mut found[from..], &count.into())?;
        }
        for (when, why, weights) in &groups.undefined {
            let count = self.build.tally(Who::Roles(*weights), column);
            let present = self.build.above_zero(&count);
            let when = self.build.both(present, *when);
            self.undefine(when, || why.clone().expect("only a fault is certain"))?;
        }
        Ok(())
    }

    /// A turn for each replica of `role` that is on the machines of `column`, if any, which may be `only` one.
    fn one_by_one(
        &mut self,
        body: Body<'m>,
        role: RoleId,
        column: Option<ColumnId>,
        only: Option<MachineId>,
        found: &mut Vec<Item>,
    ) -> Outcome<()> {
        for replica in (0..self.model.roles[role].replicas.max).map(|index| Replica { role, index }) {
            let present = match column.map(|column| self.build.tally(Who::Replica(replica), column)) {
                Some(there) => self.build.above_zero(&there),
                None => self.exists(Instance::Replica(replica)),
            };
            let binding = Binding { value: Value::from(Instance::Replica(replica)).into(), on: only };
            self.visit_times(body, binding, &present.into(), found)?;
        }
        Ok(())
    }
}

/// The replica that stands for all of its role.
fn example(role: RoleId, on: Option<MachineId>) -> Binding {
    Binding { value: Value::from(Instance::Replica(Replica { role, index: 0 })).into(), on }
}
