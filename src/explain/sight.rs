//! What the expressions of a model can see, and so what must stay in it when other things are dropped.

use plan_models::expression::{Expr, Expression, Kind, MEASURES, Value};
use plan_models::{Candidates, Domain, Holder, Model, ResourceId, RoleId};

/// The roles whose replicas can matter to a hard constraint or an open value.
pub(super) fn roles_seen(model: &Model) -> Vec<RoleId> {
    let mut names = Vec::new();
    if !model.config.late().is_empty() || !hard_constraints(model).all(|it| names_its_roles(&it.root, &mut names)) {
        return model.roles.ids().collect();
    }
    let mut seen: Vec<_> = model.roles.ids().filter(|&id| names.contains(&model.roles[id].name.as_str())).collect();
    for open in model.config.opens.iter() {
        if let Domain::One(Candidates::Instances(targets)) | Domain::Some { of: Candidates::Instances(targets), .. } =
            &open.domain
        {
            seen.extend(targets.iter().filter_map(|it| if let Holder::Role(role) = it { Some(*role) } else { None }));
        }
    }
    seen
}

/// The roles that `expression` mentions as `roles.NAME`.
pub(super) fn roles_named(model: &Model, expression: &Expression) -> Vec<RoleId> {
    let is_named = |&id: &RoleId| {
        let name = model.roles[id].name.as_str();
        expression.text.contains(name) && expression.root.contains(&|part| role_name(part) == Some(name))
    };
    model.roles.ids().filter(is_named).collect()
}

/// Whether a hard constraint may read how much of `resource` a machine has.
pub(super) fn reads_capacity(model: &Model, resource: ResourceId) -> bool {
    let name = model.resources[resource].name.as_str();
    let names_another = |part: &Expr| {
        access(part).is_some_and(|(base, key)| key != name && access(base).is_some_and(|it| it.1 == "resources"))
    };
    let reads = |part: &Expr| match &part.kind {
        Kind::Name(name) => matches!(&**name, "peak" | "peaks"),
        _ => !names_another(part) && part.children().iter().any(|it| access(it).is_some_and(|it| it.1 == "resources")),
    };
    let late = model.config.late().into_iter().map(|(_, expression)| expression);
    hard_constraints(model).next().is_some() && hard_constraints(model).chain(late).any(|it| it.root.contains(&reads))
}

fn hard_constraints(model: &Model) -> impl Iterator<Item = &Expression> {
    model.constraints.iter().filter(|it| it.weight.is_none()).map(|it| &it.holds)
}

/// Adds the roles that `part` names. False if it may also see others, as it does through a machine's load.
fn names_its_roles<'e>(part: &'e Expr, names: &mut Vec<&'e str>) -> bool {
    if let Some(name) = role_name(part).or_else(|| role_name(access(part)?.0)) {
        names.push(name);
        return true;
    }
    let sees_all = match &part.kind {
        Kind::Name(name) => {
            ["roles", "instances", "machines", "peaks"].contains(&&**name) || MEASURES.iter().any(|it| it.0 == &**name)
        }
        _ => access(part).is_some_and(|(_, key)| ["load", "used", "instances"].contains(&key)),
    };
    !sees_all && part.children().into_iter().all(|child| names_its_roles(child, names))
}

fn role_name(part: &Expr) -> Option<&str> {
    access(part).filter(|(base, _)| matches!(&base.kind, Kind::Name(name) if &**name == "roles")).map(|(_, name)| name)
}

/// The two sides of `a.b` or `a["b"]`.
fn access(part: &Expr) -> Option<(&Expr, &str)> {
    match &part.kind {
        Kind::Field(base, key, _) => Some((base, key)),
        Kind::Index(base, key) => match &key.kind {
            Kind::Literal(Value::Text(key)) => Some((base, key)),
            _ => None,
        },
        _ => None,
    }
}
