//! Finds the highest step of the ladder that fits.
//!
//! A step may fit where a lower one does not. So a step that fails only steers the search, and the bound comes down
//! only by a proof about all steps above it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use plan_models::{Model, Placement};
use plan_solvers::is_refuted;

use super::Rung;
use super::ladder::Ladder;
use crate::study::crew::Crew;
use crate::study::resilient::Trial;
use crate::study::variant::{Members, replica_count};
use crate::study::{Answer, Result, Threat};
use crate::words::count;

/// Steps are tried one by one for as long as they add up to fewer replicas than this.
pub(super) const THOROUGHNESS: usize = 60_000;
/// The same for the climb, in which a step that stays unknown counts several times.
const CLIMB: f64 = 80_000.0;
const FIRST_TRY: f64 = 0.92;
const FEW_STEPS: usize = 200;
/// Above this many replicas, each step gets little effort and proofs are left to counting.
pub(super) const MANY_REPLICAS: usize = 5_000;

pub(super) struct Climb<'a> {
    pub model: &'a Model,
    pub members: Members,
    pub ladder: Ladder,
    pub threat: Option<Threat>,
    pub is_monotone: bool,
    pub known: BTreeMap<usize, Answer>,
    start: Option<Placement>,
    pub best: Option<(usize, Placement)>,
    /// No step of the ladder from this one on fits.
    pub end: usize,
}

impl<'a> Climb<'a> {
    pub fn new(model: &'a Model, ladder: Ladder, threat: Option<Threat>, start: Option<Placement>) -> Self {
        let is_monotone = ladder.is_monotone(model) && !threat.is_some_and(|it| it.allow_degraded);
        let members = model.machines.iter().map(|machine| !machine.down).collect();
        let (known, end) = (BTreeMap::new(), ladder.top() + 1);
        Self { model, members, ladder, threat, is_monotone, known, start, best: None, end }
    }

    pub fn run(&mut self, crew: &Crew) -> Result<()> {
        self.count_down();
        for crew in crew.rounds() {
            self.known.retain(|_, answer| *answer != Answer::Unknown);
            self.ascend(&crew)?;
            self.descend(&crew)?;
            if self.floor() == self.end {
                break;
            }
        }
        Ok(())
    }

    /// The lowest step above the best.
    pub fn floor(&self) -> usize {
        self.best.as_ref().map_or(0, |(step, _)| step + 1)
    }

    pub fn rung(&self, step: usize) -> Rung {
        Rung {
            factor: self.ladder.decimal(step),
            replicas: self.ladder.counts(step).map(|(_, it)| it.min as usize).sum(),
        }
    }

    /// The whole model's replicas at the best step.
    pub fn size(&self) -> usize {
        self.best
            .as_ref()
            .map_or(replica_count(self.model), |(_, best)| best.machines.iter().map(Vec::len).sum())
            .max(1)
    }

    /// Lowers the end as far as counting can.
    fn count_down(&mut self) {
        let mut whole = self.ladder.model(self.model, 0, 0);
        let (mut low, mut high) = (0, self.end);
        let mut refutes = |low: usize, end: usize| {
            self.ladder.apply(&mut whole, low, end - 1);
            let after_worst =
                |threat: Threat| threat.worst_cases(&threat.relaxed(&whole, true)).any(|it| is_refuted(&it.1));
            is_refuted(&whole) || self.threat.is_some_and(after_worst)
        };
        // Often the resources alone have set the end.
        let mut next = high - 1;
        while low < high {
            if refutes(next, high) {
                high = next
            } else {
                low = next + 1
            }
            next = low.midpoint(high);
        }
        self.end = high;
    }

    pub fn solve(&self, step: usize, crew: &Crew) -> Result<Answer<Placement>> {
        (crew.say)(format!("trying {} replicas", count(self.rung(step).replicas)));
        let model = self.ladder.model(self.model, step, step);
        let start = self.best.as_ref().map(|(_, placement)| placement).or(self.start.as_ref());
        let (crew, effort) = if self.size() > MANY_REPLICAS { (&crew.searching(), 0.01) } else { (crew, 0.2) };
        let Some(threat) = self.threat else { return crew.fit(&model, start, effort) };
        Ok(Trial { model: Cow::Borrowed(&model), members: &self.members, threat, leading: &[], effort }
            .run(start, crew)?
            .answer)
    }

    fn probe(&mut self, step: usize, crew: &Crew) -> Result<Answer> {
        if let Some(&known) = self.known.get(&step) {
            return Ok(known);
        }
        let answer = self.solve(step, crew)?;
        self.known.insert(step, answer.bare());
        match answer {
            Answer::Yes(placement) if step >= self.floor() => self.best = Some((step, placement)),
            Answer::No if self.is_monotone => self.end = self.end.min(step),
            _ => {}
        }
        Ok(self.known[&step])
    }

    /// A step that fits is found much sooner than one that does not, so the first try goes nearly all the way up.
    /// From there it bisects. On a large fleet it stops, near enough, when the effort is spent or a step stays unknown.
    fn ascend(&mut self, crew: &Crew) -> Result<()> {
        if self.ladder.own < self.end {
            self.probe(self.ladder.own, crew)?;
        }
        let (mut high, mut share, mut allowance) = (self.end, FIRST_TRY, crew.scaled(CLIMB));
        while self.floor() < high.min(self.end) && !crew.has_ended() {
            let (floor, length) = (self.floor(), high.min(self.end) - self.floor());
            // Where so few are left, it is mostly a rule that has set the end, and the last step fits.
            let step = floor
                + if high >= self.end && length <= FEW_STEPS { length - 1 } else { (length as f64 * share) as usize };
            let answer = self.probe(step, crew)?;
            (high, share) = (if answer == Answer::Yes(()) { high } else { step }, 0.5);
            allowance -= self.size() as f64 * if answer == Answer::Unknown { 8.0 } else { 1.0 };
            if (allowance < 0.0 || crew.is_hasty()) && self.floor() + self.floor() / 20 >= high {
                break;
            }
        }
        Ok(())
    }

    /// Goes down from the end through the steps that were passed over, while each is settled.
    fn descend(&mut self, crew: &Crew) -> Result<()> {
        let tries = THOROUGHNESS / self.size();
        if self.end - self.floor() > tries && self.size() <= MANY_REPLICAS {
            let above = self.ladder.model(self.model, self.floor(), self.end - 1);
            if crew.fit(&above, None, 0.2)?.bare() == Answer::No {
                self.end = self.floor();
            }
        }
        let is_far = self.size() > MANY_REPLICAS && self.end - self.floor() > tries;
        for _ in 0..if is_far { 0 } else { tries } {
            let last = self.end.saturating_sub(1);
            if self.floor() == self.end || self.probe(last, crew)? != Answer::No {
                break;
            }
            self.end = last;
        }
        Ok(())
    }
}
