//! The studies as a user runs them, and their sheets and pages.

use serde_json::{Value, json};

use crate::support::{Run, run, run_with_input};

const EXAMPLE: &str = "examples/growth.yaml";

/// `line` is split at its spaces, and reads the spec from standard input.
fn study(line: &str, spec: &str) -> Run {
    let mut arguments: Vec<_> = line.split(' ').collect();
    arguments.insert(1, "-");
    if !line.contains("--format") {
        arguments.extend(["--format", "json"]);
    }
    run_with_input(&arguments, spec)
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

const NODES: &str = "machines: {n: {count: 6, resources: {cpu: 4}, labels: {zone: [x, y, z]}, cost: 5}}\n";

#[test]
fn a_sweep_plans_every_point_and_fails_if_one_does() {
    let spec = format!("{NODES}roles: {{web: {{replicas: 4, needs: {{cpu: 2}}}}}}");
    let run = study("whatif --sweep roles.web.replicas=6..14:4", &spec);
    let scenarios = &run.json()["scenarios"];
    assert_eq!(column(scenarios, "status"), json!(["optimal", "optimal", "infeasible"]));
    assert_eq!(column(scenarios, "cost"), json!([15, 25, null]));
    assert_eq!(column(scenarios, "growth"), json!([1.5, 2.5, 3.5]));
    assert!(scenarios[2]["conflict"]["reason"].as_str().unwrap().contains("cpu"));
    assert_eq!((run.code, study("whatif --sweep roles.web.replicas=1,12", &spec).code), (1, 0));
}

#[test]
fn what_cannot_be_studied_is_bad_input() {
    let spec = format!("{NODES}roles: {{web: {{}}, agent: {{replicas: each}}}}");
    for (line, hint) in [
        ("whatif", "no scenarios"),
        ("whatif --sweep roles.web.replicaz=1..2", "replicas"),
        ("headroom wbe", "`web`"),
        ("headroom agent", "each"),
        ("headroom web --repack", "--lose"),
        ("headroom web --set machines.n.count=any --set roles.web.needs.cpu=9", "what is bought"),
        ("survive --lose zon", "`zone`"),
        ("size", "--lose"),
    ] {
        let run = study(line, &spec);
        assert!(run.code == 2 && run.stderr.contains(hint), "{line}: {}", run.stderr);
    }
}

#[test]
fn headroom_looks_past_counts_that_do_not_fit() {
    let spec = "
        machines:
          pair: {count: 2, resources: {cpu: 9}, labels: {site: one}}
          lone: {resources: {cpu: 9}, labels: {site: two}}
        roles: {job: {needs: {cpu: 1}, spread: {site: 1, machine: 1}, across: {site: 2}}}";
    let run = study("headroom job", spec);
    let found = run.json();
    assert_eq!([&found["replicas"], &found["bound"], &found["gaps"]], [&json!(7), &json!(7), &json!([1, 6])]);
    assert!(run.code == 1 && found["conflict"]["items"].as_array().is_some_and(|items| !items.is_empty()));
}

#[test]
fn a_role_that_needs_nothing_has_no_bound() {
    let found = study("headroom web", &format!("{NODES}roles: {{web: {{}}}}")).json();
    assert_eq!([&found["status"], &found["bound"]], [&json!("feasible"), &Value::Null]);
}

#[test]
fn a_replica_that_never_moves_stays_lost() {
    let spec = format!("{NODES}roles: {{disk: {{replicas: 2, move: never}}}}\ncurrent: {{disk: [n-1, n-2]}}");
    let run = study("survive --lose zone", &spec);
    assert_eq!(column(&run.json()["failures"], "verdict"), json!(["degraded", "degraded", "restored"]));
    assert_eq!([run.code, study("survive --lose zone --allow-degraded", &spec).code], [1, 0]);
    assert_eq!(
        study("survive --lose zone --allow-degraded --at-once 2", &spec).json()["failures"][0]["verdict"],
        "outage"
    );
    assert_eq!([study("size --lose zone", &spec).code, study("size --lose zone --allow-degraded", &spec).code], [1, 0]);
}

#[test]
fn a_floor_for_several_roles_makes_an_outage() {
    let spec = "
        machines: {n: {count: 2, resources: {cpu: 2}}}
        roles: {a: {replicas: 2, needs: {cpu: 1}}, b: {replicas: 2, needs: {cpu: 1}}}
        current: {a: [n-1, n-2], b: [n-1, n-2]}
        rules: {both: {roles: [a, b], min_available: 2}}";
    let verdict = |line| study(line, spec).json()["failures"][0]["verdict"].clone();
    assert_eq!(verdict("survive --lose machine"), "degraded");
    assert_eq!(verdict("survive --lose machine --set rules.both.min_available=3"), "outage");
}

#[test]
fn a_spread_over_named_machines_keeps_the_lost_domain() {
    let spec = format!("{NODES}roles: {{web: {{replicas: 3, spread: zone}}}}");
    assert_eq!(study("survive --lose zone", &spec).code, 0);
    assert_eq!(study("survive --lose zone --set roles.web.over=n", &spec).code, 1);
}

#[test]
fn constraints_hold_after_each_failure() {
    let spec = "
        machines: {n: {count: 4, resources: {cpu: 4}}}
        roles: {db: {replicas: 2, needs: {cpu: 1}}}
        constraints: {two-hosts: 'len(set(i.machine for i in roles.db.instances)) == 2'}";
    assert_eq!(study("size --lose machine", spec).json()["cost"], 3);
    assert_eq!(study("survive --lose machine --set machines.n.count=3", spec).code, 0);
    let found = study("survive --lose machine --set machines.n.count=2", spec).json();
    assert_eq!(
        [&found["survives"], &found["failures"][0]["broken"]],
        [&json!(false), &json!(["constraints.two-hosts"])]
    );
    let found = study("headroom db", spec).json();
    assert_eq!([&found["replicas"], &found["bound"], &found["gaps"]], [&json!(8), &json!(8), &json!([1])]);
}

#[test]
fn like_failures_are_solved_once_and_counted() {
    let spec = "machines: {n: {count: 300, resources: {cpu: 1}}}\nroles: {web: {replicas: 297, needs: {cpu: 1}}}";
    let found = study("survive --lose machine --at-once 3", spec).json();
    let alike: u64 = found["failures"].as_array().unwrap().iter().map(|it| it["alike"].as_u64().unwrap()).sum();
    assert_eq!((&found["survives"], &found["solved"], alike), (&json!(true), &json!(4), 300 * 299 * 298 / 6));
}

#[test]
fn survive_confirms_a_sized_fleet_and_uses_no_other_machine() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fleet.json");
    let (path, any) = (path.to_str().unwrap(), "machines.node.count=any");
    assert_eq!(run(&["size", EXAMPLE, "--set", any, "--lose", "zone", "-o", path]).code, 0);
    let again =
        |more: &[&str]| run(&[&["survive", EXAMPLE, "--set", any, "--from", path, "--lose", "zone"], more].concat());
    assert!(again(&[]).code == 0 && again(&[]).stdout.contains("what runs now, in a fleet of 14 machines"));
    assert_eq!(again(&["--at-once", "2"]).code, 1);
}

#[test]
fn size_follows_the_goals_and_keeps_what_is_owned() {
    let spec = "
        machines:
          own: {resources: {cpu: 2}, cost: 0}
          small: {count: any, resources: {cpu: 2}, cost: 1}
          large: {count: any, resources: {cpu: 6}, cost: 10}
        roles: {web: {replicas: 3, needs: {cpu: 2}}}";
    let bought = |line| {
        let found = study(line, spec).json();
        (found["cost"].clone(), found["machines"].as_object().unwrap().len(), found["status"].clone())
    };
    assert_eq!(bought("size --lose machine"), (json!(3), 4, json!("optimal")));
    assert_eq!(bought("size --lose machine --minimize machine_count"), (json!(20), 2, json!("optimal")));
    assert_eq!(bought("size --lose machine --at-once 3"), (json!(5), 6, json!("optimal")));
}

#[test]
fn size_moves_nothing_if_moves_come_first() {
    let spec = "
        machines: {dear: {resources: {cpu: 2}, cost: 9}, cheap: {count: 3, resources: {cpu: 2}, cost: 1}}
        roles: {web: {needs: {cpu: 2}}}
        current: {web: [dear]}";
    let costs = ["size --lose machine", "size --lose machine --minimize moves"]
        .map(|line| study(line, spec).json()["cost"].clone());
    assert_eq!(costs, [2, 10]);
}

#[test]
fn a_study_that_runs_out_of_time_is_unknown() {
    for line in ["survive --lose zone", "size --lose zone", "headroom web"] {
        let spec = format!("{NODES}roles: {{web: {{needs: {{cpu: 1}}}}}}\ncurrent: {{web: [n-1]}}");
        let run = study(&format!("{line} --time-limit 1ms"), &spec);
        let is_honest = (run.code == 3 && run.json()["status"] == "unknown") || run.code == 0;
        assert!(is_honest, "{line}: {}", run.stdout);
    }
}

#[test]
fn the_number_of_cores_changes_nothing() {
    for line in [&["whatif"][..], &["survive", "--lose", "rack"], &["size", "--lose", "machine", "--repack"]] {
        let [one, many] =
            ["1", "3"].map(|cores| run(&[line, &[EXAMPLE, "--format", "json", "--threads", cores]].concat()).stdout);
        assert!(!one.is_empty() && one == many, "{line:?}");
    }
}

const ODD_NAMES: &str = r#"
    machines: {"=1+1</script><!--": {count: 3, resources: {cpu: 2}, labels: {zone: ["@a", "-b", "+c"]}}}
    roles: {"<b>web</b>": {needs: {cpu: 1}}}
    scenarios: {"=cmd</SCRIPT>": {scale: {"*": 9}}}"#;
const STUDIES: [&str; 4] = ["whatif", "headroom <b>web</b>", "survive --lose zone", "size --lose zone"];

#[test]
fn no_cell_of_a_sheet_is_a_formula() {
    for line in STUDIES {
        let sheet = study(&format!("{line} --format csv"), ODD_NAMES).stdout;
        let mut cells = sheet.lines().flat_map(|line| line.split(','));
        assert!(sheet.lines().count() > 1, "{line}");
        assert!(!cells.any(|cell| cell.trim_start_matches('"').starts_with(['=', '+', '-', '@'])), "{sheet}");
    }
}

#[test]
fn a_page_is_one_file_that_holds_names_only_as_data() {
    let plans =
        [&["-"][..], &["-", "--scenario", "=cmd</SCRIPT>"], &["-", "--scenario", "=cmd</SCRIPT>", "--best-effort"]];
    let plans = plans.map(|line| run_with_input(&[line, &["--format", "html"]].concat(), ODD_NAMES));
    for Run { stdout: page, .. } in
        STUDIES.map(|line| study(&format!("{line} --format html"), ODD_NAMES)).into_iter().chain(plans)
    {
        let (before, rest) = page.split_once(r#"type="application/json">"#).unwrap();
        let (data, after) = rest.split_once('<').unwrap();
        let data: Value = serde_json::from_str(data).unwrap();
        assert!(data["fleet"]["machines"][0]["name"].as_str().unwrap().starts_with("=1+1</script><!---"));
        assert_eq!(data["fleet"]["roles"][0], "<b>web</b>");
        assert!(after.starts_with("/script>") && before.contains("default-src 'none'"));
        assert!(["://", "innerHTML", " src=", "href=", "url("].iter().all(|it| !page.contains(it)));
    }
}

#[test]
fn expressions_count_the_spares_of_a_sized_fleet() {
    let size = |constraint: &str| {
        let spec = format!(
            "machines:
               large: {{count: any, resources: {{cpu: 4}}, cost: 30}}
               small: {{count: any, resources: {{cpu: 1}}, cost: 10}}
roles: {{web: {{replicas: 4, needs: {{cpu: 1}}}}}}
constraints: {{limit: '{constraint}'}}"
        );
        run_with_input(&["size", "-", "--lose", "machine", "--format", "json"], &spec).json()
    };
    // Five small machines are cheapest, of which four host something.
    assert_eq!(size("true")["cost"], 50);
    assert_eq!(size("cost <= 45")["status"], "infeasible");
    for limit in ["machine_count <= 4", "sum(m.used for m in machines) <= 4", "len(machines.small) <= 4"] {
        assert_eq!(size(limit)["cost"], 60, "{limit}");
    }
    // Six small ones would do, which is more than the replicas alone could use.
    assert!(size("machine_count >= 5")["bound"].as_u64().is_some_and(|bound| bound <= 60));
}
