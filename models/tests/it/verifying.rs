//! The verifier passes right answers with their values, and names what is wrong with corrupted ones.

use plan_models::{Closure, MachineId, Placement, Violation, audit, show_number, verify};

use crate::support::{model, placement};

const FLEET: &str = "
machines:
  a: {count: 2, resources: {cpu: 4}, labels: {zone: a}, cost: 1.5}
  b: {count: 2, resources: {cpu: 4}, labels: {zone: b}, cost: 2}
  c: {resources: {cpu: 4}, labels: {zone: c}, cost: 2, only: web}
  loose: {resources: {cpu: 3}, cost: 1}
";

#[test]
fn counts_the_violations_of_each_rule() {
    for (rule, web, db, expected) in [
        ("where: a", "a-1 b-1 b-2 a-2", "a-1", 2),
        ("max_per: {zone: 1}", "a-1 a-2 a-2 b-1", "a-1", 2),
        ("max_per: {zone: 4}", "a-1 loose loose b-1", "a-1", 2),
        ("max_per: {zone: 1}, beside: db", "a-1 a-2 b-1 b-1", "b-2", 1),
        ("apart: {machine: db}", "a-1 a-1 a-2 b-1", "a-1", 2),
        ("apart: {machine: '*'}", "a-1 a-1 a-2 b-1", "b-1", 1),
        ("near: {zone: [db, db]}", "a-1 a-2 b-1 c", "a-1", 4),
        ("spread: zone", "a-1 a-1 a-2 b-1", "a-1", 2),
        ("spread: zone", "a-1 a-1 c b-1", "a-1", 0),
        ("spread: {zone: 0}, over: [a, b]", "a-1 c c b-1", "a-1", 0),
        ("across: {zone: 3}", "a-1 a-1 a-2 loose", "a-1", 3),
        ("within: zone", "a-1 a-2 b-1 c", "a-1", 2),
    ] {
        let spec = |rule| format!("{FLEET}roles: {{web: {{replicas: 4, {rule}}}, db: {{}}}}\nminimize: penalty");
        let soft = model(&spec(format!("prefer: {{weight: 2, {rule}}}")));
        assert_eq!(verify(&soft, &placement(&soft, &[web, db])).unwrap()[0], (2 * expected).into(), "{rule}");
        let hard = model(&spec(rule.into()));
        assert_eq!(verify(&hard, &placement(&hard, &[web, db])).is_ok(), expected == 0, "{rule}");
    }
}

const RUNNING: &str = "
roles:
  web: {replicas: 3, needs: {cpu: 1}, move_cost: 0.5}
  db: {needs: {cpu: 2}, move: never}
  agent: {replicas: each, needs: {cpu: 500m}}
current: {web: [a-1, b-1, b-2, a-1], db: [a-1]}
cordon: b-1
drain: b-2
down: a-2
minimize: [peak, machine_count]";

#[test]
fn gives_each_goal_in_real_units() {
    let model = model(&format!("{FLEET}{RUNNING}"));
    let values = verify(&model, &placement(&model, &["a-1 b-1 c", "a-1"])).unwrap();
    assert_eq!(Vec::from_iter(values.into_iter().map(show_number)), ["88", "3", "0.5", "0", "5.5"]);
}

#[test]
fn turns_down_each_kind_of_corrupted_answer() {
    let model = model(&format!("{FLEET}{RUNNING}"));
    let broken = |web, db| verify(&model, &placement(&model, &[web, db])).unwrap_err();
    assert!(matches!(broken("a-1 b-1", "a-1")[..], [Violation::Count { placed: 2, .. }]));
    assert!(matches!(broken("a-1 b-1 a-1", "a-1")[..], [Violation::Overload { load: 9, usable: 8, .. }]));
    assert!(matches!(broken("a-1 b-1 a-2", "a-1")[..], [Violation::Closed { closure: Closure::Down, .. }]));
    assert!(matches!(broken("a-1 b-1 b-2", "a-1")[..], [Violation::Closed { closure: Closure::Drain, .. }]));
    assert!(matches!(broken("b-1 a-1 c", "a-1")[..], [Violation::Closed { closure: Closure::Cordon, .. }]));
    assert!(matches!(broken("a-1 b-1 c", "loose")[..], [Violation::Pinned { .. }]));
    assert!(matches!(broken("a-1 b-1 a-1", "c")[..], [Violation::Only { .. }, Violation::Pinned { .. }]));
    let mut foreign = placement(&model, &["a-1 b-1 c", "a-1"]);
    foreign.machines.last_mut().unwrap()[0] = MachineId(99);
    for answer in [foreign, Placement::default()] {
        assert!(matches!(verify(&model, &answer).unwrap_err()[..], [Violation::Malformed]));
    }
}

#[test]
fn audits_what_runs_and_not_what_is_missing() {
    let running = model(&format!("{FLEET}{RUNNING}"));
    assert!(matches!(
        audit(&running)[..],
        [Violation::Closed { closure: Closure::Drain, .. }, Violation::Overload { .. }]
    ));
    assert!(audit(&model(&format!("{FLEET}roles: {{web: {{replicas: 3, across: {{zone: 3}}}}}}"))).is_empty());
}
