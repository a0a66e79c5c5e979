//! Text with `${...}` in it.

use crate::Span;
use crate::expression::{Expression, Fault};

#[derive(Default)]
pub(super) struct Template(pub Vec<Part>);

pub(super) enum Part {
    Text(String),
    Reference(Expression),
}

impl Template {
    pub fn parse(mut text: &str, span: Span) -> Result<Self, Fault> {
        let (mut parts, mut literal) = (Vec::new(), String::new());
        while let Some((before, rest)) = text.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                literal.extend([before, "${"]);
                text = rest;
                continue;
            }
            literal.push_str(before);
            parts.extend((!literal.is_empty()).then(|| Part::Text(std::mem::take(&mut literal))));
            let unclosed =
                || Fault::new("this `${` is not closed").with_help("write `$${` for the text `${`".to_string());
            let end = closing_brace(rest).ok_or_else(unclosed)?;
            parts.push(Part::Reference(Expression::parse(rest[..end].trim(), span)?));
            text = &rest[end + 1..];
        }
        literal.push_str(text);
        parts.extend((!literal.is_empty()).then_some(Part::Text(literal)));
        Ok(Self(parts))
    }

    /// The reference that is the whole text, if there is one.
    pub fn lone(&self) -> Option<&Expression> {
        if let [Part::Reference(expression)] = &self.0[..] { Some(expression) } else { None }
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.0.iter().filter_map(|part| if let Part::Reference(expression) = part { Some(expression) } else { None })
    }
}

/// The first `}` outside quotes.
fn closing_brace(text: &str) -> Option<usize> {
    let (mut quote, mut escaped) = (None, false);
    text.bytes().position(|byte| {
        match (quote, byte) {
            _ if std::mem::take(&mut escaped) => {}
            (None, b'}') => return true,
            (None, b'"' | b'\'') => quote = Some(byte),
            (Some(_), b'\\') => escaped = true,
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
        false
    })
}
