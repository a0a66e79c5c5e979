//! `plan export SPEC --as KIND`

use anyhow::{Result, ensure};
use plan::render::{self, Detail, graph};
use plan::solvers::Export;
use plan::{Verdict, export};

use super::input::SpecArgs;
use super::output::Destination;
use super::solving::SolvingArgs;
use super::{Exit, tell};

/// Write the plan in another tool's format
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plan export allocate.yaml --as dot | dot -Tsvg > steps.svg")]
pub struct Args {
    /// The format
    #[arg(long = "as", value_enum)]
    kind: Kind,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    spec: SpecArgs,
    #[command(flatten)]
    solving: SolvingArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// An inventory, with groups by role and label and each host's profile
    Ansible,
    /// For an imported cluster, a script that cordons, drains and steers
    Kubernetes,
    /// The placement, one row for each replica
    Csv,
    /// One JSON file for each machine, in the folder that -o names
    Profiles,
    /// The steps and what each waits for, for Graphviz
    Dot,
    /// The same as a Mermaid flowchart
    Mermaid,
    /// The integer program for the first goal, unsolved, in CPLEX's LP format
    Lp,
    /// What makes a placement valid, unsolved, as DIMACS clauses
    Cnf,
}

pub fn run(args: &Args) -> Result<Exit> {
    let folder = args.destination.file();
    ensure!(folder.is_some() || !matches!(args.kind, Kind::Profiles), "profiles go into a folder: add -o DIR");
    let (spec, model) = args.spec.load()?;
    args.destination.protect(spec.sources())?;
    let overwrites_result = args.spec.variation.from.as_deref().is_some_and(|from| args.destination.is(from));
    ensure!(!overwrites_result, "the output would overwrite the result that --from reads");
    if let Kind::Lp | Kind::Cnf = args.kind {
        let export = Export::new(model)?;
        let write = if let Kind::Lp = args.kind { Export::write_lp } else { Export::write_cnf };
        return args.destination.write(|out| write(&export, out)).map(|()| Exit::Success);
    }
    let verdict = args.solving.plan(model)?;
    let Verdict::Planned(plan) = &verdict else {
        tell(&render::verdict(model, &verdict, Detail::Brief));
        return Ok(Exit::from(&verdict));
    };
    match args.kind {
        Kind::Ansible => args.destination.text(&export::ansible(model, &plan.placement)?)?,
        Kind::Kubernetes => args.destination.text(&export::kubernetes(model, plan)?)?,
        Kind::Csv => args.destination.write(|out| export::table(model, &plan.placement).write_csv(out))?,
        Kind::Profiles => {
            let from = args.spec.variation.from.as_deref();
            folder.map_or(Ok(()), |folder| super::profiles::export(spec, model, &plan.placement, folder, from))?;
        }
        Kind::Dot => args.destination.text(&graph::dot(model, &plan.deployment))?,
        Kind::Mermaid => args.destination.text(&graph::mermaid(model, &plan.deployment))?,
        Kind::Lp | Kind::Cnf => unreachable!("these need no plan"),
    }
    Ok(Exit::Success)
}
