//! A message with the source lines that it is about.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use plan_models::{Diagnostic, Mark, Sources};

use crate::words::plain;

/// A long line is cut this many bytes after its mark begins.
const LONGEST_TAIL: usize = 320;

/// The word that a message begins with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

/// A message, with the lines that it is about.
pub fn diagnostic(sources: &Sources, diagnostic: &Diagnostic, severity: Severity) -> String {
    let level = if severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let snippets = diagnostic.marks.iter().enumerate().map(|(position, mark)| {
        snippet(sources, mark, if position == 0 { AnnotationKind::Primary } else { AnnotationKind::Context })
    });
    let help = diagnostic.help.iter().map(|text| Level::HELP.message(plain(text)));
    let group = Group::with_title(level.primary_title(plain(&diagnostic.message))).elements(snippets).elements(help);
    Renderer::styled().render(&[group]) + "\n"
}

/// Only the line where the mark begins is shown: a mark may cover a whole block, and a line a whole file.
fn snippet<'a>(
    sources: &'a Sources,
    mark: &Mark,
    kind: AnnotationKind,
) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
    let (text, location) = (sources.text(mark.span.file), sources.locate(mark.span));
    let start = (mark.span.start as usize).min(text.len());
    let line_start = text[..start].rfind(['\n', '\r']).map_or(0, |end_of_previous| end_of_previous + 1);
    let rest = text[start..].char_indices().find(|&(at, c)| at > LONGEST_TAIL || c == '\n' || c == '\r');
    let line_end = rest.map_or(text.len(), |(at, _)| start + at);
    let marked = start - line_start..(mark.span.end as usize).clamp(start, line_end) - line_start;
    let label = (!mark.text.is_empty()).then(|| plain(&mark.text));
    Snippet::source(&text[line_start..line_end])
        .line_start(location.line)
        .path(plain(location.file))
        .annotation(kind.span(marked).label(label))
}
