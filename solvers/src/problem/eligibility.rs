//! Which machines may take each role. Roles with the same restrictions share one set.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use plan_models::{MachineId, Model, RoleId, RuleId, RuleKind, Scope, Table};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::SetId;

pub struct Eligibility {
    /// Every set of machines that the problem tells apart.
    pub sets: IndexSet<FixedBitSet, FxBuildHasher>,
    /// Where a replica of the role may arrive.
    pub open_to: Table<RoleId, SetId>,
    /// The same with the cordoned machines, where one may stay.
    pub tolerated_on: Table<RoleId, SetId>,
    /// The machines of each `where`.
    pub selected_by: FxHashMap<RuleId, SetId>,
    pub nowhere: SetId,
}

impl Eligibility {
    pub fn of(model: &Model) -> Self {
        let mut sets = Sets { model, sets: IndexSet::default() };
        let nowhere = sets.matching(|_| false);
        let (restrictions, selected_by) = sets.restrictions();
        let uncordoned = sets.matching(|machine| !model.machines[machine].cordon);
        let unreserved = sets.matching(|machine| model.pool_of(machine).only.is_none());
        let in_service = sets.matching(|machine| {
            let fits =
                model.overhead(machine).iter().zip(&model.pool_of(machine).usable).all(|(need, has)| need <= has);
            fits && !model.machines[machine].down && !model.machines[machine].drain
        });

        let mut known = FxHashMap::default();
        let (mut open_to, mut tolerated_on) = (Table::default(), Table::default());
        for key in restrictions.into_iter().zip(sets.reservations()) {
            let &mut (open, tolerated) = known.entry(key).or_insert_with_key(|(restricted, reserved)| {
                let mut machines = sets.sets[unreserved.index()].clone();
                reserved.iter().for_each(|set| machines.union_with(&sets.sets[set.index()]));
                restricted.iter().chain([&in_service]).for_each(|set| machines.intersect_with(&sets.sets[set.index()]));
                let tolerated = sets.add(machines.clone());
                machines.intersect_with(&sets.sets[uncordoned.index()]);
                (sets.add(machines), tolerated)
            });
            open_to.push(open);
            tolerated_on.push(tolerated);
        }
        Self { sets: sets.sets, open_to, tolerated_on, selected_by, nowhere }
    }
}

struct Sets<'m> {
    model: &'m Model,
    sets: IndexSet<FixedBitSet, FxBuildHasher>,
}

impl Sets<'_> {
    fn add(&mut self, machines: FixedBitSet) -> SetId {
        self.sets.insert_full(machines).0.into()
    }

    fn collect(&mut self, machines: impl Iterator<Item = MachineId>) -> SetId {
        let mut set = FixedBitSet::with_capacity(self.model.machines.len());
        set.extend(machines.map(MachineId::index));
        self.add(set)
    }

    fn matching(&mut self, test: impl Fn(MachineId) -> bool) -> SetId {
        self.collect(self.model.machines.ids().filter(|&machine| test(machine)))
    }

    /// For each role, the sets that its hard rules confine it to; and the set of each `where`.
    fn restrictions(&mut self) -> (Vec<Vec<SetId>>, FxHashMap<RuleId, SetId>) {
        let model = self.model;
        let mut restrictions = vec![Vec::new(); model.roles.len()];
        let (mut selected_by, mut selections) = (FxHashMap::default(), FxHashMap::default());
        let (mut labelled, mut compared) = (FxHashMap::default(), FxHashMap::default());
        for (id, rule) in model.rules.entries() {
            if let RuleKind::Spread { scope: Scope::Machine, domains, .. } = &rule.kind {
                // It confines nothing, but a machine that it compares is unlike one that it does not.
                let machines = domains.iter().copied().map(MachineId);
                compared.entry(Arc::as_ptr(domains)).or_insert_with(|| self.collect(machines));
            }
            let confinement = match (&rule.kind, rule.kind.scope()) {
                (RuleKind::Where(machines), _) => {
                    let set =
                        selections.entry(Arc::as_ptr(&machines.0)).or_insert_with(|| self.collect(machines.iter()));
                    *selected_by.entry(id).or_insert(*set)
                }
                (_, Some(scope @ Scope::Label(_))) => *labelled
                    .entry(scope)
                    .or_insert_with(|| self.matching(|machine| model.domain(scope, machine).is_some())),
                _ => continue,
            };
            if rule.weight.is_none() {
                rule.roles.iter().for_each(|role| restrictions[role.index()].push(confinement));
            }
        }
        for sets in &mut restrictions {
            sets.sort_unstable();
            sets.dedup();
        }
        (restrictions, selected_by)
    }

    /// For each role, the machines whose `only` names it.
    fn reservations(&mut self) -> Vec<Vec<SetId>> {
        let mut groups = indexmap::IndexMap::<_, (_, Vec<_>), FxBuildHasher>::default();
        for machine in self.model.machines.ids() {
            if let Some(only) = &self.model.pool_of(machine).only {
                groups.entry(Arc::as_ptr(&only.0)).or_insert((only, Vec::new())).1.push(machine);
            }
        }
        let mut reservations = vec![Vec::new(); self.model.roles.len()];
        for (only, machines) in groups.into_values() {
            let set = self.collect(machines.into_iter());
            only.iter().for_each(|role| reservations[role.index()].push(set));
        }
        reservations
    }
}
