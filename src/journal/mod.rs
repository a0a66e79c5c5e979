//! The durable record of what has been done to a fleet.
//!
//! Each run has a numbered folder, with what it set out to do and a file of JSON lines: a [`Header`], then its
//! [`Event`]s. Only that run ever writes to the file, so a crash can tear nothing but the last line, which is then
//! ignored: an intent that was not whole was not acted on, and a step without an outcome is in doubt anyway.

mod record;
mod run;
mod writer;

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::shell::Straggler;
pub use record::{Drift, Effect, Ending, Event, FORMAT, Header, Purpose};
pub use run::{Run, Status};
pub use writer::{Draft, Writer};

const EVENTS: &str = "journal.jsonl";
/// A command that was being started when its run was killed holds that run's lock for a moment.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);

/// Why the journal cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{}:{line}: the journal is damaged: {cause}", path.display())]
    Damaged { path: PathBuf, line: usize, cause: String },
    #[error("{} has format {found}, and this version of plan reads format {FORMAT}", path.display())]
    Format { path: PathBuf, found: u32 },
    #[error("another run is at work: it holds the lock {}", .0.display())]
    Locked(PathBuf),
    #[error("a fix that a killed run began is still at work: wait for {0}, or end it")]
    Straggler(String),
    #[error("the files of run {0} do not agree with each other")]
    Incomplete(u32),
}

/// Turns an IO error into one that names its file.
pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Error + '_ {
    move |cause| Error::Io { path: path.into(), cause }
}

/// Nothing is created until something is locked or written.
#[derive(Clone, Debug)]
pub struct Journal {
    folder: PathBuf,
}

/// Held until it is dropped, or the process ends in any way.
pub struct Lock {
    _file: File,
    /// For the commands that are run under the lock, which outlive it if the process is killed.
    pub beacon: PathBuf,
}

impl Journal {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn lock_fleet(&self) -> Result<Lock, Error> {
        self.lock("fleet")
    }

    /// Machines converge side by side, and while a deployment runs. Any name must give a valid file name; two that
    /// give the same one merely wait their turn.
    pub fn lock_machine(&self, machine: &str) -> Result<Lock, Error> {
        let safe = machine.bytes().map(|byte| match byte {
            b'-' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
            _ => format!("%{byte:02x}"),
        });
        let lock = self.lock(&format!("machine-{:.200}", String::from_iter(safe)))?;
        match Straggler::at(&lock.beacon) {
            Some(straggler) => Err(Error::Straggler(straggler.name(&lock.beacon))),
            None => Ok(lock),
        }
    }

    fn lock(&self, name: &str) -> Result<Lock, Error> {
        let path = self.make_folder("locks")?.join(name);
        let file = File::create(&path).map_err(at(&path))?;
        let began = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Lock { _file: file, beacon: path.with_file_name(format!("busy-{name}")) }),
                Err(TryLockError::Error(cause)) => return Err(at(&path)(cause)),
                Err(TryLockError::WouldBlock) if began.elapsed() > LOCK_PATIENCE => return Err(Error::Locked(path)),
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PATIENCE / 50),
            }
        }
    }

    /// The journal holds config and saved state, so it is its owner's alone, and keeps itself out of git.
    fn make_folder(&self, name: &str) -> Result<PathBuf, Error> {
        let (path, is_new) = (self.folder.join(name), !self.folder.exists());
        DirBuilder::new().recursive(true).mode(0o700).create(&path).map_err(at(&path))?;
        let ignore = self.folder.join(".gitignore");
        if is_new && let Err(cause) = fs::write(&ignore, "*\n") {
            // The next run must find it new again.
            let _ = (fs::remove_file(&ignore), fs::remove_dir(&path), fs::remove_dir(&self.folder));
            return Err(at(&ignore)(cause));
        }
        Ok(path)
    }

    /// In ascending order.
    fn numbers(&self) -> Result<Vec<u32>, Error> {
        let path = self.folder.join("runs");
        let entries = match fs::read_dir(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(at(&path))?,
        };
        let mut numbers: Vec<_> = entries.iter().filter_map(|it| it.file_name().to_str()?.parse().ok()).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// Oldest first. Each is read when it is reached.
    pub fn runs(&self) -> Result<impl DoubleEndedIterator<Item = Result<Run, Error>> + '_, Error> {
        let read = |number: u32| Run::read(number, self.folder.join("runs").join(number.to_string())).transpose();
        Ok(self.numbers()?.into_iter().filter_map(read))
    }

    /// The latest run that had to do with the placement.
    pub fn last_deployment(&self) -> Result<Option<Run>, Error> {
        self.runs()?.rfind(|run| run.as_ref().map_or(true, Run::is_deployment)).transpose()
    }

    /// Takes the next number.
    pub fn draft(&self) -> Result<Draft, Error> {
        let runs = self.make_folder("runs")?;
        let mut number = self.numbers()?.last().map_or(1, |last| last.saturating_add(1));
        loop {
            let folder = runs.join(number.to_string());
            match fs::create_dir(&folder) {
                Ok(()) => return Ok(Draft { number, folder: std::path::absolute(&folder).map_err(at(&folder))? }),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists && number < u32::MAX => number += 1,
                Err(error) => return Err(at(&folder)(error)),
            }
        }
    }
}
