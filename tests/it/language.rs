//! Constraints, open values and queries, from the command line.

use serde_json::{Value, json};

use crate::support::{Run, run, run_with_input};

fn planned(spec: &str, flags: &[&str]) -> Run {
    run_with_input(&[&["-", "--format", "json"], flags].concat(), spec)
}

fn goal(result: &Value, name: &str) -> Value {
    result["objective"].as_array().unwrap().iter().find(|goal| goal["name"] == name).unwrap()["value"].clone()
}

fn updated(result: &Value) -> Vec<&Value> {
    let steps = result["steps"].as_array().unwrap().iter();
    steps.filter(|step| step["action"] == "update").map(|step| &step["replica"]).collect()
}

#[test]
fn each_example_has_its_optimum_on_every_exact_engine() {
    for (example, first_values) in [
        ("pairs", [0, 0, 2]),
        ("firewall", [0, 0, 6]),
        ("burst", [0, 0, 360]),
        ("ports", [0, 0, 2]),
        ("licences", [1540, 3, 0]),
    ] {
        for engine in ["auto", "milp", "sat"] {
            let result = run(&[&format!("examples/{example}.yaml"), "--format", "json", "--solver", engine]).json();
            let values: Vec<_> = (0..3).map(|goal| &result["objective"][goal]["value"]).collect();
            assert_eq!(json!([result["status"], values]), json!(["optimal", first_values]), "{example} on {engine}");
        }
    }
}

#[test]
fn a_new_plan_keeps_every_choice_that_it_can() {
    const SPEC: &str = "
machines: {host: {resources: {cpu: 8}}}
objects: {dns: {count: 3}}
roles:
  web:
    replicas: 3
    min_available: 2
    config:
      id: !range [1, 3]
      heap: !choose [1Gi, 1.50]
      servers: !some {of: dns, min: 2, max: 2}
      share: ${this.config.id / 3}
constraints: {unique: distinct(i.config.id for i in instances)}";
    let first = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    let first = first.path().to_str().unwrap();
    assert_eq!(planned(SPEC, &["-o", first, "--set", "constraints.x=roles.web.instances[1].config.id == 3"]).code, 0);
    let before: Value = serde_json::from_slice(&std::fs::read(first).unwrap()).unwrap();

    let same = planned(&SPEC.replace("[1, 3]", "[0, 9]"), &["--from", first]).json();
    assert_eq!((&same["config"], &same["steps"], goal(&same, "changes")), (&before["config"], &json!([]), json!(0)));

    let next = planned(
        &SPEC.replace("[1, 3]", "[1, 4]"),
        &["--from", first, "--set", "roles.web.constraints.x=this.config.id != 3"],
    )
    .json();
    assert_eq!((updated(&next), goal(&next, "changes")), (vec![&json!(2)], json!(1)));

    let grown = "constraints.x=all(i.config.id == old(i.config.id) + 1 for i in instances)";
    let grown = planned(&SPEC.replace("[1, 3]", "[1, 4]"), &["--from", first, "--set", grown]).json();
    assert_eq!((&grown["config"]["web/2"]["id"], updated(&grown).len()), (&json!(4), 3));
}

#[test]
fn a_query_prints_data() {
    let asked = |query| run(&["query", "examples/licences.yaml", query, "--format", "json"]).json();
    assert_eq!(asked("[roles.balancer.replicas / 2, roles.db.needs.cpu, null]"), json!([1.5, 6, null]));
    assert_eq!(asked("set(i.machine.labels.pool for i in roles.db.instances)"), json!(["small"]));
}

#[test]
fn what_only_grounding_finds_is_shown_at_its_line() {
    let spec = "objects: {o: {config: {n: !range [1, 9]}}}\nconstraints:\n  c: objects.o.config.n / (2 - 2) > 1\n";
    for command in [&["-"][..], &["check", "-"], &["export", "-", "--as", "lp"]] {
        let Run { code, stderr, .. } = run_with_input(command, spec);
        assert!(code == 2 && stderr.contains("division by zero") && stderr.contains(":3:6"), "{command:?}: {stderr}");
    }
}
