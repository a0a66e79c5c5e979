//! `plan converge SPEC --machine NAME` and `plan converge --profile FILE`

use std::path::PathBuf;

use anyhow::Result;
use plan::models::{GivenProfile, MemoryFiles};
use plan::operators::Host;
use plan::profile::Profiles;
use plan::{render, result};

use super::Exit;
use super::input::{Disk, Variation, position};
use super::output::OutputArgs;
use super::running::{StateArgs, absolute, folder_of, load, or_explain, planner};
use super::solving::SolvingArgs;

const EXAMPLES: &str = "\
Examples:
  plan converge allocate.yaml --machine web-1 --dry-run
  plan converge --profile /etc/plan/profile.json --state /var/lib/plan";

/// Run one machine's operators to their common fixed point
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The files of the spec
    #[arg(value_name = "SPEC", required_unless_present = "profile", requires = "machine")]
    files: Vec<PathBuf>,
    /// The machine whose operators to run
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
    /// Take the operators from a machine's profile, with no spec
    #[arg(long, value_name = "FILE", conflicts_with_all = ["files", "machine", "Variation"])]
    profile: Option<PathBuf>,
    /// Only check
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    state: StateArgs,
    #[command(flatten)]
    variation: Variation,
    #[command(flatten)]
    solving: SolvingArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<Exit> {
    or_explain(attempt(args), &args.solving, &args.output)
}

fn attempt(args: &Args) -> Result<Exit> {
    let source = args.profile.as_ref().or(args.files.first());
    source.map_or(Ok(()), |path| args.output.destination.protect_input(path))?;
    let profile = match &args.profile {
        Some(path) => GivenProfile::load(path, &Disk)?,
        None => planned_profile(args, args.machine.as_deref().unwrap_or_default())?,
    };
    let host = Host::new(profile, absolute(folder_of(source))?)?;
    let outcome = host.converge((!args.dry_run).then(|| args.state.journal(source)).as_ref())?;
    let text = render::convergence(&host.profile, &outcome, args.output.detail());
    let document = result::convergence_document(&host.profile, &outcome);
    args.output.sparing(args.variation.from.as_deref(), false).either(args.output.format(), &text, &document)?;
    Ok(if outcome.convergence.is_reached() { Exit::Success } else { Exit::Failure })
}

/// It goes through JSON, so that the operators are just those that `--profile` would find.
fn planned_profile(args: &Args, name: &str) -> Result<GivenProfile> {
    let loaded = load(&args.files, &args.variation)?;
    args.output.check(loaded.spec.sources())?;
    let site = args.state.site(&args.state.journal(args.files.first()), &loaded)?;
    let (model, plan) = site.plan(&loaded, &planner(&args.solving))?;
    let machine = position("machine", name, model.machines.iter().map(|machine| machine.name.as_str()))?.into();
    let json = serde_json::to_vec(&Profiles::new(&model, &plan.placement).of(machine))?;
    Ok(GivenProfile::load("profile".as_ref(), &MemoryFiles::from([("profile", json)]))?)
}
