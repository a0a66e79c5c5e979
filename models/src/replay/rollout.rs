//! The fleet while steps run.

use super::Breach;
use super::context::Context;
use super::limits::Counts;
use crate::{Action, MachineId, MoveMethod, Replica, RoleId, Step, Table, UpdateMethod};

type Outcome = Result<(), Breach>;

fn require(holds: bool, breach: Breach) -> Outcome {
    if holds { Ok(()) } else { Err(breach) }
}

#[derive(Clone, Copy)]
struct Instance {
    machine: MachineId,
    serving: bool,
    /// It holds the needs that it had before the first step.
    old: bool,
}

#[derive(Clone, Copy, Default)]
struct ReplicaState {
    copies: [Option<Instance>; 2],
    /// It is new or changed, and has not yet served as the spec describes it.
    unlaunched: bool,
}

#[derive(Clone, Copy, Default)]
struct RoleState {
    unlaunched: u32,
    unretired: u32,
    /// Once true these stay so, which saves looking through a long `after` for each replica.
    may_launch: bool,
    may_retire: bool,
}

#[derive(Clone, Copy, Default)]
struct MachineState {
    hosted: u32,
    prepared: bool,
    in_maintenance: bool,
    maintained: bool,
}

#[derive(Clone)]
pub(super) struct Rollout<'a> {
    context: &'a Context<'a>,
    /// By machine and resource.
    free: Vec<i128>,
    machines: Table<MachineId, MachineState>,
    replicas: Vec<ReplicaState>,
    roles: Table<RoleId, RoleState>,
    /// By floor, how many more replicas serve than have to.
    surplus: Vec<i64>,
    counts: Counts,
}

impl<'a> Rollout<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let model = context.model;
        let room =
            |id| model.pool_of(id).usable.iter().zip(model.overhead(id)).map(|(all, taken)| i128::from(all - taken));
        let mut rollout = Self {
            context,
            free: model.machines.ids().flat_map(room).collect(),
            machines: vec![MachineState::default(); model.machines.len()].into(),
            replicas: vec![ReplicaState::default(); context.replica_count],
            roles: vec![RoleState::default(); model.roles.len()].into(),
            surplus: vec![0; context.floors.len()],
            counts: Counts::new(&context.watch),
        };
        context.replicas().for_each(|replica| rollout.enrol(replica));
        let surpluses = rollout.surplus.iter_mut().zip(&context.floors);
        surpluses.for_each(|(serving, &floor)| *serving = (*serving - i64::from(floor)).max(0));
        rollout
    }

    /// The fleet may begin with any rule broken, so the outcomes are of no interest.
    fn enrol(&mut self, replica: Replica) {
        let role = &self.context.model.roles[replica.role];
        let (now, kept) = (role.home(replica.index as usize), self.context.target(replica).is_some());
        if let Some(machine) = now {
            let _ = self.occupy(replica, machine, true).and(self.serve(replica, machine, true));
            self.machines[machine].prepared = true;
        }
        let unlaunched = kept && (now.is_none() || self.context.reconfigured.contains(replica));
        self.state(replica).unlaunched = unlaunched;
        self.roles[replica.role].unlaunched += u32::from(unlaunched);
        self.roles[replica.role].unretired += u32::from(!kept && now.is_some());
    }

    pub fn begin(&mut self, step: &Step) -> Outcome {
        let host = &mut self.machines[step.machine];
        require(!host.in_maintenance, Breach::MachineState)?;
        match step.action {
            Action::Prepare => require(!host.prepared, Breach::MachineState),
            Action::Release => require(std::mem::take(&mut host.prepared) && host.hosted == 0, Breach::MachineState),
            Action::Maintain => {
                host.in_maintenance = true;
                require(host.hosted == 0, Breach::MachineState)
            }
            Action::Start(replica) => self.begin_arrival(replica, step.machine, None),
            Action::Move { replica, from } => self.begin_arrival(replica, step.machine, Some(from)),
            Action::Stop(replica) => self.begin_stop(replica, step.machine),
            Action::Update(replica) => self.begin_update(replica, step.machine),
        }
    }

    pub fn end(&mut self, step: &Step) -> Outcome {
        let host = &mut self.machines[step.machine];
        match step.action {
            Action::Prepare => host.prepared = true,
            Action::Release => {}
            Action::Maintain => (host.in_maintenance, host.maintained) = (false, true),
            Action::Start(replica) => self.launch(replica, step.machine)?,
            Action::Move { replica, from } => {
                self.launch(replica, step.machine)?;
                self.serve(replica, from, false)?;
                self.vacate(replica, from)?;
            }
            Action::Stop(replica) => self.vacate(replica, step.machine)?,
            Action::Update(replica) => {
                self.hold_growth(replica, step.machine, -1);
                self.hold(replica, step.machine, true, -1);
                self.hold(replica, step.machine, false, 1);
                self.copy(replica, step.machine)?.old = false;
                self.launch(replica, step.machine)?;
            }
        }
        Ok(())
    }

    /// A machine that was taken out for maintenance may stay in the fleet empty.
    pub fn has_arrived(&self) -> bool {
        let in_place = |replica| {
            let state = &self.replicas[self.context.position(replica)];
            let machines = state.copies.iter().flatten().map(|copy| copy.machine);
            !state.unlaunched && machines.eq(self.context.target(replica))
        };
        self.context.replicas().all(in_place)
            && self.machines.iter().all(|host| host.prepared == (host.hosted > 0) || host.maintained)
    }

    fn begin_arrival(&mut self, replica: Replica, machine: MachineId, live_from: Option<MachineId>) -> Outcome {
        let (role, state) = (&self.context.model.roles[replica.role], *self.state(replica));
        let mut copies = state.copies.iter().flatten();
        let other = copies.next();
        let apart = other.is_none_or(|other| other.machine != machine && other.serving) && copies.next().is_none();
        require(
            apart && live_from.is_none_or(|from| other.is_some_and(|other| other.machine == from)),
            Breach::ReplicaState,
        )?;
        let allowed = match (role.move_method, live_from) {
            (method, Some(_)) => method == MoveMethod::Live,
            (MoveMethod::Replace, None) => true,
            (_, None) => other.is_none(),
        };
        require(allowed, Breach::Method)?;
        require(self.machines[machine].prepared, Breach::MachineState)?;
        require(self.context.takes_new(replica.role, machine), Breach::NotAdmitted)?;
        require(!state.unlaunched || self.may_launch(replica.role), Breach::After)?;
        self.occupy(replica, machine, self.context.target(replica).is_none())
    }

    fn begin_stop(&mut self, replica: Replica, machine: MachineId) -> Outcome {
        require(self.copy(replica, machine)?.serving, Breach::ReplicaState)?;
        match self.context.target(replica) {
            Some(_) => {
                require(self.context.model.roles[replica.role].move_method != MoveMethod::Never, Breach::Method)?
            }
            None => require(self.may_retire(replica.role), Breach::After)?,
        }
        self.serve(replica, machine, false)
    }

    fn begin_update(&mut self, replica: Replica, machine: MachineId) -> Outcome {
        let copy = *self.copy(replica, machine)?;
        require(copy.old && copy.serving && self.state(replica).unlaunched, Breach::ReplicaState)?;
        require(self.may_launch(replica.role), Breach::After)?;
        require(self.hold_growth(replica, machine, 1), Breach::Overflow)?;
        self.serve(replica, machine, self.context.model.roles[replica.role].update_method == UpdateMethod::Reload)
    }

    fn may_launch(&mut self, role: RoleId) -> bool {
        let mut leaders = self.context.model.roles[role].after.iter();
        self.roles[role].may_launch = self.roles[role].may_launch || leaders.all(|it| self.roles[it].unlaunched == 0);
        self.roles[role].may_launch
    }

    fn may_retire(&mut self, role: RoleId) -> bool {
        let mut dependants = self.context.roles[role].dependants.iter();
        self.roles[role].may_retire =
            self.roles[role].may_retire || dependants.all(|&it| self.roles[it].unretired == 0);
        self.roles[role].may_retire
    }

    fn state(&mut self, replica: Replica) -> &mut ReplicaState {
        &mut self.replicas[self.context.position(replica)]
    }

    fn copy(&mut self, replica: Replica, machine: MachineId) -> Result<&mut Instance, Breach> {
        self.state(replica).copies.iter_mut().flatten().find(|copy| copy.machine == machine).ok_or(Breach::ReplicaState)
    }

    fn launch(&mut self, replica: Replica, machine: MachineId) -> Outcome {
        self.roles[replica.role].unlaunched -= u32::from(std::mem::take(&mut self.state(replica).unlaunched));
        self.serve(replica, machine, true)
    }

    fn serve(&mut self, replica: Replica, machine: MachineId, serving: bool) -> Outcome {
        let serves = |state: &ReplicaState| i64::from(state.copies.iter().flatten().any(|copy| copy.serving));
        let before = serves(self.state(replica));
        self.copy(replica, machine)?.serving = serving;
        let change = serves(self.state(replica)) - before;
        self.context.roles[replica.role].floors.iter().try_for_each(|&floor| {
            self.surplus[floor] += change;
            require(self.surplus[floor] >= 0, Breach::Availability)
        })
    }

    fn occupy(&mut self, replica: Replica, machine: MachineId, old: bool) -> Outcome {
        let copies = &mut self.state(replica).copies;
        let twin = copies[0].or(copies[1]);
        *copies = [twin, Some(Instance { machine, serving: false, old })];
        self.machines[machine].hosted += 1;
        let within_limits = self.counts.count(&self.context.watch, replica.role, machine, twin.map(|it| it.machine), 1);
        require(self.hold(replica, machine, old, 1), Breach::Overflow).and(require(within_limits, Breach::Limit))
    }

    fn vacate(&mut self, replica: Replica, machine: MachineId) -> Outcome {
        let old = self.copy(replica, machine)?.old;
        let copies = &mut self.state(replica).copies;
        let twin = copies.iter().flatten().copied().find(|copy| copy.machine != machine);
        *copies = [twin, None];
        self.machines[machine].hosted -= 1;
        self.counts.count(&self.context.watch, replica.role, machine, twin.map(|it| it.machine), -1);
        self.hold(replica, machine, old, -1);
        if twin.is_none() && self.context.target(replica).is_none() {
            self.roles[replica.role].unretired = self.roles[replica.role].unretired.saturating_sub(1);
        }
        Ok(())
    }

    fn hold(&mut self, replica: Replica, machine: MachineId, old: bool, sign: i128) -> bool {
        let role = &self.context.model.roles[replica.role];
        self.charge(machine, if old { &role.running_needs } else { &role.needs }.iter().copied(), sign)
    }

    /// What an update needs on top of what the replica holds.
    fn hold_growth(&mut self, replica: Replica, machine: MachineId, sign: i128) -> bool {
        let role = &self.context.model.roles[replica.role];
        self.charge(machine, role.needs.iter().zip(&role.running_needs).map(|(new, old)| (new - old).max(0)), sign)
    }

    /// Returns whether there is room in each resource that is charged.
    fn charge(&mut self, machine: MachineId, amounts: impl Iterator<Item = i64>, sign: i128) -> bool {
        let mut fits = true;
        for (free, amount) in self.free[machine.index() * self.context.model.resources.len()..].iter_mut().zip(amounts)
        {
            *free -= sign * i128::from(amount);
            fits &= amount == 0 || *free >= 0;
        }
        fits
    }
}
