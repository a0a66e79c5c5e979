//! What the commands that change a fleet share: where the journal is, asking first, and showing progress.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use plan::apply::{self, Loaded, Progress, Proposal, Report, Site};
use plan::journal::{Ending, Journal};
use plan::models::Model;
use plan::render::applying;
use plan::shell::Signals;
use plan::words::count;
use plan::{Verdict, operators};

use super::input::{Disk, Variation, is_standard_stream, keep_sources, read_result_text};
use super::output::{Destination, Format, OutputArgs, write_atomically};
use super::solving::SolvingArgs;
use super::{Exit, tell};

/// In the journal's folder: the fleet at rest, for `--from`.
const FLEET: &str = "fleet.json";

#[derive(clap::Args)]
pub struct StateArgs {
    /// The journal's folder [default: .plan beside the spec, or else here]
    #[arg(long, value_name = "DIR")]
    pub state: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct RunArgs {
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    /// Observe and show the steps, but take none
    #[arg(long, conflicts_with = "yes")]
    pub dry_run: bool,
    /// After a failure, go on with the steps that do not depend on it
    #[arg(long)]
    pub keep_going: bool,
}

/// Where commands run, and where the journal is unless the user says otherwise.
pub fn folder_of(file: Option<&PathBuf>) -> &Path {
    let parent = file.filter(|file| !is_standard_stream(file) && file.is_file()).and_then(|file| file.parent());
    parent.unwrap_or(Path::new(""))
}

pub fn absolute(folder: &Path) -> Result<PathBuf> {
    Path::new(".").join(folder).canonicalize().context("cannot find the folder to run commands in")
}

impl StateArgs {
    pub fn journal(&self, spec: Option<&PathBuf>) -> Journal {
        Journal::new(self.state.clone().unwrap_or_else(|| folder_of(spec).join(".plan")))
    }

    /// For the commands that have nothing to work from without one.
    pub fn existing_journal(&self, spec: Option<&PathBuf>) -> Result<Journal> {
        let journal = self.journal(spec);
        let folder = journal.folder();
        ensure!(folder.is_dir(), "there is no journal in {}: name its folder with --state DIR", folder.display());
        Ok(journal)
    }

    pub fn site(&self, journal: &Journal, loaded: &Loaded) -> Result<Site> {
        let site = Site::remembered(journal, loaded)?;
        if self.state.is_none() {
            site.ensure_same_fleet(loaded)?;
        }
        Ok(site)
    }
}

pub fn load(files: &[PathBuf], variation: &Variation) -> Result<Loaded> {
    let from = variation.from.as_deref().map(read_result_text).transpose()?;
    let loaded = Loaded::new(
        variation.input_without_result(files)?,
        from.as_deref(),
        &Disk,
        absolute(folder_of(files.first()))?,
    )?;
    keep_sources(&loaded.spec);
    Ok(loaded)
}

/// A search that Ctrl-C has cut short is not acted on, and after the search Ctrl-C ends the process again.
pub fn planner(solving: &SolvingArgs) -> impl Fn(&Model) -> Result<Verdict, apply::Error> {
    |model| {
        let verdict = solving.plan(model)?;
        Signals::release();
        if solving.options().interrupt.load(Ordering::Relaxed) { Err(apply::Error::Interrupted) } else { Ok(verdict) }
    }
}

/// Gives the errors that a run shares with other commands the same words and exit codes as there.
pub fn unwrap_error(error: anyhow::Error) -> Result<Exit> {
    match error.downcast::<operators::Error>().map(apply::Error::from).or_else(anyhow::Error::downcast)? {
        apply::Error::Spec(faults) => Err(faults.into()),
        apply::Error::Unverified(fault) => Err(fault.into()),
        error @ (apply::Error::NoWayBack(..) | apply::Error::Homeless(_)) => {
            super::report(&error.into());
            Ok(Exit::Failure)
        }
        apply::Error::Interrupted => {
            tell("Interrupted.\n");
            Ok(Exit::Interrupted)
        }
        error => Err(error.into()),
    }
}

/// If there was no plan, answers as `plan SPEC` would. That goes to standard output, since it is not the command's own
/// kind of result.
pub fn or_explain(outcome: Result<Exit>, solving: &SolvingArgs, output: &OutputArgs) -> Result<Exit> {
    let Some(apply::Error::NoPlan(unmet)) = outcome.as_ref().err().and_then(anyhow::Error::downcast_ref) else {
        return outcome;
    };
    let (spec, model, verdict) = &**unmet;
    super::solve::answer(spec, model, verdict, &solving.options(), (output, &Destination::default()))
}

pub fn notice(text: &str) {
    tell(&format!("{text}\n"));
}

impl RunArgs {
    /// Shows what is about to be done, and returns whether to do it.
    pub fn approves(&self, preview: &str, steps: usize, output: &OutputArgs) -> Result<bool> {
        match output.format() {
            Format::Text => Destination::default().text(preview)?,
            _ => tell(preview),
        }
        if self.dry_run || self.yes || steps == 0 {
            return Ok(!self.dry_run);
        }
        ensure!(io::stdin().is_terminal(), "there is no terminal to ask on: pass --yes to take these steps");
        tell("\nTake these steps? [y/N] ");
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        let agreed = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
        if !agreed {
            tell("Nothing was done.\n");
        }
        Ok(agreed)
    }

    /// For a run that did not take place.
    pub fn exit(&self, is_idle: bool) -> Exit {
        if self.dry_run || is_idle { Exit::Success } else { Exit::Failure }
    }
}

/// Calls `run` with something that shows its progress. `fleet.json` exists only while it is true.
pub fn watch(
    journal: &Journal,
    proposal: Option<&Proposal>,
    steps: usize,
    run: impl FnOnce(&mut dyn FnMut(Progress)) -> Result<Report, apply::Error>,
) -> Result<Report> {
    if proposal.is_some() {
        let _ = std::fs::remove_file(journal.folder().join(FLEET));
    }
    let style = ProgressStyle::with_template("{bar:20} {pos}/{len}  {elapsed}  {wide_msg}").expect("it is valid");
    let bar = ProgressBar::new(steps as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(200));
    }
    let (mut running, total) = (Vec::new(), count(steps));
    let report = run(&mut |progress| {
        match &progress {
            Progress::Began(step) => running.push(step.to_string()),
            Progress::Done(step, _) => {
                let step = step.to_string();
                running.retain(|other| *other != step);
            }
            Progress::Failed(setback) => running.retain(|other| *other != setback.step),
            Progress::Stopping(_) => {}
        }
        bar.inc(matches!(progress, Progress::Done(..)).into());
        if !bar.is_hidden() {
            bar.set_message(running.join(", "));
        }
        let place = format!("{:>1$}/{total}", count(bar.position() as usize), total.len());
        applying::progress(&progress, &place).iter().for_each(|line| bar.suspend(|| tell(line)));
    })?;
    if let Some(proposal) = proposal.filter(|proposal| report.done >= proposal.tasks().len()) {
        publish(journal, proposal)?;
    }
    Ok(report)
}

pub fn publish(journal: &Journal, proposal: &Proposal) -> Result<()> {
    let path = journal.folder().join(FLEET);
    write_atomically(&path, |out| plan::result::write(out, &proposal.target()))
        .with_context(|| format!("cannot write {}", path.display()))
}

impl From<&Report> for Exit {
    fn from(report: &Report) -> Self {
        match report.ending {
            Ending::Done => Self::Success,
            Ending::Failed => Self::Failure,
            Ending::Interrupted => Self::Interrupted,
        }
    }
}
