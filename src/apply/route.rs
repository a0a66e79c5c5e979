//! Verified plans that start from a tidied fleet: to the best placement, or to one that is given.

use plan_models::expression::{Facts, World};
use plan_models::{Model, MoveMethod, Placement, Spec, verify};

use super::Error;
use super::inputs::Inputs;
use super::snapshot::{Places, Snapshot};
use super::tidy::Tidying;
use crate::order::Orderer;
use crate::words;
use crate::words::violations::{culprits, describe};
use crate::{Plan, Verdict};

/// Solves a model; the caller decides with what effort, and what is shown meanwhile.
pub type Planner<'a> = &'a dyn Fn(&Model) -> Result<Verdict, Error>;

/// A plan, with the model whose `current` it starts from.
pub struct Planned {
    pub spec: Spec,
    pub model: Model,
    pub plan: Plan,
}

pub(super) fn solved(spec: Spec, model: Model, planner: Planner) -> Result<Planned, Error> {
    match planner(&model)? {
        Verdict::Planned(plan) => Ok(Planned { spec, model, plan }),
        verdict => Err(Error::NoPlan(Box::new((spec, model, verdict)))),
    }
}

/// A replica that has died is placed as if it still ran, so that it comes back where its data is, and is then ordered
/// as one that does not, so that nothing counts on it. Only if that fails may it go anywhere.
pub(super) fn best(inputs: &Inputs, tidying: &Tidying, planner: Planner) -> Result<Planned, Error> {
    let (spec, model) = inputs.load(&tidying.homes)?;
    if tidying.running == tidying.homes.placement {
        return solved(spec, model, planner);
    }
    let mut actual = model.clone();
    set_current(&mut actual, &tidying.running);
    let verdict = planner(&model)?;
    if let Verdict::Planned(Plan { placement, .. }) = &verdict
        && let Ok(plan) = way_to(&actual, placement)?
    {
        return Ok(Planned { spec, model: actual, plan });
    }
    let mut roles = model.roles.iter().zip(actual.roles.iter());
    let pinned = roles.find(|(role, now)| role.move_method == MoveMethod::Never && role.current != now.current);
    match (pinned.map(|(role, _)| words::plain(&role.name)), verdict) {
        (None, _) => solved(spec, actual, planner),
        (Some(role), Verdict::Planned(_)) => Err(Error::Homeless(format!("a replica of {role}"))),
        (Some(_), verdict) => Err(Error::NoPlan(Box::new((spec, model, verdict)))),
    }
}

/// Safe steps to `placement`, or in words why there are none.
pub(super) fn way_to(model: &Model, placement: &Placement) -> Result<Result<Plan, String>, Error> {
    if let Err(violations) = verify(model, placement) {
        return Ok(Err(words::list(violations.iter().map(|it| describe(model, it, culprits(it))), 3)));
    }
    let mut orderer = Orderer::new(model);
    Ok(match orderer.route(placement) {
        Ok(route) => Ok(Plan::verified(model, placement.clone(), orderer.deployment(&route), &[])?),
        Err(stuck) => Err(format!("no safe order was found for {}", words::replicas(model, stuck, 5))),
    })
}

/// A machine that is down in the model, but runs something now, has come back since and has to be drained.
pub(super) fn set_current(model: &mut Model, running: &Places) {
    let facts = Facts::new(model);
    let locate = |place: &Option<String>| facts.machine(place.as_ref()?);
    let places = model.roles.iter().map(|role| running.get(&role.name).into_iter().flatten().map(locate).collect());
    let places: Vec<Vec<_>> = places.collect();
    for (role, current) in model.roles.iter_mut().zip(places) {
        for &id in current.iter().flatten().filter(|_| role.move_method != MoveMethod::Never) {
            let machine = &mut model.machines[id];
            machine.drain |= std::mem::take(&mut machine.down);
        }
        role.current = current;
    }
}

/// The placement and the open values of `target`, in the terms of the model that `inputs` give for `now`. None if
/// that lacks any of its machines.
pub(super) fn placement_of(target: &Snapshot, inputs: &Inputs, now: &Snapshot, model: &Model) -> Option<Placement> {
    let facts = Facts::new(model);
    let locate = |place: &Option<String>| facts.machine(place.as_ref()?);
    let machines =
        model.roles.iter().map(|it| target.placement.get(&it.name).into_iter().flatten().map(locate).collect());
    let mut placement = Placement { machines: machines.collect::<Option<_>>()?, ..Placement::default() };
    if !model.config.opens.is_empty() {
        // The same placement gives the same ids, and reading the config as an earlier one gives it its types.
        let (_, typed) = inputs.load(&Snapshot { config: target.config.clone(), ..now.clone() }).ok()?;
        let world = World::new(model, &placement);
        let slots =
            model.config.opens.entries().flat_map(|(id, it)| world.instances(it.holder).map(move |of| (of, id)));
        let choices = slots.filter_map(|(of, id)| Some(((of, id), typed.config.earlier_choice(of, id)?.clone())));
        let choices = choices.collect();
        drop(world);
        placement.choices = choices;
    }
    Some(placement)
}
