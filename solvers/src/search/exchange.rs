//! One step of repair: the best trade between a machine in trouble and a sample of others.

use plan_models::MachineId;
use smallvec::SmallVec;

use super::Search;
use super::id_set::scatter;
use super::parcels::{BARRED, Parcels, Pressure, Scan};
use crate::problem::ReplicaId;

/// How many partners a step prices in full; half as many once it has a trade.
const MOST_SCANS: usize = 32;

/// How many of a partner's replicas are offered in pairs too.
pub const PAIRED: u8 = 7;

/// A machine with more replicas than this offers a sample of them.
const MOST_OFFERED: usize = 31;
/// How often a partner's trades are priced again after a toll turned out higher.
const MOST_RESCANS: usize = 5;

#[derive(Clone, Default)]
pub struct Exchange {
    pub given: Parcels,
    pub taken: Parcels,
    pub scan: Scan,
    pub pressures: Vec<[Pressure; 2]>,
    pub partners: Vec<MachineId>,
    /// How many of the first partners may gain in more than overflow.
    pub promising: usize,
}

#[derive(Default)]
struct Trade {
    gain: f32,
    shifts: SmallVec<[(ReplicaId, MachineId); 4]>,
}

impl Search<'_> {
    /// Makes a trade that lowers the weighted total, if one of `exchange.partners` has one. The `culprit` breaks a
    /// rule where it is, so its move may gain.
    pub(super) fn trade(&mut self, exchange: &mut Exchange, source: MachineId, culprit: Option<ReplicaId>) -> bool {
        self.offer(&mut exchange.given, source, culprit, PAIRED + 1);
        exchange.scan.set_needs(&exchange.given, self.problem.resources);
        let culprit = culprit.filter(|culprit| exchange.given.replicas.first() == Some(culprit));
        let strain = self.weights.strain(&self.state, source);
        let mut best = Trade { gain: 1e-5 * strain + 1e-9, ..Trade::default() };
        let mut scans = 0;
        for position in 0..exchange.partners.len() {
            let partner = exchange.partners[position];
            self.work += 4 + 2 * self.problem.resources as u64;
            if partner == source || (position >= exchange.promising && self.potential(source, partner) <= best.gain) {
                continue;
            }
            self.price_trades(exchange, [source, partner], culprit, &mut best);
            scans += 1;
            let enough = if best.shifts.is_empty() { MOST_SCANS } else { MOST_SCANS / 2 };
            if scans >= enough || (culprit.is_none() && best.gain >= 0.999 * strain) {
                break;
            }
        }
        !best.shifts.is_empty() && self.make(&best, source)
    }

    /// The most that any trade could lower the two machines' weighted overflow.
    #[inline]
    fn potential(&self, source: MachineId, partner: MachineId) -> f32 {
        let excesses = self.state.excess(source).iter().zip(self.state.excess(partner));
        let weights = self.weights.of_machine(source).iter().zip(self.weights.of_machine(partner));
        let gain = |((&a, &b), (&weight_a, &weight_b)): ((&i64, &i64), (&f32, &f32))| {
            let lighter = if weight_a < weight_b { weight_a } else { weight_b };
            weight_a * a.max(0) as f32 + weight_b * b.max(0) as f32 - lighter * (a + b).max(0) as f32
        };
        excesses.zip(weights).map(gain).sum()
    }

    pub(super) fn offer(&mut self, parcels: &mut Parcels, machine: MachineId, first: Option<ReplicaId>, paired: u8) {
        let hosted = &self.state.hosted[machine];
        parcels.replicas.clear();
        parcels.replicas.extend(first);
        parcels
            .replicas
            .extend(scatter(&mut self.rng, hosted, 4 * MOST_OFFERED).filter(|&replica| Some(replica) != first));
        if self.state.frame.frozen || self.restrains_some() {
            parcels.replicas.retain(|&replica| self.may_move(replica));
        }
        if self.weights.prices.moves > 0.1 {
            // Those that have moved already move again for free, so they are the ones to pair.
            let start = usize::from(first.is_some());
            let mut free = start;
            for position in start..parcels.replicas.len() {
                if !self.state.is_at_home(parcels.replicas[position]) {
                    parcels.replicas.swap(free, position);
                    free += 1;
                }
            }
        }
        parcels.replicas.truncate(MOST_OFFERED);
        parcels.list(self.problem, &self.weights, paired);
        self.work += 30 + 4 * parcels.slots.len() as u64;
    }

    /// Sets the tolls that take no look at the rules: those for moves.
    fn start_tolls(&self, parcels: &mut Parcels, from: MachineId, to: MachineId) {
        let price = self.weights.prices.moves;
        parcels.tolls.clear();
        parcels.tolls.push(0.0);
        parcels.tolls.extend(parcels.replicas.iter().map(|&replica| match self.state.homes[replica] {
            Some(home) if home == from => price * self.problem.kind(replica).move_cost as f32,
            Some(home) if home == to => -price * self.problem.kind(replica).move_cost as f32,
            _ => 0.0,
        }));
    }

    /// What the rules and expressions make of moving `replica` alone.
    pub(super) fn rule_toll(&mut self, replica: ReplicaId, to: MachineId) -> f32 {
        self.toll_below(replica, to, BARRED)
    }

    /// The same, except that a toll which is sure to be at least `limit` may come out as any such number.
    pub(super) fn toll_below(&mut self, replica: ReplicaId, to: MachineId, limit: f32) -> f32 {
        let kind = self.problem.kind(replica);
        self.work += self.rule_work[kind.role];
        if !self.problem.admits(kind, to) {
            return BARRED;
        }
        let mut change = self.state.price(replica, to);
        if self.state.has_expressions && (self.weights.prices.of(change) < limit || self.state.expressions_may_gain()) {
            let (before, after) = (self.state.reading(), self.state.foresee(&[(replica, to)]));
            change += self.state.change_between(&before, &after);
        }
        self.weights.prices.of(change)
    }

    /// Rules cost far more to price than overflow, so only the replicas of a trade that leads are asked about them.
    fn price_trades(
        &mut self,
        exchange: &mut Exchange,
        ends: [MachineId; 2],
        culprit: Option<ReplicaId>,
        best: &mut Trade,
    ) {
        let ([source, partner], Exchange { given, taken, scan, pressures, .. }) = (ends, exchange);
        let Some(opening) = self.opening_toll(partner) else { return };
        let before = self.weights.strain(&self.state, source) + self.weights.strain(&self.state, partner) - opening;
        self.start_tolls(given, source, partner);
        let mut priced = [0_u64; 2];
        if let Some(culprit) = culprit {
            let toll = self.rule_toll(culprit, partner);
            if toll >= 0.0 {
                return;
            }
            given.tolls[1] += toll;
            priced[0] = 1 << 1;
        }
        self.offer(taken, partner, None, PAIRED);
        self.start_tolls(taken, partner, source);
        pressures.clear();
        pressures.extend((0..self.problem.resources).map(|resource| {
            ends.map(|end| Pressure {
                excess: self.state.excess(end)[resource] as f32,
                weight: self.weights.of_machine(end)[resource],
            })
        }));
        for _ in 0..MOST_RESCANS {
            scan.set_tolls(given);
            let (after, give, take) = scan.best(taken, pressures);
            self.work += scan.work(taken);
            if before - after <= best.gain {
                return;
            }
            let (mut surprise, mut shifts) = (0.0, SmallVec::new());
            for (side, parcels, parcel, to) in [(0, &mut *given, give, partner), (1, &mut *taken, take, source)] {
                for (slot, replica) in parcels.contents(parcel).collect::<SmallVec<[_; 2]>>() {
                    shifts.push((replica, to));
                    if priced[side] & (1 << slot) == 0 {
                        priced[side] |= 1 << slot;
                        let toll = self.rule_toll(replica, to);
                        parcels.tolls[slot] += toll;
                        surprise += toll;
                    }
                }
            }
            if before - after - surprise > best.gain {
                *best = Trade { gain: before - after - surprise, shifts };
            }
            if surprise <= 0.0 {
                return;
            }
        }
    }

    /// The tolls were added up one replica at a time, so the trade stands only if it gains as a whole.
    fn make(&mut self, trade: &Trade, source: MachineId) -> bool {
        let (first, target) = trade.shifts[0];
        let partner = if target == source { self.state.machine(first).expect("it was offered") } else { target };
        let strain = |search: &Self| {
            search.weights.strain(&search.state, source) + search.weights.strain(&search.state, partner)
        };
        let (before, moves, was_open) = (strain(self), self.state.moves, self.state.fleet.open.contains(partner));
        let mut loss = 0.0;
        for &(replica, to) in &trade.shifts {
            let change = self.shift(replica, Some(to));
            loss += self.weights.prices.of(change);
        }
        loss += strain(self) - before + self.weights.prices.moves * (self.state.moves - moves) as f32;
        if loss < 0.0 {
            self.last_traded = trade.shifts.iter().map(|shift| shift.0).collect();
            return true;
        }
        for &(replica, to) in &trade.shifts {
            self.shift(replica, Some(if to == source { partner } else { source }));
        }
        if !was_open {
            self.state.close(partner);
        }
        false
    }
}
