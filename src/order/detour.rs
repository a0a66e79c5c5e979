//! Finds a machine where a replica can wait without getting in anyone's way.

use plan_models::{MachineId, Table};

use super::sequence::Sequencer;
use super::stock::Obstacle;
use super::transfer::Transfer;

/// Once some machine will do, this many more are looked at for a better one.
const LOOK_AHEAD: usize = 256;

/// The machines that may be looked at, for each job and machine and at the least, before the search gives up.
const PROBES_EACH: usize = 200;
const PROBES_AT_LEAST: usize = 1_000_000;

pub(super) struct Detours {
    /// The jobs that end on each machine.
    arrivals: Table<MachineId, Vec<usize>>,
    /// Where the last search ended. Going on from there spreads the detours, so that they can run side by side.
    cursor: usize,
    probes_left: usize,
}

impl Detours {
    pub fn new(sequencer: &Sequencer) -> Self {
        let machines = sequencer.fleet.model.machines.len();
        let mut arrivals: Table<MachineId, Vec<usize>> = vec![Vec::new(); machines].into();
        for (position, job) in sequencer.jobs.iter().enumerate() {
            if let Some(machine) = job.rest.to.filter(|_| !job.rest.is_update()) {
                arrivals[machine].push(position);
            }
        }
        Self { arrivals, cursor: 0, probes_left: PROBES_AT_LEAST + PROBES_EACH * (machines + sequencer.jobs.len()) }
    }

    /// Best is a machine that keeps room for all that is bound for it, and then one that needs no preparing.
    pub fn find(&mut self, sequencer: &mut Sequencer, rest: Transfer, obstacle: Option<Obstacle>) -> Option<MachineId> {
        let count = self.arrivals.len();
        let (mut best, mut end) = (None, count.min(self.probes_left));
        let mut probes = 0;
        while probes < end {
            let machine = MachineId::from((self.cursor + probes) % count);
            probes += 1;
            let fleet = &mut *sequencer.fleet;
            if !fleet.can_go(rest, machine) || !obstacle.is_none_or(|obstacle| obstacle.is_eased_by(&fleet.effects)) {
                continue;
            }
            let spare = !fleet.in_use[machine] && self.arrivals[machine].is_empty();
            let rank = (self.crowds_out(sequencer, &rest, machine), spare);
            if best.is_none_or(|(least, _)| rank < least) {
                best = Some((rank, machine));
                end = if rank == (false, false) { 0 } else { end.min(probes + LOOK_AHEAD) };
            }
        }
        self.probes_left -= probes;
        let (_, machine) = best?;
        self.cursor = machine.index() + 1;
        Some(machine)
    }

    fn crowds_out(&self, sequencer: &Sequencer, guest: &Transfer, machine: MachineId) -> bool {
        let fleet = &*sequencer.fleet;
        let expected =
            self.arrivals[machine].iter().map(|&job| &sequencer.jobs[job].rest).filter(|rest| !rest.is_idle());
        fleet.arriving_needs(guest).iter().enumerate().any(|(resource, &need)| {
            let wanted: i64 = expected.clone().map(|rest| fleet.arriving_needs(rest)[resource]).sum();
            need > 0 && fleet.levels.get(fleet.room(machine, resource)) < need + wanted
        })
    }
}
