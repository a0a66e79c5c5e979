//! Kicks: changes that improve a goal and may break anything else. Repair then has a while to make them stand.

use plan_models::{MachineId, Measure, ResourceId, RoleId};

use super::id_set::{pick, scatter};
use super::parcels::BARRED;
use super::{Aim, Search, knob};
use crate::bound::Cover;
use crate::problem::{ClassId, ReplicaId};

/// How much a kick asks for, and so how long its repair may take.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// A few replicas.
    Local,
    /// The whole fleet gets tighter.
    Global,
}

impl Search<'_> {
    /// None if it found nothing to try.
    pub(super) fn kick(&mut self, aim: &Aim) -> Option<Reach> {
        self.work += 200;
        let (problem, goal) = (self.problem, &self.problem.model.goals[aim.goal]);
        let value = self.accepted_score[aim.goal];
        let step = ((value.saturating_sub(aim.bound)) as f64 * self.boldness) as i64;
        match (&goal.measure, goal.maximize) {
            (Measure::Replicas(roles), more) => {
                let role = pick(&mut self.rng, &roles.0)?;
                self.rescale(role, more, step.clamp(1, 10_000) as u32)
            }
            _ if self.rng.u8(..16) == 0 && !self.elastic.is_empty() => {
                let (role, more) = (pick(&mut self.rng, &self.elastic)?, self.rng.bool());
                self.rescale(role, more, 1)
            }
            (Measure::Cost, false) => self.shrink_fleet(aim, &|class| problem.classes[class].cost, step.max(1)),
            (Measure::MachineCount, false) => self.shrink_fleet(aim, &|_| 1, step.max(1)),
            (&Measure::Peak(resource), false) => self.cool(aim, resource, value - step.max(1)),
            (Measure::Moves, false) => self.send_home(),
            (Measure::Penalty, false) if self.rng.u8(..8) > 0 => self.mend_preference(),
            _ => self.displace(),
        }
    }

    fn shrink_fleet(&mut self, aim: &Aim, price: &dyn Fn(ClassId) -> i64, saving: i64) -> Option<Reach> {
        let swaps = self.cheaper_fleet(&aim.cover, price, saving)?;
        for &class in swaps.iter().flat_map(|swap| &swap.opened) {
            let spares = scatter(&mut self.rng, self.state.fleet.spare_in(class), 4);
            let spare =
                spares.max_by_key(|&machine| self.state.natives[machine].len()).expect("the swap counted the spares");
            self.state.open(spare);
            self.last_opened = Some(spare);
        }
        self.evacuate(swaps.into_iter().flat_map(|swap| swap.closed));
        let score = self.accepted_score[aim.goal];
        match self.problem.minimised(aim.goal) {
            Some(Measure::Cost) => self.allowance.0 = self.state.fleet.cost.max(score - saving),
            _ => self.allowance.1 = (self.state.fleet.open.len() as i64).max(score - saving),
        }
        Some(Reach::Global)
    }

    fn evacuate(&mut self, machines: impl IntoIterator<Item = MachineId>) {
        let mut evicted = Vec::new();
        for machine in machines {
            while let Some(&replica) = self.state.hosted[machine].last() {
                self.shift(replica, None);
                evicted.push(replica);
            }
            self.state.close(machine);
        }
        self.queue(evicted);
    }

    fn cool(&mut self, aim: &Aim, resource: Option<ResourceId>, percent: i64) -> Option<Reach> {
        let frame = aim.frame.with_peak(self.problem, resource, percent.max(0));
        self.work += 20 * (self.problem.class_of.len() + 10 * self.problem.kinds.len()) as u64;
        self.state.set_frame(&frame);
        self.provision(&Cover::new(self.problem, &frame));
        Some(Reach::Global)
    }

    /// Adds or retires the last replicas of `role`.
    pub(super) fn rescale(&mut self, role: RoleId, more: bool, by: u32) -> Option<Reach> {
        let (range, placed) = (self.problem.model.roles[role].replicas, self.state.placed[role]);
        let first = self.problem.replicas_of[role].start;
        let changed =
            if more { placed..(placed + by).min(range.max) } else { placed.saturating_sub(by).max(range.min)..placed };
        let replicas = changed.clone().map(|index| ReplicaId::from(first + index as usize));
        if more {
            self.queue(replicas);
        } else {
            replicas.for_each(|replica| _ = self.shift(replica, None));
        }
        (!changed.is_empty()).then_some(if by > 1 || self.rng.u8(..8) == 0 { Reach::Global } else { Reach::Local })
    }

    fn send_home(&mut self) -> Option<Reach> {
        if std::mem::take(&mut self.fresh) || self.rng.f32() * (self.state.away.len() as f32) < knob!("restart", 0.002)
        {
            let away = self.state.away.to_vec();
            for replica in away {
                self.go_home(replica);
            }
            return Some(Reach::Global);
        }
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
        for _ in 0..(knob!("more", 3.0) * self.rng.f32()) as usize {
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
            || self.rng.f32() > knob!("reopen", 0.2)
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

    fn mend_preference(&mut self) -> Option<Reach> {
        let bent = &self.state.rules.bent;
        let (form, domain) = *bent.get_index(self.rng.usize(..bent.len().max(1)))?;
        let blame = self.blame(form, domain).filter(|blame| self.may_move(blame.replica))?;
        let (kind, mut machines) = (self.problem.kind(blame.replica), Vec::new());
        match blame.toward {
            Some(toward) => machines.extend(scatter(&mut self.rng, toward, 16)),
            None => self.sample_open(kind, 16, &mut machines),
        }
        machines.extend((0..3).filter_map(|_| self.sample_spare(kind)).chain(kind.keeps));
        let mut best = (BARRED, None);
        for machine in machines
            .into_iter()
            .filter(|&machine| Some(machine) != self.state.machine(blame.replica))
            .collect::<Vec<_>>()
        {
            let crowding = if self.state.has_room(machine, self.problem.needs(kind)) { 0.0 } else { 0.3 };
            let toll = self.rule_toll(blame.replica, machine) + crowding + self.opening_toll(machine).unwrap_or(BARRED);
            if toll < best.0 {
                best = (toll, Some(machine));
            }
        }
        self.force(blame.replica, best.1?)
    }

    /// Moves any replica anywhere.
    fn displace(&mut self) -> Option<Reach> {
        let machine = pick(&mut self.rng, &self.state.fleet.open)?;
        let replica = pick(&mut self.rng, &self.state.hosted[machine]).filter(|&replica| self.may_move(replica))?;
        let kind = self.problem.kind(replica);
        let class = pick(&mut self.rng, &self.problem.sets[kind.set].classes)?;
        let target = pick(&mut self.rng, &self.problem.classes[class].machines)?;
        self.opening_toll(target)?;
        self.force(replica, target)
    }

    fn force(&mut self, replica: ReplicaId, machine: MachineId) -> Option<Reach> {
        self.shift(replica, Some(machine));
        self.restrained = Some(replica);
        Some(Reach::Local)
    }
}
