//! Which steps below the best one do not fit.

use plan_models::MoveMethod;
use plan_solvers::Standing;
use rayon::prelude::*;

use super::climb::{Climb, THOROUGHNESS};
use crate::study::crew::Crew;
use crate::study::{Answer, Result};

impl Climb<'_> {
    /// The lowest step that a gap is looked for at.
    fn lowest_of_interest(&self) -> usize {
        if self.ladder.roles.len() > 1 { self.ladder.own.max(1) } else { 1 }
    }

    /// Settles the steps below the best, and says how many stay open.
    pub fn find_gaps(&mut self, crew: &Crew) -> Result<usize> {
        if self.is_monotone {
            return Ok(0);
        }
        let below = self.lowest_of_interest()..self.floor().saturating_sub(1);
        let fitting = self.fitting_with_fewer();
        let mut open: Vec<_> =
            below.clone().filter(|step| !self.known.contains_key(step) && !fitting.contains(step)).collect();
        open.sort_by_key(|&step| (step < self.ladder.own, step));
        let untried = open.split_off(open.len().min(THOROUGHNESS / self.size()));
        let answers = open.par_iter().map(|&step| Ok((step, self.solve(step, &crew.among(open.len()))?.bare())));
        self.known.extend(answers.collect::<Result<Vec<_>>>()?);
        let is_open = |(step, answer): &(&usize, &Answer)| {
            below.contains(step) && **answer == Answer::Unknown && !fitting.contains(step)
        };
        Ok(untried.len() + self.known.iter().filter(is_open).count())
    }

    /// The steps that fit when replicas are just taken out of the best placement.
    fn fitting_with_fewer(&self) -> rustc_hash::FxHashSet<usize> {
        let model = self.model;
        let is_pinned = |&(role, unit): &(_, plan_models::Replicas)| {
            unit.min < unit.max
                || (model.roles[role].move_method == MoveMethod::Never && !model.roles[role].current.is_empty())
        };
        // These make it matter which replicas go, or ask more than the rules do.
        let is_involved = self.threat.is_some() || model.has_expressions() || model.machines.iter().any(|it| it.cordon);
        let Some((best, placement)) =
            self.best.as_ref().filter(|_| !is_involved && !self.ladder.roles.iter().any(is_pinned))
        else {
            return Default::default();
        };
        let lowest = self.lowest_of_interest().min(*best);
        let (leaving, lengths) = self.ladder.descent(*best, lowest);
        let all_steps = self.ladder.model(model, 0, *best);
        let holds = Standing::new(&all_steps, placement).mender().retire(leaving.into_iter());
        (lowest..*best).rev().zip(lengths).filter(|&(_, length)| holds[length - 1]).map(|(step, _)| step).collect()
    }
}
