//! Conflicts and repairs as JSON.

use plan_models::{Model, Spec};
use serde::Serialize;

use super::{Exact, GoalEntry, Header, MapOf, document, objective, plan_part};
use crate::explain::{Conflict, Explanation, Item, Partial, Reasoning, Repair, Setting, Why};
use crate::{Plan, Verdict};

/// The keys of both, in one map.
#[derive(Serialize)]
struct Both<A, B> {
    #[serde(flatten)]
    first: A,
    #[serde(flatten)]
    second: B,
}

#[derive(Serialize)]
struct ExplanationPart<'a> {
    conflict: ConflictEntry<'a>,
    other_conflicts: Vec<ConflictEntry<'a>>,
    repairs: Vec<RepairEntry<'a>>,
}

/// A conflict, as results hold it.
#[derive(Serialize)]
pub struct ConflictEntry<'a> {
    minimal: bool,
    reason: String,
    details: Vec<String>,
    items: Vec<ItemEntry<'a>>,
}

#[derive(Serialize)]
pub(super) struct ItemEntry<'a> {
    path: Vec<String>,
    file: Option<&'a str>,
    line: Option<usize>,
    text: String,
}

#[derive(Serialize)]
struct RepairEntry<'a> {
    text: &'a str,
    edits: &'a [Setting],
    flags: String,
    cost: Option<Exact>,
    moves: Option<Exact>,
    least: bool,
}

impl<'a> ItemEntry<'a> {
    pub(super) fn new(spec: &'a Spec, Item { path, span, text }: Item) -> Self {
        let (file, line) = span.map(|span| spec.sources().locate(span)).map(|it| (it.file, it.line)).unzip();
        Self { path, file, line, text }
    }
}

impl<'a> ConflictEntry<'a> {
    pub fn new(spec: &'a Spec, model: &Model, conflict: &'a Conflict) -> Self {
        Self::citing(spec, conflict.items(spec, model), &conflict.reasoning, conflict.minimal)
    }

    pub(super) fn citing(spec: &'a Spec, items: Vec<Item>, reasoning: &Reasoning, minimal: bool) -> Self {
        let items = items.into_iter().map(|item| ItemEntry::new(spec, item));
        Self { minimal, reason: reasoning.line(), details: reasoning.steps.clone(), items: items.collect() }
    }
}

impl<'a> ExplanationPart<'a> {
    fn new(spec: &'a Spec, model: &Model, explanation: &'a Explanation) -> Self {
        let mut conflicts = explanation.conflicts.iter().map(|conflict| ConflictEntry::new(spec, model, conflict));
        let repair = |repair: &'a Repair| RepairEntry {
            text: &repair.text,
            edits: &repair.settings,
            flags: repair.flags(),
            cost: repair.cost.map(|score| Exact(score.value)),
            moves: repair.moves.map(|score| Exact(score.value)),
            least: repair.least,
        };
        Self {
            conflict: conflicts.next().expect("an explanation has a conflict"),
            other_conflicts: conflicts.collect(),
            repairs: explanation.repairs.iter().map(repair).collect(),
        }
    }
}

/// The result of a spec that cannot be met.
pub fn explained<'a>(
    spec: &'a Spec,
    model: &'a Model,
    verdict: &'a Verdict,
    explanation: &'a Explanation,
) -> impl Serialize {
    Both { first: document(spec, model, verdict), second: ExplanationPart::new(spec, model, explanation) }
}

#[derive(Serialize)]
struct Unplaced<M> {
    unplaced: M,
}

/// The result of `--best-effort`, where replicas are left out.
pub fn partial<'a>(
    spec: &'a Spec,
    model: &'a Model,
    partial: &'a Partial,
    explanation: Option<&'a Explanation>,
) -> impl Serialize {
    let unplaced = MapOf(partial.unplaced.iter().map(|&(role, count)| (&model.roles[role].name, count)));
    let why = explanation.map(|explanation| ExplanationPart::new(spec, model, explanation));
    Both {
        first: Both { first: Header::new(spec, "partial"), second: Unplaced { unplaced } },
        second: Both { first: why, second: plan_part(&partial.model, &partial.plan) },
    }
}

#[derive(Serialize)]
struct WhyPart<'a> {
    baseline: Vec<GoalEntry<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    conflict: Option<ConflictEntry<'a>>,
}

/// The result of `plan why`.
pub fn why<'a>(spec: &'a Spec, model: &'a Model, baseline: &'a Plan, why: &'a Why) -> impl Serialize {
    let (status, plan, conflict) = match why {
        Why::Granted(plan) => (plan.status(), Some(plan_part(model, plan)), None),
        Why::Refused(verdict, conflict) => (verdict.status(), None, conflict.as_ref()),
    };
    let conflict = conflict.map(|conflict| ConflictEntry::new(spec, model, conflict));
    let answer = WhyPart { baseline: objective(model, &baseline.scores), conflict };
    Both { first: Header::new(spec, status), second: Both { first: answer, second: plan } }
}
