//! Groups the steps into waves: each as early as its predecessors and the caps allow.

use std::cmp::Reverse;

use petgraph::Direction;
use plan_models::{Deploy, MachineId};
use rustc_hash::FxHashMap;

use super::graph::Precedence;

/// The wave of each node, from 1. Under caps, the steps with the longest chain behind them choose first.
pub(super) fn assign(graph: &Precedence, caps: &Deploy) -> Vec<u32> {
    let mut order: Vec<_> = graph.node_indices().collect();
    if caps.max_parallel.or(caps.max_per_machine).is_some() {
        let mut chain = vec![0; graph.node_count()];
        for node in graph.node_indices().rev() {
            chain[node.index()] = graph.neighbors(node).map(|next| chain[next.index()] + 1).max().unwrap_or(0);
        }
        order.sort_by_key(|node| Reverse(chain[node.index()]));
    }
    let (mut waves, mut seats) = (vec![0; graph.node_count()], Seats::default());
    for node in order {
        let before = graph.neighbors_directed(node, Direction::Incoming).map(|before| waves[before.index()]).max();
        let task = &graph[node];
        let machines = [task.machine].into_iter().chain(task.action.from());
        let per_machine = machines.filter_map(|machine| Some((Some(machine), caps.max_per_machine?)));
        let venues = per_machine.chain(caps.max_parallel.map(|cap| (None, cap)));
        waves[node.index()] = seats.book(before.unwrap_or(0) + 1, venues);
    }
    waves
}

/// A machine, or the whole fleet.
type Venue = Option<MachineId>;

#[derive(Default)]
struct Seats {
    taken: FxHashMap<(Venue, u32), u32>,
    /// From a full wave to a later one, with only full waves between them.
    skips: FxHashMap<(Venue, u32), u32>,
}

impl Seats {
    /// The first wave from `earliest` on with a seat in all of `venues`, each given with its cap.
    fn book(&mut self, earliest: u32, venues: impl Iterator<Item = (Venue, u32)> + Clone) -> u32 {
        let mut wave = earliest;
        loop {
            let next = venues.clone().fold(wave, |wave, (venue, _)| self.first_free(venue, wave));
            if std::mem::replace(&mut wave, next) == next {
                break;
            }
        }
        for (venue, cap) in venues {
            let taken = self.taken.entry((venue, wave)).or_default();
            *taken += 1;
            if *taken >= cap {
                self.skips.insert((venue, wave), wave + 1);
            }
        }
        wave
    }

    fn first_free(&mut self, venue: Venue, mut wave: u32) -> u32 {
        while let Some(&next) = self.skips.get(&(venue, wave)) {
            let further = self.skips.get(&(venue, next)).copied().unwrap_or(next);
            self.skips.insert((venue, wave), further);
            wave = further;
        }
        wave
    }
}
