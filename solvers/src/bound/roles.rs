//! Counting one role or one rule at a time.

use plan_models::{MachineId, RoleId, RoleSet};
use rustc_hash::FxHashMap;

use crate::problem::{Form, Frame, Problem, Shape, fitting};

/// Of one spread, as each is looked at on its own.
const MOST_DOMAINS: usize = 64;

pub fn one_that_cannot_fit(problem: &Problem, frame: &Frame) -> Option<RoleId> {
    let falls_short =
        |role| most_replicas_up_to(problem, frame, role, needed(problem, role), |_| true) < needed(problem, role);
    problem.model.roles.ids().find(|&role| falls_short(role) || lacks_room_for_a_share(problem, frame, role))
}

/// Whether some domain cannot hold its part of a spread. With a fixed total, the limit on the others shows that.
fn lacks_room_for_a_share(problem: &Problem, frame: &Frame, role: RoleId) -> bool {
    let open = problem.forms_of(role).filter(|form| matches!(form.shape, Shape::Spread { .. }));
    open.filter(|form| !problem.partition(form).by_machine).any(|form| {
        let Some((_, least @ 1.., domains)) = problem.shares(form) else { return false };
        domains.iter().take(MOST_DOMAINS).any(|&domain| {
            let inside = |machine| problem.partition(form).domain_of[machine] == domain;
            most_replicas_up_to(problem, frame, role, least.into(), inside) < least.into()
        })
    })
}

pub fn some_rule_must_break(problem: &Problem) -> bool {
    problem.forms.iter().any(|form| form.weight.is_none() && least_violations(problem, form) > 0)
}

/// The most replicas of `roles` that fit, each role beside what the others need.
pub fn most_replicas(problem: &Problem, frame: &Frame, roles: &RoleSet) -> i64 {
    let model = problem.model;
    let spare = |resource: usize| {
        let room =
            |class| i128::from(frame.room(class)[resource].max(0)) * problem.classes[class].machines.len() as i128;
        let taken = |role| i128::from(model.roles[role].needs[resource]) * i128::from(needed(problem, role));
        problem.classes.ids().map(room).sum::<i128>() - model.roles.ids().map(taken).sum::<i128>()
    };
    let spares: Vec<_> = (0..if problem.has_all_machines() { problem.resources } else { 0 }).map(spare).collect();
    let of_role = |role| {
        let alone = most_replicas_up_to(problem, frame, role, model.roles[role].replicas.max.into(), |_| true);
        let more = spares
            .iter()
            .zip(&model.roles[role].needs)
            .filter_map(|(spare, &need)| spare.checked_div_euclid(need.into()));
        more.fold(alone, |most, more| (more + i128::from(needed(problem, role))).clamp(0, most.into()) as i64)
    };
    roles.iter().map(of_role).sum()
}

pub fn least_penalty(problem: &Problem) -> i64 {
    problem.forms.iter().filter_map(|form| Some(form.weight? * least_violations(problem, form))).sum()
}

fn needed(problem: &Problem, role: RoleId) -> i64 {
    problem.model.roles[role].replicas.min.into()
}

/// The most replicas of `role` that fit on the classes `inside` with nothing else there, or `enough` if that is less.
fn most_replicas_up_to(
    problem: &Problem,
    frame: &Frame,
    role: RoleId,
    enough: i64,
    inside: impl Fn(MachineId) -> bool,
) -> i64 {
    let kinds = || problem.kinds_of(role).map(|kind| &problem.kinds[kind]);
    let kept: i64 = kinds().filter(|kind| kind.keeps.is_some()).map(|kind| kind.replicas.len() as i64).sum();
    let Some(set) = kinds().map(|kind| &problem.sets[kind.set]).max_by_key(|set| set.classes.len()) else { return 0 };
    let by_label = problem.forms_of(role).filter(|form| !problem.partition(form).by_machine);
    let limits = by_label.filter_map(|form| Some((Some(problem.partition(form)), form.hard_limit()?)));
    let within = |(partition, limit): (Option<&crate::problem::Partition>, i64)| {
        let (mut total, mut held) = (kept, FxHashMap::<u32, i64>::default());
        for &id in
            set.classes.iter().filter(|&&id| inside(problem.classes[id].machines[0])).take_while(|_| enough > kept)
        {
            let class = &problem.classes[id];
            let each = fitting(&problem.model.roles[role].needs, frame.room(id)).min(problem.most_per_machine[role]);
            let machines = if class.endless { enough } else { class.machines.len() as i64 };
            let held = held.entry(partition.map_or(0, |partition| partition.domain_of[class.machines[0]])).or_default();
            let added = (each * machines).min(limit - *held);
            *held += added;
            total += added;
            if total >= enough {
                break;
            }
        }
        total.min(enough)
    };
    limits.chain([(None, i64::MAX)]).map(within).fold(enough, i64::min)
}

/// The violations that the numbers of replicas and domains alone force.
fn least_violations(problem: &Problem, form: &Form) -> i64 {
    let (tally, partition) = (&problem.tallies[form.own], problem.partition(form));
    let replicas: i64 = tally.roles.iter().map(|role| needed(problem, role)).sum();
    let unlimited = partition.by_machine && !problem.has_all_machines();
    let domains = if unlimited { i64::from(u32::MAX) } else { partition.unlabelled().into() };
    let least = match form.shape {
        Shape::AtMost(most) => replicas - i64::from(most).saturating_mul(domains),
        Shape::Across(least) => i64::from(least) - domains.min(tally.size.into()),
        Shape::Near if form.others.is_some_and(|others| problem.tallies[others].size == 0) => replicas,
        _ => 0,
    };
    least.max(0)
}
