//! Turns a safe sequence into a precedence graph, in which every order is safe.

use petgraph::graph::{DiGraph, NodeIndex};
use plan_models::{Action, MachineId, MoveMethod, Replica, Table};
use rustc_hash::FxHashMap;

use super::fleet::Fleet;
use super::ledger::{Barrier, Ledger};
use super::stock::Cause;
use super::transfer::Transfer;

/// An edge leads from a step to one that waits for it, and always to a higher index.
pub(super) type Precedence = DiGraph<Task, Cause>;

pub(super) struct Task {
    pub action: Action,
    pub machine: MachineId,
}

/// A transfer, with its first and last step.
pub(super) type Span = (Transfer, [NodeIndex; 2]);

#[derive(Clone, Default)]
struct MachineHistory {
    prepared: bool,
    /// The `prepare` that arrivals wait for.
    preparation: Option<NodeIndex>,
    /// The maintenance that arrivals wait for.
    outage: Option<usize>,
    departures: Vec<NodeIndex>,
}

pub(super) struct GraphBuilder<'f, 'm> {
    fleet: &'f mut Fleet<'m>,
    graph: Precedence,
    spans: Vec<Span>,
    ledger: Ledger,
    machines: Table<MachineId, MachineHistory>,
    outages: Vec<Barrier>,
    last_step: FxHashMap<Replica, NodeIndex>,
    waits: Vec<(NodeIndex, Cause)>,
}

impl<'f, 'm> GraphBuilder<'f, 'm> {
    /// The fleet must be as it is before the first step.
    pub fn new(fleet: &'f mut Fleet<'m>) -> Self {
        let machines = fleet.in_use.iter().map(|&prepared| MachineHistory { prepared, ..Default::default() }).collect();
        Self {
            fleet,
            graph: Precedence::new(),
            spans: Vec::new(),
            ledger: Ledger::default(),
            machines,
            outages: Vec::new(),
            last_step: FxHashMap::default(),
            waits: Vec::new(),
        }
    }

    /// All that a transfer waits for holds up its first step, so that a restart stops only once it can start again.
    pub fn transfer(&mut self, transfer: Transfer) {
        transfer.to.into_iter().for_each(|machine| self.prepare(machine));
        let [leaving, arriving] = self.add_steps(&transfer);
        let (first, last) = (leaving.min(arriving), leaving.max(arriving));
        if first != last {
            self.graph.add_edge(first, last, Cause::Sequence);
        }
        self.waits.extend(self.last_step.insert(transfer.replica, last).map(|step| (step, Cause::Sequence)));
        if let Some(machine) = transfer.to {
            self.waits.extend(self.machines[machine].preparation.map(|step| (step, Cause::Sequence)));
            self.await_outage(first, machine);
        }
        if let Some(machine) = transfer.from {
            self.machines[machine].departures.push(leaving);
        }
        self.fleet.weigh(&transfer);
        let Fleet { levels, effects, .. } = &mut *self.fleet;
        for &claim in &effects.takes {
            self.ledger.take(first, claim, levels, |step| self.waits.push((step, levels.cause(claim.stock))));
        }
        levels.take(effects);
        for (step, gifts) in [(leaving, &effects.frees), (arriving, &effects.provides)] {
            for &(stock, amount) in gifts {
                self.ledger.give(step, stock, amount, levels.get(stock));
                levels.shift(stock, amount);
            }
        }
        self.link(first);
        self.spans.push((transfer, [first, last]));
    }

    /// Takes empty machines out together: none before all are empty, and none is used before all are back.
    pub fn maintain(&mut self, machines: &[MachineId]) {
        let (mut emptied, mut outage) = (Barrier::default(), Barrier::default());
        machines
            .iter()
            .flat_map(|&machine| self.machines[machine].departures.clone())
            .for_each(|step| emptied.add(step));
        for &machine in machines {
            let step = self.graph.add_node(Task { action: Action::Maintain, machine });
            emptied.wait(step, &mut |before| self.waits.push((before, Cause::Sequence)));
            self.link(step);
            outage.add(step);
            self.machines[machine].outage = Some(self.outages.len());
            self.machines[machine].departures = vec![step];
        }
        self.outages.push(outage);
    }

    /// Releases the prepared machines that are not `kept`.
    pub fn finish(mut self, kept: &Table<MachineId, bool>) -> (Precedence, Vec<Span>) {
        for (machine, history) in self.machines.entries().filter(|&(id, history)| history.prepared && !kept[id]) {
            let step = self.graph.add_node(Task { action: Action::Release, machine });
            for &departure in &history.departures {
                self.graph.add_edge(departure, step, Cause::Sequence);
            }
        }
        (self.graph, self.spans)
    }

    fn prepare(&mut self, machine: MachineId) {
        if !self.machines[machine].prepared {
            let step = self.graph.add_node(Task { action: Action::Prepare, machine });
            self.await_outage(step, machine);
            self.link(step);
            let history = &mut self.machines[machine];
            (history.prepared, history.preparation, history.outage) = (true, Some(step), None);
        }
    }

    fn await_outage(&mut self, step: NodeIndex, machine: MachineId) {
        if let Some(outage) = self.machines[machine].outage {
            self.outages[outage].wait(step, &mut |before| self.waits.push((before, Cause::Sequence)));
        }
    }

    /// The step that removes the old copy and the one that brings the new, which may be the same.
    fn add_steps(&mut self, transfer: &Transfer) -> [NodeIndex; 2] {
        let replica = transfer.replica;
        let mut add = |action, machine| self.graph.add_node(Task { action, machine });
        match (transfer.from, transfer.to, self.fleet.model.roles[replica.role].move_method) {
            (None, None, _) => unreachable!("an idle transfer is never sequenced"),
            (None, Some(to), _) => [add(Action::Start(replica), to); 2],
            (Some(from), None, _) => [add(Action::Stop(replica), from); 2],
            (Some(from), Some(to), _) if from == to => [add(Action::Update(replica), to); 2],
            (Some(from), Some(to), MoveMethod::Live) => [add(Action::Move { replica, from }, to); 2],
            (Some(from), Some(to), MoveMethod::Restart) => {
                [add(Action::Stop(replica), from), add(Action::Start(replica), to)]
            }
            (Some(from), Some(to), MoveMethod::Replace | MoveMethod::Never) => {
                let start = add(Action::Start(replica), to);
                [add(Action::Stop(replica), from), start]
            }
        }
    }

    /// Makes `step` wait for all that has been gathered, once each.
    fn link(&mut self, step: NodeIndex) {
        self.waits.sort_unstable();
        self.waits.dedup_by_key(|(before, _)| *before);
        for (before, cause) in self.waits.drain(..).filter(|&(before, _)| before != step) {
            self.graph.add_edge(before, step, cause);
        }
    }
}
