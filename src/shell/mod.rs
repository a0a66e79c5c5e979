//! Runs the user's commands: each in a process group of its own, with a time limit, and with names only ever in its
//! environment. Output goes to files, never to pipes, so that a server which a command leaves behind can outlive us.

mod beacon;
mod signals;
mod watchdog;

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::time::Duration;

use plan_models::Command;

use crate::words::duration;
pub use beacon::{Beacon, Straggler};
pub use signals::{Signals, Urgency, pause, urgency};

/// How much of a failed command's output is quoted.
const QUOTED_BYTES: u64 = 2000;
const QUOTED_LINES: usize = 10;
const MAX_PRINTED_BYTES: u64 = 1 << 30;

/// What a command is told. What does not apply is set empty, so that nothing is inherited from an outer run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Names<'a> {
    pub role: Option<&'a str>,
    pub replica: Option<u32>,
    pub machine: Option<&'a str>,
    pub from: Option<&'a str>,
    pub profile: Option<&'a Path>,
}

/// One command to run.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub command: &'a Command,
    pub timeout: Duration,
    pub names: Names<'a>,
}

/// A command that did not succeed.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    pub cause: Cause,
    /// The last lines that it printed.
    pub output: Vec<String>,
}

/// How a command has failed.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("exited with status {0}")]
    Status(i32),
    #[error("was ended by signal {0}")]
    Signal(i32),
    #[error("timed out after {}", duration(*.0))]
    Timeout(Duration),
    #[error("was interrupted")]
    Interrupted,
    #[error("printed more than {} GiB", MAX_PRINTED_BYTES >> 30)]
    Flood,
    #[error("could not be run: {0}")]
    Io(#[from] io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self { cause: error.into(), output: Vec::new() }
    }
}

/// Runs one command at a time.
pub struct Shell {
    directory: PathBuf,
    log: File,
    beacon: Option<Beacon>,
}

impl Shell {
    /// Keeps no output but that of a failure.
    pub fn new(directory: &Path) -> io::Result<Self> {
        Ok(Self { directory: directory.into(), log: tempfile::tempfile()?, beacon: None })
    }

    /// For commands that the next run must know of, should this one be killed.
    pub fn recorded(directory: &Path, log: &Path, beacon: Beacon) -> io::Result<Self> {
        let log = File::options().read(true).append(true).create(true).open(log)?;
        Ok(Self { directory: directory.into(), log, beacon: Some(beacon) })
    }

    /// Lets the next run see its commands, and keeps no more output than before.
    pub fn with_beacon(self, beacon: Beacon) -> Self {
        Self { beacon: Some(beacon), ..self }
    }

    /// A heading in the log. Nothing depends on it, so a failure to write it is none of the command's.
    pub fn announce(&self, heading: &str) {
        let _ = (&self.log).write_all(format!("== {heading}\n").as_bytes());
    }

    pub fn run(&self, call: Call) -> Result<(), Failure> {
        self.run_with(call, None, &self.log)
    }

    pub fn feed(&self, call: Call, input: File) -> Result<(), Failure> {
        self.run_with(call, Some(input), &self.log)
    }

    /// What the command prints on standard output.
    pub fn capture(&self, call: Call) -> Result<Vec<u8>, Failure> {
        let (mut printed, mut bytes) = (tempfile::tempfile()?, Vec::new());
        self.run_with(call, None, &printed)?;
        if printed.metadata()?.len() > MAX_PRINTED_BYTES {
            return Err(Failure { cause: Cause::Flood, output: Vec::new() });
        }
        printed.rewind()?;
        printed.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn run_with(&self, call: Call, input: Option<File>, output: &File) -> Result<(), Failure> {
        let start = self.log.metadata()?.len();
        self.spawn_and_wait(call, input, output).map_err(|cause| Failure { cause, output: self.output_since(start) })
    }

    fn spawn_and_wait(&self, call: Call, input: Option<File>, output: &File) -> Result<(), Cause> {
        let lit = self.beacon.as_ref().map(|beacon| beacon.light(call.timeout)).transpose()?;
        let input = lit.as_ref().map(beacon::Lit::input).transpose()?.or(input);
        let mut process = self.process(call);
        process.stdin(input.map_or_else(Stdio::null, Stdio::from));
        let spawned = process.stdout(output.try_clone()?).stderr(self.log.try_clone()?).spawn();
        let program = process.get_program().display();
        let child = spawned.map_err(|error| io::Error::new(error.kind(), format!("{program}: {error}")))?;
        lit.iter().for_each(|lit| lit.name(child.id()));
        let status = watchdog::wait(child, call.timeout)?;
        match status.code() {
            Some(0) => Ok(()),
            Some(code) => Err(Cause::Status(code)),
            None => Err(Cause::Signal(status.signal().unwrap_or_default())),
        }
    }

    fn process(&self, Call { command, names, .. }: Call) -> process::Command {
        let (program, arguments) = match command {
            Command::Shell(script) => ("sh", vec!["-c", script]),
            Command::Arguments(words) => {
                let mut words = words.iter().map(String::as_str);
                (words.next().unwrap_or_default(), words.collect())
            }
        };
        let mut process = process::Command::new(program);
        process.args(arguments).current_dir(&self.directory).process_group(0);
        process.env("PLAN_ROLE", names.role.unwrap_or_default());
        process.env("PLAN_REPLICA", names.replica.map(|number| number.to_string()).unwrap_or_default());
        process.env("PLAN_MACHINE", names.machine.unwrap_or_default());
        process.env("PLAN_FROM", names.from.unwrap_or_default());
        process.env("PLAN_PROFILE", names.profile.unwrap_or(Path::new("")));
        process
    }

    fn output_since(&self, start: u64) -> Vec<String> {
        let end = self.log.metadata().map_or(start, |log| log.len().max(start));
        let from = start.max(end.saturating_sub(QUOTED_BYTES));
        let mut bytes = vec![0; (end - from) as usize];
        let length = self.log.read_at(&mut bytes, from).unwrap_or(0);
        let mut lines: Vec<_> = String::from_utf8_lossy(&bytes[..length]).lines().map(String::from).collect();
        lines.split_off(lines.len().saturating_sub(QUOTED_LINES))
    }
}
