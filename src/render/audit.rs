//! What `plan check` finds, as text.

use plan_models::{Diagnostic, Model, Spec};

use super::style::{BAD, GOOD, paint};
use super::{Detail, Severity, diagnostic};
use crate::audit::Audit;
use crate::words::{count, counted};

const MOST_SHOWN: usize = 20;

/// The answer of `plan check`.
pub fn audit(spec: &Spec, model: &Model, audit: &Audit, detail: Detail) -> String {
    let hard = audit.violations.iter().map(|finding| (finding, Severity::Error));
    let mut findings = hard.chain(audit.preferences.iter().map(|finding| (finding, Severity::Warning)));
    let mut text = String::new();
    for (finding, severity) in findings.by_ref().take(detail.limit(MOST_SHOWN)) {
        let unplaced = Diagnostic::unplaced(finding.text(model));
        let fault = finding.span(spec, model).into_iter().fold(unplaced, |fault, span| fault.mark(span, ""));
        text += &(diagnostic(spec.sources(), &fault, severity) + "\n");
    }
    match findings.count() {
        0 => text + &conclusion(model, audit),
        others => format!("{text}… and {} more (--all lists them)\n\n{}", count(others), conclusion(model, audit)),
    }
}

fn conclusion(model: &Model, audit: &Audit) -> String {
    let soft = match audit.preferences.len() {
        0 => String::new(),
        unmet => format!(", with {} unmet", counted(unmet, "preference")),
    };
    let (passed, failed) = (paint(GOOD.bold(), "Passed:"), paint(BAD.bold(), "Failed:"));
    match (audit.violations.len(), model.running().count()) {
        (0, 0) => format!("{passed} the spec is well formed. Nothing runs yet.\n"),
        (0, replicas) => format!(
            "{passed} the spec is well formed, and holds for the {} running{soft}.\n",
            counted(replicas, "replica")
        ),
        (broken, _) => format!("{failed} {} in the running fleet{soft}.\n", counted(broken, "violation")),
    }
}
