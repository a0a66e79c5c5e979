//! The analysis of operators, as text.

use std::time::Duration;

use plan_models::{Model, Spec};

use super::explanation::cite;
use super::style::{BAD, GOOD, paint};
use super::{Detail, Severity, diagnostic, summary};
use crate::operators::wording::{clash, missing};
use crate::operators::{Finding, Patience};
use crate::words::{self, counted, plain};

const LONGEST_CHAIN: usize = 12;
const MOST_FAULTS: usize = 5;

/// The answer of `plan operators`.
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
        let shown = analysis.chain.iter().take(detail.limit(LONGEST_CHAIN)).map(|operator| plain(&operator.name));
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
