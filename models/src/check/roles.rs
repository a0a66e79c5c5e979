//! Reads each `roles.NAME` entry, apart from its rules.

use rustc_hash::FxHashMap;

use super::amounts::{Amounts, Fine, Resources, Scales};
use super::pools::read_labels;
use super::selector::Picker;
use super::values::section;
use super::{after, scaling};
use crate::diagnostic::Report;
use crate::keys::{self, PLACED_KEYS, RANGE_KEYS, ROLE_KEYS, RULE_KEYS};
use crate::limits::MAX_REPLICAS;
use crate::{
    EachRole, Entry, MachineSet, MinAvailable, Model, MoveMethod, Node, Previous, PreviousRole, Replicas, Role,
    RoleSet, Span, UpdateMethod, parse_duration,
};

const UPDATE_METHODS: [(&str, UpdateMethod); 2] =
    [("restart", UpdateMethod::Restart), ("reload", UpdateMethod::Reload)];

pub(super) struct RoleDraft<'a> {
    pub name: &'a str,
    pub span: Span,
    /// None for a role that only an earlier result knows.
    pub node: Option<&'a Node>,
    pub previous: Option<&'a PreviousRole>,
    /// None for `each`.
    pub replicas: Option<Replicas>,
    pub needs: Amounts,
    pub running_needs: Option<Amounts>,
    pub move_cost: Fine,
}

impl<'a> RoleDraft<'a> {
    pub fn get(&self, key: &str) -> Option<&'a Node> {
        self.node?.get(key)
    }
}

/// The roles that the solver places come first, in the order of their ids, and the `each` roles last.
pub(super) fn read<'a>(
    tree: &'a Node,
    previous: Option<&'a Previous>,
    resources: &mut Resources<'a>,
    report: &mut Report,
) -> Vec<RoleDraft<'a>> {
    let mut roles: Vec<_> = section(tree, "roles", report).iter().map(|e| read_role(e, resources, report)).collect();
    scaling::apply(tree, &mut roles, report);
    let mut total = 0;
    if let Some(role) = roles.iter().find(|role| {
        total += role.replicas.map_or(0, |replicas| u64::from(replicas.max));
        total > MAX_REPLICAS.into()
    }) {
        report.error(role.span, format!("`{}` takes the spec past the limit of {MAX_REPLICAS} replicas", role.name));
    }
    if let Some(previous) = previous {
        recall(&mut roles, previous, resources);
    }
    roles.sort_by_key(|role| role.replicas.is_none());
    roles
}

fn read_role<'a>(entry: &'a Entry, resources: &mut Resources<'a>, report: &mut Report) -> RoleDraft<'a> {
    let node = &entry.value;
    report.keys(node, "key", &[ROLE_KEYS, PLACED_KEYS, RULE_KEYS]);
    let replicas = match node.get("replicas") {
        Some(replicas) if replicas.text() == Some("each") => None,
        replicas => Some(replicas.and_then(|n| read_replicas(n, report)).unwrap_or(Replicas { min: 1, max: 1 })),
    };
    RoleDraft {
        name: &entry.key,
        span: entry.key_span,
        node: Some(node),
        previous: None,
        replicas,
        needs: resources.read(section(node, "needs", report), Fine::up, report),
        running_needs: None,
        move_cost: node.get("move_cost").and_then(|cost| report.number(cost)).map_or(Fine::ONE, Fine::down),
    }
}

fn read_replicas(node: &Node, report: &mut Report) -> Option<Replicas> {
    if !node.is_map() {
        return report.whole(node, 0..=MAX_REPLICAS).map(|count| Replicas { min: count, max: count });
    }
    report.keys(node, "key", &[RANGE_KEYS]);
    let min = node.get("min").map_or(Some(0), |min| report.whole(min, 0..=MAX_REPLICAS))?;
    let Some(max) = node.get("max") else {
        report.error(node.span, "a range of replicas needs a `max`");
        return None;
    };
    Some(Replicas { min, max: report.whole(max, min..=MAX_REPLICAS)? })
}

/// Pairs each role with its record in the earlier result, and adds those that the spec no longer has.
fn recall<'a>(roles: &mut Vec<RoleDraft<'a>>, previous: &'a Previous, resources: &Resources) {
    let placed = roles.iter().enumerate().filter(|(_, role)| role.replicas.is_some());
    let mut positions: FxHashMap<_, _> = placed.map(|(position, role)| (role.name, position)).collect();
    for record in &previous.roles {
        let needs = resources.recall(&record.needs, Fine::up);
        let position = *positions.entry(&record.name).or_insert_with(|| {
            roles.push(RoleDraft {
                name: &record.name,
                span: Span::default(),
                node: None,
                previous: None,
                replicas: Some(Replicas { min: 0, max: 0 }),
                needs: needs.clone(),
                running_needs: None,
                move_cost: Fine(0),
            });
            roles.len() - 1
        });
        (roles[position].previous, roles[position].running_needs) = (Some(record), Some(needs));
    }
}

pub(super) fn build(model: &mut Model, drafts: &[RoleDraft], scales: &Scales, report: &mut Report) -> Picker<RoleSet> {
    let mut picker = Picker::new(drafts.iter().filter(|draft| draft.replicas.is_some()).count());
    let none: RoleSet = picker.intern(Vec::new());
    for (id, draft) in (0..).zip(drafts) {
        let labels = draft.node.map(|node| read_role_labels(node, report)).unwrap_or_default();
        // An `each` role can be named, but takes part in nothing.
        let member = draft.replicas.map(|_| id);
        picker.label("role").members(draft.name).extend(member);
        labels.iter().for_each(|(name, value)| picker.label(name).members(value).extend(member));
        if let Some(replicas) = draft.replicas {
            model.roles.add(build_role(draft, replicas, labels, none.clone(), scales, report));
        }
    }
    after::read(model, drafts, &mut picker, report);
    picker
}

fn read_role_labels(node: &Node, report: &mut Report) -> Vec<(String, String)> {
    for entry in section(node, "labels", report).iter().filter(|entry| entry.value.items().len() > 1) {
        report.expected(&entry.value, "one value, as only a pool deals out a list");
    }
    read_labels(node, &["role"], report).into_iter().map(|(name, values)| (name.into(), values[0].into())).collect()
}

fn build_role(
    draft: &RoleDraft,
    replicas: Replicas,
    labels: Vec<(String, String)>,
    after: RoleSet,
    scales: &Scales,
    report: &mut Report,
) -> Role {
    let removed = draft.previous.filter(|_| draft.node.is_none());
    let needs = scales.needs(&draft.needs);
    let running_needs = draft.running_needs.as_ref().map_or_else(|| needs.clone(), |running| scales.needs(running));
    let config = draft.get("config").filter(|config| !report.map(config).is_empty());
    let config_fingerprint = removed.map_or_else(|| config.map_or(0, Node::fingerprint), |r| r.config_fingerprint);
    let move_method = draft.get("move").and_then(|node| report.choice(node, "way to move", &MoveMethod::NAMES));
    let update_method = draft.get("update").and_then(|node| report.choice(node, "way to update", &UPDATE_METHODS));
    let min_available = draft.node.and_then(|node| node.entry("min_available"));
    Role {
        name: draft.name.into(),
        span: draft.span,
        replicas,
        changed: draft.previous.is_some_and(|p| p.config_fingerprint != config_fingerprint || running_needs != needs),
        removed: removed.is_some(),
        needs,
        running_needs,
        config_fingerprint,
        labels,
        after,
        move_method: move_method.or(removed.map(|record| record.move_method)).unwrap_or(MoveMethod::Replace),
        move_cost: scales.moves.up(draft.move_cost),
        update_method: update_method.unwrap_or(UpdateMethod::Restart),
        min_available: min_available
            .and_then(|e| Some(MinAvailable { floor: report.floor(&e.value)?, span: e.span() })),
        priority: draft.get("priority").and_then(|node| report.whole(node, i32::MIN..=i32::MAX)).unwrap_or(0).into(),
        duration: draft.get("duration").and_then(|node| read_duration(node, report)),
        current: Vec::new(),
    }
}

fn read_duration(node: &Node, report: &mut Report) -> Option<std::time::Duration> {
    let duration = node.text().and_then(parse_duration);
    if duration.is_none() {
        report.expected(node, "a duration such as 90s, 5m or 1h30m");
    }
    duration
}

pub(super) fn build_each(
    model: &mut Model,
    drafts: &[RoleDraft],
    scales: &Scales,
    machines: &mut Picker<MachineSet>,
    report: &mut Report,
) {
    for draft in &drafts[model.roles.len()..] {
        let misplaced = |entry: &&std::sync::Arc<Entry>| {
            entry.key != "where" && (keys::has(PLACED_KEYS, &entry.key) || keys::has(RULE_KEYS, &entry.key))
        };
        for entry in draft.node.map(Node::entries).unwrap_or_default().iter().filter(misplaced) {
            report.error(entry.key_span, format!("`{}` does not apply to a role with `replicas: each`", entry.key));
        }
        model.each_roles.push(EachRole {
            name: draft.name.into(),
            span: draft.span,
            needs: scales.needs(&draft.needs),
            machines: machines.pick(draft.get("where").unwrap_or(&Node::map(draft.span, [])), report),
            config: draft.get("config").filter(|it| it.is_map()).unwrap_or(&Node::map(draft.span, [])).into(),
        });
    }
}
