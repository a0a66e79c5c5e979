//! Changes to a spec that come from outside its files: `--set` and its kin, repairs, the points of a sweep.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::path::{PathError, show_path, split_path};

/// One change at a path of the spec, as `--set` makes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub path: Vec<String>,
    pub change: Change,
}

/// Values are YAML text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    /// A map specialises the map that is there; anything else takes its place.
    Set(String),
    Delete,
    /// Adds a selector to `drain`, `down` or `cordon`.
    Unite(String),
}

impl Edit {
    /// `PATH=VALUE`, where `null` deletes the key.
    pub fn parse(text: &str) -> Result<Self, PathError> {
        let (path, rest) = split_path(text)?;
        match rest.strip_prefix('=').map(str::trim).filter(|value| !value.is_empty()).ok_or(PathError::NoValue)? {
            "null" | "~" => Ok(Self::delete(path)),
            value => Ok(Self::set(path, value)),
        }
    }

    pub fn set(path: impl IntoIterator<Item = impl Into<String>>, yaml: impl Into<String>) -> Self {
        Self::new(path, Change::Set(yaml.into()))
    }

    pub fn delete(path: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new(path, Change::Delete)
    }

    /// Goals joined by commas, in place of the spec's `minimize` or `maximize`.
    pub fn minimize(goals: &str) -> Self {
        let mut depth = 0;
        let between_goals = |c: char| {
            depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
            c == ',' && depth == 0
        };
        let goals: Vec<_> = goals.split(between_goals).map(quote).collect();
        Self::set(["minimize"], format!("[{}]", goals.join(", ")))
    }

    /// Adds a name or `label=value` to `key`, which is `drain`, `down` or `cordon`.
    pub fn close(key: &str, machines: &str) -> Self {
        let selector = match machines.split_once('=') {
            Some((label, value)) => format!("{{{}: {}}}", quote(label), quote(value)),
            None => quote(machines),
        };
        Self::new([key], Change::Unite(selector))
    }

    fn new(path: impl IntoIterator<Item = impl Into<String>>, change: Change) -> Self {
        Self { path: path.into_iter().map(Into::into).collect(), change }
    }

    pub(crate) fn value(&self) -> &str {
        match &self.change {
            Change::Set(value) | Change::Unite(value) => value,
            Change::Delete => "null",
        }
    }
}

/// As a YAML string that holds no reference.
fn quote(text: &str) -> String {
    format!("'{}'", without_references(text.trim()).replace('\'', "''"))
}

/// Text that a spec reads back as `text`, with no reference in it.
pub fn without_references(text: &str) -> String {
    text.replace("${", "$${")
}

impl FromStr for Edit {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        Self::parse(text)
    }
}

/// What follows `--set`.
impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}={}", show_path(&self.path), self.value())
    }
}
