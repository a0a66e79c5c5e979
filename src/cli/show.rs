//! `plan show SPEC [PATH]`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use plan::models::{Draft, parse_path};
use plan::render::origins;
use plan::result::{self, Written};

use super::Exit;
use super::input::{Disk, Variation};
use super::output::{Format, OutputArgs};

/// Print a value of the composed spec, and where it came from
#[derive(clap::Args)]
#[command(override_usage = "plan show [OPTIONS] <SPEC>... [PATH]")]
#[command(after_help = "Example:\n  plan show site.yaml machines.gateway.config.ssh --origin")]
pub struct Args {
    /// The files of the spec, and then a path such as roles.web.replicas [default: all of it]
    #[arg(value_name = "SPEC", required = true)]
    arguments: Vec<PathBuf>,
    /// For each value, show the line that sets it, how that line gets here, and what it beats
    #[arg(long)]
    origin: bool,
    #[command(flatten)]
    variation: Variation,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (files, path) = match args.arguments.split_last() {
        Some((last, files)) if !files.is_empty() && !names_a_file(last) => {
            let text = last.to_string_lossy();
            (files, parse_path(&text).with_context(|| format!("cannot read the path `{text}`"))?)
        }
        _ => (&args.arguments[..], Vec::new()),
    };
    let draft = Draft::load(&args.variation.input(files)?, &Disk)?;
    args.output.check(draft.sources())?;
    let inspection = draft.inspect(&path, args.origin)?;
    let out = args.output.sparing(args.variation.from.as_deref(), false);
    match (args.output.format(), args.origin) {
        (Format::Json, false) => out.json(&Written(&inspection.value))?,
        (Format::Json, true) => out.json(&result::origins(draft.sources(), &inspection))?,
        (_, false) => out.text(&format!("{:#}", inspection.value))?,
        (_, true) => out.text(&origins::text(draft.sources(), &inspection))?,
    }
    Ok(Exit::Success)
}

fn names_a_file(argument: &Path) -> bool {
    argument.is_file()
        && argument.extension().is_some_and(|end| ["yaml", "yml", "json"].iter().any(|known| end == *known))
}
