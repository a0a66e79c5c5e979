//! Which machines the graph cannot tell apart.
//!
//! A node is local to a machine if that is the only machine singled out below it. Its shape is the node with the
//! machine left blank. Two machines can trade places if their local nodes have the same shapes in the same uses,
//! and all other tallies weigh them alike.

use plan_models::{MachineId, Table};
use rustc_hash::FxHashMap;

use super::build::Interned;
use super::{Graph, Linear, Lit, Node, NodeId};

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Nowhere,
    Local(MachineId),
    Several,
}

/// What one machine has to do with the graph: a kind of use, by whom, how, and of which shape.
type Mark = (Use, usize, i64, u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Use {
    Column,
    Node,
    Clause,
    LocalClause,
    Output,
}

struct Shapes<'g> {
    graph: &'g Graph,
    reach: Table<NodeId, Reach>,
    /// A node that is not local is its own shape; the others are numbered after those.
    shape: Table<NodeId, u32>,
    known: Interned<(Node, Option<(i64, i64)>)>,
    marks: Table<MachineId, Vec<Mark>>,
}

/// A number for each machine. Swapping what runs on two machines with the same number changes no root's truth, but
/// for another's, and no goal.
pub fn signatures(graph: &Graph, machines: usize) -> Table<MachineId, u32> {
    let (reach, shape, known) = Default::default();
    let mut shapes = Shapes { graph, reach, shape, known, marks: vec![Vec::new(); machines].into() };
    let live = graph.reached_from(graph.requirements());
    let mut columns = Interned::default();
    for (id, node) in graph.nodes.entries() {
        shapes.add(id, node, live[id]);
        if let (Node::Tally(_, column), true, Reach::Nowhere) = (node, live[id], shapes.reach[id]) {
            columns.insert(*column);
        }
    }
    for column in columns {
        let exceptions = graph.columns[column].exceptions.iter();
        exceptions.for_each(|&(machine, entry)| shapes.marks[machine].push((Use::Column, column.index(), entry, 0)));
    }
    for (at, root) in graph.roots.iter().enumerate() {
        shapes.add_clause(at, &root.clause);
    }
    for (at, sum) in graph.outputs().enumerate() {
        sum.terms.iter().for_each(|&(node, factor)| shapes.mark(node, Use::Output, at, factor));
    }
    let mut numbers = FxHashMap::default();
    let number = |marks: &mut Vec<Mark>| {
        marks.sort_unstable();
        let next = numbers.len() as u32;
        *numbers.entry(std::mem::take(marks)).or_insert(next)
    };
    shapes.marks.iter_mut().map(number).collect()
}

impl Shapes<'_> {
    fn add(&mut self, id: NodeId, node: &Node, is_live: bool) {
        let reach = match node {
            _ if !is_live => Reach::Nowhere,
            Node::Tally(_, column) => match self.graph.columns[*column].exceptions[..] {
                [(machine, _)] => Reach::Local(machine),
                _ => Reach::Nowhere,
            },
            _ => self.joint_reach(node.children()),
        };
        let shape = if let Reach::Local(_) = reach { self.shape_of(node) } else { id.0 };
        if reach == Reach::Several {
            uses(node).into_iter().for_each(|(child, how)| self.mark(child, Use::Node, id.index(), how));
        }
        // Once it treats like machines alike, such a node is as good as one that reads none.
        self.reach.push(if reach == Reach::Several { Reach::Nowhere } else { reach });
        self.shape.push(shape);
    }

    fn add_clause(&mut self, at: usize, clause: &[Lit]) {
        match self.joint_reach(clause.iter().map(|lit| lit.node)) {
            Reach::Local(machine) => {
                let shape = self.shape_of(&Node::All(clause.into()));
                self.marks[machine].push((Use::LocalClause, 0, 0, shape));
            }
            _ => clause.iter().for_each(|lit| self.mark(lit.node, Use::Clause, at, lit.negated.into())),
        }
    }

    fn mark(&mut self, node: NodeId, kind: Use, user: usize, how: i64) {
        if let Reach::Local(machine) = self.reach[node] {
            self.marks[machine].push((kind, user, how, self.shape[node]));
        }
    }

    fn joint_reach(&self, nodes: impl IntoIterator<Item = NodeId>) -> Reach {
        nodes.into_iter().fold(Reach::Nowhere, |all, node| match (all, self.reach[node]) {
            (Reach::Nowhere, other) | (other, Reach::Nowhere) => other,
            (ours, theirs) if ours == theirs => ours,
            _ => Reach::Several,
        })
    }

    fn shape_of(&mut self, node: &Node) -> u32 {
        let blank = |node: NodeId| NodeId(self.shape[node]);
        let lit = |lit: Lit| Lit { node: blank(lit.node), ..lit };
        let linear =
            |sum: &Linear| Linear { terms: sorted(sum.terms.iter().map(|&(node, it)| (blank(node), it))), ..*sum };
        let mut entries = None;
        let shape = match node {
            Node::Tally(who, column) => {
                let column = &self.graph.columns[*column];
                entries = Some((column.usual, column.exceptions[0].1));
                Node::Tally(*who, 0.into())
            }
            Node::Sum(sum) => Node::Sum(linear(sum)),
            Node::Positive(sum) => Node::Positive(linear(sum)),
            Node::AtLeastZero(sum) => Node::AtLeastZero(linear(sum)),
            Node::Zero(sum, nearness) => Node::Zero(linear(sum), *nearness),
            Node::All(lits) => Node::All(sorted(lits.iter().copied().map(lit)).into()),
            Node::Max(nodes) => Node::Max(sorted(nodes.iter().copied().map(blank)).into()),
            &Node::Product(a, b) => Node::Product(blank(a).min(blank(b)), blank(a).max(blank(b))),
            &Node::Quotient(a, b) => Node::Quotient(blank(a), blank(b)),
            &Node::Lookup(index, list) => Node::Lookup(blank(index), list),
            Node::Element(index, options) => Node::Element(blank(*index), options.iter().copied().map(blank).collect()),
            Node::Variety(items) => Node::Variety(sorted(items.iter().map(|&(it, key)| (lit(it), blank(key)))).into()),
            Node::Variable(_) | Node::Measure(_) => node.clone(),
        };
        (self.graph.nodes.len() + self.known.insert_full((shape, entries)).0) as u32
    }
}

/// Each child, with a number that is equal for children that can trade places.
fn uses(node: &Node) -> Vec<(NodeId, i64)> {
    match node {
        Node::All(lits) => lits.iter().map(|lit| (lit.node, lit.negated.into())).collect(),
        Node::Max(nodes) => nodes.iter().map(|&node| (node, 0)).collect(),
        _ => node.linear().map_or_else(|| node.children().into_iter().zip(0..).collect(), |sum| sum.terms.clone()),
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items
}
