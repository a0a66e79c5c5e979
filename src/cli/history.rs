//! `plan history [SPEC]`

use std::path::PathBuf;

use anyhow::Result;
use plan::apply::Record;
use plan::journal::Status;
use plan::{render, result};

use super::output::OutputArgs;
use super::running::StateArgs;
use super::{Exit, report};

/// List the journal's runs, and where the fleet has drifted from them
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  plan history\n  plan history prod/allocate.yaml --format json")]
pub struct Args {
    /// Use the journal beside this spec
    #[arg(value_name = "SPEC")]
    spec: Option<PathBuf>,
    /// Only read the journal; do not run `observe`
    #[arg(long)]
    no_observe: bool,
    #[command(flatten)]
    state: StateArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<Exit> {
    let journal = args.state.existing_journal(args.spec.as_ref())?;
    let runs = journal.runs()?.collect::<Result<Vec<_>, _>>()?;
    // While steps are being taken, the journal and the fleet cannot be read at one moment.
    let last = runs.iter().rfind(|run| run.is_deployment()).filter(|run| run.status != Status::Running);
    let observed = last.filter(|_| !args.no_observe).map(|run| Record::new(run.clone())?.drift()).transpose();
    let drift = observed.as_ref().ok().and_then(|drift| drift.as_ref()?.as_deref());
    let text = render::history(&runs, drift, args.output.detail());
    args.output.destination.either(args.output.format(), &text, &result::history_document(&runs, drift))?;
    Ok(observed.map_or_else(|error| report(&error.into()), |_| Exit::Success))
}
