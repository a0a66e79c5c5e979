//! Writes one run.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{EVENTS, Ending, Error, Event, Header, at};

/// A run's folder. The run does not count until it has [begun](Self::begin).
pub struct Draft {
    pub number: u32,
    /// An absolute path.
    pub folder: PathBuf,
}

/// Appends the events of a run that has begun.
pub struct Writer {
    pub run: Draft,
    file: File,
    pending: Vec<u8>,
}

fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

impl Draft {
    /// Stores a file durably.
    pub fn store(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let path = self.folder.join(name);
        std::fs::write(&path, bytes).and_then(|()| sync(&path)).and_then(|()| sync(&self.folder)).map_err(at(&path))
    }

    pub fn attach(&self, name: &str, value: &impl Serialize) -> Result<(), Error> {
        self.store(name, &serde_json::to_vec(value).map_err(|error| at(&self.folder)(error.into()))?)
    }

    pub fn begin(self, header: &Header) -> Result<Writer, Error> {
        let path = self.folder.join(EVENTS);
        let file = File::create_new(&path).and_then(|file| file.lock().map(|()| file)).map_err(at(&path))?;
        let mut writer = Writer { run: self, file, pending: Vec::new() };
        writer.push(header);
        writer.commit()?;
        // The run's folder, `runs` and the journal's folder may each have a new entry.
        writer.run.folder.ancestors().take(3).try_for_each(sync).map_err(at(&path))?;
        Ok(writer)
    }
}

impl Writer {
    fn push(&mut self, line: &impl Serialize) {
        serde_json::to_writer(&mut self.pending, line).expect("a record holds only text and numbers");
        self.pending.push(b'\n');
    }

    /// The event is durable after the next [`commit`](Self::commit), so that many can share one.
    pub fn add(&mut self, event: &Event) {
        self.push(event);
    }

    pub fn commit(&mut self) -> Result<(), Error> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let written = self.file.write_all(&self.pending).and_then(|()| self.file.sync_data());
        self.pending.clear();
        written.map_err(|cause| Error::Io { path: self.run.folder.join(EVENTS), cause })
    }

    pub fn record(&mut self, event: &Event) -> Result<(), Error> {
        self.add(event);
        self.commit()
    }

    /// Returns the run's number.
    pub fn end(mut self, ending: Ending) -> Result<u32, Error> {
        self.record(&Event::End { ending }).map(|()| self.run.number)
    }
}
