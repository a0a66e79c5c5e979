//! A few roles on their own. If even they cannot be placed, neither can the whole, and they are small enough for a proof.

use std::collections::BTreeSet;

use plan_models::{Model, MoveMethod, Replicas, RoleId, Rule, RuleKind};

/// More roles than this are no easier to refute than the whole.
const MOST_ROLES: usize = 60;

/// The `suspects` with their rivals for a rare resource and the roles that they must be near, and a model of these
/// alone. Every valid placement of `model` gives one of that model.
pub fn narrow(model: &Model, suspects: &BTreeSet<RoleId>) -> Option<(Vec<RoleId>, Model)> {
    let mut roles = suspects.clone();
    for resource in 0..model.resources.len() {
        let rivals = model.roles.ids().filter(|&role| model.roles[role].needs[resource] > 0);
        if rivals.clone().count() <= MOST_ROLES / 2 && rivals.clone().any(|role| suspects.contains(&role)) {
            roles.extend(rivals);
        }
    }
    let hard = || model.rules.iter().filter(|rule| rule.weight.is_none());
    loop {
        let count = roles.len();
        if !(1..=MOST_ROLES.min(model.roles.len() / 2)).contains(&count) {
            return None;
        }
        for rule in hard() {
            match &rule.kind {
                RuleKind::Near { others, .. } if rule.roles.iter().any(|role| roles.contains(&role)) => {
                    roles.extend(others.iter())
                }
                _ => {}
            }
        }
        if roles.len() == count {
            break;
        }
    }
    let survives_removal = |rule: &&Rule| match rule.kind {
        RuleKind::Spread { .. } | RuleKind::Across { .. } => rule.roles.iter().all(|role| roles.contains(&role)),
        _ => rule.roles.iter().any(|role| roles.contains(&role)),
    };
    let mut narrowed = model.with_only(hard().filter(survives_removal));
    for (id, role) in narrowed.roles.ids().zip(narrowed.roles.iter_mut()) {
        if !roles.contains(&id) {
            role.replicas = Replicas { min: 0, max: 0 };
        }
        // Forgetting where replicas run makes machines alike again.
        if role.move_method != MoveMethod::Never {
            role.current.iter_mut().for_each(|home| *home = home.filter(|&home| model.machines[home].cordon));
        }
    }
    Some((roles.into_iter().collect(), narrowed))
}
