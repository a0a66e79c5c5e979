//! How a spec's files are reached. The caller supplies the IO.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use crate::limits::MAX_FILE_BYTES;
use crate::{Diagnostic, FileId, Sources, Span};

/// Where a spec's files come from: a disk, or [`MemoryFiles`].
pub trait Files {
    /// The file's bytes. More than [`MAX_FILE_BYTES`] + 1 need not be read.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The files that a glob pattern matches, in any order.
    fn matching(&self, pattern: &str) -> io::Result<Vec<PathBuf>>;

    /// The same for every way to write the path of one file.
    fn identity(&self, path: &Path) -> PathBuf {
        let mut plain = PathBuf::new();
        for part in path.components().filter(|part| *part != Component::CurDir) {
            match (part, plain.file_name()) {
                (Component::ParentDir, Some(_)) => _ = plain.pop(),
                _ => plain.push(part),
            }
        }
        plain
    }
}

/// Files that are held in memory.
#[derive(Clone, Debug, Default)]
pub struct MemoryFiles(pub BTreeMap<PathBuf, Vec<u8>>);

impl<P: Into<PathBuf>, T: Into<Vec<u8>>, const N: usize> From<[(P, T); N]> for MemoryFiles {
    fn from(files: [(P, T); N]) -> Self {
        Self(files.into_iter().map(|(path, text)| (path.into(), text.into())).collect())
    }
}

impl Files for MemoryFiles {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.get(&self.identity(path)).cloned().ok_or(io::ErrorKind::NotFound.into())
    }

    fn matching(&self, pattern: &str) -> io::Result<Vec<PathBuf>> {
        let pattern = glob::Pattern::new(pattern).map_err(io::Error::other)?;
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        Ok(self.0.keys().filter(|path| pattern.matches_path_with(path, options)).cloned().collect())
    }
}

/// Reads a file into `sources`. `named_at` is the line that asks for it, if a spec does.
pub(crate) fn read_text(
    files: &dyn Files,
    path: &Path,
    named_at: Option<Span>,
    sources: &mut Sources,
) -> Result<FileId, Diagnostic> {
    let name = if path == Path::new("-") { "<stdin>".into() } else { path.display().to_string() };
    let fault = |message: String| match named_at {
        Some(span) => Diagnostic::new(span, message),
        None => Diagnostic::unplaced(message),
    };
    let bytes = files.read(path).map_err(|error| fault(format!("cannot read {name}: {error}")))?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(fault(format!("{name} is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let first_bad = text.find(char::REPLACEMENT_CHARACTER).filter(|_| malformed);
    let file = sources.add(name, text);
    match first_bad {
        Some(at) => {
            Err(Diagnostic::new(Span::new(file, at..at), "this file is not UTF-8 text").help("save it as UTF-8"))
        }
        None => Ok(file),
    }
}
