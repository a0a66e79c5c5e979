//! A fleet with a placement running on it, and the model of what is left after a failure.

use plan_models::{MachineId, Model, MoveMethod, Placement, Replica};

use super::Threat;
use super::variant::{Members, confine, take_down, without_goals};

pub(super) struct Site<'a> {
    /// Its `current` is the placement, and no role may have fewer replicas than it has there.
    pub model: Model,
    pub placement: &'a Placement,
    pub threat: Threat,
}

impl<'a> Site<'a> {
    /// With `members`, no other machines exist.
    pub fn new(model: &Model, members: Option<&Members>, placement: &'a Placement, threat: Threat) -> Self {
        let mut model = without_goals(model);
        for (role, machines) in model.roles.iter_mut().zip(placement.machines.iter()) {
            role.current = machines.iter().copied().map(Some).collect();
            role.replicas.min = machines.len() as u32;
        }
        if !model.has_expressions() {
            model.rules.retain(|rule| rule.weight.is_none());
        }
        match members {
            Some(members) => confine(&mut model, members),
            None => model.compare_open_domains(),
        }
        Self { model, placement, threat }
    }

    /// A placement of this model is a full recovery. A replica that never moves stays lost, so then there is none.
    pub fn after(&self, lost: &[MachineId]) -> Model {
        let mut model = self.model.clone();
        take_down(&mut model, lost.iter().copied());
        if !self.threat.repack {
            model.roles.iter_mut().for_each(|role| role.move_method = MoveMethod::Never);
        }
        model
    }

    /// The replicas that have not arrived anywhere are still on their lost machines.
    pub fn with(&self, arrivals: &[(Replica, MachineId)]) -> Placement {
        let mut placement = self.placement.clone();
        arrivals.iter().for_each(|&(replica, to)| placement.machines[replica.role][replica.index as usize] = to);
        placement
    }

    /// How many survivors `recovery` has on other machines.
    pub fn moved(&self, lost: &[MachineId], recovery: &Placement) -> usize {
        let pairs =
            self.placement.machines.iter().zip(recovery.machines.iter()).flat_map(|(old, new)| old.iter().zip(new));
        pairs.filter(|(old, new)| old != new && lost.binary_search(old).is_err()).count()
    }
}
