//! Mends one violation at a time: finds a machine that is to blame, and partners that it might trade with.

use plan_models::{MachineId, RoleId};

use super::Search;
use super::exchange::Exchange;
use super::id_set::{pick, scatter};
use super::rules::BETWEEN_DOMAINS;
use crate::problem::{Form, FormId, Kind, ReplicaId, Shape, TallyId};

/// A stuck weight gains a random share of itself, up to this.
const MOST_RAISE: f32 = 2.0;

/// How many open machines a step looks at.
const WINDOW: usize = 400;

/// A replica whose move would help a rule, and the machines to move it to, if the rule says.
pub struct Blame<'p> {
    pub replica: ReplicaId,
    pub toward: Option<&'p [MachineId]>,
}

impl<'p> Search<'p> {
    pub(super) fn repair_step(&mut self, exchange: &mut Exchange) {
        self.work += 100;
        let choice = self.rng.usize(..self.state.violation_count());
        let raise = 1.0 + MOST_RAISE * self.rng.f32();
        if let Some(&machine) = self.state.overloaded.get(choice) {
            let hosted = pick(&mut self.rng, &self.state.hosted[machine]).expect("an overloaded machine is used");
            self.list_partners(exchange, machine, &Blame { replica: hosted, toward: None }, false);
            if !self.trade(exchange, machine, None) {
                self.weights.raise_machine(&self.state, machine, raise);
                self.weights.count_raise(&mut self.state);
                self.try_another_count(self.problem.kind(hosted).role, false);
            }
            return;
        }
        let choice = choice - self.state.overloaded.len();
        let Some(&(form, domain)) = self.state.rules.broken.get_index(choice) else {
            return self.mend_root(
                exchange,
                self.state.evaluation.violated()[choice - self.state.rules.broken.len()],
                raise,
            );
        };
        let mended = self.blame(form, domain).is_some_and(|blame| self.mend(exchange, &blame));
        if !mended {
            self.weights.raise_form(&mut self.state, form, raise);
            self.weights.count_raise(&mut self.state);
            let form = &self.problem.forms[form];
            let (tally, more) = (form.others.filter(|_| self.rng.bool()).unwrap_or(form.own), self.rng.bool());
            if let Some(role) = pick(&mut self.rng, &self.problem.tallies[tally].roles.0) {
                self.try_another_count(role, more);
            }
        }
    }

    pub(super) fn mend(&mut self, exchange: &mut Exchange, blame: &Blame) -> bool {
        let source = self.state.machine(blame.replica).expect("only what is placed is blamed");
        self.list_partners(exchange, source, blame, true);
        self.trade(exchange, source, Some(blame.replica))
    }

    /// Where no trade helps, one replica more or fewer may, if the role's number is open.
    pub(super) fn try_another_count(&mut self, role: RoleId, more: bool) {
        if !self.elastic.is_empty() && self.rng.u8(..4) == 0 {
            self.rescale(role, more, 1);
        }
    }

    fn list_partners(&mut self, exchange: &mut Exchange, source: MachineId, blame: &Blame, for_rule: bool) {
        let (partners, state) = (&mut exchange.partners, &self.state);
        partners.clear();
        if self.weights.prices.moves > 0.0 && !state.frame.frozen {
            // A replica that goes home saves a move.
            let guests = scatter(&mut self.rng, &state.hosted[source], 32).filter_map(|guest| state.homes[guest]);
            partners.extend(guests.filter(|&home| home != source && state.fleet.open.contains(home)).take(4));
            let absent = scatter(&mut self.rng, &state.natives[source], 32).filter_map(|native| state.machine(native));
            partners.extend(absent.filter(|&machine| machine != source).take(3));
        }
        let homeward = partners.len();
        let kind = self.problem.kind(blame.replica);
        partners.extend(kind.keeps);
        match blame.toward {
            Some(machines) => partners.extend(scatter(&mut self.rng, machines, WINDOW / 4)),
            None => self.sample_open(kind, WINDOW, partners),
        }
        // Early in the list, so that a step which stops early has seen them.
        for spare in (0..2).filter_map(|_| self.sample_spare(kind)) {
            partners.push(spare);
            let last = partners.len() - 1;
            partners.swap(last, (homeward + 3).min(last));
        }
        self.work += 2 * partners.len() as u64;
        exchange.promising = if for_rule { partners.len() } else { homeward };
    }

    /// Adds up to `count` open machines, most of which admit `kind`.
    pub(super) fn sample_open(&mut self, kind: &Kind, count: usize, machines: &mut Vec<MachineId>) {
        let (set, fleet) = (&self.problem.sets[kind.set], &self.state.fleet);
        if 4 * set.machine_count >= self.problem.class_of.len() {
            return machines.extend(scatter(&mut self.rng, &fleet.open, count));
        }
        let share = count.div_ceil(set.classes.len().max(1));
        for class in scatter(&mut self.rng, &set.classes, count) {
            machines.extend(scatter(&mut self.rng, fleet.open_in(class), share));
        }
    }

    /// A machine that is not open and admits `kind`.
    pub(super) fn sample_spare(&mut self, kind: &Kind) -> Option<MachineId> {
        let classes = scatter(&mut self.rng, &self.problem.sets[kind.set].classes, 8);
        classes.filter_map(|class| self.state.fleet.spare_in(class).first()).next().copied()
    }

    pub(super) fn blame(&mut self, form: FormId, domain: u32) -> Option<Blame<'p>> {
        let (problem, form) = (self.problem, &self.problem.forms[form]);
        if domain == BETWEEN_DOMAINS {
            return self.blame_imbalance(form);
        }
        let partition = problem.partition(form);
        let into = |domain: u32| Some(&partition.machines[domain as usize][..]);
        let labelled = domain != partition.unlabelled();
        let (replica, toward) = match (&form.shape, form.others) {
            (Shape::Between { least, .. }, _) if self.state.rules.count(form.own, domain) < *least => {
                (self.in_fullest_domain(form)?, into(domain))
            }
            (Shape::Near, Some(others)) if labelled && self.rng.bool() => (self.any_of(others)?, into(domain)),
            (Shape::Near, Some(others)) => {
                let company = self.any_of(others).and_then(|other| self.domain(form, other));
                (self.in_domain(form, form.own, domain)?, company.and_then(into))
            }
            (_, Some(others)) if labelled && self.rng.bool() => (self.in_domain(form, others, domain)?, None),
            _ => (self.in_domain(form, form.own, domain)?, None),
        };
        Some(Blame { replica, toward })
    }

    fn blame_imbalance(&mut self, form: &'p Form) -> Option<Blame<'p>> {
        let fullest = self.in_fullest_domain(form)?;
        let (replica, target) = match &form.shape {
            Shape::Within => (self.any_of(form.own)?, self.domain(form, fullest)),
            Shape::Spread { domains, .. } if self.rng.bool() => {
                let sample = scatter(&mut self.rng, domains, 32);
                (fullest, sample.min_by_key(|&domain| self.state.rules.count(form.own, domain)))
            }
            _ => (fullest, None),
        };
        let machines = &self.problem.partition(form).machines;
        Some(Blame { replica, toward: target.map(|domain| &machines[domain as usize][..]) })
    }

    fn domain(&self, form: &Form, replica: ReplicaId) -> Option<u32> {
        self.state.machine(replica).map(|machine| self.problem.partition(form).domain_of[machine])
    }

    /// A placed replica that `tally` counts.
    fn any_of(&mut self, tally: TallyId) -> Option<ReplicaId> {
        let roles = scatter(&mut self.rng, &self.problem.tallies[tally].roles.0, 16);
        let role = roles.into_iter().find(|&role| self.state.placed[role] > 0)?;
        self.placed_replica(role)
    }

    /// The best of a sample, so not always the very fullest.
    fn in_fullest_domain(&mut self, form: &Form) -> Option<ReplicaId> {
        let sample: smallvec::SmallVec<[_; 8]> =
            (0..self.rng.usize(1..=8)).filter_map(|_| self.any_of(form.own)).collect();
        let count = |replica| self.domain(form, replica).map(|domain| self.state.rules.count(form.own, domain));
        sample.into_iter().max_by_key(|&replica| (self.may_move(replica), count(replica)))
    }

    /// A replica that `tally` counts in `domain`, and that may move.
    fn in_domain(&mut self, form: &Form, tally: TallyId, domain: u32) -> Option<ReplicaId> {
        let (problem, tally) = (self.problem, &self.problem.tallies[tally]);
        let machines = &problem.partition(form).machines[domain as usize];
        let mut looked_at = 0;
        let found = if 16 * machines.len() < tally.size as usize || machines.len() == 1 {
            let (mut rng, state) = (self.rng.fork(), &self.state);
            let hosted = scatter(&mut self.rng, machines, usize::MAX)
                .flat_map(|m| scatter(&mut rng, &state.hosted[m], usize::MAX));
            hosted.inspect(|_| looked_at += 1).find(|&r| tally.roles.contains(problem.kind(r).role) && self.may_move(r))
        } else {
            let offset = self.rng.usize(..tally.size.max(1) as usize);
            let counted = scatter(&mut self.rng, &tally.roles.0, usize::MAX).flat_map(|role| {
                let replicas = problem.replica_ids(role);
                let skipped = offset % replicas.len().max(1);
                replicas.clone().skip(skipped).chain(replicas.take(skipped))
            });
            counted.inspect(|_| looked_at += 1).find(|&r| self.domain(form, r) == Some(domain) && self.may_move(r))
        };
        self.work += 5 * looked_at;
        found
    }
}
