//! One price for a fleet, in which `cost` and `machine_count` weigh in the order of the goals.

use plan_models::{Goal, MachineId, Measure, Model, Spec};

use super::super::variant::goal;
use crate::Score;

/// Past this, a second measure would take prices beyond what the MILP engine tells apart.
const HIGHEST_PRICE: i128 = 1 << 40;

pub(super) struct Prices<'m> {
    model: &'m Model,
    first: Measure,
    second: Option<Measure>,
    /// Of 1 in the first measure; more than the second can come to.
    weight: i64,
}

fn is_of_fleet(goal: &Goal) -> bool {
    !goal.maximize && matches!(goal.measure, Measure::Cost | Measure::MachineCount)
}

/// How many goals the spec itself lists before the fleet's price. Tie-breakers never come before it.
pub(super) fn leading_goals(spec: &Spec, model: &Model) -> usize {
    let listed =
        ["minimize", "maximize"].iter().find_map(|key| spec.tree().get(key)).map_or(0, |node| node.items().len());
    model.goals.iter().take(listed).take_while(|goal| !is_of_fleet(goal)).count()
}

fn amount(model: &Model, measure: &Measure, machine: MachineId) -> i64 {
    if *measure == Measure::Cost { model.pool_of(machine).cost } else { 1 }
}

impl<'m> Prices<'m> {
    pub fn new(model: &'m Model) -> Self {
        let mut measures = model.goals.iter().filter(|goal| is_of_fleet(goal)).map(|goal| goal.measure.clone());
        let first = measures.next().unwrap_or(Measure::Cost);
        let highest = |measure: &Measure| {
            model.machines.ids().map(|id| i128::from(amount(model, measure, id))).max().unwrap_or(0)
        };
        let weight = |second: &Measure| highest(second) * model.machines.len() as i128 + 1;
        let second =
            measures.find(|it| *it != first).filter(|it| weight(it).saturating_mul(highest(&first)) < HIGHEST_PRICE);
        Self { model, weight: second.as_ref().map_or(1, |it| weight(it) as i64), first, second }
    }

    pub fn of(&self, machine: MachineId) -> i64 {
        let second = self.second.as_ref().map_or(0, |second| amount(self.model, second, machine));
        amount(self.model, &self.first, machine) * self.weight + second
    }

    /// None unless `goal` is about the fleet. `bound` is on the price.
    pub fn score(&self, goal: &Goal, machines: &[MachineId], bound: i64) -> Option<Score> {
        let total = |measure| machines.iter().map(|&machine| amount(self.model, measure, machine)).sum::<i64>();
        let least = match &goal.measure {
            _ if !is_of_fleet(goal) => return None,
            measure if *measure == self.first => Some(bound / self.weight),
            _ => self.second.as_ref().map(|_| (bound - total(&self.first) * self.weight).max(0)),
        };
        let real = |amount: i64| self.model.unit(&goal.measure) * i128::from(amount);
        Some(Score { value: real(total(&goal.measure)), bound: least.map(real) })
    }

    pub fn cost(&self, machines: &[MachineId], bound: i64) -> Score {
        self.score(&goal(Measure::Cost, false), machines, bound).expect("cost is about the fleet")
    }
}
