//! A walk among whole fleets, as numbers of machines per class. Where few fleets are both cheap enough and large
//! enough, those differ in more machines than any one swap changes.

use std::cmp::Reverse;

use plan_models::{MachineId, Measure, Table};
use smallvec::SmallVec;

use super::id_set::pick;
use super::kicks::Reach;
use super::{Aim, Search};
use crate::bound::{Cover, Demand};
use crate::problem::ClassId;

/// What a row costs that is just met, and what each machine that it lacks adds.
const JUST_MET: f32 = 10.0;
const LACKING: f32 = 60.0;
const TEMPERATURE: f32 = 12.0;
/// What a typical machine's replicas are worth if they can stay at home.
const HOME_WORTH: f32 = 60.0;

struct Walk<'w> {
    cover: &'w Cover,
    /// By class, then row; a machine of the first fleet supplies 1 on average.
    supplies: Vec<f32>,
    slack: Vec<f32>,
    counts: Table<ClassId, i64>,
    stock: Table<ClassId, i64>,
    /// Per class, what its first, second and further machines are worth; empty if nothing.
    appeals: Table<ClassId, Vec<f32>>,
    appeal: f32,
}

impl Search<'_> {
    pub(super) fn refleet(&mut self, aim: &Aim) -> Option<Reach> {
        let most = self.state.measure(&Measure::Cost) - 1;
        let deserted = self.change_fleet(&aim.cover, &Measure::Cost, most, false)?;
        self.evacuate(deserted);
        self.allowance.0 = most;
        Some(Reach::Global)
    }

    /// Opens the machines of another fleet whose `measure` is at `most`, and returns those that it does without.
    pub(super) fn change_fleet(
        &mut self,
        cover: &Cover,
        measure: &Measure,
        most: i64,
        homeward: bool,
    ) -> Option<Vec<MachineId>> {
        let problem = self.problem;
        let price = |class| if *measure == Measure::Cost { problem.classes[class].cost } else { 1 };
        let mut walk = Walk::new(self, cover, homeward);
        let steps = 100 << self.rng.u8(..if homeward { 3 } else { 7 });
        self.work +=
            (steps * (100 + 6 * cover.rows.len()) + 3 * walk.supplies.len() + 10 * problem.class_of.len()) as u64;
        let counts = walk.run(&mut self.rng, &price, most, steps)?;
        let (mut opened, mut deserted) = (Vec::new(), Vec::new());
        for (class, &count) in counts.entries() {
            let (open, count) = (self.state.fleet.open_in(class), count as usize);
            let mut machines = if count > open.len() { self.state.fleet.spare_in(class) } else { open }.to_vec();
            machines.sort_by_cached_key(|&machine| {
                let hosted = &self.state.hosted[machine];
                let is_tied = hosted.iter().any(|&replica| !self.may_move(replica));
                Reverse((is_tied, self.state.natives[machine].len(), hosted.len()))
            });
            match count.checked_sub(open.len()) {
                Some(more) => opened.extend(machines.into_iter().take(more)),
                None => deserted.extend(machines.into_iter().skip(count)),
            }
        }
        deserted.iter().flat_map(|&machine| &self.state.hosted[machine]).all(|&it| self.may_move(it)).then_some(())?;
        opened.into_iter().for_each(|machine| self.state.open(machine));
        Some(deserted)
    }
}

impl<'w> Walk<'w> {
    fn new(search: &mut Search, cover: &'w Cover, homeward: bool) -> Self {
        let (problem, state, rng) = (search.problem, &search.state, &mut search.rng);
        let counts: Table<ClassId, i64> =
            problem.classes.ids().map(|it| state.fleet.open_in(it).len() as i64).collect();
        let grain = |row: &Demand| {
            let supplied: f64 =
                row.supply.iter().zip(counts.iter()).map(|(&each, &count)| each as f64 * count as f64).sum();
            (supplied / state.fleet.open.len().max(1) as f64).max(1e-3)
        };
        let grains: Vec<f64> = cover.rows.iter().map(grain).collect();
        let rows = || cover.rows.iter().zip(&grains);
        let supplies =
            counts.ids().flat_map(|class| rows().map(move |(row, grain)| (row.supply[class] as f64 / grain) as f32));
        let worth = HOME_WORTH * state.fleet.open.len() as f32 / problem.replicas.len().max(1) as f32;
        let appeals = problem.classes.iter().map(|class| {
            let natives =
                class.machines.iter().filter(|_| homeward).map(|&machine| state.natives[machine].len() as f32);
            let mut appeals: Vec<_> = natives.map(|natives| natives * worth * (0.8 + 0.4 * rng.f32())).collect();
            appeals.sort_by(|a, b| b.total_cmp(a));
            appeals
        });
        Self {
            cover,
            supplies: supplies.collect(),
            slack: rows()
                .map(|(row, grain)| (state.fleet.open.len() as f64 - row.amount as f64 / grain) as f32)
                .collect(),
            appeals: appeals.collect(),
            counts,
            appeal: 0.0,
            stock: problem.classes.iter().map(|class| class.machines.len() as i64).collect(),
        }
    }

    fn run(
        &mut self,
        rng: &mut fastrand::Rng,
        price: &dyn Fn(ClassId) -> i64,
        most: i64,
        steps: usize,
    ) -> Option<Table<ClassId, i64>> {
        let start = self.counts.clone();
        let useful: Vec<_> =
            start.ids().filter(|&class| self.supplies_of(class).iter().any(|&each| each > 0.0)).collect();
        let mut members: Vec<ClassId> =
            start.entries().flat_map(|(class, &count)| (0..count).map(move |_| class)).collect();
        let mut left = most - members.iter().map(|&class| price(class)).sum::<i64>();
        let (mut energy, mut best) = (f32::MAX, (f32::MAX, None));
        for _ in 0..steps {
            let (mut dropped, kept) = (SmallVec::<[ClassId; 4]>::new(), left);
            for _ in 0..[1, 1, 2, 2, 3][rng.usize(..5)] {
                let at = rng.usize(..members.len().max(1));
                if members.get(at).is_some_and(|&class| self.counts[class] > self.cover.counts[class].0) {
                    dropped.push(members.swap_remove(at));
                    self.add(dropped[dropped.len() - 1], -1);
                }
            }
            left += dropped.iter().map(|&class| price(class)).sum::<i64>();
            let first_added = members.len();
            for _ in 0..10 {
                // Half of the time a class that has proven useful, as a catalogue holds mostly poor ones.
                let class = pick(rng, &members).filter(|_| rng.bool()).or_else(|| pick(rng, &useful))?;
                if price(class) <= left && self.counts[class] < self.stock[class] {
                    left -= price(class);
                    members.push(class);
                    self.add(class, 1);
                }
            }
            let (after, is_met) = if left < 0 { (f32::MAX, false) } else { self.energy() };
            if is_met && after < best.0 && self.counts != start {
                best = (after, Some(self.counts.clone()));
            }
            if after <= energy - TEMPERATURE * (1.0 - rng.f32()).ln() {
                energy = after;
            } else {
                members.drain(first_added..).for_each(|class| self.add(class, -1));
                dropped.iter().for_each(|&class| self.add(class, 1));
                members.extend(dropped);
                left = kept;
            }
        }
        best.1
    }

    fn supplies_of(&self, class: ClassId) -> &[f32] {
        &self.supplies[class.index() * self.slack.len()..][..self.slack.len()]
    }

    fn add(&mut self, class: ClassId, step: i64) {
        let rank = self.counts[class] + step.min(0);
        self.counts[class] += step;
        self.appeal += step as f32 * self.appeals[class].get(rank as usize).unwrap_or(&0.0);
        let supplies = &self.supplies[class.index() * self.slack.len()..];
        self.slack.iter_mut().zip(supplies).for_each(|(slack, supply)| *slack += step as f32 * supply);
    }

    /// Lower for a fleet that is easier to pack or keeps more at home; and whether it meets every row.
    fn energy(&self) -> (f32, bool) {
        const ROUNDING: f32 = 1e-3;
        let of_row = |(&slack, row): (&f32, &Demand)| match (slack < -ROUNDING, row.wants_slack) {
            (true, _) => JUST_MET - LACKING * slack,
            (false, true) => 1.0 / (slack + 1.0 / JUST_MET),
            (false, false) => 0.0,
        };
        let energy: f32 = self.slack.iter().zip(&self.cover.rows).map(of_row).sum();
        (energy - self.appeal, self.slack.iter().all(|&slack| slack >= -ROUNDING))
    }
}
