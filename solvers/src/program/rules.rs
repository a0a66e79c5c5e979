//! Each form of rule as rows of the program.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Encoding, Program, Sum, patterns};
use crate::problem::{ClassId, Form, Shape, TallyId};

/// What a tally counts in each domain that can hold any of it.
type Counts = BTreeMap<u32, Sum>;

impl Encoding<'_> {
    /// Adds the hard rules, and returns the penalty of the soft ones.
    pub(super) fn add_rules(&mut self) -> Sum {
        let (mut penalty, mut presence) = (Sum::default(), FxHashMap::default());
        for form in self.problem.forms.iter() {
            let (own, others) = (self.tallied(form.own), form.others.map(|others| self.tallied(others)));
            let (patterned, occupied) = self.in_patterns(form);
            let mut writer = Writer {
                program: &mut self.program,
                presence: &mut presence,
                soft: form.weight.is_some(),
                exact: self.exact,
                violations: Sum::default(),
            };
            writer.count(patterned);
            let mut own = own;
            if let Some(unlabelled) = own.remove(&self.problem.partition(form).unlabelled()) {
                writer.count(unlabelled);
            }
            let others = others.unwrap_or_default();
            match &form.shape {
                &Shape::Inside(set) => {
                    own.retain(|&class, _| !self.problem.sets[set].contains(ClassId(class)));
                    writer.count(own.values().sum());
                }
                &Shape::AtMost(most) => own.into_values().for_each(|count| writer.count(count - i64::from(most))),
                Shape::Between { least, most, domains } => {
                    let counted_by_pattern = |domain: u32| {
                        let mut sites = self.sites.iter().filter(|site| site.patterns.is_some());
                        self.problem.partition(form).by_machine
                            && sites.any(|site| site.machines.binary_search(&plan_models::MachineId(domain)).is_ok())
                    };
                    for &domain in domains.iter().filter(|&&domain| own.contains_key(&domain) || *least > 0) {
                        if !counted_by_pattern(domain) {
                            let count = own.get(&domain).cloned().unwrap_or_default();
                            writer.count(count.clone() - i64::from(*most));
                            writer.count(Sum::from(i64::from(*least)) - count);
                        }
                    }
                }
                Shape::Beside(_) | Shape::BesideAll(_) | Shape::Near => writer.relate(form, own, &others),
                Shape::Spread { skew, domains } => writer.spread(&own, *skew, domains),
                Shape::Across(_) | Shape::Within => writer.occupy(form, &own, occupied),
            }
            penalty += writer.violations * form.weight.unwrap_or(0);
        }
        penalty
    }

    /// Leaves out the machines that are counted by pattern where each is a domain of its own.
    fn tallied(&self, tally: TallyId) -> Counts {
        let (problem, mut counts) = (self.problem, Counts::new());
        let partition = &problem.partitions[problem.tallies[tally].partition];
        for kind in problem.tallies[tally].roles.iter().flat_map(|role| problem.kinds_of(role)) {
            for (site, count) in &self.counts[kind] {
                let site = &self.sites[*site];
                if site.patterns.is_none() || !partition.by_machine {
                    *counts.entry(partition.domain_of[site.machines[0]]).or_default() += count;
                }
            }
        }
        counts
    }

    /// The violations on the machines that [`Self::tallied`] leaves out, and how many of them the rule occupies.
    fn in_patterns(&self, form: &Form) -> (Sum, Sum) {
        let (problem, mut violations, mut occupied) = (self.problem, Sum::default(), Sum::default());
        for site in self.sites.iter().filter(|_| problem.partition(form).by_machine) {
            let Some(chosen) = &site.patterns else { continue };
            let machine = site.machines[0];
            if matches!(&form.shape, Shape::Between { domains, .. } if domains.binary_search(&machine.0).is_err()) {
                continue;
            }
            let unused = Sum::from(site.machines.len() as i64) - &site.used;
            for (pattern, times) in
                chosen.iter().map(|(pattern, times)| (&pattern[..], times)).chain([(&[][..], &unused)])
            {
                violations += times.clone() * patterns::violations(problem, form, pattern, machine);
                occupied += times.clone() * i64::from(patterns::counted(problem, form.own, pattern) > 0);
            }
        }
        (violations.merged(), occupied.merged())
    }
}

/// Writes the rows of one form.
struct Writer<'w> {
    program: &'w mut Program,
    presence: &'w mut FxHashMap<(TallyId, u32), Sum>,
    soft: bool,
    exact: bool,
    violations: Sum,
}

impl Writer<'_> {
    /// Whatever `excess` is above 0 is violations.
    fn count(&mut self, excess: Sum) {
        if self.soft {
            self.violations += self.program.greatest(&[excess, 0.into()], self.exact);
        } else {
            self.program.at_most(excess, 0);
        }
    }

    fn present(&mut self, tally: TallyId, domain: u32, count: &Sum) -> Sum {
        self.presence.entry((tally, domain)).or_insert_with(|| self.program.is_positive(count)).clone()
    }

    fn relate(&mut self, form: &Form, own: Counts, others: &Counts) {
        let tally = form.others.expect("these shapes have others");
        for (domain, count) in own {
            let there = others.get(&domain).cloned().unwrap_or_default();
            let (most, excused) = match form.shape {
                Shape::Beside(most) => (most, Sum::from(1) - self.present(tally, domain, &there)),
                Shape::BesideAll(most) => (most, Sum::from(1) - self.program.is_positive(&(there - &count).merged())),
                _ => (0, self.present(tally, domain, &there)),
            };
            let excess = count - i64::from(most);
            let greatest = self.program.range(&excess).1.max(0);
            self.count(excess - excused * greatest);
        }
    }

    fn spread(&mut self, own: &Counts, skew: u32, domains: &[u32]) {
        let compared = own.iter().filter(|(domain, _)| domains.binary_search(domain).is_ok());
        let mut counts: Vec<Sum> = compared.map(|(_, count)| count.clone()).collect();
        if counts.len() < domains.len() {
            counts.push(0.into());
        }
        let exact = self.exact && self.soft;
        let fullest = self.program.greatest(&counts, exact);
        let negated: Vec<_> = counts.into_iter().map(|count| count * -1).collect();
        let difference = fullest + self.program.greatest(&negated, exact);
        self.count(difference - i64::from(skew));
    }

    fn occupy(&mut self, form: &Form, own: &Counts, mut occupied: Sum) {
        own.iter().for_each(|(&domain, count)| occupied += self.present(form.own, domain, count));
        match form.shape {
            Shape::Across(least) => self.count(Sum::from(i64::from(least)) - occupied),
            _ => self.count(occupied - 1),
        }
    }
}
