//! Searches every state of a small deployment, those with the fewest detours and stops first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;

use plan_models::{MachineId, MoveMethod};
use rustc_hash::FxHashMap;

use super::fleet::Fleet;
use super::transfer::{Phase, Transfer};

/// More replicas than this have too many states to try.
pub(super) const MOST_ACTORS: usize = 14;

/// One arrival is the way there, and one a detour.
const MOST_ARRIVALS: u8 = 2;

/// What a transfer costs. To stop early is worse than a detour, unless the replica stops on every move anyway.
const TRANSFER: u32 = 2;
const EARLY_STOP: u32 = 3;
const EARLY_RESTART: u32 = 1;

/// One replica, in one state.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Actor {
    /// Its way from here to the placement that the search set out for.
    pub rest: Transfer,
    arrivals: u8,
}

pub(super) enum Found {
    Sequence(Vec<Transfer>),
    /// No state that can be reached is a goal.
    Nothing,
    OutOfEffort,
}

/// Where the search may end.
pub(super) enum Goal<'a> {
    /// Where each transfer leads.
    Target,
    /// In any settled state that passes this test.
    Any(&'a mut dyn FnMut(&[Actor]) -> bool),
}

struct Node {
    actors: Vec<Actor>,
    cost: u32,
    /// The node before, and the transfer from there.
    parent: Option<(usize, Transfer)>,
}

struct Search<'f, 'm> {
    fleet: &'f mut Fleet<'m>,
    guided: bool,
    nodes: Vec<Node>,
    cheapest: FxHashMap<Vec<Actor>, u32>,
    queue: BinaryHeap<Reverse<(u32, u32, usize)>>,
}

/// Only the replicas of `jobs` act. `effort` counts the transfers that may be tried.
pub(super) fn search(fleet: &mut Fleet, jobs: &[Transfer], mut goal: Goal, mut effort: usize) -> Found {
    let tries = jobs.len() * (fleet.model.machines.len() + 1);
    let guided = matches!(goal, Goal::Target);
    let mut search =
        Search { fleet, guided, nodes: Vec::new(), cheapest: FxHashMap::default(), queue: BinaryHeap::new() };
    search.offer(Node {
        actors: jobs.iter().map(|&rest| Actor { rest, arrivals: 0 }).collect(),
        cost: 0,
        parent: None,
    });
    while let Some(Reverse((_, _, node))) = search.queue.pop() {
        let actors = &search.nodes[node].actors;
        let arrived = match &mut goal {
            Goal::Target => actors.iter().all(|actor| actor.rest.is_idle()),
            Goal::Any(accepts) => actors.iter().all(Actor::is_settled) && accepts(actors),
        };
        let path = search.path(node);
        if arrived {
            return Found::Sequence(path);
        }
        let Some(left) = effort.checked_sub(tries) else { return Found::OutOfEffort };
        effort = left;
        path.iter().for_each(|transfer| search.fleet.apply(transfer));
        (0..jobs.len()).for_each(|actor| search.expand(node, actor));
        path.iter().for_each(|transfer| search.fleet.undo(transfer));
    }
    Found::Nothing
}

impl Actor {
    fn is_settled(&self) -> bool {
        match self.rest.phase {
            Phase::Steady => self.rest.from.is_some(),
            Phase::Launching => false,
            Phase::Retiring => self.rest.from.is_none(),
        }
    }
}

impl Search<'_, '_> {
    fn path(&self, node: usize) -> Vec<Transfer> {
        let links = std::iter::successors(self.nodes[node].parent, |&(parent, _)| self.nodes[parent].parent);
        let mut path: Vec<_> = links.map(|(_, transfer)| transfer).collect();
        path.reverse();
        path
    }

    fn offer(&mut self, node: Node) {
        match self.cheapest.entry(node.actors.clone()) {
            Entry::Occupied(known) if *known.get() <= node.cost => return,
            entry => *entry.or_default() = node.cost,
        }
        let unfinished = |actor: &&Actor| if self.guided { !actor.rest.is_idle() } else { !actor.is_settled() };
        let ahead = TRANSFER * node.actors.iter().filter(unfinished).count() as u32;
        self.queue.push(Reverse((node.cost + ahead, ahead, self.nodes.len())));
        self.nodes.push(node);
    }

    fn expand(&mut self, node: usize, position: usize) {
        let actor = self.nodes[node].actors[position];
        let places = self.fleet.model.machines.ids().map(Some).chain([None]);
        for place in places {
            if self.may_go(actor, place) {
                let transfer = actor.rest.with_target(place);
                let mut actors = self.nodes[node].actors.clone();
                let arrivals = actor.arrivals + u8::from(place.is_some() && place != transfer.from);
                actors[position] = Actor { rest: actor.rest.rest_from(place), arrivals };
                let cost = self.nodes[node].cost + self.cost(&transfer);
                self.offer(Node { actors, cost, parent: Some((node, transfer)) });
            }
        }
    }

    fn may_go(&mut self, Actor { rest, arrivals }: Actor, place: Option<MachineId>) -> bool {
        let retiring = rest.phase == Phase::Retiring;
        let pinned = self.fleet.is_pinned(rest.replica.role) && rest.from.is_some();
        let allowed = match place {
            None => rest.from.is_some() && (retiring || !pinned && arrivals < MOST_ARRIVALS),
            _ if place == rest.from => rest.phase == Phase::Launching,
            Some(machine) => {
                let last = arrivals + 1 == MOST_ARRIVALS;
                let strays = self.guided && last && place != rest.to && !retiring;
                let gone = retiring && rest.from.is_none();
                return arrivals < MOST_ARRIVALS && !(pinned || strays || gone) && self.fleet.can_go(rest, machine);
            }
        };
        allowed && self.fleet.obstacle(&rest.with_target(place)).is_none()
    }

    fn cost(&self, transfer: &Transfer) -> u32 {
        match self.fleet.model.roles[transfer.replica.role].move_method {
            _ if transfer.to.is_some() || transfer.phase == Phase::Retiring => TRANSFER,
            MoveMethod::Restart => EARLY_RESTART,
            _ => EARLY_STOP,
        }
    }
}
