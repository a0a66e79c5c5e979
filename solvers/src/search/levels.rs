//! For rules that compare domains: how many domains hold each number of replicas.

use smallvec::{SmallVec, smallvec};

use crate::problem::Shape;

/// Pairs of a count and the domains that have it, in ascending order.
#[derive(Clone, Default)]
pub struct Levels(SmallVec<[(u32, u32); 6]>);

impl Levels {
    pub fn empty(domains: u32) -> Self {
        Self(if domains == 0 { SmallVec::new() } else { smallvec![(0, domains)] })
    }

    /// One domain's count changes by one.
    pub fn change(&mut self, before: u32, after: u32) {
        let level = self.0.partition_point(|&(count, _)| count < before);
        self.0[level].1 -= 1;
        if self.0[level].1 == 0 {
            self.0.remove(level);
        }
        match self.0.binary_search_by_key(&after, |&(count, _)| count) {
            Ok(level) => self.0[level].1 += 1,
            Err(level) => self.0.insert(level, (after, 1)),
        }
    }

    /// The violations, and about how many moves they take to mend. Only the latter falls with every helpful move.
    pub fn judge(&self, shape: &Shape) -> (u32, u32) {
        let (emptiest, fullest) = (self.0.first().map_or(0, |level| level.0), self.0.last().map_or(0, |level| level.0));
        let occupied = || self.0.iter().filter(|level| level.0 > 0).map(|level| level.1).sum::<u32>();
        match *shape {
            Shape::Spread { skew, .. } if fullest - emptiest > skew => {
                (fullest - emptiest - skew, self.outside_best_window(skew))
            }
            Shape::Across(least) => (least.saturating_sub(occupied()), least.saturating_sub(occupied())),
            Shape::Within => {
                let total: u32 = self.0.iter().map(|(count, domains)| count * domains).sum();
                (occupied().saturating_sub(1), total - fullest)
            }
            _ => (0, 0),
        }
    }

    /// The total distance of the counts from the nearest range of `width` that holds their mean.
    fn outside_best_window(&self, width: u32) -> u32 {
        let (total, domains) =
            self.0.iter().fold((0, 0), |sums, &(count, domains)| (sums.0 + count * domains, sums.1 + domains));
        let (lowest, highest) = (total.div_ceil(domains).saturating_sub(width), total / domains);
        let outside = |low: u32| {
            let distance = |count: u32| low.saturating_sub(count) + count.saturating_sub(low.saturating_add(width));
            self.0.iter().map(|&(count, domains)| distance(count) * domains).sum()
        };
        let corners = self.0.iter().flat_map(|&(count, _)| [count, count.saturating_sub(width)]);
        corners.map(|low| outside(low.max(lowest).min(highest))).min().unwrap_or(0)
    }
}
