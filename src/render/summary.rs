//! A verdict as text: what matters most comes first.

use plan_models::{Action, Model, Reconfigured, Replica};

use super::style::{ASIDE, BAD, CAUTION, GOOD, HEADING, paint};
use super::table::Table;
use super::{Detail, machines, values, waves};
use crate::order::Dip;
use crate::words::{self, count, counted, gap, number, plain};
use crate::{Plan, Score, Verdict};

/// A plan with its goals, machines and waves, or the lack of one.
pub fn verdict(model: &Model, verdict: &Verdict, detail: Detail) -> String {
    match verdict {
        Verdict::Planned(plan) => {
            titled(if plan.is_optimal() { "Optimal plan:" } else { "Feasible plan:" }, model, plan, detail)
        }
        Verdict::Infeasible { .. } => format!("{} no placement meets the spec.\n", paint(BAD.bold(), "Infeasible:")),
        Verdict::Unreachable { blocking, .. } => format!(
            "{} valid placements exist, but no safe steps lead to any of them.\n\nThese replicas are stuck:\n{}",
            paint(BAD.bold(), "Unreachable:"),
            whereabouts(model, blocking, detail),
        ),
        Verdict::Unknown { suspects, stuck } => {
            let mut text = format!(
                "{} the search ended with neither a plan nor a proof that there is none.\n",
                paint(CAUTION.bold(), "Unknown:")
            );
            if !suspects.is_empty() {
                let roles = words::list(suspects.iter().map(|&role| words::role(model, role)), detail.limit(8));
                text += &format!("It could not meet the needs and rules of {roles}.\n");
            }
            if !stuck.is_empty() {
                text += "It found a valid placement, but these replicas get stuck on the way there:\n";
                text += &whereabouts(model, stuck, detail);
            }
            text + "A longer --time-limit or another --seed may settle it.\n"
        }
    }
}

pub(super) fn titled(title: &str, model: &Model, plan: &Plan, detail: Detail) -> String {
    join([
        opening(title, model, plan, detail),
        goals(model, plan),
        machines::loads(model, &plan.placement, detail),
        values::choices(model, &plan.placement, detail),
        waves::list(model, plan, detail),
    ])
}

/// A plan whose steps matter and whose placement does not, under a headline of the caller's.
pub fn steps(headline: &str, model: &Model, plan: &Plan, detail: Detail) -> String {
    join([
        format!("{headline}\n{}{}", changes(model, plan), downtime(model, plan, detail)),
        waves::list(model, plan, detail),
    ])
}

pub(super) fn join(sections: impl IntoIterator<Item = String>) -> String {
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

/// What is placed, what changes, and who is weakened on the way.
pub(crate) fn opening(title: &str, model: &Model, plan: &Plan, detail: Detail) -> String {
    headline(title, model, plan) + &downtime(model, plan, detail)
}

fn headline(title: &str, model: &Model, plan: &Plan) -> String {
    let mut machines: Vec<_> = plan.placement.machines.iter().flatten().collect();
    let replicas = counted(machines.len(), "replica");
    machines.sort_unstable();
    machines.dedup();
    let title = paint(GOOD.bold(), title);
    let placed = if machines.is_empty() {
        "nothing to place".into()
    } else {
        format!("{replicas} on {}", counted(machines.len(), "machine"))
    };
    if model.roles.is_empty() && !plan.placement.choices.is_empty() {
        return format!("{title} {} picked.\n", counted(plan.placement.choices.len(), "value"));
    }
    format!("{title} {placed}.\n{}", changes(model, plan))
}

fn changes(model: &Model, plan: &Plan) -> String {
    let deployment = &plan.deployment;
    if deployment.steps.is_empty() {
        return "No steps: the fleet is already as planned.\n".into();
    }
    let mut replicas: Vec<_> = deployment.changes.iter().map(|change| change.transfer.replica).collect();
    replicas.sort_unstable();
    replicas.dedup();
    let reconfigured = Reconfigured::new(model, &plan.placement);
    let fate = |replica: &Replica| {
        let (role, index) = (&model.roles[replica.role], replica.index as usize);
        match (role.home(index), plan.placement.machines[replica.role].get(index)) {
            (None, _) => "start",
            (_, None) => "retire",
            (Some(from), Some(&to)) if from == to && reconfigured.contains(*replica) => "update",
            _ => "move",
        }
    };
    let of_replicas =
        ["start", "move", "update", "retire"].map(|verb| (verb, replicas.iter().filter(|it| fate(it) == verb).count()));
    let of_machines = [Action::Prepare, Action::Maintain, Action::Release]
        .map(|action| (action.name(), deployment.steps.iter().filter(|step| step.action == action).count()));
    let parts = [tally("replica", &of_replicas), tally("machine", &of_machines)];
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    let (steps, waves) = (counted(deployment.steps.len(), "step"), counted(deployment.waves() as usize, "wave"));
    let time = deployment.estimate(model).map(|estimate| format!(", about {}", words::duration(estimate.total)));
    format!("{steps} in {waves}{}: {}.\n", time.unwrap_or_default(), parts.join("; "))
}

/// `3 replicas to start, 1 to move`.
fn tally(noun: &str, counts: &[(&str, usize)]) -> String {
    let parts = counts.iter().filter(|(_, amount)| *amount > 0).enumerate().map(|(position, &(verb, amount))| {
        format!("{} to {verb}", if position == 0 { counted(amount, noun) } else { count(amount) })
    });
    words::list(parts, usize::MAX)
}

fn downtime(model: &Model, plan: &Plan, detail: Detail) -> String {
    let dips = plan.deployment.dips(model, &plan.placement);
    let (outages, weakened) = dips.split_at(dips.partition_point(|dip| dip.lowest == 0));
    let name = |dip: &Dip| words::role(model, dip.role);
    let mut text = String::new();
    if !outages.is_empty() {
        let roles = words::list(outages.iter().map(name), detail.limit(12));
        text += &format!("{} for a time, no replica serves for {roles}.\n", paint(BAD.bold(), "Downtime:"));
    }
    if !weakened.is_empty() {
        let roles = weakened.iter().map(|dip| format!("{} ({} of {})", name(dip), dip.lowest, dip.full));
        text += &format!(
            "{} {}.\n",
            paint(CAUTION, "Below full strength on the way:"),
            words::list(roles, detail.limit(6))
        );
    }
    text
}

fn goals(model: &Model, plan: &Plan) -> String {
    let mut table = Table::default().align_right([1]);
    table.line(paint(HEADING, "Goals"));
    for (goal, score) in model.goals.iter().zip(&plan.scores) {
        let name = format!("{}{}", plain(&goal.name), if goal.maximize { " (maximized)" } else { "" });
        table.row([name, number(score.value), proof(score)]);
    }
    table.to_string()
}

fn proof(score: &Score) -> String {
    match score.bound {
        None => paint(ASIDE, "no bound"),
        Some(_) if score.is_proven() => paint(GOOD, "optimal"),
        Some(bound) => format!("bound {}, gap {}", number(bound), gap(score.value, bound)),
    }
}

fn whereabouts(model: &Model, replicas: &[Replica], detail: Detail) -> String {
    let (mut table, limit) = (Table::default(), detail.limit(12));
    for &replica in replicas.iter().take(limit) {
        let machine = model.home(replica);
        let place = machine.map_or("not running".into(), |machine| format!("on {}", words::machine(model, machine)));
        table.row([words::replica(model, replica), place]);
    }
    if replicas.len() > limit {
        table.row([format!("and {} more", count(replicas.len() - limit))]);
    }
    table.to_string()
}
