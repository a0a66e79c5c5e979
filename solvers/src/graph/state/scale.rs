//! How much one move typically changes each root, so that roots in different units can be weighed together.

use plan_models::{Model, Table};

use super::Evaluation;
use crate::graph::{BuiltIn, ColumnId, Graph, Linear, Node, NodeId, RootId, WeightsId, Who};

/// For each root, what one unit of its excess counts as.
pub fn scales(graph: &Graph, model: &Model) -> Table<RootId, f64> {
    let weights: Table<WeightsId, f64> =
        graph.weights.iter().map(|all| mean(all.iter().map(|it| it.1 as f64))).collect();
    let columns: Table<ColumnId, f64> = (graph.columns.iter())
        .map(|it| {
            if it.exceptions.is_empty() {
                it.usual.abs() as f64
            } else {
                mean(it.exceptions.iter().map(|entry| (entry.1 - it.usual) as f64))
            }
        })
        .collect();
    let mut steps = Table::<NodeId, f64>::default();
    for (id, node) in graph.nodes.entries() {
        let width = |node: NodeId| (graph.ranges[node].1 - graph.ranges[node].0) as f64;
        let step = match *node {
            Node::Tally(Who::Roles(it), column) => weights[it] * columns[column],
            Node::Tally(_, column) => columns[column],
            Node::Measure(BuiltIn::Cost) => mean(model.pools.iter().map(|pool| pool.cost as f64)),
            Node::Measure(BuiltIn::Moves) => mean(model.roles.iter().map(|role| role.move_cost as f64)),
            Node::Measure(BuiltIn::RulePenalty) => {
                mean(model.rules.iter().filter_map(|rule| rule.weight).map(|it| it as f64))
            }
            Node::Measure(_) | Node::Variety(_) => 1.0,
            Node::Sum(ref sum) | Node::Positive(ref sum) => step_of(sum, &steps),
            Node::Max(ref nodes) => mean(nodes.iter().map(|&node| steps[node])),
            Node::Product(gate, other) | Node::Product(other, gate) if width(gate) == 1.0 => steps[other],
            _ => width(id) / 8.0,
        };
        steps.push(step.min(width(id)).max(1.0));
    }
    graph.roots.iter().map(|root| Evaluation::STEP as f64 / step_of(&root.excess, &steps)).collect()
}

fn step_of(sum: &Linear, steps: &Table<NodeId, f64>) -> f64 {
    mean(sum.terms.iter().map(|&(node, factor)| factor as f64 * steps[node]))
}

/// Of the magnitudes, and at least 1.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0_f64), |(sum, count), value| (sum + value.abs(), count + 1.0));
    (sum / count.max(1.0)).max(1.0)
}
