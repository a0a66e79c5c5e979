//! Spells pools out into machines, deals their labels, and marks the machines that are closed.

use rustc_hash::FxHashSet;

use super::amounts::{Resources, Scales};
use super::pools::PoolDraft;
use super::roles::RoleDraft;
use super::selector::{LabelIndex, Picker};
use crate::diagnostic::Report;
use crate::limits::MAX_TABLE_CELLS;
use crate::{Diagnostic, Label, Machine, MachineId, MachineSet, Model, Node, Pool, PoolId, RoleSet};

/// Gives nothing if the model's dense tables would be absurdly large.
pub(super) fn check_size(
    tree: &Node,
    pools: &[PoolDraft],
    roles: &[RoleDraft],
    resources: &Resources,
    report: &mut Report,
) -> Option<()> {
    let labels: FxHashSet<_> = pools.iter().flat_map(|pool| &pool.labels).map(|(name, _)| name).collect();
    let machines: usize = pools.iter().map(|pool| pool.count as usize).sum();
    let tables = [
        (labels.len(), "label names", machines, "machines"),
        (resources.len(), "resources", pools.len() + roles.len(), "pools and roles"),
    ];
    let Some((columns, of, rows, each)) = tables.into_iter().find(|table| table.0 * table.2 > MAX_TABLE_CELLS) else {
        return Some(());
    };
    let span = tree.entry("machines").map_or(tree.span, |entry| entry.key_span);
    report.error(span, format!("{columns} {of} times {rows} {each} is past the limit of {MAX_TABLE_CELLS}"));
    None
}

pub(super) fn build(
    model: &mut Model,
    pools: &[PoolDraft],
    scales: &Scales,
    roles: &mut Picker<RoleSet>,
    report: &mut Report,
) -> Picker<MachineSet> {
    let mut picker = Picker::new(pools.iter().map(|pool| pool.count as usize).sum());
    for draft in pools {
        let pool = model.pools.add(Pool {
            name: draft.name.into(),
            span: draft.span,
            supply: draft.supply,
            removed: draft.node.is_none(),
            usable: scales.capacity(&draft.usable),
            cost: scales.cost.up(draft.cost),
            only: draft.node.and_then(|node| node.get("only")).map(|only| roles.pick(only, report)),
        });
        let first = model.machines.len() as u32;
        add_machines(model, pool, draft, picker.label("machine"), report);
        for (name, values) in &draft.labels {
            deal(picker.label(name), values, first..first + draft.count);
        }
    }
    let labels = picker.labels.iter().skip(1);
    model.labels = labels.map(|(name, index)| label(name, index, model.machines.len())).collect();
    picker
}

fn add_machines(model: &mut Model, pool: PoolId, draft: &PoolDraft, names: &mut LabelIndex, report: &mut Report) {
    for number in 1..=draft.count {
        let name = if draft.numbered { format!("{}-{number}", draft.name) } else { draft.name.into() };
        let holders = names.members(&name);
        match holders.first() {
            Some(&other) => {
                let fault = Diagnostic::new(draft.span, format!("two machines are named `{name}`"));
                report.add(fault.mark(model.pool_of(MachineId(other)).span, "the other comes from here"));
            }
            None => holders.push(model.machines.len() as u32),
        }
        model.machines.add(Machine { name, pool, down: false, drain: draft.node.is_none(), cordon: false });
    }
}

fn deal(index: &mut LabelIndex, values: &[&str], machines: std::ops::Range<u32>) {
    for (turn, value) in values.iter().enumerate() {
        index.members(value).extend(machines.clone().skip(turn).step_by(values.len()));
    }
}

fn label(name: &str, index: &LabelIndex, machines: usize) -> Label {
    let mut label = Label { name: name.into(), values: Vec::new(), value_of: vec![None; machines].into() };
    for (value, members) in index.values.iter().filter(|(_, members)| !members.is_empty()) {
        members.iter().for_each(|&member| label.value_of[MachineId(member)] = Some(label.values.len() as u32));
        label.values.push(value.to_string());
    }
    label
}

pub(super) fn close(model: &mut Model, tree: &Node, picker: &mut Picker<MachineSet>, report: &mut Report) {
    let mut mark = |key, flag: fn(&mut Machine) -> &mut bool| {
        if let Some(selector) = tree.get(key).filter(|selector| !selector.is_null()) {
            picker.pick(selector, report).iter().for_each(|id| *flag(&mut model.machines[id]) = true);
        }
    };
    mark("down", |machine| &mut machine.down);
    mark("drain", |machine| &mut machine.drain);
    mark("cordon", |machine| &mut machine.cordon);
}
