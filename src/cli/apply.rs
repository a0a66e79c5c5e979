//! `plan apply SPEC`

use std::path::PathBuf;

use anyhow::{Context, Result};
use plan::apply::SavedPlan;
use plan::render::applying;
use plan::result;

use super::Exit;
use super::input::{SpecArgs, read_result_text};
use super::output::OutputArgs;
use super::running::{RunArgs, StateArgs, load, notice, or_explain, planner, publish, watch};
use super::solving::SolvingArgs;

const EXAMPLES: &str = "\
Examples:
  plan apply allocate.yaml
  plan apply allocate.yaml --drain rack=r2 --yes
  plan apply allocate.yaml --plan roll.json";

/// Observe the fleet, plan, and take the steps with the spec's actions
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Take the steps of this JSON result, if the spec and the fleet are as they were
    #[arg(long, value_name = "RESULT")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    state: StateArgs,
    #[command(flatten)]
    spec: SpecArgs,
    #[command(flatten)]
    solving: SolvingArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<Exit> {
    or_explain(attempt(args), &args.solving, &args.output)
}

fn attempt(args: &Args) -> Result<Exit> {
    let loaded = load(&args.spec.files, &args.spec.variation)?;
    args.output.check(loaded.spec.sources())?;
    let read = |path: &PathBuf| {
        args.output.destination.protect_input(path)?;
        SavedPlan::read(&read_result_text(path)?).with_context(|| format!("cannot read {}", path.display()))
    };
    let saved = args.plan.as_ref().map(read).transpose()?;
    let journal = args.state.journal(args.spec.files.first());
    let _lock = (!args.run.dry_run).then(|| journal.lock_fleet()).transpose()?;
    let mut site = args.state.site(&journal, &loaded)?;
    site.survey(&loaded, &notice)?;
    let proposal = match &saved {
        Some(saved) => site.propose_saved(&loaded, saved)?,
        None => site.propose(&loaded, &planner(&args.solving))?,
    };
    let steps = proposal.tasks().len();
    let approved = args.run.approves(&applying::proposal(&proposal, args.output.detail()), steps, &args.output)?;
    let report = match (approved, proposal.is_idle()) {
        (false, _) => None,
        (true, true) => publish(&journal, &proposal).map(|()| None)?,
        (true, false) => {
            Some(watch(&journal, Some(&proposal), steps, |show| proposal.run(&journal, args.run.keep_going, show))?)
        }
    };
    let text = report.as_ref().map(|report| applying::report(report, "apply")).unwrap_or_default();
    let document = result::run_document(Some(&proposal), None, report.as_ref());
    args.output.sparing(args.spec.variation.from.as_deref(), false).either(args.output.format(), &text, &document)?;
    Ok(report.as_ref().map_or(args.run.exit(proposal.is_idle()), Exit::from))
}
