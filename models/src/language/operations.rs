//! What the operators mean, on values that are known.

use std::sync::Arc;

use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, CheckedSub, Zero};

use super::{Comparison, Environment, Fault, Handle, Operator, Text, Value};
use crate::Number;

/// The most items in a list, and bytes in a text, that an expression may build.
pub const LARGEST: usize = 10_000_000;

pub(super) fn parse_number(text: &str) -> Result<Number, Fault> {
    crate::parse_quantity(text).map_err(|why| Fault::new(format!("cannot read `{text:.60}` as a number: {why}")))
}

/// Refuses a list or a text of this size before it is built.
pub fn allow_size(size: usize) -> Result<(), Fault> {
    if size > LARGEST { Err(Fault::limit("this has more than 10,000,000 items or characters")) } else { Ok(()) }
}

/// The fault of finding `value` where `wanted` is needed.
pub fn mismatch(wanted: &str, value: &Value) -> Fault {
    let help = matches!(value, Value::Null)
        .then(|| "a label or config key is null where it is not set: test it with `!= null` first".to_owned());
    Fault::new(format!("expected {wanted}, but this is {}", value.kind())).with_help(help)
}

pub fn number(value: &Value) -> Result<Number, Fault> {
    value.number().ok_or_else(|| mismatch("a number", value))
}

pub fn integer(value: &Value) -> Result<i64, Fault> {
    value.integer().ok_or_else(|| match value.number() {
        Some(_) => Fault::new(format!("expected a whole number, but this is {value}")),
        None => mismatch("a whole number", value),
    })
}

pub fn truth(value: &Value) -> Result<bool, Fault> {
    match value {
        Value::Bool(it) => Ok(*it),
        Value::Text(text) => Ok(!text.is_empty()),
        Value::List(items) | Value::Set(items) => Ok(!items.is_empty()),
        _ => value.number().map(|it| !it.is_zero()).ok_or_else(|| mismatch("true or false", value)),
    }
}

pub fn arithmetic(operator: Operator, left: &Value, right: &Value) -> Result<Value, Fault> {
    use Operator::{Add, Intersect, Subtract, Union};
    if let Some(result) = left.small().zip(right.small()).and_then(|(a, b)| quick(operator, a, b)) {
        return Ok(Value::Integer(result));
    }
    let having = |a: &[Value], b: &[Value], wanted| {
        Value::Set(a.iter().filter(|item| b.binary_search(item).is_ok() == wanted).cloned().collect())
    };
    Ok(match (operator, left, right) {
        (Add, Value::Text(a), Value::Text(b)) => {
            allow_size(a.len() + b.len())?;
            [&**a, b].concat().as_str().into()
        }
        (Add, Value::List(a), Value::List(b)) => {
            allow_size(a.len() + b.len())?;
            a.iter().chain(&**b).cloned().collect()
        }
        (Union, Value::Set(a), Value::Set(b)) => Value::set([&**a, b].concat()),
        (Intersect, Value::Set(a), Value::Set(b)) => having(a, b, true),
        (Subtract, Value::Set(a), Value::Set(b)) => having(a, b, false),
        (Union | Intersect, Value::Set(_), other) | (Union | Intersect, other, _) => {
            return Err(mismatch("a set", other));
        }
        (Add, Value::Text(_), other) => return Err(mismatch("text", other)),
        _ => exact(operator, number(left)?, number(right)?)?.into(),
    })
}

fn quick(operator: Operator, a: i64, b: i64) -> Option<i64> {
    match operator {
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::Multiply => a.checked_mul(b),
        _ => None,
    }
}

fn exact(operator: Operator, a: Number, b: Number) -> Result<Number, Fault> {
    let floor = || a.checked_div(&b).map(|it| Number::from_integer(it.numer().div_euclid(*it.denom())));
    let result = match operator {
        Operator::Add => a.checked_add(&b),
        Operator::Subtract => a.checked_sub(&b),
        Operator::Multiply => a.checked_mul(&b),
        Operator::Power => {
            let exponent = usize::try_from(b.to_integer()).ok().filter(|_| b.is_integer());
            let exponent =
                exponent.ok_or_else(|| Fault::new("an exponent must be a whole number, and not negative"))?;
            num_traits::checked_pow(*a.numer(), exponent)
                .zip(num_traits::checked_pow(*a.denom(), exponent))
                .map(|(numerator, denominator)| Number::new_raw(numerator, denominator))
        }
        _ if b.is_zero() => return Err(Fault::new("division by zero")),
        Operator::Divide => a.checked_div(&b),
        Operator::FloorDivide => floor(),
        _ => floor().and_then(|times| a.checked_sub(&times.checked_mul(&b)?)),
    };
    // The least integer has no negative.
    result.filter(|it| *it.numer() != i128::MIN).ok_or_else(|| Fault::limit("this number is too large to be exact"))
}

pub fn compare(world: &dyn Environment, comparison: Comparison, left: &Value, right: &Value) -> Result<bool, Fault> {
    match comparison {
        Comparison::Equal => Ok(left == right),
        Comparison::Unequal => Ok(left != right),
        Comparison::In => contains(world, right, left),
        Comparison::NotIn => contains(world, right, left).map(|found| !found),
        Comparison::AtMost => at_most(left, right),
        Comparison::AtLeast => at_most(right, left),
        Comparison::Less => Ok(at_most(left, right)? && left != right),
        Comparison::Greater => Ok(at_most(right, left)? && left != right),
    }
}

/// The order of numbers, of texts and of lists, and the subset relation.
pub(super) fn at_most(left: &Value, right: &Value) -> Result<bool, Fault> {
    match (left, right) {
        (Value::Integer(a), Value::Integer(b)) => Ok(a <= b),
        (Value::Set(a), Value::Set(b)) => Ok(a.iter().all(|item| b.binary_search(item).is_ok())),
        (Value::Text(_), Value::Text(_)) | (Value::List(_), Value::List(_)) => Ok(left <= right),
        (Value::Text(_), other) | (other, Value::Text(_)) => Err(mismatch("text", other)),
        _ => Ok(number(left)? <= number(right)?),
    }
}

/// A map holds its keys as well as its values, so that both `"db" in roles` and `r in roles` read naturally.
fn contains(world: &dyn Environment, whole: &Value, part: &Value) -> Result<bool, Fault> {
    match (whole, part) {
        (Value::Null, _) | (Value::Text(_), Value::Null) => Ok(false),
        (Value::Set(items), _) => Ok(items.binary_search(part).is_ok()),
        (Value::Text(whole), Value::Text(part)) => Ok(whole.contains(&**part)),
        (Value::Text(_), _) => Err(mismatch("text", part)),
        (Value::Map(map), Value::Text(key)) => Ok(map.contains_key(key)),
        (Value::Handle(handle), Value::Text(key)) => Ok(world.keys(*handle)?.contains(key)),
        _ => Ok(items(world, whole)?.contains(part)),
    }
}

/// What iterating over `value` gives.
pub fn items(world: &dyn Environment, value: &Value) -> Result<Arc<[Value]>, Fault> {
    match value {
        Value::List(items) | Value::Set(items) => Ok(items.clone()),
        Value::Map(map) => Ok(map.values().cloned().collect()),
        Value::Handle(Handle::Instance(_) | Handle::Role(_)) => Err(mismatch("a list", value)),
        Value::Handle(handle) => world.values(*handle),
        _ => Err(mismatch("a list", value)),
    }
}

pub fn field(world: &dyn Environment, base: &Value, key: &str) -> Result<Value, Fault> {
    match base {
        Value::Map(map) => Ok(map.get(key).cloned().unwrap_or_default()),
        Value::Handle(handle) => world.field(*handle, key),
        _ => Err(mismatch(&format!("something that has `{key}`"), base)),
    }
}

pub fn index(world: &dyn Environment, base: &Value, index: &Value) -> Result<Value, Fault> {
    match (base, index) {
        (Value::List(items), _) => Ok(items[position(index, items.len())?].clone()),
        _ => field(world, base, &key(index)?),
    }
}

/// Keys are text as typed, so `{1: a}[1]` finds its entry.
pub fn key(index: &Value) -> Result<Text, Fault> {
    match index {
        Value::Text(key) => Ok(key.clone()),
        Value::Integer(_) | Value::Quantity(_) | Value::Bool(_) => Ok(index.to_string().into()),
        _ => Err(mismatch("a key", index)),
    }
}

/// The place that `index` names in a list of `length` items. A negative one counts from the end.
fn position(index: &Value, length: usize) -> Result<usize, Fault> {
    let at = integer(index)?;
    let found = usize::try_from(if at < 0 { at + length as i64 } else { at }).ok().filter(|&it| it < length);
    found.ok_or_else(|| {
        Fault::new(format!("there is no item {at} in a list of {length}")).with_help("lists count from 0".to_owned())
    })
}
