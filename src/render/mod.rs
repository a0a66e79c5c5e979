//! Text for people. It carries colour codes, which whoever prints it strips where they are not wanted.

pub mod applying;
mod audit;
mod convergence;
mod diagnostics;
mod explanation;
pub mod graph;
mod history;
pub mod impact;
mod machines;
mod operators;
pub mod origins;
mod reasons;
mod roll;
pub mod sheet;
pub mod study;
pub mod style;
mod summary;
pub mod table;
mod values;
mod waves;

pub use audit::audit;
pub use convergence::convergence;
pub use diagnostics::{Severity, diagnostic};
pub use explanation::{conflict, explanation, left_out, partial, why};
pub use history::history;
pub use operators::operators;
pub use roll::roll;
pub(crate) use summary::opening;
pub use summary::{steps, verdict};
pub use values::answer;

/// How much of a large plan is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// Folded to a screen or two.
    #[default]
    Brief,
    /// Every machine and every step.
    Full,
}

impl Detail {
    /// `brief` rows or items, or any number.
    pub fn limit(self, brief: usize) -> usize {
        if self == Self::Full { usize::MAX } else { brief }
    }
}
