//! Adds to a fleet, failure by failure, the cheapest machines with which a given placement recovers.

use plan_models::{Measure, Model, Placement, Pool, Supply};

use super::super::crew::Crew;
use super::super::resilient::Trial;
use super::super::salvage::least_recovery;
use super::super::site::Site;
use super::super::variant::{Members, goal};
use super::super::{Result, spares};
use super::price::Prices;

const MOST_ADDITIONS: usize = 200;

/// The larger fleet on which `base` survives; none if no such fleet was found at a price below `limit`.
pub(super) fn reinforce(
    trial: &Trial,
    base: &Placement,
    prices: &Prices,
    limit: i64,
    crew: &Crew,
) -> Result<Option<Members>> {
    let (model, threat, mut members) = (&*trial.model, trial.threat, trial.members.clone());
    let (mut market, mut needed) = (Site::new(model, None, base, threat), base.clone());
    market.model.bought = None;
    let domains = threat.domains(&market.model);
    for turn in 0..MOST_ADDITIONS {
        let grew =
            needed.machines.iter().flatten().fold(false, |grew, &it| !std::mem::replace(&mut members[it], true) | grew);
        let price: i64 = members.ids().filter(|&machine| members[machine]).map(|machine| prices.of(machine)).sum();
        if price >= limit || (turn > 0 && !grew) {
            break;
        }
        let larger = Trial { model: spares::counting(model, &members), members: &members, ..*trial };
        let Some((loss, _)) = larger.weak_spot(base, crew)? else {
            return Ok((!model.has_expressions() || larger.admits(base)).then(|| members.clone()));
        };
        let mut lost: Vec<_> = loss.domains.iter().flat_map(|domain| &domains[domain]).copied().collect();
        lost.sort_unstable();
        let after = if threat.allow_degraded {
            least_recovery(&market, &lost, trial.effort, crew)?
        } else {
            Some(market.after(&lost))
        };
        let Some(mut after) = after else { break };
        charge_only_for_more(&mut after, &members, prices);
        let Some(recovery) = crew.best(&after, None, trial.effort)?.yes() else { break };
        needed = recovery.placement;
    }
    Ok(None)
}

/// Makes the members free, unless an expression could tell.
fn charge_only_for_more(model: &mut Model, members: &Members, prices: &Prices) {
    model.goals = vec![goal(Measure::Cost, false)];
    if model.has_expressions() {
        return;
    }
    let free: Vec<_> =
        model.pools.iter().map(|pool| Pool { cost: 0, supply: Supply::Listed, ..pool.clone() }).collect();
    let first_free = model.pools.len() as u32;
    model.pools.extend(free);
    for (id, machine) in members.ids().zip(model.machines.iter_mut()) {
        model.pools[machine.pool].cost = prices.of(id);
        machine.pool.0 += if members[id] { first_free } else { 0 };
    }
}
