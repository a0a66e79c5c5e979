//! Everything that a deployment must keep is a stock: a count that transfers take from and give to.
//!
//! Room on a machine, the slots that a `max_per` leaves in a domain and the replicas that a role can spare are stocks
//! that must not be overdrawn. A stock that begins below zero is a debt, and nothing is taken from it, not even an
//! amount of 0, until it is repaid. That is how an overloaded machine waits for relief, and a role for its `after`.

/// An index into [`Levels`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct StockId(pub u32);

/// Why one step waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// Both concern one replica, or the life cycle of one machine.
    Sequence,
    Room,
    /// A `max_per` or an `apart`.
    Limit,
    Availability,
    After,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    pub stock: StockId,
    pub amount: i64,
    pub terms: Terms,
}

/// When a claim is granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Terms {
    /// If the stock covers it.
    Covered,
    /// Also, as a debt, while the domain holds none of the roles beside which the limit applies. That is so when the
    /// head count `crowd` is no more than `own`, the head count of the limit's own replicas among them.
    CoveredOrAlone { crowd: StockId, own: StockId },
    /// Always: the stock is a head count, below zero by the number present.
    Counted,
}

/// What one transfer does to the stocks.
#[derive(Clone, Debug, Default)]
pub(super) struct Effects {
    /// When its first step begins.
    pub takes: Vec<Claim>,
    /// When the old copy is gone.
    pub frees: Vec<(StockId, i64)>,
    /// When the new copy serves.
    pub provides: Vec<(StockId, i64)>,
}

impl Effects {
    pub fn clear(&mut self) {
        self.takes.clear();
        self.frees.clear();
        self.provides.clear();
    }

    pub fn claim(&mut self, stock: StockId, amount: i64, terms: Terms) {
        self.takes.push(Claim { stock, amount, terms });
    }

    pub fn gives(&self) -> impl Iterator<Item = (StockId, i64)> + '_ {
        self.frees.iter().chain(&self.provides).copied()
    }
}

/// A claim cannot be granted until `stock` has risen to `level`, or something has been given to `otherwise`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Obstacle {
    pub stock: StockId,
    pub level: i64,
    pub otherwise: Option<StockId>,
}

impl Obstacle {
    pub fn stocks(self) -> impl Iterator<Item = StockId> {
        std::iter::once(self.stock).chain(self.otherwise)
    }

    pub fn is_eased_by(self, effects: &Effects) -> bool {
        effects.gives().any(|(given, _)| self.stocks().any(|stock| stock == given))
    }
}

/// How much each stock holds, now and before the first step.
#[derive(Clone, Debug, Default)]
pub(super) struct Levels {
    now: Vec<i64>,
    initial: Vec<i64>,
    causes: Vec<Cause>,
}

impl Levels {
    pub fn add(&mut self, cause: Cause, level: i64) -> StockId {
        self.now.push(level);
        self.initial.push(level);
        self.causes.push(cause);
        StockId(self.now.len() as u32 - 1)
    }

    pub fn get(&self, stock: StockId) -> i64 {
        self.now[stock.0 as usize]
    }

    pub fn cause(&self, stock: StockId) -> Cause {
        self.causes[stock.0 as usize]
    }

    pub fn shift(&mut self, stock: StockId, amount: i64) {
        self.now[stock.0 as usize] += amount;
    }

    /// Makes the present levels those that [`rewind`](Self::rewind) returns to.
    pub fn mark(&mut self) {
        self.initial.clone_from(&self.now);
    }

    pub fn rewind(&mut self) {
        self.now.clone_from(&self.initial);
    }

    /// Puts so much in every stock of this kind that it stops nothing.
    pub fn lift(&mut self, cause: Cause) {
        let stocks = self.now.iter_mut().zip(&self.causes).filter(|(_, own)| **own == cause);
        stocks.for_each(|(level, _)| *level = i32::MAX.into());
    }

    pub fn obstacle(&self, effects: &Effects) -> Option<Obstacle> {
        effects.takes.iter().find_map(|&Claim { stock, amount, terms }| match terms {
            _ if self.get(stock) >= amount => None,
            Terms::Counted => None,
            Terms::Covered => Some(Obstacle { stock, level: amount, otherwise: None }),
            Terms::CoveredOrAlone { crowd, own } => {
                let level = self.get(own);
                (self.get(crowd) < level).then_some(Obstacle { stock: crowd, level, otherwise: Some(stock) })
            }
        })
    }

    pub fn take(&mut self, effects: &Effects) {
        effects.takes.iter().for_each(|claim| self.shift(claim.stock, -claim.amount));
    }

    pub fn apply(&mut self, effects: &Effects) {
        self.take(effects);
        effects.gives().for_each(|(stock, amount)| self.shift(stock, amount));
    }

    pub fn undo(&mut self, effects: &Effects) {
        effects.takes.iter().for_each(|claim| self.shift(claim.stock, claim.amount));
        effects.gives().for_each(|(stock, amount)| self.shift(stock, -amount));
    }
}
