//! How many machines of each sort a fleet needs so that, by counting, it carries its load before and after any failure.
//! The cheapest such numbers bound the price of every fleet that survives, and are good ones to try.

use indexmap::IndexMap;
use plan_models::{MachineId, Model, MoveMethod, Number, Scope, Supply};
use rustc_hash::FxBuildHasher;

use super::Cover;
use crate::Options;
use crate::clock::{Clock, MILLISECOND};
use crate::exact::{Budget, Finding, milp};
use crate::problem::{Frame, Problem};
use crate::program::{Program, Sum};

/// Rows are coarsened until no supply is larger, which keeps them well within the MILP engine's precision.
const LARGEST_SUPPLY: i64 = 50_000;

/// The load that a fleet must carry, and the failures that it must survive.
pub struct Tender<'a> {
    pub model: &'a Model,
    /// The most that the model's first goals may be.
    pub leading: &'a [Number],
    /// On the same machines: what must hold after any failure, whichever machines are bought.
    pub after: &'a Model,
    /// Any `at_once` domains of `scope` may fail.
    pub scope: Scope,
    pub at_once: usize,
    pub price: &'a dyn Fn(MachineId) -> i64,
}

/// Machines that can stand in for each other. Those that run something now come first.
pub struct Offer {
    pub machines: Vec<MachineId>,
    pub price: i64,
    /// How many every fleet has: they cost nothing, or what runs there has to stay.
    pub least: i64,
    /// More than are listed, if the spec has more.
    pub most: i64,
    /// With a label as the scope, its value.
    domain: Option<u32>,
}

/// The counting problem of a [`Tender`]: how many of each [`Offer`] to buy.
pub struct Procurement {
    pub offers: Vec<Offer>,
    rows: Vec<Row>,
    scope: Scope,
}

struct Row {
    amount: i64,
    /// By offer.
    supply: Vec<i64>,
    wants_slack: bool,
    /// It holds even without this many domains.
    losses: usize,
}

/// An answer to a [`Procurement`].
pub struct Quote {
    /// The cheapest numbers that were found, by offer.
    pub counts: Option<Vec<i64>>,
    /// No numbers are cheaper; `i64::MAX` if none will do.
    pub bound: i64,
}

impl Procurement {
    pub fn new(tender: &Tender) -> Self {
        let (before, after) = (Problem::of_rules(tender.model), Problem::of_rules(tender.after));
        let score = |(goal, value): (usize, &Number)| (value / before.value(goal, 1)).ceil().to_integer() as i64;
        let frame = Frame::after(&before, &tender.leading.iter().enumerate().map(score).collect::<Vec<_>>());
        let offers = offers(tender, [&before, &after], &frame);
        let mut rows = Vec::new();
        for (problem, frame, losses) in [(&before, frame, 0), (&after, Frame::after(&after, &[]), tender.at_once)] {
            for row in Cover::new(problem, &frame).rows {
                let supplies = offers.iter().map(|offer| row.supply[problem.class_of[offer.machines[0]]]);
                let unit = supplies.clone().max().unwrap_or(0) / LARGEST_SUPPLY + 1;
                let coarse = |amount| num_integer::div_ceil(amount, unit);
                let (amount, supply) = (coarse(row.amount), supplies.map(coarse).collect());
                rows.push(Row { amount, supply, wants_slack: row.wants_slack, losses });
            }
        }
        Self { offers, rows, scope: tender.scope }
    }

    /// The least share of any resource that `counts` has to spare; none if they fall short of a row.
    pub fn slack(&self, counts: &[i64]) -> Option<f64> {
        self.rows.iter().try_fold(f64::MAX, |least, row| {
            let (mut total, mut parts, mut domains) = (0, Vec::new(), IndexMap::<_, i64, FxBuildHasher>::default());
            for ((offer, &supply), &count) in self.offers.iter().zip(&row.supply).zip(counts) {
                total += supply * count;
                match offer.domain {
                    Some(domain) => *domains.entry(domain).or_default() += supply * count,
                    None if self.scope == Scope::Machine => parts.extend(vec![supply; row.losses.min(count as usize)]),
                    None => {}
                }
            }
            parts.extend(domains.into_values());
            parts.sort_unstable();
            let spare = total - parts.iter().rev().take(row.losses).sum::<i64>() - row.amount;
            (spare >= 0).then(|| if row.wants_slack { least.min(spare as f64 / row.amount as f64) } else { least })
        })
    }

    /// The cheapest numbers with the share `margin` of each resource to spare.
    pub fn quote(&self, margin: f64, effort: f64, options: &Options) -> Quote {
        let mut program = Program::default();
        let counts: Vec<_> = self.offers.iter().map(|offer| program.variable(offer.least, offer.most)).collect();
        for row in &self.rows {
            let supplied: Sum = counts.iter().zip(&row.supply).map(|(count, &each)| count.clone() * each).sum();
            let lost = match self.scope {
                _ if row.losses == 0 => 0.into(),
                Scope::Machine => largest_machines(&mut program, row, &counts),
                Scope::Label(_) => self.largest_domains(&mut program, row, &counts),
            };
            let extra = if row.wants_slack { (row.amount as f64 * margin) as i64 } else { 0 };
            program.at_most(lost + (row.amount + extra), supplied);
        }
        let price =
            counts.iter().zip(&self.offers).map(|(count, offer)| count.clone() * offer.price).sum::<Sum>().merged();
        let mut quote = Quote { counts: None, bound: program.range(&price).0 };
        let (work, clock) = ((effort * 200.0) as u64 * MILLISECOND, Clock::new(None, options.interrupt.clone()));
        milp::minimise(&program, &price, &Budget { work, clock, ..Budget::default() }, &mut |finding| match finding {
            Finding::Solution(values) => quote.counts = Some(counts.iter().map(|count| count.value(&values)).collect()),
            Finding::Bound(bound) => quote.bound = quote.bound.max(bound),
        });
        quote
    }

    /// The sum of the k largest values is the least, over all levels, of k times the level plus what lies above it.
    fn largest_domains(&self, program: &mut Program, row: &Row, counts: &[Sum]) -> Sum {
        let mut domains = IndexMap::<u32, Sum, FxBuildHasher>::default();
        for ((offer, count), &each) in self.offers.iter().zip(counts).zip(&row.supply) {
            offer.domain.into_iter().for_each(|domain| *domains.entry(domain).or_default() += count.clone() * each);
        }
        let most = domains.values().map(|supply| program.range(supply).1).max().unwrap_or(0);
        let level = program.variable(0, most);
        let mut lost = level.clone() * row.losses as i64;
        for supply in domains.into_values() {
            let above = program.variable(0, if row.losses == 1 { 0 } else { most });
            program.at_most(supply, level.clone() + &above);
            lost += above;
        }
        lost
    }
}

/// The k-th largest machine supplies at least s if k machines do.
fn largest_machines(program: &mut Program, row: &Row, counts: &[Sum]) -> Sum {
    let mut by_supply: Vec<_> = row.supply.iter().copied().zip(counts).filter(|(supply, _)| *supply > 0).collect();
    by_supply.sort_by_key(|&(supply, _)| std::cmp::Reverse(supply));
    let largest = by_supply.first().map_or(0, |&(supply, _)| supply);
    let ranked: Vec<_> = (0..row.losses).map(|_| program.variable(0, largest)).collect();
    let mut at_least_as_large = Sum::default();
    for alike in by_supply.chunk_by(|a, b| a.0 == b.0) {
        let so_far = alike.iter().map(|&(_, count)| count).sum::<Sum>() + at_least_as_large;
        let (least, most) = program.range(&so_far);
        at_least_as_large = program.variable(least, most);
        program.equal(so_far, &at_least_as_large);
        for (rank, supply) in (0..).zip(&ranked) {
            let exists = program.is_positive(&(at_least_as_large.clone() - rank));
            program.at_most(exists * alike[0].0, supply);
        }
    }
    ranked.into_iter().sum()
}

fn offers(tender: &Tender, problems: [&Problem; 2], frame: &Frame) -> Vec<Offer> {
    let (model, [before, _]) = (tender.model, problems);
    let mut offers = IndexMap::<_, Offer, FxBuildHasher>::default();
    let mut open: Vec<_> =
        model.machines.ids().filter(|&id| !model.machines[id].down && !model.machines[id].drain).collect();
    open.sort_by_key(|&machine| std::cmp::Reverse(before.natives[machine].len()));
    for machine in open {
        let (natives, pool, price) = (&before.natives[machine], model.pool_of(machine), (tender.price)(machine));
        let is_anchor = natives.iter().any(|&native| before.anchor(frame, native).is_some());
        let is_certain = is_anchor || (price == 0 && pool.supply == Supply::Listed);
        // What runs on a machine sets it apart only where that can decide whether a fleet will do.
        let pins = |&native| model.roles[before.kind(native).role].move_method == MoveMethod::Never;
        let remembers = model.machines[machine].cordon || !tender.leading.is_empty() || model.has_expressions();
        let identity =
            (!is_certain && !natives.is_empty() && (remembers || natives.iter().any(pins))).then_some(machine);
        let domain = model.domain(tender.scope, machine).filter(|_| tender.scope != Scope::Machine);
        let key = (problems.map(|problem| problem.class_of[machine]), price, domain, is_certain, identity);
        let offer = offers.entry(key).or_insert(Offer { machines: Vec::new(), price, least: 0, most: 0, domain });
        offer.machines.push(machine);
        offer.least += i64::from(is_certain);
        offer.most += 1;
        if before.class(machine).endless && !is_certain && identity.is_none() {
            offer.most = offer.most.max((before.replicas.len() + tender.at_once) as i64);
        }
    }
    offers.into_values().collect()
}
