//! Runs the engines on one goal after another, and decides when to stop.

mod job;
mod narrow;
mod proof;
mod record;
mod team;

use std::time::Duration;

use self::proof::Proof;
use self::record::Record;
use self::team::Team;
use crate::bound::{self, Cover};
use crate::clock::{Clock, MILLISECOND};
use crate::exact::Budget;
use crate::problem::{Frame, Problem};
use crate::search::{Aim, Search};
use crate::{Effort, Engine, Observer, Options, Outcome, Unobserved};

/// Counted effort always has this many searches, so that its result does not depend on the number of cores.
const REPEATABLE_SEARCHES: usize = 2;
/// The sizes of program, in variables, up to which an exact engine is worth its time: beside the search, when the
/// search has found nothing, and when it is the only engine.
const SMALL_PROGRAM: usize = 2_500;
const LAST_RESORT_PROGRAM: usize = 30_000;
const LARGEST_PROGRAM: usize = 1_000_000;
const MOST_REJECTIONS: u32 = 40;

pub fn run(problem: &Problem, options: &Options, observer: &mut dyn Observer) -> Outcome {
    let (deadline, factor) = match options.effort {
        Effort::Counted(factor) => (None, factor),
        Effort::Until(deadline) => (Some(deadline), 1.0),
    };
    let threads = options.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from)).max(1);
    // About 0.3 s for 2,000 replicas, and growing with the square root.
    let patience = (7.0 * MILLISECOND as f64 * factor * (problem.replicas.len() as f64 + 1.0).sqrt()) as u64;
    let mut run = Run {
        problem,
        options,
        clock: Clock::new(deadline, options.interrupt.clone()),
        factor,
        patience,
        searches: if deadline.is_some() { threads } else { REPEATABLE_SEARCHES },
        record: Record::new(problem, observer),
        team: Team::new(problem, threads),
    };
    run.solve();
    run.record.into_outcome()
}

struct Run<'r> {
    problem: &'r Problem<'r>,
    options: &'r Options,
    clock: Clock,
    factor: f64,
    /// The work without progress after which the search has stalled.
    patience: u64,
    searches: usize,
    record: Record<'r>,
    team: Team<'r>,
}

impl<'r> Run<'r> {
    fn solve(&mut self) {
        let aim = self.aim(0);
        self.record.impossible = bound::impossibility(self.problem, &aim.frame, &aim.cover);
        if self.record.impossible.is_some() {
            return;
        }
        match self.options.engine {
            Engine::Milp | Engine::Sat => self.solve_exactly(),
            Engine::Auto | Engine::Search => {
                self.find_first(&aim);
                while !self.options.first && self.record.best().is_some() && self.improve_each_goal() {
                    // The first pass has given every goal a fair value, so the time that is left goes mostly to the first.
                    self.patience = self.clock.left().map_or(0, |left| left.as_nanos() as u64);
                }
            }
        }
        // A rejection leaves the last placement that was accepted.
        drop(self.record.confirm());
        if self.record.best().is_some() {
            self.goals().for_each(|goal| drop(self.aim(goal)));
        }
    }

    fn goals(&self) -> std::ops::Range<usize> {
        0..self.problem.model.goals.len()
    }

    /// Sets out `goal`, given the best values of those before it, and bounds it by counting.
    fn aim(&mut self, goal: usize) -> Aim {
        let earlier = self.record.before(goal);
        let frame = Frame::after(self.problem, &earlier);
        let mut aim = Aim { goal, cover: Cover::new(self.problem, &frame), frame, bound: i64::MIN, progress: 1.0 };
        self.bound(&mut aim, None);
        aim
    }

    fn bound(&mut self, aim: &mut Aim, budget: Option<&Budget>) {
        let earlier = self.record.before(aim.goal);
        if let Some(bound) = bound::lowest(self.problem, aim.goal, &aim.frame, &aim.cover, budget) {
            self.record.raise(&earlier, bound);
        }
        aim.bound = self.record.bound_after(&earlier).unwrap_or(i64::MIN);
    }

    fn budget(&self, work: u64, clock: &Clock) -> Budget {
        Budget { work, clock: clock.clone(), seed: self.options.seed, ..Budget::default() }
    }

    fn solve_exactly(&mut self) {
        for goal in self.goals() {
            self.aim(goal);
            if !self.record.is_proven(goal) {
                let work = if self.clock.is_timed() { u64::MAX } else { (3e9 * self.factor) as u64 };
                let budget = Budget { first: self.options.first, ..self.budget(work, &self.clock) };
                let engine = (self.options.engine, LARGEST_PROGRAM);
                Proof::start(self.problem, &self.record, goal, engine, budget)
                    .into_iter()
                    .for_each(|proof| proof.finish(&mut self.record));
            }
            if self.options.first || self.record.best().is_none() || self.clock.has_ended() {
                return;
            }
        }
    }

    /// Searches and proves by turns, each for longer than before, until there is a placement or a proof of none.
    fn find_first(&mut self, aim: &Aim) {
        let mut stuck = Vec::new();
        self.begin(aim, &stuck);
        let mut work = self.patience / 32;
        for turn in 0.. {
            let mut done = 0;
            while done < work && self.record.rejections < MOST_REJECTIONS {
                done += self.team.round(aim, &mut self.record, &self.clock, 0);
                self.record.report();
                if self.problem.has_running_replicas()
                    && let Err(more) = self.record.confirm()
                {
                    // Holding roles back may be what makes every placement invalid, so some tries forget them.
                    stuck = if self.record.rejections.is_multiple_of(4) { Vec::new() } else { [stuck, more].concat() };
                    self.begin(aim, &stuck);
                }
                if self.record.best().is_some() || self.clock.has_ended() {
                    return;
                }
                // A violation that cannot be mended wanders, and the early ones are mostly innocent.
                if done <= work / 2 {
                    self.record.suspects.clear();
                }
                self.record.suspects.extend(self.team.suspects());
            }
            if self.options.engine == Engine::Auto
                && self.record.rejections < MOST_REJECTIONS
                && !self.refute_suspects(work)
            {
                let engine = if turn % 2 == 0 { Engine::Auto } else { Engine::Sat };
                let size = if turn < 2 { SMALL_PROGRAM } else { LAST_RESORT_PROGRAM };
                let budget = Budget { first: true, ..self.budget(work.max(100 * MILLISECOND), &self.clock) };
                Proof::start(self.problem, &self.record, 0, (engine, size), budget)
                    .into_iter()
                    .for_each(|proof| proof.finish(&mut self.record));
            }
            let spent = (turn == 3 && !self.clock.is_timed()) || self.record.rejections >= MOST_REJECTIONS;
            if self.record.best().is_some() || self.record.impossible.is_some() || spent {
                return;
            }
            if !std::mem::take(&mut stuck).is_empty() {
                self.begin(aim, &stuck);
            }
            work = work.saturating_mul(5);
        }
    }

    /// True if the roles that the search is stuck on cannot be placed even alone.
    fn refute_suspects(&mut self, work: u64) -> bool {
        let Some((among, model)) = narrow::narrow(self.problem.model, &self.record.suspects) else { return false };
        let problem = Problem::of_rules(&model);
        let mut unobserved = Unobserved;
        let mut record = Record::new(&problem, &mut unobserved);
        let frame = Frame::after(&problem, &[]);
        record.impossible = bound::impossibility(&problem, &frame, &Cover::new(&problem, &frame));
        if record.impossible.is_none() {
            let budget = Budget { first: true, ..self.budget(work.max(100 * MILLISECOND), &self.clock) };
            Proof::start(&problem, &record, 0, (Engine::Auto, LAST_RESORT_PROGRAM), budget)
                .into_iter()
                .for_each(|proof| proof.finish(&mut record));
        }
        self.record.impossible = record.impossible.map(|fewer| if fewer.is_empty() { among } else { fewer });
        self.record.impossible.is_some()
    }

    fn begin(&mut self, aim: &Aim, stuck: &[plan_models::RoleId]) {
        let start = team::start(self.problem, self.options.start.as_ref());
        let seed = self.options.seed.wrapping_add(u64::from(self.record.rejections) << 32);
        let mut search = Search::new(self.problem, aim, &start, seed);
        search.hold(stuck);
        self.team.begin(search, self.searches, &self.clock);
    }

    /// True if another pass is called for.
    fn improve_each_goal(&mut self) -> bool {
        for goal in self.goals() {
            if !self.clock.has_ended() && !self.record.is_proven(goal) {
                self.improve(goal);
            }
        }
        self.clock.is_timed() && !self.clock.has_ended() && !self.goals().all(|goal| self.record.is_proven(goal))
    }

    fn improve(&mut self, goal: usize) {
        let mut aim = self.aim(goal);
        if self.record.is_proven(goal) {
            return;
        }
        let more_to_come = (goal + 1..self.goals().end).any(|later| self.problem.can_vary(later));
        let clock = self.clock.part(if more_to_come { 0.8 } else { 1.0 });
        self.team.take_aim(&aim, self.record.best().expect("goals are improved from a placement"));
        self.search(&mut aim, self.patience.min(1000 * MILLISECOND) / 16, &clock, None);
        if self.record.is_proven(goal) || clock.has_ended() {
            return;
        }
        let (mut proof, mut sketch) = (None, None);
        if self.options.engine == Engine::Auto {
            let budget = Budget { assisted: true, ..self.budget(self.patience / 8, &clock.part(0.2)) };
            self.bound(&mut aim, Some(&budget));
            if !self.record.is_proven(goal) {
                let patterns = self.budget(self.patience.max((self.factor * 3e8) as u64), &clock.part(0.5));
                sketch = bound::tighten(self.problem, goal, &aim.frame, &mut aim.cover, &patterns);
            }
            if sketch.is_some() {
                self.bound(&mut aim, Some(&Budget { clock: clock.part(0.2), ..budget }));
            }
            if !self.record.is_proven(goal) {
                let budget = self.budget((self.patience / 3).max((self.factor * 3e8) as u64), &clock);
                proof = Proof::start(self.problem, &self.record, goal, (Engine::Auto, SMALL_PROGRAM), budget);
            }
        }
        if let Some(proof) = proof.take_if(|_| !clock.is_timed()) {
            proof.finish(&mut self.record);
            self.team.take_aim(&aim, self.record.best().expect("a placement is never lost"));
        }
        if let Some(sketch) = sketch.filter(|_| !self.problem.has_running_replicas()) {
            self.team.branch_off(Search::new(self.problem, &aim, &sketch, self.options.seed));
        }
        self.search(&mut aim, self.patience, &clock, proof);
    }

    /// Searches until the goal is proven, or has gained next to nothing for `patience`.
    fn search(&mut self, aim: &mut Aim, patience: u64, clock: &Clock, mut proof: Option<Proof>) {
        // Ordering the steps takes about a tenth of this.
        let between_confirmations = 5 * MILLISECOND + 20_000 * self.problem.replicas.len() as u64;
        let (goal, time, mut done) = (aim.goal, clock.left(), 0);
        let value = |record: &Record| record.best().map_or(0, |best| best.score[goal]);
        let (mut idle, mut unconfirmed, mut mark) = (0, 0, value(&self.record));
        loop {
            let proving = proof.as_ref().is_some_and(Proof::is_running);
            let stalled =
                idle >= patience && !proving && (idle / 16 >= self.patience || self.team.has_tried_everything());
            let over = stalled || self.record.is_proven(aim.goal) || clock.has_ended();
            if (over || unconfirmed >= between_confirmations)
                && self.problem.has_running_replicas()
                && !self.clock.has_ended()
            {
                unconfirmed = 0;
                if let Err(stuck) = self.record.confirm() {
                    self.team.retreat(self.record.best().expect("the first placement was accepted"), &stuck);
                    if self.record.rejections < MOST_REJECTIONS {
                        idle = 0;
                        continue;
                    }
                }
            }
            if over {
                return;
            }
            let elapsed = time.zip(clock.left()).map_or(0.0, |(time, left)| 1.0 - left.div_duration_f64(time));
            aim.progress = elapsed.max(done as f64 / patience as f64).min(1.0);
            let work = self.team.round(aim, &mut self.record, clock, proving.into());
            proof.iter_mut().for_each(|proof| proof.collect(&mut self.record, Duration::ZERO));
            self.record.report();
            (idle, done, unconfirmed) = (idle + work, done + work, unconfirmed + work);
            if (mark - value(&self.record)).abs() > mark.abs() / 2000 {
                (idle, mark) = (0, value(&self.record));
            }
        }
    }
}
