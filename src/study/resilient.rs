//! Looks for a placement on a given fleet that survives every failure.
//!
//! A few good placements are put through all failures. A no needs a failure that no placement at all survives, or a
//! model so small that every placement can be tried.

use std::borrow::Cow;

use plan_models::{MachineId, Measure, Model, MoveMethod, Number, Placement, RoleId, verify};

use super::crew::Crew;
use super::reserve::set_aside;
use super::site::Site;
use super::survey::Survey;
use super::threat::combinations;
use super::variant::{Members, close_catalogues, confine, goal, replica_count, take_down, without_goals};
use super::{Answer, Loss, Result, Threat};

/// Up to this many placements are tried one by one.
const MOST_PLACEMENTS: f64 = 20_000.0;
/// Up to this many replicas, another try is cheap.
const FEW_REPLICAS: usize = 300;
/// The room that is left on the machines in use when the others are set aside, from the first try to the last.
const RESERVE_MARGINS: [f64; 3] = [0.01, 0.025, 0.1];

pub(super) struct Trial<'a> {
    pub model: Cow<'a, Model>,
    pub members: &'a Members,
    pub threat: Threat,
    /// The values that the model's first goals must reach.
    pub leading: &'a [Number],
    pub effort: f64,
}

pub(super) struct Finding {
    pub answer: Answer<Placement>,
    /// Unless the answer is yes: a valid placement, and a failure that it is not known to survive.
    pub nearest: Option<(Placement, Loss)>,
}

/// How a placement to be tested leaves its free room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    /// As it comes, or as it runs.
    Loose,
    /// In whole spares, evenly across the domains.
    Reserved,
    /// On as few machines as it can be.
    Tight,
}

impl Trial<'_> {
    pub fn run(&self, start: Option<&Placement>, crew: &Crew) -> Result<Finding> {
        let (model, mut fleet, mut nearest) = (self.on_members(), Model::clone(&self.model), None::<(_, Loss)>);
        confine(&mut fleet, self.members);
        let no = |nearest| Ok(Finding { answer: Answer::No, nearest });
        if self.threat.strands_a_replica(&fleet) {
            return no(None);
        }
        let (relaxed, mut possible) = (self.threat.relaxed(&fleet, true), Vec::new());
        let (styles, amendments) = self.tries();
        for (turn, style) in (0..).zip(styles) {
            let crew = &crew.reseeded(turn);
            let mut next = match self.base(&model, start, style, crew)? {
                Answer::No => return no(nearest),
                answer => answer.yes(),
            };
            for amended in 0..=amendments {
                let Some(base) = next.take() else { break };
                let Some((loss, _)) = self.weak_spot(&base, crew)? else {
                    return Ok(Finding { answer: Answer::Yes(base), nearest: None });
                };
                if !possible.contains(&loss.domains) {
                    let mut after = relaxed.clone();
                    take_down(&mut after, loss.machines.iter().copied());
                    if crew.fit(&after, None, self.effort / 16.0)?.bare() == Answer::No {
                        return no(Some((base, loss)));
                    }
                    possible.push(loss.domains.clone());
                }
                if amended < amendments {
                    next = self.amend(&model, &base, &loss, &crew.reseeded(amended + 8))?;
                }
                nearest = Some((base, loss));
            }
        }
        Ok(Finding { answer: self.try_all(&model, crew)?, nearest })
    }

    /// The styles that are worth their time at the model's size, and how often each placement is amended.
    fn tries(&self) -> (Vec<Style>, u64) {
        let runs = self.model.is_running();
        match replica_count(&self.model) {
            _ if self.threat.repack => (vec![Style::Loose], 0),
            _ if !self.leading.is_empty() => (vec![Style::Loose, Style::Tight], 0),
            ..=FEW_REPLICAS => (vec![Style::Loose, Style::Reserved, Style::Tight], 5),
            _ if runs => (vec![Style::Loose, Style::Reserved], 0),
            _ => (vec![Style::Reserved], 0),
        }
    }

    /// The other machines take nothing, but a placement must still be one of the whole spec.
    pub fn on_members(&self) -> Model {
        let mut model = without_goals(&self.model);
        close_catalogues(&mut model);
        model.machines.iter_mut().zip(self.members.iter()).for_each(|(machine, member)| machine.drain |= !member);
        model
    }

    /// A no proves that the members cannot carry the load at all.
    fn base(&self, model: &Model, start: Option<&Placement>, style: Style, crew: &Crew) -> Result<Answer<Placement>> {
        for margin in RESERVE_MARGINS.into_iter().filter(|_| style == Style::Reserved) {
            let mut fewer = model.clone();
            set_aside(&mut fewer, self.threat.scope, margin);
            if let Answer::Yes(base) = crew.fit(&fewer, start, self.effort / 2.0)? {
                return Ok(Answer::Yes(base));
            }
        }
        let packing = (style == Style::Tight).then(|| goal(Measure::MachineCount, false));
        let goals: Vec<_> = self.model.goals[..self.leading.len()].iter().cloned().chain(packing).collect();
        if goals.is_empty() {
            return crew.fit(model, start, self.effort);
        }
        Ok(match crew.best(&Model { goals, ..model.clone() }, start, self.effort / 4.0)? {
            Answer::Yes(found) if self.admits(&found.placement) => Answer::Yes(found.placement),
            Answer::No => Answer::No,
            _ => Answer::Unknown,
        })
    }

    /// Moves beforehand the few survivors that would have to make room after `loss`.
    fn amend(&self, model: &Model, base: &Placement, loss: &Loss, crew: &Crew) -> Result<Option<Placement>> {
        let site = Site::new(&self.model, Some(self.members), base, Threat { repack: true, ..self.threat });
        let mut after = site.after(&loss.machines);
        after.roles.iter_mut().for_each(|role| role.move_cost = 1);
        let Some(recovery) = crew.searching().best(&after, None, self.effort / 16.0)?.yes() else { return Ok(None) };
        let mut amended = base.clone();
        for (before, then) in amended.machines.iter_mut().zip(recovery.placement.machines.iter()) {
            let survivors = before.iter_mut().zip(then).filter(|(on, _)| loss.machines.binary_search(on).is_err());
            survivors.for_each(|(on, &to)| *on = to);
        }
        Ok(crew.fit(model, Some(&amended), self.effort / 4.0)?.yes())
    }

    /// Whether `placement` meets the spec, with the leading values.
    pub fn admits(&self, placement: &Placement) -> bool {
        verify(&self.model, placement).is_ok_and(|values| {
            let mut goals = self.model.goals.iter().zip(values).zip(self.leading);
            goals.all(|((goal, value), &limit)| if goal.maximize { value >= limit } else { value <= limit })
        })
    }

    /// A failure that `base` is not known to survive, and whether it does.
    pub fn weak_spot(&self, base: &Placement, crew: &Crew) -> Result<Option<(Loss, Answer)>> {
        let site = Site::new(&self.model, Some(self.members), base, self.threat);
        let survey = Survey::new(&site, crew)?;
        Ok(survey.weak_spot(self.effort, crew)?.map(|(loss, answer)| (loss.clone(), answer)))
    }

    fn try_all(&self, model: &Model, crew: &Crew) -> Result<Answer<Placement>> {
        let hosts: Vec<_> =
            model.machines.ids().filter(|&id| !model.machines[id].down && !model.machines[id].drain).collect();
        let mut ways = 1.0;
        let mut options = Vec::new();
        for role in model.roles.ids() {
            let Some(all) = arrangements(&self.model, role, &hosts, !self.leading.is_empty(), MOST_PLACEMENTS / ways)
            else {
                return Ok(Answer::Unknown);
            };
            ways *= all.len() as f64;
            options.push(all);
        }
        // Open values are not gone through.
        let mut answer = if model.config.opens.is_empty() { Answer::No } else { return Ok(Answer::Unknown) };
        let mut known_weak: Vec<Loss> = Vec::new();
        for mut code in 0..ways as usize {
            let digit = |all: &Vec<Vec<MachineId>>| {
                let at = code % all.len();
                code /= all.len();
                all[at].clone()
            };
            let base = Placement { machines: options.iter().map(digit).collect(), ..Placement::default() };
            if crew.has_ended() {
                return Ok(Answer::Unknown);
            }
            if !self.admits(&base) || self.fails_by_counting(&base, &known_weak) {
                continue;
            }
            match self.weak_spot(&base, crew)? {
                None => return Ok(Answer::Yes(base)),
                Some((loss, Answer::No)) if known_weak.iter().all(|it| it.domains != loss.domains) => {
                    known_weak.push(loss)
                }
                Some((_, Answer::No)) => {}
                Some(_) => answer = Answer::Unknown,
            }
        }
        Ok(answer)
    }

    /// A quick test against the failures that other placements did not survive.
    fn fails_by_counting(&self, base: &Placement, losses: &[Loss]) -> bool {
        let site = Site::new(&self.model, Some(self.members), base, self.threat);
        !self.threat.allow_degraded && losses.iter().any(|loss| plan_solvers::is_refuted(&site.after(&loss.machines)))
    }
}

/// Every way to put the role's replicas on `hosts`, unless there are more than `most`.
fn arrangements(
    model: &Model,
    role: RoleId,
    hosts: &[MachineId],
    counts_moves: bool,
    most: f64,
) -> Option<Vec<Vec<MachineId>>> {
    let role = &model.roles[role];
    let runs = role.current.iter().any(Option::is_some);
    let is_tied = role.move_method == MoveMethod::Never || hosts.iter().any(|&host| model.machines[host].cordon);
    let numbers_matter = model.has_expressions() || (runs && (is_tied || counts_moves));
    let (count, longest) = (hosts.len(), role.replicas.max as usize);
    let ways = if numbers_matter {
        (count as f64).powi(longest as i32)
    } else {
        combinations(count.max(1) + longest - 1, longest)
    };
    if ways * f64::from(role.replicas.max - role.replicas.min + 1) > most {
        return None;
    }
    let (mut all, mut level) = (Vec::new(), vec![Vec::new()]);
    for length in 0..=role.replicas.max {
        if length > 0 {
            let longer = |list: &Vec<MachineId>| {
                let next = hosts.iter().filter(|host| numbers_matter || list.last() <= Some(host));
                next.map(|host| [list, &[*host][..]].concat()).collect::<Vec<_>>()
            };
            level = level.iter().flat_map(longer).collect();
        }
        all.extend(level.iter().filter(|_| length >= role.replicas.min).cloned());
    }
    Some(all)
}
