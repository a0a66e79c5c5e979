//! How a run starts, stops and heeds its observer.

use std::sync::atomic::Ordering;

use plan_models::{Model, Number, Placement, Replica, RoleId, verify};
use plan_solvers::{Effort, Engine, Observer, Options, Outcome, Solution, Unobserved, solve};

/// Too large for a proof, with a gap that the search narrows for a while.
fn catalogue() -> Model {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut text = String::from("machines:\n");
    for (cpu, memory, cost) in [(16, 32, 671), (16, 128, 1009), (32, 128, 1531)] {
        let entry = format!(
            "count: 90, resources: {{cpu: {cpu}, memory: {memory}}}, cost: {cost}, labels: {{zone: [a, b, c]}}"
        );
        text += &format!("  m{cpu}x{memory}: {{{entry}}}\n");
    }
    text += "roles:\n";
    for role in 0..80 {
        let needs = format!("{{cpu: {}m, memory: {}}}", rng.u32(100..6000), rng.u32(1..20));
        text += &format!(
            "  r{role}: {{replicas: {}, needs: {needs}, spread: zone, max_per: {{machine: 1}}}}\n",
            rng.u32(1..7)
        );
    }
    Model::from_yaml(&text).unwrap()
}

fn solved(model: &Model, options: &Options, observer: &mut dyn Observer) -> (Solution, Vec<Number>) {
    match solve(model, options, observer).unwrap() {
        Outcome::Solved(solution) => {
            let values = verify(model, &solution.placement).unwrap();
            (solution, values)
        }
        other => panic!("{other:?}"),
    }
}

fn brief() -> Options {
    Options { effort: Effort::Counted(0.1), ..Options::default() }
}

#[test]
fn counted_effort_gives_the_same_placement_on_any_number_of_threads() {
    let model = catalogue();
    let on = |threads| solved(&model, &Options { threads: Some(threads), ..brief() }, &mut Unobserved).0;
    let (one, two, five) = (on(1), on(2), on(5));
    assert_eq!((&one.placement, &one.bounds), (&two.placement, &two.bounds));
    assert_eq!((&one.placement, &one.bounds), (&five.placement, &five.bounds));
}

#[test]
fn the_search_ends_within_three_percent_of_its_bound() {
    let (solution, values) = solved(&catalogue(), &brief(), &mut Unobserved);
    assert!(values[2] * 97 <= solution.bounds[2].unwrap() * 100, "{values:?} against {:?}", solution.bounds);
}

#[test]
fn an_interrupt_keeps_the_best_placement_so_far() {
    struct Interrupter(Options, Option<Vec<Number>>);
    impl Observer for Interrupter {
        fn progress(&mut self, values: Option<&[Number]>, _: &[Option<Number>]) {
            self.1 = values.map(<[_]>::to_vec);
            self.0.interrupt.store(values.is_some(), Ordering::Relaxed);
        }
    }
    let options = Options { effort: Effort::Counted(1e6), ..Options::default() };
    let mut observer = Interrupter(options.clone(), None);
    let (_, values) = solved(&catalogue(), &options, &mut observer);
    assert_eq!(Some(values), observer.1);
}

#[test]
fn a_valid_start_is_the_first_placement() {
    let model = catalogue();
    let (best, values) = solved(&model, &brief(), &mut Unobserved);
    let options = Options { first: true, start: Some(best.placement), ..Options::default() };
    assert_eq!(solved(&model, &options, &mut Unobserved).1, values);
}

/// Lets no replica of the first role leave the first machine.
struct Immovable;

impl Observer for Immovable {
    fn reach(&mut self, placement: &Placement) -> Result<(), Vec<Replica>> {
        let role = RoleId(0);
        if placement.machines[role][0].0 == 0 { Ok(()) } else { Err(vec![Replica { role, index: 0 }]) }
    }
}

const MACHINES: &str = "machines: {a: {resources: {cpu: 1}}, b: {resources: {cpu: 1}}}\ncurrent: {x: [a]}\n";

#[test]
fn the_best_reachable_placement_wins_and_the_bound_covers_the_others() {
    let model =
        Model::from_yaml(&format!("{MACHINES}roles: {{x: {{prefer: {{where: b}}}}}}\nminimize: penalty")).unwrap();
    for engine in [Engine::Auto, Engine::Search, Engine::Milp, Engine::Sat] {
        let (solution, values) = solved(&model, &Options { engine, ..brief() }, &mut Immovable);
        assert_eq!((values[0], solution.bounds[0]), (Number::ONE, Some(Number::ZERO)), "{engine:?}");
    }
}

#[test]
fn placements_that_cannot_be_reached_are_not_called_infeasible() {
    let model = Model::from_yaml(&format!("{MACHINES}roles: {{x: {{where: b}}}}")).unwrap();
    for engine in [Engine::Auto, Engine::Search, Engine::Milp, Engine::Sat] {
        let outcome = solve(&model, &Options { engine, ..brief() }, &mut Immovable).unwrap();
        assert!(matches!(outcome, Outcome::Rejected(_)), "{engine:?}: {outcome:?}");
    }
}

#[test]
fn a_contradiction_in_a_large_fleet_is_narrowed_to_its_roles() {
    let mut text = String::from(
        "machines: {node: {count: 900, resources: {cpu: 64}}, special: {count: 9, resources: {cpu: 64}}}\nroles:
  left: {replicas: 5, where: special, max_per: {machine: 1}, apart: {machine: right}}
  right: {replicas: 5, where: special, max_per: {machine: 1}}\n",
    );
    (0..900).for_each(|role| text += &format!("  r{role}: {{replicas: 9, needs: {{cpu: {}}}}}\n", 1 + role % 7));
    let outcome = solve(&Model::from_yaml(&text).unwrap(), &Options::default(), &mut Unobserved).unwrap();
    assert!(matches!(&outcome, Outcome::Infeasible { among } if among == &[RoleId(0), RoleId(1)]), "{outcome:?}");
}

#[test]
fn the_bound_sees_room_that_large_replicas_waste() {
    let mut text = String::from("machines: {node: {count: 200, resources: {cpu: 100, memory: 100}}}\nroles:\n");
    for role in 0..90 {
        // Any two fit together and no three do, though the totals would fit on 40 machines.
        let (cpu, memory) = [(50, 10), (10, 50), (41, 41)][if role % 9 == 0 { role / 9 % 2 } else { 2 }];
        text += &format!("  r{role}: {{needs: {{cpu: {cpu}, memory: {memory}}}}}\n");
    }
    let model = Model::from_yaml(&text).unwrap();
    let (solution, values) = solved(&model, &Options::default(), &mut Unobserved);
    assert_eq!((values[2], solution.bounds[2]), (45.into(), Some(45.into())));
}

#[test]
fn a_scarce_bargain_does_not_hide_the_dearer_machines() {
    let model = Model::from_yaml(
        "machines:
  bargain: {count: 2, resources: {cpu: 8}, cost: 1}
  plain: {count: any, resources: {cpu: 4}, cost: 2}
  overpriced: {count: any, resources: {cpu: 4}, cost: 3}
roles: {web: {replicas: 7, needs: {cpu: 4}}}",
    )
    .unwrap();
    let (solution, values) = solved(&model, &Options::default(), &mut Unobserved);
    assert_eq!((values[2], solution.bounds[2]), (8.into(), Some(8.into())));
}
