//! What a running fleet breaks, in words.

use plan_models::expression::Facts;
use plan_models::{Closure, Model, Replica, RuleId, RuleKind, Scope, Violation, show_path};

use crate::words::{self, counted, plain};

/// Whether it only adds to the penalty.
pub fn is_soft(model: &Model, violation: &Violation) -> bool {
    match *violation {
        Violation::Rule { rule, .. } => model.rules[rule].weight.is_some(),
        Violation::Constraint { constraint, .. } => model.constraints[constraint].weight.is_some(),
        _ => false,
    }
}

/// The replicas that the violation itself names.
pub fn culprits(violation: &Violation) -> &[Replica] {
    match violation {
        Violation::Closed { replica, .. } | Violation::Only { replica, .. } | Violation::Pinned { replica, .. } => {
            std::slice::from_ref(replica)
        }
        Violation::Rule { replicas, .. } => replicas,
        _ => &[],
    }
}

/// The key of the spec that sets the requirement.
pub fn path(model: &Model, violation: &Violation) -> Vec<String> {
    let keys = |keys: &[&str]| keys.iter().map(|&key| key.into()).collect();
    match *violation {
        Violation::Malformed | Violation::Undefined(_) => Vec::new(),
        Violation::Choice { open, .. } => model.config.opens[open].origin.path.clone(),
        Violation::Constraint { constraint, .. } => model.constraints[constraint].origin.path.clone(),
        Violation::Count { role, .. } => keys(&["roles", &model.roles[role].name, "replicas"]),
        Violation::Closed { closure, .. } => keys(&[closure.key()]),
        Violation::Only { machine, .. } => keys(&["machines", &model.pool_of(machine).name, "only"]),
        Violation::Pinned { replica, .. } => keys(&["roles", &model.roles[replica.role].name, "move"]),
        Violation::Overload { machine, resource, .. } => {
            keys(&["machines", &model.pool_of(machine).name, "resources", &model.resources[resource].name])
        }
        Violation::Rule { rule, .. } => model.rules[rule].origin.path.clone(),
    }
}

/// `replicas` are those at fault.
pub fn describe(model: &Model, violation: &Violation, replicas: &[Replica]) -> String {
    let who = words::replicas(model, replicas.iter().copied(), 6);
    let name = |machine| words::machine(model, machine);
    match *violation {
        Violation::Malformed => "the placement is not one of this spec".into(),
        Violation::Count { role, placed } => {
            format!("{} has {}", words::role(model, role), counted(placed as usize, "replica"))
        }
        Violation::Closed { machine, closure, .. } => {
            let state = match closure {
                Closure::Down => "down",
                Closure::Drain => "to be drained",
                Closure::Cordon => "cordoned",
            };
            format!("{} is {state}, but hosts {who}", name(machine))
        }
        Violation::Only { machine, .. } => format!("{} takes only other roles, but hosts {who}", name(machine)),
        Violation::Pinned { from, to, .. } => {
            format!("{who} may never move, but goes from {} to {}", name(from), name(to))
        }
        Violation::Overload { machine, resource, load, usable } => {
            let resource = &model.resources[resource];
            let (what, load, usable) = (plain(&resource.name), resource.show(load), resource.show(usable));
            format!("{} is short of {what}: {load} of {usable} is taken, by {who}", name(machine))
        }
        Violation::Rule { rule, unlabelled: true, .. } => {
            let scope = model.rules[rule].kind.scope().map(|scope| scope_name(model, scope));
            format!("no {} is given for the machine of {who}", scope.unwrap_or_default())
        }
        Violation::Rule { rule, domain, found, .. } => describe_rule(model, rule, domain, found as usize, &who),
        Violation::Choice { instance, .. } => {
            format!("{} has a value that is not allowed", Facts::new(model).name_of(instance))
        }
        Violation::Constraint { constraint, instance } => {
            let constraint = &model.constraints[constraint];
            let text = constraint
                .message
                .clone()
                .unwrap_or_else(|| format!("{} does not hold", show_path(&constraint.origin.path)));
            plain(&instance.map_or(text.clone(), |instance| format!("{}: {text}", Facts::new(model).name_of(instance))))
        }
        Violation::Undefined(ref fault) => plain(&fault.to_string()),
    }
}

fn describe_rule(model: &Model, rule: RuleId, domain: Option<u32>, found: usize, who: &str) -> String {
    let kind = &model.rules[rule].kind;
    let scope = kind.scope().map(|scope| scope_name(model, scope)).unwrap_or_default();
    let place = kind.scope().zip(domain).map(|(scope, domain)| domain_name(model, scope, domain)).unwrap_or_default();
    let roles = |set: &plan_models::RoleSet| {
        let others = set.iter().filter(|&role| !model.rules[rule].roles.contains(role));
        words::list(others.map(|role| words::role(model, role)), 3)
    };
    let replicas = counted(found, "replica");
    match kind {
        RuleKind::Where(_) => format!("`where` does not admit the machine of {who}"),
        RuleKind::Limit { most: 0, beside: Some(others), .. } => {
            format!("{place} holds {who}, which must keep apart from {}", roles(others))
        }
        RuleKind::Limit { most, beside: Some(others), .. } => {
            format!("{place} holds {replicas} ({who}), and may hold {most} beside {}", roles(others))
        }
        RuleKind::Limit { most, beside: None, .. } => format!("{place} holds {replicas} ({who}), and may hold {most}"),
        RuleKind::Near { others, .. } => format!("{place} holds {who}, but no replica of {}", roles(others)),
        RuleKind::Spread { skew, .. } => {
            format!("{place} holds {found} more than the emptiest {scope}, and may hold {skew} more ({who})")
        }
        RuleKind::Across { least, .. } => format!("{who} must span {least} values of {scope}, not {found}"),
        RuleKind::Within { .. } => format!("{who} must share one {scope}, not span {found}"),
    }
}

pub fn scope_name(model: &Model, scope: Scope) -> String {
    match scope {
        Scope::Machine => "machine".into(),
        Scope::Label(label) => plain(&model.labels[label].name),
    }
}

/// `small-3`, or `zone a`.
pub fn domain_name(model: &Model, scope: Scope, domain: u32) -> String {
    match scope {
        Scope::Machine => words::machine(model, plan_models::MachineId(domain)),
        Scope::Label(label) => {
            format!("{} {}", scope_name(model, scope), plain(&model.labels[label].values[domain as usize]))
        }
    }
}
