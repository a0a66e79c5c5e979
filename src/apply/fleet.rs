//! A fleet at any moment of a run, with what is in doubt: a step that has begun may or may not have had its effect.

use std::collections::{BTreeMap, BTreeSet};

use plan_models::{Number, Verb, parse_quantity};
use serde::{Deserialize, Serialize};

use super::snapshot::{Json, Snapshot, replica_name};
use super::work::{Mode, Task};
use crate::previous::{Map, RoleRecord};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Fleet {
    pub roles: Map<Deployed>,
    /// The machines that may be prepared, and whether that is certain.
    pub prepared: BTreeMap<String, bool>,
    pub in_maintenance: BTreeSet<String>,
    /// What the last result said of machines, and the config of all but replicas.
    pub machines: Map<Json>,
    pub config: Map<Json>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Deployed {
    /// The forms in which the role runs, oldest first; at least one.
    pub versions: Vec<RoleRecord>,
    /// The copies of each replica. Of two that serve, the later is the one to keep.
    pub replicas: Vec<Vec<Copy>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Copy {
    pub machine: String,
    pub state: State,
    pub version: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<Json>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum State {
    Serving,
    Starting,
    Stopping,
    Updating,
    /// A live move to here has begun.
    Arriving,
    /// Nothing runs, but this is where the replica belongs. It is then the only copy.
    Absent,
}

pub(super) fn is_same_version(a: &RoleRecord, b: &RoleRecord) -> bool {
    a.needs == b.needs && a.config_fingerprint == b.config_fingerprint
}

/// A model knows one form for each running role. Several count as one that needs the most of each resource and that
/// no spec describes, so that no replica is thought smaller than it is, or up to date when it is not.
pub(super) fn blend(records: &[&RoleRecord]) -> Option<RoleRecord> {
    let (&latest, others) = records.split_last()?;
    let mut blend = latest.clone();
    let amount = |text: &str| parse_quantity(text).unwrap_or(Number::ZERO);
    for (resource, need) in others.iter().flat_map(|record| &record.needs) {
        if blend.needs.get(resource).is_none_or(|most| amount(most) < amount(need)) {
            blend.needs.insert(resource.clone(), need.clone());
        }
    }
    if !others.is_empty() {
        blend.config_fingerprint = Some(format!("{:x}", u64::MAX));
    }
    Some(blend)
}

impl Deployed {
    pub fn new(record: RoleRecord) -> Self {
        Self { versions: vec![record], replicas: Vec::new() }
    }

    pub fn copies(&mut self, index: usize) -> &mut Vec<Copy> {
        if self.replicas.len() <= index {
            self.replicas.resize_with(index + 1, Vec::new);
        }
        &mut self.replicas[index]
    }

    fn version_of(&mut self, record: &RoleRecord) -> usize {
        self.versions.iter().position(|known| is_same_version(known, record)).unwrap_or_else(|| {
            self.versions.push(record.clone());
            self.versions.len() - 1
        })
    }
}

impl From<&Snapshot> for Fleet {
    fn from(snapshot: &Snapshot) -> Self {
        let mut fleet =
            Self { machines: snapshot.machines.clone(), config: snapshot.config.clone(), ..Self::default() };
        for (role, record) in &snapshot.roles {
            let mut deployed = Deployed::new(record.clone());
            for (index, machine) in snapshot.placement.get(role).into_iter().flatten().enumerate() {
                let config = fleet.config.swap_remove(&replica_name(role, index + 1));
                let Some(machine) = machine.clone() else { continue };
                fleet.prepared.insert(machine.clone(), true);
                deployed.copies(index).push(Copy { machine, state: State::Serving, version: 0, config });
            }
            fleet.roles.insert(role.clone(), deployed);
        }
        fleet
    }
}

impl Fleet {
    pub fn copies(&self, task: &Task) -> &[Copy] {
        let find = |(role, number): &(String, u32)| self.roles.get(role)?.replicas.get(number.checked_sub(1)? as usize);
        task.replica.as_ref().and_then(find).map_or(&[], Vec::as_slice)
    }

    /// The copy that `task` is about.
    pub fn copy(&self, task: &Task) -> Option<&Copy> {
        self.copies(task).iter().find(|copy| copy.machine == task.machine)
    }

    /// Whether the task's replica runs on its machine as `target` describes it.
    pub fn is_up_to_date(&self, task: &Task, target: &Snapshot) -> bool {
        let (Some((role, number)), Some(copy)) = (&task.replica, self.copy(task)) else { return false };
        let wanted = target.config.get(&replica_name(role, *number as usize)).map(|config| config.get());
        let (running, record) = (self.roles[role].versions.get(copy.version), target.roles.get(role));
        running.zip(record).is_some_and(|(running, record)| is_same_version(running, record))
            && copy.config.as_ref().map(|config| config.get()) == wanted
    }

    /// The task may have had all, some or none of its effect.
    pub fn doubt(&mut self, task: &Task, target: &Snapshot) {
        let machine = || task.machine.clone();
        match task.action {
            Verb::Ready | Verb::Observe => {}
            Verb::Prepare | Verb::Release => drop(self.prepared.insert(machine(), false)),
            Verb::Maintain => drop(self.in_maintenance.insert(machine())),
            Verb::Start => self.mark(task, State::Starting, target),
            Verb::Move => self.mark(task, State::Arriving, target),
            Verb::Stop => self.mark(task, State::Stopping, target),
            Verb::Update if task.reload => self.blur(task, target).unwrap_or_default(),
            Verb::Update => self.mark(task, State::Updating, target),
        }
    }

    pub fn end(&mut self, task: &Task, target: &Snapshot) {
        match task.action {
            Verb::Prepare => drop(self.prepared.insert(task.machine.clone(), true)),
            Verb::Release => drop(self.prepared.remove(&task.machine)),
            Verb::Maintain => drop(self.in_maintenance.remove(&task.machine)),
            Verb::Start | Verb::Move | Verb::Update => self.mark(task, State::Serving, target),
            Verb::Stop => self.mark(task, State::Absent, target),
            Verb::Ready | Verb::Observe => {}
        }
    }

    /// A copy that is being reloaded serves on, in its old form or its new.
    fn blur(&mut self, task: &Task, target: &Snapshot) -> Option<()> {
        let ((role, number), old) = (task.replica.as_ref()?, self.copy(task)?.version);
        let deployed = self.roles.get_mut(role)?;
        let version = deployed.version_of(&blend(&[deployed.versions.get(old)?, target.roles.get(role)?])?);
        deployed.copies(*number as usize - 1).iter_mut().find(|copy| copy.machine == task.machine)?.version = version;
        Some(())
    }

    /// Puts the copy that `task` is about into `state`.
    fn mark(&mut self, task: &Task, state: State, target: &Snapshot) {
        let Some((role, number @ 1..)) = &task.replica else { return };
        let (index, record) = (*number as usize - 1, target.roles.get(role));
        if let Some(record) = record.filter(|_| !self.roles.contains_key(role)) {
            self.roles.insert(role.clone(), Deployed::new(record.clone()));
        }
        let Some(deployed) = self.roles.get_mut(role) else { return };
        let copies = deployed.copies(index);
        let existing = copies.iter().position(|copy| copy.machine == task.machine).map(|at| copies.remove(at));
        copies.retain(|copy| copy.state != State::Absent);
        if state == State::Serving {
            copies.retain(|copy| Some(&copy.machine) != task.from.as_ref());
        }
        let belongs_here = copies.is_empty() && target.machine_of(role, index) == Some(&task.machine);
        if state == State::Absent && !belongs_here {
            return;
        }
        let takes_new_form = task.mode != Mode::Await
            && matches!((task.action, state), (Verb::Start, _) | (Verb::Update, State::Serving));
        // A replica that is to retire keeps its form on the way.
        let form = existing.clone().filter(|_| !takes_new_form).or_else(|| {
            let version = deployed.version_of(record.filter(|_| target.machine_of(role, index).is_some())?);
            let config = target.config.get(&replica_name(role, index + 1)).cloned();
            Some(Copy { machine: String::new(), state, version, config })
        });
        let copies = deployed.copies(index);
        let form = form.or(existing).or_else(|| copies.last().cloned());
        let (version, config) = form.map_or((0, None), |copy| (copy.version, copy.config));
        copies.push(Copy { machine: task.machine.clone(), state, version, config });
    }

    /// What ran on a machine that is down is gone, except that a replica which may never move is lost with it.
    pub fn forget(&mut self, down: &BTreeSet<String>) {
        for deployed in self.roles.values_mut() {
            let is_pinned = deployed.versions.last().is_some_and(|record| record.r#move == "never");
            for copies in &mut deployed.replicas {
                copies.retain_mut(|copy| {
                    let is_lost = is_pinned && matches!(copy.state, State::Serving | State::Updating);
                    if down.contains(&copy.machine) && is_lost {
                        copy.state = State::Serving;
                    }
                    is_lost || !down.contains(&copy.machine)
                });
            }
        }
        self.prepared.retain(|machine, _| !down.contains(machine));
        self.in_maintenance.retain(|machine| !down.contains(machine));
    }
}
