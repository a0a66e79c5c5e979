//! How pods move, and how many must serve meanwhile: controllers' strategies and disruption budgets.

use super::super::api::Strategy;
use super::super::quantity::Share;
use super::super::roles::Role;
use super::super::shape::Clause;
use super::{Rule, Writer};

/// A role's `move` and `min_available`, where they are not the defaults.
#[derive(Clone, Copy)]
pub struct Moving {
    pub method: Option<&'static str>,
    pub floor: Option<Share>,
}

impl Writer<'_> {
    /// Both of a budget's percentages round up.
    pub(super) fn disruption_budgets(&mut self) {
        for ((namespace, name), budget) in &self.context.cluster.budgets {
            let roles = self.index.find(&[Clause::within(namespace, budget.selector.as_ref())]);
            let total = self.total(&roles);
            let spared = budget.max_unavailable.map(|most| Share::Count(total.saturating_sub(most.rounded_up(total))));
            if let Some(floor) = budget.min_available.or(spared).filter(|_| !roles.is_empty()) {
                let keys = vec![("min_available", floor.to_yaml())];
                self.rules.built_in.push(Rule {
                    name: format!("{namespace}/{name} budget"),
                    roles,
                    keys,
                    weight: None,
                });
            }
        }
    }

    pub(super) fn strategies(&mut self) {
        for family in self.roles.chunk_by(|one, other| std::ptr::eq(one.workload, other.workload)) {
            let first = self.rules.moving.len();
            let roles = Vec::from_iter(first..first + family.len());
            let Moving { method, floor } = moving(family, self.total(&roles));
            if family.len() == 1 || method == Some("never") {
                self.rules.moving.extend(roles.iter().map(|_| Moving { method, floor }));
                continue;
            }
            // The floor is the workload's, so it stands once for all its roles.
            let usual = Share::Count(self.total(&roles).saturating_sub(method.is_some().into()));
            self.add("availability", &roles, vec![("min_available", floor.unwrap_or(usual).to_yaml())], None);
            self.rules.moving.extend(roles.iter().map(|_| Moving { method, floor: Some(Share::Count(0)) }));
        }
    }

    fn total(&self, roles: &[usize]) -> u32 {
        u32::try_from(self.replicas(roles)).unwrap_or(u32::MAX)
    }
}

/// Only a Deployment is known to allow two copies of a pod.
fn moving(family: &[Role], replicas: u32) -> Moving {
    let workload = family[0].workload;
    if workload.is_pinned() {
        return Moving { method: Some("never"), floor: None };
    }
    let restart = |floor| Moving { method: Some("restart"), floor };
    let usual = Strategy::default();
    let strategy = workload.controller.map_or(&usual, |controller| &controller.spec.strategy);
    match (workload.id.kind.as_str(), strategy.r#type.as_str()) {
        ("Job", _) | ("Deployment", "Recreate") => return restart(Some(Share::Count(0))),
        ("Deployment", _) => {}
        _ => return restart(None),
    }
    let surge = strategy.rolling_update.max_surge.unwrap_or(Share::Percent(25));
    let unavailable = strategy.rolling_update.max_unavailable.unwrap_or(Share::Percent(25));
    // To round the share that is away down is to round the rest up, as a spec does.
    let floor = match unavailable {
        Share::Count(0) | Share::Percent(0) => None,
        Share::Count(count) => Some(Share::Count(replicas.saturating_sub(count))),
        Share::Percent(percent) => Some(Share::Percent(100u32.saturating_sub(percent))),
    };
    if surge.rounded_up(replicas.max(1)) > 0 && family.iter().all(|role| role.exclusive.is_empty()) {
        return Moving { method: None, floor };
    }
    // With no second copy, one pod must be allowed to be away.
    restart(floor.filter(|_| unavailable.rounded_down(replicas) > 0))
}
