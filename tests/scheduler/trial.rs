//! One cluster: its pods arrive one by one, and for each the scheduler and the imported spec must pass the same nodes.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use plan::Verdict;
use plan::import::kubernetes::{Catalogue, Cluster};
use plan::models::{Model, Placement, Role, verify};
use serde_json::{Value, json};

use crate::generate::{Generator, NAMESPACES};
use crate::servers::{ControlPlane, wait};

const PODS_PER_CLUSTER: usize = 30;

type Nodes = BTreeSet<String>;

#[derive(Debug, Default)]
pub struct Tally {
    pub pods: usize,
    pub bound: usize,
    /// Pairs of a pod and a node.
    pub verdicts: usize,
    pub passed: usize,
    pub disagreements: usize,
    pub nodes_scheduled: usize,
    pub nodes_planned: usize,
}

pub struct Trials<'a> {
    pub plane: &'a ControlPlane,
    pub extender: &'a tiny_http::Server,
    /// The objects that all clusters share, as the API server lists them.
    pub surroundings: String,
    pub tally: Tally,
}

impl Trials<'_> {
    pub fn run(&mut self, seed: u64) -> Result<()> {
        let mut generator = Generator::new(seed);
        for number in 0..generator.nodes {
            self.plane.create("/api/v1/nodes", &generator.node(number))?;
        }
        let workloads = Vec::from_iter((0..generator.workloads).map(|workload| generator.pod(workload)));
        // Residents meet affinity more strictly in a spec, so only the clusters without any have them.
        let has_residents = workloads.iter().all(|pod| pod["spec"]["affinity"]["podAffinity"].is_null());
        for daemon in generator.daemon_pods().iter().filter(|_| has_residents) {
            self.plane.create("/api/v1/namespaces/front/pods", daemon)?;
        }
        let mut bound = Vec::new();
        for number in 0..PODS_PER_CLUSTER {
            self.disturb(&mut generator, &mut bound, has_residents)?;
            let mut pod = workloads[generator.below(workloads.len())].clone();
            pod["metadata"]["name"] = format!("s{seed}-{number}").into();
            let (ours, spec) = self.open_nodes(&pod)?;
            let mut theirs = self.schedule(&pod, &ours)?;
            if theirs != ours {
                // The scheduler may not have seen the last change of a node yet.
                sleep(Duration::from_secs(1));
                theirs = self.schedule(&pod, &ours)?;
            }
            self.tally.pods += 1;
            self.tally.verdicts += generator.nodes;
            self.tally.passed += theirs.len();
            if theirs != ours {
                self.tally.disagreements += 1;
                println!("seed {seed}: the scheduler passes {theirs:?}, the spec {ours:?}, for {pod}\n{spec}");
            } else if !theirs.is_empty() {
                self.tally.bound += 1;
                bound.push(path_of(&pod));
            }
        }
        if let Err(fault) = self.compare_fleets() {
            self.tally.disagreements += 1;
            println!("seed {seed}: {fault}");
        }
        self.clear()
    }

    /// Now and then a pod ends or goes, or a node changes.
    fn disturb(&self, generator: &mut Generator, bound: &mut Vec<String>, may_linger: bool) -> Result<()> {
        if generator.chance(8) {
            let node = format!("/api/v1/nodes/n{}", generator.below(generator.nodes));
            self.plane.send("PATCH", &node, &generator.node_patch())?;
        }
        if generator.chance(15) && !bound.is_empty() {
            let pod = bound.swap_remove(generator.below(bound.len()));
            match generator.chance(50) {
                // With no kubelet to confirm it, the pod is terminating for good.
                true if may_linger => self.plane.send("DELETE", &pod, &Value::Null)?,
                true => self.plane.delete(&pod)?,
                false => {
                    self.plane.send("PATCH", &format!("{pod}/status"), &json!({"status": {"phase": "Succeeded"}}))?
                }
            };
        }
        Ok(())
    }

    pub fn import(&self, manifests: &str) -> Result<String> {
        let (nodes, pods) = (self.plane.get("/api/v1/nodes")?, self.plane.get("/api/v1/pods")?);
        let mut cluster = Cluster::default();
        for part in [&self.surroundings, &listed(&nodes), &listed(&pods), manifests] {
            cluster.read("dump", part.as_bytes())?;
        }
        Ok(cluster.import(&Catalogue::default()).spec)
    }

    /// The nodes on which the spec lets the pod start while all others stay, and that spec.
    fn open_nodes(&self, pod: &Value) -> Result<(Nodes, String)> {
        let spec = self.import(&pod.to_string())?;
        let model = Model::from_yaml(&spec).with_context(|| spec.clone())?;
        let is_open = |&machine: &_| {
            let place = |role: &Role| {
                role.current.iter().flatten().copied().chain([machine]).take(role.replicas.max as usize).collect()
            };
            verify(&model, &Placement { machines: model.roles.iter().map(place).collect(), ..Default::default() })
                .is_ok()
        };
        Ok((model.machines.ids().filter(is_open).map(|id| model.machines[id].name.clone()).collect(), spec))
    }

    /// The nodes that pass the scheduler's filters. If they are as `expected`, it binds the pod; else the pod goes.
    fn schedule(&self, pod: &Value, expected: &Nodes) -> Result<Nodes> {
        let path = path_of(pod);
        let created = self.plane.create(path.rsplit_once('/').context("a path")?.0, pod)?;
        let mut passed = Nodes::new();
        let is_bound = wait("the scheduler", || {
            if let Some(mut request) = self.extender.recv_timeout(Duration::from_millis(3))? {
                let asked: Value = serde_json::from_reader(request.as_reader())?;
                let is_this_pod = asked["Pod"]["metadata"]["uid"] == created["metadata"]["uid"];
                if is_this_pod {
                    passed = serde_json::from_value(asked["NodeNames"].clone())?;
                }
                let allowed = Vec::from_iter(passed.iter().filter(|_| is_this_pod && passed == *expected));
                request.respond(tiny_http::Response::from_string(json!({"NodeNames": allowed}).to_string()))?;
            }
            let condition = &self.plane.get(&path)?["status"]["conditions"][0];
            ensure!(condition["reason"] != "SchedulerError", "{condition}");
            let is_decided = condition["status"] == "True"
                || (condition["status"] == "False" && (passed.is_empty() || passed != *expected));
            Ok(is_decided.then(|| condition["status"] == "True"))
        })?;
        if !is_bound {
            self.plane.delete(&path)?;
        }
        Ok(passed)
    }

    /// What the scheduler has built must plan with no steps; then the same pods are packed.
    fn compare_fleets(&mut self) -> Result<()> {
        let spec = self.import("")?;
        let solve = |goal: &str| match plan::plan(&Model::from_yaml(&format!("{spec}\n{goal}"))?, &Default::default())?
        {
            Verdict::Planned(plan) => Ok(plan),
            other => bail!("{other:?} for\n{spec}"),
        };
        let (settled, packed) = (solve("")?, solve("minimize: machine_count")?);
        ensure!(settled.deployment.steps.is_empty(), "there are steps for\n{spec}");
        let used = |plan: &plan::Plan| BTreeSet::from_iter(plan.placement.machines.iter().flatten()).len();
        self.tally.nodes_scheduled += used(&settled);
        self.tally.nodes_planned += used(&packed);
        Ok(())
    }

    pub fn clear(&self) -> Result<()> {
        for namespace in NAMESPACES {
            self.plane.delete(&format!("/api/v1/namespaces/{namespace}/pods"))?;
        }
        self.plane.delete("/api/v1/nodes").map(drop)
    }
}

/// A list in the server's own order of keys, in which the kind comes before the items that rely on it.
pub fn listed(list: &Value) -> String {
    format!(r#"{{"kind": {}, "apiVersion": {}, "items": {}}}"#, list["kind"], list["apiVersion"], list["items"])
}

fn path_of(pod: &Value) -> String {
    let text = |key| pod["metadata"][key].as_str().unwrap_or_default();
    format!("/api/v1/namespaces/{}/pods/{}", text("namespace"), text("name"))
}
