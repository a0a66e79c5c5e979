//! Expressions that count pods domain by domain. They grow with the fleet, where those over pairs grow with the square
//! of the pods.

use super::super::fleet::MACHINE;
use super::super::shape::Term;
use super::Writer;
use crate::yaml_text::quoted;

impl Writer<'_> {
    /// The clause of a generator in which `d` is each domain.
    pub(super) fn each_domain(&self, term: &Term) -> String {
        if term.scope == MACHINE {
            return "for d in machines".into();
        }
        format!("for d in [{}]", Vec::from_iter(self.fleet.known[&term.scope].iter().map(|it| quoted(it))).join(", "))
    }

    /// That `condition` holds in each domain in which a pod of `roles` starts.
    pub(super) fn where_pods_start(&self, term: &Term, roles: &[usize], condition: &str) -> String {
        let (staying, all) = (self.staying(term, roles), self.count(term, roles));
        format!("all({staying} == {all} or {condition} {})", self.each_domain(term))
    }

    /// How many pods of `roles` are in `d`.
    pub(super) fn count(&self, term: &Term, roles: &[usize]) -> String {
        let (machines, m) = machines_of_domain(term);
        if roles.is_empty() { "0".into() } else { format!("sum(r.on({m}) {machines}for r in {})", self.list(roles)) }
    }

    /// How many of them were there before.
    pub(super) fn staying(&self, term: &Term, roles: &[usize]) -> String {
        let (machines, m) = machines_of_domain(term);
        format!("sum(not i.moved {machines}{} if i.previous == {m})", self.each("i", roles))
    }
}

/// The clause that goes through the machines of `d`, and its variable.
fn machines_of_domain(term: &Term) -> (String, &'static str) {
    match term.scope == MACHINE {
        true => (String::new(), "d"),
        false => (format!("for m in machines if m.labels[{}] == d ", quoted(&term.scope)), "m"),
    }
}
