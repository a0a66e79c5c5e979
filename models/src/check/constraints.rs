//! Reads `constraints` at every level, and type-checks every expression of the model.

use std::mem::discriminant;

use num_integer::Integer;
use rustc_hash::{FxHashMap, FxHashSet};

use super::amounts::Fine;
use super::config::Declaration;
use super::values::section;
use crate::diagnostic::Report;
use crate::expression::{Checker, Expression, Facts, Purpose};
use crate::keys::CONSTRAINT_KEYS;
use crate::{Constraint, Entry, Holder, Measure, Model, Node, Origin, Sources, Span};

/// The most that a weight may be, counted in the unit of `penalty`.
const HEAVIEST: i128 = 1 << 40;

pub(super) fn parse(node: &Node, text: &str, sources: &Sources, report: &mut Report) -> Option<Expression> {
    report.accept(Expression::parse(text, node.span).map_err(|fault| fault.diagnostic(sources)))
}

pub(super) fn read(model: &mut Model, tree: &Node, owners: &[Declaration], sources: &Sources, report: &mut Report) {
    let blocks = owners.iter().map(|it| (Some(it.holder), &it.path[..], it.node));
    let mut reader = Reader { parsed: FxHashMap::default(), sources, report };
    let mut weights = Vec::new();
    for (holder, path, node) in [(None, &[][..], tree)].into_iter().chain(blocks) {
        for entry in section(node, "constraints", reader.report) {
            if let Some((constraint, weight)) = reader.read(holder, path, entry) {
                model.constraints.add(constraint);
                weights.push(weight);
            }
        }
    }
    weigh(model, &weights, report);
    // After another fault the model holds stand-ins, which would only give misleading ones here.
    if report.is_clean() && model.has_expressions() {
        check_types(model, sources, report);
    }
}

struct Reader<'a> {
    /// A prototype's constraint is parsed once for all that extend it.
    parsed: FxHashMap<(Span, &'a str), Option<Expression>>,
    sources: &'a Sources,
    report: &'a mut Report,
}

impl<'a> Reader<'a> {
    fn read(&mut self, holder: Option<Holder>, path: &[&str], entry: &'a Entry) -> Option<(Constraint, Option<Fine>)> {
        let (node, report) = (&entry.value, &mut *self.report);
        if node.is_map() {
            report.keys(node, "key", &[CONSTRAINT_KEYS]);
        }
        let holds = node.get("holds").unwrap_or(node);
        let text = report.text(holds, "an expression, or a map with `holds`")?;
        let parsed = self.parsed.entry((holds.span, text)).or_insert_with(|| parse(holds, text, self.sources, report));
        let path = path.iter().copied().chain(["constraints", &entry.key]).map(String::from).collect();
        let message = node.get("message").and_then(|it| report.text(it, "text")).map(String::from);
        let weight = node.get("weight").and_then(|it| report.number(it)).map(Fine::down);
        let origin = Origin { path, span: entry.span() };
        Some((Constraint { origin, holder, holds: parsed.clone()?, weight: None, message }, weight))
    }
}

/// Refines the unit of `penalty` so that it divides these weights too, and 1 if an open value has a default.
fn weigh(model: &mut Model, weights: &[Option<Fine>], report: &mut Report) {
    let of_default = model.config.opens.iter().any(|open| open.default.is_some()).then_some(Fine::ONE);
    let before = Fine::down(model.units.penalty);
    let unit = weights.iter().chain([&of_default]).flatten().fold(before.0, |unit, weight| unit.gcd(&weight.0)).max(1);
    let mut whole = |weight: Option<i128>, origin: &Origin| {
        let weight = weight.filter(|&it| it <= HEAVIEST || unit == before.0 && it <= i64::MAX.into());
        weight.map(|it| it as i64).or_else(|| {
            report.error(origin.span, "this weight is too large beside the finest weight in the spec");
            None
        })
    };
    for rule in model.rules.iter_mut() {
        rule.weight = rule.weight.and_then(|it| whole((before.0 / unit).checked_mul(it.into()), &rule.origin));
    }
    for (constraint, weight) in model.constraints.iter_mut().zip(weights) {
        constraint.weight = weight.and_then(|it| whole(Some(it.0 / unit), &constraint.origin));
    }
    model.units.penalty = Fine(unit).number();
}

fn check_types(model: &Model, sources: &Sources, report: &mut Report) {
    let facts = Facts::new(model);
    let (checker, mut checked) = (Checker::new(&facts), FxHashSet::default());
    let mut check = |expression: &Expression, holder: Option<Holder>, purpose| {
        if checked.insert((expression.text.clone(), holder.as_ref().map(discriminant), purpose)) {
            report.accept(checker.check(expression, holder, purpose).map_err(|fault| fault.diagnostic(sources)));
        }
    };
    for it in model.constraints.iter() {
        check(&it.holds, it.holder, Purpose::Constraint { soft: it.weight.is_some() });
    }
    for goal in &model.goals {
        if let Measure::Expression(expression) = &goal.measure {
            check(expression, None, Purpose::Goal);
        }
    }
    for (holder, expression) in model.config.late() {
        check(expression, Some(holder), Purpose::Value);
    }
}
