//! Fleets that cost less than a given one and that counting does not rule out, each as a number for every offer.

use plan_solvers::Procurement;

const MOST_VISITS: usize = 20_000;
const MOST_FLEETS: usize = 2_000;
/// With more offers than this, a machine is only dropped and never swapped.
const MOST_OFFERS: usize = 200;

pub(super) fn price(procurement: &Procurement, counts: &[i64]) -> i64 {
    procurement.offers.iter().zip(counts).map(|(offer, count)| offer.price * count).sum()
}

/// With one machine dropped or swapped; those with most room to spare first.
pub(super) fn nearby(procurement: &Procurement, counts: &[i64]) -> Vec<Vec<i64>> {
    let (offers, mut found) = (&procurement.offers, Vec::new());
    for out in (0..offers.len()).filter(|&at| counts[at] > offers[at].least && offers[at].price > 0).take(MOST_OFFERS) {
        let is_bargain =
            |&at: &usize| offers[at].price < offers[out].price && counts[at] < offers[at].machines.len() as i64;
        let swaps = (0..offers.len()).filter(|_| offers.len() <= MOST_OFFERS).filter(is_bargain);
        for instead in swaps.map(Some).chain([None]) {
            let mut fewer = counts.to_vec();
            fewer[out] -= 1;
            instead.into_iter().for_each(|at| fewer[at] += 1);
            found.extend(procurement.slack(&fewer).map(|slack| (slack, fewer)));
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| price(procurement, &a.1).cmp(&price(procurement, &b.1))));
    found.into_iter().map(|(_, counts)| counts).collect()
}

/// All that cost less than `limit`, the cheapest first; none if there are too many, or some are beyond the stock.
pub(super) fn all(procurement: &Procurement, limit: i64) -> Option<Vec<Vec<i64>>> {
    let offers = &procurement.offers;
    let counts: Vec<_> = offers.iter().map(|offer| offer.least).collect();
    let open: Vec<_> = (0..offers.len()).filter(|&at| offers[at].least < offers[at].most).collect();
    let budget = limit - 1 - price(procurement, &counts);
    let mut walk = Walk { procurement, counts, found: Vec::new(), visits: 0 };
    if budget >= 0 {
        (open.len() <= MOST_OFFERS).then_some(())?;
        walk.visit(&open, budget)?;
    }
    walk.found.sort_by_cached_key(|counts| price(procurement, counts));
    Some(walk.found)
}

struct Walk<'a> {
    procurement: &'a Procurement,
    /// The offers that are still open are at their least.
    counts: Vec<i64>,
    found: Vec<Vec<i64>>,
    visits: usize,
}

impl Walk<'_> {
    fn visit(&mut self, open: &[usize], budget: i64) -> Option<()> {
        let offers = &self.procurement.offers;
        let affordable = |at: usize| {
            budget.checked_div(offers[at].price).unwrap_or(i64::MAX).min(offers[at].most - offers[at].least)
        };
        self.visits += 1;
        (self.visits <= MOST_VISITS && self.found.len() < MOST_FLEETS).then_some(())?;
        let mut at_best = self.counts.clone();
        open.iter().for_each(|&at| at_best[at] += affordable(at));
        if self.procurement.slack(&at_best).is_none() {
            return Some(());
        }
        let Some((&at, rest)) = open.split_first() else {
            self.found.push(at_best);
            return Some(());
        };
        for more in 0..=affordable(at) {
            self.counts[at] = offers[at].least + more;
            (self.counts[at] <= offers[at].machines.len() as i64).then_some(())?;
            self.visit(rest, budget - more * offers[at].price)?;
        }
        self.counts[at] = offers[at].least;
        Some(())
    }
}
