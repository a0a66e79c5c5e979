//! Why a role is not on a machine: the conflict that keeps it off, or what putting it there would cost.

use std::sync::Arc;

use plan_models::{Label, MachineId, MachineSet, Model, Number, Origin, RoleId, RoleSet, Rule, RuleKind, Scope};
use plan_solvers::Options;

use super::conflict::Conflict;
use crate::{Plan, Unverified, Verdict, half_the_time, plan};

/// That at least one replica of `role` runs on `machine`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wish {
    pub role: RoleId,
    pub machine: MachineId,
}

/// What comes of asking for a replica on a machine.
#[derive(Clone, Debug)]
pub enum Why {
    /// The best plan that was found with the wish granted, which is the baseline itself if that grants it.
    Granted(Plan),
    /// The verdict on the spec with the wish, and the conflict if that is proven.
    Refused(Verdict, Option<Conflict>),
}

/// `baseline` is the plan without the wish.
pub fn why(model: &Model, baseline: &Plan, wish: Wish, options: &Options) -> Result<Why, Unverified> {
    if baseline.placement.machines[wish.role].contains(&wish.machine) {
        return Ok(Why::Granted(baseline.clone()));
    }
    let alternatives = wish.alternatives(model);
    let (mut plans, mut refusals) = (Vec::new(), Vec::new());
    for alternative in &alternatives {
        let options = Options { start: Some(baseline.placement.clone()), ..half_the_time(options) };
        match plan(alternative, &options)? {
            Verdict::Planned(plan) => plans.push(plan),
            verdict => refusals.push(verdict),
        }
    }
    let is_settled =
        plans.iter().all(Plan::is_optimal) && !refusals.iter().any(|it| matches!(it, Verdict::Unknown { .. }));
    let is_alone = plans.len() == 1 && refusals.iter().all(|it| matches!(it, Verdict::Infeasible { .. }));
    if let Some(best) = plans.into_iter().min_by_key(|plan| rank(model, plan)) {
        let bounds: Vec<_> = best.scores.iter().map(|score| score.bound.filter(|_| is_settled || is_alone)).collect();
        return Plan::verified(model, best.placement, best.deployment, &bounds).map(Why::Granted);
    }
    let verdict = refusals.into_iter().fold(Verdict::Infeasible { among: vec![wish.role] }, weaker);
    let conflict = Conflict::among(&alternatives, &verdict, Some(wish), options);
    Ok(Why::Refused(verdict, conflict))
}

/// Lower is better.
pub(super) fn rank(model: &Model, plan: &Plan) -> Vec<Number> {
    model
        .goals
        .iter()
        .zip(&plan.scores)
        .map(|(goal, score)| if goal.maximize { -score.value } else { score.value })
        .collect()
}

/// What can be said of two alternatives together.
fn weaker(one: Verdict, other: Verdict) -> Verdict {
    match (one, other) {
        (Verdict::Infeasible { among }, Verdict::Infeasible { among: more }) => {
            Verdict::Infeasible { among: [among, more].concat() }
        }
        (verdict @ Verdict::Unknown { .. }, _) | (verdict, Verdict::Infeasible { .. }) | (_, verdict) => verdict,
    }
}

impl Wish {
    /// No rule says "at least one here", but either all replicas are on the machine, or some are on it and some off.
    fn alternatives(self, model: &Model) -> [Model; 2] {
        let roles = RoleSet(Arc::new([self.role]));
        let given = |kind| Rule { origin: Origin::default(), roles: roles.clone(), kind, weight: None };
        let (mut all_there, mut some_there) = (model.clone(), model.clone());

        let mut machine = fixedbitset::FixedBitSet::with_capacity(model.machines.len());
        machine.insert(self.machine.index());
        all_there.rules.push(given(RuleKind::Where(MachineSet(Arc::new(machine)))));
        all_there.rules.push(given(RuleKind::Across { scope: Scope::Machine, least: 1 }));

        let value_of = model.machines.ids().map(|machine| Some((machine == self.machine).into())).collect();
        let side =
            some_there.labels.add(Label { name: String::new(), values: vec!["off".into(), "on".into()], value_of });
        some_there.rules.push(given(RuleKind::Across { scope: Scope::Label(side), least: 2 }));
        [all_there, some_there]
    }
}
