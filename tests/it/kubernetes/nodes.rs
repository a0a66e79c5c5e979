//! Which nodes admit a pod: room, cordons, taints, node affinity and host ports.

use super::*;

#[test]
fn every_pod_that_has_not_ended_takes_one_of_the_nodes_pods() {
    let node = sized_node("n", "", "", "cpu: 8, pods: 3");
    let ended = pods("batch", &["n"; 5], "").replace("Running", "Succeeded");
    let failed = pods("crash", &["n"], "").replace("Running", "Failed");
    assert_eq!(import(&[&node, &ended, &failed, &pods("web", &["n", "n", ""], "")]).open_nodes(), "n");
    assert_eq!(import(&[&node, &ended, &pods("web", &["n", "n", "n", ""], "")]).open_nodes(), "");
}

#[test]
fn allocatable_counts_and_not_capacity() {
    let node = node("n", "", "").replace("status: {", "status: {capacity: {cpu: 16, pods: 110}, ");
    assert_eq!(import(&[&node, &deployment("web", 1, &requesting("cpu: 9"))]).open_nodes(), "");
}

#[test]
fn an_overloaded_node_takes_only_pods_that_ask_for_none_of_that_resource() {
    let full = [node("n", "", ""), pods("big", &["n"], &requesting("cpu: 9"))].concat();
    assert!(import(&[&full]).is_settled());
    assert_eq!(import(&[&full]).noted(Remark::Overloaded), "n (cpu)");
    assert_eq!(import(&[&full, &deployment("web", 1, &requesting("cpu: 0, example.com/fpga: 0"))]).open_nodes(), "n");
    assert_eq!(import(&[&full, &deployment("web", 1, &requesting("cpu: 1m"))]).open_nodes(), "");
}

#[test]
fn a_resource_that_no_node_has_makes_no_room() {
    assert_eq!(import(&[&zones(), &deployment("web", 1, &requesting("example.com/fpga: 1"))]).open_nodes(), "");
}

#[test]
fn unschedulable_is_a_cordon() {
    let cordoned =
        node("old", "", "unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]");
    let imported = import(&[&cordoned, &node("new", "", ""), &pods("web", &["old", ""], "")]);
    assert_eq!((imported.open_nodes(), imported.planned("web")), ("new".into(), "new old".into()));
}

#[test]
fn a_node_that_is_not_ready_is_down() {
    let lost = node("lost", "", "").replace("status: {", "status: {conditions: [{type: Ready, status: Unknown}], ");
    let bare = object("Pod", "debug", "", "spec: {nodeName: lost}");
    let imported = import(&[&lost, &node("n", "", ""), &pods("web", &["lost"], ""), &bare]);
    assert_eq!((imported.planned("web"), imported.noted(Remark::LostPod)), ("n".into(), "default/debug".into()));
}

fn tainted() -> String {
    let taint = |name, taint: &str| node(name, "", &format!("taints: [{taint}]"));
    [
        taint("evict", "{key: gpu, value: a, effect: NoExecute}"),
        taint("keep", "{key: gpu, value: b, effect: NoSchedule}"),
        taint("soft", "{key: gpu, effect: PreferNoSchedule}"),
        taint("two", "{key: gpu, value: b, effect: NoSchedule}, {key: spot, effect: NoSchedule}"),
    ]
    .concat()
}

#[test]
fn every_taint_must_be_tolerated() {
    let open = |tolerations| {
        import(&[&tainted(), &deployment("web", 1, &format!("tolerations: [{tolerations}]"))]).open_nodes()
    };
    assert_eq!(open(""), "soft");
    assert_eq!(open("{key: gpu, value: b}"), "keep soft");
    assert_eq!(open("{key: gpu, operator: Exists}"), "evict keep soft");
    assert_eq!(open("{key: gpu, operator: Exists, effect: NoExecute}"), "evict soft");
    assert_eq!(open("{key: gpu, operator: Exists, effect: NoExecute, tolerationSeconds: 60}"), "soft");
    assert_eq!(open("{operator: Exists, effect: NoSchedule}"), "keep soft two");
    assert_eq!(open("{operator: Exists}"), "evict keep soft two");
}

#[test]
fn only_no_execute_evicts() {
    let kept = import(&[&tainted(), &pods("web", &["keep"], "")]);
    assert!(kept.is_settled());
    assert_eq!(kept.noted(Remark::Stray), "default/web on keep");
    assert_eq!(kept.with("drain: keep").planned("web@keep"), "soft");
    assert_eq!(import(&[&tainted(), &pods("web", &["keep", ""], "")]).open_nodes(), "soft");
    assert_eq!(import(&[&tainted(), &pods("web", &["evict"], "")]).planned("web"), "soft");
}

fn labelled() -> String {
    [node("bare", "", ""), node("hdd", "disk: hdd, cores: '4'", ""), node("ssd", "disk: ssd, cores: '16', pool: x", "")]
        .concat()
}

fn required(terms: &str) -> String {
    format!(
        "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{terms}]}}}}}}"
    )
}

fn open(pod: &str) -> String {
    import(&[&labelled(), &deployment("web", 1, pod)]).open_nodes()
}

#[test]
fn each_operator_of_node_affinity() {
    let open = |expressions| open(&required(&format!("{{matchExpressions: [{expressions}]}}")));
    assert_eq!(open("{key: disk, operator: In, values: [ssd, nvme]}"), "ssd");
    assert_eq!(open("{key: disk, operator: NotIn, values: [ssd]}"), "bare hdd");
    assert_eq!(open("{key: disk, operator: Exists}"), "hdd ssd");
    assert_eq!(open("{key: disk, operator: DoesNotExist}"), "bare");
    assert_eq!(open("{key: disk, operator: Exists}, {key: disk, operator: NotIn, values: [ssd]}"), "hdd");
    assert_eq!(open("{key: cores, operator: Gt, values: ['4']}"), "ssd");
    assert_eq!(open("{key: cores, operator: Lt, values: ['16']}"), "hdd");
    assert_eq!(open("{key: unheard-of, operator: NotIn, values: [x]}"), "bare hdd ssd");
    assert_eq!(open("{key: unheard-of, operator: Exists}"), "");
    assert_eq!(open("{key: kubernetes.io/hostname, operator: In, values: [hdd]}"), "hdd");
    assert_eq!(open("{key: pool, operator: In, values: [x]}"), "ssd");
}

#[test]
fn terms_are_alternatives_and_the_node_selector_holds_too() {
    let terms = required(
        "{matchFields: [{key: metadata.name, operator: In, values: [bare]}]}, {}, {matchExpressions: [{key: disk, operator: In, values: [ssd]}]}",
    );
    assert_eq!(open(&terms), "bare ssd");
    assert_eq!(open(&format!("{terms}, nodeSelector: {{disk: ssd}}")), "ssd");
    assert_eq!(open(&required("{matchFields: [{key: metadata.name, operator: NotIn, values: [bare]}]}")), "hdd ssd");
    assert_eq!(open(&required("{}")), "");
}

#[test]
fn a_pod_stays_on_a_node_whose_labels_have_changed() {
    let imported = import(&[&labelled(), &pods("web", &["hdd"], "nodeSelector: {disk: ssd}")]);
    assert!(imported.is_settled());
    assert_eq!(import(&[&labelled(), &pods("web", &["hdd", ""], "nodeSelector: {disk: ssd}")]).open_nodes(), "ssd");
}

#[test]
fn a_preference_for_nodes_breaks_ties() {
    let term = "{weight: 5, preference: {matchExpressions: [{key: disk, operator: In, values: [hdd]}]}}";
    let pod = format!("affinity: {{nodeAffinity: {{preferredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}");
    assert_eq!(import(&[&labelled(), &deployment("web", 1, &pod)]).planned("web"), "hdd");
}

fn port(port: &str) -> String {
    format!("containers: [{{ports: [{{containerPort: 80, {port}}}]}}]")
}

#[test]
fn host_ports_clash_on_the_same_or_a_wildcard_address() {
    let fits = |running: &str, new: &str| {
        import(&[&node("n", "", ""), &pods("old", &["n"], running), &deployment("new", 1, new)]).open_nodes() == "n"
    };
    let (any, first) = (port("hostPort: 80"), port("hostPort: 80, hostIP: 10.0.0.1"));
    assert!(!fits(&any, &any) && !fits(&any, &first) && !fits(&first, &first));
    assert!(!fits(&first, &port("hostPort: 80, hostIP: 0.0.0.0, protocol: TCP")));
    assert!(fits(&first, &port("hostPort: 80, hostIP: 10.0.0.2")));
    assert!(
        fits(&any, &port("hostPort: 80, protocol: UDP")) && fits(&any, &port("hostPort: 81")) && fits(&any, &port(""))
    );
    assert!(!fits(&any, &format!("hostNetwork: true, {}", port(""))));
    assert!(!fits(&any, "initContainers: [{restartPolicy: Always, ports: [{hostPort: 80}]}]"));
    assert!(fits(&any, "initContainers: [{ports: [{hostPort: 80}]}]"));
}

#[test]
fn a_daemons_port_is_taken_on_its_nodes() {
    let daemon =
        controller("DaemonSet", "proxy", "", &format!("nodeSelector: {{disk: ssd}}, {}", port("hostPort: 80")));
    assert_eq!(import(&[&labelled(), &daemon, &deployment("web", 1, &port("hostPort: 80"))]).open_nodes(), "bare hdd");
}

#[test]
fn a_daemon_is_charged_to_nodes_that_match_either_term() {
    let terms = required(
        "{matchExpressions: [{key: disk, operator: In, values: [ssd]}]}, {matchExpressions: [{key: disk, operator: DoesNotExist}]}",
    );
    assert_eq!(import(&[&labelled(), &controller("DaemonSet", "agent", "", &terms)]).charged("agent"), "bare ssd");
}
