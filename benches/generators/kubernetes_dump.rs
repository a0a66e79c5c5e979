//! Prints a healthy cluster as `kubectl get nodes,pods,deploy,ds,pdb -A` would, with 30 pods on each node.
//!
//! Usage: `cargo run --release --example kubernetes_dump -- NODES json|yaml`

use std::io::{self, BufWriter, Write};

use anyhow::bail;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

const ZONE: &str = "topology.kubernetes.io/zone";
const HOSTNAME: &str = "kubernetes.io/hostname";
const DAEMONS: [&str; 2] = ["network", "logs"];
const PODS_PER_NODE: usize = 30;
const SIZES: [usize; 8] = [1, 2, 3, 3, 6, 10, 25, 62];
const TIME: &str = "2026-01-01T00:00:00Z";

fn main() -> anyhow::Result<()> {
    let [_, nodes, format] = &Vec::from_iter(std::env::args())[..] else { bail!("expected NODES json|yaml") };
    let (nodes, is_yaml): (usize, _) = (nodes.parse()?, format == "yaml");
    let mut out = BufWriter::new(io::stdout().lock());
    let [mut separator, between, end] = match is_yaml {
        true => ["apiVersion: v1\nitems:\n- ", "\n- ", "\nkind: List"],
        false => [
            "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n        ",
            ",\n        ",
            "\n    ],\n    \"kind\": \"List\"\n}",
        ],
    };
    let mut print = |object: Value| -> anyhow::Result<()> {
        out.write_all(std::mem::replace(&mut separator, between).as_bytes())?;
        if is_yaml {
            return Ok(write_yaml(&mut out, &object, 2)?);
        }
        let mut text = Vec::new();
        object.serialize(&mut Serializer::with_formatter(&mut text, PrettyFormatter::with_indent(b"    ")))?;
        Ok(out.write_all(String::from_utf8(text)?.replace('\n', "\n        ").as_bytes())?)
    };
    (0..nodes).try_for_each(|number| print(node(number)))?;
    for name in DAEMONS {
        let spec = pod_spec(name, 0);
        print(controller("DaemonSet", "system", name, json!({"template": template(name, &spec)})))?;
        (0..nodes).try_for_each(|at| print(pod(["DaemonSet", "system", name], at, at, &spec)))?;
    }
    let (total, mut placed) = (nodes * (PODS_PER_NODE - DAEMONS.len()), 0);
    for number in 0.. {
        let replicas = SIZES[number % SIZES.len()].min(total - placed).min(nodes);
        if replicas == 0 {
            break;
        }
        let (namespace, name) = (&format!("team-{}", number % 200), &format!("service-{number}"));
        let spec = with_rules(pod_spec(name, number), name, number);
        print(controller(
            "Deployment",
            namespace,
            name,
            json!({"replicas": replicas, "template": template(name, &spec)}),
        ))?;
        (placed..placed + replicas)
            .try_for_each(|at| print(pod(["ReplicaSet", namespace, name], at, at % nodes, &spec)))?;
        if replicas > 2 {
            let spec = json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": name}}});
            let metadata = json!({"name": name, "namespace": namespace});
            print(
                json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec}),
            )?;
        }
        placed += replicas;
    }
    writeln!(out, "{end}")?;
    Ok(out.flush()?)
}

/// Goes on with the line that has been begun, and indents the others by `indent`.
fn write_yaml(out: &mut impl Write, value: &Value, indent: usize) -> io::Result<()> {
    let line = |at: usize| if at == 0 { String::new() } else { format!("\n{:indent$}", "") };
    match value {
        Value::Object(map) if !map.is_empty() => map.iter().enumerate().try_for_each(|(at, (key, value))| {
            let inner = if value.is_array() { indent } else { indent + 2 };
            match value.get(0).is_some() || value.as_object().is_some_and(|map| !map.is_empty()) {
                true => write!(out, "{}{key}:\n{:inner$}", line(at), "")?,
                false => write!(out, "{}{key}: ", line(at))?,
            }
            write_yaml(out, value, inner)
        }),
        Value::Array(items) if !items.is_empty() => items.iter().enumerate().try_for_each(|(at, item)| {
            write!(out, "{}- ", line(at))?;
            write_yaml(out, item, indent + 2)
        }),
        Value::String(text) if text.contains(char::is_lowercase) && text != "True" => write!(out, "{text}"),
        other => write!(out, "{other}"),
    }
}

fn node(number: usize) -> Value {
    let name = format!("node-{number:05}");
    let labels = json!({
        HOSTNAME: name, ZONE: (["a", "b", "c"][number % 3]), "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
        "node.kubernetes.io/instance-type": "large",
    });
    let room = json!({"cpu": "31850m", "memory": "125829120Ki", "pods": "110", "ephemeral-storage": "95551679124"});
    let status = json!({"allocatable": room, "capacity": room, "conditions": conditions(&["Ready"])});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": {}, "status": status})
}

fn conditions(names: &[&str]) -> Value {
    names
        .iter()
        .map(|name| json!({"type": name, "status": "True", "lastProbeTime": null, "lastTransitionTime": TIME}))
        .collect()
}

fn controller(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

fn template(name: &str, spec: &Value) -> Value {
    json!({"metadata": {"labels": {"app": name}}, "spec": spec})
}

fn pod_spec(name: &str, number: usize) -> Value {
    let requests =
        json!({"cpu": format!("{}m", 50 + number % 19 * 50), "memory": format!("{}Mi", 128 + number % 23 * 128)});
    let toleration = |key| json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
    json!({
        "containers": [{
            "name": "app", "image": format!("registry.example/{name}:1.0"), "imagePullPolicy": "IfNotPresent",
            "env": Vec::from_iter((0..5).map(|n| json!({"name": format!("SETTING_{n}"), "value": name}))),
            "ports": [{"containerPort": 8080, "protocol": "TCP"}], "resources": {"requests": requests, "limits": requests},
            "volumeMounts": [{"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true}],
        }],
        "nodeSelector": {"kubernetes.io/os": "linux"}, "priority": 0, "restartPolicy": "Always", "dnsPolicy": "ClusterFirst",
        "schedulerName": "default-scheduler", "serviceAccountName": "default", "terminationGracePeriodSeconds": 30,
        "tolerations": [toleration("node.kubernetes.io/not-ready"), toleration("node.kubernetes.io/unreachable")],
        "volumes": [{"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}],
    })
}

/// A third of the Deployments spread over zones, and a third keep to one pod on a node.
fn with_rules(mut spec: Value, name: &str, number: usize) -> Value {
    let own = json!({"matchLabels": {"app": name}});
    if number % 3 == 1 {
        let spread =
            json!({"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": own});
        spec["topologySpreadConstraints"] = json!([spread]);
    } else if number % 3 == 2 {
        let terms = json!([{"topologyKey": HOSTNAME, "labelSelector": own}]);
        spec["affinity"] = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}});
    }
    spec
}

fn pod([kind, namespace, app]: [&str; 3], number: usize, node: usize, spec: &Value) -> Value {
    let owner = if kind == "ReplicaSet" { format!("{app}-7d9c") } else { app.into() };
    let mut spec = spec.clone();
    spec["nodeName"] = format!("node-{node:05}").into();
    let container = json!({
        "name": "app", "ready": true, "restartCount": 0, "containerID": format!("containerd://{number:064}"),
        "resources": spec["containers"][0]["resources"], "state": {"running": {"startedAt": TIME}},
    });
    json!({
        "apiVersion": "v1", "kind": "Pod", "spec": spec,
        "metadata": {
            "name": format!("{owner}-{number}"), "namespace": namespace, "uid": format!("{number:036}"), "creationTimestamp": TIME,
            "labels": {"app": app, "pod-template-hash": "7d9c"},
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": owner, "controller": true}],
        },
        "status": {
            "phase": "Running", "qosClass": "Guaranteed", "startTime": TIME, "containerStatuses": [container],
            "conditions": conditions(&["Initialized", "Ready", "ContainersReady", "PodScheduled"]),
        },
    })
}
