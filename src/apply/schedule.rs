//! Which task may begin next: each as soon as its own predecessors are done, within the caps.

use std::collections::{BTreeSet, VecDeque};

use plan_models::Verb;
use rustc_hash::FxHashMap;

use super::work::Task;

#[derive(Default)]
struct Host {
    running: u32,
    /// Tasks that are ready but for this machine's cap.
    queue: VecDeque<usize>,
}

pub(super) struct Schedule<'a> {
    tasks: &'a [Task],
    followers: Vec<Vec<usize>>,
    waiting: Vec<usize>,
    /// Earlier tasks go first, since the waves put the longest chains there.
    ready: BTreeSet<usize>,
    /// The tasks before this position are in stages that have opened.
    opened: usize,
    done: usize,
    hosts: FxHashMap<&'a str, Host>,
    per_machine: u32,
}

impl<'a> Schedule<'a> {
    pub fn new(tasks: &'a [Task], per_machine: Option<u32>) -> Self {
        let mut followers = vec![Vec::new(); tasks.len()];
        for (position, task) in tasks.iter().enumerate() {
            task.after.iter().for_each(|&before| followers[before].push(position));
        }
        let waiting = tasks.iter().map(|task| task.after.len()).collect();
        let (ready, opened, done, hosts) = Default::default();
        let per_machine = per_machine.unwrap_or(u32::MAX);
        let mut schedule = Self { tasks, followers, waiting, ready, opened, done, hosts, per_machine };
        schedule.open_stage();
        schedule
    }

    pub fn done(&self) -> usize {
        self.done
    }

    fn open_stage(&mut self) {
        let length = self.tasks[self.opened..].chunk_by(|a, b| a.stage == b.stage).next().map_or(0, <[_]>::len);
        self.ready.extend((self.opened..self.opened + length).filter(|&task| self.waiting[task] == 0));
        self.opened += length;
    }

    /// While `winding_down`, only a replica that has been stopped in order to move is started again.
    pub fn next(&mut self, winding_down: bool) -> Option<usize> {
        while let Some(position) = self.ready.pop_first() {
            let task = &self.tasks[position];
            let is_full = |machine: &&str| self.hosts.get(machine).is_some_and(|it| it.running >= self.per_machine);
            if winding_down && !self.restores_service(task) {
                self.wake(task);
            } else if let Some(machine) = task.machines().find(is_full) {
                self.hosts.entry(machine).or_default().queue.push_back(position);
                self.wake(task);
            } else {
                task.machines().for_each(|machine| self.hosts.entry(machine).or_default().running += 1);
                return Some(position);
            }
        }
        None
    }

    fn restores_service(&self, task: &Task) -> bool {
        let mut before = task.after.iter().map(|&before| &self.tasks[before]);
        task.action == Verb::Start && before.any(|it| it.action == Verb::Stop && it.replica == task.replica)
    }

    /// Offers the free places on the task's machines to those that queue there.
    fn wake(&mut self, task: &'a Task) {
        for machine in task.machines() {
            let host = self.hosts.get_mut(machine).filter(|host| host.running < self.per_machine);
            self.ready.extend(host.and_then(|host| host.queue.pop_front()));
        }
    }

    pub fn end(&mut self, position: usize, succeeded: bool) {
        let task = &self.tasks[position];
        task.machines().for_each(|machine| self.hosts.entry(machine).or_default().running -= 1);
        self.wake(task);
        if !succeeded {
            return;
        }
        for follower in std::mem::take(&mut self.followers[position]) {
            self.waiting[follower] -= 1;
            self.ready.extend((self.waiting[follower] == 0 && follower < self.opened).then_some(follower));
        }
        self.done += 1;
        if self.done == self.opened {
            self.open_stage();
        }
    }
}
