//! What the replicas need of each resource, against what the machines have.

use plan_models::{MachineId, Model, Number, Placement, ResourceId, RoleId, Supply};

/// What is needed of one resource in all, and what there is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    pub resource: ResourceId,
    pub needed: i128,
    /// After the `each` roles have taken their part.
    pub available: i128,
}

impl Usage {
    /// For each resource, with `replicas` of each role on those of `machines` that are neither down nor draining.
    pub fn all(
        model: &Model,
        replicas: impl Fn(RoleId) -> usize,
        machines: impl Iterator<Item = MachineId>,
    ) -> Vec<Self> {
        let needed =
            |at: usize| model.roles.entries().map(|(id, role)| i128::from(role.needs[at]) * replicas(id) as i128).sum();
        let mut all: Vec<_> = model
            .resources
            .ids()
            .map(|resource| Self { resource, needed: needed(resource.index()), available: 0 })
            .collect();
        for machine in machines.filter(|&id| !model.machines[id].down && !model.machines[id].drain) {
            for ((usage, usable), overhead) in
                all.iter_mut().zip(&model.pool_of(machine).usable).zip(model.overhead(machine))
            {
                usage.available += i128::from((usable - overhead).max(0));
            }
        }
        all
    }

    /// Above 1 if there is too little.
    pub fn share(&self) -> f64 {
        if self.needed == 0 { 0.0 } else { self.needed as f64 / self.available as f64 }
    }

    /// In real units.
    pub fn quantity(&self, model: &Model, amount: i128) -> Number {
        model.resources[self.resource].unit * amount
    }

    /// In the spec's own notation.
    pub fn show(&self, model: &Model, amount: i128) -> String {
        model.resources[self.resource].notation.show(self.quantity(model, amount))
    }
}

/// The resource of which the largest share is needed, over the listed machines and what `placement` takes from a
/// catalogue. None if nothing is needed, or if without a placement it is open what would be bought.
pub fn scarcest(model: &Model, placement: Option<&Placement>) -> Option<Usage> {
    let all = match placement {
        Some(placement) => {
            let owned = super::variant::owned(model, placement);
            Usage::all(model, |role| placement.machines[role].len(), owned.ids().filter(|&machine| owned[machine]))
        }
        None if model.pools.iter().any(|pool| pool.supply != Supply::Listed) => return None,
        None => Usage::all(model, |role| model.roles[role].replicas.min as usize, model.machines.ids()),
    };
    most_needed(all)
}

pub(super) fn most_needed(all: Vec<Usage>) -> Option<Usage> {
    all.into_iter().rev().filter(|usage| usage.needed > 0).max_by(|a, b| a.share().total_cmp(&b.share()))
}
