//! Asks the solvers whether some requirements can hold together, within a budget that is counted in work.

use std::sync::atomic::Ordering;
use std::time::Instant;

use plan_models::{Model, Placement, RoleId};
use plan_solvers::{Effort, Engine, Options, Outcome, Unobserved, is_refuted, solve};

use super::relax::{Subject, relax};
use super::requirement::Requirement;
use super::sight;
use crate::deadline::after_share;
use crate::{Verdict, plan};

/// The budget is the size of so many whole models, and this much more.
const WHOLE_MODELS: usize = 30;
const ALLOWANCE: usize = 400_000;
/// A question that stays open takes far longer than any other.
const MOST_OPEN_QUESTIONS: u32 = 4;
/// Up to this many replicas, a question gets a good part of a whole run's patience.
const FEW_REPLICAS: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    Possible,
    /// With the roles that are to blame, if the proof names any.
    Impossible(Vec<RoleId>),
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    /// Quick at any size, but it never says that something is possible.
    Counting,
    Solving,
}

pub(super) struct Oracle<'a> {
    /// They differ only in their given rules. Something is possible if it is in any of them.
    alternatives: &'a [Model],
    pub subject: Subject,
    options: &'a Options,
    work: usize,
    open_questions: u32,
}

impl Answer {
    pub fn is_impossible(&self) -> bool {
        matches!(self, Self::Impossible(_))
    }
}

impl<'a> Oracle<'a> {
    pub fn new(alternatives: &'a [Model], subject: Subject, options: &'a Options) -> Self {
        let work = ALLOWANCE + WHOLE_MODELS * alternatives.iter().map(size).sum::<usize>();
        Self { alternatives, subject, options, work, open_questions: 0 }
    }

    pub fn model(&self) -> &'a Model {
        &self.alternatives[0]
    }

    pub fn is_spent(&self) -> bool {
        self.work == 0 || self.open_questions >= MOST_OPEN_QUESTIONS || is_over(self.options)
    }

    pub fn ask(&mut self, kept: &[Requirement], method: Method) -> Answer {
        let mut answer = Answer::Impossible(Vec::new());
        for model in self.alternatives {
            match self.ask_of(model, kept, method) {
                Answer::Possible => return Answer::Possible,
                Answer::Impossible(_) if self.alternatives.len() > 1 => {}
                other => answer = other,
            }
        }
        answer
    }

    fn ask_of(&mut self, model: &Model, kept: &[Requirement], method: Method) -> Answer {
        let relaxed = relax(model, kept, self.subject);
        self.work = self.work.saturating_sub(size(&relaxed));
        let mut answer = match method {
            Method::Counting if is_refuted(&relaxed) => Answer::Impossible(Vec::new()),
            Method::Counting => return Answer::Unknown,
            Method::Solving => self.solve(model, &relaxed),
        };
        if let Answer::Impossible(among) = &mut answer {
            among.retain(|role| role.index() < model.roles.len());
            // Lifting a limit changes what such a constraint says, so the proof may be of something else.
            let mut lifted = model.resources.ids().filter(|&it| !kept.contains(&Requirement::Resource(it)));
            if lifted.any(|resource| sight::reads_capacity(&relaxed, resource)) {
                return Answer::Unknown;
            }
        }
        self.open_questions += u32::from(answer == Answer::Unknown);
        answer
    }

    fn solve(&self, model: &Model, relaxed: &Model) -> Answer {
        let options = brief(self.options, relaxed);
        if self.subject == Subject::Deployment {
            return match plan(relaxed, &options) {
                Ok(Verdict::Planned(_)) => Answer::Possible,
                Ok(Verdict::Infeasible { .. } | Verdict::Unreachable { .. }) => Answer::Impossible(Vec::new()),
                _ => Answer::Unknown,
            };
        }
        match solve(relaxed, &Options { start: warm_start(model, relaxed), ..options }, &mut Unobserved) {
            Ok(Outcome::Solved(_)) | Ok(Outcome::Rejected(_)) => Answer::Possible,
            Ok(Outcome::Infeasible { among }) => Answer::Impossible(among),
            Ok(Outcome::Unknown { .. }) | Err(_) => Answer::Unknown,
        }
    }
}

/// For one of many questions: any placement will do, and it gets a share of the caller's effort.
pub(super) fn brief(options: &Options, model: &Model) -> Options {
    let effort = match options.effort {
        Effort::Counted(factor) => Effort::Counted(factor * if is_small(model) { 0.3 } else { 0.02 }),
        Effort::Until(deadline) => Effort::Until(after_share(deadline, 0.25)),
    };
    Options { engine: Engine::Auto, effort, first: true, start: None, ..options.clone() }
}

pub(super) fn is_over(options: &Options) -> bool {
    let is_late = matches!(options.effort, Effort::Until(deadline) if Instant::now() >= deadline);
    is_late || options.interrupt.load(Ordering::Relaxed)
}

pub(super) fn is_small(model: &Model) -> bool {
    replicas(model) <= FEW_REPLICAS
}

fn replicas(model: &Model) -> usize {
    model.roles.iter().map(|role| role.replicas.max as usize).sum()
}

fn size(model: &Model) -> usize {
    model.machines.len() + model.roles.len() + replicas(model)
}

/// A relaxed model forgets where replicas run, but on a full fleet that is still the best place to start from.
fn warm_start(model: &Model, relaxed: &Model) -> Option<Placement> {
    let homes = |role: RoleId| {
        let current = model.roles.get(role.index()).into_iter().flat_map(|role| &role.current).flatten();
        current.copied().take(relaxed.roles[role].replicas.min as usize).collect()
    };
    let start = Placement { machines: relaxed.roles.ids().map(homes).collect(), ..Placement::default() };
    start.machines.iter().any(|homes| !homes.is_empty()).then_some(start)
}
