//! The graph, evaluated incrementally, against the plain verifier on random expressions.

#[path = "../../tests/it/expressions.rs"]
mod random;

use fastrand::Rng;
use plan_models::{Replica, Violation, verify};

use super::*;

/// The graph's verdict on a placement that fits: the penalty and the first goal, if it is valid.
fn judged(model: &Model, graph: &Graph, evaluation: &mut Evaluation, placement: &Placement) -> Option<[Number; 2]> {
    let plain = Model { constraints: Table::default(), config: Default::default(), ..model.clone() };
    let world = World::new(&plain, placement);
    for (place, measure) in graph.measures.iter().map(|it| it.measure()).enumerate() {
        evaluation.set_measure(place, (world.measure(&measure).unwrap() / model.unit(&measure)).to_integer() as i64);
    }
    evaluation.commit();
    assert_eq!(evaluation.violation() == 0, evaluation.violated().is_empty());
    let goal = graph.goals[0].as_ref().unwrap().unit * i128::from(evaluation.goal(0).unwrap());
    let penalty = model.units.penalty * i128::from(evaluation.penalty()) + world.measure(&Measure::Penalty).unwrap();
    (evaluation.violation() == 0).then_some([goal, penalty])
}

/// Moves, adds or removes one replica, or changes one pick.
fn change(model: &Model, graph: &Graph, evaluation: &mut Evaluation, placement: &mut Placement, rng: &mut Rng) {
    if let Some((id, variable)) = rng.choice(graph.variables.entries()).filter(|_| rng.bool()) {
        return evaluation.set(id, rng.i64(variable.least..=variable.most));
    }
    let role = RoleId::from(rng.usize(..model.roles.len()));
    let (machines, wanted) = (&mut placement.machines[role], model.roles[role].replicas);
    let (count, to) = (machines.len() as u32, MachineId::from(rng.usize(..model.machines.len())));
    if count < wanted.min || count < wanted.max && rng.u8(..3) == 0 {
        machines.push(to);
        evaluation.shift(Replica { role, index: count }, None, Some(to));
    } else if count > wanted.min && rng.u8(..3) == 0 {
        evaluation.shift(Replica { role, index: count - 1 }, machines.pop(), None);
    } else if let Some(index) = rng.choice(0..count) {
        evaluation.shift(Replica { role, index }, Some(std::mem::replace(&mut machines[index as usize], to)), Some(to));
    }
}

/// The first goal and the penalty if `placement` is valid, and none if only expressions are against it.
fn verdict(model: &Model, placement: &Placement) -> Option<Option<[Number; 2]>> {
    let penalty = model.goals.iter().position(|goal| goal.measure == Measure::Penalty).unwrap();
    match verify(model, placement).as_deref().map_err(|violations| &violations[0]) {
        Ok(values) => Some(Some([values[0], values[penalty]])),
        Err(Violation::Choice { .. } | Violation::Constraint { .. } | Violation::Undefined(_)) => Some(None),
        Err(_) => None,
    }
}

/// What runs on two machines of one pool with one signature, swapped.
fn mirrored(model: &Model, graph: &Graph, placement: &Placement, rng: &mut Rng) -> Option<Placement> {
    let [a, b] = [(); 2].map(|()| MachineId::from(rng.usize(..model.machines.len())));
    let is_home = |it: MachineId| model.roles.iter().any(|role| role.current.contains(&Some(it)));
    let alike = model.machines[a].pool == model.machines[b].pool && graph.signatures[a] == graph.signatures[b];
    let swap = |&it: &MachineId| [(a, b), (b, a)].into_iter().find(|pair| pair.0 == it).map_or(it, |pair| pair.1);
    let mut machines: Table<RoleId, Vec<_>> =
        placement.machines.iter().map(|all| all.iter().map(swap).collect()).collect();
    for role in model.roles.ids().filter(|&role| !graph.told_apart[role] && model.roles[role].current.is_empty()) {
        rng.shuffle(&mut machines[role]);
    }
    (alike && !is_home(a) && !is_home(b)).then(|| Placement { machines, ..Placement::default() })
}

#[test]
fn the_graph_agrees_with_the_verifier_after_any_changes() {
    let (mut valid, mut invalid, mut refused) = (0, 0, 0);
    let cases = random::case_count(400);
    for seed in 0..cases {
        let (text, model) = random::model_with_expressions(seed, 5);
        let graph = Graph::new(&model);
        let Ok(graph) = graph.inspect_err(|fault| refused += u64::from(fault.is_limit())) else { continue };
        let (circuit, mut rng) = (Circuit::new(&graph, &model), Rng::with_seed(seed));
        let mut evaluation = Evaluation::new(&graph, &circuit, &graph.picks(&Choices::new()));
        let mut placement = Placement { machines: vec![Vec::new(); model.roles.len()].into(), ..Placement::default() };
        for _ in 0..40 {
            let mut trial = placement.clone();
            for _ in 0..rng.u8(..4) {
                change(&model, &graph, &mut evaluation, &mut trial, &mut rng);
                rng.bool().then(|| evaluation.settle());
            }
            evaluation.undo();
            change(&model, &graph, &mut evaluation, &mut placement, &mut rng);
            let ours = judged(&model, &graph, &mut evaluation, &placement);
            evaluation.violated().iter().for_each(|&root| _ = evaluation.cause(root, &mut rng));
            let mirrored = mirrored(&model, &graph, &placement, &mut rng);
            for mut placement in [placement.clone()].into_iter().chain(mirrored) {
                placement.choices = graph.choices(&model, &placement, &evaluation.picks());
                let Some(theirs) = verdict(&model, &placement) else { continue };
                assert_eq!(ours, theirs, "seed {seed}:\n{text}\n{placement:?}");
                *if theirs.is_some() { &mut valid } else { &mut invalid } += 1;
            }
        }
    }
    assert!(
        valid > 3 * cases && invalid > 3 * cases && refused <= cases / 20,
        "{valid} valid, {invalid} not, {refused} refused"
    );
}

/// The number of nodes and table entries that `constraint` takes on a fleet of this many racks.
fn size(racks: usize, constraint: &str) -> usize {
    let names: Vec<_> = (0..racks).map(|rack| format!("r{rack}")).collect();
    let mut text = format!(
        "constraints: {{c: \"{constraint}\"}}\nmachines: {{node: {{count: {}, resources: {{cpu: 90}}, labels: {{rack: {names:?}}}}}}}\nroles:\n",
        4 * racks
    );
    (0..2 * racks).for_each(|at| {
        text += &format!("  s{at}: {{replicas: 3, needs: {{cpu: {}}}, labels: {{tier: t{}}}}}\n", 1 + at, at % 2)
    });
    let graph = Graph::new(&Model::from_yaml(&text).unwrap()).unwrap();
    assert!(!graph.told_apart.contains(&true), "{constraint}");
    let tables = graph.weights.iter().map(|it| it.len()).chain(graph.columns.iter().map(|it| it.exceptions.len()));
    graph.nodes.iter().map(|node| 1 + node.children().len()).chain(tables).sum()
}

#[test]
fn common_shapes_stay_linear_in_the_fleet() {
    const RACKS: &str = "for r in set(m.labels.rack for m in machines)";
    for constraint in [
        format!("all(sum(50 * m.used + m.load.cpu for m in machines if m.labels.rack == r) <= 300 {RACKS})"),
        format!("all(sum(i.role.needs.cpu for i in instances if i.machine.labels.rack == r) <= 99 {RACKS})"),
        format!(
            "all(sum(i.role.needs.cpu for m in machines if m.labels.rack == r for i in m.instances) <= 99 {RACKS})"
        ),
        "all(sum(i.role.labels.tier == 't0' for i in instances if i.machine == m) <= 2 for m in machines)".into(),
        "all(len(set(i.role.labels.tier for i in m.instances)) <= 1 for m in machines)".into(),
        "all(m.load.cpu <= 2 * sum(o.load.cpu for o in machines) / machine_count for m in machines)".into(),
        "all(i.machine.load.cpu <= 50 for i in instances if i.role.labels.tier == 't0')".into(),
    ] {
        let (small, large) = (size(10, &constraint), size(40, &constraint));
        assert!(large <= 5 * small, "{constraint}: {small} and then {large}");
    }
}

#[test]
fn machines_are_alike_unless_an_expression_tells_them_apart() {
    let signatures = |constraint: &str| {
        let text = format!(
            "machines: {{node: {{count: 4, resources: {{cpu: 9}}, labels: {{zone: [a, b]}}}}}}
roles: {{web: {{replicas: 5, needs: {{cpu: 2}}}}}}
constraints: {{c: \"{constraint}\"}}"
        );
        Graph::new(&Model::from_yaml(&text).unwrap()).unwrap().signatures.to_vec()
    };
    assert_eq!(signatures("machine_count <= 3"), [0, 0, 0, 0]);
    assert_eq!(
        signatures("all(m.load.cpu != 4 for m in machines) and sum(m.load.cpu > 2 for m in machines) < 2"),
        [0, 0, 0, 0]
    );
    assert_eq!(signatures("sum(m.load.cpu for m in machines if m.labels.zone == 'a') <= 4"), [0, 1, 0, 1]);
    assert_eq!(signatures("machines['node-2'].used"), [0, 1, 0, 0]);
}

#[test]
fn what_has_no_value_or_could_overflow_is_refused() {
    for (constraint, words) in [
        ("this.config.n / (2 - 2) > 0", "division by zero"),
        ("this.config.n ** 4 > 9", "could exceed"),
        ("str(this.config.n) + str(this.config.n) == 'a'", "too large"),
    ] {
        let text =
            format!("objects: {{o: {{config: {{n: !range [1, 2000000]}}, constraints: {{c: \"{constraint}\"}}}}}}");
        let fault = Graph::new(&Model::from_yaml(&text).unwrap()).err().unwrap();
        assert!(fault.message().contains(words), "{constraint}: {fault}");
    }
}
