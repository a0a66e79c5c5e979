//! Edits to a model that several studies make.

use plan_models::{Goal, MachineId, Measure, Model, MoveMethod, Placement, Spec, Supply, Table, running_placement};
use rustc_hash::FxHashSet;

use super::Result;
use super::crew::Crew;
use crate::Verdict;

/// Whether each machine is part of a fleet.
pub(super) type Members = Table<MachineId, bool>;

pub(super) fn goal(measure: Measure, maximize: bool) -> Goal {
    Goal { name: String::new(), measure, maximize }
}

/// For a question of what fits, in which it is enough to prefer that replicas stay.
pub(super) fn without_goals(model: &Model) -> Model {
    Model { goals: vec![goal(Measure::Moves, false)], ..model.clone() }
}

/// The machines are gone with what ran on them, as under `down`.
pub(super) fn take_down(model: &mut Model, machines: impl IntoIterator<Item = MachineId>) {
    machines.into_iter().for_each(|machine| model.machines[machine].down = true);
    for role in model.roles.iter_mut().filter(|role| role.move_method != MoveMethod::Never) {
        role.current.iter_mut().for_each(|place| *place = place.filter(|&id| !model.machines[id].down));
    }
    model.compare_open_domains();
}

/// No other machines exist, nor can any be bought.
pub(super) fn confine(model: &mut Model, members: &Members) {
    close_catalogues(model);
    take_down(model, members.ids().filter(|&machine| !members[machine]));
}

pub(super) fn close_catalogues(model: &mut Model) {
    for pool in model.pools.iter_mut().filter(|pool| pool.supply != Supply::Listed) {
        pool.supply = Supply::Catalogue { complete: true };
    }
}

pub(super) fn has_catalogue(model: &Model) -> bool {
    model.pools.iter().any(|pool| pool.supply != Supply::Listed)
}

/// The listed machines, and those from a catalogue that `placement` uses.
pub(super) fn owned(model: &Model, placement: &Placement) -> Members {
    let mut members: Members = model.machines.ids().map(|id| model.pool_of(id).supply == Supply::Listed).collect();
    placement.machines.iter().flatten().for_each(|&machine| members[machine] = true);
    members
}

/// The machines of the earlier result, if that is a whole fleet with its spares.
pub(super) fn recorded(spec: &Spec, model: &Model) -> Option<Members> {
    let previous = spec.previous().filter(|previous| previous.is_whole_fleet)?;
    let names: FxHashSet<_> = previous.machines.iter().map(|machine| &machine.name).collect();
    Some(model.machines.iter().map(|machine| names.contains(&machine.name)).collect())
}

/// The placement that a study of today's fleet starts from: what runs, or else the plan.
pub(super) fn baseline(model: &Model, crew: &Crew) -> Result<std::result::Result<Placement, Verdict>> {
    if let Some(placement) = running_placement(model) {
        return Ok(Ok(placement));
    }
    (crew.say)("planning the fleet".into());
    Ok(match crate::plan(model, &crew.timed_or(0.4, 1.0))? {
        Verdict::Planned(plan) => Ok(plan.placement),
        other => Err(other),
    })
}

pub(super) fn replica_count(model: &Model) -> usize {
    model.roles.iter().map(|role| role.replicas.min as usize).sum()
}
