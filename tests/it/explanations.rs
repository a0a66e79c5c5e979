//! What a spec that cannot be met gets to hear.

use serde_json::{Value, json};

use crate::support::{run, run_with_input};

fn answer(spec: &str, flags: &[&str]) -> Value {
    run_with_input(&[&["-", "--format", "json"], flags].concat(), spec).json()
}

fn paths(conflict: &Value) -> Vec<String> {
    let dotted =
        |item: &Value| Vec::from_iter(item["path"].as_array().unwrap().iter().flat_map(Value::as_str)).join(".");
    let mut paths: Vec<_> = conflict["items"].as_array().unwrap().iter().map(dotted).collect();
    paths.sort();
    paths
}

fn flags(result: &Value) -> Vec<&str> {
    result["repairs"].as_array().unwrap().iter().flat_map(|repair| repair["flags"].as_str()).collect()
}

#[test]
fn the_examples_read_well() {
    for name in ["chain-of-rules", "drained-rack", "no-room-to-swap", "scattered-gpus", "too-few-zones"] {
        let run = run(&[&format!("examples/impossible/{name}.yaml")]);
        assert_eq!(run.code, 1);
        insta::assert_snapshot!(name, run.stdout);
    }
}

#[test]
fn each_argument_has_its_numbers() {
    let fleet = "machines:\n  n: {count: 4, resources: {cpu: 8}, labels: {zone: [a, b]}}\n  \
                 tiny: {resources: {cpu: 1}, labels: {zone: c}}\n";
    let reasons = [
        "roles: {x: {needs: {cpu: 9}}}",
        "roles: {x: {replicas: 6, max_per: {machine: 1}}}",
        "roles: {x: {replicas: 9, needs: {cpu: 3}}}",
        "roles: {x: {replicas: 9, needs: {cpu: 2}, spread: zone}}",
        "roles: {x: {replicas: 5, needs: {cpu: 4}, within: zone}}",
        "roles: {x: {replicas: 2, across: {zone: 3}}}",
        "roles: {x: {where: tiny}}\ndown: tiny",
        "roles: {x: {replicas: 5, needs: {cpu: 3}}, y: {replicas: 4, needs: {cpu: 4}}}",
        "roles: {x: {replicas: 2, max_per: {zone: 1}, apart: {zone: y}}, y: {replicas: 2, max_per: {zone: 1}}}",
        "roles: {x: {replicas: 2}, y: {replicas: 2}}\nrules: {r: {roles: [x, y], max_per: {zone: 1}}}",
        "roles: {x: {move: never}}\ncurrent: {x: [n-1]}\ndrain: n-1",
        "roles: {x: {move: never}}\ncurrent: {x: [n-1]}\ndown: n-1",
        "roles: {x: {replicas: 2, needs: {cpu: 5}, move: never}}\ncurrent: {x: [n-1, n-1]}",
        "roles: {x: {near: {zone: y}, apart: {zone: y}}, y: {}}",
    ];
    let reasons =
        reasons.map(|rest| format!("{rest}\n  {}", answer(&format!("{fleet}{rest}"), &[])["conflict"]["reason"]));
    insta::assert_snapshot!(reasons.join("\n"));
}

#[test]
fn counting_settles_a_pigeonhole_on_a_large_fleet() {
    let spec = "machines: {node: {count: 2000, resources: {cpu: 64}}}\n\
                roles: {cache: {replicas: 2001, max_per: {machine: 1}}, web: {replicas: 500, needs: {cpu: 2}}}";
    let result = answer(spec, &[]);
    assert_eq!(paths(&result["conflict"]), ["roles.cache.max_per.machine", "roles.cache.replicas"]);
    assert!(flags(&result).contains(&"--set machines.node.count=2001"));
}

#[test]
fn a_shortage_among_many_roles_says_that_it_may_not_be_minimal() {
    let roles: String = (0..300)
        .map(|role| format!("  r{role}: {{replicas: 2, needs: {{cpu: 1}}, max_per: {{machine: 1}}}}\n"))
        .collect();
    let result = answer(&format!("machines: {{node: {{count: 70, resources: {{cpu: 8}}}}}}\nroles:\n{roles}"), &[]);
    assert_eq!(result["conflict"]["minimal"], false);
    assert!(paths(&result["conflict"]).iter().all(|path| !path.contains("max_per")));
    assert_eq!(
        result["conflict"]["reason"],
        "there is not enough cpu: all roles together need 600 cpu; the fleet has 560, and lacks 40"
    );
    assert_eq!(flags(&result), ["--set machines.node.count=75"]);
}

#[test]
fn independent_conflicts_come_together_and_each_repair_mends_both() {
    let spec = "machines: {node: {count: 3, resources: {cpu: 8}, labels: {zone: [a, b]}}}\n\
                roles: {db: {replicas: 3, max_per: {zone: 1}}, web: {replicas: 4, max_per: {machine: 1}}}";
    let result = answer(spec, &[]);
    let mut conflicts = [paths(&result["conflict"]), paths(&result["other_conflicts"][0])].concat();
    conflicts.sort();
    assert_eq!(
        conflicts,
        ["roles.db.max_per.zone", "roles.db.replicas", "roles.web.max_per.machine", "roles.web.replicas"]
    );
    assert!(result["repairs"].as_array().unwrap().iter().all(|repair| repair["edits"].as_array().unwrap().len() >= 2));
}

#[test]
fn the_pool_to_grow_is_the_cheapest_that_helps() {
    let spec = "machines:\n  tiny: {count: 1, resources: {cpu: 2}, cost: 1}\n  mid: {count: 1, resources: {cpu: 4}, cost: 4}\n  \
                big: {count: 0, resources: {cpu: 12}, cost: 10}\nroles: {x: {replicas: 4, needs: {cpu: 4}}}";
    assert!(flags(&answer(spec, &[])).contains(&"--set machines.big.count=1"));
    assert!(flags(&answer(spec, &["--set", "roles.x.replicas=3"])).contains(&"--set machines.mid.count=3"));
}

#[test]
fn a_role_too_large_for_a_catalogue_blames_the_resource() {
    let spec = "machines: {m: {count: any, resources: {memory: 16Gi}}}\n\
                roles: {x: {replicas: 5, needs: {memory: 20Gi}, max_per: {machine: 1}}}";
    let result = answer(spec, &[]);
    assert_eq!(paths(&result["conflict"]), ["resources.memory", "roles.x.replicas"]);
    assert!(flags(&result).contains(&"--set roles.x.needs.memory=16Gi"));
}

#[test]
fn constraints_are_named_by_their_message_and_can_be_made_soft() {
    let spec = "machines: {node: {count: 3, resources: {cpu: 8}}}\n\
                roles: {lb: {}, web: {replicas: 9, needs: {cpu: 1}}, cron: {replicas: 2}}\n\
                constraints:\n  fronted: {holds: roles.lb.replicas * 4 >= roles.web.replicas, message: one lb serves four}\n  \
                idle: roles.cron.replicas < 5";
    let result = answer(spec, &[]);
    assert_eq!(paths(&result["conflict"]), ["constraints.fronted", "roles.web.replicas"]);
    assert_eq!(result["conflict"]["items"][1]["text"], "one lb serves four");
    assert_eq!(
        flags(&result),
        ["--set roles.web.replicas=4", "--set roles.lb.replicas=3", "--set constraints.fronted.weight=1"]
    );
}

#[test]
fn a_constraint_that_reads_capacity_is_never_blamed_without_it() {
    let spec = "machines: {small: {resources: {cpu: 2}}, big: {resources: {cpu: 16}}}\n\
                roles: {x: {replicas: 3, needs: {cpu: 1}, constraints: {modest: this.machine.resources.cpu <= 2}}}";
    assert_eq!(
        paths(&answer(spec, &[])["conflict"]),
        ["resources.cpu", "roles.x.constraints.modest", "roles.x.replicas"]
    );
}

#[test]
fn a_final_value_is_left_alone_and_an_inherited_one_is_shown_where_it_is_written() {
    let spec = "machines: {node: {count: !final 2}}\nprototypes:\n  single:\n    max_per: {machine: 1}\n\
                roles: {x: {extends: single, replicas: 3}}";
    let result = answer(spec, &[]);
    assert_eq!(result["conflict"]["items"][0]["line"], 4);
    assert!(flags(&result).len() == 3 && flags(&result).iter().all(|flags| !flags.contains("count")));
}

#[cfg(unix)]
#[test]
fn flags_survive_a_shell_whatever_the_names() {
    let spec = "machines: {\"a b\": {count: 2, labels: {\"k8s.io/zone\": [\"$x\", \"null\"]}}}\n\
                roles: {\"it's.$(x)\": {replicas: 2, max_per: {\"k8s.io/zone\": 1}, where: {\"k8s.io/zone\": \"null\"}}}";
    let (result, folder) = (answer(spec, &[]), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("spec.yaml"), spec).unwrap();
    assert_eq!(flags(&result).len(), 3);
    for flags in flags(&result) {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &format!("\"$0\" spec.yaml {flags}"), env!("CARGO_BIN_EXE_plan")]).current_dir(folder.path());
        assert!(shell.output().unwrap().status.success(), "{flags}");
    }
}

#[test]
fn best_effort_keeps_what_runs_unless_a_higher_priority_needs_the_room() {
    let spec = "machines: {node: {resources: {cpu: 4}}}\n\
                roles: {old: {needs: {cpu: 3}}, new: {replicas: 3, needs: {cpu: 1}}}\ncurrent: {old: [node]}";
    let unplaced = |flags: &[&str]| answer(spec, &[&["--best-effort"], flags].concat())["unplaced"].clone();
    assert_eq!(unplaced(&[]), json!({"new": 2}));
    assert_eq!(unplaced(&["--set", "roles.new.priority=1"]), json!({"old": 1}));
    assert_eq!(unplaced(&["--set", "roles.new.priority=1", "--set", "roles.old.move=never"]), json!({"new": 2}));
}

#[test]
fn best_effort_leaves_out_a_role_that_cannot_span_its_zones() {
    let spec =
        "machines: {node: {count: 2, labels: {zone: [a, b]}}}\nroles: {x: {replicas: 3, across: {zone: 3}}, y: {}}";
    let run = run_with_input(&["-", "--best-effort", "--format", "json"], spec);
    assert_eq!((run.code, &run.json()["status"], &run.json()["unplaced"]), (1, &json!("partial"), &json!({"x": 3})));
    assert_eq!(paths(&run.json()["conflict"]), ["roles.x.across.zone"]);
}

#[test]
fn why_names_the_conflict_or_the_price() {
    let spec = "machines:\n  cheap: {labels: {zone: b}, cost: 1}\n  dear: {count: 2, labels: {zone: a}, cost: 5}\n\
                roles: {store: {where: {zone: a}}, worker: {near: {zone: store}}, cron: {}}";
    let why = |role, machine| run_with_input(&["why", "-", role, machine, "--format", "json"], spec);
    let refused = why("worker", "cheap");
    assert_eq!(
        (refused.code, paths(&refused.json()["conflict"])),
        (1, vec!["roles.store.where".into(), "roles.worker.near.zone".into()])
    );
    let granted = why("cron", "cheap").json();
    assert_eq!((&granted["baseline"][2]["value"], &granted["objective"][2]["value"]), (&json!(5), &json!(6)));
    let misspelt = why("wroker", "cheap");
    assert_eq!(
        (misspelt.code, misspelt.stderr.as_str()),
        (2, "error: unknown role `wroker`\n |\n = help: did you mean `worker`?\n\n")
    );
}
