//! Kinds: the replicas of a role that can trade places without changing anything.

use std::ops::Range;

use plan_models::{MachineId, MoveMethod, Role, RoleId, Table};
use rustc_hash::FxHashMap;

use super::eligibility::Eligibility;
use super::{ClassSet, KindId, Problem, ReplicaId, SetId, fitting};

/// Either all of a kind's replicas run now, or none does. Its moves are thus the replicas on each machine beyond
/// those that run there now.
pub struct Kind {
    pub role: RoleId,
    pub replicas: Range<usize>,
    pub set: SetId,
    /// A machine outside `set` where these replicas run and may stay: it is cordoned, or they never move.
    pub keeps: Option<MachineId>,
    /// 0 for replicas that do not run yet.
    pub move_cost: i64,
    /// Beyond the role's least number of replicas. One is placed only if all before it are.
    pub optional: bool,
}

/// One replica.
pub struct Member {
    pub kind: KindId,
    /// Its number within the role, from 0.
    pub index: u32,
    /// Where it runs now.
    pub home: Option<MachineId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Traits {
    optional: bool,
    /// Keeps optional replicas in their order, and apart those that run or that an expression reads singly.
    rank: u32,
    running: bool,
    set: SetId,
    keeps: Option<MachineId>,
}

impl Problem<'_> {
    pub(super) fn add_kinds(&mut self, eligibility: &Eligibility) {
        let large_enough = self.large_enough(eligibility);
        for (id, role) in self.model.roles.entries() {
            let home = |index: u32| role.home(index as usize);
            let mut replicas: Vec<_> = (0..role.replicas.max)
                .map(|index| (self.traits(eligibility, (id, large_enough[id]), index, home(index)), index))
                .collect();
            replicas.sort_unstable();
            let first_of_role = self.replicas.len();
            for alike in replicas.chunk_by(|a, b| a.0 == b.0) {
                let Traits { optional, running, set, keeps, .. } = alike[0].0;
                let replicas = self.replicas.len()..self.replicas.len() + alike.len();
                let move_cost = if running { role.move_cost } else { 0 };
                let kind = self.kinds.add(Kind { role: id, replicas, set, keeps, move_cost, optional });
                for &(_, index) in alike {
                    let replica: ReplicaId = self.replicas.add(Member { kind, index, home: home(index) });
                    if let Some(home) = home(index) {
                        self.natives[home].push(replica);
                    }
                }
            }
            self.replicas_of.push(first_of_role..self.replicas.len());
        }
    }

    /// For each role, the classes that are open to it and can hold one of its replicas.
    fn large_enough(&mut self, eligibility: &Eligibility) -> Table<RoleId, SetId> {
        let smallest = |resource: usize| {
            self.classes.iter().map(|class| class.usable[resource] - class.overhead[resource]).min().unwrap_or(0)
        };
        let smallest: Vec<i64> = (0..self.resources).map(smallest).collect();
        let (mut by_needs, mut by_classes) = (FxHashMap::default(), FxHashMap::default());
        let narrowed = |(role, &open): (&Role, &SetId)| {
            if fitting(&role.needs, &smallest) > 0 {
                return open;
            }
            *by_needs.entry((open, role.needs.clone())).or_insert_with(|| {
                let mut classes = self.sets[open].classes.clone();
                classes.retain(|&class| self.classes[class].can_hold(&role.needs));
                if classes.len() == self.sets[open].classes.len() {
                    return open;
                }
                *by_classes
                    .entry(classes)
                    .or_insert_with_key(|classes| self.sets.add(ClassSet::new(classes.clone(), &self.classes)))
            })
        };
        self.model.roles.iter().zip(eligibility.open_to.iter()).map(narrowed).collect()
    }

    fn traits(
        &self,
        eligibility: &Eligibility,
        (id, open): (RoleId, SetId),
        index: u32,
        home: Option<MachineId>,
    ) -> Traits {
        let role = &self.model.roles[id];
        let pinned = home.is_some() && role.move_method == MoveMethod::Never;
        let set = if pinned { eligibility.nowhere } else { open };
        let holds = |set: SetId, machine: MachineId| self.sets[set].contains(self.class_of[machine]);
        let keeps = home
            .filter(|&home| holds(eligibility.tolerated_on[id], home) && !holds(set, home))
            .filter(|&home| self.class(home).can_hold(&role.needs));
        let optional = index >= role.replicas.min;
        let rank = match self.graph.told_apart[id] {
            true => index,
            false if optional => index.min(role.current.len() as u32),
            false => 0,
        };
        Traits { optional, rank, running: home.is_some(), set, keeps }
    }
}
