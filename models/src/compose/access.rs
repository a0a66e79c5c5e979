//! Who may set what.
//!
//! A value is checked where it is written, and again wherever `extends` or a reference carries it.

use std::sync::Arc;

use super::document::Document;
use crate::diagnostic::Report;
use crate::path::fits_pattern;
use crate::{Diagnostic, Entry, Node, Span, Text, parse_path, show_path};

#[derive(Debug, Default)]
pub(super) struct Access {
    /// The most specific first.
    grants: Vec<Grant>,
}

#[derive(Debug)]
struct Grant {
    pattern: Vec<String>,
    authors: Vec<Text>,
    span: Span,
}

impl Grant {
    /// Keys spelled out count most, then keys with a wildcard, then the letters beside wildcards.
    fn specificity(&self) -> impl Ord + use<> {
        let keys = || self.pattern.iter().filter(|key| *key != "**");
        let letters = keys().filter(|key| key.contains('*')).flat_map(|key| key.chars()).filter(|&c| c != '*');
        (keys().filter(|key| !key.contains('*')).count(), keys().count(), letters.count())
    }

    /// A pattern covers all that lies under a path that it fits.
    fn covers(&self, path: &[&str]) -> bool {
        let mut rest = path;
        self.pattern.split(|key| key == "**").enumerate().all(|(nth, run)| {
            let fits = |&at: &usize| {
                run.len() <= rest.len() - at && run.iter().zip(&rest[at..]).all(|(p, k)| fits_pattern(p, k))
            };
            let start = (0..=if nth == 0 { 0 } else { rest.len() }).find(fits);
            start.map(|at| rest = &rest[at + run.len()..]).is_some()
        })
    }
}

impl Access {
    /// The files on the command line grant access. An included file may add to that only with their leave.
    pub fn read(documents: &[Arc<Document>], report: &mut Report) -> Self {
        let declared = || documents.iter().filter_map(|document| Some((document, document.root.entry("access")?)));
        let (mut access, mut added) = (Self::default(), Self::default());
        declared().filter(|(d, _)| d.included_by.is_empty()).for_each(|(_, entry)| access.add(entry, report));
        for (document, entry) in declared().filter(|(document, _)| !document.included_by.is_empty()) {
            let has_leave = match access.deciding(&["access"]).next() {
                Some(_) => access.refusal(&["access"], document.author.as_deref()).is_none(),
                None => access.is_open() && !document.fixed,
            };
            match has_leave {
                true => added.add(entry, report),
                false => report.add(
                    Diagnostic::new(entry.key_span, "an included file cannot grant access")
                        .help("move this to the file that includes it, or let its author set `access` there"),
                ),
            }
        }
        access.grants.append(&mut added.grants);
        access.grants.sort_by_key(|grant| std::cmp::Reverse(grant.specificity()));
        access
    }

    fn add(&mut self, access: &Entry, report: &mut Report) {
        for entry in report.map(&access.value) {
            let pattern = parse_path(&entry.key).map_err(|error| Diagnostic::new(entry.key_span, error.to_string()));
            let Some(pattern) = report.accept(pattern) else { continue };
            let authors = entry.value.items().iter().filter_map(|name| report.text(name, "an author's name"));
            self.grants.push(Grant { pattern, authors: authors.map(Text::from).collect(), span: entry.span() });
        }
        self.grants.sort_by_key(|grant| std::cmp::Reverse(grant.specificity()));
    }

    pub fn is_open(&self) -> bool {
        self.grants.is_empty()
    }

    /// The most specific grants that cover `path`.
    fn deciding<'a>(&'a self, path: &[&str]) -> impl Iterator<Item = &'a Grant> {
        let mut covering = self.grants.iter().filter(|grant| grant.covers(path)).peekable();
        let best = covering.peek().map(|grant| grant.specificity());
        covering.take_while(move |grant| Some(grant.specificity()) == best)
    }

    /// Equally specific patterns must all agree.
    fn refusal(&self, path: &[&str], author: Option<&str>) -> Option<&Grant> {
        self.deciding(path).find(|grant| !grant.authors.iter().any(|allowed| Some(allowed.as_str()) == author))
    }

    /// Checks that `author` may set every value of `node` at `path`; a refusal points at `span`.
    pub fn check<'a>(
        &self,
        path: &mut Vec<&'a str>,
        node: &'a Node,
        (document, author): (&Document, Option<&str>),
        span: Span,
    ) -> Result<(), Diagnostic> {
        // The grants come from the command line, so what has no author there is the owner's.
        if document.kind.is_edit() || (author.is_none() && document.included_by.is_empty()) {
            return Ok(());
        }
        for entry in node.entries() {
            path.push(&entry.key);
            let verdict = self.check(path, &entry.value, (document, author), span);
            path.pop();
            verdict?;
        }
        let Some(grant) = self.refusal(path, author).filter(|_| node.entries().is_empty()) else { return Ok(()) };
        let allowed = if grant.authors.is_empty() {
            "nobody may".into()
        } else {
            format!("only {} may", grant.authors.join(", "))
        };
        let who = author.unwrap_or("a file with no author");
        let fault = Diagnostic::new(span, format!("{who} may not set `{}`", show_path(path))).mark(grant.span, allowed);
        Err(if author.is_some() { fault } else { fault.help("include it as {file: ..., by: NAME}") })
    }

    pub fn check_written(&self, document: &Document, report: &mut Report) {
        if document.fixed || !self.is_open() {
            self.walk(&document.root, &mut Vec::new(), (document, document.author.as_deref()), report);
        }
    }

    fn walk<'a>(&self, map: &'a Node, path: &mut Vec<&'a str>, by: (&Document, Option<&'a str>), report: &mut Report) {
        let (document, mut author) = by;
        let named = map.get("by").filter(|by| by.text().is_some());
        if let Some(by) = named.filter(|by| report.accept(document.allow_author(by)).is_some()) {
            author = by.text();
        }
        for entry in map.entries().iter().filter(|entry| named.is_none() || entry.key != "by") {
            if path.is_empty() && matches!(&*entry.key, "include" | "access") {
                continue;
            }
            path.push(&entry.key);
            if entry.value.entries().is_empty() {
                report.accept(self.check(path, &entry.value, (document, author), entry.span()));
            }
            entry.value.items().iter().for_each(|item| self.walk(item, path, (document, author), report));
            path.pop();
        }
    }
}
