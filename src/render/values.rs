//! The values of expressions, and those that a plan has picked.

use plan_models::expression::{Value, World};
use plan_models::{Model, Placement};

use super::Detail;
use super::style::{ASIDE, HEADING, paint};
use super::table::Table;
use crate::words::{counted, plain};

/// A value without handles, with a line for each item of a list or a map.
pub fn answer(value: &Value) -> String {
    match value {
        Value::List(items) => items.iter().map(|item| inline(item) + "\n").collect(),
        Value::Map(map) => map.iter().map(|(key, item)| format!("{}: {}\n", plain(key), inline(item))).collect(),
        _ => inline(value) + "\n",
    }
}

fn inline(value: &Value) -> String {
    match value {
        Value::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(inline)).join(", ")),
        Value::Map(map) => {
            format!(
                "{{{}}}",
                Vec::from_iter(map.iter().map(|(key, it)| format!("{}: {}", plain(key), inline(it)))).join(", ")
            )
        }
        _ => plain(&value.to_string()),
    }
}

/// A row for each instance that has open values. Those that have changed come first.
pub(super) fn choices(model: &Model, placement: &Placement, detail: Detail) -> String {
    if placement.choices.is_empty() {
        return String::new();
    }
    let world = World::new(model, placement);
    let shown = |value: &Value| inline(&world.plain(value).unwrap_or_default());
    let all = Vec::from_iter(&placement.choices);
    let mut rows: Vec<_> = all.chunk_by(|a, b| a.0.0 == b.0.0).collect();
    let was =
        |&(&(instance, open), now): &(&_, &Value)| model.config.earlier_choice(instance, open).filter(|it| *it != now);
    rows.sort_by_key(|row| row.iter().all(|choice| was(choice).is_none()));
    let (mut table, limit) = (Table::default(), detail.limit(12));
    table.line(paint(HEADING, "Values"));
    for row in rows.iter().take(limit) {
        let cells = row.iter().map(|choice| {
            let key = plain(&model.config.opens[choice.0.1].path.join("."));
            let before = was(choice).map(|it| paint(ASIDE, format!(" (was {})", shown(it))));
            format!("{key}: {}{}", shown(choice.1), before.unwrap_or_default())
        });
        table.row([plain(&world.facts.name_of(row[0].0.0))].into_iter().chain(cells));
    }
    if rows.len() > limit {
        table.row([paint(ASIDE, format!("and {}; --all lists them", counted(rows.len() - limit, "other")))]);
    }
    table.to_string()
}
