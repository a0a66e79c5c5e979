//! `plan diff OLD NEW`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use plan::impact::Impact;
use plan::models::{Input, Model, Previous, Spec};
use plan::render::{self, Detail};
use plan::result::Header;
use plan::solvers::Options;
use plan::{Plan, Verdict};
use serde::Serialize;

use super::input::{Disk, Variation, is_standard_stream, keep_sources};
use super::output::{Format, OutputArgs};
use super::solving::SolvingArgs;
use super::{Exit, tell};

/// Say which machines' profiles a change of spec touches, and which replicas it moves
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  plan diff main/site.yaml branch/site.yaml\n  plan diff site.yaml --set vars.domain=example.org"
)]
pub struct Args {
    /// The spec as it is
    old: PathBuf,
    /// The spec as it will be. The flags apply to both; without NEW, they are the change
    new: Option<PathBuf>,
    #[command(flatten)]
    variation: Variation,
    #[command(flatten)]
    solving: SolvingArgs,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    header: Header,
    #[serde(flatten)]
    impact: &'a Impact,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (before, after) = inputs(args)?;
    let options = args.solving.options();
    let after = Input { previous: Some(Previous::default()), ..after };
    let (before, after) = rayon::join(|| Spec::load(&before, &Disk), || Spec::load(&after, &Disk));
    let (_, old) = checked(args, before?)?;
    let old_plan = match planned(old, &plan::half_the_time(&options), "old")? {
        Ok(plan) => plan,
        Err(exit) => return Ok(exit),
    };
    let (spec, new) = checked(args, after?.with_previous(Previous::of(old, &old_plan.placement)))?;
    let new_plan = match planned(new, &options, "new")? {
        Ok(plan) => plan,
        Err(exit) => return Ok(exit),
    };
    let impact = Impact::between((old, &old_plan.placement), (new, &new_plan.placement));
    let out = args.output.sparing(args.variation.from.as_deref(), false);
    match args.output.format() {
        Format::Json => out.json(&Document { header: Header::new(spec, new_plan.status()), impact: &impact })?,
        _ => out.text(&render::impact::text(&impact, args.output.detail()))?,
    }
    Ok(Exit::Success)
}

fn inputs(args: &Args) -> Result<(Input, Input)> {
    let new = args.new.as_ref().unwrap_or(&args.old);
    // Each side reads the files of `--with`.
    let piped = [&args.old, new]
        .into_iter()
        .chain(&args.variation.with)
        .chain(&args.variation.with)
        .chain(&args.variation.from);
    ensure!(piped.filter(|path| is_standard_stream(path)).count() <= 1, "standard input can be read only once");
    let mut after = args.variation.input(std::slice::from_ref(new))?;
    let previous = after.previous.take();
    let before = match args.new {
        Some(_) => {
            Input { files: [std::slice::from_ref(&args.old), &args.variation.with].concat(), previous, ..after.clone() }
        }
        None => Input { files: vec![args.old.clone()], previous, ..Input::default() },
    };
    Ok((before, after))
}

/// Both are needed until the process ends.
fn checked(args: &Args, spec: Spec) -> Result<(&'static Spec, &'static Model)> {
    let spec = Box::leak(Box::new(spec));
    keep_sources(spec);
    args.output.check(spec.sources())?;
    Ok((spec, Box::leak(Box::new(spec.model()?))))
}

/// The plan, or else the exit status, once it has been said why there is none.
fn planned(model: &Model, options: &Options, side: &str) -> Result<Result<Plan, Exit>> {
    Ok(match plan::plan(model, options)? {
        Verdict::Planned(plan) => Ok(plan),
        verdict => {
            tell(&format!(
                "The {side} spec gives no plan to compare.\n{}",
                render::verdict(model, &verdict, Detail::Brief)
            ));
            Err(Exit::from(&verdict))
        }
    })
}
