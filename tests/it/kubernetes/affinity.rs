//! Pod affinity and anti-affinity.

use super::*;

/// `kind` is podAffinity or podAntiAffinity.
fn terms(kind: &str, terms: &str) -> String {
    format!("affinity: {{{kind}: {{requiredDuringSchedulingIgnoredDuringExecution: [{terms}]}}}}")
}

fn term(app: &str, key: &str, more: &str) -> String {
    format!("{{topologyKey: {key}, labelSelector: {{matchLabels: {{app: {app}}}}}, {more}}}")
}

pub fn near(app: &str) -> String {
    terms("podAffinity", &term(app, ZONE, ""))
}

fn apart(app: &str) -> String {
    terms("podAntiAffinity", &term(app, ZONE, ""))
}

#[test]
fn a_term_reads_its_own_namespace_unless_it_names_others() {
    let foreign = pods("db", &["b1"], "").replace("labels:", "namespace: data, labels:");
    let others = [pods("db", &["a1"], ""), foreign, object("Namespace", "data", "labels: {tier: back}", "")].concat();
    let open = |more| {
        import(&[&zones(), &others, &deployment("web", 1, &terms("podAffinity", &term("db", ZONE, more)))]).open_nodes()
    };
    assert_eq!(open(""), "a1 a2");
    assert_eq!(open("namespaces: [data]"), "b1");
    assert_eq!(open("namespaceSelector: {}"), "a1 a2 b1");
    assert_eq!(open("namespaceSelector: {matchLabels: {tier: back}}"), "b1");
    assert_eq!(open("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}"), "a1 a2");
}

#[test]
fn a_null_selector_matches_nothing_and_an_empty_one_all() {
    let open = |kind, selector| {
        let pod = terms(kind, &format!("{{topologyKey: {ZONE}, labelSelector: {selector}}}"));
        import(&[&zones(), &pods("db", &["b1"], ""), &deployment("web", 1, &pod)]).open_nodes()
    };
    assert_eq!([open("podAffinity", "null"), open("podAffinity", "{}")], ["", "b1"]);
    assert_eq!([open("podAntiAffinity", "null"), open("podAntiAffinity", "{}")], ["a1 a2 b1 c1", "a1 a2 c1"]);
}

#[test]
fn anti_affinity_binds_both_sides() {
    assert_eq!(
        import(&[&zones(), &pods("db", &["a1"], ""), &deployment("web", 1, &apart("db"))]).open_nodes(),
        "b1 c1"
    );
    assert_eq!(
        import(&[&zones(), &pods("db", &["a1"], &apart("web")), &deployment("web", 1, "")]).open_nodes(),
        "b1 c1"
    );
    assert_eq!(import(&[&zones(), &pods("db", &["a1", "b1", ""], &apart("db"))]).open_nodes(), "c1");
}

#[test]
fn pods_that_are_only_matched_may_share_a_domain() {
    assert_eq!(
        import(&[&zones(), &pods("db", &["a1"], &apart("web")), &pods("web", &["b1", ""], "")]).open_nodes(),
        "b1 c1"
    );
}

#[test]
fn a_node_without_the_key_fails_affinity_and_passes_anti_affinity() {
    let nodes = [zones(), node("nowhere", "", "")].concat();
    assert_eq!(
        import(&[&nodes, &pods("db", &["b1", "nowhere"], ""), &deployment("web", 1, &near("db"))]).open_nodes(),
        "b1"
    );
    assert_eq!(import(&[&nodes, &pods("db", &["a1", "nowhere", ""], &apart("db"))]).open_nodes(), "b1 c1 nowhere");
    assert_eq!(import(&[&node("n", "", ""), &pods("db", &["n", ""], &apart("db"))]).open_nodes(), "n");
}

#[test]
fn the_first_pod_that_matches_its_own_terms_may_start() {
    assert_eq!(import(&[&zones(), &deployment("web", 1, &near("web"))]).open_nodes(), "a1 a2 b1 c1");
    assert_eq!(import(&[&zones(), &pods("web", &["a1", ""], &near("web"))]).open_nodes(), "a1 a2");
    assert_eq!(import(&[&zones(), &pods("web", &["a1", "c1", ""], &near("web"))]).open_nodes(), "a1 a2 c1");
    assert_eq!(import(&[&zones(), &deployment("web", 1, &near("db"))]).open_nodes(), "");
}

#[test]
fn one_pod_must_match_all_affinity_terms() {
    let both = terms("podAffinity", &[term("db", ZONE, ""), term("cache", ZONE, "")].join(", "));
    let others = [pods("db", &["a1"], ""), pods("cache", &["a1"], "")].concat();
    assert_eq!(import(&[&zones(), &others, &deployment("web", 1, &both)]).open_nodes(), "");
}

#[test]
fn any_of_the_matching_workloads_will_do() {
    let either = format!(
        "{{topologyKey: {ZONE}, labelSelector: {{matchExpressions: [{{key: app, operator: In, values: [db, cache]}}]}}}}"
    );
    let others = [pods("db", &["b1"], ""), pods("cache", &["c1"], "")].concat();
    assert_eq!(
        import(&[&zones(), &others, &deployment("web", 1, &terms("podAffinity", &either))]).open_nodes(),
        "b1 c1"
    );
}

#[test]
fn daemons_attract_and_repel() {
    let daemon = |more: &str| {
        controller("DaemonSet", "agent", "", &format!("nodeSelector: {{kubernetes.io/hostname: a1}}, {more}"))
    };
    assert_eq!(import(&[&zones(), &daemon(""), &deployment("web", 1, &near("agent"))]).open_nodes(), "a1 a2");
    assert_eq!(import(&[&zones(), &daemon(""), &deployment("web", 1, &apart("agent"))]).open_nodes(), "b1 c1");
    assert_eq!(import(&[&zones(), &daemon(&apart("web")), &deployment("web", 1, "")]).open_nodes(), "b1 c1");
}

#[test]
fn what_is_broken_today_may_stay_but_not_get_worse() {
    let crowded = import(&[&zones(), &pods("db", &["a1", "a2"], &apart("db"))]);
    assert!(crowded.is_settled());
    assert_eq!(crowded.noted(Remark::BrokenRule), format!("default/db (anti-affinity by {ZONE})"));
    assert_eq!(crowded.with("drain: [a1, a2]").planned("db"), "b1 c1");
    assert_eq!(import(&[&zones(), &pods("db", &["a1", "a2", "b1", ""], &apart("db"))]).open_nodes(), "c1");

    let db = pods("db", &["b1"], "");
    assert!(import(&[&zones(), &db, &pods("web", &["a1"], &near("db"))]).is_settled());
    assert_eq!(import(&[&zones(), &db, &pods("web", &["a1", ""], &near("db"))]).open_nodes(), "b1");
}

#[test]
fn what_is_broken_among_many_pods_cannot_get_worse_either() {
    let labels = |name: &str| format!("{ZONE}: {}", &name[..1]);
    let nodes = ["a1", "a2", "b1", "c1"].map(|name| sized_node(name, &labels(name), "", "pods: 999")).concat();
    let many = |app, on: &[&str], spec: &str| pods(app, &[&[on[0]; 201], &on[1..]].concat(), spec);
    for (key, beside_a1, away_from_a1) in [(ZONE, "a1 a2", "b1 c1"), ("kubernetes.io/hostname", "a1", "a2 b1 c1")] {
        let [near, apart] = ["podAffinity", "podAntiAffinity"].map(|kind| terms(kind, &term("db", key, "")));
        let open = |objects: &str| import(&[&nodes, objects]).open_nodes();
        assert_eq!(open(&many("db", &["a1", ""], &apart)), away_from_a1);
        assert_eq!(open(&(many("db", &["a1"], "") + &many("web", &["a1", ""], &apart))), away_from_a1);
        assert_eq!(open(&(many("db", &["a1"], "") + &many("web", &["c1", ""], &near))), beside_a1);
        assert_eq!(open(&many("db", &["a1", "c1", ""], &near)), format!("{beside_a1} c1"));
        let spread = format!("topologySpreadConstraints: [{}]", term("db", key, "maxSkew: 1, minDomains: 9"));
        assert_eq!(open(&many("db", &["a1", ""], &spread)), away_from_a1);
        assert!(import(&[&nodes, &many("db", &["a1"], &apart)]).is_settled());
    }
}
