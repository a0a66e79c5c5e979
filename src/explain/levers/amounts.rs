//! Levers on quantities: what a replica needs, and what a machine has.

use plan_models::{Notation, Number, PoolId, Resource, ResourceId, parse_quantity};

use super::{Change, Kind, Lever, Workshop};
use crate::explain::argument::MOST_ROLES;
use crate::explain::phrases::measured;
use crate::explain::setting::{Setting, scalar};
use crate::words::{self, as_float, plain};

const MOST_POOLS_GROWN: usize = 2;
/// Other hardware is harder to come by than another number in a file.
const SIZE_OF_GROWTH: f64 = 0.5;

impl<'a> Workshop<'a, '_> {
    pub(super) fn smaller_needs(&self, id: ResourceId) -> Vec<Lever<'a>> {
        let resource = &self.model.resources[id];
        let lever = |role| {
            let path = ["roles", &self.model.roles[role].name, "needs", &resource.name];
            let (now, who) = (self.quantity(&path)?, words::role(self.model, role));
            let step = step(resource, now);
            let top = (now / step).ceil();
            Some(Lever::new(Kind::SmallerNeeds, top.to_integer() as u64 - 1, move |steps| {
                let new = (top - i128::from(steps)) * step;
                change(resource, &path, &format!("each {who} replica"), (now, new), as_float((now - new) / now))
            }))
        };
        self.largest_roles(|role| self.scene.need(role, id) > 0).into_iter().filter_map(lever).collect()
    }

    pub(super) fn larger_machines(&self, id: ResourceId) -> Vec<Lever<'a>> {
        if self.roles.len() > MOST_ROLES {
            return Vec::new();
        }
        let (model, resource) = (self.model, &self.model.resources[id]);
        let wanted =
            self.roles.iter().map(|&role| resource.quantity(self.scene.need(role, id) * self.scene.replicas(role)));
        let wanted: Number =
            wanted.sum::<Number>() + resource.quantity(model.each_roles.iter().map(|it| it.needs[id.index()]).sum());
        let lever = |pool: PoolId| {
            let path = ["machines", &model.pools[pool].name, "resources", &resource.name];
            let now = self.quantity(&path)?;
            let (step, name) = (step(resource, now), plain(&model.pools[pool].name));
            let what = if self.spec.entry(&[path[0], path[1], "count"]).is_some() {
                format!("each {name} machine")
            } else {
                name
            };
            Some(Lever::new(
                Kind::LargerMachines,
                (wanted / step).ceil().to_integer().min(1 << 20) as u64 + 1,
                move |steps| {
                    let new = ((now / step).floor() + i128::from(steps)) * step;
                    change(resource, &path, &what, (now, new), SIZE_OF_GROWTH + as_float((new - now) / new))
                },
            ))
        };
        // The largest are nearest to holding a large replica, and the smallest are what holds a spread back.
        let mut pools: Vec<_> =
            self.welcoming_pools(&[]).into_iter().filter_map(|pool| Some((pool, lever(pool)?))).collect();
        pools.sort_by_key(|(pool, _)| model.pools[*pool].usable[id.index()]);
        if pools.len() > 2 * MOST_POOLS_GROWN {
            pools.drain(MOST_POOLS_GROWN..pools.len() - MOST_POOLS_GROWN);
        }
        pools.into_iter().map(|(_, lever)| lever).collect()
    }

    fn quantity(&self, path: &[&str]) -> Option<Number> {
        parse_quantity(self.spec.at(path)?.text()?).ok().filter(|&quantity| quantity > Number::ZERO)
    }
}

fn change(resource: &Resource, path: &[&str], what: &str, (now, new): (Number, Number), size: f64) -> Change {
    let (now, new) = (resource.notation.exact(now), resource.notation.exact(new));
    let text = format!("give {what} {}, not {now}", measured(&new, &resource.name));
    Change::new(text, vec![Setting::new(path, scalar(&new))], size)
}

/// A round part of `quantity`, of a few percent. What the spec counts in whole things, such as GPUs, stays whole.
fn step(resource: &Resource, quantity: Number) -> Number {
    let is_divisible = resource.notation == Notation::Milli || resource.name == "cpu" || !resource.unit.is_integer();
    let (base, parts) = if resource.notation == Notation::Binary { (2, 32) } else { (10, 20) };
    let mut step =
        if is_divisible && resource.notation <= Notation::Milli { Number::new(1, 1000) } else { Number::ONE };
    while step * base * parts <= quantity {
        step *= base;
    }
    step
}
