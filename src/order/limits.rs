//! The stocks of the hard `max_per` and `apart` rules, each made when a replica first looks at its domain.
//!
//! Rules that name the same `beside` roles share one head count, so that `apart: {machine: "*"}` on every role does
//! not make every role a party to every rule.

use plan_models::{MachineId, Model, RoleId, RoleSet, RuleKind, Scope, Table};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::stock::{Cause, Effects, Levels, StockId, Terms};
use super::transfer::Transfer;

struct Limit<'m> {
    roles: &'m RoleSet,
    scope: Scope,
    most: u32,
    /// The roles beside which it applies, and their index among the kinds of crowd.
    beside: Option<(&'m RoleSet, u32)>,
}

#[derive(Clone, Copy)]
struct Slots {
    stock: StockId,
    terms: Terms,
}

/// The replicas of some `beside` roles in one domain.
struct Crowd {
    stock: StockId,
    /// The limits that apply here once the crowd is not empty, with their slots.
    guarded: Vec<(u32, StockId)>,
}

pub(super) struct Limits<'m> {
    model: &'m Model,
    limits: Vec<Limit<'m>>,
    limits_of: Table<RoleId, Vec<u32>>,
    crowds_of: Table<RoleId, Vec<(u32, Scope)>>,
    /// For each limit, by domain. One table for all would miss the cache at nearly every look.
    slots: Vec<FxHashMap<u32, Slots>>,
    crowds: FxHashMap<(u32, u32), Crowd>,
}

impl<'m> Limits<'m> {
    /// With nothing running the counts only grow towards a valid placement, and no limit needs watching.
    pub fn new(model: &'m Model) -> Self {
        let running = model.roles.iter().any(|role| role.current.iter().any(Option::is_some));
        let mut limits_of: Table<RoleId, Vec<u32>> = vec![Vec::new(); model.roles.len()].into();
        let mut crowds_of: Table<RoleId, Vec<(u32, Scope)>> = vec![Vec::new(); model.roles.len()].into();
        let (mut limits, mut kinds) = (Vec::new(), FxHashMap::default());
        for rule in model.rules.iter().filter(|rule| running && rule.weight.is_none()) {
            let &RuleKind::Limit { scope, most, ref beside } = &rule.kind else { continue };
            let beside = beside.as_ref().map(|others| {
                let next = kinds.len() as u32;
                let kind = kinds.entry((others.0.as_ptr(), others.0.len(), scope)).or_insert_with(|| {
                    others.iter().for_each(|role| crowds_of[role].push((next, scope)));
                    next
                });
                (others, *kind)
            });
            rule.roles.iter().for_each(|role| limits_of[role].push(limits.len() as u32));
            limits.push(Limit { roles: &rule.roles, scope, most, beside });
        }
        let occupied = |limit: &Limit| {
            let replicas = limit.roles.iter().map(|role| model.roles[role].current.len());
            replicas.sum::<usize>().min(model.domain_count(limit.scope))
        };
        let slots = limits.iter().map(|it| FxHashMap::with_capacity_and_hasher(occupied(it), FxBuildHasher)).collect();
        Self { model, limits, limits_of, crowds_of, slots, crowds: FxHashMap::default() }
    }

    /// Whether `machine` has every label that the role's limits count by.
    pub fn can_count(&self, role: RoleId, machine: MachineId) -> bool {
        let labelled = |&limit: &u32| self.model.domain(self.limits[limit as usize].scope, machine).is_some();
        self.limits_of[role].iter().all(labelled)
    }

    /// Whether some domain is over a limit and holds the roles beside which it applies.
    pub fn broken_beside(&self, levels: &Levels) -> bool {
        self.slots.iter().flat_map(FxHashMap::values).any(|slots| match slots.terms {
            Terms::CoveredOrAlone { crowd, own } => levels.get(slots.stock) < 0 && levels.get(crowd) < levels.get(own),
            Terms::Covered | Terms::Counted => false,
        })
    }

    /// Two copies of a replica count once in a domain, so a transfer inside one takes nothing there. If it stops
    /// before it starts, though, it must be allowed to come back.
    pub fn add_effects(&mut self, transfer: &Transfer, levels: &mut Levels, effects: &mut Effects) {
        let (model, role) = (self.model, transfer.replica.role);
        let returns = transfer.interrupts(model);
        let crossing = |scope| {
            let [from, to] = [transfer.from, transfer.to].map(|end| model.domain(scope, end?));
            if from == to { (None, to.filter(|_| returns), 0) } else { (from, to, 1) }
        };
        for position in 0..self.limits_of[role].len() {
            let limit = self.limits_of[role][position];
            let Limit { scope, beside, .. } = self.limits[limit as usize];
            let own_count = |slots: Slots| match slots.terms {
                Terms::CoveredOrAlone { own, .. } if beside.is_some_and(|(others, _)| others.contains(role)) => {
                    Some(own)
                }
                _ => None,
            };
            let (left, entered, amount) = crossing(scope);
            if let Some(slots) = entered.map(|domain| self.slots(limit, domain, levels)) {
                effects.claim(slots.stock, amount, slots.terms);
                own_count(slots).into_iter().for_each(|own| effects.claim(own, amount, Terms::Counted));
            }
            if let Some(slots) = left.map(|domain| self.slots(limit, domain, levels)) {
                effects.frees.extend([slots.stock].into_iter().chain(own_count(slots)).map(|stock| (stock, 1)));
            }
        }
        for &(kind, scope) in &self.crowds_of[role] {
            let (left, entered, amount) = crossing(scope);
            if let Some(crowd) = entered.map(|domain| crowd(&mut self.crowds, kind, domain, levels)) {
                effects.claim(crowd.stock, amount, Terms::Counted);
                let foreign =
                    crowd.guarded.iter().filter(|(limit, _)| !self.limits[*limit as usize].roles.contains(role));
                foreign.for_each(|&(_, slots)| effects.claim(slots, 0, Terms::Covered));
            }
            effects.frees.extend(left.map(|domain| (crowd(&mut self.crowds, kind, domain, levels).stock, 1)));
        }
    }

    fn slots(&mut self, limit: u32, domain: u32, levels: &mut Levels) -> Slots {
        *self.slots[limit as usize].entry(domain).or_insert_with(|| {
            let Limit { most, beside, .. } = self.limits[limit as usize];
            let stock = levels.add(Cause::Limit, most.into());
            let terms = beside.map_or(Terms::Covered, |(_, kind)| {
                let crowd = crowd(&mut self.crowds, kind, domain, levels);
                crowd.guarded.push((limit, stock));
                Terms::CoveredOrAlone { crowd: crowd.stock, own: levels.add(Cause::Limit, 0) }
            });
            Slots { stock, terms }
        })
    }
}

fn crowd<'a>(
    crowds: &'a mut FxHashMap<(u32, u32), Crowd>,
    kind: u32,
    domain: u32,
    levels: &mut Levels,
) -> &'a mut Crowd {
    crowds.entry((kind, domain)).or_insert_with(|| Crowd { stock: levels.add(Cause::Limit, 0), guarded: Vec::new() })
}
