//! The spec's scenarios, or the points of a sweep, each planned beside the base.

use std::sync::atomic::{AtomicUsize, Ordering};

use plan_models::{Diagnostics, Edit, MachineId, Measure, Model, Number, Placement, Spec};
use plan_solvers::Options;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::crew::Crew;
use super::sweep::MOST_POINTS;
use super::variant::replica_count;
use super::{Answer, Progress, Result, Sweep, Usage, refusal, scarcest};
use crate::explain::Conflict;
use crate::{Plan, Verdict};

/// The effort for a variant that starts from the base's plan, and for the base that so many start from.
const WARM_EFFORT: f64 = 0.15;
const BASE_EFFORT: f64 = 1.5;
/// With fewer replicas than this, full effort is over in a moment.
const FEW_REPLICAS: usize = 200;

/// The verdicts on a spec and on its variants.
#[derive(Clone, Debug)]
pub struct WhatIf {
    pub base: Scenario,
    pub scenarios: Vec<Scenario>,
}

/// One variant of a spec, planned.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: String,
    pub spec: Spec,
    pub model: Model,
    pub verdict: Verdict,
    pub conflict: Option<Conflict>,
}

impl WhatIf {
    pub fn all(&self) -> impl Iterator<Item = &Scenario> + Clone {
        [&self.base].into_iter().chain(&self.scenarios)
    }

    /// Whether the base and every scenario have a plan.
    pub fn passes(&self) -> Answer {
        Answer::all(self.all().map(Scenario::has_plan))
    }
}

impl Scenario {
    pub fn has_plan(&self) -> Answer {
        match self.verdict {
            Verdict::Planned(_) => Answer::Yes(()),
            Verdict::Unknown { .. } => Answer::Unknown,
            _ => Answer::No,
        }
    }

    pub fn plan(&self) -> Option<&Plan> {
        if let Verdict::Planned(plan) = &self.verdict { Some(plan) } else { None }
    }

    pub fn scarcest(&self) -> Option<Usage> {
        scarcest(&self.model, self.plan().map(|plan| &plan.placement))
    }

    pub fn replicas(&self) -> usize {
        self.plan().map_or_else(|| replica_count(&self.model), |it| it.placement.machines.iter().map(Vec::len).sum())
    }

    /// How many times as much as `base` it needs of the resource that grew most, after all rounding.
    pub fn growth(&self, base: &Self) -> Option<f64> {
        let before: FxHashMap<_, _> = base.needs().collect();
        let ratios = self.needs().filter_map(|(name, now)| Some(now / before.get(name).filter(|it| **it > 0.0)?));
        ratios.max_by(f64::total_cmp).or((base.replicas() > 0).then(|| self.replicas() as f64 / base.replicas() as f64))
    }

    fn needs(&self) -> impl Iterator<Item = (&str, f64)> {
        let model = &self.model;
        let replicas =
            |role| self.plan().map_or(model.roles[role].replicas.min as usize, |it| it.placement.machines[role].len());
        let all = Usage::all(model, replicas, std::iter::empty()).into_iter();
        all.map(|it| (&*model.resources[it.resource].name, crate::words::as_float(it.quantity(model, it.needed))))
    }

    /// The plan's value of a built-in measure, whether or not it is a goal.
    pub fn value(&self, measure: &Measure) -> Option<Number> {
        let plan = self.plan()?;
        if *measure == Measure::MachineCount {
            let used: rustc_hash::FxHashSet<_> = plan.placement.machines.iter().flatten().collect();
            return Some((used.len() as i128).into());
        }
        self.model
            .goals
            .iter()
            .zip(&plan.scores)
            .find(|(goal, _)| goal.measure == *measure)
            .map(|(_, score)| score.value)
    }
}

/// With `sweeps`, the variants are all combinations of their values; without, the spec's scenarios.
pub fn whatif(spec: &Spec, model: &Model, sweeps: &[Sweep], options: &Options, say: Progress) -> Result<WhatIf> {
    Crew::run(options, say, |crew| {
        let variants = variants(spec, sweeps)?.into_par_iter().map(|(name, variant)| {
            let checked = variant.and_then(|variant| Ok((variant.model()?, variant)));
            checked.map(|(model, spec)| (name.clone(), spec, model)).map_err(|faults| faults.in_scenario(&name))
        });
        let variants = variants.collect::<Vec<_>>().into_iter().collect::<std::result::Result<Vec<_>, _>>()?;
        let (total, started) = (variants.len(), AtomicUsize::new(0));
        let is_shared = variants.iter().filter(|variant| follows(&variant.2, model)).count() > 1;
        (crew.say)("planning the base".into());
        let share = if is_shared { 0.25_f64 } else { 0.0 }.max(1.0 / (total + 1) as f64);
        let options =
            crew.timed_or(share, if is_shared && replica_count(model) >= FEW_REPLICAS { BASE_EFFORT } else { 1.0 });
        let base = planned(("base".into(), spec.clone(), model.clone()), &options, crew)?;
        let scenarios = variants.into_par_iter().with_max_len(1).map(|variant| {
            let number = started.fetch_add(1, Ordering::Relaxed);
            (crew.say)(format!("scenario {} of {total}", number + 1));
            let start =
                base.plan().filter(|_| follows(&variant.2, model)).map(|it| carried(model, &it.placement, &variant.2));
            let is_warm = start.is_some() && replica_count(model) >= FEW_REPLICAS;
            let share = 1.0 / (total - number).div_ceil(crew.threads()) as f64;
            let options = crew.among(total).timed_or(share, if is_warm { WARM_EFFORT } else { 1.0 });
            let scenario = planned(variant, &Options { start, ..options }, crew)?;
            if !is_warm || !matches!(scenario.verdict, Verdict::Unknown { .. }) {
                return Ok(scenario);
            }
            planned((scenario.name, scenario.spec, scenario.model), &crew.among(total).timed_or(share / 2.0, 1.0), crew)
        });
        Ok(WhatIf { scenarios: scenarios.collect::<Result<_>>()?, base })
    })
}

type Variant = (String, std::result::Result<Spec, Diagnostics>);

fn variants(spec: &Spec, sweeps: &[Sweep]) -> Result<Vec<Variant>> {
    if sweeps.is_empty() {
        let named: Vec<_> = spec.scenarios().into_iter().map(|name| (name.clone(), spec.in_scenario(&name))).collect();
        let help = "add `scenarios:` to it, or give a range, as in --sweep roles.web.replicas=10..100:10";
        return if named.is_empty() { Err(refusal("the spec has no scenarios", help)) } else { Ok(named) };
    }
    let mut points = vec![Vec::new()];
    for Sweep { path, values } in sweeps {
        if points.len() * values.len() > MOST_POINTS {
            return Err(refusal(format!("the sweeps make more than {MOST_POINTS} points"), "give larger steps"));
        }
        let with = |edits: &Vec<Edit>, value: &String| [edits.clone(), vec![Edit::set(path, value)]].concat();
        points = points.iter().flat_map(|edits| values.iter().map(move |value| with(edits, value))).collect();
    }
    let name = |edits: &[Edit]| edits.iter().map(Edit::to_string).collect::<Vec<_>>().join(" ");
    Ok(points.iter().map(|edits| (name(edits), spec.edited(edits))).collect())
}

fn planned((name, spec, model): (String, Spec, Model), options: &Options, crew: &Crew) -> Result<Scenario> {
    let verdict = crate::plan(&model, options)?;
    let conflict = Conflict::find(&model, &verdict, &crew.among(usize::MAX).counted(0.25));
    Ok(Scenario { name, spec, model, verdict, conflict })
}

/// Whether the base's plan is a better start for `variant` than what runs now.
fn follows(variant: &Model, base: &Model) -> bool {
    let names = |model: &Model| model.goals.iter().map(|goal| (goal.name.clone(), goal.maximize)).collect::<Vec<_>>();
    let runs = variant.is_running();
    names(variant) == names(base) && !(runs && variant.goals[0].measure == Measure::Moves)
}

/// `placement` in the terms of another model, by name. A machine that it lacks becomes one that takes nothing.
fn carried(from: &Model, placement: &Placement, to: &Model) -> Placement {
    let machines: FxHashMap<_, _> = to.machines.entries().map(|(id, machine)| (&machine.name, id)).collect();
    let roles: FxHashMap<_, _> = from.roles.iter().map(|role| &role.name).zip(placement.machines.iter()).collect();
    let renamed = |&old: &MachineId| machines.get(&from.machines[old].name).copied().unwrap_or(MachineId(u32::MAX));
    let of_role = |name| roles.get(name).map_or(Vec::new(), |hosts| hosts.iter().map(renamed).collect());
    Placement { machines: to.roles.iter().map(|role| of_role(&role.name)).collect(), ..Placement::default() }
}
