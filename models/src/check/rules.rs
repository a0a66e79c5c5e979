//! Reads rules, hard and soft, in roles and under `rules`.

use std::sync::Arc;

use super::amounts::{Fine, Scale};
use super::roles::RoleDraft;
use super::selector::Picker;
use super::spread;
use super::values::section;
use crate::diagnostic::Report;
use crate::keys::{self, NAMED_RULE_KEYS, RULE_KEYS, WEIGHT};
use crate::limits::MAX_REPLICAS;
use crate::{
    Availability, Diagnostic, Entry, LabelId, MachineSet, Model, Node, Origin, RoleSet, Rule, RuleId, RuleKind, Scope,
    Span, Text, Value,
};

pub(super) fn read(
    model: &mut Model,
    tree: &Node,
    drafts: &[RoleDraft],
    machines: &mut Picker<MachineSet>,
    roles: &mut Picker<RoleSet>,
    report: &mut Report,
) {
    let placed = model.roles.len();
    let mut reader = Reader { model, machines, roles, report, weights: Vec::new(), spreads: Vec::new() };
    (0..).zip(&drafts[..placed]).for_each(|(id, draft)| reader.role(id, draft));
    section(tree, "rules", reader.report).iter().for_each(|entry| reader.named(entry));
    let Reader { weights, spreads, .. } = reader;
    weigh(model, &weights);
    spread::find_domains(model, &spreads);
}

/// A map that holds rules: a role, one item of its `prefer`, or `rules.NAME`.
struct Block<'a> {
    path: &'a [&'a str],
    node: &'a Node,
    roles: &'a RoleSet,
    weight: Option<Fine>,
}

struct Reader<'a> {
    model: &'a mut Model,
    machines: &'a mut Picker<MachineSet>,
    roles: &'a mut Picker<RoleSet>,
    report: &'a mut Report,
    weights: Vec<(RuleId, Fine)>,
    /// Each `spread` and its `over`. Their domains depend on all `where` rules, so they are found last.
    spreads: Vec<(RuleId, Option<MachineSet>)>,
}

impl Reader<'_> {
    fn role(&mut self, id: u32, draft: &RoleDraft) {
        let is_rule = |entry: &Arc<Entry>| entry.key == "prefer" || keys::has(RULE_KEYS, &entry.key);
        let Some(node) = draft.node.filter(|node| node.entries().iter().any(is_rule)) else { return };
        let roles = &self.roles.intern(vec![id]);
        self.block(&Block { path: &["roles", draft.name], node, roles, weight: None });
        let Some(prefer) = node.get("prefer") else { return };
        for (index, node) in prefer.items().iter().enumerate() {
            self.report.keys(node, "key", &[RULE_KEYS, &[WEIGHT]]);
            let path = ["roles", draft.name, "prefer", &index.to_string()];
            let path = if matches!(prefer.value, Value::List(_)) { &path[..] } else { &path[..3] };
            let weight = Some(self.weight(node).unwrap_or(Fine::ONE));
            self.block(&Block { path, node, roles, weight });
        }
    }

    fn named(&mut self, Entry { key, key_span, value: node }: &Entry) {
        self.report.keys(node, "key", &[RULE_KEYS, NAMED_RULE_KEYS]);
        let Some(selector) = node.get("roles") else {
            let fault = Diagnostic::new(*key_span, format!("the rule `{key}` does not say which `roles` it is about"));
            return self.report.add(fault.help("for all of them, write roles: \"*\""));
        };
        let roles = &self.roles.pick(selector, self.report);
        let block = Block { path: &["rules", key], node, roles, weight: self.weight(node) };
        self.block(&block);
        let Some(entry) = node.entry("min_available") else { return };
        if let Some(floor) = self.report.floor(&entry.value) {
            let origin = origin(&block, &["min_available"], entry.span());
            self.model.availability.push(Availability { origin, roles: roles.clone(), floor });
        }
    }

    fn weight(&mut self, node: &Node) -> Option<Fine> {
        node.get("weight").and_then(|weight| self.report.number(weight)).map(Fine::down)
    }

    fn block(&mut self, block: &Block) {
        for entry in block.node.entries() {
            match entry.key.as_str() {
                "where" => {
                    let machines = self.machines.pick(&entry.value, self.report);
                    self.add(block, &["where"], entry.span(), RuleKind::Where(machines));
                }
                "within" => self.bare_scope(block, entry, |scope| RuleKind::Within { scope }),
                "spread" if !entry.value.is_map() => self.bare_scope(block, entry, |scope| spread_kind(scope, 1)),
                "max_per" | "apart" | "near" | "spread" | "across" => self.scopes(block, entry),
                "beside" => self.qualifier(block, entry, "max_per"),
                "over" => self.qualifier(block, entry, "spread"),
                _ => {}
            }
        }
    }

    fn qualifier(&mut self, block: &Block, entry: &Entry, rule: &str) {
        if block.node.get(rule).is_none() {
            self.report.error(entry.key_span, format!("`{}` means nothing without a `{rule}` next to it", entry.key));
        }
    }

    fn bare_scope(&mut self, block: &Block, entry: &Entry, kind: fn(Scope) -> RuleKind) {
        let name = self.report.text(&entry.value, "a scope: `machine` or a label");
        if let Some(scope) = name.and_then(|name| self.scope(name, entry.value.span)) {
            self.add(block, &[&entry.key], entry.span(), kind(scope));
        }
    }

    fn scopes(&mut self, block: &Block, rule: &Entry) {
        if !rule.value.is_map() {
            let example = if matches!(&*rule.key, "apart" | "near") { "{machine: [db]}" } else { "{zone: 2}" };
            return self.report.expected(&rule.value, &format!("a map of scopes, such as {example}"));
        }
        for entry in self.report.map(&rule.value) {
            let scope = self.scope(&entry.key, entry.key_span).unwrap_or(Scope::Machine);
            let arguments = if rule.key == "near" { entry.value.items() } else { std::slice::from_ref(&entry.value) };
            for argument in arguments {
                if let Some(kind) = self.kind(block, &rule.key, scope, argument) {
                    self.add(block, &[&rule.key, &entry.key], entry.span(), kind);
                }
            }
        }
    }

    fn kind(&mut self, block: &Block, key: &str, scope: Scope, argument: &Node) -> Option<RuleKind> {
        let (roles, report) = (&mut *self.roles, &mut *self.report);
        Some(match key {
            "apart" => RuleKind::Limit { scope, most: 0, beside: Some(roles.pick(argument, report)) },
            "near" => RuleKind::Near { scope, others: roles.pick(argument, report) },
            "spread" => spread_kind(scope, report.whole(argument, 0..=MAX_REPLICAS)?),
            "across" => RuleKind::Across { scope, least: report.whole(argument, 0..=MAX_REPLICAS)? },
            _ => {
                let beside = block.node.get("beside").map(|beside| roles.pick(beside, report));
                RuleKind::Limit { scope, most: report.whole(argument, 0..=MAX_REPLICAS)?, beside }
            }
        })
    }

    fn scope(&mut self, name: &str, span: Span) -> Option<Scope> {
        let labels = &self.machines.labels;
        let Some(position) = labels.get_index_of(name) else {
            self.report.unknown(span, "scope", name, labels.keys().map(Text::as_str));
            return None;
        };
        // The index has `machine` first, and then the model's labels.
        Some(position.checked_sub(1).map_or(Scope::Machine, |label| Scope::Label(LabelId::from(label))))
    }

    fn add(&mut self, block: &Block, keys: &[&str], span: Span, kind: RuleKind) {
        let id = RuleId::from(self.model.rules.len());
        if matches!(kind, RuleKind::Spread { .. }) {
            self.spreads.push((id, block.node.get("over").map(|over| self.machines.pick(over, self.report))));
        }
        self.weights.extend(block.weight.map(|weight| (id, weight)));
        self.model.rules.add(Rule {
            origin: origin(block, keys, span),
            roles: block.roles.clone(),
            kind,
            weight: None,
        });
    }
}

fn origin(block: &Block, keys: &[&str], span: Span) -> Origin {
    Origin { path: block.path.iter().chain(keys).map(|&key| key.into()).collect(), span }
}

fn spread_kind(scope: Scope, skew: u32) -> RuleKind {
    RuleKind::Spread { scope, skew, domains: Arc::default(), over: false }
}

fn weigh(model: &mut Model, weights: &[(RuleId, Fine)]) {
    let replicas: f64 = model.roles.iter().map(|role| f64::from(role.replicas.max)).sum();
    let mut scale = Scale::default();
    for &(id, weight) in weights {
        let domains_short = if let RuleKind::Across { least, .. } = model.rules[id].kind { least } else { 0 };
        scale.note(weight, replicas + f64::from(domains_short));
    }
    let scale = scale.settle();
    model.units.penalty = scale.unit();
    weights.iter().for_each(|&(id, weight)| model.rules[id].weight = Some(scale.up(weight)));
}
