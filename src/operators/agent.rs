//! Runs operators' commands, and journals each change before it is made.

use std::io::Write;
use std::path::PathBuf;

use plan_models::{Command, GivenProfile, Inverse, Operator};
use tempfile::NamedTempFile;

use super::{Agent, Convergence, Error, converge};
use crate::journal::{Effect, Ending, Event, Header, Journal, Purpose, Writer};
use crate::shell::{Beacon, Call, Cause, Failure, Names, Shell, Signals, Urgency, urgency};

/// What a run that changes a machine stores.
pub(super) const PROFILE: &str = "profile.json";
pub(super) const DIRECTORY: &str = "directory.json";

pub(super) fn saved_state(operator: usize) -> String {
    format!("saved-{operator}")
}

/// A machine, as its operators' commands see it.
pub struct Host {
    pub profile: GivenProfile,
    directory: PathBuf,
    pub(super) shell: Shell,
    /// The profile may have come from a pipe, or from a spec.
    copy: NamedTempFile,
}

/// What came of converging a machine.
pub struct Outcome {
    pub convergence: Convergence,
    /// For each operator, the last of its commands that failed, unless that is only its check after a failed fix.
    pub failures: Vec<Option<(&'static str, Failure)>>,
    /// None if nothing was changed.
    pub run: Option<u32>,
}

impl Host {
    /// Commands run in `directory`, which is an absolute path.
    pub fn new(profile: GivenProfile, directory: PathBuf) -> Result<Self, Error> {
        let mut copy = tempfile::Builder::new().prefix("plan-profile").suffix(".json").tempfile()?;
        copy.write_all(profile.text().as_bytes())?;
        Ok(Self { shell: Shell::new(&directory)?, profile, directory, copy })
    }

    pub(super) fn call<'a>(&'a self, operator: &'a Operator, command: &'a Command) -> Call<'a> {
        let (role, machine) = (operator.role.as_deref(), Some(self.profile.machine.as_str()));
        let names = Names { role, machine, profile: Some(self.copy.path()), ..Names::default() };
        Call { command, timeout: operator.timeout, names }
    }

    pub(super) fn check(&self, operator: &Operator) -> Result<(), Failure> {
        operator.check.as_ref().map_or(Ok(()), |check| self.shell.run(self.call(operator, check)))
    }

    /// Without a journal nothing is fixed.
    pub fn converge(&self, journal: Option<&Journal>) -> Result<Outcome, Error> {
        let operators = &self.profile.operators;
        if let Some(operator) = operators.0.iter().find(|operator| operator.check.is_none()) {
            return Err(Error::NoCheck(operator.name.clone()));
        }
        let lock = journal.map(|journal| journal.lock_machine(&self.profile.machine)).transpose()?;
        let fixer =
            lock.iter().fold(Shell::new(&self.directory)?, |shell, it| shell.with_beacon(Beacon(it.beacon.clone())));
        let _signals = Signals::catch();
        let (failures, saved) = operators.0.iter().map(|_| (None, false)).unzip();
        let mut session = Session { host: self, fixer, journal, writer: None, failures, saved };
        let convergence = converge(operators, &mut session, journal.is_some());
        let ending = match &convergence {
            Ok(convergence) if convergence.is_reached() => Ending::Done,
            Err(Error::Interrupted) => Ending::Interrupted,
            _ => Ending::Failed,
        };
        let run = session.writer.map(|writer| writer.end(ending)).transpose();
        Ok(Outcome { convergence: convergence?, failures: session.failures, run: run? })
    }
}

struct Session<'a> {
    host: &'a Host,
    /// Runs the fixes, so that the next run can see one that outlives this.
    fixer: Shell,
    journal: Option<&'a Journal>,
    /// A run begins with the first change, so that a machine which is as it should be leaves no trace.
    writer: Option<Writer>,
    failures: Vec<Option<(&'static str, Failure)>>,
    saved: Vec<bool>,
}

impl<'a> Session<'a> {
    fn operator(&self, position: usize) -> Result<&'a Operator, Error> {
        if urgency() == Urgency::None { Ok(&self.host.profile.operators.0[position]) } else { Err(Error::Interrupted) }
    }

    fn writer(&mut self) -> Result<&mut Writer, Error> {
        let writer = match self.writer.take() {
            Some(writer) => writer,
            None => {
                let draft = self.journal.expect("nothing is fixed without a journal").draft()?;
                draft.store(PROFILE, self.host.profile.text().as_bytes())?;
                draft.attach(DIRECTORY, &self.host.directory)?;
                draft.begin(&Header::new(Purpose::Converge { machine: self.host.profile.machine.clone() }))?
            }
        };
        Ok(self.writer.insert(writer))
    }

    /// Returns whether the fix may go ahead: what cannot be saved is not overwritten.
    fn save(&mut self, position: usize, operator: &Operator) -> Result<bool, Error> {
        let (Inverse::Saved { save, .. }, false) = (&operator.inverse, self.saved[position]) else { return Ok(true) };
        match self.host.shell.capture(self.host.call(operator, save)) {
            Ok(state) => {
                self.writer()?.run.store(&saved_state(position), &state)?;
                self.saved[position] = true;
            }
            Err(failure) => self.failures[position] = Some(("save", failure)),
        }
        Ok(self.saved[position])
    }
}

impl Agent for Session<'_> {
    type Error = Error;

    fn check(&mut self, position: usize) -> Result<bool, Error> {
        let outcome = self.host.check(self.operator(position)?);
        let (holds, last) = (outcome.is_ok(), &mut self.failures[position]);
        if holds || last.as_ref().is_none_or(|(key, _)| *key == "check") {
            *last = outcome.err().map(|failure| ("check", failure));
        }
        Ok(holds)
    }

    fn fix(&mut self, position: usize) -> Result<bool, Error> {
        let operator = self.operator(position)?;
        let (Some(fix), true) = (&operator.fix, self.save(position, operator)?) else { return Ok(false) };
        self.writer()?.record(&Event::Fix { operator: operator.name.clone() })?;
        let failure = self.fixer.run(self.host.call(operator, fix)).err();
        let effect = match failure.as_ref().map(|failure| &failure.cause) {
            None => Effect::Applied,
            Some(Cause::Status(_) | Cause::Io(_)) => Effect::Refused,
            Some(_) => Effect::Unknown,
        };
        self.failures[position] = failure.map(|failure| ("fix", failure));
        self.writer()?.record(&Event::Fixed { operator: operator.name.clone(), effect })?;
        Ok(effect == Effect::Applied)
    }

    fn reached(&mut self, position: usize) -> Result<(), Error> {
        let operator = self.host.profile.operators.0[position].name.clone();
        self.writer.iter_mut().for_each(|writer| writer.add(&Event::Holds { operator: operator.clone() }));
        Ok(())
    }
}
