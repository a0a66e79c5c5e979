//! Expressions: the language, and how they are type-checked against a model and evaluated on a placement.
//!
//! ```
//! use plan_models::expression::{Expression, Facts, Value};
//! use plan_models::{Model, Span};
//!
//! let expression = Expression::parse("sum(n * 1Ki for n in range(4) if n != 2)", Span::default())?;
//! assert_eq!(expression.evaluate(&Facts::new(&Model::default()))?, Value::Integer(4096));
//! # Ok::<(), plan_models::expression::Fault>(())
//! ```

mod check;
mod facts;
#[cfg(test)]
mod tests;
mod types;
mod world;

pub use crate::language::*;

pub use check::{Checker, NAMES, Purpose};
pub use facts::{Facts, MEASURES};
pub use world::{World, allow_depth, role_and_machine};
