//! What a run sets out to do, as the journal stores it.

use std::collections::BTreeSet;
use std::fmt;

use plan_models::{Action, Actions, Model, Step, UpdateMethod, Verb};
use serde::{Deserialize, Serialize};

use super::fleet::Fleet;
use super::inputs::Inputs;
use super::snapshot::Snapshot;
use crate::words::plain;

pub(super) const WORK: &str = "work.json";
/// The profiles that the steps are given. They are kept until the steps have all been taken.
pub(super) const PROFILES: &str = "profiles.json";
pub(super) const BEACON: &str = "busy-";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Work {
    pub inputs: Inputs,
    /// Of the spec without its `current`, and of the saved plan if the steps are one.
    pub fingerprint: u64,
    pub saved_plan: Option<u64>,
    /// Of the `current` or `--from` that was last given.
    pub given: Option<u64>,
    pub actions: Actions,
    pub max_parallel: Option<u32>,
    pub max_per_machine: Option<u32>,
    pub down: BTreeSet<String>,
    pub before: Fleet,
    pub tasks: Vec<Task>,
    pub target: Snapshot,
}

/// A step that stands on its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub action: Verb,
    /// A role, and a number from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replica: Option<(String, u32)>,
    pub machine: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// It is an update during which the replica keeps serving.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reload: bool,
    /// Positions of earlier tasks of the same stage.
    pub after: Vec<usize>,
    pub stage: Stage,
    pub mode: Mode,
    /// A position among the run's profiles.
    pub profile: usize,
    /// The `each` roles that come or go with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overhead: Vec<String>,
}

/// No task begins until all of the stage before are done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Finishes or clears away what an earlier run left half done.
    Tidy,
    Plan,
    /// Releases machines that an earlier run prepared, and that the plan has no use for.
    Sweep,
}

/// How much of a task is left to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Run,
    /// The replica has been started, so only `ready` is left.
    Await,
    /// It is already so. The task stays because others wait through it.
    Pass,
}

impl Task {
    pub(super) fn new(stage: Stage, action: Verb, replica: Option<(String, u32)>, machine: &str) -> Self {
        let (from, reload, after, profile, overhead) = Default::default();
        Self {
            action,
            replica,
            machine: machine.into(),
            from,
            reload,
            after,
            stage,
            mode: Mode::Run,
            profile,
            overhead,
        }
    }

    /// `offset` is the position of the plan's first step among the tasks.
    pub(super) fn of_step(model: &Model, step: &Step, offset: usize) -> Self {
        let action = match step.action {
            Action::Prepare => Verb::Prepare,
            Action::Start(_) => Verb::Start,
            Action::Stop(_) => Verb::Stop,
            Action::Move { .. } => Verb::Move,
            Action::Update(_) => Verb::Update,
            Action::Maintain => Verb::Maintain,
            Action::Release => Verb::Release,
        };
        let replica = step.action.replica().map(|it| (model.roles[it.role].name.clone(), it.index + 1));
        Self {
            from: step.action.from().map(|machine| model.machines[machine].name.clone()),
            reload: matches!(step.action, Action::Update(it) if model.roles[it.role].update_method == UpdateMethod::Reload),
            after: step.after.iter().map(|&before| before as usize + offset).collect(),
            ..Self::new(Stage::Plan, action, replica, &model.machines[step.machine].name)
        }
    }

    pub fn role(&self) -> Option<&str> {
        self.replica.as_ref().map(|(role, _)| role.as_str())
    }

    /// The machines that it keeps busy.
    pub fn machines(&self) -> impl Iterator<Item = &str> + Clone {
        std::iter::once(self.machine.as_str()).chain(self.from.as_deref())
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (action, machine) = (self.action.name(), plain(&self.machine));
        match (&self.replica, &self.from) {
            (None, _) => write!(f, "{action} {machine}"),
            (Some((role, number)), None) => write!(f, "{action} {}/{number} on {machine}", plain(role)),
            (Some((role, number)), Some(from)) => {
                write!(f, "{action} {}/{number} from {} to {machine}", plain(role), plain(from))
            }
        }
    }
}
