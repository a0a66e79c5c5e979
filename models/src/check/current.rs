//! Where each replica runs now: from an earlier result, and from `current`, which has the last word.

use super::roles::RoleDraft;
use super::selector::Picker;
use super::values::section;
use crate::diagnostic::Report;
use crate::{Diagnostic, MachineId, MachineSet, Model, MoveMethod, Node, RoleId, RoleSet};

pub(super) fn read(
    model: &mut Model,
    tree: &Node,
    drafts: &[RoleDraft],
    machines: &Picker<MachineSet>,
    roles: &Picker<RoleSet>,
    report: &mut Report,
) {
    let find = |name: &str| machines.named(name)?.first().copied().map(MachineId);
    for (role, draft) in model.roles.iter_mut().zip(drafts) {
        let recorded = draft.previous.iter().flat_map(|record| &record.machines);
        role.current = recorded.map(|name| name.as_deref().and_then(find)).collect();
    }
    for entry in section(tree, "current", report) {
        let items = if entry.value.is_null() { &[] } else { entry.value.items() };
        let locate = |item: &Node| {
            let name = report.text(Some(item).filter(|item| !item.is_null())?, "a machine's name or null")?;
            find(name).or_else(|| {
                report.unknown(item.span, "machine", name, machines.names());
                None
            })
        };
        let current = items.iter().map(locate).collect();
        match roles.named(&entry.key) {
            Some(&[id]) => model.roles[RoleId(id)].current = current,
            Some(_) => {
                let fault = Diagnostic::new(entry.key_span, format!("`{}` has `replicas: each`", entry.key));
                report.add(fault.help("leave it out of `current`: it runs wherever other replicas do"));
            }
            None => report.unknown(entry.key_span, "role", &entry.key, roles.names()),
        }
    }
    for role in model.roles.iter_mut().filter(|role| role.move_method != MoveMethod::Never) {
        role.current.iter_mut().for_each(|place| *place = place.filter(|&id| !model.machines[id].down));
    }
}
