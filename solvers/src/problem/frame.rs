//! What the values of the more important goals leave of the problem.

use num_integer::Integer;
use plan_models::{Measure, ResourceId};

use super::{ClassId, Problem};

/// Limits that every placement with the given values of the earlier goals keeps.
#[derive(Clone, PartialEq)]
pub struct Frame {
    resources: usize,
    room: Vec<i64>,
    /// The most that each resource may be taken, in percent.
    peaks: Vec<i64>,
    /// The moves that cannot be avoided are all that is allowed.
    pub frozen: bool,
    pub cost: i64,
    pub machine_count: i64,
}

impl Frame {
    /// The frame for the goal that follows those with the values `earlier`.
    pub fn after(problem: &Problem, earlier: &[i64]) -> Self {
        let resources = problem.resources;
        let (room, peaks) = (Vec::new(), vec![100; resources]);
        let mut frame = Self { resources, room, peaks, frozen: false, cost: i64::MAX, machine_count: i64::MAX };
        frame.measure_room(problem);
        for (goal, &value) in earlier.iter().enumerate() {
            match problem.minimised(goal) {
                Some(Measure::Moves) => frame.frozen = value <= problem.forced_moves(),
                Some(Measure::Cost) => frame.cost = value,
                Some(Measure::MachineCount) => frame.machine_count = value,
                Some(&Measure::Peak(resource)) => frame = frame.with_peak(problem, resource, value),
                _ => {}
            }
        }
        frame
    }

    /// The same with at most `percent` taken of one resource, or of all.
    pub fn with_peak(&self, problem: &Problem, resource: Option<ResourceId>, percent: i64) -> Self {
        let mut frame = self.clone();
        for (index, peak) in frame.peaks.iter_mut().enumerate() {
            if resource.is_none_or(|resource| resource.index() == index) {
                *peak = percent.min(*peak);
            }
        }
        frame.measure_room(problem);
        frame
    }

    /// What a machine of `class` has for replicas, per resource; negative if its overhead alone is too much.
    pub fn room(&self, class: ClassId) -> &[i64] {
        &self.room[class.index() * self.resources..][..self.resources]
    }

    fn measure_room(&mut self, problem: &Problem) {
        // Room that no sum of needs can fill is no room, which tightens every bound.
        let grain =
            |resource: usize| problem.model.roles.iter().fold(0, |gcd, role| role.needs[resource].gcd(&gcd)).max(1);
        let grains: Vec<i64> = (0..self.resources).map(grain).collect();
        self.room.clear();
        for class in problem.classes.iter() {
            for (resource, grain) in grains.iter().enumerate() {
                let room = class.usable[resource] * self.peaks[resource] / 100 - class.overhead[resource];
                self.room.push(room.prev_multiple_of(grain));
            }
        }
    }
}

impl Problem<'_> {
    /// The cost of moving the replicas that may not stay where they run.
    pub fn forced_moves(&self) -> i64 {
        let forced = |replica| {
            let kind = self.kind(replica);
            let must_leave = self.replicas[replica].home.is_some_and(|home| !self.admits(kind, home));
            if must_leave && !kind.optional { kind.move_cost } else { 0 }
        };
        self.replicas.ids().map(forced).sum()
    }

    /// The machine that a replica is on in every placement within `frame`, if that is certain.
    pub fn anchor(&self, frame: &Frame, replica: super::ReplicaId) -> Option<plan_models::MachineId> {
        let kind = self.kind(replica);
        let stays = (frame.frozen && kind.move_cost > 0) || self.sets[kind.set].classes.is_empty();
        self.replicas[replica].home.filter(|&home| stays && !kind.optional && self.admits(kind, home))
    }
}
