//! Finds a conflict, and then the others that are independent of it.

use plan_models::{Model, RoleId};
use plan_solvers::Options;

use super::oracle::{Answer, Method, Oracle};
use super::relax::Subject;
use super::requirement::Requirement;
use super::scene::Scene;
use super::shrink::{Core, shrink};
use super::why::Wish;
use super::wording::{self, Reasoning};
use crate::Verdict;

const MOST_CONFLICTS: usize = 10;

/// Requirements of a spec that cannot hold together.
#[derive(Clone, Debug)]
pub struct Conflict {
    pub requirements: Vec<Requirement>,
    /// It is proven that they can hold without any one of them.
    pub minimal: bool,
    pub reasoning: Reasoning,
}

impl Conflict {
    /// One conflict of a model that is `infeasible` or `unreachable`; none for any other verdict.
    pub fn find(model: &Model, verdict: &Verdict, options: &Options) -> Option<Self> {
        Self::among(std::slice::from_ref(model), verdict, None, options)
    }

    /// `verdict` holds for each of the `alternatives`, which are the ways to grant `wish`.
    pub(super) fn among(
        alternatives: &[Model],
        verdict: &Verdict,
        wish: Option<Wish>,
        options: &Options,
    ) -> Option<Self> {
        let model = &alternatives[0];
        let (subject, all, suspects) = match verdict {
            Verdict::Infeasible { among } => (Subject::Placement, Requirement::of_placement(model), among.clone()),
            Verdict::Unreachable { blocking, .. } => {
                (Subject::Deployment, Requirement::of_deployment(model), blocking.iter().map(|it| it.role).collect())
            }
            _ => return None,
        };
        Some(Self::within(&mut Oracle::new(alternatives, subject, options), &all, &suspects, wish))
    }

    fn within(oracle: &mut Oracle, all: &[Requirement], suspects: &[RoleId], wish: Option<Wish>) -> Self {
        let model = oracle.model();
        let Core { requirements, minimal } = shrink(oracle, all, suspects);
        // The goals are in no relaxed model, though a placement is only valid if each of them has a value.
        let is_untested = model.has_expressions() && requirements.len() == all.len();
        if is_untested && oracle.ask(all, Method::Solving) == Answer::Possible {
            return Self { requirements: Vec::new(), minimal: false, reasoning: wording::undefined() };
        }
        let reasoning = wording::reasoning(&Scene::new(model, &requirements), oracle.subject, wish);
        Self { requirements, minimal, reasoning }
    }

    /// In one line.
    pub fn reason(&self) -> String {
        self.reasoning.line()
    }

    /// What it shares with no independent conflict.
    pub(super) fn own(&self) -> impl Iterator<Item = Requirement> {
        self.requirements.iter().copied().filter(|it| !it.is_of_fleet())
    }
}

/// The conflicts of an infeasible model that remain when `first` and each other one before them is set aside.
/// Also says whether it is proven that there are no more.
pub(super) fn independent_of(first: &Conflict, model: &Model, options: &Options) -> (Vec<Conflict>, bool) {
    let (mut left, mut found) = (Requirement::of_placement(model), Vec::<Conflict>::new());
    loop {
        let last = found.last().unwrap_or(first);
        let (mut own, before) = (last.own().peekable(), left.len());
        left.retain(|it| own.next_if_eq(it).is_none());
        drop(own);
        if left.len() == before {
            return (found, false);
        }
        let mut oracle = Oracle::new(std::slice::from_ref(model), Subject::Placement, options);
        match oracle.ask(&left, Method::Solving) {
            Answer::Impossible(among) if found.len() + 1 < MOST_CONFLICTS => {
                found.push(Conflict::within(&mut oracle, &left, &among, None));
            }
            answer => return (found, answer == Answer::Possible),
        }
    }
}
