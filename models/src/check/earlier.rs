//! Gives back their types to values that are written down: in an earlier result, and as defaults. There a
//! reference is a name, a set is a list, and a quantity may be text.

use std::sync::Arc;

use crate::expression::{Facts, Value};
use crate::{Candidates, Domain, Holder, Instance, LazyConfig, Model, Previous, Setting, Settings};

pub(super) fn recall(model: &mut Model, previous: Option<&Previous>) {
    let recorded = previous.map_or(&[][..], |previous| &previous.config);
    if recorded.is_empty() && model.config.opens.is_empty() {
        return;
    }
    let facts = Facts::new(model);
    let earlier = recorded.iter().filter_map(|(name, config)| {
        let instance = facts.named(name)?;
        let settings = model.config.of.get(&facts.holder(instance));
        Some((instance, settings.map_or_else(|| config.clone(), |it| like_settings(&facts, it, config))))
    });
    let earlier = earlier.collect();
    let defaults =
        model.config.opens.iter().map(|open| Some(like_domain(&facts, &open.domain, open.default.as_ref()?)));
    let defaults: Vec<_> = defaults.collect();
    model.config.earlier = earlier;
    // Where the solver has a say, what counts is each replica's values, and not how their domains are written.
    for &instance in model.config.earlier.keys() {
        if let Instance::Replica(replica) = instance
            && model.config.of.get(&Holder::Role(replica.role)).is_some_and(|it| !it.is_constant())
        {
            let role = &mut model.roles[replica.role];
            role.changed = role.running_needs != role.needs;
        }
    }
    model.config.opens.iter_mut().zip(defaults).for_each(|(open, default)| open.default = default);
}

fn like_settings(facts: &Facts, settings: &Settings, config: &LazyConfig) -> LazyConfig {
    let Some(now) = settings.written() else { return like_setting(facts, settings.get(), config.get()).into() };
    let (now, config) = (now.clone(), config.clone());
    LazyConfig::new(move || like_value(&Value::from(&now), config.get()))
}

fn like_setting(facts: &Facts, setting: &Setting, value: &Value) -> Value {
    let config = &facts.model.config;
    match setting {
        Setting::Fixed(now) => like_value(now, value),
        Setting::Open(open) => like_domain(facts, &config.opens[*open].domain, value),
        Setting::Late(_) => value.clone(),
        Setting::Block(block) => {
            each_entry(value, |key, it| Some(like_setting(facts, config.blocks[*block].get(key)?, it)))
        }
        Setting::List(items) => each_item(value, |at, it| Some(like_setting(facts, items.get(at)?, it))),
    }
}

fn like_value(now: &Value, value: &Value) -> Value {
    match (now, value) {
        (Value::Integer(_) | Value::Quantity(_), Value::Text(text)) => {
            Value::quantity(text).unwrap_or_else(|| value.clone())
        }
        (Value::Map(now), _) => each_entry(value, |key, it| Some(like_value(now.get(key)?, it))),
        (Value::List(now), _) => each_item(value, |at, it| Some(like_value(now.get(at).or(now.first())?, it))),
        _ => value.clone(),
    }
}

fn like_domain(facts: &Facts, domain: &Domain, value: &Value) -> Value {
    match (domain, value) {
        (Domain::Range(..), _) => like_value(&Value::Integer(0), value),
        (Domain::One(of), _) => like_candidate(facts, of, value),
        (Domain::Some { of, .. }, Value::List(items)) => {
            Value::set(items.iter().map(|it| like_candidate(facts, of, it)).collect())
        }
        (Domain::Some { .. }, _) => value.clone(),
    }
}

/// A reference to what is gone is null.
fn like_candidate(facts: &Facts, candidates: &Candidates, value: &Value) -> Value {
    match candidates {
        Candidates::Instances(_) | Candidates::Instance(_) => {
            facts.named(&value.to_string()).map_or(Value::Null, Value::from)
        }
        Candidates::Values(options) => {
            let same = || options.iter().find(|&option| like_value(option, value) == *option);
            options.iter().find(|&option| option == value).or_else(same).unwrap_or(value).clone()
        }
    }
}

fn each_entry(value: &Value, convert: impl Fn(&str, &Value) -> Option<Value>) -> Value {
    let Value::Map(map) = value else { return value.clone() };
    Value::Map(Arc::new(
        map.iter().map(|(key, it)| (key.clone(), convert(key, it).unwrap_or_else(|| it.clone()))).collect(),
    ))
}

fn each_item(value: &Value, convert: impl Fn(usize, &Value) -> Option<Value>) -> Value {
    let Value::List(items) = value else { return value.clone() };
    items.iter().enumerate().map(|(at, it)| convert(at, it).unwrap_or_else(|| it.clone())).collect()
}
