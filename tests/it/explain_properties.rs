//! Conflicts, repairs, `why` and best effort against brute force, on random small specs.

use std::collections::BTreeSet;

use plan::Verdict;
use plan::explain::{Explanation, Why, Wish, best_effort, why};
use plan::models::{Edit, MachineId, Model, MoveMethod, Number, Placement, RoleId, RuleKind, Spec, Violation, verify};
use plan::solvers::Options;

use crate::specs::random_model;
use crate::support::verdict;

const MOST_LAYOUTS: usize = 1_500;

type Paths = BTreeSet<Vec<String>>;
/// For each role and replica: a machine, or none if it is left out.
type Layout = Vec<Vec<Option<MachineId>>>;

fn small_specs(seeds: std::ops::Range<u64>) -> impl Iterator<Item = (String, Model)> {
    let is_small = |model: &Model| {
        let replicas = model.roles.iter().map(|role| role.replicas.max).sum();
        (model.machines.len() + 1).pow(replicas) <= MOST_LAYOUTS
    };
    seeds.map(|seed| random_model(seed, 3)).filter(move |(_, model)| is_small(model))
}

fn layouts(model: &Model) -> impl Iterator<Item = Layout> {
    let choices = model.machines.len() + 1;
    (0..choices.pow(model.roles.iter().map(|role| role.replicas.max).sum())).map(move |mut code| {
        let mut next = || {
            let digit = code % choices;
            code /= choices;
            digit.checked_sub(1).map(MachineId::from)
        };
        model.roles.iter().map(|role| (0..role.replicas.max).map(|_| next()).collect()).collect()
    })
}

fn placement(layout: &Layout) -> Placement {
    Placement {
        machines: layout.iter().map(|on| on.iter().flatten().copied().collect()).collect(),
        ..Placement::default()
    }
}

/// For each way to place any of the replicas, the requirements that it breaks.
fn breaches(model: &Model) -> Vec<(Layout, Paths)> {
    let mut open = model.clone();
    open.machines.iter_mut().for_each(|it| (it.down, it.drain, it.cordon) = (false, false, false));
    open.roles.iter_mut().for_each(|role| (role.replicas.min, role.current) = (0, Vec::new()));
    let path = |violation: &Violation| match *violation {
        Violation::Overload { resource, .. } => vec!["resources".into(), model.resources[resource].name.clone()],
        _ => plan::words::violations::path(model, violation),
    };
    let judge = |layout: Layout| {
        let mut paths: Paths = verify(&open, &placement(&layout)).err().iter().flatten().map(path).collect();
        paths.extend(model.roles.ids().flat_map(|role| breaches_by_number(model, role, &layout[role.index()])));
        (layout, paths)
    };
    layouts(model).map(judge).collect()
}

fn breaches_by_number(model: &Model, role: RoleId, machines: &[Option<MachineId>]) -> Paths {
    let (role, mut paths) = (&model.roles[role], Paths::new());
    let mut note =
        |broken: bool, path: &[&str]| paths.extend(broken.then(|| path.iter().map(|&key| key.into()).collect()));
    let placed = machines.iter().flatten().count();
    note(placed < role.replicas.min as usize || machines[..placed].contains(&None), &["roles", &role.name, "replicas"]);
    for (index, &machine) in machines.iter().enumerate() {
        let home = role.current.get(index).copied().flatten();
        let is_held = role.move_method == MoveMethod::Never
            && home.is_some()
            && (index < role.replicas.min as usize || machine.is_some());
        note(is_held && machine != home, &["roles", &role.name, "move"]);
        let Some(host) = machine.map(|machine| &model.machines[machine]) else { continue };
        note(host.down, &["down"]);
        note(host.drain, &["drain"]);
        note(host.cordon && machine != home, &["cordon"]);
    }
    paths
}

fn assert_minimal(items: &Paths, breaches: &[(Layout, Paths)], text: &str) {
    let is_possible = |kept: &Paths| breaches.iter().any(|(_, broken)| broken.is_disjoint(kept));
    assert!(!is_possible(items), "{items:?} can hold in\n{text}");
    for item in items {
        assert!(is_possible(&(items - &Paths::from([item.clone()]))), "{item:?} is idle in {items:?} of\n{text}");
    }
}

#[test]
fn conflicts_are_minimal_and_independent_and_repairs_give_plans() {
    let (options, mut conflicts, mut repairs) = (Options::default(), 0, 0);
    for (text, model) in small_specs(0..700) {
        let verdict = verdict(&model);
        let Some(explanation) = Explanation::new(&model, &verdict, &options) else { continue };
        let spec = Spec::from_yaml(&text).unwrap();
        if matches!(verdict, Verdict::Infeasible { .. }) {
            let (breaches, mut named) = (breaches(&model), Paths::new());
            for conflict in &explanation.conflicts {
                let items: Paths = conflict.items(&spec, &model).into_iter().map(|item| item.path).collect();
                assert!(conflict.minimal, "{text}");
                assert_minimal(&items, &breaches, &text);
                assert!(
                    items
                        .into_iter()
                        .filter(|path| path[0] == "roles" || path[0] == "rules")
                        .all(|path| named.insert(path))
                );
                conflicts += 1;
            }
        }
        let explanation = explanation.with_repairs(&spec, &model, &options);
        assert!(!explanation.repairs.is_empty(), "no repair for\n{text}");
        for repair in explanation.repairs {
            let edits: Vec<_> = repair.settings.iter().map(|it| Edit::parse(&it.edit().to_string()).unwrap()).collect();
            let repaired = spec.edited(&edits).unwrap().model().unwrap();
            let first = plan::plan(&repaired, &Options { first: true, ..Options::default() }).unwrap();
            assert!(matches!(first, Verdict::Planned(_)), "{} does not mend\n{text}", repair.flags());
            repairs += 1;
        }
    }
    assert!(conflicts >= 60 && repairs >= 120, "only {conflicts} conflicts and {repairs} repairs");
}

#[test]
fn why_gives_the_best_plan_with_the_replica_there_or_a_minimal_conflict() {
    let (mut granted, mut refused) = (0, 0);
    for (text, model) in small_specs(2_000..2_300).filter(|(text, _)| !text.contains("current")) {
        let Verdict::Planned(baseline) = verdict(&model) else { continue };
        let wish = Wish { role: RoleId(0), machine: MachineId::from(text.len() % model.machines.len()) };
        let mut breaches = breaches(&model);
        breaches.retain(|(layout, _)| layout[0].contains(&Some(wish.machine)));
        match why(&model, &baseline, wish, &Options::default()).unwrap() {
            Why::Granted(plan) => {
                let signed = |values: Vec<Number>| {
                    Vec::from_iter(
                        model.goals.iter().zip(values).map(|(goal, it)| if goal.maximize { -it } else { it }),
                    )
                };
                let best =
                    breaches.iter().filter_map(|(layout, _)| verify(&model, &placement(layout)).ok()).map(signed).min();
                assert!(plan.placement.machines[wish.role].contains(&wish.machine));
                assert_eq!(
                    Some(signed(plan.scores.iter().map(|score| score.value).collect())),
                    best,
                    "{wish:?} in\n{text}"
                );
                granted += 1;
            }
            Why::Refused(_, conflict) => {
                assert_minimal(
                    &conflict.unwrap().requirements.iter().map(|it| it.path(&model)).collect(),
                    &breaches,
                    &text,
                );
                refused += 1;
            }
        }
    }
    assert!(granted >= 15 && refused >= 15, "only {granted} granted and {refused} refused");
}

#[test]
fn best_effort_places_the_most_of_the_highest_priority_first() {
    let mut partial_plans = 0;
    for (text, mut model) in small_specs(3_000..4_200) {
        let has_across = model.rules.iter().any(|rule| matches!(rule.kind, RuleKind::Across { .. }));
        if has_across
            || text.contains("current")
            || text.contains("max:")
            || matches!(verdict(&model), Verdict::Planned(_))
        {
            continue;
        }
        (0..).zip(model.roles.iter_mut()).for_each(|(position, role)| role.priority = -position);
        let counts = |placement: &Placement| Vec::from_iter(placement.machines.iter().map(Vec::len));
        let breaches = breaches(&model);
        let valid = breaches
            .iter()
            .filter(|(_, broken)| broken.iter().all(|path| path.last().is_some_and(|key| key == "replicas")));
        let partial = best_effort(&model, &Options::default()).unwrap().unwrap();
        assert_eq!(
            Some(counts(&partial.plan.placement)),
            valid.map(|(layout, _)| counts(&placement(layout))).max(),
            "{text}"
        );
        partial_plans += 1;
    }
    assert!(partial_plans >= 10, "only {partial_plans} partial plans");
}
