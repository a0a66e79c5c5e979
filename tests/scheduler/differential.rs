//! The differential test of the Kubernetes importer. `run`, beside this file, installs its servers and starts it.
//!
//! The test is a scheduler extender: the real scheduler shows it every node that passes its filters for a pod.

mod generate;
mod script;
mod servers;
mod trial;

use anyhow::{Context, Result, ensure};

use servers::ControlPlane;
use trial::{Tally, Trials, listed};

const SURROUNDINGS: [&str; 5] = [
    "/api/v1/namespaces",
    "/api/v1/limitranges",
    "/api/v1/persistentvolumes",
    "/api/v1/persistentvolumeclaims",
    "/apis/node.k8s.io/v1/runtimeclasses",
];

fn main() -> Result<()> {
    let number = |position, default| std::env::args().nth(position).map_or(Ok(default), |text| text.parse::<u64>());
    let (clusters, first) = (number(1, 200)?, number(2, 1)?);
    let programs = std::env::var_os("KUBERNETES_BIN").context("KUBERNETES_BIN is not set; use tests/scheduler/run")?;
    let extender = &tiny_http::Server::http("127.0.0.1:0").map_err(anyhow::Error::from_boxed)?;
    let plane = &ControlPlane::start(programs.into(), &format!("http://{}", extender.server_addr()))?;
    for (path, object) in generate::surroundings() {
        plane.create(&path, &object)?;
    }
    let surroundings = SURROUNDINGS.iter().map(|path| Ok(listed(&plane.get(path)?))).collect::<Result<_>>()?;
    let mut trials = Trials { plane, extender, surroundings, tally: Tally::default() };
    script::check(&trials)?;
    println!("The exported script cordons, patches and drains as planned.");
    (first..first + clusters).try_for_each(|seed| trials.run(seed))?;
    let Tally { pods, bound, verdicts, passed, disagreements, nodes_scheduled, nodes_planned } = trials.tally;
    println!("{clusters} clusters, {pods} pods ({bound} bound), {verdicts} pairs of pod and node ({passed} pass)");
    println!("Nodes in use: {nodes_scheduled} as the scheduler placed the pods, {nodes_planned} as planned");
    println!("Disagreements: {disagreements}");
    ensure!(disagreements == 0, "the importer and the scheduler disagree");
    Ok(())
}
