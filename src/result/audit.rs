//! The result of `plan check`.

use plan_models::{Model, Spec};
use serde::Serialize;

use super::explanation::ItemEntry;
use super::{Header, ReplicaEntry};
use crate::audit::{Audit, Finding};
use crate::explain::Item;
use crate::words::violations::path;

#[derive(Serialize)]
struct AuditDocument<'a> {
    #[serde(flatten)]
    header: Header,
    violations: Vec<FindingEntry<'a>>,
    preferences: Vec<FindingEntry<'a>>,
}

#[derive(Serialize)]
struct FindingEntry<'a> {
    #[serde(flatten)]
    item: ItemEntry<'a>,
    replicas: Vec<ReplicaEntry>,
}

/// The result of `plan check`.
pub fn audit_document<'a>(spec: &'a Spec, model: &Model, audit: &Audit) -> impl Serialize + use<'a> {
    let entry = |finding: &Finding| {
        let item =
            Item { path: path(model, &finding.violation), span: finding.span(spec, model), text: finding.text(model) };
        let replicas = finding.replicas.iter().map(|&replica| ReplicaEntry::new(model, replica)).collect();
        FindingEntry { item: ItemEntry::new(spec, item), replicas }
    };
    AuditDocument {
        header: Header::new(spec, if audit.passes() { "passed" } else { "failed" }),
        violations: audit.violations.iter().map(entry).collect(),
        preferences: audit.preferences.iter().map(entry).collect(),
    }
}
