//! Counts the replicas that the hard `max_per` and `apart` rules limit, while steps run.

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Action, MachineId, Model, RoleId, RoleSet, RuleKind, Scope, Step, Table};

struct Watched<'a> {
    roles: &'a RoleSet,
    scope: Scope,
    most: i32,
    /// An index into the sets of other roles.
    beside: Option<usize>,
}

/// The rules that the steps could break.
pub(super) struct Watch<'a> {
    model: &'a Model,
    rules: Vec<Watched<'a>>,
    /// The domains that a copy enters or leaves. No other count can change.
    touched: FxHashMap<Scope, FixedBitSet>,
    /// Each distinct `beside`, so that rules which share one do not each count it.
    others: Vec<(&'a RoleSet, Scope)>,
    /// For each role, the rules about it and the sets of other roles that hold it.
    parts: Table<RoleId, (Vec<usize>, Vec<usize>)>,
}

impl<'a> Watch<'a> {
    /// If nothing ever leaves, counts only grow, and the placement's own check covers every state before it.
    pub fn new(model: &'a Model, steps: &[Step]) -> Self {
        let leaves = steps.iter().any(|step| matches!(step.action, Action::Stop(_) | Action::Move { .. }));
        let acting: FxHashSet<_> = steps.iter().filter_map(|step| Some(step.action.replica()?.role)).collect();
        let parts = vec![Default::default(); model.roles.len()].into();
        let mut watch = Self { model, rules: Vec::new(), touched: FxHashMap::default(), others: Vec::new(), parts };
        let mut known = FxHashMap::default();
        for rule in model.rules.iter().filter(|rule| leaves && rule.weight.is_none()) {
            let RuleKind::Limit { scope, most, beside } = &rule.kind else { continue };
            if beside.is_none() && !rule.roles.iter().any(|role| acting.contains(&role)) {
                continue;
            }
            watch.touched.entry(*scope).or_insert_with(|| {
                let domains = steps.iter().flat_map(Step::machines).filter_map(|machine| model.domain(*scope, machine));
                domains.map(|domain| domain as usize).collect()
            });
            let beside = beside.as_ref().map(|set| {
                *known.entry((set.0.as_ptr_range(), *scope)).or_insert_with(|| watch.add_others(set, *scope))
            });
            rule.roles.iter().for_each(|role| watch.parts[role].0.push(watch.rules.len()));
            watch.rules.push(Watched {
                roles: &rule.roles,
                scope: *scope,
                most: (*most).try_into().unwrap_or(i32::MAX),
                beside,
            });
        }
        watch
    }

    fn add_others(&mut self, set: &'a RoleSet, scope: Scope) -> usize {
        set.iter().for_each(|role| self.parts[role].1.push(self.others.len()));
        self.others.push((set, scope));
        self.others.len() - 1
    }
}

#[derive(Clone, Copy, Default)]
struct Own {
    all: i32,
    /// Those that the rule's `beside` also picks, and that must not count as beside themselves.
    among_others: i32,
}

#[derive(Clone)]
pub(super) struct Counts {
    /// For each rule, by domain. One table for all would miss the cache at nearly every look.
    own: Vec<FxHashMap<u32, Own>>,
    others: Vec<FxHashMap<u32, i32>>,
    /// For a set of other roles and a domain, the rules that have been over their limit there.
    exceeded: FxHashMap<(usize, u32), Vec<usize>>,
}

impl Counts {
    pub fn new(watch: &Watch) -> Self {
        let (own, others) =
            (vec![FxHashMap::default(); watch.rules.len()], vec![FxHashMap::default(); watch.others.len()]);
        Self { own, others, exceeded: FxHashMap::default() }
    }

    /// Counts a copy in (`change` is 1) or out (-1), except in the domains that hold its `twin`. Returns whether
    /// counting it in neither creates nor worsens a violation.
    pub fn count(
        &mut self,
        watch: &Watch,
        role: RoleId,
        machine: MachineId,
        twin: Option<MachineId>,
        change: i32,
    ) -> bool {
        let domain = |scope| {
            let here = watch.model.domain(scope, machine);
            let here = here.filter(|&domain| watch.touched[&scope].contains(domain as usize));
            here.filter(|_| twin.is_none_or(|twin| watch.model.domain(scope, twin) != here))
        };
        let (rules, sets) = &watch.parts[role];
        let mut safe = rules.iter().all(|&rule| watch.model.domain(watch.rules[rule].scope, machine).is_some());
        for &set in sets {
            let Some(domain) = domain(watch.others[set].1) else { continue };
            let mut exceeded = self.exceeded.get(&(set, domain)).into_iter().flatten();
            safe &= !exceeded.any(|&rule| {
                let (own, limit) = (self.own[rule][&domain], &watch.rules[rule]);
                own.all > limit.most && !limit.roles.contains(role) && !self.is_beside(set, domain, own)
            });
            *self.others[set].entry(domain).or_default() += change;
        }
        for &rule in rules {
            let Watched { scope, most, beside, .. } = watch.rules[rule];
            let Some(domain) = domain(scope) else { continue };
            let own = self.own[rule].entry(domain).or_default();
            own.all += change;
            own.among_others += if beside.is_some_and(|set| watch.others[set].0.contains(role)) { change } else { 0 };
            let own = *own;
            safe &= own.all <= most || beside.is_some_and(|set| !self.is_beside(set, domain, own));
            if let Some(set) = beside.filter(|_| own.all - 1 == most && change > 0) {
                self.exceeded.entry((set, domain)).or_default().push(rule);
            }
        }
        safe
    }

    fn is_beside(&self, set: usize, domain: u32, own: Own) -> bool {
        self.others[set].get(&domain).is_some_and(|&present| present > own.among_others)
    }
}
