//! The result of `plan show --origin`.

use plan_models::{Contribution, Hop, Inspection, Sources, Span, Verdict};
use serde::Serialize;

use crate::json::{FORMAT, Written};

#[derive(Serialize)]
struct Origins<'a> {
    format: u32,
    value: Written<'a>,
    origins: Vec<Origin<'a>>,
}

#[derive(Serialize)]
struct Origin<'a> {
    path: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Written<'a>>,
    sources: Vec<Source<'a>>,
}

#[derive(Serialize)]
struct Source<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    written: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<&'a str>,
    verdict: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    beaten_by: Option<Place<'a>>,
    via: Vec<Link<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reads: Vec<Link<'a>>,
}

#[derive(Serialize)]
struct Place<'a> {
    file: &'a str,
    line: usize,
}

#[derive(Serialize)]
struct Link<'a> {
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<&'a str>,
    #[serde(flatten)]
    place: Place<'a>,
}

/// The result of `plan show --origin`.
pub fn origins<'a>(sources: &'a Sources, inspection: &'a Inspection) -> impl Serialize {
    let origins = inspection.derivations.iter().map(|derivation| Origin {
        path: &derivation.path,
        value: derivation.value.as_ref().map(Written),
        sources: derivation.contributions.iter().map(|contribution| source(sources, contribution)).collect(),
    });
    Origins { format: FORMAT, value: Written(&inspection.value), origins: origins.collect() }
}

fn source<'a>(sources: &'a Sources, contribution: &'a Contribution) -> Source<'a> {
    let place = |span: Span| Place { file: sources.name(span.file), line: sources.locate(span).line };
    let (verdict, winner) = match contribution.verdict {
        Verdict::Wins => ("wins", None),
        Verdict::Combined => ("combined", None),
        Verdict::Bounds => ("bounds", None),
        Verdict::Requires => ("requires", None),
        Verdict::Overridden(winner) => ("overridden", Some(winner)),
        Verdict::Weaker(winner) => ("weaker", Some(winner)),
        Verdict::Outranked(winner) => ("outranked", Some(winner)),
    };
    let via = contribution.route.iter().map(|hop| match hop {
        Hop::Extends { name, span } => Link { kind: "extends", path: Some(name), place: place(*span) },
        Hop::Include { span } => Link { kind: "include", path: None, place: place(*span) },
        Hop::Row { span } => Link { kind: "row", path: None, place: place(*span) },
    });
    let reads =
        contribution.reads.iter().map(|(path, span)| Link { kind: "reference", path: Some(path), place: place(*span) });
    Source {
        place: place(contribution.span),
        written: contribution.written.to_string(),
        by: contribution.author.as_deref(),
        verdict,
        beaten_by: winner.map(place),
        via: via.collect(),
        reads: reads.collect(),
    }
}
