//! Finds a first placement, or a proof that there is none.

use super::proof::Proof;
use super::record::Record;
use super::{LAST_RESORT_PROGRAM, MOST_REJECTIONS, Run, SMALL_PROGRAM, narrow, team};
use crate::bound::{self, Cover};
use crate::clock::MILLISECOND;
use crate::exact::Budget;
use crate::problem::{Frame, Problem};
use crate::search::{Aim, Search};
use crate::{Engine, Unobserved};

/// A proof is tried before its turn where this few violations have stayed for this many rounds.
const FEW_VIOLATIONS: usize = 16;
const STUCK_ROUNDS: u32 = 4;

impl Run<'_> {
    /// Searches and proves by turns, each for longer than before, until there is a placement or a proof of none.
    pub(super) fn find_first(&mut self, aim: &Aim) {
        let mut stuck = Vec::new();
        self.begin(aim, &stuck);
        let (mut work, mut may_hasten) = (self.patience / 32, self.options.engine == Engine::Auto);
        for turn in 0.. {
            let (mut done, mut fewest, mut stuck_rounds) = (0, usize::MAX, 0);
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
                let violations = self.team.fewest_violations();
                stuck_rounds = if may_hasten && turn == 0 && (fewest..=FEW_VIOLATIONS).contains(&violations) {
                    stuck_rounds + 1
                } else {
                    0
                };
                fewest = fewest.min(violations);
                // A violation that cannot be mended wanders, and the early ones are mostly innocent.
                if done <= work / 2 && stuck_rounds <= 1 {
                    self.record.suspects.clear();
                }
                self.record.suspects.extend(self.team.suspects());
                if stuck_rounds == STUCK_ROUNDS && std::mem::take(&mut may_hasten) && self.refute_suspects(work) {
                    return;
                }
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
}
