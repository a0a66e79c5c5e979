//! The cheapest fleet that carries the load and survives every failure.
//!
//! Counting gives a bound and, with some room to spare, fleets to try (`search`). One that falls short is given the
//! machines that it lacks (`reinforce`). Where few cheaper fleets remain, each is tried or refuted (`cheaper`).

mod cheaper;
mod price;
mod reinforce;
mod search;

use std::collections::BTreeMap;

use plan_models::{Edit, MachineId, Model, Number, Placement, PoolId, Scope, Spec, Supply, verify};
use plan_solvers::{Options, Procurement, Solution, Tender};
use rustc_hash::FxHashSet;

use self::price::Prices;
use self::search::Search;
use super::crew::Crew;
use super::variant::without_goals;
use super::{Answer, Progress, Result, Threat, spares};
use crate::explain::Conflict;
use crate::{Score, Unverified};

/// The cheapest fleet that was found, or why none will do.
#[derive(Clone, Debug)]
pub struct Sizing {
    /// The spec's, with more of a catalogue if spares may need it.
    pub model: Model,
    pub threat: Threat,
    pub fleet: Answer<Fleet>,
    /// If no fleet will do: the domains whose failure shows it, none if the load alone does, and why.
    pub obstacle: Option<(Vec<u32>, Model, Conflict)>,
}

/// The machines to have, and a placement on them.
#[derive(Clone, Debug)]
pub struct Fleet {
    /// With the spares, in ascending order.
    pub machines: Vec<MachineId>,
    pub placement: Placement,
    /// One for each goal. `cost` and `machine_count` include the spares.
    pub scores: Vec<Score>,
    pub cost: Score,
    /// No fleet that survives is better.
    pub is_optimal: bool,
}

/// One line of a shopping list.
#[derive(Clone, Debug)]
pub struct Purchase {
    pub pool: PoolId,
    /// Of the threat's scope, if that is a label.
    pub domain: Option<u32>,
    pub machines: Vec<MachineId>,
    /// How many of them host nothing until something fails.
    pub spares: usize,
    pub each: Number,
}

impl Fleet {
    pub fn spares(&self) -> Vec<MachineId> {
        let used: FxHashSet<_> = self.placement.machines.iter().flatten().collect();
        self.machines.iter().filter(|machine| !used.contains(machine)).copied().collect()
    }
}

impl Sizing {
    pub fn purchases(&self) -> Vec<Purchase> {
        let (Answer::Yes(fleet), model) = (&self.fleet, &self.model) else { return Vec::new() };
        let (spares, scope, mut lines) = (fleet.spares(), self.threat.scope, BTreeMap::new());
        for &machine in &fleet.machines {
            let (pool, domain) =
                (model.machines[machine].pool, model.domain(scope, machine).filter(|_| scope != Scope::Machine));
            let each = model.units.cost * i128::from(model.pools[pool].cost);
            let line =
                lines.entry((pool, domain)).or_insert(Purchase { pool, domain, machines: Vec::new(), spares: 0, each });
            line.machines.push(machine);
            line.spares += usize::from(spares.binary_search(&machine).is_ok());
        }
        lines.into_values().collect()
    }

    pub fn status(&self) -> &'static str {
        match &self.fleet {
            Answer::Yes(fleet) if fleet.is_optimal => "optimal",
            Answer::Yes(_) => "feasible",
            Answer::No => "infeasible",
            Answer::Unknown => "unknown",
        }
    }
}

/// Finds the cheapest fleet that carries the load and survives `threat`.
pub fn size(spec: &Spec, model: &Model, threat: Threat, options: &Options, say: Progress) -> Result<Sizing> {
    Crew::run(options, say, |crew| {
        let model = restocked(spec, model, threat);
        let after = threat.relaxed(&model, false);
        let sizing = |fleet, obstacle| Sizing { model: model.clone(), threat, fleet, obstacle };
        let hard = model.rules.iter().filter(|rule| rule.weight.is_none());
        let load = if spares::can_help(&model) { model.with_only(hard) } else { without_goals(&model) };
        for (lost, case) in [(Vec::new(), load)].into_iter().chain(threat.worst_cases(&after)) {
            if crew.fit(&case, None, 0.05)?.bare() == Answer::No {
                return Ok(sizing(Answer::No, crew.conflict(&case).map(|conflict| (lost, case, conflict))));
            }
        }
        if threat.strands_a_replica(&model) {
            return Ok(sizing(Answer::No, None));
        }
        let (prices, leading) = (Prices::new(&model), price::leading_goals(spec, &model));
        let reference = if leading > 0 { crew.best(&model, None, 0.5)?.yes() } else { None };
        let request = Request { model: &model, after: &after, threat, prices: &prices };
        if let Some(reference) = reference
            && let Answer::Yes(fleet) = request.answer(Some((&reference, leading)), crew)?
        {
            return Ok(sizing(Answer::Yes(fleet), None));
        }
        let mut fleet = request.answer(None, crew)?;
        if let Answer::Yes(fleet) = &mut fleet {
            fleet.is_optimal &= leading == 0;
        }
        Ok(sizing(fleet, None))
    })
}

/// A catalogue's stock has one spare for each sort of machine, which is too few if several fail at once.
fn restocked(spec: &Spec, model: &Model, threat: Threat) -> Model {
    if threat.scope != Scope::Machine || threat.at_once == 1 {
        return model.clone();
    }
    let complete = || model.pools.entries().filter(|(_, pool)| pool.supply == Supply::Catalogue { complete: true });
    let stock = |id| model.machines.iter().filter(|machine| machine.pool == id).count() * threat.at_once.min(8);
    let edits: Vec<_> =
        complete().map(|(id, pool)| Edit::set(["machines", &pool.name, "count"], stock(id).to_string())).collect();
    let mut larger = spec.edited(&edits).and_then(|spec| spec.model()).unwrap_or_else(|_| model.clone());
    complete().for_each(|(id, _)| larger.pools[id].supply = Supply::Catalogue { complete: false });
    larger
}

struct Request<'a> {
    model: &'a Model,
    after: &'a Model,
    threat: Threat,
    prices: &'a Prices<'a>,
}

impl Request<'_> {
    /// With a `reference`, the placement does as well as that one in so many of the first goals.
    fn answer(&self, reference: Option<(&Solution, usize)>, crew: &Crew) -> Result<Answer<Fleet>> {
        let Self { model, after, threat, prices } = *self;
        let values = |model: &Model, placement| verify(model, placement).map_err(Unverified::Placement);
        let leading: Vec<Number> = match reference {
            Some((solution, goals)) => values(model, &solution.placement)?[..goals].into(),
            None => Vec::new(),
        };
        let Threat { scope, at_once, .. } = threat;
        let price = &|machine| prices.of(machine);
        let procurement = Procurement::new(&Tender { model, leading: &leading, after, scope, at_once, price });
        let mut search = Search::new(model, threat, &leading, prices, &procurement);
        search.run(reference.map(|(solution, _)| &solution.placement), crew)?;
        let Some(best) = search.best else {
            return Ok(if search.bound == i64::MAX { Answer::No } else { Answer::Unknown });
        };
        if best.price < search.bound {
            return Err(Unverified::Bound("cost".into()).into());
        }
        let machines: Vec<_> = best.members.ids().filter(|&machine| best.members[machine]).collect();
        let bounds_hold = !spares::can_help(model);
        let score = |(at, value): (usize, Number)| match reference {
            Some((solution, goals)) if at < goals => {
                Score { value, bound: solution.bounds[at].filter(|_| bounds_hold) }
            }
            _ => prices.score(&model.goals[at], &machines, search.bound).unwrap_or(Score { value, bound: None }),
        };
        let scores: Vec<_> = values(&spares::counting(model, &best.members), &best.placement)?
            .into_iter()
            .enumerate()
            .map(score)
            .collect();
        let is_optimal = best.price == search.bound && scores[..leading.len()].iter().all(Score::is_proven);
        let cost = prices.cost(&machines, search.bound);
        Ok(Answer::Yes(Fleet { machines, placement: best.placement, scores, cost, is_optimal }))
    }
}
