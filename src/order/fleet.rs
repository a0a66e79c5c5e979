//! The fleet on its way: which stocks it has, and what each transfer does to them.

use plan_models::{MachineId, MachineSet, Model, MoveMethod, Placement, RoleId, RuleKind, Table};
use rustc_hash::FxHashMap;

use super::floors::floors;
use super::limits::Limits;
use super::stock::{Cause, Effects, Levels, Obstacle, StockId, Terms};
use super::transfer::{Phase, Transfer};

/// The stocks of a role that do not depend on where its replicas are.
#[derive(Clone, Default)]
struct RoleStocks<'m> {
    wheres: Vec<&'m MachineSet>,
    /// For each `min_available` over the role, how many replicas can be spared.
    spares: Vec<StockId>,
    /// The group that the role's own `after` names.
    follows: Option<Group>,
    /// The groups that hold the role.
    leads: Vec<Group>,
}

/// The roles that one `after` names. Each stock is in debt by the replicas that are still to do so.
#[derive(Clone, Copy)]
struct Group {
    launched: StockId,
    followers_retired: StockId,
}

pub(super) struct Fleet<'m> {
    pub model: &'m Model,
    pub levels: Levels,
    /// Those of the transfer that was last [weighed](Self::weigh).
    pub effects: Effects,
    /// Whether the machine hosts a replica before the first step.
    pub in_use: Table<MachineId, bool>,
    open: Table<MachineId, bool>,
    roles: Table<RoleId, RoleStocks<'m>>,
    /// One for each of the model's floors.
    spares: Vec<StockId>,
    limits: Limits<'m>,
}

impl<'m> Fleet<'m> {
    pub fn new(model: &'m Model) -> Self {
        let mut fleet = Self {
            model,
            levels: Levels::default(),
            effects: Effects::default(),
            in_use: vec![false; model.machines.len()].into(),
            open: Table::default(),
            roles: vec![RoleStocks::default(); model.roles.len()].into(),
            spares: Vec::new(),
            limits: Limits::new(model),
        };
        fleet.add_machines();
        fleet.add_roles();
        for (replica, machine) in model.running() {
            fleet.in_use[machine] = true;
            fleet.weigh(&Transfer { replica, from: Some(machine), to: None, phase: Phase::Retiring });
            let held = fleet.effects.frees.iter().copied();
            for (stock, amount) in held {
                if fleet.levels.cause(stock) != Cause::After {
                    fleet.levels.shift(stock, -amount);
                }
            }
        }
        fleet.levels.mark();
        fleet
    }

    /// The stocks of room come first, so that [`room`](Self::room) can compute their ids.
    fn add_machines(&mut self) {
        for (id, machine) in self.model.machines.entries() {
            let mut fits = true;
            for (usable, overhead) in self.model.pool_of(id).usable.iter().zip(self.model.overhead(id)) {
                self.levels.add(Cause::Room, usable - overhead);
                fits &= overhead <= *usable;
            }
            self.open.push(fits && !(machine.down || machine.drain || machine.cordon));
        }
    }

    fn add_roles(&mut self) {
        let model = self.model;
        for rule in model.rules.iter().filter(|rule| rule.weight.is_none()) {
            if let RuleKind::Where(machines) = &rule.kind {
                rule.roles.iter().for_each(|role| self.roles[role].wheres.push(machines));
            }
        }
        for floor in floors(model) {
            let spare = self.levels.add(Cause::Availability, 0);
            floor.roles().iter().for_each(|&role| self.roles[role].spares.push(spare));
            self.spares.push(spare);
        }
        let mut groups = FxHashMap::default();
        for (id, role) in model.roles.entries().filter(|(_, role)| role.after.iter().len() > 0) {
            let group = *groups.entry(role.after.0.as_ptr()).or_insert_with(|| {
                let [launched, followers_retired] = [0, 0].map(|level| self.levels.add(Cause::After, level));
                let group = Group { launched, followers_retired };
                role.after.iter().for_each(|leader| self.roles[leader].leads.push(group));
                group
            });
            self.roles[id].follows = Some(group);
        }
    }

    /// Goes back to before the first step, and returns what has to be done on the way to `placement`.
    pub fn set_out(&mut self, placement: &Placement) -> Vec<Transfer> {
        self.levels.rewind();
        for (floor, &spare) in floors(self.model).zip(&self.spares) {
            self.levels.shift(spare, floor.spare(self.model, placement).into());
        }
        let jobs: Vec<_> = Transfer::direct(self.model, placement).filter(|job| !job.is_idle()).collect();
        for job in &jobs {
            let stocks = &self.roles[job.replica.role];
            match job.phase {
                Phase::Steady => {}
                Phase::Launching => stocks.leads.iter().for_each(|group| self.levels.shift(group.launched, -1)),
                Phase::Retiring => {
                    stocks.follows.iter().for_each(|group| self.levels.shift(group.followers_retired, -1))
                }
            }
        }
        jobs
    }

    pub fn room(&self, machine: MachineId, resource: usize) -> StockId {
        StockId((machine.index() * self.model.resources.len() + resource) as u32)
    }

    pub fn spares(&self, role: RoleId) -> &[StockId] {
        &self.roles[role].spares
    }

    /// Whether the machine ever takes a new copy of the role.
    pub fn admits(&self, role: RoleId, machine: MachineId) -> bool {
        self.open[machine] && self.suits(role, machine)
    }

    /// Whether the role's rules and the machine's `only` allow the one on the other.
    pub fn suits(&self, role: RoleId, machine: MachineId) -> bool {
        self.roles[role].wheres.iter().all(|machines| machines.contains(machine))
            && self.model.pool_of(machine).only.as_ref().is_none_or(|only| only.contains(role))
            && self.limits.can_count(role, machine)
    }

    pub fn is_pinned(&self, role: RoleId) -> bool {
        self.model.roles[role].move_method == MoveMethod::Never
    }

    /// In a domain that already breaks a limit with `beside`, one more of those roles makes nothing worse. The stocks
    /// refuse it all the same, so there a dead end proves nothing.
    pub fn is_overcautious(&self) -> bool {
        self.limits.broken_beside(&self.levels)
    }

    /// Whether the replica could go to `machine` now. Most machines are turned down without weighing the transfer.
    pub fn can_go(&mut self, transfer: Transfer, machine: MachineId) -> bool {
        let role = transfer.replica.role;
        let mut needs = self.arriving_needs(&transfer).iter().enumerate();
        transfer.from != Some(machine)
            && needs.all(|(resource, &need)| need == 0 || self.levels.get(self.room(machine, resource)) >= need)
            && self.admits(role, machine)
            && self.obstacle(&transfer.with_target(Some(machine))).is_none()
    }

    pub fn obstacle(&mut self, transfer: &Transfer) -> Option<Obstacle> {
        self.weigh(transfer);
        self.levels.obstacle(&self.effects)
    }

    pub fn apply(&mut self, transfer: &Transfer) {
        self.weigh(transfer);
        self.levels.apply(&self.effects);
    }

    pub fn undo(&mut self, transfer: &Transfer) {
        self.weigh(transfer);
        self.levels.undo(&self.effects);
    }

    /// Works out the [`effects`](Self::effects) of a transfer.
    pub fn weigh(&mut self, transfer: &Transfer) {
        self.effects.clear();
        self.weigh_order(transfer);
        self.weigh_service(transfer);
        self.weigh_room(transfer);
        if !transfer.is_update() {
            self.limits.add_effects(transfer, &mut self.levels, &mut self.effects);
        }
    }

    fn weigh_order(&mut self, transfer: &Transfer) {
        let (RoleStocks { follows, leads, .. }, effects) = (&self.roles[transfer.replica.role], &mut self.effects);
        let live = self.model.roles[transfer.replica.role].move_method == MoveMethod::Live;
        match (transfer.phase, transfer.to) {
            (Phase::Launching, Some(_)) => {
                follows.iter().for_each(|group| effects.claim(group.launched, 0, Terms::Covered));
                effects.provides.extend(leads.iter().map(|group| (group.launched, 1)));
            }
            (Phase::Retiring, to) if to.is_none() || !live => {
                leads.iter().for_each(|group| effects.claim(group.followers_retired, 0, Terms::Covered));
                effects.frees.extend(follows.filter(|_| to.is_none()).map(|group| (group.followers_retired, 1)));
            }
            _ => {}
        }
    }

    fn weigh_service(&mut self, transfer: &Transfer) {
        let interrupts = transfer.interrupts(self.model);
        for &spare in &self.roles[transfer.replica.role].spares {
            if interrupts {
                self.effects.claim(spare, 1, Terms::Covered);
            }
            if transfer.to.is_some() && (interrupts || transfer.from.is_none()) {
                self.effects.provides.push((spare, 1));
            }
        }
    }

    fn weigh_room(&mut self, transfer: &Transfer) {
        let needs = self.leaving_needs(transfer).iter().zip(self.arriving_needs(transfer));
        for (resource, (&old, &new)) in needs.enumerate() {
            let kept = if transfer.is_update() { old.min(new) } else { 0 };
            if let Some(to) = transfer.to.filter(|_| new > kept) {
                self.effects.claim(self.room(to, resource), new - kept, Terms::Covered);
            }
            if let Some(from) = transfer.from.filter(|_| old > kept) {
                self.effects.frees.push((self.room(from, resource), old - kept));
            }
        }
    }

    fn leaving_needs(&self, transfer: &Transfer) -> &'m [i64] {
        let role = &self.model.roles[transfer.replica.role];
        if transfer.phase == Phase::Steady { &role.needs } else { &role.running_needs }
    }

    pub fn arriving_needs(&self, transfer: &Transfer) -> &'m [i64] {
        match transfer.phase {
            Phase::Retiring => self.leaving_needs(transfer),
            Phase::Steady | Phase::Launching => &self.model.roles[transfer.replica.role].needs,
        }
    }
}
