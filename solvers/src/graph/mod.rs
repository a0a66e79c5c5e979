//! A model's expressions as one shared graph over whole numbers: what the search evaluates incrementally, and the
//! exact engines turn into rows.

mod build;
mod ground;
mod node;
mod ramps;
mod roots;
mod state;
mod symmetry;
#[cfg(test)]
mod tests;

use plan_models::expression::{Fault, Value, World};
use plan_models::{Choices, MachineId, Measure, Model, Number, Placement, RoleId, RuleKind, Table};

pub use ground::{Pick, Variable};
pub use node::{
    BuiltIn, Column, ColumnId, Linear, ListId, Lit, Nearness, Node, NodeId, RootId, VariableId, Weights, WeightsId,
    Who, quotient,
};
pub use ramps::{Ramp, Ramps, Source};
pub use roots::Root;
pub use state::{Cause, Circuit, Evaluation};

/// The value of each variable.
pub type Picks = Table<VariableId, i64>;

#[derive(Default)]
pub struct Graph {
    pub nodes: Table<NodeId, Node>,
    /// The least and the most that each node is in any valid placement.
    pub ranges: Table<NodeId, (i64, i64)>,
    pub weights: Table<WeightsId, Weights>,
    pub columns: Table<ColumnId, Column>,
    pub lists: Table<ListId, Vec<i64>>,
    pub variables: Table<VariableId, Variable>,
    pub roots: Table<RootId, Root>,
    /// What soft constraints and defaults add to `penalty`, in its unit.
    pub penalty: Linear,
    /// For each of the model's goals that is an expression or `changes`.
    pub goals: Vec<Option<Goal>>,
    /// Machines with equal signatures are interchangeable in all expressions.
    pub signatures: Table<MachineId, u32>,
    /// Whether it matters which of a role's replicas is where.
    pub told_apart: Table<RoleId, bool>,
    /// Whether anything depends on where replicas are, other than through the built-in measures.
    pub reads_machines: bool,
    /// Whether something is about that one machine alone.
    pub singled_out: Table<MachineId, bool>,
    /// The built-in measures that it reads.
    pub measures: Vec<BuiltIn>,
}

pub struct Goal {
    pub sum: Linear,
    /// The worth of 1 in the sum; above 0.
    pub unit: Number,
}

impl Graph {
    /// Fails if an expression has no value whatever the solver decides, could overflow, or is too large.
    pub fn new(model: &Model) -> Result<Self, Fault> {
        if !model.has_expressions() {
            return Ok(Self::blank(model));
        }
        let ground::Grounded { mut build, variables, required, penalty, goals } = ground::ground(model)?;
        let roots = roots::split(&mut build, required).into();
        let mut graph = Self {
            nodes: build.nodes.into_iter().collect(),
            ranges: build.ranges,
            weights: build.weights.into_iter().collect(),
            columns: build.columns.into_iter().collect(),
            lists: build.lists.into_iter().collect(),
            variables,
            roots,
            penalty,
            goals,
            ..Self::blank(model)
        };
        graph.note_leaves();
        if graph.reads_machines {
            graph.signatures = symmetry::signatures(&graph, model.machines.len());
        }
        Ok(graph)
    }

    /// As if the model had no expressions.
    pub fn blank(model: &Model) -> Self {
        Self {
            goals: model.goals.iter().map(|_| None).collect(),
            signatures: vec![0; model.machines.len()].into(),
            told_apart: vec![false; model.roles.len()].into(),
            singled_out: vec![false; model.machines.len()].into(),
            ..Self::default()
        }
    }

    fn note_leaves(&mut self) {
        let live = self.reached_from(self.requirements());
        for (_, node) in self.nodes.entries().filter(|it| live[it.0]) {
            match *node {
                Node::Measure(measure) => self.measures.push(measure),
                Node::Tally(who, column) => {
                    self.reads_machines |= !self.columns[column].exceptions.is_empty();
                    if let [(machine, _)] = self.columns[column].exceptions[..] {
                        self.singled_out[machine] = true;
                    }
                    if let Who::Replica(replica) = who {
                        self.told_apart[replica.role] = true;
                    }
                }
                _ => {}
            }
        }
    }

    /// Whether the model's placements and their scores are just as they would be without it.
    pub fn is_empty(&self) -> bool {
        self.roots.is_empty()
            && self.variables.is_empty()
            && self.penalty == Linear::default()
            && self.goals.iter().all(Option::is_none)
    }

    /// The penalty, and then the goals.
    fn outputs(&self) -> impl Iterator<Item = &Linear> {
        [&self.penalty].into_iter().chain(self.goals.iter().flatten().map(|goal| &goal.sum))
    }

    /// The nodes that decide whether a placement is valid, and how good it is.
    pub fn requirements(&self) -> impl Iterator<Item = NodeId> {
        let clauses = self.roots.iter().flat_map(|root| &root.clause).map(|lit| lit.node);
        clauses.chain(self.outputs().flat_map(|sum| &sum.terms).map(|term| term.0))
    }

    /// For each node, whether it is one of `tops` or below one.
    pub fn reached_from(&self, tops: impl Iterator<Item = NodeId>) -> Table<NodeId, bool> {
        let mut reached: Table<NodeId, bool> = vec![false; self.nodes.len()].into();
        tops.for_each(|top| reached[top] = true);
        for (id, node) in self.nodes.entries().rev() {
            if reached[id] {
                node.children().into_iter().for_each(|child| reached[child] = true);
            }
        }
        reached
    }

    /// The least and the most that `sum` is in any valid placement in which each measure is at least `lowest`.
    pub fn range(&self, sum: &Linear, lowest: impl Fn(BuiltIn) -> i64) -> (i64, i64) {
        if self.measures.is_empty() {
            return sum.range(&self.ranges);
        }
        let (mut ranges, below) = (self.ranges.clone(), self.reached_from(sum.terms.iter().map(|term| term.0)));
        for (id, node) in self.nodes.entries().filter(|it| below[it.0]) {
            let (least, most) = match node {
                Node::Measure(measure) => (lowest(*measure), i64::MAX),
                Node::Sum(sum) => sum.range(&ranges),
                Node::Positive(sum) => (sum.range(&ranges).0, sum.range(&ranges).1.max(0)),
                Node::Max(nodes) => {
                    nodes.iter().map(|&it| ranges[it]).fold((i64::MIN, i64::MIN), |a, b| (a.0.max(b.0), a.1.max(b.1)))
                }
                _ => continue,
            };
            let (low, high) = ranges[id];
            ranges[id] = (least.clamp(low, high), most.clamp(low, high));
        }
        sum.range(&ranges)
    }

    /// The variables' values for `choices`. Where those say nothing valid, each has its start.
    pub fn picks(&self, choices: &Choices) -> Picks {
        let pick = |it: &Variable| {
            choices.get(&(it.instance, it.open)).and_then(|chosen| it.encode(chosen)).unwrap_or(it.start)
        };
        self.variables.iter().map(pick).collect()
    }

    /// What `picks` mean for the instances that `placement` has.
    pub fn choices(&self, model: &Model, placement: &Placement, picks: &Picks) -> Choices {
        if self.variables.is_empty() {
            return Choices::new();
        }
        let world = World::new(model, placement);
        let picked: Vec<_> =
            self.variables.iter().zip(picks.iter().copied()).filter(|it| world.exists(it.0.instance)).collect();
        let choose = |parts: &[(&Variable, i64)]| {
            let members = parts.iter().filter_map(|it| {
                if let (Pick::Member(member), 1) = (&it.0.pick, it.1) { Some(member.clone()) } else { None }
            });
            let (variable, pick) = parts[0];
            let value = match &variable.pick {
                Pick::Integer => Value::Integer(pick),
                Pick::Among(options) => options[pick as usize].clone(),
                Pick::Member(_) | Pick::Empty => Value::set(members.collect()),
            };
            ((variable.instance, variable.open), value)
        };
        picked.chunk_by(|a, b| (a.0.instance, a.0.open) == (b.0.instance, b.0.open)).map(choose).collect()
    }
}

impl BuiltIn {
    /// The goal that it is, or for `penalty` is a part of.
    pub fn measure(self) -> Measure {
        match self {
            Self::Moves => Measure::Moves,
            Self::RulePenalty => Measure::Penalty,
            Self::Cost => Measure::Cost,
            Self::MachineCount => Measure::MachineCount,
            Self::Peak(resource) => Measure::Peak(resource),
        }
    }

    /// The most that it can be.
    fn most(self, model: &Model) -> i128 {
        let replicas = |role: &plan_models::Role| i128::from(role.replicas.max);
        let used = (model.machines.len() as i128).min(model.roles.iter().map(replicas).sum());
        match self {
            Self::Moves => model
                .roles
                .iter()
                .map(|it| i128::from(it.move_cost) * it.current.iter().flatten().count() as i128)
                .sum(),
            Self::Cost => {
                let costs = model.machines.ids().map(|machine| i128::from(model.pool_of(machine).cost));
                costs.clone().sum::<i128>().min(costs.max().unwrap_or(0) * used)
            }
            Self::MachineCount => used,
            Self::Peak(_) => 100,
            Self::RulePenalty => {
                let most = |rule: &plan_models::Rule| {
                    let short = if let RuleKind::Across { least, .. } = rule.kind { least.into() } else { 0 };
                    Some(
                        i128::from(rule.weight?)
                            * (rule.roles.iter().map(|role| replicas(&model.roles[role])).sum::<i128>() + short),
                    )
                };
                model.rules.iter().filter_map(most).sum()
            }
        }
    }
}
