//! What is wrong with an expression, and where in it.

use std::sync::Arc;

use crate::diagnostic::suggestion;
use crate::{Diagnostic, Sources, Span};

/// A range of bytes in an expression's own text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub start: u32,
    pub end: u32,
}

impl Extent {
    pub(super) fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub fn of(self, text: &str) -> &str {
        &text[self.start as usize..self.end as usize]
    }
}

/// An expression that cannot be parsed, is ill-typed, or has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Fault(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
    help: Option<String>,
    place: Option<Place>,
    limit: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Place {
    span: Span,
    text: Arc<str>,
    extent: Extent,
}

impl Fault {
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), help: None, place: None, limit: false }))
    }

    /// The expression has a meaning, but is past a limit of size.
    pub fn limit(message: impl Into<String>) -> Self {
        let mut fault = Self::new(message);
        fault.0.limit = true;
        fault
    }

    pub fn with_help(mut self, help: impl Into<Option<String>>) -> Self {
        self.0.help = help.into();
        self
    }

    /// Points into `text`, which is written at `span`. The innermost place, which is given first, stays.
    pub(crate) fn within(mut self, text: &Arc<str>, span: Span, extent: Extent) -> Self {
        self.0.place.get_or_insert_with(|| Place { span, text: text.clone(), extent });
        self
    }

    /// Points at the value written at `span`, unless it points somewhere already.
    pub fn at(self, span: Span) -> Self {
        self.within(&"".into(), span, Extent { start: 0, end: 0 })
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn is_limit(&self) -> bool {
        self.0.limit
    }

    /// Where the whole expression is written.
    pub fn span(&self) -> Option<Span> {
        self.0.place.as_ref().map(|place| place.span)
    }

    /// Points at the part of the expression that is at fault, as it stands in its file.
    pub fn diagnostic(&self, sources: &Sources) -> Diagnostic {
        let mut diagnostic = Diagnostic::unplaced(self.message());
        diagnostic.help.extend(self.0.help.clone());
        let Some(Place { span, text, extent }) =
            self.0.place.as_ref().filter(|it| sources.files().any(|file| file == it.span.file))
        else {
            return diagnostic;
        };
        let inside = |it: Extent| Span { start: span.start + it.start, end: span.start + it.end, ..*span };
        diagnostic.mark(align(sources.slice(*span), text, *extent).map_or(*span, inside), "")
    }
}

/// Help for a name that names nothing. `a.web-api` reads as a subtraction, so it ends at `web`.
pub(crate) fn suggest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let choices = Vec::from_iter(choices);
    let longer =
        choices.iter().find(|it| it.strip_prefix(word).is_some_and(|rest| rest.starts_with(['-', '.', '/', ' '])));
    longer.map(|it| format!("for a name such as `{it}`, write [\"{it}\"]")).or_else(|| suggestion(word, choices))
}

/// Finds `extent` of `text` in `written`, which holds the same visible characters in order, among others.
fn align(written: &str, text: &str, extent: Extent) -> Option<Extent> {
    if let Some(offset) = written.find(text).filter(|_| !text.is_empty()) {
        return Some(Extent { start: offset as u32 + extent.start, end: offset as u32 + extent.end });
    }
    let mut rest = written.char_indices();
    let mut found: Option<Extent> = None;
    for (at, wanted) in text[..extent.end as usize].char_indices().filter(|(_, it)| !it.is_whitespace()) {
        let (start, _) = rest.find(|&(_, it)| it == wanted)?;
        let here = Extent { start: start as u32, end: (start + wanted.len_utf8()) as u32 };
        if at >= extent.start as usize {
            found = Some(found.unwrap_or(here).to(here));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_culprit_behind_quotes_escapes_and_folded_lines() {
        for (written, text) in [
            ("a + lod", "a + lod"),
            ("'x == ''l'' or lod'", "x == 'l' or lod"),
            ("\"x == \\\"é\\\" or lod\"", "x == \"é\" or lod"),
            (">\n  a +\n    lod\n", "a + lod"),
        ] {
            let extent = Extent { start: text.len() as u32 - 3, end: text.len() as u32 };
            assert_eq!(align(written, text, extent).map(|found| found.of(written)), Some("lod"), "{written}");
        }
    }
}
