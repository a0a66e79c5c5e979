//! An assignment with everything that follows from it. No replica is ever on a machine that does not admit it;
//! machines may overflow and rules may break.

use plan_models::{MachineId, Measure, Table};

use super::expressions::GoalPrices;
use super::fleet::Fleet;
use super::id_set::IdSet;
use super::peaks::Peaks;
use super::rules::{Change, Rules};
use crate::graph::{Evaluation, VariableId};
use crate::problem::{Assignment, Frame, Problem, ReplicaId, Score};

#[derive(Clone)]
pub struct State<'p> {
    pub problem: &'p Problem<'p>,
    pub assignment: Assignment,
    pub hosted: Table<MachineId, Vec<ReplicaId>>,
    positions: Table<ReplicaId, u32>,
    /// Load less room, by machine and then resource.
    excess: Vec<i64>,
    pub frame: Frame,
    pub overloaded: IdSet<MachineId>,
    pub rules: Rules,
    pub fleet: Fleet,
    /// Open machines that host nothing.
    pub idle: IdSet<MachineId>,
    /// Replicas of a kind trade homes so that as many as possible are at theirs.
    pub homes: Table<ReplicaId, Option<MachineId>>,
    /// The replicas whose home each machine is.
    pub natives: Table<MachineId, Vec<ReplicaId>>,
    /// The replicas that pay for a move.
    pub away: IdSet<ReplicaId>,
    pub moves: i64,
    pub placed: Table<plan_models::RoleId, u32>,
    /// The replicas that have moved since this was last emptied.
    pub touched: IdSet<ReplicaId>,
    /// The same for open values.
    pub repicked: IdSet<VariableId>,
    pub evaluation: Evaluation<'p>,
    pub goal_prices: GoalPrices,
    pub has_expressions: bool,
    /// The cells of the graph that changes have reached since this was last reset.
    pub cells_reached: usize,
    peaks: Peaks,
}

impl<'p> State<'p> {
    /// With nothing placed.
    pub fn new(problem: &'p Problem<'p>, frame: Frame) -> Self {
        let (machines, replicas) = (problem.class_of.len(), problem.replicas.len());
        let assignment = problem.unassigned();
        let mut state = Self {
            problem,
            evaluation: Evaluation::new(&problem.graph, &problem.circuit, &assignment.picks),
            assignment,
            repicked: IdSet::new(problem.graph.variables.len()),
            goal_prices: GoalPrices::new(),
            cells_reached: 0,
            has_expressions: !problem.graph.is_empty(),
            hosted: vec![Vec::new(); machines].into(),
            positions: vec![0; replicas].into(),
            excess: problem.class_of.iter().flat_map(|&class| frame.room(class)).map(|room| -room).collect(),
            frame,
            overloaded: IdSet::new(machines),
            rules: Rules::new(problem),
            fleet: Fleet::new(problem),
            idle: IdSet::new(machines),
            homes: problem.replicas.iter().map(|member| member.home).collect(),
            natives: problem.natives.clone(),
            away: IdSet::new(replicas),
            moves: 0,
            placed: vec![0; problem.model.roles.len()].into(),
            touched: IdSet::new(replicas),
            peaks: Peaks::new(machines, problem.resources),
        };
        state.commit_expressions();
        state
    }

    #[inline]
    pub fn machine(&self, replica: ReplicaId) -> Option<MachineId> {
        self.assignment.machines[replica]
    }

    #[inline]
    pub fn excess(&self, machine: MachineId) -> &[i64] {
        &self.excess[machine.index() * self.problem.resources..][..self.problem.resources]
    }

    pub fn has_room(&self, machine: MachineId, needs: &[i64]) -> bool {
        // Or-ing the signs needs no branch, and so vectorises.
        self.excess(machine).iter().zip(needs).fold(0, |signs, (excess, need)| signs | (-excess - need)) >= 0
    }

    /// The same, once a replica that needs `freed` has left.
    #[inline]
    pub fn has_room_without(&self, machine: MachineId, needs: &[i64], freed: &[i64]) -> bool {
        let changes = self.excess(machine).iter().zip(needs).zip(freed);
        changes.fold(0, |signs, ((excess, need), freed)| signs | (freed - excess - need)) >= 0
    }

    pub fn is_at_home(&self, replica: ReplicaId) -> bool {
        self.homes[replica].is_some() && self.homes[replica] == self.machine(replica)
    }

    pub fn violation_count(&self) -> usize {
        self.overloaded.len() + self.rules.broken.len() + self.evaluation.violated().len()
    }

    /// What the rules would make of moving `replica`.
    pub fn price(&self, replica: ReplicaId, to: MachineId) -> Change {
        self.rules.price(self.problem, self.problem.kind(replica).role, self.machine(replica), Some(to))
    }

    pub fn shift(&mut self, replica: ReplicaId, to: Option<MachineId>) -> Change {
        let (from, kind) = (self.machine(replica), self.problem.kind(replica));
        if from == to {
            return Change::default();
        }
        self.touched.set(replica, true);
        self.assignment.machines[replica] = to;
        if let Some(from) = from {
            let position = self.positions[replica];
            self.hosted[from].swap_remove(position as usize);
            if let Some(&moved) = self.hosted[from].get(position as usize) {
                self.positions[moved] = position;
            }
            self.add_load(from, replica, -1);
        }
        if let Some(to) = to {
            self.positions[replica] = self.hosted[to].len() as u32;
            self.hosted[to].push(replica);
            self.fleet.set_open(self.problem, to, true);
            self.add_load(to, replica, 1);
        }
        self.placed[kind.role] = self.placed[kind.role] + u32::from(to.is_some()) - u32::from(from.is_some());
        if self.homes[replica].is_some() {
            self.settle_homes(replica, from, to);
        }
        let mut change = self.rules.shift(self.problem, kind.role, from, to);
        if self.has_expressions {
            let before = self.reading();
            self.evaluation.shift(self.problem.replica(replica), from, to);
            self.commit_expressions();
            change += self.change_between(&before, &self.reading());
        }
        change
    }

    fn add_load(&mut self, machine: MachineId, replica: ReplicaId, sign: i64) {
        let needs = self.problem.needs(self.problem.kind(replica));
        let excess = &mut self.excess[machine.index() * needs.len()..][..needs.len()];
        excess.iter_mut().zip(needs).for_each(|(excess, need)| *excess += sign * need);
        self.peaks.stale.set(machine, true);
        self.review(machine);
    }

    fn review(&mut self, machine: MachineId) {
        let used = !self.hosted[machine].is_empty();
        self.overloaded.set(machine, used && self.excess(machine).iter().any(|&excess| excess > 0));
        self.idle.set(machine, !used && self.fleet.open.contains(machine));
    }

    /// Keeps up that no replica is away on a machine that is the vacant home of another of its kind.
    fn settle_homes(&mut self, replica: ReplicaId, from: Option<MachineId>, to: Option<MachineId>) {
        let siblings = &self.problem.kind(replica).replicas;
        let absent_sibling = |state: &Self, among: &[ReplicaId]| {
            let is_one =
                |other: &ReplicaId| *other != replica && siblings.contains(&other.index()) && !state.is_at_home(*other);
            among.iter().copied().find(is_one)
        };
        if siblings.len() > 1 {
            if let Some(heir) =
                from.filter(|_| from == self.homes[replica]).and_then(|from| absent_sibling(self, &self.hosted[from]))
            {
                self.trade_homes(replica, heir);
            }
            if let Some(owner) =
                to.filter(|_| to != self.homes[replica]).and_then(|to| absent_sibling(self, &self.natives[to]))
            {
                self.trade_homes(replica, owner);
            }
        }
        self.count_move(replica);
    }

    fn trade_homes(&mut self, replica: ReplicaId, other: ReplicaId) {
        for (old, new) in [(replica, other), (other, replica)] {
            let natives = &mut self.natives[self.homes[old].expect("all of a kind run, or none")];
            *natives.iter_mut().find(|native| **native == old).expect("a replica is a native of its home") = new;
        }
        self.homes.swap(replica.index(), other.index());
        self.count_move(other);
    }

    fn count_move(&mut self, replica: ReplicaId) {
        let away = self.machine(replica).is_some() && !self.is_at_home(replica);
        self.moves += self.problem.kind(replica).move_cost * (i64::from(away) - i64::from(self.away.contains(replica)));
        self.away.set(replica, away);
    }

    pub fn open(&mut self, machine: MachineId) {
        self.fleet.set_open(self.problem, machine, true);
        self.review(machine);
    }

    /// Closes a machine that hosts nothing.
    pub fn close(&mut self, machine: MachineId) {
        self.fleet.set_open(self.problem, machine, false);
        self.review(machine);
    }

    pub fn close_idle(&mut self) {
        while let Some(machine) = self.idle.pop() {
            self.fleet.set_open(self.problem, machine, false);
        }
    }

    pub fn set_frame(&mut self, frame: &Frame) {
        let problem = self.problem;
        for (class, members) in problem.classes.entries() {
            let (before, after) = (self.frame.room(class).to_vec(), frame.room(class));
            for &machine in members.machines.iter().take_while(|_| before != after) {
                let excess = &mut self.excess[machine.index() * problem.resources..];
                excess.iter_mut().zip(before.iter().zip(after)).for_each(|(excess, (old, new))| *excess += old - new);
                self.review(machine);
            }
        }
        self.frame.clone_from(frame);
    }

    pub fn measure(&mut self, measure: &Measure) -> i64 {
        let problem = self.problem;
        match measure {
            Measure::Moves => self.moves,
            Measure::Penalty => self.rules.penalty + self.evaluation.penalty(),
            Measure::Cost => {
                self.fleet.cost - self.idle.iter().map(|&machine| problem.class(machine).cost).sum::<i64>()
            }
            Measure::MachineCount => (self.fleet.open.len() - self.idle.len()) as i64,
            Measure::Changes | Measure::Expression(_) => unreachable!("the graph has these"),
            Measure::Replicas(roles) => roles.iter().map(|role| i64::from(self.placed[role])).sum(),
            Measure::Peak(only) => self.peaks.highest(*only, |machine, resource| {
                let (class, room) = (problem.class(machine), self.frame.room(problem.class_of[machine])[resource]);
                let taken =
                    self.excess[machine.index() * problem.resources + resource] + room + class.overhead[resource];
                (if self.hosted[machine].is_empty() { 0 } else { taken }, class.usable[resource])
            }),
        }
    }

    pub fn score(&mut self) -> Score {
        let problem = self.problem;
        problem
            .model
            .goals
            .iter()
            .enumerate()
            .map(|(index, goal)| {
                self.evaluation.goal(index).unwrap_or_else(|| self.measure(&goal.measure)) * problem.sign(index)
            })
            .collect()
    }

    pub fn load(&mut self, assignment: &Assignment) {
        for (replica, &machine) in assignment.machines.entries() {
            self.shift(replica, machine);
        }
        assignment.picks.entries().for_each(|(variable, &value)| self.pick(variable, value));
        self.close_idle();
    }
}

#[cfg(test)]
mod tests {
    use plan_models::{Model, Violation, verify};

    use super::*;

    const SPEC: &str = "
        machines:
          racked: {count: 5, resources: {cpu: 9, disk: 9}, labels: {rack: [x, y, z]}, cost: 3}
          loose: {count: 2, resources: {cpu: 5, disk: 9}, cost: 2}
        roles:
          a: {replicas: 4, needs: {cpu: 2}, prefer: [{spread: rack}, {apart: {machine: '*'}}, {where: loose}]}
          b: {replicas: 3, needs: {cpu: 1, disk: 3}, move_cost: 2, prefer: [{near: {rack: [a, b]}}, {within: rack}]}
          c: {replicas: 2, needs: {disk: 1}, max_per: {machine: 1}, prefer: {across: {rack: 2}, weight: 3}}
          agent: {replicas: each, needs: {cpu: 1}}
        rules:
          pair: {roles: [a, c], max_per: {rack: 1}, beside: [b, c], weight: 5}
        current: {a: [racked-1, racked-1, racked-2, loose-1], b: [racked-3, racked-4, racked-4]}
        minimize: [peak, peaks.disk, machine_count]";

    #[test]
    fn what_is_kept_up_to_date_equals_what_the_verifier_computes() {
        let model = Model::from_yaml(SPEC).unwrap();
        let problem = Problem::lower(&model).unwrap();
        let (mut state, mut rng) = (State::new(&problem, Frame::after(&problem, &[])), fastrand::Rng::with_seed(1));
        problem.replicas.ids().for_each(|replica| _ = state.shift(replica, Some(MachineId(0))));
        let mut valid = 0;
        for _ in 0..5000 {
            let (replica, to) = (rng.usize(..problem.replicas.len()).into(), rng.usize(..model.machines.len()).into());
            let (foreseen, change) = (state.price(replica, to), state.shift(replica, Some(to)));
            assert_eq!((foreseen.strain, foreseen.penalty), (change.strain, change.penalty));
            match verify(&model, &problem.placement(&state.assignment)) {
                Ok(values) => {
                    let score = state.score().into_iter().enumerate().map(|(goal, score)| problem.value(goal, score));
                    assert_eq!((state.violation_count(), score.collect::<Vec<_>>()), (0, values));
                    valid += 1;
                }
                Err(violations) => {
                    let overloaded = violations.iter().any(|violation| matches!(violation, Violation::Overload { .. }));
                    assert!(state.violation_count() > 0);
                    assert_eq!(overloaded, !state.overloaded.is_empty());
                }
            }
        }
        assert!(valid > 500);
    }
}
