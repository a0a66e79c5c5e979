//! Names, numbers and lists as people read them.

pub mod violations;

use std::time::Duration;

use plan_models::{MachineId, Model, Number, Replica, RoleId, show_number};

/// A user's text, with nothing in it that a terminal would act on.
pub fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    text.chars().for_each(|c| if c.is_control() { shown.extend(c.escape_default()) } else { shown.push(c) });
    shown
}

/// One word for a POSIX shell.
pub fn shell_word(text: &str) -> String {
    match !text.is_empty() && text.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_./=".contains(&c)) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

pub fn machine(model: &Model, machine: MachineId) -> String {
    plain(&model.machines[machine].name)
}

pub fn role(model: &Model, role: RoleId) -> String {
    plain(&model.roles[role].name)
}

pub fn replica(model: &Model, replica: Replica) -> String {
    format!("{}/{}", role(model, replica.role), replica.index + 1)
}

/// In decimal, with commas between the thousands.
pub fn number(value: impl Into<Number>) -> String {
    let mut text = show_number(value.into());
    let digits_begin = usize::from(text.starts_with('-'));
    let mut position = text.find('.').unwrap_or(text.len());
    while position > digits_begin + 3 {
        position -= 3;
        text.insert(position, ',');
    }
    text
}

pub fn count(count: usize) -> String {
    number(count as i128)
}

/// `1 machine`, `1,200 machines`.
pub fn counted(amount: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(amount), if amount == 1 { "" } else { "s" })
}

pub fn as_float(value: Number) -> f64 {
    *value.numer() as f64 / *value.denom() as f64
}

/// How far a value may be from the best, as a share of the larger of it and its bound, rounded up.
pub fn gap(value: Number, bound: Number) -> String {
    let (value, bound) = (as_float(value), as_float(bound));
    let share = (value - bound).abs() / value.abs().max(bound.abs()).max(f64::MIN_POSITIVE);
    format!("{:.1}%", (share * 1000.0).ceil() / 10.0)
}

/// `1h 5m`, `2m 30s`, `0.25s`.
pub fn duration(length: Duration) -> String {
    let seconds = length.as_secs();
    let rest = Number::new((length.as_millis() % 60_000) as i128, 1000);
    let parts =
        [(Number::from(i128::from(seconds / 3600)), "h"), (i128::from(seconds / 60 % 60).into(), "m"), (rest, "s")];
    let shown = parts.into_iter().filter(|&(amount, unit)| amount != Number::ZERO || (length.is_zero() && unit == "s"));
    shown.map(|(amount, unit)| format!("{}{unit}", number(amount))).collect::<Vec<_>>().join(" ")
}

/// The first `limit` items, and how many more there are.
pub fn list(items: impl IntoIterator<Item = String>, limit: usize) -> String {
    abridge(items.into_iter().map(|item| (item, 1)), limit)
}

/// Each item stands for some number of things, which count among the others if it is left out.
fn abridge(mut items: impl Iterator<Item = (String, usize)>, limit: usize) -> String {
    let shown = items.by_ref().take(limit).map(|(text, _)| text).collect::<Vec<_>>().join(", ");
    match items.map(|(_, things)| things).sum() {
        0 => shown,
        others => format!("{shown} and {} more", count(others)),
    }
}

/// Names with runs of numbers folded, as in `web-1..4, web-7`, and at most `limit` runs spelled out.
pub fn ranges(names: impl IntoIterator<Item = String>, limit: usize) -> String {
    let names: Vec<_> = names.into_iter().collect();
    let follows = |a: &String, b: &String| numbered(a).is_some_and(|(stem, n)| numbered(b) == Some((stem, n + 1)));
    let runs = names.chunk_by(follows).map(|run| match (run, run.last().and_then(|last| numbered(last))) {
        ([first, _, ..], Some((_, last))) => (format!("{first}..{last}"), run.len()),
        _ => (run[0].clone(), 1),
    });
    abridge(runs, limit)
}

/// A name's stem and the number that ends it, unless that has leading zeros.
fn numbered(name: &str) -> Option<(&str, u64)> {
    let (stem, digits) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    Some((stem, digits.parse::<u32>().ok().filter(|_| digits == "0" || !digits.starts_with('0'))?.into()))
}

pub fn machines(model: &Model, machines: impl IntoIterator<Item = MachineId>, limit: usize) -> String {
    let mut sorted = Vec::from_iter(machines);
    sorted.sort_unstable();
    sorted.dedup();
    ranges(sorted.into_iter().map(|id| machine(model, id)), limit)
}

pub fn replicas(model: &Model, replicas: impl IntoIterator<Item = Replica>, limit: usize) -> String {
    let mut sorted = Vec::from_iter(replicas);
    sorted.sort_unstable();
    ranges(sorted.into_iter().map(|one| replica(model, one)), limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_group_their_thousands() {
        let shown = [Number::from(999), Number::from(-123_456), Number::new(24_690_001, 20)].map(number);
        assert_eq!(shown, ["999", "-123,456", "1,234,500.05"]);
    }

    #[test]
    fn only_consecutive_numbers_fold() {
        let names = || ["a-1", "a-2", "a-3", "a-5", "b-6", "c08", "c09", "d", "d"].map(String::from);
        assert_eq!(ranges(names(), 9), "a-1..3, a-5, b-6, c08, c09, d, d");
        assert_eq!(ranges(names().into_iter().rev().chain(names()), 1), "d and 17 more");
    }

    #[test]
    fn durations_leave_out_empty_units() {
        assert_eq!([0, 250, 3_630_000].map(|ms| duration(Duration::from_millis(ms))), ["0s", "0.25s", "1h 30s"]);
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(plain("né\u{1b}[2J\n"), "né\\u{1b}[2J\\n");
    }
}
