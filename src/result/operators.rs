//! The results of `plan converge` and `plan operators`.

use plan_models::{GivenProfile, Model, Spec};
use serde::Serialize;

use super::{ConflictEntry, FORMAT, Header};
use crate::operators::wording::{clash, missing};
use crate::operators::{Clash, Fate, Finding, Lack, Missing, Outcome, Patience};

#[derive(Serialize)]
struct ConvergenceDocument<'a> {
    format: u32,
    status: &'static str,
    machine: &'a str,
    run: Option<u32>,
    rounds: usize,
    operators: Vec<OperatorEntry<'a>>,
    undo_each_other: Vec<Vec<&'a str>>,
}

#[derive(Serialize)]
struct OperatorEntry<'a> {
    name: &'a str,
    status: &'static str,
    fixes: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
}

/// The result of `plan converge`.
pub fn convergence_document<'a>(profile: &'a GivenProfile, outcome: &'a Outcome) -> impl Serialize {
    let (convergence, name) = (&outcome.convergence, |operator: usize| profile.operators.0[operator].name.as_str());
    let entry = |&operator: &usize| OperatorEntry {
        name: name(operator),
        status: match convergence.fates[operator] {
            Fate::Holds => "holds",
            Fate::Unmet | Fate::Blocked(_) => "unmet",
            Fate::Inoperative => "inoperative",
            Fate::Undone => "undone",
        },
        fixes: convergence.fixes[operator],
        failure: outcome.failures[operator].as_ref().map(|(key, failure)| format!("`{key}` {failure}")),
    };
    ConvergenceDocument {
        format: FORMAT,
        status: match (convergence.is_reached(), convergence.rounds) {
            (true, _) => "converged",
            (false, 0) => "unmet",
            (false, _) => "inconsistent",
        },
        machine: &profile.machine,
        run: outcome.run,
        rounds: convergence.rounds,
        operators: convergence.order.iter().map(entry).collect(),
        undo_each_other: convergence.fights().into_iter().map(|group| group.into_iter().map(name).collect()).collect(),
    }
}

#[derive(Serialize)]
struct AnalysisDocument<'a> {
    #[serde(flatten)]
    header: Header,
    kinds: Vec<KindEntry<'a>>,
}

#[derive(Serialize)]
struct KindEntry<'a> {
    status: &'static str,
    machines: Vec<&'a str>,
    operators: Vec<&'a str>,
    chain: Vec<&'a str>,
    conflicts: Vec<ConflictEntry<'a>>,
    missing: Vec<MissingEntry<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patience: Option<Patience>,
}

#[derive(Serialize)]
struct MissingEntry<'a> {
    operator: &'a str,
    fact: Option<&'a str>,
    waits_for: Option<&'a str>,
    reason: String,
}

/// The result of `plan operators`.
pub fn operators_document<'a>(spec: &'a Spec, model: &'a Model, findings: &'a [Finding]) -> impl Serialize {
    let entry = |Finding { kind, analysis, patience }: &'a Finding| KindEntry {
        status: analysis.status(),
        machines: kind.machines.iter().map(|&id| model.machines[id].name.as_str()).collect(),
        operators: kind.operators.0.iter().map(|operator| operator.name.as_str()).collect(),
        chain: analysis.chain.iter().map(|operator| operator.name.as_str()).collect(),
        conflicts: analysis.clashes.iter().map(|clash| conflict_entry(spec, clash)).collect(),
        missing: analysis.missing.iter().map(missing_entry).collect(),
        patience: *patience,
    };
    let kinds: Vec<_> = findings.iter().map(entry).collect();
    let worst = ["infeasible", "unreachable"].into_iter().find(|status| kinds.iter().any(|it| it.status == *status));
    AnalysisDocument { header: Header::new(spec, worst.unwrap_or("consistent")), kinds }
}

fn conflict_entry<'a>(spec: &'a Spec, conflict: &Clash) -> ConflictEntry<'a> {
    let (items, reasoning) = clash(conflict);
    ConflictEntry::citing(spec, items, &reasoning, true)
}

fn missing_entry<'a>(it: &'a Missing) -> MissingEntry<'a> {
    let (fact, other) = match it.lack {
        Lack::Fact { required, .. } => (Some(required), None),
        Lack::Operator { other, fact } => (fact, Some(other.name.as_str())),
    };
    let fact = fact.map(|fact| fact.name.as_str());
    MissingEntry { operator: &it.operator.name, fact, waits_for: other, reason: missing(it).message }
}
