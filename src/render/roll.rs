//! Rolling maintenance as text.

use plan_models::{MachineId, Model, MoveMethod, Replica, Scope};

use super::style::{BAD, CAUTION, GOOD, paint};
use super::{Detail, summary};
use crate::roll::{Roll, cannot_leave};
use crate::words;
use crate::words::violations::{domain_name, scope_name};

/// The answer of `plan roll`.
pub fn roll(model: &Model, scope: Scope, roll: &Roll, detail: Detail) -> String {
    match roll {
        Roll::Planned { plan, rounds } => {
            let (title, rounds) = (paint(GOOD.bold(), "Rolling maintenance:"), words::counted(*rounds, "round"));
            summary::steps(&format!("{title} every {} in {rounds}.", scope_name(model, scope)), model, plan, detail)
        }
        Roll::Unsettled => format!(
            "{} the fleet does not run as the spec says.\nCarry out an ordinary plan first, and give its result with --from.\n",
            paint(BAD.bold(), "Cannot roll:"),
        ),
        Roll::Blocked { machines, replica, proven } => blocked(model, scope, machines[0], *replica, *proven),
    }
}

fn blocked(model: &Model, scope: Scope, machine: MachineId, replica: Replica, proven: bool) -> String {
    let domain =
        model.domain(scope, machine).map_or_else(|| words::machine(model, machine), |it| domain_name(model, scope, it));
    let (role, who) = (&model.roles[replica.role], words::replica(model, replica));
    if !proven {
        let title = paint(CAUTION.bold(), "Unknown:");
        return format!(
            "{title} no way was found to empty {domain}, and no proof that there is none.\n{who} found no other place.\n"
        );
    }
    let reason = match role.move_method {
        MoveMethod::Never => format!("{who} may never move."),
        _ if cannot_leave(role) => format!("{who} has to stop in order to move, which its min_available forbids."),
        _ => format!(
            "The other machines cannot hold all that must keep serving: {who}, for one, finds no place.\n\
             Add a machine, or lower a min_available so that replicas may stop for the time."
        ),
    };
    format!("{} {domain} cannot be emptied.\n{reason}\n", paint(BAD.bold(), "Infeasible:"))
}
