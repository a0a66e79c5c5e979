//! Snapshots of what people read. The manual's examples cover the everyday cases.

use insta::assert_snapshot;

use crate::support::{run, run_with_input};

#[test]
fn downtime_comes_before_all_else() {
    let edits = ["--set", "machines.spare=null", "--set", "roles.archive.min_available=0"];
    assert_snapshot!(run(&[&["examples/swap.yaml"][..], &edits].concat()).stdout);
}

#[test]
fn a_large_plan_fits_two_screens() {
    let roles =
        (0..300).map(|role| format!("  job{role}: {{replicas: 2, needs: {{cpu: 4}}, after: job{}}}\n", role + 1));
    let spec = format!(
        "machines: {{node: {{count: 700, resources: {{cpu: 4}}}}}}\nroles:\n  job300: {{replicas: 0}}\n{}",
        String::from_iter(roles)
    );
    let [brief, full] = [&["-"][..], &["-", "--all"]].map(|arguments| run_with_input(arguments, &spec).stdout);
    assert!(brief.lines().count() < 60 && brief.contains("node ×600") && brief.contains("Waves 11 to 299"), "{brief}");
    assert_eq!(full.matches("+ start").count(), 300);
}

#[test]
fn check_words_every_kind_of_violation() {
    let spec = "\
machines:
  node: {count: 3, resources: {cpu: 4}, labels: {zone: [a, a, b]}}
  lone: {resources: {cpu: 1}, only: [db]}
roles:
  db: {replicas: 2, across: {zone: 2}, spread: zone}
  web:
    replicas: 3
    needs: {cpu: 1500m}
    where: node
    apart: {machine: db}
    prefer: {near: {machine: db}}
  cron: {replicas: 2, within: zone}
rules:
  thin: {roles: [db, cron], max_per: {machine: 2}}
current: {db: [node-1, node-1], web: [node-1, node-2, lone], cron: [node-1, node-3]}
drain: node-2
";
    assert_snapshot!(run_with_input(&["check", "-"], spec).stdout);
}

#[test]
fn names_stay_text_in_every_format() {
    let spec = r#"{machines: {"a\"]<b>": {}}, roles: {"x\e[31m\\": {}}}"#;
    let outputs = [&["-"][..], &["export", "-", "--as", "dot"], &["export", "-", "--as", "mermaid"]];
    assert_snapshot!(outputs.map(|arguments| run_with_input(arguments, spec).stdout).join("\n"));
}

#[test]
fn single_machines_of_one_size_fold_as_a_pool_does() {
    let machine = |n| format!("ip-{n}x: {{resources: {{memory: {}Mi}}}}, ", if n < 20 { 8192 } else { 16384 } - n);
    let role = |n| format!("r{n}: {{needs: {{memory: 1Gi}}, where: ip-{n}x}}, ");
    let [machines, roles] = [String::from_iter((0..30).map(machine)), String::from_iter((0..30).map(role))];
    let text = run_with_input(&["-"], &format!("{{machines: {{{machines}}}, roles: {{{roles}}}}}")).stdout;
    assert!(text.contains("like ip-0x ×20") && text.contains("like ip-20x ×10") && !text.contains("others"), "{text}");
}
