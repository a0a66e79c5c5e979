//! Pod affinity and anti-affinity.

use super::super::fleet::MACHINE;
use super::super::notes::Remark;
use super::super::shape::Term;
use super::super::{literal, neighbours};
use super::{Writer, domain, scoped, split, stays};
use crate::yaml_text::Yaml;

impl Writer<'_> {
    /// No pod of `holders` shares a domain with another pod that the term matches, whichever came first.
    pub(super) fn repulsion(&mut self, term: &Term, holders: &[usize]) {
        let matched = self.index.find(&term.pods);
        if matched.is_empty() || !self.has_scope(term) {
            return;
        }
        let (both, only_holding) = split(holders, &matched);
        let weight = term.weight;
        if term.is_required() {
            let is_broken = self.is_crowded(term, holders, &matched, &both);
            if is_broken {
                self.remark(Remark::BrokenRule, holders, "anti-affinity", term);
            }
            if is_broken || self.may_leave_scope(holders, term) {
                let either = [&only_holding[..], &matched].concat();
                let [holding, matching, all] = [holders, &matched, &either].map(|roles| self.count(term, roles));
                let by_domain =
                    self.where_pods_start(term, &either, &format!("{holding} == 0 or {matching} == 0 or {all} == 1"));
                let by_pairs = self.no_new_pair(term, holders, &matched);
                return self.add_expression("anti-affinity", [holders, &matched], by_pairs, by_domain);
            }
        }
        self.add("anti-affinity", &both, vec![("max_per", scoped(term, Yaml::raw(1)))], weight);
        for (roles, others) in [(&only_holding, &matched), (&both, &split(&matched, holders).1)] {
            if !others.is_empty() {
                self.add("anti-affinity", roles, vec![("apart", scoped(term, self.names(others)))], weight);
            }
        }
    }

    fn is_crowded(&self, term: &Term, holders: &[usize], matched: &[usize], both: &[usize]) -> bool {
        let (matched, both) = (self.tally(matched, term), self.tally(both, term));
        self.tally(holders, term).into_iter().filter(|(domain, _)| domain.is_some()).any(|(domain, holding)| {
            // A pod does not repel itself.
            let pairs = u64::from(holding) * u64::from(matched.get(&domain).copied().unwrap_or(0));
            pairs > u64::from(both.get(&domain).copied().unwrap_or(0))
        })
    }

    /// A node without the label passes anti-affinity, but fails a built-in rule.
    fn may_leave_scope(&self, roles: &[usize], term: &Term) -> bool {
        let labelled = self.fleet.members(&self.fleet.in_scope(&term.scope));
        let leaves = |&role: &usize| {
            let role = &self.roles[role];
            let tolerated = self.fleet.members(&self.fleet.tolerated(&role.shape.tolerations));
            let allowed = self.fleet.members(&role.places);
            allowed.difference(&labelled).any(|site| tolerated[site])
                || role.current.iter().any(|&node| !labelled[node])
        };
        !labelled.is_full() && roles.iter().any(leaves)
    }

    fn no_new_pair(&self, term: &Term, holders: &[usize], matched: &[usize]) -> String {
        let (a, b) = (domain("a", term), domain("b", term));
        let outside = if term.scope == MACHINE { String::new() } else { format!(" or {a} == null") };
        let (old, pairs) = ([stays("a"), stays("b")].join(" and "), [self.each("a", holders), self.each("b", matched)]);
        format!("all(a == b{outside} or {a} != {b} or ({old}) {})", pairs.join(" "))
    }

    /// Each pod of `holders` shares a domain with another that the term matches.
    pub(super) fn attraction(&mut self, term: &Term, holders: &[usize]) {
        let matched = self.index.find(&term.pods);
        let daemons = neighbours::staying(&self.resident_index, self.residents, &term.pods);
        // In these cases the roles' places already say all.
        if matched.is_empty() || !daemons.is_empty() || !self.has_scope(term) {
            return;
        }
        let (both, only_holding) = split(holders, &matched);
        if !only_holding.is_empty() {
            self.near(term, &only_holding, &matched);
        }
        if !both.is_empty() {
            self.flock(term, &both, &split(&matched, holders).1);
        }
    }

    fn near(&mut self, term: &Term, holders: &[usize], targets: &[usize]) {
        if term.is_required() && !self.is_near(term, holders, targets) {
            self.remark(Remark::BrokenRule, holders, "affinity", term);
            let expression =
                format!("all({} or {} {})", stays("a"), self.joins(term, targets, ""), self.each("a", holders));
            let by_domain = self.where_pods_start(term, holders, &format!("{} > 0", self.count(term, targets)));
            return self.add_expression("affinity", [holders, targets], expression, by_domain);
        }
        // A list within the list, as any one of the targets will do.
        self.add("affinity", holders, vec![("near", scoped(term, Yaml::List(vec![self.names(targets)])))], term.weight);
    }

    fn is_near(&self, term: &Term, holders: &[usize], targets: &[usize]) -> bool {
        let targets = self.tally(targets, term);
        self.tally(holders, term).keys().all(|domain| domain.is_some() && targets.contains_key(domain))
    }

    /// For pods that match their own term: the first may start anywhere, and the others go where one is.
    fn flock(&mut self, term: &Term, holders: &[usize], others: &[usize]) {
        let occupied = self.tally(holders, term);
        let anchored = self.tally(others, term).keys().any(Option::is_some);
        let within = vec![("within", literal(&term.scope))];
        if !term.is_required() || (others.is_empty() && occupied.len() <= 1 && !occupied.contains_key(&None)) {
            return self.add("affinity", holders, within, term.weight);
        }
        if anchored && self.is_near(term, holders, others) {
            return self.near(term, holders, others);
        }
        let (a, b) = (domain("a", term), domain("b", term));
        let outside = if term.scope == MACHINE { "false".into() } else { format!("{b} == null") };
        let mut ways = vec![stays("a"), self.joins(term, holders, &format!("{} and ", stays("b")))];
        let mut first = format!("all({outside} or {a} == {b} {})", self.each("b", holders));
        if !others.is_empty() {
            ways.push(self.joins(term, others, ""));
            first = format!("({first} and all({outside} or not {} {}))", stays("b"), self.each("b", others));
        }
        let expression = format!("all({} or {first} {})", ways.join(" or "), self.each("a", holders));
        let by_domain = self.flock_by_domain(term, holders, others);
        self.add_expression("affinity", [holders, &[holders, others].concat()], expression, by_domain);
    }

    fn flock_by_domain(&self, term: &Term, holders: &[usize], others: &[usize]) -> String {
        let joined = format!("{} > 0 or {} > 0", self.staying(term, holders), self.count(term, others));
        let all = format!("sum(r.replicas for r in {})", self.list(holders));
        let mut first = format!("any({} == {all} {})", self.count(term, holders), self.each_domain(term));
        if !others.is_empty() {
            first += &format!(" and all(not {} {})", stays("b"), self.each("b", others));
        }
        format!("{} or ({first})", self.where_pods_start(term, holders, &joined))
    }

    /// An expression that holds if `a` is in a domain with a replica `b` of `roles`, after `condition`.
    fn joins(&self, term: &Term, roles: &[usize], condition: &str) -> String {
        format!("any({condition}{} == {} {})", domain("a", term), domain("b", term), self.each("b", roles))
    }
}
