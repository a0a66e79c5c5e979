//! Grounding: evaluates expressions as far as the model allows, and leaves nodes for what the solver decides.
//!
//! An operation that has no value under some choices notes the condition in `undefined`, narrowed by each guard
//! on the way out. What is left at the top must be false in a valid placement; what is certain is an error.

mod calls;
mod cases;
mod collections;
mod compare;
mod fields;
mod loops;
mod numbers;
mod opens;
mod replicas;
mod requirements;
mod term;
mod usage;

use std::cell::OnceCell;

use plan_models::expression::{Expr, Expression, Facts, Fault, Kind, SLOTS, Steps, Value, World};
use plan_models::{MachineId, Model};
use rustc_hash::FxHashMap;

use self::cases::{Operation, Tables};
pub use self::opens::{Pick, Variable};
pub use self::requirements::{Grounded, ground};
use self::term::{Item, Order, Term};
use super::Lit;
use super::build::{Affine, Builder};

/// The most nodes, edges and table entries: about 1 GB.
const LARGEST_GRAPH: usize = 30_000_000;

type Outcome<T = Term> = Result<T, Fault>;

/// What was computed, and the conditions under which it has no value.
type Captured<T> = (T, Vec<Lit>);

struct Grounder<'m> {
    model: &'m Model,
    facts: Facts<'m>,
    before: OnceCell<World<'m>>,
    build: Builder<'m>,
    tables: Tables,
    opens: opens::Opens,
    shared: fields::Shared,
    loops: loops::Memory,
    steps: Steps,
    replicas: replicas::Memory<'m>,
    closed: FxHashMap<usize, Captured<Term>>,
    undefined: Vec<Lit>,
    frame: Frame<'m>,
    /// What the soft constraints add to `penalty`, once all of them are grounded.
    soft_penalty: Option<Affine>,
}

/// The expression at hand, and its variables.
struct Frame<'m> {
    expression: Option<&'m Expression>,
    variables: Vec<Binding>,
    /// How many values of configs are being computed, one for the other.
    depth: u32,
}

#[derive(Clone)]
struct Binding {
    value: Term,
    /// The machine that this replica is taken to be on.
    on: Option<MachineId>,
}

impl<T: Into<Term>> From<T> for Binding {
    fn from(value: T) -> Self {
        Self { value: value.into(), on: None }
    }
}

impl<'m> Frame<'m> {
    fn new(expression: Option<&'m Expression>, depth: u32) -> Self {
        Self { expression, variables: vec![Value::Null.into(); SLOTS], depth }
    }
}

impl<'m> Grounder<'m> {
    fn new(model: &'m Model) -> Self {
        let (before, tables, opens, shared, loops, replicas, closed, undefined, soft_penalty) = Default::default();
        let (facts, build, frame) = (Facts::new(model), Builder::new(model), Frame::new(None, 0));
        Self {
            model,
            facts,
            before,
            build,
            tables,
            opens,
            shared,
            loops,
            steps: Steps::default(),
            replicas,
            closed,
            undefined,
            frame,
            soft_penalty,
        }
    }

    fn expression(&self) -> &'m Expression {
        self.frame.expression.expect("only an expression has parts")
    }

    fn value(&mut self, expr: &'m Expr) -> Outcome {
        if !expr.is_closed_call() {
            return self.at(expr, |this| this.compute(expr));
        }
        if !self.closed.contains_key(&expr.id()) {
            let (term, undefined) = self.capture(|this| this.at(expr, |this| this.compute(expr)));
            self.closed.insert(expr.id(), (term?, undefined));
        }
        let (term, undefined) = &self.closed[&expr.id()];
        self.undefined.extend(undefined);
        Ok(term.clone())
    }

    /// Does `work`, and blames `expr` if it fails or passes a limit.
    fn at<T>(&mut self, expr: &Expr, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let done = work(self);
        self.check_limits().and(done).map_err(|fault| self.expression().blame(expr, fault))
    }

    fn check_limits(&mut self) -> Outcome<()> {
        if std::mem::take(&mut self.build.overflowed) {
            let help = "use larger units, narrower ranges, or `//` where `/` would need a huge common denominator";
            return Err(
                Fault::limit("this could exceed 10^18, counted in its smallest unit").with_help(help.to_owned())
            );
        }
        if self.build.size > LARGEST_GRAPH {
            return Err(too_large());
        }
        self.steps.take(0)
    }

    fn compute(&mut self, expr: &'m Expr) -> Outcome {
        match &expr.kind {
            Kind::Literal(value) => Ok(value.clone().into()),
            Kind::Name(name) => self.name(name),
            Kind::Variable(slot) => Ok(self.frame.variables[*slot].value.clone()),
            Kind::List(_) | Kind::Comprehension(..) => Ok(Term::list(&self.items_of(expr, Order::Exact)?)),
            Kind::Field(base, key, _) => match self.pinned_field(base, key) {
                Some(value) => Ok(value.into()),
                None => self.value(base).and_then(|base| self.field(&base, key)),
            },
            Kind::Index(base, index) => {
                let (base, index) = (self.value(base)?, self.value(index)?);
                self.index(base, index)
            }
            Kind::Not(inner) => Ok((!self.truth_of(inner)?).into()),
            Kind::Arithmetic(first, rest) => rest.iter().try_fold(self.value(first)?, |left, (operator, right)| {
                let right = self.value(right)?;
                self.arithmetic(*operator, left, right)
            }),
            Kind::Compare(first, rest) => self.chain(first, rest).map(Term::from),
            Kind::And(parts) => self.first_that_is(false, parts),
            Kind::Or(parts) => self.first_that_is(true, parts),
            Kind::If(parts) => {
                let condition = self.truth_of(&parts[0])?;
                let then = self.guarded(condition, |this| this.value(&parts[1]))?;
                let otherwise = self.guarded(!condition, |this| this.value(&parts[2]))?;
                self.either(condition, then, otherwise)
            }
            Kind::Call(function, arguments) => self.call(*function, arguments),
        }
    }

    fn truth_of(&mut self, expr: &'m Expr) -> Outcome<Lit> {
        self.at(expr, |this| {
            let term = match this.count_replicas(expr)? {
                Some(count) => count.into(),
                None => this.value(expr)?,
            };
            this.truth(&term)
        })
    }

    /// The first of `parts` whose truth is `wanted`, or else the last.
    fn first_that_is(&mut self, wanted: bool, parts: &'m [Expr]) -> Outcome {
        let (mut reached, mut seen) = (Lit::TRUE, Vec::new());
        for part in parts {
            let evaluate = |this: &mut Self| {
                let term = this.value(part)?;
                Ok((this.at(part, |this| this.truth(&term))?, term))
            };
            let Some((truth, term)) = self.guarded(reached, evaluate)? else { break };
            let stops = if wanted { truth } else { !truth };
            reached = self.build.both(reached, !stops);
            seen.push((stops, term));
        }
        if seen.iter().all(|(_, term)| self.is_boolean(term)) {
            return Ok((if wanted { !reached } else { reached }).into());
        }
        let last = seen.pop().expect("the first part is always reached").1;
        seen.into_iter().try_rfold(last, |rest, (stops, term)| self.either(stops, Some(term), Some(rest)))
    }

    /// `work`, which only matters where `guard` holds. None if it has no value there.
    fn guarded<T>(&mut self, guard: Lit, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<Option<T>> {
        match guard {
            Lit::TRUE => work(self).map(Some),
            Lit::FALSE => Ok(None),
            _ => {
                let captured = self.capture(work);
                self.release(guard, captured)
            }
        }
    }

    fn capture<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Captured<Outcome<T>> {
        let mark = self.undefined.len();
        (work(self), self.undefined.split_off(mark))
    }

    /// Lets what was captured count where `guard` holds.
    fn release<T>(&mut self, guard: Lit, (done, undefined): Captured<Outcome<T>>) -> Outcome<Option<T>> {
        match done {
            Ok(value) => {
                for condition in undefined {
                    let narrowed = self.build.both(guard, condition);
                    self.undefined.extend((narrowed != Lit::FALSE).then_some(narrowed));
                }
                Ok(Some(value))
            }
            Err(fault) if fault.is_limit() => Err(fault),
            Err(fault) => self.undefine(guard, || fault).map(|()| None),
        }
    }

    fn undefine(&mut self, when: Lit, why: impl FnOnce() -> Fault) -> Outcome<()> {
        match when {
            Lit::TRUE => return Err(why()),
            Lit::FALSE => {}
            _ => self.undefined.push(when),
        }
        Ok(())
    }
}

fn too_large() -> Fault {
    let help = "this grows with replicas times machines, or with all combinations of several choices; \
        say it with counts, such as `role.on(m)`, `m.load` or a sum over `i.role`";
    Fault::limit("this is too large to solve").with_help(help.to_owned())
}
