//! Reads `minimize` or `maximize`, and adds the tie-breakers.

use super::constraints::parse;
use crate::diagnostic::Report;
use crate::expression::MEASURES;
use crate::{Diagnostic, Goal, Measure, Model, Node, Sources};

/// `resumed` says that the plan starts from an earlier result.
pub(super) fn read(model: &Model, tree: &Node, resumed: bool, sources: &Sources, report: &mut Report) -> Vec<Goal> {
    let (minimize, maximize) = (tree.entry("minimize"), tree.entry("maximize"));
    if let (Some(minimize), Some(maximize)) = (minimize, maximize) {
        let fault = Diagnostic::new(maximize.key_span, "a spec has `minimize` or `maximize`, not both");
        report.add(fault.mark(minimize.key_span, "the other").help("list all goals under one, and negate the others"));
    }
    let listed = minimize.or(maximize).map(|entry| entry.value.items()).unwrap_or_default();
    let read_one = |node| {
        let name = report.text(node, "a goal")?.trim();
        let measure = named(model, name).or_else(|| parse(node, name, sources, report).map(Measure::Expression))?;
        Some(Goal { name: name.into(), measure, maximize: maximize.is_some() })
    };
    let mut goals: Vec<_> = listed.iter().filter_map(read_one).collect();
    for (name, measure) in MEASURES.into_iter().take(4) {
        let applies = measure != Measure::Changes || resumed && !model.config.opens.is_empty();
        if applies && !goals.iter().any(|goal| goal.name == name) {
            goals.push(Goal { name: name.into(), measure, maximize: false });
        }
    }
    goals
}

fn named(model: &Model, name: &str) -> Option<Measure> {
    let resource = name.strip_prefix("peaks.").and_then(|name| model.resources.entries().find(|it| it.1.name == name));
    resource.map(|(id, _)| Measure::Peak(Some(id))).or(MEASURES.into_iter().find(|it| it.0 == name).map(|it| it.1))
}
