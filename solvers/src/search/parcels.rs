//! The best trade between two machines, where each gives a parcel of none, one or two replicas. All pairs of parcels
//! are priced at once in vector registers; this is where the search spends its time.

use fastrand::Rng;
use multiversion::multiversion;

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
    /// Lists the parcels of `self.replicas`: none, each alone, and all pairs or else `pairs` random ones.
    pub fn list(&mut self, problem: &Problem, weights: &Weights, pairs: usize, rng: &mut Rng) {
        let count = self.replicas.len() as u8;
        self.needs.clear();
        self.needs.resize(problem.resources, 0.0);
        for &replica in &self.replicas {
            self.needs.extend(weights.needs(problem.replicas[replica].kind).iter().copied());
        }
        self.slots.clear();
        self.slots.extend((0..=count).map(|slot| [slot, 0]));
        if usize::from(count) * usize::from(count.saturating_sub(1)) / 2 <= pairs {
            self.slots.extend((2..=count).flat_map(|first| (1..first).map(move |second| [first, second])));
        } else {
            self.slots.extend((0..pairs).map(|_| {
                let (first, other) = (rng.u8(1..=count), rng.u8(1..count));
                [first, other + u8::from(other >= first)]
            }));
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
        60 + ((self.needs.len() + self.tolls.len()) * taken.slots.len()) as u64 / 2
    }

    /// The lowest weighted overflow plus tolls that a trade leaves, with the parcel given and the one taken.
    /// `pressures` has the source's and the partner's for each resource.
    pub fn best(&mut self, taken: &Parcels, pressures: &[[Pressure; 2]]) -> (f32, usize, usize) {
        dispatch(self, taken, pressures)
    }

    #[inline(always)]
    fn best_of(&mut self, taken: &Parcels, pressures: &[[Pressure; 2]]) -> (f32, usize, usize) {
        let resources = pressures.len();
        self.returns.resize(taken.slots.len() * (resources + 1), 0.0);
        for (row, &slots) in self.returns.chunks_exact_mut(resources + 1).zip(&taken.slots) {
            (0..resources).for_each(|resource| row[resource] = taken.need(slots, resource, resources));
            row[resources] = taken.toll(slots);
        }
        let positive = |value: f32| if value > 0.0 { value } else { 0.0 };
        let (mut lowest, mut choices) = ([BARRED; LANES], [0_u32; LANES]);
        for (group, tolls) in self.tolls.iter().enumerate() {
            let needs = &self.needs[group * resources..][..resources];
            for (choice, row) in (group as u32 * 256..).zip(self.returns.chunks_exact(resources + 1)) {
                let mut total: Lanes = std::array::from_fn(|lane| tolls[lane] + row[resources]);
                for ((need, returned), [source, partner]) in needs.iter().zip(row).zip(pressures) {
                    for lane in 0..LANES {
                        let net = need[lane] - returned;
                        total[lane] += source.weight * positive(source.excess - net)
                            + partner.weight * positive(partner.excess + net);
                    }
                }
                for lane in 0..LANES {
                    let lower = total[lane] < lowest[lane];
                    choices[lane] = if lower { choice } else { choices[lane] };
                    lowest[lane] = if lower { total[lane] } else { lowest[lane] };
                }
            }
        }
        let lane = (1..LANES).fold(0, |best, lane| if lowest[lane] < lowest[best] { lane } else { best });
        (lowest[lane], choices[lane] as usize / 256 * LANES + lane, choices[lane] as usize % 256)
    }
}

/// Compiled for wide registers too, and for the usual numbers of resources, whose loops then unroll. Each version does
/// the same operations in the same order, so results do not depend on the processor.
#[multiversion(targets("x86_64+avx2"))]
fn dispatch(scan: &mut Scan, taken: &Parcels, pressures: &[[Pressure; 2]]) -> (f32, usize, usize) {
    match *pressures {
        [a, b] => scan.best_of(taken, &[a, b]),
        [a, b, c] => scan.best_of(taken, &[a, b, c]),
        _ => scan.best_of(taken, pressures),
    }
}
