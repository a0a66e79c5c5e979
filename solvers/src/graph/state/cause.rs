//! From a violated root, or a goal, down to something that a move can change.

use fastrand::Rng;
use plan_models::{MachineId, Replica, RoleId};

use super::Evaluation;
use crate::graph::{ColumnId, Linear, Lit, Node, NodeId, RootId, VariableId, Who};

/// How many children are tried in the search for one that can still move the right way.
const TRIES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Where this one is.
    Replica(Replica),
    /// This machine should have fewer, or more, of some replicas, such as those of `role`.
    Machine {
        machine: MachineId,
        role: RoleId,
        fewer: bool,
    },
    /// Where the replicas of this role are.
    Role(RoleId),
    /// How many replicas this role has.
    Count {
        role: RoleId,
        fewer: bool,
    },
    Variable {
        variable: VariableId,
        lower: bool,
    },
    /// A built-in measure, which any move may change.
    Measure,
}

impl Evaluation<'_> {
    /// Something at random that feeds `root`, most likely where a change would help. None if nothing does.
    pub fn cause(&self, root: RootId, rng: &mut Rng) -> Option<Cause> {
        self.cause_of(&self.graph.roots[root].excess, true, rng)
    }

    /// The same for a sum, such as a goal or the penalty, that should be `lower` or else higher.
    pub fn cause_of(&self, sum: &Linear, lower: bool, rng: &mut Rng) -> Option<Cause> {
        let (mut node, mut lower) = self.term(sum, lower, rng)?;
        loop {
            (node, lower) = match &self.graph.nodes[node] {
                &Node::Tally(who, column) => return Some(self.tallied(who, column, lower, rng)),
                &Node::Variable(variable) => return Some(Cause::Variable { variable, lower }),
                Node::Measure(_) => return Some(Cause::Measure),
                Node::Sum(sum) | Node::Positive(sum) | Node::AtLeastZero(sum) => self.term(sum, lower, rng)?,
                Node::Zero(sum, _) => self.term(sum, if lower { rng.bool() } else { self.input(node) > 0 }, rng)?,
                Node::All(lits) => self.sample(lits.len(), rng, |at| (lits[at].node, lower != lits[at].negated)),
                Node::Max(nodes) if lower => {
                    (nodes.iter().copied().find(|&it| self.value(it) == self.value(node))?, true)
                }
                Node::Max(nodes) => (nodes[rng.usize(..nodes.len())], false),
                &Node::Product(a, b) => {
                    self.sample(2, rng, |at| ([a, b][at], lower != (self.value([b, a][at]) < Some(0))))
                }
                &Node::Quotient(a, b) => self.sample(2, rng, |at| ([a, b][at], lower == (at == 0))),
                &Node::Lookup(index, _) => (index, rng.bool()),
                Node::Element(index, options) => {
                    match options[self.input(node).clamp(0, options.len() as i64 - 1) as usize] {
                        option if rng.bool() && self.can_move(option, lower) => (option, lower),
                        _ => (*index, rng.bool()),
                    }
                }
                Node::Variety(items) => self.member(node, items, lower, rng),
            };
        }
    }

    fn term(&self, sum: &Linear, lower: bool, rng: &mut Rng) -> Option<(NodeId, bool)> {
        (!sum.terms.is_empty())
            .then(|| self.sample(sum.terms.len(), rng, |at| (sum.terms[at].0, lower == (sum.terms[at].1 > 0))))
    }

    fn sample(&self, count: usize, rng: &mut Rng, child: impl Fn(usize) -> (NodeId, bool)) -> (NodeId, bool) {
        let promising = (0..TRIES).map(|_| child(rng.usize(..count))).find(|&(node, lower)| self.can_move(node, lower));
        promising.unwrap_or_else(|| child(rng.usize(..count)))
    }

    /// A member that shares its key, if there should be more different ones.
    fn member(&self, node: NodeId, items: &[(Lit, NodeId)], lower: bool, rng: &mut Rng) -> (NodeId, bool) {
        let is_culprit = |&(lit, key): &(Lit, NodeId)| {
            let sharing = self.circuit.cell_of[node].zip(self.value(key)).and_then(|it| self.members.get(&it));
            self.value(lit.node) != Some(lit.negated.into()) && sharing.is_some_and(|&count| lower || count > 1)
        };
        let first = rng.usize(..items.len());
        let (lit, key) = items[first..].iter().chain(&items[..first]).copied().find(is_culprit).unwrap_or(items[first]);
        let is_fixed = self.graph.ranges[key].0 == self.graph.ranges[key].1;
        if lit != Lit::TRUE && (is_fixed || rng.bool()) { (lit.node, !lit.negated) } else { (key, rng.bool()) }
    }

    fn tallied(&self, who: Who, column: ColumnId, lower: bool, rng: &mut Rng) -> Cause {
        let (weights, column) = match who {
            Who::Replica(replica) => return Cause::Replica(replica),
            Who::Roles(weights) => (&self.graph.weights[weights], &self.graph.columns[column]),
        };
        let (role, weight) = weights[rng.usize(..weights.len())];
        match rng.choice(&column.exceptions) {
            None => Cause::Count { role, fewer: lower == ((weight > 0) == (column.usual > 0)) },
            Some(_) if column.exceptions.len() > 4 * weights.len() => Cause::Role(role),
            Some(&(machine, entry)) => {
                Cause::Machine { machine, role, fewer: lower == ((weight > 0) == (entry > column.usual)) }
            }
        }
    }

    /// Not every node keeps its value.
    fn value(&self, node: NodeId) -> Option<i64> {
        self.circuit.cell_of[node].map(|cell| self.agenda.cells[cell as usize].value)
    }

    fn input(&self, node: NodeId) -> i64 {
        self.circuit.cell_of[node].map_or(0, |cell| self.agenda.cells[cell as usize].input)
    }

    fn can_move(&self, node: NodeId, lower: bool) -> bool {
        let (least, most) = self.graph.ranges[node];
        least < most && self.value(node).is_none_or(|value| if lower { value > least } else { value < most })
    }
}
