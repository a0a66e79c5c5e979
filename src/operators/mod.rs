//! Convergent operators, after Couch and Chiarini, "Dynamic Consistency Analysis for Convergent Operators": what can
//! be said of them without running them, running them to their fixed point, and taking back what they did.

mod agent;
mod analysis;
mod convergence;
mod error;
mod kinds;
mod patience;
mod reversal;
pub(crate) mod wording;

pub use agent::{Host, Outcome};
pub use analysis::{Analysis, Claim, Clash, Lack, Missing, analyse};
pub use convergence::{Agent, Convergence, Fate, converge};
pub use error::Error;
pub use kinds::{Finding, Kind, kinds};
pub use patience::{Agents, Odds, Patience};
pub use reversal::{Loss, Obstacle, Reversal, Reversals, Way};
