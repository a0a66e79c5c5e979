//! Repair without overflow, for replicas so large that a machine holds only a few. Those without a machine push out
//! others of less worth, and gain in worth while they wait, so the awkward ones end up placed first.

use plan_models::MachineId;
use smallvec::SmallVec;

use super::Search;
use super::exchange::{Exchange, PAIRED};
use super::id_set::scatter;
use super::parcels::{BARRED, Pressure};
use crate::problem::ReplicaId;

/// What a replica gains by a step in which none finds a place, against 1 for the mean need of a resource.
const MOST_GAIN: f32 = 0.3;

/// How many machines it offers them to.
const WINDOW: usize = 50;

/// How many waiting replicas a step offers.
const MOST_OFFERED: usize = 6;

/// Makes any overflow cost more than all worth.
const NO_OVERFLOW: f32 = 1e15;

struct Ejection {
    loss: f32,
    machine: MachineId,
    arriving: SmallVec<[ReplicaId; 2]>,
    leaving: SmallVec<[ReplicaId; 2]>,
}

impl Search<'_> {
    pub(super) fn ejection_step(&mut self, exchange: &mut Exchange) {
        let Exchange { given, partners, scan, .. } = exchange;
        given.replicas.clear();
        given.replicas.extend(scatter(&mut self.rng, &self.waiting, MOST_OFFERED));
        given.list(self.problem, &self.weights, 4);
        scan.set_needs(given, self.problem.resources);
        partners.clear();
        self.sample_open(self.problem.kind(given.replicas[0]), WINDOW, partners);

        let mut best =
            Ejection { loss: 0.0, machine: MachineId(0), arriving: SmallVec::new(), leaving: SmallVec::new() };
        for position in 0..exchange.partners.len() {
            self.price_ejections(exchange, exchange.partners[position], &mut best);
        }
        self.waiting.retain(|replica| !best.arriving.contains(replica));
        for &replica in &best.leaving {
            self.shift(replica, None);
            self.waiting.push(replica);
        }
        for &replica in &best.arriving {
            self.shift(replica, Some(best.machine));
        }
        if best.arriving.is_empty() {
            for &replica in &exchange.given.replicas {
                self.worth[replica] += MOST_GAIN * self.rng.f32();
            }
        }
    }

    fn price_ejections(&mut self, exchange: &mut Exchange, machine: MachineId, best: &mut Ejection) {
        let Exchange { given, taken, scan, pressures, .. } = exchange;
        self.offer(taken, machine, None, PAIRED);
        for (parcels, sign) in [(&mut *given, -1.0), (&mut *taken, 1.0)] {
            parcels.tolls.clear();
            parcels.tolls.push(0.0);
            parcels.tolls.extend(parcels.replicas.iter().map(|&replica| sign * self.worth[replica]));
        }
        pressures.clear();
        pressures.extend(self.state.excess(machine).iter().map(|&excess| {
            [Pressure { excess: 0.0, weight: 0.0 }, Pressure { excess: excess as f32, weight: NO_OVERFLOW }]
        }));
        loop {
            scan.set_tolls(given);
            let (loss, give, take) = scan.best(taken, pressures);
            self.work += scan.work(taken);
            if loss >= best.loss || give == 0 {
                return;
            }
            let contents: SmallVec<[_; 2]> = given.contents(give).collect();
            if let Some(&(slot, _)) = contents.iter().find(|&&(_, replica)| self.rule_toll(replica, machine) > 0.0) {
                given.tolls[slot] = BARRED;
                continue;
            }
            let arriving = contents.into_iter().map(|(_, replica)| replica).collect();
            return *best = Ejection {
                loss,
                machine,
                arriving,
                leaving: taken.contents(take).map(|(_, replica)| replica).collect(),
            };
        }
    }
}
