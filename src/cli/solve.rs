//! `plan SPEC...`

use anyhow::Result;
use plan::explain::{Explanation, Partial, best_effort};
use plan::models::{Model, Spec};
use plan::render::Detail;
use plan::report::Page;
use plan::solvers::Options;
use plan::{Plan, Verdict, export, render, result};

use super::input::SpecArgs;
use super::output::{AnyFormat, Destination, Formats, OutputArgs};
use super::progress::ProgressLine;
use super::solving::SolvingArgs;
use super::{Exit, tell};

pub const EXAMPLES: &str = "\
Examples:
  plan init
  plan allocate.yaml
  plan allocate.yaml -o fleet.json
  plan allocate.yaml --from fleet.json --drain rack=r2";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub spec: SpecArgs,
    #[command(flatten)]
    solving: SolvingArgs,
    /// If not all replicas can be placed, place as many as can be, by priority
    #[arg(long, help_heading = "Search")]
    best_effort: bool,
    #[command(flatten)]
    output: OutputArgs<AnyFormat>,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (spec, model) = args.spec.load()?;
    args.output.check(spec.sources())?;
    let (options, from) = (args.solving.options(), args.spec.variation.from.as_deref());
    if !args.spec.variation.drain.is_empty() && !model.is_running() {
        tell(
            "Nothing runs yet, so the drain moves nothing. Say what runs with --from RESULT, or `current` in the spec.\n",
        );
    }
    let mut verdict = args.solving.plan(model)?;
    if args.best_effort && !matches!(verdict, Verdict::Planned(_)) {
        match best_effort(model, &options)? {
            Some(Partial { plan, unplaced, .. }) if unplaced.is_empty() => {
                verdict = Verdict::Planned(Plan::verified(model, plan.placement, plan.deployment, &[])?);
            }
            Some(partial) => {
                let (why, out) = (explain(spec, model, &verdict, &options), args.output.sparing(from, true));
                match args.output.format() {
                    AnyFormat::Text => {
                        out.text(&render::partial(spec, model, &partial, why.as_ref(), args.output.detail()))?
                    }
                    AnyFormat::Json => out.json(&result::partial(spec, model, &partial, why.as_ref()))?,
                    AnyFormat::Html => {
                        let left_out = render::left_out(spec, model, &partial, why.as_ref(), Detail::Full);
                        out.write(|out| Page::plan(&partial.model, &partial.plan).partial(&left_out).write(out))?
                    }
                    AnyFormat::Csv => {
                        out.write(|out| export::table(&partial.model, &partial.plan.placement).write_csv(out))?
                    }
                }
                return Ok(Exit::Failure);
            }
            None => tell("No plan was found even with replicas left out.\n"),
        }
    }
    let out = args.output.sparing(from, matches!(verdict, Verdict::Planned(_)));
    answer(spec, model, &verdict, &options, (&args.output, out))
}

/// Writes a verdict, with its conflicts and repairs if it has any.
pub fn answer(
    spec: &Spec,
    model: &Model,
    verdict: &Verdict,
    options: &Options,
    (output, out): (&OutputArgs<impl Formats>, &Destination),
) -> Result<Exit> {
    let why = explain(spec, model, verdict, options);
    let text = || match &why {
        None => render::verdict(model, verdict, output.detail()),
        Some(why) => render::explanation(spec, model, why, output.detail()),
    };
    match (output.format().into(), verdict, &why) {
        (AnyFormat::Text, ..) => out.text(&text())?,
        (AnyFormat::Json, _, None) => out.json(&result::document(spec, model, verdict))?,
        (AnyFormat::Json, _, Some(why)) => out.json(&result::explained(spec, model, verdict, why))?,
        (AnyFormat::Html, Verdict::Planned(plan), _) => out.write(|out| Page::plan(model, plan).write(out))?,
        (AnyFormat::Html, ..) => out.write(|out| Page::without_plan(model, verdict, text()).write(out))?,
        (AnyFormat::Csv, Verdict::Planned(plan), _) => {
            out.write(|out| export::table(model, &plan.placement).write_csv(out))?
        }
        (AnyFormat::Csv, ..) => {
            tell(&text());
            return Ok(Exit::from(verdict));
        }
    }
    if let Some(file) = out.file().filter(|_| !matches!(verdict, Verdict::Planned(_))) {
        tell(&format!("There is no plan: the result is {}. {} has the details.\n", verdict.status(), file.display()));
    }
    Ok(Exit::from(verdict))
}

fn explain(spec: &Spec, model: &Model, verdict: &Verdict, options: &Options) -> Option<Explanation> {
    let line = ProgressLine::new();
    line.say(|| "there is no plan; looking for the conflict".into());
    let explanation = Explanation::new(model, verdict, options)?;
    line.say(|| "there is no plan; trying repairs  (Ctrl-C prints the conflict)".into());
    Some(explanation.with_repairs(spec, model, options))
}
