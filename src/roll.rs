//! Rolling maintenance: one verified list of steps that empties every domain in turn.

use indexmap::IndexMap;
use plan_models::{MachineId, Model, MoveMethod, Replica, Replicas, Role, RuleKind, Scope, Supply, running_placement};
use plan_solvers::{Options, Outcome, Unobserved, solve};

use crate::order::Orderer;
use crate::{Plan, Unverified};

/// What comes of planning a rolling maintenance.
#[derive(Clone, Debug)]
pub enum Roll {
    /// The plan's placement is where the steps leave the replicas.
    Planned { plan: Plan, rounds: usize },
    /// The fleet does not run as the spec says, so it needs an ordinary plan first.
    Unsettled,
    /// No way was found to empty these machines, and none for this replica in particular.
    Blocked { machines: Vec<MachineId>, replica: Replica, proven: bool },
}

/// `options` are for the proof that a domain cannot be emptied, if it comes to that.
pub fn roll(model: &Model, scope: Scope, options: &Options) -> Result<Roll, Unverified> {
    let is_up_to_date = model.roles.iter().all(|role| !role.changed);
    let Some(start) = running_placement(model).filter(|_| is_up_to_date) else { return Ok(Roll::Unsettled) };
    let domains = domains(model, scope);
    match Orderer::new(model).roll(&start, scope, &domains) {
        Ok((placement, deployment, rounds)) => {
            Ok(Roll::Planned { plan: Plan::verified(model, placement, deployment, &[])?, rounds })
        }
        Err(impasse) => {
            let machines = domains[impasse.domain].clone();
            let proven =
                cannot_leave(&model.roles[impasse.replica.role]) || cannot_do_without(model, &machines, options);
            Ok(Roll::Blocked { machines, replica: impasse.replica, proven })
        }
    }
}

impl Roll {
    pub fn status(&self) -> &'static str {
        match self {
            Self::Planned { .. } => "feasible",
            Self::Unsettled => "failed",
            Self::Blocked { proven: true, .. } => "infeasible",
            Self::Blocked { proven: false, .. } => "unknown",
        }
    }
}

/// A machine without the label is a domain of its own. One that is down, or only in a catalogue, is in none.
fn domains(model: &Model, scope: Scope) -> Vec<Vec<MachineId>> {
    let mut exists: Vec<_> = model.machines.ids().map(|id| model.pool_of(id).supply == Supply::Listed).collect();
    model.running().for_each(|(_, machine)| exists[machine.index()] = true);
    let mut domains: IndexMap<_, Vec<_>> = IndexMap::new();
    for (id, _) in model.machines.entries().filter(|(id, machine)| exists[id.index()] && !machine.down) {
        domains.entry(model.domain(scope, id).ok_or(id)).or_default().push(id);
    }
    domains.into_values().collect()
}

/// Whether the role's replicas can neither move nor stop.
pub(crate) fn cannot_leave(role: &Role) -> bool {
    let running = role.current.len() as u32;
    role.move_method == MoveMethod::Never || (role.move_method == MoveMethod::Restart && role.floor(running) >= running)
}

/// Whether it is proven that the other machines cannot hold the replicas that must keep serving, even if all of
/// them could be placed afresh under only the rules that hold on the way.
fn cannot_do_without(model: &Model, machines: &[MachineId], options: &Options) -> bool {
    let on_the_way = |kind: &RuleKind| matches!(kind, RuleKind::Where(_) | RuleKind::Limit { .. });
    let mut rest = model.with_only(model.rules.iter().filter(|rule| rule.weight.is_none() && on_the_way(&rule.kind)));
    rest.machines.iter_mut().for_each(|machine| machine.cordon = false);
    machines.iter().for_each(|&machine| rest.machines[machine].drain = true);
    for role in rest.roles.iter_mut() {
        let running = role.current.len() as u32;
        let serving = if role.move_method == MoveMethod::Never { running } else { role.floor(running).min(running) };
        role.replicas = Replicas { min: serving, max: serving };
    }
    matches!(solve(&rest, &Options { first: true, ..options.clone() }, &mut Unobserved), Ok(Outcome::Infeasible { .. }))
}
