//! A linear program over an expression's nodes. It sees that what one machine is spared another must carry, which the
//! nodes' ranges do not.

use fixedbitset::FixedBitSet;
use plan_models::Table;

use crate::exact::Budget;
use crate::exact::milp::{self, Relaxation};
use crate::graph::{BuiltIn, Linear, Node, NodeId, WeightsId, Who};
use crate::problem::Problem;
use crate::program::{Program, Sum};

const MOST_NODES: usize = 60_000;
/// How many ways of splitting the fleet are kept for one set of weights.
const MOST_SPLITS: usize = 8;

/// Tallies with the same weights, no two of which share a machine.
struct Split {
    machines: FixedBitSet,
    total: Sum,
}

/// The least that `sign` times `sum` is where each measure is at least `lowest`.
pub fn least(
    problem: &Problem,
    sum: &Linear,
    sign: i64,
    lowest: &dyn Fn(BuiltIn) -> i64,
    budget: &Budget,
) -> Option<i64> {
    let graph = &problem.graph;
    let below = graph.reached_from(sum.terms.iter().map(|term| term.0));
    let mut splits: Table<WeightsId, Vec<Split>> = graph.weights.iter().map(|_| Vec::new()).collect();
    let (mut program, mut values) = (Program::default(), Table::<NodeId, Sum>::default());
    let linear = |sum: &Linear, values: &Table<NodeId, Sum>| {
        sum.terms.iter().map(|&(node, factor)| values[node].clone() * factor).sum::<Sum>() + sum.constant
    };
    for (id, node) in graph.nodes.entries() {
        // A tally that nothing reads still says how much its machines can take off the others.
        let matters = below[id] || matches!(node, Node::Tally(Who::Roles(_), _));
        let value = if matters { program.variable(graph.ranges[id].0, graph.ranges[id].1) } else { Sum::default() };
        match node {
            _ if !matters => {}
            Node::Sum(sum) => program.equal(linear(sum, &values), &value),
            Node::Positive(sum) => program.at_most(linear(sum, &values), &value),
            Node::Max(nodes) => nodes.iter().for_each(|&node| program.at_most(&values[node], &value)),
            &Node::Measure(measure) => program.at_most(lowest(measure), &value),
            &Node::Tally(Who::Roles(weights), column) => {
                let column = &graph.columns[column];
                if column.usual == 0 && column.exceptions.iter().all(|&(_, entry)| entry == 1) {
                    let machines = column.exceptions.iter().map(|(machine, _)| machine.index());
                    join(&mut splits[weights], machines, &value, problem.class_of.len());
                }
            }
            _ => {}
        }
        values.push(value);
        (program.ranges.len() <= MOST_NODES).then_some(())?;
    }
    let mut is_coupled = false;
    for (weights, splits) in graph.weights.iter().zip(splits.iter()) {
        let (least, most) = weights.iter().try_fold((0_i64, 0_i64), |(least, most), &(role, weight)| {
            let range = problem.model.roles[role].replicas;
            let [a, b] = [weight.checked_mul(range.min.into())?, weight.checked_mul(range.max.into())?];
            Some((least.checked_add(a.min(b))?, most.checked_add(a.max(b))?))
        })?;
        for split in splits.iter().filter(|split| split.machines.is_full()) {
            let total = program.variable(least, most);
            program.equal(&split.total, total);
            is_coupled = true;
        }
    }
    is_coupled.then_some(())?;
    match milp::relax(&program, &(linear(sum, &values) * sign).merged(), budget) {
        Relaxation::Solved { bound, .. } => Some(bound),
        Relaxation::Infeasible | Relaxation::Unknown => None,
    }
}

fn join(splits: &mut Vec<Split>, machines: impl Iterator<Item = usize> + Clone, value: &Sum, fleet: usize) {
    let has_place = |split: &Split| machines.clone().all(|machine| !split.machines.contains(machine));
    if splits.len() < MOST_SPLITS && !splits.iter().any(has_place) {
        splits.push(Split { machines: FixedBitSet::with_capacity(fleet), total: Sum::default() });
    }
    if let Some(split) = splits.iter_mut().find(|split| has_place(split)) {
        split.machines.extend(machines);
        split.total += value;
    }
}
