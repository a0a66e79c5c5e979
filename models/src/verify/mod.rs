//! The plain verifier: it recounts everything from the model and a placement, and shares nothing with the solvers.

mod constraints;
mod recheck;

pub use recheck::Recheck;

use crate::expression::World;
use crate::recount::{Layout, Loads, check_rules, layout, loads, measured, replicas, rules, sum_loads, used};
use crate::{Closure, MachineId, Model, MoveMethod, Number, Placement, Replica, Role, Violation};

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

/// What runs now, if that is whole and meets the spec.
pub fn running_placement(model: &Model) -> Option<Placement> {
    let machines = model.roles.iter().map(|role| role.current.iter().copied().collect()).collect::<Option<_>>()?;
    let placement = Placement { machines, choices: World::before(model).choices() };
    verify(model, &placement).is_ok().then_some(placement)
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
    let before = role.home(replica.index as usize);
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
