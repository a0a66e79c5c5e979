//! Short arguments by counting, for why a conflict cannot hold. Each is true on its own; the simplest comes first.

use plan_models::{MachineId, ResourceId, RoleId, RuleId, RuleKind, Scope, Violation, audit};

use super::relax::{Subject, relax};
use super::scene::{Scene, plain_limit};

/// With more roles than this, only their total is looked at.
pub(super) const MOST_ROLES: usize = 12;

pub(super) enum Argument {
    /// Replicas that never move break something where they are.
    Stuck(Violation),
    Nowhere(RoleId),
    /// An `across` asks for more than there can be.
    TooFewReplicas {
        rule: RuleId,
        replicas: i64,
    },
    TooFewDomains {
        rule: RuleId,
        domains: Vec<u32>,
    },
    Shortage {
        resource: ResourceId,
        needed: i128,
        offered: i128,
        machines: Vec<MachineId>,
    },
    /// What each domain can take adds up to too little.
    TooFewPlaces {
        roles: Vec<RoleId>,
        scope: Scope,
        held: Vec<(u32, i64)>,
    },
    /// The poorest domain caps the others.
    Lopsided {
        rule: RuleId,
        roles: Vec<RoleId>,
        poorest: (u32, i64),
        total: i64,
    },
    /// A `within` has no domain that is large enough.
    NoLargeDomain {
        rule: RuleId,
        roles: Vec<RoleId>,
        largest: (u32, i64),
    },
    /// No two of these roles can share a domain, and each needs so many.
    Rivals {
        scope: Scope,
        shares: Vec<(RoleId, i64)>,
        machines: Vec<MachineId>,
        resource: Option<ResourceId>,
    },
    /// Counted in whole pieces of one size, there is too little.
    Pieces {
        resource: ResourceId,
        piece: i64,
        needed: i128,
        offered: i128,
        machines: Vec<MachineId>,
    },
}

pub(super) fn find(scene: &Scene) -> Option<Argument> {
    if scene.counted.len() > MOST_ROLES {
        return shortage(scene).or_else(|| pieces(scene));
    }
    let arguments = [stuck, nowhere, across, shortage, places, lopsided, within, rivals, pieces];
    arguments.into_iter().find_map(|argument: fn(&Scene) -> _| argument(scene))
}

fn stuck(scene: &Scene) -> Option<Argument> {
    scene.pinned.first()?;
    let mut model = relax(scene.model, scene.requirements, Subject::Deployment);
    let dead = |&machine: &MachineId| model.machines[machine].down;
    for &role in &scene.pinned {
        let mut homes = (0..).zip(&scene.model.roles[role].current).take(scene.replicas(role) as usize);
        if let Some((index, machine)) = homes.find_map(|(index, home)| Some((index, home.filter(dead)?))) {
            let replica = plan_models::Replica { role, index };
            return Some(Argument::Stuck(Violation::Closed { replica, machine, closure: plan_models::Closure::Down }));
        }
    }
    for (id, role) in model.roles.ids().zip(model.roles.iter_mut()) {
        let original = &scene.model.roles[id];
        let held = if scene.pinned.contains(&id) { original.replicas.min as usize } else { 0 };
        role.current = original.current.iter().take(held).copied().collect();
        role.running_needs.clone_from(&role.needs);
    }
    // More replicas can mend any other violation.
    let lasts = |violation: &Violation| match *violation {
        Violation::Rule { rule, unlabelled, .. } => {
            let kind = &model.rules[rule].kind;
            unlabelled || matches!(kind, RuleKind::Where(_) | RuleKind::Limit { .. } | RuleKind::Within { .. })
        }
        _ => matches!(violation, Violation::Closed { .. } | Violation::Only { .. } | Violation::Overload { .. }),
    };
    let mut violation = audit(&model).into_iter().find(lasts)?;
    if let Violation::Rule { rule, .. } = &mut violation {
        *rule = scene.rules.iter().find(|(_, original)| original.origin == model.rules[*rule].origin)?.0;
    }
    Some(Argument::Stuck(violation))
}

fn nowhere(scene: &Scene) -> Option<Argument> {
    scene
        .counted
        .iter()
        .chain(&scene.pinned)
        .copied()
        .find(|&role| scene.funnel(role).machines.is_empty())
        .map(Argument::Nowhere)
}

fn across(scene: &Scene) -> Option<Argument> {
    scene.rules.iter().find_map(|&(id, rule)| {
        let RuleKind::Across { scope, least } = rule.kind else { return None };
        let replicas = rule.roles.iter().map(|role| i64::from(scene.model.roles[role].replicas.max)).sum();
        if replicas < least.into() {
            return Some(Argument::TooFewReplicas { rule: id, replicas });
        }
        let machines = scene.machines_for(&rule.roles.0);
        let (domains, is_finite) =
            (scene.domains(scope, &machines), scope != Scope::Machine || is_finite(scene, &machines));
        (is_finite && domains.len() < least as usize).then_some(Argument::TooFewDomains { rule: id, domains })
    })
}

fn is_finite(scene: &Scene, machines: &[MachineId]) -> bool {
    !machines.iter().any(|&machine| scene.is_endless(machine))
}

fn shortage(scene: &Scene) -> Option<Argument> {
    scene.resources.iter().find_map(|&resource| {
        let machines = machines_of_takers(scene, resource)?;
        let (needed, offered) = in_pieces(scene, resource, 1, &machines);
        (needed > offered).then_some(Argument::Shortage { resource, needed, offered, machines })
    })
}

fn pieces(scene: &Scene) -> Option<Argument> {
    scene.resources.iter().find_map(|&resource| {
        let machines = machines_of_takers(scene, resource)?;
        let mut sizes: Vec<_> =
            scene.counted.iter().map(|&role| scene.need(role, resource)).filter(|&it| it > 0).collect();
        sizes.sort_unstable();
        sizes.dedup();
        let counts = sizes.into_iter().map(|piece| (piece, in_pieces(scene, resource, piece, &machines)));
        let (piece, (needed, offered)) = counts.into_iter().find(|(_, (needed, offered))| needed > offered)?;
        Some(Argument::Pieces { resource, piece, needed, offered, machines })
    })
}

/// The machines of the counted roles that need `resource`, unless there is no end of them.
fn machines_of_takers(scene: &Scene, resource: ResourceId) -> Option<Vec<MachineId>> {
    Some(scene.machines_for(&takers(scene, resource))).filter(|machines| is_finite(scene, machines))
}

pub(super) fn takers(scene: &Scene, resource: ResourceId) -> Vec<RoleId> {
    scene.counted.iter().copied().filter(|&role| scene.need(role, resource) > 0).collect()
}

/// How many whole pieces the counted roles need, and how many `machines` have.
pub(super) fn in_pieces(scene: &Scene, resource: ResourceId, piece: i64, machines: &[MachineId]) -> (i128, i128) {
    let needed =
        scene.counted.iter().map(|&role| i128::from(scene.need(role, resource) / piece * scene.replicas(role)));
    (needed.sum(), machines.iter().map(|&machine| i128::from(scene.room(machine, resource).max(0) / piece)).sum())
}

/// The counted roles that a rule is about, and their replicas.
fn subjects(scene: &Scene, rule: RuleId) -> (Vec<RoleId>, i64) {
    let roles: Vec<_> =
        scene.counted.iter().copied().filter(|&role| scene.model.rules[rule].roles.contains(role)).collect();
    let replicas = roles.iter().map(|&role| scene.replicas(role)).sum();
    (roles, replicas)
}

fn places(scene: &Scene) -> Option<Argument> {
    let alone = scene.counted.iter().map(|&role| (vec![role], scene.replicas(role), Scope::Machine));
    let limited = scene.rules.iter().filter_map(|&(id, rule)| {
        let (roles, replicas) = subjects(scene, id);
        Some((roles, replicas, plain_limit(rule)?.0))
    });
    limited.chain(alone).find_map(|(roles, replicas, scope)| {
        let held = scene.capacities(&roles, scope);
        let is_finite =
            scope != Scope::Machine || held.iter().all(|&(at, most)| most == 0 || !scene.is_endless(MachineId(at)));
        (is_finite && total(&held) < replicas).then_some(Argument::TooFewPlaces { roles, scope, held })
    })
}

pub(super) fn total(held: &[(u32, i64)]) -> i64 {
    held.iter().map(|&(_, most)| most).sum()
}

fn lopsided(scene: &Scene) -> Option<Argument> {
    scene.rules.iter().find_map(|&(id, rule)| {
        let RuleKind::Spread { scope, skew, ref domains, .. } = rule.kind else { return None };
        let ((roles, replicas), all) = (subjects(scene, id), &rule.roles.0);
        let held = (all.len() <= MOST_ROLES).then(|| scene.capacities(all, scope))?;
        let capacity = |domain| held.binary_search_by_key(&domain, |it| it.0).map_or(0, |at| held[at].1);
        let poorest = domains.iter().map(|&domain| (domain, capacity(domain))).min_by_key(|it| it.1)?;
        let capped = |&(domain, most): &(u32, i64)| match domains.binary_search(&domain) {
            Ok(_) if scope != Scope::Machine || !scene.is_endless(MachineId(domain)) => {
                most.min(poorest.1 + i64::from(skew))
            }
            _ => most,
        };
        let total = held.iter().map(capped).sum();
        (total < replicas).then_some(Argument::Lopsided { rule: id, roles, poorest, total })
    })
}

fn within(scene: &Scene) -> Option<Argument> {
    scene.rules.iter().find_map(|&(id, rule)| {
        let RuleKind::Within { scope } = rule.kind else { return None };
        let (roles, replicas) = subjects(scene, id);
        let on_one_machine =
            |(machine, _)| (machine, roles.iter().map(|&it| scene.capacity(it, MachineId(machine))).sum());
        let held = scene.capacities(&roles, scope).into_iter();
        let largest =
            held.map(|it| if scope == Scope::Machine { on_one_machine(it) } else { it }).rev().max_by_key(|it| it.1)?;
        (largest.1 < replicas).then_some(Argument::NoLargeDomain { rule: id, roles, largest })
    })
}

fn rivals(scene: &Scene) -> Option<Argument> {
    let roles = &scene.counted;
    let machines = Some(scene.machines_for(roles)).filter(|machines| roles.len() > 1 && is_finite(scene, machines))?;
    let pairs = || roles.iter().enumerate().flat_map(|(at, &one)| roles[..at].iter().map(move |&other| (one, other)));
    let too_large = |(one, other)| {
        let is_short = |&resource: &ResourceId| {
            machines
                .iter()
                .all(|&it| scene.room(it, resource) < scene.need(one, resource) + scene.need(other, resource))
        };
        scene.resources.iter().copied().find(is_short)
    };
    let scopes = scene.rules.iter().filter_map(|(_, rule)| rule.kind.scope());
    scopes.chain([Scope::Machine]).find_map(|scope| {
        let mut resource = None;
        for pair in pairs().filter(|&pair| !are_kept_apart(scene, scope, pair)) {
            resource = Some(too_large(pair).filter(|_| scope == Scope::Machine)?);
        }
        let share = |&role: &RoleId| {
            let most = scene.capacities(&[role], scope).into_iter().map(|it| it.1).max().filter(|&most| most > 0)?;
            Some((role, (scene.replicas(role) + most - 1) / most))
        };
        let shares: Vec<_> = roles.iter().map(share).collect::<Option<_>>()?;
        let is_short = shares.iter().map(|it| it.1).sum::<i64>() > scene.domains(scope, &machines).len() as i64;
        let all_have_one = machines.iter().all(|&machine| scene.model.domain(scope, machine).is_some());
        (is_short && all_have_one).then(|| Argument::Rivals { scope, shares, machines: machines.clone(), resource })
    })
}

fn are_kept_apart(scene: &Scene, scope: Scope, (one, other): (RoleId, RoleId)) -> bool {
    let binding = scene.rules.iter().filter(|(_, rule)| scope == Scope::Machine || rule.kind.scope() == Some(scope));
    binding.into_iter().any(|(_, rule)| match (&rule.kind, rule.roles.contains(one), rule.roles.contains(other)) {
        (RuleKind::Limit { most: 1, beside: None, .. }, true, true) => true,
        (RuleKind::Limit { most: 0, beside: Some(others), .. }, true, false) => others.contains(other),
        (RuleKind::Limit { most: 0, beside: Some(others), .. }, false, true) => others.contains(one),
        _ => false,
    })
}
