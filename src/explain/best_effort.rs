//! Places all that can be placed, by `priority`.
//!
//! Within one priority, what runs keeps running before anything new starts. A running replica that may never move is
//! never stopped, since it may hold the only copy of something.

use plan_models::{Goal, Measure, Model, MoveMethod, Replicas, Role, RoleId, RoleSet, RuleKind};
use plan_solvers::Options;

use super::conflict::Conflict;
use super::oracle::is_over;
use super::requirement::Requirement;
use crate::{Plan, Unverified, Verdict, half_the_time, plan};

/// After so many conflicts, all roles of a priority give way at once.
const MOST_CONFLICTS: usize = 20;

/// A verified plan for a part of a spec.
#[derive(Clone, Debug)]
pub struct Partial {
    /// The spec's model with fewer replicas, which is what `plan` is a plan of.
    pub model: Model,
    pub plan: Plan,
    /// How many replicas each role lacks, from the highest priority down. Empty if all were placed after all.
    pub unplaced: Vec<(RoleId, u32)>,
}

/// None if no plan was found even with replicas left out.
pub fn best_effort(model: &Model, options: &Options) -> Result<Option<Partial>, Unverified> {
    let mut priorities: Vec<_> = model.roles.iter().map(|role| role.priority).collect();
    priorities.sort_unstable();
    priorities.dedup();
    let Some(mut best) = first_partial(model, optional(model, &priorities), options)? else { return Ok(None) };
    for &priority in &priorities {
        let is_starved = best.unplaced.iter().any(|&(role, _)| model.roles[role].priority > priority);
        let mut trial = best.model.clone();
        if is_starved && give_way(model, &mut trial, |_, role| role.priority <= priority) {
            let better = |it: &Partial| lacking(model, it, &priorities) < lacking(model, &best, &priorities);
            best = first_partial(model, trial, options)?.filter(better).unwrap_or(best);
        }
    }
    best.model.goals.drain(..priorities.len());
    best.plan.scores.drain(..priorities.len());
    Ok(Some(best))
}

/// Only running replicas are required, and the first goals are to place the rest.
fn optional(model: &Model, priorities: &[i64]) -> Model {
    let mut optional = model.clone();
    for role in optional.roles.iter_mut().filter(|role| role.replicas.min == role.replicas.max) {
        role.replicas.min = running(role);
    }
    optional.goals.splice(
        ..0,
        priorities.iter().map(|_| Goal { name: "placed".into(), measure: Measure::Moves, maximize: true }),
    );
    optional
}

/// How many replicas a role needs so as to keep those that run.
fn running(role: &Role) -> u32 {
    let kept = &role.current[..role.current.len().min(role.replicas.min as usize)];
    kept.iter().rposition(Option::is_some).map_or(0, |last| last as u32 + 1)
}

/// Each of the first goals counts the replicas of one priority. A range that is met is left to the spec's own goals.
fn aim(model: &Model, trial: &mut Model) {
    let mut wanted: Vec<_> = model.roles.entries().collect();
    wanted.sort_by_key(|(_, role)| std::cmp::Reverse(role.priority));
    for (goal, level) in wanted.chunk_by(|one, other| one.1.priority == other.1.priority).enumerate() {
        let counted = level.iter().filter(|(id, role)| trial.roles[*id].replicas.max <= role.replicas.min);
        trial.goals[goal].measure = Measure::Replicas(RoleSet(counted.map(|(id, _)| *id).collect()));
    }
}

/// Lets the roles of each conflict give way, the lowest priority first, until there is a plan.
fn first_partial(model: &Model, mut trial: Model, options: &Options) -> Result<Option<Partial>, Unverified> {
    for round in 0.. {
        aim(model, &mut trial);
        let verdict = plan(&trial, &half_the_time(options))?;
        if let Verdict::Planned(plan) = verdict {
            return Ok(Some(Partial { unplaced: unplaced(model, &plan), model: trial, plan }));
        }
        let conflict = (round < MOST_CONFLICTS).then(|| Conflict::find(&trial, &verdict, options)).flatten();
        let blamed = |it: &&Requirement| !matches!(it, Requirement::Rule(rule) if !is_across(&trial, *rule));
        let mut roles: Vec<_> = match &conflict {
            Some(conflict) => {
                conflict.requirements.iter().filter(blamed).flat_map(|it| it.roles(&trial)).copied().collect()
            }
            None => model.roles.ids().collect(),
        };
        roles.sort_by_key(|&role| (model.roles[role].priority, role));
        let mut levels = roles.chunk_by(|&one, &other| model.roles[one].priority == model.roles[other].priority);
        if is_over(options)
            || !levels.any(|level| give_way(model, &mut trial, |id, _| level.binary_search(&id).is_ok()))
        {
            break;
        }
    }
    Ok(None)
}

fn is_across(model: &Model, rule: plan_models::RuleId) -> bool {
    matches!(model.rules[rule].kind, RuleKind::Across { .. }) && model.rules[rule].weight.is_none()
}

/// Makes all replicas of the `chosen` roles optional. If they are already, leaves out those under an `across`, which
/// no fewer replicas can meet. False if there is nothing left to give.
fn give_way(model: &Model, trial: &mut Model, chosen: impl Fn(RoleId, &Role) -> bool) -> bool {
    let held = |role: &Role| if role.move_method == MoveMethod::Never { running(role) } else { 0 };
    let mut gave = false;
    for (id, role) in model.roles.entries().filter(|(id, role)| chosen(*id, role)) {
        if trial.roles[id].replicas.min > held(role) {
            (trial.roles[id].replicas, gave) = (Replicas { min: held(role), max: role.replicas.min }, true);
        }
    }
    if gave {
        return true;
    }
    let may_go = |role: RoleId| held(&model.roles[role]) == 0;
    let hopeless = trial.rules.entries().filter(|&(id, rule)| {
        is_across(trial, id)
            && rule.roles.iter().all(may_go)
            && rule.roles.iter().any(|role| chosen(role, &model.roles[role]))
    });
    let hopeless: Vec<_> = hopeless.map(|(id, _)| id).collect();
    for &id in hopeless.iter().rev() {
        let rule = trial.rules.remove(id.index());
        rule.roles.iter().for_each(|role| trial.roles[role].replicas = Replicas { min: 0, max: 0 });
    }
    !hopeless.is_empty()
}

fn unplaced(model: &Model, plan: &Plan) -> Vec<(RoleId, u32)> {
    let lack =
        |(id, role): (RoleId, &Role)| (id, role.replicas.min.saturating_sub(plan.placement.machines[id].len() as u32));
    let mut unplaced: Vec<_> = model.roles.entries().map(lack).filter(|&(_, lack)| lack > 0).collect();
    unplaced.sort_by_key(|&(role, _)| std::cmp::Reverse(model.roles[role].priority));
    unplaced
}

/// The replicas that each priority lacks, from the highest down.
fn lacking(model: &Model, partial: &Partial, priorities: &[i64]) -> Vec<u32> {
    let of =
        |priority| partial.unplaced.iter().filter(|it| model.roles[it.0].priority == priority).map(|it| it.1).sum();
    priorities.iter().rev().copied().map(of).collect()
}
