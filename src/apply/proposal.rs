//! The steps that a run would take, ready to be shown and then run.

use plan_models::expression::Facts;
use plan_models::{Diagnostic, Diagnostics, Model, Verb};
use rustc_hash::FxHashSet;

use super::inputs::Inputs;
use super::route::{self, Planned, Planner};
use super::snapshot::{Json, Snapshot};
use super::tidy::{Tidying, tidy};
use super::work::{Mode, PROFILES, Stage, Task, Work};
use super::{Error, Loaded, Record, SavedPlan, Site, profiles};
use crate::Plan;
use crate::journal::{self, Drift, Header, Purpose};

/// The steps that a run would take.
pub struct Proposal {
    pub basis: Basis,
    pub drift: Vec<Drift>,
    pub(super) work: Work,
    pub(super) profiles: Vec<Json>,
    /// The journal already says all that this would.
    is_old_news: bool,
}

/// Where the steps of a [`Proposal`] come from.
pub enum Basis {
    Fresh(Box<(Model, Plan)>),
    Saved,
    /// What is left of this run.
    Resumed(u32),
}

impl Site {
    /// The plan for the spec, from where things stand.
    pub fn plan(&self, loaded: &Loaded, planner: Planner) -> Result<(Model, Plan), Error> {
        self.best(loaded, &tidy(&self.fleet), planner).map(|Planned { model, plan, .. }| (model, plan))
    }

    fn best(&self, loaded: &Loaded, tidying: &Tidying, planner: Planner) -> Result<Planned, Error> {
        match self.is_as_given {
            true => route::solved(loaded.spec.clone(), loaded.model.clone(), planner),
            false => route::best(&loaded.inputs, tidying, planner),
        }
    }

    pub fn propose(self, loaded: &Loaded, planner: Planner) -> Result<Proposal, Error> {
        if let Some(rest) = self.resumption(|last| last.work.fingerprint == loaded.fingerprint)? {
            return Ok(rest);
        }
        let tidying = tidy(&self.fleet);
        let planned = self.best(loaded, &tidying, planner)?;
        self.around(planned, tidying.tasks, loaded.inputs.clone(), loaded.fingerprint)
    }

    pub fn propose_saved(self, loaded: &Loaded, saved: &SavedPlan) -> Result<Proposal, Error> {
        saved.ensure_made_from(loaded)?;
        if let Some(rest) = self.resumption(|last| last.work.saved_plan == Some(saved.fingerprint))? {
            return Ok(rest);
        }
        let planned = saved.verified(loaded, &tidy(&self.fleet))?;
        let mut proposal = self.around(planned, Vec::new(), loaded.inputs.clone(), loaded.fingerprint)?;
        (proposal.basis, proposal.work.saved_plan) = (Basis::Saved, Some(saved.fingerprint));
        Ok(proposal)
    }

    /// The rest of the last run, if that is unfinished and `wanted`, and nothing else has happened to the fleet.
    pub(super) fn resumption(&self, wanted: impl Fn(&Record) -> bool) -> Result<Option<Proposal>, Error> {
        let last = self.last.as_ref().filter(|last| !last.run.has_arrived() && self.drift.is_empty() && wanted(last));
        let Some(last) = last else { return Ok(None) };
        let (tasks, profiles) = (last.remaining(&self.fleet, &self.seen), last.run.attachment::<Vec<_>>(PROFILES)?);
        if tasks.iter().any(|task| task.profile >= profiles.len()) {
            return Err(journal::Error::Incomplete(last.run.number).into());
        }
        let work = Work { before: self.fleet.clone(), tasks, given: self.given, ..last.work.clone() };
        let basis = Basis::Resumed(last.run.number);
        Ok(Some(Proposal { basis, drift: Vec::new(), work, profiles, is_old_news: false }))
    }

    /// Adds the plan's steps to the `tasks` that tidy up.
    pub(super) fn around(
        self,
        planned: Planned,
        mut tasks: Vec<Task>,
        inputs: Inputs,
        fingerprint: u64,
    ) -> Result<Proposal, Error> {
        let Planned { model, plan, .. } = &planned;
        let (target, offset) = (Snapshot::of(model, &plan.placement), tasks.len());
        tasks.extend(plan.deployment.steps.iter().map(|step| Task::of_step(model, step, offset)));
        self.pass_over_what_is_so(&mut tasks[offset..], &target);
        tasks.extend(self.sweep(&tasks[offset..], &target));
        add_overhead(&mut tasks, model);
        self.ensure_actions(&tasks, &planned)?;
        let profiles = profiles::assign(&mut tasks, &planned, &self.fleet, &target);
        let is_recorded = |last: &Record| {
            last.run.has_arrived() && (last.work.fingerprint, last.work.given) == (fingerprint, self.given)
        };
        let is_old_news = tasks.is_empty() && self.drift.is_empty() && self.last.as_ref().is_some_and(is_recorded);
        let Self { fleet: before, actions, down, given, drift, .. } = self;
        let (max_parallel, max_per_machine) = (model.deploy.max_parallel, model.deploy.max_per_machine);
        let work = Work {
            inputs,
            fingerprint,
            saved_plan: None,
            given,
            actions,
            max_parallel,
            max_per_machine,
            down,
            before,
            tasks,
            target,
        };
        Ok(Proposal {
            basis: Basis::Fresh(Box::new((planned.model, planned.plan))),
            drift,
            work,
            profiles,
            is_old_news,
        })
    }

    /// A model knows neither of a machine that is prepared but empty, nor of a role that is updated in part.
    fn pass_over_what_is_so(&self, tasks: &mut [Task], target: &Snapshot) {
        let mut released = FxHashSet::default();
        for task in tasks {
            let is_so = match task.action {
                Verb::Prepare => {
                    self.fleet.prepared.get(&task.machine) == Some(&true) && !released.contains(&task.machine)
                }
                Verb::Update => self.fleet.is_up_to_date(task, target),
                _ => false,
            };
            released.extend((task.action == Verb::Release).then(|| task.machine.clone()));
            task.mode = if is_so { Mode::Pass } else { Mode::Run };
        }
    }

    fn sweep(&self, planned: &[Task], target: &Snapshot) -> Vec<Task> {
        let hosts = target.placement.values().flatten().flatten().map(String::as_str);
        let known: FxHashSet<_> = planned.iter().flat_map(Task::machines).chain(hosts).collect();
        let idle = self.fleet.prepared.keys().filter(|machine| !known.contains(machine.as_str()));
        idle.map(|machine| Task::new(Stage::Sweep, Verb::Release, None, machine)).collect()
    }

    /// Machines may need nothing done to them, but a step of any other kind that ran nothing would be a lie.
    fn ensure_actions(&self, tasks: &[Task], Planned { spec, .. }: &Planned) -> Result<(), Diagnostics> {
        let mut reported = FxHashSet::default();
        let lacking = tasks.iter().filter(|task| {
            task.mode == Mode::Run
                && !matches!(task.action, Verb::Prepare | Verb::Release)
                && self.actions.of(task.role(), task.action).is_none()
                && reported.insert(task.action.name())
        });
        let fault = |task: &Task| {
            let fault = Diagnostic::unplaced(format!("the plan has to {task}, and no action says how"));
            let help = format!("give a command under `deploy.actions.{}`", task.action.name());
            spec.span(&["deploy", "actions"]).into_iter().fold(fault.help(help), |fault, span| fault.mark(span, ""))
        };
        let list: Vec<_> = lacking.map(fault).collect();
        if list.is_empty() { Ok(()) } else { Err(Diagnostics { sources: spec.sources().clone(), list }) }
    }
}

fn add_overhead(tasks: &mut [Task], model: &Model) {
    let facts = Facts::new(model);
    for task in tasks.iter_mut().filter(|task| matches!(task.action, Verb::Prepare | Verb::Release)) {
        let machine = facts.machine(&task.machine);
        let here = model.each_roles.iter().filter(|role| machine.is_some_and(|id| role.machines.contains(id)));
        task.overhead = here.map(|role| role.name.clone()).collect();
    }
}

impl Proposal {
    pub fn tasks(&self) -> &[Task] {
        &self.work.tasks
    }

    /// Whether running it would neither do nor record anything.
    pub fn is_idle(&self) -> bool {
        self.is_old_news
    }

    /// The fleet that it leads to, as `--from` reads it.
    pub fn target(&self) -> impl serde::Serialize {
        self.work.target.document()
    }

    pub(super) fn header(&self, purpose: Purpose) -> Header {
        let resumes = if let Basis::Resumed(run) = self.basis { Some(run) } else { None };
        Header { steps: Some(self.work.tasks.len()), resumes, drift: self.drift.clone(), ..Header::new(purpose) }
    }
}
