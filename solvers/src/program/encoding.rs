//! Builds the program for one goal, and reads its solutions back.

use plan_models::{MachineId, Table};

use super::needs::Needs;
use super::sites::{Plan, Site};
use super::{Program, Sum, Values};
use crate::graph::{NodeId, VariableId};
use crate::problem::{Assignment, Frame, KindId, Problem};

pub struct Encoding<'p> {
    pub(super) problem: &'p Problem<'p>,
    pub program: Program,
    pub(super) sites: Vec<Site>,
    /// For each kind, its sites and how many of it each holds.
    pub(super) counts: Table<KindId, Vec<(usize, Sum)>>,
    /// Measures must equal their definition, because something gains from their being higher.
    pub(super) exact: bool,
    /// The graph's variables, and those of its nodes that are needed.
    pub(super) picks: Table<VariableId, Sum>,
    pub(super) nodes: Table<NodeId, Sum>,
    /// The goal's entry of the score.
    pub objective: Sum,
}

impl<'p> Encoding<'p> {
    /// The program that minimises the goal after those with the values `earlier`; none if it takes more than
    /// `most_counts` variables to say what is where.
    pub fn new(problem: &'p Problem<'p>, earlier: &[i64], most_counts: usize) -> Option<Self> {
        let frame = Frame::after(problem, earlier);
        let plan = Plan::new(problem, &frame, most_counts)?;
        let needs = Needs::new(problem, earlier.len() + 1);
        let mut encoding = Self {
            problem,
            program: Program::default(),
            sites: Vec::new(),
            counts: vec![Vec::new(); problem.kinds.len()].into(),
            exact: problem.model.goals.iter().any(|goal| goal.maximize) || needs.rewards_a_measure(&problem.graph),
            picks: Table::default(),
            nodes: Table::default(),
            objective: Sum::default(),
        };
        encoding.add_sites(&frame, plan);
        encoding.add_totals();
        let penalty = encoding.add_rules();
        encoding.add_expressions(
            &needs,
            &penalty,
            encoding.program.ranges.len().saturating_add(most_counts.saturating_mul(4)),
        )?;
        for (goal, &value) in earlier.iter().enumerate() {
            let score = encoding.score(goal, &penalty);
            encoding.program.at_most(score, value);
        }
        encoding.objective = encoding.score(earlier.len(), &penalty).merged();
        Some(encoding)
    }

    pub fn sites(&self) -> &[Site] {
        &self.sites
    }

    pub fn picks(&self) -> &[Sum] {
        &self.picks
    }

    /// How many replicas of `kind` are placed.
    pub(super) fn placed(&self, kind: KindId) -> Sum {
        self.counts[kind].iter().map(|(_, count)| count).sum()
    }

    fn add_totals(&mut self) {
        for (id, kind) in self.problem.kinds.entries() {
            let (placed, size) = (self.placed(id), kind.replicas.len() as i64);
            if !kind.optional {
                self.program.equal(placed, size);
                continue;
            }
            self.program.at_most(&placed, size);
            let before =
                id.index().checked_sub(1).map(KindId::from).filter(|&before| {
                    self.problem.kinds[before].optional && self.problem.kinds[before].role == kind.role
                });
            if let Some(before) = before {
                // Only a role's last optional kind has more than one replica.
                self.program.at_most(placed, self.placed(before) * size);
            }
        }
    }

    pub fn assignment(&self, values: &Values) -> Assignment {
        let mut assignment = self.problem.unassigned();
        let mut next: Table<KindId, usize> = self.problem.kinds.iter().map(|kind| kind.replicas.start).collect();
        let mut put = |kind: KindId, count: i64, machine: MachineId| {
            (**assignment.machines)[next[kind]..][..count as usize].fill(Some(machine));
            next[kind] += count as usize;
        };
        for site in &self.sites {
            site.contents(values, &mut put);
        }
        assignment.picks = self.picks.iter().map(|pick| pick.value(values)).collect();
        assignment
    }

    /// Rules out the placement that `values` stand for.
    pub fn exclude(&mut self, values: &Values) {
        self.program.exclude(self.sites.iter().flat_map(Site::decisions), values);
    }
}
