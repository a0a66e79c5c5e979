//! Rules as forms over tallies: how many replicas of some roles each domain holds.

use std::sync::Arc;

use plan_models::{MachineId, RoleId, RoleSet, Rule, RuleId, RuleKind, Scope, Table};
use rustc_hash::FxHashMap;

use super::eligibility::Eligibility;
use super::{FormId, PartitionId, Problem, SetId, TallyId};

/// The machines, split into domains. Those without the label form one more, the last.
pub struct Partition {
    pub domain_of: Table<MachineId, u32>,
    pub machines: Vec<Vec<MachineId>>,
    /// Each machine is a domain of its own.
    pub by_machine: bool,
}

impl Partition {
    pub fn unlabelled(&self) -> u32 {
        self.machines.len() as u32 - 1
    }
}

pub struct Tally {
    pub roles: RoleSet,
    pub partition: PartitionId,
    /// The most that it can count.
    pub size: u32,
    pub readers: Vec<(FormId, Side)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Own,
    Others,
}

pub struct Form {
    pub own: TallyId,
    /// The roles that `beside` or `near` names.
    pub others: Option<TallyId>,
    /// Some roles are in both tallies.
    pub overlap: bool,
    pub shape: Shape,
    pub weight: Option<i64>,
}

/// With each shape, a replica in the unlabelled domain is one violation.
pub enum Shape {
    /// A soft `where`; its domains are the classes.
    Inside(SetId),
    AtMost(u32),
    /// A hard `spread` whose total is known, and thus what each of `domains` must hold.
    Between {
        least: u32,
        most: u32,
        domains: Arc<[u32]>,
    },
    /// `others` counts the own roles too, so it is beside them wherever it counts more.
    BesideAll(u32),
    Beside(u32),
    Near,
    Spread {
        skew: u32,
        domains: Arc<[u32]>,
    },
    Across(u32),
    Within,
}

impl Form {
    /// The most that any domain may hold, whatever else is there.
    pub fn hard_limit(&self) -> Option<i64> {
        match self.shape {
            Shape::AtMost(most) | Shape::Between { most, .. } if self.weight.is_none() => Some(most.into()),
            _ => None,
        }
    }
}

impl Shape {
    /// Whether one more replica can lower its violations.
    pub fn rewards_arrivals(&self) -> bool {
        matches!(self, Self::Between { least: 1.., .. } | Self::Spread { .. } | Self::Across(_))
    }

    /// Whether its violations depend on several domains at once.
    pub fn compares_domains(&self) -> bool {
        matches!(self, Self::Spread { .. } | Self::Across(_) | Self::Within)
    }
}

impl Problem<'_> {
    /// The violations of `form` that lie in one domain, given what its tallies count there.
    #[inline]
    pub fn violations_in(&self, form: &Form, domain: u32, unlabelled: u32, own: u32, others: u32) -> u32 {
        match form.shape {
            _ if domain == unlabelled => own,
            Shape::Inside(set) if !self.sets[set].contains(super::ClassId(domain)) => own,
            Shape::AtMost(most) => own.saturating_sub(most),
            Shape::Between { least, most, .. } => own.saturating_sub(most) + least.saturating_sub(own),
            Shape::BesideAll(most) if others > own => own.saturating_sub(most),
            Shape::Beside(most) if others > 0 => own.saturating_sub(most),
            Shape::Near if others == 0 => own,
            _ => 0,
        }
    }

    pub fn partition(&self, form: &Form) -> &Partition {
        &self.partitions[self.tallies[form.own].partition]
    }

    /// If `form` is a hard spread of one role: that role, the least that each domain holds, and the domains.
    pub fn shares<'f>(&self, form: &'f Form) -> Option<(RoleId, u32, &'f [u32])> {
        let (&[role], None) = (&*self.tallies[form.own].roles.0, form.weight) else { return None };
        match &form.shape {
            Shape::Between { least, domains, .. } => Some((role, *least, domains)),
            Shape::Spread { skew, domains } if !domains.is_empty() => {
                let compared = |m: &MachineId| domains.binary_search(&self.partition(form).domain_of[*m]).is_ok();
                let mut sets: Vec<_> = self.kinds_of(role).map(|kind| self.kinds[kind].set).collect();
                sets.dedup();
                let classes = sets.into_iter().flat_map(|set| &self.sets[set].classes);
                let kept = self.kinds_of(role).filter_map(|kind| self.kinds[kind].keeps);
                let stays_inside =
                    classes.map(|&class| self.classes[class].machines[0]).chain(kept).all(|m| compared(&m));
                // The emptiest domain holds least when all others hold `skew` more.
                let count = domains.len() as u32;
                let rest = self.model.roles[role].replicas.min.saturating_sub(skew.saturating_mul(count - 1));
                stays_inside.then(|| (role, rest.div_ceil(count), &domains[..]))
            }
            _ => None,
        }
    }

    pub(super) fn add_forms(&mut self, eligibility: &Eligibility) {
        let model = self.model;
        let mut builder = Builder {
            problem: self,
            eligibility,
            partitions: FxHashMap::default(),
            tallies: FxHashMap::default(),
            compared: FxHashMap::default(),
        };
        model.rules.entries().for_each(|(id, rule)| builder.add(id, rule));
    }
}

struct Builder<'b, 'm> {
    problem: &'b mut Problem<'m>,
    eligibility: &'b Eligibility,
    partitions: FxHashMap<Option<Scope>, PartitionId>,
    /// Keyed by the only role, or else by the set's address, so that no large set is hashed.
    tallies: FxHashMap<(PartitionId, usize, usize), TallyId>,
    compared: FxHashMap<(SetId, *const [u32]), bool>,
}

impl Builder<'_, '_> {
    fn add(&mut self, id: RuleId, rule: &Rule) {
        let hard = rule.weight.is_none();
        let (shape, others) = match &rule.kind {
            RuleKind::Where(_) if hard => return,
            RuleKind::Where(_) => (Shape::Inside(self.eligibility.selected_by[&id]), None),
            RuleKind::Limit { most, .. } if hard && self.size(&rule.roles) <= *most => return,
            RuleKind::Limit { most, beside: None, .. } => (Shape::AtMost(*most), None),
            RuleKind::Limit { most, beside: Some(beside), .. } => {
                match rule.roles.iter().filter(|&role| beside.contains(role)).count() {
                    0 => (Shape::Beside(*most), Some(beside.clone())),
                    shared if shared == rule.roles.0.len() => (Shape::BesideAll(*most), Some(beside.clone())),
                    _ => {
                        let rest = beside.iter().filter(|&role| !rule.roles.contains(role));
                        (Shape::Beside(*most), Some(RoleSet(rest.collect())))
                    }
                }
            }
            RuleKind::Near { others, .. } => (Shape::Near, Some(others.clone())),
            RuleKind::Spread { scope, skew, domains, .. } => (self.spread(rule, *scope, *skew, domains), None),
            RuleKind::Across { least, .. } => (Shape::Across(*least), None),
            RuleKind::Within { .. } => (Shape::Within, None),
        };
        let partition = self.partition(rule.kind.scope());
        let form = FormId::from(self.problem.forms.len());
        let overlap = others.as_ref().is_some_and(|others| rule.roles.iter().any(|role| others.contains(role)));
        let own = self.tally(&rule.roles, partition, (form, Side::Own));
        let others = others.map(|roles| self.tally(&roles, partition, (form, Side::Others)));
        let form = Form { own, others, overlap, shape, weight: rule.weight };
        for (role, most) in rule.roles.iter().zip(form.hard_limit().into_iter().cycle()) {
            self.problem.most_per_machine[role] = self.problem.most_per_machine[role].min(most);
        }
        self.problem.forms.push(form);
    }

    fn spread(&mut self, rule: &Rule, scope: Scope, skew: u32, domains: &Arc<[u32]>) -> Shape {
        let model = self.problem.model;
        let total_is_known = rule.roles.iter().all(|role| {
            let set = self.eligibility.tolerated_on[role];
            let all_compared = *self.compared.entry((set, Arc::as_ptr(domains))).or_insert_with(|| {
                let mut machines = self.eligibility.sets[set.index()].ones();
                machines.all(|machine| {
                    model.domain(scope, machine.into()).is_some_and(|d| domains.binary_search(&d).is_ok())
                })
            });
            all_compared && model.roles[role].replicas.min == model.roles[role].replicas.max
        });
        let (size, count, domains) = (self.size(&rule.roles), domains.len() as u32, domains.clone());
        if rule.weight.is_none() && skew == 1 && count > 0 && total_is_known {
            Shape::Between { least: size / count, most: size.div_ceil(count), domains }
        } else {
            Shape::Spread { skew, domains }
        }
    }

    fn size(&self, roles: &RoleSet) -> u32 {
        roles.iter().map(|role| self.problem.model.roles[role].replicas.max).sum()
    }

    /// The domains of `scope`, or the classes for none.
    fn partition(&mut self, scope: Option<Scope>) -> PartitionId {
        let problem = &mut *self.problem;
        *self.partitions.entry(scope).or_insert_with(|| {
            let model = problem.model;
            let count = scope.map_or(problem.classes.len(), |scope| model.domain_count(scope));
            let domain = |machine| match scope {
                Some(scope) => model.domain(scope, machine).unwrap_or(count as u32),
                None => problem.class_of[machine].0,
            };
            let domain_of: Table<MachineId, u32> = model.machines.ids().map(domain).collect();
            let mut machines = vec![Vec::new(); count + 1];
            domain_of.entries().for_each(|(machine, &domain)| machines[domain as usize].push(machine));
            problem.partitions.add(Partition { domain_of, machines, by_machine: scope == Some(Scope::Machine) })
        })
    }

    fn tally(&mut self, roles: &RoleSet, partition: PartitionId, reader: (FormId, Side)) -> TallyId {
        let identity = if let [role] = *roles.0 { role.index() } else { roles.0.as_ptr().addr() };
        let key = (partition, roles.0.len(), identity);
        let tally = self.tallies.get(&key).copied().unwrap_or_else(|| {
            let tally = Tally { roles: roles.clone(), partition, size: self.size(roles), readers: Vec::new() };
            let tally = self.problem.tallies.add(tally);
            roles.iter().for_each(|role| self.problem.tallies_of[role].push(tally));
            tally
        });
        self.tallies.insert(key, tally);
        self.problem.tallies[tally].readers.push(reader);
        tally
    }
}
