//! Where each value of a composed spec came from, and what it beat.

use plan_models::{Contribution, Derivation, Hop, Inspection, Sources, Span, Tag, Verdict, show_path};

use super::style::{ASIDE, GOOD, HEADING, paint};
use crate::words::plain;

pub fn text(sources: &Sources, inspection: &Inspection) -> String {
    if inspection.derivations.is_empty() {
        return format!("{:#}", inspection.value);
    }
    Vec::from_iter(inspection.derivations.iter().map(|derivation| value(sources, derivation))).join("\n")
}

fn value(sources: &Sources, Derivation { path, value, contributions }: &Derivation) -> String {
    let outcome = value.as_ref().map_or("is removed".into(), |value| format!("= {value}"));
    let heading = format!("{} {outcome}\n", paint(HEADING, plain(&show_path(path))));
    contributions.iter().fold(heading, |text, line| text + &contribution(sources, line))
}

fn contribution(sources: &Sources, line: &Contribution) -> String {
    let place = |span: Span| plain(&sources.locate(span).to_string());
    let (label, reason) = match line.verdict {
        Verdict::Wins => (paint(GOOD, "set    "), None),
        Verdict::Combined => (paint(GOOD, "part   "), None),
        Verdict::Bounds => ("within ".into(), None),
        Verdict::Requires => ("asked  ".into(), None),
        Verdict::Overridden(by) => ("beats  ".into(), Some(format!("overridden at {}", place(by)))),
        Verdict::Weaker(by) if matches!(line.written.tag, Tag::Default | Tag::Required) => {
            ("beats  ".into(), Some(format!("gives way to {}", place(by))))
        }
        Verdict::Weaker(by) => ("beats  ".into(), Some(format!("gives way to the stronger value at {}", place(by)))),
        Verdict::Outranked(by) => ("beats  ".into(), Some(format!("`precedence` prefers the author of {}", place(by)))),
    };
    let author = line.author.as_deref().map(|author| format!(", by {}", plain(author))).unwrap_or_default();
    let route = line.route.iter().map(|hop| match hop {
        Hop::Extends { name, span } => format!("through {}, extended at {}", plain(name), place(*span)),
        Hop::Include { span } => format!("included at {}", place(*span)),
        Hop::Row { span } => format!("for the row at {}", place(*span)),
    });
    let reads = line.reads.iter().map(|(path, span)| format!("reads {} at {}", plain(path), place(*span)));
    let details = reason.into_iter().chain(reads).chain(route.map(|hop| paint(ASIDE, hop)));
    let first = format!("  {label}{}  at {}{author}\n", line.written, place(line.span));
    details.fold(first, |text, detail| format!("{text}           {detail}\n"))
}
