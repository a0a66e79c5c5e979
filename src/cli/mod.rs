//! The command line. Each command has a file of its own; `input`, `solving` and `output` are the flags they share.

mod apply;
mod check;
mod converge;
mod diff;
mod export;
mod history;
mod import;
mod input;
mod operators;
mod output;
mod profiles;
mod progress;
mod query;
mod roll;
mod rollback;
mod running;
mod setup;
mod show;
mod solve;
mod solving;
mod study;
mod why;

use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Instant;

use clap::{CommandFactory, Parser, Subcommand};
use plan::models::expression::Fault;
use plan::models::{Diagnostics, nearest};
use plan::render::style::{BAD, paint};
use plan::render::{self, Severity};
use plan::{Unverified, Verdict};

/// When the process began, which is what `--time-limit` counts from.
static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Finds where every replica should run, proves how good that is, and orders safe steps to get there.
#[derive(Parser)]
#[command(name = "plan", version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(arg_required_else_help = true, after_help = solve::EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    solve: solve::Args,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Why(why::Args),
    Whatif(study::WhatIf),
    Headroom(study::Headroom),
    Survive(study::Survive),
    Size(study::Size),
    Roll(roll::Args),
    Import(import::Args),
    Show(show::Args),
    Diff(diff::Args),
    Query(query::Args),
    Export(export::Args),
    Apply(apply::Args),
    Rollback(rollback::Args),
    History(history::Args),
    Converge(converge::Args),
    Operators(operators::Args),
    Init(setup::InitArgs),
    Schema(setup::SchemaArgs),
    Completions(setup::CompletionsArgs),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// There is a plan, or the check passed.
    Success = 0,
    /// It is proven that there is none, or the check failed.
    Failure = 1,
    BadInput = 2,
    /// The effort ran out first.
    Unknown = 3,
    /// The verifier turned an answer down.
    Fault = 70,
    /// A run was stopped on request.
    Interrupted = 130,
}

impl From<&Verdict> for Exit {
    fn from(verdict: &Verdict) -> Self {
        match verdict {
            Verdict::Planned(_) => Self::Success,
            Verdict::Infeasible { .. } | Verdict::Unreachable { .. } => Self::Failure,
            Verdict::Unknown { .. } => Self::Unknown,
        }
    }
}

pub fn run() -> Exit {
    LazyLock::force(&STARTED);
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() => usage.exit(),
        // Left to itself, clap would take help that could not be written for a success.
        Err(help) => {
            let printed = output::Destination::default().text(&help.render().ansi().to_string());
            return printed.map_or_else(|error| report(&error), |()| Exit::Success);
        }
    };
    let outcome = match cli.command {
        None => refuse_commands(&cli.solve.spec.files).and_then(|()| solve::run(&cli.solve)),
        Some(Command::Check(args)) => check::run(&args),
        Some(Command::Why(args)) => why::run(&args),
        Some(Command::Whatif(args)) => study::whatif(&args),
        Some(Command::Headroom(args)) => study::headroom(&args),
        Some(Command::Survive(args)) => study::survive(&args),
        Some(Command::Size(args)) => study::size(&args),
        Some(Command::Roll(args)) => roll::run(&args),
        Some(Command::Import(args)) => import::run(&args),
        Some(Command::Show(args)) => show::run(&args),
        Some(Command::Diff(args)) => diff::run(&args),
        Some(Command::Query(args)) => query::run(&args),
        Some(Command::Export(args)) => export::run(&args),
        Some(Command::Apply(args)) => apply::run(&args),
        Some(Command::Rollback(args)) => rollback::run(&args),
        Some(Command::History(args)) => history::run(&args),
        Some(Command::Converge(args)) => converge::run(&args),
        Some(Command::Operators(args)) => operators::run(&args),
        Some(Command::Init(args)) => setup::init(&args),
        Some(Command::Schema(args)) => setup::schema(&args),
        Some(Command::Completions(args)) => setup::completions(&args),
    };
    outcome.or_else(running::unwrap_error).unwrap_or_else(|error| report(&error))
}

/// A command that is misspelt, or does not come first, would pass for a file that is missing.
fn refuse_commands(files: &[PathBuf]) -> anyhow::Result<()> {
    for word in files.iter().filter(|file| !file.exists()).filter_map(|file| file.to_str()) {
        if let Some(meant) = nearest(word, Cli::command().get_subcommands().map(clap::Command::get_name)) {
            anyhow::bail!("there is no file `{word}`; for the command, begin with `plan {meant}`");
        }
    }
    Ok(())
}

fn report(error: &anyhow::Error) -> Exit {
    let label = paint(BAD.bold(), "error:");
    if let Some(Diagnostics { sources, list }) = error.downcast_ref() {
        list.iter().for_each(|fault| tell(&(render::diagnostic(sources, fault, Severity::Error) + "\n")));
    } else if let Some(fault) = expression_fault(error) {
        let sources = input::sources();
        tell(&(render::diagnostic(&sources, &fault.diagnostic(&sources), Severity::Error) + "\n"));
    } else if error.is::<Unverified>() {
        tell(&format!("{label} {error}\nThis is a fault in plan, not in the spec. Please report it with the spec.\n"));
        return Exit::Fault;
    } else {
        tell(&format!("{label} {error:#}\n"));
    }
    Exit::BadInput
}

fn expression_fault(error: &anyhow::Error) -> Option<&Fault> {
    if let Some(Unverified::Expression(fault)) = error.downcast_ref() { Some(fault) } else { error.downcast_ref() }
}

/// Writes to standard error. If that is closed, there is nobody to tell.
fn tell(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}
