//! The parts of a spec that a conflict can name. Each can be dropped on its own, and dropping only ever allows more.

use plan_models::{
    Closure, ConstraintId, Holder, Machine, Model, MoveMethod, PoolId, ResourceId, RoleId, Rule, RuleId,
};

/// A part of a spec that a conflict can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requirement {
    Replicas(RoleId),
    /// `move: never`
    Pinned(RoleId),
    /// With the rules after it that are written at the same path, as the items of one `near` are.
    Rule(RuleId),
    Constraint(ConstraintId),
    Only(PoolId),
    Closed(Closure),
    Resource(ResourceId),
    MinAvailable(RoleId),
    /// A `min_available` under `rules`: an index into [`Model::availability`].
    Availability(usize),
}

impl Requirement {
    /// All that bind a placement, with those of each role side by side.
    pub(super) fn of_placement(model: &Model) -> Vec<Self> {
        let mut all = Vec::new();
        for (id, role) in model.roles.entries() {
            all.extend((role.replicas.min > 0).then_some(Self::Replicas(id)));
            let runs = || role.current.iter().any(Option::is_some);
            all.extend((role.move_method == MoveMethod::Never && runs()).then_some(Self::Pinned(id)));
        }
        let mut before: &[String] = &[];
        for (id, rule) in model.rules.entries().filter(|(_, rule)| rule.weight.is_none() && !is_given(rule)) {
            all.extend((rule.origin.path != before).then_some(Self::Rule(id)));
            before = &rule.origin.path;
        }
        all.extend(model.constraints.entries().filter(|(_, it)| it.weight.is_none()).map(|it| Self::Constraint(it.0)));
        all.sort_by_key(|it| it.roles(model).first().copied());
        all.extend(model.pools.entries().filter(|(_, pool)| pool.only.is_some()).map(|(id, _)| Self::Only(id)));
        let used = |&closure: &Closure| model.machines.iter().any(|machine| is_closed(machine, closure));
        all.extend([Closure::Cordon, Closure::Drain, Closure::Down].into_iter().filter(used).map(Self::Closed));
        all.extend(model.resources.ids().map(Self::Resource));
        all
    }

    /// Those, and all that bind the way there.
    pub(super) fn of_deployment(model: &Model) -> Vec<Self> {
        let running = model.roles.entries().filter(|(_, role)| role.current.iter().any(Option::is_some));
        let floors = running.map(|(id, _)| Self::MinAvailable(id));
        floors.chain((0..model.availability.len()).map(Self::Availability)).chain(Self::of_placement(model)).collect()
    }

    pub fn path(self, model: &Model) -> Vec<String> {
        let path = |keys: &[&str]| keys.iter().map(|&key| key.into()).collect();
        match self {
            Self::Replicas(role) => path(&["roles", &model.roles[role].name, "replicas"]),
            Self::Pinned(role) => path(&["roles", &model.roles[role].name, "move"]),
            Self::MinAvailable(role) => path(&["roles", &model.roles[role].name, "min_available"]),
            Self::Rule(rule) => model.rules[rule].origin.path.clone(),
            Self::Constraint(constraint) => model.constraints[constraint].origin.path.clone(),
            Self::Availability(index) => model.availability[index].origin.path.clone(),
            Self::Only(pool) => path(&["machines", &model.pools[pool].name, "only"]),
            Self::Closed(closure) => path(&[closure.key()]),
            Self::Resource(resource) => path(&["resources", &model.resources[resource].name]),
        }
    }

    /// The roles that it is about; none if it is about the fleet.
    pub(super) fn roles<'a>(&'a self, model: &'a Model) -> &'a [RoleId] {
        match self {
            Self::Replicas(role) | Self::Pinned(role) | Self::MinAvailable(role) => std::slice::from_ref(role),
            Self::Rule(rule) => &model.rules[*rule].roles.0,
            Self::Availability(index) => &model.availability[*index].roles.0,
            Self::Constraint(constraint) => match &model.constraints[*constraint].holder {
                Some(Holder::Role(role)) => std::slice::from_ref(role),
                _ => &[],
            },
            Self::Only(_) | Self::Closed(_) | Self::Resource(_) => &[],
        }
    }

    /// How many replicas a `min_available` keeps serving; 0 for anything else.
    pub(super) fn floor(self, model: &Model) -> u32 {
        let roles = || self.roles(model).iter().map(|&role| &model.roles[role]);
        let placed = roles().map(|role| role.replicas.min).sum();
        let floor = match self {
            Self::MinAvailable(role) => model.roles[role].floor(placed),
            Self::Availability(index) => model.availability[index].floor.of(placed),
            _ => 0,
        };
        floor.min(roles().map(|role| role.current.iter().flatten().count() as u32).sum())
    }

    /// Whether it only says what the machines offer. Two conflicts may share these and still be independent.
    pub(super) fn is_of_fleet(self) -> bool {
        matches!(self, Self::Only(_) | Self::Closed(_) | Self::Resource(_))
    }

    pub(super) fn rules(self, model: &Model) -> impl Iterator<Item = (RuleId, &Rule)> {
        let first = if let Self::Rule(first) = self { first.index() } else { model.rules.len() };
        let from_first = (first..model.rules.len()).map(RuleId::from).map(|id| (id, &model.rules[id]));
        from_first.take_while(move |(_, rule)| rule.origin.path == model.rules[RuleId::from(first)].origin.path)
    }
}

/// Those of `all` that are about the fleet or one of `roles`, which are in ascending order.
pub(super) fn concerning(model: &Model, all: &[Requirement], roles: &[RoleId]) -> Vec<Requirement> {
    let concerns = |it: &Requirement| match it.roles(model) {
        [] => true,
        own => own.iter().any(|role| roles.binary_search(role).is_ok()),
    };
    all.iter().copied().filter(concerns).collect()
}

/// The roles that any of `requirements` is about, in ascending order.
pub(super) fn roles_of(model: &Model, requirements: &[Requirement]) -> Vec<RoleId> {
    let mut roles: Vec<_> = requirements.iter().flat_map(|it| it.roles(model)).copied().collect();
    roles.sort_unstable();
    roles.dedup();
    roles
}

/// A rule that no file has is part of the question, such as that of `plan why`, and is never dropped.
pub(super) fn is_given(rule: &Rule) -> bool {
    rule.origin.path.is_empty()
}

pub(super) fn is_closed(machine: &Machine, closure: Closure) -> bool {
    match closure {
        Closure::Down => machine.down,
        Closure::Drain => machine.drain,
        Closure::Cordon => machine.cordon,
    }
}
