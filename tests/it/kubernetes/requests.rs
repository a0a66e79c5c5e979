//! What a pod is charged.

use super::*;

const SIDECAR: &str = "{name: side, restartPolicy: Always, resources: {requests: {cpu: 1}}}";
const INIT: &str = "{name: init, resources: {requests: {cpu: 3}}}";

fn need(pod: &str, resource: &str, others: &str) -> Number {
    import(&[&node("n", "", ""), &deployment("web", 1, pod), others]).need("web", resource)
}

fn cpu(pod: &str) -> Number {
    need(pod, "cpu", "")
}

#[test]
fn an_init_container_runs_beside_the_sidecars_before_it() {
    let app = requesting("cpu: 1");
    assert_eq!(cpu(&format!("{app}, initContainers: [{SIDECAR}, {INIT}]")), quantity("4"));
    assert_eq!(cpu(&format!("{app}, initContainers: [{INIT}, {SIDECAR}]")), quantity("3"));
    assert_eq!(cpu(&format!("{}, initContainers: [{INIT}, {SIDECAR}]", requesting("cpu: 5"))), quantity("6"));
}

#[test]
fn each_resource_has_its_own_maximum() {
    let pod = format!("{}, initContainers: [{INIT}]", requesting("cpu: 1, memory: 1Gi"));
    assert_eq!((cpu(&pod), need(&pod, "memory", "")), (quantity("3"), quantity("1Gi")));
}

#[test]
fn pod_level_requests_replace_their_keys_and_overhead_comes_last() {
    let pod =
        format!("{}, resources: {{requests: {{cpu: 2}}}}, overhead: {{cpu: 250m}}", requesting("cpu: 1, memory: 1Gi"));
    assert_eq!((cpu(&pod), need(&pod, "memory", "")), (quantity("2.25"), quantity("1Gi")));
}

#[test]
fn a_pod_level_limit_is_the_request_only_where_containers_ask_for_nothing() {
    let pod = format!("{}, resources: {{limits: {{cpu: 4, memory: 2Gi}}}}", requesting("cpu: 1"));
    assert_eq!((cpu(&pod), need(&pod, "memory", "")), (quantity("1"), quantity("2Gi")));
}

#[test]
fn a_limit_without_a_request_is_the_request_but_zero_stays_zero() {
    assert_eq!(cpu("containers: [{resources: {limits: {cpu: 2}}}]"), quantity("2"));
    assert_eq!(cpu("containers: [{resources: {limits: {cpu: 2}, requests: {cpu: 0}}}]"), quantity("0"));
}

#[test]
fn a_limit_range_fills_in_what_a_container_leaves_out() {
    let range = |namespace: &str, limit: &str| {
        let spec = format!("spec: {{limits: [{{type: Container, {limit}}}]}}");
        object("LimitRange", "usual", &format!("namespace: {namespace}"), &spec)
    };
    let both = range("default", "default: {cpu: 2}, defaultRequest: {cpu: 1}");
    assert_eq!(need("containers: [{name: a}, {name: b}]", "cpu", &both), quantity("2"));
    assert_eq!(need("containers: [{resources: {limits: {cpu: 3}}}]", "cpu", &both), quantity("3"));
    assert_eq!(need(&requesting("cpu: 0"), "cpu", &both), quantity("0"));
    assert_eq!(need("containers: [{name: a}]", "cpu", &range("default", "max: {cpu: 4}")), quantity("4"));
    assert_eq!(need("containers: [{name: a}]", "cpu", &range("other", "max: {cpu: 4}")), quantity("0"));
}

#[test]
fn a_runtime_class_adds_its_overhead_and_its_nodes() {
    let class =
        object("RuntimeClass", "kata", "", "overhead: {podFixed: {cpu: 1}}, scheduling: {nodeSelector: {vm: kata}}");
    let web = deployment("web", 1, &format!("runtimeClassName: kata, {}", requesting("cpu: 1")));
    let imported = import(&[&node("plain", "", ""), &node("nested", "vm: kata", ""), &web, &class]);
    assert_eq!((imported.need("web", "cpu"), imported.open_nodes()), (quantity("2"), "nested".into()));
    assert_eq!(import(&[&node("plain", "", ""), &web]).noted(Remark::UnknownClass), "default/web");
}

#[test]
fn live_pods_are_preferred_to_their_template() {
    let injected = pods("web", &["n"], &requesting("cpu: 1500m"));
    let imported = import(&[&node("n", "", ""), &deployment("web", 3, &requesting("cpu: 1")), &injected]);
    assert_eq!((imported.model.roles.len(), imported.role("web").replicas.max), (1, 3));
    assert_eq!(imported.need("web", "cpu"), quantity("1.5"));
}

#[test]
fn a_pod_that_is_being_resized_holds_the_larger_request() {
    let status = "phase: Running, containerStatuses: [{name: app, resources: {requests: {cpu: 3}}}]";
    let pod = pods("web", &["n"], &requesting("cpu: 1")).replace("phase: Running", status);
    assert_eq!(import(&[&node("n", "", ""), &pod]).need("web", "cpu"), quantity("3"));
}

#[test]
fn quantities_are_exact_and_round_up() {
    let memory = |text: &str| need(&requesting(&format!("memory: {text}")), "memory", "");
    assert_eq!([memory("2.85Gi"), memory("3060164198400m")], [quantity("3060164199"); 2]);
    assert_eq!([memory("129e6"), memory("'129e6'"), memory("129M"), memory("129000k")], [quantity("129000000"); 4]);
    assert_eq!(
        [memory("1E"), memory("'1E3'"), memory("1Ei")],
        [1_000_000_000_000_000_000, 1000, 1 << 60].map(Number::from)
    );
    assert_eq!(
        [memory("1T"), memory("1P"), memory("1Ki"), memory("1Ti")],
        ["1e12", "1e15", "1024", "1024Gi"].map(quantity)
    );
    let cpu = |text: &str| cpu(&requesting(&format!("cpu: {text}")));
    assert_eq!([cpu("1n"), cpu("1500u"), cpu("0.1"), cpu("250000000n")], ["1m", "2m", "100m", "250m"].map(quantity));
}
