//! Repair within a budget of moves. Whenever that is exceeded, the replica whose return hurts least goes home, and
//! what it hurts is the price of a move from then on.

use smallvec::SmallVec;

use super::Search;
use super::id_set::scatter;
use super::parcels::BARRED;

/// How many of the replicas that are away are looked at.
const SAMPLES: usize = 32;
/// The share of its usual price below which a move's does not fall.
const LOWEST_PRICE: f32 = 0.2;

impl Search<'_> {
    /// False if no replica can go home.
    pub(super) fn recall(&mut self) -> bool {
        let mut best = (BARRED, None);
        for replica in scatter(&mut self.rng, &self.state.away, SAMPLES).collect::<SmallVec<[_; SAMPLES]>>() {
            let (kind, state) = (self.problem.kind(replica), &self.state);
            let (Some(host), Some(home)) = (state.machine(replica), state.homes[replica]) else { continue };
            let may_return = state.fleet.open.contains(home) && self.problem.admits(kind, home);
            if !may_return || kind.move_cost == 0 || self.last_traded.contains(&replica) {
                continue;
            }
            let added = |machine, sign| self.weights.added_strain(state, machine, self.problem.needs(kind), sign);
            let (overflow, saving) = (added(home, 1) + added(host, -1), kind.move_cost as f32);
            self.work += 30;
            if overflow / saving < best.0 {
                let loss = (overflow + self.rule_toll(replica, home)) / saving;
                best = if loss < best.0 { (loss, Some((replica, home))) } else { best };
            }
        }
        let (loss, Some((replica, home))) = best else { return false };
        self.shift(replica, Some(home));
        self.restrained = Some(replica);
        self.weights.prices.moves = self.weights.prices.moves.midpoint(loss).max(LOWEST_PRICE * self.move_price);
        true
    }
}
