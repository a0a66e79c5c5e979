//! Rolling maintenance.

use plan::models::{Action, Model, Scope};
use plan::roll::{Roll, roll};

use crate::support::{model, waves};

/// Six replicas, two on each of three hosts.
fn fleet(hosts: u32, role: &str) -> Model {
    model(&format!(
        "machines: {{host: {{count: {hosts}, resources: {{cpu: 4}}}}}}
roles: {{vm: {{replicas: 6, {role}}}}}
current: {{vm: [host-1, host-1, host-2, host-2, host-3, host-3]}}"
    ))
}

fn each_machine(model: &Model) -> Roll {
    roll(model, Scope::Machine, &Default::default()).unwrap()
}

/// The rounds, and the moves and stops.
fn size(model: &Model) -> (usize, usize) {
    let Roll::Planned { plan, rounds } = each_machine(model) else { panic!("no roll") };
    let steps = &plan.deployment.steps;
    let maintained = steps.iter().filter(|step| step.action == Action::Maintain).count();
    assert_eq!(maintained, model.machines.len(), "{}", waves(model, steps));
    (rounds, steps.iter().filter(|step| matches!(step.action, Action::Move { .. } | Action::Stop(_))).count())
}

#[test]
fn machines_go_out_together_where_there_is_room() {
    assert_eq!(size(&fleet(3, "needs: {cpu: 1}, move: live")), (3, 8));
    assert_eq!(size(&fleet(3, "needs: {cpu: 500m}, move: live")), (2, 10));
}

#[test]
fn with_a_spare_each_replica_moves_once() {
    assert_eq!(size(&fleet(4, "needs: {cpu: 2}, move: live")), (4, 6));
}

#[test]
fn replicas_stop_only_within_their_floor() {
    assert_eq!(size(&fleet(3, "needs: {cpu: 2}, min_available: 4")), (3, 6));
    assert!(matches!(each_machine(&fleet(3, "needs: {cpu: 2}, min_available: 5")), Roll::Blocked { proven: true, .. }));
}

#[test]
fn replicas_return_where_a_rule_needs_them() {
    assert_eq!(size(&fleet(3, "needs: {cpu: 1}, move: live, spread: machine")), (3, 12));
}

#[test]
fn a_replica_that_cannot_leave_blocks_it() {
    for role in ["move: never", "move: restart, min_available: 6"] {
        assert!(matches!(each_machine(&fleet(4, role)), Roll::Blocked { proven: true, .. }), "{role}");
    }
}

#[test]
fn a_fleet_that_breaks_its_spec_needs_a_plan_first() {
    assert!(matches!(each_machine(&fleet(4, "needs: {cpu: 3}")), Roll::Unsettled));
}
