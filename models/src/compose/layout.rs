//! What composition has to know about the spec language: which paths hold selectors, commands and config.

use crate::{Entry, Node, Tag, Value};

pub(super) const CLOSING_KEYS: [&str; 3] = ["down", "drain", "cordon"];
/// The sections whose entries have instances, and so a `config`.
pub(super) const INSTANCE_SECTIONS: [&str; 3] = ["machines", "roles", "objects"];

/// A selector is one value, never merged.
pub(super) fn is_selector(path: &[&str]) -> bool {
    match path {
        [key] => CLOSING_KEYS.contains(key),
        ["scenarios", _, rest @ ..] => is_selector(rest),
        ["machines" | "roles" | "rules" | "prototypes", _, "prefer", rest @ ..]
        | ["machines" | "roles" | "rules" | "prototypes", _, rest @ ..] => {
            matches!(rest, ["where" | "over" | "beside" | "only" | "after" | "roles"] | ["apart" | "near", _])
        }
        _ => false,
    }
}

/// Nothing is interpolated into a command: its `${PLAN_ROLE}` is the shell's.
pub(super) fn is_command(path: &[&str]) -> bool {
    match path {
        ["scenarios", _, rest @ ..] => is_command(rest),
        ["deploy", "actions", _] | ["roles" | "prototypes" | "vars", _, "actions", _] => true,
        ["operators", _, key] | ["machines" | "roles" | "prototypes" | "vars", _, "operators", _, key] => {
            matches!(*key, "check" | "fix" | "undo" | "save" | "restore")
        }
        _ => false,
    }
}

/// Whether the key speaks to the composer, in a map at any depth.
pub(super) fn is_directive(entry: &Entry) -> bool {
    entry.key == "extends" || (entry.key == "by" && entry.value.text().is_some())
}

pub(super) fn has_reference(node: &Node) -> bool {
    node.text().is_some_and(|text| text.as_bytes().windows(2).any(|pair| pair == b"${"))
}

/// The number of values under `node`, if composing them alone would change nothing. Its own tag is not looked at.
pub(super) fn inert_size(node: &Node) -> Option<u64> {
    let child = |node: &Node| if node.tag == Tag::None || node.tag.is_open() { inert_size(node) } else { None };
    match &node.value {
        Value::List(items) => items.iter().try_fold(1, |size, item| Some(size + child(item)?)),
        Value::Map(entries) => {
            entries.iter().try_fold(1, |size, entry| Some(size + child(&entry.value).filter(|_| !is_directive(entry))?))
        }
        _ => (!has_reference(node)).then_some(1),
    }
}
