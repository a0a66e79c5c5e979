//! Reads `objects`, `vars` and every `config`.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::constraints::parse;
use super::domains::Targets;
use super::pools::PoolDraft;
use super::roles::RoleDraft;
use super::values::section;
use crate::diagnostic::Report;
use crate::expression::{Facts, Text, Value};
use crate::keys::OBJECT_KEYS;
use crate::limits::MAX_MACHINES;
use crate::{
    Config, Diagnostic, Holder, Instance, Model, Node, Object, Open, Origin, Setting, Settings, Sources, Span, Tag,
};

/// The block that declares a pool, a role or an object.
pub(super) struct Declaration<'a> {
    pub holder: Holder,
    /// Such as `["roles", "db"]`.
    pub path: [&'a str; 2],
    pub node: &'a Node,
}

pub(super) fn read<'a>(
    model: &mut Model,
    tree: &'a Node,
    pools: &[PoolDraft<'a>],
    roles: &[RoleDraft<'a>],
    sources: &Sources,
    report: &mut Report,
) -> Vec<Declaration<'a>> {
    let declare = |holder, path, node: Option<_>| Some(Declaration { holder, path, node: node? });
    let pools =
        pools.iter().zip(model.pools.ids()).map(|(it, id)| declare(Holder::Pool(id), ["machines", it.name], it.node));
    let placed =
        roles.iter().zip(model.roles.ids()).map(|(it, id)| declare(Holder::Role(id), ["roles", it.name], it.node));
    let mut declarations: Vec<_> = pools.chain(placed).flatten().collect();
    declarations.extend(read_objects(model, tree, report));
    check_names(model, report);
    for config in roles[model.roles.len()..].iter().filter_map(|role| role.get("config")) {
        if !is_constant(config, &mut FxHashSet::default()) {
            report.error(
                config.span,
                "a role with `replicas: each` takes no part in solving, so its config must be constant",
            );
        }
    }
    if let Some(vars) = tree.get("vars").filter(|vars| !report.map(vars).is_empty()) {
        model.vars = Settings::constant(vars);
    }
    let targets = Targets::new(model, &declarations, tree);
    let mut reader = Reader {
        config: Config::default(),
        targets,
        constant: FxHashSet::default(),
        inherited: FxHashMap::default(),
        sources,
        report,
    };
    declarations.iter().for_each(|declaration| reader.read(declaration));
    let Reader { config, .. } = reader;
    model.config = config;
    declarations
}

fn read_objects<'a>(model: &mut Model, tree: &'a Node, report: &mut Report) -> Vec<Declaration<'a>> {
    let (mut declarations, mut total) = (Vec::new(), 0);
    for entry in section(tree, "objects", report) {
        report.keys(&entry.value, "key", &[OBJECT_KEYS]);
        let count = entry.value.get("count").and_then(|count| report.whole(count, 0..=MAX_MACHINES));
        total += count.unwrap_or(1);
        if total > MAX_MACHINES {
            report.error(
                entry.key_span,
                format!("`{}` takes the spec past the limit of {MAX_MACHINES} objects", entry.key),
            );
            break;
        }
        let id = model.objects.add(Object { name: entry.key.to_string(), span: entry.key_span, count });
        declarations.push(Declaration {
            holder: Holder::Object(id),
            path: ["objects", &entry.key],
            node: &entry.value,
        });
    }
    declarations
}

/// A result lists config by name, so no two instances may share one.
fn check_names(model: &Model, report: &mut Report) {
    if model.objects.is_empty() {
        return;
    }
    let facts = Facts::new(model);
    for (id, object) in model.objects.entries() {
        let clash = facts.instances(Holder::Object(id)).into_iter().find_map(|instance| {
            let name = facts.name_of(instance);
            let span = match facts.named(&name).filter(|&other| other != instance)? {
                Instance::Machine(machine) => model.pool_of(machine).span,
                Instance::Replica(replica) => model.roles[replica.role].span,
                Instance::Object(other, _) => model.objects[other].span,
            };
            Some((name, span))
        });
        if let Some((name, span)) = clash {
            let fault = Diagnostic::new(object.span, format!("two things are named `{name}`"));
            report.add(fault.mark(span, "the other comes from here").help("a result lists their config by name"));
        }
    }
}

/// Whether nothing in `node` is open or waits for the solved plan. Prototypes share their maps, so those that are
/// `known` to be constant are not searched again.
fn is_constant(node: &Node, known: &mut FxHashSet<usize>) -> bool {
    match &node.value {
        _ if node.tag.is_open() || node.tag == Tag::Late => false,
        crate::Value::List(items) => items.iter().all(|item| is_constant(item, known)),
        crate::Value::Map(entries) => {
            let address = Arc::as_ptr(entries).addr();
            known.contains(&address) || entries.iter().all(|it| is_constant(&it.value, known)) && known.insert(address)
        }
        _ => true,
    }
}

struct Reader<'a> {
    config: Config,
    targets: Targets<'a>,
    constant: FxHashSet<usize>,
    /// Entries that many configs inherit, by their address, so that each is converted once.
    inherited: FxHashMap<usize, (Text, Value)>,
    sources: &'a Sources,
    report: &'a mut Report,
}

impl Reader<'_> {
    fn read(&mut self, owner: &Declaration) {
        let Some(node) = owner.node.get("config").filter(|config| !self.report.map(config).is_empty()) else { return };
        let settings = match is_constant(node, &mut self.constant) {
            true => Settings::constant(node),
            false => self.setting(owner, node, node.span, &mut Vec::new()).into(),
        };
        self.config.of.insert(owner.holder, settings);
    }

    fn value(&mut self, node: &Node) -> Value {
        if !node.is_map() {
            return node.into();
        }
        let entries = node.entries().iter().map(|entry| {
            let address = Arc::as_ptr(entry).addr();
            self.inherited.get(&address).cloned().unwrap_or_else(|| {
                let pair = (entry.key.as_str().into(), self.value(&entry.value));
                self.inherited.extend((Arc::strong_count(entry) > 2).then(|| (address, pair.clone())));
                pair
            })
        });
        Value::Map(Arc::new(entries.collect()))
    }

    fn setting(&mut self, owner: &Declaration, node: &Node, span: Span, path: &mut Vec<Text>) -> Setting {
        if is_constant(node, &mut self.constant) {
            return Setting::Fixed(self.value(node));
        }
        if node.tag == Tag::Late {
            let expression = parse(node, node.text().unwrap_or_default(), self.sources, self.report);
            return expression.map_or(Setting::Fixed(Value::Null), Setting::Late);
        }
        if node.tag.is_open() {
            let Some((domain, default)) = self.targets.read(node, self.report) else {
                return Setting::Fixed(Value::Null);
            };
            let keys = owner.path.into_iter().chain(["config"]).chain(path.iter().map(|key| &**key));
            let origin = Origin { path: keys.map(String::from).collect(), span };
            return Setting::Open(self.config.opens.add(Open {
                origin,
                holder: owner.holder,
                path: path.clone(),
                domain,
                default,
            }));
        }
        let mut inner = |key: &Text, node, span| {
            path.push(key.clone());
            let setting = self.setting(owner, node, span, path);
            path.pop();
            setting
        };
        if !node.is_map() {
            return Setting::List(
                node.items().iter().enumerate().map(|(at, it)| inner(&at.to_string().into(), it, it.span)).collect(),
            );
        }
        let entries = node.entries().iter().map(|entry| (Text::from(entry.key.as_str()), entry));
        let block = entries.map(|(key, entry)| (key.clone(), inner(&key, &entry.value, entry.span()))).collect();
        Setting::Block(self.config.blocks.add(block))
    }
}
