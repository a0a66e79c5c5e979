//! `plan why SPEC ROLE MACHINE`

use std::path::PathBuf;

use anyhow::{Result, bail};
use plan::explain::{self, Why, Wish};
use plan::models::Model;
use plan::words::plain;
use plan::{Verdict, render, result};

use super::input::{Variation, position};
use super::output::{Format, OutputArgs};
use super::solving::SolvingArgs;
use super::{Exit, solve};

/// Say what keeps a role off a machine, or what putting it there would cost
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plan why allocate.yaml db small-1")]
pub struct Args {
    /// The spec; `-` is standard input, and --with adds more files
    spec: PathBuf,
    /// The role to put one replica of on the machine
    role: String,
    /// The machine's name
    machine: String,
    #[command(flatten)]
    variation: Variation,
    #[command(flatten)]
    solving: SolvingArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (spec, model) = args.variation.load(std::slice::from_ref(&args.spec))?;
    args.output.check(spec.sources())?;
    let (wish, options) = (wish(model, args)?, args.solving.options());
    let out = args.output.sparing(args.variation.from.as_deref(), false);
    let baseline = match plan::plan(model, &plan::half_the_time(&options))? {
        Verdict::Planned(plan) => plan,
        verdict => return solve::answer(spec, model, &verdict, &options, (&args.output, out)),
    };
    let why = explain::why(model, &baseline, wish, &options)?;
    match args.output.format() {
        Format::Json => out.json(&result::why(spec, model, &baseline, &why))?,
        _ => out.text(&render::why(spec, model, &baseline, (wish, &why), args.output.detail()))?,
    }
    Ok(match &why {
        Why::Granted(_) => Exit::Success,
        Why::Refused(verdict, _) => verdict.into(),
    })
}

fn wish(model: &Model, args: &Args) -> Result<Wish> {
    if model.each_roles.iter().any(|role| role.name == args.role) {
        bail!("`{}` has `replicas: each`: it runs on every used machine that its `where` admits", plain(&args.role));
    }
    let role = position("role", &args.role, model.roles.iter().map(|role| role.name.as_str()))?;
    let machine = position("machine", &args.machine, model.machines.iter().map(|machine| machine.name.as_str()))?;
    Ok(Wish { role: role.into(), machine: machine.into() })
}
