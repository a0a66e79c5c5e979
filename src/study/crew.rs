//! Shares a study's cores and time among its many solves.
//!
//! Each solve counts its effort in work, so a study repeats itself whatever the number of cores. A deadline interrupts
//! them all, and until then unsettled questions are asked again with more effort.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use plan_models::{Model, Placement, verify};
use plan_solvers::{Effort, Engine, Options, Outcome, Solution, Unobserved, solve};

use super::{Answer, Result};
use crate::deadline::after_share;
use crate::explain::Conflict;
use crate::{Unverified, Verdict};

/// Is told what a study is doing, from any thread.
pub type Progress<'a> = &'a (dyn Fn(String) + Sync);

/// The share of the time that is kept back to finish what was interrupted, and to print.
const RESERVE: f64 = 0.03;

#[derive(Clone)]
pub(super) struct Crew<'a> {
    options: Options,
    /// Multiplies the effort of every solve.
    scale: f64,
    deadline: Option<Instant>,
    pub say: Progress<'a>,
}

impl<'a> Crew<'a> {
    pub fn run<T: Send>(options: &Options, say: Progress<'a>, work: impl FnOnce(&Self) -> T + Send) -> T {
        let threads = options.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let (scale, deadline) = match options.effort {
            Effort::Counted(factor) => (factor, None),
            Effort::Until(end) => (1.0, Some(after_share(end, 1.0 - RESERVE))),
        };
        let stop = Arc::new(AtomicBool::new(false));
        let own = Options { threads: Some(threads), interrupt: stop.clone(), ..options.clone() };
        let crew = Self { options: own, scale, deadline, say };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads can be started");
        let (working, watched) = channel::<()>();
        std::thread::scope(|scope| {
            let is_over =
                move || options.interrupt.load(Ordering::Relaxed) || deadline.is_some_and(|it| it <= Instant::now());
            stop.store(is_over(), Ordering::Relaxed);
            scope.spawn(move || {
                while watched.recv_timeout(Duration::from_millis(2)) == Err(RecvTimeoutError::Timeout) {
                    stop.store(is_over(), Ordering::Relaxed);
                }
            });
            let _working = working;
            pool.install(|| work(&crew))
        })
    }

    pub fn has_ended(&self) -> bool {
        self.options.interrupt.load(Ordering::Relaxed)
    }

    pub fn is_hasty(&self) -> bool {
        self.options.first
    }

    pub fn threads(&self) -> usize {
        self.options.threads.unwrap_or(1)
    }

    /// For each of `jobs` that run side by side.
    pub fn among(&self, jobs: usize) -> Self {
        let threads = Some((self.threads() / jobs.max(1)).max(1));
        Self { options: Options { threads, ..self.options.clone() }, ..self.clone() }
    }

    /// The same without the exact engines, for where a placement is of use and a proof out of reach.
    pub fn searching(&self) -> Self {
        let engine = if self.options.engine == Engine::Auto { Engine::Search } else { self.options.engine };
        Self { options: Options { engine, ..self.options.clone() }, ..self.clone() }
    }

    /// The same with other random choices.
    pub fn reseeded(&self, turn: u64) -> Self {
        let seed = self.options.seed.wrapping_add(turn.wrapping_mul(0x9E37_79B9));
        Self { options: Options { seed, ..self.options.clone() }, ..self.clone() }
    }

    /// This crew and, for as long as a deadline leaves time, ones that try harder and harder.
    pub fn rounds(&self) -> impl Iterator<Item = Self> {
        let again = self.deadline.is_some() && !self.is_hasty();
        let rounds = (0..12).take_while(move |&round| round == 0 || (again && !self.has_ended()));
        rounds.map(|round| Self { scale: self.scale * 3_f64.powi(round), ..self.reseeded(1000 * round as u64) })
    }

    pub fn scaled(&self, effort: f64) -> f64 {
        effort * self.scale
    }

    pub fn counted(&self, effort: f64) -> Options {
        Options { effort: Effort::Counted(self.scaled(effort)), ..self.options.clone() }
    }

    /// Under a deadline, `share` of the time that is left.
    pub fn timed_or(&self, share: f64, effort: f64) -> Options {
        let counted = self.counted(effort);
        Options {
            effort: self.deadline.map_or(counted.effort, |end| Effort::Until(after_share(end, share))),
            ..counted
        }
    }

    /// Any valid placement.
    pub fn fit(&self, model: &Model, start: Option<&Placement>, effort: f64) -> Result<Answer<Placement>> {
        Ok(match verified(model, Options { first: true, start: start.cloned(), ..self.counted(effort) })? {
            Answer::Yes(solution) => Answer::Yes(solution.placement),
            Answer::No => Answer::No,
            Answer::Unknown => Answer::Unknown,
        })
    }

    /// The best valid placement that the effort finds.
    pub fn best(&self, model: &Model, start: Option<&Placement>, effort: f64) -> Result<Answer<Solution>> {
        verified(model, Options { first: false, start: start.cloned(), ..self.counted(effort) })
    }

    /// Why `model`, which is proven to have no placement, has none.
    pub fn conflict(&self, model: &Model) -> Option<Conflict> {
        Conflict::find(model, &Verdict::Infeasible { among: Vec::new() }, &self.counted(0.25))
    }
}

fn verified(model: &Model, options: Options) -> Result<Answer<Solution>> {
    if options.interrupt.load(Ordering::Relaxed) {
        return Ok(Answer::Unknown);
    }
    Ok(match solve(model, &options, &mut Unobserved).map_err(Unverified::from)? {
        Outcome::Solved(solution) => {
            verify(model, &solution.placement).map_err(Unverified::Placement)?;
            Answer::Yes(solution)
        }
        Outcome::Infeasible { .. } => Answer::No,
        Outcome::Rejected(_) | Outcome::Unknown { .. } => Answer::Unknown,
    })
}
