//! One step of a deployment.

use std::time::Duration;

use crate::{MachineId, Model, Replica};

/// A step takes room and gives up service when it begins, and the reverse when it ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub action: Action,
    pub machine: MachineId,
    /// From 1. The steps of one wave may all run at once.
    pub wave: u32,
    /// The positions of the steps that must end before this one begins. They alone make every order safe.
    pub after: Vec<u32>,
}

/// What a [`Step`] does on its machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Prepare,
    Start(Replica),
    Stop(Replica),
    /// A live move, which holds both machines.
    Move {
        replica: Replica,
        from: MachineId,
    },
    Update(Replica),
    Maintain,
    Release,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Prepare => "prepare",
            Self::Start(_) => "start",
            Self::Stop(_) => "stop",
            Self::Move { .. } => "move",
            Self::Update(_) => "update",
            Self::Maintain => "maintain",
            Self::Release => "release",
        }
    }

    pub fn replica(self) -> Option<Replica> {
        match self {
            Self::Start(replica) | Self::Stop(replica) | Self::Move { replica, .. } | Self::Update(replica) => {
                Some(replica)
            }
            Self::Prepare | Self::Maintain | Self::Release => None,
        }
    }

    /// The machine that a live move leaves.
    pub fn from(self) -> Option<MachineId> {
        match self {
            Self::Move { from, .. } => Some(from),
            _ => None,
        }
    }
}

impl Step {
    /// A role's `duration` is that of each step which brings a replica into service.
    pub fn duration(&self, model: &Model) -> Option<Duration> {
        let replica = self.action.replica().filter(|_| !matches!(self.action, Action::Stop(_)))?;
        model.roles[replica.role].duration
    }

    /// The machines that the step keeps busy.
    pub fn machines(&self) -> impl Iterator<Item = MachineId> + Clone + use<> {
        std::iter::once(self.machine).chain(self.action.from())
    }
}
