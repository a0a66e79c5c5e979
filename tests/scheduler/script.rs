//! Runs the script of `plan export --as kubernetes` with the real kubectl.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use plan::Verdict;
use plan::models::Model;
use serde_json::{Value, json};

use crate::trial::{Trials, listed};

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/front/deployments";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// With no kubelet nothing becomes ready, so the script's waits are left out.
const KUBECTL: &str = r#"[ "$1 $2" = "rollout status" ] || exec kubectl "$@""#;

/// Two Deployments, one with node affinity of its own, have to leave the node `old` for one that is bought.
/// The first is scaled, too.
pub fn check(trials: &Trials) -> Result<()> {
    let plane = trials.plane;
    let node = |name: &str| json!({"metadata": {"name": name}, "status": {"allocatable": {"cpu": "4", "pods": "9"}}});
    plane.create("/api/v1/nodes", &node("old"))?;
    let term = json!({"matchExpressions": [{"key": "disk", "operator": "DoesNotExist"}]});
    let own = json!({
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]},
        PREFERRED: [{"weight": 1, "preference": term}],
    });
    deploy(trials, "plain", &json!({}))?;
    deploy(trials, "choosy", &own)?;
    let spec = trials.import(&listed(&plane.get(DEPLOYMENTS)?))?;
    let spec = spec.replace("\nmachines:\n", "\ndrain: old\nmachines:\n  large: {count: any, resources: {pods: 9}}\n");
    let model = Model::from_yaml(&spec.replacen("replicas: 1", "replicas: 2", 1))?;
    let Verdict::Planned(plan) = plan::plan(&model, &Default::default())? else { bail!("no plan for\n{spec}") };
    fs::write(plane.path("steps.sh"), plan::export::kubernetes(&model, &plan)?)?;
    fs::write(plane.path("kubectl.sh"), KUBECTL)?;
    let run = || plane.command("sh").args(["steps.sh", "--steer"]).env("KUBECTL", "sh kubectl.sh").output();

    let is_cordoned = || Ok::<_, anyhow::Error>(plane.get("/api/v1/nodes/old")?["spec"]["unschedulable"] == true);
    ensure!(!run()?.status.success() && !is_cordoned()?, "the script must wait for the new node");
    let mut new = node("new");
    new["metadata"]["labels"] = json!({"plan/machine": "large-1"});
    plane.create("/api/v1/nodes", &new)?;
    // A second run must add no second preference.
    for _ in 0..2 {
        let output = run()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    ensure!(is_cordoned()? && plane.get("/api/v1/pods")?["items"] == json!([]), "the old node is not drained");
    for (name, mut expected) in [("plain", json!({PREFERRED: []})), ("choosy", own)] {
        let label = format!("front.steer.plan/{name}");
        ensure!(plane.get("/api/v1/nodes/new")?["metadata"]["labels"][&label] == "true", "the new node lacks {label}");
        let steer = json!({"weight": 100, "preference": {"matchExpressions": [{"key": label, "operator": "Exists"}]}});
        expected[PREFERRED].as_array_mut().context("a list")?.push(steer);
        let found =
            &plane.get(&format!("{DEPLOYMENTS}/{name}"))?["spec"]["template"]["spec"]["affinity"]["nodeAffinity"];
        ensure!(*found == expected, "{name} has {found}");
    }
    ensure!(plane.get(&format!("{DEPLOYMENTS}/choosy"))?["spec"]["replicas"] == 2, "choosy is not scaled");
    trials.clear()
}

/// A Deployment, and the pod that its controller would have made.
fn deploy(trials: &Trials, name: &str, node_affinity: &Value) -> Result<()> {
    let labels = json!({"app": name});
    let mut spec = json!({"containers": [{"name": "app", "image": "x"}], "affinity": {"nodeAffinity": node_affinity}});
    let own = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}});
    trials.plane.create(DEPLOYMENTS, &json!({"metadata": {"name": name}, "spec": own}))?;
    (spec["nodeName"], spec["terminationGracePeriodSeconds"]) = ("old".into(), 0.into());
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("{name}-1"), "uid": name, "controller": true});
    let metadata = json!({"name": name, "labels": {"app": name, "pod-template-hash": "1"}, "ownerReferences": [owner]});
    trials.plane.create("/api/v1/namespaces/front/pods", &json!({"metadata": metadata, "spec": spec})).map(drop)
}
