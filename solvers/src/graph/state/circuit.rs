//! The graph laid out for incremental evaluation.
//!
//! Each cell has an input, to which its children add their changes, and a value that follows from the input, or
//! from the values of a few operands. Tallies and sums with one reader get no cell: they feed their readers directly.

use std::ops::Range;

use plan_models::{Model, Table};

use super::feeds::Feeds;
use super::scale::scales;
use crate::graph::{ColumnId, Graph, Linear, ListId, Node, NodeId, RootId, VariableId, Who};

/// A greatest of more than this many is a tree, so that one change takes logarithmic time.
const WIDEST_MAX: usize = 8;
/// A tally with more readers than this gets a cell.
const MOST_DIRECT_READERS: usize = 6;

/// What a member of a [`Node::Variety`] is while its literal is false.
pub const ABSENT: i64 = i64::MIN;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Identity,
    Positive,
    AtLeastZero,
    Zero,
    /// As `Positive`; its argument is the root.
    Root,
    /// Its argument is the list.
    Lookup,
    Max,
    Product,
    Quotient,
    /// Its input is the index.
    Element,
    /// Its input is its literal. Its operands are its key, and the cell that counts the different ones.
    Member,
}

/// All that evaluating it takes, in half a cache line.
#[derive(Clone, Copy)]
pub struct Cell {
    pub input: i64,
    pub value: i64,
    pub first_edge: u32,
    pub end_of_edges: u32,
    /// Unless its function says otherwise, an index into [`Circuit::operands`].
    pub argument: u32,
    /// Above that of each of its children.
    pub level: u16,
    pub function: Function,
    pub queued: bool,
}

/// A change times `factor` is added to the input of `target`. A factor of 0 only wakes it.
#[derive(Clone, Copy)]
pub struct Edge {
    pub target: u32,
    pub factor: i64,
}

pub struct Circuit {
    /// With every value 0, and each input the constant of its sum.
    pub(super) cells: Vec<Cell>,
    pub(super) edges: Vec<Edge>,
    pub(super) operands: Vec<Vec<u32>>,
    pub(super) feeds: Feeds,
    pub(super) cell_of: Table<NodeId, Option<u32>>,
    pub(super) variables: Table<VariableId, u32>,
    /// In the order of [`Graph::measures`].
    pub(super) measures: Vec<u32>,
    /// The first cells are the roots. Each has what one unit of its excess counts as.
    pub(super) grades: Table<RootId, f64>,
    pub(super) penalty: u32,
    pub(super) goals: Vec<Option<u32>>,
}

/// Lays out the nodes from the last to the first, so that each knows its readers.
struct Layout<'g> {
    graph: &'g Graph,
    circuit: Circuit,
    readers: Table<NodeId, Vec<Edge>>,
    /// The places in `operands` that are to hold each node's cell.
    slots: Table<NodeId, Vec<(u32, u32)>>,
    tallies: Vec<(Who, ColumnId, Edge)>,
}

impl Circuit {
    pub fn new(graph: &Graph, model: &Model) -> Self {
        let (cells, edges, operands, feeds, penalty, goals) = Default::default();
        let (variables, measures) =
            (vec![u32::MAX; graph.variables.len()].into(), vec![u32::MAX; graph.measures.len()]);
        let (cell_of, grades) = (vec![None; graph.nodes.len()].into(), scales(graph, model));
        let circuit = Self { cells, edges, operands, feeds, cell_of, variables, measures, grades, penalty, goals };
        let (readers, slots) = (vec![Vec::new(); graph.nodes.len()].into(), vec![Vec::new(); graph.nodes.len()].into());
        let mut layout = Layout { graph, circuit, readers, slots, tallies: Vec::new() };
        layout.add_outputs();
        graph.nodes.ids().rev().for_each(|node| layout.add_node(node));
        layout.finish(model)
    }

    pub(super) fn edges_of(cell: &Cell) -> Range<usize> {
        cell.first_edge as usize..cell.end_of_edges as usize
    }
}

impl Layout<'_> {
    fn add_outputs(&mut self) {
        let graph = self.graph;
        for (id, root) in graph.roots.entries() {
            let cell = self.cell(Function::Root, id.0, &[]);
            self.add_sum(&root.excess, Edge { target: cell, factor: 1 });
        }
        let mut output = |sum: &Linear| {
            let cell = self.cell(Function::Identity, 0, &[]);
            self.add_sum(sum, Edge { target: cell, factor: 1 });
            cell
        };
        let penalty = output(&graph.penalty);
        self.circuit.goals = graph.goals.iter().map(|goal| goal.as_ref().map(|goal| output(&goal.sum))).collect();
        self.circuit.penalty = penalty;
    }

    fn add_node(&mut self, id: NodeId) {
        let (node, readers) = (&self.graph.nodes[id], std::mem::take(&mut self.readers[id]));
        match (node, &readers[..], self.slots[id].is_empty()) {
            (_, [], _) => return,
            (Node::Sum(sum), &[reader], true) => return self.add_sum(sum, reader),
            (&Node::Tally(who, column), _, true) if readers.len() <= MOST_DIRECT_READERS => {
                return self.tallies.extend(readers.into_iter().map(|reader| (who, column, reader)));
            }
            _ => {}
        }
        let cell = self.cell(Function::Identity, 0, &readers);
        self.circuit.cell_of[id] = Some(cell);
        for (list, place) in std::mem::take(&mut self.slots[id]) {
            self.circuit.operands[list as usize][place as usize] = cell;
        }
        let function = self.connect(node, cell);
        self.circuit.cells[cell as usize].function = function;
    }

    /// Has the children of `node` feed its `cell`.
    fn connect(&mut self, node: &Node, cell: u32) -> Function {
        let direct = Edge { target: cell, factor: 1 };
        node.linear().into_iter().for_each(|sum| self.add_sum(sum, direct));
        match node {
            &Node::Tally(who, column) => self.tallies.push((who, column, direct)),
            &Node::Variable(variable) => self.circuit.variables[variable] = cell,
            Node::Measure(measure) => {
                let places = self.graph.measures.iter().zip(&mut self.circuit.measures);
                places.filter(|it| it.0 == measure).for_each(|it| *it.1 = cell);
            }
            Node::Sum(_) => {}
            Node::Positive(_) => return Function::Positive,
            Node::AtLeastZero(_) => return Function::AtLeastZero,
            Node::Zero(..) => return Function::Zero,
            Node::All(lits) => {
                self.circuit.cells[cell as usize].input -= lits.len() as i64;
                lits.iter().for_each(|lit| self.add_sum(&lit.linear(), direct));
                return Function::AtLeastZero;
            }
            Node::Max(nodes) => return self.add_max(cell, nodes),
            &Node::Product(a, b) => return self.add_operands(cell, &[a, b], Function::Product),
            &Node::Quotient(a, b) => return self.add_operands(cell, &[a, b], Function::Quotient),
            &Node::Lookup(index, ListId(list)) => {
                self.readers[index].push(direct);
                self.circuit.cells[cell as usize].argument = list;
                return Function::Lookup;
            }
            Node::Element(index, options) => {
                self.readers[*index].push(direct);
                return self.add_operands(cell, options, Function::Element);
            }
            Node::Variety(items) => {
                for &(lit, key) in items {
                    let member = self.cell(Function::Member, 0, &[Edge { factor: 0, ..direct }]);
                    self.circuit.cells[member as usize].value = ABSENT;
                    self.add_sum(&lit.linear(), Edge { target: member, factor: 1 });
                    self.add_operands(member, &[key], Function::Member);
                    self.circuit.operands.last_mut().expect("they were just added").push(cell);
                }
            }
        }
        Function::Identity
    }

    fn add_sum(&mut self, sum: &Linear, Edge { target, factor }: Edge) {
        let input = &mut self.circuit.cells[target as usize].input;
        *input = input.wrapping_add(sum.constant.wrapping_mul(factor));
        sum.terms
            .iter()
            .for_each(|&(node, it)| self.readers[node].push(Edge { target, factor: it.wrapping_mul(factor) }));
    }

    fn add_operands(&mut self, cell: u32, nodes: &[NodeId], function: Function) -> Function {
        let list = self.circuit.operands.len() as u32;
        self.circuit.operands.push(vec![0; nodes.len()]);
        self.circuit.cells[cell as usize].argument = list;
        for (place, &node) in (0..).zip(nodes) {
            self.readers[node].push(Edge { target: cell, factor: 0 });
            self.slots[node].push((list, place));
        }
        function
    }

    fn add_max(&mut self, cell: u32, nodes: &[NodeId]) -> Function {
        if nodes.len() <= WIDEST_MAX {
            return self.add_operands(cell, nodes, Function::Max);
        }
        let branch = |part: &[NodeId]| {
            let branch = self.cell(Function::Max, 0, &[Edge { target: cell, factor: 0 }]);
            self.add_max(branch, part);
            branch
        };
        let branches = nodes.chunks(nodes.len().div_ceil(WIDEST_MAX).max(WIDEST_MAX)).map(branch).collect();
        self.circuit.cells[cell as usize].argument = self.circuit.operands.len() as u32;
        self.circuit.operands.push(branches);
        Function::Max
    }

    fn cell(&mut self, function: Function, argument: u32, readers: &[Edge]) -> u32 {
        let Circuit { cells, edges, .. } = &mut self.circuit;
        let first_edge = edges.len() as u32;
        edges.extend_from_slice(readers);
        let end_of_edges = edges.len() as u32;
        cells.push(Cell { input: 0, value: 0, first_edge, end_of_edges, argument, level: 0, function, queued: false });
        cells.len() as u32 - 1
    }

    fn finish(mut self, model: &Model) -> Circuit {
        // What nothing reads still needs a place for its value.
        let (mut variables, mut measures) =
            (std::mem::take(&mut self.circuit.variables), std::mem::take(&mut self.circuit.measures));
        for cell in variables.iter_mut().chain(&mut measures).filter(|cell| **cell == u32::MAX) {
            *cell = self.cell(Function::Identity, 0, &[]);
        }
        let Circuit { cells, edges, .. } = &mut self.circuit;
        for at in (0..cells.len()).rev() {
            let cell = cells[at];
            for edge in &edges[Circuit::edges_of(&cell)] {
                let level = &mut cells[edge.target as usize].level;
                *level = (*level).max(cell.level.saturating_add(1));
            }
        }
        Circuit { variables, measures, feeds: Feeds::new(self.graph, model, self.tallies), ..self.circuit }
    }
}
