//! Kubernetes' numbers: quantities, and counts that may be percentages.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use plan_models::{Notation, Number, Text, parse_quantity};
use serde::de::{self, Deserialize, Deserializer, Visitor};

use crate::yaml_text::Yaml;

/// In thousandths, rounded up, as the API server stores it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Quantity(pub i128);

pub type Quantities = BTreeMap<Text, Quantity>;

impl Quantity {
    pub const fn whole(count: i128) -> Self {
        Self(count * 1000)
    }

    /// As the scheduler counts it: all but CPU in whole units.
    pub fn rounded(self, resource: &str) -> Self {
        if resource == "cpu" { self } else { Self::whole((self.0 + 999) / 1000) }
    }

    fn written(self, resource: &str) -> String {
        let is_bytes = matches!(resource, "memory" | "ephemeral-storage") || resource.starts_with("hugepages-");
        let notation = if is_bytes { Notation::Binary } else { Notation::Milli };
        notation.exact(Number::new(self.0, 1000))
    }
}

impl FromStr for Quantity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A spec has all of Kubernetes' suffixes but these two.
        let tiny =
            [('n', 1_000_000), ('u', 1000)].into_iter().find_map(|(unit, n)| Some((text.strip_suffix(unit)?, n)));
        let (digits, divisor) = tiny.unwrap_or((text, 1));
        let number = parse_quantity(digits).map_err(|error| format!("`{text}` is no quantity: {error}"))?;
        if number < Number::ZERO {
            return Err(format!("the quantity `{text}` is negative"));
        }
        let thousandths = if tiny.is_some() { number.ceil() / divisor } else { number.trunc() * 1000 };
        let rest = if tiny.is_some() { Number::ZERO } else { number.fract() * 1000 };
        Ok(Self(thousandths.ceil().to_integer() + rest.ceil().to_integer()))
    }
}

pub fn add(sum: &mut Quantities, more: &Quantities) {
    more.iter().for_each(|(name, quantity)| sum.entry(name.clone()).or_default().0 += quantity.0);
}

/// Makes each quantity at least that in `floor`.
pub fn raise(quantities: &mut Quantities, floor: &Quantities) {
    for (name, &least) in floor {
        quantities.entry(name.clone()).and_modify(|quantity| *quantity = least.max(*quantity)).or_insert(least);
    }
}

/// Adds those of `defaults` that are not given. An explicit 0 stays 0.
pub fn fill(quantities: &mut Quantities, defaults: &Quantities) {
    for (name, &default) in defaults {
        quantities.entry(name.clone()).or_insert(default);
    }
}

pub fn to_yaml<'a>(quantities: impl IntoIterator<Item = (&'a Text, &'a Quantity)>) -> Yaml {
    Yaml::line(quantities.into_iter().map(|(name, quantity)| (name.as_str(), Yaml::Raw(quantity.written(name)))))
}

/// A number of pods, or a percentage of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Share {
    Count(u32),
    Percent(u32),
}

impl Share {
    pub fn rounded_up(self, total: u32) -> u32 {
        self.of(total, 99)
    }

    pub fn rounded_down(self, total: u32) -> u32 {
        self.of(total, 0)
    }

    fn of(self, total: u32, carry: u64) -> u32 {
        match self {
            Self::Count(count) => count,
            Self::Percent(percent) => ((u64::from(percent.min(100)) * u64::from(total) + carry) / 100) as u32,
        }
    }

    pub fn to_yaml(self) -> Yaml {
        match self {
            Self::Count(count) => Yaml::raw(count),
            Self::Percent(percent) => Yaml::Raw(format!("{}%", percent.min(100))),
        }
    }
}

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let share =
            text.strip_suffix('%').map_or_else(|| text.parse().map(Self::Count), |n| n.parse().map(Self::Percent));
        share.map_err(|_| format!("`{text}` is neither a count nor a percentage"))
    }
}

/// Parses a value that may be written as text or as a number.
struct Scalar<T>(PhantomData<T>);

impl<T: FromStr<Err = String>> Visitor<'_> for Scalar<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    /// Kubernetes reads a null quantity as 0.
    fn visit_unit<E: de::Error>(self) -> Result<T, E> {
        self.visit_str("0")
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Scalar(PhantomData))
    }
}

impl<'de> Deserialize<'de> for Share {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Scalar(PhantomData))
    }
}
