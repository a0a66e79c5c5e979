//! Puts transfers in a safe sequence, greedily and in rounds.
//!
//! A job that cannot begin waits on the one stock that stops it, and is looked at again only when that stock has
//! risen far enough, which keeps the work near linear. What a round frees is handed out only in the next, so that
//! the precedence graph comes out shallow.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use plan_models::Replica;
use rustc_hash::{FxHashMap, FxHashSet};

use super::deadlock::Breaker;
use super::fleet::Fleet;
use super::stock::StockId;
use super::transfer::Transfer;

/// What one replica has left to do.
pub(super) struct Job {
    pub rest: Transfer,
    /// It runs only when another job waits for it, or when nothing else is left.
    pub held_back: bool,
}

pub(super) struct Sequencer<'f, 'm> {
    pub fleet: &'f mut Fleet<'m>,
    pub jobs: Vec<Job>,
    pub sequence: Vec<Transfer>,
    ready: Vec<usize>,
    waiting: FxHashMap<StockId, BinaryHeap<Reverse<(i64, usize)>>>,
    /// What the transfers of this round will give.
    due: Vec<(StockId, i64)>,
}

/// A safe sequence that does all `jobs`, or the replicas that get stuck. If there are `urgent` replicas, the others
/// leave them whatever room there is.
pub(super) fn sequence(
    fleet: &mut Fleet,
    jobs: Vec<Transfer>,
    urgent: Option<&FxHashSet<Replica>>,
) -> Result<Vec<Transfer>, Vec<Replica>> {
    let mut sequencer = Sequencer::new(fleet, jobs, urgent);
    sequencer.run_rounds();
    let mut stuck = sequencer.break_deadlocks();
    if sequencer.release_held_back() {
        stuck = sequencer.break_deadlocks();
    }
    if stuck.is_empty() { Ok(sequencer.sequence) } else { Err(stuck) }
}

impl<'f, 'm> Sequencer<'f, 'm> {
    /// A new replica takes room for good, and a retiring one a spare replica, either of which a move may need.
    fn new(fleet: &'f mut Fleet<'m>, jobs: Vec<Transfer>, urgent: Option<&FxHashSet<Replica>>) -> Self {
        let moves = jobs.iter().filter(|job| job.from.is_some() && job.to.is_some());
        let contested: FxHashSet<_> = moves.flat_map(|job| fleet.spares(job.replica.role)).collect();
        let holds_back = |job: &Transfer| match (job.from, job.to) {
            (None, _) => true,
            (_, None) => fleet.spares(job.replica.role).iter().any(|spare| contested.contains(spare)),
            _ => urgent.is_some_and(|urgent| !urgent.contains(&job.replica)),
        };
        let jobs: Vec<_> = jobs.iter().map(|&rest| Job { rest, held_back: holds_back(&rest) }).collect();
        let ready = (0..jobs.len()).filter(|&job| !jobs[job].held_back).collect();
        let sequence = Vec::with_capacity(jobs.len());
        Self { fleet, jobs, sequence, ready, waiting: FxHashMap::default(), due: Vec::new() }
    }

    pub fn is_pending(&self, job: usize) -> bool {
        !self.jobs[job].rest.is_idle()
    }

    fn break_deadlocks(&mut self) -> Vec<Replica> {
        let blocked = self.jobs.iter().any(|job| !job.held_back && !job.rest.is_idle());
        if blocked { Breaker::new(self).run() } else { Vec::new() }
    }

    /// Returns whether there were any.
    fn release_held_back(&mut self) -> bool {
        let held = (0..self.jobs.len()).filter(|&job| self.jobs[job].held_back && self.is_pending(job));
        self.ready = held.collect();
        self.jobs.iter_mut().for_each(|job| job.held_back = false);
        let any = !self.ready.is_empty();
        self.run_rounds();
        any
    }

    /// Makes a transfer that nothing stops, and then all that this allows.
    pub fn force(&mut self, job: usize, transfer: Transfer) {
        self.fleet.weigh(&transfer);
        self.begin(job, transfer);
        self.jobs[job].held_back = false;
        self.end_round();
        self.ready.push(job);
        self.run_rounds();
    }

    fn run_rounds(&mut self) {
        for job in std::mem::take(&mut self.ready) {
            self.attempt(job);
        }
        while !self.due.is_empty() {
            self.end_round();
        }
    }

    /// Hands out what the round has freed, which begins the next.
    fn end_round(&mut self) {
        let given = std::mem::take(&mut self.due);
        given.iter().for_each(|&(stock, amount)| self.fleet.levels.shift(stock, amount));
        for (stock, _) in given {
            while let Some(job) = self.wake(stock) {
                self.attempt(job);
            }
        }
    }

    fn wake(&mut self, stock: StockId) -> Option<usize> {
        let queue = self.waiting.get_mut(&stock)?;
        let &Reverse((level, job)) = queue.peek()?;
        (level <= self.fleet.levels.get(stock)).then(|| queue.pop()).map(|_| job)
    }

    fn attempt(&mut self, job: usize) {
        let rest = self.jobs[job].rest;
        if rest.is_idle() {
            return;
        }
        match self.fleet.obstacle(&rest) {
            Some(obstacle) => self.waiting.entry(obstacle.stock).or_default().push(Reverse((obstacle.level, job))),
            None => self.begin(job, rest),
        }
    }

    /// The fleet must have just weighed `transfer`.
    fn begin(&mut self, job: usize, transfer: Transfer) {
        self.fleet.levels.take(&self.fleet.effects);
        self.due.extend(self.fleet.effects.gives());
        self.sequence.push(transfer);
        self.jobs[job].rest = self.jobs[job].rest.rest_from(transfer.to);
    }
}
