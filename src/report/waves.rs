//! The steps of a plan, wave by wave.

use plan_models::{Model, Step};
use serde::Serialize;

use crate::order::Deployment;

#[derive(Serialize)]
pub(super) struct Wave {
    /// Of its longest step; 0 if no role in it has a `duration`.
    seconds: f64,
    steps: Vec<StepView>,
}

/// The action; the role and the replica's number; the machine; the machine that a live move leaves.
type StepView = (&'static str, Option<(u32, u32)>, u32, Option<u32>);

pub(super) fn all(model: &Model, deployment: &Deployment) -> Vec<Wave> {
    let view = |step: &Step| {
        let replica = step.action.replica().map(|replica| (replica.role.0, replica.index + 1));
        (step.action.name(), replica, step.machine.0, step.action.from().map(|machine| machine.0))
    };
    let wave = |steps: &[Step]| Wave {
        seconds: steps.iter().filter_map(|step| step.duration(model)).max().unwrap_or_default().as_secs_f64(),
        steps: steps.iter().map(view).collect(),
    };
    deployment.steps.chunk_by(|a, b| a.wave == b.wave).map(wave).collect()
}
