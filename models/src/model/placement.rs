//! An answer to a model.

use super::{Choices, MachineId, RoleId, Table};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Placement {
    /// For each role, the machine of each replica.
    pub machines: Table<RoleId, Vec<MachineId>>,
    pub choices: Choices,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Replica {
    pub role: RoleId,
    /// From 0; users count from 1.
    pub index: u32,
}
