//! Kicks that save moves, by sending replicas back to where they run now.

use plan_models::{MachineId, Measure};

use super::id_set::{pick, scatter};
use super::kicks::Reach;
use super::{Aim, Search};
use crate::problem::ReplicaId;

/// Swapping a whole machine takes a long repair, so it is tried only now and then.
const REOPEN_CHANCE: f32 = 0.2;
/// Of a restart.
const OTHER_FLEET_CHANCE: f32 = 0.7;
/// The least work without a gain before a restart.
const WAIT_PER_REPLICA: u64 = 30_000;

impl Search<'_> {
    /// Repair then moves again only what it has to, the cheapest first.
    pub(super) fn send_all_home(&mut self) -> Option<Reach> {
        let deserted = if self.failures.is_multiple_of(2) { self.prefer_homes() } else { Vec::new() };
        Some(self.go_home_without(deserted))
    }

    /// Whether the goal is fewer moves, and those have not fallen for longer than it took to bring them here.
    pub(super) fn is_stale(&self, aim: &Aim) -> bool {
        let (began, gained) = self.descent;
        let wait = gained - began + WAIT_PER_REPLICA * self.problem.replicas.len() as u64;
        self.problem.minimised(aim.goal) == Some(&Measure::Moves) && self.work - gained > wait
    }

    /// Sends all home, on another fleet if the earlier goals leave a choice.
    pub(super) fn restart(&mut self, aim: &Aim) -> Option<Reach> {
        self.descent = (self.work, self.work);
        let limits = [(Measure::Cost, self.frame.cost), (Measure::MachineCount, self.frame.machine_count)];
        let limit =
            limits.into_iter().find(|&(_, most)| most < i64::MAX).filter(|_| self.rng.f32() < OTHER_FLEET_CHANCE);
        let deserted = limit.and_then(|(measure, most)| self.change_fleet(&aim.cover, &measure, most, true));
        Some(self.go_home_without(deserted.unwrap_or_default()))
    }

    fn go_home_without(&mut self, deserted: Vec<MachineId>) -> Reach {
        let away = self.state.away.to_vec();
        away.into_iter().for_each(|replica| self.go_home(replica));
        self.evacuate(deserted);
        Reach::Global
    }

    /// Opens closed machines that more replicas call home than like ones in use, and returns those.
    fn prefer_homes(&mut self) -> Vec<MachineId> {
        let (problem, state) = (self.problem, &self.state);
        let likeness = |machine: MachineId| (problem.class(machine).cost, &problem.class(machine).usable);
        let can_leave = |machine: MachineId| state.hosted[machine].iter().all(|&replica| self.may_move(replica));
        let natives = |machine: MachineId| {
            state.natives[machine].iter().filter(|&&native| problem.admits(problem.kind(native), machine)).count()
        };
        let mut machines: Vec<_> = problem
            .class_of
            .ids()
            .filter(
                |&machine| if state.fleet.open.contains(machine) { can_leave(machine) } else { natives(machine) > 0 },
            )
            .collect();
        machines.sort_by_cached_key(|&machine| (likeness(machine), std::cmp::Reverse(natives(machine))));
        let mut swaps = Vec::new();
        for alike in machines.chunk_by(|&a, &b| likeness(a) == likeness(b)) {
            let closed = alike.iter().filter(|&&machine| !state.fleet.open.contains(machine));
            let open = alike.iter().rev().filter(|&&machine| state.fleet.open.contains(machine));
            swaps.extend(closed.zip(open).take_while(|&(&closed, &open)| natives(closed) > natives(open)));
        }
        self.work += 30 * problem.replicas.len() as u64;
        swaps
            .into_iter()
            .map(|(&closed, &open)| {
                self.state.open(closed);
                open
            })
            .collect()
    }

    pub(super) fn send_home(&mut self) -> Option<Reach> {
        let replica = pick(&mut self.rng, &self.state.away)?;
        let (home, host) = (self.state.homes[replica]?, self.state.machine(replica)?);
        if !self.problem.admits(self.problem.kind(replica), home) {
            return None;
        }
        if self.opening_toll(home).is_none() {
            return self.reopen(home, host);
        }
        self.shift(replica, Some(home));
        self.restrained = Some(replica);
        for _ in 0..self.rng.usize(..3) {
            let absent =
                scatter(&mut self.rng, &self.state.natives[home], 32).find(|&native| self.state.away.contains(native));
            absent.into_iter().for_each(|native| self.go_home(native));
        }
        Some(Reach::Local)
    }

    fn go_home(&mut self, replica: ReplicaId) {
        let kind = self.problem.kind(replica);
        let home = self.state.homes[replica]
            .filter(|&home| self.state.fleet.open.contains(home) && self.problem.admits(kind, home));
        if home.is_some() {
            self.shift(replica, home);
        }
    }

    /// Takes `home` back into the fleet in place of a machine that keeps fewer replicas at home.
    fn reopen(&mut self, home: MachineId, host: MachineId) -> Option<Reach> {
        let (problem, state) = (self.problem, &self.state);
        let over_budget = state.fleet.cost + problem.class(home).cost - self.allowance.0;
        let kept =
            |machine: MachineId| state.hosted[machine].iter().filter(|&&replica| state.is_at_home(replica)).count();
        let candidates = scatter(&mut self.rng, &state.fleet.open, 8).chain([host]);
        let rival = candidates
            .filter(|&machine| (over_budget..=problem.class(home).cost).contains(&problem.class(machine).cost))
            .min_by_key(|&machine| kept(machine))?;
        self.work += 500;
        let hopeless = kept(rival) > state.natives[home].len() + self.rng.usize(..3);
        if hopeless
            || self.rng.f32() > REOPEN_CHANCE
            || !state.hosted[rival].iter().all(|&replica| self.may_move(replica))
        {
            return None;
        }
        self.state.open(home);
        self.last_opened = Some(home);
        for native in self.state.natives[home].clone() {
            if self.state.machine(native).is_some() {
                self.go_home(native);
            }
        }
        self.evacuate([rival]);
        Some(Reach::Local)
    }
}
