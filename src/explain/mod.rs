//! Why a spec cannot be met, and what would mend it.
//!
//! A conflict is found by dropping requirements (`relax`) for as long as the solvers (`oracle`) still refute the rest
//! (`shrink`). Counting then looks for a short argument (`scene`, `argument`), which is put into words (`wording`).
//! Repairs pull one of the conflict's `levers` as little as they can.

mod argument;
mod best_effort;
mod conflict;
mod least;
mod levers;
mod narrowing;
mod oracle;
mod phrases;
mod relax;
mod repair;
mod requirement;
mod scene;
mod setting;
mod shrink;
mod sight;
mod standstill;
mod why;
mod wording;

use plan_models::{Model, Spec};
use plan_solvers::Options;

pub use best_effort::{Partial, best_effort};
pub use conflict::Conflict;
pub use phrases::Item;
pub use repair::Repair;
pub use requirement::Requirement;
pub use setting::Setting;
pub use why::{Why, Wish, why};
pub use wording::Reasoning;

use crate::Verdict;

/// All that can be said about a spec that cannot be met. For one conflict alone, see [`Conflict::find`].
#[derive(Clone, Debug)]
pub struct Explanation {
    /// At least one. No two share more than what the machines offer.
    pub conflicts: Vec<Conflict>,
    /// It is proven that the rest of the spec has a valid placement.
    pub complete: bool,
    /// Smallest first. Each mends all conflicts.
    pub repairs: Vec<Repair>,
}

impl Explanation {
    /// Without repairs. None unless the verdict is `infeasible` or `unreachable`.
    pub fn new(model: &Model, verdict: &Verdict, options: &Options) -> Option<Self> {
        let first = Conflict::find(model, verdict, options)?;
        let (others, complete) = match verdict {
            Verdict::Infeasible { .. } => conflict::independent_of(&first, model, options),
            _ => (Vec::new(), true),
        };
        Some(Self { conflicts: [first].into_iter().chain(others).collect(), complete, repairs: Vec::new() })
    }

    pub fn with_repairs(self, spec: &Spec, model: &Model, options: &Options) -> Self {
        Self { repairs: repair::repairs(spec, model, &self.conflicts, options), ..self }
    }
}

impl Conflict {
    /// Its requirements, in the order of the files.
    pub fn items(&self, spec: &Spec, model: &Model) -> Vec<Item> {
        let mut items = phrases::items(spec, model, &self.requirements);
        items.sort_by_key(|item| (item.span.is_none(), item.span));
        items
    }
}
