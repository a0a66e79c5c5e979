//! The built-in measures as sums of the program.

use plan_models::{Measure, ResourceId};

use super::sites::{Site, load};
use super::{Encoding, Sum};

impl Encoding<'_> {
    /// The entry of the score for `goal`.
    pub(super) fn score(&mut self, goal: usize, penalty: &Sum) -> Sum {
        let problem = self.problem;
        let value = match &problem.graph.goals[goal] {
            Some(ours) => self.linear(&ours.sum),
            None => self.measure(&problem.model.goals[goal].measure, penalty),
        };
        value * problem.sign(goal)
    }

    /// `penalty` is that of the rules.
    pub(super) fn measure(&mut self, measure: &Measure, penalty: &Sum) -> Sum {
        let problem = self.problem;
        match measure {
            Measure::Moves => self.moves(),
            Measure::Penalty => self.linear(&problem.graph.penalty) + penalty,
            Measure::Cost => self.sites.iter().map(|site| site.used.clone() * problem.classes[site.class].cost).sum(),
            Measure::MachineCount => self.sites.iter().map(|site| &site.used).sum(),
            Measure::Peak(resource) => self.peak(*resource),
            Measure::Changes | Measure::Expression(_) => unreachable!("the graph has these"),
            Measure::Replicas(roles) => {
                roles.iter().flat_map(|role| problem.kinds_of(role)).map(|kind| self.placed(kind)).sum()
            }
        }
    }

    fn moves(&mut self) -> Sum {
        let (problem, mut moves) = (self.problem, Sum::default());
        for site in &self.sites {
            let natives = &problem.natives[site.machines[0]];
            for (kind, count) in site.counts.iter().filter(|(kind, _)| problem.kinds[*kind].move_cost > 0) {
                let running = natives.iter().filter(|&&native| problem.replicas[native].kind == *kind).count();
                let arrivals = self.program.greatest(&[count.clone() - running as i64, 0.into()], self.exact);
                moves += arrivals * problem.kinds[*kind].move_cost;
            }
        }
        moves
    }

    fn peak(&mut self, only: Option<ResourceId>) -> Sum {
        let problem = self.problem;
        let mut shares = vec![Sum::default()];
        let peak = self.program.variable(0, 100);
        for site in std::mem::take(&mut self.sites) {
            let class = &problem.classes[site.class];
            for resource in
                (0..problem.resources).filter(|&r| class.usable[r] > 0 && only.is_none_or(|only| only.index() == r))
            {
                self.add_shares(&site, resource, &peak, &mut shares);
            }
            self.sites.push(site);
        }
        let greatest = self.program.greatest(&shares, self.exact);
        if self.exact {
            self.program.equal(&peak, greatest);
        } else {
            self.program.at_most(greatest, &peak);
        }
        peak
    }

    /// Holds `peak` above the percentages of `resource` taken on the machines of `site`, or lists them in `shares`.
    fn add_shares(&mut self, site: &Site, resource: usize, peak: &Sum, shares: &mut Vec<Sum>) {
        let (problem, program) = (self.problem, &mut self.program);
        let class = &problem.classes[site.class];
        let (usable, overhead) = (class.usable[resource], class.overhead[resource]);
        if let Some(patterns) = &site.patterns {
            for (pattern, times) in patterns {
                let taken: i64 =
                    pattern.iter().map(|&(kind, n)| n * problem.needs(&problem.kinds[kind])[resource]).sum();
                shares.push(program.is_positive(times) * num_integer::div_ceil(100 * (taken + overhead), usable));
            }
            return;
        }
        let taken = (load(problem, &site.counts, resource) + site.used.clone() * overhead) * 100;
        let share = if self.exact { program.variable(0, 100) } else { peak.clone() };
        program.at_most(&taken, share.clone() * usable);
        if self.exact {
            program.at_most((share.clone() - 1) * usable + 1, taken);
            shares.push(share);
        }
    }
}
