//! Values that are serialised without first being copied or rounded.

use std::borrow::Borrow;

use plan_models::expression::Value;
use plan_models::{Number, show_number};
use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// A number with all its digits.
#[derive(Clone, Copy, Debug)]
pub struct Exact(pub Number);

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(show_number(self.0)).map_err(S::Error::custom)?.serialize(serializer)
    }
}

/// An iterator's items, as a list.
pub struct SeqOf<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for SeqOf<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// An iterator's pairs, as a map.
pub struct MapOf<I>(pub I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for MapOf<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

/// A value without handles. A number that was written with a unit, or as `1.10`, stays that text.
#[derive(Clone, Debug)]
pub struct Data<V>(pub V);

impl<V: Borrow<Value>> Serialize for Data<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.borrow() {
            Value::Null => serializer.serialize_none(),
            Value::Bool(it) => it.serialize(serializer),
            Value::Integer(it) => it.serialize(serializer),
            Value::Quantity(it) if it.written.is_none() => Exact(it.number).serialize(serializer),
            Value::List(items) | Value::Set(items) => serializer.collect_seq(items.iter().map(Data)),
            Value::Map(map) => serializer.collect_map(map.iter().map(|(key, value)| (&**key, Data(value)))),
            text => serializer.collect_str(text),
        }
    }
}
