//! Takes every domain out for maintenance, in rounds.
//!
//! A round empties as many domains as it can, lightest first. Their replicas go to machines that have had their turn
//! if possible, so that they move once. One that has to leave its habitat, or to stop, returns when the round ends.

use std::cmp::Reverse;

use plan_models::{MachineId, Placement, Replica, Scope, Table};
use rustc_hash::FxHashSet;

use super::fleet::Fleet;
use super::habitat::Habitats;
use super::transfer::{Phase, Transfer};

/// A round is taken to be full once this many domains in a row could not be emptied.
const MOST_FAILURES: usize = 12;

pub(super) struct Round {
    pub departures: Vec<Transfer>,
    /// Positions among the domains.
    pub domains: Vec<usize>,
    pub returns: Vec<Transfer>,
}

/// A domain that could not be emptied, and a replica for which no place was found.
#[derive(Clone, Copy, Debug)]
pub struct Impasse {
    pub domain: usize,
    pub replica: Replica,
}

impl Impasse {
    /// Where to lay the blame if rounds end in a placement that is not valid.
    pub(super) fn first_to_settle(rounds: &[Round], domains: &[Vec<MachineId>]) -> Self {
        let settler = rounds.iter().find_map(|round| {
            let returning: FxHashSet<_> = round.returns.iter().map(|transfer| transfer.replica).collect();
            round.departures.iter().find(|transfer| !returning.contains(&transfer.replica))
        });
        let Transfer { replica, from, .. } = *settler.expect("the placement was valid before some replica settled");
        let domain = domains.iter().position(|machines| from.is_some_and(|from| machines.contains(&from)));
        Self { domain: domain.expect("every host is in a domain"), replica }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Waiting,
    /// It waits for a later round, having taken replicas in this one.
    Hosting,
    Out,
    Done,
}

/// Machines that may take replicas, searched from where the last search ended.
#[derive(Default)]
struct Hosts {
    machines: Vec<MachineId>,
    cursor: usize,
}

pub(super) struct Roller<'a, 'm> {
    fleet: &'a mut Fleet<'m>,
    scope: Scope,
    domains: &'a [Vec<MachineId>],
    domain_of: Table<MachineId, usize>,
    /// Without them every replica that can returns to where it was, which never leads to a dead end.
    habitats: Option<Habitats<'m>>,
    hosted: Table<MachineId, Vec<Replica>>,
    turns: Vec<Turn>,
    /// Those that are done, and those that are not.
    hosts: [Hosts; 2],
    /// The departures of this round, and whether each has to return.
    departures: Vec<(Transfer, bool)>,
    /// The searches that have failed in this round: the role, the hosts, and the machine that they had to be like.
    fruitless: FxHashSet<(u32, usize, Option<MachineId>)>,
}

impl<'a, 'm> Roller<'a, 'm> {
    /// The fleet must be as it is before the first step.
    pub fn new(fleet: &'a mut Fleet<'m>, scope: Scope, domains: &'a [Vec<MachineId>], settles: bool) -> Self {
        let model = fleet.model;
        let hosted = model.by_machine(model.running());
        let mut domain_of: Table<MachineId, usize> = vec![0; model.machines.len()].into();
        for (domain, machines) in domains.iter().enumerate() {
            machines.iter().for_each(|&machine| domain_of[machine] = domain);
        }
        Self {
            fleet,
            scope,
            domains,
            domain_of,
            habitats: settles.then(|| Habitats::new(model)),
            hosted,
            turns: vec![Turn::Waiting; domains.len()],
            hosts: Default::default(),
            departures: Vec::new(),
            fruitless: FxHashSet::default(),
        }
    }

    /// The rounds, with `placement` changed to where they leave the replicas.
    pub fn run(mut self, placement: &mut Placement) -> Result<Vec<Round>, Impasse> {
        let mut rounds = Vec::new();
        let mut waiting: Vec<_> = (0..self.domains.len()).collect();
        while !waiting.is_empty() {
            let load = |domain: usize| self.domains[domain].iter().map(|&it| self.hosted[it].len()).sum::<usize>();
            waiting.sort_by_cached_key(|&domain| load(domain));
            self.hosts[1] = Hosts {
                machines: waiting.iter().rev().flat_map(|&it| &self.domains[it]).copied().collect(),
                cursor: 0,
            };
            let domains = self.fill_round(&waiting, false).or_else(|_| self.fill_round(&waiting, true))?;
            rounds.push(self.end_round(domains)?);
            waiting.retain(|&domain| self.turns[domain] != Turn::Done);
            waiting.iter().for_each(|&domain| self.turns[domain] = Turn::Waiting);
        }
        for (machine, replicas) in self.hosted.entries() {
            replicas.iter().for_each(|replica| placement.machines[replica.role][replica.index as usize] = machine);
        }
        Ok(rounds)
    }

    /// Returns the domains that were emptied, if there is one.
    fn fill_round(&mut self, waiting: &[usize], may_stop: bool) -> Result<Vec<usize>, Impasse> {
        let (mut emptied, mut impasse, mut failures) = (Vec::new(), None, 0);
        self.fruitless.clear();
        for &domain in waiting {
            if self.turns[domain] != Turn::Waiting || (failures >= MOST_FAILURES && (!emptied.is_empty() || !may_stop))
            {
                continue;
            }
            match self.empty(domain, may_stop) {
                Ok(()) => {
                    emptied.push(domain);
                    failures = 0;
                }
                Err(replica) => {
                    impasse.get_or_insert(Impasse { domain, replica });
                    failures += 1;
                }
            }
        }
        impasse.filter(|_| emptied.is_empty()).map_or(Ok(emptied), Err)
    }

    /// Moves all replicas out of the domain, the largest first, or none.
    fn empty(&mut self, domain: usize, may_stop: bool) -> Result<(), Replica> {
        let model = self.fleet.model;
        let mut leaving: Vec<_> = self.domains[domain]
            .iter()
            .flat_map(|&machine| self.hosted[machine].iter().map(move |&it| (it, machine)))
            .collect();
        leaving.sort_by_cached_key(|&(replica, machine)| {
            let shares = model.roles[replica.role].needs.iter().zip(&model.pool_of(machine).usable);
            Reverse(shares.map(|(&need, &usable)| (i128::from(need) << 16) / i128::from(usable.max(1))).max())
        });
        let before = self.departures.len();
        self.turns[domain] = Turn::Out;
        for (replica, machine) in leaving {
            let stop = Transfer { replica, from: Some(machine), to: None, phase: Phase::Steady };
            let Some((transfer, returns)) = self.way_out(stop, machine, may_stop) else {
                self.departures.drain(before..).for_each(|(transfer, _)| self.fleet.undo(&transfer));
                self.turns[domain] = Turn::Waiting;
                self.fruitless.clear();
                return Err(replica);
            };
            self.fleet.apply(&transfer);
            self.departures.push((transfer, returns));
        }
        for host in self.departures[before..].iter().filter_map(|(transfer, _)| transfer.to) {
            let turn = &mut self.turns[self.domain_of[host]];
            *turn = if *turn == Turn::Done { Turn::Done } else { Turn::Hosting };
        }
        Ok(())
    }

    /// A transfer off `home`, and whether the replica has to return.
    fn way_out(&mut self, stop: Transfer, home: MachineId, may_stop: bool) -> Option<(Transfer, bool)> {
        let role = stop.replica.role;
        if self.fleet.is_pinned(role) {
            return None;
        }
        let may_return = self.fleet.admits(role, home);
        let may_settle = self.habitats.as_ref().is_some_and(|habitats| habitats.reach_beyond(role, self.scope));
        let wishes = [(may_settle, Some(home)), (may_return || self.habitats.is_none(), None)];
        for (_, like) in wishes.into_iter().filter(|&(possible, _)| possible) {
            if let Some(host) = (0..self.hosts.len()).find_map(|hosts| self.find_host(stop, hosts, like)) {
                return Some((stop.with_target(Some(host)), like.is_none() && may_return));
            }
        }
        (may_stop && may_return && self.fleet.obstacle(&stop).is_none()).then_some((stop, true))
    }

    fn find_host(&mut self, stop: Transfer, hosts: usize, like: Option<MachineId>) -> Option<MachineId> {
        let (role, Hosts { machines, cursor }) = (stop.replica.role, &mut self.hosts[hosts]);
        if self.fruitless.contains(&(role.0, hosts, like)) {
            return None;
        }
        let alike =
            |host| self.habitats.as_ref().zip(like).is_none_or(|(habitats, home)| habitats.are_alike(role, home, host));
        let found = (*cursor..machines.len()).chain(0..*cursor).find(|&position| {
            let host = machines[position];
            self.turns[self.domain_of[host]] != Turn::Out && alike(host) && self.fleet.can_go(stop, host)
        });
        match found {
            Some(position) => *cursor = position,
            None => _ = self.fruitless.insert((role.0, hosts, like)),
        }
        found.map(|position| machines[position])
    }

    /// Replicas return in reverse order, which retraces states that were safe.
    fn end_round(&mut self, domains: Vec<usize>) -> Result<Round, Impasse> {
        for &domain in &domains {
            self.turns[domain] = Turn::Done;
            self.hosts[0].machines.extend(&self.domains[domain]);
            self.domains[domain].iter().for_each(|&machine| self.hosted[machine].clear());
        }
        let mut round = Round { departures: Vec::new(), domains, returns: Vec::new() };
        for (transfer, returns) in std::mem::take(&mut self.departures).into_iter().rev() {
            let back = Transfer { from: transfer.to, to: transfer.from, ..transfer };
            let place = if returns { back.to } else { transfer.to }.expect("a replica that stops returns");
            if returns {
                if self.fleet.obstacle(&back).is_some() {
                    return Err(Impasse { domain: self.domain_of[place], replica: transfer.replica });
                }
                self.fleet.apply(&back);
                round.returns.push(back);
            }
            self.hosted[place].push(transfer.replica);
            round.departures.push(transfer);
        }
        round.departures.reverse();
        Ok(round)
    }
}
