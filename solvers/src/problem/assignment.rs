//! The engines' answers, and their translation to and from numbered replicas.

use plan_models::{Choices, MachineId, Placement, Table};
use rustc_hash::FxHashMap;

use super::{Problem, ReplicaId};
use crate::graph::Picks;

/// A machine for each replica that is placed. Which replica of a kind has which machine does not matter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub machines: Table<ReplicaId, Option<MachineId>>,
    pub picks: Picks,
}

impl Problem<'_> {
    pub fn unassigned(&self) -> Assignment {
        Assignment { machines: vec![None; self.replicas.len()].into(), picks: self.graph.picks(&Choices::new()) }
    }

    /// Each replica that is needed, where it runs now if it may stay there.
    pub fn as_running(&self) -> Assignment {
        self.admitted(|replica| self.replicas[replica].home.filter(|_| !self.kind(replica).optional))
    }

    /// What is admitted of `placement`.
    pub fn assignment(&self, placement: &Placement) -> Assignment {
        let admitted = self.admitted(|replica| {
            let machines = placement.machines.get(self.kind(replica).role.index())?;
            machines.get(self.replicas[replica].index as usize).copied()
        });
        Assignment { picks: self.graph.picks(&placement.choices), ..admitted }
    }

    fn admitted(&self, wanted: impl Fn(ReplicaId) -> Option<MachineId>) -> Assignment {
        let mut assignment = self.unassigned();
        for role in self.model.roles.ids() {
            for replica in self.replica_ids(role) {
                let kind = self.kind(replica);
                let admitted =
                    |&machine: &MachineId| machine.index() < self.class_of.len() && self.admits(kind, machine);
                assignment.machines[replica] = wanted(replica).filter(admitted);
                if kind.optional && assignment.machines[replica].is_none() {
                    break;
                }
            }
        }
        assignment
    }

    /// Numbers the replicas so that as many as possible stay where they run.
    pub fn placement(&self, assignment: &Assignment) -> Placement {
        let placed = |replicas: &std::ops::Range<usize>| (**assignment.machines)[replicas.clone()].iter().flatten();
        let mut machines: Table<_, _> =
            self.replicas_of.iter().map(|replicas| vec![MachineId(0); placed(replicas).count()]).collect();
        let mut unclaimed = FxHashMap::<MachineId, u32>::default();
        for kind in self.kinds.iter() {
            let mut targets: Vec<MachineId> = placed(&kind.replicas).copied().collect();
            targets.sort_unstable();
            targets.iter().for_each(|&machine| *unclaimed.entry(machine).or_default() += 1);
            let mut claim = |machine: &MachineId| match unclaimed.get_mut(machine) {
                Some(left @ 1..) => {
                    *left -= 1;
                    true
                }
                _ => false,
            };
            let members = &(**self.replicas)[kind.replicas.start..][..targets.len()];
            let staying: Vec<_> = members.iter().map(|member| member.home.filter(&mut claim)).collect();
            let mut rest = targets.into_iter().filter(claim);
            for (member, stay) in members.iter().zip(staying) {
                let machine = stay.or_else(|| rest.next()).expect("there are as many machines as replicas");
                machines[kind.role][member.index as usize] = machine;
            }
        }
        let placement = Placement { machines, choices: Choices::new() };
        Placement { choices: self.graph.choices(self.model, &placement, &assignment.picks), ..placement }
    }
}
