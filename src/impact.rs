//! What a change of spec does to each machine's profile, and to where replicas run.

use std::iter::zip;
use std::sync::Arc;

use indexmap::IndexMap;
use plan_models::{LazyConfig, MachineId, Model, Node, Placement};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

use crate::json::ConfigData;
use crate::profile::{Profile, Profiles};

/// A spec's model, and a placement that the verifier has passed.
pub type Side<'a> = (&'a Model, &'a Placement);

/// The difference between two planned fleets.
#[derive(Serialize)]
pub struct Impact {
    /// Those whose profile is not the same.
    pub machines: Vec<MachineChange>,
    pub unchanged: usize,
    pub replicas: Vec<ReplicaChange>,
}

/// How one machine's profile differs.
#[derive(Serialize)]
pub struct MachineChange {
    pub machine: String,
    pub change: Fate,
    pub values: Vec<ValueChange>,
}

/// What becomes of a machine's profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Added,
    Removed,
    Changed,
}

/// A side that lacks the key is left out.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct ValueChange {
    pub path: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<Value>,
}

/// A new replica comes from nowhere, and a retired one goes nowhere.
#[derive(Serialize)]
pub struct ReplicaChange {
    pub role: String,
    /// From 1.
    pub replica: usize,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl Impact {
    pub fn between(old: Side, new: Side) -> Self {
        let sides = [old, new].map(|(model, placement)| (model, Profiles::new(model, placement)));
        let mut pairs = IndexMap::<&str, [Option<MachineId>; 2]>::new();
        for (side, (model, profiles)) in sides.iter().enumerate() {
            profiles.machines().for_each(|id| pairs.entry(&model.machines[id].name).or_default()[side] = Some(id));
        }
        let mut machines = Vec::new();
        for batch in Vec::from_iter(&pairs).chunks(Profiles::BATCH) {
            let profiles =
                batch.iter().map(|(name, ids)| (**name, [0, 1].map(|side| ids[side].map(|id| sides[side].1.of(id)))));
            machines
                .par_extend(Vec::from_iter(profiles).into_par_iter().filter_map(|(name, pair)| compare(name, pair)));
        }
        Self { unchanged: pairs.len() - machines.len(), machines, replicas: relocations([old, new]) }
    }
}

fn compare(name: &str, pair: [Option<Profile>; 2]) -> Option<MachineChange> {
    let mut values = Vec::new();
    let change = match pair {
        [Some(mut old), Some(mut new)] => {
            if let (Some(before), Some(after)) = (old.config.0.written(), new.config.0.written()) {
                [old.config, new.config] =
                    without_common(before, after).map(|it| ConfigData(LazyConfig::constant(&it)));
            }
            // Text is much quicker to make than a tree.
            if serde_json::to_vec(&old).ok() != serde_json::to_vec(&new).ok() {
                let [old, new] = [old, new].map(|profile| serde_json::to_value(profile).ok());
                differences(old.as_ref(), new.as_ref(), &mut Vec::new(), &mut values);
            }
            (!values.is_empty()).then_some(Fate::Changed)?
        }
        [None, _] => Fate::Added,
        [_, None] => Fate::Removed,
    };
    Some(MachineChange { machine: name.into(), change, values })
}

/// Two maps, less what they plainly share: entries at the same position that are written alike.
fn without_common(old: &Node, new: &Node) -> [Node; 2] {
    let mut kept = [Vec::new(), Vec::new()];
    for at in 0..old.entries().len().max(new.entries().len()) {
        let mut pair = [old, new].map(|map| map.entries().get(at).map(|entry| (**entry).clone()));
        if let [Some(old), Some(new)] = &mut pair
            && old.key == new.key
        {
            if is_written_alike(&old.value, &new.value) {
                continue;
            }
            if old.value.is_map() && new.value.is_map() {
                [old.value, new.value] = without_common(&old.value, &new.value);
            }
        }
        kept.iter_mut().zip(pair).for_each(|(kept, entry)| kept.extend(entry.map(Arc::new)));
    }
    kept.map(|entries| Node::map(new.span, entries))
}

fn is_written_alike(old: &Node, new: &Node) -> bool {
    use plan_models::Value::{List, Map, Plain, Quoted};
    match (&old.value, &new.value) {
        (Plain(old), Plain(new)) | (Quoted(old), Quoted(new)) => old == new,
        (List(old), List(new)) => old.len() == new.len() && zip(&**old, &**new).all(|(a, b)| is_written_alike(a, b)),
        (Map(old), Map(new)) => {
            old.len() == new.len()
                && zip(&**old, &**new).all(|(a, b)| a.key == b.key && is_written_alike(&a.value, &b.value))
        }
        _ => false,
    }
}

/// Maps are compared key by key, and anything else as a whole.
fn differences<'a>(
    old: Option<&'a Value>,
    new: Option<&'a Value>,
    path: &mut Vec<&'a str>,
    found: &mut Vec<ValueChange>,
) {
    match (old, new) {
        _ if old == new => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                path.push(key);
                differences(old.get(key), new.get(key), path, found);
                path.pop();
            }
        }
        _ => found.push(ValueChange {
            path: path.iter().map(|&key| key.into()).collect(),
            old: old.cloned(),
            new: new.cloned(),
        }),
    }
}

fn relocations(sides: [Side; 2]) -> Vec<ReplicaChange> {
    let mut roles = IndexMap::<&str, [Vec<&str>; 2]>::new();
    for (side, (model, placement)) in sides.into_iter().enumerate() {
        for (role, machines) in model.roles.iter().zip(placement.machines.iter()) {
            roles.entry(&role.name).or_default()[side]
                .extend(machines.iter().map(|&id| model.machines[id].name.as_str()));
        }
    }
    let changes = roles.iter().flat_map(|(&role, [old, new])| {
        (0..old.len().max(new.len())).filter(|&index| old.get(index) != new.get(index)).map(move |index| {
            let [from, to] = [old, new].map(|machines| machines.get(index).map(|&name| name.into()));
            ReplicaChange { role: role.into(), replica: index + 1, from, to }
        })
    });
    changes.collect()
}
