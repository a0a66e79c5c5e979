//! The steps of particular deployments.

use std::time::Duration;

use plan::Verdict;
use plan::models::Action;
use plan::order::Dip;

use crate::support::{model, planned, verdict, waves};

const HOSTS: &str = "machines: {a: {resources: {cpu: 4}}, b: {resources: {cpu: 4}}, c: {resources: {cpu: 4}}}\n";

#[track_caller]
fn assert_steps(spec: &str, expected: &str) {
    let model = model(&format!("{HOSTS}{spec}"));
    assert_eq!(waves(&model, &planned(&model).deployment.steps), expected);
}

#[test]
fn each_method_has_its_own_steps() {
    for (method, expected) in [
        ("replace", "prepare b | start x/1 b | stop x/1 a | release a"),
        ("restart", "prepare b | stop x/1 a | release a, start x/1 b"),
        ("live", "prepare b | move x/1 b | release a"),
    ] {
        assert_steps(&format!("roles: {{x: {{where: b, move: {method}}}}}\ncurrent: {{x: [a]}}"), expected);
    }
}

#[test]
fn roles_start_in_order_and_retire_in_reverse() {
    assert_steps("roles: {x: {where: a}, y: {where: a, after: x}}", "prepare a | start x/1 a | start y/1 a");
    assert_steps(
        "roles: {x: {replicas: 0}, y: {replicas: 0, after: x}}\ncurrent: {x: [a], y: [a]}",
        "stop y/1 a | stop x/1 a | release a",
    );
}

#[test]
fn a_replica_waits_until_those_it_keeps_apart_from_are_gone() {
    assert_steps(
        "roles: {x: {where: a, apart: {machine: '*'}}, y: {where: b, move: live}}\ncurrent: {y: [a]}",
        "prepare b | move y/1 b | start x/1 a",
    );
}

#[test]
fn a_new_replica_leaves_the_spare_to_a_detour_first() {
    assert_steps(
        "roles:
           x: {needs: {cpu: 3}, move: live, where: [b, c]}
           y: {needs: {cpu: 3}, move: live, where: a}
           z: {needs: {cpu: 3}, where: c}
current: {x: [a], y: [b]}",
        "prepare c | move x/1 c | move y/1 a | move x/1 b | start z/1 c",
    );
}

#[test]
fn a_bystander_steps_aside_if_nobody_else_can() {
    assert_steps(
        "roles:
           x: {needs: {cpu: 2}, move: live, where: b}
           y: {needs: {cpu: 2}, move: live, where: a}
           pinned: {needs: {cpu: 2}, move: never}
           z: {needs: {cpu: 2}, move: live}
current: {x: [a], y: [b], pinned: [b], z: [a]}",
        "prepare c | move z/1 c | move y/1 a | move x/1 b | move z/1 a | release c",
    );
}

#[test]
fn roles_that_share_a_floor_take_turns() {
    let spec = "roles: {x: {move: restart, where: b}, y: {move: restart, where: b}}
rules: {pair: {roles: [x, y], min_available: 1}}
current: {x: [a], y: [a]}";
    assert_steps(spec, "prepare b | stop x/1 a | start x/1 b | stop y/1 a | release a, start y/1 b");
}

#[test]
fn caps_narrow_the_waves() {
    for (caps, waves) in [("{}", 2), ("{max_parallel: 3}", 4), ("{max_per_machine: 1}", 5)] {
        let model = model(&format!("{HOSTS}roles: {{x: {{replicas: 8, needs: {{cpu: 1}}}}}}\ndeploy: {caps}"));
        assert_eq!(planned(&model).deployment.waves(), waves, "{caps}");
    }
}

#[test]
fn a_rolling_restart_reports_its_dip_and_its_length() {
    let model = model(&format!(
        "{HOSTS}roles: {{x: {{replicas: 4, move: restart, min_available: 50%, where: b, duration: 1m}}}}\n\
         current: {{x: [a, a, a, a]}}"
    ));
    let plan = planned(&model);
    assert_eq!(plan.deployment.dips(&model, &plan.placement), [Dip { role: 0.into(), lowest: 2, full: 4 }]);
    assert_eq!(plan.deployment.estimate(&model).unwrap().total, Duration::from_secs(120));
}

#[test]
fn a_deadlock_is_proven_in_a_large_fleet_too() {
    let bystanders = (1..=40).map(|machine| format!("rest-{machine}")).collect::<Vec<_>>().join(", ");
    let model = model(&format!(
        "machines: {{pair: {{count: 2, resources: {{cpu: 4}}}}, rest: {{count: 40, resources: {{cpu: 4}}}}}}
roles:
  x: {{needs: {{cpu: 3}}, where: pair-2}}
  y: {{needs: {{cpu: 3}}, where: pair-1}}
  z: {{replicas: 40, needs: {{cpu: 1}}}}
current: {{x: [pair-1], y: [pair-2], z: [{bystanders}]}}"
    ));
    let Verdict::Unreachable { blocking, .. } = verdict(&model) else { panic!("not proven") };
    assert_eq!(plan::words::replicas(&model, blocking, 9), "x/1, y/1");
}

#[test]
fn replicas_that_must_part_and_cannot_are_a_proof() {
    let model = model(&format!(
        "{HOSTS}roles:
  x: {{replicas: 2, move: restart, min_available: 2, max_per: {{machine: 1}}}}
  bystander: {{replicas: 20, where: c}}
current: {{x: [a, a]}}"
    ));
    assert!(matches!(verdict(&model), Verdict::Unreachable { .. }));
}

#[test]
fn many_swaps_share_one_spare() {
    let listed = |pool: &str| (1..=100).map(|machine| format!("{pool}-{machine}")).collect::<Vec<_>>().join(", ");
    let model = model(&format!(
        "machines: {{a: &pool {{count: 100, resources: {{cpu: 1}}}}, b: *pool, spare: {{resources: {{cpu: 1}}}}}}
roles:
  x: {{replicas: 100, needs: {{cpu: 1}}, move: live, where: [b, spare]}}
  y: {{replicas: 100, needs: {{cpu: 1}}, move: live, where: a}}
current: {{x: [{}], y: [{}]}}",
        listed("a"),
        listed("b"),
    ));
    let machines = vec![(100..200).map(Into::into).collect(), (0..100).map(Into::into).collect()].into();
    let placement = plan::models::Placement { machines, ..Default::default() };
    let mut orderer = plan::order::Orderer::new(&model);
    let route = orderer.route(&placement).unwrap();
    let steps = orderer.deployment(&route).steps;
    plan::models::replay(&model, &placement, &steps).unwrap();
    assert_eq!(steps.iter().filter(|step| matches!(step.action, Action::Move { .. })).count(), 300);
}

#[test]
fn edges_stay_linear_where_many_wait_for_many() {
    let model = model(&format!("{HOSTS}roles: {{x: {{replicas: 1000}}, y: {{replicas: 1000, after: x}}}}"));
    let deployment = planned(&model).deployment;
    assert!(deployment.edges().count() < 20 * deployment.steps.len());
    assert_eq!(deployment.waves(), 4);
}
