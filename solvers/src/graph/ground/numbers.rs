//! Arithmetic on terms.

use plan_models::Number;
use plan_models::expression::{Fault, Operator, Value, operations};

use super::{Grounder, Operation, Outcome, Term};
use crate::graph::build::Affine;
use crate::graph::{Lit, Nearness};

/// A higher power of anything but 0 and 1 overflows.
const HIGHEST_POWER: i64 = 64;

impl Grounder<'_> {
    pub(super) fn is_boolean(&self, term: &Term) -> bool {
        match term {
            Term::Cases(_, table) => self.tables.is_boolean(*table),
            _ => matches!(term, Term::Truth(_) | Term::Known(Value::Bool(_))),
        }
    }

    /// Whether it is always a number or, if `or_null`, a number wherever it is not null.
    pub(super) fn is_numeric(&self, term: &Term, or_null: bool) -> bool {
        match term {
            Term::Known(value) => value.number().is_some(),
            Term::Cases(_, table) => self.tables.is_numeric(*table, or_null),
            _ => matches!(term, Term::Truth(_) | Term::Number(_) | Term::Fraction(_)),
        }
    }

    pub(super) fn truth(&mut self, term: &Term) -> Outcome<Lit> {
        Ok(match term {
            Term::Known(value) => Lit::constant(operations::truth(value)?),
            Term::Truth(lit) => *lit,
            Term::Number(sum) => !self.build.zero(sum, Nearness::Counts),
            Term::Fraction(parts) => !self.build.zero(&parts[0], Nearness::Counts),
            Term::Cases(index, table) if self.tables.is_boolean(*table) => {
                let entry = self.entry(*index, *table);
                self.build.above_zero(&entry)
            }
            Term::Cases(..) => {
                return self.apply(Operation::Truth, std::slice::from_ref(term)).and_then(|it| self.truth(&it));
            }
            Term::List(items) | Term::Set(items) => {
                let present = items.iter().map(|item| self.truth(&item.count)).collect::<Outcome<Vec<_>>>()?;
                self.build.any(present)
            }
        })
    }

    pub(super) fn number(&mut self, term: &Term) -> Outcome<Affine> {
        Ok(match term {
            Term::Known(value) => operations::number(value)?.into(),
            Term::Truth(lit) => (*lit).into(),
            Term::Number(sum) => Affine::clone(sum),
            Term::Fraction(parts) => {
                let one = Term::Known(Value::Integer(1));
                let inverse = self.apply(Operation::Arithmetic(Operator::Divide), &[one, parts[1].clone().into()])?;
                let inverse = self.number(&inverse)?;
                self.build.product(&parts[0], &inverse)
            }
            Term::Cases(index, table) if self.tables.is_numeric(*table, false) => self.entry(*index, *table),
            Term::Cases(..) => {
                return self.apply(Operation::Number, std::slice::from_ref(term)).and_then(|it| self.number(&it));
            }
            Term::List(_) | Term::Set(_) => return Err(Fault::new("expected a number, but this is a list")),
        })
    }

    /// A numerator, and a denominator that is above 0.
    pub(super) fn fraction(&mut self, term: &Term) -> Outcome<[Affine; 2]> {
        match term {
            Term::Fraction(parts) => Ok(Clone::clone(parts)),
            _ => Ok([self.number(term)?, 1.into()]),
        }
    }

    /// Two numerators over one denominator.
    pub(super) fn over_one_denominator(&mut self, left: &Term, right: &Term) -> Outcome<[Affine; 3]> {
        let ([a, b], [c, d]) = (self.fraction(left)?, self.fraction(right)?);
        Ok(if b == d { [a, c, b] } else { [(&a, &d), (&c, &b), (&b, &d)].map(|(x, y)| self.build.product(x, y)) })
    }

    pub(super) fn arithmetic(&mut self, operator: Operator, left: Term, right: Term) -> Outcome {
        let is_linear = matches!(operator, Operator::Add | Operator::Subtract | Operator::Multiply);
        match (&left, &right) {
            (Term::Known(a), Term::Known(b)) => return self.steps.arithmetic(operator, a, b).map(Term::from),
            _ if left.is_set() && right.is_set() => return self.set_arithmetic(operator, &left, &right),
            _ if left.is_list() && right.is_list() && operator == Operator::Add => {
                return Ok(Term::list(&[self.items(&left)?, self.items(&right)?].concat()));
            }
            (Term::Cases(..), Term::Known(_)) | (Term::Known(_), Term::Cases(..)) if !is_linear => {}
            _ if operator == Operator::Add && !self.is_numeric(&left, true) && !self.is_numeric(&right, true) => {}
            (Term::Cases(..) | Term::Set(_), _) | (_, Term::Cases(..) | Term::Set(_))
                if operator == Operator::Subtract
                    && !self.is_numeric(&left, true)
                    && !self.is_numeric(&right, true) => {}
            _ if matches!(operator, Operator::Union | Operator::Intersect) => {}
            (_, Term::Known(Value::Integer(power @ 1..=HIGHEST_POWER))) if operator == Operator::Power => {
                return (0..*power).try_fold(Value::Integer(1).into(), |all, _| {
                    self.arithmetic(Operator::Multiply, all, left.clone())
                });
            }
            _ if operator == Operator::Power => {}
            _ => return self.numeric(operator, &left, &right),
        }
        self.apply(Operation::Arithmetic(operator), &[left, right])
    }

    fn numeric(&mut self, operator: Operator, left: &Term, right: &Term) -> Outcome {
        if operator == Operator::Multiply {
            let ([a, b], [c, d]) = (self.fraction(left)?, self.fraction(right)?);
            return Ok(over(self.build.product(&a, &c), self.build.product(&b, &d)));
        }
        let [a, b, denominator] = self.over_one_denominator(left, right)?;
        if !matches!(operator, Operator::Add | Operator::Subtract) {
            let by_zero = self.build.zero(&b, Nearness::Counts);
            self.undefine(by_zero, || Fault::new("division by zero"))?;
        }
        Ok(match operator {
            Operator::Add => over(a + b, denominator),
            Operator::Subtract => over(a - b, denominator),
            Operator::Divide => {
                let sign = Affine::from(self.build.at_least_zero(&b)) * 2 - 1;
                over(self.build.product(&a, &sign), self.build.abs(&b))
            }
            Operator::FloorDivide => self.build.quotient(&a, &b).into(),
            _ => {
                let times = self.build.quotient(&a, &b);
                over(a - self.build.product(&times, &b), denominator)
            }
        })
    }
}

/// `denominator` is above 0 wherever the result matters.
pub fn over(numerator: Affine, denominator: Affine) -> Term {
    match denominator.as_constant() {
        Some(constant) if constant > Number::ZERO => (numerator * constant.recip()).into(),
        Some(_) => numerator.into(),
        None => Term::Fraction([numerator, denominator].into()),
    }
}
