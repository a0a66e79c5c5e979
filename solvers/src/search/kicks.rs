//! Kicks: changes that improve a goal and may break anything else. Repair then has a while to make them stand.

use plan_models::{MachineId, Measure, ResourceId, RoleId};

use super::id_set::{pick, scatter};
use super::parcels::BARRED;
use super::repair::Blame;
use super::tactics::Tactic;
use super::{Aim, Search};
use crate::bound::Cover;
use crate::graph::{Cause, Linear};
use crate::problem::ReplicaId;

/// How much a kick asks for, and so how long its repair may take.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// A few replicas.
    Local,
    /// The whole fleet gets tighter.
    Global,
}

impl Search<'_> {
    /// None if it leaves nothing to repair.
    pub(super) fn kick(&mut self, aim: &Aim, tactic: Tactic) -> Option<Reach> {
        self.work += 200;
        let (problem, goal) = (self.problem, &self.problem.model.goals[aim.goal]);
        let gap = self.accepted_score[aim.goal].saturating_sub(aim.bound);
        // An expression's gap says nothing of the measures that it reads, so those step by their own size.
        let step_in = |search: &mut Self, measure: &Measure| {
            let gap = if *measure == goal.measure { gap } else { search.state.measure(measure) / 8 };
            (gap as f64 * search.boldness).max(1.0) as i64
        };
        match tactic {
            Tactic::Cheapen | Tactic::Thin => {
                let measure = if tactic == Tactic::Thin { Measure::MachineCount } else { Measure::Cost };
                let step = step_in(self, &measure);
                self.shrink_fleet(aim, measure, step)
            }
            Tactic::Cool(resource) => {
                let (step, peak) =
                    (step_in(self, &Measure::Peak(resource)), self.state.measure(&Measure::Peak(resource)));
                self.cool(resource, peak - step.min(peak / 4).max(1))
            }
            Tactic::Downsize => self.downsize(),
            Tactic::Anneal => {
                self.anneal(aim);
                None
            }
            Tactic::Sift => {
                self.sift(aim);
                None
            }
            Tactic::Nudge => self.nudge(&problem.graph.goals[aim.goal].as_ref()?.sum, !goal.maximize),
            Tactic::Grow => {
                let Measure::Replicas(roles) = &goal.measure else { return None };
                let step = step_in(self, &goal.measure);
                let has_scope = |&role: &RoleId| {
                    let range = problem.model.roles[role].replicas;
                    self.state.placed[role] != if goal.maximize { range.max } else { range.min }
                };
                let roles: Vec<_> =
                    scatter(&mut self.rng, &roles.0, usize::MAX).filter(has_scope).take(step as usize).collect();
                let each = (step as usize / roles.len().max(1)).min(u32::MAX as usize / 2) as u32;
                let changed = roles.into_iter().filter(|&role| self.rescale(role, goal.maximize, each)).count();
                (changed > 0).then_some(Reach::Global)
            }
            Tactic::Rescale => {
                let mut changed = false;
                for _ in 0..self.rng.u8(1..4) {
                    let (role, more) = (pick(&mut self.rng, &self.elastic)?, self.rng.bool());
                    let is_waiting = self.waiting.iter().any(|&replica| problem.kind(replica).role == role);
                    let by = if self.rng.bool() { 1 } else { self.rng.u32(1..=problem.model.roles[role].replicas.max) };
                    changed |= !is_waiting && self.rescale(role, more, by);
                }
                changed.then_some(Reach::Local)
            }
            Tactic::AllHome => self.send_all_home(),

            Tactic::Restart => self.restart(aim),
            Tactic::Ration => self.recall().then_some(Reach::Global),
            Tactic::Refleet => self.refleet(aim),
            Tactic::OneHome => self.send_home(),
            Tactic::MendPreference => self.mend_preference(),
            Tactic::Displace => self.displace(),
        }
    }

    fn shrink_fleet(&mut self, aim: &Aim, measure: Measure, saving: i64) -> Option<Reach> {
        let (problem, by_cost, before) = (self.problem, measure == Measure::Cost, self.state.measure(&measure));
        let swaps =
            self.cheaper_fleet(&aim.cover, &|class| if by_cost { problem.classes[class].cost } else { 1 }, saving)?;
        for &class in swaps.iter().flat_map(|swap| &swap.opened) {
            let spares = scatter(&mut self.rng, self.state.fleet.spare_in(class), 4);
            let spare =
                spares.max_by_key(|&machine| self.state.natives[machine].len()).expect("the swap counted the spares");
            self.state.open(spare);
            self.last_opened = Some(spare);
        }
        self.evacuate(swaps.into_iter().flat_map(|swap| swap.closed));
        if by_cost {
            self.allowance.0 = self.state.fleet.cost.max(before - saving);
        } else {
            self.allowance.1 = (self.state.fleet.open.len() as i64).max(before - saving);
        }
        Some(Reach::Global)
    }

    /// The cheaper machine may be too small by one replica, for which repair then looks for room.
    fn downsize(&mut self) -> Option<Reach> {
        let (problem, count) = (self.problem, self.rng.usize(1..=2));
        let machines: Vec<_> = scatter(&mut self.rng, &self.state.fleet.open, count).collect();
        let mut replicas: Vec<_> = machines.iter().flat_map(|&machine| &self.state.hosted[machine]).copied().collect();
        replicas.iter().all(|&replica| self.may_move(replica)).then_some(())?;
        if replicas.len() > 1 && self.rng.bool() {
            replicas.swap_remove(self.rng.usize(..replicas.len()));
        }
        let load: Vec<i64> = (0..problem.resources)
            .map(|r| replicas.iter().map(|&replica| problem.needs(problem.kind(replica))[r]).sum())
            .collect();
        let price: i64 = machines.iter().map(|&machine| problem.class(machine).cost).sum();
        let classes = &problem.sets[problem.kind(*replicas.first()?).set].classes;
        self.work += 10 * (classes.len() + replicas.len()) as u64;
        let spares = classes.iter().filter_map(|&class| self.state.fleet.spare_in(class).first().copied());
        let cheaper = spares.filter(|&spare| problem.class(spare).cost < price && self.state.has_room(spare, &load));
        let spare = cheaper.min_by_key(|&spare| problem.class(spare).cost)?;
        self.state.open(spare);
        for replica in replicas.into_iter().filter(|&replica| problem.admits(problem.kind(replica), spare)) {
            self.shift(replica, Some(spare));
        }
        self.evacuate(machines);
        self.allowance.0 = self.state.fleet.cost + price - problem.class(spare).cost - 1;
        Some(Reach::Local)
    }

    pub(super) fn evacuate(&mut self, machines: impl IntoIterator<Item = MachineId>) {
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

    fn cool(&mut self, resource: Option<ResourceId>, percent: i64) -> Option<Reach> {
        let frame = self.frame.with_peak(self.problem, resource, percent.max(0));
        self.work += 20 * (self.problem.class_of.len() + 10 * self.problem.kinds.len()) as u64;
        self.state.set_frame(&frame);
        self.reframed = true;
        self.provision(&Cover::new(self.problem, &frame));
        Some(Reach::Global)
    }

    /// Adds or retires the last replicas of `role`. False if it is at that end of its range.
    pub(super) fn rescale(&mut self, role: RoleId, more: bool, by: u32) -> bool {
        let (range, placed) = (self.problem.model.roles[role].replicas, self.state.placed[role]);
        let first = self.problem.replicas_of[role].start;
        let changed =
            if more { placed..(placed + by).min(range.max) } else { placed.saturating_sub(by).max(range.min)..placed };
        let replicas = changed.clone().map(|index| ReplicaId::from(first + index as usize));
        if more {
            self.waiting.extend(replicas.rev());
        } else {
            replicas.for_each(|replica| _ = self.shift(replica, None));
        }
        !changed.is_empty()
    }

    fn mend_preference(&mut self) -> Option<Reach> {
        let (bent, soft_constraints) = (&self.state.rules.bent, &self.problem.graph.penalty);
        if bent.is_empty() || (!soft_constraints.terms.is_empty() && self.rng.bool()) {
            return self.nudge(soft_constraints, true);
        }
        let (form, domain) = bent[self.rng.usize(..bent.len())];
        let blame = self.blame(form, domain).filter(|blame| self.may_move(blame.replica))?;
        self.relocate(&blame).then(|| self.restrain(blame.replica))
    }

    /// Changes something that feeds `sum`, so that it may get `lower` or else higher.
    fn nudge(&mut self, sum: &Linear, lower: bool) -> Option<Reach> {
        match self.state.evaluation.cause_of(sum, lower, &mut self.rng)? {
            Cause::Variable { variable, lower } => {
                let value = self.value_near(variable, lower);
                self.state.pick(variable, value);
                Some(Reach::Local)
            }
            Cause::Count { role, fewer } => self.rescale(role, !fewer, 1).then_some(Reach::Local),
            cause => {
                let blame = self.blame_cause(cause)?;
                self.relocate(&blame).then(|| self.restrain(blame.replica))
            }
        }
    }

    /// Moves a replica to the best of a few other machines, whether it has room or not.
    pub(super) fn relocate(&mut self, blame: &Blame) -> bool {
        let (kind, mut machines) = (self.problem.kind(blame.replica), Vec::new());
        match blame.toward {
            Some(toward) => machines.extend(scatter(&mut self.rng, toward, 16)),
            None => self.sample_open(kind, 16, &mut machines),
        }
        machines.extend((0..3).filter_map(|_| self.sample_spare(kind)).chain(kind.keeps));
        machines.retain(|&machine| Some(machine) != self.state.machine(blame.replica));
        let mut best = (BARRED, None);
        for machine in machines {
            let crowding = if self.state.has_room(machine, self.problem.needs(kind)) { 0.0 } else { 0.3 };
            let toll = self.rule_toll(blame.replica, machine) + crowding + self.opening_toll(machine).unwrap_or(BARRED);
            if toll < best.0 {
                best = (toll, Some(machine));
            }
        }
        best.1.inspect(|&machine| _ = self.shift(blame.replica, Some(machine))).is_some()
    }

    /// Moves any replica anywhere.
    fn displace(&mut self) -> Option<Reach> {
        let machine = pick(&mut self.rng, &self.state.fleet.open)?;
        let replica = pick(&mut self.rng, &self.state.hosted[machine]).filter(|&replica| self.may_move(replica))?;
        let target = self.destination(replica)?;
        self.shift(replica, Some(target));
        Some(self.restrain(replica))
    }

    fn restrain(&mut self, replica: ReplicaId) -> Reach {
        self.restrained = Some(replica);
        Reach::Local
    }
}
