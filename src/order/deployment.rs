//! The steps of a plan, and what can be read from them.

use std::time::Duration;

use petgraph::Direction;
use petgraph::visit::EdgeRef;
use plan_models::{Model, Placement, RoleId, Step, Table};
use rustc_hash::FxHashSet;

use super::floors::{floors, serving};
use super::graph::{Precedence, Span};
use super::stock::Cause;
use super::transfer::Transfer;
use super::waves;

/// The way from the fleet as it runs to a placement.
#[derive(Clone, Debug, Default)]
pub struct Deployment {
    /// In the order of their waves.
    pub steps: Vec<Step>,
    /// Why each step waits: one for each entry of the steps' `after` lists, in their order.
    pub causes: Vec<Cause>,
    /// Those of one replica stand in the order in which they happen.
    pub changes: Vec<Change>,
}

/// What one or two steps do to a replica.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub transfer: Transfer,
    /// Positions in the steps.
    pub first: u32,
    pub last: u32,
}

/// A role that may be below its full strength on the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dip {
    pub role: RoleId,
    /// No order of the steps leaves fewer replicas serving.
    pub lowest: u32,
    pub full: u32,
}

/// How long the steps take, going by the roles' `duration`s.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Estimate {
    pub total: Duration,
    /// The positions of the chain of steps that takes longest.
    pub critical_path: Vec<u32>,
}

impl Deployment {
    pub(super) fn new(model: &Model, graph: &Precedence, spans: &[Span]) -> Self {
        let waves = waves::assign(graph, &model.deploy);
        let mut order: Vec<_> = graph.node_indices().collect();
        order.sort_by_key(|node| waves[node.index()]);
        let mut positions = vec![0; order.len()];
        (0..).zip(&order).for_each(|(position, node)| positions[node.index()] = position);
        let (mut causes, mut waits) = (Vec::with_capacity(graph.edge_count()), Vec::new());
        let steps = order.iter().map(|&node| {
            let edges = graph.edges_directed(node, Direction::Incoming);
            waits.clear();
            waits.extend(edges.map(|edge| (positions[edge.source().index()], *edge.weight())));
            waits.sort_unstable();
            causes.extend(waits.iter().map(|&(_, cause)| cause));
            let after = waits.iter().map(|&(before, _)| before).collect();
            Step { action: graph[node].action, machine: graph[node].machine, wave: waves[node.index()], after }
        });
        let steps = steps.collect();
        let changes = spans.iter().map(|&(transfer, ends)| {
            let [first, last] = ends.map(|node| positions[node.index()]);
            Change { transfer, first, last }
        });
        Self { steps, causes, changes: changes.collect() }
    }

    pub fn waves(&self) -> u32 {
        self.steps.last().map_or(0, |step| step.wave)
    }

    /// Each edge of the precedence graph: the positions of a step and of one that waits for it, and why.
    pub fn edges(&self) -> impl Iterator<Item = (u32, u32, Cause)> + '_ {
        let pairs = (0..)
            .zip(&self.steps)
            .flat_map(|(step, Step { after, .. })| after.iter().map(move |&before| (before, step)));
        pairs.zip(&self.causes).map(|((before, step), &cause)| (before, step, cause))
    }

    /// The roles that the steps may leave with fewer replicas serving than they have both before and after, those
    /// that may have none first.
    pub fn dips(&self, model: &Model, placement: &Placement) -> Vec<Dip> {
        let transfers = || self.changes.iter().map(|change| change.transfer);
        let interrupted: FxHashSet<_> = transfers().filter(|it| it.interrupts(model)).map(|it| it.replica).collect();
        if interrupted.is_empty() {
            return Vec::new();
        }
        let before: Table<RoleId, u32> = model.roles.ids().map(|role| serving(model, role)).collect();
        let full = |role: RoleId| placement.machines[role].len() as u32;
        let new = |role: RoleId| {
            full(role) - model.roles[role].current.iter().take(full(role) as usize).flatten().count() as u32
        };
        let mut out: Table<RoleId, u32> = vec![0; model.roles.len()].into();
        interrupted.iter().for_each(|replica| out[replica.role] += 1);
        for floor in floors(model) {
            let spare = floor.spare(model, placement) + floor.roles().iter().map(|&role| new(role)).sum::<u32>();
            floor.roles().iter().for_each(|&role| out[role] = out[role].min(spare - new(role)));
        }
        let dips = model.roles.ids().map(|role| Dip {
            role,
            lowest: before[role].saturating_sub(out[role]),
            full: full(role),
        });
        let mut dips: Vec<_> = dips.filter(|dip| dip.lowest < dip.full.min(before[dip.role])).collect();
        dips.sort_by_key(|dip| dip.lowest > 0);
        dips
    }

    /// None if no step has a duration. Under caps the waves run one after another; otherwise each step begins as
    /// soon as it may.
    pub fn estimate(&self, model: &Model) -> Option<Estimate> {
        let length = |step: &Step| step.duration(model).unwrap_or_default();
        let mut ends: Vec<(Duration, Option<u32>)> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            let latest = step.after.iter().copied().max_by_key(|&before| ends[before as usize].0);
            let begins = latest.map_or(Duration::ZERO, |before| ends[before as usize].0);
            ends.push((begins.saturating_add(length(step)), latest));
        }
        let (last, &(longest, _)) =
            ends.iter().enumerate().max_by_key(|(_, end)| end.0).filter(|(_, end)| !end.0.is_zero())?;
        let mut critical_path: Vec<_> =
            std::iter::successors(Some(last as u32), |&step| ends[step as usize].1).collect();
        critical_path.reverse();
        let capped = model.deploy.max_parallel.or(model.deploy.max_per_machine).is_some();
        let waves = self.steps.chunk_by(|a, b| a.wave == b.wave).filter_map(|wave| wave.iter().map(length).max());
        Some(Estimate {
            total: if capped { waves.fold(Duration::ZERO, Duration::saturating_add) } else { longest },
            critical_path,
        })
    }
}
