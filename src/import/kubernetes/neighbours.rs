//! Narrows where each role may run by what is settled before planning: residents' ports and affinities, and the
//! labels that its own rules need.

use super::fleet::MACHINE;
use super::matching::Index;
use super::notes::Remark;
use super::places::Places;
use super::residents::Resident;
use super::roles::{self, Role};
use super::shape::Clause;
use super::{Context, Notes};

pub fn index<'a>(residents: &'a [Resident], context: &'a Context) -> Index<'a> {
    let pods = residents.iter().map(|resident| (&resident.workload.id.namespace, &*resident.labels));
    Index::new(pods, &context.cluster.namespaces)
}

pub fn narrow(roles: &mut [Role], residents: &[Resident], context: &Context, notes: &mut Notes) {
    let fleet = context.fleet;
    let (role_index, resident_index) = (roles::index(roles, context), index(residents, context));
    let around = |found: &[usize], scope: &str, inside| {
        let places = found.iter().map(|&resident| residents[resident].places.clone());
        fleet.domains_of(&places.fold(Places::nowhere(), Places::or), scope, inside)
    };
    let with_ports: Vec<_> = (0..residents.len()).filter(|&at| !residents[at].shape.ports.is_empty()).collect();
    let mut limits = Vec::new();
    for (at, resident) in residents.iter().enumerate() {
        for term in resident.shape.repulsions.iter().filter(|term| term.is_required()) {
            let away = around(&[at], &term.scope, false);
            limits.extend(role_index.find(&term.pods).into_iter().map(|role| (role, away.clone())));
        }
    }
    for (at, role) in roles.iter().enumerate() {
        let shape = &role.shape;
        let clashes =
            |other: &usize| residents[*other].shape.ports.iter().any(|p| shape.ports.iter().any(|q| p.clashes(q)));
        let repelled = shape.repulsions.iter().filter(|term| term.is_required());
        let repelled = repelled.map(|term| (resident_index.find(&term.pods), term.scope.as_str()));
        let avoided = repelled.chain([(with_ports.iter().copied().filter(clashes).collect(), MACHINE)]);
        limits.extend(
            avoided.filter(|(found, _)| !found.is_empty()).map(|(found, scope)| (at, around(&found, scope, false))),
        );
        for term in shape.attractions.iter().filter(|term| term.is_required()) {
            let (daemons, others) = (staying(&resident_index, residents, &term.pods), role_index.find(&term.pods));
            if !daemons.is_empty() && !others.is_empty() {
                notes.add(Remark::Stricter, format!("{} (affinity is met by daemons only)", role.workload.title()));
            }
            let is_settled = !daemons.is_empty() || others.is_empty();
            limits
                .push((at, if is_settled { around(&daemons, &term.scope, true) } else { fleet.in_scope(&term.scope) }));
        }
        let spreads = shape.spreads.iter().filter(|spread| spread.term.is_required());
        limits.extend(spreads.map(|spread| (at, fleet.in_scope(&spread.term.scope))));
    }
    for (role, limit) in limits {
        // What every machine passes is not worth a line.
        if !fleet.members(&limit).is_full() {
            roles[role].places = fleet.both(&roles[role].places, &limit);
        }
    }
}

/// The daemons that match.
pub fn staying(index: &Index, residents: &[Resident], query: &[Clause]) -> Vec<usize> {
    index.find(query).into_iter().filter(|&resident| residents[resident].leaving.is_none()).collect()
}
