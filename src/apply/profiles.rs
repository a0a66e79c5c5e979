//! The profile that each task is given.

use indexmap::IndexMap;
use plan_models::expression::{Facts, Value};
use plan_models::{Instance, Replica, Verb};

use super::fleet::Fleet;
use super::route::Planned;
use super::snapshot::{Json, Snapshot, json, replica_name};
use super::work::Task;
use crate::json::Data;
use crate::profile::{Profile, Profiles};

/// Every task sees its machine's profile as planned. Some need replicas that are not in it, or not as they are there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Audience {
    Planned,
    /// Those that stop, with the config that they ran with.
    Leaving,
    /// Those that come for a while.
    Passing,
}

fn audience(task: &Task, target: &Snapshot) -> Audience {
    match &task.replica {
        _ if task.action == Verb::Stop || task.action == Verb::Release => Audience::Leaving,
        Some((role, number)) if target.machine_of(role, *number as usize - 1) != Some(&task.machine) => {
            Audience::Passing
        }
        _ => Audience::Planned,
    }
}

/// Returns the profiles, and points each task at its own.
pub(super) fn assign(tasks: &mut [Task], planned: &Planned, before: &Fleet, target: &Snapshot) -> Vec<Json> {
    let Planned { model, plan, .. } = planned;
    let (facts, profiles) = (Facts::new(model), Profiles::new(model, &plan.placement));
    let nothing = || Data(Value::Map(Default::default()));
    let mut guests: IndexMap<_, Vec<(String, Json)>> = IndexMap::new();
    for task in tasks {
        let audience = audience(task, target);
        let entry = guests.entry((task.machine.clone(), audience));
        task.profile = entry.index();
        let guests = entry.or_default();
        if audience != Audience::Planned {
            guests.extend(task.replica.as_ref().map(|(role, number)| {
                let old = before.copy(task).and_then(|copy| copy.config.clone()).filter(|_| task.action == Verb::Stop);
                let replica = facts.role(role).map(|role| Instance::Replica(Replica { role, index: number - 1 }));
                let new = || json(&replica.map_or_else(nothing, |replica| profiles.config(replica)));
                (replica_name(role, *number as usize), old.unwrap_or_else(new))
            }));
            let overhead = model.each_roles.iter().filter(|role| task.overhead.contains(&role.name));
            guests.extend(overhead.map(|role| (role.name.clone(), json(&Data(&role.config)))));
        }
    }
    let profile = |((machine, _), guests): ((String, Audience), Vec<_>)| {
        let (config, operators, replicas) = match facts.machine(&machine).map(|id| profiles.of(id)) {
            Some(Profile { config, operators, replicas, .. }) => (config, operators, replicas),
            None => Default::default(),
        };
        let replicas = replicas.into_iter().map(|(name, config)| (name, json(&config))).chain(guests).collect();
        json(&Profile { machine: &machine, config, operators, replicas })
    };
    guests.into_iter().map(profile).collect()
}
