//! Local search. From a valid assignment it kicks the goal forward, repairs what that broke, and keeps the result or
//! goes back. Every step takes time in proportion to two machines, whatever the size of the fleet.

mod anneal;
mod attempt;
mod constraints;
mod construct;
mod eject;
mod exchange;
mod expressions;
mod fleet;
mod homing;
mod id_set;
mod kicks;
mod levels;
mod melt;
mod parcels;
mod peaks;
mod recall;
mod refleet;
mod repair;
mod reshape;
mod rules;
mod sieve;
mod sift;
mod standing;
mod state;
mod tactics;
mod weights;

use fastrand::Rng;
use fixedbitset::FixedBitSet;
use plan_models::{MachineId, RoleId, Table};

use self::anneal::Scale;
use self::attempt::Attempt;
use self::exchange::Exchange;
use self::id_set::IdSet;
use self::kicks::Reach;
use self::melt::Melt;
use self::rules::Change;
use self::sieve::Sieve;
pub use self::standing::{Mender, Standing};
use self::state::State;
use self::tactics::{Tactic, Tactics};
use self::weights::{Prices, Weights};
use crate::bound::Cover;
use crate::clock::Clock;
use crate::graph::{BuiltIn, VariableId};
use crate::problem::{Assignment, Frame, Problem, ReplicaId, Score};

/// The goal to work on, and what the goals before it leave.
pub struct Aim {
    pub goal: usize,
    pub frame: Frame,
    pub cover: Cover,
    /// The goal's score can go no lower.
    pub bound: i64,
    /// How much of its effort is spent, from 0 to 1.
    pub progress: f64,
    /// Whether the search has the time to go through invalid assignments for most of it.
    pub may_melt: bool,
}

/// A valid assignment.
#[derive(Clone)]
pub struct Found {
    pub assignment: Assignment,
    pub score: Score,
}

/// The score of `assignment`, if it is valid.
pub fn evaluate(problem: &Problem, assignment: Assignment) -> Option<Found> {
    let mut state = State::new(problem, Frame::after(problem, &[]));
    state.load(&assignment);
    (state.violation_count() == 0).then(|| Found { score: state.score(), assignment })
}

#[derive(Clone)]
pub struct Search<'p> {
    problem: &'p Problem<'p>,
    state: State<'p>,
    weights: Weights,
    rng: Rng,
    /// Its place among the searches that run side by side.
    lane: usize,
    pub work: u64,
    /// The work that pricing a move of each role takes.
    rule_work: Table<RoleId, u64>,
    /// The roles whose number of replicas is open.
    elastic: Vec<RoleId>,
    /// Where an attempt that fails goes back to.
    accepted: Assignment,
    accepted_score: Score,
    pub best: Option<Found>,
    /// The replicas whose machine may differ between `accepted` and `best`.
    drifted: IdSet<ReplicaId>,
    drifted_picks: IdSet<VariableId>,
    /// The frame between attempts; `reframed` says that the state has another.
    frame: Frame,
    reframed: bool,
    scale: Scale,

    attempt: Option<Attempt>,
    /// The share of the gap that the next kick asks for.
    boldness: f64,
    /// Global attempts that have failed in a row.
    failures: u64,
    /// What a move weighs between attempts.
    move_price: f32,
    /// The replicas of the last trade.
    last_traded: smallvec::SmallVec<[ReplicaId; 4]>,

    /// The work done when the present descent began, and when it last gained.
    descent: (u64, u64),
    sieve: Option<Box<Sieve>>,
    /// While there is one, the state may be invalid between attempts.
    melt: Option<Melt>,

    /// How often this attempt has lowered the price of a move.
    discounts: i32,
    tactics: Tactics,
    /// The kick under way, with the work done and the best score before it.
    kicked: Option<(Tactic, u64, i64)>,
    /// Replicas without a machine; the last is placed next.
    waiting: Vec<ReplicaId>,
    /// The most cost, and the most machines, that may be open.
    allowance: (i64, i64),
    /// The replica that the kick moved, which repair may not move back.
    restrained: Option<ReplicaId>,
    /// Kinds that stay at home, because no safe order was found for moving them.
    held: FixedBitSet,
    pinned: bool,
    /// It follows a start of its own until the next aim.
    pub independent: bool,
    /// Global attempts repair by ejection. The other way takes over after a failure.
    ejecting: bool,
    /// What it is worth to have each replica placed.
    worth: Table<ReplicaId, f32>,
    last_opened: Option<MachineId>,
    scratch: Vec<MachineId>,
    ranked: Vec<(f32, MachineId)>,
}

impl<'p> Search<'p> {
    /// A search that first completes and repairs `start`.
    pub fn new(problem: &'p Problem<'p>, aim: &Aim, start: &Assignment, seed: u64) -> Self {
        let readers = |role| {
            problem.tallies_of[role].iter().map(|&tally| 2 + problem.tallies[tally].readers.len() as u64).sum::<u64>()
        };
        let elastic = problem.model.roles.entries().filter(|(_, role)| role.replicas.min < role.replicas.max);
        let mut search = Self {
            problem,
            state: State::new(problem, aim.frame.clone()),
            weights: Weights::new(problem),
            rng: Rng::with_seed(seed),
            lane: 0,
            work: 0,
            rule_work: problem.model.roles.ids().map(|role| 10 + 6 * readers(role)).collect(),
            elastic: elastic.map(|(id, _)| id).collect(),
            accepted: start.clone(),
            accepted_score: Score::new(),
            best: None,
            drifted: IdSet::new(problem.replicas.len()),
            drifted_picks: IdSet::new(problem.graph.variables.len()),
            frame: aim.frame.clone(),
            reframed: false,
            scale: Scale::default(),

            attempt: Some(Attempt::new(Reach::Global, u64::MAX)),
            boldness: 0.5,
            failures: 0,
            discounts: 0,
            move_price: 0.0,
            last_traded: Default::default(),

            descent: (0, 0),
            sieve: None,
            melt: None,
            tactics: Tactics::new(problem, aim.goal),
            kicked: None,
            waiting: Vec::new(),
            allowance: (i64::MAX, i64::MAX),
            restrained: None,
            held: FixedBitSet::new(),
            pinned: problem.kinds.iter().any(|kind| problem.sets[kind.set].classes.is_empty()),
            independent: false,
            ejecting: false,
            worth: Table::default(),
            last_opened: None,
            scratch: Vec::new(),
            ranked: Vec::new(),
        };
        search.weights.prices = Prices::new(problem, aim.goal);
        search.move_price = search.weights.prices.moves;
        search.worth = problem.replicas.iter().map(|member| search.weights.sizes[member.kind]).collect();
        search.state.load(start);
        search.provision(&aim.cover);
        search.queue(
            problem
                .replicas
                .ids()
                .filter(|&replica| start.machines[replica].is_none() && !problem.kind(replica).optional),
        );

        search
    }

    /// Places the replicas that the start left out.
    pub fn complete(&mut self, clock: &Clock) {
        while let Some(&replica) = self.waiting.last() {
            if (self.waiting.len().is_multiple_of(256) && clock.has_ended()) || !self.place(replica) {
                return;
            }
            self.waiting.pop();
        }
    }

    /// A copy that makes other choices.
    pub fn fork(&mut self, lane: usize) -> Self {
        Self { rng: self.rng.fork(), lane, ..self.clone() }
    }

    /// Goes on from `found`.
    pub fn adopt(&mut self, found: &Found) {
        self.waiting.clear();
        (self.kicked, self.descent.1) = (None, self.work);
        self.accepted.clone_from(&found.assignment);
        self.accepted_score.clone_from(&found.score);
        self.state.load(&found.assignment);
        self.end_attempt();
        self.best = Some(found.clone());
        self.work += 5 * self.problem.replicas.len() as u64;
    }

    pub fn take_aim(&mut self, aim: &Aim, found: &Found) {
        let problem = self.problem;
        (self.frame, self.reframed) = (aim.frame.clone(), true);
        self.adopt(found);
        self.weights.prices = Prices::new(problem, aim.goal);
        self.move_price = self.weights.prices.moves;
        self.descent = (self.work, self.work);
        (self.boldness, self.failures, self.tactics) = (0.5, 0, Tactics::new(problem, aim.goal));
        self.independent = false;
        self.state.goal_prices.clear();
        for goal in 0..=aim.goal {
            let is_expression = problem.graph.goals[goal].is_some();
            if is_expression || (goal == aim.goal && self.tactics.anneals()) {
                self.scale = self.measure_scale(goal);
            }
            if is_expression {
                let price = Prices::importance(goal, aim.goal) * problem.sign(goal) as f32 / self.scale.typical as f32;
                self.state.goal_prices.push((goal, price));
            }
        }
        self.sieve = self.fitting_sieve(aim.goal).map(Box::new);
        if self.sieve.is_some() {
            self.tactics.add(Tactic::Sift, 4.0);
        }
        self.keep_peaks(aim.goal);
        self.end_attempt();
    }

    /// Where an earlier goal reads a peak, repair keeps to the highest that leaves that goal as good.
    fn keep_peaks(&mut self, goal: usize) {
        let (problem, before) = (self.problem, self.state.reading());
        for (place, measure) in problem.graph.measures.iter().enumerate() {
            let BuiltIn::Peak(resource) = *measure else { continue };
            let mut peak = self.state.measure(&measure.measure());
            while peak < 100 {
                let after = self.state.foresee_measure(place, peak + 1);
                let mut changes = self.state.goal_prices.iter().zip(after.goals.iter().zip(&before.goals));
                let is_worse = |(&(at, price), (after, before)): (&(usize, f32), (&i64, &i64))| {
                    at < goal && price * (after - before) as f32 > 0.0
                };
                if after.violation > 0 || changes.any(is_worse) {
                    break;
                }
                peak += 1;
            }
            (self.frame, self.reframed) = (self.frame.with_peak(problem, resource, peak), true);
        }
    }

    /// Whether it goes through worse assignments on purpose, and so must not be led by another search.
    pub fn goes_its_own_way(&self) -> bool {
        let is_hot = if self.sieve.is_some() { self.melt.is_some() } else { self.tactics.anneals() };
        self.independent || (self.best.is_some() && is_hot)
    }

    pub fn melts(&self) -> bool {
        self.sieve.is_some()
    }

    pub fn has_tried_every_tactic(&self) -> bool {
        self.melt.is_none() && self.tactics.are_all_tried()
    }

    /// From now on, replicas of the roles in `stuck` do not leave their homes.
    pub fn hold(&mut self, stuck: &[RoleId]) {
        self.held.grow(if stuck.is_empty() { 0 } else { self.problem.kinds.len() });
        self.held.extend(stuck.iter().flat_map(|&role| self.problem.kinds_of(role)).map(|kind| kind.index()));
    }

    /// Counts the replicas without a machine too.
    pub fn violation_count(&self) -> usize {
        self.state.violation_count() + self.waiting.len()
    }

    /// The roles in the violations that are left.
    pub fn suspects(&self) -> Vec<RoleId> {
        let problem = self.problem;
        let crowding = |&machine: &MachineId| {
            let adds_to_overflow = move |replica: &&ReplicaId| {
                problem
                    .needs(problem.kind(**replica))
                    .iter()
                    .zip(self.state.excess(machine))
                    .any(|(&need, &excess)| need > 0 && excess > 0)
            };
            self.state.hosted[machine].iter().filter(adds_to_overflow)
        };
        let crowded = self.state.overloaded.iter().flat_map(crowding).chain(self.waiting.last());
        let forms = self.state.rules.broken.iter().map(|&(form, _)| &problem.forms[form]);
        let counted = forms
            .flat_map(|form| form.others.into_iter().chain([form.own]))
            .flat_map(|tally| problem.tallies[tally].roles.iter());
        let roles: std::collections::BTreeSet<_> =
            crowded.map(|&replica| problem.kind(replica).role).chain(counted).collect();
        roles.into_iter().collect()
    }

    /// Searches for about `work`, or until the first valid assignment or one that meets the bound.
    pub fn run(&mut self, aim: &Aim, work: u64, clock: &Clock) {
        const WORK_BETWEEN_LOOKS: u64 = 200_000;
        const WORK_PER_CELL: u64 = 12;
        let (end, had_none) = (self.work + work, self.best.is_none());
        let (mut exchange, mut next_look) = (Exchange::default(), 0);
        while self.work < end && self.best.as_ref().is_none_or(|best| !had_none && best.score[aim.goal] > aim.bound) {
            if self.work >= next_look {
                next_look = self.work + WORK_BETWEEN_LOOKS;
                if clock.has_ended() {
                    return;
                }
            }
            self.advance(aim, &mut exchange);
            self.work += WORK_PER_CELL * std::mem::take(&mut self.state.cells_reached) as u64;
        }
    }

    fn shift(&mut self, replica: ReplicaId, to: Option<MachineId>) -> Change {
        self.work += 60 + 2 * self.rule_work[self.problem.kind(replica).role];
        self.state.shift(replica, to)
    }

    /// The price of using `machine`; none if the allowance has no room for it.
    fn opening_toll(&self, machine: MachineId) -> Option<f32> {
        let fleet = &self.state.fleet;
        if fleet.open.contains(machine) {
            return Some(0.0);
        }
        let cost = self.problem.class(machine).cost;
        let allowed = fleet.cost + cost <= self.allowance.0 && (fleet.open.len() as i64) < self.allowance.1;
        let usable = || self.state.excess(machine).iter().all(|&excess| excess <= 0);
        (allowed && usable()).then(|| self.weights.prices.of_opening(cost))
    }

    /// Whether anything but a frozen frame can keep a replica from moving.
    fn restrains_some(&self) -> bool {
        self.restrained.is_some() || self.pinned || !self.held.is_empty()
    }

    #[inline]
    fn may_move(&self, replica: ReplicaId) -> bool {
        let stays = || {
            let (id, kind) = (self.problem.replicas[replica].kind, self.problem.kind(replica));
            (self.state.frame.frozen && kind.move_cost > 0)
                || self.held.contains(id.index())
                || self.problem.sets[kind.set].classes.is_empty()
        };
        self.restrained != Some(replica) && !(self.state.is_at_home(replica) && stays())
    }
}
