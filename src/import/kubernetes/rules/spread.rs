//! Topology spread constraints.

use std::collections::{BTreeMap, BTreeSet};

use plan_models::Text;
use rustc_hash::FxHashMap;

use super::super::fleet::{CATALOGUE, MACHINE, SOURCE};
use super::super::neighbours;
use super::super::notes::Remark;
use super::super::places::{Places, Test};
use super::super::shape::{Balance, Term};
use super::{Writer, domain, scoped, split, stays};
use crate::yaml_text::Yaml;

/// The values of a label on a set of machines. Many constraints ask for the same.
pub(super) type Domains<'a> = FxHashMap<(&'a Places, &'a Text), BTreeSet<&'a Text>>;

impl<'a> Writer<'a> {
    pub(super) fn spread(&mut self, balance: &'a Balance, holders: &[usize], known: &mut Domains<'a>) {
        let (term, fleet) = (&balance.term, self.fleet);
        if !self.has_scope(term) {
            return;
        }
        let Some(counted) = self.counted(balance, holders) else { return };
        let members = fleet.members(&balance.over);
        let domains = known
            .entry((&balance.over, &term.scope))
            .or_insert_with(|| members.ones().filter_map(|site| fleet.sites[site].labels.get(&term.scope)).collect());
        if !term.is_required() {
            return self.add_spread(&counted, term, balance.max_skew, &balance.over, term.weight);
        }
        let counts = self.tally(&counted, term).into_iter();
        let counts: BTreeMap<_, _> =
            counts.filter_map(|(domain, count)| Some((*domains.get(&domain?)?, count))).collect();
        let buys_domains = term.scope == MACHINE && members.contains_any_in_range(fleet.node_count..);
        if buys_domains {
            self.remark(Remark::Stricter, holders, "bought machines take at most maxSkew under spread", term);
        }
        if domains.len() < balance.min_domains.max(1) as usize {
            return self.cap(balance, &counted, counts.values().any(|&count| count > balance.max_skew));
        }
        let mut over = balance.over.clone();
        if buys_domains {
            // A catalogue always has one more empty machine, which must not count against the nodes.
            let bought = Test::among([CATALOGUE.into()]);
            self.add_spread(&counted, term, balance.max_skew, &over.and(&fleet.with(SOURCE, bought.clone())), None);
            over = over.and(&fleet.with(SOURCE, bought.opposite()));
        }
        let least = counts.values().copied().min().filter(|_| counts.len() == domains.len()).unwrap_or(0);
        let excess = counts.into_iter().map(|(domain, count)| (domain, count - least));
        self.level(balance, &counted, &over, &Vec::from_iter(excess.filter(|&(_, excess)| excess > balance.max_skew)));
    }

    /// The roles whose pods the constraint counts; none if it does not count its own.
    fn counted(&mut self, balance: &Balance, holders: &[usize]) -> Option<Vec<usize>> {
        let (term, over) = (&balance.term, self.fleet.members(&balance.over));
        let mut matched = self.index.find(&term.pods);
        let is_selective = !matched.is_empty();
        matched.retain(|&role| {
            let role = &self.roles[role];
            let in_scope = |&node: &usize| self.fleet.sites[node].labels.contains_key(&term.scope);
            role.current.iter().all(in_scope)
                && role.stray.is_none_or(|node| over[node])
                && !self.fleet.members(&role.places).is_disjoint(&over)
        });
        let (own, uncounted) = split(holders, &matched);
        let counts_daemons = !neighbours::staying(&self.resident_index, self.residents, &term.pods).is_empty();
        if counts_daemons || (is_selective && !uncounted.is_empty() && !over.is_clear()) {
            self.remark(Remark::UncountedSpread, holders, "spread", term);
        }
        own.first()?;
        if term.is_required() && !split(&matched, holders).1.is_empty() {
            self.remark(Remark::Stricter, holders, "other pods that it counts keep to its spread", term);
        }
        Some(matched)
    }

    /// With too few domains the minimum counts as 0, so that none may hold more than the skew.
    fn cap(&mut self, Balance { term, max_skew, .. }: &Balance, roles: &[usize], is_broken: bool) {
        if is_broken {
            self.remark(Remark::BrokenRule, roles, "spread", term);
            let together = format!("sum({} == {} {})", domain("a", term), domain("b", term), self.each("b", roles));
            let expression = format!("all({} or {together} <= {max_skew} {})", stays("a"), self.each("a", roles));
            let by_domain = self.where_pods_start(term, roles, &format!("{} <= {max_skew}", self.count(term, roles)));
            return self.add_expression("spread", [roles, roles], expression, by_domain);
        }
        self.add("spread", roles, vec![("max_per", scoped(term, Yaml::raw(max_skew)))], None);
    }

    /// Each domain keeps to the skew or, if it is `overfull` today, to its present excess over the emptiest.
    fn level(&mut self, balance: &Balance, roles: &[usize], over: &Places, overfull: &[(&Text, u32)]) {
        let term = &balance.term;
        for skew in BTreeSet::from_iter(overfull.iter().map(|&(_, excess)| excess).chain([balance.max_skew])) {
            let fuller = overfull.iter().filter(|&&(_, excess)| excess > skew).map(|&(domain, _)| domain.clone());
            let over = over.and(&self.fleet.with(&term.scope, Test::among(fuller).opposite()));
            self.add_spread(roles, term, skew, &over, None);
        }
        if !overfull.is_empty() {
            self.remark(Remark::BrokenRule, roles, "spread", term);
            self.add_spread(roles, term, balance.max_skew, over, Some(1));
        }
    }

    fn add_spread(&mut self, roles: &[usize], term: &Term, skew: u32, over: &Places, weight: Option<u32>) {
        let keys = vec![("spread", scoped(term, Yaml::raw(skew))), ("over", over.to_yaml(&self.fleet.known))];
        self.add("spread", roles, keys, weight);
    }
}
