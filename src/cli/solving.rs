//! The flags that steer the search.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::Result;
use plan::models::{Model, parse_duration};
use plan::solvers::{Effort, Engine, Options};
use plan::{Unverified, Verdict};

use super::STARTED;
use super::progress::ProgressLine;

/// The first Ctrl-C ends the search with the best plan so far, and a second one ends the process. The handler is set
/// only once a search begins, so that until then Ctrl-C does what it always does.
static INTERRUPT: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let interrupt = Arc::new(AtomicBool::new(false));
    let flag = interrupt.clone();
    // Where no handler can be set, Ctrl-C simply ends the process.
    let _ = ctrlc::set_handler(move || {
        if flag.swap(true, Ordering::Relaxed) {
            // SAFETY: as in `main`.
            unsafe { libc::_exit(130) }
        }
    });
    interrupt
});

#[derive(clap::Args)]
#[command(next_help_heading = "Search")]
pub struct SolvingArgs {
    /// Run this long in all, as in 1.5s or 2m, unless a proof comes sooner [default: until the search stalls]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    time_limit: Option<Duration>,
    /// Stop at the first plan
    #[arg(long)]
    first: bool,
    /// The engine to use
    #[arg(long, value_enum, default_value = "auto")]
    solver: Solver,
    /// How many cores to use [default: all]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Another seed may find another plan
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Solver {
    Auto,
    Search,
    Milp,
    Sat,
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text).ok_or("expected a duration such as 500ms, 1.5s or 2m")
}

impl SolvingArgs {
    pub fn options(&self) -> Options {
        let defaults = Options::default();
        Options {
            engine: match self.solver {
                Solver::Auto => Engine::Auto,
                Solver::Search => Engine::Search,
                Solver::Milp => Engine::Milp,
                Solver::Sat => Engine::Sat,
            },
            effort: self.time_limit.map_or(defaults.effort, |limit| Effort::Until(*STARTED + limit)),
            first: self.first,
            seed: self.seed,
            threads: self.threads.map(NonZeroUsize::get),
            interrupt: INTERRUPT.clone(),
            ..defaults
        }
    }

    /// Plans, with a line of progress on a terminal.
    pub fn plan(&self, model: &Model) -> Result<Verdict, Unverified> {
        let line = ProgressLine::new();
        plan::plan_with_progress(model, &self.options(), &mut |values, bounds| line.best(model, values, bounds))
    }
}
