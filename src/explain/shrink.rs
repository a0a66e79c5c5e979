//! Drops requirements for as long as the rest stay impossible, so that what is left is true at every moment.

use std::mem::discriminant;

use plan_models::RoleId;

use super::oracle::{Answer, Method, Oracle};
use super::relax::Subject;
use super::requirement::{Requirement, concerning};

/// To show that each of more requirements than this is needed takes as many tight packings, and nobody reads them.
const MOST_TO_SOLVE: usize = 120;

/// Requirements that are proven not to hold together.
pub(super) struct Core {
    pub requirements: Vec<Requirement>,
    /// It is also proven that they hold without any one of them.
    pub minimal: bool,
}

/// `all` must be impossible. `suspects` are roles that are probably enough to make it so.
pub(super) fn shrink(oracle: &mut Oracle, all: &[Requirement], suspects: &[RoleId]) -> Core {
    let mut suspects = suspects.to_vec();
    suspects.sort_unstable();
    suspects.dedup();
    let mut shrinker = Shrinker { oracle, kept: all.to_vec(), method: Method::Solving, settled: true };
    let theirs = concerning(shrinker.oracle.model(), all, &suspects);
    if !suspects.is_empty() && theirs.len() < all.len() {
        let unconstrained = theirs.iter().copied().filter(|it| !matches!(it, Requirement::Constraint(_)));
        let _ =
            shrinker.narrow_to(unconstrained.collect()).is_impossible() || shrinker.narrow_to(theirs).is_impossible();
    }
    // A conflict that counting can prove is also the one that is easiest to follow.
    let is_counted = shrinker.oracle.subject == Subject::Placement
        && shrinker.oracle.ask(&shrinker.kept, Method::Counting).is_impossible();
    if is_counted {
        shrinker.pass(Method::Counting);
    }
    let minimal = (!is_counted || shrinker.kept.len() <= MOST_TO_SOLVE) && shrinker.pass(Method::Solving);
    Core { requirements: shrinker.kept, minimal }
}

struct Shrinker<'s, 'a> {
    oracle: &'s mut Oracle<'a>,
    kept: Vec<Requirement>,
    method: Method,
    /// Each requirement that has been tried and kept in this pass is proven to be needed.
    settled: bool,
}

impl Shrinker<'_, '_> {
    /// Whether what is left is minimal.
    fn pass(&mut self, method: Method) -> bool {
        (self.method, self.settled) = (method, true);
        // Whole kinds go first: if the budget ends, a shortage is then not buried in rules that play no part.
        let mut kinds = Vec::new();
        for kind in self.kept.iter().filter(|it| !matches!(it, Requirement::Replicas(_))).map(discriminant) {
            kinds.extend((!kinds.contains(&kind)).then_some(kind));
        }
        for kind in kinds {
            let (group, rest): (Vec<_>, _) = self.kept.iter().partition(|it| discriminant(*it) == kind);
            if group.len() > 2 {
                self.narrow_to(rest);
            }
        }
        let (of_fleet, others): (Vec<_>, Vec<_>) = self.kept.iter().partition(|it| it.is_of_fleet());
        self.drop_among(&of_fleet);
        let (front, back) = others.split_at(others.len() / 2);
        self.drop_among(front);
        self.drop_among(back);
        self.settled
    }

    /// Tries all of `group` at once and then each half, which takes few questions where few are needed.
    fn drop_among(&mut self, group: &[Requirement]) {
        if group.is_empty() {
            return;
        }
        if self.oracle.is_spent() {
            self.settled = false;
            return;
        }
        // `group` is in the order of `kept`.
        let mut dropped = group.iter().peekable();
        let rest = self.kept.iter().filter(|it| dropped.next_if_eq(it).is_none()).copied().collect();
        match self.narrow_to(rest) {
            Answer::Impossible(_) => {}
            answer if group.len() == 1 => self.settled &= answer == Answer::Possible,
            _ => {
                let (front, back) = group.split_at(group.len() / 2);
                self.drop_among(front);
                self.drop_among(back);
            }
        }
    }

    fn narrow_to(&mut self, rest: Vec<Requirement>) -> Answer {
        let answer = if self.oracle.is_spent() { Answer::Unknown } else { self.oracle.ask(&rest, self.method) };
        if answer.is_impossible() {
            self.kept = rest;
        }
        answer
    }
}
