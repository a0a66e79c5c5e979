//! Estimates a step from overflow and the graph's ramps alone, in vector registers. That is some hundred times quicker
//! than asking the graph, and nearly every step is a bad one.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};
use plan_models::{MachineId, Table};

use super::state::State;
use super::weights::Weights;
use crate::graph::{Ramp, Ramps, RootId, Source};
use crate::problem::{Problem, ReplicaId};

const LANES: usize = 8;
type Lanes = [f32; LANES];

/// What overflow and constraints weigh, against their weights in repair.
pub type Hardness = f32;

/// A change `d` in a load costs `weight * max(d + below, relief)`.
#[derive(Clone, Copy, Default)]
struct Bends {
    below: Lanes,
    relief: Lanes,
    weight: Lanes,
}

/// Its loads are the resources, and then those of the ramps.
#[derive(Clone)]
pub struct Sieve {
    /// How many vectors hold all loads.
    width: usize,
    /// By role; then away from home and at home; then load.
    rows: Vec<Lanes>,
    /// By machine, then load.
    bends: Vec<Bends>,
    ramps: Table<MachineId, Vec<Ramp>>,
    /// What a unit of the goal weighs.
    price: f32,
    pub hardness: Hardness,
    /// The machine that each constraint is about, if it has a ramp.
    pub machine_of: Table<RootId, Option<MachineId>>,
}

impl Sieve {
    /// None if `goal` has no ramps. `typical` units of it weigh 1.
    pub fn new(problem: &Problem, goal: usize, typical: f64) -> Option<Self> {
        let (model, resources) = (problem.model, problem.resources);
        let found = Ramps::of(&problem.graph, &problem.graph.goals[goal].as_ref()?.sum)?;
        let width = (resources + found.load_count()).div_ceil(LANES);
        let mut rows = vec![[0.0; LANES]; 2 * width * model.roles.len()];
        let at = |role: usize, home: usize, load: usize| (2 * role + home) * width * LANES + load;
        let needs = model
            .roles
            .entries()
            .flat_map(|(id, role)| role.needs.iter().enumerate().map(move |(load, &need)| (id, load, need as f32)));
        let flat = rows.as_flattened_mut();
        for (role, load, weight) in
            needs.chain(found.weights(&problem.graph).map(|(role, load, it)| (role, resources + load, it)))
        {
            [0, 1].into_iter().for_each(|home| flat[at(role.index(), home, load)] += weight);
        }
        for &(role, load, correction) in &found.corrections {
            flat[at(role.index(), 1, resources + load)] = flat[at(role.index(), 0, resources + load)] + correction;
        }
        let mut ramps: Table<MachineId, Vec<Ramp>> = vec![Vec::new(); model.machines.len()].into();
        let mut machine_of: Table<RootId, _> = vec![None; problem.graph.roots.len()].into();
        for ramp in &found.ramps {
            ramps[ramp.machine].push(*ramp);
            if let Source::Root(root) = ramp.source {
                machine_of[root] = Some(ramp.machine);
            }
        }
        let price = (problem.sign(goal) as f64 / typical) as f32;
        Some(Self {
            width,
            rows,
            bends: vec![Bends::default(); width * ramps.len()],
            ramps,
            price,
            hardness: 1.0,

            machine_of,
        })
    }

    /// Takes over the loads and weights that `machine` has now.
    pub fn read(&mut self, state: &State, weights: &Weights, machine: MachineId) {
        let resources = state.excess(machine).iter().zip(weights.of_machine(machine));
        let overflows =
            resources.enumerate().map(|(load, (&excess, &weight))| (load, excess as f32, weight * self.hardness));
        let ramps = self.ramps[machine].iter().map(|ramp| {
            let (input, weight) = state.evaluation.ramp(ramp.source, self.price);
            let weight = if matches!(ramp.source, Source::Root(_)) { weight * self.hardness } else { weight };
            (state.problem.resources + ramp.load, input / ramp.scale, weight * ramp.scale)
        });
        for (load, height, weight) in overflows.chain(ramps) {
            let (bends, lane) = (&mut self.bends[machine.index() * self.width + load / LANES], load % LANES);
            (bends.below[lane], bends.relief[lane], bends.weight[lane]) = (height.min(0.0), -height.max(0.0), weight);
        }
    }

    /// The work of one estimate.
    pub fn work(&self) -> u64 {
        8 + 3 * self.width as u64
    }

    /// The first of `others` that `replica` can trade for, going to `to`, with its estimated loss, if that is `tolerated`.
    /// Each replica that leaves home adds `toll`.
    pub fn first_passing(
        &self,
        state: &State,
        (replica, to): (ReplicaId, MachineId),
        mut others: impl Iterator<Item = Option<ReplicaId>>,
        toll: f32,
        tolerated: f32,
    ) -> Option<(Option<ReplicaId>, f32)> {
        let from = state.machine(replica)?;
        let row = |replica: ReplicaId, machine: MachineId| {
            let home = usize::from(state.homes[replica] == Some(machine));
            (
                &self.rows[(2 * state.problem.kind(replica).role.index() + home) * self.width..][..self.width],
                home as f32,
            )
        };
        let ends = [(from, -1.0_f32), (to, 1.0)]
            .map(|(end, sign)| (end, sign, row(replica, end), &self.bends[end.index() * self.width..][..self.width]));
        dispatch!(Level::new(), simd => {
            for other in &mut others {
                let (mut loss, mut arrivals) = (f32x8::splat(simd, 0.0), 0.0);
                for (end, sign, (own, at_home), bends) in ends {
                    // Without another, the replica's own row stands in, and counts for nothing.
                    let ((theirs, other_at_home), share) = other.map_or(((own, 0.0), 0.0), |other| (row(other, end), 1.0));
                    arrivals += sign * (at_home - other_at_home);
                    for ((own, theirs), bends) in own.iter().zip(theirs).zip(bends) {
                        let [own, theirs] = [f32x8::from_slice(simd, own), f32x8::from_slice(simd, theirs)];
                        let change = (own - theirs * share) * sign + f32x8::from_slice(simd, &bends.below);
                        loss += change.max(f32x8::from_slice(simd, &bends.relief)) * f32x8::from_slice(simd, &bends.weight);
                    }
                }
                let [a, b, c, d, e, f, g, h]: Lanes = loss.into();
                let estimate = ((a + e) + (c + g)) + ((b + f) + (d + h)) - toll * arrivals;
                if estimate <= tolerated {
                    return Some((other, estimate));
                }
            }
            None
        })
    }
}
