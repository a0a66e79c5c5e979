//! Which running replicas a placement gives other needs or another config.

use rustc_hash::FxHashSet;

use crate::expression::{Value, World};
use crate::{Holder, Instance, Model, Placement, Replica};

/// The running replicas that need an `update`.
pub struct Reconfigured<'m> {
    model: &'m Model,
    /// Those whose open or computed values differ from the earlier result's.
    singly: FxHashSet<Replica>,
}

impl<'m> Reconfigured<'m> {
    pub fn new(model: &'m Model, placement: &Placement) -> Self {
        let config = &model.config;
        let varying = config.of.iter().filter(|it| matches!(it.0, Holder::Role(_)) && !it.1.is_constant());
        let (varying, mut singly) = (Vec::from_iter(varying.map(|it| *it.0)), FxHashSet::default());
        if !varying.is_empty() && !config.earlier.is_empty() {
            let world = World::new(model, placement);
            for instance in varying.into_iter().flat_map(|holder| world.instances(holder)) {
                let (Instance::Replica(replica), Some(before)) = (instance, config.earlier.get(&instance)) else {
                    continue;
                };
                let both = world.plain(before.get()).ok().zip(world.config(instance).ok());
                singly.extend(both.is_none_or(|(before, now)| !reads_alike(&before, &now)).then_some(replica));
            }
        }
        Self { model, singly }
    }

    pub fn contains(&self, replica: Replica) -> bool {
        self.model.roles[replica.role].changed || self.singly.contains(&replica)
    }
}

/// A result keeps how a value is spelled, and not always its type or all its digits.
fn reads_alike(before: &Value, now: &Value) -> bool {
    match (before, now) {
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| reads_alike(a, b)),
        (Value::Map(a), Value::Map(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| reads_alike(a, b)))
        }
        _ => before == now || before.to_string() == now.to_string(),
    }
}
