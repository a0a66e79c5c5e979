//! Which kind of kick comes next. Each gets a share of the work, and the one that has paid best of late gets more.

use plan_models::{Measure, ResourceId};

use crate::graph::BuiltIn;
use crate::problem::Problem;

#[derive(Clone, Copy, PartialEq)]
pub enum Tactic {
    Cheapen,
    /// Moves all that one or two machines hold to a cheaper one.
    Downsize,
    /// Changes to any cheaper fleet, however different.
    Refleet,
    Thin,
    Cool(Option<ResourceId>),
    /// Changes the numbers of replicas that the goal counts.
    Grow,
    /// Changes any open number of replicas.
    Rescale,
    AllHome,
    OneHome,
    /// Repairs within a budget of fewer moves.
    Ration,
    /// Sends all home to start afresh, and goes on from there even if that is worse.
    Restart,
    MendPreference,
    /// Changes what feeds the goal's expression.
    Nudge,
    Displace,
    Anneal,
    /// Anneals through the sieve.
    Sift,
}

#[derive(Clone, Default)]
pub struct Tactics(Vec<Account>);

#[derive(Clone)]
struct Account {
    tactic: Tactic,
    share: f64,
    /// Work done, divided by the share at the time.
    debt: f64,
    recent_gain: f64,
    recent_work: f64,
}

impl Tactics {
    pub fn new(problem: &Problem, goal: usize) -> Self {
        let (is_expression, goal) = (problem.graph.goals[goal].is_some(), &problem.model.goals[goal]);
        let mut shares = match (&goal.measure, goal.maximize) {
            (Measure::Replicas(_), _) => vec![(Tactic::Grow, 1.0)],
            (Measure::Cost, false) if problem.classes.len() > 1 => {
                vec![(Tactic::Cheapen, 1.0), (Tactic::Downsize, 0.15), (Tactic::Refleet, 0.5)]
            }
            (Measure::Cost, false) => vec![(Tactic::Cheapen, 1.0)],
            (Measure::MachineCount, false) => vec![(Tactic::Thin, 1.0)],
            (&Measure::Peak(resource), false) => vec![(Tactic::Cool(resource), 1.0)],
            (Measure::Moves, false) => {
                vec![(Tactic::AllHome, 0.2), (Tactic::OneHome, 1.0), (Tactic::Ration, 1.0)]
            }
            (Measure::Penalty, false) => vec![(Tactic::MendPreference, 1.0), (Tactic::Anneal, 0.5)],
            _ => vec![(Tactic::Anneal, 1.0), (Tactic::Displace, 0.1)],
        };
        if is_expression {
            shares.push((Tactic::Nudge, 0.1));
            shares.extend(problem.graph.measures.iter().filter_map(|measure| match *measure {
                BuiltIn::Cost => Some((Tactic::Cheapen, 0.5)),
                BuiltIn::MachineCount => Some((Tactic::Thin, 0.5)),
                BuiltIn::Peak(resource) => Some((Tactic::Cool(resource), 0.5)),
                BuiltIn::RulePenalty => Some((Tactic::MendPreference, 0.1)),
                BuiltIn::Moves => None,
            }));
        }

        if problem.kinds.iter().any(|kind| kind.optional) {
            shares.push((Tactic::Rescale, 0.2));
        }
        let mut tactics = Self::default();
        shares.into_iter().for_each(|(tactic, share)| tactics.add(tactic, share));
        tactics
    }

    pub fn add(&mut self, tactic: Tactic, share: f64) {
        self.0.push(Account { tactic, share, debt: 0.0, recent_gain: 0.0, recent_work: 1.0 });
    }

    pub fn anneals(&self) -> bool {
        self.0.iter().any(|account| account.tactic == Tactic::Anneal)
    }

    pub fn are_all_tried(&self) -> bool {
        self.0.iter().all(|account| account.debt > 0.0)
    }

    pub fn next(&self) -> Tactic {
        self.0.iter().min_by(|a, b| a.debt.total_cmp(&b.debt)).expect("every goal has a tactic").tactic
    }

    /// Books an attempt that took `work` and lowered the score by `gain`.
    pub fn book(&mut self, tactic: Tactic, work: u64, gain: f64) {
        const MEMORY: f64 = 2e7;
        const LEADER_BONUS: f64 = 6.0;
        let rate = |account: &Account| account.recent_gain / account.recent_work;
        let highest = self.0.iter().filter(|account| account.tactic != tactic).map(rate).fold(0.0, f64::max);
        let Some(account) = self.0.iter_mut().find(|account| account.tactic == tactic) else { return };
        let kept = MEMORY / (MEMORY + work as f64);
        account.recent_gain = account.recent_gain * kept + gain;
        account.recent_work = account.recent_work * kept + work as f64;
        account.debt += work as f64 / account.share / if rate(account) > highest { LEADER_BONUS } else { 1.0 };
    }
}
