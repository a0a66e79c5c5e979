//! `plan rollback [RUN]`

use anyhow::Result;
use plan::apply::Rollback;
use plan::render::applying;
use plan::result;

use super::Exit;
use super::output::OutputArgs;
use super::running::{RunArgs, StateArgs, notice, watch};

/// Plan forward to the placement and config of an earlier run, and take the steps
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  plan rollback\n  plan rollback 12 --state prod/.plan --dry-run")]
pub struct Args {
    /// A number from `plan history` [default: how things were before the last deployment]
    #[arg(value_name = "RUN")]
    to: Option<u32>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    state: StateArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<Exit> {
    let journal = args.state.existing_journal(None)?;
    let _lock = journal.lock_fleet()?;
    let rollback = Rollback::propose(&journal, args.to, &notice)?;
    let (steps, proposal) = (rollback.steps(), rollback.proposal.as_ref());
    let approved = args.run.approves(&applying::rollback(&rollback, args.output.detail()), steps, &args.output)?;
    let report = (approved && !rollback.is_idle())
        .then(|| watch(&journal, proposal, steps, |show| rollback.run(&journal, args.run.keep_going, show)))
        .transpose()?;
    let text = report.as_ref().map(|report| applying::report(report, "rollback")).unwrap_or_default();
    let document = result::run_document(proposal, Some(&rollback), report.as_ref());
    args.output.destination.either(args.output.format(), &text, &document)?;
    Ok(report.as_ref().map_or(args.run.exit(rollback.is_idle()), Exit::from))
}
