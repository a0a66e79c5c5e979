//! The variables that stand for open values, and what their domains, defaults and earlier values ask of them.

use std::sync::Arc;

use plan_models::expression::{Fault, Value};
use plan_models::{Domain, Instance, OpenId, Table};
use rustc_hash::FxHashMap;

use super::term::TableId;
use super::{Grounder, Item, Outcome, Term, too_large};
use crate::graph::build::Affine;
use crate::graph::{Lit, Node, VariableId};

const MOST_VARIABLES: usize = 5_000_000;

#[derive(Clone, Debug)]
pub struct Variable {
    pub instance: Instance,
    pub open: OpenId,
    pub least: i64,
    pub most: i64,
    /// Its value in the earlier result, or else its default, or else its least.
    pub start: i64,
    pub pick: Pick,
}

/// What a variable's value means.
#[derive(Clone, Debug)]
pub enum Pick {
    Integer,
    /// An index into these.
    Among(Arc<[Value]>),
    /// 1 if the set has this member. The variables of one set are consecutive.
    Member(Value),
    /// A set that has nothing to pick from.
    Empty,
}

impl Variable {
    /// The value that stands for `chosen`, if any does.
    pub fn encode(&self, chosen: &Value) -> Option<i64> {
        match (&self.pick, chosen) {
            (Pick::Integer, _) => chosen.integer().filter(|it| (self.least..=self.most).contains(it)),
            (Pick::Among(options), _) => options.iter().position(|it| it == chosen).map(|at| at as i64),
            (Pick::Member(member), Value::Set(members)) => Some(members.binary_search(member).is_ok().into()),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Opens {
    pub variables: Table<VariableId, Variable>,
    values: FxHashMap<(Instance, OpenId), Term>,
    all: Vec<(Instance, OpenId)>,
    changes: Option<Affine>,
}

/// What one open value offers to all its instances.
struct Offer {
    options: Arc<[Value]>,
    table: Option<TableId>,
    /// The options that may not exist: the place of each, and whether it does.
    doubtful: Vec<(u32, Lit)>,
}

impl Grounder<'_> {
    /// Makes the variables of `open`, and returns what must hold of them.
    pub(super) fn declare(&mut self, open: OpenId) -> Outcome<Vec<Lit>> {
        let declared = &self.model.config.opens[open];
        let (offer, mut required) = (self.offer(&declared.domain), Vec::new());
        for instance in self.facts.instances(declared.holder) {
            if self.facts.is_down(instance) {
                continue;
            }
            let (value, valid) = self.declare_for(instance, open, &offer)?;
            let exists = self.exists(instance);
            required.push(self.build.implies(exists, valid));
            self.opens.values.insert((instance, open), value);
            self.opens.all.push((instance, open));
            if self.opens.variables.len() > MOST_VARIABLES {
                return Err(too_large());
            }
            self.check_limits()?;
        }
        Ok(required)
    }

    fn offer(&mut self, domain: &Domain) -> Offer {
        let mut options = match domain {
            Domain::Range(..) => Vec::new(),
            Domain::One(of) | Domain::Some { of, .. } => self.facts.candidates(of),
        };
        if matches!(domain, Domain::Some { .. }) {
            options.sort();
        }
        let exists = (0..).zip(&options).filter_map(|(at, option)| Some((at, self.exists(option.instance()?))));
        let doubtful = exists.filter(|it| it.1 != Lit::TRUE).collect();
        Offer { table: (!options.is_empty()).then(|| self.table(options.clone())), options: options.into(), doubtful }
    }

    /// The value of `open` for `instance`, and whether it is in its domain.
    fn declare_for(&mut self, instance: Instance, open: OpenId, offer: &Offer) -> Outcome<(Term, Lit)> {
        let key = (instance, open);
        Ok(match (&self.model.config.opens[open].domain, offer.table) {
            (&Domain::Range(least, most), _) => (self.variable(key, least, most, Pick::Integer).into(), Lit::TRUE),
            (Domain::One(_), None) => (Value::Null.into(), Lit::FALSE),
            (Domain::One(_), Some(table)) => {
                let index = self.variable(key, 0, offer.options.len() as i64 - 1, Pick::Among(offer.options.clone()));
                let mut exists =
                    vec![Term::from(Lit::TRUE); if offer.doubtful.is_empty() { 1 } else { offer.options.len() }];
                offer.doubtful.iter().for_each(|&(at, lit)| exists[at as usize] = lit.into());
                let valid = self.select(&index, &exists)?;
                (self.cases(&index, table), self.truth(&valid)?)
            }
            (&Domain::Some { min, max, .. }, _) => {
                if offer.options.is_empty() {
                    self.variable(key, 0, 0, Pick::Empty);
                }
                let picked: Vec<_> =
                    offer.options.iter().map(|it| self.variable(key, 0, 1, Pick::Member(it.clone()))).collect();
                let (size, picked): (_, Vec<_>) =
                    (Affine::total(&picked), picked.iter().map(|it| self.build.above_zero(it)).collect());
                let sizes = [size.clone() - i64::from(min), -size + i64::from(max)];
                let mut valid = sizes.map(|it| self.build.at_least_zero(&it)).to_vec();
                valid
                    .extend(offer.doubtful.iter().map(|&(at, exists)| self.build.implies(picked[at as usize], exists)));
                let items = picked
                    .iter()
                    .zip(&*offer.options)
                    .map(|(&lit, it)| Item { count: lit.into(), value: it.clone().into() });
                (Term::set(&items.collect::<Vec<_>>()), self.build.all(valid))
            }
        })
    }

    fn variable(&mut self, (instance, open): (Instance, OpenId), least: i64, most: i64, pick: Pick) -> Affine {
        let config = &self.model.config;
        let mut variable = Variable { instance, open, least, most, start: least, pick };
        let wishes = [config.earlier_choice(instance, open), config.opens[open].default.as_ref()];
        variable.start = wishes.into_iter().flatten().find_map(|it| variable.encode(it)).unwrap_or(least);
        let id = self.opens.variables.add(variable);
        self.build.add(Node::Variable(id), (least.into(), most.into()))
    }

    pub(super) fn open_value(&mut self, instance: Instance, open: OpenId) -> Outcome {
        self.opens.values.get(&(instance, open)).cloned().ok_or_else(|| Fault::new("there is nothing for this to pick"))
    }

    pub(super) fn changes(&mut self) -> Outcome<Affine> {
        let config = &self.model.config;
        if self.opens.changes.is_none() {
            self.opens.changes = Some(self.departures(|instance, open| config.earlier_choice(instance, open))?);
        }
        Ok(self.opens.changes.clone().unwrap_or(0.into()))
    }

    /// How many open values differ from what is `wished` for them.
    pub(super) fn departures<'v>(&mut self, wished: impl Fn(Instance, OpenId) -> Option<&'v Value>) -> Outcome<Affine> {
        let mut departures = Vec::new();
        for (instance, open) in self.opens.all.clone() {
            let Some(wished) = wished(instance, open) else { continue };
            let value = self.open_value(instance, open)?;
            let (kept, exists) = (self.equal(&value, &wished.clone().into())?, self.exists(instance));
            departures.push(self.build.both(exists, !kept).into());
        }
        Ok(self.build.compact(Affine::total(&departures)))
    }
}
