//! Verifies the recovery from a failure by recounting only what it changed, so that thousands can be checked.

use rustc_hash::FxHashMap;

use super::{check_admission, check_room};
use crate::recount::{Layout, Loads, layout, loads, rules};
use crate::{MachineId, Model, Placement, Replica, RoleId, RuleId, RuleKind, Table};

/// A valid placement that is also the model's `current`. Expressions are not evaluated.
#[derive(Clone)]
pub struct Recheck<'a> {
    model: &'a Model,
    layout: Layout,
    loads: Loads,
    hosted: Table<MachineId, usize>,
    /// The hard rules that name each shared set of roles, and the sets that hold each role.
    readers: Vec<Vec<RuleId>>,
    sets_of: Table<RoleId, Vec<usize>>,
}

impl<'a> Recheck<'a> {
    pub fn new(model: &'a Model, placement: &Placement) -> Self {
        let mut hosted: Table<MachineId, usize> = vec![0; model.machines.len()].into();
        placement.machines.iter().flatten().for_each(|&machine| hosted[machine] += 1);
        let (mut readers, mut positions) = (Vec::new(), FxHashMap::<*const [RoleId], usize>::default());
        let mut sets_of: Table<RoleId, Vec<usize>> = vec![Vec::new(); model.roles.len()].into();
        for (id, rule) in model.rules.entries().filter(|(_, rule)| rule.weight.is_none()) {
            let others = match &rule.kind {
                RuleKind::Limit { beside, .. } => beside.as_ref(),
                RuleKind::Near { others, .. } => Some(others),
                _ => None,
            };
            for set in others.into_iter().chain([&rule.roles]) {
                let position = *positions.entry(&*set.0).or_insert_with(|| {
                    set.iter().for_each(|role| sets_of[role].push(readers.len()));
                    readers.push(Vec::new());
                    readers.len() - 1
                });
                readers[position].push(id);
            }
        }
        Self { model, layout: layout(placement), loads: loads(model, placement), hosted, readers, sets_of }
    }

    /// Whether `arrivals` puts exactly the replicas of the `lost` machines, which are in ascending order, on others,
    /// and every hard rule then holds. A `spread` still compares a domain that is lost whole, which only asks more.
    pub fn passes(&mut self, lost: &[MachineId], arrivals: &[(Replica, MachineId)]) -> bool {
        let (model, is_lost) = (self.model, |machine| lost.binary_search(&machine).is_ok());
        let (mut violations, mut loads) = (Vec::new(), FxHashMap::default());
        let mut is_exact = arrivals.len() == lost.iter().map(|&machine| self.hosted[machine]).sum::<usize>();
        for &(replica, to) in arrivals {
            let from = self.layout[replica.role][replica.index as usize].replace(to);
            is_exact &= from.is_some_and(is_lost) && !is_lost(to);
            check_admission(model, replica, to, &mut violations);
            let load = loads.entry(to).or_insert_with(|| self.loads[to].clone().unwrap_or_else(|| model.overhead(to)));
            load.iter_mut().zip(&model.roles[replica.role].needs).for_each(|(sum, need)| *sum += need);
        }
        loads.iter().for_each(|(&machine, load)| check_room(model, machine, load, &mut violations));
        let sets = sorted(arrivals.iter().flat_map(|(replica, _)| &self.sets_of[replica.role]).copied());
        let touched = sorted(sets.into_iter().flat_map(|set| &self.readers[set]).copied());
        violations.extend(rules::check(model, &self.layout, touched.into_iter()));
        for &(Replica { role, index }, _) in arrivals {
            self.layout[role][index as usize] = model.roles[role].current[index as usize];
        }
        is_exact && violations.is_empty()
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verify;

    const SPEC: &str = "
        machines:
          n: {count: 7, resources: {cpu: 9}, labels: {zone: [a, b, c]}}
          kept: {resources: {cpu: 7}, only: [db]}
        roles:
          db: {replicas: 2, needs: {cpu: 3}, apart: {machine: [job]}}
          web: {replicas: 3, needs: {cpu: 2}, spread: zone}
          job: {replicas: 2, needs: {cpu: 2}, near: {zone: [db]}, max_per: {zone: 2}}
          pin: {needs: {cpu: 1}, move: never}
          agent: {replicas: each, needs: {cpu: 1}}
        cordon: n-6
        current: {db: [n-1, n-2], web: [n-1, n-2, n-3], job: [n-4, n-5], pin: [n-6]}";

    #[test]
    fn it_agrees_with_the_verifier_on_every_way_to_empty_two_machines() {
        let model = Model::from_yaml(SPEC).unwrap();
        let machines = model.roles.iter().map(|role| role.current.iter().flatten().copied().collect()).collect();
        let running = Placement { machines, ..Placement::default() };
        let (mut recheck, mut passed) = (Recheck::new(&model, &running), 0);
        for lost in (0..8).flat_map(|a| (a + 1..8).map(move |b| [MachineId(a), MachineId(b)])) {
            let mut after = model.clone();
            lost.iter().for_each(|&machine| after.machines[machine].down = true);
            let all = super::super::replicas(&recheck.layout);
            let displaced: Vec<_> = all.filter(|(_, on)| lost.contains(on)).map(|(replica, _)| replica).collect();
            for code in 0..8_u32.pow(displaced.len() as u32) {
                let target = |(digit, &replica)| (replica, MachineId(code / 8_u32.pow(digit) % 8));
                let (arrivals, mut placement) = (Vec::from_iter((0..).zip(&displaced).map(target)), running.clone());
                arrivals.iter().for_each(|&(it, to)| placement.machines[it.role][it.index as usize] = to);
                assert_eq!(recheck.passes(&lost, &arrivals), verify(&after, &placement).is_ok(), "{arrivals:?}");
                assert!(arrivals.is_empty() || !recheck.passes(&lost, &arrivals[1..]));
                passed += usize::from(recheck.passes(&lost, &arrivals));
            }
        }
        assert!(passed > 5);
    }
}
