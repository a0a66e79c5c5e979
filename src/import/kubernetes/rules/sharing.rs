//! What pods cannot share, a host port, and what they can share only on one node, a ReadWriteOnce volume.

use std::collections::{BTreeMap, BTreeSet};

use super::super::fleet::MACHINE;
use super::super::notes::Remark;
use super::Writer;
use crate::yaml_text::Yaml;

impl Writer<'_> {
    /// The users of one address clash with each other and with those who listen on all addresses.
    pub(super) fn host_ports(&mut self) {
        let mut users = BTreeMap::<_, BTreeMap<_, BTreeSet<usize>>>::new();
        for (at, role) in self.roles.iter().enumerate() {
            for port in &role.shape.ports {
                users.entry((port.number, &port.protocol)).or_default().entry(&port.address).or_default().insert(at);
            }
        }
        let mut seen = BTreeSet::new();
        for ((number, protocol), mut addresses) in users {
            let everywhere = addresses.remove(&None).unwrap_or_default();
            let alone = addresses.is_empty().then(BTreeSet::new);
            for roles in addresses.into_values().chain(alone) {
                let roles = Vec::from_iter(roles.union(&everywhere).copied());
                if seen.insert(roles.clone()) {
                    self.one_per_node(&format!("port {number}/{protocol}"), &roles);
                }
            }
        }
    }

    fn one_per_node(&mut self, purpose: &str, roles: &[usize]) {
        self.add(purpose, roles, vec![("max_per", Yaml::line([(MACHINE, Yaml::raw(1))]))], None);
    }

    pub(super) fn shared_claims(&mut self) {
        let mut users = BTreeMap::<_, Vec<usize>>::new();
        for (at, role) in self.roles.iter().enumerate() {
            for (claim, single) in &role.exclusive {
                users.entry((&role.workload.id.namespace, claim, *single)).or_default().push(at);
            }
        }
        for ((namespace, claim, single), mut roles) in users {
            let pods = roles.len() as u64;
            roles.dedup();
            let nodes = BTreeSet::from_iter(roles.iter().flat_map(|&role| self.roles[role].running(self.fleet)));
            // Some drivers do attach such a volume to several nodes.
            if pods < 2 || nodes.len() > 1 || self.replicas(&roles) < 2 {
                continue;
            }
            if single {
                self.notes.add(Remark::SinglePodClaim, format!("{namespace}/{claim}"));
                self.one_per_node(&format!("volume {claim}"), &roles);
            }
            self.add(&format!("volume {claim}"), &roles, vec![("within", Yaml::text(MACHINE))], None);
        }
    }
}
