//! The one owner of a run's best assignment and bounds.

use std::collections::BTreeSet;

use plan_models::{Placement, RoleId};

use crate::problem::{Problem, Score};
use crate::search::Found;
use crate::{Observer, Outcome, Solution};

pub struct Record<'r> {
    problem: &'r Problem<'r>,
    observer: &'r mut dyn Observer,
    /// The best that the observer has accepted.
    accepted: Option<(Found, Placement)>,
    /// Better than that, and not yet shown to the observer.
    candidate: Option<Found>,
    rejected: Option<Placement>,
    pub rejections: u32,
    /// For each goal: the most that the goals before it were, and its bound then.
    bounds: Vec<Vec<(Score, i64)>>,
    /// Proven, with the roles that the proof was narrowed to.
    pub impossible: Option<Vec<RoleId>>,
    pub suspects: BTreeSet<RoleId>,
}

impl<'r> Record<'r> {
    pub fn new(problem: &'r Problem<'r>, observer: &'r mut dyn Observer) -> Self {
        let bounds = vec![Vec::new(); problem.model.goals.len()];
        let suspects = BTreeSet::new();
        Self {
            problem,
            observer,
            accepted: None,
            candidate: None,
            rejected: None,
            rejections: 0,
            bounds,
            impossible: None,
            suspects,
        }
    }

    pub fn best(&self) -> Option<&Found> {
        self.candidate.as_ref().or(self.accepted.as_ref().map(|(found, _)| found))
    }

    /// The best score's entries before `goal`.
    pub fn before(&self, goal: usize) -> Score {
        self.best().map_or(Score::new(), |best| best.score[..goal].into())
    }

    pub fn offer(&mut self, found: &Found) {
        if self.best().is_none_or(|best| found.score < best.score) {
            self.candidate = Some(found.clone());
        }
    }

    /// Shows the observer the best assignment. If that cannot be reached it is dropped, and the error has the roles
    /// that got stuck.
    pub fn confirm(&mut self) -> Result<(), Vec<RoleId>> {
        let Some(candidate) = self.candidate.take() else { return Ok(()) };
        let placement = self.problem.placement(&candidate.assignment);
        if let Err(stuck) = self.observer.reach(&placement) {
            self.rejected = Some(placement);
            self.rejections = if self.observer.rejects_all() { u32::MAX } else { self.rejections.saturating_add(1) };
            return Err(stuck.into_iter().map(|replica| replica.role).collect());
        }
        self.accepted = Some((candidate, placement));
        Ok(())
    }

    /// No valid placement whose first goals are at most `earlier` has less than `bound` in the next.
    pub fn raise(&mut self, earlier: &[i64], bound: i64) {
        if self.bound_after(earlier).is_none_or(|known| bound > known) {
            self.bounds[earlier.len()].push((earlier.into(), bound));
        }
    }

    pub fn bound_after(&self, earlier: &[i64]) -> Option<i64> {
        let applies = |limits: &Score| earlier.iter().zip(limits).all(|(value, limit)| value <= limit);
        self.bounds[earlier.len()].iter().filter(|(limits, _)| applies(limits)).map(|&(_, bound)| bound).max()
    }

    pub fn is_proven(&self, goal: usize) -> bool {
        self.best()
            .is_some_and(|best| self.bound_after(&best.score[..goal]).is_some_and(|bound| bound >= best.score[goal]))
    }

    pub fn report(&mut self) {
        let values = self.best().map(|best| {
            best.score.iter().enumerate().map(|(goal, &score)| self.problem.value(goal, score)).collect::<Vec<_>>()
        });
        let bounds = self.told_bounds();
        self.observer.progress(values.as_deref(), &bounds);
    }

    fn told_bounds(&self) -> Vec<Option<plan_models::Number>> {
        let told = |goal: usize| {
            let earlier = self.before(goal);
            let bound = (earlier.len() == goal).then(|| self.bound_after(&earlier)).flatten()?;
            Some(self.problem.value(goal, bound))
        };
        (0..self.bounds.len()).map(told).collect()
    }

    pub fn into_outcome(mut self) -> Outcome {
        let bounds = self.told_bounds();
        match (self.accepted.take(), self.rejected) {
            (Some((_, placement)), _) => Outcome::Solved(Solution { placement, bounds }),
            (None, Some(placement)) => Outcome::Rejected(placement),
            (None, None) => match self.impossible {
                Some(among) => Outcome::Infeasible { among },
                None => Outcome::Unknown { suspects: self.suspects.into_iter().collect() },
            },
        }
    }
}
