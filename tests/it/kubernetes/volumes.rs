//! Persistent volumes.

use plan::models::MoveMethod;

use super::*;

/// A claim, and the volume that it is bound to.
fn bound(claim: &str, mode: &str, labels: &str, affinity: &str) -> String {
    let terms = format!("nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{affinity}]}}]}}}}");
    let spec = format!("spec: {{{}}}", if affinity.is_empty() { "" } else { &terms });
    object("PersistentVolumeClaim", claim, "", &format!("spec: {{accessModes: [{mode}], volumeName: pv-{claim}}}"))
        + &object("PersistentVolume", &format!("pv-{claim}"), &format!("labels: {{{labels}}}"), &spec)
}

fn in_zone(claim: &str, zone: &str) -> String {
    bound(claim, "ReadWriteOnce", "", &format!("{{key: {ZONE}, operator: In, values: [{zone}]}}"))
}

fn mounting(claim: &str) -> String {
    format!(
        "volumes: [{{name: token, projected: {{}}}}, {{name: data, persistentVolumeClaim: {{claimName: {claim}}}}}]"
    )
}

fn open(volume: &str) -> String {
    open_with(&zones(), volume)
}

fn open_with(fleet: &str, volume: &str) -> String {
    import(&[fleet, volume, &deployment("db", 1, &mounting("data"))]).open_nodes()
}

#[test]
fn a_bound_volume_limits_its_pod_by_affinity_and_by_zone_labels() {
    assert_eq!(open(&in_zone("data", "a")), "a1 a2");
    assert_eq!(open(&bound("data", "ReadWriteOnce", &format!("{ZONE}: b__c"), "")), "b1 c1");
    assert_eq!(open(&bound("data", "ReadWriteOnce", "failure-domain.beta.kubernetes.io/zone: c", "")), "c1");
}

#[test]
fn a_local_volume_pins_its_pod() {
    let local = bound("data", "ReadWriteOnce", "", "{key: kubernetes.io/hostname, operator: In, values: [a2]}");
    let imported = import(&[&zones(), &local, &pods("db", &["a2"], &mounting("data"))]);
    assert_eq!((open(&local), imported.with("drain: a2").verdict().status()), ("a2".into(), "infeasible"));
}

#[test]
fn a_pod_follows_another_to_the_zone_of_its_volume() {
    let workloads = [deployment("db", 1, &mounting("data")), deployment("web", 1, &affinity::near("db"))].concat();
    assert!(import(&[&zones(), &in_zone("data", "a"), &workloads]).planned("web").starts_with('a'));
}

#[test]
fn read_write_once_rules_out_two_copies_and_two_nodes() {
    let imported =
        |mode, nodes| import(&[&zones(), &bound("data", mode, "", ""), &pods("db", nodes, &mounting("data"))]);
    assert_eq!(imported("ReadWriteOnce", &["a1"]).role("db").move_method, MoveMethod::Restart);
    assert_eq!(imported("ReadWriteOnce", &["a1"]).with("drain: [a1, a2, b1]").planned("db"), "c1");
    assert_eq!(imported("ReadWriteOnce", &["a1", ""]).open_nodes(), "a1");
    assert_eq!(imported("ReadWriteMany", &["a1"]).role("db").move_method, MoveMethod::Replace);
    assert_eq!(imported("ReadWriteMany", &["a1", ""]).open_nodes(), "a1 a2 b1 c1");
}

#[test]
fn each_pod_of_a_stateful_set_has_its_own_volume() {
    let set = controller("StatefulSet", "db", "replicas: 2, volumeClaimTemplates: [{metadata: {name: data}}]", "");
    let first = owned("StatefulSet", "db", "db-0", "a1", &mounting("data-db-0"));
    let imported = import(&[&zones(), &set, &first, &in_zone("data-db-0", "a"), &in_zone("data-db-1", "c")]);
    assert_eq!([imported.open_nodes(), imported.with("drain: a1").planned("db")], ["c1", "a2"]);
    assert_eq!(imported.model.availability[0].floor.of(2), 1);
}

#[test]
fn an_unbound_claim_keeps_to_the_topologies_of_its_class() {
    let class = object(
        "StorageClass",
        "fast",
        "",
        &format!("allowedTopologies: [{{matchLabelExpressions: [{{key: {ZONE}, values: [b]}}]}}]"),
    );
    assert_eq!(open(&(class + &object("PersistentVolumeClaim", "data", "", "spec: {storageClassName: fast}"))), "b1");
}

#[test]
fn a_pod_whose_volume_is_not_in_the_input_keeps_to_its_zone() {
    let imported = import(&[&zones(), &pods("db", &["a1"], &mounting("data"))]);
    assert_eq!(
        [imported.with("drain: a1").planned("db"), imported.noted(Remark::UnknownVolume)],
        ["a2", "default/data"]
    );
}

#[test]
fn a_claim_for_one_pod_cannot_serve_two() {
    let two =
        import(&[&zones(), &bound("data", "ReadWriteOncePod", "", ""), &pods("db", &["a1", ""], &mounting("data"))]);
    assert_eq!([two.open_nodes(), two.noted(Remark::SinglePodClaim)], ["", "default/data"]);
}

#[test]
fn a_node_attaches_no_more_volumes_than_its_driver_allows() {
    let limit = |node, count| {
        object(
            "CSINode",
            node,
            "",
            &format!("spec: {{drivers: [{{name: disk.example, allocatable: {{count: {count}}}}}]}}"),
        )
    };
    let attached = |claim: &str, driver: &str| {
        bound(claim, "ReadWriteOnce", "", "").replace("spec: {}", &format!("spec: {{csi: {{driver: {driver}}}}}"))
    };
    let running = [("one", "a1"), ("two", "a2")]
        .map(|(it, node)| attached(it, "disk.example") + &pods(it, &[node], &mounting(it)));
    let fleet = [zones(), limit("a1", 1), limit("a2", 2), limit("b1", 0), running.concat()].concat();
    assert_eq!(open_with(&fleet, &attached("data", "disk.example")), "a2 c1");
    assert_eq!(open_with(&fleet, &attached("data", "nfs.example")), "a1 a2 b1 c1");
    let class = object("StorageClass", "fast", "", "provisioner: disk.example");
    let unbound = class + &object("PersistentVolumeClaim", "data", "", "spec: {storageClassName: fast}");
    assert_eq!(open_with(&fleet, &unbound), "a2 c1");
}
