//! Most of a catalogue is never worth buying: something else is no smaller and no dearer.

use std::cmp::Reverse;

use plan_models::{Measure, Table};

use super::{Class, ClassId, ClassSet, Problem, Shape};

impl Problem<'_> {
    /// Closes each class whose machines any placement could swap for spare ones that are as good. The optimum of
    /// every goal stays what it was, provided that no expression gains from a measure being higher.
    pub fn drop_dominated_classes(&mut self) {
        let counts_empty_machines = |form: &super::Form| {
            self.partition(form).by_machine && matches!(form.shape, Shape::Spread { .. } | Shape::Between { .. })
        };
        let wants_more = |goal: &plan_models::Goal| {
            goal.maximize && matches!(goal.measure, Measure::Cost | Measure::Peak(_) | Measure::Penalty)
        };
        if self.graph.reads_machines
            || self.forms.iter().any(counts_empty_machines)
            || self.model.goals.iter().any(wants_more)
        {
            return;
        }
        let needed = self.replicas.len();
        let is_spare = |class: &Class| class.machines.iter().all(|&machine| self.natives[machine].is_empty());
        let stock = |class: &Class| if class.endless { needed } else { class.machines.len() };
        let mut order: Vec<_> = self.classes.entries().filter(|(_, class)| is_spare(class)).collect();
        order.sort_by_key(|(_, class)| (class.standing, class.cost, Reverse(&class.usable)));
        let mut dropped: Table<ClassId, bool> = vec![false; self.classes.len()].into();
        for peers in order.chunk_by(|a, b| a.1.standing == b.1.standing) {
            let mut plentiful: Vec<&Class> = Vec::new();
            for &(id, class) in peers {
                let better = plentiful.iter().filter(|other| other.is_as_roomy_as(class));
                dropped[id] = better.map(|other| stock(other)).sum::<usize>() >= needed.max(1);
                if !dropped[id] && 16 * stock(class) >= needed {
                    plentiful.push(class);
                }
            }
        }
        if dropped.contains(&true) {
            for set in self.sets.iter_mut() {
                *set = ClassSet::new(
                    set.classes.iter().copied().filter(|&class| !dropped[class]).collect(),
                    &self.classes,
                );
            }
        }
    }
}

impl Class {
    fn is_as_roomy_as(&self, other: &Self) -> bool {
        let is_larger = self.usable.iter().zip(&other.usable).all(|(own, theirs)| own >= theirs);
        is_larger && self.overhead.iter().zip(&other.overhead).all(|(own, theirs)| own <= theirs)
    }
}
