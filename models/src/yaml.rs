//! From YAML text to a tree. This is the only module that knows the YAML parser.

use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Options, Parser, ScanError, StructureStyle};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Report;
use crate::limits::{MAX_ALIASED_VALUES, MAX_DEPTH};
use crate::{Diagnostic, Entry, FileId, Node, Span, Tag, Text, Value};

/// The documents in `text`, which starts at byte `offset` of `file`; none if it is not YAML.
pub(crate) fn parse(text: &str, file: FileId, offset: usize, report: &mut Report) -> Option<Vec<Node>> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    let mut builder = Builder { report, open: Vec::new(), done: Vec::new(), anchors: FxHashMap::default(), aliased: 0 };
    for event in Parser::new_from_str_with_options(text, options) {
        let step = event.map_err(|error| syntax_error(&error, text, file, offset)).and_then(|(event, span)| {
            let bytes = span.byte_range().unwrap_or_default();
            builder.take(event, Span::new(file, offset + bytes.start..offset + bytes.end))
        });
        builder.report.accept(step)?;
    }
    Some(builder.done)
}

fn syntax_error(error: &ScanError, text: &str, file: FileId, offset: usize) -> Diagnostic {
    let at = error.marker().byte_offset().filter(|&at| text.is_char_boundary(at)).unwrap_or(text.len());
    let fault = Diagnostic::new(Span::new(file, offset + at..offset + at), format!("invalid YAML: {}", error.info()));
    let line = text[..at].rsplit('\n').next().unwrap_or_default();
    if text[at..].starts_with('*') || line.ends_with('*') || matches!(error.kind(), ErrorKind::UnknownAnchor) {
        fault.help("`*` starts an alias; a wildcard at the start of a value needs quotes: \"*\"")
    } else if line.contains('$') && text[at..].starts_with('{') {
        fault.help("inside `{...}` or `[...]`, a reference needs quotes: \"${name}\"")
    } else {
        fault
    }
}

/// How large a node is once its aliases are spelled out.
#[derive(Clone, Copy)]
struct Extent {
    values: u64,
    depth: usize,
}

const LEAF: Extent = Extent { values: 1, depth: 0 };

/// A list or map whose end has not been seen.
struct Open {
    span: Span,
    tag: Tag,
    anchor: usize,
    bracketed: bool,
    /// Where its children start in `Builder::done`.
    first: usize,
    extent: Extent,
}

struct Builder<'a> {
    report: &'a mut Report,
    open: Vec<Open>,
    /// The finished documents, then the finished children of each open node.
    done: Vec<Node>,
    anchors: FxHashMap<usize, (Node, Extent)>,
    aliased: u64,
}

impl Builder<'_> {
    fn take(&mut self, event: Event, span: Span) -> Result<(), Diagnostic> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_text = tag.as_ref().is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let value = match style.is_plain() && !is_text {
                    true if style.is_omitted() => Value::Plain(Text::default()),
                    true => Value::Plain(Text::new(value)),
                    false => Value::Quoted(Text::new(value)),
                };
                let tag = self.tag(tag.as_deref(), span);
                self.finish(Node { span, tag, value }, anchor_id, LEAF);
            }
            Event::SequenceStart { style, anchor_id, tag, .. } | Event::MappingStart { style, anchor_id, tag, .. } => {
                self.check_depth(1, span)?;
                let (tag, bracketed) = (self.tag(tag.as_deref(), span), style == StructureStyle::Flow);
                self.open.push(Open { span, tag, anchor: anchor_id, bracketed, first: self.done.len(), extent: LEAF });
            }
            Event::SequenceEnd { .. } => {
                self.close(span, |this, first| Value::List(this.done.drain(first..).collect()))
            }
            Event::MappingEnd { .. } => self.close(span, Self::map),
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, span)?,
            _ => {}
        }
        Ok(())
    }

    fn tag(&mut self, tag: Option<&granit_parser::Tag>, span: Span) -> Tag {
        let Some(name) = tag.filter(|tag| !tag.is_yaml_core_schema()).map(|tag| tag.original()) else {
            return Tag::None;
        };
        Tag::WRITTEN.iter().find(|(known, _)| *known == name).map(|&(_, tag)| tag).unwrap_or_else(|| {
            self.report.unknown(span, "tag", &name, Tag::WRITTEN.map(|(known, _)| known));
            Tag::None
        })
    }

    fn check_depth(&self, more: usize, span: Span) -> Result<(), Diagnostic> {
        match self.open.len() + more > MAX_DEPTH {
            true => Err(Diagnostic::new(span, format!("lists and maps are nested more than {MAX_DEPTH} deep"))),
            false => Ok(()),
        }
    }

    fn alias(&mut self, anchor: usize, span: Span) -> Result<(), Diagnostic> {
        let (node, extent) = self
            .anchors
            .get(&anchor)
            .cloned()
            .ok_or_else(|| Diagnostic::new(span, "this alias is inside its own anchor"))?;
        self.check_depth(extent.depth, span)?;
        self.aliased += extent.values;
        if self.aliased > MAX_ALIASED_VALUES {
            return Err(Diagnostic::new(span, format!("aliases expand to more than {MAX_ALIASED_VALUES} values")));
        }
        self.finish(node, 0, extent);
        Ok(())
    }

    fn close(&mut self, end: Span, collect: impl FnOnce(&mut Self, usize) -> Value) {
        let Open { mut span, tag, anchor, bracketed, first, extent } = self.open.pop().expect("ends match starts");
        // A block's end is reported where the next token starts, which may be many comments later.
        let last = if bracketed { Some(end) } else { self.done.last().map(|child| child.span) };
        span.end = span.end.max(last.map_or(0, |last| last.end));
        let value = collect(self, first);
        self.finish(Node { span, tag, value }, anchor, Extent { depth: extent.depth + 1, ..extent });
    }

    fn finish(&mut self, node: Node, anchor: usize, extent: Extent) {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), extent));
        }
        if let Some(parent) = self.open.last_mut() {
            parent.extent.values += extent.values;
            parent.extent.depth = parent.extent.depth.max(extent.depth);
        }
        self.done.push(node);
    }

    fn map(&mut self, first: usize) -> Value {
        let mut entries = Vec::with_capacity((self.done.len() - first) / 2);
        let mut merged = Vec::new();
        let mut children = self.done.drain(first..);
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            match key.value {
                Value::Plain(text) if text == "<<" => merged.push(value),
                Value::Plain(text) | Value::Quoted(text) => entries.push(Entry::new(text, key.span, value)),
                _ => self.report.error(key.span, "a key must be text, not a list or a map"),
            }
        }
        drop(children);
        drop_duplicates(&mut entries, self.report);
        if !merged.is_empty() {
            merge_keys(&mut entries, &merged, self.report);
        }
        Value::Map(entries.into())
    }
}

fn drop_duplicates(entries: &mut Vec<Arc<Entry>>, report: &mut Report) {
    // Most maps are so small that comparing all pairs is quicker than hashing.
    if entries.len() <= 8 && (1..entries.len()).all(|i| entries[..i].iter().all(|other| other.key != entries[i].key)) {
        return;
    }
    let mut seen = FxHashMap::with_capacity_and_hasher(entries.len(), Default::default());
    entries.retain(|entry| {
        let Some(first) = seen.insert(entry.key.clone(), entry.key_span) else { return true };
        let message = format!("duplicate key `{}`", entry.key);
        report.add_slight(Diagnostic::new(entry.key_span, message).mark(first, "already given here"));
        false
    });
}

/// Adds what `<<` brings: a map's own keys win, then those of the earlier source.
fn merge_keys(entries: &mut Vec<Arc<Entry>>, merged: &[Node], report: &mut Report) {
    let mut seen: FxHashSet<Text> = entries.iter().map(|entry| entry.key.clone()).collect();
    for source in merged.iter().flat_map(Node::items) {
        if !source.is_map() {
            report.error(source.span, "`<<` takes a map or a list of maps");
        }
        entries.extend(source.entries().iter().filter(|entry| seen.insert(entry.key.clone())).cloned());
    }
}
