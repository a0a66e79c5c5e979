//! Turns an edit into a document that specialises the spec.

use std::sync::Arc;

use super::block::Slot;
use super::composer::Composer;
use super::document::{Document, Kind, Specialisation, Written};
use super::layout::{CLOSING_KEYS, is_selector};
use crate::diagnostic::Report;
use crate::limits::MAX_DEPTH;
use crate::{Change, Diagnostic, Edit, Entry, Node, Sources, Span, Tag, Text, Value, show_path, yaml};

impl Written {
    pub fn edit(&mut self, edit: &Edit, sources: &mut Sources, report: &mut Report) -> Option<()> {
        let text = edit.to_string();
        let offset = text.len() - edit.value().len();
        let span = Span::new(sources.add("<command line>", text), 0..offset - 1);
        if !(1..=MAX_DEPTH).contains(&edit.path.len()) {
            report.error(span, format!("a path has from 1 to {MAX_DEPTH} keys"));
            return None;
        }
        let mut value = yaml::parse(edit.value(), span.file, offset, report)?.pop().unwrap_or(blank(span));
        if edit.change == Change::Delete {
            value.tag = Tag::Remove;
        }
        let (length, value) = report.accept(self.aim(&edit.path, value, span, sources))?;
        let (key, parent) = edit.path[..length].split_last()?;
        let companion = companion(key, parent.len(), value.tag).map(|key| Entry::new(key, span, removal(span)));
        let map = Node::map(span, [Entry::new(key, span, value)].into_iter().chain(companion));
        let kind = if matches!(edit.change, Change::Unite(_)) { Kind::Addition } else { Kind::Edit };
        let root = nest(parent, map, span);
        let document = Document { root, kind, author: None, fixed: false, included_by: Vec::new(), row: None };
        self.specialisations.push(Specialisation::Edit(Arc::new(document)));
        Some(())
    }

    /// Drops a section from the files.
    pub fn forget(&mut self, section: &str) {
        let without = |document: &Arc<Document>| {
            let entries = document.root.entries().iter().filter(|entry| entry.key != section).cloned();
            Arc::new(Document {
                root: Node { value: Value::Map(entries.collect()), ..document.root },
                ..(**document).clone()
            })
        };
        self.documents = self.documents.iter().map(without).collect();
    }

    /// How many keys of `path` lead to the value to set, and that value. A list or a selector is one value, so an edit
    /// inside it sets a changed copy of the whole.
    fn aim(&self, path: &[String], value: Node, span: Span, sources: &Sources) -> Result<(usize, Node), Diagnostic> {
        // Whatever is wrong with the spec is reported when it is composed, with this edit, which may mend it.
        let composer = Composer::new(self, sources);
        let Ok((block, left @ [key, inside @ ..])) = composer.root().and_then(|root| composer.descend(&root, path))
        else {
            return Ok((path.len(), value));
        };
        let found = path.len() - left.len();
        match composer.slot(&block, key) {
            Ok(Slot::Value(old)) if !inside.is_empty() => {
                let keys = Vec::from_iter(path.iter().map(String::as_str));
                let whole = (found + 1..path.len()).find_map(|length| {
                    let node = old.value.at(&path[found + 1..length]).filter(|node| node.text().is_none())?;
                    (!node.is_map() || node.tag != Tag::None || is_selector(&keys[..length])).then_some((length, node))
                });
                let Some((length, node)) = whole else { return Ok((path.len(), value)) };
                Ok((length, replace(node, path, length, value, span)?))
            }
            Ok(Slot::Absent) if found < keys_that_must_exist(path, value.tag) => {
                Err(no_such(&path[..=found], block.keys().keys().filter(|other| *other != key), span))
            }
            _ => Ok((path.len(), value)),
        }
    }
}

/// A slip in a name must not quietly make a new role, or delete nothing.
fn keys_that_must_exist(path: &[String], tag: Tag) -> usize {
    match (tag, &Vec::from_iter(path.iter().map(String::as_str))[..]) {
        (Tag::Remove, [key]) if CLOSING_KEYS.contains(key) || *key == "current" => 0,
        (Tag::Remove, [parent @ .., "extends"]) => parent.len(),
        (Tag::Remove, _) => path.len(),
        (_, ["machines" | "roles" | "rules" | "objects" | "prototypes", _, _, ..]) => 2,
        _ => 0,
    }
}

/// The key that goes when this one is set or removed.
fn companion(key: &str, depth: usize, tag: Tag) -> Option<&'static str> {
    match (key, depth, tag == Tag::Remove) {
        ("minimize", 0, false) => Some("maximize"),
        ("maximize", 0, false) => Some("minimize"),
        ("max_per", 2, true) => Some("beside"),
        ("spread", 2, true) => Some("over"),
        _ => None,
    }
}

fn no_such<'a>(path: &[String], keys: impl Iterator<Item = &'a Text>, span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("the spec has no `{}`", show_path(path)))
        .suggest(&path[path.len() - 1], keys.map(Text::as_str))
}

/// `node`, which is at the first `depth` keys of `path`, with `new` at the rest.
fn replace(node: &Node, path: &[String], depth: usize, new: Node, span: Span) -> Result<Node, Diagnostic> {
    let Some(key) = path.get(depth) else { return Ok(new) };
    let old = node.at(&[key]);
    if old.is_none() && (new.tag == Tag::Remove || matches!(node.value, Value::List(_))) {
        return Err(no_such(&path[..=depth], node.entries().iter().map(|entry| &entry.key), span));
    }
    let child =
        Some(replace(old.unwrap_or(&blank(span)), path, depth + 1, new, span)?).filter(|it| it.tag != Tag::Remove);
    let value = if let (Value::List(items), Ok(at)) = (&node.value, key.parse::<usize>()) {
        Value::List(items[..at].iter().cloned().chain(child).chain(items[at + 1..].iter().cloned()).collect())
    } else {
        let mut entries = node.entries().to_vec();
        let at =
            entries.iter().position(|entry| entry.key == *key).map_or(entries.len()..entries.len(), |at| at..at + 1);
        entries.splice(at, child.map(|child| Entry::new(key, span, child)));
        Value::Map(entries.into())
    };
    Ok(Node { value, ..*node })
}

fn blank(span: Span) -> Node {
    Node::new(span, Value::Plain(Text::default()))
}

fn removal(span: Span) -> Node {
    Node { tag: Tag::Remove, ..blank(span) }
}

/// A map from the root that holds `node` at `path`.
pub(super) fn nest(path: &[String], node: Node, span: Span) -> Node {
    path.iter().rfold(node, |inner, key| Node::map(span, [Entry::new(key, span, inner)]))
}
