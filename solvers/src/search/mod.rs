//! Local search. From a valid assignment it kicks the goal forward, repairs what that broke, and keeps the result or
//! goes back. Every step takes time in proportion to two machines, whatever the size of the fleet.

mod construct;
mod eject;
mod exchange;
mod fleet;
mod id_set;
mod kicks;
mod levels;
mod parcels;
mod peaks;
mod repair;
mod reshape;
mod rules;
mod standing;
mod state;
mod tactics;
mod weights;

use fastrand::Rng;
use fixedbitset::FixedBitSet;
use plan_models::{MachineId, Measure, RoleId, Table};

use self::exchange::Exchange;
use self::id_set::IdSet;
use self::kicks::Reach;
use self::rules::Change;
pub use self::standing::{Mender, Standing};
use self::state::State;
use self::tactics::{Tactic, Tactics};
use self::weights::{Prices, Weights};
use crate::bound::Cover;
use crate::clock::Clock;
use crate::problem::{Assignment, Frame, Problem, ReplicaId, Score};

macro_rules! knob {
    ($name:literal, $default:expr) => {{
        static VALUE: std::sync::LazyLock<f32> =
            std::sync::LazyLock::new(|| std::env::var(concat!("K_", $name)).map_or($default, |v| v.parse().unwrap()));
        *VALUE
    }};
}
pub(crate) use knob;

/// Replicas per machine.
const MOST_REPLICAS_TO_EJECT: usize = 5;

/// The goal to work on, and what the goals before it leave.
pub struct Aim {
    pub goal: usize,
    pub frame: Frame,
    pub cover: Cover,
    /// The goal's score can go no lower.
    pub bound: i64,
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
    let (mut score, mut evaluation) = (state.score(), problem.evaluation(&assignment));
    for (place, measure) in problem.graph.measures.iter().enumerate() {
        evaluation.set_measure(place, state.measure(&measure.measure()));
    }
    let is_valid = state.violation_count() == 0 && evaluation.settle() == 0;
    for (index, goal) in problem.model.goals.iter().enumerate() {
        let soft = if goal.measure == plan_models::Measure::Penalty { evaluation.penalty() } else { 0 };
        score[index] += (evaluation.goal(index).unwrap_or(0) + soft) * problem.sign(index);
    }
    is_valid.then_some(Found { score, assignment })
}

#[derive(Clone)]
pub struct Search<'p> {
    problem: &'p Problem<'p>,
    state: State<'p>,
    weights: Weights,
    rng: Rng,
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
    attempt: Option<Attempt>,
    /// The share of the gap that the next kick asks for.
    boldness: f64,
    /// Global attempts that have failed in a row.
    failures: u64,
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
    /// Global attempts repair by ejection. The other way takes over after a failure.
    ejecting: bool,
    /// What it is worth to have each replica placed.
    worth: Table<ReplicaId, f32>,
    last_opened: Option<MachineId>,
    scratch: Vec<MachineId>,
    ranked: Vec<(f32, MachineId)>,
}

#[derive(Clone)]
struct Attempt {
    reach: Reach,
    /// The steps left; a new low in violations earns more.
    steps: u64,
    patience: u64,
    fewest_violations: usize,
    ejecting: bool,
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
            work: 0,
            rule_work: problem.model.roles.ids().map(|role| 10 + 6 * readers(role)).collect(),
            elastic: elastic.map(|(id, _)| id).collect(),
            accepted: start.clone(),
            accepted_score: Score::new(),
            best: None,
            drifted: IdSet::new(problem.replicas.len()),
            attempt: None,
            boldness: 0.5,
            failures: 0,
            tactics: Tactics::new(problem, aim.goal),
            kicked: None,
            waiting: Vec::new(),
            allowance: (i64::MAX, i64::MAX),
            restrained: None,
            held: FixedBitSet::new(),
            pinned: problem.kinds.iter().any(|kind| problem.sets[kind.set].classes.is_empty()),
            ejecting: false,
            worth: Table::default(),
            last_opened: None,
            scratch: Vec::new(),
            ranked: Vec::new(),
        };
        search.weights.prices = Prices::new(problem, aim.goal);
        search.worth = problem.replicas.iter().map(|member| search.weights.sizes[member.kind]).collect();
        search.state.load(start);
        search.provision(&aim.cover);
        search.queue(
            problem
                .replicas
                .ids()
                .filter(|&replica| start.machines[replica].is_none() && !problem.kind(replica).optional),
        );
        search.begin(Reach::Global, u64::MAX);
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
    pub fn fork(&mut self) -> Self {
        Self { rng: self.rng.fork(), ..self.clone() }
    }

    /// Goes on from `found`.
    pub fn adopt(&mut self, aim: &Aim, found: &Found) {
        self.waiting.clear();
        self.kicked = None;
        self.accepted.clone_from(&found.assignment);
        self.accepted_score.clone_from(&found.score);
        self.state.load(&found.assignment);
        self.end_attempt(aim);
        self.best = Some(found.clone());
        self.work += 5 * self.problem.replicas.len() as u64;
    }

    pub fn take_aim(&mut self, aim: &Aim, found: &Found) {
        self.adopt(aim, found);
        self.weights.prices = Prices::new(self.problem, aim.goal);
        (self.boldness, self.failures, self.tactics) =
            (knob!("bold", 0.5).into(), 0, Tactics::new(self.problem, aim.goal));
    }

    /// From now on, replicas of the roles in `stuck` do not leave their homes.
    pub fn hold(&mut self, stuck: &[RoleId]) {
        self.held.grow(if stuck.is_empty() { 0 } else { self.problem.kinds.len() });
        self.held.extend(stuck.iter().flat_map(|&role| self.problem.kinds_of(role)).map(|kind| kind.index()));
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
        }
    }

    fn advance(&mut self, aim: &Aim, exchange: &mut Exchange) {
        self.work += 20;
        let Some(attempt) = &mut self.attempt else {
            return self.begin_next(aim);
        };
        let ejecting = attempt.ejecting && !self.waiting.is_empty();
        if let Some(&replica) = self.waiting.last().filter(|_| !ejecting) {
            if self.place(replica) {
                self.waiting.pop();
            } else if self.best.is_some() {
                self.go_back(aim);
            } else if self.problem.kind(replica).optional {
                self.waiting.pop();
            }
            return;
        }
        let violations = self.state.violation_count() + self.waiting.len();
        if violations < attempt.fewest_violations {
            (attempt.fewest_violations, attempt.steps) =
                (violations, attempt.patience.saturating_add(20 * violations as u64));
        }
        attempt.steps -= 1;
        match (violations, attempt.steps) {
            (0, _) => self.conclude(aim),
            (_, 0) => self.go_back(aim),
            _ if self.is_hopeless(aim) => self.go_back(aim),
            _ if ejecting => self.ejection_step(exchange),
            _ => self.repair_step(exchange),
        }
    }

    fn begin_next(&mut self, aim: &Aim) {
        let best = self.best.as_ref().map_or(0, |best| best.score[aim.goal]);
        if let Some((tactic, work, before)) = self.kicked {
            self.tactics.book(tactic, self.work - work, (before - best).max(0) as f64);
        }
        let tactic = self.tactics.next();
        self.kicked = Some((tactic, self.work, best));
        match self.kick(aim, tactic) {
            Some(reach) => self.begin(reach, self.patience(reach, tactic)),
            None => self.boldness /= 2.0,
        }
    }

    fn patience(&self, reach: Reach, tactic: Tactic) -> u64 {
        match reach {
            Reach::Global if tactic == Tactic::AllHome => knob!("homeward", 3000.0) as u64,
            Reach::Local => knob!("local", 30.0) as u64,
            // Every 2^n-th failure earns the next attempt 2^n times the steps.
            Reach::Global => (knob!("global", 50.0) as u64) << (self.failures + 1).trailing_zeros(),
        }
    }

    /// A local attempt that has added several moves will not win them back.
    fn is_hopeless(&self, aim: &Aim) -> bool {
        let is_local = self.attempt.as_ref().is_some_and(|attempt| attempt.reach == Reach::Local);
        let moves = (0..=aim.goal).find(|&goal| self.problem.minimised(goal) == Some(&Measure::Moves));
        is_local
            && moves.is_some_and(|goal| {
                (self.state.moves - self.accepted_score[goal]) as f32 * self.weights.prices.moves
                    > knob!("hopeless", 1.5)
            })
    }

    fn begin(&mut self, reach: Reach, patience: u64) {
        self.attempt = Some(Attempt {
            reach,
            steps: patience,
            patience,
            fewest_violations: usize::MAX,
            ejecting: self.ejecting && reach == Reach::Global,
        });
    }

    /// Keeps the valid assignment that the attempt came to, unless it is worse.
    fn conclude(&mut self, aim: &Aim) {
        let score = self.state.score();
        let decided = ..(aim.goal + 1).min(score.len());
        if self.best.is_some() && score[decided] > self.accepted_score[decided] && !self.tolerates(aim, &score) {
            return self.go_back(aim);
        }
        if self.best.is_some() && score[decided] < self.accepted_score[decided] {
            (self.boldness, self.failures) = ((self.boldness * 1.5).clamp(0.0001, 0.5), 0);
        }
        while let Some(replica) = self.state.touched.pop() {
            self.accepted.machines[replica] = self.state.machine(replica);
            self.drifted.set(replica, true);
        }
        match &mut self.best {
            None => self.best = Some(Found { assignment: self.state.assignment.clone(), score: score.clone() }),
            Some(best) if score < best.score => {
                while let Some(replica) = self.drifted.pop() {
                    best.assignment.machines[replica] = self.accepted.machines[replica];
                }
                best.score.clone_from(&score);
            }
            Some(_) => {}
        }
        self.accepted_score = score;
        self.end_attempt(aim);
    }

    /// Now and then a step back in moves or penalty is taken, to leave a local optimum, but never far from the best.
    fn tolerates(&mut self, aim: &Aim, score: &Score) -> bool {
        let (Some(best), goal) = (&self.best, aim.goal) else { return false };
        let price = match self.problem.minimised(goal) {
            Some(Measure::Moves) => self.weights.prices.moves,
            Some(Measure::Penalty) => self.weights.prices.penalty,
            _ => return false,
        };
        let behind = (score[goal] - best.score[goal]) as f32 * price / knob!("own", 1.0);
        score[..goal] <= best.score[..goal] && behind <= knob!("behind", 2.1) && self.rng.f32() < knob!("tolerate", 0.1)
    }

    fn go_back(&mut self, aim: &Aim) {
        if self.attempt.as_ref().is_some_and(|attempt| attempt.reach == Reach::Global) {
            (self.boldness, self.failures) = (self.boldness / 2.0, self.failures + 1);
            self.ejecting =
                self.problem.replicas.len() <= MOST_REPLICAS_TO_EJECT * self.state.fleet.open.len() && self.rng.bool();
        }
        self.waiting.clear();
        for position in 0..self.state.touched.len() {
            let replica = self.state.touched[position];
            self.shift(replica, self.accepted.machines[replica]);
        }
        self.end_attempt(aim);
    }

    fn end_attempt(&mut self, aim: &Aim) {
        while self.state.touched.pop().is_some() {}
        self.state.close_idle();
        if self.state.frame != aim.frame {
            self.state.set_frame(&aim.frame);
        }
        self.weights.fade(&mut self.state, knob!("keep", 0.0));
        self.allowance = (aim.frame.cost, aim.frame.machine_count);
        (self.attempt, self.restrained, self.last_opened) = (None, None, None);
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
