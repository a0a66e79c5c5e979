//! What a placement comes to under the built-in rules and goals, counted from scratch. This is their definition, for
//! the verifier and for the expressions that read a goal.

pub(crate) mod rules;
mod violation;

pub use violation::{Closure, Violation};

use crate::{MachineId, Measure, Model, Placement, Replica, Role, RoleId, Table};

/// What each machine carries, per resource and with the `each` roles; none if it is not used.
pub type Loads = Table<MachineId, Option<Vec<i64>>>;

/// Where the replicas of each role are, if anywhere.
pub(crate) type Layout = Table<RoleId, Vec<Option<MachineId>>>;

pub(crate) fn layout(placement: &Placement) -> Layout {
    placement.machines.iter().map(|machines| machines.iter().copied().map(Some).collect()).collect()
}

/// Notes what the hard rules find, and returns the penalty of the soft ones.
pub(crate) fn check_rules(model: &Model, layout: &Layout, violations: &mut Vec<Violation>) -> i128 {
    let mut penalty = 0;
    for violation in rules::check(model, layout, model.rules.ids()) {
        match violation {
            Violation::Rule { rule, count, .. } if model.rules[rule].weight.is_some() => {
                penalty += i128::from(model.rules[rule].weight.unwrap_or(0)) * i128::from(count);
            }
            hard => violations.push(hard),
        }
    }
    penalty
}

pub(crate) fn rule_penalty(model: &Model, placement: &Placement) -> i128 {
    check_rules(model, &layout(placement), &mut Vec::new())
}

/// What `placement` takes of each resource on each machine.
pub fn loads(model: &Model, placement: &Placement) -> Loads {
    let roles = model.roles.iter().zip(placement.machines.iter());
    sum_loads(model, roles.flat_map(|(role, machines)| machines.iter().map(|&machine| (&role.needs[..], machine))))
}

pub(crate) fn sum_loads<'a>(model: &Model, replicas: impl Iterator<Item = (&'a [i64], MachineId)>) -> Loads {
    let mut loads: Loads = vec![None; model.machines.len()].into();
    for (needs, machine) in replicas {
        let load = loads[machine].get_or_insert_with(|| model.overhead(machine));
        load.iter_mut().zip(needs).for_each(|(sum, &need)| *sum = sum.saturating_add(need));
    }
    loads
}

pub(crate) fn replicas_of(layout: &Layout, role: RoleId) -> impl Iterator<Item = (Replica, MachineId)> + '_ {
    (0..).zip(&layout[role]).filter_map(move |(index, &machine)| Some((Replica { role, index }, machine?)))
}

pub(crate) fn replicas(layout: &Layout) -> impl Iterator<Item = (Replica, MachineId)> + '_ {
    layout.ids().flat_map(|role| replicas_of(layout, role))
}

pub(crate) fn used(loads: &Loads) -> impl Iterator<Item = (MachineId, &Vec<i64>)> {
    loads.entries().filter_map(|(machine, load)| Some((machine, load.as_ref()?)))
}

/// A measure's value in its own unit.
pub(crate) fn measured(model: &Model, measure: &Measure, placement: &Placement, loads: &Loads, penalty: i128) -> i128 {
    match measure {
        Measure::Moves => {
            let moved = |role: &Role, machines: &[MachineId]| {
                role.current.iter().zip(machines).filter(|&(from, to)| from.is_some_and(|from| from != *to)).count()
            };
            let roles = model.roles.iter().zip(placement.machines.iter());
            roles.map(|(role, machines)| i128::from(role.move_cost) * moved(role, machines) as i128).sum()
        }
        Measure::Penalty => penalty,
        Measure::Cost => used(loads).map(|(machine, _)| i128::from(model.pool_of(machine).cost)).sum(),
        Measure::MachineCount => used(loads).count() as i128,
        Measure::Peak(only) => {
            let shares = used(loads).flat_map(|(machine, load)| {
                let all = model.resources.ids().zip(load).zip(&model.pool_of(machine).usable);
                let counted = all.filter(|&((id, _), &usable)| usable > 0 && only.is_none_or(|only| only == id));
                counted.map(|((_, &load), &usable)| (100 * load as u128).div_ceil(usable as u128) as i128)
            });
            shares.max().unwrap_or(0)
        }
        Measure::Replicas(roles) => roles.iter().map(|role| placement.machines[role].len() as i128).sum(),
        Measure::Changes => {
            let earlier = |&(instance, open)| model.config.earlier_choice(instance, open);
            placement.choices.iter().filter(|&(key, now)| earlier(key).is_some_and(|it| it != now)).count() as i128
        }
        Measure::Expression(_) => unreachable!("an expression is evaluated, not counted"),
    }
}
