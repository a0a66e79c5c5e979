//! What a loop over replicas reads of each, as its text shows.

use plan_models::expression::{Expr, Function, Kind, Slot, Text};
use plan_models::{Holder, Model, RoleId, Setting};

use super::loops::Body;

#[derive(Default)]
pub struct Usage<'m> {
    /// It reads something that can differ between two replicas of a role on one machine.
    pub identity: bool,
    pub role: bool,
    /// The keys of `config` that it reads; none stands for all.
    config: Vec<Option<&'m Text>>,
    /// The largest parts that read nothing but the replica's machine.
    pub of_machine: Vec<&'m Expr>,
    /// The largest parts that read only the variables of outer loops.
    pub of_outer: Vec<&'m Expr>,
}

impl<'m> Usage<'m> {
    pub fn of(parts: impl IntoIterator<Item = &'m Expr>, slot: Slot) -> Self {
        let mut usage = Self::default();
        parts.into_iter().for_each(|part| usage.note(part, slot));
        usage
    }

    pub fn of_body(body: Body<'m>) -> Self {
        let inner = body.inner.iter().flat_map(|clause| [&clause.source].into_iter().chain(&clause.conditions));
        Self::of(body.conditions().chain(inner).chain([body.element]), body.slot)
    }

    /// Whether it reads the role, and nothing else that varies.
    pub fn is_of_role_alone(&self) -> bool {
        !self.identity && self.config.is_empty() && self.of_machine.is_empty() && self.of_outer.is_empty()
    }

    pub fn is_of_machine_alone(&self) -> bool {
        !self.identity && !self.role && self.config.is_empty() && self.of_outer.is_empty()
    }

    pub fn tells_apart(&self, model: &Model, role: RoleId) -> bool {
        let Some(config) = model.config.of.get(&Holder::Role(role)).filter(|it| !it.is_constant()) else {
            return self.identity;
        };
        let varies = |key: &Option<&Text>| match (config.get(), key) {
            (Setting::Block(block), Some(key)) => {
                model.config.blocks[*block].get(*key).is_some_and(|it| it.fixed().is_none())
            }
            _ => true,
        };
        self.identity || self.config.iter().any(varies)
    }

    fn note(&mut self, expr: &'m Expr, slot: Slot) {
        // A list of replicas is large, so what it is made from stands for it.
        let is_small = !matches!(&expr.kind, Kind::Comprehension(..))
            && !matches!(&expr.kind, Kind::Field(_, key, _) if &**key == "instances");
        match &expr.kind {
            _ if expr.free & ((2 << slot) - 1) == 0 => {}
            _ if is_small && expr.free >> slot == 0 => self.of_outer.push(expr),
            _ if is_small && expr.free == 1 << slot && reads_only_machine(expr, slot) => self.of_machine.push(expr),
            _ if field_of(expr, slot) == Some("role") => self.role = true,
            _ if field_of(expr, slot) == Some("config") => self.config.push(None),
            Kind::Field(base, key, _) if field_of(base, slot) == Some("config") => self.config.push(Some(key)),
            Kind::Variable(_) => self.identity = true,
            // What is inside is read in another state, so its parts say nothing about it.
            Kind::Call(Function::Old, _) => self.identity = true,
            _ => expr.children().into_iter().for_each(|child| self.note(child, slot)),
        }
    }
}

/// The key, if `expr` is a field of the variable.
fn field_of(expr: &Expr, slot: Slot) -> Option<&str> {
    match &expr.kind {
        Kind::Field(base, key, _) if matches!(base.kind, Kind::Variable(it) if it == slot) => Some(key),
        _ => None,
    }
}

fn reads_only_machine(expr: &Expr, slot: Slot) -> bool {
    match &expr.kind {
        _ if !expr.reads(slot) || field_of(expr, slot) == Some("machine") => true,
        Kind::Variable(_) | Kind::Call(Function::Old, _) => false,
        _ => expr.children().into_iter().all(|child| reads_only_machine(child, slot)),
    }
}
