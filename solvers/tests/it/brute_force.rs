//! Each engine against trying every placement.

use std::sync::LazyLock;

use plan_models::{MachineId, Model, Number, Placement, verify};
use plan_solvers::{Effort, Engine, Options, Outcome, Unobserved, solve};

use crate::specs::random_model;

const MOST_PLACEMENTS: f64 = 5000.0;

struct Case {
    text: String,
    model: Model,
    /// The goals' values of every valid placement, each negated if more is better.
    scores: Vec<Vec<Number>>,
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let count = std::env::var("PROPTEST_CASES").map_or(400, |count| count.parse().expect("a number of cases"));
    let is_small = |model: &Model| {
        let replicas: u32 = model.roles.iter().map(|role| role.replicas.max).sum();
        (model.machines.len() as f64).powi(replicas as i32) <= MOST_PLACEMENTS
    };
    let models = (0..).map(|seed| random_model(seed, 3)).filter(|(_, model)| is_small(model));
    models.take(count).map(|(text, model)| Case { scores: all_scores(&model), text, model }).collect()
});

fn signed(model: &Model, goal: usize, value: Number) -> Number {
    if model.goals[goal].maximize { -value } else { value }
}

fn score(model: &Model, placement: &Placement) -> Option<Vec<Number>> {
    let values = verify(model, placement).ok()?;
    Some(values.into_iter().enumerate().map(|(goal, value)| signed(model, goal, value)).collect())
}

fn all_scores(model: &Model) -> Vec<Vec<Number>> {
    let mut placements = vec![Placement::default()];
    for role in model.roles.iter() {
        let (mut choices, mut lists) = (Vec::new(), vec![Vec::<MachineId>::new()]);
        for length in 0..=role.replicas.max {
            choices.extend(lists.iter().filter(|_| length >= role.replicas.min).cloned());
            lists = lists
                .iter()
                .flat_map(|list| model.machines.ids().map(move |machine| [&list[..], &[machine]].concat()))
                .collect();
        }
        let extend = |placement: &Placement, list: &Vec<MachineId>| {
            let mut placement = placement.clone();
            placement.machines.push(list.clone());
            placement
        };
        placements =
            placements.iter().flat_map(|placement| choices.iter().map(|list| extend(placement, list))).collect();
    }
    placements.iter().filter_map(|placement| score(model, placement)).collect()
}

/// Checks all that the engine claims, and says whether it found the optimum and whether it proved its verdict.
fn judge(case: &Case, engine: Engine) -> (bool, bool) {
    let Case { text, model, scores } = case;
    let effort = Effort::Counted(if engine == Engine::Search { 0.1 } else { 1.0 });
    match solve(model, &Options { engine, effort, threads: Some(1), ..Options::default() }, &mut Unobserved) {
        Outcome::Solved(solution) => {
            let found = score(model, &solution.placement).unwrap_or_else(|| panic!("an invalid placement for\n{text}"));
            let mut proven = true;
            for (goal, bound) in solution.bounds.iter().enumerate() {
                let rivals = scores.iter().filter(|score| score[..goal] == found[..goal]);
                let (bound, least) =
                    (bound.map(|bound| signed(model, goal, bound)), rivals.map(|score| score[goal]).min());
                assert!(bound <= least, "goal {goal} has the bound {bound:?}, but {least:?} can be had for\n{text}");
                proven &= bound == Some(found[goal]);
            }
            (Some(&found) == scores.iter().min(), proven)
        }
        Outcome::Infeasible { .. } => {
            assert!(scores.is_empty(), "called infeasible:\n{text}");
            (true, true)
        }
        Outcome::Unknown { .. } => (scores.is_empty(), false),
        Outcome::Rejected(_) => panic!("nothing was rejected for\n{text}"),
    }
}

fn proves_every_optimum(engine: Engine) {
    for case in CASES.iter() {
        assert_eq!(judge(case, engine), (true, true), "(optimal, proven) for\n{}", case.text);
    }
}

#[test]
fn the_cases_have_both_verdicts() {
    let feasible = CASES.iter().filter(|case| !case.scores.is_empty()).count();
    assert!((CASES.len() / 4..CASES.len() * 9 / 10).contains(&feasible), "{feasible} are feasible");
}

#[test]
fn milp_proves_every_optimum() {
    proves_every_optimum(Engine::Milp);
}

#[test]
fn sat_proves_every_optimum() {
    proves_every_optimum(Engine::Sat);
}

#[test]
fn auto_proves_every_optimum() {
    proves_every_optimum(Engine::Auto);
}

#[test]
fn search_is_sound_and_nearly_always_optimal() {
    let missed: Vec<_> =
        CASES.iter().filter(|case| !judge(case, Engine::Search).0).map(|case| &case.text[..]).collect();
    assert!(missed.len() * 50 <= CASES.len(), "{} missed:\n{}", missed.len(), missed[..5].join("\n"));
}
