//! Machines to buy.

use plan::models::MemoryFiles;

use super::*;

const PRICES: &str = "\
type,arch,vcpu,memory_mib,gpus,allocatable_cpu,max_pods,usd_per_hour,taints,example.com/tier
arm.small,arm64,2,4096,,1900m,8,0.05,,
x86.small,x86_64,2,4096,,1900m,8,0.07,,gold
x86.large,amd64,8,16384,,7900m,50,0.30,,
gpu,amd64,8,16384,1,7900m,50,0.01,gpu=yes:NoSchedule,
rumoured,amd64,64,262144,,,,,,
";

fn catalogue(text: &str) -> Result<Catalogue, String> {
    Catalogue::load(&MemoryFiles::from([("prices.csv", text)]), "prices.csv".as_ref())
        .map_err(|error| error.to_string())
}

fn buying(objects: &[&str]) -> Imported {
    import_with(objects, &catalogue(PRICES).unwrap())
}

#[test]
fn selectors_and_tolerations_see_what_a_bought_node_would_have() {
    let bought = |pod: &str| buying(&[&deployment("web", 1, pod)]).planned("web");
    assert_eq!(bought("nodeSelector: {kubernetes.io/os: linux}"), "arm.small-1");
    assert_eq!(bought("nodeSelector: {kubernetes.io/arch: amd64}"), "x86.small-1");
    assert_eq!(bought("nodeSelector: {example.com/tier: gold}"), "x86.small-1");
    assert_eq!(bought(&requesting("cpu: 2")), "x86.large-1");
    assert_eq!(bought(&format!("tolerations: [{{operator: Exists}}], {}", requesting("nvidia.com/gpu: 1"))), "gpu-1");
    assert_eq!(buying(&[&deployment("web", 1, "")]).noted(Remark::UnpricedOffer), "rumoured");
}

#[test]
fn daemons_are_charged_to_new_nodes() {
    let daemon = controller(
        "DaemonSet",
        "agent",
        "",
        &format!("nodeSelector: {{kubernetes.io/arch: arm64}}, {}", requesting("cpu: 1")),
    );
    assert_eq!(buying(&[&daemon, &deployment("web", 1, &requesting("cpu: 1"))]).planned("web"), "x86.small-1");
}

#[test]
fn machines_are_bought_in_the_clusters_zones_and_nodes_are_priced_by_type() {
    let full =
        |zone| sized_node(zone, &format!("{ZONE}: {zone}, node.kubernetes.io/instance-type: x86.large"), "", "pods: 0");
    let imported = buying(&[&full("a"), &full("b"), &deployment("web", 1, &format!("nodeSelector: {{{ZONE}: b}}"))]);
    assert_eq!(imported.planned("web"), "arm.small-2");
    assert_eq!(imported.model.units.cost * i128::from(imported.model.pools.first().unwrap().cost), quantity("0.3"));
}

#[test]
fn machines_that_could_be_bought_do_not_count_against_a_spread_by_node() {
    let pod = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, labelSelector: {}}]";
    let imported = buying(&[&node("m", "", ""), &node("n", "", ""), &pods("web", &["m", "m", "n", "n", ""], pod)]);
    assert_eq!(imported.noted(Remark::BrokenRule), "");
    assert!(!imported.planned("web").contains('-'));
}

#[test]
fn manifests_alone_get_a_machine_type_to_edit() {
    let imported = import(&[&deployment("web", 1, "nodeSelector: {kubernetes.io/os: linux}")]);
    assert_eq!([imported.planned("web"), imported.noted(Remark::NoMachines)], ["node-1", "node"]);
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    let fault = |rows: &str| catalogue(&format!("type,cpu,memory,cost\n{rows}")).err().unwrap();
    assert!(fault("a,2,4096,1").starts_with("prices.csv:2: `4096` of memory needs a unit"));
    assert!(fault("a,2,4Gi,1\na,2,4Gi,2").starts_with("prices.csv:3: `a` is listed twice"));
    assert!(fault("a,2,4Gi,free").starts_with("prices.csv:2: `free` is no price"));
}
