//! From a model to a placement with proven bounds.
//!
//! Nothing here knows YAML, text for people or the terminal.

mod bound;
mod clock;
mod exact;
mod problem;
mod program;
mod request;
mod run;
mod search;

use plan_models::Model;

pub use bound::{Offer, Procurement, Quote, Tender};
pub use request::{Effort, Engine, Observer, Options, Outcome, Solution, Unobserved};
pub use search::{Mender, Standing};

/// Finds the best placement for `model` that `observer` accepts. The model needs at least one goal.
pub fn solve(model: &Model, options: &Options, observer: &mut dyn Observer) -> Outcome {
    run::run(&problem::Problem::lower(model), options, observer)
}

/// Whether counting alone proves that `model` has no placement. It takes about as long as reading the model once.
pub fn is_refuted(model: &Model) -> bool {
    let problem = problem::Problem::lower(model);
    let frame = problem::Frame::after(&problem, &[]);
    bound::impossibility(&problem, &frame, &bound::Cover::new(&problem, &frame)).is_some()
}
