//! Mends what expressions ask for, by following one down to a replica or an open value.

use plan_models::RoleId;

use super::Search;
use super::exchange::Exchange;
use super::id_set::{pick, scatter};
use super::repair::Blame;
use crate::graph::{Cause, RootId, VariableId};
use crate::problem::ReplicaId;

/// A variable with more values than this is tried at a sample of them.
const MOST_VALUES: i64 = 48;

impl<'p> Search<'p> {
    pub(super) fn mend_root(&mut self, exchange: &mut Exchange, root: RootId, raise: f32) {
        let cause = self.state.evaluation.cause(root, &mut self.rng);
        let mended = match cause {
            Some(Cause::Variable { variable, lower }) => {
                let (value, loss) = self.best_other_value(variable, lower);
                // Sideways steps cross the plateaus of conditions that need several values changed at once.
                if loss < 0.0 || (loss == 0.0 && self.rng.u8(..4) == 0) {
                    self.state.pick(variable, value);
                }
                loss < 0.0
            }
            Some(Cause::Count { role, fewer }) => self.rescale(role, !fewer, 1),
            Some(cause) => self.blame_cause(cause).is_some_and(|blame| {
                let mended = self.mend(exchange, &blame);
                if !mended && self.rng.u8(..8) == 0 {
                    self.relocate(&blame);
                }
                mended
            }),
            None => false,
        };
        if !mended {
            self.weights.raise_root(&mut self.state, root, raise);
            self.weights.count_raise(&mut self.state);
        }
        if !mended && let Some(role) = pick(&mut self.rng, &self.elastic) {
            let more = self.rng.bool();
            self.try_another_count(role, more);
        }
    }

    /// A replica that may move, and that `cause` points to.
    pub(super) fn blame_cause(&mut self, cause: Cause) -> Option<Blame<'p>> {
        let problem = self.problem;
        let (replica, toward) = match cause {
            Cause::Replica(replica) => {
                let mut kinds = problem.replica_ids(replica.role);
                (kinds.find(|&id| problem.replicas[id].index == replica.index)?, None)
            }
            Cause::Machine { machine, fewer: true, role } => {
                let hosted = || self.state.hosted[machine].iter().copied();
                let own = hosted().find(|&replica| problem.kind(replica).role == role);
                (own.or_else(|| pick(&mut self.rng, &self.state.hosted[machine]))?, None)
            }
            Cause::Machine { machine, role, .. } => {
                let class = &problem.class(machine).machines;
                let position = class.binary_search(&machine).expect("a machine is in its class");
                (self.placed_replica(role)?, Some(&class[position..=position]))
            }
            Cause::Role(role) => (self.placed_replica(role)?, None),
            Cause::Measure => {
                let sample = scatter(&mut self.rng, &self.state.fleet.open, 2);
                let machine = sample.min_by_key(|&machine| self.state.hosted[machine].len())?;
                (pick(&mut self.rng, &self.state.hosted[machine])?, None)
            }
            Cause::Count { .. } | Cause::Variable { .. } => return None,
        };
        (self.state.machine(replica).is_some() && self.may_move(replica)).then_some(Blame { replica, toward })
    }

    pub(super) fn placed_replica(&mut self, role: RoleId) -> Option<ReplicaId> {
        let placed = self.state.placed[role] as usize;
        (placed > 0).then(|| (self.problem.replicas_of[role].start + self.rng.usize(..placed)).into())
    }

    /// The best value that `variable` does not have, and the weighted loss of taking it.
    pub(super) fn best_other_value(&mut self, variable: VariableId, lower: bool) -> (i64, f32) {
        let (range, now) = (&self.problem.graph.variables[variable], self.state.assignment.picks[variable]);
        let (before, width) = (self.state.reading(), range.most - range.least + 1);
        let (mut best, offset) = ((now, f32::MAX), self.rng.i64(0..width));
        for turn in 0..width.min(MOST_VALUES) {
            let value = match turn % 2 {
                _ if width <= MOST_VALUES => range.least + (offset + turn) % width,
                0 => self.rng.i64(range.least..=range.most),
                _ => self.value_near(variable, lower),
            };
            self.work += 40;
            let after = self.state.foresee_pick(variable, value);
            let loss = self.weights.prices.of(self.state.change_between(&before, &after));
            if value != now && loss < best.1 {
                best = (value, loss);
            }
        }
        best
    }

    /// Steps of every order of magnitude are equally likely.
    pub(super) fn value_near(&mut self, variable: VariableId, lower: bool) -> i64 {
        let (range, now) = (&self.problem.graph.variables[variable], self.state.assignment.picks[variable]);
        let longest = 1 << self.rng.u32(0..=(range.most - range.least).max(1).ilog2());
        let step = self.rng.i64(1..=longest);
        now.saturating_add(if lower { -step } else { step }).clamp(range.least, range.most)
    }
}
