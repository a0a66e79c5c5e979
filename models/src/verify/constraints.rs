//! Checks open values and constraints, by evaluating each expression for each instance.

use rustc_hash::FxHashSet;

use crate::expression::{Value, World};
use crate::{Candidates, Domain, Model, Number, Open, Placement, Violation};

/// The value of each goal, given a placement that keeps the built-in rules at this `penalty`.
pub(super) fn check(model: &Model, placement: &Placement, penalty: i128) -> Result<Vec<Number>, Vec<Violation>> {
    let world = World::new(model, placement);
    world.rule_penalty.get_or_init(|| penalty);
    let mut violations = check_choices(&world, placement);
    if !violations.is_empty() {
        return Err(violations);
    }
    for (id, constraint) in model.constraints.entries() {
        match world.broken(constraint) {
            Ok(_) if constraint.weight.is_some() => {}
            Ok(all) => {
                violations.extend(all.into_iter().map(|instance| Violation::Constraint { constraint: id, instance }))
            }
            Err(fault) => violations.push(Violation::Undefined(fault)),
        }
    }
    let computed = model.config.of.iter().filter(|it| !it.1.is_constant()).flat_map(|it| world.instances(*it.0));
    violations.extend(computed.filter_map(|it| world.config(it).err()).take(1).map(Violation::Undefined));
    if !violations.is_empty() {
        return Err(violations);
    }
    model.goals.iter().map(|goal| world.measure(&goal.measure).map_err(|it| vec![Violation::Undefined(it)])).collect()
}

/// The constraints that the running replicas break. It says nothing while some are missing, nor of a constraint
/// that reads what only a plan has.
pub(super) fn audit(model: &Model) -> Vec<Violation> {
    let is_whole = model.roles.iter().all(|role| role.current.iter().flatten().count() >= role.replicas.min as usize);
    if model.constraints.is_empty() || !is_whole || model.roles.iter().all(|role| role.current.is_empty()) {
        return Vec::new();
    }
    let world = World::before(model);
    let each = model.constraints.entries().flat_map(|(id, constraint)| {
        let instances = world.broken(constraint).unwrap_or_default();
        instances.into_iter().map(move |instance| Violation::Constraint { constraint: id, instance })
    });
    each.collect()
}

fn check_choices(world: &World, placement: &Placement) -> Vec<Violation> {
    let (mut violations, mut expected) = (Vec::new(), 0);
    for (id, open) in world.facts.model.config.opens.entries() {
        let allows = domain_test(world, open);
        for instance in world.instances(open.holder) {
            expected += 1;
            if !placement.choices.get(&(instance, id)).is_some_and(&allows) {
                violations.push(Violation::Choice { instance, open: id });
            }
        }
    }
    if placement.choices.len() > expected {
        violations.push(Violation::Malformed);
    }
    violations
}

fn domain_test(world: &World, open: &Open) -> impl Fn(&Value) -> bool {
    let existing = |candidates: &Candidates| {
        let all = world.facts.candidates(candidates).into_iter();
        all.filter(|it| it.instance().is_none_or(|it| world.exists(it))).collect()
    };
    let offered: FxHashSet<Value> = match &open.domain {
        Domain::Range(..) => FxHashSet::default(),
        Domain::One(of) | Domain::Some { of, .. } => existing(of),
    };
    move |value| match (&open.domain, value) {
        (&Domain::Range(least, most), _) => value.integer().is_some_and(|it| (least..=most).contains(&it)),
        (Domain::One(_), _) => offered.contains(value),
        (&Domain::Some { min, max, .. }, Value::Set(items)) => {
            (min as usize..=max as usize).contains(&items.len()) && items.iter().all(|it| offered.contains(it))
        }
        (Domain::Some { .. }, _) => false,
    }
}
