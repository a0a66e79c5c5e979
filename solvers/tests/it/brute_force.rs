//! Each engine against trying every placement.

use std::sync::LazyLock;

use plan_models::expression::{Value, World};
use plan_models::{Domain, Holder, MachineId, Model, Number, Placement, verify};
use plan_solvers::{Effort, Engine, Options, Outcome, Unobserved, check_expressions, solve};

use crate::expressions::{case_count, model_with_expressions};
use crate::specs::random_model;

const MOST_PLACEMENTS: f64 = 5000.0;

struct Case {
    text: String,
    model: Model,
    /// The goals' values of every valid placement, each negated if more is better.
    scores: Vec<Vec<Number>>,
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let count = case_count(400) as usize;
    let is_small = |model: &Model| {
        let replicas: u32 = model.roles.iter().map(|role| role.replicas.max).sum();
        (model.machines.len() as f64).powi(replicas as i32) <= MOST_PLACEMENTS
    };
    let models = (0..).map(|seed| random_model(seed, 3)).filter(|(_, model)| is_small(model));
    models.take(count).map(|(text, model)| Case { scores: all_scores(&model), text, model }).collect()
});

static EXPRESSION_CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let is_small = |model: &Model| {
        let replicas: u32 = model.roles.iter().map(|role| role.replicas.max).sum();
        let picks =
            model.config.opens.iter().map(|open| if matches!(open.holder, Holder::Role(_)) { 4.0 } else { 3.0 });
        (model.machines.len() as f64).powi(replicas as i32) * picks.product::<f64>() <= MOST_PLACEMENTS / 10.0
    };
    let models = (0..).map(|seed| model_with_expressions(seed, 4));
    let models = models.filter(|(_, model)| is_small(model) && check_expressions(model).is_ok());
    models
        .take(case_count(150) as usize)
        .map(|(text, model)| Case { scores: all_scores(&model), text, model })
        .collect()
});

/// Goals of the shape that the search melts and a linear program bounds.
fn ramp_case(seed: u64) -> Case {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut draw = |most: u32| rng.u32(1..=most);
    let mut text = String::from("machines:\n");
    for machine in ["a", "b", "c"] {
        text += &format!("  {machine}: {{resources: {{cpu: {}, disk: {}}}}}\n", 6 + draw(9), 6 + draw(9));
    }
    text += "roles:\n";
    for (role, rule) in
        [("x", "replicas: 2, max_per: {machine: 1}"), ("y", "apart: {machine: z}"), ("z", "replicas: 2")]
    {
        text += &format!("  {role}: {{needs: {{cpu: {}, disk: {}}}, {rule}}}\n", draw(6), draw(6));
    }
    let ramps = [
        format!("{} * sum(max(0, m.load.cpu - {}) for m in machines)", draw(9), draw(9)),
        format!("sum(max(0, {} * m.load.disk - m.load.cpu - {}) for m in machines)", draw(3), draw(5)),
        format!("sum(abs(m.load.disk - {}) for m in machines)", draw(9)),
        "max(m.load.cpu for m in machines)".into(),
    ];
    let goal = format!("{} {} {}", ramps[0], ["+", "+", "-"][draw(3) as usize - 1], ramps[draw(3) as usize]);
    text += &format!(
        "constraints: {{power: 'all(2 * m.load.cpu + m.load.disk <= {} for m in machines)'}}\n",
        18 + draw(20)
    );
    text += &format!("current: {{x: [a, b], z: [a, a]}}\nminimize: ['{goal}']");
    let model = Model::from_yaml(&text).unwrap();
    Case { scores: all_scores(&model), text, model }
}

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
    placements.into_iter().flat_map(|it| with_all_choices(model, it)).filter_map(|it| score(model, &it)).collect()
}

fn with_all_choices(model: &Model, placement: Placement) -> Vec<Placement> {
    let mut all = vec![placement.clone()];
    for (id, open) in model.config.opens.entries() {
        let world = World::new(model, &placement);
        let options: Vec<Value> = match &open.domain {
            Domain::Range(least, most) => (*least..=*most).map(Value::Integer).collect(),
            Domain::One(of) => world.facts.candidates(of),
            Domain::Some { of, .. } => {
                let members = world.facts.candidates(of);
                let subset =
                    |bits: u32| members.iter().zip(0..).filter(move |it| bits >> it.1 & 1 == 1).map(|it| it.0.clone());
                (0..1 << members.len()).map(|bits| Value::set(subset(bits).collect())).collect()
            }
        };
        for instance in world.instances(open.holder) {
            let choose = |placement: &Placement, option: &Value| {
                let mut placement = placement.clone();
                placement.choices.insert((instance, id), option.clone());
                placement
            };
            all = all.iter().flat_map(|placement| options.iter().map(|option| choose(placement, option))).collect();
        }
    }
    all
}

/// Checks all that the engine claims, and says whether it found the optimum and whether it proved its verdict.
fn judge(case: &Case, engine: Engine) -> (bool, bool) {
    let Case { text, model, scores } = case;
    let effort = Effort::Counted(if engine == Engine::Search { 0.1 } else { 10.0 });
    match solve(model, &Options { engine, effort, threads: Some(1), ..Options::default() }, &mut Unobserved).unwrap() {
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
    for case in CASES.iter().chain(&*EXPRESSION_CASES) {
        assert_eq!(judge(case, engine), (true, true), "(optimal, proven) for\n{}", case.text);
    }
}

#[test]
fn the_cases_have_both_verdicts() {
    for cases in [&*CASES, &*EXPRESSION_CASES] {
        let feasible = cases.iter().filter(|case| !case.scores.is_empty()).count();
        assert!((cases.len() / 4..cases.len() * 19 / 20).contains(&feasible), "{feasible} are feasible");
    }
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
    let missed: Vec<_> = CASES
        .iter()
        .chain(&*EXPRESSION_CASES)
        .filter(|case| !judge(case, Engine::Search).0)
        .map(|case| &case.text[..])
        .collect();
    assert!(
        missed.len() * 50 <= CASES.len() + EXPRESSION_CASES.len(),
        "{} missed:\n{}",
        missed.len(),
        missed[..5].join("\n")
    );
}

#[test]
fn goals_of_ramps_are_searched_and_bounded_soundly() {
    let cases: Vec<_> = (0..case_count(40)).map(ramp_case).collect();
    for case in &cases {
        assert_eq!(judge(case, Engine::Auto), (true, true), "(optimal, proven) for\n{}", case.text);
    }
    let found = cases.iter().filter(|case| judge(case, Engine::Search).0).count();
    assert!(found * 10 >= cases.len() * 9, "{found} are optimal");
}

#[test]
fn milp_solves_a_spec_that_the_presolve_of_highs_refutes() {
    let (text, model) = model_with_expressions(1469, 4);
    assert_eq!(judge(&Case { scores: all_scores(&model), text, model }, Engine::Milp), (true, true));
}
