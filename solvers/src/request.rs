//! What a caller asks of the solvers, and what comes back.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use plan_models::{Number, Placement, Replica, RoleId};

/// Which engines take part in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// All engines together.
    #[default]
    Auto,
    Search,
    Milp,
    Sat,
}

/// When a run ends, if no proof ends it sooner.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effort {
    /// When the search stalls, counted in work and so repeatable. The factor scales its patience.
    Counted(f64),
    /// At this moment.
    Until(Instant),
}

/// How to solve. By default the same model gives the same placement.
#[derive(Clone, Debug)]
pub struct Options {
    pub engine: Engine,
    pub effort: Effort,
    /// Stop at the first placement that is valid and can be reached.
    pub first: bool,
    pub seed: u64,
    /// All cores if none.
    pub threads: Option<usize>,
    /// Set it to end the run with the best placement so far.
    pub interrupt: Arc<AtomicBool>,
    /// Where the search starts. It may break rules and may have too few or too many replicas.
    pub start: Option<Placement>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            engine: Engine::Auto,
            effort: Effort::Counted(1.0),
            first: false,
            seed: 0,
            threads: None,
            interrupt: Arc::default(),
            start: None,
        }
    }
}

/// The caller's part in a run. It is only called on the caller's thread.
pub trait Observer {
    /// Whether a valid placement can be reached safely; if not, the replicas that get stuck on the way.
    /// The last placement accepted is the one that the run returns.
    fn reach(&mut self, _placement: &Placement) -> Result<(), Vec<Replica>> {
        Ok(())
    }

    /// Whether it has proven that it will accept no placement, which ends the run.
    fn rejects_all(&self) -> bool {
        false
    }

    /// The best values and bounds so far, one for each goal.
    fn progress(&mut self, _values: Option<&[Number]>, _bounds: &[Option<Number>]) {}
}

/// Accepts every placement.
pub struct Unobserved;

impl Observer for Unobserved {}

/// How a run has ended.
#[derive(Clone, Debug)]
pub enum Outcome {
    Solved(Solution),
    /// Proven: no valid placement exists.
    Infeasible {
        /// Roles that cannot be placed even without the others; empty if the proof took them all.
        among: Vec<RoleId>,
    },
    /// Valid placements exist, such as this one, and the observer accepted none that was found. That is no proof
    /// that none can be reached.
    Rejected(Placement),
    /// The effort ran out first.
    Unknown {
        /// The roles in the violations that the search could not mend.
        suspects: Vec<RoleId>,
    },
}

/// The best placement that the observer has accepted, and how much better any could be.
#[derive(Clone, Debug)]
pub struct Solution {
    pub placement: Placement,
    /// For each goal, a value that no valid placement beats, given the values of the goals before it.
    pub bounds: Vec<Option<Number>>,
}
