//! What an expression comes to while the solver's part in it is unknown.

use std::rc::Rc;

use plan_models::expression::Value;
use plan_models::ids;

use crate::graph::build::Affine;
use crate::graph::{Lit, NodeId};

ids!(TableId);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Known(Value),
    Truth(Lit),
    Number(Rc<Affine>),
    /// A numerator, and a denominator that is above 0 and not constant.
    Fraction(Rc<[Affine; 2]>),
    /// The entry of a table of known values at an index.
    Cases(NodeId, TableId),
    List(Rc<[Item]>),
    /// Its values are known, and in ascending order.
    Set(Rc<[Item]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    /// How many times it is there: at most once, unless the list was asked for in [`Order::Any`].
    pub count: Term,
    pub value: Term,
}

/// How much of a list matters to whoever asks for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Exact,
    /// Only how often each value is there.
    Any,
    /// Only the sum of the values.
    Sum,
}

impl Item {
    pub fn certain(value: impl Into<Term>) -> Self {
        Self { count: Lit::TRUE.into(), value: value.into() }
    }

    pub fn is_certain(&self) -> bool {
        matches!(self.count, Term::Known(Value::Bool(true) | Value::Integer(1)))
    }
}

impl Term {
    pub fn known(&self) -> Option<&Value> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }

    pub fn list(items: &[Item]) -> Self {
        certain_values(items).map_or_else(|| Self::List(items.into()), |values| Value::List(values.into()).into())
    }

    pub fn set(items: &[Item]) -> Self {
        certain_values(items).map_or_else(|| Self::Set(items.into()), |values| Value::Set(values.into()).into())
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Self::List(_) | Self::Known(Value::List(_)))
    }

    pub fn is_set(&self) -> bool {
        matches!(self, Self::Set(_) | Self::Known(Value::Set(_)))
    }
}

fn certain_values(items: &[Item]) -> Option<Vec<Value>> {
    items.iter().map(|item| item.value.known().filter(|_| item.is_certain()).cloned()).collect()
}

impl From<Value> for Term {
    fn from(value: Value) -> Self {
        Self::Known(value)
    }
}

impl From<Lit> for Term {
    fn from(lit: Lit) -> Self {
        if lit.node == Lit::TRUE.node { Value::Bool(!lit.negated).into() } else { Self::Truth(lit) }
    }
}

impl From<Affine> for Term {
    fn from(sum: Affine) -> Self {
        sum.as_constant().map_or_else(|| Self::Number(sum.into()), |number| Value::from(number).into())
    }
}
