//! The syntax and the values of expressions, and their evaluation. It knows no model: an [`Environment`] gives the names.

mod binding;
mod evaluate;
mod fault;
mod functions;
mod lexer;
pub mod operations;
mod parser;
mod steps;
mod syntax;
mod value;

pub use evaluate::{Environment, Evaluator};
pub(crate) use fault::suggest;
pub use fault::{Extent, Fault};
pub(crate) use functions::matches;
pub use functions::spell;
pub use steps::Steps;
pub use syntax::{Clause, Comparison, Expr, Expression, Function, Kind, Lookup, Operator, SLOTS, Slot, THIS};
pub use value::{Handle, Map, Quantity, Text, Value};
