//! Finds the domains that each `spread` compares: those with a machine that admits one of its roles.
//!
//! Roles that the same `only` lists take and the same `where` rules bind are one class, so the fleet is scanned once
//! for each class and scope, not for each role.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{MachineId, MachineSet, Model, RoleId, Rule, RuleId, RuleKind, Scope, Table};

pub(super) fn find_domains(model: &mut Model, spreads: &[(RuleId, Option<MachineSet>)]) {
    if spreads.is_empty() {
        return;
    }
    let mut finder = Finder::new(model);
    let found: Vec<_> = spreads.iter().map(|(id, over)| finder.domains(&model.rules[*id], over.as_ref())).collect();
    for ((id, named), found) in spreads.iter().zip(found) {
        if let RuleKind::Spread { domains, over, .. } = &mut model.rules[*id].kind {
            (*domains, *over) = (found, named.is_some());
        }
    }
}

impl Model {
    /// Brings the domains of each `spread` up to date, after machines have been closed or `current` has changed.
    pub fn compare_open_domains(&mut self) {
        let open = self.rules.entries().filter(|(_, rule)| matches!(rule.kind, RuleKind::Spread { over: false, .. }));
        let spreads: Vec<_> = open.map(|(id, _)| (id, None)).collect();
        find_domains(self, &spreads);
    }
}

/// Positions in `Finder::sets`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Class {
    /// The machines with an `only` that takes the role.
    reserved: Vec<usize>,
    wheres: Vec<usize>,
}

/// What a spread's domains depend on, beside its scope.
#[derive(PartialEq, Eq, Hash)]
enum Ground {
    Over(*const FixedBitSet),
    /// Classes of roles, and the cordoned machines that run one of the roles now.
    Roles(Vec<usize>, Vec<MachineId>),
}

struct Finder<'a> {
    model: &'a Model,
    sets: Vec<Arc<FixedBitSet>>,
    classes: IndexSet<Class, FxBuildHasher>,
    class_of: Table<RoleId, usize>,
    unreserved: FixedBitSet,
    open: FixedBitSet,
    known: FxHashMap<(Scope, Ground), Arc<[u32]>>,
}

impl<'a> Finder<'a> {
    fn new(model: &'a Model) -> Self {
        let no_machines = || FixedBitSet::with_capacity(model.machines.len());
        let (mut unreserved, mut open) = (no_machines(), no_machines());
        let mut reservations = IndexMap::<_, _, FxBuildHasher>::default();
        for (id, machine) in model.machines.entries() {
            open.set(id.index(), !(machine.down || machine.drain || machine.cordon));
            match &model.pools[machine.pool].only {
                Some(only) => &mut reservations.entry(only.0.as_ptr()).or_insert_with(|| (only, no_machines())).1,
                None => &mut unreserved,
            }
            .insert(id.index());
        }
        let mut traits: Table<RoleId, Class> = vec![Class::default(); model.roles.len()].into();
        let mut sets = Vec::new();
        for (only, machines) in reservations.into_values() {
            only.iter().for_each(|role| traits[role].reserved.push(sets.len()));
            sets.push(Arc::new(machines));
        }
        let mut positions = FxHashMap::default();
        for rule in model.rules.iter().filter(|rule| rule.weight.is_none()) {
            let RuleKind::Where(machines) = &rule.kind else { continue };
            let position = *positions.entry(Arc::as_ptr(&machines.0)).or_insert_with(|| {
                sets.push(machines.0.clone());
                sets.len() - 1
            });
            rule.roles.iter().for_each(|role| traits[role].wheres.push(position));
        }
        let mut classes = IndexSet::default();
        let class_of = traits.drain(..).map(|class| classes.insert_full(class).0).collect();
        Self { model, sets, classes, class_of, unreserved, open, known: FxHashMap::default() }
    }

    fn domains(&mut self, rule: &Rule, over: Option<&MachineSet>) -> Arc<[u32]> {
        let scope = rule.kind.scope().expect("a spread has a scope");
        let key = (scope, over.map_or_else(|| self.ground(rule), |over| Ground::Over(Arc::as_ptr(&over.0))));
        if let Some(domains) = self.known.get(&key) {
            return domains.clone();
        }
        let mut machines = over.map_or_else(FixedBitSet::new, |over| (*over.0).clone());
        if let Ground::Roles(classes, cordoned) = &key.1 {
            classes.iter().for_each(|&class| machines.union_with(&self.open_to(&self.classes[class])));
            machines.extend(cordoned.iter().map(|machine| machine.index()));
        }
        let mut found = FixedBitSet::with_capacity(self.model.domain_count(scope));
        found.extend(machines.ones().filter_map(|m| self.model.domain(scope, m.into())).map(|domain| domain as usize));
        self.known.entry(key).or_insert(found.ones().map(|domain| domain as u32).collect()).clone()
    }

    fn ground(&self, rule: &Rule) -> Ground {
        let (mut classes, mut cordoned) = (Vec::new(), Vec::new());
        for role in rule.roles.iter() {
            classes.push(self.class_of[role]);
            cordoned.extend(self.model.roles[role].current.iter().flatten().filter(|&&m| self.keeps(m, role)));
        }
        classes.sort_unstable();
        classes.dedup();
        cordoned.sort_unstable();
        cordoned.dedup();
        Ground::Roles(classes, cordoned)
    }

    /// Whether the machine is cordoned, and admits the role but for that.
    fn keeps(&self, id: MachineId, role: RoleId) -> bool {
        let machine = &self.model.machines[id];
        machine.cordon
            && !(machine.down || machine.drain)
            && self.model.pool_of(id).only.as_ref().is_none_or(|only| only.contains(role))
            && self.classes[self.class_of[role]].wheres.iter().all(|&set| self.sets[set].contains(id.index()))
    }

    fn open_to(&self, class: &Class) -> FixedBitSet {
        let mut machines = self.unreserved.clone();
        class.reserved.iter().for_each(|&set| machines.union_with(&self.sets[set]));
        class.wheres.iter().for_each(|&set| machines.intersect_with(&self.sets[set]));
        machines.intersect_with(&self.open);
        machines
    }
}
