//! The flags that say where a result goes and in what form, and the writing of it.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anstream::ColorChoice;
use anstream::adapter::strip_str;
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use plan::models::Sources;
use plan::render::Detail;
use serde::Serialize;
use tempfile::NamedTempFile;

use super::input::is_standard_stream;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Plans and studies also come as a page and as a table.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum AnyFormat {
    Text,
    Json,
    Html,
    Csv,
}

impl From<Format> for AnyFormat {
    fn from(format: Format) -> Self {
        if format == Format::Json { Self::Json } else { Self::Text }
    }
}

/// The formats that a command offers; the first is its default.
pub trait Formats: ValueEnum + Into<AnyFormat> + Copy + Send + Sync + 'static {}

impl Formats for Format {}
impl Formats for AnyFormat {}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs<F: Formats = Format> {
    /// The form of the result [default: what the extension of -o says, or else text]
    #[arg(long, value_enum)]
    format: Option<F>,
    #[command(flatten)]
    pub destination: Destination,
    /// List everything, where text would fold it
    #[arg(long)]
    all: bool,
}

#[derive(Default, clap::Args)]
pub struct Destination {
    /// Write to this file, all at once, instead of standard output
    #[arg(short, long = "output", value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl<F: Formats> OutputArgs<F> {
    pub fn format(&self) -> F {
        self.format.or(self.implied()).unwrap_or(F::value_variants()[0])
    }

    fn implied<T: ValueEnum>(&self) -> Option<T> {
        T::from_str(self.destination.file()?.extension()?.to_str()?, true).ok()
    }

    /// Refuses, before any work is done, a file that is part of the spec or would not hold what its name says.
    pub fn check(&self, sources: &Sources) -> Result<()> {
        let is_misnamed =
            self.format.is_none() && self.implied::<F>().is_none() && self.implied::<AnyFormat>().is_some();
        ensure!(!is_misnamed, "this command writes only text and JSON: name another file, or give --format");
        self.destination.protect(sources)
    }

    pub fn detail(&self) -> Detail {
        if self.all { Detail::Full } else { Detail::Brief }
    }

    /// The record of a running fleet, which `--from` reads, is replaced only by another such record. Anything else
    /// that is bound for that file goes to standard output.
    pub fn sparing(&self, from: Option<&Path>, has_placement: bool) -> &Destination {
        static STANDARD_OUTPUT: Destination = Destination { output: None };
        match from
            .filter(|from| self.destination.is(from) && !(has_placement && self.format().into() == AnyFormat::Json))
        {
            Some(from) => {
                super::tell(&format!(
                    "{} is left as it was, since this result cannot take its place.\n",
                    from.display()
                ));
                &STANDARD_OUTPUT
            }
            None => &self.destination,
        }
    }
}

impl Destination {
    pub fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| !is_standard_stream(path))
    }

    pub fn is(&self, other: &Path) -> bool {
        let real = self.file().and_then(|path| path.canonicalize().ok());
        real.is_some_and(|real| real.is_file() && other.canonicalize().is_ok_and(|other| other == real))
    }

    /// Refuses, before any work is done, to write over a file of the spec.
    pub fn protect(&self, sources: &Sources) -> Result<()> {
        for name in sources.files().map(|file| sources.name(file)) {
            ensure!(!self.is(Path::new(name)), "the output would overwrite {name}, which is part of the spec");
        }
        Ok(())
    }

    /// The same for any other file that is read.
    pub fn protect_input(&self, input: &Path) -> Result<()> {
        ensure!(!self.is(input), "the output would overwrite {}, which is an input", input.display());
        Ok(())
    }

    /// Colour is kept only on a terminal that wants it.
    pub fn text(&self, text: &str) -> Result<()> {
        if self.file().is_none() && anstream::AutoStream::choice(&io::stdout()) != ColorChoice::Never {
            return self.write(|out| out.write_all(text.as_bytes()));
        }
        self.write(|out| strip_str(text).try_for_each(|part| out.write_all(part.as_bytes())))
    }

    pub fn json(&self, value: &impl Serialize) -> Result<()> {
        self.write(|out| plan::result::write(out, value))
    }

    pub fn either(&self, format: Format, text: &str, document: &impl Serialize) -> Result<()> {
        match format {
            Format::Text => self.text(text),
            Format::Json => self.json(document),
        }
    }

    /// A reader that stops reading is no error.
    pub fn write(&self, fill: impl FnOnce(&mut Sink) -> io::Result<()>) -> Result<()> {
        match self.file() {
            Some(path) => write_atomically(path, fill).with_context(|| format!("cannot write {}", path.display())),
            None => match buffered(&mut io::stdout().lock(), fill) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                outcome => outcome.context("cannot write to standard output"),
            },
        }
    }
}

pub type Sink<'a> = BufWriter<&'a mut dyn Write>;

fn buffered(out: &mut dyn Write, fill: impl FnOnce(&mut Sink) -> io::Result<()>) -> io::Result<()> {
    let mut sink = BufWriter::with_capacity(1 << 16, out);
    fill(&mut sink)?;
    sink.flush()
}

/// Whoever reads the file sees all of the old content or all of the new. It keeps its permissions, a link is followed,
/// and a device or a pipe is simply written to.
pub fn write_atomically(path: &Path, fill: impl FnOnce(&mut Sink) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return buffered(&mut File::create(path)?, fill);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut draft = draft_beside(&path, existing.as_ref())?;
    buffered(draft.as_file_mut(), fill)?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    Ok(())
}

/// A file to be renamed to `path` once it is whole, with the permissions of the one that it replaces.
pub fn draft_beside(path: &Path, existing: Option<&fs::Metadata>) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    let draft = tempfile::Builder::new().prefix(".plan").make_in(folder, |draft| File::create_new(draft))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    Ok(draft)
}
