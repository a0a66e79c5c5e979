//! Topology spread constraints.

use super::*;

fn spread(more: &str) -> String {
    let selector = "labelSelector: {matchLabels: {app: web}}";
    format!("topologySpreadConstraints: [{{maxSkew: 1, topologyKey: {ZONE}, {selector}, {more}}}]")
}

/// Where one more pod may go.
fn open(nodes: &str, running: &[&str], pod: &str) -> String {
    import(&[nodes, &pods("web", &[running, &[""]].concat(), pod)]).open_nodes()
}

#[test]
fn a_pod_goes_to_an_emptiest_domain() {
    assert_eq!(open(&zones(), &["a1", "b1"], &spread("whenUnsatisfiable: DoNotSchedule")), "c1");
    assert_eq!(open(&zones(), &["a1", "b1"], &spread("whenUnsatisfiable: ScheduleAnyway")), "a1 a2 b1 c1");
    assert_eq!(open(&[zones(), node("nowhere", "", "")].concat(), &[], &spread("")), "a1 a2 b1 c1");
}

#[test]
fn pods_that_terminate_or_are_in_another_namespace_do_not_count() {
    let foreign = pods("web", &["c1"], "").replace("labels:", "namespace: other, labels:");
    let leaving = terminating(&owned("Deployment", "web", "old", "c1", &spread("")));
    assert_eq!(open(&[zones(), foreign, leaving].concat(), &["a1", "b1"], &spread("")), "c1");
}

#[test]
fn node_affinity_is_honoured_unless_it_is_ignored() {
    let nodes = [node("a", &format!("{ZONE}: a, disk: ssd"), ""), node("b", &format!("{ZONE}: b"), "")].concat();
    let pod = |policy| format!("nodeSelector: {{disk: ssd}}, {}", spread(policy));
    assert_eq!(open(&nodes, &["a"], &pod("")), "a");
    assert_eq!(open(&nodes, &["a"], &pod("nodeAffinityPolicy: Ignore")), "");
}

#[test]
fn tainted_cordoned_and_failed_nodes_still_form_domains() {
    let nodes = |spec| [node("a", &format!("{ZONE}: a"), ""), node("b", &format!("{ZONE}: b"), spec)];
    let tainted = nodes("taints: [{key: x, effect: NoSchedule}]").concat();
    let [ready, other] = nodes("");
    let failed = ready + &other.replace("status: {", "status: {conditions: [{type: Ready, status: 'False'}], ");
    for closed in [&tainted, &nodes("unschedulable: true").concat(), &failed] {
        assert_eq!(open(closed, &["a"], &spread("")), "");
    }
    assert_eq!(open(&tainted, &["a"], &spread("nodeTaintsPolicy: Honor")), "a");
}

#[test]
fn under_min_domains_the_minimum_is_zero() {
    assert_eq!(open(&zones(), &["a1", "b1", "c1"], &spread("minDomains: 3")), "a1 a2 b1 c1");
    assert_eq!(open(&zones(), &["a1", "b1", "c1"], &spread("minDomains: 4")), "");
    assert_eq!(open(&zones(), &["a1", "a1", "b1"], &spread("minDomains: 4")), "c1");
}

#[test]
fn match_label_keys_keep_revisions_apart() {
    let pod = spread("matchLabelKeys: [revision]");
    let revision = |name: &str, nodes| {
        pods("web", nodes, &pod)
            .replace("name: web-", &format!("name: {name}-"))
            .replace("{app: web}, owner", &format!("{{app: web, revision: {name}}}, owner"))
    };
    assert_eq!(
        import(&[&zones(), &revision("old", &["a1", "b1"]), &revision("new", &["c1", ""])]).open_nodes(),
        "a1 a2 b1"
    );
}

#[test]
fn an_uneven_spread_may_stay_but_no_domain_gets_worse() {
    let running = ["a1", "a1", "a1", "a2", "b1", "b1"];
    let imported = import(&[&zones(), &pods("web", &running, &spread(""))]);
    assert!(imported.is_settled());
    assert_eq!(imported.noted(Remark::BrokenRule), format!("default/web (spread by {ZONE})"));
    assert_eq!(open(&zones(), &running, &spread("")), "c1");
    assert_eq!(imported.with("minimize: penalty").planned("web").matches('a').count(), 2);
}
