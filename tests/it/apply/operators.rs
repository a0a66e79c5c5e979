//! `plan operators`, and the reading of actions and operators.

use plan::models::{MachineId, Model};
use plan::operators::{Odds, analyse};
use serde_json::{Value, json};

use super::assert_says;
use crate::support::{model, run, run_with_input};

fn example(files: &[&str], code: i32) -> Value {
    let paths: Vec<_> = files.iter().map(|file| format!("examples/operators/{file}.yaml")).collect();
    let run = run(&[
        &["operators", "--format", "json", "--rate", "9,1"],
        &Vec::from_iter(paths.iter().map(String::as_str))[..],
    ]
    .concat());
    assert_eq!(run.code, code, "{}", run.stderr);
    run.json()["kinds"][0].clone()
}

#[test]
fn the_papers_examples() {
    let site = example(&["site"], 0);
    assert_eq!([&site["machines"], &site["chain"]], [&json!(["www-1", "www-2"]), &json!(["mount", "httpd"])]);
    let seconds = site["patience"]["seconds"].as_f64().unwrap();
    assert!(((1.0 - (-seconds / 2.0).exp()).powi(4) - 0.99).abs() < 1e-12);
    let items = &example(&["site", "hardening"], 1)["conflicts"][0]["items"];
    assert_eq!([&items[0]["text"], &items[1]["text"]], ["harden ensures httpd=absent", "httpd ensures httpd=running"]);
    assert_eq!(example(&["homepages"], 1)["missing"][0]["fact"], "httpd");
}

#[test]
fn each_kind_of_machine_has_its_own_answer() {
    let spec = "
machines: {a: {count: 3, resources: {cpu: 1}}, b: {operators: {off: {ensures: {port: closed}}}}}
roles: {web: {replicas: 2, needs: {cpu: 1}, operators: {listen: {ensures: {port: open}, after: base}}}}
current: {web: [a-1, a-3]}
operators: {base: {}, one: {after: two}, two: {after: base}}";
    let result = run_with_input(&["operators", "-", "--format", "json"], spec).json();
    let kinds =
        result["kinds"].as_array().unwrap().iter().map(|kind| (kind["machines"].clone(), kind["chain"].clone()));
    let chain = json!(["base", "two", "one"]);
    assert_eq!(
        Vec::from_iter(kinds),
        [json!(["a-1", "a-3"]), json!(["a-2"]), json!(["b"])].map(|on| (on, chain.clone()))
    );
}

#[test]
fn a_circle_or_a_value_that_is_not_assured_is_out_of_reach() {
    let spec = "
machines: {m: {}}
operators: {a: {after: b}, b: {requires: {x: 1}, ensures: {y: 1}, after: a}, c: {ensures: {x: [1, 2]}}, d: {requires: {y: 1}}}";
    let text = run_with_input(&["operators", "-"], spec).stdout;
    assert_says(&text, "b can never become operative: no operator ensures x=1");
    assert_says(&text, "a can never become operative: it comes after b");
    assert_says(&text, "d can never become operative: it needs y=1 from b");
}

#[test]
fn a_conflict_is_found_just_when_there_is_one_and_is_minimal() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..300 {
        let sets: Vec<_> = (0..random.usize(1..7)).map(|_| random.u8(1..32) | random.u8(0..32)).collect();
        let values = |set: u8| Vec::from_iter((0..5).filter(|value| set >> value & 1 == 1));
        let written = sets.iter().enumerate().map(|(n, &set)| format!("{n}: {{ensures: {{x: {:?}}}}}, ", values(set)));
        let spec = format!("{{machines: {{m: {{}}}}, operators: {{{}}}}}", String::from_iter(written));
        let operators = model(&spec).operators_on(MachineId(0), []);
        let clashes = analyse(&operators).clashes;
        let cited = clashes.iter().flat_map(|clash| &clash.0).map(|(it, _)| sets[it.name.parse::<usize>().unwrap()]);
        let cited: Vec<_> = cited.collect();
        let common = |sets: &[u8], but| (0..sets.len()).filter(|&n| n != but).fold(31, |all, n| all & sets[n]);
        assert_eq!(common(&cited, usize::MAX) == 0, common(&sets, usize::MAX) == 0);
        assert!((0..cited.len()).all(|dropped| common(&cited, dropped) != 0));
    }
}

/// When `odds.operators` consistent operators, in chains as long as can be, have all come to hold. Each fires at
/// random all the time, and takes one step if the one before it holds.
fn time_to_converge(odds: Odds, random: &mut fastrand::Rng) -> f64 {
    let (mut left, mut now) = (vec![odds.steps; odds.operators], 0.0);
    while left.iter().any(|&steps| steps > 0) {
        now -= (1.0 - random.f64()).ln() / (odds.rate * odds.operators as f64);
        let operator = random.usize(..odds.operators);
        if operator.is_multiple_of(odds.chain) || left[operator - 1] == 0 {
            left[operator] = left[operator].saturating_sub(1);
        }
    }
    now
}

#[test]
fn randomly_firing_operators_stay_under_the_bound() {
    let mut random = fastrand::Rng::with_seed(8);
    for (operators, chain, steps) in [(10, 10, 1), (20, 10, 1), (30, 10, 1), (1, 1, 1), (2, 1, 20)] {
        let odds = Odds { rate: 0.5, operators, chain, steps };
        let times: Vec<_> = (0..400).map(|_| time_to_converge(odds, &mut random)).collect();
        for confidence in [0.01, 0.5, 0.9, 0.99] {
            let patience = odds.step_by_step().patience(confidence);
            let late = times.iter().filter(|&&time| time > patience).count() as f64 / times.len() as f64;
            // For a lone operator the bound is exact, so a sample may stray a little past it.
            assert!(late <= 1.0 - confidence + if operators == 1 { 0.06 } else { 0.0 }, "{odds:?} {confidence} {late}");
        }
    }
}

#[test]
fn slips_in_actions_and_operators_are_errors() {
    let cases = [
        ("deploy: {actions: {strat: x}}", "did you mean `start`?"),
        ("deploy: {actions: {start: []}}", "expected a command"),
        ("deploy: {actions: {start: {timeout: 1s}}}", "needs a command under `run`"),
        ("operators: {a: {check: ''}}", "expected a command"),
        ("deploy: {timeout: 0s}", "a duration above zero"),
        ("roles: {web: {actions: {prepare: x}}}", "no `prepare` of its own"),
        ("operators: {mount: {}, web: {after: muont}}", "did you mean `mount`?"),
        ("operators: {a: {undo: x}}", "an absolute change has no inverse"),
        ("operators: {a: {change: relative}}", "without an `undo`"),
        ("operators: {a: {save: x}}", "both `save` and `restore`"),
        ("operators: {a: {ensures: {x: []}}}", "at least one value"),
    ];
    for (spec, fault) in cases {
        assert_says(&Model::from_yaml(spec).unwrap_err().to_string(), fault);
    }
}
