//! The texts that a spec was read from, and places in them.

use std::fmt;
use std::sync::{Arc, OnceLock};

/// One of the files that a spec was read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

/// A range of bytes in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, bytes: std::ops::Range<usize>) -> Self {
        Self { file, start: bytes.start as u32, end: bytes.end as u32 }
    }

    pub fn bytes(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Where a span starts, as an editor counts: from 1, in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    pub file: &'a str,
    pub line: usize,
    pub column: usize,
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Every file of a spec, and each edit as a file of its own. A clone shares the texts.
#[derive(Clone, Default)]
pub struct Sources(Vec<Arc<Source>>);

struct Source {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Sources {
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<String>) -> FileId {
        self.0.push(Arc::new(Source { name: name.into(), text: text.into(), line_starts: OnceLock::new() }));
        FileId(self.0.len() as u32 - 1)
    }

    pub fn files(&self) -> impl Iterator<Item = FileId> + use<> {
        (0..self.0.len() as u32).map(FileId)
    }

    pub fn name(&self, file: FileId) -> &str {
        &self.0[file.0 as usize].name
    }

    pub fn text(&self, file: FileId) -> &str {
        &self.0[file.0 as usize].text
    }

    /// The text as written.
    pub fn slice(&self, span: Span) -> &str {
        self.text(span.file).get(span.bytes()).unwrap_or_default()
    }

    pub fn locate(&self, span: Span) -> Location<'_> {
        let Source { name, text, line_starts } = &*self.0[span.file.0 as usize];
        let starts = line_starts.get_or_init(|| find_line_starts(text.as_bytes()));
        let line = starts.partition_point(|&start| start <= span.start as usize);
        let before = text.get(starts[line - 1]..span.start as usize).unwrap_or_default();
        Location { file: name, line, column: before.chars().count() + 1 }
    }
}

/// A line ends in LF, CR LF or CR, as in YAML.
fn find_line_starts(text: &[u8]) -> Vec<usize> {
    let ends_line = |&at: &usize| text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'));
    std::iter::once(0).chain((0..text.len()).filter(ends_line).map(|at| at + 1)).collect()
}

impl fmt::Debug for Sources {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|source| &source.name)).finish()
    }
}
