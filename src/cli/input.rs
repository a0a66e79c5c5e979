//! The flags that say which spec to read, and the reading of files.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use plan::models::{
    Diagnostic, Diagnostics, Edit, Files, Input, MAX_FILE_BYTES, Model, Previous, Scope, Sources, Spec,
};

/// A result is larger than its spec, since it names every replica twice or more.
const MAX_RESULT_BYTES: usize = 2 << 30;

/// The texts of the spec that was read last. Solving can find a fault in an expression, far from where they are known.
static SOURCES: Mutex<Option<Sources>> = Mutex::new(None);

pub fn sources() -> Sources {
    SOURCES.lock().ok().and_then(|sources| sources.clone()).unwrap_or_default()
}

#[derive(clap::Args)]
pub struct SpecArgs {
    /// The files of the spec; `-` is standard input
    #[arg(value_name = "SPEC", required = true)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub variation: Variation,
}

/// All that the command line may change in a spec.
#[derive(clap::Args)]
#[command(next_help_heading = "Spec")]
pub struct Variation {
    /// Compose one more file
    #[arg(long, value_name = "FILE")]
    pub with: Vec<PathBuf>,
    /// Take what runs now from an earlier JSON result, in place of `current`
    #[arg(long, value_name = "RESULT")]
    pub from: Option<PathBuf>,
    /// Override one value, as in roles.web.replicas=12; null deletes it
    #[arg(long, value_name = "PATH=VALUE")]
    pub set: Vec<Edit>,
    /// Apply one of the spec's scenarios
    #[arg(long, value_name = "NAME")]
    pub scenario: Option<String>,
    /// The goals, most important first, in place of the spec's
    #[arg(long, value_name = "GOAL,...")]
    pub minimize: Option<String>,
    /// Empty these machines: a name, or label=value; repeat it for more
    #[arg(long, value_name = "MACHINES")]
    pub drain: Vec<String>,
    /// Take these machines as gone, with what ran on them
    #[arg(long, value_name = "MACHINES")]
    pub down: Vec<String>,
    /// Put nothing new on these machines
    #[arg(long, value_name = "MACHINES")]
    pub cordon: Vec<String>,
}

impl SpecArgs {
    pub fn load(&self) -> Result<(&'static Spec, &'static Model)> {
        self.variation.load(&self.files)
    }
}

impl Variation {
    pub fn spec(&self, files: &[PathBuf]) -> Result<Spec> {
        read_spec(&self.input(files)?)
    }

    pub fn input(&self, files: &[PathBuf]) -> Result<Input> {
        let input = self.input_without_result(files)?;
        Ok(Input { previous: self.from.as_deref().map(read_result).transpose()?, ..input })
    }

    pub fn input_without_result(&self, files: &[PathBuf]) -> Result<Input> {
        let files = [files, &self.with].concat();
        let piped = files.iter().chain(&self.from).filter(|path| is_standard_stream(path));
        ensure!(piped.count() <= 1, "standard input can be read only once, but `-` is given more often");
        let closures = [("drain", &self.drain), ("down", &self.down), ("cordon", &self.cordon)];
        let closed =
            closures.into_iter().flat_map(|(key, all)| all.iter().map(move |machines| Edit::close(key, machines)));
        let edits =
            self.set.iter().cloned().chain(self.minimize.as_deref().map(Edit::minimize)).chain(closed).collect();
        Ok(Input { files, scenario: self.scenario.clone(), edits, previous: None })
    }

    /// The spec and its model are needed until the process ends, and freeing them would only delay that.
    pub fn load(&self, files: &[PathBuf]) -> Result<(&'static Spec, &'static Model)> {
        let spec = Box::leak(Box::new(self.spec(files)?));
        let model = Box::leak(Box::new(spec.model()?));
        Ok((spec, model))
    }
}

/// The scope that a flag names: `machine`, or a label.
pub fn scope(model: &Model, name: &str) -> Result<Scope, Diagnostics> {
    let labels = model.labels.entries().map(|(id, label)| (label.name.as_str(), Scope::Label(id)));
    let scopes = labels.chain([("machine", Scope::Machine)]);
    scopes.clone().find_map(|(known, scope)| (known == name).then_some(scope)).ok_or_else(|| {
        let fault = Diagnostic::unplaced(format!("no machine has the label `{name}`"));
        fault.suggest(name, scopes.map(|(known, _)| known)).into()
    })
}

/// Where among `names` the `what` is that an argument names.
pub fn position<'a>(
    what: &str,
    name: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<usize, Diagnostics> {
    names.clone().position(|known| known == name).ok_or_else(|| Diagnostic::unknown(what, name, names).into())
}

fn read_spec(input: &Input) -> Result<Spec> {
    Ok(Spec::load(input, &Disk).inspect(keep_sources)?)
}

pub fn keep_sources(spec: &Spec) {
    SOURCES.lock().into_iter().for_each(|mut sources| *sources = Some(spec.sources().clone()));
}

fn read_result(path: &Path) -> Result<Previous> {
    plan::result::read_previous(&read_result_text(path)?).with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_result_text(path: &Path) -> Result<String> {
    let read = || -> Result<String> {
        let bytes = read_at_most(path, MAX_RESULT_BYTES)?;
        ensure!(bytes.len() <= MAX_RESULT_BYTES, "it is larger than {} GiB", MAX_RESULT_BYTES >> 30);
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        // A name that lost a letter would pass for a machine that has left the fleet.
        ensure!(!malformed, "it is not UTF-8 text");
        Ok(text.into_owned())
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// Reads one byte more than `limit` if there is one, so that the caller can tell.
pub fn read_at_most(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if is_standard_stream(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The file system, with `-` for standard input.
pub struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        read_at_most(path, MAX_FILE_BYTES)
    }

    fn matching(&self, pattern: &str) -> io::Result<Vec<PathBuf>> {
        // As in a shell, a wildcard passes over hidden files, such as an editor's.
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let paths = glob::glob_with(pattern, options).map_err(io::Error::other)?;
        paths
            .filter(|path| !path.as_ref().is_ok_and(|path| path.is_dir()))
            .map(|path| path.map_err(io::Error::from))
            .collect()
    }

    fn identity(&self, path: &Path) -> PathBuf {
        path.canonicalize().unwrap_or_else(|_| path.into())
    }
}
