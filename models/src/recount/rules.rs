//! Counts the violations of each rule, in time that depends on the rule's own replicas.

use rustc_hash::FxHashMap;

use super::{Layout, Violation, replicas_of};
use crate::{Model, Replica, RoleId, RoleSet, RuleId, RuleKind, Scope};

/// The replicas of a rule's roles in one domain.
type Group = [(Option<u32>, Replica)];

pub(crate) fn check(model: &Model, layout: &Layout, rules: impl Iterator<Item = RuleId>) -> Vec<Violation> {
    let mut checker = Checker { model, layout, tallies: FxHashMap::default(), violations: Vec::new() };
    rules.for_each(|rule| checker.rule(rule));
    checker.violations
}

struct Checker<'a> {
    model: &'a Model,
    layout: &'a Layout,
    /// Replicas per domain, for each shared set of roles: many rules may name the same large one.
    tallies: FxHashMap<(*const [RoleId], Scope), FxHashMap<u32, usize>>,
    violations: Vec<Violation>,
}

impl Checker<'_> {
    fn rule(&mut self, id: RuleId) {
        let Self { model, layout, .. } = *self;
        let rule = &model.rules[id];
        let placed = rule.roles.iter().flat_map(|role| replicas_of(layout, role));
        let mut members: Vec<_> = match (&rule.kind, rule.kind.scope()) {
            (RuleKind::Where(allowed), _) => {
                placed.filter(|&(_, m)| !allowed.contains(m)).map(|(r, _)| (None, r)).collect()
            }
            (_, scope) => placed.map(|(replica, m)| (scope.and_then(|s| model.domain(s, m)), replica)).collect(),
        };
        members.sort_unstable();
        let (outside, inside) = members.split_at(members.partition_point(|(domain, _)| domain.is_none()));
        self.report(id, outside.len(), None, outside, outside.len());
        let groups = || inside.chunk_by(|one, other| one.0 == other.0);
        match &rule.kind {
            RuleKind::Where(_) => {}
            RuleKind::Limit { scope, most, beside } => {
                for group in groups().filter(|group| group.len() > *most as usize) {
                    let own = |set: &RoleSet| group.iter().filter(|(_, replica)| set.contains(replica.role)).count();
                    if beside.as_ref().is_none_or(|set| self.tally(set, *scope, group) > own(set)) {
                        self.report(id, group.len() - *most as usize, group[0].0, group, group.len());
                    }
                }
            }
            RuleKind::Near { scope, others } => {
                for group in groups() {
                    if self.tally(others, *scope, group) == 0 {
                        self.report(id, group.len(), group[0].0, group, group.len());
                    }
                }
            }
            RuleKind::Spread { skew, domains, .. } => {
                let is_compared = |group: &&Group| group[0].0.is_some_and(|d| domains.binary_search(&d).is_ok());
                let compared: Vec<_> = groups().filter(is_compared).collect();
                let Some(fullest) = compared.iter().max_by_key(|group| group.len()) else { return };
                let emptiest =
                    compared.iter().map(|group| group.len()).min().filter(|_| compared.len() == domains.len());
                let difference = fullest.len() - emptiest.unwrap_or(0);
                self.report(id, difference.saturating_sub(*skew as usize), fullest[0].0, fullest, difference);
            }
            RuleKind::Across { least, .. } => {
                let occupied = groups().count();
                self.report(id, (*least as usize).saturating_sub(occupied), None, inside, occupied);
            }
            RuleKind::Within { .. } => {
                let occupied = groups().count();
                self.report(id, occupied.saturating_sub(1), None, inside, occupied);
            }
        }
    }

    /// How many replicas of `roles` are in the group's domain.
    fn tally(&mut self, roles: &RoleSet, scope: Scope, group: &Group) -> usize {
        let counts = self.tallies.entry((&*roles.0, scope)).or_insert_with(|| {
            let mut counts = FxHashMap::default();
            let machines = roles.iter().flat_map(|role| self.layout[role].iter().flatten());
            machines.filter_map(|&m| self.model.domain(scope, m)).for_each(|d| *counts.entry(d).or_default() += 1);
            counts
        });
        group[0].0.and_then(|domain| counts.get(&domain)).copied().unwrap_or(0)
    }

    fn report(&mut self, rule: RuleId, count: usize, domain: Option<u32>, group: &Group, found: usize) {
        if count > 0 {
            let has_scope = self.model.rules[rule].kind.scope().is_some();
            let unlabelled = has_scope && group.first().is_some_and(|(domain, _)| domain.is_none());
            let replicas = group.iter().map(|&(_, replica)| replica).collect();
            let (count, found) = (count as u32, found as u32);
            self.violations.push(Violation::Rule { rule, count, domain, unlabelled, replicas, found });
        }
    }
}
