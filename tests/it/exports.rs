//! `plan export --as ansible|kubernetes|csv`. tests/tools/run and tests/scheduler/run give them to the real tools.

use std::process::Command;

use crate::support::{run, run_with_input};

fn export(spec: &str, kind: &str) -> String {
    let run = run_with_input(&["export", "-", "--as", kind], spec);
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.stdout
}

#[test]
fn csv_has_a_row_for_each_replica_and_no_formula() {
    let spec =
        "{machines: {a: {labels: {role: x}}, b: }, roles: {=web: {replicas: 2, where: a}}, current: {=web: [b]}}";
    let expected = "\
\"role\",\"replica\",\"machine\",\"previous\",\"pool\",\"labels.role\"
\"'=web\",1,\"a\",\"b\",\"a\",\"x\"
\"'=web\",2,\"a\",,\"a\",\"x\"
";
    assert_eq!(export(spec, "csv"), expected);
}

#[test]
fn an_inventory_keeps_names_apart_and_text_from_being_a_template() {
    insta::assert_snapshot!(export(include_str!("../tools/fleet.yaml"), "ansible"));
}

const CLUSTER: &str = "
machines:
  old: {resources: {cpu: 4}}
  \"it's $(kept)\": {resources: {cpu: 1}}
  large: {count: any, resources: {cpu: 4}, labels: {zone: a}}
roles:
  web: {replicas: 2, needs: {cpu: 2}, labels: {namespace: shop, kind: Deployment, workload: web, imported: 2}}
  db: {replicas: 2, labels: {namespace: shop, kind: StatefulSet, workload: db}, where: \"it's $(kept)\"}
current: {web: [old], db: [\"it's $(kept)\"]}
drain: old
";

/// The calls that the script makes of a kubectl that finds all nodes and no preferences, without its flags.
fn calls(arguments: &[&str]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let mock = r#"[ "$1 $2" = "get nodes" ] && echo node/new; for word; do case $word in -*) ;; *) printf '%s ' "$word";; esac; done >>log; echo >>log"#;
    std::fs::write(folder.path().join("mock"), mock).unwrap();
    std::fs::write(folder.path().join("script"), export(CLUSTER, "kubernetes")).unwrap();
    let status =
        Command::new("sh").arg("script").args(arguments).env("KUBECTL", "sh mock").current_dir(&folder).status();
    assert!(status.unwrap().success());
    std::fs::read_to_string(folder.path().join("log")).unwrap().lines().map(|line| line.trim().into()).collect()
}

#[test]
fn the_script_adds_cordons_and_drains_in_order_and_patches_only_if_asked() {
    let expected = [
        "get nodes",
        "cordon node/old",
        "get statefulset/db",
        "scale statefulset/db",
        "rollout status statefulset/db",
        "drain node/old",
        "rollout status deployment/web",
    ];
    assert_eq!(calls(&[]), expected);
    let steered = calls(&["--steer"]);
    let position = |call: &str| steered.iter().position(|made| made == call).unwrap_or_else(|| panic!("{steered:#?}"));
    assert!(position("label node/it's $(kept) shop.steer.plan/db=true") < position("patch statefulset/db"));
    assert!(position("cordon node/old") < position("patch deployment/web"));
    assert!(position("patch deployment/web") < position("drain node/old"));
}

#[test]
fn a_spec_that_was_not_imported_has_no_script() {
    let run = run(&["export", "examples/running.yaml", "--as", "kubernetes"]);
    assert!(run.code == 2 && run.stderr.contains("plan import kubernetes"), "{}", run.stderr);
}

#[test]
fn a_folder_of_manifests_imports_and_is_never_overwritten() {
    let spec = run(&[
        "import",
        "kubernetes",
        "examples/kubernetes",
        "--catalogue",
        "examples/kubernetes/prices.csv",
        "--zones",
        "a,b,c",
    ]);
    assert_eq!(run_with_input(&["-", "--format", "json"], &spec.stdout).json()["objective"][2]["value"], 0.32);
    let folder = tempfile::tempdir().unwrap();
    let manifest = folder.path().join("shop.yaml");
    std::fs::copy("examples/kubernetes/shop.yaml", &manifest).unwrap();
    let refused = run(&["import", "kubernetes", folder.path().to_str().unwrap(), "-o", manifest.to_str().unwrap()]);
    assert!(refused.code == 2 && refused.stderr.contains("would overwrite"), "{}", refused.stderr);
}
