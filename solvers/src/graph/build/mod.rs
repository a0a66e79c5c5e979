//! Makes nodes: each once, simplified by the ranges of its children, and with a proven range of its own.
//!
//! A range holds in every valid placement. On the way there a value may leave it, so evaluation wraps around.

mod affine;
mod arithmetic;
mod leaves;
mod logic;

use indexmap::IndexSet;
use plan_models::{Model, Number, Table};
use rustc_hash::FxBuildHasher;

pub use self::affine::Affine;
use self::affine::common_denominator;
use self::leaves::{ListFacts, WeightsFacts};
use super::{Column, ColumnId, Linear, ListId, Node, NodeId, Weights, WeightsId};

/// The most that any value, or any part of a sum, may be. The engines can add a few such without overflow.
const LARGEST: i128 = 1 << 60;

pub type Interned<T> = IndexSet<T, FxBuildHasher>;

pub struct Builder<'m> {
    model: &'m Model,
    pub nodes: Interned<Node>,
    pub ranges: Table<NodeId, (i64, i64)>,
    pub weights: Interned<Weights>,
    weights_facts: Table<WeightsId, WeightsFacts>,
    pub columns: Interned<Column>,
    column_ranges: Table<ColumnId, (i64, i64)>,
    pub lists: Interned<Vec<i64>>,
    list_facts: Table<ListId, ListFacts>,
    /// The column that gives each machine its own number, once something has asked for it.
    numbering: Option<ColumnId>,
    /// The nodes, edges and table entries so far.
    pub size: usize,
    /// A number was out of range, so what has been made since is meaningless.
    pub overflowed: bool,
}

impl<'m> Builder<'m> {
    pub fn new(model: &'m Model) -> Self {
        let (nodes, ranges, weights, weights_facts, columns, column_ranges, lists, list_facts) = Default::default();
        let (numbering, size, overflowed) = Default::default();
        let mut builder = Self {
            model,
            nodes,
            ranges,
            weights,
            weights_facts,
            columns,
            column_ranges,
            lists,
            list_facts,
            numbering,
            size,
            overflowed,
        };
        builder.intern(Node::Sum(Linear { terms: Vec::new(), constant: 1 }), (1, 1));
        builder
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    /// `node`, or the only value that it can have.
    pub fn add(&mut self, node: Node, range: (i128, i128)) -> Affine {
        if range.0 >= range.1 { self.narrow(range.0).into() } else { self.intern(node, range).into() }
    }

    fn intern(&mut self, node: Node, range: (i128, i128)) -> NodeId {
        let (index, is_new) = self.nodes.insert_full(node);
        if is_new {
            let range = (self.narrow(range.0), self.narrow(range.1));
            self.ranges.push(range);
            let node = &self.nodes[index];
            self.size += 4 + node.linear().map_or_else(|| node.children().len(), |linear| linear.terms.len());
        }
        index.into()
    }

    fn narrow(&mut self, number: i128) -> i64 {
        self.overflowed |= !(-LARGEST..=LARGEST).contains(&number);
        number.clamp(-LARGEST, LARGEST) as i64
    }

    fn range_of(&self, node: NodeId) -> (i128, i128) {
        (self.ranges[node].0.into(), self.ranges[node].1.into())
    }

    /// The range of `sum` times its denominator.
    fn scaled_range(&self, sum: &Affine) -> (i128, i128) {
        sum.terms.iter().fold((sum.constant, sum.constant), |(least, most), &(node, coefficient)| {
            let (low, high) = self.range_of(node);
            let (a, b) = (low.saturating_mul(coefficient), high.saturating_mul(coefficient));
            (least.saturating_add(a.min(b)).max(-i128::MAX), most.saturating_add(a.max(b)).max(-i128::MAX))
        })
    }

    pub fn range(&self, sum: &Affine) -> (Number, Number) {
        let (least, most) = self.scaled_range(sum);
        (Number::new(least, sum.denominator.max(1)), Number::new(most, sum.denominator.max(1)))
    }

    /// The numerator of `sum`, which must fit.
    pub fn whole(&mut self, sum: &Affine) -> Linear {
        let reach = sum.terms.iter().fold(sum.constant.abs(), |reach, &(node, coefficient)| {
            let (least, most) = self.range_of(node);
            reach.saturating_add(most.max(-least).max(1).saturating_mul(coefficient.abs()))
        });
        if sum.is_overflowed() || reach > LARGEST {
            self.overflowed = true;
            return Linear::default();
        }
        Linear { terms: sum.terms.iter().map(|&(node, it)| (node, it as i64)).collect(), constant: sum.constant as i64 }
    }

    /// `sum` as a positive scale times whole numbers that have no common divisor.
    pub fn factor(&mut self, sum: &Affine) -> (Affine, Number) {
        self.overflowed |= sum.is_overflowed();
        let scale = Number::new(sum.divisor(sum.constant), sum.denominator.max(1));
        (sum.clone() * scale.recip(), scale)
    }

    /// A node for `sum`, which is whole.
    pub fn single(&mut self, sum: &Affine) -> NodeId {
        if let ([(node, 1)], 0, 1) = (sum.terms.as_slice(), sum.constant, sum.denominator) {
            return *node;
        }
        let linear = self.whole(sum);
        self.intern(Node::Sum(linear), self.scaled_range(sum))
    }

    /// `sum` with few terms, so that it can be used in many places.
    pub fn compact(&mut self, sum: Affine) -> Affine {
        if sum.terms.len() <= 4 {
            return sum;
        }
        let (whole, scale) = self.factor(&sum);
        Affine::from(self.single(&whole)) * scale
    }

    /// Nodes for `sums`, all in one unit.
    fn in_one_unit(&mut self, sums: &[Affine]) -> (Vec<NodeId>, Number) {
        let denominator = common_denominator(sums.iter().map(|sum| sum.denominator));
        self.overflowed |= denominator.is_none();
        let divisor = sums.iter().fold(0, |divisor, sum| match sum.as_constant() {
            Some(zero) if zero == Number::ZERO => divisor,
            _ => sum.divisor(num_integer::gcd(divisor, sum.constant)),
        });
        let unit = Number::new(divisor.max(1), denominator.unwrap_or(1));
        (sums.iter().map(|sum| self.single(&(sum.clone() * unit.recip()))).collect(), unit)
    }

    /// `numbers` as whole multiples of one unit.
    pub fn integers(&mut self, numbers: &[Number]) -> (Vec<i64>, Number) {
        let denominator = common_denominator(numbers.iter().map(|it| *it.denom()));
        self.overflowed |= denominator.is_none();
        let denominator = denominator.unwrap_or(1);
        let divisor = numbers
            .iter()
            .fold(0, |divisor, it| if divisor == 1 { 1 } else { num_integer::gcd(divisor, *it.numer()) })
            .max(1);
        let each =
            numbers.iter().map(|it| self.narrow((it.numer() / divisor).saturating_mul(denominator / it.denom())));
        (each.collect(), Number::new(divisor, denominator))
    }
}
