//! The best trade between two machines, where each gives a parcel of none, one or two replicas. All pairs of parcels
//! are priced at once in vector registers; this is where the search spends its time.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, u32x8};

use super::weights::Weights;
use crate::problem::{Problem, ReplicaId};

const LANES: usize = 8;
type Lanes = [f32; LANES];

/// Bars a replica from a trade; finite, so that sums stay numbers.
pub const BARRED: f32 = 1e30;

/// What one machine can give.
#[derive(Clone, Default)]
pub struct Parcels {
    /// Slot 0 is no replica, and slot n is the n-th of these.
    pub replicas: Vec<ReplicaId>,
    /// By slot: what its move costs besides overflow, as far as that is known.
    pub tolls: Vec<f32>,
    /// By slot, then resource.
    needs: Vec<f32>,
    pub slots: Vec<[u8; 2]>,
}

impl Parcels {
    /// Lists the parcels of `self.replicas`: none, each alone, and each pair among the first `paired`.
    pub fn list(&mut self, problem: &Problem, weights: &Weights, paired: u8) {
        let count = self.replicas.len() as u8;
        self.needs.clear();
        self.needs.resize(problem.resources, 0.0);
        for &replica in &self.replicas {
            self.needs.extend(weights.needs(problem.replicas[replica].kind).iter().copied());
        }
        self.slots.clear();
        self.slots.extend((0..=count).map(|slot| [slot, 0]));
        for first in 2..=count.min(paired) {
            self.slots.extend((1..first).map(|second| [first, second]));
        }
    }

    pub fn contents(&self, parcel: usize) -> impl Iterator<Item = (usize, ReplicaId)> + '_ {
        self.slots[parcel]
            .into_iter()
            .filter(|&slot| slot > 0)
            .map(|slot| (slot.into(), self.replicas[usize::from(slot) - 1]))
    }

    #[inline(always)]
    fn toll(&self, [first, second]: [u8; 2]) -> f32 {
        self.tolls[usize::from(first)] + self.tolls[usize::from(second)]
    }

    #[inline(always)]
    fn need(&self, [first, second]: [u8; 2], resource: usize, resources: usize) -> f32 {
        self.needs[usize::from(first) * resources + resource] + self.needs[usize::from(second) * resources + resource]
    }
}

/// One machine's excess of one resource, and the weight of its overflow.
#[derive(Clone, Copy)]
pub struct Pressure {
    pub excess: f32,
    pub weight: f32,
}

/// The source's parcels, laid out across the lanes.
#[derive(Clone, Default)]
pub struct Scan {
    /// By group of parcels, then resource.
    needs: Vec<Lanes>,
    tolls: Vec<Lanes>,
    /// The partner's parcels: each one's needs, then its toll.
    returns: Vec<f32>,
}

impl Scan {
    pub fn set_needs(&mut self, given: &Parcels, resources: usize) {
        self.needs.clear();
        for group in given.slots.chunks(LANES) {
            let need = |resource, lane| group.get(lane).map_or(0.0, |&slots| given.need(slots, resource, resources));
            self.needs.extend((0..resources).map(|resource| std::array::from_fn(|lane| need(resource, lane))));
        }
    }

    pub fn set_tolls(&mut self, given: &Parcels) {
        self.tolls.clear();
        let tolls =
            |group: &[[u8; 2]]| std::array::from_fn(|lane| group.get(lane).map_or(BARRED, |&slots| given.toll(slots)));
        self.tolls.extend(given.slots.chunks(LANES).map(tolls));
    }

    /// What [`Self::best`] takes.
    pub fn work(&self, taken: &Parcels) -> u64 {
        80 + ((self.needs.len() + self.tolls.len() + 4) * taken.slots.len()) as u64 / 2
    }

    /// The lowest weighted overflow plus tolls that a trade leaves, with the parcel given and the one taken.
    /// `pressures` has the source's and the partner's for each resource.
    pub fn best(&mut self, taken: &Parcels, pressures: &[[Pressure; 2]]) -> (f32, usize, usize) {
        // The usual numbers of resources get loops of their own, which unroll.
        dispatch!(Level::new(), simd => match *pressures {
            [a, b] => self.best_of(simd, taken, &[a, b]),
            [a, b, c] => self.best_of(simd, taken, &[a, b, c]),
            _ => self.best_of(simd, taken, pressures),
        })
    }

    /// Every instruction set does the same operations in the same order, so results do not depend on the processor.
    #[inline(always)]
    fn best_of<S: Simd>(&mut self, simd: S, taken: &Parcels, pressures: &[[Pressure; 2]]) -> (f32, usize, usize) {
        let resources = pressures.len();
        self.returns.resize(taken.slots.len() * (resources + 1), 0.0);
        for (row, &slots) in self.returns.chunks_exact_mut(resources + 1).zip(&taken.slots) {
            (0..resources).for_each(|resource| row[resource] = taken.need(slots, resource, resources));
            row[resources] = taken.toll(slots);
        }
        let zero = f32x8::splat(simd, 0.0);
        let (mut lowest, mut choices) = (f32x8::splat(simd, BARRED), u32x8::splat(simd, 0));
        for (group, tolls) in self.tolls.iter().enumerate() {
            let (needs, tolls) = (&self.needs[group * resources..][..resources], f32x8::from_slice(simd, tolls));
            for (choice, row) in (group as u32 * 256..).zip(self.returns.chunks_exact(resources + 1)) {
                let mut total = tolls + row[resources];
                for resource in 0..resources {
                    let ([source, partner], net) =
                        (pressures[resource], f32x8::from_slice(simd, &needs[resource]) - row[resource]);
                    total += (f32x8::splat(simd, source.excess) - net).max(zero) * source.weight
                        + (net + partner.excess).max(zero) * partner.weight;
                }
                choices = total.simd_lt(lowest).select(u32x8::splat(simd, choice), choices);
                lowest = total.min(lowest);
            }
        }
        let (lowest, choices): (Lanes, [u32; LANES]) = (lowest.into(), choices.into());
        let lane = (1..LANES).fold(0, |best, lane| if lowest[lane] < lowest[best] { lane } else { best });
        (lowest[lane], choices[lane] as usize / 256 * LANES + lane, choices[lane] as usize % 256)
    }
}
