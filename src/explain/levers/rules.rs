//! Levers on rules and constraints: a looser number, or a preference in place of a demand.

use plan_models::{ConstraintId, Node, RuleId, RuleKind};
use serde_json::{Map, Value, json};

use super::{Change, Kind, Lever, Workshop};
use crate::explain::phrases;
use crate::explain::setting::{Setting, copy};
use crate::words::violations::scope_name;
use crate::words::{counted, plain};

/// A `where` more often states a fact, such as which machines have the disks, than a wish.
const SIZE_OF_SOFT_WHERE: f64 = 1.2;

impl<'a> Workshop<'a, '_> {
    pub(super) fn looser(&self, id: RuleId) -> Option<Lever<'a>> {
        let (model, rule) = (self.model, &self.model.rules[id]);
        let (path, who) = (&rule.origin.path, phrases::roles(model, &rule.roles.0));
        let scope = scope_name(model, rule.kind.scope()?);
        let replicas: u64 = rule.roles.iter().map(|role| u64::from(model.roles[role].replicas.max)).sum();
        let (now, steps): (u64, _) = match rule.kind {
            RuleKind::Limit { most, .. } if path[2] == "max_per" => (most.into(), replicas.saturating_sub(most.into())),
            RuleKind::Spread { skew, .. } => (skew.into(), replicas.saturating_sub(skew.into())),
            RuleKind::Across { least, .. } => (least.into(), u64::from(least).saturating_sub(1)),
            _ => return None,
        };
        // `spread: zone` has no place for a number.
        let bare_scope = self.spec.at(&path[..3]).and_then(Node::text);
        Some(Lever::new(Kind::Looser, steps, move |steps| {
            let (new, text): (u64, _) = match rule.kind {
                RuleKind::Across { .. } => {
                    (now - steps, format!("let {who} be in {}", counted((now - steps) as usize, &scope)))
                }
                RuleKind::Spread { .. } => {
                    (now + steps, format!("let the spread of {who} by {scope} differ by {}", now + steps))
                }
                _ => (now + steps, format!("allow {} of {who} per {scope}", now + steps)),
            };
            let value = bare_scope.map_or(new.into(), |scope| json!({scope: new}));
            let size = steps as f64 / now.max(new) as f64;
            Change::new(format!("{text}, not {now}"), vec![Setting::new(path, value)], size)
        }))
    }

    pub(super) fn soft_rule(&self, id: RuleId) -> Option<Lever<'a>> {
        let rule = &self.model.rules[id];
        let (path, size) = (&rule.origin.path, if rule.kind.scope().is_none() { SIZE_OF_SOFT_WHERE } else { 1.0 });
        if path[0] == "rules" {
            let settings = vec![Setting::new(&["rules", &path[1], "weight"], 1)];
            return Some(Lever::switch(
                Kind::Soft,
                size,
                format!("make the rule {} a preference", plain(&path[1])),
                settings,
            ));
        }
        let text = format!("make the `{}` of {} a preference", plain(&path[2..].join(".")), plain(&path[1]));
        Some(Lever::switch(Kind::Soft, size, text, self.moved_to_prefer(path)?))
    }

    /// Deletes the rule at `path` from its role, and adds it to the role's `prefer`.
    fn moved_to_prefer(&self, path: &[String]) -> Option<Vec<Setting>> {
        let (role, key) = (self.spec.at(&path[..2])?, path[2].as_str());
        let value = copy(self.spec.at(path)?);
        let mut preference =
            Map::from_iter([(key.into(), path.get(3).map_or(value.clone(), |scope| json!({scope: value})))]);
        let is_whole_key = path.len() == 3 || role.get(key)?.entries().len() == 1;
        let mut settings = vec![Setting::new(if is_whole_key { &path[..3] } else { path }, Value::Null)];
        let qualifier = [("max_per", "beside"), ("spread", "over")].into_iter().find(|it| it.0 == key);
        if let Some(entry) = qualifier.and_then(|(_, qualifier)| role.entry(qualifier)) {
            preference.insert(entry.key.to_string(), copy(&entry.value));
            settings.extend(is_whole_key.then(|| Setting::new(&["roles", &path[1], &entry.key], Value::Null)));
        }
        let prefer = match role.get("prefer").filter(|others| !others.is_null()) {
            Some(others) => others.items().iter().map(copy).chain([preference.into()]).collect(),
            None => Value::Object(preference),
        };
        settings.push(Setting::new(&["roles", &path[1], "prefer"], prefer));
        Some(settings)
    }

    pub(super) fn soft_constraint(&self, id: ConstraintId) -> Option<Lever<'a>> {
        let path = &self.model.constraints[id].origin.path;
        let setting = match self.spec.at(path)? {
            node if node.is_map() => Setting::new(&[&path[..], &["weight".into()]].concat(), 1),
            node => Setting::new(path, json!({"holds": copy(node), "weight": 1})),
        };
        let text = format!("make {} a preference", phrases::constraint_name(self.model, id));
        Some(Lever::switch(Kind::Soft, 1.0, text, vec![setting]))
    }
}
