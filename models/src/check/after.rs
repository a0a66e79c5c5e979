//! Which roles start before which, and that this order has no cycle.

use super::roles::RoleDraft;
use super::selector::Picker;
use crate::diagnostic::Report;
use crate::{Diagnostic, Model, RoleId, RoleSet};

pub(super) fn read(model: &mut Model, drafts: &[RoleDraft], picker: &mut Picker<RoleSet>, report: &mut Report) {
    for (role, draft) in model.roles.iter_mut().zip(drafts) {
        if let Some(selector) = draft.get("after").filter(|selector| !selector.is_null()) {
            role.after = picker.pick(selector, report);
        } else if let Some(record) = draft.previous.filter(|_| role.removed) {
            let mut members: Vec<u32> =
                record.after.iter().filter_map(|name| picker.named(name)).flatten().copied().collect();
            members.sort_unstable();
            members.dedup();
            role.after = picker.intern(members);
        }
    }
    // A role that has left the spec only retires, so nothing waits for it to start.
    if let Some(first_removed) = model.roles.iter().position(|role| role.removed) {
        for role in model.roles.iter_mut().filter(|role| !role.removed) {
            role.after =
                picker.intern(role.after.iter().map(|id| id.0).filter(|&id| id < first_removed as u32).collect());
        }
    }
    if let Some(cycle) = find_cycle(model) {
        let names: Vec<_> = cycle.iter().chain(&cycle[..1]).map(|&id| model.roles[id].name.as_str()).collect();
        let fault = Diagnostic::unplaced(format!("`after` goes round in a circle: {}", names.join(" -> ")));
        let links = cycle.iter().zip(names.windows(2)).take(10);
        let links = links.filter_map(|(id, pair)| Some((drafts[id.index()].get("after")?.span, pair)));
        report.add(links.fold(fault, |fault, (span, pair)| fault.mark(span, pair.join(" waits for "))));
    }
}

fn find_cycle(model: &Model) -> Option<Vec<RoleId>> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        New,
        OnPath,
        Done,
    }
    let mut states = vec![State::New; model.roles.len()];
    let mut path = Vec::new();
    for start in model.roles.ids() {
        let mut next = Some(start);
        loop {
            match next.map(|id| (id, states[id.index()])) {
                Some((id, State::New)) => {
                    states[id.index()] = State::OnPath;
                    path.push((id, model.roles[id].after.iter()));
                }
                Some((id, State::OnPath)) => {
                    return Some(path.iter().map(|&(role, _)| role).skip_while(|&role| role != id).collect());
                }
                Some((_, State::Done)) => {}
                None => path.pop().into_iter().for_each(|(id, _)| states[id.index()] = State::Done),
            }
            let Some((_, earlier)) = path.last_mut() else { break };
            next = earlier.next();
        }
    }
    None
}
