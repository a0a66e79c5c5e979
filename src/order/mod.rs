//! From the fleet as it runs to a placement, by steps that are safe in every order that their `after` allows.
//!
//! First comes one safe sequence of transfers, which is quick to find and is all that a search needs to know. Only
//! the sequence that is chosen in the end is turned into a precedence graph and waves.

mod deadlock;
mod deployment;
mod detour;
mod exhaustive;
mod fleet;
mod floors;
mod frozen;
mod graph;
mod habitat;
mod ledger;
mod limits;
mod rounds;
mod sequence;
mod stock;
mod transfer;
mod waves;

use plan_models::{MachineId, Model, Placement, Replica, Scope, Supply, Table};

pub use deployment::{Change, Deployment, Dip, Estimate};
use exhaustive::{Actor, Found, Goal, MOST_ACTORS};
use fleet::Fleet;
use graph::GraphBuilder;
pub use rounds::Impasse;
use rounds::Roller;
pub use stock::Cause;
pub use transfer::{Phase, Transfer};

/// The transfers that an exhaustive search may try: for one placement, and to settle whether any can be reached.
const ROUTE_EFFORT: usize = 40_000;
const PROOF_EFFORT: usize = 1_500_000;

/// Orders the steps to any number of placements of one model.
pub struct Orderer<'m> {
    fleet: Fleet<'m>,
}

/// A safe sequence of transfers that ends in a placement.
#[derive(Clone, Debug)]
pub struct Route {
    pub placement: Placement,
    sequence: Vec<Transfer>,
}

/// Whether any valid placement can be reached.
#[derive(Clone, Debug)]
pub enum Reach {
    Reachable(Route),
    /// Proven. These replicas block each other.
    Unreachable(Vec<Replica>),
    Undecided,
}

impl<'m> Orderer<'m> {
    pub fn new(model: &'m Model) -> Self {
        Self { fleet: Fleet::new(model) }
    }

    /// A way to a valid placement, or the replicas that got stuck. A failure proves nothing.
    pub fn route(&mut self, placement: &Placement) -> Result<Route, Vec<Replica>> {
        let sequence = self.greedy(placement, None).or_else(|stuck| {
            self.greedy(placement, Some(&stuck)).ok().or_else(|| self.exhaustive(placement)).ok_or(stuck)
        })?;
        Ok(Route { placement: placement.clone(), sequence })
    }

    /// The steps of a route. A small one is first rid of any detour or stop that it can do without.
    pub fn deployment(&mut self, route: &Route) -> Deployment {
        let Route { placement, sequence } = route;
        let roundabout = sequence.len() > self.fleet.set_out(placement).len();
        let shorter = roundabout.then(|| self.exhaustive(placement)).flatten();
        self.fleet.set_out(placement);
        let model = self.fleet.model;
        let mut builder = GraphBuilder::new(&mut self.fleet);
        shorter.as_ref().unwrap_or(sequence).iter().for_each(|&transfer| builder.transfer(transfer));
        let (graph, spans) = builder.finish(&used(model, placement));
        Deployment::new(model, &graph, &spans)
    }

    /// Tries to settle whether any valid placement can be reached, given one whose route left replicas `stuck`.
    /// Both arguments take the replicas, the machines and the open values as given, so nothing is proven where the
    /// solver may choose those.
    pub fn settle(&mut self, valid: &Placement, stuck: &[Replica]) -> Reach {
        let model = self.fleet.model;
        let all_given = model.roles.iter().all(|role| role.replicas.min == role.replicas.max)
            && model.pools.iter().all(|pool| pool.supply == Supply::Listed)
            && model.config.opens.is_empty();
        let frozen = if all_given { frozen::blocked_for_ever(&mut self.fleet, valid) } else { Vec::new() };
        if !frozen.is_empty() {
            return Reach::Unreachable(frozen);
        }
        let Some(everyone) = self.everyone(valid) else { return Reach::Undecided };
        self.fleet.set_out(valid);
        let conclusive = all_given && !self.fleet.is_overcautious();
        let mut placement = valid.clone();
        let mut is_valid = |actors: &[Actor]| {
            for Transfer { replica, from, .. } in actors.iter().map(|actor| actor.rest) {
                from.into_iter().for_each(|machine| placement.machines[replica.role][replica.index as usize] = machine);
            }
            plan_models::verify(model, &placement).is_ok()
        };
        match exhaustive::search(&mut self.fleet, &everyone, Goal::Any(&mut is_valid), PROOF_EFFORT) {
            Found::Sequence(sequence) => Reach::Reachable(Route { placement, sequence }),
            Found::Nothing if conclusive => Reach::Unreachable(stuck.to_vec()),
            Found::Nothing | Found::OutOfEffort => Reach::Undecided,
        }
    }

    /// Steps that empty each of `domains` for maintenance, from the valid placement `start` that runs now: where
    /// they leave the replicas, the steps, and the number of rounds. Replicas stay where they went if that works out.
    pub fn roll(
        &mut self,
        start: &Placement,
        scope: Scope,
        domains: &[Vec<MachineId>],
    ) -> Result<(Placement, Deployment, usize), Impasse> {
        let model = self.fleet.model;
        let mut attempt = |settles| {
            let mut end = start.clone();
            self.fleet.set_out(start);
            let rounds = Roller::new(&mut self.fleet, scope, domains, settles).run(&mut end)?;
            match plan_models::verify(model, &end) {
                Ok(_) => Ok((end, rounds)),
                Err(_) => Err(Impasse::first_to_settle(&rounds, domains)),
            }
        };
        let (end, rounds) = attempt(true).or_else(|_| attempt(false))?;
        self.fleet.set_out(start);
        let kept = kept_after_roll(&self.fleet.in_use, used(model, &end));
        let mut builder = GraphBuilder::new(&mut self.fleet);
        for round in &rounds {
            round.departures.iter().for_each(|&transfer| builder.transfer(transfer));
            round.domains.iter().for_each(|&domain| builder.maintain(&domains[domain]));
            round.returns.iter().for_each(|&transfer| builder.transfer(transfer));
        }
        let (graph, spans) = builder.finish(&kept);
        Ok((end, Deployment::new(model, &graph, &spans), rounds.len()))
    }

    fn greedy(&mut self, placement: &Placement, urgent: Option<&[Replica]>) -> Result<Vec<Transfer>, Vec<Replica>> {
        let jobs = self.fleet.set_out(placement);
        sequence::sequence(&mut self.fleet, jobs, urgent.map(|urgent| urgent.iter().copied().collect()).as_ref())
    }

    /// In a small fleet even a replica that ends where it began may step aside.
    fn exhaustive(&mut self, placement: &Placement) -> Option<Vec<Transfer>> {
        let jobs = self.fleet.set_out(placement);
        let actors = self.everyone(placement).or((jobs.len() <= MOST_ACTORS).then_some(jobs))?;
        match exhaustive::search(&mut self.fleet, &actors, Goal::Target, ROUTE_EFFORT) {
            Found::Sequence(sequence) => Some(sequence),
            Found::Nothing | Found::OutOfEffort => None,
        }
    }

    /// The way of every replica, if they are few enough for an exhaustive search.
    fn everyone(&self, placement: &Placement) -> Option<Vec<Transfer>> {
        let all: Vec<_> = Transfer::direct(self.fleet.model, placement).take(MOST_ACTORS + 1).collect();
        (all.len() <= MOST_ACTORS).then_some(all)
    }
}

/// Maintenance does not shrink a fleet: a machine that ends up empty is released only if a spare took its place.
fn kept_after_roll(before: &Table<MachineId, bool>, mut after: Table<MachineId, bool>) -> Table<MachineId, bool> {
    let spares = before.iter().zip(after.iter()).filter(|&(before, after)| *after && !before).count();
    let emptied = before.iter().zip(after.iter_mut()).filter(|(before, after)| **before && !**after);
    emptied.skip(spares).for_each(|(_, kept)| *kept = true);
    after
}

fn used(model: &Model, placement: &Placement) -> Table<MachineId, bool> {
    let mut used: Table<MachineId, bool> = vec![false; model.machines.len()].into();
    placement.machines.iter().flatten().for_each(|&machine| used[machine] = true);
    used
}
