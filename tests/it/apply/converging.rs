//! `plan converge`, on the examples of Couch and Chiarini and on random sets of operators.

use std::convert::Infallible;

use plan::models::{MachineId, Operators, Placement};
use plan::operators::{Agent, Fate, converge};
use plan::profile::Profiles;
use serde_json::json;

use super::{Folder, assert_says};
use crate::support::model;

const SITE: &str = include_str!("../../../examples/operators/site.yaml");
const CONVERGE: &str = "converge spec.yaml --machine www-1 --format json";

#[test]
fn the_file_system_is_mounted_and_then_served_and_a_second_run_changes_nothing() {
    let undeclared = SITE.replace("requires: {srv: mounted}", "");
    for (spec, most_rounds) in [(SITE, 1), (&undeclared, 2)] {
        let folder = Folder::new(spec);
        assert_eq!(folder.expect(1, &format!("{CONVERGE} --dry-run")).json()["status"], "unmet");
        assert!(!folder.path("srv-www-1").exists() && !folder.path(".plan").exists());
        assert!(folder.expect(0, CONVERGE).json()["rounds"].as_u64().unwrap() <= most_rounds);
        assert!(folder.path("srv-www-1/httpd.pid").exists());
        let again = folder.expect(0, CONVERGE).json();
        assert_eq!([&again["rounds"], &again["run"]], [&json!(0), &json!(null)]);
    }
}

#[test]
fn one_that_removes_the_server_is_named_with_the_one_that_it_undoes() {
    let folder = Folder::new(SITE);
    folder.write("hardening.yaml", include_str!("../../../examples/operators/hardening.yaml"));
    let result = folder.expect(1, &format!("{CONVERGE} --with hardening.yaml")).json();
    assert_eq!(result["undo_each_other"], json!([["harden", "httpd"]]));
}

#[test]
fn pages_that_nobody_sets_a_server_up_for_never_become_operative() {
    let folder = Folder::new(include_str!("../../../examples/operators/homepages.yaml"));
    assert_says(&folder.expect(1, "converge spec.yaml --machine students").stdout, "never operative  homepages");
    assert_says(&folder.expect(2, "converge spec.yaml --machine student").stderr, "did you mean `students`?");
}

#[test]
fn a_profile_is_all_that_a_machine_needs() {
    let model = model(
        r#"
machines: {m: {config: {motd: "it's $(up)"}, operators: {base: {check: test -e told, fix: cp "$PLAN_PROFILE" told}}}}
operators: {base: {check: "false"}}
roles:
  a: {operators: &own {site: {check: test -e $PLAN_ROLE, fix: cp told $PLAN_ROLE, after: base}}}
  b: {operators: *own}
"#,
    );
    let placement = Placement { machines: vec![vec![MachineId(0)]; 2].into(), ..Placement::default() };
    let folder = Folder::new("");
    folder.write("m.json", &serde_json::to_string(&Profiles::new(&model, &placement).of(MachineId(0))).unwrap());
    assert_eq!(folder.expect(0, "converge --profile m.json --format json").json()["rounds"], 1);
    assert_says(&folder.read("a"), "it's $(up)");
    assert_eq!(folder.expect(0, "history --format json").json()["runs"][0]["fixed"][0], "base");
    assert_eq!(folder.read("b"), folder.read("m.json"));
    assert_says(&folder.expect(2, "converge --profile spec.yaml").stderr, "not one machine's profile");
}

#[test]
fn what_cannot_be_saved_is_not_overwritten() {
    let folder = Folder::new(
        "{machines: {m: {}}, operators: {a: {check: test -e a, fix: touch a, save: exit 3, restore: cat}}}",
    );
    assert_says(&folder.expect(1, "converge spec.yaml --machine m").stdout, "`save` exited with status 3");
    assert!(!folder.path("a").exists());
}

#[test]
fn a_fix_that_outlives_its_run_is_not_begun_again() {
    let fix = "echo fix >> log; while test -e hold; do sleep 0.01; done; echo yes > a";
    let folder =
        Folder::new(&format!("{{machines: {{m: {{}}}}, operators: {{a: {{check: test -e a, fix: '{fix}'}}}}}}"));
    folder.write("hold", "");
    let mut killed = folder.spawn("converge spec.yaml --machine m");
    folder.await_file("log", &mut killed);
    killed.kill().and_then(|()| killed.wait()).unwrap();
    assert_says(&folder.expect(2, "converge spec.yaml --machine m").stderr, "still at work");
    folder.remove("hold");
    while super::finish(folder.spawn("converge spec.yaml --machine m")).code == 2 {}
    assert_eq!([folder.read("a"), folder.news()], ["yes\n", "fix"]);
}

/// Each operator needs some fixes, which do nothing until its hidden predecessor holds; a fix may reset another.
#[derive(Default)]
struct Machine {
    steps: Vec<u32>,
    left: Vec<u32>,
    predecessor: Vec<Option<usize>>,
    resets: Vec<(usize, usize)>,
}

impl Agent for Machine {
    type Error = Infallible;

    fn check(&mut self, operator: usize) -> Result<bool, Infallible> {
        Ok(self.left[operator] == 0)
    }

    fn fix(&mut self, operator: usize) -> Result<bool, Infallible> {
        if self.predecessor[operator].is_none_or(|other| self.left[other] == 0) {
            self.left[operator] -= 1;
            let victims = self.resets.iter().filter(|pair| pair.0 == operator);
            victims.for_each(|&(_, victim)| self.left[victim] = self.steps[victim]);
        }
        Ok(true)
    }

    fn reached(&mut self, _: usize) -> Result<(), Infallible> {
        Ok(())
    }
}

/// Also returns the operators in a hidden order that meets all precedences, and the longest chain.
fn random_machine(random: &mut fastrand::Rng) -> (Operators, Machine, Vec<usize>, usize) {
    let mut order: Vec<_> = (0..random.usize(2..10)).collect();
    random.shuffle(&mut order);
    let steps: Vec<_> = order.iter().map(|_| random.u32(1..4)).collect();
    let (mut predecessor, mut depth) = (vec![None; order.len()], vec![1; order.len()]);
    for (rank, &operator) in order.iter().enumerate() {
        predecessor[operator] = order[..rank].get(rank.wrapping_sub(random.usize(1..3))).copied();
        depth[operator] += predecessor[operator].map_or(0, |other| depth[other]);
    }
    let written =
        String::from_iter(steps.iter().enumerate().map(|(n, steps)| format!("o{n}: {{fix: x, steps: {steps}}}, ")));
    let operators =
        model(&format!("{{machines: {{m: {{}}}}, operators: {{{written}}}}}")).operators_on(MachineId(0), []);
    (
        operators,
        Machine { left: steps.clone(), steps, predecessor, resets: Vec::new() },
        order,
        *depth.iter().max().unwrap(),
    )
}

#[test]
fn unknown_chains_of_k_need_at_most_k_rounds() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        let (operators, mut machine, _, chain) = random_machine(&mut random);
        let Ok(convergence) = converge(&operators, &mut machine, true);
        assert!(convergence.is_reached() && convergence.rounds <= chain, "{convergence:?}");
        assert!(machine.left.iter().all(|&left| left == 0));
    }
}

#[test]
fn undoing_is_harmless_one_way_and_is_named_both_ways() {
    let mut random = fastrand::Rng::with_seed(6);
    for mutual in [false, true].repeat(200) {
        let (operators, mut machine, order, _) = random_machine(&mut random);
        let (last, other) = (order[order.len() - 1], order[order.len() - 2]);
        machine.resets = order.windows(2).filter(|_| !mutual).map(|pair| (pair[0], pair[1])).collect();
        if mutual {
            (machine.resets, machine.predecessor[last]) = (vec![(last, other), (other, last)], None);
        }
        let Ok(convergence) = converge(&operators, &mut machine, true);
        assert_eq!(convergence.is_reached(), !mutual);
        assert_eq!(convergence.fates.contains(&Fate::Undone), mutual);
        assert_eq!(convergence.fights().concat(), if mutual { vec![last.min(other), last.max(other)] } else { vec![] });
    }
}
