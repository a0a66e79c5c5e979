//! Writes YAML for people to read: blocks outside, one line for each small map, and comments.
//!
//! Text is quoted unless YAML 1.1 and 1.2 both read it back as the same text.

use std::fmt::{self, Display, Write};

#[derive(Clone, Debug, PartialEq)]
pub enum Yaml {
    Text(String),
    /// Written as it is: a number, `null`, or a tagged value.
    Raw(String),
    List(Vec<Yaml>),
    /// A map on one line.
    Line(Vec<(String, Yaml)>),
    /// A map with a line for each key.
    Block(Vec<(String, Yaml)>),
}

impl Yaml {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn raw(value: impl Display) -> Self {
        Self::Raw(value.to_string())
    }

    pub fn line<K: Into<String>>(entries: impl IntoIterator<Item = (K, Yaml)>) -> Self {
        Self::Line(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    pub fn block<K: Into<String>>(entries: impl IntoIterator<Item = (K, Yaml)>) -> Self {
        Self::Block(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// A list, or its only item.
    pub fn one_or_list(items: impl IntoIterator<Item = Yaml>) -> Self {
        match <[Yaml; 1]>::try_from(Vec::from_iter(items)) {
            Ok([only]) => only,
            Err(items) => Self::List(items),
        }
    }

    /// Whether it is a list or map with nothing in it.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Text(_) | Self::Raw(_) => false,
            Self::List(items) => items.is_empty(),
            Self::Line(entries) | Self::Block(entries) => entries.is_empty(),
        }
    }

    fn write_line(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(text) => out.write_str(&scalar(text)),
            Self::Raw(raw) => out.write_str(raw),
            Self::List(items) => {
                out.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    out.write_str(if index == 0 { "" } else { ", " })?;
                    item.write_line(out)?;
                }
                out.write_char(']')
            }
            Self::Line(entries) | Self::Block(entries) => {
                out.write_char('{')?;
                for (index, (key, value)) in entries.iter().enumerate() {
                    out.write_str(if index == 0 { "" } else { ", " })?;
                    write_key(key, format_args!(" "), out)?;
                    out.write_str(": ")?;
                    value.write_line(out)?;
                }
                out.write_char('}')
            }
        }
    }

    fn write_block(&self, indent: usize, out: &mut fmt::Formatter) -> fmt::Result {
        let entries = match self {
            Self::Block(entries) if !entries.is_empty() => entries,
            _ => return self.write_line(out).and_then(|()| out.write_char('\n')),
        };
        for (index, (key, value)) in entries.iter().enumerate() {
            write!(out, "{}{:indent$}", if indent == 0 && index > 0 { "\n" } else { "" }, "")?;
            write_key(key, format_args!("\n{:indent$}", ""), out)?;
            out.write_str(if matches!(value, Self::Block(inner) if !inner.is_empty()) { ":\n" } else { ": " })?;
            value.write_block(indent + 2, out)?;
        }
        Ok(())
    }
}

impl Display for Yaml {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write_block(0, out)
    }
}

/// YAML looks only 1,024 characters ahead for a key's colon. A longer key needs a `?` before it, and `gap` after it.
fn write_key(key: &str, gap: fmt::Arguments, out: &mut fmt::Formatter) -> fmt::Result {
    let key = scalar(key);
    if key.len() < 1024 { out.write_str(&key) } else { write!(out, "? {key}{gap}") }
}

fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_./@+=".contains(&c))
        && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text));
    if is_plain { text.into() } else { quoted(text) }
}

/// `text` in double quotes.
pub fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            _ if is_unprintable(c) => out.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => out.push(c),
        }
    }
    out + "\""
}

/// `text` as one line of comment, in YAML or a shell script.
pub fn comment(text: &str) -> String {
    format!("{}\n", format!("# {}", text.replace(is_unprintable, " ")).trim_end())
}

fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use plan_models::Model;

    use super::*;

    #[test]
    fn keys_of_any_length_are_read_back() {
        for length in [1023, 1024, 1025, 5000] {
            let name = "r".repeat(length);
            let machine = Yaml::block([("resources", Yaml::line([(&name, Yaml::raw(2))]))]);
            let role = Yaml::block([("needs", Yaml::block([(&name, Yaml::raw(1))]))]);
            let spec =
                Yaml::block([("machines", Yaml::block([("m", machine)])), ("roles", Yaml::block([(&name, role)]))]);
            let model = Model::from_yaml(&spec.to_string()).unwrap();
            assert_eq!((model.resources.len(), model.roles.iter().next().unwrap().name.len()), (1, length));
        }
    }
}
