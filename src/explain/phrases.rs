//! Each requirement, and the things that it is about, in the user's own words.

use plan_models::{Closure, ConstraintId, MachineId, Model, ResourceId, RoleId, RuleKind, Scope, Span, Spec, Supply};

use super::requirement::{Requirement, is_closed, roles_of};
use crate::words::violations::scope_name;
use crate::words::{self, counted, plain};

const MOST_NAMES: usize = 4;

/// One requirement of a conflict, as it is shown.
#[derive(Clone, Debug)]
pub struct Item {
    pub path: Vec<String>,
    /// The line to edit. Machines that only an earlier result has are drained without one.
    pub span: Option<Span>,
    pub text: String,
}

pub(super) fn items(spec: &Spec, model: &Model, requirements: &[Requirement]) -> Vec<Item> {
    let roles = roles_of(model, requirements);
    let item = |&requirement: &Requirement| {
        let path = requirement.path(model);
        let (span, text) = match requirement {
            Requirement::Resource(resource) => demand(spec, model, resource, &roles),
            Requirement::Rule(rule) => (Some(model.rules[rule].origin.span), statement(model, requirement)),
            _ => (spec.span(&path), statement(model, requirement)),
        };
        Item { path, span, text }
    };
    requirements.iter().map(item).collect()
}

/// A resource has no line of its own, so it is shown where most of it is asked for.
fn demand(spec: &Spec, model: &Model, resource: ResourceId, roles: &[RoleId]) -> (Option<Span>, String) {
    let (at, name) = (resource.index(), &model.resources[resource].name);
    let takers = roles.iter().rev().filter(|&&role| model.roles[role].needs[at] > 0);
    let limit = statement(model, Requirement::Resource(resource));
    let Some(&role) =
        takers.max_by_key(|&&role| model.roles[role].needs[at] * i64::from(model.roles[role].replicas.max))
    else {
        let pool = model.pools.iter().find(|pool| pool.usable[at] > 0).or(model.pools.first());
        return (pool.and_then(|pool| spec.span(&["machines", &pool.name, "resources", name])), limit);
    };
    let need = amount(model, resource, model.roles[role].needs[at].into());
    let span = spec.span(&["roles", &model.roles[role].name, "needs", name]);
    (span, format!("{limit}, and each {} replica needs {need}", words::role(model, role)))
}

pub(super) fn statement(model: &Model, requirement: Requirement) -> String {
    let who = || roles(model, requirement.roles(model));
    match requirement {
        Requirement::Replicas(role) => {
            let range = model.roles[role].replicas;
            let least = if range.min < range.max { "at least " } else { "" };
            format!("{} has {least}{}", who(), counted(range.min as usize, "replica"))
        }
        Requirement::Pinned(_) => format!("{} never moves", who()),
        Requirement::MinAvailable(_) | Requirement::Availability(_) => {
            format!(
                "{} must keep {} serving at every moment",
                who(),
                counted(requirement.floor(model) as usize, "replica")
            )
        }
        Requirement::Rule(_) => {
            let demands: Vec<_> = requirement.rules(model).map(|(_, rule)| demand_of(model, rule)).collect();
            format!("{} {}", who(), demands.join(", and "))
        }
        Requirement::Constraint(constraint) => {
            let message = model.constraints[constraint].message.as_deref();
            message.map_or_else(|| format!("{} must hold", constraint_name(model, constraint)), plain)
        }
        Requirement::Only(pool) => {
            let pool = &model.pools[pool];
            format!("{} takes only {}", plain(&pool.name), roles(model, pool.only.as_ref().map_or(&[], |it| &it.0)))
        }
        Requirement::Closed(closure) => {
            let closed: Vec<_> = model.machines.ids().filter(|&it| is_closed(&model.machines[it], closure)).collect();
            format!(
                "{} {} {}",
                machine_names(model, &closed),
                if closed.len() == 1 { "is" } else { "are" },
                state(closure)
            )
        }
        Requirement::Resource(resource) => format!("{} is limited", plain(&model.resources[resource].name)),
    }
}

/// `the constraint paired of db`
pub(super) fn constraint_name(model: &Model, constraint: ConstraintId) -> String {
    let path = &model.constraints[constraint].origin.path;
    let owner = if path.len() > 2 { format!(" of {}", path[1]) } else { String::new() };
    plain(&format!("the constraint {}{owner}", path[path.len() - 1]))
}

fn demand_of(model: &Model, rule: &plan_models::Rule) -> String {
    let scope = rule.kind.scope().map(|scope| scope_name(model, scope)).unwrap_or_default();
    let but_own = |set: &plan_models::RoleSet| {
        roles(model, &Vec::from_iter(set.iter().filter(|&role| !rule.roles.contains(role))))
    };
    match &rule.kind {
        RuleKind::Where(allowed) => match Vec::from_iter(allowed.iter()).as_slice() {
            [] => "may run only on machines of which there are none".into(),
            allowed => format!("may run only on {}", machine_names(model, allowed)),
        },
        RuleKind::Limit { most, beside: None, .. } => format!("may have at most {most} per {scope}"),
        RuleKind::Limit { most: 0, beside: Some(others), .. } => {
            format!("may share no {scope} with {}", but_own(others))
        }
        RuleKind::Limit { most, beside: Some(others), .. } => {
            format!("may have at most {most} per {scope} beside {}", but_own(others))
        }
        RuleKind::Near { others, .. } => format!("must share a {scope} with {}", roles(model, &others.0)),
        RuleKind::Spread { skew, domains, .. } => {
            format!("must be spread over {}, to within {skew}", counted(domains.len(), &scope))
        }
        RuleKind::Across { least, .. } => format!("must be in at least {}", counted(*least as usize, &scope)),
        RuleKind::Within { .. } => format!("must stay within one {scope}"),
    }
}

pub(super) fn state(closure: Closure) -> &'static str {
    match closure {
        Closure::Down => "down",
        Closure::Drain => "being drained",
        Closure::Cordon => "cordoned",
    }
}

/// `a`, `a and b`, `a, b and c`.
pub(super) fn series(mut parts: Vec<String>) -> String {
    match parts.pop() {
        Some(last) if !parts.is_empty() => format!("{} and {last}", parts.join(", ")),
        last => last.unwrap_or_default(),
    }
}

pub(super) fn roles(model: &Model, roles: &[RoleId]) -> String {
    let names = roles.iter().map(|&role| words::role(model, role));
    match roles.len() {
        0 => "no role".into(),
        1..=MOST_NAMES => series(names.collect()),
        _ => words::list(names, MOST_NAMES - 1),
    }
}

/// `64Gi of memory`
pub(super) fn amount(model: &Model, resource: ResourceId, amount: i128) -> String {
    measured(&quantity(model, resource, amount), &model.resources[resource].name)
}

/// `64Gi of memory`, but `2 gpu`.
pub(super) fn measured(quantity: &str, resource: &str) -> String {
    format!(
        "{quantity} {}{}",
        if quantity.ends_with(|c: char| c.is_ascii_digit()) { "" } else { "of " },
        plain(resource)
    )
}

pub(super) fn quantity(model: &Model, resource: ResourceId, amount: i128) -> String {
    let resource = &model.resources[resource];
    let quantity = resource.unit * amount;
    let shown = resource.notation.show(quantity);
    if shown.ends_with(|c: char| c.is_ascii_digit()) { words::number(quantity) } else { shown }
}

/// The machines of a catalogue entry are no more than a stock, so they go by the entry's name.
pub(super) fn machine_names(model: &Model, machines: &[MachineId]) -> String {
    let mut names: Vec<_> = machines.iter().map(|&id| machine_name(model, id)).collect();
    names.dedup();
    words::ranges(names, MOST_NAMES)
}

fn machine_name(model: &Model, machine: MachineId) -> String {
    match model.pool_of(machine) {
        pool if pool.supply == Supply::Listed => words::machine(model, machine),
        pool => format!("{}-*", plain(&pool.name)),
    }
}

/// `3 zones (a, b, c)`, `2 machines (big-1..2)`
pub(super) fn domains(model: &Model, scope: Scope, domains: &[u32]) -> String {
    let (count, names) = match scope {
        Scope::Machine => return machines(model, &Vec::from_iter(domains.iter().copied().map(MachineId))),
        Scope::Label(label) => {
            let values = domains.iter().map(|&domain| plain(&model.labels[label].values[domain as usize]));
            (counted(domains.len(), &scope_name(model, scope)), words::ranges(values, MOST_NAMES))
        }
    };
    if domains.is_empty() { count } else { format!("{count} ({names})") }
}

pub(super) fn machines(model: &Model, machines: &[MachineId]) -> String {
    match machines {
        [] => "no machine".into(),
        _ if machines.iter().any(|&it| model.pool_of(it).supply != Supply::Listed) => {
            format!("machines {}", machine_names(model, machines))
        }
        _ => format!("{} ({})", counted(machines.len(), "machine"), machine_names(model, machines)),
    }
}
