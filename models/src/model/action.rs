//! The user's commands that carry steps out.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Nothing is ever interpolated into a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Command {
    /// For `sh -c`.
    Shell(String),
    /// A program and its arguments; never empty.
    Arguments(Vec<String>),
}

/// A key under `actions`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Prepare,
    Start,
    Stop,
    Move,
    Update,
    Maintain,
    Release,
    Ready,
    Observe,
}

impl Verb {
    pub const NAMES: [(&str, Self); 9] = [
        ("prepare", Self::Prepare),
        ("start", Self::Start),
        ("stop", Self::Stop),
        ("move", Self::Move),
        ("update", Self::Update),
        ("maintain", Self::Maintain),
        ("release", Self::Release),
        ("ready", Self::Ready),
        ("observe", Self::Observe),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

/// A command, with the patience that it gets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Procedure {
    pub run: Command,
    /// For one try or, for `ready`, for all polls together.
    pub timeout: Duration,
    pub retries: u32,
    /// The longest pause before the next try or poll.
    pub interval: Duration,
}

pub type Procedures = BTreeMap<Verb, Procedure>;

/// `deploy.actions`, and the `actions` of each role that has any.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Actions {
    pub shared: Procedures,
    pub roles: BTreeMap<String, Procedures>,
}

impl Actions {
    pub fn of(&self, role: Option<&str>, verb: Verb) -> Option<&Procedure> {
        role.and_then(|role| self.own(role, verb)).or_else(|| self.shared.get(&verb))
    }

    pub fn own(&self, role: &str, verb: Verb) -> Option<&Procedure> {
        self.roles.get(role)?.get(&verb)
    }
}
