//! Annealing in which machines may overflow and rules may break, at weights that rise for as long as they do. A large
//! replica can thus enter a full machine, and the small ones flow out afterwards.

use super::sieve::{Hardness, Sieve};
use super::sift::STEPS_PER_BATCH;
use super::{Aim, Search};

/// Searches take these in turn. The soft one reaches further, and the firm one is surer to end valid.
const TEMPERS: [Temper; 2] = [
    Temper { hardness: 0.05, temperatures: (0.1, 0.0003), toll: 15.0 },
    Temper { hardness: 0.005, temperatures: (0.05, 0.001), toll: 1.0 },
];
/// From this progress on no weight fades, and the melt ends once the state is valid.
const HARDENING: f64 = 0.85;
/// Here repair takes over what is still broken.
const END: f64 = 0.95;
/// The chance that the weights fade after a rise, which is about the share of them that are violated.
const LENIENCE: (f64, f64) = (0.25, 0.01);
/// The logarithm of what a weight would gain over a whole melt, however many steps that has.
const TOTAL_RISE: f64 = 200.0;
const LEAST_RISE: f64 = 0.03;

struct Temper {
    hardness: Hardness,
    /// In typical changes of the goal: at the start, and at the end.
    temperatures: (f64, f64),
    /// What leaving home costs a replica, in temperatures.
    toll: f32,
}

/// The time between two rises of the weights.
#[derive(Clone, Copy, Default)]
pub struct Melt {
    steps: usize,
    /// The aim's progress at its start, and how much that has lately gained from one to the next.
    progress: f64,
    pace: f64,
}

impl Search<'_> {
    /// False if this is not the time to melt. The state may be left invalid, until an attempt repairs it.
    pub(super) fn melt(&mut self, aim: &Aim) -> bool {
        let end = if self.melt.is_some() && self.state.violation_count() > 0 { END } else { HARDENING };
        let Some(mut sieve) = self.sieve.take_if(|_| aim.may_melt && aim.progress < end) else { return false };
        let temper = &TEMPERS[self.lane % TEMPERS.len()];
        let mut melt = self.melt.unwrap_or_else(|| {
            self.read_all(&mut sieve, temper.hardness);
            Melt::default()
        });
        (self.melt, self.kicked) = (Some(melt), None);
        let temperature = along(temper.temperatures, aim.progress) as f32;
        self.sift_batch(aim, &mut sieve, temperature, temper.toll * temperature);
        melt.steps += STEPS_PER_BATCH;
        if melt.steps >= 2 * self.problem.replicas.len() {
            let pace = 0.9 * melt.pace + 0.1 * (aim.progress - melt.progress).max(0.0);
            melt = Melt { steps: 0, progress: aim.progress, pace };
            self.reweigh(&mut sieve, melt);
        }
        (self.melt, self.sieve) = (Some(melt), Some(sieve));
        true
    }

    fn reweigh(&mut self, sieve: &mut Sieve, melt: Melt) {
        let factor = 1.0 + (TOTAL_RISE * melt.pace).clamp(LEAST_RISE, 1.0) as f32;
        self.weights.raise_all(&mut self.state, factor);
        if melt.progress < HARDENING && self.rng.f64() < along(LENIENCE, melt.progress) {
            self.weights.fade(&mut self.state, 1.0 / factor);
        }
        self.read_all(sieve, sieve.hardness);
    }
}

/// Geometrically from the first to the last.
fn along((first, last): (f64, f64), progress: f64) -> f64 {
    first * (last / first).powf(progress)
}
