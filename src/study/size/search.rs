//! Tries fleets with less and less room to spare, and keeps the cheapest that survives.

use plan_models::{Measure, Model, Number, Placement, Supply};
use plan_solvers::{Offer, Procurement};
use rustc_hash::FxHashMap;

use super::super::crew::Crew;
use super::super::resilient::Trial;
use super::super::variant::{Members, replica_count};
use super::super::{Answer, Result, Threat, spares};
use super::cheaper;
use super::price::Prices;
use super::reinforce::reinforce;
use crate::words::gap;

/// The room to spare that is tried first, the least that is worth a try, and the most.
const MARGINS: (f64, f64, f64) = (0.02, 0.002, 3.0);
/// Of one try. `plan survive` tries harder, and so confirms what is found here.
const EFFORT: f64 = 0.1;
/// Trimming ends after failed tries that add up to this many replicas.
const PATIENCE: usize = 12_000;

/// Above this, more room to spare is a quicker way to a fleet than completing one, and proofs are left to counting.
const MANY_REPLICAS: usize = 1_000;

pub(super) struct Candidate {
    pub members: Members,
    pub placement: Placement,
    pub price: i64,
}

pub(super) struct Search<'a> {
    model: &'a Model,
    threat: Threat,
    leading: &'a [Number],
    prices: &'a Prices<'a>,
    procurement: &'a Procurement,
    /// By the number of each offer.
    tried: FxHashMap<Vec<i64>, Answer>,
    pub best: Option<Candidate>,
    /// No fleet with a lower price survives; `i64::MAX` if none does.
    pub bound: i64,
}

impl<'a> Search<'a> {
    pub fn new(
        model: &'a Model,
        threat: Threat,
        leading: &'a [Number],
        prices: &'a Prices,
        procurement: &'a Procurement,
    ) -> Self {
        Self { model, threat, leading, prices, procurement, tried: FxHashMap::default(), best: None, bound: 0 }
    }

    /// `reference` has the leading values, if there are any.
    pub fn run(&mut self, reference: Option<&Placement>, crew: &Crew) -> Result<()> {
        self.bound = self.procurement.quote(0.0, 1.0, &crew.counted(1.0)).bound;
        if let Some(reference) = reference.filter(|_| !self.is_settled()) {
            let certain: Vec<_> = self.procurement.offers.iter().map(|offer| offer.least).collect();
            self.complete(self.members(&certain), reference.clone(), crew)?;
        }
        for crew in crew.rounds() {
            self.tried.retain(|_, answer| *answer != Answer::Unknown);
            self.vary_margin(&crew)?;
            if self.best.is_none() && !self.is_settled() {
                let everything: Vec<_> = self.procurement.offers.iter().map(|offer| offer.most).collect();
                self.start_from(&everything, &crew)?;
            }
            if !self.try_all_cheaper(&crew)? {
                self.trim(&crew)?;
                self.try_all_cheaper(&crew)?;
            }
            if self.is_settled() {
                break;
            }
        }
        self.polish(crew)
    }

    fn price(&self) -> i64 {
        self.best.as_ref().map_or(i64::MAX, |best| best.price)
    }

    fn is_settled(&self) -> bool {
        self.price() <= self.bound
    }

    fn is_over(&self, crew: &Crew) -> bool {
        self.is_settled() || crew.has_ended() || (crew.is_hasty() && self.best.is_some())
    }

    fn members(&self, counts: &[i64]) -> Members {
        let mut members: Members = vec![false; self.model.machines.len()].into();
        for (offer, &count) in self.procurement.offers.iter().zip(counts) {
            offer.machines.iter().take(count as usize).for_each(|&machine| members[machine] = true);
        }
        members
    }

    fn trial<'t>(&'t self, members: &'t Members) -> Trial<'t> {
        Trial {
            model: spares::counting(self.model, members),
            members,
            threat: self.threat,
            leading: self.leading,
            effort: EFFORT,
        }
    }

    fn keep(&mut self, members: Members, placement: Placement, crew: &Crew) {
        let price = members.ids().filter(|&machine| members[machine]).map(|machine| self.prices.of(machine)).sum();
        if price < self.price() {
            let [value, bound] = [price, self.bound].map(|it| Number::from(i128::from(it)));
            (crew.say)(format!("a fleet that survives, gap {}  (Ctrl-C prints it)", gap(value, bound)));
            self.best = Some(Candidate { members, placement, price });
        }
    }

    /// Keeps `members` with the machines that `base` still needs in order to survive.
    fn complete(&mut self, members: Members, base: Placement, crew: &Crew) -> Result<()> {
        if let Some(members) = reinforce(&self.trial(&members), &base, self.prices, self.price(), crew)? {
            self.keep(members, base, crew);
        }
        Ok(())
    }

    /// Whether the fleet will do. If not, it may still be worth `completing`.
    fn attempt(&mut self, counts: &[i64], completing: bool, crew: &Crew) -> Result<Answer> {
        if let Some(&answer) = self.tried.get(counts) {
            return Ok(answer);
        }
        let members = self.members(counts);
        let start = self.best.as_ref().map(|best| &best.placement).filter(|_| !completing || !self.leading.is_empty());
        let is_large = replica_count(self.model) > MANY_REPLICAS;
        let finding = self.trial(&members).run(start, &if is_large { crew.searching() } else { crew.clone() })?;
        self.tried.insert(counts.into(), finding.answer.bare());
        match (finding.answer, finding.nearest) {
            (Answer::Yes(placement), _) => self.keep(members, placement, crew),
            (_, Some((base, _))) if completing && !is_large => self.complete(members, base, crew)?,
            _ => {}
        }
        Ok(self.tried[counts])
    }

    /// Halves the margin while fleets survive and doubles it while they do not, then narrows in on where that changes.
    fn vary_margin(&mut self, crew: &Crew) -> Result<()> {
        let (mut margin, least, most) = MARGINS;
        let (mut too_little, mut enough) = (None, None);
        while !self.is_over(crew) && margin <= most {
            let counts = self.procurement.quote(margin, 0.25, &crew.counted(1.0)).counts;
            let cheaper = counts.filter(|counts| cheaper::price(self.procurement, counts) < self.price());
            match cheaper.map(|counts| self.attempt(&counts, true, crew)).transpose()? {
                None | Some(Answer::Yes(())) => enough = Some(margin),
                Some(_) => too_little = Some(margin),
            }
            margin = match (too_little, enough) {
                (Some(low), Some(high)) if high - low > (0.3 * high).max(2.0 * least) => (low + high) / 2.0,
                (Some(low), None) => (2.0 * low).max(least),
                (None, Some(high)) if high > 0.0 => {
                    if high > 2.0 * least {
                        high / 2.0
                    } else {
                        0.0
                    }
                }
                _ => break,
            };
        }
        Ok(())
    }

    /// Where counting misleads, starts from what a plain plan takes out of `counts`.
    fn start_from(&mut self, counts: &[i64], crew: &Crew) -> Result<()> {
        let members = self.members(counts);
        let model = Model { goals: self.model.goals.clone(), ..self.trial(&members).on_members() };
        if let Some(plain) =
            crew.best(&model, None, EFFORT)?.yes().filter(|it| self.trial(&members).admits(&it.placement))
        {
            let certain: Vec<_> = self.procurement.offers.iter().map(|offer| offer.least).collect();
            self.complete(self.members(&certain), plain.placement, crew)?;
        }
        Ok(())
    }

    /// Drops one machine, or swaps it for a cheaper one, for as long as that works.
    fn trim(&mut self, crew: &Crew) -> Result<()> {
        let mut patience = (PATIENCE / replica_count(self.model).max(1)).min(60);
        while let Some(best) = self.best.as_ref().filter(|_| patience > 0 && !self.is_over(crew)) {
            let held = |offer: &Offer| offer.machines.iter().filter(|&&it| best.members[it]).count() as i64;
            let counts: Vec<_> = self.procurement.offers.iter().map(held).collect();
            let mut nearby = cheaper::nearby(self.procurement, &counts).into_iter();
            let Some(next) = nearby.find(|counts| !self.tried.contains_key(counts)) else { break };
            patience -= usize::from(self.attempt(&next, false, crew)? != Answer::Yes(()));
        }
        Ok(())
    }

    /// Tries every cheaper fleet, the cheapest first, and raises the bound past those that are refuted. False if
    /// there are too many.
    fn try_all_cheaper(&mut self, crew: &Crew) -> Result<bool> {
        if self.is_over(crew) {
            return Ok(true);
        }
        let Some(fleets) = cheaper::all(self.procurement, self.price()) else { return Ok(false) };
        let (mut lowest_open, mut patience) = (i64::MAX, (PATIENCE / replica_count(self.model).max(1)).clamp(1, 60));
        for counts in fleets {
            let price = cheaper::price(self.procurement, &counts);
            let answer = if patience > 0 && price < self.price() {
                self.attempt(&counts, false, crew)?
            } else {
                Answer::Unknown
            };
            if answer != Answer::No {
                (lowest_open, patience) = (lowest_open.min(price), patience.saturating_sub(1));
            }
        }
        self.bound = self.bound.max(lowest_open.min(self.price()).min(self.least_beyond_stock()));
        Ok(patience > 0)
    }

    /// What a fleet costs at least if it takes more from a catalogue than is in stock, where that can help.
    fn least_beyond_stock(&self) -> i64 {
        let can_help = spares::can_help(self.model);
        let is_endless = |offer: &&Offer| can_help && self.model.pool_of(offer.machines[0]).supply != Supply::Listed;
        let endless = self.procurement.offers.iter().filter(is_endless);
        endless.map(|offer| offer.price.saturating_mul(offer.machines.len() as i64 + 1)).min().unwrap_or(i64::MAX)
    }

    /// Serves the goals that come after the price, if the placement that does so survives too.
    fn polish(&mut self, crew: &Crew) -> Result<()> {
        let Some(best) = &self.best else { return Ok(()) };
        let trial = self.trial(&best.members);
        let mut model = Model { goals: self.model.goals.clone(), ..trial.on_members() };
        let runs = model.is_running();
        let prefers = model.rules.iter().any(|rule| rule.weight.is_some()) || model.has_expressions();
        model.goals.retain(|goal| match goal.measure {
            Measure::Cost | Measure::MachineCount => false,
            Measure::Moves => runs,
            Measure::Penalty => prefers,
            _ => true,
        });
        if model.goals.is_empty() {
            return Ok(());
        }
        if let Some(better) = crew.best(&model, Some(&best.placement).filter(|_| !runs), 3.0 * EFFORT)?.yes()
            && trial.admits(&better.placement)
            && trial.weak_spot(&better.placement, crew)?.is_none()
        {
            self.best.as_mut().expect("there is a best fleet").placement = better.placement;
        }
        Ok(())
    }
}
