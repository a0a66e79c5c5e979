//! Searches that run side by side. They meet only between rounds, after fixed amounts of work, so the outcome does not
//! depend on how the threads are scheduled.

use std::time::Duration;

use plan_models::RoleId;

use super::record::Record;
use crate::clock::{Clock, MILLISECOND};
use crate::problem::{Assignment, Problem};
use crate::search::{Aim, Found, Search};

pub struct Team<'p> {
    searches: Vec<Search<'p>>,
    threads: usize,
    /// The work of each search in a round: enough to make copying an assignment cheap.
    round: u64,
}

impl<'p> Team<'p> {
    pub fn new(problem: &'p Problem<'p>, threads: usize) -> Self {
        Self { searches: Vec::new(), threads, round: MILLISECOND + 50 * problem.replicas.len() as u64 }
    }

    /// Places what `start` leaves out, once for all `size` searches.
    pub fn begin(&mut self, mut first: Search<'p>, size: usize, clock: &Clock) {
        first.complete(clock);
        self.searches = (1..size).map(|lane| first.fork(lane)).collect();
        self.searches.insert(0, first);
    }

    /// Has the first search start afresh, and go on alone.
    pub fn branch_off(&mut self, mut search: Search<'p>) {
        search.independent = true;
        self.searches[0] = search;
    }

    pub fn take_aim(&mut self, aim: &Aim, found: &Found) {
        self.searches.iter_mut().for_each(|search| search.take_aim(aim, found));
    }

    /// Goes back to `found`, and leaves the `stuck` roles where they run from then on.
    pub fn retreat(&mut self, found: &Found, stuck: &[RoleId]) {
        for search in &mut self.searches {
            search.hold(stuck);
            search.adopt(found);
        }
    }

    /// One attempt on a large fleet can take long and gain much, so no stall is called before each kind has had its turn.
    pub fn has_tried_everything(&self) -> bool {
        self.searches.iter().any(Search::has_tried_every_tactic)
    }

    pub fn melts(&self) -> bool {
        self.searches.iter().any(Search::melts)
    }

    pub fn fewest_violations(&self) -> usize {
        self.searches.iter().map(Search::violation_count).min().unwrap_or(0)
    }

    pub fn suspects(&self) -> Vec<RoleId> {
        self.searches.iter().map(Search::suspects).min_by_key(Vec::len).unwrap_or_default()
    }

    /// One round, with `busy` threads taken by others. Returns the work that each search did.
    pub fn round(&mut self, aim: &Aim, record: &mut Record, clock: &Clock, busy: usize) -> u64 {
        let threads = self.threads.saturating_sub(busy).max(1);
        // Against the clock nothing need be repeatable, so no search waits for another, or shares a thread.
        let (active, work, clock) = match clock.is_timed() {
            true => (threads.min(self.searches.len()), u64::MAX / 2, clock.within(Duration::from_nanos(self.round))),
            false => (self.searches.len(), self.round, clock.clone()),
        };
        let run = |searches: &mut [Search]| searches.iter_mut().for_each(|search| search.run(aim, work, &clock));
        std::thread::scope(|scope| {
            let mut shares = self.searches[..active].chunks_mut(active.div_ceil(threads));
            let own = shares.next().expect("a team has a search");
            shares.for_each(|share| drop(scope.spawn(|| run(share))));
            run(own);
        });
        self.searches.iter().filter_map(|search| search.best.as_ref()).for_each(|found| record.offer(found));
        if let Some(best) = record.best() {
            let behind = |search: &&mut Search| {
                !search.goes_its_own_way()
                    && search.best.as_ref().is_none_or(|own| own.score[..=aim.goal] > best.score[..=aim.goal])
            };
            self.searches.iter_mut().filter(behind).for_each(|search| search.adopt(best));
        }
        self.round
    }
}

/// Where a search starts.
pub fn start(problem: &Problem, placement: Option<&plan_models::Placement>) -> Assignment {
    placement.map_or_else(|| problem.as_running(), |placement| problem.assignment(placement))
}
