//! Reads each `machines.NAME` entry on its own.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::amounts::{Amounts, Fine, Resources};
use super::values::section;
use crate::diagnostic::Report;
use crate::keys::POOL_KEYS;
use crate::limits::MAX_MACHINES;
use crate::{Diagnostic, Entry, Node, Previous, Span, Supply};

pub(super) struct PoolDraft<'a> {
    pub name: &'a str,
    pub span: Span,
    /// None for a machine that only an earlier result knows.
    pub node: Option<&'a Node>,
    /// Whether its machines are NAME-1, NAME-2 and so on.
    pub numbered: bool,
    pub count: u32,
    pub supply: Supply,
    pub usable: Amounts,
    /// Each label's values, to be dealt out in turn.
    pub labels: Vec<(&'a str, Vec<&'a str>)>,
    pub cost: Fine,
}

pub(super) fn read<'a>(
    entries: &'a [Arc<Entry>],
    resources: &mut Resources<'a>,
    report: &mut Report,
) -> Vec<PoolDraft<'a>> {
    for entry in entries {
        section(&entry.value, "resources", report).iter().for_each(|resource| resources.declare(resource));
    }
    check_costs(entries, report);
    entries.iter().map(|entry| read_pool(entry, resources, report)).collect()
}

fn read_pool<'a>(entry: &'a Entry, resources: &mut Resources<'a>, report: &mut Report) -> PoolDraft<'a> {
    let node = &entry.value;
    report.keys(node, "key", &[POOL_KEYS]);
    let (count, supply) = match node.get("count") {
        None => (1, Supply::Listed),
        Some(count) if count.text() == Some("any") => (0, Supply::Catalogue { complete: true }),
        Some(count) => (report.whole(count, 0..=MAX_MACHINES).unwrap_or(1), Supply::Listed),
    };
    let mut labels = read_labels(node, &["machine", "pool"], report);
    labels.push(("pool", vec![&entry.key]));
    PoolDraft {
        name: &entry.key,
        span: entry.key_span,
        node: Some(node),
        numbered: node.get("count").is_some(),
        count,
        supply,
        usable: read_usable(node, resources, report),
        labels,
        cost: node.get("cost").and_then(|cost| report.number(cost)).map_or(Fine::ONE, Fine::down),
    }
}

pub(super) fn read_labels<'a>(node: &'a Node, built_in: &[&str], report: &mut Report) -> Vec<(&'a str, Vec<&'a str>)> {
    let entries = section(node, "labels", report);
    let read_one = |Entry { key, key_span, value }: &'a Entry| {
        if built_in.contains(&key.as_str()) {
            report.error(*key_span, format!("the label `{key}` is built in, and cannot be set"));
            return None;
        }
        if value.items().is_empty() || value.tag != crate::Tag::None {
            report.expected(value, "at least one label value");
        }
        let values: Vec<_> = value.items().iter().filter_map(|item| report.text(item, "a label value")).collect();
        (!values.is_empty()).then_some((key.as_str(), values))
    };
    entries.iter().map(Arc::as_ref).filter_map(read_one).collect()
}

/// (resources - reserved) x overcommit
fn read_usable<'a>(node: &'a Node, resources: &mut Resources<'a>, report: &mut Report) -> Amounts {
    let mut usable = resources.read(section(node, "resources", report), Fine::down, report);
    for entry in section(node, "reserved", report) {
        for (id, reserved) in resources.read(std::slice::from_ref(entry), Fine::up, report) {
            match usable.iter_mut().find(|(other, _)| *other == id) {
                Some((_, amount)) if *amount >= reserved => amount.0 -= reserved.0,
                Some(_) => report.error(entry.span(), format!("more {} is reserved than the machine has", entry.key)),
                None => {}
            }
        }
    }
    for entry in section(node, "overcommit", report) {
        let (Some(id), Some(factor)) = (resources.find(entry, report), report.number(&entry.value)) else { continue };
        let Some((_, amount)) = usable.iter_mut().find(|(other, _)| *other == id) else { continue };
        match amount.times(factor) {
            Some(product) => *amount = Fine::down(product),
            None => report.error(entry.span(), format!("this makes the usable {} too large or too fine", entry.key)),
        }
    }
    usable
}

fn check_costs(entries: &[Arc<Entry>], report: &mut Report) {
    let Some(priced) = entries.iter().find_map(|entry| entry.value.entry("cost")) else { return };
    for entry in entries.iter().filter(|entry| entry.value.get("cost").is_none()) {
        let fault = Diagnostic::new(entry.key_span, format!("`{}` has no `cost`, though other machines do", entry.key));
        report
            .add(fault.mark(priced.span(), "one is given here").help("give every machine a cost; 0 if it is paid for"));
    }
}

/// Splits `NAME-7` into the name and the number.
pub(super) fn split_numbered(machine: &str) -> Option<(&str, u32)> {
    let (pool, digits) = machine.rsplit_once('-').filter(|(_, digits)| !digits.starts_with(['0', '+']))?;
    Some((pool, digits.parse().ok()?))
}

/// Adds the machines that ran something in the earlier result and that the spec no longer has.
pub(super) fn add_removed<'a>(pools: &mut Vec<PoolDraft<'a>>, previous: Option<&'a Previous>, resources: &Resources) {
    let Some(previous) = previous else { return };
    let counts: FxHashMap<_, _> = pools.iter().filter(|p| p.numbered).map(|pool| (pool.name, pool.count)).collect();
    let mut singles: FxHashSet<_> = pools.iter().filter(|pool| !pool.numbered).map(|pool| pool.name).collect();
    let recorded: FxHashMap<_, _> = previous.machines.iter().map(|machine| (machine.name.as_str(), machine)).collect();
    for name in previous.roles.iter().flat_map(|role| &role.machines).flatten() {
        let in_pool = split_numbered(name).is_some_and(|(pool, n)| counts.get(pool).is_some_and(|&count| n <= count));
        if in_pool || !singles.insert(name) {
            continue;
        }
        let machine = recorded.get(name.as_str());
        let labels = machine.iter().flat_map(|machine| &machine.labels).filter(|(label, _)| label != "machine");
        pools.push(PoolDraft {
            name,
            span: Span::default(),
            node: None,
            numbered: false,
            count: 1,
            supply: Supply::Listed,
            usable: machine.map(|machine| resources.recall(&machine.usable, Fine::down)).unwrap_or_default(),
            labels: labels.map(|(label, value)| (label.as_str(), vec![value.as_str()])).collect(),
            cost: Fine(0),
        });
    }
}
