//! The language's functions, on terms.

use plan_models::expression::{
    Evaluator, Expr, Fault, Function, Kind, Operator, SLOTS, Value, World, operations, role_and_machine,
};

use super::numbers::over;
use super::{Grounder, Item, Operation, Order, Outcome, Term, too_large};
use crate::graph::Lit;
use crate::graph::build::Affine;

impl<'m> Grounder<'m> {
    pub(super) fn call(&mut self, function: Function, arguments: &'m [Expr]) -> Outcome {
        let first = &arguments[0];
        match function {
            Function::Old => self.old(first),
            Function::Len => self.len(first),
            Function::Implies => {
                let condition = self.truth_of(first)?;
                let consequence = self.guarded(condition, |this| this.truth_of(&arguments[1]))?;
                Ok(self.build.implies(condition, consequence.unwrap_or(Lit::TRUE)).into())
            }
            Function::Sum => self.items_of(first, Order::Sum).and_then(|items| self.sum(&items)),
            Function::All | Function::Any | Function::Min | Function::Max | Function::Set | Function::Distinct => {
                let items = self.items_of(first, Order::Any)?;
                let default = arguments.get(1).map(|it| self.value(it)).transpose()?;
                self.aggregate(function, &items, default)
            }
            _ => {
                let arguments = arguments.iter().map(|it| self.value(it)).collect::<Outcome<Vec<_>>>()?;
                self.plain_call(function, &arguments)
            }
        }
    }

    fn plain_call(&mut self, function: Function, arguments: &[Term]) -> Outcome {
        match (function, arguments) {
            (Function::On, [Term::Known(role), Term::Known(machine)]) => {
                role_and_machine(role, machine).map(|(role, machine)| self.count(Some(role), Some(machine)).into())
            }
            (Function::On, [Term::Cases(index, table), other]) => self.each_case(*index, *table, &mut |this, role| {
                this.plain_call(function, &[role.clone().into(), other.clone()])
            }),
            (Function::On, [other, Term::Cases(index, table)]) => self.each_case(*index, *table, &mut |this, host| {
                this.plain_call(function, &[other.clone(), host.clone().into()])
            }),
            (Function::Number, [number @ (Term::Number(_) | Term::Fraction(_))]) => Ok(number.clone()),
            (Function::Abs, [number @ (Term::Number(_) | Term::Fraction(_))]) => {
                self.fraction(number).map(|[above, below]| over(self.build.abs(&above), below))
            }
            (Function::Range, [_] | [_, _]) if arguments.iter().any(|it| it.known().is_none()) => self.range(arguments),
            _ => self.apply(Operation::Call(function), arguments),
        }
    }

    fn aggregate(&mut self, function: Function, items: &[Item], default: Option<Term>) -> Outcome {
        let are_known = items.iter().all(|item| item.value.known().is_some());
        Ok(match function {
            Function::All => self.every(items, Self::truth)?.into(),
            Function::Any => (!self.every(items, |this, value| Ok(!this.truth(value)?))?).into(),
            Function::Set => self.set_of(items)?,
            Function::Distinct if are_known => {
                let mut tests = Vec::new();
                for parts in self.occurrences(items)?.into_values() {
                    let count = self.length(&parts)?;
                    tests.push(self.build.at_least_zero(&(-count + 1)));
                }
                self.build.all(tests).into()
            }
            Function::Distinct => {
                let repeats = self.length(items)? - self.variety(items)?;
                (!self.build.above_zero(&repeats)).into()
            }
            _ => self.extreme(function, items, default)?,
        })
    }

    pub(super) fn sum(&mut self, items: &[Item]) -> Outcome {
        let (mut parts, mut fractions) = (Vec::new(), Vec::new());
        for (_, count, [above, below]) in self.each(items, Self::fraction)? {
            let count = self.number(count)?;
            let above = self.build.product(&count, &above);
            if below.terms.is_empty() { parts.push(above) } else { fractions.push((above, below)) }
        }
        let mut total = Term::from(self.build.compact(Affine::total(&parts)));
        for (above, below) in fractions {
            // Where the item is not there, its denominator may be 0.
            let least = self.build.factor(&below).1;
            let below = self.build.max(vec![below, least.into()]);
            total = self.arithmetic(Operator::Add, total, over(above, below))?;
        }
        Ok(total)
    }

    fn len(&mut self, argument: &'m Expr) -> Outcome {
        if let Some(count) = self.count_replicas(argument)? {
            return Ok(count.into());
        }
        let items = match &argument.kind {
            Kind::Comprehension(..) => self.items_of(argument, Order::Any)?,
            Kind::Call(Function::Set, inner) => match self.items_of(&inner[0], Order::Any)? {
                items if items.iter().any(|item| item.value.known().is_none()) => {
                    return Ok(self.variety(&items)?.into());
                }
                items => self.set_of(&items).and_then(|set| self.items(&set))?,
            },
            _ => match self.value(argument)? {
                term @ (Term::List(_) | Term::Set(_) | Term::Known(Value::Handle(_))) => self.items(&term)?,
                Term::Cases(index, table)
                    if self.tables.values(table).iter().any(|it| matches!(it, Value::Handle(_))) =>
                {
                    self.items(&Term::Cases(index, table))?
                }
                other => return self.apply(Operation::Call(Function::Len), &[other]),
            },
        };
        Ok(self.length(&items)?.into())
    }

    fn extreme(&mut self, function: Function, items: &[Item], default: Option<Term>) -> Outcome {
        if let Term::Known(all) = Term::list(items) {
            let is_empty = items.is_empty();
            return default
                .filter(|_| is_empty)
                .map_or_else(|| self.apply(Operation::Call(function), &[all.into()]), Ok);
        }
        let is_numeric = items.iter().any(|item| self.is_numeric(&item.value, true));
        let found = self.each(items, |this, value| {
            if is_numeric {
                this.number(value).map(Term::from)
            } else {
                this.apply(Operation::Ordered, std::slice::from_ref(value))
            }
        })?;
        let (present, values): (Vec<_>, Vec<_>) = found.into_iter().map(|(present, _, value)| (present, value)).unzip();
        let any = self.build.any(present.iter().copied());
        if default.is_none() {
            self.undefine(!any, || Fault::new("`min` or `max` of nothing"))?;
        }
        let best = match values.is_empty() {
            true => None,
            false if is_numeric => {
                let numbers = values.iter().map(|it| self.number(it)).collect::<Outcome<_>>()?;
                Some(self.best(function, &present, numbers).into())
            }
            false => {
                let (places, table) = self.unify(&values)?;
                let place = self.best(function, &present, places);
                Some(self.cases(&place, table))
            }
        };
        self.either(any, best, default)
    }

    /// The least or the greatest of the `numbers` that are `present`, of which there is at least one.
    fn best(&mut self, function: Function, present: &[Lit], numbers: Vec<Affine>) -> Affine {
        let sign = if function == Function::Max { 1 } else { -1 };
        let numbers: Vec<_> = numbers.into_iter().map(|it| it * sign).collect();
        let floor = numbers.iter().map(|it| self.build.range(it).0).min().expect("there is a number");
        let parts = present
            .iter()
            .zip(numbers)
            .map(|(&lit, it)| self.build.product(&lit.into(), &(it - floor)) + floor)
            .collect();
        self.build.max(parts) * sign
    }

    fn range(&mut self, arguments: &[Term]) -> Outcome {
        let mut ends = arguments.iter().map(|it| self.whole_number(it)).collect::<Outcome<Vec<_>>>()?;
        let (end, start) = (ends.pop().expect("a range has an end"), ends.pop().unwrap_or(0.into()));
        let length = end - start.clone();
        let longest = usize::try_from(self.build.range(&length).1.to_integer().max(0)).map_err(|_| too_large())?;
        operations::allow_size(longest.saturating_mul(10)).map_err(|_| too_large())?;
        let item = |at: i64| Item {
            count: self.build.above_zero(&(length.clone() - at)).into(),
            value: (start.clone() + at).into(),
        };
        Ok(Term::list(&Vec::from_iter((0..longest as i64).map(item))))
    }

    /// The plain evaluator knows the earlier state; only the variables that `part` reads may be undecided.
    fn old(&mut self, part: &'m Expr) -> Outcome {
        let slots: Vec<_> = (0..SLOTS).filter(|&slot| part.reads(slot)).collect();
        let bound: Vec<_> = slots.iter().map(|&slot| self.frame.variables[slot].value.clone()).collect();
        self.combine(&bound, &|this, values| {
            let mut variables = vec![None; slots.last().map_or(1, |last| last + 1)];
            slots.iter().zip(values).for_each(|(&slot, value)| variables[slot] = Some(value.clone()));
            Evaluator::new(this.expression(), this.before.get_or_init(|| World::before(this.model)))
                .old(part, variables)
        })
    }
}
