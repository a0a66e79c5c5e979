//! The unit that the orderer thinks in: one replica goes from one place to another.

use std::rc::Rc;

use plan_models::{MachineId, Model, MoveMethod, Placement, Reconfigured, Replica, UpdateMethod};

/// With no `from` a replica starts, with no `to` it stops, and with both the same it is updated in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    pub replica: Replica,
    pub from: Option<MachineId>,
    pub to: Option<MachineId>,
    pub phase: Phase,
}

/// What a replica still owes before a transfer, besides being in the right place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Steady,
    /// It has yet to run as the spec describes it: it is new, or its needs or config changed.
    Launching,
    Retiring,
}

impl Transfer {
    /// For each replica that runs now or in `placement`, the way straight there. Many of these are idle.
    pub(super) fn direct<'a>(model: &'a Model, placement: &'a Placement) -> impl Iterator<Item = Self> + 'a {
        let reconfigured = Rc::new(Reconfigured::new(model, placement));
        model.roles.entries().flat_map(move |(id, role)| {
            let (goals, reconfigured) = (&placement.machines[id], reconfigured.clone());
            (0..goals.len().max(role.current.len())).filter_map(move |index| {
                let (from, to) = (role.home(index), goals.get(index).copied());
                let replica = Replica { role: id, index: index as u32 };
                let phase = match (from, to) {
                    (None, None) => return None,
                    (Some(_), None) => Phase::Retiring,
                    (Some(_), Some(_)) if !reconfigured.contains(replica) => Phase::Steady,
                    _ => Phase::Launching,
                };
                Some(Self { replica, from, to, phase })
            })
        })
    }

    pub(super) fn is_idle(&self) -> bool {
        self.from == self.to && (self.phase == Phase::Steady || self.to.is_none())
    }

    pub fn is_update(&self) -> bool {
        self.from == self.to && !self.is_idle()
    }

    /// Whether the replica, which serves before this transfer, is out of service at some moment of it.
    pub fn interrupts(&self, model: &Model) -> bool {
        let role = &model.roles[self.replica.role];
        match (self.from, self.to) {
            (None, _) => false,
            (Some(_), None) => true,
            _ if self.is_update() => role.update_method == UpdateMethod::Restart,
            _ => role.move_method == MoveMethod::Restart,
        }
    }

    pub(super) fn with_target(self, to: Option<MachineId>) -> Self {
        Self { to, ..self }
    }

    /// What is left of this transfer once the replica has gone to `place`.
    pub(super) fn rest_from(self, place: Option<MachineId>) -> Self {
        let launched = self.phase == Phase::Launching && place.is_some();
        Self { from: place, phase: if launched { Phase::Steady } else { self.phase }, ..self }
    }
}
