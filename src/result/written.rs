//! The composed spec as JSON, and the origins of its values.

use plan_models::expression::Value as Typed;
use plan_models::{Contribution, Hop, Inspection, Node, Sources, Span, Tag, Value, Verdict};
use serde::{Serialize, Serializer};

use super::{Data, FORMAT};

/// A part of the tree. A tag is a map with one key, as in `{"!range": [1, 5]}`.
#[derive(Clone, Copy)]
pub struct Written<'a>(pub &'a Node);

impl Serialize for Written<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let untagged = |node: &Node| Node { tag: Tag::None, ..node.clone() };
        match (self.0.tag, &self.0.value) {
            (Tag::None, Value::Quoted(text)) => serializer.serialize_str(text),
            // Profiles hold millions of these, and most need no closer look.
            (Tag::None, Value::Plain(text)) if text.len() > 5 && text.starts_with(char::is_alphabetic) => {
                serializer.serialize_str(text)
            }
            (Tag::None, Value::Plain(text)) => match text.parse::<u32>() {
                Ok(whole) if !text.starts_with(['0', '+']) => serializer.serialize_u32(whole),
                _ => Data(Typed::from(self.0)).serialize(serializer),
            },
            (Tag::None, Value::List(items)) => serializer.collect_seq(items.iter().map(Written)),
            (Tag::None, Value::Map(entries)) => {
                serializer.collect_map(entries.iter().map(|entry| (entry.key.as_str(), Written(&entry.value))))
            }
            (Tag::Late, _) => serializer.collect_str(&format_args!("${{{}}}", self.0.text().unwrap_or_default())),
            (Tag::Preferred, _) => {
                let parts = Vec::from_iter(self.0.items().iter().map(untagged));
                let names = [self.0.items()[0].tag.name(), Tag::Default.name()];
                serializer.collect_map(names.into_iter().zip(parts.iter().map(Written)))
            }
            (tag, _) => serializer.collect_map([(tag.name(), Written(&untagged(self.0)))]),
        }
    }
}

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
