//! Classes of machines that nothing tells apart, except for what runs on them now.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use plan_models::{MachineId, Model, Scope, Supply, Table};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::ClassId;

pub struct Class {
    pub machines: Vec<MachineId>,
    pub usable: Vec<i64>,
    pub overhead: Vec<i64>,
    pub cost: i64,
    /// The spec has more of these machines than the model lists.
    pub endless: bool,
    /// Equal for classes that differ only in size, cost and stock.
    pub standing: usize,
}

impl Class {
    /// Whether one replica with these needs fits on an empty machine.
    pub fn can_hold(&self, needs: &[i64]) -> bool {
        needs.iter().zip(&self.overhead).zip(&self.usable).all(|((need, overhead), usable)| need + overhead <= *usable)
    }
}

pub struct ClassSet {
    members: FixedBitSet,
    pub classes: Vec<ClassId>,
    pub machine_count: usize,
}

impl ClassSet {
    pub fn of(machines: &FixedBitSet, all: &Table<ClassId, Class>) -> Self {
        Self::new(all.ids().filter(|&class| machines.contains(all[class].machines[0].index())).collect(), all)
    }

    pub fn new(classes: Vec<ClassId>, all: &Table<ClassId, Class>) -> Self {
        let mut members = FixedBitSet::with_capacity(all.len());
        members.extend(classes.iter().map(|class| class.index()));
        Self { members, machine_count: classes.iter().map(|&class| all[class].machines.len()).sum(), classes }
    }

    pub fn contains(&self, class: ClassId) -> bool {
        self.members.contains(class.index())
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.members.is_subset(&other.members)
    }
}

/// Groups the machines so that each of `sets` holds a class whole or not at all.
pub fn group<'s>(
    model: &Model,
    signatures: &Table<MachineId, u32>,
    sets: impl IntoIterator<Item = &'s FixedBitSet>,
) -> (Table<MachineId, ClassId>, Table<ClassId, Class>) {
    let scopes: BTreeSet<_> =
        model.rules.iter().filter_map(|rule| rule.kind.scope()).filter(|&scope| scope != Scope::Machine).collect();
    let membership = memberships(model.machines.len(), sets);
    let (mut known, mut classes) = (FxHashMap::default(), Table::<ClassId, Class>::default());
    let (mut class_of, mut standings) = (Table::default(), IndexSet::<_, FxBuildHasher>::default());
    for machine in model.machines.ids() {
        let (pool, overhead) = (model.pool_of(machine), model.overhead(machine));
        let endless = pool.supply == Supply::Catalogue { complete: false };
        let domains: Vec<_> = scopes.iter().map(|&scope| model.domain(scope, machine)).collect();
        let standing = standings.insert_full((domains, membership[machine.index()], signatures[machine])).0;
        let key = (overhead, &pool.usable, pool.cost, endless, standing);
        let class = *known.entry(key).or_insert_with_key(|(overhead, ..)| {
            let (usable, overhead) = (pool.usable.clone(), overhead.clone());
            classes.add(Class { machines: Vec::new(), usable, overhead, cost: pool.cost, endless, standing })
        });
        classes[class].machines.push(machine);
        class_of.push(class);
    }
    (class_of, classes)
}

/// A number for each machine, equal for those in exactly the same sets.
fn memberships<'s>(machines: usize, sets: impl IntoIterator<Item = &'s FixedBitSet>) -> Vec<usize> {
    let (mut numbers, mut next) = (vec![0; machines], 0);
    for set in sets {
        let mut renumbered = FxHashMap::default();
        let split_off = |machine: usize| {
            numbers[machine] = *renumbered.entry(numbers[machine]).or_insert_with(|| {
                next += 1;
                next
            });
        };
        if 2 * set.count_ones(..) < machines {
            set.ones().for_each(split_off);
        } else {
            set.zeroes().for_each(split_off);
        }
    }
    numbers
}
