//! Gets a stalled sequence going again.
//!
//! From a blocked job it follows who waits for whom, until it meets a job that can run or closes a cycle. A cycle is
//! broken by one replica that steps aside: to another machine if it can, or else out of service.

use plan_models::{MachineId, MoveMethod, Replica};
use rustc_hash::FxHashMap;

use super::detour::Detours;
use super::sequence::Sequencer;
use super::stock::{Obstacle, StockId};

/// How many of the jobs that could clear an obstacle are considered.
const HOLDERS_CONSIDERED: usize = 24;

/// Each sweep costs time in the number of jobs, and all but the first few rarely achieve anything.
const MOST_SWEEPS: usize = 32;

/// A job that will give `amount` to some stock, as long as it is still at `place`.
#[derive(Clone, Copy)]
struct Holder {
    job: usize,
    place: Option<MachineId>,
    amount: i64,
}

#[derive(Clone, Copy, Default)]
struct Marks {
    /// The last walk that met the job, and how far along.
    visit: (u32, usize),
    /// These two hold for one sweep.
    hopeless: bool,
    no_detour: bool,
    detoured: bool,
}

/// A blocked job on a walk, and those that it waits for.
struct Link {
    job: usize,
    obstacle: Obstacle,
    holders: Vec<Holder>,
}

pub(super) struct Breaker<'s, 'f, 'm> {
    sequencer: &'s mut Sequencer<'f, 'm>,
    detours: Detours,
    holders: FxHashMap<StockId, Vec<Holder>>,
    marks: Vec<Marks>,
    walks: u32,
    /// The jobs of earlier walks. Going on from the last one avoids walking a long chain again and again.
    trail: Vec<usize>,
    stuck: Vec<Replica>,
}

impl<'s, 'f, 'm> Breaker<'s, 'f, 'm> {
    pub fn new(sequencer: &'s mut Sequencer<'f, 'm>) -> Self {
        let (detours, marks) = (Detours::new(sequencer), vec![Marks::default(); sequencer.jobs.len()]);
        let holders = FxHashMap::default();
        let mut breaker = Self { sequencer, detours, holders, marks, walks: 0, trail: Vec::new(), stuck: Vec::new() };
        (0..breaker.marks.len()).for_each(|job| breaker.register(job));
        breaker
    }

    /// Does every job that is not held back, or returns the replicas that block each other.
    pub fn run(mut self) -> Vec<Replica> {
        for _ in 0..MOST_SWEEPS {
            let before = self.sequencer.sequence.len();
            self.sweep();
            if self.stuck.is_empty() || self.sequencer.sequence.len() == before {
                break;
            }
        }
        self.stuck.sort_unstable();
        self.stuck.dedup();
        self.stuck
    }

    fn sweep(&mut self) {
        self.stuck.clear();
        self.marks.iter_mut().for_each(|marks| (marks.hopeless, marks.no_detour) = (false, false));
        self.trail = (0..self.marks.len()).rev().filter(|&job| !self.sequencer.jobs[job].held_back).collect();
        while let Some(job) = self.trail.pop() {
            if self.sequencer.is_pending(job) && !self.marks[job].hopeless {
                self.unblock(job);
            }
        }
    }

    fn register(&mut self, job: usize) {
        let rest = self.sequencer.jobs[job].rest;
        if rest.is_idle() {
            return;
        }
        self.sequencer.fleet.weigh(&rest);
        let effects = &self.sequencer.fleet.effects;
        let borrowed = |stock| effects.takes.iter().any(|claim| claim.stock == stock && claim.amount > 0);
        for (stock, amount) in effects.gives().filter(|&(stock, _)| !borrowed(stock)) {
            self.holders.entry(stock).or_default().push(Holder { job, place: rest.from, amount });
        }
    }

    fn holders(&mut self, obstacle: Obstacle) -> Vec<Holder> {
        let mut found = Vec::new();
        for stock in obstacle.stocks() {
            let Some(all) = self.holders.get_mut(&stock) else { continue };
            let mut position = 0;
            while position < all.len().min(HOLDERS_CONSIDERED) {
                let holder = all[position];
                if self.sequencer.is_pending(holder.job) && self.sequencer.jobs[holder.job].rest.from == holder.place {
                    found.push(holder);
                    position += 1;
                } else {
                    all.swap_remove(position);
                }
            }
        }
        found
    }

    /// Makes one transfer that brings `start` nearer to running, or marks all that it waits for as hopeless.
    fn unblock(&mut self, start: usize) {
        let mut path = Vec::new();
        let moved = match self.walk(start, &mut path) {
            None => true,
            Some(knot) => {
                let moved = self.step_aside(&path[knot..]) || self.step_aside(&path[..knot]);
                let jobs = &self.sequencer.jobs;
                let follows_other = path[knot].holders.iter().any(|holder| self.marks[holder.job].hopeless);
                if !moved && (!follows_other || self.stuck.is_empty()) {
                    let blockers = path[knot..].iter().flat_map(|link| &link.holders).map(|holder| holder.job);
                    self.stuck.extend(blockers.chain([path[knot].job]).map(|job| jobs[job].rest.replica));
                }
                moved
            }
        };
        for link in path {
            self.marks[link.job].hopeless = !moved;
            self.trail.push(link.job);
        }
    }

    /// Runs the first job on the way that can run. If there is none, returns where on the path the cycle or the
    /// dead end begins.
    fn walk(&mut self, mut job: usize, path: &mut Vec<Link>) -> Option<usize> {
        self.walks += 1;
        loop {
            let rest = self.sequencer.jobs[job].rest;
            let Some(obstacle) = self.sequencer.fleet.obstacle(&rest) else {
                self.sequencer.force(job, rest);
                return None;
            };
            self.marks[job].visit = (self.walks, path.len());
            let holders = self.holders(obstacle);
            let next = self.most_promising(&holders);
            path.push(Link { job, obstacle, holders });
            match next {
                None => return Some(path.len() - 1),
                Some(next) if self.marks[next].visit.0 == self.walks => return Some(self.marks[next].visit.1),
                Some(next) => job = next,
            }
        }
    }

    /// A job that was only held back may clear the obstacle at no cost. Failing that, short cycles are found sooner.
    fn most_promising(&mut self, holders: &[Holder]) -> Option<usize> {
        let Sequencer { fleet, jobs, .. } = &mut *self.sequencer;
        holders.iter().map(|holder| holder.job).filter(|&job| !self.marks[job].hopeless).min_by_key(|&job| {
            let (held_back, visited) = (jobs[job].held_back, self.marks[job].visit.0 == self.walks);
            let runs = held_back && fleet.obstacle(&jobs[job].rest).is_none();
            (!runs, !held_back || visited, !visited)
        })
    }

    /// Tries the gentlest ways first: a detour that is enough on its own and costs no service, any detour, a stop.
    fn step_aside(&mut self, links: &[Link]) -> bool {
        let fleet = &self.sequencer.fleet;
        let mut candidates = Vec::new();
        for link in links {
            let short = link.obstacle.level - fleet.levels.get(link.obstacle.stock);
            for holder in &link.holders {
                let rest = self.sequencer.jobs[holder.job].rest;
                if rest.from.is_some() && rest.to.is_some() && !fleet.is_pinned(rest.replica.role) {
                    let restarts = fleet.model.roles[rest.replica.role].move_method == MoveMethod::Restart;
                    candidates.push(((holder.amount < short, restarts), holder.job, Some(link.obstacle)));
                }
            }
            let rest = self.sequencer.jobs[link.job].rest;
            if link.holders.is_empty() && rest.is_update() && !fleet.is_pinned(rest.replica.role) {
                candidates.push(((false, false), link.job, None));
            }
        }
        candidates.sort_by_key(|&(rank, ..)| rank);
        candidates.iter().any(|&(_, job, obstacle)| self.detour(job, obstacle))
            || candidates.iter().any(|&(_, job, obstacle)| self.go(job, None, obstacle))
    }

    fn detour(&mut self, job: usize, obstacle: Option<Obstacle>) -> bool {
        if self.marks[job].detoured || self.marks[job].no_detour {
            return false;
        }
        let rest = self.sequencer.jobs[job].rest;
        let machine = self.detours.find(self.sequencer, rest, obstacle);
        let moved = machine.is_some() && self.go(job, machine, obstacle);
        (self.marks[job].detoured, self.marks[job].no_detour) = (moved, true);
        moved
    }

    /// Sends the job's replica to `place` for the time being, if that is safe and does something about `obstacle`.
    fn go(&mut self, job: usize, place: Option<MachineId>, obstacle: Option<Obstacle>) -> bool {
        let transfer = self.sequencer.jobs[job].rest.with_target(place);
        let fleet = &mut self.sequencer.fleet;
        if fleet.obstacle(&transfer).is_some() || !obstacle.is_none_or(|obstacle| obstacle.is_eased_by(&fleet.effects))
        {
            return false;
        }
        self.sequencer.force(job, transfer);
        self.register(job);
        self.trail.push(job);
        true
    }
}
