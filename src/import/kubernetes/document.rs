//! Puts the spec together.

use std::collections::BTreeSet;

use plan_models::Text;

use super::api::Taint;
use super::catalogue::Catalogue;
use super::fleet::{CORDON_TAINT, Fleet, Site, taint_set, tolerates};
use super::machines::{Machines, tolerance_label};
use super::notes::{Note, Remark};
use super::residents::Resident;
use super::roles::Role;
use super::rules::{Moving, Rule, Rules};
use super::workloads::Workload;
use super::{IMPORTED_LABEL, KIND_LABEL, NAMESPACE_LABEL, Names, Notes, WORKLOAD_LABEL, literal, quantity};
use crate::yaml_text::{Yaml, comment};

type Keys = Vec<(&'static str, Yaml)>;

pub struct Document<'a> {
    pub fleet: &'a Fleet,
    pub catalogue: &'a Catalogue,
    pub roles: &'a [Role<'a>],
    pub residents: &'a [Resident<'a>],
}

impl Document<'_> {
    /// `names` holds those of the roles.
    pub fn to_yaml(&self, rules: Rules, names: &mut Names, notes: &mut Notes) -> Yaml {
        let Self { fleet, catalogue, roles, residents } = *self;
        let mut tolerated = BTreeSet::new();
        let barriers = Vec::from_iter(fleet.taint_sets.values().filter_map(|taints| {
            let taints = Vec::from_iter(taints.iter().filter(|taint| taint.key != CORDON_TAINT));
            (!taints.is_empty()).then(|| (taint_set(taints.iter().copied()), taints))
        }));
        let bodies =
            roles.iter().zip(&rules.moving).map(|(role, &moving)| self.role(role, moving, &barriers, &mut tolerated));
        let mut bodies: Vec<_> = bodies.collect();
        let named = self.distribute(rules.built_in, &mut bodies);
        let placed = roles.iter().zip(bodies).map(|(role, keys)| (role.name.clone(), Yaml::block(keys)));
        let daemons = residents.iter().filter(|resident| resident.leaving.is_none());
        let daemons = daemons.map(|daemon| (names.unique(daemon.workload.title()), self.daemon(daemon)));
        let mut expression_names = Names::default();
        let expressions =
            rules.expressions.into_iter().map(|(name, text)| (expression_names.unique(name), literal(&text)));
        let nodes = |is_picked: fn(&Site) -> bool| {
            Yaml::List(fleet.nodes().iter().filter(|node| is_picked(node)).map(|node| literal(&node.name)).collect())
        };
        fleet.nodes().iter().filter(|node| node.down).for_each(|node| notes.add(Remark::Down, &node.name));
        let sections = [
            ("machines", Machines { fleet, catalogue, roles, residents, tolerated }.to_yaml(notes)),
            ("cordon", nodes(|node| node.cordoned && !node.down)),
            ("down", nodes(|node| node.down)),
            ("roles", Yaml::block(placed.chain(daemons))),
            ("rules", named),
            ("constraints", Yaml::block(expressions)),
            ("current", self.current()),
        ];
        Yaml::block(sections.into_iter().filter(|(_, section)| !section.is_empty()))
    }

    fn role(
        &self,
        role: &Role,
        moving: Moving,
        barriers: &[(Text, Vec<&Taint>)],
        tolerated: &mut BTreeSet<Text>,
    ) -> Keys {
        let shape = &role.shape;
        let mut labels = identity(role.workload);
        labels.push((IMPORTED_LABEL.into(), Yaml::raw(role.replicas)));
        let passed =
            barriers.iter().filter(|(_, taints)| taints.iter().all(|taint| tolerates(&shape.tolerations, taint)));
        for set in BTreeSet::from_iter(passed.map(|(set, _)| set)) {
            tolerated.insert(set.clone());
            labels.push((tolerance_label(set), Yaml::raw(true)));
        }
        let mut keys = vec![
            ("replicas", Yaml::raw(role.replicas)),
            ("needs", quantity::to_yaml(&shape.needs)),
            ("labels", Yaml::Line(labels)),
        ];
        keys.extend(moving.method.map(|method| ("move", Yaml::text(method))));
        keys.extend(moving.floor.map(|floor| ("min_available", floor.to_yaml())));
        keys.extend((shape.priority != 0).then(|| ("priority", Yaml::raw(shape.priority))));
        keys.extend((!role.places.is_everywhere()).then(|| ("where", role.places.to_yaml(&self.fleet.known))));
        for (weight, places) in shape.preferences.iter().filter(|(_, places)| !places.is_everywhere()) {
            prefer(&mut keys, vec![("where", places.to_yaml(&self.fleet.known))], *weight);
        }
        keys
    }

    fn daemon(&self, Resident { workload, shape, places, .. }: &Resident) -> Yaml {
        let mut keys = vec![
            ("replicas", Yaml::text("each")),
            ("needs", quantity::to_yaml(&shape.needs)),
            ("labels", Yaml::Line(identity(workload))),
        ];
        keys.extend((!places.is_everywhere()).then(|| ("where", places.to_yaml(&self.fleet.known))));
        Yaml::block(keys)
    }

    /// Writes each rule about a single role in that role, if there is room, and returns the others.
    fn distribute(&self, rules: Vec<Rule>, bodies: &mut [Keys]) -> Yaml {
        let (mut named, mut names) = (Vec::new(), Names::default());
        for Rule { name, roles, keys, weight } in rules {
            let body = &mut bodies[roles[0]];
            let has_room =
                keys.iter().all(|(key, _)| *key != "min_available" && body.iter().all(|(own, _)| own != key));
            match (roles.len(), weight) {
                (1, Some(weight)) => prefer(body, keys, weight),
                (1, None) if has_room => body.extend(keys),
                _ => {
                    let roles = ("roles", Yaml::one_or_list(roles.iter().map(|&role| literal(&self.roles[role].name))));
                    let weight = weight.map(|weight| ("weight", Yaml::raw(weight)));
                    named.push((names.unique(name), Yaml::block([roles].into_iter().chain(keys).chain(weight))));
                }
            }
        }
        Yaml::Block(named)
    }

    fn current(&self) -> Yaml {
        let nodes =
            |role: &Role| Yaml::List(role.current.iter().map(|&node| literal(&self.fleet.sites[node].name)).collect());
        let running = self.roles.iter().filter(|role| !role.current.is_empty());
        Yaml::block(running.map(|role| (role.name.as_str(), nodes(role))))
    }
}

fn identity(workload: &Workload) -> Vec<(String, Yaml)> {
    let id = &workload.id;
    let labels = [(NAMESPACE_LABEL, &id.namespace), (KIND_LABEL, &id.kind), (WORKLOAD_LABEL, &id.name)];
    labels.into_iter().map(|(label, value)| (label.into(), literal(value))).collect()
}

fn prefer(body: &mut Keys, mut rule: Keys, weight: u32) {
    rule.push(("weight", Yaml::raw(weight)));
    match body.iter_mut().find(|(key, _)| *key == "prefer") {
        Some((_, Yaml::List(rules))) => rules.push(Yaml::line(rule)),
        _ => body.push(("prefer", Yaml::List(vec![Yaml::line(rule)]))),
    }
}

/// The comment that opens the spec, with every note in full.
pub fn preamble(notes: &[Note]) -> String {
    let mut text = comment(
        "Imported from Kubernetes. A plan shows that a placement exists, not that the scheduler would choose it.",
    );
    for note in notes {
        text += &(comment("") + &comment(&format!("{}:", note.heading())));
        text.extend(note.subjects.iter().map(|subject| comment(&format!("  {subject}"))));
    }
    text + "\n"
}
