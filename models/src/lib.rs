//! From files to a typed, checked [`Model`], and the plain verifier that passes every answer.
//!
//! Nothing here knows a solver.

mod model;
mod source;

pub use model::*;
pub use source::{FileId, Span};
