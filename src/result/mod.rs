//! Results as JSON. A change in their meaning needs a new [`FORMAT`].

mod audit;
mod explanation;
mod operators;
mod origins;
mod roll;
mod runs;
pub mod study;

use plan_models::{Model, Replica, Spec, Step};
use serde::Serialize;

pub use crate::json::{Data, Exact, FORMAT, Written, write};
use crate::json::{MapOf, SeqOf};
use crate::previous::{FleetPart, placement_part};
pub use crate::previous::{ReadError, read_previous};
use crate::{Plan, Score, Verdict};
pub use audit::audit_document;
pub use explanation::{ConflictEntry, explained, partial, why};
pub use operators::{convergence_document, operators_document};
pub use origins::origins;
pub use roll::roll_document;
pub use runs::{history_document, run_document};

/// What every result begins with.
#[derive(Serialize)]
pub struct Header {
    format: u32,
    status: &'static str,
    /// Of the composed spec; comments, layout and the order of keys do not count.
    fingerprint: String,
}

impl Header {
    pub fn new(spec: &Spec, status: &'static str) -> Self {
        Self { format: FORMAT, status, fingerprint: format!("{:016x}", spec.tree().fingerprint()) }
    }
}

#[derive(Serialize)]
struct Document<P> {
    #[serde(flatten)]
    header: Header,
    #[serde(flatten)]
    plan: Option<P>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    blocking: Vec<ReplicaEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    suspects: Vec<String>,
}

/// The result of `plan SPEC`, to be serialised.
pub fn document<'a>(spec: &Spec, model: &'a Model, verdict: &'a Verdict) -> impl Serialize + use<'a> {
    let (plan, blocking, suspects) = match verdict {
        Verdict::Planned(plan) => (Some(plan_part(model, plan)), &[][..], &[][..]),
        Verdict::Infeasible { .. } => (None, &[][..], &[][..]),
        Verdict::Unreachable { blocking, .. } => (None, &blocking[..], &[][..]),
        Verdict::Unknown { suspects, stuck } => (None, &stuck[..], &suspects[..]),
    };
    Document {
        header: Header::new(spec, verdict.status()),
        plan,
        blocking: blocking.iter().map(|&replica| ReplicaEntry::new(model, replica)).collect(),
        suspects: suspects.iter().map(|&role| model.roles[role].name.clone()).collect(),
    }
}

/// A replica, and where it runs now.
#[derive(Serialize)]
pub struct ReplicaEntry {
    role: String,
    replica: u32,
    machine: Option<String>,
}

impl ReplicaEntry {
    pub fn new(model: &Model, replica: Replica) -> Self {
        let role = &model.roles[replica.role];
        let machine = role.home(replica.index as usize);
        let machine = machine.map(|machine| model.machines[machine].name.clone());
        Self { role: role.name.clone(), replica: replica.index + 1, machine }
    }
}

#[derive(Serialize)]
struct PlanPart<'a, P, S> {
    objective: Vec<GoalEntry<'a>>,
    placement: P,
    below_strength: Vec<DipEntry<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    estimate: Option<EstimateEntry>,
    steps: S,
    #[serde(flatten)]
    fleet: FleetPart,
}

#[derive(Serialize)]
struct GoalEntry<'a> {
    name: &'a str,
    value: Exact,
    bound: Option<Exact>,
}

#[derive(Serialize)]
struct DipEntry<'a> {
    role: &'a str,
    lowest: u32,
    replicas: u32,
}

#[derive(Serialize)]
struct EstimateEntry {
    seconds: f64,
    critical_path: Vec<u32>,
}

#[derive(Serialize)]
struct StepEntry<'a, A> {
    id: u32,
    wave: u32,
    action: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replica: Option<u32>,
    machine: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<&'a str>,
    after: A,
}

/// The keys that describe a plan, for any result that holds one.
pub fn plan_part<'a>(model: &'a Model, plan: &'a Plan) -> impl Serialize {
    let Plan { placement, deployment, .. } = plan;
    let dips = deployment.dips(model, placement).into_iter();
    PlanPart {
        objective: objective(model, &plan.scores),
        placement: placement_part(model, placement),
        below_strength: dips
            .map(|dip| DipEntry { role: &model.roles[dip.role].name, lowest: dip.lowest, replicas: dip.full })
            .collect(),
        estimate: deployment.estimate(model).map(|estimate| EstimateEntry {
            seconds: estimate.total.as_secs_f64(),
            critical_path: estimate.critical_path.iter().map(|position| position + 1).collect(),
        }),
        steps: SeqOf((1..).zip(&deployment.steps).map(|(id, step)| step_entry(model, id, step))),
        fleet: FleetPart::new(model, placement),
    }
}

fn objective<'a>(model: &'a Model, scores: &[Score]) -> Vec<GoalEntry<'a>> {
    let goals = model.goals.iter().zip(scores);
    goals
        .map(|(goal, score)| GoalEntry { name: &goal.name, value: Exact(score.value), bound: score.bound.map(Exact) })
        .collect()
}

fn step_entry<'a>(model: &'a Model, id: u32, step: &'a Step) -> impl Serialize {
    let replica = step.action.replica();
    StepEntry {
        id,
        wave: step.wave,
        action: step.action.name(),
        role: replica.map(|replica| model.roles[replica.role].name.as_str()),
        replica: replica.map(|replica| replica.index + 1),
        machine: &model.machines[step.machine].name,
        from: step.action.from().map(|machine| model.machines[machine].name.as_str()),
        after: SeqOf(step.after.iter().map(|position| position + 1)),
    }
}
