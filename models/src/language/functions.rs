//! What the functions mean, on values that are known.

use std::cell::RefCell;

use num_traits::Signed;
use regex_lite::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::operations::{allow_size, arithmetic, at_most, integer, items, mismatch, number, truth};
use super::{Environment, Fault, Function, Handle, Operator, Text, Value};

/// Applies any function but `old` and `implies`, which choose how to evaluate their arguments.
pub fn call(world: &dyn Environment, function: Function, arguments: &[Value]) -> Result<Value, Fault> {
    let first = &arguments[0];
    let all = || items(world, first);
    let holding =
        || all()?.iter().try_fold((0, 0), |(yes, of), it| Ok::<_, Fault>((yes + usize::from(truth(it)?), of + 1)));
    Ok(match function {
        Function::All => holding().map(|(yes, of)| Value::Bool(yes == of))?,
        Function::Any => holding().map(|(yes, _)| Value::Bool(yes > 0))?,
        Function::Sum => all()?.iter().try_fold(Value::Integer(0), |sum, it| arithmetic(Operator::Add, &sum, it))?,
        Function::Min | Function::Max => extreme(function, &all()?, arguments.get(1))?,
        Function::Abs => number(first)?.abs().into(),
        Function::Len => match first {
            Value::Text(text) => text.chars().count().into(),
            _ => all()?.len().into(),
        },
        Function::Range => range(arguments)?,
        Function::Set => Value::set(all()?.to_vec()),
        Function::Distinct => all().map(|items| Value::Bool(FxHashSet::from_iter(&*items).len() == items.len()))?,
        Function::Str => spell(world, first)?.as_str().into(),
        Function::Number => match first {
            Value::Text(text) => world.number(text)?.into(),
            _ => number(first)?.into(),
        },
        Function::Sorted => sorted(all()?.to_vec())?,
        Function::Matches => Value::Bool(matches(text(first)?, text(&arguments[1])?)?),
        Function::Join => join(world, text(first)?, &items(world, &arguments[1])?)?.as_str().into(),
        Function::Split => match &**text(&arguments[1])? {
            "" => return Err(Fault::new("the separator is empty")),
            separator => text(first)?.split(separator).map(Value::from).collect(),
        },
        Function::On => world.on(first, &arguments[1])?,
        Function::Old | Function::Implies => unreachable!("the evaluator handles lazy functions"),
    })
}

/// A value as it reads inside text. An instance or a role is its name.
pub fn spell(world: &dyn Environment, value: &Value) -> Result<String, Fault> {
    match value {
        Value::Null => Err(mismatch("something to spell out", value)),
        Value::List(items) | Value::Set(items) => Ok(format!("[{}]", join(world, ", ", items)?)),
        Value::Handle(handle @ (Handle::Instance(_) | Handle::Role(_))) => {
            Ok(world.field(*handle, "name")?.to_string())
        }
        Value::Map(_) | Value::Handle(_) => Err(Fault::new("a map cannot be spelled out as text")),
        _ => Ok(value.to_string()),
    }
}

fn join(world: &dyn Environment, separator: &str, items: &[Value]) -> Result<String, Fault> {
    let mut joined = String::new();
    for (at, item) in items.iter().enumerate() {
        joined.extend([if at > 0 { separator } else { "" }, &spell(world, item)?]);
        allow_size(joined.len())?;
    }
    Ok(joined)
}

fn text(value: &Value) -> Result<&Text, Fault> {
    match value {
        Value::Text(text) => Ok(text),
        _ => Err(mismatch("text", value)),
    }
}

/// Checks that `items` are all numbers, all texts or all lists.
fn ordered(items: &[Value]) -> Result<(), Fault> {
    items.iter().try_for_each(|item| match item {
        Value::Set(_) => Err(mismatch("a number", item)),
        _ => at_most(item, &items[0]).map(drop),
    })
}

fn extreme(function: Function, items: &[Value], default: Option<&Value>) -> Result<Value, Fault> {
    ordered(items)?;
    let found = if function == Function::Min { items.iter().min() } else { items.iter().max() };
    found.or(default).cloned().ok_or_else(|| {
        let name = function.signature().name;
        Fault::new(format!("`{name}` of nothing"))
            .with_help(format!("give it a value for that: {name}([...], default=0)"))
    })
}

fn sorted(mut items: Vec<Value>) -> Result<Value, Fault> {
    ordered(&items)?;
    items.sort();
    Ok(Value::List(items.into()))
}

fn range(arguments: &[Value]) -> Result<Value, Fault> {
    let numbers = arguments.iter().map(|it| integer(it).map(i128::from)).collect::<Result<Vec<_>, _>>()?;
    let (start, end) = if let [end] = numbers[..] { (0, end) } else { (numbers[0], numbers[1]) };
    let step = numbers.get(2).copied().unwrap_or(1);
    if step == 0 {
        return Err(Fault::new("the step of a range cannot be 0"));
    }
    let count = ((end - start + step - step.signum()) / step).max(0);
    allow_size(usize::try_from(count).unwrap_or(usize::MAX))?;
    Ok((0..count).map(|at| Value::Integer((start + at * step) as i64)).collect())
}

/// Whether the regular expression `pattern` matches anywhere in `text`.
pub(crate) fn matches(text: &str, pattern: &Text) -> Result<bool, Fault> {
    const KEPT: usize = 256;
    thread_local!(static COMPILED: RefCell<FxHashMap<Text, Regex>> = RefCell::default());
    COMPILED.with_borrow_mut(|compiled| {
        if !compiled.contains_key(pattern) {
            let regex =
                Regex::new(pattern).map_err(|why| Fault::new(format!("this is not a regular expression: {why}")))?;
            if compiled.len() == KEPT {
                compiled.clear();
            }
            compiled.insert(pattern.clone(), regex);
        }
        Ok(compiled[pattern].is_match(text))
    })
}
