//! The steps by which a role, or a mix of roles, can grow. Each step has more replicas than the one before.

use plan_models::{Diagnostic, Model, Number, Replicas, RoleId, RuleKind, fits_pattern};

use super::Growth;
use crate::study::variant::without_goals;
use crate::study::{Result, Usage, refusal, refused};

/// Where no resource sets a limit, a study goes up to this many replicas for each machine, and at least to the second.
const UNLIMITED: (usize, usize) = (16, 10_000);
const MOST_REPLICAS: usize = 2_000_000;

pub(super) struct Ladder {
    /// What each role has at a factor of 1.
    pub roles: Vec<(RoleId, Replicas)>,
    /// From 0, the largest factor that gives each step's numbers, as a fraction.
    factors: Vec<(u32, u32)>,
    /// The step that the spec is on; past the top if the resources do not reach.
    pub own: usize,
    /// The resources allow no step above the last.
    pub is_whole: bool,
}

impl Ladder {
    pub fn new(model: &Model, growth: &Growth) -> Result<Self> {
        let (roles, own) = match growth {
            Growth::Role(name) => {
                let role = matching(model, name, |role| role == name)?[0];
                (vec![(role, Replicas { min: 1, max: 1 })], model.roles[role].replicas.min)
            }
            Growth::Mix(patterns) => (mix(model, patterns)?, 1),
        };
        let unit = |role| roles.binary_search_by_key(&role, |it| it.0).ok().map(|at| roles[at].1.min as usize);
        let fixed =
            Usage::all(model, |id| unit(id).map_or(model.roles[id].replicas.min as usize, |_| 0), model.machines.ids());
        let growing = Usage::all(model, |id| unit(id).unwrap_or(0), std::iter::empty());
        let limits = fixed.iter().zip(growing).filter(|(_, each)| each.needed > 0);
        let limit = limits.map(|(rest, each)| Number::new((rest.available - rest.needed).max(0), each.needed)).min();
        let most = if limit.is_some() {
            MOST_REPLICAS
        } else {
            (UNLIMITED.0 * model.machines.len()).clamp(UNLIMITED.1, MOST_REPLICAS)
        };
        let cap =
            Number::new(most as i128, roles.iter().map(|(_, it)| i128::from(it.max)).sum()).max(i128::from(own).into());
        let top = limit.map_or(cap, |limit| limit.min(cap));

        let sizes: std::collections::BTreeSet<_> = roles.iter().map(|(_, replicas)| replicas.min).collect();
        let steps_of = |size: u32| (0..=(top * i128::from(size)).to_integer() as u32).map(move |count| (count, size));
        let mut factors: Vec<_> = sizes.into_iter().flat_map(steps_of).collect();
        let order =
            |a: &(u32, u32), b: &(u32, u32)| (u64::from(a.0) * u64::from(b.1)).cmp(&(u64::from(b.0) * u64::from(a.1)));
        factors.sort_by(order);
        factors.dedup_by(|a, b| order(a, b).is_eq());
        let own = factors.partition_point(|factor| order(factor, &(own, 1)).is_lt());
        Ok(Self { roles, factors, own, is_whole: limit == Some(top) })
    }

    pub fn top(&self) -> usize {
        self.factors.len() - 1
    }

    /// Just past the top, it is the least factor that changes a number.
    fn factor(&self, step: usize) -> Number {
        let Some(&(count, size)) = self.factors.get(step) else {
            let (last, sizes) =
                (self.factor(self.top()), self.roles.iter().map(|(_, replicas)| i128::from(replicas.min)));
            return sizes.map(|size| Number::new((last * size).to_integer() + 1, size)).min().expect("a role grows");
        };
        Number::new(count.into(), size.into())
    }

    /// The factor to three decimals, or to as many as keep it above the step before.
    pub fn decimal(&self, step: usize) -> Number {
        let (exact, below) = (self.factor(step), step.checked_sub(1).map(|lower| self.factor(lower)));
        let mut rounded = (3..20).map(|places| (exact * 10_i128.pow(places)).floor() / 10_i128.pow(places));
        rounded.find(|&decimal| Some(decimal) > below).unwrap_or(exact)
    }

    pub fn counts(&self, step: usize) -> impl Iterator<Item = (RoleId, Replicas)> {
        let factor = self.factor(step);
        let scaled = move |count: u32| (factor * i128::from(count)).ceil().to_integer() as u32;
        self.roles.iter().map(move |&(role, unit)| (role, Replicas { min: scaled(unit.min), max: scaled(unit.max) }))
    }

    /// The model of all steps from `low` to `high` at once, and of whatever lies between them.
    pub fn model(&self, model: &Model, low: usize, high: usize) -> Model {
        let mut model = without_goals(model);
        self.apply(&mut model, low, high);
        model
    }

    pub fn apply(&self, model: &mut Model, low: usize, high: usize) {
        for ((role, least), (_, most)) in self.counts(low).zip(self.counts(high)) {
            model.roles[role].replicas = Replicas { min: least.min, max: most.max };
        }
    }

    /// The roles that give up a replica on the way from `high` down to `low`, and how many have at each step.
    pub fn descent(&self, high: usize, low: usize) -> (Vec<RoleId>, Vec<usize>) {
        let mut by_size = std::collections::BTreeMap::<u32, Vec<RoleId>>::new();
        self.roles.iter().for_each(|&(role, unit)| by_size.entry(unit.min).or_default().push(role));
        let (mut leaving, mut lengths) = (Vec::new(), Vec::new());
        for &(count, of) in self.factors[low..high].iter().rev() {
            // A role has one fewer wherever the factor gives it a whole number.
            let shrinking =
                by_size.iter().filter(|&(&size, _)| (u64::from(count) * u64::from(size)).is_multiple_of(of.into()));
            leaving.extend(shrinking.flat_map(|(_, roles)| roles));
            lengths.push(leaving.len());
        }
        (leaving, lengths)
    }

    /// Whether taking a replica away can never break the spec, so that there are no gaps.
    pub fn is_monotone(&self, model: &Model) -> bool {
        let grows = |set: &plan_models::RoleSet| self.roles.iter().any(|&(role, _)| set.contains(role));
        !model.has_expressions()
            && !model.rules.iter().filter(|rule| rule.weight.is_none()).any(|rule| match &rule.kind {
                RuleKind::Spread { .. } | RuleKind::Across { .. } => grows(&rule.roles),
                RuleKind::Near { others, .. } => grows(others),
                _ => false,
            })
    }
}

fn mix(model: &Model, patterns: &[String]) -> Result<Vec<(RoleId, Replicas)>> {
    let mut roles = std::collections::BTreeSet::new();
    for pattern in patterns {
        roles.extend(matching(model, pattern, |name| fits_pattern(pattern, name))?);
    }
    let mix: Vec<_> =
        roles.into_iter().map(|role| (role, model.roles[role].replicas)).filter(|it| it.1.min > 0).collect();
    if mix.is_empty() {
        return Err(refusal("these roles have no replicas to multiply", "ask for the headroom of one role instead"));
    }
    Ok(mix)
}

fn matching(model: &Model, written: &str, fits: impl Fn(&str) -> bool) -> Result<Vec<RoleId>> {
    let roles = || model.roles.entries().filter(|(_, role)| !role.removed);
    let found: Vec<_> = roles().filter(|(_, role)| fits(&role.name)).map(|(id, _)| id).collect();
    if !found.is_empty() {
        Ok(found)
    } else if model.each_roles.iter().any(|role| fits(&role.name)) {
        Err(refusal(
            format!("`{written}` has `replicas: each`"),
            "it runs on every used machine, so it has no number to raise",
        ))
    } else {
        Err(refused(Diagnostic::unknown("role", written, roles().map(|(_, role)| role.name.as_str()))))
    }
}
