//! What stays the same throughout a replay.

use super::limits::Watch;
use crate::{MachineId, MachineSet, Model, Placement, Reconfigured, Replica, RoleId, RuleKind, Step, Table};

#[derive(Clone, Default)]
pub(super) struct RoleFacts<'a> {
    /// Of its first replica, among all replicas.
    offset: usize,
    wheres: Vec<&'a MachineSet>,
    /// The floors that it counts towards.
    pub floors: Vec<usize>,
    /// The roles with retiring replicas whose `after` names it.
    pub dependants: Vec<RoleId>,
}

pub(super) struct Context<'a> {
    pub model: &'a Model,
    pub placement: &'a Placement,
    pub reconfigured: Reconfigured<'a>,
    pub watch: Watch<'a>,
    pub roles: Table<RoleId, RoleFacts<'a>>,
    /// Each `min_available`: first the roles', then the rules'.
    pub floors: Vec<u32>,
    pub replica_count: usize,
}

impl<'a> Context<'a> {
    pub fn new(model: &'a Model, placement: &'a Placement, steps: &[Step]) -> Self {
        let placed = |role: RoleId| placement.machines[role].len() as u32;
        let mut roles: Table<RoleId, RoleFacts> = vec![RoleFacts::default(); model.roles.len()].into();
        let (mut floors, mut replica_count) = (Vec::new(), 0);
        for (id, role) in model.roles.entries() {
            roles[id].offset = replica_count;
            replica_count += role.current.len().max(placed(id) as usize);
            roles[id].floors.push(floors.len());
            floors.push(role.floor(placed(id)));
            if role.current.len() > placed(id) as usize {
                role.after.iter().for_each(|leader| roles[leader].dependants.push(id));
            }
        }
        for rule in &model.availability {
            rule.roles.iter().for_each(|role| roles[role].floors.push(floors.len()));
            floors.push(rule.floor.of(rule.roles.iter().map(placed).sum()));
        }
        for rule in model.rules.iter() {
            if let (RuleKind::Where(allowed), None) = (&rule.kind, rule.weight) {
                rule.roles.iter().for_each(|role| roles[role].wheres.push(allowed));
            }
        }
        let reconfigured = Reconfigured::new(model, placement);
        Self { model, placement, reconfigured, watch: Watch::new(model, steps), roles, floors, replica_count }
    }

    pub fn position(&self, replica: Replica) -> usize {
        self.roles[replica.role].offset + replica.index as usize
    }

    /// Where the replica ends; none if it retires.
    pub fn target(&self, replica: Replica) -> Option<MachineId> {
        self.placement.machines[replica.role].get(replica.index as usize).copied()
    }

    pub fn replicas(&self) -> impl Iterator<Item = Replica> + '_ {
        self.model.roles.entries().flat_map(|(role, details)| {
            let count = details.current.len().max(self.placement.machines[role].len());
            (0..count as u32).map(move |index| Replica { role, index })
        })
    }

    pub fn takes_new(&self, role: RoleId, machine: MachineId) -> bool {
        let host = &self.model.machines[machine];
        let excluded = self.model.pool_of(machine).only.as_ref().is_some_and(|only| !only.contains(role));
        !(host.down || host.drain || host.cordon || excluded)
            && self.roles[role].wheres.iter().all(|allowed| allowed.contains(machine))
    }
}
