//! `plan init`, `plan schema` and `plan completions`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::CommandFactory;

use super::input::is_standard_stream;
use super::output::{Destination, draft_beside};
use super::{Cli, Exit, tell};

const STARTER: &str = include_str!("starter.yaml");

/// Write a commented spec to start from
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plan init && plan allocate.yaml")]
pub struct InitArgs {
    /// A file that does not exist yet; `-` is standard output
    #[arg(default_value = "allocate.yaml")]
    file: PathBuf,
    /// The same as FILE
    #[arg(short, long, value_name = "FILE", conflicts_with = "file")]
    output: Option<PathBuf>,
}

pub fn init(args: &InitArgs) -> Result<Exit> {
    let path = args.output.as_ref().unwrap_or(&args.file);
    if is_standard_stream(path) {
        return Destination::default().text(STARTER).map(|()| Exit::Success);
    }
    let name = path.display().to_string();
    match create_whole(path, &STARTER.replace("allocate.yaml", &name)) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => bail!("{name} exists already; name another file"),
        outcome => outcome.with_context(|| format!("cannot write {name}"))?,
    }
    tell(&format!("Wrote {name}. Next: plan {name}\n"));
    Ok(Exit::Success)
}

/// Half a file would stand in the way of the next try.
fn create_whole(path: &Path, text: &str) -> io::Result<()> {
    let mut draft = draft_beside(&std::path::absolute(path)?, None)?;
    draft.as_file_mut().write_all(text.as_bytes())?;
    Ok(draft.persist_noclobber(path).map(drop)?)
}

/// Print the JSON Schema of a spec, for completion in editors
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plan schema -o plan.schema.json")]
pub struct SchemaArgs {
    #[command(flatten)]
    destination: Destination,
}

pub fn schema(args: &SchemaArgs) -> Result<Exit> {
    args.destination.text(&format!("{:#}\n", plan::schema())).map(|()| Exit::Success)
}

/// Print the completions for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plan completions bash > ~/.local/share/bash-completion/completions/plan")]
pub struct CompletionsArgs {
    shell: clap_complete::Shell,
}

pub fn completions(args: &CompletionsArgs) -> Result<Exit> {
    // The generator panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "plan", &mut script);
    Destination::default().write(|out| out.write_all(&script)).map(|()| Exit::Success)
}
