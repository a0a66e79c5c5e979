//! From a model to a verified plan: solve, order, verify.

use std::time::Duration;

use plan_models::expression::Fault;
use plan_models::{Model, Number, Placement, Replica, RoleId, UnsafeSteps, Violation, replay, verify};
use plan_solvers::{Effort, Observer, Options, Outcome, solve};

use crate::order::{Deployment, Orderer, Reach, Route};

/// What is kept back from a deadline to order, verify and print the plan: once, and for each replica. One that runs
/// already may need two steps, and has more to wait for.
const RESERVE: Duration = Duration::from_millis(2);
const RESERVE_IF_NEW: Duration = Duration::from_nanos(1_800);
const RESERVE_IF_RUNNING: Duration = Duration::from_nanos(3_500);

/// What planning comes to: a plan, a proof that there is none, or neither.
#[derive(Clone, Debug)]
pub enum Verdict {
    Planned(Plan),
    /// Proven: no valid placement exists.
    Infeasible {
        /// Roles that cannot be placed even without the others; empty if the proof took them all.
        among: Vec<RoleId>,
    },
    /// Proven: valid placements exist, such as this one, but none can be reached safely.
    Unreachable {
        valid: Placement,
        blocking: Vec<Replica>,
    },
    /// The effort ran out first.
    Unknown {
        /// The roles in the violations that the search could not mend.
        suspects: Vec<RoleId>,
        /// If a valid placement was found but no way there, the replicas that got stuck.
        stuck: Vec<Replica>,
    },
}

/// A placement and its steps, both of which the verifier has passed.
#[derive(Clone, Debug)]
pub struct Plan {
    pub placement: Placement,
    /// One for each goal.
    pub scores: Vec<Score>,
    pub deployment: Deployment,
}

/// A goal's value in a plan, and how much better it could be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Score {
    pub value: Number,
    /// No valid placement does better, given the values of the goals before this one.
    pub bound: Option<Number>,
}

/// An answer that the verifier turned down. But for `Expression`, it is a fault of this program, never of the spec.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unverified {
    /// An expression has no value, or is past a limit.
    #[error(transparent)]
    Expression(#[from] Fault),
    #[error("the placement breaks the spec: {:?}", .0.first())]
    Placement(Vec<Violation>),
    #[error("the steps are not safe: {0}")]
    Steps(#[from] UnsafeSteps),
    #[error("the placement beats the bound on `{0}`")]
    Bound(String),
}

/// Is told the best values so far, if there is a plan yet, and the bounds: one of each for each goal.
pub type Progress<'a> = &'a mut dyn FnMut(Option<&[Number]>, &[Option<Number>]);

/// Finds the best placement that can be reached safely, and the steps there. A deadline in `options` is for the
/// finished plan, with time left to print it.
pub fn plan(model: &Model, options: &Options) -> Result<Verdict, Unverified> {
    plan_with_progress(model, options, &mut |_, _| {})
}

/// Like [`plan`], and tells `progress` how far the search has got.
pub fn plan_with_progress(model: &Model, options: &Options, progress: Progress) -> Result<Verdict, Unverified> {
    let mut guide = Guide { orderer: Orderer::new(model), progress, accepted: None, setback: None };
    let options = Options { effort: with_reserve(options.effort, model), ..options.clone() };
    let outcome = solve(model, &options, &mut guide)?;
    let (route, bounds) = match (outcome, guide.accepted, guide.setback) {
        (Outcome::Solved(solution), Some(route), _) => (route, solution.bounds),
        (Outcome::Solved(_), None, _) => unreachable!("a solution has been accepted"),
        (Outcome::Infeasible { among }, ..) => return Ok(Verdict::Infeasible { among }),
        (_, _, Some((Reach::Reachable(route), _))) => (route, Vec::new()),
        (Outcome::Rejected(valid), _, Some((Reach::Unreachable(blocking), _))) => {
            verify(model, &valid).map_err(Unverified::Placement)?;
            return Ok(Verdict::Unreachable { valid, blocking });
        }
        (outcome, _, setback) => {
            let suspects = if let Outcome::Unknown { suspects } = outcome { suspects } else { Vec::new() };
            return Ok(Verdict::Unknown { suspects, stuck: setback.map(|(_, stuck)| stuck).unwrap_or_default() });
        }
    };
    let deployment = guide.orderer.deployment(&route);
    Plan::verified(model, route.placement, deployment, &bounds).map(Verdict::Planned)
}

fn with_reserve(effort: Effort, model: &Model) -> Effort {
    let Effort::Until(deadline) = effort else { return effort };
    let reserves = model.roles.iter().map(|role| {
        let running = role.current.len() as u32;
        RESERVE_IF_RUNNING * running + RESERVE_IF_NEW * role.replicas.max.saturating_sub(running)
    });
    Effort::Until(deadline.checked_sub(RESERVE + reserves.sum()).unwrap_or(deadline))
}

/// Lets the search keep only the placements that can be reached.
struct Guide<'a> {
    orderer: Orderer<'a>,
    progress: Progress<'a>,
    accepted: Option<Route>,
    /// If the first placement could not be reached: whether any can, and who got stuck. That is settled at once,
    /// since the search leaves no time for it before a deadline.
    setback: Option<(Reach, Vec<Replica>)>,
}

impl Observer for Guide<'_> {
    fn reach(&mut self, placement: &Placement) -> Result<(), Vec<Replica>> {
        let route = self.orderer.route(placement).inspect_err(|stuck| {
            if self.accepted.is_none() && self.setback.is_none() {
                self.setback = Some((self.orderer.settle(placement, stuck), stuck.clone()));
            }
        });
        self.accepted = Some(route?);
        Ok(())
    }

    fn rejects_all(&self) -> bool {
        matches!(self.setback, Some((Reach::Unreachable(_), _)))
    }

    fn progress(&mut self, values: Option<&[Number]>, bounds: &[Option<Number>]) {
        (self.progress)(values, bounds);
    }
}

impl Plan {
    /// `bounds` may stop short of the last goal.
    pub fn verified(
        model: &Model,
        placement: Placement,
        deployment: Deployment,
        bounds: &[Option<Number>],
    ) -> Result<Self, Unverified> {
        let values = verify(model, &placement).map_err(|violations| match &violations[..] {
            // The solvers do not look at values that are only computed from the plan.
            [Violation::Undefined(fault), ..] => fault.clone().into(),
            _ => Unverified::Placement(violations),
        })?;
        replay(model, &placement, &deployment.steps)?;
        let bounds = bounds.iter().copied().chain(std::iter::repeat(None));
        let scores: Vec<_> = values.into_iter().zip(bounds).map(|(value, bound)| Score { value, bound }).collect();
        for (goal, &Score { value, bound }) in model.goals.iter().zip(&scores) {
            if bound.is_some_and(|bound| if goal.maximize { value > bound } else { value < bound }) {
                return Err(Unverified::Bound(goal.name.clone()));
            }
        }
        Ok(Self { placement, scores, deployment })
    }

    pub fn is_optimal(&self) -> bool {
        self.scores.iter().all(Score::is_proven)
    }

    pub fn status(&self) -> &'static str {
        if self.is_optimal() { "optimal" } else { "feasible" }
    }
}

impl Score {
    pub fn is_proven(&self) -> bool {
        self.bound == Some(self.value)
    }
}

impl Verdict {
    pub fn status(&self) -> &'static str {
        match self {
            Self::Planned(plan) => plan.status(),
            Self::Infeasible { .. } => "infeasible",
            Self::Unreachable { .. } => "unreachable",
            Self::Unknown { .. } => "unknown",
        }
    }
}
