//! The expression language: parsing, type checking and plain evaluation.
//!
//! ```
//! use plan_models::expression::{Expression, Facts, Value};
//! use plan_models::{Model, Span};
//!
//! let expression = Expression::parse("sum(n * 1Ki for n in range(4) if n != 2)", Span::default())?;
//! assert_eq!(expression.evaluate(&Facts::new(&Model::default()))?, Value::Integer(4096));
//! # Ok::<(), plan_models::expression::Fault>(())
//! ```

mod binding;
mod check;
mod evaluate;
mod facts;
mod fault;
mod functions;
mod lexer;
pub mod operations;
mod parser;
mod syntax;
#[cfg(test)]
mod tests;
mod types;
mod value;
mod world;

use fault::suggest;

pub use check::{Checker, NAMES, Purpose};
pub use evaluate::{Environment, Evaluator, MOST_STEPS, too_many_steps};
pub use facts::{Facts, MEASURES};
pub use fault::{Extent, Fault};
pub use functions::{call, spell};
pub use syntax::{Clause, Comparison, Expr, Expression, Function, Kind, Lookup, Operator, SLOTS, Slot, THIS};
pub use value::{Handle, Map, Quantity, Text, Value};
pub use world::{World, allow_depth, role_and_machine};
