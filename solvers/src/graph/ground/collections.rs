//! Lists and sets whose items may or may not be there.

use std::collections::BTreeMap;
use std::rc::Rc;

use plan_models::expression::{Environment, Fault, Handle, Operator, Value, operations};

use super::term::TableId;
use super::{Grounder, Item, Outcome, Term};
use crate::graph::build::Affine;
use crate::graph::{Lit, Nearness, NodeId};

impl Grounder<'_> {
    /// What iterating over `term` gives.
    pub(super) fn items(&mut self, term: &Term) -> Outcome<Rc<[Item]>> {
        match term {
            Term::List(items) | Term::Set(items) => Ok(items.clone()),
            Term::Known(Value::Handle(Handle::Machines)) => Ok(self.all_machines()),
            Term::Known(whole @ Value::Handle(handle)) if !matches!(handle, Handle::Instance(_) | Handle::Role(_)) => {
                let keys = self.facts.keys(*handle)?;
                keys.iter().map(|key| self.field(&whole.clone().into(), key).map(Item::certain)).collect()
            }
            Term::Known(value) => {
                let items = operations::items(&self.facts, value)?;
                self.steps.take(items.len())?;
                Ok(items.iter().cloned().map(Item::certain).collect())
            }
            &Term::Cases(index, table) => {
                let mut all = Vec::new();
                for (at, case) in (0..).zip(self.tables.values(table).iter()) {
                    let (picked, from) = (self.is_at(index, table, &[at]), all.len());
                    all.extend(
                        self.guarded(picked, |this| this.items(&case.clone().into()))?
                            .iter()
                            .flat_map(|it| it.iter().cloned()),
                    );
                    self.multiply(&mut all[from..], &picked.into())?;
                }
                Ok(all.into())
            }
            _ => Err(Fault::new("expected a list, but this is a number")),
        }
    }

    /// Has each of `items` there `times` as often.
    pub(super) fn multiply(&mut self, items: &mut [Item], times: &Term) -> Outcome<()> {
        for item in items.iter_mut().filter(|_| *times != Lit::TRUE.into()) {
            self.build.size += 1;
            item.count = match (&item.count, times) {
                _ if item.is_certain() => times.clone(),
                (&Term::Truth(a), &Term::Truth(b)) => self.build.both(a, b).into(),
                _ => self.arithmetic(Operator::Multiply, item.count.clone(), times.clone())?,
            };
        }
        self.check_limits()
    }

    /// For each item that can be there: whether it is, how often, and what `work` makes of its value.
    pub(super) fn each<'i, T>(
        &mut self,
        items: &'i [Item],
        mut work: impl FnMut(&mut Self, &'i Term) -> Outcome<T>,
    ) -> Outcome<Vec<(Lit, &'i Term, T)>> {
        let mut done = Vec::with_capacity(items.len());
        for Item { count, value } in items {
            let present = self.truth(count)?;
            done.extend(self.guarded(present, |this| work(this, value))?.map(|it| (present, count, it)));
        }
        Ok(done)
    }

    pub(super) fn every(&mut self, items: &[Item], test: impl FnMut(&mut Self, &Term) -> Outcome<Lit>) -> Outcome<Lit> {
        let tests = self.each(items, test)?;
        let tests: Vec<_> = tests.into_iter().map(|(present, _, holds)| self.build.implies(present, holds)).collect();
        Ok(self.build.all(tests))
    }

    /// Does `work` for each case, where its result may be any term.
    pub(super) fn each_case(
        &mut self,
        index: NodeId,
        table: TableId,
        work: &mut dyn FnMut(&mut Self, &Value) -> Outcome,
    ) -> Outcome {
        let (mut results, mut fault) = (Vec::new(), None);
        for (at, case) in (0..).zip(self.tables.values(table).iter()) {
            self.check_limits()?;
            results.push(match self.capture(|this| work(this, case)) {
                (Ok(term), undefined) if undefined.is_empty() => Some(term),
                captured => {
                    fault = fault.or_else(|| captured.0.clone().err());
                    let picked = self.is_at(index, table, &[at]);
                    self.release(picked, captured)?
                }
            });
        }
        let stand_in = results.iter().flatten().next().cloned().ok_or_else(|| fault.expect("a table is not empty"))?;
        let options: Vec<_> = results.into_iter().map(|it| it.unwrap_or_else(|| stand_in.clone())).collect();
        self.select(&index.into(), &options)
    }

    pub(super) fn length(&mut self, items: &[Item]) -> Outcome<Affine> {
        let counts = items.iter().map(|item| self.number(&item.count)).collect::<Outcome<Vec<_>>>()?;
        Ok(self.build.compact(Affine::total(&counts)))
    }

    /// How often each value is among `items`, in parts.
    pub(super) fn occurrences(&mut self, items: &[Item]) -> Outcome<BTreeMap<Value, Vec<Item>>> {
        let mut found = BTreeMap::<Value, Vec<Item>>::new();
        for item in items {
            let value = self.enumerate(&item.value)?;
            let cases = match &value {
                Term::Cases(_, table) => self.tables.distinct(*table),
                _ => value.known().cloned().into_iter().collect(),
            };
            for case in cases {
                let (mut part, is_it) = ([item.clone()], self.equal(&value, &case.clone().into())?);
                self.multiply(&mut part, &is_it.into())?;
                found.entry(case).or_default().extend(part);
            }
        }
        Ok(found)
    }

    pub(super) fn set_of(&mut self, items: &[Item]) -> Outcome {
        let mut members = Vec::new();
        for (value, parts) in self.occurrences(items)? {
            let present = self.truth(&Term::List(parts.into()))?;
            members.extend((present != Lit::FALSE).then(|| Item { count: present.into(), value: value.into() }));
        }
        Ok(Term::set(&members))
    }

    pub(super) fn set_arithmetic(&mut self, operator: Operator, left: &Term, right: &Term) -> Outcome {
        let mut items = self.items(left)?.to_vec();
        match operator {
            Operator::Union => items.extend_from_slice(&self.items(right)?),
            Operator::Intersect | Operator::Subtract => {
                for item in &mut items {
                    let shared = self.contains(right, &item.value)?;
                    let kept = if operator == Operator::Intersect { shared } else { !shared };
                    self.multiply(std::slice::from_mut(item), &kept.into())?;
                }
            }
            _ => return Err(Fault::new("expected a number, but this is a set")),
        }
        self.set_of(&items)
    }

    /// How many different values `items` have.
    pub(super) fn variety(&mut self, items: &[Item]) -> Outcome<Affine> {
        let (present, values): (Vec<_>, Vec<_>) = self
            .each(items, |_, value| Ok(value.clone()))?
            .into_iter()
            .map(|(present, _, value)| (present, value))
            .unzip();
        let keys = self.keys(&values)?;
        Ok(self.build.variety(present.into_iter().zip(keys).collect()))
    }

    /// A number for each of `values`, equal exactly where they are.
    fn keys(&mut self, values: &[Term]) -> Outcome<Vec<Affine>> {
        if values.iter().all(|it| self.is_numeric(it, false)) {
            return values.iter().map(|value| self.number(value)).collect();
        }
        let rows = values.iter().filter(|it| it.is_list()).map(|it| self.items(it)).collect::<Outcome<Vec<_>>>()?;
        let width = rows.first().map_or(0, |row| row.len());
        if rows.len() < values.len() || !rows.iter().all(|row| row.len() == width && row.iter().all(Item::is_certain)) {
            return Ok(self.unify(values)?.0);
        }
        // Lists of one length are numbers with a digit for each item.
        let mut keys = vec![Affine::from(0); values.len()];
        for at in 0..width {
            let (digits, table) = self.unify(&Vec::from_iter(rows.iter().map(|row| row[at].value.clone())))?;
            let base = self.tables.values(table).len() as i64;
            keys = keys.into_iter().zip(digits).map(|(key, digit)| key * base + digit).collect();
        }
        Ok(keys)
    }

    /// The item at `index`, counting only those that are there.
    pub(super) fn item_at(&mut self, items: &[Item], index: &Term) -> Outcome {
        let missing = || Fault::new("there is no such item in this list");
        let (index, length) = (self.whole_number(index)?, self.length(items)?);
        let from_end = !self.build.at_least_zero(&index);
        let place = index + self.build.product(&from_end.into(), &length);
        let inside = [self.build.at_least_zero(&place), self.build.above_zero(&(length - place.clone()))];
        let inside = self.build.all(inside);
        self.undefine(if items.is_empty() { Lit::TRUE } else { !inside }, missing)?;
        if items.iter().all(Item::is_certain) {
            return self.select(&place, &Vec::from_iter(items.iter().map(|item| item.value.clone())));
        }
        let (mut before, mut picked, mut options) = (Affine::from(0), Vec::new(), Vec::new());
        for item in items {
            let (present, is_next) =
                (self.truth(&item.count)?, self.build.zero(&(before.clone() - place.clone()), Nearness::Meaningless));
            let hit = self.build.both(present, is_next);
            if hit != Lit::FALSE {
                picked.push(Affine::from(hit) * options.len() as i64);
                options.push(item.value.clone());
            }
            before = self.build.compact(before + present);
        }
        if options.is_empty() { Err(missing()) } else { self.select(&Affine::total(&picked), &options) }
    }

    pub(super) fn whole_number(&mut self, term: &Term) -> Outcome<Affine> {
        let number = self.number(term)?;
        if number.denominator == 1 {
            return Ok(number);
        }
        let floor = self.build.quotient(&number, &1.into());
        let is_whole = self.build.zero(&(number - floor.clone()), Nearness::Counts);
        self.undefine(!is_whole, || Fault::new("expected a whole number"))?;
        Ok(floor)
    }
}
