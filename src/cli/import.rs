//! `plan import kubernetes FILE...`

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use plan::import::kubernetes::{Catalogue, Cluster};
use plan::models::Text;
use plan::render::style::{CAUTION, paint};
use plan::words::counted;

use super::input::{Disk, is_standard_stream};
use super::output::Destination;
use super::{Exit, tell};

const EXAMPLES: &str = "\
Examples:
  kubectl get nodes,ns,pods,deploy,rs,sts,ds,jobs,pdb,pvc,pv,sc,csinodes -A -o json | plan import kubernetes - -o cluster.yaml
  helm template shop ./chart | plan import kubernetes - --catalogue prices.csv --zones a,b,c | plan -";

/// Write a spec from another tool's description of a fleet
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    source: Source,
}

#[derive(clap::Subcommand)]
enum Source {
    /// From what kubectl prints, or from manifests; no cluster is contacted
    #[command(after_help = EXAMPLES)]
    Kubernetes(KubernetesArgs),
}

#[derive(clap::Args)]
struct KubernetesArgs {
    /// JSON or YAML files, or folders of them; `-` is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// A CSV table of machine types to buy, with the columns type, cpu, memory and cost
    #[arg(long, visible_alias = "catalog", value_name = "FILE")]
    catalogue: Option<PathBuf>,
    /// The zones in which they can be bought [default: those of the nodes]
    #[arg(long, value_name = "ZONE,...", value_delimiter = ',')]
    zones: Vec<Text>,
    #[command(flatten)]
    destination: Destination,
}

pub fn run(Args { source: Source::Kubernetes(args) }: &Args) -> Result<Exit> {
    let mut files = Vec::new();
    args.files.iter().try_for_each(|path| find_files(path, &mut files))?;
    let inputs = || files.iter().chain(&args.catalogue);
    ensure!(inputs().filter(|path| is_standard_stream(path)).count() <= 1, "standard input can be read only once");
    inputs().try_for_each(|path| args.destination.protect_input(path))?;
    let mut catalogue =
        args.catalogue.as_ref().map(|path| Catalogue::load(&Disk, path)).transpose()?.unwrap_or_default();
    catalogue.zones = args.zones.clone();
    // Freeing it would only delay the end of the process.
    let cluster = Box::leak(Box::<Cluster>::default());
    files.iter().try_for_each(|path| read(path, cluster))?;
    let import = cluster.import(&catalogue);
    ensure!(import.nodes + import.workloads > 0, "the input has no nodes and no workloads");
    args.destination.write(|out| io::Write::write_all(out, import.spec.as_bytes()))?;
    let (nodes, workloads) = (counted(import.nodes, "node"), counted(import.workloads, "workload"));
    tell(&format!("Imported {nodes} and {workloads}, with {} to place.\n", counted(import.pods as usize, "pod")));
    import.notes.iter().for_each(|note| tell(&format!("{} {note}\n", paint(CAUTION, "note:"))));
    Ok(Exit::Success)
}

/// A file stands for itself, and a folder for the JSON and YAML files in and below it, but for hidden ones.
fn find_files(path: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    if is_standard_stream(path) || !path.is_dir() {
        files.push(path.into());
        return Ok(());
    }
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let file = entry?.into_path();
        let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
        // A link that leads nowhere is then reported, and its objects are not left out in silence.
        if !file.is_dir() && ["json", "yaml", "yml"].iter().any(|known| extension == *known) {
            files.push(file);
        }
    }
    Ok(())
}

fn read(path: &Path, cluster: &mut Cluster) -> Result<()> {
    if is_standard_stream(path) {
        return Ok(cluster.read("<stdin>", io::stdin().lock())?);
    }
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(cluster.read(&path.display().to_string(), file)?)
}
