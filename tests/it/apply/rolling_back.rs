//! `plan rollback`.

use serde_json::json;

use super::{Folder, assert_says, small};

#[test]
fn it_goes_forward_from_what_is_observed_to_the_old_placement_and_config() {
    let spec = small("    observe: cat seen").replace("echo update", "cat $PLAN_PROFILE > told && echo update");
    let folder = Folder::new(&spec);
    folder.write("spec.yaml", &spec.replace("    update:", "    move:"));
    folder.write("seen", r#"{"web": ["m-1", "m-2"]}"#);
    folder.apply("");
    folder.write("spec.yaml", &spec.replace("version: 1", "version: 2"));
    folder.apply("");
    assert_eq!(folder.news(), "update web/1 m-1; update web/2 m-2");
    folder.write("seen", r#"{"web": ["m-3", "m-2"]}"#);
    folder.remove("spec.yaml");
    folder.expect(2, "rollback");
    assert_says(&folder.expect(0, "rollback --yes").stdout, "web/1  is on m-3");
    assert_eq!(folder.news(), "release m-3; start web/1 m-1; stop web/1 m-3; update web/2 m-2");
    assert_says(&folder.read("told"), r#""web/2":{"version":1}"#);
}

#[test]
fn a_broken_update_is_mended_without_touching_the_replicas_that_serve() {
    let folder = Folder::new(&small(""));
    folder.apply("");
    folder.write("fail-update", "");
    folder.expect(1, "apply spec.yaml --yes --set roles.web.config.version=2");
    folder.expect(0, "rollback --yes");
    assert_eq!(folder.news(), "start web/1 m-1; stop web/1 m-1");
}

#[test]
fn open_values_come_back_too() {
    let spec = |port| {
        small("")
            .replace("version: 1}", &format!("port: !range [1, 9]}}, constraints: {{c: this.config.port > {port}}}"))
    };
    let folder = Folder::new(&spec(6).replace("port > 6", "port == 7"));
    folder.apply("");
    let before = folder.read(".plan/fleet.json");
    folder.write("spec.yaml", &spec(8));
    folder.apply("");
    assert_says(&folder.read(".plan/fleet.json"), r#"{"port":9}"#);
    folder.news();
    folder.expect(0, "rollback --yes");
    assert_eq!(folder.news(), "update web/1 m-1; update web/2 m-2");
    assert_eq!(folder.read(".plan/fleet.json"), before);
}

#[test]
fn it_refuses_what_the_safety_rules_forbid() {
    let folder = Folder::new(&small("").replace("min_available: 1", "move: never"));
    assert_says(&folder.expect(2, "rollback --yes").stderr, "there is no journal");
    folder.apply("");
    assert_says(&folder.expect(2, "rollback --yes").stderr, "no earlier run");
    assert_says(&folder.expect(2, "rollback 9 --yes").stderr, "no run 9");
    folder.apply("--set roles.web.move=replace --drain m-1");
    folder.news();
    assert_says(&folder.expect(1, "rollback --yes").stderr, "run 1 cannot be returned to");
    assert_eq!(folder.news(), "");
}

const OPERATORS: &str = r#"
machines: {m: {}}
operators:
  motd: {check: grep -q new motd, fix: echo new > motd, save: cat motd, restore: cat > motd}
  wipe: {check: test ! -e cache, fix: rm cache}
  threads:
    check: test $(cat threads) = 5
    fix: echo $(($(cat threads) + 1)) > threads
    undo: echo $(($(cat threads) - 1)) > threads
    change: relative
    steps: 9
"#;

fn converged() -> Folder {
    let folder = Folder::new(OPERATORS);
    [("motd", "old 'text'\n\n"), ("cache", ""), ("threads", "2")]
        .iter()
        .for_each(|(name, text)| folder.write(name, text));
    folder.expect(0, "converge spec.yaml --machine m");
    folder
}

fn losses(folder: &Folder, to: u32) -> Vec<String> {
    let result = folder.expect(0, &format!("rollback {to} --dry-run --format json")).json();
    let losses = result["irreversible"].as_array().unwrap().iter();
    let mut losses: Vec<_> = losses.map(|it| format!("{} {}", it["operator"], it["reason"]).replace('"', "")).collect();
    losses.sort();
    losses
}

#[test]
fn saved_and_relative_changes_come_back_once() {
    let folder = converged();
    assert_eq!(losses(&folder, 0), ["wipe nothing_saved"]);
    assert_says(&folder.expect(0, "rollback --yes").stdout, "Cannot come back\n  wipe on m  run 1 overwrote");
    assert_eq!([folder.read("motd"), folder.read("threads")], ["old 'text'\n\n", "2\n"]);
    assert_eq!(folder.expect(0, "rollback 0 --yes --format json").json()["steps"], json!([]));
    assert_eq!(losses(&folder, 1), ["motd taken_back", "threads taken_back"]);
}

#[test]
fn a_relative_change_that_has_drifted_is_not_undone() {
    let folder = converged();
    folder.write("threads", "3");
    assert_eq!(losses(&folder, 0), ["threads drift", "wipe nothing_saved"]);
    folder.expect(0, "converge spec.yaml --machine m");
    assert_eq!(losses(&folder, 0), ["threads drift", "wipe nothing_saved"]);
    folder.expect(0, "rollback 0 --yes");
    assert_eq!(folder.read("threads"), "5\n");
}
