//! From a model to a placement with proven bounds.
//!
//! [`solve`] runs a local search, bounds and exact engines together. Its placement has yet to be verified and has no
//! steps; the crate `plan` adds both. Nothing here knows YAML, text for people or the terminal.
//!
//! ```
//! use plan_models::{Model, verify};
//! use plan_solvers::{Options, Outcome, Unobserved, solve};
//!
//! let model = Model::from_yaml(
//!     "
//!     machines: {node: {count: 5, resources: {cpu: 4}}}
//!     roles: {web: {replicas: 3, needs: {cpu: 2}}}
//!     minimize: machine_count
//!     ",
//! )?;
//! let Outcome::Solved(solution) = solve(&model, &Options::default(), &mut Unobserved)? else { panic!("no placement") };
//! let values = verify(&model, &solution.placement).expect("it is valid");
//! assert_eq!((values[0], solution.bounds[0]), (2.into(), Some(2.into())));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bound;
mod clock;
mod exact;
mod export;
mod graph;
mod problem;
mod program;
mod request;
mod run;
mod search;

use plan_models::Model;
use plan_models::expression::Fault;

pub use bound::{Offer, Procurement, Quote, Tender};
pub use export::Export;
pub use request::{Effort, Engine, Observer, Options, Outcome, Solution, Unobserved};
pub use search::{Mender, Standing};

/// Finds the best placement for `model` that `observer` accepts. The model needs at least one goal.
///
/// Fails if an expression has no value whatever is decided, could overflow, or is too large.
pub fn solve(model: &Model, options: &Options, observer: &mut dyn Observer) -> Result<Outcome, Fault> {
    let mut problem = problem::Problem::lower(model)?;
    // A caller's start may stand on any machine.
    if options.start.is_none() && !program::Needs::new(&problem, model.goals.len()).rewards_a_measure(&problem.graph) {
        problem.drop_dominated_classes();
    }
    Ok(run::run(&problem, options, observer))
}

/// Fails as [`solve`] would, without solving.
pub fn check_expressions(model: &Model) -> Result<(), Fault> {
    graph::Graph::new(model).map(drop)
}

/// Whether counting alone proves that `model` has no placement. It takes about as long as reading the model once.
pub fn is_refuted(model: &Model) -> bool {
    let problem = problem::Problem::of_rules(model);
    let frame = problem::Frame::after(&problem, &[]);
    bound::impossibility(&problem, &frame, &bound::Cover::new(&problem, &frame)).is_some()
}
