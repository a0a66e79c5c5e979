//! Many small questions about one placement, lowered once. The answers are greedy, and prove nothing where they fail.

use std::cmp::Reverse;

use plan_models::{MachineId, Model, Placement, Replica, RoleId, Table};

use super::state::State;
use super::weights::Weights;
use crate::problem::{Assignment, Frame, KindId, Problem, ReplicaId};

/// Less strain than this comes from soft rules.
const TOLERANCE: f32 = 0.5;
/// How many replicas are looked at to find one that can retire.
const MOST_CANDIDATES: usize = 256;

/// A valid placement with its lowered model.
pub struct Standing<'m> {
    problem: Problem<'m>,
    assignment: Assignment,
    sizes: Table<KindId, f32>,
}

/// One thread's copy of a [`Standing`] to work on.
pub struct Mender<'s> {
    standing: &'s Standing<'s>,
    state: State<'s>,
    /// The machines that had room for some replica to begin with, those in use first.
    roomy: [Vec<MachineId>; 2],
    lost: Table<MachineId, bool>,
}

impl<'m> Standing<'m> {
    pub fn new(model: &'m Model, placement: &Placement) -> Self {
        let problem = Problem::of_rules(model);
        Self { assignment: problem.assignment(placement), sizes: Weights::new(&problem).sizes, problem }
    }

    /// Equal for two machines if no built-in rule tells them apart.
    pub fn class_of(&self, machine: MachineId) -> u32 {
        self.problem.class_of[machine].0
    }

    pub fn mender(&self) -> Mender<'_> {
        let (problem, model) = (&self.problem, self.problem.model);
        let mut state = State::new(problem, Frame::after(problem, &[]));
        state.load(&self.assignment);
        let least = |resource: usize| model.roles.iter().map(|role| role.needs[resource]).min().unwrap_or(0);
        let smallest: Vec<_> = (0..problem.resources).map(least).collect();
        let roomy = model.machines.ids().filter(|&id| !model.machines[id].down && state.has_room(id, &smallest));
        let (used, unused) = roomy.partition(|&machine| !state.hosted[machine].is_empty());
        Mender { standing: self, state, roomy: [used, unused], lost: vec![false; model.machines.len()].into() }
    }
}

impl Mender<'_> {
    /// New machines for as many replicas of the `lost` ones as go in without moving any other. The answer depends on
    /// nothing that was asked before.
    pub fn replace(&mut self, lost: &[MachineId]) -> Vec<(Replica, MachineId)> {
        let Standing { problem, assignment, sizes } = self.standing;
        lost.iter().for_each(|&machine| self.lost[machine] = true);
        let mut displaced: Vec<_> = lost.iter().flat_map(|&machine| &self.state.hosted[machine]).copied().collect();
        displaced.sort_by_key(|&replica| (sizes[problem.replicas[replica].kind].to_bits(), Reverse(replica)));
        // They come back in the reverse order, so each has to undo the strain that its own leaving made.
        let strains: Vec<_> = displaced.iter().map(|&replica| self.state.shift(replica, None).strain).collect();
        let (mut arrivals, mut cursors) = (Vec::new(), [0; 2]);
        for (&replica, strain) in displaced.iter().zip(strains).rev() {
            if let Some(machine) = self.host_for(replica, -strain, &mut cursors) {
                self.state.shift(replica, Some(machine));
                let role = problem.kind(replica).role;
                arrivals.push((Replica { role, index: problem.replicas[replica].index }, machine));
            }
        }
        displaced.iter().for_each(|&replica| _ = self.state.shift(replica, assignment.machines[replica]));
        lost.iter().for_each(|&machine| self.lost[machine] = false);
        arrivals
    }

    /// The next machine where the rules' strain changes by `wanted`, or else the best that adds none.
    fn host_for(&self, replica: ReplicaId, wanted: f32, cursors: &mut [usize; 2]) -> Option<MachineId> {
        let (problem, mut best) = (&self.standing.problem, (TOLERANCE, None));
        let kind = problem.kind(replica);
        for (machines, cursor) in self.roomy.iter().zip(cursors) {
            for position in (*cursor..machines.len()).chain(0..*cursor) {
                let machine = machines[position];
                if self.lost[machine]
                    || !self.state.has_room(machine, problem.needs(kind))
                    || !problem.admits(kind, machine)
                {
                    continue;
                }
                let strain = self.state.price(replica, machine).strain;
                if strain < wanted.min(0.0) + TOLERANCE {
                    *cursor = position;
                    return Some(machine);
                }
                if strain < best.0 {
                    best = (strain, Some(machine));
                }
            }
        }
        best.1
    }

    /// Takes away a replica of each of `roles` in turn, where that strains the rules least, and says after each
    /// whether they all hold.
    pub fn retire(mut self, roles: impl Iterator<Item = RoleId>) -> Vec<bool> {
        let problem = &self.standing.problem;
        let mut rng = fastrand::Rng::with_seed(0);
        let placed = |role| problem.replica_ids(role).filter(|&it| self.state.machine(it).is_some()).collect();
        let mut left: Table<RoleId, Vec<ReplicaId>> = problem.model.roles.ids().map(placed).collect();
        let retire = |role: RoleId| {
            let (count, was_valid) = (left[role].len(), self.state.rules.broken.is_empty());
            let mut best = (f32::MAX, 0);
            for turn in 0..count.min(MOST_CANDIDATES) {
                let position = if count <= MOST_CANDIDATES { turn } else { rng.usize(..count) };
                let strain =
                    self.state.rules.price(problem, role, self.state.machine(left[role][position]), None).strain;
                best = if strain < best.0 { (strain, position) } else { best };
                if was_valid && strain < TOLERANCE {
                    break;
                }
            }
            self.state.shift(left[role].swap_remove(best.1), None);
            self.state.rules.broken.is_empty()
        };
        roles.map(retire).collect()
    }
}
