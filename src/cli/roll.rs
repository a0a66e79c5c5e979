//! `plan roll SPEC --each SCOPE`

use anyhow::Result;
use plan::roll::{Roll, roll};
use plan::{render, result};

use super::Exit;
use super::input::{SpecArgs, scope};
use super::output::{Format, OutputArgs};
use super::solving::SolvingArgs;

/// Order steps that empty every machine, rack or zone in turn for maintenance
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plan roll allocate.yaml --from fleet.json --each rack")]
pub struct Args {
    /// What goes out together: `machine`, or a label such as rack or zone
    #[arg(long, value_name = "SCOPE")]
    each: String,
    #[command(flatten)]
    spec: SpecArgs,
    #[command(flatten)]
    solving: SolvingArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (spec, model) = args.spec.load()?;
    args.output.check(spec.sources())?;
    let scope = scope(model, &args.each)?;
    let roll = roll(model, scope, &args.solving.options())?;
    let out = args.output.sparing(args.spec.variation.from.as_deref(), matches!(roll, Roll::Planned { .. }));
    match args.output.format() {
        Format::Text => out.text(&render::roll(model, scope, &roll, args.output.detail()))?,
        Format::Json => out.json(&result::roll_document(spec, model, &roll))?,
    }
    Ok(match roll {
        Roll::Planned { .. } => Exit::Success,
        Roll::Unsettled | Roll::Blocked { proven: true, .. } => Exit::Failure,
        Roll::Blocked { proven: false, .. } => Exit::Unknown,
    })
}
