//! Reads `minimize` or `maximize`, and adds the tie-breakers.

use crate::diagnostic::Report;
use crate::{Diagnostic, Goal, Measure, Model, Node};

/// The first three break ties, in this order.
const BUILT_IN: [(&str, Measure); 5] = [
    ("moves", Measure::Moves),
    ("penalty", Measure::Penalty),
    ("cost", Measure::Cost),
    ("machine_count", Measure::MachineCount),
    ("peak", Measure::Peak(None)),
];

pub(super) fn read(model: &Model, tree: &Node, report: &mut Report) -> Vec<Goal> {
    let (minimize, maximize) = (tree.entry("minimize"), tree.entry("maximize"));
    if let (Some(minimize), Some(maximize)) = (minimize, maximize) {
        let fault = Diagnostic::new(maximize.key_span, "a spec has `minimize` or `maximize`, not both");
        report.add(fault.mark(minimize.key_span, "the other").help("list all goals under one, and negate the others"));
    }
    let listed = minimize.or(maximize).map(|entry| entry.value.items()).unwrap_or_default();
    let read_one = |node| {
        let name = report.text(node, "a goal")?.trim();
        Some(Goal { name: name.into(), measure: measure(model, name, node, report)?, maximize: maximize.is_some() })
    };
    let mut goals: Vec<_> = listed.iter().filter_map(read_one).collect();
    for (name, measure) in BUILT_IN.into_iter().take(3) {
        if !goals.iter().any(|goal| goal.name == name) {
            goals.push(Goal { name: name.into(), measure, maximize: false });
        }
    }
    goals
}

fn measure(model: &Model, name: &str, node: &Node, report: &mut Report) -> Option<Measure> {
    let peaks = model.resources.entries().map(|(id, r)| (format!("peaks.{}", r.name), Measure::Peak(Some(id))));
    let known: Vec<_> = BUILT_IN.into_iter().map(|(name, measure)| (name.to_string(), measure)).chain(peaks).collect();
    let found = known.iter().find(|(other, _)| other == name).map(|(_, measure)| measure.clone());
    if found.is_none() {
        report.unknown(node.span, "goal", name, known.iter().map(|(name, _)| name.as_str()));
    }
    found
}
