//! Why a replica moves, in a few words.

use plan_models::{Action, MachineId, Measure, Model, Replica, ResourceId, Violation, audit, show_path};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Plan;
use crate::order::{Phase, Transfer};
use crate::words::violations::{culprits, is_soft};
use crate::words::{self, plain};

pub(super) struct Reasons<'a> {
    model: &'a Model,
    plan: &'a Plan,
    violations: Vec<Violation>,
    /// The first violation that each replica has a part in, where hard rules come before soft ones.
    faults: FxHashMap<Replica, usize>,
    overloads: FxHashMap<MachineId, ResourceId>,
    maintained: FxHashSet<MachineId>,
    released: FxHashSet<MachineId>,
}

impl<'a> Reasons<'a> {
    pub fn new(model: &'a Model, plan: &'a Plan) -> Self {
        let moves = plan.deployment.changes.iter().any(|change| change.transfer.from.is_some());
        let mut violations = if moves { audit(model) } else { Vec::new() };
        violations.sort_by_key(|violation| is_soft(model, violation));
        let (mut faults, mut overloads) = (FxHashMap::default(), FxHashMap::default());
        for (position, violation) in violations.iter().enumerate().rev() {
            faults.extend(culprits(violation).iter().map(|&replica| (replica, position)));
            if let &Violation::Overload { machine, resource, .. } = violation {
                overloads.insert(machine, resource);
            }
        }
        let subjects =
            |action| plan.deployment.steps.iter().filter(move |step| step.action == action).map(|step| step.machine);
        let (maintained, released) = (subjects(Action::Maintain).collect(), subjects(Action::Release).collect());
        Self { model, plan, violations, faults, overloads, maintained, released }
    }

    /// Why the replica leaves the machine `from`.
    pub fn of(&self, transfer: &Transfer, from: MachineId) -> String {
        let Transfer { replica, to, phase, .. } = *transfer;
        let (origin, name) = (self.model.home(replica), words::machine(self.model, from));
        let target = self.plan.placement.machines[replica.role].get(replica.index as usize).copied();
        match phase {
            _ if !self.maintained.is_empty() && to == target && to == origin => "returns".into(),
            _ if self.maintained.contains(&from) => format!("empties {name}"),
            Phase::Launching if origin == target => "cannot be updated in place".into(),
            _ if to.is_none() => "stops early to make way".into(),
            _ if to != target => "detour to make way".into(),
            _ if Some(from) != origin => "ends its detour".into(),
            _ => self.fault(replica, from, &name).unwrap_or_else(|| self.benefit(from, &name)),
        }
    }

    fn fault(&self, replica: Replica, from: MachineId, name: &str) -> Option<String> {
        let overload = self.overloads.get(&from).map(|&resource| plain(&self.model.resources[resource].name));
        match self.faults.get(&replica).map(|&position| &self.violations[position]) {
            Some(Violation::Closed { .. }) => Some(format!("{name} is drained")),
            Some(Violation::Only { .. }) => Some(format!("{name} takes only other roles")),
            Some(&Violation::Rule { rule, .. }) => {
                Some(format!("mends {}", plain(&show_path(&self.model.rules[rule].origin.path))))
            }
            _ => overload.map(|resource| format!("{name} is short of {resource}")),
        }
    }

    fn benefit(&self, from: MachineId, name: &str) -> String {
        match self.model.goals.first() {
            _ if self.released.contains(&from) => format!("frees {name}"),
            Some(goal) if goal.measure != Measure::Moves => format!("improves {}", plain(&goal.name)),
            _ => "makes room".into(),
        }
    }
}
