//! One run, read back.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{EVENTS, Ending, Error, Event, FORMAT, Header, at};

/// All that the journal says of one run.
#[derive(Clone, Debug)]
pub struct Run {
    pub number: u32,
    pub folder: PathBuf,
    pub header: Header,
    pub events: Vec<Event>,
    pub status: Status,
}

/// Whether a run has ended, is still at work, or was cut off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ended(Ending),
    Running,
    Killed,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ended(Ending::Done) => "done",
            Self::Ended(Ending::Failed) => "failed",
            Self::Ended(Ending::Interrupted) => "interrupted",
            Self::Running => "running",
            Self::Killed => "killed",
        }
    }
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

impl Run {
    /// None if it never got as far as its header, and so did nothing.
    pub(super) fn read(number: u32, folder: PathBuf) -> Result<Option<Self>, Error> {
        let (path, mut bytes) = (folder.join(EVENTS), Vec::new());
        let mut file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file.map_err(at(&path))?,
        };
        let has_writer = file.try_lock_shared().is_err();
        file.read_to_end(&mut bytes).map_err(at(&path))?;
        let mut lines: Vec<_> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
        lines.pop_if(|last| serde_json::from_slice::<serde::de::IgnoredAny>(last).is_err());
        let Some((first, rest)) = lines.split_first() else { return Ok(None) };
        let Version { format } = parse(first, &path, 1)?;
        if format != FORMAT {
            return Err(Error::Format { path, found: format });
        }
        let header: Header = parse(first, &path, 1)?;
        let event = |(line, text): (usize, &&[u8])| match parse(text, &path, line)? {
            Event::Begin { step } | Event::Done { step } | Event::Failed { step, .. }
                if step >= header.steps.unwrap_or(0) =>
            {
                Err(Error::Damaged { path: path.clone(), line, cause: format!("there is no step {step}") })
            }
            event => Ok(event),
        };
        let events = (2..).zip(rest).map(event).collect::<Result<Vec<_>, _>>()?;
        let status = match events.last() {
            Some(&Event::End { ending }) => Status::Ended(ending),
            _ if has_writer => Status::Running,
            _ => Status::Killed,
        };
        Ok(Some(Self { number, folder, header, events, status }))
    }

    pub fn is_deployment(&self) -> bool {
        self.header.steps.is_some()
    }

    pub fn steps_done(&self) -> usize {
        self.events.iter().filter(|event| matches!(event, Event::Done { .. })).count()
    }

    /// Whether it is a deployment that took all its steps.
    pub fn has_arrived(&self) -> bool {
        self.header.steps == Some(self.steps_done())
    }

    pub fn failures(&self) -> impl Iterator<Item = &str> {
        self.events.iter().filter_map(|it| if let Event::Failed { reason, .. } = it { Some(&**reason) } else { None })
    }

    /// The operators that it brought to their fixed points.
    pub fn fixed(&self) -> Vec<&str> {
        let names = self
            .events
            .iter()
            .filter_map(|it| if let Event::Holds { operator } = it { Some(&**operator) } else { None });
        Vec::from_iter(IndexSet::<&str>::from_iter(names))
    }

    /// The operators whose changes it took back.
    pub fn reverted(&self) -> Vec<&str> {
        let names = self.events.windows(2).filter_map(|pair| match pair {
            [Event::Revert { operator, .. }, Event::Reverted] => Some(operator.as_str()),
            _ => None,
        });
        names.collect()
    }

    /// One of the JSON files that the run stored.
    pub fn attachment<T: DeserializeOwned>(&self, name: &str) -> Result<T, Error> {
        let path = self.folder.join(name);
        let bytes = fs::read(&path).map_err(at(&path))?;
        serde_json::from_slice(&bytes).map_err(|error| Error::Damaged {
            path,
            line: error.line(),
            cause: error.to_string(),
        })
    }
}

fn parse<T: DeserializeOwned>(text: &[u8], path: &Path, line: usize) -> Result<T, Error> {
    serde_json::from_slice(text).map_err(|error| Error::Damaged { path: path.into(), line, cause: error.to_string() })
}
