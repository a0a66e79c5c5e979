//! Capacity studies: many variants of one spec, each really solved.
//!
//! A yes comes with a placement that the verifier has passed, and a no with a proof. All else is unknown.

mod crew;
mod headroom;
mod reserve;
mod resilient;
mod salvage;
mod site;
mod size;
mod spares;
mod survey;
mod survive;
mod sweep;
mod threat;
mod usage;
mod variant;
mod whatif;

pub use crew::Progress;
pub use headroom::{Growth, Headroom, Limit, Rung, headroom};
pub use salvage::{Aftermath, Fate, Shortfall};
pub use size::{Fleet, Purchase, Sizing, size};
pub use survive::{Failure, Survival, survive};
pub use sweep::Sweep;
pub use threat::{Loss, Threat};
pub use usage::{Usage, scarcest};
pub use whatif::{Scenario, WhatIf, whatif};

use plan_models::Diagnostics;

use crate::Unverified;

/// `Yes` is verified and `No` is proven; `Unknown` means that the effort ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer<T = ()> {
    Yes(T),
    No,
    Unknown,
}

impl<T> Answer<T> {
    pub fn yes(self) -> Option<T> {
        if let Self::Yes(proof) = self { Some(proof) } else { None }
    }

    pub fn bare(&self) -> Answer {
        match self {
            Self::Yes(_) => Answer::Yes(()),
            Self::No => Answer::No,
            Self::Unknown => Answer::Unknown,
        }
    }

    /// None if it is unknown.
    pub fn known(&self) -> Option<bool> {
        (!matches!(self, Self::Unknown)).then_some(matches!(self, Self::Yes(_)))
    }
}

impl Answer {
    /// One no settles it, whatever else is unknown.
    pub fn all(answers: impl IntoIterator<Item = Self>) -> Self {
        answers.into_iter().fold(Self::Yes(()), |so_far, answer| match (so_far, answer) {
            (Self::No, _) | (_, Self::Yes(())) => so_far,
            _ => answer,
        })
    }
}

/// Why a study has no answer.
#[derive(Debug, thiserror::Error)]
pub enum StudyError {
    /// The spec, or what was asked of it, is at fault.
    #[error(transparent)]
    Input(#[from] Diagnostics),
    #[error(transparent)]
    Unverified(#[from] Unverified),
}

type Result<T> = std::result::Result<T, StudyError>;

fn refusal(message: impl Into<String>, help: impl Into<String>) -> StudyError {
    refused(plan_models::Diagnostic::unplaced(message.into()).help(help.into()))
}

fn refused(fault: plan_models::Diagnostic) -> StudyError {
    Diagnostics::from(fault).into()
}
