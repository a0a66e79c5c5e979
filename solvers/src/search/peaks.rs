//! The highest share taken of each resource, brought up to date only when it is asked for.

use plan_models::{MachineId, ResourceId};

use super::id_set::IdSet;

/// Stands for every share above 100%.
const OVERFULL: usize = 101;

#[derive(Clone)]
pub struct Peaks {
    pub stale: IdSet<MachineId>,
    /// By machine, then resource.
    percents: Vec<u8>,
    /// For each resource, how many machines have each percentage.
    histograms: Vec<[u32; OVERFULL + 1]>,
}

impl Peaks {
    pub fn new(machines: usize, resources: usize) -> Self {
        let mut histogram = [0; OVERFULL + 1];
        histogram[0] = machines as u32;
        Self {
            stale: IdSet::new(machines),
            percents: vec![0; machines * resources],
            histograms: vec![histogram; resources],
        }
    }

    /// `share` gives what a machine has taken of a resource, and out of how much.
    pub fn highest(&mut self, only: Option<ResourceId>, share: impl Fn(MachineId, usize) -> (i64, i64)) -> i64 {
        let resources = self.histograms.len();
        while let Some(machine) = self.stale.pop() {
            for (resource, histogram) in self.histograms.iter_mut().enumerate() {
                let percent = match share(machine, resource) {
                    (0, _) => 0,
                    (taken, usable) if taken > usable => OVERFULL,
                    (taken, usable) => num_integer::div_ceil(100 * taken, usable) as usize,
                };
                let before =
                    std::mem::replace(&mut self.percents[machine.index() * resources + resource], percent as u8);
                histogram[usize::from(before)] -= 1;
                histogram[percent] += 1;
            }
        }
        let wanted =
            self.histograms.iter().enumerate().filter(|&(index, _)| only.is_none_or(|only| only.index() == index));
        wanted.filter_map(|(_, histogram)| histogram.iter().rposition(|&machines| machines > 0)).max().unwrap_or(0)
            as i64
    }
}
