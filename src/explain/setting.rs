//! One edit of a repair, which is shown as JSON and as a `--set` flag, and applied as that flag is.

use plan_models::{Edit, Node, Value as Written, without_references};
use serde::Serialize;
use serde_json::Value;

use crate::words::shell_word;

/// One edit of a repair.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Setting {
    pub path: Vec<String>,
    /// Null deletes the key.
    pub value: Value,
}

impl Setting {
    pub(super) fn new(path: &[impl AsRef<str>], value: impl Into<Value>) -> Self {
        Self { path: path.iter().map(|key| key.as_ref().into()).collect(), value: value.into() }
    }

    pub fn edit(&self) -> Edit {
        match &self.value {
            Value::Null => Edit::delete(&self.path),
            value => Edit::set(&self.path, yaml(value)),
        }
    }

    /// As a POSIX shell reads it.
    pub fn flag(&self) -> String {
        format!("--set {}", shell_word(&self.edit().to_string()))
    }
}

/// A part of a spec, as a value that reads back the same.
pub(super) fn copy(node: &Node) -> Value {
    match &node.value {
        _ if node.is_null() => Value::Null,
        Written::Plain(written) => scalar(written),
        Written::Quoted(written) => text(written),
        Written::List(items) => items.iter().map(copy).collect(),
        Written::Map(entries) => entries.iter().map(|entry| (entry.key.as_str(), copy(&entry.value))).collect(),
    }
}

/// A number if it is a whole one in the usual spelling.
pub(super) fn scalar(written: &str) -> Value {
    written.parse::<i64>().ok().filter(|whole| whole.to_string() == written).map_or_else(|| text(written), Value::from)
}

/// Text that holds no reference.
pub(super) fn text(text: &str) -> Value {
    without_references(text).into()
}

/// On one line, with quotes only where they may be needed.
fn yaml(value: &Value) -> String {
    match value {
        Value::String(text) => word(text),
        Value::Array(items) => format!("[{}]", items.iter().map(yaml).collect::<Vec<_>>().join(", ")),
        Value::Object(entries) => {
            let entries = entries.iter().map(|(key, value)| format!("{}: {}", word(key), yaml(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

fn word(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._/-".contains(c))
        && !text.eq_ignore_ascii_case("null");
    if is_plain { text.into() } else { Value::from(text).to_string() }
}
