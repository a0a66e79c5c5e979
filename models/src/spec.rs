//! A spec that has been read, and can be specialised and checked any number of times.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::compose::Written;
use crate::diagnostic::Report;
use crate::{
    Diagnostics, Edit, Entry, Files, Inspection, MemoryFiles, Model, Node, Previous, Sources, Span, Text, check,
};

/// What to read.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// Composed, in whatever order.
    pub files: Vec<PathBuf>,
    pub scenario: Option<String>,
    /// Applied in order, after the scenario.
    pub edits: Vec<Edit>,
    /// Takes the place of the files' `current`.
    pub previous: Option<Previous>,
}

/// A spec's files, read but not yet composed. One part of it can be inspected though others are at fault.
#[derive(Clone, Debug)]
pub struct Draft {
    sources: Sources,
    written: Written,
    previous: Option<Arc<Previous>>,
}

impl Draft {
    pub fn load(input: &Input, files: &dyn Files) -> Result<Self, Diagnostics> {
        let (mut sources, mut report) = (Sources::default(), Report::default());
        let written = Written::read(&input.files, files, &mut sources, &mut report);
        let mut draft = Self { sources, written, previous: input.previous.clone().map(Arc::new) };
        if report.has_only_slight_faults() {
            let further = draft.clone().compose().and_then(|spec| spec.model()).err();
            further.into_iter().flat_map(|faults| faults.list).for_each(|fault| report.add(fault));
        }
        draft.conclude(Some(()), report)?;
        if let Some(name) = &input.scenario {
            draft.written.enter_scenario(name);
        }
        if draft.previous.is_some() {
            draft.written.forget("current");
        }
        draft.edited(&input.edits)
    }

    fn edited(mut self, edits: &[Edit]) -> Result<Self, Diagnostics> {
        let mut report = Report::default();
        for edit in edits {
            self.written.edit(edit, &mut self.sources, &mut report);
        }
        self.conclude(Some(()), report).map(|()| self)
    }

    pub fn compose(self) -> Result<Spec, Diagnostics> {
        let mut report = Report::default();
        let tree = self.written.compose(&self.sources, &mut report);
        Ok(Spec { tree: self.conclude(tree, report)?, draft: self, sections: Arc::default() })
    }

    /// The composed value at `path` and, if asked, where each part of it came from.
    pub fn inspect(&self, path: &[String], with_origins: bool) -> Result<Inspection, Diagnostics> {
        let mut report = Report::default();
        let inspection = self.written.inspect(path, with_origins, &self.sources, &mut report);
        self.conclude(inspection, report)
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    fn conclude<T>(&self, value: Option<T>, report: Report) -> Result<T, Diagnostics> {
        report.finish(value, &self.sources).map_err(|mut faults| {
            faults.list.iter_mut().for_each(|fault| self.written.annotate(fault));
            faults
        })
    }
}

/// A composed spec. A clone shares nearly everything.
#[derive(Clone, Debug)]
pub struct Spec {
    draft: Draft,
    tree: Node,
    /// The entries of each top-level section by name, since a conflict or a check may look up all of them.
    sections: Arc<OnceLock<FxHashMap<Text, Section>>>,
}

type Section = FxHashMap<Text, Arc<Entry>>;

impl Spec {
    pub fn load(input: &Input, files: &dyn Files) -> Result<Self, Diagnostics> {
        Draft::load(input, files)?.compose()
    }

    /// A spec of one file, named `spec.yaml`.
    pub fn from_yaml(text: &str) -> Result<Self, Diagnostics> {
        let input = Input { files: vec!["spec.yaml".into()], ..Input::default() };
        Self::load(&input, &MemoryFiles::from([("spec.yaml", text)]))
    }

    pub fn model(&self) -> Result<Model, Diagnostics> {
        let mut report = Report::default();
        let model = check::model(&self.tree, self.previous(), self.sources(), &mut report);
        self.draft.conclude(model, report)
    }

    pub fn edited(&self, edits: &[Edit]) -> Result<Self, Diagnostics> {
        self.draft.clone().edited(edits)?.compose()
    }

    /// For a spec that was loaded with a stand-in for [`Input::previous`], before that was known.
    pub fn with_previous(mut self, previous: Previous) -> Self {
        self.draft.previous = Some(Arc::new(previous));
        self
    }

    pub fn scenarios(&self) -> Vec<String> {
        let entries = self.tree.get("scenarios").map(Node::entries).unwrap_or_default();
        entries.iter().map(|entry| entry.key.to_string()).collect()
    }

    pub fn in_scenario(&self, name: &str) -> Result<Self, Diagnostics> {
        let mut draft = self.draft.clone();
        draft.written.enter_scenario(name);
        draft.compose()
    }

    pub fn sources(&self) -> &Sources {
        &self.draft.sources
    }

    /// Of `prototypes` and `scenarios` it has only the names.
    pub fn tree(&self) -> &Node {
        &self.tree
    }

    pub fn previous(&self) -> Option<&Previous> {
        self.draft.previous.as_deref()
    }

    pub fn entry(&self, path: &[impl AsRef<str>]) -> Option<&Entry> {
        match path {
            [section, name] => self.section(section.as_ref())?.get(name.as_ref()).map(Arc::as_ref),
            _ => path.split_last().and_then(|(key, parent)| self.at(parent)?.entry(key.as_ref())),
        }
    }

    /// As [`Node::at`] on the tree, but in a time that does not grow with the number of machines or roles.
    pub fn at(&self, path: &[impl AsRef<str>]) -> Option<&Node> {
        let named = path.split_at_checked(2).and_then(|(first, rest)| Some((self.entry(first)?, rest)));
        named.map_or_else(|| self.tree.at(path), |(entry, rest)| entry.value.at(rest))
    }

    fn section(&self, key: &str) -> Option<&Section> {
        let by_name = |node: &Node| node.entries().iter().map(|entry| (entry.key.clone(), entry.clone())).collect();
        let all = || self.tree.entries().iter().map(|entry| (entry.key.clone(), by_name(&entry.value))).collect();
        self.sections.get_or_init(all).get(key)
    }

    /// Where `path` is written or, if it is left to its default, the nearest key above it.
    pub fn span(&self, path: &[impl AsRef<str>]) -> Option<Span> {
        let above = || (1..path.len()).rev().find_map(|length| self.entry(&path[..length])).map(|entry| entry.key_span);
        self.entry(path).map(Entry::span).or_else(above)
    }
}

impl Model {
    pub fn from_yaml(text: &str) -> Result<Self, Diagnostics> {
        Spec::from_yaml(text)?.model()
    }
}
