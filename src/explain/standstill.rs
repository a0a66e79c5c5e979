//! In words: why replicas that have to change cannot begin to.

use plan_models::{MachineId, Replica, RoleId, Table};

use super::argument::MOST_ROLES;
use super::phrases;
use super::requirement::Requirement;
use super::scene::Scene;
use super::wording::Reasoning;
use crate::words;

const MOST_REPLICAS: usize = 4;

pub(super) fn reasoning(scene: &Scene, roles: &[RoleId]) -> Reasoning {
    let model = scene.model;
    let mut taken: Table<MachineId, Vec<i64>> = vec![vec![0; model.resources.len()]; model.machines.len()].into();
    let theirs: Vec<_> = model.running().filter(|(replica, _)| roles.binary_search(&replica.role).is_ok()).collect();
    for &(replica, machine) in &theirs {
        taken[machine].iter_mut().zip(&model.roles[replica.role].running_needs).for_each(|(sum, need)| *sum += need);
    }
    let mut by_role = theirs.chunk_by(|one, other| one.0.role == other.0.role).take(MOST_ROLES);
    let steps = by_role.by_ref().filter_map(|replicas| plight(scene, replicas, &taken)).take(MOST_REPLICAS).collect();
    let is_floor = |it: &&Requirement| matches!(it, Requirement::MinAvailable(_) | Requirement::Availability(_));
    let floors: Vec<_> = scene.requirements.iter().filter(is_floor).copied().collect();
    let because = match super::requirement::roles_of(model, &floors).as_slice() {
        [] => "every order of steps breaks a limit on the way".into(),
        held => format!(
            "a new copy has no place until an old one stops, and {} may not stop first",
            phrases::roles(model, held)
        ),
    };
    let claim = format!("a valid placement exists, but {} cannot get there safely", phrases::roles(model, roles));
    Reasoning { claim, because, steps }
}

/// One replica of a role for which no other machine has room now; by choice, one that cannot stay.
fn plight(scene: &Scene, replicas: &[(Replica, MachineId)], taken: &Table<MachineId, Vec<i64>>) -> Option<String> {
    let (model, role) = (scene.model, replicas[0].0.role);
    let machines = scene.funnel(role).machines;
    let displaced = replicas.iter().find(|(_, home)| machines.binary_search(home).is_err());
    let &(replica, home) = displaced.unwrap_or(&replicas[0]);
    let duty = if displaced.is_some() { "has to leave" } else { "runs on" };
    scene.resources.iter().find_map(|&resource| {
        let free = |&machine: &MachineId| scene.room(machine, resource) - taken[machine][resource.index()];
        let emptiest = machines.iter().rev().filter(|&&machine| machine != home).max_by_key(|machine| free(machine))?;
        (free(emptiest) < scene.need(role, resource)).then(|| {
            format!(
                "{} {duty} {} and needs {}; the most that is free where it may go is {}, on {}",
                words::replica(model, replica),
                words::machine(model, home),
                phrases::amount(model, resource, scene.need(role, resource).into()),
                phrases::quantity(model, resource, free(emptiest).max(0).into()),
                words::machine(model, *emptiest),
            )
        })
    })
}
