//! Applies edits and scenarios to a tree, copying only the maps on the way to what changes.

use crate::diagnostic::Report;
use crate::{Change, Diagnostic, Edit, Entry, Node, Sources, Span, Tag, Value, show_path, yaml};

pub(crate) const CLOSING_KEYS: [&str; 3] = ["down", "drain", "cordon"];

/// Whether the map at `path` is a selector, which is one value and never merged.
pub(crate) fn is_selector(path: &[&str]) -> bool {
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

pub(crate) fn apply_edit(tree: &Node, edit: &Edit, sources: &mut Sources, report: &mut Report) -> Option<Node> {
    let text = edit.to_string();
    let offset = text.len() - edit.value().len();
    let file = sources.add("<command line>", text);
    let span = Span::new(file, 0..offset - 1);
    let value = yaml::parse(edit.value(), file, offset, report)?.pop();
    let value = value.unwrap_or_else(|| Node::new(span, Value::Plain("".into())));
    let path: Vec<&str> = edit.path.iter().map(String::as_str).collect();
    report.accept(check_target(tree, &path, &edit.change, span))?;
    let new = match (&edit.change, tree.at(&path)) {
        (Change::Delete, _) => None,
        (Change::Unite(_), Some(old)) => Some(unite(old, &value)),
        (Change::Set(_), Some(old)) => Some(specialise(old, &value, &mut path.clone())),
        (_, None) => Some(value),
    };
    let tree = replace(tree, &path, new, span);
    Some(match path[..] {
        ["minimize"] => replace(&tree, &["maximize"], None, span),
        ["maximize"] => replace(&tree, &["minimize"], None, span),
        _ => tree,
    })
}

/// A slip in a name must not quietly make a new role, or delete nothing.
fn check_target(tree: &Node, path: &[&str], change: &Change, span: Span) -> Result<(), Diagnostic> {
    let must_exist = match (change, path) {
        (Change::Delete, [key]) if CLOSING_KEYS.contains(key) || *key == "current" => 0,
        (Change::Delete, _) => path.len(),
        (_, ["machines" | "roles" | "rules" | "objects" | "prototypes", _, _, ..]) => 2,
        _ => 0,
    };
    let Some(found) = (0..path.len()).find(|&n| tree.at(&path[..=n]).is_none()) else { return Ok(()) };
    let parent = tree.at(&path[..found]).unwrap_or(tree);
    if found >= must_exist && !matches!(parent.value, Value::List(_)) {
        return Ok(());
    }
    let fault = Diagnostic::new(span, format!("the spec has no `{}`", show_path(&path[..=found])));
    Err(fault.suggest(path[found], parent.entries().iter().map(|entry| entry.key.as_str())))
}

fn replace(node: &Node, path: &[&str], new: Option<Node>, span: Span) -> Node {
    let [key, rest @ ..] = path else { return new.unwrap_or_else(|| Node::map(span, [])) };
    let child = match rest {
        [] => new,
        _ => Some(replace(node.at(&[key]).unwrap_or(&Node::map(span, [])), rest, new, span)),
    };
    if let (Value::List(items), Ok(index)) = (&node.value, key.parse::<usize>()) {
        let mut items = items.to_vec();
        items.splice(index..=index, child);
        return Node { value: Value::List(items.into()), ..*node };
    }
    let mut entries = node.entries().to_vec();
    let old = entries.iter().position(|entry| entry.key == *key);
    let key_span = old.filter(|_| !rest.is_empty()).map_or(span, |at| entries[at].key_span);
    let entry = child.map(|value| Entry::new(*key, key_span, value));
    entries.splice(old.map_or(entries.len()..entries.len(), |at| at..at + 1), entry);
    Node::map(node.span, entries)
}

fn unite(old: &Node, new: &Node) -> Node {
    Node::list(new.span, old.items().iter().chain(new.items()).filter(|item| !item.is_null()).cloned())
}

/// `old` with the values of `new` in place of its own.
pub(crate) fn specialise<'a>(old: &Node, new: &'a Node, path: &mut Vec<&'a str>) -> Node {
    if !old.is_map() || !new.is_map() || old.tag != Tag::None || new.tag != Tag::None || is_selector(path) {
        return new.clone();
    }
    let mut entries: indexmap::IndexMap<_, _> = old.entries().iter().map(|entry| (&entry.key, entry.clone())).collect();
    for entry in new.entries() {
        let unites = path.is_empty() && CLOSING_KEYS.contains(&entry.key.as_str());
        path.push(&entry.key);
        let value = match entries.get(&entry.key) {
            Some(old) if unites => unite(&old.value, &entry.value),
            Some(old) => specialise(&old.value, &entry.value, path),
            None => entry.value.clone(),
        };
        path.pop();
        entries.insert(&entry.key, Entry::new(entry.key.clone(), entry.key_span, value));
    }
    Node::map(old.span, entries.into_values())
}
