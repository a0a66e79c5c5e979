//! The composed spec as JSON.

use plan_models::expression::Value as Typed;
use plan_models::{LazyConfig, Node, Tag, Value};
use serde::{Serialize, Serializer};

use super::Data;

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

/// An instance's config. A constant one is written straight from the spec.
#[derive(Default)]
pub struct ConfigData(pub LazyConfig);

impl Serialize for ConfigData {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.written() {
            Some(node) => Written(node).serialize(serializer),
            None => Data(self.0.get()).serialize(serializer),
        }
    }
}
