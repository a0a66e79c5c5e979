//! A proof, for a fleet of any size, that some replica which has to change never can.
//!
//! It is generous: a replica that could leave is taken out of the fleet altogether, which only makes room for others.
//! Those that are left when no more can be taken out never leave in any real deployment either, since the first of
//! them to do so would have had at least as much in its way.

use plan_models::{MachineId, Placement, Replica};

use super::fleet::Fleet;
use super::stock::Cause;
use super::transfer::{Phase, Transfer};

/// The machines that may be looked at before the proof is given up.
const MOST_PROBES: usize = 50_000_000;

/// The replicas that have to change and never can, and then those that are in their way and cannot leave either.
/// Empty if nothing is proven. `valid` says how many replicas each role has.
pub(super) fn blocked_for_ever(fleet: &mut Fleet, valid: &Placement) -> Vec<Replica> {
    let (doomed, others): (Vec<_>, Vec<_>) =
        frozen(fleet, valid).into_iter().partition(|job| has_to_change(fleet, job));
    let mut roles: Vec<_> = doomed.iter().map(|job| job.replica.role).collect();
    roles.dedup();
    let wanted = |machine| roles.iter().any(|&role| fleet.admits(role, machine));
    let in_the_way = others.iter().filter(|job| job.from.is_some_and(wanted));
    doomed.iter().chain(in_the_way).map(|job| job.replica).collect()
}

fn frozen(fleet: &mut Fleet, valid: &Placement) -> Vec<Transfer> {
    let jobs = fleet.set_out(valid);
    if fleet.is_overcautious() {
        fleet.levels.lift(Cause::Limit);
    }
    fleet.levels.lift(Cause::After);
    jobs.iter().filter(|job| job.from.is_none()).for_each(|job| grant(fleet, job));
    let mut frozen: Vec<_> = Transfer::direct(fleet.model, valid).filter(|job| job.from.is_some()).collect();
    let (mut probes, mut cursor) = (0, 0);
    loop {
        let before = frozen.len();
        frozen.retain(|job| {
            let leaves = probes > MOST_PROBES || can_leave(fleet, job, &mut cursor, &mut probes);
            if leaves {
                grant(fleet, &job.with_target(None));
            }
            !leaves
        });
        if frozen.len() == before {
            return frozen;
        }
    }
}

/// Gives what the transfer would give, and takes nothing.
fn grant(fleet: &mut Fleet, transfer: &Transfer) {
    fleet.weigh(transfer);
    for (stock, amount) in fleet.effects.gives() {
        fleet.levels.shift(stock, amount);
    }
}

/// An update in place counts as leaving, because it may free room.
fn can_leave(fleet: &mut Fleet, job: &Transfer, cursor: &mut usize, probes: &mut usize) -> bool {
    let update = job.with_target(job.from);
    if job.phase == Phase::Retiring || (job.phase == Phase::Launching && fleet.obstacle(&update).is_none()) {
        return true;
    }
    if fleet.is_pinned(job.replica.role) {
        return false;
    }
    let count = fleet.model.machines.len();
    fleet.obstacle(&job.with_target(None)).is_none()
        || (0..count).any(|_| {
            *probes += 1;
            let fits = fleet.can_go(*job, MachineId::from(*cursor));
            *cursor = (*cursor + usize::from(!fits)) % count;
            fits
        })
}

/// Whether no valid placement leaves the replica as it is, given that all frozen replicas stay.
fn has_to_change(fleet: &mut Fleet, job: &Transfer) -> bool {
    let Some(machine) = job.from else { return false };
    let state = &fleet.model.machines[machine];
    if job.phase == Phase::Launching || state.drain || state.down || !fleet.suits(job.replica.role, machine) {
        return true;
    }
    // What it holds is counted already, so it is at fault if a stock that it draws on is overdrawn.
    fleet.weigh(&Transfer { from: None, to: Some(machine), ..*job });
    fleet.effects.takes.iter_mut().for_each(|claim| claim.amount = 0);
    fleet.levels.obstacle(&fleet.effects).is_some()
}
