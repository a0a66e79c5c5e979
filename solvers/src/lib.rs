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

pub use request::{Effort, Engine, Observer, Options, Outcome, Solution, Unobserved};

/// Finds the best placement for `model` that `observer` accepts. The model needs at least one goal.
pub fn solve(model: &Model, options: &Options, observer: &mut dyn Observer) -> Outcome {
    run::run(&problem::Problem::lower(model), options, observer)
}
