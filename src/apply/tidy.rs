//! Brings a fleet that a run left half way back to rest, with one copy of each replica at most, so that a new plan
//! can start from it. No copy that serves is stopped unless another does.

use plan_models::Verb;

use super::fleet::{Copy, Deployed, Fleet, State, blend};
use super::snapshot::{Places, Snapshot, replica_name};
use super::work::{Mode, Stage, Task};

pub(super) struct Tidying {
    pub tasks: Vec<Task>,
    /// Each replica is where it runs afterwards or, if it does not run, where it did.
    pub homes: Snapshot,
    pub running: Places,
}

pub(super) fn tidy(fleet: &Fleet) -> Tidying {
    let maintain = |machine: &String| Task::new(Stage::Tidy, Verb::Maintain, None, machine);
    let mut tidying = Tidying {
        tasks: fleet.in_maintenance.iter().map(maintain).collect(),
        homes: Snapshot { config: fleet.config.clone(), machines: fleet.machines.clone(), ..Snapshot::default() },
        running: Places::default(),
    };
    fleet.roles.iter().for_each(|(role, deployed)| tidying.role(role, deployed));
    tidying
}

impl Tidying {
    fn role(&mut self, role: &str, deployed: &Deployed) {
        let Some(last) = deployed.replicas.iter().rposition(|copies| !copies.is_empty()) else { return };
        let (mut homes, mut running, mut versions) = (Vec::new(), Vec::new(), Vec::new());
        for (number, copies) in (1..).zip(&deployed.replicas[..=last]) {
            let kept = self.replica((role, number), copies);
            let home = kept.or(copies.last());
            homes.push(home.map(|copy| copy.machine.clone()));
            running.push(kept.map(|copy| copy.machine.clone()));
            versions.extend(kept.map(|copy| copy.version));
            let config = home.and_then(|copy| copy.config.clone());
            self.homes.config.extend(config.map(|config| (replica_name(role, number as usize), config)));
        }
        versions.sort_unstable();
        versions.dedup();
        let records: Vec<_> = versions.iter().filter_map(|&version| deployed.versions.get(version)).collect();
        self.homes.roles.extend(blend(&records).or(deployed.versions.last().cloned()).map(|it| (role.into(), it)));
        self.homes.placement.insert(role.into(), homes);
        self.running.insert(role.into(), running);
    }

    /// Returns the copy that serves afterwards.
    fn replica<'a>(&mut self, (role, number): (&str, u32), copies: &'a [Copy]) -> Option<&'a Copy> {
        let task = |verb, copy: &Copy| Task::new(Stage::Tidy, verb, Some((role.into(), number)), &copy.machine);
        let serving = copies.iter().rfind(|copy| copy.state == State::Serving);
        if let Some((from, to)) = serving.zip(copies.iter().find(|copy| copy.state == State::Arriving)) {
            self.tasks.push(Task { from: Some(from.machine.clone()), ..task(Verb::Move, to) });
            return Some(to);
        }
        let is_spare = |copy: &&Copy| copy.state != State::Absent && serving.is_none_or(|it| !std::ptr::eq(it, *copy));
        let mut after = Vec::new();
        // Any time may have passed, so a copy that serves makes way only for one that is still ready.
        if let Some(kept) = serving.filter(|_| copies.iter().filter(is_spare).any(|it| it.state == State::Serving)) {
            after.push(self.tasks.len());
            self.tasks.push(Task { mode: Mode::Await, ..task(Verb::Start, kept) });
        }
        let stop = |copy| Task { after: after.clone(), ..task(Verb::Stop, copy) };
        self.tasks.extend(copies.iter().filter(is_spare).map(stop));
        serving
    }
}
