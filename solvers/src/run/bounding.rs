//! The bounds that take a while. Against the clock they are worked out beside the search.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, TryRecvError, channel};

use super::Run;
use super::record::Record;
use crate::bound::{self, Cover, Patterns};
use crate::clock::Clock;
use crate::exact::Budget;
use crate::problem::{Assignment, Frame, Problem};
use crate::search::{Aim, Found};

enum Insight {
    Bound(i64),
    Patterns(Patterns),
}

struct Bounding<'b> {
    problem: &'b Problem<'b>,
    goal: usize,
    frame: Frame,
    cover: Cover,
    best: Found,
    /// For each small program.
    brief: Budget,
    for_patterns: Budget,
}

impl Run<'_> {
    /// Raises the bound of `aim` with the programs that take a while, and returns the placement that they sketch.
    pub(super) fn bound_at_length(&mut self, aim: &mut Aim, clock: &Clock) -> Option<Assignment> {
        let earlier = self.record.before(aim.goal);
        // The second pass has had all the time that patterns can use.
        if let Some(row) = self.pattern_rows.get(&earlier).filter(|_| self.pass > 1) {
            aim.cover.rows.push(row.clone());
            return None;
        }
        let (cancelled, (sender, insights)) = (Arc::<AtomicBool>::default(), channel());
        let own_clock = clock.or_signal(cancelled.clone());
        let bounding = Bounding {
            problem: self.problem,
            goal: aim.goal,
            frame: aim.frame.clone(),
            cover: aim.cover.clone(),
            best: self.record.best().expect("goals are improved from a placement").clone(),
            brief: Budget { assisted: true, ..self.budget(self.patience / 8, &own_clock) },
            for_patterns: self.budget(self.patience.max((self.factor * 3e8) as u64), &own_clock.part(0.5)),
        };
        let mut patterns = None;
        let mut heed = |record: &mut Record, aim: &mut Aim| loop {
            match insights.try_recv() {
                Ok(Insight::Bound(bound)) => {
                    record.raise(&earlier, bound);
                    aim.bound = aim.bound.max(bound);
                }
                Ok(Insight::Patterns(found)) => {
                    aim.cover.rows.push(found.row.clone());
                    patterns = Some(found);
                }
                Err(error) => return error == TryRecvError::Empty,
            }
        };
        if clock.is_timed() && self.searches > 1 {
            std::thread::scope(|scope| {
                scope.spawn(|| bounding.run(sender));
                self.search(aim, 0, clock, &mut heed);
                cancelled.store(true, Ordering::Relaxed);
            });
        } else {
            bounding.run(sender);
        }
        heed(&mut self.record, aim);
        let Patterns { row, sketch } = patterns?;
        self.pattern_rows.insert(earlier, row);
        Some(sketch)
    }
}

impl Bounding<'_> {
    fn run(mut self, insights: Sender<Insight>) {
        if self.proves(&insights) {
            return;
        }
        let start = &self.best.assignment;
        if let Some(patterns) =
            bound::patterns(self.problem, self.goal, &self.frame, &self.cover, start, &self.for_patterns)
        {
            self.cover.rows.push(patterns.row.clone());
            drop(insights.send(Insight::Patterns(patterns)));
            self.proves(&insights);
        }
    }

    fn proves(&self, insights: &Sender<Insight>) -> bool {
        let budget = Budget { clock: self.brief.clock.part(0.2), ..self.brief.clone() };
        let bound = bound::lowest(self.problem, self.goal, &self.frame, &self.cover, Some(&budget));
        bound.into_iter().for_each(|bound| drop(insights.send(Insight::Bound(bound))));
        bound >= Some(self.best.score[self.goal])
    }
}
