//! A spec as it was written: its documents, and the scenarios and edits that specialise them.

use std::sync::Arc;

use super::access::Access;
use super::composer::Composer;
use super::rows::TableInclude;
use crate::diagnostic::Report;
use crate::{Diagnostic, Inventory, Node, Sources, Span, Text};

/// A file, a row of a table, or an edit, as a map from the root down.
#[derive(Clone, Debug)]
pub(super) struct Document {
    pub root: Node,
    pub kind: Kind,
    pub author: Option<Text>,
    /// Whether an `include` has fixed the author.
    pub fixed: bool,
    /// The `include` lines that lead here, outermost first.
    pub included_by: Vec<Span>,
    pub row: Option<(Arc<Inventory>, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    File,
    Scenario,
    Edit,
    /// An edit that adds to `drain`, `down` or `cordon`.
    Addition,
}

impl Kind {
    pub fn is_edit(self) -> bool {
        matches!(self, Self::Edit | Self::Addition)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Specialisation {
    Scenario(Text),
    Edit(Arc<Document>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Written {
    /// In the order of their paths, so that the order in which they were named does not matter.
    pub(super) documents: Arc<[Arc<Document>]>,
    pub(super) tables: Arc<[TableInclude]>,
    pub(super) access: Arc<Access>,
    /// Each overrides the documents and all before it.
    pub(super) specialisations: Vec<Specialisation>,
}

impl Written {
    pub fn enter_scenario(&mut self, name: &str) {
        self.specialisations.push(Specialisation::Scenario(name.into()));
    }

    /// The composed tree. It has only the names of `prototypes` and `scenarios`.
    pub fn compose(&self, sources: &Sources, report: &mut Report) -> Option<Node> {
        let composer = Composer::new(self, sources);
        let tree = composer.root().map(|root| composer.emit_spec(&root));
        composer.finish(report);
        tree.ok()
    }

    /// Names the row and column of a fault that lies in a table.
    pub fn annotate(&self, fault: &mut Diagnostic) {
        for mark in fault.marks.iter_mut().filter(|mark| mark.text.is_empty()) {
            mark.text = self.tables.iter().find_map(|include| include.table.describe(mark.span)).unwrap_or_default();
        }
    }
}
