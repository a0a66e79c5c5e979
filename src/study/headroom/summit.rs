//! What a finished climb has shown, and what stands in the way of one step more.

use std::borrow::Cow;

use plan_models::Number;

use super::climb::{Climb, MANY_REPLICAS};
use super::{Growth, Headroom, Limit, Rung};
use crate::study::crew::Crew;
use crate::study::resilient::Trial;
use crate::study::usage::most_needed;
use crate::study::variant::take_down;
use crate::study::{Answer, Result, Usage};

impl Climb<'_> {
    fn limit(&self, crew: &Crew) -> Result<Option<Limit>> {
        let step = self.floor();
        let is_past_top = step > self.ladder.top();
        if (step < self.end && self.known.get(&step) != Some(&Answer::No)) || (is_past_top && !self.ladder.is_whole) {
            return Ok(None);
        }
        let whole = self.ladder.model(self.model, step, step);
        let mut cases = vec![(Vec::new(), whole.clone())];
        if let Some(threat) = self.threat {
            let relaxed = threat.relaxed(&whole, true);
            cases.extend(threat.worst_cases(&relaxed));
            let trial =
                Trial { model: Cow::Borrowed(&whole), members: &self.members, threat, leading: &[], effort: 0.015 };
            let weak =
                self.best.as_ref().filter(|_| self.size() <= MANY_REPLICAS).map(|it| trial.run(Some(&it.1), crew));
            if let Some((_, loss)) = weak.transpose()?.and_then(|finding| finding.nearest) {
                let mut after = relaxed;
                take_down(&mut after, loss.machines);
                cases.push((loss.domains, after));
            }
        }
        for (lost, model) in cases {
            if self.threat.is_none() || crew.fit(&model, None, 0.015)?.bare() == Answer::No {
                return Ok(Some(Limit {
                    at: self.rung(step),
                    lost,
                    conflict: crew.conflict(&model).map(|it| (model, it)),
                }));
            }
        }
        Ok(Some(Limit { at: self.rung(step), lost: Vec::new(), conflict: None }))
    }

    pub fn finish(self, growth: Growth, undecided: usize, crew: &Crew) -> Result<Headroom> {
        const POINTS: usize = 12;
        let (model, ladder, own) = (self.model, &self.ladder, self.ladder.own);
        let asked = match self.known.get(&own) {
            _ if own >= self.end => Answer::No,
            _ if self.is_monotone && own < self.floor() => Answer::Yes(()),
            known => known.copied().unwrap_or(Answer::Unknown),
        };
        let replicas = ladder.roles.iter().map(|&(role, _)| model.roles[role].replicas.min as usize).sum();
        let factor = if let Growth::Role(_) = growth { (replicas as i128).into() } else { Number::ONE };
        let refuted = self.known.range(..self.floor()).filter(|&(&step, &answer)| step > 0 && answer == Answer::No);
        let mut steps: Vec<_> =
            (0..=POINTS).map(|point| self.floor().saturating_sub(1) * point / POINTS).chain([self.floor()]).collect();
        steps.dedup();
        let mut scratch = ladder.model(model, 0, 0);
        let usage = |step: usize| {
            ladder.apply(&mut scratch, step, step);
            (
                self.rung(step),
                most_needed(Usage::all(
                    &scratch,
                    |role| scratch.roles[role].replicas.min as usize,
                    model.machines.ids(),
                )),
            )
        };
        Ok(Headroom {
            asked: (Rung { factor, replicas }, asked),
            bound: self
                .end
                .checked_sub(1)
                .filter(|&last| last < ladder.top() || ladder.is_whole)
                .map(|it| self.rung(it)),
            is_hopeless: self.end == 0,
            gaps: refuted.map(|(&step, _)| self.rung(step)).collect(),
            limit: self.limit(crew)?,
            curve: steps.into_iter().map(usage).collect(),
            most: self
                .best
                .clone()
                .map(|(step, placement)| (self.rung(step), ladder.model(model, step, step), placement)),
            growth,
            threat: self.threat,
            undecided,
        })
    }
}
