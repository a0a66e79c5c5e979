//! Where things stand: what the journal remembers, corrected by what is observed.

use std::collections::BTreeSet;

use plan_models::expression::Facts;
use plan_models::{Actions, Model, Supply, Verb};

use super::fleet::Fleet;
use super::inputs::Inputs;
use super::observe::observe;
use super::snapshot::{Places, Snapshot};
use super::work::Work;
use super::{Error, Loaded, Record};
use crate::journal::{Drift, Journal};

/// What runs now, as far as the journal and `observe` tell.
pub struct Site {
    pub(super) last: Option<Record>,
    pub(super) fleet: Fleet,
    pub(super) actions: Actions,
    pub(super) down: BTreeSet<String>,
    pub(super) seen: Places,
    pub(super) given: Option<u64>,
    /// Nothing is known but what the spec, or `--from`, says.
    pub(super) is_as_given: bool,
    pub drift: Vec<Drift>,
}

pub(super) fn down_machines(model: &Model) -> BTreeSet<String> {
    model.machines.iter().filter(|machine| machine.down).map(|machine| machine.name.clone()).collect()
}

impl Site {
    /// The fleet as the journal has it, or else as it is given. A `current` or `--from` goes stale with the first
    /// run, so after that it counts only when it has been changed. Nothing is run.
    pub fn remembered(journal: &Journal, loaded: &Loaded) -> Result<Self, Error> {
        let mut site = Self::after(Record::latest(journal)?, &loaded.model, &loaded.given);
        site.down = down_machines(&loaded.model);
        site.fleet.forget(&site.down);
        let is_news = loaded.given_fingerprint.is_some() && loaded.given_fingerprint != site.given;
        if is_news && site.last.is_some() && site.actions.of(None, Verb::Observe).is_none() {
            site.drift = site.fleet.reconcile(&loaded.given.placement, &loaded.given.roles, &site.down);
        }
        site.given = loaded.given_fingerprint.or(site.given);
        Ok(site)
    }

    /// `model` gives the actions. A role that has left it is still stopped in its own way.
    pub(super) fn after(last: Option<Record>, model: &Model, given: &Snapshot) -> Self {
        let fleet = last.as_ref().map_or_else(|| given.into(), Record::fleet);
        let mut actions = Actions::clone(&model.deploy.actions);
        let removed = last
            .iter()
            .flat_map(|last| &last.work.actions.roles)
            .filter(|(role, _)| fleet.roles.contains_key(*role) && !given.roles.contains_key(*role));
        actions.roles.extend(removed.map(|(role, own)| (role.clone(), own.clone())));
        let (given, is_as_given) = (last.as_ref().and_then(|last| last.work.given), last.is_none());
        let (down, seen, drift) = Default::default();
        Self { last, fleet, actions, down, seen, given, is_as_given, drift }
    }

    /// Specs that lie side by side share a journal unless they are told apart, and applying one to the other's
    /// fleet would retire all of it.
    pub fn ensure_same_fleet(&self, loaded: &Loaded) -> Result<(), Error> {
        let Some(Work { inputs, target, .. }) = self.last.as_ref().map(|last| &last.work) else { return Ok(()) };
        let (facts, hosts) = (Facts::new(&loaded.model), || target.placement.values().flatten().flatten());
        let name = |inputs: &Inputs| Some(inputs.files.first()?.file_name()?.to_owned());
        let overlaps = target.roles.keys().any(|role| loaded.given.roles.contains_key(role))
            && hosts().any(|machine| facts.machine(machine).is_some());
        if overlaps || name(inputs) == name(&loaded.inputs) || hosts().next().is_none() {
            return Ok(());
        }
        Err(Error::OtherFleet(inputs.files.first().cloned().unwrap_or_default()))
    }

    /// Waits for what a killed run left at work, telling `notice` of it, and then runs `observe`.
    pub fn survey(&mut self, loaded: &Loaded, notice: &dyn Fn(&str)) -> Result<(), Error> {
        self.survey_with(&loaded.inputs, &loaded.model, &loaded.given, notice)
    }

    pub(super) fn survey_with(
        &mut self,
        inputs: &Inputs,
        model: &Model,
        described: &Snapshot,
        notice: &dyn Fn(&str),
    ) -> Result<(), Error> {
        self.last.iter().try_for_each(|last| last.await_stragglers(notice))?;
        let others = self.fleet.roles.keys().filter(|&role| !described.roles.contains_key(role));
        self.seen = observe(&self.actions, &inputs.directory, described.roles.keys().chain(others))?;
        self.seen.retain(|role, _| model.each_roles.iter().all(|overhead| overhead.name != *role));
        self.check_names(model, described)?;
        let drift = self.fleet.reconcile(&self.seen, &described.roles, &self.down);
        self.is_as_given &= self.seen.is_empty() || (drift.is_empty() && self.down.is_empty());
        // Without a journal nothing was intended.
        if self.last.is_some() {
            self.drift.extend(drift);
        }
        Ok(())
    }

    /// A slip in a name would otherwise pass for a machine to drain, or a role to retire.
    fn check_names(&self, model: &Model, described: &Snapshot) -> Result<(), Error> {
        let facts = Facts::new(model);
        let in_catalogue = |name: &str| {
            let pool = name.rsplit_once('-').and_then(|(pool, _)| facts.pool(pool));
            pool.is_some_and(|pool| model.pools[pool].supply != Supply::Listed)
        };
        let is_known = |name: &String| {
            facts.machine(name).is_some()
                || self.fleet.prepared.contains_key(name)
                || self.down.contains(name)
                || in_catalogue(name)
        };
        for (role, places) in self.seen.iter().filter(|(_, places)| places.iter().any(Option::is_some)) {
            if !described.roles.contains_key(role) && !self.fleet.roles.contains_key(role) {
                return Err(Error::Stranger { what: "role", name: role.clone() });
            }
            if let Some(machine) = places.iter().flatten().find(|machine| !is_known(machine)) {
                return Err(Error::Stranger { what: "machine", name: machine.clone() });
            }
        }
        Ok(())
    }
}
