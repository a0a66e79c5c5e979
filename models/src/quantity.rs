//! Exact numbers as people write them: `500m`, `1.5`, `129e6`, `16 GiB`, `1h30m`.

use std::time::Duration;

use num_traits::{CheckedAdd, CheckedMul, Signed, ToPrimitive};

/// An exact number.
pub type Number = num_rational::Ratio<i128>;

/// With this, sums over all replicas stay far from overflow.
const LARGEST: i128 = 10i128.pow(19);
const MAX_DECIMALS: u32 = 24;
const PREFIXES: &str = "KMGTPE";

/// Why a text is no quantity.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    #[error("it is not a number")]
    NotANumber,
    #[error("it has a comma; write the decimal mark as a point, and leave out thousands separators")]
    Comma,
    #[error("`{0}` is not a unit; those are m, K, M, G, T, P and Ki, Mi, Gi, Ti, Pi")]
    Unit(String),
    #[error("it is larger than 1e19, or has too many digits")]
    Range,
}

/// The family of units that a quantity was written in, from the plainest up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Notation {
    #[default]
    Bare,
    /// `500m`
    Milli,
    /// `16K`
    Thousands,
    /// `16G`
    Decimal,
    /// `16GB`
    Bytes,
    /// `16Gi`
    Binary,
}

/// Reads a number with an optional unit, such as `500m` or `16 GiB`, exactly.
pub fn parse_quantity(text: &str) -> Result<Number, QuantityError> {
    parse_with_notation(text).map(|(number, _)| number)
}

pub(crate) fn parse_with_notation(text: &str) -> Result<(Number, Notation), QuantityError> {
    if let Ok(whole) = text.parse::<i64>() {
        return Ok((Number::from_integer(whole.into()), Notation::Bare));
    }
    let text = text.trim();
    let digits = text.trim_end_matches(|c: char| c.is_alphabetic());
    let number = parse_decimal(digits.trim_end())?;
    let (factor, notation) = parse_unit(&text[digits.len()..])?;
    let product = number.checked_mul(&factor).filter(|product| product.to_integer().abs() <= LARGEST);
    Ok((product.ok_or(QuantityError::Range)?, notation))
}

/// Whether a quantity would be a slip among others in large units: `512` or `512m` beside `16Gi`.
pub(crate) fn is_slip(number: Number, notation: Notation) -> bool {
    let is_small = notation == Notation::Milli || (notation == Notation::Bare && number.to_integer().abs() < 1_000_000);
    is_small && *number.numer() != 0
}

fn parse_decimal(text: &str) -> Result<Number, QuantityError> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    if !digits().any(|c| c.is_ascii_digit()) || !digits().all(|c| c.is_ascii_digit() || c == b',') {
        return Err(QuantityError::NotANumber);
    }
    if mantissa.contains(',') {
        return Err(QuantityError::Comma);
    }
    let exponent = i64::from(exponent.parse::<i32>().map_err(|_| QuantityError::NotANumber)?) - fraction.len() as i64;
    let value = digits().try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()));
    let value = value.ok_or(QuantityError::Range)? * if mantissa.starts_with('-') { -1 } else { 1 };
    let power = u32::try_from(exponent.abs()).ok().filter(|&n| n <= MAX_DECIMALS).ok_or(QuantityError::Range)?;
    match exponent < 0 {
        true => Ok(Number::new(value, 10i128.pow(power))),
        false => value.checked_mul(10i128.pow(power)).map(Number::from_integer).ok_or(QuantityError::Range),
    }
}

/// Letter case matters only where it has to: `m` is a thousandth and `M` a million.
fn parse_unit(unit: &str) -> Result<(Number, Notation), QuantityError> {
    match unit {
        "" => return Ok((Number::ONE, Notation::Bare)),
        "m" => return Ok((Number::new_raw(1, 1000), Notation::Milli)),
        "B" => return Ok((Number::ONE, Notation::Bytes)),
        _ => {}
    }
    let upper = unit.to_ascii_uppercase();
    let unknown = || QuantityError::Unit(unit.into());
    let power = PREFIXES.chars().position(|prefix| upper.starts_with(prefix)).ok_or_else(unknown)? as u32 + 1;
    let (base, notation): (i128, _) = match &upper[1..] {
        "" if power == 1 => (1000, Notation::Thousands),
        "" => (1000, Notation::Decimal),
        "B" => (1000, Notation::Bytes),
        "I" | "IB" => (1024, Notation::Binary),
        _ => return Err(unknown()),
    };
    Ok((Number::from_integer(base.pow(power)), notation))
}

/// `90s`, `1.5m`, `1h30m`, `250ms`; a bare number is seconds.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let (mut rest, mut millis) = (text.trim(), Number::ZERO);
    loop {
        let (digits, tail) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
        let (unit, tail) = tail.split_at(tail.find(|c: char| !c.is_alphabetic()).unwrap_or(tail.len()));
        let factor = match unit {
            "ms" => 1,
            "" if rest == text.trim() => 1000,
            "s" | "sec" => 1000,
            "m" | "min" => 60_000,
            "h" => 3_600_000,
            "d" => 86_400_000,
            _ => return None,
        };
        let part = parse_decimal(digits.trim()).ok().filter(|part| !part.is_negative())?;
        millis = millis.checked_add(&part.checked_mul(&Number::from_integer(factor))?)?;
        rest = tail;
        if rest.is_empty() {
            return u32::try_from(millis.ceil().to_integer()).ok().map(|millis| Duration::from_millis(millis.into()));
        }
    }
}

/// In decimal: exact if that is possible, or else as the nearest float.
pub fn show_number(number: Number) -> String {
    if number.is_integer() {
        return number.numer().to_string();
    }
    let exact = (1..=38).find(|&places| 10i128.pow(places) % number.denom() == 0).and_then(|places| {
        let scale = 10i128.pow(places);
        let fraction = number.fract().numer().abs() * (scale / number.denom());
        let sign = if number.is_negative() { "-" } else { "" };
        Some(format!("{sign}{}.{fraction:0width$}", number.to_integer().checked_abs()?, width = places as usize))
    });
    exact.unwrap_or_else(|| number.to_f64().unwrap_or(f64::NAN).to_string())
}

impl Notation {
    /// The units of this family, largest first.
    fn units(self) -> impl Iterator<Item = (Number, String)> {
        let (base, suffix, powers): (i128, _, _) = match self {
            Self::Bare | Self::Milli => (1, "", 0),
            Self::Thousands | Self::Decimal => (1000, "", 5),
            Self::Bytes => (1000, "B", 5),
            Self::Binary => (1024, "i", 5),
        };
        (1..=powers).rev().map(move |power: usize| {
            (Number::from_integer(base.pow(power as u32)), format!("{}{suffix}", &PREFIXES[power - 1..power]))
        })
    }

    /// For people: short, and rounded to two decimals of a large unit.
    pub fn show(self, quantity: Number) -> String {
        match self.units().find(|(size, _)| quantity.abs() >= *size) {
            Some((size, name)) => format!("{}{name}", show_number((quantity / size * 100).round() / 100)),
            None if self == Self::Milli && quantity.abs() >= Number::from_integer(10) => show_number(quantity),
            None => self.exact(quantity),
        }
    }

    /// Text that reads back as the same quantity.
    pub fn exact(self, quantity: Number) -> String {
        let fits = |(size, _): &(Number, _)| quantity.abs() >= *size && (quantity / size * 100).is_integer();
        match self.units().find(fits) {
            Some((size, name)) => format!("{}{name}", show_number(quantity / size)),
            None if self == Self::Milli && !quantity.is_integer() => format!("{}m", show_number(quantity * 1000)),
            None if self >= Self::Decimal && quantity != Number::ZERO => format!("{}B", show_number(quantity)),
            None => show_number(quantity),
        }
    }
}
