//! Levers on a role: how many replicas it has, whether they move, and how many must serve.

use plan_models::{Closure, ConstraintId, RoleId, RuleId, RuleKind};
use serde_json::Value;

use super::{Change, Kind, Lever, MOST_ROLES_ASKED, SIZE_OF_NONE, Workshop};
use crate::explain::requirement::Requirement;
use crate::explain::setting::{Setting, text};
use crate::explain::{phrases, sight};
use crate::words::{self, count, counted};

impl<'a> Workshop<'a, '_> {
    pub(super) fn fewer_replicas(&self, role: RoleId) -> Lever<'a> {
        let (path, now) = self.replicas(role, "min");
        let change = self.to_replicas(role, path, now);
        Lever::new(Kind::FewerReplicas, now, move |steps| change(now - steps))
    }

    /// For a rule that more replicas can meet.
    pub(super) fn more_for_rule(&self, rule: RuleId) -> Vec<Lever<'a>> {
        let wanted = Requirement::Rule(rule).rules(self.model).filter_map(|(_, rule)| match &rule.kind {
            RuleKind::Across { least, .. } => Some((&rule.roles, u64::from(*least))),
            RuleKind::Near { others, .. } => {
                Some((others, rule.roles.iter().map(|it| self.scene.replicas(it) as u64).sum()))
            }
            _ => None,
        });
        self.more_replicas(wanted.flat_map(|(roles, most)| roles.iter().map(move |role| (role, most))))
    }

    /// For the roles that a constraint belongs to or names.
    pub(super) fn more_for_constraint(&self, id: ConstraintId) -> Vec<Lever<'a>> {
        let mut roles = sight::roles_named(self.model, &self.model.constraints[id].holds);
        roles.extend(Requirement::Constraint(id).roles(self.model));
        let most =
            2 * roles.iter().chain(&self.roles).map(|&role| self.scene.replicas(role) as u64 + 1).max().unwrap_or(0);
        self.more_replicas(roles.into_iter().map(|role| (role, most)))
    }

    /// Each role comes with the most replicas that are worth a try.
    fn more_replicas(&self, roles: impl Iterator<Item = (RoleId, u64)>) -> Vec<Lever<'a>> {
        let lever = |(role, most): (RoleId, u64)| {
            let (path, now) = self.replicas(role, "max");
            let change = self.to_replicas(role, path, now);
            Lever::new(Kind::MoreReplicas, most.saturating_sub(now), move |steps| change(now + steps))
        };
        roles.filter(|&(role, _)| !self.model.roles[role].removed).take(MOST_ROLES_ASKED).map(lever).collect()
    }

    /// The key that holds the number, or that `end` of the range, and its value.
    fn replicas(&self, role: RoleId, end: &'static str) -> (Vec<&'a str>, u64) {
        let mut path = vec!["roles", &self.model.roles[role].name, "replicas"];
        path.extend(self.spec.at(&path).is_some_and(|node| node.is_map()).then_some(end));
        let now = self.written(&path).unwrap_or(1);
        (path, now)
    }

    fn to_replicas(&self, role: RoleId, path: Vec<&'a str>, now: u64) -> impl Fn(u64) -> Change + use<'a> {
        let who = words::role(self.model, role);
        let range = self.model.roles[role].replicas;
        let (bound, actual) = match path.last() {
            Some(&"min") => ("at least ", range.min),
            Some(&"max") => ("up to ", range.max),
            _ => ("", range.min),
        };
        let scaling = if u64::from(actual) == now { "" } else { ", before scaling" };
        move |new| Change {
            text: format!(
                "run {bound}{} of {who}, not {}{scaling}",
                counted(new as usize, "replica"),
                count(now as usize)
            ),
            settings: vec![Setting::new(&path, new)],
            size: if new == 0 { SIZE_OF_NONE } else { new.abs_diff(now) as f64 / now.max(new) as f64 },
            coarse: false,
        }
    }

    pub(super) fn unpin(&self, id: RoleId) -> Vec<Lever<'a>> {
        let (model, who) = (self.model, words::role(self.model, id));
        let role = &model.roles[id];
        // What was never to move may well not bear two copies.
        let restart = vec![Setting::new(&["roles", &role.name, "move"], "restart")];
        let mut levers = vec![Lever::switch(
            Kind::Unpin,
            0.9,
            format!("let {who} move, by stopping it and starting it elsewhere"),
            restart,
        )];
        let is_lost = |home: &Option<_>| home.is_some_and(|home| self.scene.closes(home, Closure::Down));
        if role.current.iter().any(is_lost) {
            let name = |home: &Option<_>| {
                home.filter(|_| !is_lost(home)).map_or(Value::Null, |it| text(&model.machines[it].name))
            };
            let current = Setting::new(&["current", &role.name], Value::from_iter(role.current.iter().map(name)));
            let text = format!("give up what {who} had on machines that are down, and start it afresh");
            levers.push(Lever::switch(Kind::Unpin, 0.8, text, vec![current]));
        }
        levers
    }

    pub(super) fn downtime(&self, floor: Requirement) -> Lever<'a> {
        let model = self.model;
        let now = u64::from(floor.floor(model));
        let (path, who) = (floor.path(model), phrases::roles(model, floor.roles(model)));
        Lever::new(Kind::Downtime, now, move |steps| Change {
            text: match now - steps {
                0 => format!("let {who} go down for a time"),
                left => format!("let {who} serve with {} for a time", counted(left as usize, "replica")),
            },
            settings: vec![Setting::new(&path, now - steps)],
            size: steps as f64 / now as f64,
            coarse: false,
        })
    }
}
