//! The fleet as one conflict sees it: which machines its requirements leave to a role, and how much each can take.
//!
//! Every answer errs on the generous side, so that a shortage found here is a real one.

use plan_models::{
    Closure, MachineId, Model, PoolId, ResourceId, RoleId, Rule, RuleId, RuleKind, Scope, Supply, Table,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::requirement::{Requirement, is_closed};

/// A `near` or `apart` with more roles than this is not followed.
const MOST_FOLLOWED: usize = 4;

pub(super) struct Scene<'a> {
    pub model: &'a Model,
    pub requirements: &'a [Requirement],
    /// The roles that must have their replicas, and those whose running replicas are held in place.
    pub counted: Vec<RoleId>,
    pub pinned: Vec<RoleId>,
    pub rules: Vec<(RuleId, &'a Rule)>,
    pub resources: Vec<ResourceId>,
    reserving: FxHashSet<PoolId>,
    /// Per resource, what the `each` roles and the held replicas of roles that are not counted leave.
    room: Table<MachineId, Vec<i64>>,
}

/// The machines that are left to a role after each thing that takes some away.
pub(super) struct Funnel {
    pub role: RoleId,
    pub cuts: Vec<(Cut, Vec<MachineId>)>,
    pub machines: Vec<MachineId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cut {
    Held,
    Where(RuleId),
    Unlabelled(Scope),
    Only,
    Closed(Closure),
    TooSmall(ResourceId),
    /// The other role can run nowhere in their domain.
    Far(Scope, RoleId),
    /// The other role has to run in their domain.
    Taken(Scope, RoleId),
}

impl<'a> Scene<'a> {
    pub fn new(model: &'a Model, requirements: &'a [Requirement]) -> Self {
        let left =
            |machine| model.pool_of(machine).usable.iter().zip(model.overhead(machine)).map(|(a, b)| a - b).collect();
        let mut scene = Self {
            model,
            requirements,
            counted: Vec::new(),
            pinned: Vec::new(),
            rules: requirements.iter().flat_map(|it| it.rules(model)).collect(),
            resources: Vec::new(),
            reserving: FxHashSet::default(),
            room: model.machines.ids().map(left).collect(),
        };
        for &requirement in requirements {
            match requirement {
                Requirement::Replicas(role) => scene.counted.push(role),
                Requirement::Pinned(role) => scene.pinned.push(role),
                Requirement::Resource(resource) => scene.resources.push(resource),
                Requirement::Only(pool) => scene.reserving.extend([pool]),
                _ => {}
            }
        }
        for &role in scene.pinned.iter().filter(|role| !scene.counted.contains(role)) {
            for home in homes(model, role) {
                scene.room[home].iter_mut().zip(&model.roles[role].needs).for_each(|(room, need)| *room -= need);
            }
        }
        scene
    }

    pub fn replicas(&self, role: RoleId) -> i64 {
        self.model.roles[role].replicas.min.into()
    }

    pub fn need(&self, role: RoleId, resource: ResourceId) -> i64 {
        self.model.roles[role].needs[resource.index()]
    }

    pub fn room(&self, machine: MachineId, resource: ResourceId) -> i64 {
        self.room[machine][resource.index()]
    }

    /// The spec offers any number of such machines.
    pub fn is_endless(&self, machine: MachineId) -> bool {
        self.model.pool_of(machine).supply != Supply::Listed
    }

    pub fn rules_of(&self, role: RoleId) -> impl Iterator<Item = (RuleId, &'a Rule)> + '_ {
        self.rules.iter().copied().filter(move |(_, rule)| rule.roles.contains(role))
    }

    /// The most replicas of `role` that `machine` can take, if it admits the role.
    pub fn capacity(&self, role: RoleId, machine: MachineId) -> i64 {
        let fitting =
            self.resources.iter().filter_map(|&it| self.room(machine, it).max(0).checked_div(self.need(role, it)));
        let limits = self.rules_of(role).filter_map(|(_, rule)| plain_limit(rule)).map(|(_, most)| most);
        let staying = self.closes(machine, Closure::Cordon).then(|| running_on(self.model, role, machine));
        fitting.chain(limits).chain(staying).fold(self.model.roles[role].replicas.max.into(), i64::min)
    }

    pub fn closes(&self, machine: MachineId, closure: Closure) -> bool {
        is_closed(&self.model.machines[machine], closure) && self.requirements.contains(&Requirement::Closed(closure))
    }

    /// The domains that hold any of `machines`, in ascending order.
    pub fn domains(&self, scope: Scope, machines: &[MachineId]) -> Vec<u32> {
        let mut domains: Vec<_> = machines.iter().filter_map(|&machine| self.model.domain(scope, machine)).collect();
        domains.sort_unstable();
        domains.dedup();
        domains
    }

    /// The machines that are left to any of `roles`.
    pub fn machines_for(&self, roles: &[RoleId]) -> Vec<MachineId> {
        let in_service =
            |&machine: &MachineId| !self.closes(machine, Closure::Down) && !self.closes(machine, Closure::Drain);
        let mut others: Vec<_> = self.model.machines.ids().filter(in_service).collect();
        let mut found = Vec::new();
        // Only the machines that no role before has are looked at, so many roles cost little more than one.
        for &role in roles {
            let theirs = self.narrow(role, others.clone(), &mut Vec::new()).machines;
            others.retain(|machine| theirs.binary_search(machine).is_err());
            found.extend(theirs);
        }
        found.sort_unstable();
        found
    }

    pub fn funnel(&self, role: RoleId) -> Funnel {
        self.narrow(role, self.model.machines.ids().collect(), &mut Vec::new())
    }

    /// `trail` has the roles whose funnels wait for this one.
    fn narrow(&self, role: RoleId, machines: Vec<MachineId>, trail: &mut Vec<RoleId>) -> Funnel {
        let model = self.model;
        let mut funnel = Funnel { role, cuts: Vec::new(), machines };
        let is_pinned = self.pinned.contains(&role);
        if is_pinned && homes(model, role).count() == model.roles[role].replicas.max as usize {
            let homes: FxHashSet<_> = homes(model, role).collect();
            funnel.cut(Cut::Held, |machine| homes.contains(&machine));
        }
        for (id, rule) in self.rules_of(role) {
            match (&rule.kind, rule.kind.scope()) {
                (RuleKind::Where(allowed), _) => funnel.cut(Cut::Where(id), |machine| allowed.contains(machine)),
                (_, Some(scope)) => {
                    funnel.cut(Cut::Unlabelled(scope), |machine| model.domain(scope, machine).is_some())
                }
                _ => {}
            }
        }
        funnel.cut(Cut::Only, |machine| {
            let pool = model.machines[machine].pool;
            !self.reserving.contains(&pool) || model.pools[pool].only.as_ref().is_none_or(|only| only.contains(role))
        });
        for closure in [Closure::Down, Closure::Drain, Closure::Cordon] {
            let stays = |machine| closure == Closure::Cordon && running_on(model, role, machine) > 0;
            funnel.cut(Cut::Closed(closure), |machine| !self.closes(machine, closure) || stays(machine));
        }
        for &resource in &self.resources {
            let is_there = |machine| is_pinned && running_on(model, role, machine) > 0;
            let fits = |machine| self.room(machine, resource) >= self.need(role, resource) || is_there(machine);
            funnel.cut(Cut::TooSmall(resource), fits);
        }
        trail.push(role);
        if trail.len() <= MOST_FOLLOWED {
            self.rules_of(role).for_each(|(_, rule)| self.follow(rule, &mut funnel, trail));
        }
        trail.pop();
        funnel
    }

    /// Cuts by where the other roles of a `near` or an `apart` can be.
    fn follow(&self, rule: &Rule, funnel: &mut Funnel, trail: &mut Vec<RoleId>) {
        let model = self.model;
        let mut domains_of = |scope, other| {
            let everywhere = || model.machines.ids().collect::<Vec<_>>();
            let machines =
                if trail.contains(&other) { everywhere() } else { self.narrow(other, everywhere(), trail).machines };
            if model.roles[other].replicas.max == 0 { Vec::new() } else { self.domains(scope, &machines) }
        };
        let is_in = |scope, domains: &[u32], machine| {
            model.domain(scope, machine).is_some_and(|it| domains.binary_search(&it).is_ok())
        };
        match rule.kind {
            RuleKind::Near { scope, ref others } if (1..=MOST_FOLLOWED).contains(&others.0.len()) => {
                let domains: Vec<_> = others.iter().map(|other| domains_of(scope, other)).collect();
                funnel.cut(Cut::Far(scope, others.0[0]), |machine| domains.iter().any(|it| is_in(scope, it, machine)));
            }
            RuleKind::Limit { scope, most: 0, beside: Some(ref others) } => {
                let present = self.pinned.iter().chain(&self.counted).copied();
                for other in present.filter(|&it| others.contains(it) && !rule.roles.contains(it)).take(MOST_FOLLOWED) {
                    let taken = match self.pinned.contains(&other) {
                        true => self.domains(scope, &Vec::from_iter(homes(model, other))),
                        false => Some(domains_of(scope, other)).filter(|it| it.len() == 1).unwrap_or_default(),
                    };
                    funnel.cut(Cut::Taken(scope, other), |machine| !is_in(scope, &taken, machine));
                }
            }
            _ => {}
        }
    }

    /// The most replicas of `roles` that each domain can take, in the order of the domains.
    pub fn capacities(&self, roles: &[RoleId], scope: Scope) -> Vec<(u32, i64)> {
        let mut held = FxHashMap::<u32, i64>::default();
        for &role in roles {
            for machine in self.funnel(role).machines {
                let each = self.capacity(role, machine);
                let all = if self.is_endless(machine) && each > 0 { i64::from(u32::MAX) } else { each };
                self.model
                    .domain(scope, machine)
                    .into_iter()
                    .for_each(|domain| *held.entry(domain).or_default() += all);
            }
        }
        let shared = self.rules.iter().filter(|(_, rule)| roles.iter().all(|&role| rule.roles.contains(role)));
        let limits = shared.filter_map(|(_, rule)| plain_limit(rule)).filter(|&(limited, _)| limited == scope);
        let most = limits.map(|(_, most)| most).min().unwrap_or(i64::MAX);
        let mut held: Vec<_> = held.into_iter().map(|(domain, count)| (domain, count.min(most))).collect();
        held.sort_unstable();
        held
    }
}

impl Funnel {
    fn cut(&mut self, cut: Cut, keeps: impl Fn(MachineId) -> bool) {
        let before = self.machines.len();
        self.machines.retain(|&machine| keeps(machine));
        if self.machines.len() < before {
            self.cuts.push((cut, self.machines.clone()));
        }
    }
}

/// A `max_per` that holds whatever else is there.
pub(super) fn plain_limit(rule: &Rule) -> Option<(Scope, i64)> {
    match rule.kind {
        RuleKind::Limit { scope, most, beside: None } => Some((scope, most.into())),
        _ => None,
    }
}

/// Where those replicas run that the role must keep.
pub(super) fn homes(model: &Model, role: RoleId) -> impl Iterator<Item = MachineId> {
    let role = &model.roles[role];
    role.current.iter().take(role.replicas.min as usize).flatten().copied()
}

fn running_on(model: &Model, role: RoleId, machine: MachineId) -> i64 {
    model.roles[role].current.iter().filter(|&&home| home == Some(machine)).count() as i64
}
