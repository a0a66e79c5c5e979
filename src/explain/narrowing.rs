//! In words: which requirement takes which machines from a role.

use plan_models::{MachineId, ResourceId, RoleId, RuleKind, Scope};

use super::phrases::{self, state};
use super::requirement::Requirement;
use super::scene::{Cut, Funnel, Scene};
use super::why::Wish;
use super::wording::{Reasoning, clash};
use crate::words::violations::{domain_name, scope_name};
use crate::words::{self, counted, plain};

/// A line for each of `roles` that may not use all machines.
pub(super) fn steps(scene: &Scene, roles: &[RoleId]) -> Vec<String> {
    let mut funnels: Vec<_> = roles.iter().map(|&role| scene.funnel(role)).filter(|it| !it.cuts.is_empty()).collect();
    // One that follows another's machines comes after it.
    funnels.sort_by_key(|funnel| depth(scene, funnel.role, roles.len()));
    let alike = |one: &Funnel, other: &Funnel| narrowing(scene, one) == narrowing(scene, other);
    let lines = funnels.chunk_by(alike).map(|funnels| {
        let who = phrases::roles(scene.model, &Vec::from_iter(funnels.iter().map(|funnel| funnel.role)));
        format!("for {who}{}", narrowing(scene, &funnels[0]))
    });
    lines.collect()
}

fn depth(scene: &Scene, role: RoleId, most: usize) -> usize {
    let leader = |&role: &RoleId| {
        scene.rules_of(role).find_map(|(_, rule)| match &rule.kind {
            RuleKind::Near { others, .. } => others.iter().next(),
            _ => None,
        })
    };
    std::iter::successors(Some(role), leader).take(most + 1).count()
}

/// ``, of 15 machines: `where` leaves 3 machines (big-1..3); then `down` leaves 2 machines (big-1..2)``
fn narrowing(scene: &Scene, funnel: &Funnel) -> String {
    let model = scene.model;
    let step = |(cut, left): &(Cut, Vec<MachineId>)| {
        let scope = if let Cut::Far(scope, _) | Cut::Taken(scope, _) = *cut { scope } else { Scope::Machine };
        let left = phrases::domains(model, scope, &scene.domains(scope, left));
        format!("{} leaves {left}", cause(scene, funnel.role, *cut))
    };
    let all = match model.machines.ids().any(|machine| scene.is_endless(machine)) {
        true => String::new(),
        false => format!(", of {}", counted(model.machines.len(), "machine")),
    };
    format!("{all}: {}", Vec::from_iter(funnel.cuts.iter().map(step)).join("; then "))
}

fn cause(scene: &Scene, role: RoleId, cut: Cut) -> String {
    let model = scene.model;
    match cut {
        Cut::Held => "`move: never`".into(),
        Cut::Where(rule) => match model.rules[rule].origin.path.as_slice() {
            [section, name, _] if section == "rules" => format!("the `where` of {}", plain(name)),
            _ => "`where`".into(),
        },
        Cut::Unlabelled(scope) => format!("having a {} label", scope_name(model, scope)),
        Cut::Only => "`only`".into(),
        Cut::Closed(closure) => format!("`{}`", closure.key()),
        Cut::TooSmall(resource) => {
            format!("room for {}", phrases::amount(model, resource, scene.need(role, resource).into()))
        }
        Cut::Far(scope, other) => format!("sharing a {} with {}", scope_name(model, scope), words::role(model, other)),
        Cut::Taken(scope, other) => {
            format!("sharing no {} with {}", scope_name(model, scope), words::role(model, other))
        }
    }
}

/// Why `wish` cannot be granted.
pub(super) fn refusal(scene: &Scene, Wish { role, machine }: Wish) -> Reasoning {
    let model = scene.model;
    let (who, place) = (words::role(model, role), words::machine(model, machine));
    let cut = scene.funnel(role).cuts.into_iter().find(|(_, left)| !left.contains(&machine));
    let domain = |scope| model.domain(scope, machine).map_or(place.clone(), |it| domain_name(model, scope, it));
    let because = match cut.map(|(cut, _)| cut) {
        _ if model.roles[role].replicas.max == 0 => format!("{who} has no replicas"),
        Some(Cut::Held) => format!("{who} runs elsewhere, and never moves"),
        Some(cut @ Cut::Where(_)) => format!("{} does not admit it", cause(scene, role, cut)),
        Some(Cut::Unlabelled(scope)) => {
            format!("{place} has no {} label, which a rule needs", scope_name(model, scope))
        }
        Some(Cut::Only) => phrases::statement(model, Requirement::Only(model.machines[machine].pool)),
        Some(Cut::Closed(closure)) => format!("{place} is {}", state(closure)),
        Some(Cut::TooSmall(resource)) => too_small(scene, role, resource, machine, &place),
        Some(Cut::Far(scope, other)) => format!("{} cannot run in {}", words::role(model, other), domain(scope)),
        Some(Cut::Taken(scope, other)) => format!("{} has to run in {}", words::role(model, other), domain(scope)),
        None => format!("with a replica there, {}", clash(scene)),
    };
    Reasoning::new(format!("{who} cannot run on {place}"), because)
}

fn too_small(scene: &Scene, role: RoleId, resource: ResourceId, machine: MachineId, place: &str) -> String {
    let need = phrases::amount(scene.model, resource, scene.need(role, resource).into());
    let room = phrases::quantity(scene.model, resource, scene.room(machine, resource).max(0).into());
    format!("a replica needs {need}, and {place} has room for {room}")
}

pub(super) fn nowhere(scene: &Scene, role: RoleId) -> Reasoning {
    let (model, cuts) = (scene.model, scene.funnel(role).cuts);
    let before = cuts.iter().rev().nth(1).map_or_else(|| model.machines.ids().collect(), |(_, left)| left.clone());
    let because = match cuts.last() {
        None => "the spec has no machines".into(),
        Some(&(Cut::TooSmall(resource), _)) => {
            let largest = *before.iter().rev().max_by_key(|&&it| scene.room(it, resource)).expect("a cut removes some");
            let name = phrases::machine_names(model, &[largest]);
            too_small(scene, role, resource, largest, &format!("the largest machine that it may use, {name},"))
        }
        Some(&(cut, _)) => {
            let last = if cuts.len() == 1 { "all" } else { "the remaining" };
            format!("{} rules out {last} {}", cause(scene, role, cut), phrases::machines(model, &before))
        }
    };
    Reasoning::new(format!("no machine can take {}", words::role(model, role)), because)
}
