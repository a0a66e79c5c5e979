//! How far a role, or a mix of roles, can grow on the machines that there are.
//!
//! The `ladder` has the sizes to try, `climb` finds the highest that fits, `gaps` settles the lower ones, and `summit`
//! says what stands in the way of one more.

mod climb;
mod gaps;
mod ladder;
mod summit;

use plan_models::{Model, Number, Placement, Spec};
use plan_solvers::Options;

use self::climb::Climb;
use self::ladder::Ladder;
use super::crew::Crew;
use super::variant::{baseline, confine, has_catalogue, owned, recorded};
use super::{Answer, Progress, Result, Threat, Usage, refusal, spares};
use crate::explain::Conflict;

/// What is to grow.
#[derive(Clone, Debug)]
pub enum Growth {
    /// One role, by its name. Its factor is its number of replicas.
    Role(String),
    /// The roles that fit these patterns, each multiplied by one factor and rounded up.
    Mix(Vec<String>),
}

/// One size that the growing roles may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rung {
    /// Rounded down to a short decimal, which as a `scale` still gives these replicas.
    pub factor: Number,
    /// Of the roles that grow.
    pub replicas: usize,
}

/// How much fits, and what stops more.
#[derive(Clone, Debug)]
pub struct Headroom {
    pub growth: Growth,
    pub threat: Option<Threat>,
    /// What the spec asks for, and whether that fits.
    pub asked: (Rung, Answer),
    /// The most that fits, with the model and the placement that show it.
    pub most: Option<(Rung, Model, Placement)>,
    /// Proven: nothing more fits. None if no limit was found.
    pub bound: Option<Rung>,
    /// Proven: not even none of these replicas fit.
    pub is_hopeless: bool,
    /// Less than the most, and proven not to fit.
    pub gaps: Vec<Rung>,
    /// How many lower steps are neither known to fit nor gaps.
    pub undecided: usize,
    pub limit: Option<Limit>,
    /// The scarcest resource at some steps, up to the first that does not fit.
    pub curve: Vec<(Rung, Option<Usage>)>,
}

/// What stands in the way of one step more.
#[derive(Clone, Debug)]
pub struct Limit {
    pub at: Rung,
    /// The domains whose failure it would not survive; none if it does not fit at all.
    pub lost: Vec<u32>,
    pub conflict: Option<(Model, Conflict)>,
}

/// Finds the most of `growth` that fits.
pub fn headroom(
    spec: &Spec,
    model: &Model,
    growth: Growth,
    threat: Option<Threat>,
    options: &Options,
    say: Progress,
) -> Result<Headroom> {
    Crew::run(options, say, |crew| {
        let (mut fleet, mut start) = (model.clone(), None);
        if let Some(members) = recorded(spec, model) {
            fleet = spares::counting(model, &members).into_owned();
            confine(&mut fleet, &members);
        } else if has_catalogue(model) {
            let placement = baseline(model, crew)?.map_err(|verdict| {
                let message = format!("the spec's own plan is {}, so it is open what is bought", verdict.status());
                refusal(message, "give the fleet with --from, or each `count: any` a number")
            })?;
            confine(&mut fleet, &owned(model, &placement));
            start = Some(placement);
        }
        let mut climb = Climb::new(&fleet, Ladder::new(&fleet, &growth)?, threat, start);
        climb.run(crew)?;
        let undecided = climb.find_gaps(crew)?;
        climb.finish(growth, undecided, crew)
    })
}
