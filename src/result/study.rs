//! The results of studies.

use plan_models::{Measure, Model, Spec, show_path};
use serde::Serialize;

use super::{ConflictEntry, Exact, GoalEntry, Header, MapOf, SeqOf, document, placement_part};
use crate::previous::FleetPart;
use crate::study::{
    Answer, Failure, Growth, Headroom, Purchase, Rung, Scenario, Sizing, Survival, Threat, Usage, WhatIf,
};

fn status(answer: Answer) -> &'static str {
    answer.known().map_or("unknown", |passed| if passed { "passed" } else { "failed" })
}

#[derive(Serialize)]
struct ThreatPart<'a> {
    lose: &'a str,
    at_once: usize,
    repack: bool,
    allow_degraded: bool,
}

impl<'a> ThreatPart<'a> {
    fn new(model: &'a Model, threat: &Threat) -> Self {
        let &Threat { at_once, repack, allow_degraded, .. } = threat;
        Self { lose: threat.scope_name(model), at_once, repack, allow_degraded }
    }
}

fn domain_names<'a>(model: &'a Model, threat: &Threat, domains: &[u32]) -> Vec<&'a str> {
    domains.iter().map(|&domain| threat.domain_name(model, domain)).collect()
}

#[derive(Serialize)]
struct UsageEntry<'a> {
    resource: &'a str,
    needed: Exact,
    available: Exact,
}

impl<'a> UsageEntry<'a> {
    fn new(model: &'a Model, usage: &Usage) -> Self {
        let [needed, available] = [usage.needed, usage.available].map(|amount| Exact(usage.quantity(model, amount)));
        Self { resource: &model.resources[usage.resource].name, needed, available }
    }
}

/// The result of `plan whatif`.
pub fn whatif(study: &WhatIf) -> impl Serialize {
    #[derive(Serialize)]
    struct Document<B, S> {
        #[serde(flatten)]
        header: Header,
        base: B,
        scenarios: S,
    }
    let entry = |scenario| scenario_entry(scenario, &study.base);
    let header = Header::new(&study.base.spec, status(study.passes()));
    Document { header, base: entry(&study.base), scenarios: SeqOf(study.scenarios.iter().map(entry)) }
}

fn scenario_entry<'a>(scenario: &'a Scenario, base: &'a Scenario) -> impl Serialize {
    #[derive(Serialize)]
    struct Entry<'a, R> {
        name: &'a str,
        growth: Option<f64>,
        replicas: usize,
        cost: Option<Exact>,
        machine_count: Option<Exact>,
        moves: Option<Exact>,
        scarcest: Option<UsageEntry<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        conflict: Option<ConflictEntry<'a>>,
        #[serde(flatten)]
        result: R,
    }
    let Scenario { name, spec, model, verdict, conflict } = scenario;
    let [cost, machine_count, moves] =
        [Measure::Cost, Measure::MachineCount, Measure::Moves].map(|it| scenario.value(&it).map(Exact));
    Entry {
        name,
        growth: scenario.growth(base),
        replicas: scenario.replicas(),
        cost,
        machine_count,
        moves,
        scarcest: scenario.scarcest().map(|usage| UsageEntry::new(model, &usage)),
        conflict: conflict.as_ref().map(|conflict| ConflictEntry::new(spec, model, conflict)),
        result: document(spec, model, verdict),
    }
}

/// The result of `plan headroom`.
pub fn headroom<'a>(spec: &'a Spec, model: &'a Model, study: &'a Headroom) -> impl Serialize {
    #[derive(Serialize)]
    struct Document<'a, P> {
        #[serde(flatten)]
        header: Header,
        #[serde(flatten)]
        threat: Option<ThreatPart<'a>>,
        asked: usize,
        replicas: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")]
        factor: Option<Option<Exact>>,
        bound: Option<Exact>,
        gaps: Vec<Exact>,
        undecided: usize,
        scarcest: Option<UsageEntry<'a>>,
        conflict: Option<ConflictEntry<'a>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        without: Vec<&'a str>,
        placement: Option<P>,
    }
    let (most, size) = (study.most.as_ref().map(|(most, ..)| most), |rung: &Rung| Exact(rung.factor));
    let status = match most {
        Some(most) if study.bound == Some(*most) => "optimal",
        Some(_) => "feasible",
        None if study.is_hopeless => "infeasible",
        None => "unknown",
    };
    let conflict = study.limit.as_ref().and_then(|limit| limit.conflict.as_ref());
    let usage = study.curve.iter().find(|(rung, _)| Some(rung) == most).and_then(|(_, usage)| usage.as_ref());
    Document {
        header: Header::new(spec, status),
        threat: study.threat.as_ref().map(|threat| ThreatPart::new(model, threat)),
        asked: study.asked.0.replicas,
        replicas: most.map(|most| most.replicas),
        factor: matches!(study.growth, Growth::Mix(_)).then(|| most.map(size)),
        bound: study.bound.as_ref().map(size),
        gaps: study.gaps.iter().map(size).collect(),
        undecided: study.undecided,
        scarcest: usage.map(|usage| UsageEntry::new(model, usage)),
        conflict: conflict.map(|(variant, conflict)| ConflictEntry::new(spec, variant, conflict)),
        without: study
            .threat
            .zip(study.limit.as_ref())
            .map_or(Vec::new(), |(it, limit)| domain_names(model, &it, &limit.lost)),
        placement: study.most.as_ref().map(|(_, variant, placement)| placement_part(variant, placement)),
    }
}

/// The result of `plan survive`.
pub fn survive<'a>(spec: &'a Spec, model: &'a Model, study: &'a Survival) -> impl Serialize {
    #[derive(Serialize)]
    struct Document<'a, F, P> {
        #[serde(flatten)]
        header: Header,
        survives: Option<bool>,
        #[serde(flatten)]
        threat: ThreatPart<'a>,
        tested: &'static str,
        solved: usize,
        failures: F,
        placement: P,
    }
    Document {
        header: Header::new(spec, status(study.survives())),
        survives: study.survives().known(),
        threat: ThreatPart::new(model, &study.threat),
        tested: if study.is_running { "current" } else { "plan" },
        solved: study.distinct,
        failures: SeqOf(study.failures.iter().map(|failure| failure_entry(model, &study.threat, failure))),
        placement: placement_part(model, &study.placement),
    }
}

fn failure_entry<'a>(model: &'a Model, threat: &Threat, failure: &'a Failure) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    struct Entry<'a, L, M> {
        domains: Vec<&'a str>,
        lost: L,
        alike: u64,
        verdict: &'static str,
        survives: Option<bool>,
        displaced: usize,
        moved: usize,
        unplaced: M,
        short: Vec<UsageEntry<'a>>,
        broken: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    }
    let Failure { loss, aftermath, .. } = failure;
    Entry {
        domains: domain_names(model, threat, &loss.domains),
        lost: SeqOf(loss.machines.iter().map(|&machine| &model.machines[machine].name)),
        alike: loss.alike,
        verdict: aftermath.verdict(),
        survives: aftermath.is_survived(threat).known(),
        displaced: failure.displaced,
        moved: aftermath.moved,
        unplaced: MapOf(aftermath.shortfalls.iter().map(|it| (&model.roles[it.role].name, it.wanted - it.left))),
        short: failure.short.iter().map(|usage| UsageEntry::new(model, usage)).collect(),
        broken: aftermath.broken.iter().map(|origin| show_path(&origin.path)).collect(),
        reason: failure.conflict.as_ref().map(|conflict| conflict.reason()),
    }
}

/// It has what `--from` reads, with the spares among the machines.
pub fn size<'a>(spec: &'a Spec, study: &'a Sizing) -> impl Serialize {
    #[derive(Serialize)]
    struct Document<'a, F> {
        #[serde(flatten)]
        header: Header,
        #[serde(flatten)]
        threat: ThreatPart<'a>,
        #[serde(flatten)]
        fleet: Option<F>,
        #[serde(skip_serializing_if = "Option::is_none")]
        conflict: Option<ConflictEntry<'a>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        without: Vec<&'a str>,
    }
    #[derive(Serialize)]
    struct SizingPart<'a, P> {
        cost: Exact,
        bound: Option<Exact>,
        objective: Vec<GoalEntry<'a>>,
        purchases: Vec<PurchaseEntry<'a>>,
        placement: P,
        #[serde(flatten)]
        record: FleetPart,
    }
    let Sizing { model, threat, obstacle, .. } = study;
    let fleet = if let Answer::Yes(fleet) = &study.fleet { Some(fleet) } else { None };
    let fleet = fleet.map(|fleet| SizingPart {
        cost: Exact(fleet.cost.value),
        bound: fleet.cost.bound.map(Exact),
        objective: super::objective(model, &fleet.scores),
        purchases: study.purchases().iter().map(|purchase| PurchaseEntry::new(study, purchase)).collect(),
        placement: placement_part(model, &fleet.placement),
        record: FleetPart::new(model, &fleet.placement).with_spares(model, &fleet.spares()),
    });
    Document {
        header: Header::new(spec, study.status()),
        threat: ThreatPart::new(model, threat),
        fleet,
        conflict: obstacle.as_ref().map(|(_, variant, conflict)| ConflictEntry::new(spec, variant, conflict)),
        without: obstacle.as_ref().map_or(Vec::new(), |(domains, ..)| domain_names(model, threat, domains)),
    }
}

#[derive(Serialize)]
struct PurchaseEntry<'a> {
    pool: &'a str,
    domain: Option<&'a str>,
    count: usize,
    spares: usize,
    each: Exact,
}

impl<'a> PurchaseEntry<'a> {
    fn new(Sizing { model, threat, .. }: &'a Sizing, purchase: &Purchase) -> Self {
        let domain = purchase.domain.map(|domain| threat.domain_name(model, domain));
        let (count, spares, each) = (purchase.machines.len(), purchase.spares, Exact(purchase.each));
        Self { pool: &model.pools[purchase.pool].name, domain, count, spares, each }
    }
}
