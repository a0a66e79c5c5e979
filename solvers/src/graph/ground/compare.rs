//! Comparisons of terms, and choices between them.

use plan_models::Instance;
use plan_models::expression::{Comparison, Expr, Fault, Handle, Kind, Value};

use super::numbers::over;
use super::{Grounder, Item, Operation, Order, Outcome, Term};
use crate::graph::build::Affine;
use crate::graph::{Lit, Nearness};

impl<'m> Grounder<'m> {
    /// `a < b <= c`, where each part is only evaluated if the tests before it hold.
    pub(super) fn chain(&mut self, first: &'m Expr, rest: &'m [(Comparison, Expr)]) -> Outcome<Lit> {
        if let [(test @ (Comparison::In | Comparison::NotIn), whole)] = rest
            && matches!(whole.kind, Kind::Comprehension(..))
            && whole.free != 0
        {
            let (part, items) = (self.value(first)?, self.items_of(whole, Order::Any)?);
            return self.is_one_of(&part, &items).map(|found| if *test == Comparison::In { found } else { !found });
        }
        let (mut left, mut holds) = (self.value(first)?, Lit::TRUE);
        for (comparison, right) in rest {
            let step = self.guarded(holds, |this| {
                let right = this.value(right)?;
                Ok((this.compare(*comparison, &left, &right)?, right))
            })?;
            let Some((test, right)) = step else { return Ok(Lit::FALSE) };
            (holds, left) = (self.build.both(holds, test), right);
        }
        Ok(holds)
    }

    pub(super) fn compare(&mut self, comparison: Comparison, left: &Term, right: &Term) -> Outcome<Lit> {
        use Comparison::{AtLeast, AtMost, Equal, Greater, In, Less, NotIn, Unequal};
        match (comparison, left, right) {
            (In, ..) => self.contains(right, left),
            (NotIn, ..) => Ok(!self.contains(right, left)?),
            (_, Term::Known(a), Term::Known(b)) => self.steps.compare(&self.facts, comparison, a, b).map(Lit::constant),
            (Equal, ..) => self.equal(left, right),
            (Unequal, ..) => Ok(!self.equal(left, right)?),
            (AtLeast, ..) => self.compare(AtMost, right, left),
            (Greater, ..) => self.compare(Less, right, left),
            _ if self.is_numeric(left, true) || self.is_numeric(right, true) => {
                let [a, b, _] = self.over_one_denominator(left, right)?;
                Ok(if comparison == Less {
                    self.build.above_zero(&(b - a))
                } else {
                    self.build.at_least_zero(&(b - a))
                })
            }
            _ if left.is_set() && right.is_set() => {
                let beyond = if comparison == Less { !self.is_subset(right, left)? } else { Lit::TRUE };
                self.is_subset(left, right).map(|within| self.build.both(within, beyond))
            }
            _ => self.compare_cases(comparison, left, right),
        }
    }

    fn compare_cases(&mut self, comparison: Comparison, left: &Term, right: &Term) -> Outcome<Lit> {
        self.apply(Operation::Compare(comparison), &[left.clone(), right.clone()]).and_then(|it| self.truth(&it))
    }

    pub(super) fn equal(&mut self, left: &Term, right: &Term) -> Outcome<Lit> {
        match (left, right) {
            _ if left == right => Ok(Lit::TRUE),
            (Term::Known(_), Term::Known(_)) => Ok(Lit::FALSE),
            (Term::Cases(index, table), Term::Known(value)) | (Term::Known(value), Term::Cases(index, table)) => {
                Ok(self.is_value(*index, *table, value))
            }
            _ if self.is_numeric(left, false) && self.is_numeric(right, false) => {
                let [a, b, _] = self.over_one_denominator(left, right)?;
                Ok(self.build.zero(&(a - b), Nearness::Counts))
            }
            (Term::Cases(..), Term::Cases(..)) => self.equal_cases(left, right),
            (&Term::Cases(index, table), other) | (other, &Term::Cases(index, table)) => self
                .each_case(index, table, &mut |this, case| this.equal(&case.clone().into(), other).map(Term::from))
                .and_then(|it| self.truth(&it)),
            _ if left.is_set() && right.is_set() => {
                let ways = [self.is_subset(left, right)?, self.is_subset(right, left)?];
                Ok(self.build.all(ways))
            }
            _ if left.is_list() && right.is_list() => {
                let (ours, theirs) = (self.items(left)?, self.items(right)?);
                if !ours.iter().chain(&*theirs).all(Item::is_certain) {
                    return self.equal_cases(left, right);
                }
                let pairs = ours
                    .iter()
                    .zip(&*theirs)
                    .map(|(a, b)| self.equal(&a.value, &b.value))
                    .collect::<Outcome<Vec<_>>>()?;
                Ok(if ours.len() == theirs.len() { self.build.all(pairs) } else { Lit::FALSE })
            }
            _ => Ok(Lit::FALSE),
        }
    }

    fn equal_cases(&mut self, left: &Term, right: &Term) -> Outcome<Lit> {
        let (places, _) = self.unify(&[left.clone(), right.clone()])?;
        Ok(self.build.zero(&(places[0].clone() - places[1].clone()), Nearness::Meaningless))
    }

    pub(super) fn contains(&mut self, whole: &Term, part: &Term) -> Outcome<Lit> {
        match (whole, part) {
            // A machine of a catalogue is there only if it is used.
            (Term::Known(Value::Handle(Handle::Machines)), Term::Known(Value::Text(name))) => {
                Ok(self.facts.machine(name).map_or(Lit::FALSE, |machine| self.exists(Instance::Machine(machine))))
            }
            (Term::Known(Value::Handle(Handle::Machines)), &Term::Cases(index, table)) if self.is_text(part) => {
                let mut test =
                    |this: &mut Self, case: &Value| this.contains(whole, &case.clone().into()).map(Term::from);
                self.each_case(index, table, &mut test).and_then(|found| self.truth(&found))
            }
            (Term::Known(Value::Handle(handle)), _) if !self.is_text(part) => {
                self.items(&Value::Handle(*handle).into()).and_then(|items| self.is_one_of(part, &items))
            }
            (Term::Known(_), Term::Known(_) | Term::Cases(..)) | (Term::Cases(..), _) => {
                self.compare_cases(Comparison::In, part, whole)
            }
            (Term::Set(items), Term::Known(value)) => {
                let found = items.binary_search_by(|item| item.value.known().cmp(&Some(value)));
                found.map_or(Ok(Lit::FALSE), |at| self.truth(&items[at].count))
            }
            (Term::Known(Value::Null), _) => Ok(Lit::FALSE),
            _ => self.items(whole).and_then(|items| self.is_one_of(part, &items)),
        }
    }

    fn is_text(&self, term: &Term) -> bool {
        match term {
            Term::Cases(_, table) => self.tables.values(*table).iter().any(|it| matches!(it, Value::Text(_))),
            _ => matches!(term, Term::Known(Value::Text(_))),
        }
    }

    fn is_one_of(&mut self, part: &Term, items: &[Item]) -> Outcome<Lit> {
        let hits = self.each(items, |this, value| this.equal(part, value))?;
        let hits: Vec<_> = hits.into_iter().map(|(present, _, hit)| self.build.both(present, hit)).collect();
        Ok(self.build.any(hits))
    }

    fn is_subset(&mut self, part: &Term, whole: &Term) -> Outcome<Lit> {
        let items = self.items(part)?;
        self.every(&items, |this, value| this.contains(whole, value))
    }

    /// `then if condition else otherwise`. A side that has no value is never taken.
    pub(super) fn either(&mut self, condition: Lit, then: Option<Term>, otherwise: Option<Term>) -> Outcome {
        match (then, otherwise) {
            (Some(then), Some(otherwise)) if self.is_boolean(&then) && self.is_boolean(&otherwise) => {
                let (then, otherwise) = (self.truth(&then)?, self.truth(&otherwise)?);
                let sides = [self.build.implies(condition, then), self.build.implies(!condition, otherwise)];
                Ok(self.build.all(sides).into())
            }
            (Some(then), Some(otherwise)) => self.select(&condition.into(), &[otherwise, then]),
            (then, otherwise) => then.or(otherwise).ok_or_else(|| Fault::new("this has no value either way")),
        }
    }

    /// The one of `options` that `index` picks.
    pub(super) fn select(&mut self, index: &Affine, options: &[Term]) -> Outcome {
        if let Some(at) = index.as_constant() {
            return Ok(options[(at.to_integer().max(0) as usize).min(options.len() - 1)].clone());
        }
        if let Some(values) = options.iter().map(|it| it.known().cloned()).collect::<Option<Vec<_>>>() {
            let table = self.table(values);
            return Ok(self.cases(index, table));
        }
        let node = self.build.single(index);
        if options.iter().all(|it| self.is_numeric(it, false)) {
            let fractions = options.iter().map(|it| self.fraction(it)).collect::<Outcome<Vec<_>>>()?;
            let [above, below] = [0, 1]
                .map(|side| self.build.element(node, &Vec::from_iter(fractions.iter().map(|it| it[side].clone()))));
            let is_boolean = options.iter().all(|it| self.is_boolean(it));
            return Ok(if is_boolean { self.build.above_zero(&above).into() } else { over(above, below) });
        }
        let are_sets = options.iter().all(Term::is_set);
        if !are_sets && !options.iter().all(Term::is_list) {
            let (places, table) = self.unify(options)?;
            let place = self.build.element(node, &places);
            return Ok(self.cases(&place, table));
        }
        let mut all = Vec::new();
        for (at, option) in (0..).zip(options) {
            let (picked, from) = (self.build.zero(&(index.clone() - at), Nearness::Meaningless), all.len());
            all.extend_from_slice(&self.items(option)?);
            self.multiply(&mut all[from..], &picked.into())?;
        }
        if are_sets { self.set_of(&all) } else { Ok(Term::list(&all)) }
    }
}
