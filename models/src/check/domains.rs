//! Reads what an open value may be: `!range`, `!choose`, `!one` and `!some`.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::config::Declaration;
use super::values::section;
use crate::diagnostic::Report;
use crate::expression::{Facts, Value};
use crate::keys::{RANGE_KEYS, SOME_KEYS};
use crate::{Candidates, Diagnostic, Domain, Holder, Instance, Model, Node, Tag};

/// The widest that an end of a `!range` may be, so that sums of many stay far from overflow.
const WIDEST: i64 = 1 << 53;

/// What a reference may name, and the holders whose instances that stands for.
pub(super) struct Targets<'a> {
    facts: Facts<'a>,
    declared: IndexMap<&'a str, Vec<Holder>, FxBuildHasher>,
    extending: IndexMap<&'a str, Vec<Holder>, FxBuildHasher>,
}

impl<'a> Targets<'a> {
    pub fn new(model: &'a Model, declarations: &[Declaration<'a>], tree: &'a Node) -> Self {
        let mut targets =
            Self { facts: Facts::new(model), declared: IndexMap::default(), extending: IndexMap::default() };
        for prototype in section(tree, "prototypes", &mut Report::default()) {
            targets.extending.entry(&prototype.key).or_default();
        }
        for Declaration { holder, path, node } in declarations {
            targets.declared.entry(path[1]).or_default().push(*holder);
            for ancestor in node.get("extends").iter().flat_map(|it| it.items()).filter_map(Node::text) {
                targets.extending.entry(ancestor).or_default().push(*holder);
            }
        }
        targets
    }

    /// The domain of an open value, and its default. A default that is a reference is still a name.
    pub fn read(&self, node: &Node, report: &mut Report) -> Option<(Domain, Option<Value>)> {
        let bare = Node { tag: Tag::None, ..node.clone() };
        let domain = match (node.tag, bare.items()) {
            (Tag::Preferred, [open, default]) => return Some((self.read(open, report)?.0, Some(default.into()))),
            (Tag::Range, [least, most]) => {
                let least = report.whole(least, -WIDEST..=WIDEST)?;
                Domain::Range(least, report.whole(most, least..=WIDEST)?)
            }
            (Tag::Range, _) => return fail(node, "`!range` takes its two ends, as in `!range [100, 200]`", report),
            (Tag::Choose, _) => Domain::One(values(&bare, report)?),
            (Tag::One, _) => Domain::One(self.instances(&bare, report)?),
            _ => self.some(&bare, report)?,
        };
        Some((domain, None))
    }

    fn some(&self, node: &Node, report: &mut Report) -> Option<Domain> {
        if node.is_map() {
            report.keys(node, "key", &[SOME_KEYS, RANGE_KEYS]);
        }
        let Some(of) = node.get("of").or((!node.is_map()).then_some(node)) else {
            return fail(node, "`!some` needs `of`, as in `!some {of: database, min: 1, max: 3}`", report);
        };
        let of = if of.text().is_some() || of.tag == Tag::One {
            self.instances(&Node { tag: Tag::None, ..of.clone() }, report)?
        } else {
            values(of, report)?
        };
        let min = node.get("min").map_or(Some(0), |min| report.whole(min, 0..=u32::MAX))?;
        let max = node.get("max").map_or(Some(u32::MAX), |max| report.whole(max, min..=u32::MAX))?;
        Some(Domain::Some { of, min, max })
    }

    /// The instances of a name. Several names come from composing references, and leave what all of them share.
    fn instances(&self, node: &Node, report: &mut Report) -> Option<Candidates> {
        let (mut shared, mut only) = (None::<Vec<Holder>>, IndexSet::<Instance>::new());
        for name in node.items() {
            let instance = name.text().and_then(|name| self.instance(name));
            only.extend(instance);
            let holders = instance.map(|it| vec![self.facts.holder(it)]).or_else(|| self.holders(name, report))?;
            shared.get_or_insert_with(|| holders.clone()).retain(|holder| holders.contains(holder));
        }
        match shared.filter(|holders| !holders.is_empty() && only.len() < 2) {
            Some(holders) => Some(only.pop().map_or(Candidates::Instances(holders), Candidates::Instance)),
            None => fail(node, "there is nothing for this to refer to", report),
        }
    }

    fn instance(&self, name: &str) -> Option<Instance> {
        let is_possible = |instance: &Instance| match instance {
            Instance::Replica(it) => it.index < self.facts.model.roles[it.role].replicas.max,
            _ => true,
        };
        self.facts.named(name).filter(is_possible).filter(|_| !self.declared.contains_key(name))
    }

    fn holders(&self, node: &Node, report: &mut Report) -> Option<Vec<Holder>> {
        let name = report.text(node, "the name of a role, a pool, an object or a prototype")?;
        match (self.declared.get(name), self.extending.get(name)) {
            (None, None) => {
                let known = self.declared.keys().chain(self.extending.keys()).copied();
                report.unknown(node.span, "role, pool, object or prototype", name, known);
                None
            }
            (Some(declared), _) if declared.len() > 1 => {
                let fault =
                    Diagnostic::new(node.span, format!("`{name}` names more than one of a role, a pool and an object"));
                report.add(fault.help("rename one of them"));
                None
            }
            (declared, extending) => {
                let all: IndexSet<Holder> = declared.into_iter().chain(extending).flatten().copied().collect();
                Some(all.into_iter().collect())
            }
        }
    }
}

fn values(node: &Node, report: &mut Report) -> Option<Candidates> {
    let crate::Value::List(items) = &node.value else {
        report.expected(node, "a list of values, as in `[primary, standby]`");
        return None;
    };
    if let Some(item) = items.iter().find(|item| item.tag != Tag::None) {
        return fail(item, "the values to choose from must be constant", report);
    }
    if items.is_empty() {
        return fail(node, "there is nothing to choose from", report);
    }
    let distinct: IndexSet<Value> = items.iter().map(Value::from).collect();
    Some(Candidates::Values(distinct.into_iter().collect()))
}

fn fail<T>(node: &Node, message: &str, report: &mut Report) -> Option<T> {
    report.error(node.span, message);
    None
}
