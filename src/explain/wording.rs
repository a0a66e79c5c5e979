//! Puts the argument for a conflict into words.

use plan_models::{Closure, MachineId, Replica, ResourceId, RoleId, RuleId, RuleKind, Scope, Violation};

use super::argument::{self, Argument, MOST_ROLES, in_pieces, takers, total};
use super::phrases::{self, series};
use super::relax::Subject;
use super::requirement::roles_of;
use super::scene::{Scene, plain_limit};
use super::why::Wish;
use super::{narrowing, standstill};
use crate::words::violations::{culprits, describe, domain_name, scope_name};
use crate::words::{self, counted, number, plain};

/// Why a conflict cannot hold.
#[derive(Clone, Debug)]
pub struct Reasoning {
    /// What cannot be done.
    pub claim: String,
    /// The decisive fact, with its numbers.
    pub because: String,
    /// The facts that lead up to it.
    pub steps: Vec<String>,
}

impl Reasoning {
    pub fn line(&self) -> String {
        format!("{}: {}", self.claim, self.because)
    }

    pub(super) fn new(claim: String, because: String) -> Self {
        Self { claim, because, steps: Vec::new() }
    }
}

pub(super) fn undefined() -> Reasoning {
    let because = "under each one, a goal or a value in `config` is undefined, as by a division by zero";
    Reasoning::new("no placement is valid".into(), because.into())
}

pub(super) fn reasoning(scene: &Scene, subject: Subject, wish: Option<Wish>) -> Reasoning {
    let mut roles = roles_of(scene.model, scene.requirements);
    let mut reasoning = match (subject, wish) {
        (Subject::Deployment, _) => standstill::reasoning(scene, &roles),
        (_, Some(wish)) => narrowing::refusal(scene, wish),
        (_, None) => argument::find(scene).map_or_else(|| without_numbers(scene, &roles), |it| argued(scene, it)),
    };
    roles.extend(wish.map(|wish| wish.role).filter(|role| !roles.contains(role)));
    if roles.len() <= MOST_ROLES && subject == Subject::Placement {
        reasoning.steps.splice(..0, narrowing::steps(scene, &roles));
    }
    reasoning
}

fn without_numbers(scene: &Scene, roles: &[RoleId]) -> Reasoning {
    let claim = match roles {
        [] => "the spec cannot be met".into(),
        [role] => format!("{} cannot be placed", words::role(scene.model, *role)),
        _ => format!("{} cannot be placed together", phrases::roles(scene.model, roles)),
    };
    Reasoning::new(claim, clash(scene))
}

pub(super) fn clash(scene: &Scene) -> String {
    let statements = scene.requirements.iter().map(|&it| phrases::statement(scene.model, it));
    match scene.requirements.len() {
        0 => "the values in `config` leave no choice that is allowed".into(),
        1 => format!("no placement meets this: {}", statements.collect::<String>()),
        2..=5 => format!("no placement meets all of these: {}", statements.collect::<Vec<_>>().join("; ")),
        count => format!("no placement meets these {} together", counted(count, "requirement")),
    }
}

fn argued(scene: &Scene, argument: Argument) -> Reasoning {
    let model = scene.model;
    match argument {
        Argument::Stuck(violation) => stuck(scene, &violation),
        Argument::Nowhere(role) => narrowing::nowhere(scene, role),
        Argument::TooFewReplicas { rule, replicas } => Reasoning::new(
            not_across(scene, rule),
            format!("that takes more than {}", counted(replicas as usize, "replica")),
        ),
        Argument::TooFewDomains { rule, domains } => {
            let domains = phrases::domains(model, scope_of(scene, rule), &domains);
            Reasoning::new(not_across(scene, rule), format!("there is a place for it in only {domains}"))
        }
        Argument::Shortage { resource, needed, offered, machines } => {
            shortage(scene, resource, needed, offered, &machines)
        }
        Argument::TooFewPlaces { roles, scope, held } => too_few_places(scene, &roles, scope, &held),
        Argument::Lopsided { rule, roles, poorest: (domain, most), total } => {
            let RuleKind::Spread { scope, skew, .. } = model.rules[rule].kind else {
                unreachable!("it is of a spread")
            };
            let (name, poorest) = (scope_name(model, scope), domain_name(model, scope, domain));
            let others = most + i64::from(skew);
            Reasoning::new(
                format!("{} spread evenly by {name}", cannot_have(scene, &roles)),
                format!(
                    "{poorest} can hold {most}, so no other {name} may hold more than {others}, which makes {total} in all"
                ),
            )
        }
        Argument::NoLargeDomain { rule, roles, largest: (domain, most) } => {
            let scope = scope_of(scene, rule);
            let claim = format!("{} within one {}", cannot_have(scene, &roles), scope_name(model, scope));
            Reasoning::new(
                claim,
                format!("the one that holds most, {}, holds {most}", domain_name(model, scope, domain)),
            )
        }
        Argument::Rivals { scope, shares, machines, resource } => rivals(scene, scope, &shares, &machines, resource),
        Argument::Pieces { resource, piece, needed, offered, machines } => {
            let (piece, hosts) = (phrases::amount(model, resource, piece.into()), phrases::machines(model, &machines));
            let claim = format!("the replicas of {} do not fit", phrases::roles(model, &takers(scene, resource)));
            let (needed, offered) = (number(needed), number(offered));
            let because = format!("in whole pieces of {piece} they need {needed}, and {hosts} can hold {offered}");
            Reasoning { claim, because, steps: Vec::from_iter(total_would_do(scene, &machines)) }
        }
    }
}

fn scope_of(scene: &Scene, rule: RuleId) -> Scope {
    scene.model.rules[rule].kind.scope().expect("only a `where` has no scope")
}

fn cannot_have(scene: &Scene, roles: &[RoleId]) -> String {
    let replicas = roles.iter().map(|&role| scene.replicas(role) as usize).sum();
    format!("{} cannot have {}", phrases::roles(scene.model, roles), counted(replicas, "replica"))
}

fn not_across(scene: &Scene, rule: RuleId) -> String {
    let rule = &scene.model.rules[rule];
    let RuleKind::Across { scope, least } = rule.kind else { unreachable!("it is of an `across`") };
    let domains = counted(least as usize, &scope_name(scene.model, scope));
    format!("{} cannot be in {domains}", phrases::roles(scene.model, &rule.roles.0))
}

fn stuck(scene: &Scene, violation: &Violation) -> Reasoning {
    let model = scene.model;
    let on = |machine, role: RoleId| {
        let homes = (0..).zip(&model.roles[role].current).filter(move |it| *it.1 == Some(machine));
        homes.map(move |(index, _)| Replica { role, index })
    };
    let replicas = match *violation {
        Violation::Overload { machine, .. } => scene.pinned.iter().flat_map(|&role| on(machine, role)).collect(),
        _ => culprits(violation).to_vec(),
    };
    let who = words::replicas(model, replicas.iter().copied(), 4);
    match *violation {
        Violation::Closed { machine, closure: Closure::Down, .. } => Reasoning::new(
            format!("{who} is lost, and may not be placed anew"),
            format!("it never moves, and {} is down", words::machine(model, machine)),
        ),
        _ => Reasoning::new(format!("{who} can neither stay nor move"), describe(model, violation, &replicas)),
    }
}

fn shortage(scene: &Scene, resource: ResourceId, needed: i128, offered: i128, machines: &[MachineId]) -> Reasoning {
    let (model, roles) = (scene.model, takers(scene, resource));
    let show = |amount| phrases::quantity(model, resource, amount);
    let replicas = counted(roles.iter().map(|&role| scene.replicas(role) as usize).sum(), "replica");
    let (name, hosts) = (plain(&model.resources[resource].name), phrases::machines(model, machines));
    let (demand, excess) = (format!("{replicas} need {}", show(needed)), show(needed - offered));
    let mut reasoning = Reasoning::new(
        format!("there is not enough {name} for {}", phrases::roles(model, &roles)),
        format!("{demand}, which is {excess} more than the {} on {hosts}", show(offered)),
    );
    // A minimal conflict is only just too much, but whoever buys machines wants to know how much is missing in all.
    let by_all: i128 =
        model.roles.ids().map(|role| i128::from(scene.need(role, resource) * scene.replicas(role))).sum();
    let is_out = |&machine: &MachineId| model.machines[machine].down || model.machines[machine].drain;
    let in_service: Vec<_> = model.machines.ids().filter(|machine| !is_out(machine)).collect();
    let on_all = in_pieces(scene, resource, 1, &in_service).1;
    if by_all > needed.max(on_all) && !in_service.iter().any(|&machine| scene.is_endless(machine)) {
        let (by_all, on_all, short) = (phrases::amount(model, resource, by_all), show(on_all), show(by_all - on_all));
        let in_all = format!("all roles together need {by_all}; the fleet has {on_all}, and lacks {short}");
        if roles.len() > MOST_ROLES {
            let steps =
                vec![format!("the {} listed need {excess} too much by themselves", counted(roles.len(), "role"))];
            return Reasoning { claim: format!("there is not enough {name}"), because: in_all, steps };
        }
        reasoning.steps.push(in_all);
    }
    reasoning
}

fn too_few_places(scene: &Scene, roles: &[RoleId], scope: Scope, held: &[(u32, i64)]) -> Reasoning {
    let model = scene.model;
    let limits = scene.rules_of(roles[0]).filter_map(|(_, rule)| plain_limit(rule));
    let limits: Vec<_> =
        limits.map(|(scope, most)| format!("at most {most} per {}", scope_name(model, scope))).collect();
    let size = |&resource: &ResourceId| phrases::amount(model, resource, scene.need(roles[0], resource).into());
    let sizes: Vec<_> = scene.resources.iter().filter(|_| roles.len() == 1).map(size).collect();
    let mut claim = cannot_have(scene, roles);
    claim.extend((!sizes.is_empty()).then(|| format!(" that need {} each", series(sizes))));
    claim.extend((!limits.is_empty()).then(|| format!(" with {}", series(limits))));
    let domains = phrases::domains(model, scope, &Vec::from_iter(held.iter().map(|it| it.0)));
    let each = match (held.iter().map(|it| it.1).min(), held.iter().map(|it| it.1).max()) {
        (Some(least), Some(most)) if least < most => format!(", from {least} to {most} each"),
        (Some(each), _) if held.len() > 1 => format!(", {each} each"),
        _ => String::new(),
    };
    let because = format!("{domains} can hold only {}{each}", number(i128::from(total(held))));
    let spare = total_would_do(scene, &scene.machines_for(roles)).filter(|_| scope == Scope::Machine);
    Reasoning { claim, because, steps: Vec::from_iter(spare) }
}

/// For whoever has added up the fleet and found that there is enough.
fn total_would_do(scene: &Scene, machines: &[MachineId]) -> Option<String> {
    let [resource] = scene.resources[..] else { return None };
    let (needed, offered) = in_pieces(scene, resource, 1, machines);
    let (wanted, there) =
        (phrases::amount(scene.model, resource, needed), phrases::quantity(scene.model, resource, offered));
    (needed <= offered && scene.rules.iter().all(|(_, rule)| rule.kind.scope().is_none()))
        .then(|| format!("the total would do, {wanted} out of {there}, but a replica cannot be split between machines"))
}

fn rivals(
    scene: &Scene,
    scope: Scope,
    shares: &[(RoleId, i64)],
    machines: &[MachineId],
    resource: Option<ResourceId>,
) -> Reasoning {
    let (model, name) = (scene.model, scope_name(scene.model, scope));
    let each =
        shares.iter().map(|&(role, share)| format!("{} for {}", number(i128::from(share)), words::role(model, role)));
    let needed = counted(shares.iter().map(|it| it.1 as usize).sum(), &name);
    let domains = phrases::domains(model, scope, &scene.domains(scope, machines));
    let sizes = resource.map(|resource| {
        let need = |&role: &RoleId| {
            format!(
                "{} for {}",
                phrases::quantity(model, resource, scene.need(role, resource).into()),
                words::role(model, role)
            )
        };
        let largest = machines.iter().map(|&machine| scene.room(machine, resource)).max().unwrap_or(0);
        let largest = phrases::amount(model, resource, largest.into());
        format!(
            "a machine has at most {largest}, and a replica takes {}",
            series(scene.counted.iter().map(need).collect())
        )
    });
    Reasoning {
        claim: format!(
            "{} cannot share a {name}, and there are too few to go round",
            phrases::roles(model, &scene.counted)
        ),
        because: format!("they need {needed}, {}, and may use only {domains}", series(each.collect())),
        steps: sizes.into_iter().chain(resource.and_then(|_| total_would_do(scene, machines))).collect(),
    }
}
