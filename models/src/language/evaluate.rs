//! The plain evaluator: it walks the tree and follows the manual. Its only shortcuts are to compute a closed call
//! once, and to index a list that is filtered by equality again and again.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::operations::{self, allow_size, mismatch, truth};
use super::{Clause, Expr, Expression, Fault, Function, Handle, Kind, Lookup, Steps, THIS, Text, Value};
use crate::Number;

/// What the names in an expression stand for.
pub trait Environment {
    /// A name that no `for` binds.
    fn name(&self, name: &str) -> Result<Value, Fault>;

    fn field(&self, handle: Handle, key: &str) -> Result<Value, Fault>;

    fn keys(&self, handle: Handle) -> Result<Vec<Text>, Fault>;

    /// What iterating gives.
    fn values(&self, handle: Handle) -> Result<Arc<[Value]>, Fault> {
        self.keys(handle)?.iter().map(|key| self.field(handle, key)).collect()
    }

    /// `number(text)`.
    fn number(&self, text: &str) -> Result<Number, Fault> {
        operations::parse_number(text)
    }

    /// `role.on(machine)`.
    fn on(&self, role: &Value, _machine: &Value) -> Result<Value, Fault> {
        Err(mismatch("a role", role))
    }

    /// What `old(...)` reads.
    fn earlier(&self) -> Option<&dyn Environment> {
        None
    }
}

impl Expression {
    pub fn evaluate(&self, world: &dyn Environment) -> Result<Value, Fault> {
        Evaluator::new(self, world).run(None)
    }
}

/// Evaluates one expression in one environment, for any number of instances.
pub struct Evaluator<'a> {
    expression: &'a Expression,
    world: &'a dyn Environment,
    variables: Vec<Option<Value>>,
    closed: FxHashMap<usize, Value>,
    indexes: FxHashMap<usize, Index>,
    steps: Steps,
}

/// The list that a clause last went through, and its items by their keys, if all have one.
struct Index {
    source: Arc<[Value]>,
    groups: Option<Rc<Groups>>,
}

type Groups = FxHashMap<Value, Vec<Value>>;

impl<'a> Evaluator<'a> {
    pub fn new(expression: &'a Expression, world: &'a dyn Environment) -> Self {
        let (closed, indexes) = Default::default();
        Self { expression, world, variables: vec![None], closed, indexes, steps: Steps::default() }
    }

    pub fn run(&mut self, this: Option<Value>) -> Result<Value, Fault> {
        self.variables[THIS] = this;
        self.value(&self.expression.root)
    }

    pub fn holds(&mut self, this: Option<Value>) -> Result<bool, Fault> {
        self.variables[THIS] = this;
        self.truth(&self.expression.root)
    }

    /// `old(part)`, given the values of the variables. It is null where `part` had no value.
    pub fn old(&self, part: &Expr, variables: Vec<Option<Value>>) -> Result<Value, Fault> {
        let Some(earlier) = self.world.earlier() else { return Err(Fault::new("`old` has no meaning here")) };
        let mut evaluator =
            Evaluator { variables, steps: self.steps.clone(), ..Evaluator::new(self.expression, earlier) };
        let value = evaluator.value(part);
        self.steps.resume(evaluator.steps);
        value.or_else(|fault| if fault.is_limit() { Err(fault) } else { Ok(Value::Null) })
    }

    fn value(&mut self, expr: &Expr) -> Result<Value, Fault> {
        let is_closed = expr.is_closed_call();
        if is_closed && let Some(value) = self.closed.get(&expr.id()) {
            return Ok(value.clone());
        }
        let value = self.compute(expr).map_err(|fault| self.expression.blame(expr, fault))?;
        if is_closed {
            self.closed.insert(expr.id(), value.clone());
        }
        Ok(value)
    }

    /// A value that goes into a list, or serves as a key.
    fn item(&mut self, expr: &Expr) -> Result<Value, Fault> {
        let value = self.value(expr)?;
        self.steps.build(&value).map(|()| value)
    }

    fn truth(&mut self, expr: &Expr) -> Result<bool, Fault> {
        truth(&self.value(expr)?).map_err(|fault| self.expression.blame(expr, fault))
    }

    fn compute(&mut self, expr: &Expr) -> Result<Value, Fault> {
        let world = self.world;
        match &expr.kind {
            Kind::Literal(value) => Ok(value.clone()),
            Kind::Name(name) => world.name(name),
            Kind::Variable(slot) => self.variables[*slot].clone().map_or_else(|| world.name("this"), Ok),
            Kind::List(items) => items.iter().map(|item| self.item(item)).collect(),
            Kind::Field(base, key, _) => operations::field(world, &self.value(base)?, key),
            Kind::Index(base, index) => operations::index(world, &self.value(base)?, &self.value(index)?),
            Kind::Not(inner) => Ok(Value::Bool(!self.truth(inner)?)),
            Kind::Arithmetic(first, rest) => rest.iter().try_fold(self.value(first)?, |left, (operator, right)| {
                let right = self.value(right)?;
                self.steps.arithmetic(*operator, &left, &right)
            }),
            Kind::Compare(first, rest) => {
                let mut left = self.value(first)?;
                for (comparison, right) in rest {
                    let right = self.value(right)?;
                    if !self.steps.compare(world, *comparison, &left, &right)? {
                        return Ok(Value::Bool(false));
                    }
                    left = right;
                }
                Ok(Value::Bool(true))
            }
            Kind::And(parts) => self.first_that_is(false, parts),
            Kind::Or(parts) => self.first_that_is(true, parts),
            Kind::If(parts) => {
                let chosen = if self.truth(&parts[0])? { &parts[1] } else { &parts[2] };
                self.value(chosen)
            }
            Kind::Call(Function::Old, arguments) => self.old(&arguments[0], self.variables.clone()),
            Kind::Call(Function::Implies, parts) => Ok(Value::Bool(!self.truth(&parts[0])? || self.truth(&parts[1])?)),
            Kind::Call(function, arguments) => {
                let arguments = arguments.iter().map(|it| self.value(it)).collect::<Result<Vec<_>, _>>()?;
                self.steps.call(world, *function, &arguments)
            }
            Kind::Comprehension(element, clauses) => {
                let mut found = Vec::new();
                self.collect(element, clauses, &mut found)?;
                Ok(Value::List(found.into()))
            }
        }
    }

    /// The first of `parts` whose truth is `wanted`, or else the last.
    fn first_that_is(&mut self, wanted: bool, parts: &[Expr]) -> Result<Value, Fault> {
        let mut value = Value::Null;
        for part in parts {
            value = self.value(part)?;
            if truth(&value).map_err(|fault| self.expression.blame(part, fault))? == wanted {
                break;
            }
        }
        Ok(value)
    }

    fn collect(&mut self, element: &Expr, clauses: &[Clause], found: &mut Vec<Value>) -> Result<(), Fault> {
        let Some((clause, inner)) = clauses.split_first() else {
            found.push(self.item(element)?);
            return allow_size(found.len());
        };
        let source = self.value(&clause.source)?;
        let source = operations::items(self.world, &source).map_err(|it| self.expression.blame(&clause.source, it))?;
        let narrowed = clause.lookup().and_then(|lookup| self.narrow(clause, &lookup, &source));
        'items: for item in narrowed.as_deref().unwrap_or(&source) {
            self.bind(clause, item)?;
            for condition in &clause.conditions {
                if !self.truth(condition)? {
                    continue 'items;
                }
            }
            self.collect(element, inner, found)?;
        }
        Ok(())
    }

    fn bind(&mut self, clause: &Clause, item: &Value) -> Result<(), Fault> {
        if self.variables.len() <= clause.slot {
            self.variables.resize(clause.slot + 1, None);
        }
        self.variables[clause.slot] = Some(item.clone());
        self.steps.take(1)
    }

    /// The items whose key equals the probe. None if a key or the probe has no value: the scan then says why.
    fn narrow(&mut self, clause: &Clause, lookup: &Lookup, source: &Arc<[Value]>) -> Option<Vec<Value>> {
        let id = lookup.key.id();
        let known = self.indexes.get(&id).filter(|index| Arc::ptr_eq(&index.source, source));
        let groups = match known.map(|index| index.groups.clone()) {
            Some(groups) => groups,
            None => {
                let groups = self.group(clause, lookup, source).ok().map(Rc::new);
                self.indexes.insert(id, Index { source: source.clone(), groups: groups.clone() });
                groups
            }
        };
        Some(groups?.get(&self.item(lookup.probe).ok()?).cloned().unwrap_or_default())
    }

    fn group(&mut self, clause: &Clause, lookup: &Lookup, source: &[Value]) -> Result<Groups, Fault> {
        let mut groups = Groups::default();
        for item in source {
            self.bind(clause, item)?;
            groups.entry(self.item(lookup.key)?).or_default().push(item.clone());
        }
        Ok(groups)
    }
}
