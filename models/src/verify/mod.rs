//! The plain verifier: it recounts everything from the model and a placement, and shares nothing with the solvers.

mod constraints;
mod recheck;
mod rules;
mod violation;

pub(crate) use constraints::penalty as constraint_penalty;
pub use recheck::Recheck;
pub use violation::{Closure, Violation};

use crate::{MachineId, Measure, Model, MoveMethod, Number, Placement, Replica, Role, RoleId, Table};

/// What each machine carries, per resource and with the `each` roles; none if it is not used.
pub type Loads = Table<MachineId, Option<Vec<i64>>>;

/// Where the replicas of each role are, if anywhere.
type Layout = Table<RoleId, Vec<Option<MachineId>>>;

/// The value of each goal, in real units, or all that the placement breaks.
pub fn verify(model: &Model, placement: &Placement) -> Result<Vec<Number>, Vec<Violation>> {
    let mut violations = check_shape(model, placement);
    if violations.iter().any(|violation| matches!(violation, Violation::Malformed)) {
        return Err(violations);
    }
    let loads = loads(model, placement);
    let layout = layout(placement);
    check_hosts(model, &layout, &loads, &mut violations);
    let penalty = check_rules(model, &layout, &mut violations);
    if !violations.is_empty() {
        return Err(violations);
    }
    if model.has_expressions() {
        return constraints::check(model, placement, penalty);
    }
    let value = |measure| model.unit(measure) * measured(model, measure, placement, &loads, penalty);
    Ok(model.goals.iter().map(|goal| value(&goal.measure)).collect())
}

fn layout(placement: &Placement) -> Layout {
    placement.machines.iter().map(|machines| machines.iter().copied().map(Some).collect()).collect()
}

/// Notes what the hard rules find, and returns the penalty of the soft ones.
fn check_rules(model: &Model, layout: &Layout, violations: &mut Vec<Violation>) -> i128 {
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

/// What the running replicas break, soft rules included. Missing replicas are no fault, and a rule none of whose
/// replicas runs is not judged.
pub fn audit(model: &Model) -> Vec<Violation> {
    let running = |role: &Role| role.current.iter().map(|place| place.filter(|&m| !model.machines[m].down)).collect();
    let layout: Layout = model.roles.iter().map(running).collect();
    let loads =
        sum_loads(model, replicas(&layout).map(|(r, machine)| (&model.roles[r.role].running_needs[..], machine)));
    let mut violations = Vec::new();
    check_hosts(model, &layout, &loads, &mut violations);
    violations.extend(rules::check(model, &layout, model.rules.ids()).into_iter().filter(
        |violation| match violation {
            Violation::Rule { replicas, .. } => !replicas.is_empty(),
            _ => true,
        },
    ));
    violations.extend(constraints::audit(model));
    violations
}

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

fn replicas_of(layout: &Layout, role: RoleId) -> impl Iterator<Item = (Replica, MachineId)> + '_ {
    (0..).zip(&layout[role]).filter_map(move |(index, &machine)| Some((Replica { role, index }, machine?)))
}

fn replicas(layout: &Layout) -> impl Iterator<Item = (Replica, MachineId)> + '_ {
    layout.ids().flat_map(|role| replicas_of(layout, role))
}

fn check_shape(model: &Model, placement: &Placement) -> Vec<Violation> {
    let unknown_machine = placement.machines.iter().flatten().any(|machine| machine.index() >= model.machines.len());
    if placement.machines.len() != model.roles.len() || unknown_machine {
        return vec![Violation::Malformed];
    }
    let counts = model.roles.entries().map(|(id, role)| (id, role.replicas, placement.machines[id].len() as u32));
    let wrong = counts.filter(|(_, wanted, placed)| !(wanted.min..=wanted.max).contains(placed));
    wrong.map(|(role, _, placed)| Violation::Count { role, placed }).collect()
}

/// Checks that each machine takes its replicas and has room for them.
fn check_hosts(model: &Model, layout: &Layout, loads: &Loads, violations: &mut Vec<Violation>) {
    replicas(layout).for_each(|(replica, machine)| check_admission(model, replica, machine, violations));
    used(loads).for_each(|(machine, load)| check_room(model, machine, load, violations));
}

fn check_admission(model: &Model, replica: Replica, machine: MachineId, violations: &mut Vec<Violation>) {
    let (role, host) = (&model.roles[replica.role], &model.machines[machine]);
    let before = role.current.get(replica.index as usize).copied().flatten();
    let is_new = before != Some(machine);
    let closures = [(host.down, Closure::Down), (host.drain, Closure::Drain), (host.cordon && is_new, Closure::Cordon)];
    if let Some(&(_, closure)) = closures.iter().find(|(applies, _)| *applies) {
        violations.push(Violation::Closed { replica, machine, closure });
    }
    if model.pool_of(machine).only.as_ref().is_some_and(|only| !only.contains(replica.role)) {
        violations.push(Violation::Only { replica, machine });
    }
    if let Some(from) = before.filter(|_| is_new && role.move_method == MoveMethod::Never) {
        violations.push(Violation::Pinned { replica, from, to: machine });
    }
}

fn check_room(model: &Model, machine: MachineId, load: &[i64], violations: &mut Vec<Violation>) {
    for ((resource, &load), &usable) in model.resources.ids().zip(load).zip(&model.pool_of(machine).usable) {
        if load > usable {
            violations.push(Violation::Overload { machine, resource, load, usable });
        }
    }
}

fn used(loads: &Loads) -> impl Iterator<Item = (MachineId, &Vec<i64>)> {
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
