//! What a change of spec touches. A change that many machines share is told once.

use std::cmp::Reverse;

use indexmap::IndexMap;
use plan_models::show_path;
use serde_json::Value;

use super::Detail;
use super::style::{ASIDE, BAD, CAUTION, GOOD, HEADING, paint};
use super::table::Table;
use crate::impact::{Fate, Impact, ReplicaChange, ValueChange};
use crate::words::{count, counted, plain, ranges};

const BRIEF_ROWS: usize = 40;
const BRIEF_NAMES: usize = 6;
const BRIEF_CHARACTERS: usize = 60;

pub fn text(impact: &Impact, detail: Detail) -> String {
    if impact.machines.is_empty() && impact.replicas.is_empty() {
        return format!("No profile changes, and no replica moves, on {}.\n", counted(impact.unchanged, "machine"));
    }
    [summary(impact), profiles(impact, detail), replicas(&impact.replicas, detail)].concat()
}

fn summary(impact: &Impact) -> String {
    let machines = |fate| impact.machines.iter().filter(|machine| machine.change == fate).count();
    let replicas = |ends| impact.replicas.iter().filter(|it| (it.from.is_some(), it.to.is_some()) == ends).count();
    let tally = |parts: &[(usize, &str)]| {
        let told =
            parts.iter().filter(|(amount, _)| *amount > 0).map(|&(amount, what)| format!("{} {what}", count(amount)));
        Some(Vec::from_iter(told).join(", ")).filter(|text| !text.is_empty()).unwrap_or("none moved".into())
    };
    let profiles = [
        (machines(Fate::Changed), "changed"),
        (machines(Fate::Added), "added"),
        (machines(Fate::Removed), "removed"),
        (impact.unchanged, "as before"),
    ];
    let moves =
        [(replicas((true, true)), "moved"), (replicas((false, true)), "started"), (replicas((true, false)), "retired")];
    format!("Profiles: {}.\nReplicas: {}.\n", tally(&profiles), tally(&moves))
}

fn profiles(impact: &Impact, detail: Detail) -> String {
    let names = |machines: &[&str]| ranges(machines.iter().map(|name| plain(name)), detail.limit(BRIEF_NAMES));
    let mut lines = Vec::new();
    for (fate, sign) in [(Fate::Added, paint(GOOD, "+")), (Fate::Removed, paint(BAD, "-"))] {
        let machines =
            Vec::from_iter(impact.machines.iter().filter(|it| it.change == fate).map(|it| it.machine.as_str()));
        lines.extend((!machines.is_empty()).then(|| format!("  {sign} {}\n", names(&machines))));
    }
    let mut shared = IndexMap::<&ValueChange, Vec<&str>>::new();
    for machine in &impact.machines {
        // A replica that comes or goes is told under its own heading.
        let is_relocation =
            |it: &ValueChange| it.path.len() == 2 && it.path[0] == "replicas" && it.path[1].contains('/');
        machine
            .values
            .iter()
            .filter(|it| !is_relocation(it))
            .for_each(|it| shared.entry(it).or_default().push(&machine.machine));
    }
    shared.sort_by_key(|_, machines| Reverse(machines.len()));
    for (change, machines) in shared.iter().take(detail.limit(BRIEF_ROWS)) {
        let place =
            if machines.len() > 1 { format!("{}: ", counted(machines.len(), "machine")) } else { String::new() };
        lines.push(format!(
            "  {}\n      {}\n",
            value(change, detail),
            paint(ASIDE, format!("on {place}{}", names(machines)))
        ));
    }
    lines.push(more(shared.len(), detail));
    Some(lines.concat())
        .filter(|text| !text.is_empty())
        .map(|text| format!("\n{}\n{text}", paint(HEADING, "Profiles")))
        .unwrap_or_default()
}

fn value(ValueChange { path, old, new }: &ValueChange, detail: Detail) -> String {
    let shown = |value: &Value| {
        let text = plain(&value.to_string());
        text.char_indices()
            .nth(detail.limit(BRIEF_CHARACTERS))
            .map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
    };
    let sign = match (old, new) {
        (None, _) => paint(GOOD, "+"),
        (_, None) => paint(BAD, "-"),
        _ => paint(CAUTION, "~"),
    };
    format!("{sign} {}: {}", plain(&show_path(path)), Vec::from_iter(old.iter().chain(new).map(shown)).join(" → "))
}

fn replicas(changes: &[ReplicaChange], detail: Detail) -> String {
    if changes.is_empty() {
        return String::new();
    }
    let mut table = Table::default();
    for ReplicaChange { role, replica, from, to } in changes.iter().take(detail.limit(BRIEF_ROWS)) {
        let action = match (from, to) {
            (None, _) => paint(GOOD, "+ start"),
            (_, None) => paint(BAD, "- retire"),
            _ => paint(CAUTION, "~ move"),
        };
        let machines = Vec::from_iter(from.iter().chain(to).map(|name| plain(name))).join(" → ");
        table.row([action, format!("{}/{replica}", plain(role)), machines]);
    }
    format!("\n{}\n{table}{}", paint(HEADING, "Replicas"), more(changes.len(), detail))
}

fn more(total: usize, detail: Detail) -> String {
    match total.saturating_sub(detail.limit(BRIEF_ROWS)) {
        0 => String::new(),
        left => format!("  … and {} more; --all lists them.\n", count(left)),
    }
}
