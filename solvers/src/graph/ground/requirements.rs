//! Grounds all of a model: its open values, its soft and hard constraints, and its goals.

use plan_models::expression::{Expression, Fault, THIS, Value};
use plan_models::{Constraint, Holder, Measure, Model, Number, Table};

use super::loops::Body;
use super::{Frame, Grounder, Item, Order, Outcome, Variable};
use crate::graph::build::{Affine, Builder};
use crate::graph::{Goal, Linear, Lit, VariableId};

pub struct Grounded<'m> {
    pub build: Builder<'m>,
    pub variables: Table<VariableId, Variable>,
    /// Each holds in a valid placement.
    pub required: Vec<Lit>,
    pub penalty: Linear,
    pub goals: Vec<Option<Goal>>,
}

pub fn ground(model: &Model) -> Result<Grounded<'_>, Fault> {
    let (mut grounder, mut required) = (Grounder::new(model), Vec::new());
    for (id, open) in model.config.opens.entries() {
        required.extend(grounder.declare(id).map_err(|fault| fault.at(open.origin.span))?);
    }
    let penalty = grounder.penalty()?;
    for constraint in model.constraints.iter().filter(|it| it.weight.is_none()) {
        required.push(grounder.within(&constraint.holds, |this| {
            let verdicts = this.verdicts(constraint)?;
            this.every(&verdicts, Grounder::truth)
        })?);
    }
    let goals = model.goals.iter().map(|goal| grounder.goal(&goal.measure)).collect::<Outcome<_>>()?;
    required.extend(grounder.undefined.iter().map(|&when| !when));
    Ok(Grounded { build: grounder.build, variables: grounder.opens.variables, required, penalty, goals })
}

impl<'m> Grounder<'m> {
    fn within<T>(&mut self, expression: &'m Expression, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.frame = Frame::new(Some(expression), 0);
        self.at(&expression.root, work)
    }

    /// The constraint's value for each instance that it is about.
    fn verdicts(&mut self, constraint: &'m Constraint) -> Outcome<Vec<Item>> {
        let element = &*constraint.holds.root;
        let body = Body { slot: THIS, conditions: &[], met: None, inner: &[], element, order: Order::Any };
        let mut found = Vec::new();
        match constraint.holder {
            None => self.visit(body, Value::Null.into(), &mut found)?,
            Some(Holder::Role(role)) => self.over_replicas((Some(role), None), body, None, &mut found).map(drop)?,
            Some(holder) => {
                let instances =
                    self.facts.instances(holder).into_iter().filter(|&it| !self.facts.is_down(it)).collect();
                for Item { count, value } in self.existing(instances) {
                    self.visit_times(body, value.into(), &count, &mut found)?;
                }
            }
        }
        Ok(found)
    }

    fn penalty(&mut self) -> Outcome<Linear> {
        let model = self.model;
        let left = self.departures(|_, open| model.config.opens[open].default.as_ref())?;
        let mut parts = vec![left * model.units.penalty.recip()];
        for (constraint, weight) in model.constraints.iter().filter_map(|it| Some((it, it.weight?))) {
            parts.push(self.within(&constraint.holds, |this| {
                let verdicts = this.verdicts(constraint)?;
                let broken = this.each(&verdicts, Self::truth)?.into_iter();
                let broken: Vec<_> =
                    broken.map(|(_, count, holds)| Item { count: count.clone(), value: (!holds).into() }).collect();
                this.sum(&broken).and_then(|count| this.number(&count)).map(|count| count * weight)
            })?);
        }
        let penalty = self.build.compact(Affine::total(&parts));
        let linear = self.build.whole(&penalty);
        self.soft_penalty = Some(penalty);
        self.check_limits().map(|()| linear)
    }

    fn goal(&mut self, measure: &'m Measure) -> Outcome<Option<Goal>> {
        match measure {
            Measure::Changes => {
                self.changes().map(|count| Some(Goal { sum: self.build.whole(&count), unit: Number::ONE }))
            }
            Measure::Expression(expression) => self.within(expression, |this| {
                let value = this.value(&expression.root).and_then(|value| this.number(&value))?;
                let (whole, unit) = this.build.factor(&value);
                Ok(Some(Goal { sum: this.build.whole(&whole), unit }))
            }),
            _ => Ok(None),
        }
    }
}
