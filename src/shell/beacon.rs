//! Lets a run see the commands that a killed run has left running, so that it does not race them.
//!
//! A command's standard input is a file that is locked before the command exists, and the lock lasts as long as
//! anyone has the file open. A server that the command started may have, so the file also names the command's process.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The file holds two numbers of this width: the deadline in seconds since 1970, and the process id or 0.
const FIELD: usize = 20;

/// A file whose lock shows that a command is still at work.
pub struct Beacon(pub PathBuf);

/// The lock is given up, for all who share it, when this is dropped.
pub(super) struct Lit(File);

/// A command that outlived the run that started it.
#[derive(Clone, Copy, Debug)]
pub struct Straggler {
    /// Unknown if the run was killed just as the command began.
    pub process: Option<i32>,
    pub overdue: bool,
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl Beacon {
    pub(super) fn light(&self, timeout: Duration) -> io::Result<Lit> {
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(&self.0)?;
        file.lock()?;
        let deadline = seconds(SystemTime::now() + timeout) + 1;
        file.write_all_at(format!("{deadline:FIELD$}{:FIELD$}", 0).as_bytes(), 0)?;
        // The command is to read nothing.
        file.seek(SeekFrom::End(0))?;
        Ok(Lit(file))
    }
}

impl Lit {
    pub fn input(&self) -> io::Result<File> {
        self.0.try_clone()
    }

    /// If this fails, the lock alone still tells.
    pub fn name(&self, process: u32) {
        let _ = self.0.write_all_at(format!("{process:FIELD$}").as_bytes(), FIELD as u64);
    }
}

impl Drop for Lit {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Straggler {
    /// What to end, in words.
    pub fn name(&self, beacon: &Path) -> String {
        self.process.map_or(format!("whatever has {} open", beacon.display()), |id| format!("process {id}"))
    }

    pub fn at(beacon: &Path) -> Option<Self> {
        let file = File::open(beacon).ok()?;
        file.try_lock_shared().err()?;
        let text = io::read_to_string(file).ok()?;
        let mut fields = text.split_whitespace();
        let overdue = seconds(SystemTime::now()) > fields.next()?.parse().ok()?;
        let process = fields.next()?.parse().ok().filter(|&process| process > 0);
        // SAFETY: signal 0 is not sent; it only asks whether the process exists.
        let exists = |process| unsafe { libc::kill(process, 0) } == 0;
        let denied = || io::Error::last_os_error().kind() == io::ErrorKind::PermissionDenied;
        process.is_none_or(|process| exists(process) || denied()).then_some(Self { process, overdue })
    }
}
