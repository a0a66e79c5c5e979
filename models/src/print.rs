//! A tree as YAML text that reads back the same: `{}` on one line, and `{:#}` with a line for each key.

use std::fmt::{self, Write};

use crate::{Node, Tag, Value};

/// A list or map that is no longer than this stays on one line.
const SHORT: usize = 72;

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if out.alternate() { block(self, 0, out) } else { flow(self, out) }
    }
}

fn flow(node: &Node, out: &mut dyn Write) -> fmt::Result {
    match (node.tag, &node.value) {
        (Tag::Late, Value::Plain(text) | Value::Quoted(text)) => return quoted(&format!("${{{text}}}"), out),
        (Tag::Preferred, Value::List(pair)) => return write!(out, "{} (by default {})", pair[0], pair[1]),
        (Tag::None, _) => {}
        (tag, _) if node.text() == Some("") => return out.write_str(tag.name()),
        (tag, _) => write!(out, "{} ", tag.name())?,
    }
    match &node.value {
        Value::Plain(text) if text.is_empty() => out.write_str("null"),
        Value::Plain(text) => word(text, out),
        Value::Quoted(text) if reads_as_text(text) => word(text, out),
        Value::Quoted(text) => quoted(text, out),
        Value::List(items) => joined("[]", items, out, flow),
        Value::Map(entries) => joined("{}", entries, out, |entry, out| {
            word(&entry.key, out)?;
            out.write_str(": ")?;
            flow(&entry.value, out)
        }),
    }
}

fn joined<T>(
    brackets: &str,
    items: &[T],
    out: &mut dyn Write,
    each: fn(&T, &mut dyn Write) -> fmt::Result,
) -> fmt::Result {
    out.write_str(&brackets[..1])?;
    for (at, item) in items.iter().enumerate() {
        out.write_str(if at > 0 { ", " } else { "" })?;
        each(item, out)?;
    }
    out.write_str(&brackets[1..])
}

/// Writes whole lines.
fn block(node: &Node, indent: usize, out: &mut dyn Write) -> fmt::Result {
    let member = |value: &Node, out: &mut dyn Write| match one_line(value) {
        Some(line) => writeln!(out, " {line}"),
        None => writeln!(out).and_then(|()| block(value, indent + 2, out)),
    };
    match &node.value {
        Value::Map(entries) if node.tag == Tag::None && !entries.is_empty() => entries.iter().try_for_each(|entry| {
            write!(out, "{:indent$}", "")?;
            word(&entry.key, out)?;
            out.write_char(':')?;
            member(&entry.value, out)
        }),
        Value::List(items) if one_line(node).is_none() => {
            items.iter().try_for_each(|item| write!(out, "{:indent$}-", "").and_then(|()| member(item, out)))
        }
        _ => writeln!(out, "{node}"),
    }
}

fn one_line(node: &Node) -> Option<String> {
    let is_whole = node.tag != Tag::None || node.text().is_some();
    let is_flat = node.entries().iter().all(|entry| !entry.value.is_map()) && node.entries().len() <= SHORT / 4;
    (is_whole || is_flat).then(|| node.to_string()).filter(|line| is_whole || line.len() <= SHORT)
}

/// Whether the text would still be text without its quotes.
fn reads_as_text(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '/')
        && !matches!(&*text.to_lowercase(), "true" | "false" | "null")
}

fn word(text: &str, out: &mut dyn Write) -> fmt::Result {
    let is_safe = |c: char| c.is_alphanumeric() || "-_./+~%@= ()<>:*$".contains(c);
    let starts_well = text.starts_with(|c: char| c.is_alphanumeric() || "/._~+(".contains(c))
        || text.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
    match starts_well && text.chars().all(is_safe) && !text.ends_with([' ', ':']) && !text.contains(": ") {
        true => out.write_str(text),
        false => quoted(text, out),
    }
}

fn quoted(text: &str, out: &mut dyn Write) -> fmt::Result {
    out.write_char('"')?;
    for c in text.chars() {
        match c {
            '"' | '\\' => write!(out, "\\{c}")?,
            '\n' => out.write_str("\\n")?,
            c if c.is_control() => write!(out, "\\u{:04x}", u32::from(c))?,
            c => out.write_char(c)?,
        }
    }
    out.write_char('"')
}
