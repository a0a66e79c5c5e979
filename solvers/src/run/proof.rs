//! An attempt to settle one goal with an exact engine.

use std::time::Duration;

use super::job::Job;
use super::record::Record;
use crate::Engine;
use crate::exact::{Budget, Finding, milp};
use crate::problem::{Problem, Score};
use crate::program::{Encoding, Values};
use crate::search::evaluate;

/// How many placements that cannot be reached are ruled out one by one.
const MOST_EXCLUSIONS: usize = 24;

pub struct Proof<'p> {
    problem: &'p Problem<'p>,
    encoding: Encoding<'p>,
    engine: Engine,
    budget: Budget,
    earlier: Score,
    /// The best score when the job began: the engine looks only below it.
    cutoff: i64,
    exclusions: usize,
    last: Option<Values>,
    job: Option<Job>,
}

impl<'p> Proof<'p> {
    /// None if the program would take more than `most_counts` variables.
    pub fn start(
        problem: &'p Problem<'p>,
        record: &Record,
        goal: usize,
        (engine, most_counts): (Engine, usize),
        mut budget: Budget,
    ) -> Option<Self> {
        budget.assisted = engine == Engine::Auto && record.best().is_some();
        let earlier = record.before(goal);
        let encoding = Encoding::new(problem, &earlier, most_counts)?;
        let engine = match engine {
            Engine::Auto if milp::suits(&encoding.program) => Engine::Milp,
            Engine::Auto => Engine::Sat,
            chosen => chosen,
        };
        let mut proof =
            Self { problem, encoding, engine, budget, earlier, cutoff: 0, exclusions: 0, last: None, job: None };
        proof.launch(record);
        Some(proof)
    }

    pub fn is_running(&self) -> bool {
        self.job.is_some()
    }

    fn launch(&mut self, record: &Record) {
        let (mut program, objective) = (self.encoding.program.clone(), self.encoding.objective.clone());
        self.cutoff = record.best().and_then(|best| best.score.get(self.earlier.len()).copied()).unwrap_or(i64::MAX);
        if self.cutoff < i64::MAX {
            program.at_most(&objective, self.cutoff - 1);
        }
        // A bound that counting has found ends the job as soon as a solution meets it.
        if let Some(bound) = record.bound_after(&self.earlier) {
            program.at_most(bound, &objective);
        }
        self.job = Some(Job::start(self.engine, program, objective, self.budget.clone()));
    }

    /// Waits for the end of the attempt, or of the clock.
    pub fn finish(mut self, record: &mut Record) {
        while self.is_running() && !self.budget.clock.has_ended() {
            self.collect(record, Duration::from_millis(2));
            record.report();
        }
        self.collect(record, Duration::ZERO);
    }

    /// Hands `record` what the engine has found, waiting up to `wait` for more.
    pub fn collect(&mut self, record: &mut Record, wait: Duration) {
        let Some(mut job) = self.job.take() else { return };
        while let Some(finding) = job.next(wait) {
            self.note(record, finding);
        }
        if !job.finished {
            self.job = Some(job);
        } else if let Some(values) = self.last.take().filter(|_| record.confirm().is_err()) {
            self.encoding.exclude(&values);
            self.exclusions += 1;
            if self.exclusions < MOST_EXCLUSIONS {
                self.launch(record);
            }
        }
    }

    fn note(&mut self, record: &mut Record, finding: Finding) {
        match finding {
            Finding::Solution(values) => {
                let found = evaluate(self.problem, self.encoding.assignment(&values));
                record.offer(&found.expect("the program's solutions are valid"));
                self.last = Some(values);
            }
            // A bound holds for all valid placements, so also for those that are excluded or beyond the stock.
            Finding::Bound(_) if self.exclusions > 0 || !self.problem.has_all_machines() => {}
            Finding::Bound(i64::MAX) if self.cutoff == i64::MAX => record.impossible = Some(Vec::new()),
            Finding::Bound(bound) => record.raise(&self.earlier, bound.min(self.cutoff)),
        }
    }
}
