//! The open machines: those that are used, and those that the search is about to use.

use plan_models::{MachineId, Table};

use super::id_set::IdSet;
use crate::problem::{ClassId, Problem};

#[derive(Clone)]
pub struct Fleet {
    pub open: IdSet<MachineId>,
    pub cost: i64,
    /// The machines of each class, the open ones first.
    by_class: Table<ClassId, Vec<MachineId>>,
    open_in_class: Table<ClassId, usize>,
    positions: Table<MachineId, usize>,
}

impl Fleet {
    pub fn new(problem: &Problem) -> Self {
        let mut positions: Table<MachineId, usize> = vec![0; problem.class_of.len()].into();
        for class in problem.classes.iter() {
            class.machines.iter().enumerate().for_each(|(position, &machine)| positions[machine] = position);
        }
        Self {
            open: IdSet::new(positions.len()),
            cost: 0,
            by_class: problem.classes.iter().map(|class| class.machines.clone()).collect(),
            open_in_class: vec![0; problem.classes.len()].into(),
            positions,
        }
    }

    pub fn open_in(&self, class: ClassId) -> &[MachineId] {
        &self.by_class[class][..self.open_in_class[class]]
    }

    pub fn spare_in(&self, class: ClassId) -> &[MachineId] {
        &self.by_class[class][self.open_in_class[class]..]
    }

    #[inline]
    pub fn set_open(&mut self, problem: &Problem, machine: MachineId, open: bool) {
        if self.open.contains(machine) == open {
            return;
        }
        self.open.set(machine, open);
        let class = problem.class_of[machine];
        self.cost += problem.classes[class].cost * if open { 1 } else { -1 };
        let border = self.open_in_class[class] - usize::from(!open);
        self.open_in_class[class] = border + usize::from(open);
        let displaced = self.by_class[class][border];
        self.by_class[class].swap(border, self.positions[machine]);
        self.positions[displaced] = self.positions[machine];
        self.positions[machine] = border;
    }
}
