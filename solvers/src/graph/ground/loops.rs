//! Comprehensions.

use std::rc::Rc;

use plan_models::expression::{Clause, Expr, Handle, Kind, Lookup, Slot, Value};
use plan_models::{Instance, MachineId, RoleId};
use rustc_hash::FxHashMap;

use super::{Binding, Captured, Grounder, Item, Order, Outcome, Term};
use crate::graph::Lit;
use crate::graph::build::Affine;

/// What is evaluated for each item of a source.
#[derive(Clone, Copy)]
pub struct Body<'m> {
    pub slot: Slot,
    pub conditions: &'m [Expr],
    /// A condition that the items are known to meet.
    pub met: Option<usize>,
    pub inner: &'m [Clause],
    pub element: &'m Expr,
    pub order: Order,
}

impl<'m> Body<'m> {
    pub fn conditions(self) -> impl Iterator<Item = &'m Expr> {
        self.conditions.iter().enumerate().filter(move |it| Some(it.0) != self.met).map(|it| it.1)
    }

    pub fn id(self) -> BodyId {
        (self.element.id(), self.slot, self.met, self.order)
    }
}

pub type BodyId = (usize, Slot, Option<usize>, Order);

/// The replicas of one role or of all, on one machine or on any.
pub type Replicas = (Option<RoleId>, Option<MachineId>);

/// The places of a source's items by their keys; none if some key is undecided.
type Index = Option<FxHashMap<Value, Rc<[u32]>>>;

#[derive(Default)]
pub struct Memory {
    sources: FxHashMap<(usize, Order), Captured<Rc<[Item]>>>,
    /// By the key's expression, and what the places are places in.
    indexes: FxHashMap<(usize, Indexed), Index>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Indexed {
    Items(Order),
    Roles,
    Machines,
}

impl<'m> Grounder<'m> {
    /// The items of `expr`, as exactly as `order` asks.
    pub(super) fn items_of(&mut self, expr: &'m Expr, order: Order) -> Outcome<Rc<[Item]>> {
        self.at(expr, |this| match &expr.kind {
            Kind::List(items) => items.iter().map(|item| this.item(item)).collect(),
            Kind::Comprehension(element, clauses) => {
                let mut found = Vec::new();
                this.expand(element, clauses, order, &mut found).map(|()| found.into())
            }
            _ => this.value(expr).and_then(|whole| this.items(&whole)),
        })
    }

    fn item(&mut self, expr: &'m Expr) -> Outcome<Item> {
        let term = self.value(expr)?;
        self.count_as_built(&term).map(|()| Item::certain(term))
    }

    fn count_as_built(&self, term: &Term) -> Outcome<()> {
        match term {
            Term::Known(value) => self.steps.build(value),
            Term::List(items) | Term::Set(items) => {
                self.steps.take(items.len())?;
                items.iter().try_for_each(|item| self.count_as_built(&item.value))
            }
            _ => Ok(()),
        }
    }

    /// The replicas that `expr` is, if it is `instances`, or those of a role or a machine.
    fn as_replicas(&mut self, expr: &'m Expr) -> Outcome<Option<Replicas>> {
        Ok(match &expr.kind {
            Kind::Name(name) if &**name == "instances" => Some((None, None)),
            Kind::Field(base, key, _) if &**key == "instances" => match self.value(base)? {
                Term::Known(Value::Handle(Handle::Role(role))) => Some((Some(role), None)),
                Term::Known(Value::Handle(Handle::Instance(Instance::Machine(machine)))) => Some((None, Some(machine))),
                _ => None,
            },
            _ => None,
        })
    }

    pub(super) fn count_replicas(&mut self, expr: &'m Expr) -> Outcome<Option<Affine>> {
        Ok(self.as_replicas(expr)?.map(|(role, on)| self.count(role, on)))
    }

    fn expand(&mut self, element: &'m Expr, clauses: &'m [Clause], order: Order, found: &mut Vec<Item>) -> Outcome<()> {
        let Some((clause, inner)) = clauses.split_first() else {
            found.push(self.item(element)?);
            return plan_models::expression::operations::allow_size(found.len());
        };
        let mut body = Body { slot: clause.slot, conditions: &clause.conditions, met: None, inner, element, order };
        let lookup = clause.lookup();
        if let Some(replicas) = self.as_replicas(&clause.source)?
            && self.over_replicas(replicas, body, lookup.as_ref(), found)?
        {
            return Ok(());
        }
        let source_order = if order == Order::Exact { Order::Exact } else { Order::Any };
        let items = self.source(&clause.source, source_order)?;
        let narrowed = lookup.filter(|_| clause.source.free == 0).and_then(|lookup| {
            let bindings = |at: usize| items[at].value.clone().into();
            let places = self.narrow(&lookup, body.slot, Indexed::Items(source_order), items.len(), &bindings)?;
            body.met = Some(lookup.condition);
            Some(places)
        });
        let mut visit = |item: &Item| self.visit_times(body, item.value.clone().into(), &item.count, found);
        match narrowed {
            Some(places) => places.iter().try_for_each(|&at| visit(&items[at as usize])),
            None => items.iter().try_for_each(visit),
        }
    }

    fn source(&mut self, expr: &'m Expr, order: Order) -> Outcome<Rc<[Item]>> {
        if expr.free != 0 {
            return self.items_of(expr, order);
        }
        let key = (expr.id(), order);
        if !self.loops.sources.contains_key(&key) {
            let (items, undefined) = self.capture(|this| this.items_of(expr, order));
            self.loops.sources.insert(key, (items?, undefined));
        }
        let (items, undefined) = &self.loops.sources[&key];
        self.undefined.extend(undefined);
        Ok(items.clone())
    }

    /// The places among `count` bindings whose key equals the probe. None unless all of these are known.
    pub(super) fn narrow(
        &mut self,
        lookup: &Lookup<'m>,
        slot: Slot,
        indexed: Indexed,
        count: usize,
        binding: &dyn Fn(usize) -> Binding,
    ) -> Option<Rc<[u32]>> {
        let id = (lookup.key.id(), indexed);
        if !self.loops.indexes.contains_key(&id) {
            let mut places = FxHashMap::<Value, Vec<u32>>::default();
            let complete = (0..count).try_for_each(|at| {
                self.frame.variables[slot] = binding(at);
                self.certain(lookup.key).map(|key| places.entry(key).or_default().push(at as u32))
            });
            self.loops
                .indexes
                .insert(id, complete.map(|()| places.into_iter().map(|(key, it)| (key, it.into())).collect()));
        }
        self.loops.indexes[&id].as_ref()?;
        let probe = self.certain(lookup.probe)?;
        Some(self.loops.indexes[&id].as_ref()?.get(&probe).cloned().unwrap_or_default())
    }

    /// The value of `expr`, if it has the same one whatever the solver decides.
    pub(super) fn certain(&mut self, expr: &'m Expr) -> Option<Value> {
        match self.capture(|this| this.value(expr)) {
            (Ok(Term::Known(value)), undefined) if undefined.is_empty() => Some(value),
            _ => None,
        }
    }

    /// Adds what `body` gives for an item that is there `count` times.
    pub(super) fn visit_times(
        &mut self,
        body: Body<'m>,
        binding: Binding,
        count: &Term,
        found: &mut Vec<Item>,
    ) -> Outcome<()> {
        let present = self.truth(count)?;
        self.adding(present, count, found, |this, found| this.visit(body, binding, found))
    }

    pub(super) fn visit(&mut self, body: Body<'m>, binding: Binding, found: &mut Vec<Item>) -> Outcome<()> {
        self.steps.take(1)?;
        self.frame.variables[body.slot] = binding;
        let mut passes = Lit::TRUE;
        for condition in body.conditions() {
            let holds = self.guarded(passes, |this| this.truth_of(condition))?;
            passes = self.build.both(passes, holds.unwrap_or(Lit::FALSE));
        }
        self.adding(passes, &passes.into(), found, |this, found| {
            this.expand(body.element, body.inner, body.order, found)
        })
    }

    /// Lets `work` add items that only matter where `guard` holds, each `count` times over.
    fn adding(
        &mut self,
        guard: Lit,
        count: &Term,
        found: &mut Vec<Item>,
        work: impl FnOnce(&mut Self, &mut Vec<Item>) -> Outcome<()>,
    ) -> Outcome<()> {
        let from = found.len();
        if self.guarded(guard, |this| work(this, found))?.is_none() {
            found.truncate(from);
        }
        self.multiply(&mut found[from..], count)
    }
}
