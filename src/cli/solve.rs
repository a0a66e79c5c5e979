//! `plan SPEC...`

use anyhow::Result;
use plan::{Verdict, render, result};

use super::Exit;
use super::input::SpecArgs;
use super::output::{Format, OutputArgs};
use super::solving::SolvingArgs;

pub const EXAMPLES: &str = "\
Examples:
  plan allocate.yaml
  plan allocate.yaml -o fleet.json
  plan allocate.yaml --from fleet.json --drain rack=r2";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    spec: SpecArgs,
    #[command(flatten)]
    solving: SolvingArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (spec, model) = args.spec.load()?;
    args.output.destination.protect(spec)?;
    let verdict = args.solving.plan(model)?;
    let out = args.output.sparing(args.spec.variation.from.as_deref(), matches!(verdict, Verdict::Planned(_)));
    match args.output.format() {
        Format::Text => out.text(&render::verdict(model, &verdict, args.output.detail()))?,
        Format::Json => out.json(&result::document(spec, model, &verdict))?,
    }
    Ok(Exit::from(&verdict))
}
