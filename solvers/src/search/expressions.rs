//! Keeps a state's expressions up to date, and says what a change would do to them.

use plan_models::{MachineId, Measure};
use smallvec::SmallVec;

use super::rules::Change;
use super::state::State;
use crate::graph::{BuiltIn, Evaluation, VariableId};
use crate::problem::ReplicaId;

/// What one unit of each expression goal weighs, with its sign.
pub type GoalPrices = SmallVec<[(usize, f32); 2]>;

/// The expressions' side of a state, at one moment.
#[derive(Clone)]
pub struct Reading {
    pub violation: i64,
    pub penalty: i64,
    /// In the order of the state's [`GoalPrices`].
    pub goals: SmallVec<[i64; 2]>,
}

impl State<'_> {
    pub fn reading(&self) -> Reading {
        let goals = self.goal_prices.iter().map(|&(goal, _)| self.evaluation.goal(goal).unwrap_or(0)).collect();
        Reading { violation: self.evaluation.violation(), penalty: self.evaluation.penalty(), goals }
    }

    pub fn expressions_may_gain(&self) -> bool {
        self.evaluation.violation() > 0 || self.evaluation.penalty() > 0 || !self.goal_prices.is_empty()
    }

    pub fn change_between(&self, before: &Reading, after: &Reading) -> Change {
        let goals = self.goal_prices.iter().zip(after.goals.iter().zip(&before.goals));
        let goals: f32 = goals.map(|((_, price), (after, before))| price * (after - before) as f32).sum();
        let expressions = (after.violation - before.violation) as f32 / Evaluation::STEP as f32 + goals;
        Change { strain: 0.0, expressions, penalty: after.penalty - before.penalty }
    }

    /// The reading after `shifts` of different replicas. It leaves out what they do to peaks and the rules' penalty.
    pub fn foresee(&mut self, shifts: &[(ReplicaId, MachineId)]) -> Reading {
        let problem = self.problem;
        let mut moves = self.moves;
        for &(replica, to) in shifts {
            self.evaluation.shift(problem.replica(replica), self.machine(replica), Some(to));
            let away = i64::from(self.homes[replica] != Some(to)) - i64::from(self.away.contains(replica));
            moves += away * problem.kind(replica).move_cost;
        }
        for (place, &measure) in problem.graph.measures.iter().enumerate() {
            let value = match (measure, shifts) {
                (BuiltIn::Moves, _) => moves,
                (BuiltIn::Cost | BuiltIn::MachineCount, &[(replica, to)]) => {
                    let price = |machine| if measure == BuiltIn::Cost { problem.class(machine).cost } else { 1 };
                    let opened = Some(to).filter(|&to| self.hosted[to].is_empty()).map_or(0, price);
                    let emptied = self.machine(replica).filter(|&from| self.hosted[from].len() == 1).map_or(0, price);
                    self.measure(&measure.measure()) + opened - emptied
                }
                _ => continue,
            };
            self.evaluation.set_measure(place, value);
        }
        self.take_back()
    }

    /// The reading if `variable` were `value`.
    pub fn foresee_pick(&mut self, variable: VariableId, value: i64) -> Reading {
        self.evaluation.set(variable, value);
        self.take_back()
    }

    /// The reading if the graph's measure at `place` were `value`.
    pub fn foresee_measure(&mut self, place: usize, value: i64) -> Reading {
        self.evaluation.set_measure(place, value);
        self.take_back()
    }

    fn take_back(&mut self) -> Reading {
        self.evaluation.settle();
        self.cells_reached += self.evaluation.reach();
        let reading = self.reading();
        self.evaluation.undo();
        reading
    }

    pub fn pick(&mut self, variable: VariableId, value: i64) {
        if std::mem::replace(&mut self.assignment.picks[variable], value) != value {
            self.repicked.set(variable, true);
            self.evaluation.set(variable, value);
            self.commit();
        }
    }

    /// Gives the graph the built-in measures, and keeps what is pending.
    pub(super) fn commit_expressions(&mut self) {
        for (place, measure) in self.problem.graph.measures.iter().enumerate() {
            let value = match measure.measure() {
                Measure::Penalty => self.rules.penalty,
                measure => self.measure(&measure),
            };
            self.evaluation.set_measure(place, value);
        }
        self.commit();
    }

    fn commit(&mut self) {
        self.evaluation.settle();
        self.cells_reached += self.evaluation.reach();
        self.evaluation.commit();
    }
}
