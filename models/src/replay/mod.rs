//! Replays the steps of a plan against the spec. It shares nothing with the code that orders them.
//!
//! The steps are run wave by wave, and then once for each action with the steps of that action ending as late, and
//! all others beginning as early, as `after` allows. These are the orders in which a missing edge does most harm.

mod context;
mod limits;
mod rollout;
mod schedule;

use std::mem::discriminant;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{Model, Placement, Step};
use context::Context;
use rollout::Rollout;
use schedule::Event;

/// Fewer steps than this are replayed sooner than other threads wake up.
const WORTH_THREADS: usize = 10_000;

/// Why steps are not safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{breach}", step.map(|step| format!("step {}: ", step + 1)).unwrap_or_default())]
pub struct UnsafeSteps {
    /// The position of the step at fault, if it is one step.
    pub step: Option<usize>,
    pub breach: Breach,
}

/// What is unsafe about a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Breach {
    #[error("it names something that does not exist, or waits for a step that is not in an earlier wave")]
    Malformed,
    #[error("its wave is wider than `deploy` allows")]
    Cap,
    #[error("the machine is not in the state that the step needs")]
    MachineState,
    #[error("the replica is not where the step needs it")]
    ReplicaState,
    #[error("the role may not move that way")]
    Method,
    #[error("the machine does not take the replica")]
    NotAdmitted,
    #[error("the machine overflows")]
    Overflow,
    #[error("it breaks a `max_per` or an `apart`")]
    Limit,
    #[error("too few replicas stay available")]
    Availability,
    #[error("it comes too early for an `after`")]
    After,
    #[error("the steps do not end in the placement")]
    End,
}

/// Checks that `steps` lead safely from `current` to `placement`, which [`verify`](crate::verify) must have passed.
pub fn replay(model: &Model, placement: &Placement, steps: &[Step]) -> Result<(), UnsafeSteps> {
    check_form(model, placement, steps)?;
    let context = Context::new(model, placement, steps);
    let start = Rollout::new(&context);
    let mut slow_actions = vec![None];
    for kind in steps.iter().map(|step| Some(discriminant(&step.action))) {
        if !slow_actions.contains(&kind) {
            slow_actions.push(kind);
        }
    }
    let followers = schedule::Followers::new(steps);
    let run = |slow| {
        let events = match slow {
            None => schedule::by_wave(steps),
            Some(kind) => followers.by_graph(steps, |step| discriminant(&step.action) == kind),
        };
        let mut rollout = start.clone();
        for event in events {
            let (position, outcome) = match event {
                Event::Begin(position) => (position as usize, rollout.begin(&steps[position as usize])),
                Event::End(position) => (position as usize, rollout.end(&steps[position as usize])),
            };
            outcome.map_err(|breach| UnsafeSteps { step: Some(position), breach })?;
        }
        if rollout.has_arrived() { Ok(()) } else { Err(UnsafeSteps { step: None, breach: Breach::End }) }
    };
    if steps.len() < WORTH_THREADS {
        return slow_actions.into_iter().try_for_each(run);
    }
    slow_actions.into_par_iter().map(run).collect::<Vec<_>>().into_iter().collect()
}

fn check_form(model: &Model, placement: &Placement, steps: &[Step]) -> Result<(), UnsafeSteps> {
    let mut widths = FxHashMap::default();
    let mut exceeds = |venue, wave, cap: Option<u32>| {
        cap.is_some_and(|cap| *widths.entry((venue, wave)).and_modify(|width| *width += 1).or_insert(1) > cap)
    };
    for (position, step) in steps.iter().enumerate() {
        let known_replica = step.action.replica().is_none_or(|replica| {
            let role = model.roles.get(replica.role.index());
            role.is_some_and(|role| {
                (replica.index as usize) < role.current.len().max(placement.machines[replica.role].len())
            })
        });
        let well_formed = known_replica
            && step.machines().all(|machine| machine.index() < model.machines.len())
            && steps[..position].last().is_none_or(|before| before.wave <= step.wave)
            && step
                .after
                .iter()
                .all(|&before| steps.get(before as usize).is_some_and(|before| before.wave < step.wave));
        let too_wide = exceeds(None, step.wave, model.deploy.max_parallel)
            || step.machines().any(|machine| exceeds(Some(machine), step.wave, model.deploy.max_per_machine));
        if !well_formed || too_wide {
            return Err(UnsafeSteps {
                step: Some(position),
                breach: if well_formed { Breach::Cap } else { Breach::Malformed },
            });
        }
    }
    Ok(())
}
