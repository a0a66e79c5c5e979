//! Chooses a cheaper fleet that still has a chance: machines to close and classes to open, judged by the cover alone.

use plan_models::{MachineId, Table};
use smallvec::SmallVec;

use super::Search;
use super::id_set::pick;
use crate::bound::Cover;
use crate::problem::ClassId;

/// Each swap is the best of a random number of samples, so that attempts differ.
const MOST_SAMPLES: usize = 600;

const SIDEWAYS_CHANCE: f32 = 0.3;

/// A change of fleet.
#[derive(Clone, Default)]
pub struct Swap {
    pub closed: SmallVec<[MachineId; 3]>,
    pub opened: SmallVec<[ClassId; 3]>,
}

/// The fleet after the swaps chosen so far.
struct Draft<'d> {
    cover: &'d Cover,
    /// Per row, supply less demand, as a share of the demand.
    slack: Vec<f64>,
    /// Per row, about what one machine supplies, in the same unit.
    grain: Vec<f64>,
    /// The classes that supply anything.
    useful: Vec<ClassId>,
    opened: Table<ClassId, usize>,
    closed: rustc_hash::FxHashSet<MachineId>,
}

impl Search<'_> {
    /// Swaps that lower the fleet's `price` by up to `saving`, and at least a little.
    pub(super) fn cheaper_fleet(
        &mut self,
        cover: &Cover,
        price: &dyn Fn(ClassId) -> i64,
        saving: i64,
    ) -> Option<Vec<Swap>> {
        let mut draft = self.draft(cover);
        let (mut swaps, mut saved) = (Vec::new(), 0);
        let alike = self.problem.classes.len() == 1;
        // A first step sideways reaches fleets that no single swap does.
        if !alike && self.rng.f32() < SIDEWAYS_CHANCE {
            let swap = self.random_swap(&draft).filter(|swap| draft.ease_after(self, swap).is_some());
            saved += swap.iter().map(|swap| self.saving(swap, price)).sum::<i64>();
            swaps.extend(swap.inspect(|swap| draft.apply(self, swap)));
        }
        while saved < saving {
            let ease = draft.ease_after(self, &Swap::default()).unwrap_or(f64::MIN);
            let mut best: Option<(f64, Swap)> = None;
            for _ in 0..if alike { 4 } else { self.rng.usize(10..MOST_SAMPLES) } {
                self.work += 250;
                let Some(swap) = self.random_swap(&draft) else { continue };
                let gain = self.saving(&swap, price).min(saving - saved);
                let Some(after) = (gain > 0).then(|| draft.ease_after(self, &swap)).flatten() else { continue };
                self.work += 10 * cover.rows.len() as u64;
                let merit = if after > ease { (after - ease) * gain as f64 } else { (after - ease) / gain as f64 };
                if best.as_ref().is_none_or(|(highest, _)| merit > *highest) {
                    best = Some((merit, swap));
                }
            }
            let Some((_, swap)) = best else { break };
            saved += self.saving(&swap, price);
            draft.apply(self, &swap);
            swaps.push(swap);
        }
        (saved > 0).then_some(swaps)
    }

    fn draft<'d>(&mut self, cover: &'d Cover) -> Draft<'d> {
        let fleet = &self.state.fleet;
        let supplied = |row: &crate::bound::Demand| {
            row.supply.entries().map(|(class, &each)| each as f64 * fleet.open_in(class).len() as f64).sum::<f64>()
                / row.amount as f64
        };
        let slack: Vec<f64> = cover.rows.iter().map(|row| supplied(row) - 1.0).collect();
        let grain = slack.iter().map(|slack| (1.0 + slack) / fleet.open.len().max(1) as f64).collect();
        self.work += (cover.rows.len() * cover.counts.len()) as u64;
        let useful = cover.counts.ids().filter(|&class| cover.rows.iter().any(|row| row.supply[class] > 0)).collect();
        Draft { cover, slack, grain, useful, opened: vec![0; cover.counts.len()].into(), closed: Default::default() }
    }

    fn saving(&self, swap: &Swap, price: &dyn Fn(ClassId) -> i64) -> i64 {
        let closed: i64 = swap.closed.iter().map(|&machine| price(self.problem.class_of[machine])).sum();
        closed - swap.opened.iter().map(|&class| price(class)).sum::<i64>()
    }

    fn random_swap(&mut self, draft: &Draft) -> Option<Swap> {
        let mut swap = Swap::default();
        let several = self.problem.classes.len() > 1;
        for _ in 0..if several { [1, 1, 1, 2, 2, 3][self.rng.usize(..6)] } else { 1 } {
            let machine = pick(&mut self.rng, &self.state.fleet.open)?;
            let machine = self.easiest_to_empty(self.problem.class_of[machine], draft, &swap)?;
            swap.closed.push(machine);
        }
        for _ in 0..if several { self.rng.usize(..=(swap.closed.len() + 1).min(3)) } else { 0 } {
            // Half of the time a class that has proven useful, as a catalogue holds mostly poor ones.
            let class = match pick(&mut self.rng, &self.state.fleet.open) {
                Some(machine) if self.rng.bool() => self.problem.class_of[machine],
                _ => pick(&mut self.rng, &draft.useful)?,
            };
            let promised = draft.opened[class] + swap.opened.iter().filter(|&&opened| opened == class).count();
            let pointless = swap.closed.iter().any(|&machine| self.problem.class_of[machine] == class);
            if !pointless && self.state.fleet.spare_in(class).len() > promised {
                swap.opened.push(class);
            }
        }
        Some(swap)
    }

    fn easiest_to_empty(&mut self, class: ClassId, draft: &Draft, swap: &Swap) -> Option<MachineId> {
        let sample = super::id_set::scatter(&mut self.rng, self.state.fleet.open_in(class), 3);
        let free = sample.filter(|machine| !draft.closed.contains(machine) && !swap.closed.contains(machine));
        let room = |machine| {
            self.state
                .excess(machine)
                .iter()
                .zip(&self.weights.base)
                .map(|(&excess, base)| -excess as f32 * base)
                .sum::<f32>()
        };
        let easiest = free.max_by(|&a, &b| {
            let natives = |machine: MachineId| self.state.natives[machine].len();
            natives(b).cmp(&natives(a)).then(room(a).total_cmp(&room(b)))
        })?;
        let restrained = self.state.frame.frozen || self.restrains_some();
        (!restrained || self.state.hosted[easiest].iter().all(|&replica| self.may_move(replica))).then_some(easiest)
    }
}

impl Draft<'_> {
    fn slack_after(&self, search: &Search, swap: &Swap, row: usize) -> f64 {
        let demand = &self.cover.rows[row];
        let lost: f64 = swap.closed.iter().map(|&machine| demand.supply[search.problem.class_of[machine]] as f64).sum();
        let gained: f64 = swap.opened.iter().map(|&class| demand.supply[class] as f64).sum();
        self.slack[row] + (gained - lost) / demand.amount as f64
    }

    /// How easy the fleet looks to pack, which falls steeply as any resource runs short; none if a row is not met.
    fn ease_after(&self, search: &Search, swap: &Swap) -> Option<f64> {
        let mut ease = 0.0;
        for (row, demand) in self.cover.rows.iter().enumerate() {
            let slack = self.slack_after(search, swap, row);
            if slack < -1e-9 {
                return None;
            }
            if demand.wants_slack {
                ease -= 1.0 / (slack + 0.1 * self.grain[row] + 1e-6);
            }
        }
        Some(ease)
    }

    fn apply(&mut self, search: &Search, swap: &Swap) {
        self.slack = (0..self.slack.len()).map(|row| self.slack_after(search, swap, row)).collect();
        self.closed.extend(&swap.closed);
        swap.opened.iter().for_each(|&class| self.opened[class] += 1);
    }
}
