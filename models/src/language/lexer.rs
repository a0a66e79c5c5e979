//! Cuts an expression's text into tokens.

use super::operations::parse_number;
use super::{Extent, Fault, Value};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A name or a keyword.
    Word(&'a str),
    Symbol(&'a str),
    Literal(Value),
    End,
}

/// The longer ones come first.
const SYMBOLS: [&str; 26] = [
    "==", "!=", "<=", ">=", "//", "**", "&&", "||", "<", ">", "+", "-", "*", "/", "%", "|", "&", "(", ")", "[", "]",
    "{", "}", ",", ".", "=",
];

/// The tokens of `text`, the last of which is [`Token::End`].
pub(super) fn tokens(text: &str) -> Result<Vec<(Token<'_>, Extent)>, (Fault, Extent)> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let (token, length) = next(rest, first);
        let start = (text.len() - rest.len()) as u32;
        let extent = Extent { start, end: start + length as u32 };
        tokens.push((token.map_err(|fault| (fault, extent))?, extent));
        rest = rest[length..].trim_start();
    }
    let last = tokens.last().map_or(Extent { start: 0, end: 0 }, |it| it.1);
    tokens.push((Token::End, last));
    Ok(tokens)
}

/// The token that opens `rest`, and its length.
fn next(rest: &str, first: char) -> (Result<Token<'_>, Fault>, usize) {
    if first.is_ascii_digit() || first == '.' && rest[1..].starts_with(|it: char| it.is_ascii_digit()) {
        let length = number_length(rest);
        let number = parse_number(&rest[..length].replace('_', ""));
        return (number.map(|it| Token::Literal(Value::written(it, &rest[..length]))), length);
    }
    if is_word(first) {
        let length = rest.find(|it| !is_word(it)).unwrap_or(rest.len());
        return (Ok(Token::Word(&rest[..length])), length);
    }
    if first == '"' || first == '\'' {
        return quoted(rest, first);
    }
    match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
        Some(symbol) => (Ok(Token::Symbol(symbol)), symbol.len()),
        None => {
            let help = match first {
                '!' => Some("write `not`"),
                '?' => Some("write `x if condition else y`"),
                '^' => Some("write `**` for a power"),
                '$' => Some("inside an expression, write a name as it is: `vars.limit`"),
                _ => None,
            };
            let fault = Fault::new(format!("`{first}` has no meaning in an expression"));
            (Err(fault.with_help(help.map(String::from))), first.len_utf8())
        }
    }
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Digits, a point, an exponent with its sign, and a unit.
fn number_length(rest: &str) -> usize {
    let bytes = rest.as_bytes();
    let belongs = |&at: &usize| match bytes[at] {
        b'+' | b'-' => matches!(bytes[..at], [.., b'0'..=b'9', b'e' | b'E']),
        other => other.is_ascii_alphanumeric() || other == b'.' || other == b'_',
    };
    (0..bytes.len()).take_while(belongs).count()
}

fn quoted(rest: &str, quote: char) -> (Result<Token<'_>, Fault>, usize) {
    let mut text = String::new();
    let mut characters = rest.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        match character {
            _ if character == quote => return (Ok(Token::Literal(text.as_str().into())), at + 1),
            '\\' => match characters.next().map(|it| it.1) {
                Some('n') => text.push('\n'),
                Some('t') => text.push('\t'),
                Some('r') => text.push('\r'),
                Some(escaped @ ('\\' | '"' | '\'')) => text.push(escaped),
                // As in Python, so that a pattern can say `\d`.
                Some(other) => text.extend(['\\', other]),
                None => break,
            },
            _ => text.push(character),
        }
    }
    (Err(Fault::new(format!("this text has no closing {quote}"))), rest.len())
}
