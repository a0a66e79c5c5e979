//! Which rules the running fleet breaks, each with its line, its replicas and its numbers.

use indexmap::IndexMap;
use plan_models::{Model, Replica, Span, Spec, Violation, audit};

use crate::words::violations::{culprits, describe, is_soft, path};

/// The rules that the running fleet breaks.
pub struct Audit {
    /// Of hard rules.
    pub violations: Vec<Finding>,
    /// Of soft ones.
    pub preferences: Vec<Finding>,
}

/// A violation, and the replicas that take part in it.
pub struct Finding {
    pub violation: Violation,
    pub replicas: Vec<Replica>,
}

impl Audit {
    pub fn new(model: &Model) -> Self {
        let hosted = model.by_machine(model.running());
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
        Self { violations, preferences }
    }

    /// Soft rules do not fail it.
    pub fn passes(&self) -> bool {
        self.violations.is_empty()
    }
}

impl Finding {
    /// The line that sets the requirement.
    pub fn span(&self, spec: &Spec, model: &Model) -> Option<Span> {
        match &self.violation {
            violation @ (Violation::Closed { .. } | Violation::Only { .. } | Violation::Overload { .. }) => {
                spec.span(&path(model, violation))
            }
            violation => violation.span(model),
        }
    }

    pub fn text(&self, model: &Model) -> String {
        describe(model, &self.violation, &self.replicas)
    }
}
