//! The JSON Schema of a spec, for editors, made from the reader's own lists of keys.
//!
//! It describes one file before composition: nothing is required, and any value may be null or a reference.

use plan_models::keys::{BY, EXTENDS, Key, PRECEDENCE, SHAPES, Shape};
use serde_json::{Map, Value, json};

/// What may stand in for any value: a reference, or nothing, as after `!required`.
const UNSETTLED: &str = "unsettled";

/// The JSON Schema of a spec, for editors.
pub fn schema() -> Value {
    let mut definitions: Map<_, _> = SHAPES.iter().map(|(name, shape)| (anchor(name), of(shape))).collect();
    definitions.insert(UNSETTLED.into(), json!({"type": ["null", "string"], "pattern": r"^$|\$\{"}));
    for key in [EXTENDS, BY, PRECEDENCE] {
        definitions.insert(key.name.into(), property(&key));
    }
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A spec for plan",
        "anyOf": [reference(SHAPES[0].0), {"type": "null"}],
        "definitions": definitions,
    })
}

fn of(shape: &Shape) -> Value {
    match *shape {
        Shape::Any => json!({}),
        Shape::Text => json!({"type": ["string", "number", "boolean", "null"]}),
        Shape::Whole | Shape::Quantity => json!({"type": ["number", "string"], "pattern": r"^\s*[-+]?\.?[0-9]"}),
        Shape::Words(words) => json!({"enum": words()}),
        Shape::List(item) => json!({"anyOf": [of(item), of(&Shape::Items(item))]}),
        Shape::Items(item) => json!({"type": "array", "items": settled_or_not(item)}),
        Shape::Map(value) => {
            json!({"type": "object", "properties": directives(), "additionalProperties": settled_or_not(value)})
        }
        Shape::Block(lists) => {
            let mut properties = directives();
            properties.extend(lists.iter().copied().flatten().map(|key| (key.name.into(), property(key))));
            json!({"type": "object", "properties": properties, "additionalProperties": false})
        }
        Shape::Either(shapes) => json!({"anyOf": Vec::from_iter(shapes.iter().map(of))}),
        Shape::Named(name) => reference(name),
    }
}

fn settled_or_not(shape: &Shape) -> Value {
    json!({"anyOf": [of(shape), reference(UNSETTLED)]})
}

fn property(key: &Key) -> Value {
    let mut schema = settled_or_not(&key.shape);
    schema["description"] = key.help.into();
    schema
}

/// The keys that any map may have. An editor may leave YAML's merge key in place.
fn directives() -> Map<String, Value> {
    let own = [EXTENDS, BY, PRECEDENCE].map(|key| (key.name.into(), reference(key.name)));
    own.into_iter().chain([("<<".into(), json!({}))]).collect()
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/definitions/{}", anchor(name))})
}

fn anchor(name: &str) -> String {
    name.replace(' ', "-")
}
