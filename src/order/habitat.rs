//! Which machines are the same to a role, as far as the rules that hold only at the end can tell.

use plan_models::{MachineId, MachineSet, Model, RoleId, RoleSet, RuleKind, Scope, Table};
use rustc_hash::FxHashSet;

#[derive(Clone, Default)]
struct Habitat<'m> {
    scopes: Vec<Scope>,
    preferred: Vec<&'m MachineSet>,
}

/// A replica that moves between like machines can stay there: the move changes neither validity nor penalty.
pub(super) struct Habitats<'m> {
    model: &'m Model,
    roles: Table<RoleId, Habitat<'m>>,
}

impl<'m> Habitats<'m> {
    pub fn new(model: &'m Model) -> Self {
        let mut roles: Table<RoleId, Habitat> = vec![Habitat::default(); model.roles.len()].into();
        let mut noted = FxHashSet::default();
        for rule in model.rules.iter() {
            let others = match (&rule.kind, rule.weight) {
                (RuleKind::Where(_) | RuleKind::Limit { .. }, None) => continue,
                (RuleKind::Where(machines), Some(_)) => {
                    rule.roles.iter().for_each(|role| roles[role].preferred.push(machines));
                    continue;
                }
                (RuleKind::Limit { beside, .. }, Some(_)) => beside.as_ref(),
                (RuleKind::Near { others, .. }, _) => Some(others),
                (RuleKind::Spread { .. } | RuleKind::Across { .. } | RuleKind::Within { .. }, _) => None,
            };
            let scope = rule.kind.scope();
            let sets = others.into_iter().chain([&rule.roles]).filter(|set| noted.insert((set.0.as_ptr(), scope)));
            for role in sets.flat_map(RoleSet::iter) {
                let scopes = &mut roles[role].scopes;
                scopes.extend(scope.filter(|scope| !scopes.contains(scope)));
            }
        }
        Self { model, roles }
    }

    /// Whether a machine outside a domain of `scope` may be like one inside it.
    pub fn reach_beyond(&self, role: RoleId, scope: Scope) -> bool {
        !self.roles[role].scopes.iter().any(|&own| own == scope || own == Scope::Machine)
    }

    pub fn are_alike(&self, role: RoleId, a: MachineId, b: MachineId) -> bool {
        let Habitat { scopes, preferred } = &self.roles[role];
        scopes.iter().all(|&scope| self.model.domain(scope, a) == self.model.domain(scope, b))
            && preferred.iter().all(|machines| machines.contains(a) == machines.contains(b))
    }
}
