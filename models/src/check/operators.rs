//! Reads `operators`, in a spec and in a machine's profile.

use rustc_hash::FxHashSet;

use super::actions::{DEFAULT_TIMEOUT, command, wait};
use super::pools::PoolDraft;
use super::roles::RoleDraft;
use super::values::section;
use crate::diagnostic::Report;
use crate::keys::{EXTENDS, OPERATOR_KEYS, OPERATOR_ROLE};
use crate::{DeclaredOperators, Diagnostic, Entry, Fact, Inverse, Node, Operator, Operators, PoolId, Span};

const MOST_STEPS: u32 = 1_000_000;

pub(super) fn read(tree: &Node, pools: &[PoolDraft], roles: &[RoleDraft], report: &mut Report) -> DeclaredOperators {
    let mut reader = Reader { report, names: FxHashSet::default(), mentions: Vec::new() };
    let mut declared = DeclaredOperators { everywhere: reader.block(tree, &[], None), ..Default::default() };
    for (id, pool) in pools.iter().enumerate() {
        let own = pool.node.map(|node| reader.block(node, &["machines", pool.name], None));
        declared.pools.extend(own.filter(|own| !own.is_empty()).map(|own| (PoolId::from(id), own.into())));
    }
    for role in roles {
        let own = role.node.map(|node| reader.block(node, &["roles", role.name], Some(role.name)));
        declared.roles.extend(own.filter(|own| !own.is_empty()).map(|own| (role.name.into(), own.into())));
    }
    reader.check_mentions();
    declared
}

/// In a profile an operator also says which role it came with.
pub(crate) fn of_profile(profile: &Node, report: &mut Report) -> Operators {
    let mut reader = Reader { report, names: FxHashSet::default(), mentions: Vec::new() };
    let read = section(profile, "operators", reader.report).iter().map(|entry| {
        reader.report.keys(&entry.value, "key", &[OPERATOR_KEYS, &[OPERATOR_ROLE]]);
        reader.operator(entry, &[], entry.value.get("role").and_then(Node::text))
    });
    let operators: Vec<_> = read.collect();
    reader.check_mentions();
    Operators::gather(&Vec::from_iter(&operators))
}

struct Reader<'a, 'r> {
    report: &'r mut Report,
    names: FxHashSet<&'a str>,
    /// The names under each `after`.
    mentions: Vec<(&'a str, Span)>,
}

impl<'a> Reader<'a, '_> {
    fn block(&mut self, owner: &'a Node, path: &[&str], role: Option<&str>) -> Vec<Operator> {
        let read = section(owner, "operators", self.report).iter().map(|entry| {
            self.report.keys(&entry.value, "key", &[OPERATOR_KEYS, &[EXTENDS]]);
            self.operator(entry, path, role)
        });
        read.collect()
    }

    fn operator(&mut self, entry: &'a Entry, owner: &[&str], role: Option<&str>) -> Operator {
        let (node, report) = (&entry.value, &mut *self.report);
        self.names.insert(&entry.key);
        let earlier = node.get("after").filter(|after| !after.is_null()).map(Node::items).unwrap_or_default();
        let earlier = earlier.iter().filter_map(|item| Some((report.text(item, "an operator's name")?, item.span)));
        let earlier: Vec<_> = earlier.collect();
        self.mentions.extend(&earlier);
        Operator {
            name: entry.key.to_string(),
            path: owner.iter().chain(&["operators", &entry.key]).map(|&key| key.into()).collect(),
            span: entry.key_span,
            role: role.map(String::from),
            check: node.get("check").and_then(|it| command(it, report)),
            fix: node.get("fix").and_then(|it| command(it, report)),
            steps: node.get("steps").and_then(|it| report.whole(it, 1..=MOST_STEPS)).unwrap_or(1),
            timeout: wait(node, "timeout", report).unwrap_or(DEFAULT_TIMEOUT),
            after: earlier.iter().map(|&(name, _)| name.into()).collect(),
            requires: facts(node, "requires", report),
            ensures: facts(node, "ensures", report),
            inverse: inverse(entry, report),
        }
    }

    fn check_mentions(self) {
        for (name, span) in self.mentions.iter().filter(|(name, _)| !self.names.contains(name)) {
            self.report.unknown(*span, "operator", name, self.names.iter().copied());
        }
    }
}

fn facts(operator: &Node, key: &str, report: &mut Report) -> Vec<Fact> {
    let read = section(operator, key, report).iter().map(|entry| {
        if entry.value.items().is_empty() {
            report.expected(&entry.value, "at least one value");
        }
        let values = entry.value.items().iter().filter_map(|item| report.text(item, "a value").map(String::from));
        Fact { name: entry.key.to_string(), values: values.collect(), span: entry.span() }
    });
    let mut facts: Vec<_> = read.collect();
    facts.sort_by(|a, b| a.name.cmp(&b.name));
    facts
}

fn inverse(entry: &Entry, report: &mut Report) -> Inverse {
    let kinds = [("absolute", false), ("relative", true)];
    let relative = entry.value.get("change").map_or(Some(false), |it| report.choice(it, "kind of change", &kinds));
    let [undo, save, restore] = ["undo", "save", "restore"].map(|key| command(entry.value.get(key)?, report));
    let fault = match (relative, undo, save, restore) {
        (None, ..) | (Some(false), None, None, None) => return Inverse::None,
        (Some(false), None, Some(save), Some(restore)) => return Inverse::Saved { save, restore },
        (Some(true), Some(undo), None, None) => return Inverse::Relative { undo },
        (Some(false), Some(_), ..) => "has an `undo`, but an absolute change has no inverse",
        (Some(false), ..) => "needs both `save` and `restore`, or neither",
        (Some(true), None, ..) => "is a relative change without an `undo`",
        (Some(true), ..) => "is a relative change, which has nothing to save or restore",
    };
    let help = "`change: relative` goes with `undo`; `change: absolute`, the default, with `save` and `restore`";
    report.add(Diagnostic::new(entry.key_span, format!("`{}` {fault}", entry.key)).help(help));
    Inverse::None
}
