//! Why a run cannot begin, or cannot go on. A command that fails on the way is a [`Setback`](super::Setback).

use std::io;
use std::path::PathBuf;

use plan_models::{Diagnostics, Model, Spec};

use crate::previous::ReadError;
use crate::shell::Failure;
use crate::words::plain;
use crate::{Unverified, Verdict, journal, operators};

/// Why a run cannot begin, or cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Journal(#[from] journal::Error),
    #[error(transparent)]
    Spec(#[from] Diagnostics),
    #[error(transparent)]
    Unverified(#[from] Unverified),
    #[error(transparent)]
    Result(#[from] ReadError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("there is no plan")]
    NoPlan(Box<(Spec, Model, Verdict)>),
    #[error("interrupted")]
    Interrupted,
    #[error("`observe` {}{}", .0, String::from_iter(.0.output.iter().map(|line| format!("\n  | {}", plain(line)))))]
    Observe(Failure),
    #[error("`observe` must print JSON such as {{\"web\": [\"host-1\", null]}}: {0}")]
    Observation(serde_json::Error),
    #[error("`observe` names the {what} `{}`, which neither the spec nor the journal has", plain(name))]
    Stranger { what: &'static str, name: String },
    #[error("a command of run {run} is still at work, past its time limit: end {what}, and try again")]
    Straggler { run: u32, what: String },
    #[error(
        "this journal was kept for {}, which looks like another fleet: give this one a journal of its own with \
         --state DIR, or name that journal with --state to go on all the same",
        .0.display()
    )]
    OtherFleet(PathBuf),
    #[error("the saved plan was made from another spec, or with other flags: make it again")]
    SpecChanged,
    #[error("the fleet has changed since the saved plan was made, or the plan has been edited: make it again")]
    FleetChanged,
    #[error("run {0} cannot be returned to: {1}")]
    NoWayBack(u32, String),
    #[error("{0} cannot be started again where it ran, and may not move")]
    Homeless(String),
    #[error("the journal has no run {0}")]
    UnknownRun(u32),
    #[error("the journal has no earlier run to return to")]
    NothingEarlier,
    #[error(transparent)]
    Operators(operators::Error),
}

impl From<operators::Error> for Error {
    fn from(error: operators::Error) -> Self {
        match error {
            operators::Error::Profile(faults) => Self::Spec(faults),
            operators::Error::Interrupted => Self::Interrupted,
            other => Self::Operators(other),
        }
    }
}
