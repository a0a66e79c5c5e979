//! `plan query SPEC EXPRESSION`

use std::path::PathBuf;

use anyhow::Result;
use plan::Verdict;
use plan::models::expression::{Checker, Expression, Facts, Fault, Purpose, World};
use plan::models::{Diagnostics, Span};
use plan::render::{self, Detail};
use plan::result::Data;

use super::input::Variation;
use super::output::{Format, OutputArgs};
use super::solving::SolvingArgs;
use super::{Exit, tell};

/// Print the value of an expression on the solved plan
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plan query allocate.yaml '[m.name for m in machines if m.load.cpu > 6]'")]
pub struct Args {
    /// The spec; `-` is standard input
    #[arg(value_name = "SPEC")]
    file: PathBuf,
    /// As in a constraint, with any type of value
    #[arg(allow_hyphen_values = true)]
    expression: String,
    #[command(flatten)]
    variation: Variation,
    #[command(flatten)]
    solving: SolvingArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (spec, model) = args.variation.load(std::slice::from_ref(&args.file))?;
    args.output.check(spec.sources())?;
    let mut sources = spec.sources().clone();
    let span = Span::new(sources.add("the query", &args.expression), 0..args.expression.len());
    let located = |fault: Fault| Diagnostics { list: vec![fault.diagnostic(&sources)], sources: sources.clone() };
    let expression = Expression::parse(&args.expression, span).map_err(located)?;
    Checker::new(&Facts::new(model)).check(&expression, None, Purpose::Value).map_err(located)?;
    let verdict = args.solving.plan(model)?;
    let Verdict::Planned(plan) = &verdict else {
        tell(&render::verdict(model, &verdict, Detail::Brief));
        return Ok(Exit::from(&verdict));
    };
    let world = World::new(model, &plan.placement);
    let value = expression.evaluate(&world).and_then(|value| world.plain(&value)).map_err(located)?;
    let out = args.output.sparing(args.variation.from.as_deref(), false);
    match args.output.format() {
        Format::Json => out.json(&Data(value))?,
        _ => out.text(&render::answer(&value))?,
    }
    Ok(Exit::Success)
}
