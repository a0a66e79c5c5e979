//! Planning with `--from`.

use serde_json::Value;

use crate::support::{Run, run, run_with_input};

/// As format 1 was first written. It must stay readable for as long as that format is.
const FORMAT_1: &str = "tests/fixtures/result-1.json";
const RUNNING: &str = "examples/running.yaml";

fn after(edits: &[&str]) -> Run {
    let edits = edits.iter().flat_map(|edit| ["--set", edit]);
    run(&[RUNNING, "--from", FORMAT_1, "--format", "json"].into_iter().chain(edits).collect::<Vec<_>>())
}

/// Each step's wave, action and role.
fn outline(run: &Run) -> Vec<String> {
    let show = |step: &Value| format!("{} {} {}", step["wave"], step["action"], step["role"]).replace('"', "");
    let mut steps: Vec<_> = run.json()["steps"].as_array().unwrap().iter().map(show).collect();
    steps.sort();
    steps
}

#[test]
fn a_plan_from_its_own_result_has_no_steps() {
    assert_eq!(outline(&after(&[])), [""; 0]);
    let first = run(&["examples/allocate.yaml", "--format", "json"]).stdout;
    let second =
        run_with_input(&["examples/allocate.yaml", "--from", "-", "--format", "json"], &format!("\u{feff}{first}"));
    assert_eq!(outline(&second), [""; 0]);
}

#[test]
fn changed_config_rolls_out_within_the_floors_and_in_order() {
    let run = after(&["roles.db.config.version=2", "roles.web.config.version=2", "roles.web.update=reload"]);
    assert_eq!(outline(&run), ["1 update db", "2 update db", "3 update web", "3 update web", "3 update web"]);
}

#[test]
fn a_replica_that_cannot_be_spared_is_replaced() {
    let run = after(&["roles.web.needs.cpu=1"]);
    let steps = outline(&run);
    assert_eq!(steps.iter().filter(|step| step.ends_with("start web")).count(), 6, "{steps:?}");
    assert_eq!(run.json()["below_strength"], serde_json::json!([]));
}

#[test]
fn an_update_waits_for_the_room_that_it_grows_into() {
    let run =
        after(&["roles.web.needs.cpu=5", "roles.web.update=reload", "roles.db.needs.cpu=3", "roles.web.after=null"]);
    assert_eq!(outline(&run), ["1 update db", "1 update web", "2 update db", "2 update web", "3 update web"]);
}

#[test]
fn a_removed_role_retires_and_a_removed_machine_drains() {
    let run = after(&["roles.web=null"]);
    assert_eq!(outline(&run), ["1 stop web", "1 stop web", "1 stop web", "2 release null"]);
    assert!(run.json()["placement"].get("web").is_none());
    assert_eq!(
        outline(&after(&["machines.host.count=3"])),
        ["1 prepare null", "2 start web", "3 stop web", "4 release null"]
    );
}

#[test]
fn a_result_that_cannot_be_used_is_refused_with_its_fault() {
    let good = std::fs::read_to_string(FORMAT_1).unwrap();
    for (result, said) in [
        (good.replace("\"format\": 1", "\"format\": 2"), "format 2"),
        (good.replace("\"cpu\": \"4\"", "\"cpu\": \"-4\""), "roles.db"),
        (good[..200].to_string(), "line"),
        (r#"{"format": 1, "status": "infeasible"}"#.into(), "no placement"),
    ] {
        let run = run_with_input(&[RUNNING, "--from", "-"], &result);
        assert!(run.code == 2 && run.stderr.contains(said), "{said}: {}", run.stderr);
    }
}
