//! A plan that was made earlier, by `plan SPEC` or `plan roll`.

use plan_models::expression::Facts;
use plan_models::{Action, Model, Replica, Step, Verb, fingerprint};
use serde::Deserialize;

use super::route::{Planned, placement_of, set_current};
use super::snapshot::Snapshot;
use super::tidy::Tidying;
use super::{Error, Loaded};
use crate::Plan;
use crate::order::Deployment;
use crate::previous::{ReadError, read_previous};

/// The steps and the target of a JSON result.
pub struct SavedPlan {
    pub(super) fingerprint: u64,
    target: Snapshot,
    contents: Contents,
}

#[derive(Deserialize)]
struct Contents {
    fingerprint: String,
    steps: Vec<SavedStep>,
}

#[derive(Deserialize)]
struct SavedStep {
    wave: u32,
    action: Verb,
    role: Option<String>,
    replica: Option<u32>,
    machine: String,
    from: Option<String>,
    after: Vec<u32>,
}

impl SavedPlan {
    pub fn read(json: &str) -> Result<Self, ReadError> {
        read_previous(json)?;
        let (target, contents) = (serde_json::from_str(json)?, serde_json::from_str(json)?);
        Ok(Self { fingerprint: fingerprint(json), target, contents })
    }

    /// The plan may have been made from the spec's `current`, or with `--from`.
    pub(super) fn ensure_made_from(&self, loaded: &Loaded) -> Result<(), Error> {
        let made_from = u64::from_str_radix(&self.contents.fingerprint, 16).or(Err(Error::SpecChanged))?;
        let is_same = made_from == loaded.fingerprint || made_from == loaded.spec.tree().fingerprint();
        is_same.then_some(()).ok_or(Error::SpecChanged)
    }

    /// The steps fit the fleet if the verifier can replay them from there to their placement.
    pub(super) fn verified(&self, loaded: &Loaded, tidying: &Tidying) -> Result<Planned, Error> {
        let (spec, mut model) = loaded.inputs.load(&tidying.homes)?;
        set_current(&mut model, &tidying.running);
        let plan = || {
            let placement = placement_of(&self.target, &loaded.inputs, &tidying.homes, &model)?;
            let deployment = Deployment { steps: self.steps(&model)?, ..Deployment::default() };
            Plan::verified(&model, placement, deployment, &[]).ok().filter(|_| tidying.tasks.is_empty())
        };
        let plan = plan().ok_or(Error::FleetChanged)?;
        Ok(Planned { spec, model, plan })
    }

    fn steps(&self, model: &Model) -> Option<Vec<Step>> {
        let facts = Facts::new(model);
        let step = |saved: &SavedStep| {
            let role = || facts.role(saved.role.as_ref()?);
            let replica = || Some(Replica { role: role()?, index: saved.replica?.checked_sub(1)? });
            let action = match saved.action {
                Verb::Prepare => Action::Prepare,
                Verb::Start => Action::Start(replica()?),
                Verb::Stop => Action::Stop(replica()?),
                Verb::Move => Action::Move { replica: replica()?, from: facts.machine(saved.from.as_ref()?)? },
                Verb::Update => Action::Update(replica()?),
                Verb::Maintain => Action::Maintain,
                Verb::Release => Action::Release,
                Verb::Ready | Verb::Observe => return None,
            };
            let after = saved.after.iter().map(|id| id.checked_sub(1)).collect::<Option<_>>()?;
            Some(Step { action, machine: facts.machine(&saved.machine)?, wave: saved.wave, after })
        };
        self.contents.steps.iter().map(step).collect()
    }
}
