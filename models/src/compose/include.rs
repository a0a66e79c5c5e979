//! Reads the files of a spec, following `include`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::access::Access;
use super::document::{Document, Kind, Written};
use super::rows::TableInclude;
use crate::diagnostic::Report;
use crate::files::read_text;
use crate::keys::INCLUDE_KEYS;
use crate::limits::MAX_DEPTH;
use crate::{Diagnostic, Files, Node, Sources, Span, Text, yaml};

impl Written {
    pub fn read(paths: &[PathBuf], files: &dyn Files, sources: &mut Sources, report: &mut Report) -> Self {
        let (parsed, loaded, tables) = Default::default();
        let mut loader = Loader { files, sources, report, parsed, loaded, tables, chain: Vec::new() };
        let mut paths = paths.to_vec();
        paths.sort();
        paths.iter().for_each(|path| loader.load(path, None, None));
        let Loader { loaded, mut tables, .. } = loader;
        let documents: Arc<[_]> = loaded.into_values().flatten().collect();
        // Taken at its word, a file that has lost its content would retire the whole fleet.
        if documents.is_empty() && report.is_clean() {
            let start = sources.files().next().map(|file| Span::new(file, 0..0));
            let fault = Diagnostic::unplaced("the spec is empty").help("`plan init` writes one to start from");
            report.add(start.into_iter().fold(fault, |fault, span| fault.mark(span, "")));
        }
        tables.sort_by_key(|include| (sources.name(include.span.file), include.span.start, include.author.clone()));
        let access = Access::read(&documents, report);
        let templates = tables.iter().map(|include| include.document(include.name.text().unwrap_or_default(), None));
        for document in documents.iter().cloned().chain(templates) {
            access.check_written(&document, report);
        }
        Self { documents, tables: tables.into(), access: Arc::new(access), specialisations: Vec::new() }
    }
}

struct Loader<'a> {
    files: &'a dyn Files,
    sources: &'a mut Sources,
    report: &'a mut Report,
    parsed: BTreeMap<PathBuf, Vec<Node>>,
    /// A file counts once for each author that it is included under.
    loaded: BTreeMap<(PathBuf, Option<Text>), Vec<Arc<Document>>>,
    tables: Vec<TableInclude>,
    /// The files being read, each with the line that includes it.
    chain: Vec<(PathBuf, Option<Span>)>,
}

impl Loader<'_> {
    fn load(&mut self, path: &Path, author: Option<Text>, named_at: Option<Span>) {
        let identity = self.files.identity(path);
        if let Some(span) = named_at
            && self.report.accept(self.check_chain(&identity, span)).is_none()
        {
            return;
        }
        let key = (identity.clone(), author.clone());
        if self.loaded.contains_key(&key) {
            return;
        }
        let roots = self.parse(path, &identity, named_at);
        self.chain.push((identity, named_at));
        let documents: Vec<_> = roots.into_iter().map(|root| self.document(root, &author)).collect();
        for document in &documents {
            let items = document.root.get("include").filter(|list| !list.is_null()).map(Node::items);
            items.unwrap_or_default().iter().for_each(|item| self.include(item, path, document));
        }
        self.chain.pop();
        self.loaded.insert(key, documents);
    }

    fn check_chain(&self, identity: &Path, span: Span) -> Result<(), Diagnostic> {
        if let Some(start) = self.chain.iter().position(|(other, _)| other == identity) {
            let earlier = self.chain[start + 1..].iter().filter_map(|(_, span)| *span);
            let mut names: Vec<_> = earlier.clone().chain([span]).map(|span| self.sources.name(span.file)).collect();
            names.push(names[0]);
            let fault = Diagnostic::new(span, format!("`include` goes round in a circle: {}", names.join(" -> ")));
            return Err(earlier.fold(fault, |fault, span| fault.mark(span, "included here")));
        }
        match self.chain.len() < MAX_DEPTH {
            true => Ok(()),
            false => Err(Diagnostic::new(span, format!("includes are nested more than {MAX_DEPTH} deep"))),
        }
    }

    fn parse(&mut self, path: &Path, identity: &Path, named_at: Option<Span>) -> Vec<Node> {
        let Self { files, sources, report, parsed, .. } = self;
        let parse = || {
            let file = report.accept(read_text(*files, path, named_at, sources));
            let mut roots = file.and_then(|file| yaml::parse(sources.text(file), file, 0, report)).unwrap_or_default();
            for root in roots.iter().filter(|root| !root.is_map() && !root.is_null()) {
                report.expected(root, "a map with keys such as `machines` and `roles`");
            }
            roots.retain(Node::is_map);
            roots
        };
        parsed.entry(identity.into()).or_insert_with(parse).clone()
    }

    fn document(&self, root: Node, fixed: &Option<Text>) -> Arc<Document> {
        let author = fixed.clone().or_else(|| root.get("by")?.text().map(Text::from));
        let included_by = self.chain.iter().filter_map(|(_, span)| *span).collect();
        Arc::new(Document { root, kind: Kind::File, author, fixed: fixed.is_some(), included_by, row: None })
    }

    fn include(&mut self, item: &Node, from: &Path, includer: &Document) {
        let folder = from.parent().unwrap_or(Path::new(""));
        let author = self.author(item, includer);
        if let Some(name) = item.get("table") {
            let Some(path) = self.report.text(name, "a file name").map(|name| folder.join(name)) else { return };
            let file = self.report.accept(read_text(self.files, &path, Some(name.span), self.sources));
            let table =
                file.and_then(|file| TableInclude::read(item, file, includer, author, self.sources, self.report));
            return self.tables.extend(table);
        }
        if item.is_map() {
            self.report.keys(item, "key", &[INCLUDE_KEYS]);
        }
        let name = item.get("file").unwrap_or(item);
        let Some(text) = self.report.text(name, "a file name, a glob, {file: ...} or {table: ...}") else { return };
        let paths = self.expand(folder, text, from).map_err(|message| Diagnostic::new(name.span, message));
        for path in self.report.accept(paths).unwrap_or_default() {
            self.load(&path, author.clone(), Some(name.span));
        }
    }

    /// The author that is fixed for what `item` includes.
    fn author(&mut self, item: &Node, includer: &Document) -> Option<Text> {
        let inherited = includer.author.clone().filter(|_| includer.fixed);
        let Some(by) = item.get("by") else { return inherited };
        self.report.accept(includer.allow_author(by));
        inherited.or(self.report.text(by, "an author's name").map(Text::from))
    }

    /// A glob never picks the file that it is written in.
    fn expand(&self, folder: &Path, name: &str, from: &Path) -> Result<Vec<PathBuf>, String> {
        if !name.contains(['*', '?', '[']) {
            // A bare `-` would be standard input.
            return Ok(vec![folder.join(if name == "-" { "./-" } else { name })]);
        }
        let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(name);
        let found = self.files.matching(&pattern.to_string_lossy());
        let mut paths = found.map_err(|error| format!("cannot list `{name}`: {error}"))?;
        let own = self.files.identity(from);
        paths.retain(|path| self.files.identity(path) != own);
        paths.sort();
        if paths.is_empty() { Err(format!("no file matches `{name}`")) } else { Ok(paths) }
    }
}

impl Document {
    /// Checks a `by` that is written in this document.
    pub(super) fn allow_author(&self, by: &Node) -> Result<(), Diagnostic> {
        let Some(author) = self.author.as_deref().filter(|&author| self.fixed && Some(author) != by.text()) else {
            return Ok(());
        };
        let fault =
            Diagnostic::new(by.span, format!("this file is included as {author}'s, and cannot name another author"));
        Err(self.included_by.iter().rev().fold(fault, |fault, &span| fault.mark(span, "included here")))
    }
}
