//! An included table: each row that passes the filter becomes a document that holds the template.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::block::{Block, Layer};
use super::composer::Composer;
use super::convert::static_path;
use super::document::{Document, Kind};
use super::reference::Site;
use super::template::Template;
use super::{Failed, edits};
use crate::diagnostic::Report;
use crate::expression::Expr;
use crate::inventory::Column;
use crate::keys::TABLE_KEYS;
use crate::{Diagnostic, FileId, Inventory, Node, Sources, Span, Text, Value, parse_path};

#[derive(Debug)]
pub(super) struct TableInclude {
    pub table: Arc<Inventory>,
    pub span: Span,
    into: Vec<String>,
    pub name: Node,
    /// As a reference, though it is written without the braces.
    filter: Option<Node>,
    each: Node,
    pub author: Option<Text>,
    fixed: bool,
    included_by: Vec<Span>,
}

impl TableInclude {
    pub fn read(
        item: &Node,
        file: FileId,
        includer: &Document,
        fixed: Option<Text>,
        sources: &Sources,
        report: &mut Report,
    ) -> Option<Self> {
        report.keys(item, "key", &[TABLE_KEYS]);
        let span = item.get("table")?.span;
        let [into, name, each] = ["into", "name", "each"].map(|key| {
            report.accept(item.get(key).ok_or_else(|| Diagnostic::new(span, format!("this table has no `{key}`"))))
        });
        let (into, name, each) = (into?, name?.clone(), each?.clone());
        let path = parse_path(report.text(into, "a path such as `machines`")?);
        let into = report.accept(path.map_err(|error| Diagnostic::new(into.span, error.to_string())))?;
        let filter =
            item.get("filter").and_then(|filter| Some(as_reference(filter, report.text(filter, "a condition")?)));
        let mut columns = Vec::new();
        [Some(&name), filter.as_ref(), Some(&each)].into_iter().flatten().for_each(|n| find_columns(n, &mut columns));
        let table = Arc::new(report.accept(Inventory::read(sources.text(file), file, &columns))?);
        // An owner's table is as much the owner's as the file that holds its template.
        let included_by = includer.included_by.iter().copied().chain(fixed.as_ref().map(|_| span)).collect();
        let author = fixed.clone().or(includer.author.clone());
        Some(Self { table, span, into, name, filter, each, author, fixed: fixed.is_some(), included_by })
    }

    /// The template under `name`, for one row and the cell that names it, or for none.
    pub fn document(&self, name: &str, row: Option<(usize, Span)>) -> Arc<Document> {
        let entry = crate::Entry::new(name, row.map_or(self.name.span, |(_, span)| span), self.each.clone());
        Arc::new(Document {
            root: edits::nest(&self.into, Node::map(self.span, [entry]), self.span),
            kind: Kind::File,
            author: self.author.clone(),
            fixed: self.fixed,
            included_by: self.included_by.clone(),
            row: row.map(|(row, _)| (self.table.clone(), row)),
        })
    }
}

fn as_reference(node: &Node, condition: &str) -> Node {
    let text = if condition.contains("${") { condition.into() } else { format!("${{{condition}}}") };
    Node::new(node.span, Value::Quoted(text.into()))
}

/// Every `row.NAME` under `node`. A reference that does not parse is reported when it is evaluated.
fn find_columns(node: &Node, columns: &mut Vec<Column>) {
    fn visit(expr: &Expr, span: Span, columns: &mut Vec<Column>) {
        match static_path(expr).as_deref() {
            Some([(root, _), (column, _), ..]) if *root == "row" => {
                columns.push(Column { names: vec![(*column).into()], named_at: Some(span) })
            }
            _ => expr.children().into_iter().for_each(|child| visit(child, span, columns)),
        }
    }
    match &node.value {
        Value::List(items) => items.iter().for_each(|item| find_columns(item, columns)),
        Value::Map(entries) => entries.iter().for_each(|entry| find_columns(&entry.value, columns)),
        Value::Plain(text) | Value::Quoted(text) => {
            let template = Template::parse(text, node.span).unwrap_or_default();
            template.expressions().for_each(|expression| visit(&expression.root, node.span, columns));
        }
    }
}

impl Composer<'_> {
    /// `root` is the spec without its tables, which a name or a filter may read.
    pub fn rows(&self, include: &TableInclude, root: &Rc<Block>) -> Vec<Arc<Document>> {
        let mut documents = Vec::new();
        let mut named = FxHashMap::default();
        for row in 0..include.table.rows.len() {
            let Ok(Some((name, span))) = self.row_name(include, row, root) else { continue };
            match named.insert(name.clone(), span) {
                Some(first) => {
                    self.fail(Diagnostic::new(span, format!("two rows are named `{name}`")).mark(first, "the other"));
                }
                None => documents.push(include.document(&name, Some((row, span)))),
            }
        }
        documents
    }

    /// None if the filter drops the row.
    fn row_name(&self, include: &TableInclude, row: usize, root: &Rc<Block>) -> Result<Option<(Text, Span)>, Failed> {
        let layer = Layer::of_document(&include.document("", Some((row, include.span))), root.scope());
        let evaluate = |node: &Node, what: &str| {
            let site = Site::new(self, root, &layer, "");
            site.evaluate(node)?.ok_or_else(|| {
                let fault = Diagnostic::new(site.blank().unwrap_or(node.span), format!("a blank cell leaves {what}"));
                self.fail(
                    fault
                        .mark(node.span, "it is read here")
                        .help("fill it in, or have `filter` test it: row.NAME != null"),
                )
            })
        };
        if let Some(filter) = &include.filter {
            match evaluate(filter, "the filter undecided")?.value {
                Value::Plain(verdict) if verdict == "true" => {}
                Value::Plain(verdict) if verdict == "false" => return Ok(None),
                _ => return Err(self.fail(Diagnostic::new(filter.span, "a filter must be true or false"))),
            }
        }
        let name = evaluate(&include.name, "this row without a name")?;
        let text = name.text().ok_or_else(|| self.fail(Diagnostic::new(include.name.span, "a name must be text")))?;
        include.table.refuse_totals(row, text).map_err(|fault| self.fail(fault))?;
        Ok(Some((text.into(), name.span)))
    }
}
