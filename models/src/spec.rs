//! A spec that has been read, and can be specialised and checked any number of times.

use std::path::PathBuf;
use std::sync::Arc;

use crate::diagnostic::Report;
use crate::files::read_text;
use crate::{
    Diagnostic, Diagnostics, Edit, Entry, Files, MemoryFiles, Model, Node, Previous, Sources, Span, check, patch, yaml,
};

/// What to read.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub files: Vec<PathBuf>,
    pub scenario: Option<String>,
    /// Applied in order, after the scenario.
    pub edits: Vec<Edit>,
    /// Takes the place of the files' `current`.
    pub previous: Option<Previous>,
}

/// A clone shares nearly everything.
#[derive(Clone, Debug)]
pub struct Spec {
    sources: Sources,
    tree: Node,
    previous: Option<Arc<Previous>>,
}

impl Spec {
    pub fn load(input: &Input, files: &dyn Files) -> Result<Self, Diagnostics> {
        let (mut sources, mut report) = (Sources::default(), Report::default());
        let mut documents = Vec::new();
        for path in &input.files {
            let Some(file) = report.accept(read_text(files, path, None, &mut sources)) else { continue };
            documents.extend(yaml::parse(sources.text(file), file, 0, &mut report).unwrap_or_default());
        }
        if documents.len() != 1 && report.is_clean() {
            report.add(Diagnostic::unplaced("expected one YAML document"));
        }
        let tree = report.finish(documents.pop(), &sources)?;
        let mut spec = Self { sources, tree, previous: input.previous.clone().map(Arc::new) };
        if let Some(name) = &input.scenario {
            spec = spec.in_scenario(name)?;
        }
        if spec.previous.is_some() {
            spec = spec.edited(&[Edit::delete(["current"])])?;
        }
        spec.edited(&input.edits)
    }

    /// A spec of one file, named `spec.yaml`.
    pub fn from_yaml(text: &str) -> Result<Self, Diagnostics> {
        let input = Input { files: vec!["spec.yaml".into()], ..Input::default() };
        Self::load(&input, &MemoryFiles::from([("spec.yaml", text)]))
    }

    pub fn model(&self) -> Result<Model, Diagnostics> {
        let mut report = Report::default();
        let model = check::model(&self.tree, self.previous.as_deref(), &self.sources, &mut report);
        report.finish(model, &self.sources)
    }

    pub fn edited(&self, edits: &[Edit]) -> Result<Self, Diagnostics> {
        let (mut spec, mut report) = (self.clone(), Report::default());
        for edit in edits {
            if let Some(tree) = patch::apply_edit(&spec.tree, edit, &mut spec.sources, &mut report) {
                spec.tree = tree;
            }
        }
        let sources = spec.sources.clone();
        report.finish(Some(spec), &sources)
    }

    pub fn scenarios(&self) -> Vec<String> {
        let entries = self.tree.get("scenarios").map(Node::entries).unwrap_or_default();
        entries.iter().map(|entry| entry.key.to_string()).collect()
    }

    pub fn in_scenario(&self, name: &str) -> Result<Self, Diagnostics> {
        let Some(scenario) = self.tree.at(&["scenarios", name]) else {
            let fault = Diagnostic::unplaced(format!("unknown scenario `{name}`"));
            let list = vec![fault.suggest(name, self.scenarios().iter().map(String::as_str))];
            return Err(Diagnostics { sources: self.sources.clone(), list });
        };
        Ok(Self { tree: patch::specialise(&self.tree, scenario, &mut Vec::new()), ..self.clone() })
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    pub fn tree(&self) -> &Node {
        &self.tree
    }

    pub fn previous(&self) -> Option<&Previous> {
        self.previous.as_deref()
    }

    pub fn entry(&self, path: &[impl AsRef<str>]) -> Option<&Entry> {
        let (key, parent) = path.split_last()?;
        self.tree.at(parent)?.entry(key.as_ref())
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
