//! Finds repairs. Each is applied to the spec as its `--set` flags would be, and then planned and verified.

use std::sync::{Arc, OnceLock};

use plan_models::{Measure, Model, RoleId, Spec};
use plan_solvers::Options;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::argument::MOST_ROLES;
use super::conflict::Conflict;
use super::least::{Least, Trial, least};
use super::levers::{Change, Kind, Lever, SIZE_OF_NONE, levers};
use super::oracle::{Answer, Method, Oracle, brief, is_over, is_small};
use super::relax::Subject;
use super::requirement::{Requirement, concerning, roles_of};
use super::setting::Setting;
use crate::{Plan, Score, Verdict, plan};

const MOST_REPAIRS: usize = 5;
/// Of one kind, for one conflict.
const MOST_LEVERS: usize = 9;
/// Where no single change is enough, so many are tried one on top of the other.
const MOST_CHANGES: usize = 12;
/// With `across` and `near`, one replica more or fewer may work where two do not.
const REPLICAS_ONE_BY_ONE: u64 = 8;

/// Edits that give the whole spec a verified plan.
#[derive(Clone, Debug)]
pub struct Repair {
    pub text: String,
    pub settings: Vec<Setting>,
    /// Of the plan that was found.
    pub cost: Option<Score>,
    pub moves: Option<Score>,
    /// It is proven that each change fails if it is one step smaller.
    pub least: bool,
}

impl Repair {
    /// To be pasted after the command that found it.
    pub fn flags(&self) -> String {
        Vec::from_iter(self.settings.iter().map(Setting::flag)).join(" ")
    }
}

/// A repair in the making.
#[derive(Clone, Default)]
struct Draft {
    changes: Vec<Change>,
    doubtful: bool,
    /// The spec with the changes; none if it refuses them, as it does over a `!final`.
    applied: Arc<OnceLock<Option<(Spec, Model)>>>,
    /// Once it repairs every conflict.
    plan: Option<Plan>,
}

struct Mender<'a> {
    spec: &'a Spec,
    model: &'a Model,
    conflicts: &'a [Conflict],
    options: &'a Options,
}

/// Smallest first. `conflicts` are independent, and at least one.
pub(super) fn repairs(spec: &Spec, model: &Model, conflicts: &[Conflict], options: &Options) -> Vec<Repair> {
    let mender = Mender { spec, model, conflicts, options };
    let levers: Vec<_> = conflicts.iter().map(|conflict| levers(spec, model, &conflict.requirements)).collect();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads.unwrap_or(0)).build();
    let (kinds, draft_of) = (kinds(&levers[0]), |&kind: &Kind| mender.starting_with(kind, &levers));
    let mut drafts: Vec<_> = match pool {
        Ok(pool) => pool.install(|| kinds.par_iter().with_max_len(1).filter_map(draft_of).collect()),
        Err(_) => kinds.iter().filter_map(draft_of).collect(),
    };
    drafts.sort_by(|one, other| one.size().total_cmp(&other.size()));
    if drafts.is_empty() {
        drafts.extend(mender.change_upon_change());
    }
    // To do without a role is only worth a mention where little else helps.
    let keeps_all_roles = |draft: &Draft| draft.changes.iter().all(|change| change.size < SIZE_OF_NONE);
    if drafts.iter().filter(|draft| keeps_all_roles(draft)).count() > 1 {
        drafts.retain(keeps_all_roles);
    }
    drafts.into_iter().take(MOST_REPAIRS).filter_map(|draft| mender.finish(draft)).collect()
}

fn kinds(levers: &[Lever]) -> Vec<Kind> {
    let mut kinds = Vec::new();
    for lever in levers {
        kinds.extend((!kinds.contains(&lever.kind)).then_some(lever.kind));
    }
    kinds
}

impl Draft {
    fn size(&self) -> f64 {
        self.changes.iter().map(|change| change.size).sum()
    }

    /// A change to the same keys as an earlier one takes its place.
    fn with(&self, change: Change) -> Self {
        let overlaps =
            |old: &Change| old.settings.iter().any(|old| change.settings.iter().any(|new| new.path == old.path));
        let mut changes: Vec<_> =
            self.changes.iter().filter(|old| old.settings.len() > 1 || !overlaps(old)).cloned().collect();
        changes.push(change);
        Self { doubtful: self.doubtful || changes.iter().any(|change| change.coarse), changes, ..Self::default() }
    }

    fn settings(&self) -> impl Iterator<Item = &Setting> {
        self.changes.iter().flat_map(|change| &change.settings)
    }

    fn applied_to(&self, spec: &Spec) -> Option<&(Spec, Model)> {
        let apply = || {
            let edited = spec.edited(&Vec::from_iter(self.settings().map(Setting::edit))).ok()?;
            let model = edited.model().ok()?;
            Some((edited, model))
        };
        self.applied.get_or_init(apply).as_ref()
    }
}

impl Mender<'_> {
    /// A change of `kind` for the first conflict and, by choice, for each of the others that is still there.
    fn starting_with(&self, kind: Kind, levers: &[Vec<Lever>]) -> Option<Draft> {
        let mut draft = self.best_of_kind(&Draft::default(), 0, kind, &levers[0])?;
        for (conflict, levers) in levers.iter().enumerate().skip(1) {
            draft = match self.settles(draft.clone(), conflict) {
                Trial::Works(draft) => draft,
                _ => {
                    let others = kinds(levers).into_iter().filter(|&other| other != kind);
                    [kind]
                        .into_iter()
                        .chain(others)
                        .find_map(|kind| self.best_of_kind(&draft, conflict, kind, levers))?
                }
            };
        }
        Some(draft)
    }

    fn best_of_kind(&self, draft: &Draft, conflict: usize, kind: Kind, levers: &[Lever]) -> Option<Draft> {
        let mut best: Option<(f64, Draft)> = None;
        for lever in levers.iter().filter(|lever| lever.kind == kind).take(MOST_LEVERS) {
            let is_smaller = |steps| best.as_ref().is_none_or(|(size, _)| lever.pull(steps).size < *size);
            let most =
                least(1..=lever.steps, 1, |steps| if is_smaller(steps) { Trial::Fails } else { Trial::Works(()) });
            let most = most.map_or(lever.steps, |too_large| too_large.steps - 1);
            if let Some(found) = self.least_pull(draft, conflict, lever, most) {
                let doubtful = found.outcome.doubtful || !found.proven;
                best = Some((lever.pull(found.steps).size, Draft { doubtful, ..found.outcome }));
            }
        }
        best.map(|(_, draft)| draft)
    }

    /// In a large fleet, the conflict's own roles show how far the lever must go at least, and far sooner.
    fn least_pull(&self, draft: &Draft, conflict: usize, lever: &Lever, most: u64) -> Option<Least<Draft>> {
        let one_by_one =
            if matches!(lever.kind, Kind::FewerReplicas | Kind::MoreReplicas) { REPLICAS_ONE_BY_ONE } else { 1 };
        let roles = roles_of(self.model, &self.conflicts[conflict].requirements);
        let pulled = |steps| draft.with(lever.pull(steps));
        let Least { steps: first, outcome, .. } = match is_small(self.model) || roles.len() > MOST_ROLES {
            true => Least { steps: 1, outcome: pulled(1), proven: true },
            false => least(1..=most, one_by_one, |steps| self.may_suit(pulled(steps), &roles))?,
        };
        let mut first_draft = Some(outcome);
        least(first..=most, one_by_one, |steps| {
            self.settles(first_draft.take().unwrap_or_else(|| pulled(steps)), conflict)
        })
    }

    fn may_suit(&self, draft: Draft, roles: &[RoleId]) -> Trial<Draft> {
        match self.holds(draft.clone(), |model, all| concerning(model, &all, roles)) {
            Trial::Open if !is_over(self.options) => Trial::Works(draft),
            trial => trial,
        }
    }

    /// Whether the spec can be met, but for the conflicts after this one.
    fn settles(&self, draft: Draft, conflict: usize) -> Trial<Draft> {
        let later = self.conflicts[conflict + 1..].iter().flat_map(Conflict::own);
        let waived: FxHashSet<_> = later.map(|requirement| requirement.path(self.model)).collect();
        if waived.is_empty() {
            return self.planned(draft).0;
        }
        self.holds(draft, |model, all| all.into_iter().filter(|it| !waived.contains(&it.path(model))).collect())
    }

    /// Whether the requirements that `pick` keeps can be met, once `draft` is applied.
    fn holds(&self, draft: Draft, pick: impl FnOnce(&Model, Vec<Requirement>) -> Vec<Requirement>) -> Trial<Draft> {
        if is_over(self.options) {
            return Trial::Open;
        }
        let Some((_, model)) = draft.applied_to(self.spec) else { return Trial::Fails };
        let kept = pick(model, Requirement::of_placement(model));
        match Oracle::new(std::slice::from_ref(model), Subject::Placement, self.options).ask(&kept, Method::Solving) {
            Answer::Possible => Trial::Works(draft),
            Answer::Impossible(_) => Trial::Fails,
            Answer::Unknown => Trial::Open,
        }
    }

    /// With the verdict, if it is that the spec still cannot be met.
    fn planned(&self, draft: Draft) -> (Trial<Draft>, Option<Verdict>) {
        if is_over(self.options) {
            return (Trial::Open, None);
        }
        let Some((_, model)) = draft.applied_to(self.spec) else { return (Trial::Fails, None) };
        match plan(model, &brief(self.options, model)) {
            Ok(Verdict::Planned(plan)) => (Trial::Works(Draft { plan: Some(plan), ..draft }), None),
            Ok(Verdict::Unknown { .. }) | Err(_) => (Trial::Open, None),
            Ok(verdict) => (Trial::Fails, Some(verdict)),
        }
    }

    /// For conflicts that overlap: resolves one, and looks at what comes to light.
    fn change_upon_change(&self) -> Option<Draft> {
        let (mut draft, mut conflict) = (Draft { doubtful: true, ..Draft::default() }, self.conflicts[0].clone());
        let (mut spec, mut model) = (self.spec.clone(), self.model.clone());
        for _ in 0..MOST_CHANGES {
            let paths: FxHashSet<_> = conflict.requirements.iter().map(|it| it.path(&model)).collect();
            let alone = |model: &Model, all: Vec<Requirement>| {
                all.into_iter().filter(|it| paths.contains(&it.path(model))).collect()
            };
            let pulled = |lever: &Lever| {
                let found = least(1..=lever.steps, 1, |steps| self.holds(draft.with(lever.pull(steps)), alone))?;
                Some(lever.pull(found.steps))
            };
            let changes: Vec<_> =
                levers(&spec, &model, &conflict.requirements).iter().take(MOST_LEVERS).filter_map(pulled).collect();
            draft = draft.with(changes.into_iter().min_by(|one, other| one.size.total_cmp(&other.size))?);
            let verdict = match self.planned(draft.clone()) {
                (Trial::Works(draft), _) => return Some(draft),
                (_, verdict) => verdict?,
            };
            (spec, model) = draft.applied_to(self.spec)?.clone();
            conflict = Conflict::find(&model, &verdict, self.options)?;
        }
        None
    }

    /// On a small fleet, the cost that is shown is worth a search.
    fn finish(&self, draft: Draft) -> Option<Repair> {
        let ((_, model), first) = (draft.applied_to(self.spec)?, draft.plan.as_ref()?);
        let worth_it = is_small(model) && !first.is_optimal() && !self.options.first;
        let options = Options { first: false, start: Some(first.placement.clone()), ..brief(self.options, model) };
        let best = match worth_it.then(|| plan(model, &options)) {
            Some(Ok(Verdict::Planned(better))) => better.scores,
            _ => first.scores.clone(),
        };
        let score = |measure| model.goals.iter().position(|goal| goal.measure == measure).map(|goal| best[goal]);
        Some(Repair {
            text: Vec::from_iter(draft.changes.iter().map(|change| change.text.as_str())).join("; "),
            settings: draft.settings().cloned().collect(),
            cost: score(Measure::Cost),
            moves: score(Measure::Moves),
            least: !draft.doubtful,
        })
    }
}
