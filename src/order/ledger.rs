//! Works out which earlier steps each claim has to wait for.
//!
//! Going through a safe sequence, every amount taken is matched with amounts that were there at the start or that
//! earlier steps gave, oldest first. A step waits for exactly those whose gifts it uses. No gift is used twice, so no
//! order of execution overdraws a stock, and a stock needs no more edges than it has takers and givers.

use std::collections::VecDeque;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;

use super::stock::{Claim, Levels, StockId, Terms};

/// Up to this many steps on either side, each of one set waits for each of the other directly.
const WIDEST_JOIN: usize = 32;

/// Steps that all have to end before some others begin.
#[derive(Clone, Default)]
pub(super) struct Barrier {
    steps: Vec<NodeIndex>,
    waiters: usize,
}

impl Barrier {
    pub fn add(&mut self, step: NodeIndex) {
        self.steps.push(step);
    }

    /// Many steps waiting for many would take an edge for each pair. There one waiter stands in for the steps that
    /// it waits for, at the price of one more wave.
    pub fn wait(&mut self, waiter: NodeIndex, waits_for: &mut impl FnMut(NodeIndex)) {
        self.steps.iter().copied().for_each(waits_for);
        self.waiters += 1;
        if self.steps.len() > WIDEST_JOIN && self.waiters >= WIDEST_JOIN {
            *self = Self { steps: vec![waiter], waiters: 0 };
        }
    }
}

/// It is opened with the first gift to its stock: until then there is nobody to wait for.
#[derive(Default)]
struct Account {
    /// What is left of the level at the start; below zero, the debt.
    opening: i64,
    gifts: VecDeque<(NodeIndex, i64)>,
    repayers: Barrier,
}

#[derive(Default)]
pub(super) struct Ledger {
    accounts: FxHashMap<StockId, Account>,
}

impl Ledger {
    /// `levels` are those before the transfer.
    pub fn take(&mut self, step: NodeIndex, claim: Claim, levels: &Levels, mut waits_for: impl FnMut(NodeIndex)) {
        let Claim { stock, mut amount, terms } = claim;
        let covered = levels.get(stock) >= amount;
        if let (Terms::CoveredOrAlone { crowd, .. }, false) = (terms, covered) {
            self.accounts.get_mut(&crowd).into_iter().for_each(|account| account.repayers.wait(step, &mut waits_for));
        }
        let Some(account) = self.accounts.get_mut(&stock) else { return };
        if terms == Terms::Counted || !covered {
            account.opening -= amount;
            return;
        }
        account.repayers.wait(step, &mut waits_for);
        let from_opening = amount.min(account.opening);
        account.opening -= from_opening;
        amount -= from_opening;
        while amount > 0 {
            let (giver, left) = account.gifts.front_mut().expect("a covered claim has gifts to draw on");
            waits_for(*giver);
            let drawn = amount.min(*left);
            (amount, *left) = (amount - drawn, *left - drawn);
            if *left == 0 {
                account.gifts.pop_front();
            }
        }
    }

    /// `level` is the stock's just before the gift.
    pub fn give(&mut self, step: NodeIndex, stock: StockId, amount: i64, level: i64) {
        let account = self.accounts.entry(stock).or_insert_with(|| Account { opening: level, ..Account::default() });
        let repaid = amount.min(-account.opening).max(0);
        if repaid > 0 {
            account.opening += repaid;
            account.repayers.add(step);
        }
        if amount > repaid {
            account.gifts.push_back((step, amount - repaid));
        }
    }
}
