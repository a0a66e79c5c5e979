//! How many machines stand for a catalogue entry, `count: any`.
//!
//! Dealt labels repeat after a round of machines. A stock is complete if it has, beyond the machines that the spec
//! names, one round for each replica that could run there and one round to stay empty.

use num_integer::Integer;
use rustc_hash::FxHashMap;

use super::pools::{PoolDraft, split_numbered};
use super::roles::RoleDraft;
use crate::diagnostic::Report;
use crate::limits::MAX_MACHINES;
use crate::{Node, Previous, Supply, Value};

/// Past this many machines over all catalogue entries, stocks are estimated.
const BUDGET: u64 = 100_000;

/// Counted in rounds.
struct Demand {
    pool: usize,
    round: u64,
    named: u64,
    complete: u64,
    likely: u64,
}

/// Sets the count of each catalogue entry. Gives nothing if the fleet is too large.
pub(super) fn count_machines(
    pools: &mut [PoolDraft],
    roles: &[RoleDraft],
    tree: &Node,
    previous: Option<&Previous>,
    report: &mut Report,
) -> Option<()> {
    if pools.iter().any(|pool| pool.supply != Supply::Listed) {
        stock_catalogues(pools, roles, &highest_named(tree, previous));
    }
    let mut total = 0;
    for pool in pools {
        total += u64::from(pool.count);
        if total > MAX_MACHINES.into() {
            report
                .error(pool.span, format!("`{}` takes the fleet past the limit of {MAX_MACHINES} machines", pool.name));
            return None;
        }
    }
    Some(())
}

fn stock_catalogues(pools: &mut [PoolDraft], roles: &[RoleDraft], named: &FxHashMap<&str, u32>) {
    let catalogues = pools.iter().enumerate().filter(|(_, pool)| pool.supply != Supply::Listed);
    let demands: Vec<_> = catalogues.map(|(index, pool)| demand(index, pool, roles, named)).collect();
    let fits = demands.iter().map(|d| d.round * d.complete).sum::<u64>() <= BUDGET;
    let cap = if fits { u64::MAX } else { common_cap(&demands) };
    for Demand { pool, round, named, complete, likely } in demands {
        let rounds = if fits { complete } else { likely.min((cap / round).max(1)) };
        pools[pool].count = u32::try_from(round * (named + rounds)).unwrap_or(u32::MAX);
        pools[pool].supply = Supply::Catalogue { complete: rounds == complete };
    }
}

/// The most machines that any one entry gets, so that all together keep to the budget, or to what the hungriest
/// needs alone.
fn common_cap(demands: &[Demand]) -> u64 {
    let mut sizes: Vec<u64> = demands.iter().map(|demand| demand.round * demand.likely).collect();
    sizes.sort_unstable();
    let mut left = sizes.last().map_or(0, |&largest| largest.clamp(BUDGET, u64::from(MAX_MACHINES) / 2));
    for (served, &size) in sizes.iter().enumerate() {
        let share = left / (sizes.len() - served) as u64;
        if size > share {
            return share;
        }
        left -= size;
    }
    u64::MAX
}

fn demand(index: usize, pool: &PoolDraft, roles: &[RoleDraft], named: &FxHashMap<&str, u32>) -> Demand {
    let too_many = u64::from(MAX_MACHINES) + 1;
    let round = pool.labels.iter().fold(1, |round, (_, values)| round.lcm(&(values.len() as u64)).min(too_many));
    let (mut replicas, mut largest_role, mut load) = (0, 0, 0.0);
    for role in roles {
        let (Some(count), Some(share)) = (role.replicas, share_of_machine(role, pool)) else { continue };
        replicas += u64::from(count.max);
        largest_role = largest_role.max(u64::from(count.max));
        load += share * f64::from(count.max);
    }
    // First fit needs at most twice the load; a role may also want a machine for each of its replicas.
    let likely = (2.0 * load).ceil() as u64 + largest_role;
    let named = named.get(pool.name).map_or(0, |&highest| u64::from(highest).div_ceil(round));
    Demand { pool: index, round, named, complete: replicas + 1, likely: likely.min(replicas) + 1 }
}

/// The largest share of any resource that one replica takes; none if it does not fit.
fn share_of_machine(role: &RoleDraft, pool: &PoolDraft) -> Option<f64> {
    role.needs.iter().filter(|(_, need)| need.0 > 0).try_fold(0.0, |largest: f64, (id, need)| {
        let (_, usable) = pool.usable.iter().find(|(other, usable)| other == id && usable >= need)?;
        Some(largest.max(need.0 as f64 / usable.0 as f64))
    })
}

/// For each NAME, the highest NAME-n that is mentioned where machines are picked.
fn highest_named<'a>(tree: &'a Node, previous: Option<&'a Previous>) -> FxHashMap<&'a str, u32> {
    let mut highest = FxHashMap::default();
    let mut note = |name: &'a str| {
        if let Some((pool, number)) = split_numbered(name) {
            highest.entry(pool).and_modify(|n: &mut u32| *n = number.max(*n)).or_insert(number);
        }
    };
    previous.iter().flat_map(|p| &p.roles).flat_map(|role| &role.machines).flatten().for_each(|name| note(name));
    previous.iter().flat_map(|p| &p.machines).for_each(|machine| note(&machine.name));
    let sections = ["roles", "rules", "current", "down", "drain", "cordon"];
    let mut pending: Vec<&Node> = sections.iter().filter_map(|key| tree.get(key)).collect();
    while let Some(node) = pending.pop() {
        match &node.value {
            Value::Plain(text) | Value::Quoted(text) => note(text),
            Value::List(items) => pending.extend(items.iter()),
            Value::Map(entries) => {
                let picking = entries.iter().filter(|e| !(e.value.is_map() && matches!(&*e.key, "config" | "labels")));
                pending.extend(picking.map(|entry| &entry.value));
            }
        }
    }
    highest
}
