//! The types of expressions, and the type of everything that a model offers them.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::facts::{MACHINE_FIELDS, OBJECT_FIELDS, REPLICA_FIELDS, ROLE_FIELDS};
use super::{Facts, Fault, Text, Value, suggest};
use crate::{Candidates, Domain, Holder, Setting};

#[derive(Clone)]
pub(super) enum Type {
    /// Of more than one kind; the evaluator checks each value.
    Any,
    /// Null, or an item of an empty list. Any other type may be null too.
    Null,
    Bool,
    Number,
    Text(Option<Rc<Vocabulary>>),
    List(Rc<Type>),
    Set(Rc<Type>),
    Machine,
    Role,
    Replica,
    Object,
    Map(Shape),
}

/// The only texts that a value can be, so that comparing it with another is a slip.
pub(super) struct Vocabulary {
    pub words: Vec<Text>,
    /// Such as "no machine has the zone". Without it, only a near miss is a slip.
    pub denial: Option<String>,
}

#[derive(Clone)]
pub(super) enum Shape {
    Machines,
    Roles,
    Objects,
    Labels,
    RoleLabels,
    Amounts,
    /// Any one of these maps.
    Settings(Rc<[Setting]>),
}

impl Type {
    pub fn of_holder(holder: Holder) -> Self {
        match holder {
            Holder::Pool(_) => Self::Machine,
            Holder::Role(_) => Self::Replica,
            Holder::Object(_) => Self::Object,
        }
    }

    pub fn list(item: Self) -> Self {
        Self::List(item.into())
    }

    pub fn noun(&self) -> &'static str {
        match self {
            Self::Any => "a value",
            Self::Null => "null",
            Self::Bool => "true or false",
            Self::Number => "a number",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Set(_) => "a set",
            Self::Machine => "a machine",
            Self::Role => "a role",
            Self::Replica => "a replica",
            Self::Object => "an object",
            Self::Map(_) => "a map",
        }
    }

    /// Whether only the evaluator can tell what it is.
    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Any | Self::Null)
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self, Self::Bool | Self::Number) || self.is_unknown()
    }

    /// The type of a value that has either type.
    pub fn or(self, other: Self) -> Self {
        let inner = |a: &Rc<Self>, b: &Rc<Self>| Rc::new(Self::clone(a).or(Self::clone(b)));
        match (&self, &other) {
            (_, Self::Null) => self,
            (Self::Null, _) => other,
            (Self::Bool, Self::Number) | (Self::Number, Self::Bool) => Self::Number,
            (Self::Text(_), Self::Text(_)) => Self::Text(None),
            (Self::List(a), Self::List(b)) => Self::List(inner(a, b)),
            (Self::Set(a), Self::Set(b)) => Self::Set(inner(a, b)),
            (Self::Map(Shape::Settings(a)), Self::Map(Shape::Settings(b))) => {
                Self::Map(Shape::Settings(a.iter().chain(&**b).cloned().collect()))
            }
            (Self::Map(_), _) => Self::Any,
            _ if self.noun() == other.noun() => self,
            _ => Self::Any,
        }
    }
}

/// Answers what type a field has, remembering each answer: a fleet may have thousands of configs.
pub(super) struct Schema<'a> {
    facts: &'a Facts<'a>,
    /// By the noun of the base, the address of its settings if any, and the key. The base keeps that address taken.
    known: RefCell<FxHashMap<FieldKey, (Type, Type)>>,
}

type FieldKey = (&'static str, usize, Text);

impl<'a> Schema<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
        Self { facts, known: RefCell::default() }
    }

    pub fn field(&self, base: &Type, key: &Text) -> Result<Type, Fault> {
        let memo = match base {
            Type::Map(Shape::Settings(settings)) => (base.noun(), Rc::as_ptr(settings).addr(), key.clone()),
            Type::Map(shape) => (shape.noun(), 0, key.clone()),
            _ => (base.noun(), 0, key.clone()),
        };
        if let Some((_, found)) = self.known.borrow().get(&memo) {
            return Ok(found.clone());
        }
        let found = self.find(base, key).ok_or_else(|| self.missing(base, key))?;
        self.known.borrow_mut().insert(memo, (base.clone(), found.clone()));
        Ok(found)
    }

    fn find(&self, base: &Type, key: &str) -> Option<Type> {
        let (facts, model) = (self.facts, self.facts.model);
        let role_names = || words("there is no role".into(), model.roles.iter().map(|it| &it.name));
        Some(match (base, key) {
            (Type::Any | Type::Null, _) => Type::Any,
            (Type::Role, "name") | (Type::Map(Shape::RoleLabels), "role") => role_names(),
            (Type::Machine | Type::Replica | Type::Object, "name") | (Type::Map(Shape::Labels), "machine") => {
                Type::Text(None)
            }
            (Type::Machine | Type::Replica | Type::Object, "config") => {
                let alike = model.config.of.iter().filter(|it| Type::of_holder(*it.0).noun() == base.noun());
                Type::Map(Shape::Settings(alike.map(|it| it.1.get().clone()).collect()))
            }
            (Type::Machine, "cost") | (Type::Role, "replicas") | (Type::Replica | Type::Object, "index") => {
                Type::Number
            }
            (Type::Machine, "labels") => Type::Map(Shape::Labels),
            (Type::Role, "labels") => Type::Map(Shape::RoleLabels),
            (Type::Machine, "resources" | "load") | (Type::Role, "needs") => Type::Map(Shape::Amounts),
            (Type::Machine, "used") | (Type::Replica, "moved") => Type::Bool,
            (Type::Machine | Type::Role, "instances") => Type::list(Type::Replica),
            (Type::Replica, "role") => Type::Role,
            (Type::Replica, "machine" | "previous") => Type::Machine,
            (Type::Map(Shape::Machines), _) => match facts.machine(key) {
                Some(_) => Type::Machine,
                None => facts.pool(key).map(|_| Type::list(Type::Machine))?,
            },
            (Type::Map(Shape::Roles), _) => facts.role(key).map(|_| Type::Role)?,
            (Type::Map(Shape::Objects), _) => {
                model.objects[facts.object(key)?].count.map_or(Type::Object, |_| Type::list(Type::Object))
            }
            (Type::Map(Shape::Amounts), _) => facts.resource(key).ok().map(|_| Type::Number)?,
            (Type::Map(Shape::Labels), _) => {
                words(format!("no machine has the {key}"), &model.labels.iter().find(|it| it.name == key)?.values)
            }
            (Type::Map(Shape::RoleLabels), _) => {
                let mut values = model.roles.iter().flat_map(|it| &it.labels).filter(|it| it.0 == key).peekable();
                values.peek()?;
                words(format!("no role has the {key}"), values.map(|it| &it.1))
            }
            (Type::Map(Shape::Settings(maps)), _) => {
                let found: Vec<Setting> = maps.iter().filter_map(|map| self.entry(map, key)).collect();
                (!found.is_empty()).then(|| self.of_settings(found))?
            }
            _ => return None,
        })
    }

    /// The type of a map's values.
    pub fn values(&self, shape: &Shape) -> Type {
        match shape {
            Shape::Machines => Type::Machine,
            Shape::Roles => Type::Role,
            Shape::Labels | Shape::RoleLabels => Type::Text(None),
            Shape::Amounts => Type::Number,
            Shape::Objects => {
                let each = self.keys(shape).into_iter().filter_map(|key| self.find(&Type::Map(Shape::Objects), &key));
                each.fold(Type::Null, Type::or)
            }
            Shape::Settings(maps) => {
                let all =
                    maps.iter().flat_map(|map| self.keys_of(map).into_iter().filter_map(|key| self.entry(map, &key)));
                self.of_settings(all.collect())
            }
        }
    }

    pub fn of_settings(&self, settings: Vec<Setting>) -> Type {
        let (mut maps, mut items, mut options, mut rest) = (Vec::new(), None::<Vec<Setting>>, Vec::new(), Type::Null);
        for setting in settings {
            match &setting {
                Setting::Block(_) | Setting::Fixed(Value::Map(_)) => maps.push(setting),
                Setting::List(list) => items.get_or_insert_default().extend(list.iter().cloned()),
                Setting::Fixed(Value::List(list)) => {
                    items.get_or_insert_default().extend(list.iter().cloned().map(Setting::Fixed))
                }
                Setting::Fixed(Value::Set(list)) => rest = rest.or(Type::Set(self.of_values(list).into())),
                Setting::Fixed(value) => rest = rest.or(scalar(value)),
                Setting::Late(_) => rest = Type::Any,
                Setting::Open(open) => match &self.facts.model.config.opens[*open].domain {
                    Domain::Range(..) => rest = rest.or(Type::Number),
                    Domain::One(Candidates::Values(values)) => options.extend(values.iter().cloned()),
                    Domain::One(of) => rest = rest.or(self.of_candidates(of)),
                    Domain::Some { of, .. } => rest = rest.or(Type::Set(self.of_candidates(of).into())),
                },
            }
        }
        let maps = (!maps.is_empty()).then(|| Type::Map(Shape::Settings(maps.into())));
        let lists = items.map(|items| Type::list(self.of_settings(items)));
        let options = (!options.is_empty()).then(|| self.of_candidates(&Candidates::Values(options)));
        [maps, lists, options].into_iter().flatten().fold(rest, Type::or)
    }

    pub fn vars(&self) -> Type {
        self.of_settings(vec![self.facts.model.vars.get().clone()])
    }

    pub fn of_values(&self, values: &[Value]) -> Type {
        self.of_settings(values.iter().cloned().map(Setting::Fixed).collect())
    }

    fn of_candidates(&self, candidates: &Candidates) -> Type {
        match candidates {
            Candidates::Instance(instance) => Type::of_holder(self.facts.holder(*instance)),
            Candidates::Instances(holders) => holders.iter().map(|&it| Type::of_holder(it)).fold(Type::Null, Type::or),
            Candidates::Values(values) => match self.of_values(values) {
                Type::Text(_) => {
                    let words = values.iter().map(|it| it.to_string().into()).collect();
                    Type::Text(Some(Rc::new(Vocabulary { words, denial: None })))
                }
                other => other,
            },
        }
    }

    fn entry(&self, map: &Setting, key: &str) -> Option<Setting> {
        match map {
            Setting::Fixed(Value::Map(map)) => map.get(key).cloned().map(Setting::Fixed),
            Setting::Block(block) => self.facts.model.config.blocks[*block].get(key).cloned(),
            _ => None,
        }
    }

    fn keys_of(&self, map: &Setting) -> Vec<Text> {
        match map {
            Setting::Fixed(Value::Map(map)) => map.keys().cloned().collect(),
            Setting::Block(block) => self.facts.model.config.blocks[*block].keys().cloned().collect(),
            _ => Vec::new(),
        }
    }

    fn keys(&self, shape: &Shape) -> Vec<Text> {
        let model = self.facts.model;
        let names: Vec<&String> = match shape {
            Shape::Machines => {
                model.pools.iter().map(|it| &it.name).chain(model.machines.iter().map(|it| &it.name)).collect()
            }
            Shape::Roles => model.roles.iter().map(|it| &it.name).collect(),
            Shape::Objects => model.objects.iter().map(|it| &it.name).collect(),
            Shape::Labels => model.labels.iter().map(|it| &it.name).collect(),
            Shape::RoleLabels => model.roles.iter().flat_map(|it| &it.labels).map(|it| &it.0).collect(),
            Shape::Amounts => model.resources.iter().map(|it| &it.name).collect(),
            Shape::Settings(maps) => return maps.iter().flat_map(|map| self.keys_of(map)).collect(),
        };
        names.into_iter().map(|name| name.as_str().into()).collect()
    }

    fn missing(&self, base: &Type, key: &str) -> Fault {
        let fields: &[&str] = match base {
            Type::Map(Shape::Roles) if self.facts.model.each_roles.iter().any(|it| it.name == key) => {
                return Fault::new(format!(
                    "`{key}` has `replicas: each`, so expressions see it only in a machine's load"
                ));
            }
            Type::Map(shape) => {
                let known = self.keys(shape);
                let fault = Fault::new(format!("{} `{key}`", shape.noun()));
                return fault.with_help(suggest(key, known.iter().map(|it| &**it)));
            }
            Type::Machine => &MACHINE_FIELDS,
            Type::Role => &ROLE_FIELDS,
            Type::Replica => &REPLICA_FIELDS,
            Type::Object => &OBJECT_FIELDS,
            _ => &[],
        };
        let help = match (base, key) {
            (Type::List(_) | Type::Set(_), _) => Some(format!("go through its items: [x.{key} for x in ...]")),
            (Type::Replica, "needs" | "labels" | "replicas") => Some(format!("its role has: write `.role.{key}`")),
            (Type::Role, "config" | "machine") => {
                Some(format!("each replica has: write `i.{key} for i in ROLE.instances`"))
            }
            _ => suggest(key, fields.iter().copied()),
        };
        Fault::new(format!("{} has no `{key}`", base.noun())).with_help(help)
    }
}

impl Shape {
    /// How to say that it lacks a key.
    fn noun(&self) -> &'static str {
        match self {
            Self::Machines => "there is no machine",
            Self::Roles => "there is no role",
            Self::Objects => "there is no object",
            Self::Labels => "no machine has the label",
            Self::RoleLabels => "no role has the label",
            Self::Amounts => "no machine has the resource",
            Self::Settings(_) => "nothing sets the key",
        }
    }
}

fn scalar(value: &Value) -> Type {
    match value {
        Value::Null => Type::Null,
        Value::Bool(_) => Type::Bool,
        Value::Integer(_) | Value::Quantity(_) => Type::Number,
        Value::Text(_) => Type::Text(None),
        _ => Type::Any,
    }
}

fn words<'a>(denial: String, words: impl IntoIterator<Item = &'a String>) -> Type {
    let words = words.into_iter().map(|it| it.as_str().into()).collect();
    Type::Text(Some(Rc::new(Vocabulary { words, denial: Some(denial) })))
}
