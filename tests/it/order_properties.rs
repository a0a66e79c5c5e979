//! The orderer against the verifier, on random small fleets.

use fastrand::Rng;
use plan::models::{MachineId, Model, Placement, Scope, Step, replay, verify};
use plan::order::{Orderer, Reach};
use plan::roll::{Roll, roll};

use crate::support::model;

/// A cramped fleet that may break any rule, with every way of moving. Some roles have changed since it started.
fn random_fleet(rng: &mut Rng, machines: usize, roles: usize) -> Model {
    let mut spec = String::from("machines:\n");
    for machine in 0..machines {
        spec +=
            &format!("  m{machine}: {{resources: {{cpu: {}}}, labels: {{zone: z{}}}}}\n", rng.u32(3..7), machine % 2);
    }
    let (mut current, mut blocks) = (Vec::new(), String::new());
    for role in 0..roles {
        let (other, replicas) = ((role + rng.usize(1..roles)) % roles, rng.u32(0..3));
        let scope = if rng.usize(..roles) == 0 { "zone" } else { "machine" };
        let extras = [
            format!("max_per: {{{scope}: 1}}"),
            format!("max_per: {{{scope}: 1}}, beside: r{other}"),
            format!("apart: {{{scope}: r{other}}}"),
            "apart: {machine: '*'}".into(),
            format!("where: {{machine: {{not: m{}}}}}", rng.usize(..machines)),
            if other < role { format!("after: r{other}") } else { "update: reload".into() },
        ];
        let (method, extra) = (rng.choice(["replace", "live", "restart"]).unwrap(), rng.choice(extras).unwrap());
        let floor = if rng.bool() { String::new() } else { format!(", min_available: {}", rng.u32(..=replicas)) };
        blocks += &format!(
            "  r{role}: {{replicas: {replicas}, needs: {{cpu: {}}}, move: {method}, {extra}{floor}}}\n",
            rng.u32(1..4)
        );
        let places = (0..rng.u32(1..3))
            .map(|_| if rng.u8(..8) == 0 { "null".into() } else { format!("m{}", rng.usize(..machines)) });
        current.push(format!("r{role}: [{}]", places.collect::<Vec<_>>().join(", ")));
    }
    spec += &format!("roles:\n{blocks}current: {{{}}}\n", current.join(", "));
    let top = [
        "rules: {both: {roles: [r0, r1], min_available: 50%}}",
        "deploy: {max_parallel: 2}",
        "cordon: m0",
        "drain: m1",
        "",
    ];
    let mut model = model(&(spec + rng.choice(top).unwrap()));
    for role in model.roles.iter_mut() {
        if rng.u8(..5) == 0 {
            (role.changed, role.running_needs[0]) = (true, (role.needs[0] + rng.i64(-1..2)).max(0));
        }
    }
    model
}

fn valid_placements(rng: &mut Rng, model: &Model, tries: usize) -> Vec<Placement> {
    let mut random = || {
        let mut machines = |count| (0..count).map(|_| MachineId::from(rng.usize(..model.machines.len()))).collect();
        Placement {
            machines: model.roles.iter().map(|role| machines(role.replicas.max)).collect(),
            ..Default::default()
        }
    };
    (0..tries).map(|_| random()).filter(|placement| verify(model, placement).is_ok()).collect()
}

/// The same graph, with each step put off to some later wave.
fn delayed(rng: &mut Rng, steps: &[Step]) -> Vec<Step> {
    let mut steps = steps.to_vec();
    for position in 0..steps.len() {
        let earliest = steps[position].after.iter().map(|&before| steps[before as usize].wave).max().unwrap_or(0);
        steps[position].wave = earliest + rng.choice([1, 1, 2, 9]).unwrap();
    }
    let mut order: Vec<_> = (0..steps.len() as u32).collect();
    order.sort_by_key(|&old| steps[old as usize].wave);
    let renumbered = |old: &u32| order.iter().position(|it| it == old).unwrap() as u32;
    order
        .iter()
        .map(|&old| &steps[old as usize])
        .map(|step| Step { after: step.after.iter().map(renumbered).collect(), ..*step })
        .collect()
}

#[test]
fn every_route_is_safe_in_every_order() {
    let (mut routes, mut roundabout) = (0, 0);
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let model = if seed % 2 == 0 { random_fleet(rng, 3, 3) } else { random_fleet(rng, 14, 12) };
        let uncapped = Model { deploy: Default::default(), ..model.clone() };
        let mut orderer = Orderer::new(&model);
        for placement in valid_placements(rng, &model, 60).iter().take(3) {
            let Ok(route) = orderer.route(placement) else { continue };
            let deployment = orderer.deployment(&route);
            assert_eq!(replay(&model, placement, &deployment.steps), Ok(()), "seed {seed}");
            assert_eq!(replay(&uncapped, placement, &delayed(rng, &deployment.steps)), Ok(()), "seed {seed}");
            let mut transfers = deployment.changes.iter().map(|change| change.transfer);
            routes += 1;
            roundabout += usize::from(
                transfers
                    .any(|it| it.to != placement.machines[it.replica.role].get(it.replica.index as usize).copied()),
            );
        }
    }
    assert!(routes > 600 && roundabout > 100, "only {routes} routes, {roundabout} with a detour or a stop");
}

#[test]
fn where_all_may_stop_every_placement_can_be_reached() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let mut model = random_fleet(rng, 14, 12);
        model.availability.clear();
        for role in model.roles.iter_mut() {
            let floor = plan::models::Floor::Count(0);
            (role.min_available, role.changed) = (Some(plan::models::MinAvailable { floor, span: role.span }), false);
            role.running_needs = role.needs.clone();
        }
        let mut orderer = Orderer::new(&model);
        assert!(
            valid_placements(rng, &model, 60).iter().all(|placement| orderer.route(placement).is_ok()),
            "seed {seed}"
        );
    }
}

#[test]
fn a_verdict_on_reach_is_never_contradicted() {
    let (mut proofs, mut rescues) = (0, 0);
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let model = random_fleet(rng, 3, 3);
        let (mut orderer, placements) = (Orderer::new(&model), valid_placements(rng, &model, 100));
        let Some((valid, Err(stuck))) = placements.first().map(|valid| (valid, orderer.route(valid))) else { continue };
        match orderer.settle(valid, &stuck) {
            Reach::Unreachable(blocking) => {
                proofs += 1;
                assert!(!blocking.is_empty() && placements.iter().all(|it| orderer.route(it).is_err()), "seed {seed}");
            }
            Reach::Reachable(route) => {
                rescues += 1;
                assert!(verify(&model, &route.placement).is_ok(), "seed {seed}");
                assert_eq!(replay(&model, &route.placement, &orderer.deployment(&route).steps), Ok(()), "seed {seed}");
            }
            Reach::Undecided => {}
        }
    }
    assert!(proofs > 10 && rescues > 20, "only {proofs} proofs and {rescues} other placements");
}

#[test]
fn every_roll_passes_the_verifier() {
    let mut rolls = 0;
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let mut model = random_fleet(rng, 6, 5);
        let Some(placement) = valid_placements(rng, &model, 60).pop() else { continue };
        for (role, machines) in model.roles.iter_mut().zip(placement.machines.iter()) {
            (role.current, role.changed, role.running_needs) =
                (machines.iter().copied().map(Some).collect(), false, role.needs.clone());
        }
        let zone = model.labels.entries().find(|(_, label)| label.name == "zone").unwrap().0;
        let outcome = roll(&model, if rng.bool() { Scope::Machine } else { Scope::Label(zone) }, &Default::default());
        rolls +=
            usize::from(matches!(outcome.unwrap_or_else(|fault| panic!("seed {seed}: {fault}")), Roll::Planned { .. }));
    }
    assert!(rolls > 100, "only {rolls} rolls");
}
