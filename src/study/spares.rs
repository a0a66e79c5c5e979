//! In a fleet that is sized, spares count as used: `cost <= 3000` is a budget for all of it.

use std::borrow::Cow;
use std::sync::Arc;

use plan_models::expression::{Comparison, Expr, Kind, Value};
use plan_models::{MachineSet, Measure, Model};

use super::variant::Members;

/// The model whose expressions count all of `members` as used.
pub(super) fn counting<'m>(model: &'m Model, members: &Members) -> Cow<'m, Model> {
    if !model.has_expressions() {
        return Cow::Borrowed(model);
    }
    let bought = members.ids().filter(|&machine| members[machine]).map(|machine| machine.index()).collect();
    Cow::Owned(Model { bought: Some(MachineSet(Arc::new(bought))), ..model.clone() })
}

/// Whether one more spare may mend a constraint or better a goal. What is proven without spares, or of the machines in
/// stock, then says nothing of other fleets.
pub(super) fn can_help(model: &Model) -> bool {
    let constraints = model.constraints.iter().filter(|it| it.weight.is_some() || !is_budget(&it.holds.root));
    let goals =
        model.goals.iter().filter_map(|it| if let Measure::Expression(it) = &it.measure { Some(it) } else { None });
    let late = model.config.late().into_iter().map(|(_, expression)| expression);
    constraints.map(|it| &it.holds).chain(goals).chain(late).any(|it| it.root.contains(&sees_spares))
}

fn sees_spares(part: &Expr) -> bool {
    match &part.kind {
        Kind::Name(name) => matches!(&**name, "cost" | "machine_count" | "machines"),
        Kind::Field(_, key, _) | Kind::Literal(Value::Text(key)) => &**key == "used",
        _ => false,
    }
}

/// Such as `cost <= 3000`, which a spare can only break.
fn is_budget(constraint: &Expr) -> bool {
    let Kind::Compare(left, rest) = &constraint.kind else { return false };
    matches!(&left.kind, Kind::Name(name) if matches!(&**name, "cost" | "machine_count"))
        && matches!(&rest[..], [(Comparison::Less | Comparison::AtMost, most)] if !most.contains(&sees_spares))
}
