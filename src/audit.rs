//! Which rules the running fleet breaks, each with its line, its replicas and its numbers.

use indexmap::IndexMap;
use plan_models::{Diagnostic, MachineId, Model, Replica, Span, Spec, Table, Violation, audit};
use serde::Serialize;

use crate::order::running;
use crate::render::style::{BAD, GOOD, paint};
use crate::render::violations::{culprits, describe, is_soft, path};
use crate::render::words::{count, counted};
use crate::render::{self, Detail, Severity};
use crate::result::{Header, ReplicaEntry};

const MOST_SHOWN: usize = 20;

pub struct Audit<'a> {
    spec: &'a Spec,
    model: &'a Model,
    /// Of hard rules, and of soft ones.
    violations: Vec<Finding>,
    preferences: Vec<Finding>,
}

struct Finding {
    violation: Violation,
    replicas: Vec<Replica>,
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    header: Header,
    violations: Vec<Entry<'a>>,
    preferences: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    path: Vec<String>,
    file: Option<&'a str>,
    line: Option<usize>,
    text: String,
    replicas: Vec<ReplicaEntry>,
}

impl<'a> Audit<'a> {
    pub fn new(spec: &'a Spec, model: &'a Model) -> Self {
        let mut hosted: Table<MachineId, Vec<Replica>> = vec![Vec::new(); model.machines.len()].into();
        running(model).for_each(|(replica, machine)| hosted[machine].push(replica));
        // A machine that must not host its replicas is one finding, however many they are.
        let mut findings: IndexMap<_, Finding> = IndexMap::new();
        for (position, violation) in audit(model).into_iter().enumerate() {
            let (key, replicas) = match violation {
                Violation::Closed { machine, .. } => (("closed", machine.index()), culprits(&violation).to_vec()),
                Violation::Only { machine, .. } => (("only", machine.index()), culprits(&violation).to_vec()),
                Violation::Overload { machine, resource, .. } => {
                    let takes_some = |replica: &&Replica| model.roles[replica.role].running_needs[resource.index()] > 0;
                    (("other", position), hosted[machine].iter().filter(takes_some).copied().collect())
                }
                _ => (("other", position), culprits(&violation).to_vec()),
            };
            findings.entry(key).or_insert(Finding { violation, replicas: Vec::new() }).replicas.extend(replicas);
        }
        let (preferences, violations) = findings.into_values().partition(|finding| is_soft(model, &finding.violation));
        Self { spec, model, violations, preferences }
    }

    /// Soft rules do not fail it.
    pub fn passes(&self) -> bool {
        self.violations.is_empty()
    }

    pub fn text(&self, detail: Detail) -> String {
        let hard = self.violations.iter().map(|finding| (finding, Severity::Error));
        let mut findings = hard.chain(self.preferences.iter().map(|finding| (finding, Severity::Warning)));
        let mut text = String::new();
        for (finding, severity) in findings.by_ref().take(detail.limit(MOST_SHOWN)) {
            let unplaced = Diagnostic::unplaced(describe(self.model, &finding.violation, &finding.replicas));
            let diagnostic =
                self.span(finding).into_iter().fold(unplaced, |diagnostic, span| diagnostic.mark(span, ""));
            text += &(render::diagnostic(self.spec.sources(), &diagnostic, severity) + "\n");
        }
        match findings.count() {
            0 => text + &self.conclusion(),
            others => format!("{text}… and {} more (--all lists them)\n\n{}", count(others), self.conclusion()),
        }
    }

    fn conclusion(&self) -> String {
        let soft = match self.preferences.len() {
            0 => String::new(),
            unmet => format!(", with {} unmet", counted(unmet, "preference")),
        };
        let passed = paint(GOOD.bold(), "Passed:");
        match (self.violations.len(), running(self.model).count()) {
            (0, 0) => format!("{passed} the spec is well formed. Nothing runs yet.\n"),
            (0, replicas) => format!(
                "{passed} the spec is well formed, and holds for the {} running{soft}.\n",
                counted(replicas, "replica")
            ),
            (broken, _) => format!(
                "{} {} in the running fleet{soft}.\n",
                paint(BAD.bold(), "Failed:"),
                counted(broken, "violation")
            ),
        }
    }

    pub fn document(&self) -> impl Serialize {
        let entry = |finding: &Finding| {
            let location = self.span(finding).map(|span| self.spec.sources().locate(span));
            Entry {
                path: path(self.model, &finding.violation),
                file: location.map(|location| location.file),
                line: location.map(|location| location.line),
                text: describe(self.model, &finding.violation, &finding.replicas),
                replicas: finding.replicas.iter().map(|&replica| ReplicaEntry::new(self.model, replica)).collect(),
            }
        };
        Document {
            header: Header::new(self.spec, if self.passes() { "passed" } else { "failed" }),
            violations: self.violations.iter().map(entry).collect(),
            preferences: self.preferences.iter().map(entry).collect(),
        }
    }

    fn span(&self, Finding { violation, .. }: &Finding) -> Option<Span> {
        match violation {
            Violation::Closed { .. } | Violation::Only { .. } | Violation::Overload { .. } => {
                self.spec.span(&path(self.model, violation))
            }
            _ => violation.span(self.model),
        }
    }
}
