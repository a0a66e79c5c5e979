//! The lines of a journal. A change in their meaning, or in that of a run's other files, needs a new [`FORMAT`].

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// The format of the journals that are written and read.
pub const FORMAT: u32 = 1;

/// The first line of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// In RFC 3339.
    pub started: String,
    #[serde(flatten)]
    pub purpose: Purpose,
    /// How many steps it set out to take; none if it leaves the placement alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<usize>,
    /// The unfinished run whose remaining steps these are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resumes: Option<u32>,
    /// What it found before it began.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drift: Vec<Drift>,
}

impl Header {
    pub fn new(purpose: Purpose) -> Self {
        let started = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        Self { format: FORMAT, started, purpose, steps: None, resumes: None, drift: Vec::new() }
    }
}

/// The command that a run belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "lowercase")]
pub enum Purpose {
    Apply,
    Rollback { to: u32 },
    Converge { machine: String },
}

/// A replica that is not where the journal has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drift {
    pub role: String,
    pub replica: u32,
    pub intended: Option<String>,
    pub observed: Option<String>,
}

/// Steps are counted from 0, in the order of the run's work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Event {
    Begin {
        step: usize,
    },
    Done {
        step: usize,
    },
    Failed {
        step: usize,
        reason: String,
    },
    /// An operator's `fix` is about to run; what its `save` printed, if it has one, is on disk.
    Fix {
        operator: String,
    },
    Fixed {
        operator: String,
        effect: Effect,
    },
    /// Its `check` passes now that it has been fixed.
    Holds {
        operator: String,
    },
    /// What an operator did in these runs is about to be taken back.
    Revert {
        runs: Vec<u32>,
        operator: String,
    },
    /// The outcome of the `revert` before it, which succeeded.
    Reverted,
    End {
        ending: Ending,
    },
}

/// What is known of a command that changes a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Applied,
    /// It said that it failed.
    Refused,
    /// It was cut short.
    Unknown,
}

/// How a run has ended by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Done,
    Failed,
    Interrupted,
}
