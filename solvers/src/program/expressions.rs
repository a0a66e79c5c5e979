//! The graph's nodes as sums of the program, and its roots as rows.

use std::collections::BTreeMap;
use std::rc::Rc;

use plan_models::{MachineId, Replica, Table};
use rustc_hash::FxHashMap;

use super::needs::{Need, Needs, Plain, plain};
use super::{Encoding, Sum};
use crate::graph::{BuiltIn, Column, Linear, Lit, Nearness, Node, NodeId, Who};
use crate::problem::KindId;

/// A value with no more cases than this may get a flag for each.
const MOST_FLAGS: i64 = 200;
/// A longer sum gets a variable, so that those who read it do not each copy it.
const LONGEST_COPIED: usize = 12;

/// For each value that a node can have, 1 if it has it.
type Flags = Rc<[(i64, Sum)]>;

struct Writer<'w, 'p> {
    encoding: &'w mut Encoding<'p>,
    rule_penalty: &'w Sum,
    /// The site that begins with each machine.
    site_of: FxHashMap<MachineId, usize>,
    kind_of: FxHashMap<Replica, KindId>,
    flags: FxHashMap<NodeId, Flags>,
}

impl Encoding<'_> {
    /// None if that takes more than `most_variables`, or numbers that are too large.
    pub(super) fn add_expressions(&mut self, needs: &Needs, rule_penalty: &Sum, most_variables: usize) -> Option<()> {
        let (problem, graph) = (self.problem, &self.problem.graph);
        self.picks = graph.variables.iter().map(|it| self.program.variable(it.least, it.most)).collect();
        let site_of = self.sites.iter().enumerate().map(|(at, site)| (site.machines[0], at)).collect();
        let kind_of = problem
            .replicas
            .entries()
            .map(|(id, it)| (problem.replica(id), it.kind))
            .filter(|it| graph.told_apart[it.0.role])
            .collect();
        let readers = reader_counts(&graph.nodes, needs);
        let mut writer = Writer { encoding: self, rule_penalty, site_of, kind_of, flags: FxHashMap::default() };
        for (id, &need) in needs.0.entries() {
            let mut sum = if need == Need::default() { Sum::default() } else { writer.node(id, need)?.merged() };
            let program = &mut writer.encoding.program;
            if sum.terms.len() > LONGEST_COPIED && readers[id] > 2 {
                let (least, most) = program.range(&sum);
                let named = program.variable(least, most);
                program.equal(std::mem::replace(&mut sum, named.clone()), named);
            }
            (program.ranges.len() <= most_variables).then(|| writer.encoding.nodes.push(sum))?;
        }
        graph.roots.iter().for_each(|root| self.add_clause(&root.clause));
        Some(())
    }

    fn add_clause(&mut self, clause: &[Lit]) {
        match plain(&self.problem.graph, clause) {
            Some(Plain::AtLeastZero(sum)) => self.program.at_most(0, self.linear(sum)),
            Some(Plain::BelowZero(sum)) => self.program.at_most(self.linear(sum), -1),
            Some(Plain::Zero(sum)) => self.program.equal(self.linear(sum), 0),
            None => self.program.at_most(1, clause.iter().map(|lit| self.linear(&lit.linear())).sum::<Sum>()),
        }
    }

    pub(super) fn linear(&self, sum: &Linear) -> Sum {
        (sum.terms.iter().map(|&(node, factor)| self.nodes[node].clone() * factor).sum::<Sum>() + sum.constant).merged()
    }
}

fn reader_counts(nodes: &Table<NodeId, Node>, needs: &Needs) -> Table<NodeId, u32> {
    let mut counts: Table<NodeId, u32> = vec![0; nodes.len()].into();
    let needed = nodes.entries().filter(|it| needs.0[it.0] != Need::default());
    needed.flat_map(|it| it.1.children()).for_each(|child| counts[child] += 1);
    counts
}

impl Writer<'_, '_> {
    fn node(&mut self, id: NodeId, need: Need) -> Option<Sum> {
        let graph = &self.encoding.problem.graph;
        let node = &graph.nodes[id];
        let sum = node.linear().map(|sum| self.encoding.linear(sum)).unwrap_or_default();
        if let Some(known) = self.shortcut(node) {
            return Some(known);
        }
        let children: Vec<_> = if node.linear().is_some() { Vec::new() } else { node.children() };
        let children: Vec<_> = children.into_iter().map(|child| self.encoding.nodes[child].clone()).collect();
        let program = &mut self.encoding.program;
        Some(match node {
            &Node::Tally(who, column) => self.tally(who, &graph.columns[column]),
            &Node::Variable(variable) => self.encoding.picks[variable].clone(),
            Node::Measure(BuiltIn::RulePenalty) => self.rule_penalty.clone(),
            Node::Measure(measure) => self.encoding.measure(&measure.measure(), self.rule_penalty),
            Node::Sum(_) => sum,
            Node::Positive(_) => program.greatest(&[sum, 0.into()], need.not_too_high),
            Node::AtLeastZero(_) => program.at_least_zero(sum, need),
            Node::Zero(..) => program.is_zero(sum, need),
            Node::All(lits) => {
                let flags: Vec<_> = lits.iter().map(|lit| self.encoding.linear(&lit.linear())).collect();
                self.encoding.program.all(&flags, need)
            }
            Node::Max(_) => program.greatest(&children, need.not_too_high),
            Node::Product(..) => program.product(&children[0], &children[1], need)?,
            Node::Quotient(..) => program.quotient(&children[0], &children[1], graph.ranges[id])?,
            &Node::Lookup(index, list) => {
                let flags = self.flags(index)?;
                flags.iter().map(|(at, flag)| flag.clone() * *within(&graph.lists[list], *at)).sum()
            }
            Node::Element(index, _) => {
                let options: Vec<_> = self
                    .flags(*index)?
                    .iter()
                    .map(|(at, flag)| (flag.clone(), within(&children[1..], *at).clone()))
                    .collect();
                self.encoding.program.picked(&options, need)
            }
            Node::Variety(items) => self.variety(items, need)?,
        })
    }

    /// The tests that the program has a flag for already, or should have.
    fn shortcut(&mut self, node: &Node) -> Option<Sum> {
        let (problem, sum) = (self.encoding.problem, node.linear()?);
        let (graph, &[(only, 1)]) = (&problem.graph, &sum.terms[..]) else { return None };
        match (node, &graph.nodes[only]) {
            (Node::Zero(_, Nearness::Meaningless), _) if graph.ranges[only].1 - graph.ranges[only].0 < MOST_FLAGS => {
                Some(self.flags(only)?.iter().filter(|it| it.0 == -sum.constant).map(|it| &it.1).sum())
            }
            (Node::AtLeastZero(Linear { constant: -1, .. }), &Node::Tally(Who::Roles(weights), column)) => {
                let (weights, Column { usual: 0, exceptions }) = (&graph.weights[weights], &graph.columns[column])
                else {
                    return None;
                };
                let roles = problem.model.roles.iter().filter(|role| role.replicas.max > 0);
                let (&[(machine, 1)], true) =
                    (&exceptions[..], weights.len() == roles.count() && weights.iter().all(|it| it.1 > 0))
                else {
                    return None;
                };
                Some(self.site_of.get(&machine).map_or(0.into(), |&site| self.encoding.sites[site].used.clone()))
            }
            _ => None,
        }
    }

    fn tally(&self, who: Who, column: &Column) -> Sum {
        let (encoding, problem) = (&*self.encoding, self.encoding.problem);
        let weight = |kind: KindId| match who {
            Who::Replica(replica) => i64::from(self.kind_of[&replica] == kind),
            Who::Roles(weights) => {
                let weights = &problem.graph.weights[weights];
                weights.binary_search_by_key(&problem.kinds[kind].role, |it| it.0).map_or(0, |at| weights[at].1)
            }
        };
        if let (0, &[(machine, entry)]) = (column.usual, &column.exceptions[..]) {
            let counts = self.site_of.get(&machine).into_iter().flat_map(|&site| &encoding.sites[site].counts);
            return counts.map(|(kind, count)| count.clone() * (weight(*kind) * entry)).sum();
        }
        let kinds: Vec<KindId> = match who {
            Who::Replica(replica) => vec![self.kind_of[&replica]],
            Who::Roles(weights) => {
                problem.graph.weights[weights].iter().flat_map(|it| problem.kinds_of(it.0)).collect()
            }
        };
        let of_kind = |kind: KindId| {
            let unusual = |(site, count): &(usize, Sum)| {
                count.clone() * (column.at(encoding.sites[*site].machines[0]) - column.usual)
            };
            let placed = if problem.kinds[kind].optional {
                encoding.placed(kind)
            } else {
                (problem.kinds[kind].replicas.len() as i64).into()
            };
            (encoding.counts[kind].iter().map(unusual).sum::<Sum>() + placed * column.usual) * weight(kind)
        };
        kinds.into_iter().map(of_kind).sum()
    }

    fn flags(&mut self, node: NodeId) -> Option<Flags> {
        if let Some(flags) = self.flags.get(&node) {
            return Some(flags.clone());
        }
        let graph = &self.encoding.problem.graph;
        let encoding = &mut *self.encoding;
        let mut flags = BTreeMap::<i64, Sum>::new();
        if let Node::Tally(Who::Replica(replica), column) = graph.nodes[node] {
            let kind = self.kind_of[&replica];
            flags.extend(encoding.problem.kinds[kind].optional.then(|| (0, Sum::from(1) - encoding.placed(kind))));
            for (site, count) in &encoding.counts[kind] {
                *flags.entry(graph.columns[column].at(encoding.sites[*site].machines[0])).or_default() += count;
            }
        } else {
            let (least, most) = graph.ranges[node];
            (most - least < MOST_FLAGS * MOST_FLAGS * 30).then_some(())?;
            flags.extend(encoding.program.flags_of(&encoding.nodes[node], (least, most)));
        }
        Some(
            self.flags
                .entry(node)
                .or_insert(flags.into_iter().map(|(value, flag)| (value, flag.merged())).collect())
                .clone(),
        )
    }

    /// By value where the values are few, and otherwise by comparing each item with those before it.
    fn variety(&mut self, items: &[(Lit, NodeId)], need: Need) -> Option<Sum> {
        let ranges = &self.encoding.problem.graph.ranges;
        let present: Vec<_> = items.iter().map(|item| self.encoding.linear(&item.0.linear())).collect();
        if items.iter().all(|item| ranges[item.1].1 - ranges[item.1].0 < 4 * items.len() as i64 + 16) {
            let mut holders = BTreeMap::<i64, Sum>::new();
            for (present, &(_, key)) in present.iter().zip(items) {
                for (value, flag) in self.flags(key)?.iter() {
                    *holders.entry(*value).or_default() +=
                        self.encoding.program.all(&[present.clone(), flag.clone()], need);
                }
            }
            return Some(
                holders.into_values().map(|count| self.encoding.program.at_least_zero(count.merged() - 1, need)).sum(),
            );
        }
        (items.len() as i64 <= MOST_FLAGS).then_some(())?;
        let Encoding { program, nodes, .. } = &mut *self.encoding;
        let is_first = |at: usize| {
            let mut flags = vec![present[at].clone()];
            for before in 0..at {
                let same = program
                    .is_zero((nodes[items[at].1].clone() - &nodes[items[before].1]).merged(), need.flipped_if(true));
                flags.push(Sum::from(1) - program.all(&[present[before].clone(), same], need.flipped_if(true)));
            }
            program.all(&flags, need)
        };
        Some((0..items.len()).map(is_first).sum())
    }
}

/// An index is only out of range where its result does not matter.
fn within<T>(items: &[T], at: i64) -> &T {
    &items[at.clamp(0, items.len() as i64 - 1) as usize]
}
