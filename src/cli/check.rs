//! `plan check SPEC`

use anyhow::Result;
use plan::audit::Audit;
use plan::models::{Diagnostics, Spec};
use plan::solvers::check_expressions;
use plan::{render, result};

use super::Exit;
use super::input::SpecArgs;
use super::output::{Format, OutputArgs};

/// Check the spec in every scenario, and list the rules that the running fleet breaks
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plan check allocate.yaml --from fleet.json")]
pub struct Args {
    #[command(flatten)]
    spec: SpecArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (spec, model) = args.spec.load()?;
    args.output.check(spec.sources())?;
    check_expressions(model)?;
    if args.spec.variation.scenario.is_none() {
        check_scenarios(spec)?;
    }
    let audit = Audit::new(model);
    let out = args.output.sparing(args.spec.variation.from.as_deref(), false);
    match args.output.format() {
        Format::Text => out.text(&render::audit(spec, model, &audit, args.output.detail()))?,
        Format::Json => out.json(&result::audit_document(spec, model, &audit))?,
    }
    Ok(if audit.passes() { Exit::Success } else { Exit::Failure })
}

/// Gathers the faults of all scenarios. A scenario adds no file, so they all point into the spec's own sources.
fn check_scenarios(spec: &Spec) -> Result<(), Diagnostics> {
    let mut list = Vec::new();
    let grounded = |model| {
        let sources = spec.sources();
        check_expressions(&model)
            .map_err(|it| Diagnostics { sources: sources.clone(), list: vec![it.diagnostic(sources)] })
    };
    for name in spec.scenarios() {
        if let Err(faults) = spec.in_scenario(&name).and_then(|variant| variant.model()).and_then(grounded) {
            list.extend(faults.in_scenario(&name).list);
        }
    }
    if list.is_empty() { Ok(()) } else { Err(Diagnostics { sources: spec.sources().clone(), list }) }
}
