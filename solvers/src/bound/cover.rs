//! What the used machines must supply together, whatever goes where. The rows bound cost and peak, prove shortages,
//! and guide the search to fleets that have a chance.

use plan_models::Table;

use super::demands;
use crate::problem::{ClassId, Frame, Problem};

#[derive(Clone)]
pub struct Cover {
    pub rows: Vec<Demand>,
    /// The least and the most machines of each class that are used.
    pub counts: Table<ClassId, (i64, i64)>,
}

#[derive(Clone)]
pub struct Demand {
    pub amount: i64,
    /// What one machine of each class supplies; at most `amount`.
    pub supply: Table<ClassId, i64>,
    /// It adds up one resource, so every bit to spare makes packing easier.
    pub wants_slack: bool,
    /// It is about one domain of a spread.
    pub is_regional: bool,
}

impl Cover {
    pub fn new(problem: &Problem, frame: &Frame) -> Self {
        let available = |class: ClassId| {
            let members = &problem.classes[class];
            if members.endless { problem.replicas.len() } else { members.machines.len() }
        };
        let mut counts: Table<ClassId, _> = problem.classes.ids().map(|class| (0, available(class) as i64)).collect();
        for (machine, natives) in problem.natives.entries() {
            let anchored = natives.iter().any(|&native| problem.anchor(frame, native).is_some());
            counts[problem.class_of[machine]].0 += i64::from(anchored);
        }
        Self { rows: demands::all(problem, frame), counts }
    }

    /// Whether all machines together meet every row.
    pub fn can_be_met(&self) -> bool {
        self.rows.iter().all(|row| row.shortfall(|class| self.counts[class].1) == 0)
    }
}

impl Demand {
    /// What is missing with `count` machines of each class.
    pub fn shortfall(&self, count: impl Fn(ClassId) -> i64) -> i64 {
        let supplied = self.supply.entries().map(|(class, supply)| supply.saturating_mul(count(class)));
        (self.amount - supplied.fold(0, i64::saturating_add)).max(0)
    }
}
