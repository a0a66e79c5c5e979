//! A model in which only some requirements hold. Roles and machines keep their ids.
//!
//! Whatever cannot matter is taken out too, so that the proof is about a few roles on machines that are alike.

use plan_models::{
    Closure, Floor, Holder, MachineId, MinAvailable, Model, MoveMethod, Replicas, ResourceId, Role, RoleId, RoleSet,
    RuleKind, Supply, Table,
};

use super::requirement::{Requirement, is_given};
use super::sight;

/// What the model is to be asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Placement,
    /// A placement and a safe way there.
    Deployment,
}

/// What is kept of one role.
#[derive(Clone, Copy, Default)]
struct Kept {
    replicas: bool,
    pinned: bool,
    min_available: bool,
    /// Its replicas may help to meet a rule. Any other role without `replicas` does best with none.
    helps: bool,
    /// An expression may read its replicas by their numbers.
    seen: bool,
}

pub(super) fn relax(model: &Model, kept: &[Requirement], subject: Subject) -> Model {
    let mut relaxed = without_requirements(model, kept);
    let mut roles: Table<RoleId, Kept> = vec![Kept::default(); model.roles.len()].into();
    for &requirement in kept {
        match requirement {
            Requirement::Replicas(role) => roles[role].replicas = true,
            Requirement::Pinned(role) => roles[role].pinned = true,
            Requirement::MinAvailable(role) => roles[role].min_available = true,
            Requirement::Availability(index) => relaxed.availability.push(model.availability[index].clone()),
            Requirement::Rule(_) => relaxed.rules.extend(requirement.rules(model).map(|(_, rule)| rule.clone())),
            Requirement::Constraint(constraint) => relaxed.constraints.push(model.constraints[constraint].clone()),
            Requirement::Only(pool) => relaxed.pools[pool].only.clone_from(&model.pools[pool].only),
            Requirement::Closed(_) | Requirement::Resource(_) => {}
        }
    }
    helpers(&relaxed).for_each(|role| roles[role].helps = true);
    if !relaxed.constraints.is_empty() || !model.config.opens.is_empty() {
        restore_what_expressions_read(model, &mut relaxed);
        sight::roles_seen(&relaxed).into_iter().for_each(|role| roles[role].seen = true);
        for role in holders(&relaxed) {
            roles[role].seen |= roles[role].replicas || roles[role].pinned || roles[role].helps;
        }
    }
    let mut loose = Vec::new();
    for (id, &kept) in roles.entries() {
        let machines = &relaxed.machines;
        let role = &mut relaxed.roles[id];
        relax_role(role, kept);
        if subject == Subject::Placement && !kept.seen && !kept.pinned {
            role.current.iter_mut().for_each(|home| *home = home.filter(|&home| machines[home].cordon));
            loose.extend((!kept.replicas && role.current.iter().any(Option::is_some)).then_some(id));
        } else if !kept.pinned {
            role.current.iter_mut().for_each(|home| *home = home.filter(|&home| !machines[home].down));
        }
    }
    loose.into_iter().for_each(|role| split_off_cordoned(&mut relaxed, role));
    for resource in model.resources.ids().filter(|&it| !kept.contains(&Requirement::Resource(it))) {
        lift_limit(&mut relaxed, resource);
    }
    doubt_short_stocks(model, &mut relaxed);
    relaxed
}

fn without_requirements(model: &Model, kept: &[Requirement]) -> Model {
    let mut relaxed = model.with_only(model.rules.iter().filter(|rule| is_given(rule)));
    relaxed.pools.iter_mut().for_each(|pool| pool.only = None);
    let [down, drain, cordon] =
        [Closure::Down, Closure::Drain, Closure::Cordon].map(|closure| kept.contains(&Requirement::Closed(closure)));
    for machine in relaxed.machines.iter_mut() {
        machine.down &= down;
        machine.drain &= drain;
        machine.cordon &= cordon;
    }
    relaxed
}

fn restore_what_expressions_read(model: &Model, relaxed: &mut Model) {
    relaxed.objects.clone_from(&model.objects);
    relaxed.vars.clone_from(&model.vars);
    relaxed.config.clone_from(&model.config);
    relaxed.bought.clone_from(&model.bought);
    if relaxed.constraints.iter().any(|it| it.holds.text.contains("penalty")) {
        relaxed.rules.extend(model.rules.iter().filter(|rule| rule.weight.is_some()).cloned());
        relaxed.constraints.extend(model.constraints.iter().filter(|it| it.weight.is_some()).cloned());
    }
}

fn holders(model: &Model) -> impl Iterator<Item = RoleId> {
    model.constraints.iter().filter_map(|it| if let Some(Holder::Role(role)) = it.holder { Some(role) } else { None })
}

fn helpers(model: &Model) -> impl Iterator<Item = RoleId> {
    let of_rules = model.rules.iter().filter_map(|rule| match &rule.kind {
        RuleKind::Near { others, .. } => Some(others),
        RuleKind::Across { .. } => Some(&rule.roles),
        RuleKind::Spread { .. } if rule.roles.0.len() > 1 => Some(&rule.roles),
        _ => None,
    });
    of_rules.chain(model.availability.iter().map(|it| &it.roles)).flat_map(RoleSet::iter)
}

fn relax_role(role: &mut Role, kept: Kept) {
    if !kept.min_available {
        role.min_available = Some(MinAvailable { floor: Floor::Count(0), span: role.span });
    }
    if !kept.pinned && role.move_method == MoveMethod::Never {
        role.move_method = MoveMethod::Replace;
    }
    if kept.replicas {
        return;
    }
    let required = (role.replicas.min as usize).min(role.current.len());
    role.replicas.min = 0;
    if kept.pinned {
        // A range of replicas is filled from the front, so those that are held must come first.
        if !kept.seen {
            role.current[..required].sort_by_key(Option::is_none);
        }
        role.replicas.min =
            role.current[..required].iter().rposition(Option::is_some).map_or(0, |last| last as u32 + 1);
    }
    if !kept.helps && !kept.seen {
        role.replicas.max = role.replicas.min;
        role.current.truncate(role.replicas.max as usize);
    }
}

/// Any of a role's replicas may be the ones that are left out, not just the last. That matters for those which may
/// stay on a cordoned machine, so each becomes a role of its own that is under the same rules.
fn split_off_cordoned(model: &mut Model, id: RoleId) {
    let role = &mut model.roles[id];
    let homes: Vec<MachineId> = role.current.drain(..).take(role.replicas.max as usize).flatten().collect();
    role.replicas.max -= homes.len() as u32;
    let single = Role { replicas: Replicas { min: 0, max: 1 }, ..role.clone() };
    let parts: Vec<_> =
        homes.into_iter().map(|home| model.roles.add(Role { current: vec![Some(home)], ..single.clone() })).collect();
    let widen = |set: &mut RoleSet| {
        if set.contains(id) {
            *set = RoleSet(set.iter().chain(parts.iter().copied()).collect());
        }
    };
    model.pools.iter_mut().filter_map(|pool| pool.only.as_mut()).for_each(widen);
    for rule in model.rules.iter_mut() {
        widen(&mut rule.roles);
        if let RuleKind::Limit { beside: Some(others), .. } | RuleKind::Near { others, .. } = &mut rule.kind {
            widen(others);
        }
    }
}

/// Needs stay as they are where an expression may read them.
fn lift_limit(model: &mut Model, resource: ResourceId) {
    let at = resource.index();
    if model.constraints.is_empty() {
        model.roles.iter_mut().for_each(|role| (role.needs[at], role.running_needs[at]) = (0, 0));
        model.each_roles.iter_mut().for_each(|role| role.needs[at] = 0);
        return;
    }
    let most = |role: &Role| {
        role.needs[at] * i64::from(role.replicas.max) + role.running_needs[at] * role.current.len() as i64
    };
    let all = model.roles.iter().map(most).chain(model.each_roles.iter().map(|role| role.needs[at])).sum::<i64>();
    model.pools.iter_mut().for_each(|pool| pool.usable[at] = pool.usable[at].max(all));
}

/// A catalogue's stock was made for the roles that fit its machines. If others fit now, it may be too small.
fn doubt_short_stocks(model: &Model, relaxed: &mut Model) {
    let fits = |role: &Role, usable: &[i64]| role.needs.iter().zip(usable).all(|(need, has)| need <= has);
    for (pool, before) in relaxed.pools.iter_mut().zip(model.pools.iter()) {
        let fits_only_now = |(role, original): (&Role, &Role)| {
            role.replicas.max > 0 && fits(role, &pool.usable) && !fits(original, &before.usable)
        };
        if pool.supply != Supply::Listed && relaxed.roles.iter().zip(model.roles.iter()).any(fits_only_now) {
            pool.supply = Supply::Catalogue { complete: false };
        }
    }
}
