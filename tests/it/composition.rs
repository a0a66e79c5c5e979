//! `plan show`, `plan diff` and `plan export --as profiles`, on the example site and on awkward input.

use std::fs;
use std::path::Path;

use plan::profile::file_name;
use serde_json::{Value, json};

use crate::support::{run, run_with_input};

const SITE: &str = "examples/site/site.yaml";

fn read(folder: &Path, name: &str) -> Value {
    serde_json::from_slice(&fs::read(folder.join(name)).unwrap()).unwrap()
}

fn export(spec: &str, folder: &Path) -> String {
    let run = run_with_input(&["export", "-", "--as", "profiles", "-o", folder.to_str().unwrap()], spec);
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.stderr
}

#[test]
fn show_types_values_as_a_result_does() {
    let spec =
        "vars: {a: [1, 0, 010, '7', 1.5, 1.10, 4Gi, true, no, null, -3, 5000000000, falsehood], b: !range [1, 2]}";
    let shown = run_with_input(&["show", "-", "vars", "--format", "json"], spec).json();
    let list = json!([1, 0, "010", "7", 1.5, "1.10", "4Gi", true, "no", null, -3, 5_000_000_000u64, "falsehood"]);
    assert_eq!(shown, json!({"a": list, "b": {"!range": [1, 2]}}));
    let unknown = run_with_input(&["show", "-", "vasr"], spec);
    assert!(unknown.code == 2 && unknown.stderr.contains("did you mean `vars`?"), "{}", unknown.stderr);
}

#[test]
fn show_gives_the_origin_of_a_value() {
    let shown = run(&["show", SITE, "machines.ash.config.console_timeout", "--origin", "--format", "json"]).json();
    let sources = shown["origins"][0]["sources"].as_array().unwrap();
    let told = sources.iter().map(|it| json!([it["file"], it["line"], it["by"], it["verdict"]]));
    let expected = [
        json!(["examples/site/aspects/security.yaml", 6, "security", "wins"]),
        json!(["examples/site/aspects/hardware.yaml", 6, "hardware", "outranked"]),
    ];
    assert_eq!((&shown["value"], Vec::from_iter(told)), (&json!(300), expected.into()));
}

#[test]
fn the_example_site_compiles_to_profiles() {
    assert_eq!(run(&["check", SITE]).code, 0);
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(&["export", SITE, "--as", "profiles", "-o", folder.path().to_str().unwrap()]).code, 0);
    let expected = json!({
        "hostname": "gateway.cs.example.edu",
        "ntp": "ntp.cs.example.edu",
        "ssh": {"port": 2222, "root_login": false},
        "log_space": "12Gi",
        "packages": ["ipmitool", "nftables", "openssh", "chrony", "auditd"],
        "console_timeout": 300,
    });
    assert_eq!(read(folder.path(), "gateway.json")["config"], expected);
    let profiles = ["ash", "birch", "cedar", "elm", "fir"].map(|name| read(folder.path(), &format!("{name}.json")));
    let runs_web =
        |profile: &&Value| profile["replicas"].as_object().unwrap().keys().any(|name| name.starts_with("web/"));
    let clients = Vec::from_iter(profiles.iter().filter(runs_web).map(|profile| &profile["config"]["hostname"]));
    let files = profiles.iter().find_map(|profile| profile["replicas"].get("files/1")).unwrap();
    assert_eq!(files["clients"], json!(clients));
}

#[test]
fn export_leaves_unchanged_files_and_strangers_alone() {
    let folder = tempfile::tempdir().unwrap();
    let spec =
        |value| format!("machines: {{a: {{config: {{k: 1}}}}, b: {{config: {{k: {value}}}}}, spare: {{count: any}}}}");
    fs::write(folder.path().join("other.json"), "mine").unwrap();
    assert!(export(&spec(1), folder.path()).contains("2 written, 0 unchanged"));
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000);
    fs::File::options().write(true).open(folder.path().join("a.json")).unwrap().set_modified(long_ago).unwrap();
    let said = export(&spec(2), folder.path());
    assert!(said.contains("1 written, 1 unchanged") && said.contains("other.json"), "{said}");
    assert_eq!(fs::metadata(folder.path().join("a.json")).unwrap().modified().unwrap(), long_ago);
    assert_eq!(read(folder.path(), "b.json")["config"]["k"], 2);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[test]
fn no_name_leads_outside_the_folder() {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join("profiles");
    let long = "é".repeat(300);
    let names = ["../up", "..", "a/b", "a%2Fb", "a\\b", "zürich 1", "nul\0", &long, &format!("{long}x")];
    let machines = Vec::from_iter(names.iter().map(|name| format!("{}: {{}}", json!(name))));
    export(&format!("machines: {{{}}}", machines.join(", ")), &folder);
    assert_eq!(fs::read_dir(outer.path()).unwrap().count(), 1);
    for name in names {
        assert_eq!(read(&folder, &file_name(name))["machine"], name);
    }
    assert_eq!(["../up", "/etc/x", "zürich 1"].map(file_name), ["%2E.%2Fup.json", "%2Fetc%2Fx.json", "zürich 1.json"]);
}

#[test]
fn a_profile_never_replaces_the_spec() {
    let folder = tempfile::tempdir().unwrap();
    let (spec, text) = (folder.path().join("site.json"), r#"{"machines": {"site": {}}}"#);
    fs::write(&spec, text).unwrap();
    let run = run(&["export", spec.to_str().unwrap(), "--as", "profiles", "-o", folder.path().to_str().unwrap()]);
    assert_eq!((run.code, &*fs::read_to_string(&spec).unwrap()), (2, text));
}

#[test]
fn diff_names_the_values_and_replicas_that_a_change_touches() {
    let folder = tempfile::tempdir().unwrap();
    let old = "
machines: {a: {config: {ntp: x, gone: 1}}, b: {}, same: {}}
roles: {web: {where: b}, db: {where: a, config: {port: 1}}}";
    let new = "
machines: {a: {config: {ntp: y}}, c: {}, same: {}}
roles: {web: {where: c, replicas: 2}, db: {where: a, update: reload, config: {port: 2}}}";
    let path = folder.path().join("old.yaml");
    fs::write(&path, old).unwrap();
    let diff = run_with_input(&["diff", path.to_str().unwrap(), "-", "--format", "json"], new).json();
    let values = json!([
        {"path": ["config", "gone"], "old": 1},
        {"path": ["config", "ntp"], "old": "x", "new": "y"},
        {"path": ["replicas", "db/1", "port"], "old": 1, "new": 2},
    ]);
    let machines = json!([
        {"machine": "a", "change": "changed", "values": values},
        {"machine": "b", "change": "removed", "values": []},
        {"machine": "c", "change": "added", "values": []},
    ]);
    let replicas = json!([
        {"role": "web", "replica": 1, "from": "b", "to": "c"},
        {"role": "web", "replica": 2, "from": null, "to": "c"},
    ]);
    assert_eq!((&diff["machines"], &diff["unchanged"], &diff["replicas"]), (&machines, &json!(1), &replicas));
    assert_eq!(run(&["diff", SITE, SITE]).stdout, "No profile changes, and no replica moves, on 6 machines.\n");
    assert_eq!(run(&["diff", SITE, "--set", "roles.db.replicas=4"]).code, 1);
}

#[test]
fn diff_compares_config_by_key_and_by_type() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.yaml");
    fs::write(&path, "machines: {a: {config: {m: {same: 1, x: 1, y: 2}, n: {x: 1}, list: [1, 2], port: 22}}}").unwrap();
    let new = "machines: {a: {config: {m: {same: 1, y: 2, x: 1}, n: {x: 1, y: 2}, list: [1, 3], port: '22'}}}";
    let values = json!([
        {"path": ["config", "list"], "old": [1, 2], "new": [1, 3]},
        {"path": ["config", "n", "y"], "new": 2},
        {"path": ["config", "port"], "old": 22, "new": "22"},
    ]);
    let diff = run_with_input(&["diff", path.to_str().unwrap(), "-", "--format", "json"], new).json();
    assert_eq!(diff["machines"][0]["values"], values);
}

#[test]
fn constant_config_of_an_earlier_result_keeps_its_types() {
    let folder = tempfile::tempdir().unwrap();
    let result = folder.path().join("result.json");
    let spec = |heap| format!("machines: {{a: {{}}}}\nroles: {{db: {{update: reload, config: {{heap: {heap}}}}}}}");
    fs::write(&result, run_with_input(&["-", "--format", "json"], &spec("1Ki")).stdout).unwrap();
    let growth = "sum(i.config.heap - old(i.config.heap) for i in instances)";
    let run = run_with_input(&["query", "-", growth, "--from", result.to_str().unwrap()], &spec("3Ki"));
    assert_eq!(run.stdout, "2048\n");
}

#[test]
fn check_validates_every_scenario() {
    let run = run_with_input(
        &["check", "-"],
        "roles: {web: {}}\nscenarios: {fine: {}, odd: {roles: {web: {replicas: many}}}}",
    );
    assert!(run.code == 2 && run.stderr.contains("scenario `odd`"), "{}", run.stderr);
}
