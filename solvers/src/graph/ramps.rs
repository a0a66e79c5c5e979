//! The parts of a goal and of the constraints that are `max(0, a load of one machine + a constant)`. They are as cheap
//! to price as overflow, so the search can sift its steps by them before it asks the whole graph.

use indexmap::IndexSet;
use plan_models::{MachineId, RoleId, Table};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Graph, Linear, Node, NodeId, RootId, WeightsId, Who};

const MOST_LOADS: usize = 48;
const MOST_SUMS: usize = 64;

#[derive(Clone, Copy)]
pub enum Source {
    /// A term of the goal, with its factor.
    Goal(NodeId, i64),
    /// The same for a term that never levels off.
    Slope(i64),
    Root(RootId),
}

#[derive(Clone, Copy)]
pub struct Ramp {
    pub source: Source,
    pub machine: MachineId,
    pub load: usize,
    /// What one unit of the load adds to the source's input.
    pub scale: f32,
}

/// Weights and their shares, as the bits of floats; the first is 1 or -1.
type Blend = Vec<(WeightsId, u32)>;

#[derive(Default)]
pub struct Ramps {
    pub ramps: Vec<Ramp>,
    /// Each load with a number that tells it from others of the same blend: a machine has one ramp for each.
    loads: IndexSet<(Blend, bool, usize), FxBuildHasher>,
    /// What a role adds to a load, beyond its weights, on the machines that single it out.
    pub corrections: Vec<(RoleId, usize, f32)>,
}

impl Ramps {
    /// None unless `goal` has some.
    pub fn of(graph: &Graph, goal: &Linear) -> Option<Self> {
        let mut finder = Finder {
            graph,
            uses: vec![0; graph.weights.len()].into(),
            taken: FxHashMap::default(),
            found: Self::default(),
        };
        for node in graph.nodes.ids() {
            if let Some((Who::Roles(weights), ..)) = finder.local(node) {
                finder.uses[weights] += 1;
            }
        }
        for (node, factor) in finder.opened(&goal.terms) {
            match &graph.nodes[node] {
                Node::Positive(sum) => finder.add(&sum.terms, Source::Goal(node, factor)),
                Node::Sum(_) => None,
                _ => finder.add(&[(node, 1)], Source::Slope(factor)),
            };
        }
        finder.found.ramps.first()?;
        graph.roots.entries().for_each(|(id, root)| _ = finder.add(&root.excess.terms, Source::Root(id)));
        Some(finder.found)
    }

    pub fn load_count(&self) -> usize {
        self.loads.len()
    }

    /// What each role adds to each load, in parts.
    pub fn weights<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = (RoleId, usize, f32)> + 'a {
        self.loads.iter().enumerate().flat_map(move |(load, (blend, ..))| {
            blend.iter().flat_map(move |&(weights, share)| {
                graph.weights[weights]
                    .iter()
                    .map(move |&(role, weight)| (role, load, weight as f32 * f32::from_bits(share)))
            })
        })
    }
}

struct Finder<'g> {
    graph: &'g Graph,
    /// On how many single machines each set of weights is tallied.
    uses: Table<WeightsId, u32>,
    taken: FxHashMap<(MachineId, Blend, bool), usize>,
    found: Ramps,
}

impl Finder<'_> {
    /// If `node` is a tally that singles out one machine: of whom, which machine, and by how much.
    fn local(&self, node: NodeId) -> Option<(Who, MachineId, f32)> {
        let Node::Tally(who, column) = self.graph.nodes[node] else { return None };
        let column = &self.graph.columns[column];
        let [(machine, entry)] = column.exceptions[..] else { return None };
        Some((who, machine, (entry - column.usual) as f32))
    }

    /// `terms` with the sums among them written out, up to a size.
    fn opened(&self, terms: &[(NodeId, i64)]) -> Vec<(NodeId, i64)> {
        let (mut pending, mut opened, mut sums) = (terms.to_vec(), Vec::new(), 0..MOST_SUMS);
        while let Some((node, factor)) = pending.pop() {
            match &self.graph.nodes[node] {
                Node::Sum(sum) if sums.next().is_some() => {
                    pending.extend(sum.terms.iter().map(|&(node, inner)| (node, inner.saturating_mul(factor))))
                }
                _ => opened.push((node, factor)),
            }
        }
        opened
    }

    fn add(&mut self, terms: &[(NodeId, i64)], source: Source) -> Option<()> {
        // What is no tally, such as whether the machine is used, seldom changes with a step.
        let mut terms = self.opened(terms);
        terms.retain(|term| matches!(self.graph.nodes[term.0], Node::Tally(_, it) if !self.graph.columns[it].exceptions.is_empty()));
        let (_, machine, _) = self.local(terms.first()?.0)?;
        let (mut common, mut own) = (Vec::new(), Vec::new());
        for (node, factor) in terms {
            let (who, _, entry) = self.local(node).filter(|it| it.1 == machine)?;
            let factor = factor as f32 * entry;
            match who {
                Who::Roles(weights) if self.uses[weights] > 1 => common.push((weights, factor)),
                Who::Roles(weights) => {
                    own.extend(self.graph.weights[weights].iter().map(|&(role, it)| (role, it as f32 * factor)))
                }
                Who::Replica(replica) => own.push((replica.role, factor)),
            }
        }
        common.sort_by_key(|it| it.0);
        let scale = common.first()?.1.abs();
        let blend: Blend = common.into_iter().map(|(weights, factor)| (weights, (factor / scale).to_bits())).collect();
        // Constraints have loads of their own, so that their corrections stay out of the goal's.
        let is_root = matches!(source, Source::Root(_));
        let earlier = self.taken.entry((machine, blend.clone(), is_root)).or_default();
        let key = (blend, is_root, std::mem::replace(earlier, *earlier + 1));
        (self.found.loads.len() < MOST_LOADS || self.found.loads.contains(&key)).then_some(())?;
        let load = self.found.loads.insert_full(key).0;
        self.found.corrections.extend(own.into_iter().map(|(role, weight)| (role, load, weight / scale)));
        self.found.ramps.push(Ramp { source, machine, load, scale });
        Some(())
    }
}
