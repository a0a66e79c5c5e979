//! What may fail, and the list of such failures.

use std::hash::Hash;

use indexmap::IndexMap;
use plan_models::{MachineId, Model, MoveMethod, Replicas, Role, RuleKind, Scope};
use rustc_hash::FxBuildHasher;

use super::variant::{take_down, without_goals};
use super::{Result, refusal};
use crate::words::count;

/// Up to this many combinations of domains are listed one by one; beyond it, one stands for all that are like it.
const MOST_LISTED: f64 = 10_000.0;
const MOST_FAILURES: usize = 2_000_000;

/// What may fail, and what counts as surviving it.
#[derive(Clone, Copy, Debug)]
pub struct Threat {
    pub scope: Scope,
    /// How many domains fail together.
    pub at_once: usize,
    /// Survivors may move to make room.
    pub repack: bool,
    /// It is enough that no role has an outage.
    pub allow_degraded: bool,
}

/// Domains that fail together.
#[derive(Clone, Debug)]
pub struct Loss {
    pub domains: Vec<u32>,
    /// In ascending order.
    pub machines: Vec<MachineId>,
    /// How many failures it stands for, with itself.
    pub alike: u64,
}

/// Each domain that has a machine which is not down.
pub(super) type Domains = IndexMap<u32, Vec<MachineId>, FxBuildHasher>;

impl Threat {
    pub fn new(scope: Scope) -> Self {
        Self { scope, at_once: 1, repack: false, allow_degraded: false }
    }

    pub fn scope_name<'m>(&self, model: &'m Model) -> &'m str {
        match self.scope {
            Scope::Machine => "machine",
            Scope::Label(label) => &model.labels[label].name,
        }
    }

    pub fn domain_name<'m>(&self, model: &'m Model, domain: u32) -> &'m str {
        match self.scope {
            Scope::Machine => &model.machines[MachineId(domain)].name,
            Scope::Label(label) => &model.labels[label].values[domain as usize],
        }
    }

    pub(super) fn domains(&self, model: &Model) -> Domains {
        let mut domains = Domains::default();
        for machine in model.machines.ids().filter(|&id| !model.machines[id].down) {
            model.domain(self.scope, machine).into_iter().for_each(|it| domains.entry(it).or_default().push(machine));
        }
        domains
    }

    /// Every failure, grouped so that the domains of those in one group have equal `traits`.
    pub(super) fn losses<K: Hash + Eq>(
        &self,
        model: &Model,
        traits: impl Fn(&[MachineId]) -> K,
    ) -> Result<Vec<Vec<Loss>>> {
        let domains = self.domains(model);
        let mut sorts = IndexMap::<K, Vec<usize>, FxBuildHasher>::default();
        domains.values().enumerate().for_each(|(at, machines)| sorts.entry(traits(machines)).or_default().push(at));
        let (sorts, size) = (Vec::from_iter(sorts.into_values()), self.at_once.min(domains.len()));
        let lists_all = size <= 1 || combinations(domains.len(), size) <= MOST_LISTED;
        let mut picker = Picker { sorts: &sorts, lists_all, picked: Vec::new(), found: Vec::new() };
        if size > 0 && !picker.pick((0, 0), size, domains.len()) {
            let message = format!("{size} at once makes more than {} different failures", count(MOST_FAILURES));
            return Err(refusal(message, "lose fewer at once, or a larger scope such as a rack"));
        }
        let mut groups = IndexMap::<Vec<usize>, Vec<Loss>, FxBuildHasher>::default();
        for picked in picker.found {
            let mut positions: Vec<_> = picked.iter().map(|&(sort, member)| sorts[sort][member]).collect();
            positions.sort_unstable();
            let mut machines: Vec<_> = positions.iter().flat_map(|&at| &domains[at]).copied().collect();
            machines.sort_unstable();
            let ways = picked.chunk_by(|a, b| a.0 == b.0).map(|run| combinations(sorts[run[0].0].len(), run.len()));
            let alike = if lists_all { 1 } else { ways.product::<f64>() as u64 };
            let loss = Loss { domains: positions.iter().map(|&at| domains.keys()[at]).collect(), machines, alike };
            groups.entry(picked.iter().map(|&(sort, _)| sort).collect()).or_default().push(loss);
        }
        Ok(groups.into_values().collect())
    }

    /// Whether no placement can survive, because a replica that never moves is lost with its machine.
    pub(super) fn strands_a_replica(&self, model: &Model) -> bool {
        let can_fail = |id| model.machines[id].down || model.domain(self.scope, id).is_some();
        let pinned = |role: &Role| role.move_method == MoveMethod::Never && role.replicas.min > 0;
        !self.allow_degraded && model.roles.iter().any(pinned) && model.machines.ids().all(can_fail)
    }

    /// What must hold after a failure, wherever the replicas were before. `is_whole_fleet` says that all of the
    /// model's machines exist, so that it is known which domains a spread compares.
    pub(super) fn relaxed(&self, model: &Model, is_whole_fleet: bool) -> Model {
        let mut relaxed = without_goals(model);
        let knows_domains = is_whole_fleet && !model.machines.iter().any(|machine| machine.cordon);
        relaxed.rules.retain(|rule| match rule.kind {
            RuleKind::Spread { .. } | RuleKind::Across { .. } | RuleKind::Near { .. } if self.allow_degraded => false,
            RuleKind::Spread { over, .. } => over || knows_domains,
            _ => true,
        });
        // An expression may read where replicas were, and which machines there are.
        relaxed.constraints.clear();
        relaxed.config = Default::default();
        relaxed.machines.iter_mut().for_each(|machine| machine.cordon = false);
        for role in relaxed.roles.iter_mut() {
            (role.current, role.move_method) = (Vec::new(), MoveMethod::Replace);
            if self.allow_degraded {
                let least = floor(role, role.replicas.min);
                role.replicas = Replicas { min: least, max: least };
            }
        }
        relaxed.compare_open_domains();
        relaxed
    }

    /// `relaxed` without the domains that have most of each resource, once for each different choice.
    pub(super) fn worst_cases(&self, relaxed: &Model) -> impl Iterator<Item = (Vec<u32>, Model)> {
        let domains = self.domains(relaxed);
        let largest = |size: &dyn Fn(MachineId) -> i128| {
            let mut ranked: Vec<_> = domains.keys().copied().collect();
            ranked.sort_by_cached_key(|domain| -domains[domain].iter().map(|&machine| size(machine)).sum::<i128>());
            ranked.truncate(self.at_once);
            ranked.sort_unstable();
            ranked
        };
        let by_resource = (0..relaxed.resources.len()).map(|at| largest(&|id| relaxed.pool_of(id).usable[at].into()));
        let choices: indexmap::IndexSet<_> = by_resource.chain([largest(&|_| 1)]).collect();
        choices.into_iter().map(move |lost| {
            let mut after = relaxed.clone();
            take_down(&mut after, lost.iter().flat_map(|domain| &domains[domain]).copied());
            (lost, after)
        })
    }
}

/// With fewer replicas than this, a role that had `placed` has an outage.
pub(super) fn floor(role: &Role, placed: u32) -> u32 {
    role.min_available.map_or(1, |given| given.floor.of(placed).max(1)).min(placed)
}

pub(super) fn combinations(of: usize, size: usize) -> f64 {
    (0..size.min(of - size)).fold(1.0, |ways, taken| (ways * (of - taken) as f64 / (taken + 1) as f64).round())
}

/// Picks domains as a sort and a place in it, in ascending order.
struct Picker<'a> {
    sorts: &'a [Vec<usize>],
    /// Otherwise only the first ones of each sort are picked.
    lists_all: bool,
    picked: Vec<(usize, usize)>,
    found: Vec<Vec<(usize, usize)>>,
}

impl Picker<'_> {
    /// Adds `wanted` more in every way, out of the `left` that begin at `next`. False if there are too many ways.
    fn pick(&mut self, mut next: (usize, usize), wanted: usize, mut left: usize) -> bool {
        if wanted == 0 {
            self.found.push(self.picked.clone());
            return self.found.len() * self.picked.len() <= 2 * MOST_FAILURES && self.found.len() <= MOST_FAILURES;
        }
        while left >= wanted {
            let (sort, member) = next;
            let rest = self.sorts[sort].len() - member;
            let following = if rest > 1 { (sort, member + 1) } else { (sort + 1, 0) };
            self.picked.push(next);
            if !self.pick(following, wanted - 1, left - 1) {
                return false;
            }
            self.picked.pop();
            (next, left) = if self.lists_all { (following, left - 1) } else { ((sort + 1, 0), left - rest) };
        }
        true
    }
}
