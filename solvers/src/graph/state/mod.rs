//! The graph's values under a changing assignment. A change takes time in proportion to the cells that it reaches.

mod cause;
mod circuit;
mod feeds;
mod scale;

use plan_models::{MachineId, Replica, Table};
use rustc_hash::FxHashMap;

pub use self::cause::Cause;
pub use self::circuit::Circuit;
use self::circuit::{ABSENT, Cell, Function};
use super::{Graph, Picks, RootId, Source, VariableId, quotient};

/// The most that one root's excess counts as, so that weighted sums of them cannot overflow.
const HIGHEST_GRADE: f64 = (1 << 26) as f64;

/// Changes are made with [`shift`](Self::shift), [`set`](Self::set) and [`set_measure`](Self::set_measure), take
/// effect at [`settle`](Self::settle), and are pending until [`commit`](Self::commit) or [`undo`](Self::undo).
#[derive(Clone)]
pub struct Evaluation<'g> {
    graph: &'g Graph,
    circuit: &'g Circuit,
    agenda: Agenda,
    /// How many members of a variety have each key.
    members: FxHashMap<(u32, i64), u32>,
    weights: Table<RootId, i64>,
    violation: i64,
    committed_violation: i64,
    violated: Vec<RootId>,
    places: Table<RootId, Option<u32>>,
}

#[derive(Clone)]
struct Agenda {
    cells: Vec<Cell>,
    /// The cells to evaluate, by level.
    queues: Vec<Vec<u32>>,
    waiting: usize,
    /// Each cell that has been queued since the last commit, with the input and the value that it had.
    trail: Vec<(u32, i64, i64)>,
}

impl Agenda {
    #[inline(always)]
    fn add(&mut self, target: u32, change: i64) {
        let cell = &mut self.cells[target as usize];
        if !cell.queued {
            cell.queued = true;
            self.trail.push((target, cell.input, cell.value));
            self.queues[cell.level as usize].push(target);
            self.waiting += 1;
        }
        cell.input = cell.input.wrapping_add(change);
    }
}

impl<'g> Evaluation<'g> {
    /// What a root counts as, before its weight, when it is one typical move away from holding.
    pub const STEP: i64 = 1024;

    /// With no replica placed, every measure 0 and every weight 1.
    pub fn new(graph: &'g Graph, circuit: &'g Circuit, picks: &Picks) -> Self {
        let levels = circuit.cells.iter().map(|cell| cell.level as usize + 1).max().unwrap_or(0);
        let agenda =
            Agenda { cells: circuit.cells.clone(), queues: vec![Vec::new(); levels], waiting: 0, trail: Vec::new() };
        let (weights, places) = (vec![1; graph.roots.len()].into(), vec![None; graph.roots.len()].into());
        let (members, violation, committed_violation, violated) = Default::default();
        let mut this =
            Self { graph, circuit, agenda, members, weights, violation, committed_violation, violated, places };
        (0..circuit.cells.len() as u32).for_each(|cell| this.agenda.add(cell, 0));
        picks.entries().for_each(|(variable, &value)| this.set(variable, value));
        this.commit();
        this
    }

    /// The replica's index matters only if its role is [told apart](Graph::told_apart).
    pub fn shift(&mut self, replica: Replica, from: Option<MachineId>, to: Option<MachineId>) {
        self.circuit.feeds.shift(replica, from, to, |cell, change| self.agenda.add(cell, change));
    }

    pub fn set(&mut self, variable: VariableId, value: i64) {
        self.assign(self.circuit.variables[variable], value);
    }

    /// Sets the one at `place` in [`Graph::measures`].
    pub fn set_measure(&mut self, place: usize, value: i64) {
        self.assign(self.circuit.measures[place], value);
    }

    fn assign(&mut self, cell: u32, value: i64) {
        let change = value.wrapping_sub(self.agenda.cells[cell as usize].input);
        if change != 0 {
            self.agenda.add(cell, change);
        }
    }

    /// Works out all that follows from the changes, and returns the [violation](Self::violation).
    pub fn settle(&mut self) -> i64 {
        let mut level = 0;
        while self.agenda.waiting > 0 {
            while let Some(at) = self.agenda.queues[level].pop() {
                self.agenda.waiting -= 1;
                self.evaluate(at);
            }
            level += 1;
        }
        self.violation
    }

    #[inline(always)]
    fn evaluate(&mut self, at: u32) {
        let cell = self.agenda.cells[at as usize];
        let value = match cell.function {
            Function::Identity => cell.input,
            Function::Positive | Function::Root => cell.input.max(0),
            Function::AtLeastZero => (cell.input >= 0).into(),
            Function::Zero => (cell.input == 0).into(),
            _ => self.compute(&cell),
        };
        let stored = &mut self.agenda.cells[at as usize];
        (stored.value, stored.queued) = (value, false);
        if value == cell.value {
            return;
        }
        match cell.function {
            Function::Root => {
                let root = RootId(cell.argument);
                self.violation += self.weights[root] * (self.grade(root, value) - self.grade(root, cell.value));
            }
            Function::Member => {
                let (counter, change) = self.recount(&cell, cell.value, value);
                self.agenda.add(counter, change);
            }
            _ => {
                let change = value.wrapping_sub(cell.value);
                for edge in &self.circuit.edges[Circuit::edges_of(&cell)] {
                    self.agenda.add(edge.target, edge.factor.wrapping_mul(change));
                }
            }
        }
    }

    fn compute(&self, cell: &Cell) -> i64 {
        let within = |length: usize| cell.input.clamp(0, length as i64 - 1) as usize;
        if cell.function == Function::Lookup {
            let list = &self.graph.lists[(cell.argument as usize).into()];
            return list[within(list.len())];
        }
        let operands = &self.circuit.operands[cell.argument as usize];
        let operand = |at: usize| self.agenda.cells[operands[at] as usize].value;
        match cell.function {
            Function::Max => (0..operands.len()).map(operand).fold(i64::MIN, i64::max),
            Function::Product => operand(0).saturating_mul(operand(1)),
            Function::Quotient => quotient(operand(0), operand(1)),
            Function::Element => operand(within(operands.len())),
            _ if cell.input > 0 => operand(0),
            _ => ABSENT,
        }
    }

    /// Notes that a member's key has changed. Returns the cell that counts the different keys, and its change.
    fn recount(&mut self, member: &Cell, from: i64, to: i64) -> (u32, i64) {
        let (counter, mut change) = (self.circuit.operands[member.argument as usize][1], 0);
        if let Some(count) = self.members.get_mut(&(counter, from)) {
            *count -= 1;
            if *count == 0 {
                self.members.remove(&(counter, from));
                change -= 1;
            }
        }
        if to != ABSENT {
            let count = self.members.entry((counter, to)).or_default();
            *count += 1;
            change += i64::from(*count == 1);
        }
        (counter, change)
    }

    fn grade(&self, root: RootId, excess: i64) -> i64 {
        (excess as f64 * self.circuit.grades[root]).min(HIGHEST_GRADE) as i64 + i64::from(excess > 0)
    }

    /// Settles the changes, and keeps them.
    pub fn commit(&mut self) {
        self.settle();
        self.committed_violation = self.violation;
        while let Some((at, ..)) = self.agenda.trail.pop() {
            if (at as usize) < self.places.len() {
                self.list(RootId(at), self.agenda.cells[at as usize].value > 0);
            }
        }
    }

    fn list(&mut self, root: RootId, is_violated: bool) {
        match (self.places[root], is_violated) {
            (None, true) => {
                self.places[root] = Some(self.violated.len() as u32);
                self.violated.push(root);
            }
            (Some(place), false) => {
                self.places[self.violated[self.violated.len() - 1]] = Some(place);
                self.violated.swap_remove(place as usize);
                self.places[root] = None;
            }
            _ => {}
        }
    }

    /// Takes back all changes since the last commit, settled or not.
    pub fn undo(&mut self) {
        if std::mem::take(&mut self.agenda.waiting) > 0 {
            self.agenda.queues.iter_mut().for_each(Vec::clear);
        }
        self.violation = self.committed_violation;
        while let Some((at, input, value)) = self.agenda.trail.pop() {
            let stored = &mut self.agenda.cells[at as usize];
            let cell = *stored;
            (stored.input, stored.value, stored.queued) = (input, value, false);
            if cell.function == Function::Member && cell.value != value {
                self.recount(&cell, cell.value, value);
            }
        }
    }

    /// How many cells the pending changes have reached.
    pub fn reach(&self) -> usize {
        self.agenda.trail.len()
    }

    /// The roots' grades times their weights: 0 exactly if all hold.
    pub fn violation(&self) -> i64 {
        self.violation
    }

    /// What soft constraints and defaults add to `penalty`.
    pub fn penalty(&self) -> i64 {
        self.agenda.cells[self.circuit.penalty as usize].value
    }

    /// The value of one of the model's goals, if it is an expression or `changes`, in that goal's unit.
    pub fn goal(&self, goal: usize) -> Option<i64> {
        self.circuit.goals[goal].map(|cell| self.agenda.cells[cell as usize].value)
    }

    /// How far above its bend a ramp is, and what each further unit weighs if one of the goal weighs `price`.
    pub fn ramp(&self, source: Source, price: f32) -> (f32, f32) {
        let input = |cell: usize| self.agenda.cells[cell].input as f32;
        match source {
            Source::Goal(node, factor) => {
                (self.circuit.cell_of[node].map_or(0.0, |cell| input(cell as usize)), factor as f32 * price)
            }
            Source::Slope(factor) => (f32::INFINITY, factor as f32 * price),
            Source::Root(root) => {
                (input(root.index()), self.weights[root] as f32 * self.circuit.grades[root] as f32 / Self::STEP as f32)
            }
        }
    }

    #[cfg(test)]
    pub fn picks(&self) -> Picks {
        self.circuit.variables.iter().map(|&cell| self.agenda.cells[cell as usize].input).collect()
    }

    /// The roots that were false at the last commit.
    pub fn violated(&self) -> &[RootId] {
        &self.violated
    }

    pub fn weight(&self, root: RootId) -> i64 {
        self.weights[root]
    }

    /// No change may be pending, and `weight` must be from 1 to 2^20.
    pub fn set_weight(&mut self, root: RootId, weight: i64) {
        let before = std::mem::replace(&mut self.weights[root], weight);
        self.violation += (weight - before) * self.grade(root, self.agenda.cells[root.index()].value);
        self.committed_violation = self.violation;
    }
}
