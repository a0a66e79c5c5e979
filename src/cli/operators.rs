//! `plan operators SPEC`

use anyhow::Result;
use plan::models::{Placement, parse_duration};
use plan::operators::{Agents, Finding, kinds};
use plan::{render, result};

use super::Exit;
use super::input::SpecArgs;
use super::output::OutputArgs;
use super::running::{StateArgs, load, or_explain, planner};
use super::solving::SolvingArgs;

/// Say, without running them, whether each machine's operators have a fixed point that they can reach
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  plan operators site.yaml\n  plan operators site.yaml --rate 4/h --confidence 99%")]
pub struct Args {
    /// How often each operator fires at random: 4/h, 1/5m, or a number a second. The slowest counts
    #[arg(long, value_name = "RATE,...", value_delimiter = ',', value_parser = rate)]
    rate: Vec<f64>,
    /// How sure to be that no convergence by then means inconsistency
    #[arg(long, value_name = "SHARE", requires = "rate", default_value = "99%", value_parser = confidence)]
    confidence: f64,
    /// Allow for chains this long, where not all precedences are declared
    #[arg(long, value_name = "K", requires = "rate", default_value_t = 1, hide_default_value = true)]
    chain: usize,
    #[command(flatten)]
    state: StateArgs,
    #[command(flatten)]
    spec: SpecArgs,
    #[command(flatten)]
    solving: SolvingArgs,
    #[command(flatten)]
    output: OutputArgs,
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let (firings, period) = text.split_once('/').unwrap_or((text, "s"));
    let period = parse_duration(period).or_else(|| parse_duration(&format!("1{period}")));
    let rate = firings.trim().parse::<f64>().ok().zip(period).map(|(firings, period)| firings / period.as_secs_f64());
    rate.filter(|rate| (1e-9..=1e9).contains(rate)).ok_or("expected a rate such as 4/h, 1/5m or 0.5 (a second)")
}

fn confidence(text: &str) -> Result<f64, &'static str> {
    let (digits, whole) = text.strip_suffix('%').map_or((text, 1.0), |digits| (digits, 100.0));
    let share = digits.trim().parse::<f64>().ok().map(|number| number / whole);
    share.filter(|&share| 0.0 < share && share < 1.0).ok_or("expected a share between 0 and 1, such as 0.99 or 99%")
}

pub fn run(args: &Args) -> Result<Exit> {
    or_explain(attempt(args), &args.solving, &args.output)
}

fn attempt(args: &Args) -> Result<Exit> {
    let loaded = load(&args.spec.files, &args.spec.variation)?;
    args.output.check(loaded.spec.sources())?;
    // Only a role's operators depend on where the replicas go.
    let (model, placement) = if loaded.model.operators.roles.is_empty() {
        (loaded.model.clone(), Placement::default())
    } else {
        let site = args.state.site(&args.state.journal(args.spec.files.first()), &loaded)?;
        site.plan(&loaded, &planner(&args.solving)).map(|(model, plan)| (model, plan.placement))?
    };
    let slowest = args.rate.iter().copied().reduce(f64::min);
    let agents = slowest.map(|rate| Agents { rate, confidence: args.confidence, least_chain: args.chain });
    let kinds = kinds(&model, &placement);
    let findings: Vec<_> = kinds.iter().map(|kind| Finding::new(kind, agents)).collect();
    let text = render::operators(&loaded.spec, &model, &findings, args.output.detail());
    let document = result::operators_document(&loaded.spec, &model, &findings);
    args.output.sparing(args.spec.variation.from.as_deref(), false).either(args.output.format(), &text, &document)?;
    Ok(if findings.iter().all(|finding| finding.analysis.passes()) { Exit::Success } else { Exit::Failure })
}
