//! From a model to a placement with proven bounds.
//!
//! Nothing here knows YAML, text for people or the terminal.

mod request;

pub use request::{Effort, Engine, Observer, Options, Outcome, Solution, Unobserved};
