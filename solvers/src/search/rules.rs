//! The rules' tallies and violations, kept up to date as replicas move.

use indexmap::IndexSet;
use plan_models::{MachineId, RoleId, Table};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::levels::Levels;
use crate::problem::{Form, FormId, Problem, Shape, Side, TallyId};

/// The domain of a violation that lies between domains.
pub const BETWEEN_DOMAINS: u32 = u32::MAX;

/// How strongly a soft rule that compares domains leads over its plateaus, against 1 for a hard rule.
const SOFT_PULL: f32 = 0.05;

#[derive(Clone)]
pub struct Rules {
    counts: Table<TallyId, Counts>,
    levels: Table<FormId, Levels>,
    /// What one step away from holding weighs; raised where the search is stuck.
    pub weights: Table<FormId, f32>,
    pub broken: IndexSet<(FormId, u32), FxBuildHasher>,
    /// The same for soft rules.
    pub bent: IndexSet<(FormId, u32), FxBuildHasher>,
    pub penalty: i64,
    events: Vec<Event>,
}

/// What a move changes.
#[derive(Clone, Copy, Default)]
pub struct Change {
    /// The weighted distance from holding.
    pub strain: f32,
    /// The same for constraints, with the weighted goals that are expressions.
    pub expressions: f32,
    pub penalty: i64,
}

impl std::ops::AddAssign for Change {
    fn add_assign(&mut self, other: Self) {
        self.strain += other.strain;
        self.expressions += other.expressions;
        self.penalty += other.penalty;
    }
}

#[derive(Clone)]
enum Counts {
    Dense(Vec<u32>),
    Sparse(FxHashMap<u32, u32>),
}

#[derive(Clone)]
enum Event {
    Violated(FormId, u32, bool),
    Levels(FormId, Levels),
}

impl Counts {
    #[inline]
    fn get(&self, domain: u32) -> u32 {
        match self {
            Self::Dense(counts) => counts[domain as usize],
            Self::Sparse(counts) => counts.get(&domain).copied().unwrap_or(0),
        }
    }

    fn add(&mut self, domain: u32, step: i32) {
        let count = self.get(domain).wrapping_add_signed(step);
        match self {
            Self::Dense(counts) => counts[domain as usize] = count,
            Self::Sparse(counts) if count == 0 => drop(counts.remove(&domain)),
            Self::Sparse(counts) => drop(counts.insert(domain, count)),
        }
    }
}

impl Rules {
    /// With nothing placed.
    pub fn new(problem: &Problem) -> Self {
        let counts = problem.tallies.iter().map(|tally| match problem.partitions[tally.partition].machines.len() {
            domains if domains <= 128 + 16 * tally.size as usize => Counts::Dense(vec![0; domains]),
            _ => Counts::Sparse(FxHashMap::default()),
        });
        let mut rules = Self {
            counts: counts.collect(),
            levels: Table::default(),
            weights: problem.forms.iter().map(Self::base_weight).collect(),
            broken: IndexSet::default(),
            bent: IndexSet::default(),
            penalty: 0,
            events: Vec::new(),
        };
        for (id, form) in problem.forms.entries() {
            let levels = Levels::empty(match &form.shape {
                Shape::Spread { domains, .. } => domains.len() as u32,
                _ => problem.partition(form).unlabelled(),
            });
            let (violations, _) = levels.judge(&form.shape);
            rules.penalty += form.weight.unwrap_or(0) * i64::from(violations);
            rules.mark(form, id, BETWEEN_DOMAINS, violations > 0);
            rules.levels.push(levels);
            if let Shape::Between { least: 1.., domains, .. } = &form.shape {
                domains.iter().for_each(|&domain| rules.mark(form, id, domain, true));
            }
        }
        rules
    }

    pub fn base_weight(form: &Form) -> f32 {
        match form.weight {
            None => 1.0,
            Some(_) if form.shape.compares_domains() => SOFT_PULL,
            Some(_) => 0.0,
        }
    }

    pub fn count(&self, tally: TallyId, domain: u32) -> u32 {
        self.counts[tally].get(domain)
    }

    /// What moving one replica of `role` would change.
    pub fn price(&self, problem: &Problem, role: RoleId, from: Option<MachineId>, to: Option<MachineId>) -> Change {
        self.walk(problem, role, [from, to], |_| {})
    }

    pub fn shift(&mut self, problem: &Problem, role: RoleId, from: Option<MachineId>, to: Option<MachineId>) -> Change {
        let mut events = std::mem::take(&mut self.events);
        let change = self.walk(problem, role, [from, to], |event| events.push(event));
        for event in events.drain(..) {
            match event {
                Event::Violated(form, domain, violated) => self.mark(&problem.forms[form], form, domain, violated),
                Event::Levels(form, levels) => self.levels[form] = levels,
            }
        }
        self.events = events;
        for &tally in &problem.tallies_of[role] {
            let domain_of = &problem.partitions[problem.tallies[tally].partition].domain_of;
            from.into_iter().for_each(|from| self.counts[tally].add(domain_of[from], -1));
            to.into_iter().for_each(|to| self.counts[tally].add(domain_of[to], 1));
        }
        self.penalty += change.penalty;
        change
    }

    fn mark(&mut self, form: &Form, id: FormId, domain: u32, violated: bool) {
        let set = if form.weight.is_none() { &mut self.broken } else { &mut self.bent };
        if violated {
            set.insert((id, domain));
        } else {
            set.swap_remove(&(id, domain));
        }
    }

    /// Works out the change from the counts before the move, and tells `note` what else the move has to update.
    #[inline]
    fn walk(
        &self,
        problem: &Problem,
        role: RoleId,
        ends: [Option<MachineId>; 2],
        mut note: impl FnMut(Event),
    ) -> Change {
        let mut change = Change::default();
        let tallies = &problem.tallies_of[role];
        for &id in tallies {
            let tally = &problem.tallies[id];
            let partition = &problem.partitions[tally.partition];
            let domains = ends.map(|end| end.map(|machine| partition.domain_of[machine]));
            if domains[0] == domains[1] {
                continue;
            }
            let cell = |end: usize, step: i32| domains[end].map(|domain| (domain, self.counts[id].get(domain), step));
            let cells = [cell(0, -1), cell(1, 1)];
            for &(form_id, side) in &tally.readers {
                let form = &problem.forms[form_id];
                let in_both =
                    form.overlap && tallies.contains(&form.own) && form.others.is_some_and(|t| tallies.contains(&t));
                if in_both && side == Side::Others {
                    continue;
                }
                let mut add = |domain: u32, (before, after): (u32, u32), distance: i32| {
                    change.strain += self.weights[form_id] * distance as f32;
                    change.penalty += form.weight.unwrap_or(0) * (i64::from(after) - i64::from(before));
                    if (before > 0) != (after > 0) {
                        note(Event::Violated(form_id, domain, after > 0));
                    }
                };
                for &(domain, count, step) in cells.iter().flatten() {
                    let [(own, own_step), (others, others_step)] = match side {
                        Side::Own => {
                            let others = form.others.map_or(0, |others| self.counts[others].get(domain));
                            [(count, step), (others, if in_both { step } else { 0 })]
                        }
                        Side::Others => match self.counts[form.own].get(domain) {
                            0 => continue,
                            own => [(own, 0), (count, step)],
                        },
                    };
                    let violations =
                        |own, others| problem.violations_in(form, domain, partition.unlabelled(), own, others);
                    let before = violations(own, others);
                    let after = violations(own.wrapping_add_signed(own_step), others.wrapping_add_signed(others_step));
                    if before != after {
                        add(domain, (before, after), after as i32 - before as i32);
                    }
                }
                if form.shape.compares_domains() {
                    let mut levels = self.levels[form_id].clone();
                    let before = levels.judge(&form.shape);
                    for &(domain, count, step) in cells.iter().flatten() {
                        if is_compared(form, domain, partition.unlabelled()) {
                            levels.change(count, count.wrapping_add_signed(step));
                        }
                    }
                    let after = levels.judge(&form.shape);
                    add(BETWEEN_DOMAINS, (before.0, after.0), after.1 as i32 - before.1 as i32);
                    note(Event::Levels(form_id, levels));
                }
            }
        }
        change
    }
}

pub fn is_compared(form: &Form, domain: u32, unlabelled: u32) -> bool {
    match &form.shape {
        Shape::Spread { domains, .. } if domains.len() < unlabelled as usize => domains.binary_search(&domain).is_ok(),
        _ => domain != unlabelled,
    }
}
