//! Values that are serialised without first being copied or rounded.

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
