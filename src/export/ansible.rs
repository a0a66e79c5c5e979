//! An Ansible inventory of the machines that a plan uses, with each one's profile as its variables.

use std::collections::{BTreeMap, BTreeSet};

use plan_models::{MachineId, Model, Placement};
use serde_json::Value;

use crate::profile::Profiles;
use crate::yaml_text::{Yaml, quoted};

/// An inventory with groups by role and label, and each host's profile as its variables.
pub fn ansible(model: &Model, placement: &Placement) -> serde_json::Result<String> {
    let used = BTreeSet::from_iter(placement.machines.iter().flatten().copied());
    let groups = groups(model, placement, &used);
    // Ansible reads `db:22` as a port and `web[1:3]` as a range, and wants a group's name to be an identifier.
    let hosts = safe_names(used.iter().map(|&id| model.machines[id].name.clone()), "-.");
    let hosts: BTreeMap<_, _> = used.iter().copied().zip(hosts).collect();
    let group_names = safe_names(groups.keys().map(|(label, value)| format!("{label}_{value}")), "");
    let children = group_names.into_iter().zip(groups.values()).map(|(name, members)| {
        let members = members.iter().map(|id| (hosts[id].as_str(), Yaml::Line(Vec::new())));
        (name, Yaml::block([("hosts", Yaml::block(members))]))
    });
    let profiles = Profiles::new(model, placement);
    let variables =
        hosts.iter().map(|(&id, name)| Ok((name.clone(), variables(serde_json::to_value(profiles.of(id))?))));
    let all = [("hosts", Yaml::Block(variables.collect::<Result<_, _>>()?)), ("children", Yaml::block(children))];
    Ok(Yaml::block([("all", Yaml::block(all))]).to_string())
}

/// The machines of each role, under the label `role`, and of each value of each label.
fn groups<'a>(
    model: &'a Model,
    placement: &Placement,
    used: &BTreeSet<MachineId>,
) -> BTreeMap<(String, &'a str), BTreeSet<MachineId>> {
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    for (role, machines) in model.roles.iter().zip(placement.machines.iter()) {
        groups.insert(("role".into(), role.name.as_str()), machines.iter().copied().collect());
    }
    for role in &model.each_roles {
        groups.insert(("role".into(), &role.name), role.machines.iter().filter(|id| used.contains(id)).collect());
    }
    for &id in used {
        // A single machine's pool says nothing that its name does not.
        let labels = model.labels_of(id).filter(|&(label, value)| label != "pool" || value != model.machines[id].name);
        for (label, value) in labels {
            let label = if label == "role" { "label_role" } else { label };
            groups.entry((label.into(), value)).or_default().insert(id);
        }
    }
    groups
}

/// Distinct names of letters, digits, `_` and the `marks`. One that is so already stays as it is, if it can.
fn safe_names(names: impl Iterator<Item = String>, marks: &str) -> Vec<String> {
    let make_safe = |name: &String| {
        let safe = name.replace(|c: char| !c.is_ascii_alphanumeric() && !marks.contains(c), "_");
        let starts_well =
            safe.starts_with(|c: char| c.is_ascii_alphabetic() || (c.is_ascii_digit() && !marks.is_empty()));
        if starts_well { safe } else { format!("_{safe}") }
    };
    let names = Vec::from_iter(names);
    let mut safe = Vec::from_iter(names.iter().map(make_safe));
    let mut order = Vec::from_iter(0..names.len());
    order.sort_by_key(|&at| safe[at] != names[at]);
    // Each name that is taken, with the last number that was tried after it.
    let mut taken = BTreeMap::<String, u32>::from([("all".into(), 1), ("ungrouped".into(), 1)]);
    for at in order {
        let stem = safe[at].clone();
        while taken.contains_key(&safe[at]) {
            safe[at] = format!("{stem}_{}", taken.entry(stem.clone()).and_modify(|number| *number += 1).or_default());
        }
        taken.insert(safe[at].clone(), 1);
    }
    safe
}

/// Ansible reads its own settings, such as `ansible_host`, only at the top.
fn variables(mut profile: Value) -> Yaml {
    let config = profile["config"].as_object().cloned().unwrap_or_default();
    config.into_iter().filter(|(key, _)| key.starts_with("ansible_")).for_each(|(key, value)| profile[key] = value);
    data(profile)
}

fn data(value: Value) -> Yaml {
    match value {
        // Even half a delimiter could become a template once a playbook joins two texts.
        Value::String(text) if text.contains(['{', '}', '%', '#']) => Yaml::Raw(format!("!unsafe {}", quoted(&text))),
        Value::String(text) => Yaml::Text(text),
        Value::Array(items) => Yaml::List(items.into_iter().map(data).collect()),
        Value::Object(entries) => Yaml::block(entries.into_iter().map(|(key, value)| (key, data(value)))),
        // YAML 1.1 would read `1e-7` as text.
        Value::Number(number) if number.is_f64() => Yaml::raw(number.as_f64().unwrap_or_default()),
        other => Yaml::raw(other),
    }
}
