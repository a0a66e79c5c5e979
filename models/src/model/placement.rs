//! An answer to a model.

use super::Choices;
use crate::{MachineId, Replica, RoleId, Table};

/// Where every replica runs, and what is picked for the open values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Placement {
    /// For each role, the machine of each replica.
    pub machines: Table<RoleId, Vec<MachineId>>,
    pub choices: Choices,
}

impl Placement {
    /// Each replica, with its machine.
    pub fn replicas(&self) -> impl Iterator<Item = (Replica, MachineId)> {
        let roles = self.machines.entries();
        roles.flat_map(|(role, on)| (0..).zip(on).map(move |(index, &machine)| (Replica { role, index }, machine)))
    }

    /// The role of each replica, with its machine.
    pub fn roles(&self) -> impl Iterator<Item = (RoleId, MachineId)> {
        self.replicas().map(|(replica, machine)| (replica.role, machine))
    }
}
