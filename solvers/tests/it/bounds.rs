//! Bounds that meet the best value on fleets too large for an exact engine.

use plan_models::{Model, Number, verify};
use plan_solvers::{Effort, Engine, Options, Outcome, Unobserved, solve};

/// The value and the bound of `goal`.
fn settle(text: &str, goal: usize, engine: Engine) -> (Number, Option<Number>) {
    let (model, effort) = (Model::from_yaml(text).unwrap(), Effort::Counted(2.0));
    match solve(&model, &Options { engine, effort, ..Options::default() }, &mut Unobserved).unwrap() {
        Outcome::Solved(solution) => (verify(&model, &solution.placement).unwrap()[goal], solution.bounds[goal]),
        other => panic!("{other:?}"),
    }
}

#[test]
fn roles_that_keep_apart_need_machines_of_their_own_in_every_zone() {
    let text = "machines: {node: {count: 30, resources: {cpu: 64}, labels: {zone: [a, b, c]}}}
roles:
  left: {replicas: 6, needs: {cpu: 1}, max_per: {machine: 1}, spread: zone, apart: {machine: right}}
  right: {replicas: 6, needs: {cpu: 1}, max_per: {machine: 3}, spread: zone}
minimize: machine_count";
    assert_eq!(settle(text, 0, Engine::Search), (9.into(), Some(9.into())));
}

#[test]
fn a_machine_over_in_two_resources_sheds_a_replica_for_each() {
    let mut text = String::from(
        "machines:
  old: {count: 40, resources: {cpu: 10, disk: 10}}
  new: {count: 40, resources: {cpu: 10, disk: 10}}\nroles:\n",
    );
    let mut current = String::from("current:\n");
    for role in 0..160 {
        text += &format!("  r{role}: {{needs: {{{}: 6}}}}\n", ["cpu", "disk"][role % 2]);
        current += &format!("  r{role}: [old-{}]\n", 1 + role / 4);
    }
    assert_eq!(settle(&(text + &current), 0, Engine::Auto), (80.into(), Some(80.into())));
}

/// Each machine runs two replicas, and is full. All have more of one resource than is safe, and little of the other.
fn lopsided_fleet(goal: &str) -> String {
    let mut text = String::from("machines: {node: {count: 60, resources: {cpu: 100, disk: 100}}}\nroles:\n");
    let mut current = String::from("current:\n");
    for role in 0..120 {
        let (much, little) = (41 + role % 10, 30 - role % 10);
        let (cpu, disk) = if role < 60 { (much, little) } else { (little, much) };
        text += &format!("  r{role}: {{needs: {{cpu: {cpu}, disk: {disk}}}}}\n");
        current += &format!("  r{role}: [node-{}]\n", 1 + role / 2);
    }
    format!("{text}{current}minimize: ['{goal}']")
}

#[test]
fn load_above_a_threshold_is_bounded_by_the_total_and_levelled_down_to_that() {
    // A machine takes 71 of each resource on average.
    let text = lopsided_fleet("sum(max(0, m.load.cpu - 70) + max(0, m.load.disk - 70) for m in machines)");
    assert_eq!(settle(&text, 0, Engine::Auto), (120.into(), Some(120.into())));
}

#[test]
fn the_highest_load_is_at_least_the_mean() {
    let text = lopsided_fleet("max(m.load.cpu for m in machines)");
    assert_eq!(settle(&text, 0, Engine::Auto).1, Some(71.into()));
}
