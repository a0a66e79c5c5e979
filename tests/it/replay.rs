//! The verifier turns down steps that have been tampered with.

use plan::models::{Action, Breach, Step, replay};

use crate::support::{model, planned};

const HOSTS: &str = "machines: {a: {resources: {cpu: 4}}, b: {resources: {cpu: 4}}}\n";

fn breach(spec: &str, tamper: impl FnOnce(&mut Vec<Step>)) -> Option<Breach> {
    let model = model(&format!("{HOSTS}{spec}"));
    let mut plan = planned(&model);
    tamper(&mut plan.deployment.steps);
    replay(&model, &plan.placement, &plan.deployment.steps).err().map(|fault| fault.breach)
}

#[test]
fn a_missing_edge_is_found_though_the_waves_are_safe() {
    for (spec, expected) in [
        ("roles: {x: {}}", Breach::MachineState),
        (
            "roles: {x: {replicas: 0, needs: {cpu: 3}}, y: {needs: {cpu: 3}, where: a}}\ncurrent: {x: [a]}",
            Breach::Overflow,
        ),
        ("roles: {x: {replicas: 0}, y: {apart: {machine: x}, where: a}}\ncurrent: {x: [a]}", Breach::Limit),
        ("roles: {x: {replicas: 0, apart: {machine: y}}, y: {where: a}}\ncurrent: {x: [a]}", Breach::Limit),
        ("roles: {x: {where: a}}\ncurrent: {x: [null, a]}", Breach::Availability),
        ("roles: {x: {where: a}, y: {after: x, where: a}, z: {}}\ncurrent: {z: [a]}", Breach::After),
        ("roles: {x: {where: b, move: restart}, z: {replicas: 2}}\ncurrent: {x: [a], z: [a, b]}", Breach::ReplicaState),
    ] {
        assert_eq!(breach(spec, |steps| steps.last_mut().unwrap().after.clear()), Some(expected), "{spec}");
    }
}

#[test]
fn wrong_steps_are_found() {
    let spec = "roles: {x: {where: b}, y: {replicas: 2, move: never}}\ncurrent: {x: [a], y: [a, b]}\ndeploy: {max_parallel: 1}";
    let x = plan::models::Replica { role: 0.into(), index: 0 };
    let y = plan::models::Replica { role: 1.into(), ..x };
    assert_eq!(breach(spec, |_| {}), None);
    assert_eq!(breach(spec, |steps| steps.truncate(1)), Some(Breach::End));
    assert_eq!(breach(spec, |steps| steps[0].after.push(1)), Some(Breach::Malformed));
    assert_eq!(breach(spec, |steps| steps[0].machine = 7.into()), Some(Breach::Malformed));
    assert_eq!(breach(spec, |steps| steps.insert(1, steps[0].clone())), Some(Breach::Cap));
    assert_eq!(
        breach(spec, |steps| steps[0].action = Action::Move { replica: x, from: 0.into() }),
        Some(Breach::Method)
    );
    assert_eq!(breach(spec, |steps| steps[1].action = Action::Stop(y)), Some(Breach::Method));
    assert_eq!(breach(spec, |steps| steps[1].action = Action::Release), Some(Breach::MachineState));
    assert_eq!(breach(spec, |steps| steps[1].action = Action::Maintain), Some(Breach::MachineState));
    let back = |steps: &mut Vec<Step>| {
        steps.push(Step { action: Action::Start(x), machine: 0.into(), wave: 3, after: vec![1] })
    };
    assert_eq!(breach(spec, back), Some(Breach::NotAdmitted));
}
