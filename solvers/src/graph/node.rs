//! The parts of a graph. Every value is a whole number, and a node's children come before it.

use std::ops::Not;
use std::sync::Arc;

use plan_models::{MachineId, Replica, ResourceId, RoleId, Table, ids};

ids!(NodeId, WeightsId, ColumnId, ListId, VariableId, RootId);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// Over the placed replicas: the replica's weight times its machine's entry in the column.
    Tally(Who, ColumnId),
    Variable(VariableId),
    Measure(BuiltIn),
    Sum(Linear),
    /// The sum, or 0 if that is greater.
    Positive(Linear),
    /// 1 if the sum is 0 or more, else 0.
    AtLeastZero(Linear),
    /// 1 if the sum is 0, else 0.
    Zero(Linear, Nearness),
    All(Box<[Lit]>),
    Max(Box<[NodeId]>),
    Product(NodeId, NodeId),
    /// Rounded down; 0 if the divisor is.
    Quotient(NodeId, NodeId),
    /// The entry of a constant list at an index.
    Lookup(NodeId, ListId),
    /// The one of these nodes that an index picks.
    Element(NodeId, Box<[NodeId]>),
    /// How many different values those nodes have whose literal holds.
    Variety(Box<[(Lit, NodeId)]>),
}

/// Whether a sum that is nearer to 0 is nearer to being 0. It is not so for the numbers that stand for names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nearness {
    Counts,
    Meaningless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Who {
    Roles(WeightsId),
    /// This one alone, with a weight of 1.
    Replica(Replica),
}

/// A measure whose value the engine supplies, in the model's unit for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BuiltIn {
    Moves,
    /// That of the rules alone.
    RulePenalty,
    Cost,
    MachineCount,
    Peak(Option<ResourceId>),
}

/// Its terms are in the order of their nodes, each node once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub terms: Vec<(NodeId, i64)>,
    pub constant: i64,
}

impl Linear {
    pub fn range(&self, ranges: &Table<NodeId, (i64, i64)>) -> (i64, i64) {
        self.terms.iter().fold((self.constant, self.constant), |(least, most), &(node, factor)| {
            let (a, b) = (ranges[node].0 * factor, ranges[node].1 * factor);
            (least + a.min(b), most + a.max(b))
        })
    }
}

/// That a node whose value is 0 or 1 is 1 or, if negated, 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lit {
    pub node: NodeId,
    pub negated: bool,
}

impl Lit {
    /// The first node of every graph is the constant 1.
    pub const TRUE: Self = Self { node: NodeId(0), negated: false };
    pub const FALSE: Self = Self { node: NodeId(0), negated: true };

    pub fn constant(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }

    pub fn linear(self) -> Linear {
        Linear { terms: vec![(self.node, if self.negated { -1 } else { 1 })], constant: self.negated.into() }
    }
}

impl From<NodeId> for Lit {
    fn from(node: NodeId) -> Self {
        Self { node, negated: false }
    }
}

impl Not for Lit {
    type Output = Self;

    fn not(self) -> Self {
        Self { negated: !self.negated, ..self }
    }
}

/// The weights that are not 0, in the order of their roles.
pub type Weights = Arc<[(RoleId, i64)]>;

/// A number for each machine.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Column {
    pub usual: i64,
    /// In the order of their machines.
    pub exceptions: Vec<(MachineId, i64)>,
}

impl Column {
    pub fn at(&self, machine: MachineId) -> i64 {
        self.exceptions.binary_search_by_key(&machine, |it| it.0).map_or(self.usual, |at| self.exceptions[at].1)
    }
}

impl Node {
    pub fn linear(&self) -> Option<&Linear> {
        match self {
            Self::Sum(linear) | Self::Positive(linear) | Self::AtLeastZero(linear) | Self::Zero(linear, _) => {
                Some(linear)
            }
            _ => None,
        }
    }

    pub fn children(&self) -> Vec<NodeId> {
        match self {
            Self::All(lits) => lits.iter().map(|lit| lit.node).collect(),
            Self::Max(nodes) => nodes.to_vec(),
            &Self::Product(a, b) | &Self::Quotient(a, b) => vec![a, b],
            &Self::Lookup(index, _) => vec![index],
            Self::Element(index, options) => [*index].into_iter().chain(options.iter().copied()).collect(),
            Self::Variety(items) => items.iter().flat_map(|&(lit, key)| [lit.node, key]).collect(),
            _ => self.linear().map_or(Vec::new(), |linear| linear.terms.iter().map(|term| term.0).collect()),
        }
    }
}

/// `a // b`, and 0 where that has no value.
pub fn quotient(a: i64, b: i64) -> i64 {
    a.checked_div(b).map_or(0, |toward_zero| toward_zero - i64::from(a % b != 0 && (a < 0) != (b < 0)))
}
