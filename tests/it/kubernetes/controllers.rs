//! Which pods count, how they move, and how many must stay up.

use plan::models::MoveMethod;

use super::*;

#[test]
fn pods_are_gathered_under_their_deployment() {
    let set = object(
        "ReplicaSet",
        "web-5d",
        "ownerReferences: [{kind: Deployment, name: web, controller: true}]",
        "spec: {replicas: 2}",
    );
    let pod =
        |name| owned("ReplicaSet", "web-5d", name, "a1", "").replace("labels: {", "labels: {pod-template-hash: 5d, ");
    for owners in [String::new(), set + &deployment("web", 2, "")] {
        let imported = import(&[&zones(), &owners, &pod("web-5d-x"), &pod("web-5d-y")]);
        assert_eq!((imported.model.roles.len(), imported.planned("web")), (1, "a1 a1".into()));
        assert!(imported.is_settled());
    }
}

#[test]
fn pending_pods_and_missing_replicas_are_demand() {
    let imported = import(&[&zones(), &deployment("web", 4, ""), &pods("web", &["a1", ""], "")]);
    assert_eq!((imported.role("web").replicas.max, imported.role("web").current.len()), (4, 1));
}

#[test]
fn a_job_is_demand_until_it_has_run() {
    let job = controller("Job", "batch", "parallelism: 3, completions: 2", "");
    assert_eq!(import(&[&zones(), &job]).role("batch").replicas.max, 2);
    let done =
        job.replace("spec: {template", "status: {conditions: [{type: Complete, status: 'True'}]}, spec: {template");
    assert!(import(&[&zones(), &done]).model.roles.is_empty());
}

#[test]
fn a_terminating_pod_keeps_its_room_and_is_not_placed_again() {
    let leaving = terminating(&pods("old", &["n"], &requesting("cpu: 6")));
    let nodes = [node("m", "", ""), node("n", "", "")].concat();
    let imported = import(&[&nodes, &leaving, &deployment("web", 1, &requesting("cpu: 3"))]);
    assert_eq!((imported.model.roles.len(), imported.open_nodes()), (1, "m".into()));
}

#[test]
fn static_pods_and_pods_without_a_controller_never_move() {
    let bare = object("Pod", "debug", "", "spec: {nodeName: a1}, status: {phase: Running}");
    let imported = import(&[&zones(), &bare, &owned("Node", "b1", "etcd-b1", "b1", "")]);
    assert_eq!([imported.role("debug").move_method, imported.role("etcd").move_method], [MoveMethod::Never; 2]);
    assert_eq!(imported.with("drain: a1").verdict().status(), "infeasible");
}

#[test]
fn a_static_pod_on_every_node_comes_and_goes_with_its_node() {
    let proxies = ["a1", "a2", "b1", "c1"].map(|node| owned("Node", node, &format!("proxy-{node}"), node, "")).concat();
    let imported = import(&[&zones(), &proxies, &pods("web", &["a1"], "")]);
    assert_eq!(imported.charged("proxy"), "a1 a2 b1 c1");
    assert_eq!(imported.with("drain: [a1, a2, b1]").planned("web"), "c1");
}

#[test]
fn a_daemon_is_charged_once_at_the_size_of_each_live_pod() {
    let live =
        |node, cpu| owned("DaemonSet", "agent", &format!("agent-{node}"), node, &requesting(&format!("cpu: {cpu}")));
    let set = controller("DaemonSet", "agent", "", &requesting("cpu: 1"));
    let imported = import(&[
        &zones(),
        &set,
        &live("a1", 2),
        &live("a2", 2),
        &live("b1", 3),
        &deployment("web", 1, &requesting("cpu: 6")),
    ]);
    assert_eq!([imported.charged("agent"), imported.charged("agent+2")], ["a1 a2 c1", "b1"]);
    assert_eq!(imported.open_nodes(), "a1 a2 c1");
    assert_eq!(import(&[&zones(), &live("a1", 2), &live("b1", 2)]).charged("agent"), "a1 b1");
}

#[test]
fn a_daemon_has_the_automatic_tolerations() {
    let tainted = |name, key| node(name, "", &format!("taints: [{{key: {key}, effect: NoSchedule}}]"));
    let nodes = [
        tainted("cordoned", "node.kubernetes.io/unschedulable"),
        tainted("full", "node.kubernetes.io/disk-pressure"),
        tainted("gpu", "gpu"),
        tainted("offline", "node.kubernetes.io/network-unavailable"),
    ];
    let charged = |pod| import(&[&nodes.concat(), &controller("DaemonSet", "agent", "", pod)]).charged("agent");
    assert_eq!([charged(""), charged("hostNetwork: true")], ["cordoned full", "cordoned full offline"]);
}

fn floor(workload: &str) -> (MoveMethod, u32) {
    let imported = import(&[&zones(), workload]);
    let role = imported.role("web");
    (role.move_method, role.floor(role.replicas.max))
}

fn rolling(replicas: u32, update: &str) -> String {
    controller("Deployment", "web", &format!("replicas: {replicas}, strategy: {{rollingUpdate: {{{update}}}}}"), "")
}

#[test]
fn a_deployments_max_unavailable_rounds_down_and_its_max_surge_up() {
    assert_eq!(floor(&rolling(1, "maxUnavailable: 50%")), (MoveMethod::Replace, 1));
    assert_eq!(floor(&rolling(10, "")), (MoveMethod::Replace, 8));
    assert_eq!(floor(&rolling(3, "maxSurge: 1%, maxUnavailable: 0")), (MoveMethod::Replace, 3));
    assert_eq!(floor(&rolling(5, "maxSurge: 0, maxUnavailable: 2")), (MoveMethod::Restart, 3));
    assert_eq!(floor(&rolling(3, "maxSurge: 0%, maxUnavailable: 10%")), (MoveMethod::Restart, 2));
    assert_eq!(
        floor(&controller("Deployment", "web", "replicas: 3, strategy: {type: Recreate}", "")),
        (MoveMethod::Restart, 0)
    );
}

#[test]
fn a_stateful_set_never_runs_two_copies() {
    assert_eq!(floor(&controller("StatefulSet", "web", "replicas: 3", "")), (MoveMethod::Restart, 2));
}

fn budget(limit: &str) -> String {
    object("PodDisruptionBudget", "web", "", &format!("spec: {{selector: {{matchLabels: {{app: web}}}}, {limit}}}"))
}

#[test]
fn both_percentages_of_a_budget_round_up() {
    let floor = |replicas, limit| {
        import(&[&zones(), &deployment("web", replicas, ""), &budget(limit)]).model.availability[0].floor.of(replicas)
    };
    assert_eq!(
        [floor(1, "maxUnavailable: 50%"), floor(7, "maxUnavailable: 50%"), floor(7, "maxUnavailable: 1")],
        [0, 3, 6]
    );
    assert_eq!([floor(1, "minAvailable: 50%"), floor(7, "minAvailable: 50%"), floor(7, "minAvailable: 2")], [1, 4, 2]);
}

#[test]
fn a_budget_can_block_a_drain() {
    let only = owned("StatefulSet", "web", "web-0", "a1", "");
    assert_eq!(import(&[&zones(), &only]).with("drain: a1").verdict().status(), "optimal");
    assert_eq!(
        import(&[&zones(), &only, &budget("minAvailable: 1")]).with("drain: a1").verdict().status(),
        "unreachable"
    );
}

#[test]
fn what_is_not_modelled_is_listed() {
    let custom = object("Prometheus", "main", "", "spec: {replicas: many}").replace("v1", "monitoring.coreos.com/v1");
    let namesake = object("Node", "disk", "", "spec: {taints: 3}").replace("v1", "longhorn.io/v1beta2");
    let others = ["ResourceQuota", "CronJob", "HorizontalPodAutoscaler", "Service"]
        .map(|kind| object(kind, "x", "", ""))
        .concat();
    let special = deployment(
        "ml",
        1,
        "resourceClaims: [{name: gpu}], priorityClassName: system-cluster-critical, schedulerName: own",
    );
    let imported = import(&[&zones(), &custom, &namesake, &others, &special, &deployment("web", 1, "")]);
    let expected = [
        (Remark::CustomResource, "Node default/disk, Prometheus default/main"),
        (Remark::Quota, "ResourceQuota default/x"),
        (Remark::CronJob, "CronJob default/x"),
        (Remark::Autoscaler, "HorizontalPodAutoscaler default/x"),
        (Remark::Irrelevant, "Service (1)"),
        (Remark::ResourceClaims, "default/ml"),
        (Remark::Preemption, "default/ml"),
        (Remark::OtherScheduler, "default/ml"),
    ];
    for (remark, subjects) in expected {
        assert_eq!(imported.noted(remark), subjects);
    }
    assert!(imported.import.spec.contains("#   Prometheus default/main\n"));
}
