//! `plan whatif`, `headroom`, `survive` and `size`

use std::num::NonZeroUsize;

use anyhow::Result;
use plan::models::{Model, Spec};
use plan::render::sheet::Sheet;
use plan::render::study::{self as show, Digest};
use plan::report::Page;
use plan::result::study as document;
use plan::solvers::Options;
use plan::study::{self, Answer, Growth, Progress, StudyError, Sweep, Threat};
use serde::Serialize;

use super::Exit;
use super::input::{SpecArgs, Variation, scope};
use super::output::{AnyFormat, OutputArgs};
use super::progress::ProgressLine;
use super::solving::SolvingArgs;

/// Plan the spec's scenarios, or a range of one value, side by side with the base
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  plan whatif allocate.yaml\n  plan whatif allocate.yaml --sweep roles.web.replicas=10..100:10 -o growth.html"
)]
pub struct WhatIf {
    /// Vary one value, as PATH=FROM..TO:STEP or PATH=A,B,C; several sweeps give every combination
    #[arg(long, value_name = "PATH=RANGE")]
    sweep: Vec<Sweep>,
    #[command(flatten)]
    spec: SpecArgs,
    #[command(flatten)]
    common: Common,
}

/// Find how many replicas of a role fit, or by what factor a mix of roles can grow
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  plan headroom allocate.yaml web\n  plan headroom allocate.yaml --scale '*' --lose zone"
)]
#[command(
    override_usage = "plan headroom [OPTIONS] <SPEC> <ROLE>\n       plan headroom [OPTIONS] <SPEC> --scale <ROLES>"
)]
pub struct Headroom {
    /// The spec; `-` is standard input
    spec: std::path::PathBuf,
    /// The role to grow
    #[arg(required_unless_present = "scale", conflicts_with = "scale")]
    role: Option<String>,
    /// Grow these roles together: names or patterns, joined by commas
    #[arg(long, value_name = "ROLES", value_delimiter = ',')]
    scale: Vec<String>,
    #[command(flatten)]
    failure: FailureArgs,
    #[command(flatten)]
    variation: Variation,
    #[command(flatten)]
    common: Common,
}

/// Test whether the fleet survives the loss of each machine, rack or zone
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plan survive allocate.yaml --from fleet.json --lose rack --at-once 2")]
#[command(mut_arg("lose", |lose| lose.required(true)))]
pub struct Survive {
    #[command(flatten)]
    failure: FailureArgs,
    #[command(flatten)]
    spec: SpecArgs,
    #[command(flatten)]
    common: Common,
}

/// Find the cheapest fleet that carries the load and survives the loss of each machine, rack or zone
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plan size allocate.yaml --lose zone -o fleet.json")]
#[command(mut_arg("lose", |lose| lose.required(true)))]
pub struct Size {
    #[command(flatten)]
    failure: FailureArgs,
    #[command(flatten)]
    spec: SpecArgs,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct FailureArgs {
    /// What may fail: `machine`, or a label such as rack or zone
    #[arg(long, value_name = "SCOPE")]
    lose: Option<String>,
    /// How many fail together [default: 1]
    #[arg(long, value_name = "K", requires = "lose")]
    at_once: Option<NonZeroUsize>,
    /// Let survivors move to make room
    #[arg(long, requires = "lose")]
    repack: bool,
    /// Accept that replicas stay lost, as long as no role has an outage
    #[arg(long, requires = "lose")]
    allow_degraded: bool,
}

#[derive(clap::Args)]
struct Common {
    #[command(flatten)]
    solving: SolvingArgs,
    #[command(flatten)]
    output: OutputArgs<AnyFormat>,
}

impl FailureArgs {
    fn threat(&self, model: &Model) -> Result<Option<Threat>> {
        let Self { repack, allow_degraded, .. } = *self;
        let at_once = self.at_once.map_or(1, NonZeroUsize::get).min(model.machines.len().max(1));
        let scope = self.lose.as_deref().map(|name| scope(model, name)).transpose()?;
        Ok(scope.map(|scope| Threat { scope, at_once, repack, allow_degraded }))
    }

    fn required(&self, model: &Model) -> Result<Threat> {
        Ok(self.threat(model)?.expect("the command requires --lose"))
    }
}

/// The ways to show one study; only the one that is asked for is made.
struct Views<'a, D> {
    digest: &'a dyn Fn() -> Digest,
    document: &'a dyn Fn() -> D,
    sheet: &'a dyn Fn() -> Sheet,
    page: &'a dyn Fn() -> Page,
}

impl Common {
    fn run<T>(&self, spec: &Spec, study: impl FnOnce(&Options, Progress) -> Result<T, StudyError>) -> Result<T> {
        self.output.check(spec.sources())?;
        let line = ProgressLine::new();
        study(&self.solving.options(), &|message| line.say(|| message)).map_err(|error| match error {
            StudyError::Input(faults) => faults.into(),
            StudyError::Unverified(fault) => fault.into(),
        })
    }

    fn write<D: Serialize>(&self, variation: &Variation, answer: Answer, views: Views<D>) -> Result<Exit> {
        let out = self.output.sparing(variation.from.as_deref(), false);
        match self.output.format() {
            AnyFormat::Text => out.text(&(views.digest)().text(self.output.detail()))?,
            AnyFormat::Json => out.json(&(views.document)())?,
            AnyFormat::Csv => out.write(|out| (views.sheet)().write_csv(out))?,
            AnyFormat::Html => out.write(|out| (views.page)().write(out))?,
        }
        Ok(match answer {
            Answer::Yes(()) => Exit::Success,
            Answer::No => Exit::Failure,
            Answer::Unknown => Exit::Unknown,
        })
    }
}

pub fn whatif(args: &WhatIf) -> Result<Exit> {
    let (spec, model) = args.spec.load()?;
    let study = args.common.run(spec, |options, say| study::whatif(spec, model, &args.sweep, options, say))?;
    let views = Views {
        digest: &|| show::whatif::digest(&study),
        document: &|| document::whatif(&study),
        sheet: &|| show::whatif::sheet(&study),
        page: &|| Page::whatif(&study),
    };
    args.common.write(&args.spec.variation, study.passes(), views)
}

pub fn headroom(args: &Headroom) -> Result<Exit> {
    let (spec, model) = args.variation.load(std::slice::from_ref(&args.spec))?;
    let patterns = || Growth::Mix(args.scale.iter().map(|pattern| pattern.trim().into()).collect());
    let (growth, threat) = (args.role.clone().map_or_else(patterns, Growth::Role), args.failure.threat(model)?);
    let study = args.common.run(spec, |options, say| study::headroom(spec, model, growth, threat, options, say))?;
    let views = Views {
        digest: &|| show::headroom::digest(spec, model, &study, args.common.output.detail()),
        document: &|| document::headroom(spec, model, &study),
        sheet: &|| show::headroom::sheet(model, &study),
        page: &|| Page::headroom(spec, model, &study),
    };
    args.common.write(&args.variation, study.asked.1, views)
}

pub fn survive(args: &Survive) -> Result<Exit> {
    let ((spec, model), common) = (args.spec.load()?, &args.common);
    let threat = args.failure.required(model)?;
    let study = match common.run(spec, |options, say| study::survive(spec, model, threat, options, say))? {
        Ok(study) => study,
        Err((fleet, verdict)) => {
            super::tell("There is no placement to test: nothing that runs meets the spec, and no plan was found.\n");
            let out = common.output.sparing(args.spec.variation.from.as_deref(), false);
            return super::solve::answer(spec, &fleet, &verdict, &common.solving.options(), (&common.output, out));
        }
    };
    let views = Views {
        digest: &|| show::survive::digest(model, &study, common.output.detail()),
        document: &|| document::survive(spec, model, &study),
        sheet: &|| show::survive::sheet(model, &study),
        page: &|| Page::survive(model, &study),
    };
    common.write(&args.spec.variation, study.survives(), views)
}

pub fn size(args: &Size) -> Result<Exit> {
    let (spec, model) = args.spec.load()?;
    let threat = args.failure.required(model)?;
    let study = args.common.run(spec, |options, say| study::size(spec, model, threat, options, say))?;
    let views = Views {
        digest: &|| show::size::digest(spec, &study, args.common.output.detail()),
        document: &|| document::size(spec, &study),
        sheet: &|| show::size::sheet(&study),
        page: &|| Page::size(spec, &study),
    };
    args.common.write(&args.spec.variation, study.fleet.bare(), views)
}
