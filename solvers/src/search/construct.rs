//! Places replicas that have no machine, largest first, each where its needs match the room best.

use std::cmp::Reverse;

use plan_models::{MachineId, Measure, Table};

use super::Search;
use super::id_set::scatter;
use super::parcels::BARRED;
use crate::bound::{Cover, cheapest_fleet};
use crate::problem::{ClassId, ReplicaId, Shape};

/// The first fleet has this much of what the cover asks for.
const MARGIN: f64 = 1.01;

/// How many open machines a replica looks at first, and how many more if none of those will do.
const SAMPLES: [usize; 2] = [24, 600];

struct Candidate {
    machine: MachineId,
    /// Overflow and what the rules say.
    toll: f32,
}

impl Search<'_> {
    /// Opens the machines that `cover` calls for besides those that are open, with a little to spare.
    pub(super) fn provision(&mut self, cover: &Cover) {
        let (problem, fleet) = (self.problem, &self.state.fleet);
        let range = |class| (fleet.open_in(class).len() as i64, problem.classes[class].machines.len() as i64);
        let counts: Table<ClassId, _> = problem.classes.ids().map(range).collect();
        if cover.rows.iter().all(|row| row.shortfall(|class| counts[class].0) == 0) {
            return;
        }
        let by_count = problem.model.goals.iter().find_map(|goal| match goal.measure {
            Measure::MachineCount => Some(true),
            Measure::Cost => Some(false),
            _ => None,
        });
        let price = |class| if by_count == Some(true) { 1 } else { problem.classes[class].cost };
        self.work += crate::clock::MILLISECOND / 2;
        let wanted = cheapest_fleet(cover, &counts, price, MARGIN);
        for class in problem.classes.ids() {
            let helps = cover.rows.iter().any(|row| row.supply[class] > 0);
            let wanted = wanted.as_ref().map_or(if helps { counts[class].1 } else { 0 }, |wanted| wanted[class]);
            for _ in counts[class].0..wanted {
                let spare = self.state.fleet.spare_in(class)[0];
                if self.opening_toll(spare).is_some() {
                    self.state.open(spare);
                }
            }
        }
    }

    /// Queues `replicas` to be placed.
    pub(super) fn queue(&mut self, replicas: impl IntoIterator<Item = ReplicaId>) {
        let problem = self.problem;
        self.waiting.extend(replicas);
        self.waiting.sort_by_cached_key(|&replica| {
            let (id, kind) = (problem.replicas[replica].kind, problem.kind(replica));
            let follows = problem.forms_of(kind.role).take(16).any(|form| matches!(form.shape, Shape::Near));
            let confined = 4 * problem.sets[kind.set].machine_count < self.state.fleet.open.len();
            let crowds =
                8 * kind.replicas.len() > problem.most_per_machine[kind.role] as usize * self.state.fleet.open.len();
            // The last is placed first. Sizes are not negative, so their bits are in their order.
            (confined, !follows, crowds && kind.replicas.len() > 16, self.weights.sizes[id].to_bits(), Reverse(replica))
        });
    }

    /// Puts `replica` on the best machine that it finds, even if none is good. False if no machine may take it.
    pub(super) fn place(&mut self, replica: ReplicaId) -> bool {
        let kind = self.problem.kind(replica);
        let mut best = Candidate { machine: MachineId(0), toll: BARRED };
        let mut machines = std::mem::take(&mut self.scratch);
        // What the rules want to gain from this replica, such as a domain that a spread has left short.
        let hopeful = self
            .problem
            .forms_of(kind.role)
            .take(16)
            .any(|form| form.weight.is_some() || form.shape.rewards_arrivals());
        let mut settled = false;
        for count in SAMPLES {
            machines.clear();
            machines.extend(kind.keeps.into_iter().chain(self.last_opened));
            self.sample_open(kind, count, &mut machines);
            settled = self.consider(replica, &mut machines, hopeful, &mut best);
            if settled || count >= self.state.fleet.open.len() {
                break;
            }
        }
        if !settled {
            self.consider_spares(replica, &mut best);
        }
        self.scratch = machines;
        if best.toll >= BARRED {
            return false;
        }
        if !self.state.fleet.open.contains(best.machine) {
            self.last_opened = Some(best.machine);
        }
        self.shift(replica, Some(best.machine));
        true
    }

    /// Looks at `machines` from the best match down. True if one has room and breaks no rule.
    fn consider(
        &mut self,
        replica: ReplicaId,
        machines: &mut [MachineId],
        hopeful: bool,
        best: &mut Candidate,
    ) -> bool {
        let needs = self.weights.needs(self.problem.replicas[replica].kind);
        let mut ranked = std::mem::take(&mut self.ranked);
        ranked.clear();
        ranked.extend(machines.iter().map(|&machine| {
            let (mut overflow, mut affinity) = (0.0, 0.0);
            for ((&excess, need), base) in self.state.excess(machine).iter().zip(needs).zip(&self.weights.base) {
                let left = -(excess as f32) * base;
                overflow += (need * base - left.max(0.0)).max(0.0);
                affinity += need * base * left;
            }
            (if overflow > 0.0 { overflow } else { -affinity }, machine)
        }));
        self.work += 20 * ranked.len() as u64;
        let (mut settled, mut patience) = (false, if hopeful { 6 } else { 0 });
        while let Some(position) = (0..ranked.len()).min_by(|&a, &b| ranked[a].0.total_cmp(&ranked[b].0)) {
            let (rank, machine) = ranked.swap_remove(position);
            self.work += ranked.len() as u64;
            if rank > 0.0 && (settled || rank >= best.toll + f32::from(u8::from(hopeful))) {
                break;
            }
            let toll = rank.max(0.0)
                + self.toll_below(replica, machine, best.toll - rank.max(0.0))
                + self.opening_toll(machine).unwrap_or(BARRED);
            if toll < best.toll {
                *best = Candidate { machine, toll };
            }
            settled |= rank <= 0.0 && toll <= 0.0;
            patience -= i32::from(settled);
            if patience < 0 || (settled && best.toll < 0.0) {
                break;
            }
        }
        self.ranked = ranked;
        settled
    }

    /// A machine is opened wherever that avoids a violation; which one depends on how cheaply it carries such replicas.
    fn consider_spares(&mut self, replica: ReplicaId, best: &mut Candidate) {
        let (problem, kind) = (self.problem, self.problem.kind(replica));
        let mut chosen = None;
        for class in scatter(&mut self.rng, &problem.sets[kind.set].classes, usize::MAX) {
            self.work += 10;
            let Some(&machine) = self.state.fleet.spare_in(class).first() else { continue };
            let Some(opening) = self.opening_toll(machine) else { continue };
            let fits = self.state.has_room(machine, problem.needs(kind));
            if !fits && best.toll < BARRED {
                continue;
            }
            let room = self.state.frame.room(class).iter().zip(&self.weights.base).zip(problem.needs(kind));
            let capacity =
                room.filter(|(_, need)| **need > 0).map(|((&room, base), _)| room as f32 * base).fold(1e9, f32::min);
            let toll = self.rule_toll(replica, machine) + if fits { 0.0 } else { 1e3 };
            let rank = (toll, opening / capacity.max(1e-9));
            if toll < best.toll && chosen.is_none_or(|(_, lowest)| rank < lowest) {
                chosen = Some((machine, rank));
            }
        }
        if let Some((machine, (toll, _))) = chosen {
            *best = Candidate { machine, toll };
        }
    }
}
