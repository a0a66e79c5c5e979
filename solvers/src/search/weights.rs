//! What overflow, broken rules and the goals weigh against each other. A weight rises where the search is stuck and
//! fades afterwards, which is what carries the search out of local minima.

use plan_models::{MachineId, Measure, Table};

use super::id_set::IdSet;
use super::rules::{Change, Rules};
use super::state::State;
use crate::graph::RootId;
use crate::problem::{FormId, KindId, Problem};

const KEPT_ON_FADING: f32 = 0.95;

const HEAVIEST: f32 = 1e12;
const HEAVIEST_ROOT: i64 = 1 << 20;

#[derive(Clone)]
pub struct Weights {
    /// Each kind's needs, by kind and then resource.
    needs: Vec<f32>,
    /// Per resource: an overflow by the mean need weighs 1.
    pub base: Vec<f32>,
    /// By machine, then resource.
    overflow: Vec<f32>,
    raised_machines: IdSet<MachineId>,
    raised_forms: IdSet<FormId>,
    raised_roots: IdSet<RootId>,
    raises: usize,
    pub prices: Prices,
    pub sizes: Table<KindId, f32>,
}

/// What one unit of a measure weighs.
#[derive(Clone, Copy, Default)]
pub struct Prices {
    pub moves: f32,
    pub penalty: f32,
    pub cost: f32,
    pub machine: f32,
}

impl Prices {
    /// While the search works on `goal`: the earlier a goal, the more it weighs.
    pub fn new(problem: &Problem, goal: usize) -> Self {
        let model = problem.model;
        let mean = |values: &mut dyn Iterator<Item = i64>| {
            let (sum, count) =
                values.filter(|&value| value > 0).fold((0.0, 0.0), |(s, n), value| (s + value as f32, n + 1.0));
            if count > 0.0 { sum / count } else { 1.0 }
        };
        let mut prices = Self::default();
        for index in (0..model.goals.len()).rev() {
            let weight = Self::importance(index, goal);
            match problem.minimised(index) {
                Some(Measure::Moves) => {
                    prices.moves = weight / mean(&mut problem.kinds.iter().map(|kind| kind.move_cost))
                }
                Some(Measure::Penalty) => {
                    prices.penalty = weight / mean(&mut problem.forms.iter().filter_map(|form| form.weight))
                }
                Some(Measure::Cost) => {
                    prices.cost = 4.0 * weight / mean(&mut problem.classes.iter().map(|class| class.cost))
                }
                Some(Measure::MachineCount) => prices.machine = 4.0 * weight,
                _ => {}
            }
        }
        prices
    }

    /// What a typical step in the goal at `index` weighs while the search works on `goal`.
    pub fn importance(index: usize, goal: usize) -> f32 {
        match index.cmp(&goal) {
            std::cmp::Ordering::Less => 4.0,
            std::cmp::Ordering::Equal => 1.0,
            std::cmp::Ordering::Greater => 0.02 / (index - goal).pow(2) as f32,
        }
    }

    pub fn of(&self, change: Change) -> f32 {
        change.strain + change.expressions + self.penalty * change.penalty as f32
    }

    pub fn of_opening(&self, cost: i64) -> f32 {
        self.machine + self.cost * cost as f32
    }
}

impl Weights {
    pub fn new(problem: &Problem) -> Self {
        let needs: Vec<f32> =
            problem.kinds.iter().flat_map(|kind| problem.needs(kind)).map(|&need| need as f32).collect();
        let mean_need = |resource: usize| {
            let users = problem.kinds.iter().filter(|kind| problem.needs(kind)[resource] > 0);
            let total: f64 =
                users.clone().map(|kind| problem.needs(kind)[resource] as f64 * kind.replicas.len() as f64).sum();
            (total / users.map(|kind| kind.replicas.len() as f64).sum::<f64>()).max(1.0) as f32
        };
        let base: Vec<f32> = (0..problem.resources).map(|resource| 1.0 / mean_need(resource)).collect();
        let size = |kind| problem.needs(kind).iter().zip(&base).map(|(&need, base)| need as f32 * base).sum();
        Self {
            sizes: problem.kinds.iter().map(size).collect(),
            needs,
            overflow: base.repeat(problem.class_of.len()),
            base,
            raised_machines: IdSet::new(problem.class_of.len()),
            raised_forms: IdSet::new(problem.forms.len()),
            raised_roots: IdSet::new(problem.graph.roots.len()),
            raises: 0,
            prices: Prices::default(),
        }
    }

    #[inline]
    pub fn needs(&self, kind: KindId) -> &[f32] {
        &self.needs[kind.index() * self.base.len()..][..self.base.len()]
    }

    #[inline]
    pub fn of_machine(&self, machine: MachineId) -> &[f32] {
        &self.overflow[machine.index() * self.base.len()..][..self.base.len()]
    }

    /// The weighted overflow of `machine`.
    pub fn strain(&self, state: &State, machine: MachineId) -> f32 {
        let overflow = self.of_machine(machine).iter().zip(state.excess(machine));
        if state.hosted[machine].is_empty() {
            0.0
        } else {
            overflow.map(|(weight, &excess)| weight * excess.max(0) as f32).sum()
        }
    }

    /// How much more the weighted overflow of `machine` is with `sign` times these `needs`.
    pub fn added_strain(&self, state: &State, machine: MachineId, needs: &[i64], sign: i64) -> f32 {
        let each = self.of_machine(machine).iter().zip(state.excess(machine)).zip(needs);
        each.map(|((weight, &excess), need)| weight * ((excess + sign * need).max(0) - excess.max(0)) as f32).sum()
    }

    pub fn raise_all(&mut self, state: &mut State, factor: f32) {
        for at in 0..state.overloaded.len() {
            self.raise_machine(state, state.overloaded[at], factor);
        }
        for at in 0..state.rules.broken.len() {
            self.raise_form(state, state.rules.broken[at].0, factor);
        }
        for at in 0..state.evaluation.violated().len() {
            self.raise_root(state, state.evaluation.violated()[at], factor);
        }
    }

    pub fn raise_machine(&mut self, state: &State, machine: MachineId, factor: f32) {
        let weights = self.overflow[machine.index() * self.base.len()..].iter_mut();
        for (weight, _) in weights.zip(state.excess(machine)).filter(|&(_, &excess)| excess > 0) {
            *weight = (*weight * factor).min(HEAVIEST);
        }
        self.raised_machines.set(machine, true);
    }

    pub fn raise_form(&mut self, state: &mut State, form: FormId, factor: f32) {
        state.rules.weights[form] = (state.rules.weights[form] * factor).min(HEAVIEST);
        self.raised_forms.set(form, true);
    }

    pub fn raise_root(&mut self, state: &mut State, root: RootId, factor: f32) {
        let raised = (state.evaluation.weight(root) as f32 * factor).ceil() as i64;
        state.evaluation.set_weight(root, raised.min(HEAVIEST_ROOT));
        self.raised_roots.set(root, true);
    }

    /// Fades after as many raises as there are violations, so that a weight gains whatever the fleet's size.
    pub fn count_raise(&mut self, state: &mut State) {
        self.raises += 1;
        let period = state.violation_count().max(self.raised_machines.len() / 4) + 4;
        if self.raises >= period {
            self.fade(state, KEPT_ON_FADING);
        }
    }

    /// Keeps the share `kept` of what each weight has gained.
    pub fn fade(&mut self, state: &mut State, kept: f32) {
        self.raises = 0;
        let fade = |weight: &mut f32, base: f32| {
            let gained = (*weight - base) * kept;
            *weight = if gained < 0.05 * base { base } else { base + gained };
            *weight > base
        };
        for position in (0..self.raised_machines.len()).rev() {
            let machine = self.raised_machines[position];
            let weights = self.overflow[machine.index() * self.base.len()..].iter_mut().zip(&self.base);
            self.raised_machines
                .set(machine, weights.fold(false, |raised, (weight, &base)| fade(weight, base) | raised));
        }
        for position in (0..self.raised_forms.len()).rev() {
            let form = self.raised_forms[position];
            let raised = fade(&mut state.rules.weights[form], Rules::base_weight(&state.problem.forms[form]));
            self.raised_forms.set(form, raised);
        }
        for position in (0..self.raised_roots.len()).rev() {
            let root = self.raised_roots[position];
            let weight = 1 + ((state.evaluation.weight(root) - 1) as f32 * kept) as i64;
            state.evaluation.set_weight(root, weight);
            self.raised_roots.set(root, weight > 1);
        }
    }
}
