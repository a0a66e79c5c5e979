//! Seeded nodes and pods, small and crowded, with every feature that the importer models.

use fastrand::Rng;
use serde_json::{Value, json};

pub const NAMESPACES: [&str; 2] = ["front", "back"];
const ZONE: &str = "topology.kubernetes.io/zone";
const HOSTNAME: &str = "kubernetes.io/hostname";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const CLAIMS: [&str; 4] = ["zonal", "labelled", "former", "local"];

/// What all clusters share, each with the path that it is created at.
pub fn surroundings() -> Vec<(String, Value)> {
    let named = |name: &str| json!({"metadata": {"name": name, "labels": {"side": name}}});
    let mut objects = Vec::from(NAMESPACES.map(|name| ("/api/v1/namespaces".to_string(), named(name))));
    let limit = json!({"type": "Container", "default": {"cpu": "8"}, "defaultRequest": {"cpu": "300m"}});
    let range = json!({"metadata": {"name": "usual"}, "spec": {"limits": [limit]}});
    objects.push(("/api/v1/namespaces/back/limitranges".into(), range));
    let class = json!({
        "metadata": {"name": "kata"}, "handler": "kata", "overhead": {"podFixed": {"cpu": "250m", "memory": "120Mi"}},
        "scheduling": {"tolerations": [{"key": "spot", "operator": "Exists"}]},
    });
    objects.push(("/apis/node.k8s.io/v1/runtimeclasses".into(), class));
    for (namespace, claim) in NAMESPACES.into_iter().flat_map(|namespace| CLAIMS.map(|claim| (namespace, claim))) {
        objects.extend(bound_claim(namespace, claim));
    }
    objects
}

fn bound_claim(namespace: &str, claim: &str) -> [(String, Value); 2] {
    let (name, size) = (format!("{namespace}-{claim}"), json!({"storage": "1Gi"}));
    let on = |key, values: &[&str]| json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]}]}});
    let mut volume = json!({
        "metadata": {"name": name},
        "spec": {"accessModes": ["ReadWriteMany"], "capacity": size, "nfs": {"server": "nfs.invalid", "path": "/"}},
    });
    match claim {
        "zonal" => volume["spec"]["nodeAffinity"] = on(ZONE, &["a"]),
        "local" => volume["spec"]["nodeAffinity"] = on(HOSTNAME, &["host-1"]),
        "labelled" => volume["metadata"]["labels"] = json!({ZONE: "b__c"}),
        _ => volume["metadata"]["labels"] = json!({"failure-domain.beta.kubernetes.io/zone": "b"}),
    }
    let claim = json!({
        "metadata": {"name": claim, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        "spec": {"accessModes": ["ReadWriteMany"], "resources": {"requests": size}, "volumeName": name},
    });
    [
        ("/api/v1/persistentvolumes".into(), volume),
        (format!("/api/v1/namespaces/{namespace}/persistentvolumeclaims"), claim),
    ]
}

pub struct Generator {
    rng: Rng,
    pub nodes: usize,
    pub workloads: usize,
    /// Plans keep every pod off a cordoned node, and say so; a cluster has either cordons or pods that tolerate them.
    has_cordons: bool,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self { nodes: rng.usize(3..=8), workloads: rng.usize(4..=8), has_cordons: rng.bool(), rng }
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.rng.usize(..count)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Null, which stands for a field left out, unless the chance is met.
    fn maybe(&mut self, percent: u8, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.chance(percent) { make(self) } else { Value::Null }
    }

    fn several(&mut self, make: impl Fn(&mut Self) -> Value) -> Value {
        (0..self.pick(&[1, 1, 1, 2])).map(|_| make(self)).collect()
    }

    pub fn node(&mut self, number: usize) -> Value {
        let mut labels = self.labels();
        labels[HOSTNAME] = format!("host-{number}").into();
        let allocatable = json!({
            "cpu": self.pick(&["2", "3920m", "8", "16"]), "memory": self.pick(&["4Gi", "2.85Gi", "16G", "32Gi"]),
            "pods": self.pick(&["3", "6", "110"]), "example.com/gpu": self.pick(&["0", "0", "2"]),
        });
        let spec = self.closure(&["NoSchedule", "NoExecute", "PreferNoSchedule"], 25);
        let metadata = json!({"name": format!("n{number}"), "labels": labels});
        without_nulls(json!({"metadata": metadata, "spec": spec, "status": {"allocatable": allocatable}}))
    }

    fn labels(&mut self) -> Value {
        json!({
            ZONE: self.maybe(92, |g| g.pick(&["a", "b", "c"]).into()),
            "rack": self.maybe(80, |g| g.pick(&["r1", "r2"]).into()),
            "disk": self.maybe(75, |g| g.pick(&["ssd", "ssd", "hdd"]).into()),
            "cores": self.maybe(75, |g| g.pick(&["4", "16", "many"]).into()),
        })
    }

    fn closure(&mut self, effects: &[&str], percent: u8) -> Value {
        let taint = |g: &mut Self| json!([{"key": g.pick(&["spot", "gpu"]), "value": g.pick(&["", "x"]), "effect": g.pick(effects)}]);
        json!({"taints": self.maybe(percent, taint), "unschedulable": self.has_cordons && self.chance(percent / 2)})
    }

    /// A change to a node under its pods, which leaves rules broken as they are in real clusters.
    pub fn node_patch(&mut self) -> Value {
        match self.chance(50) {
            true => json!({"metadata": {"labels": self.labels()}}),
            false => json!({"spec": self.closure(&["NoSchedule"], 70)}),
        }
    }

    /// A manifest, without the defaults that the API server adds and without a name.
    pub fn pod(&mut self, workload: usize) -> Value {
        let app = format!("w{workload}");
        let spec = json!({
            "containers": self.containers("app"),
            "initContainers": self.maybe(25, Self::init_containers),
            "runtimeClassName": self.maybe(10, |_| "kata".into()),
            "nodeSelector": self.maybe(12, |_| json!({"disk": "ssd"})),
            "tolerations": self.maybe(40, |g| g.several(Self::toleration)),
            "affinity": {
                "nodeAffinity": self.maybe(25, |g| json!({REQUIRED: {"nodeSelectorTerms": g.several(Self::node_term)}})),
                "podAffinity": self.maybe(20, |g| json!({REQUIRED: g.several(|g| g.pod_term(&app))})),
                "podAntiAffinity": self.maybe(25, |g| json!({REQUIRED: g.several(|g| g.pod_term(&app))})),
            },
            "topologySpreadConstraints": self.maybe(35, |g| g.spreads(&app)),
            "volumes": self.maybe(12, |g| json!([{"name": "data", "persistentVolumeClaim": {"claimName": g.pick(&CLAIMS)}}])),
        });
        let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app, "uid": app, "controller": true});
        let labels = json!({"app": app, "tier": self.pick(&["x", "y"])});
        let metadata =
            json!({"namespace": self.pick(&["front", "front", "back"]), "labels": labels, "ownerReferences": [owner]});
        let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
        self.add_host_features(&mut pod["spec"]);
        without_nulls(pod)
    }

    /// The pods of a DaemonSet that listens on some of the nodes.
    pub fn daemon_pods(&mut self) -> Vec<Value> {
        let mut containers = self.containers("app");
        containers[0]["ports"] = json!([{"containerPort": 81, "hostPort": 81}]);
        let owner =
            json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": "1", "controller": true});
        let pod = |node| {
            let metadata =
                json!({"name": format!("agent-{node}"), "labels": {"tier": "x"}, "ownerReferences": [owner]});
            without_nulls(
                json!({"metadata": metadata, "spec": {"nodeName": format!("n{node}"), "containers": containers}}),
            )
        };
        (0..self.nodes).filter(|_| self.chance(60)).map(pod).collect()
    }

    fn add_host_features(&mut self, spec: &mut Value) {
        let (number, protocol) = (self.pick(&[80, 80, 81]), self.pick(&["TCP", "TCP", "UDP"]));
        let address = self.pick(&["", "0.0.0.0", "192.0.2.1", "192.0.2.2"]);
        let port = json!([{"containerPort": number, "hostPort": number, "protocol": protocol, "hostIP": address}]);
        match self.below(100) {
            0..15 => spec["containers"][0]["ports"] = port,
            15..25 if spec["initContainers"].is_array() => spec["initContainers"][0]["ports"] = port,
            25..30 => {
                (spec["hostNetwork"], spec["containers"][0]["ports"]) =
                    (true.into(), json!([{"containerPort": number}]))
            }
            // No container may then ask for more, so they ask for nothing.
            30..40 => {
                (spec["containers"], spec["initContainers"]) = (json!([{"name": "app", "image": "x"}]), Value::Null);
                spec["resources"] = json!({self.pick(&["requests", "limits"]): {"memory": "1Gi"}});
            }
            _ => {}
        }
    }

    fn containers(&mut self, prefix: &str) -> Value {
        let container = |number| {
            let amounts = json!({
                "cpu": self.maybe(80, |g| g.pick(&["0", "100m", "0.5", "1", "1500000u"]).into()),
                "memory": self.maybe(60, |g| g.pick(&["129e6", "0.95Gi", "512Mi", "1020054732800m"]).into()),
            });
            let mut resources = json!({self.pick(&["requests", "requests", "limits"]): amounts});
            if self.chance(4) {
                resources["limits"]["example.com/gpu"] = "1".into();
            }
            json!({"name": format!("{prefix}{number}"), "image": "x", "resources": resources})
        };
        let count = if prefix == "app" { 1 } else { 2 };
        (0..count).map(container).collect()
    }

    fn init_containers(&mut self) -> Value {
        let mut containers = self.containers("init");
        (0..2).for_each(|at| containers[at]["restartPolicy"] = self.maybe(50, |_| "Always".into()));
        containers
    }

    fn toleration(&mut self) -> Value {
        let effect = self.pick(&["", "NoSchedule", "NoExecute"]);
        match self.below(3) {
            0 if !self.has_cordons => json!({"operator": "Exists", "effect": effect}),
            1 => json!({"key": self.pick(&["spot", "gpu"]), "value": self.pick(&["", "x"]), "effect": effect}),
            _ => json!({"key": self.pick(&["spot", "gpu"]), "operator": "Exists", "effect": effect}),
        }
    }

    fn node_term(&mut self) -> Value {
        let either = self.pick(&["In", "NotIn"]);
        let requirement = |g: &mut Self| match g.below(5) {
            0 => json!({"key": ZONE, "operator": either, "values": [g.pick(&["a", "b"]), g.pick(&["c", "d"])]}),
            1 => json!({"key": "disk", "operator": either, "values": [g.pick(&["ssd", "hdd"])]}),
            2 => json!({"key": g.pick(&["disk", "rack"]), "operator": g.pick(&["Exists", "DoesNotExist"])}),
            3 => json!({"key": "cores", "operator": g.pick(&["Gt", "Lt"]), "values": [g.pick(&["4", "8", "16"])]}),
            _ => json!({"key": HOSTNAME, "operator": either, "values": ["host-0", "host-2"]}),
        };
        match self.below(10) {
            0 => json!({}),
            1 | 2 => json!({"matchFields": [{"key": "metadata.name", "operator": either, "values": ["n1"]}]}),
            _ => json!({"matchExpressions": self.several(requirement)}),
        }
    }

    fn pod_term(&mut self, app: &str) -> Value {
        let other = format!("w{}", self.below(self.workloads));
        let selector = match self.below(20) {
            0 => Value::Null,
            1 => json!({}),
            2..8 => json!({"matchLabels": {"app": app}}),
            8..12 => json!({"matchLabels": {"app": other}}),
            12..15 => json!({"matchLabels": {"tier": self.pick(&["x", "y"])}}),
            _ => {
                json!({"matchExpressions": [{"key": "app", "operator": self.pick(&["In", "NotIn"]), "values": [app, other]}]})
            }
        };
        let by_app = selector["matchExpressions"].is_array();
        let mut term = json!({
            "topologyKey": self.pick(&[HOSTNAME, HOSTNAME, ZONE, ZONE, "rack"]), "labelSelector": selector,
            "namespaces": self.maybe(12, |g| json!([g.pick(&NAMESPACES)])),
            "namespaceSelector": self.maybe(25, |g| g.pick(&[json!({}), json!({"matchLabels": {"side": "back"}})])),
        });
        term[self.pick(&["matchLabelKeys", "mismatchLabelKeys"])] =
            self.maybe(if by_app { 30 } else { 0 }, |_| json!(["tier"]));
        term
    }

    fn spreads(&mut self, app: &str) -> Value {
        let keys = self.pick::<&[&str]>(&[&[ZONE], &[ZONE], &[HOSTNAME], &["rack"], &[ZONE, HOSTNAME]]);
        let spread = |key| {
            let is_required = self.chance(90);
            json!({
                "topologyKey": key, "maxSkew": self.pick(&[1, 1, 2]), "labelSelector": {"matchLabels": {"app": app}},
                "whenUnsatisfiable": if is_required { "DoNotSchedule" } else { "ScheduleAnyway" },
                "minDomains": self.maybe(if is_required { 20 } else { 0 }, |g| g.pick(&[2, 3, 4]).into()),
                "nodeAffinityPolicy": self.maybe(30, |g| g.pick(&["Honor", "Ignore"]).into()),
                "nodeTaintsPolicy": self.maybe(30, |g| g.pick(&["Honor", "Ignore"]).into()),
                "matchLabelKeys": self.maybe(20, |_| json!(["tier"])),
            })
        };
        keys.iter().map(spread).collect()
    }
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(map) => {
            map.into_iter().filter(|(_, v)| !v.is_null()).map(|(k, v)| (k, without_nulls(v))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}
