//! The analysis of operators, as text.

use std::time::Duration;

use plan_models::{Diagnostic, Fact, Model, Operator, Spec};

use super::explanation::cite;
use super::style::{BAD, GOOD, paint};
use super::words::{self, counted, plain};
use super::{Detail, Severity, diagnostic, summary};
use crate::explain::{Item, Reasoning};
use crate::operators::{Claim, Clash, Finding, Lack, Missing, Patience};

const LONGEST_CHAIN: usize = 12;
const MOST_FAULTS: usize = 5;

pub fn operators(spec: &Spec, model: &Model, findings: &[Finding], detail: Detail) -> String {
    if findings.is_empty() {
        return "No machine has any operators.\n".into();
    }
    let mut findings = Vec::from_iter(findings);
    findings.sort_by_key(|finding| finding.analysis.passes());
    let others = findings.split_off(findings.len().min(detail.limit(12)));
    let others =
        (!others.is_empty()).then(|| format!("… and {} (--all lists them)\n", counted(others.len(), "more kind")));
    summary::join(findings.iter().map(|finding| kind(spec, model, finding, detail)).chain(others))
}

fn kind(spec: &Spec, model: &Model, Finding { kind, analysis, patience }: &Finding, detail: Detail) -> String {
    let machines = words::machines(model, kind.machines.iter().copied(), detail.limit(4));
    let subject = format!("on {machines}, {}", counted(kind.operators.0.len(), "operator"));
    let mut text = match (analysis.clashes.is_empty(), analysis.missing.is_empty()) {
        (false, _) => format!("{} {subject} with no common fixed point.\n", paint(BAD.bold(), "Inconsistent:")),
        (true, false) => format!("{} {subject} with a fixed point out of reach.\n", paint(BAD.bold(), "Unreachable:")),
        (true, true) => format!("{} {subject} with a fixed point within reach.\n", paint(GOOD.bold(), "Consistent:")),
    };
    if analysis.passes() {
        let shown = analysis.chain.iter().take(detail.limit(LONGEST_CHAIN)).map(|operator| name(operator));
        let rest = (analysis.chain.len() > detail.limit(LONGEST_CHAIN)).then(|| "…".into());
        let names = Vec::from_iter(shown.chain(rest)).join(" → ");
        text += &format!("  The longest chain has {}: {names}.\n", counted(analysis.chain.len(), "operator"));
    }
    text.extend(patience.iter().map(wait));
    let clashes = analysis.clashes.iter().map(clash).map(|(items, why)| cite(spec, &items, &why, true, detail));
    let lacks = analysis.missing.iter().map(|it| diagnostic(spec.sources(), &missing(it), Severity::Error));
    let shown = clashes.chain(lacks).take(detail.limit(MOST_FAULTS));
    let hidden = (analysis.clashes.len() + analysis.missing.len()).saturating_sub(detail.limit(MOST_FAULTS));
    let hidden = (hidden > 0).then(|| format!("… and {hidden} more (--all lists them)\n"));
    summary::join([text].into_iter().chain(shown).chain(hidden))
}

fn wait(&Patience { confidence, seconds, seconds_step_by_step, .. }: &Patience) -> String {
    let show = |seconds: f64| {
        let grain = if seconds < 60.0 { 10.0 } else { 1000.0 };
        words::duration(Duration::from_millis(((seconds * 1000.0 / grain).ceil() * grain) as u64))
    };
    let percent = (confidence * 1e10).round() / 1e8;
    let slower = seconds_step_by_step.map(|it| format!("  If each firing takes only one step, wait {}.\n", show(it)));
    format!("  No fixed point after {} means inconsistency, with {percent}% confidence.\n", show(seconds))
        + &slower.unwrap_or_default()
}

fn name(operator: &Operator) -> String {
    plain(&operator.name)
}

/// `web=running or reloading`.
fn fact(fact: &Fact) -> String {
    plain(&format!("{}={}", fact.name, fact.values.join(" or ")))
}

fn claim((operator, ensured): &Claim) -> String {
    format!("{} ensures {}", name(operator), fact(ensured))
}

pub(crate) fn clash(Clash(claims): &Clash) -> (Vec<Item>, Reasoning) {
    let item = |it @ (operator, ensured): &Claim| {
        let path = operator.path.iter().cloned().chain(["ensures".into(), ensured.name.clone()]).collect();
        Item { path, span: Some(ensured.span), text: claim(it) }
    };
    let mut items: Vec<_> = claims.iter().map(item).collect();
    items.sort_by_key(|item| item.span);
    let names = words::list(claims.iter().map(|(operator, _)| name(operator)), usize::MAX);
    let claim = format!("the operators {names} cannot hold together");
    let because =
        format!("they accept no value of {} in common, so they would undo each other", plain(&claims[0].1.name));
    (items, Reasoning { claim, because, steps: Vec::new() })
}

pub(crate) fn missing(Missing { operator, lack }: &Missing) -> Diagnostic {
    let title = |reason| format!("{} can never become operative: {reason}", name(operator));
    match lack {
        Lack::Fact { required, ensured } => {
            let fault = Diagnostic::new(required.span, title(format!("no operator ensures {}", fact(required))));
            ensured.iter().take(MOST_FAULTS).fold(fault, |fault, it| fault.mark(it.1.span, claim(it)))
        }
        Lack::Operator { other, fact: Some(required) } => {
            let reason = format!("it needs {} from {}, which cannot either", fact(required), name(other));
            Diagnostic::new(required.span, title(reason))
        }
        Lack::Operator { other, fact: None } => {
            Diagnostic::new(operator.span, title(format!("it comes after {}, which cannot either", name(other))))
        }
    }
}
