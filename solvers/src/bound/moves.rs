//! The fewest moves: what may not stay, what overflows its machine or a limit, and what closed machines must shed.

use plan_models::{MachineId, Table};
use rustc_hash::FxHashMap;

use super::Cover;
use super::knapsack::{Piece, fill, improve_blend};
use crate::exact::Budget;
use crate::exact::milp::{self, Relaxation};
use crate::problem::{Frame, Kind, Problem};
use crate::program::{Program, Sum};

pub fn fewest(problem: &Problem, frame: &Frame, cover: &Cover, budget: Option<&Budget>) -> i64 {
    let shed = |machine| match to_fit(problem, frame, machine) {
        roughly @ 1.. if budget.is_some_and(|it| !it.clock.has_ended()) => {
            roughly.max(to_fit_whole(problem, frame, machine))
        }
        roughly => roughly,
    };
    let shed: Table<MachineId, i64> = problem.natives.ids().map(shed).collect();
    let fleet_is_limited = frame.cost < i64::MAX || frame.machine_count < i64::MAX;
    let closing =
        budget.filter(|_| fleet_is_limited).and_then(|budget| to_shrink(problem, frame, cover, &shed, budget));
    problem.forced_moves() + shed.iter().sum::<i64>().max(to_keep_limits(problem)).max(closing.unwrap_or(0))
}

/// Whether the replicas that stay within `frame` are too much for some machine.
pub fn anchors_overflow(problem: &Problem, frame: &Frame) -> bool {
    problem.natives.entries().any(|(machine, natives)| {
        let anchored = natives.iter().filter(|&&native| problem.anchor(frame, native).is_some());
        let overflows = |(resource, &room): (usize, &i64)| {
            anchored.clone().map(|&native| problem.needs(problem.kind(native))[resource]).sum::<i64>() > room
        };
        anchored.clone().next().is_some() && frame.room(problem.class_of[machine]).iter().enumerate().any(overflows)
    })
}

/// The kind of each needed replica that runs on `machine` and may stay.
fn stayers<'p>(problem: &'p Problem, machine: MachineId) -> impl Iterator<Item = &'p Kind> + Clone {
    let kinds = problem.natives[machine].iter().map(|&native| problem.kind(native));
    kinds.filter(move |kind| !kind.optional && problem.admits(kind, machine))
}

/// The cheapest way to shed each resource's excess, with fractions of a replica allowed.
fn to_fit(problem: &Problem, frame: &Frame, machine: MachineId) -> i64 {
    let for_resource = |(resource, &room): (usize, &i64)| {
        let need = |kind: &Kind| i128::from(problem.needs(kind)[resource]);
        let mut excess = stayers(problem, machine).map(need).sum::<i128>() - i128::from(room);
        let mut kinds: Vec<_> = stayers(problem, machine).filter(|kind| excess > 0 && need(kind) > 0).collect();
        kinds.sort_by(|a, b| (i128::from(a.move_cost) * need(b)).cmp(&(i128::from(b.move_cost) * need(a))));
        let mut paid = 0;
        for kind in kinds {
            let taken = excess.min(need(kind));
            paid += num_integer::div_ceil(taken * i128::from(kind.move_cost), need(kind));
            excess -= taken;
        }
        paid as i64
    };
    frame.room(problem.class_of[machine]).iter().enumerate().map(for_resource).max().unwrap_or(0)
}

/// The same with whole replicas, and all resources at once.
fn to_fit_whole(problem: &Problem, frame: &Frame, machine: MachineId) -> i64 {
    const NODES: u64 = 1_000;
    let room = frame.room(problem.class_of[machine]);
    let piece = |kind: &Kind| Piece { needs: problem.needs(kind), worth: kind.move_cost, most: 1, id: 0 };
    let pieces: Vec<_> = stayers(problem, machine).map(piece).filter(|piece| piece.worth > 0).collect();
    let mut blend = vec![1.0 / room.len() as f64; room.len()];
    let all: i64 = pieces.iter().map(|piece| piece.worth).sum();
    if room.iter().any(|&room| room < 0) {
        return all;
    }
    improve_blend(&pieces, room, &mut blend, 0);
    all - fill(&pieces, room, &blend, 0, NODES).bound
}

/// Each role's worst limit of its own; different roles need different moves.
fn to_keep_limits(problem: &Problem) -> i64 {
    let mut held = FxHashMap::<u32, i64>::default();
    let mut for_role = |role| {
        let own = problem.forms_of(role).filter(|form| problem.tallies[form.own].roles.0.len() == 1);
        let over = own.filter_map(|form| {
            let most = form.hard_limit()?;
            for replica in problem.replica_ids(role) {
                let kind = problem.kind(replica);
                let home = problem.replicas[replica].home.filter(|&home| !kind.optional && problem.admits(kind, home));
                home.into_iter()
                    .for_each(|home| *held.entry(problem.partition(form).domain_of[home]).or_default() += 1);
            }
            Some(std::mem::take(&mut held).values().map(|count| (count - most).max(0)).sum::<i64>())
        });
        over.max().unwrap_or(0) * problem.model.roles[role].move_cost
    };
    problem.model.roles.ids().map(&mut for_role).sum()
}

/// A machine that is closed sheds everything, and the others must still meet the cover.
fn to_shrink(
    problem: &Problem,
    frame: &Frame,
    cover: &Cover,
    shed: &Table<MachineId, i64>,
    budget: &Budget,
) -> Option<i64> {
    let (mut program, mut moves) = (Program::default(), Sum::default());
    let mut used = Table::default();
    for (id, class) in problem.classes.entries() {
        let (mut count, mut idle) = (Sum::default(), cover.counts[id].1);
        for &machine in class.machines.iter().filter(|&&machine| !problem.natives[machine].is_empty()) {
            let all: i64 = stayers(problem, machine).map(|kind| kind.move_cost).sum();
            let kept = program.variable(0, 1);
            moves += kept.clone() * (shed[machine] - all) + all;
            count += kept;
            idle -= 1;
        }
        used.push(count + program.variable(0, idle.max(0)));
    }
    let total = |each: &dyn Fn(_) -> i64| -> Sum {
        problem.classes.ids().map(|class| Sum::clone(&used[class]) * each(class)).sum()
    };
    cover.rows.iter().for_each(|row| program.at_most(row.amount, total(&|class| row.supply[class])));
    program.at_most(total(&|class| problem.classes[class].cost), frame.cost);
    program.at_most(total(&|_| 1), frame.machine_count);
    match milp::relax(&program, &moves.merged(), budget) {
        Relaxation::Solved { bound, .. } => Some(bound),
        Relaxation::Infeasible | Relaxation::Unknown => None,
    }
}
