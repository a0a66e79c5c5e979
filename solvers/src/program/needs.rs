//! Which nodes of the graph a program needs, and from which side it must hold each to its definition.
//!
//! A value that can only gain from being lower needs no row to keep it from being too high, which spares most of
//! the choices that an exact maximum or comparison takes.

use plan_models::{Measure, Table};

use crate::graph::{Graph, Linear, Lit, Node, NodeId};
use crate::problem::Problem;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Need {
    pub not_too_low: bool,
    pub not_too_high: bool,
}

impl Need {
    pub const EXACT: Self = Self { not_too_low: true, not_too_high: true };
    const MINIMISED: Self = Self { not_too_low: true, not_too_high: false };
    const MAXIMISED: Self = Self { not_too_low: false, not_too_high: true };

    pub fn flipped_if(self, flip: bool) -> Self {
        if flip { Self { not_too_low: self.not_too_high, not_too_high: self.not_too_low } } else { self }
    }
}

pub struct Needs(pub Table<NodeId, Need>);

/// A clause that is one row by itself.
pub enum Plain<'g> {
    AtLeastZero(&'g Linear),
    BelowZero(&'g Linear),
    Zero(&'g Linear),
}

pub fn plain<'g>(graph: &'g Graph, clause: &[Lit]) -> Option<Plain<'g>> {
    let &[lit] = clause else { return None };
    match (&graph.nodes[lit.node], lit.negated) {
        (Node::AtLeastZero(sum), false) => Some(Plain::AtLeastZero(sum)),
        (Node::AtLeastZero(sum), true) => Some(Plain::BelowZero(sum)),
        (Node::Zero(sum, _), false) => Some(Plain::Zero(sum)),
        _ => None,
    }
}

impl Needs {
    /// For the roots, and the first `goals` goals.
    pub fn new(problem: &Problem, goals: usize) -> Self {
        let graph = &problem.graph;
        let mut needs = Self(vec![Need::default(); graph.nodes.len()].into());
        for root in graph.roots.iter() {
            match plain(graph, &root.clause) {
                Some(Plain::AtLeastZero(sum)) => needs.add_sum(sum, Need::MAXIMISED),
                Some(Plain::BelowZero(sum)) => needs.add_sum(sum, Need::MINIMISED),
                Some(Plain::Zero(sum)) => needs.add_sum(sum, Need::EXACT),
                None => needs.add_lits(&root.clause, Need::MAXIMISED),
            }
        }
        for (goal, ours) in problem.model.goals.iter().zip(&graph.goals).take(goals) {
            let sum = ours.as_ref().map(|it| &it.sum).or((goal.measure == Measure::Penalty).then_some(&graph.penalty));
            sum.into_iter().for_each(|sum| needs.add_sum(sum, Need::MINIMISED.flipped_if(goal.maximize)));
        }
        graph.nodes.entries().rev().for_each(|(id, node)| needs.pass_on(graph, node, needs.0[id]));
        needs
    }

    /// Whether something gains from a built-in measure being higher.
    pub fn rewards_a_measure(&self, graph: &Graph) -> bool {
        graph.nodes.entries().any(|(id, node)| matches!(node, Node::Measure(_)) && self.0[id].not_too_high)
    }

    fn pass_on(&mut self, graph: &Graph, node: &Node, need: Need) {
        match node {
            _ if need == Need::default() => {}
            Node::Sum(sum) | Node::Positive(sum) | Node::AtLeastZero(sum) => self.add_sum(sum, need),
            Node::All(lits) => self.add_lits(lits, need),
            Node::Max(nodes) => nodes.iter().for_each(|&node| self.add(node, need)),
            &Node::Product(a, b) if graph.ranges[a].0 >= 0 && graph.ranges[b].0 >= 0 => {
                [a, b].into_iter().for_each(|node| self.add(node, need));
            }
            Node::Element(index, options) => {
                self.add(*index, Need::EXACT);
                options.iter().for_each(|&node| self.add(node, need));
            }
            _ => node.children().into_iter().for_each(|child| self.add(child, Need::EXACT)),
        }
    }

    fn add(&mut self, node: NodeId, need: Need) {
        self.0[node].not_too_low |= need.not_too_low;
        self.0[node].not_too_high |= need.not_too_high;
    }

    fn add_sum(&mut self, sum: &Linear, need: Need) {
        sum.terms.iter().for_each(|&(node, factor)| self.add(node, need.flipped_if(factor < 0)));
    }

    fn add_lits(&mut self, lits: &[Lit], need: Need) {
        lits.iter().for_each(|lit| self.add(lit.node, need.flipped_if(lit.negated)));
    }
}
