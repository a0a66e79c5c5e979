//! The exact engines. Each minimises a sum over a [`Program`](crate::program::Program).

pub mod milp;
pub mod sat;

use crate::clock::Clock;
use crate::program::Values;

/// How far an engine may go.
#[derive(Clone, Default)]
pub struct Budget {
    /// In the units of [`Clock`]'s work, estimated from counts that the engine repeats exactly.
    pub work: u64,
    pub clock: Clock,
    pub seed: u64,
    /// Stop at the first solution.
    pub first: bool,
    /// Solutions come from elsewhere, so the engine had better spend its work on the bound.
    pub assisted: bool,
}

/// What an engine learns, in the order that it does.
pub enum Finding {
    /// It keeps every row exactly.
    Solution(Values),
    /// No solution is lower; `i64::MAX` if there is none at all.
    Bound(i64),
}
