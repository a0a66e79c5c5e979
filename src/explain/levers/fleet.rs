//! Levers on the fleet: more machines, and machines that are opened to a role.

use plan_models::{Closure, MachineId, PoolId, ResourceId, RoleId, RuleKind, Scope, Supply, Table};
use rustc_hash::FxHashSet;
use serde_json::{Map, Value};

use super::{Change, Kind, Lever, Workshop};
use crate::explain::argument::MOST_ROLES;
use crate::explain::phrases;
use crate::explain::requirement::{Requirement, is_closed};
use crate::explain::scene::Scene;
use crate::explain::setting::{Setting, copy, text};
use crate::render::words::{count, plain};

const MOST_POOLS: usize = 9;
/// A longer list of machines is no line to paste.
const MOST_LISTED: usize = 12;
/// What a machine is, as opposed to what it is for.
const HARDWARE_KEYS: [&str; 6] = ["resources", "reserved", "overcommit", "labels", "cost", "only"];

impl<'a> Workshop<'a, '_> {
    /// For the pools that are the best value, of those that might help.
    pub(super) fn more_machines(&self) -> Vec<Lever<'a>> {
        let (model, members) = (self.model, self.members());
        let mut pools = self.welcoming_pools(&self.scene.resources);
        pools.retain(|&pool| model.pools[pool].supply == Supply::Listed && self.may_help(pool, members[pool].len()));
        let price = |pool: PoolId| model.pools[pool].cost as f64 + 1e-6;
        let is_bulk = self.roles.len() > MOST_ROLES;
        let worth = |pool: PoolId| {
            self.scene.resources.first().filter(|_| is_bulk).map_or(1, |it| model.pools[pool].usable[it.index()])
        };
        pools.sort_by(|&one, &other| (price(one) / worth(one) as f64).total_cmp(&(price(other) / worth(other) as f64)));
        let mut seen = FxHashSet::default();
        let scopes: Vec<_> = self
            .scene
            .rules
            .iter()
            .filter_map(|(_, rule)| rule.kind.scope())
            .filter(|&it| it != Scope::Machine)
            .collect();
        let domains =
            |pool: PoolId| Vec::from_iter(scopes.iter().map(|&scope| self.scene.domains(scope, &members[pool])));
        pools.retain(|&pool| seen.insert((&model.pools[pool].usable, domains(pool))) || members[pool].is_empty());
        let usable = self.scene.machines_for(&self.roles).into_iter();
        let fleet: f64 = usable.map(|machine| price(model.machines[machine].pool)).sum();
        let fleet = pools.first().map_or(fleet, |&cheapest| fleet + price(cheapest));
        let most = if is_bulk { 2 } else { MOST_POOLS };
        pools
            .into_iter()
            .take(most)
            .filter_map(|pool| self.grow(pool, members[pool].len(), price(pool) / fleet))
            .collect()
    }

    fn members(&self) -> Table<PoolId, Vec<MachineId>> {
        let mut members: Table<PoolId, _> = vec![Vec::new(); self.model.pools.len()].into();
        self.model.machines.entries().for_each(|(id, machine)| members[machine.pool].push(id));
        members
    }

    /// The pools that one of the conflict's roles may use, and has enough of `resources` in.
    pub(super) fn welcoming_pools(&self, resources: &[ResourceId]) -> Vec<PoolId> {
        let (model, members) = (self.model, self.members());
        let welcomes = |pool: PoolId, role: RoleId| {
            let selects = |&machine: &MachineId| {
                self.scene
                    .rules_of(role)
                    .all(|(_, rule)| !matches!(&rule.kind, RuleKind::Where(set) if !set.contains(machine)))
            };
            model.pools[pool].only.as_ref().is_none_or(|only| only.contains(role))
                && resources.iter().all(|&it| self.scene.need(role, it) <= model.pools[pool].usable[it.index()])
                && (members[pool].is_empty() || members[pool].iter().any(selects))
        };
        let roles = || self.roles.iter().take(MOST_ROLES);
        model.pools.ids().filter(|&pool| self.roles.is_empty() || roles().any(|&role| welcomes(pool, role))).collect()
    }

    /// More of the same bring room and machines, but no new zone, unless the pool has labels left to deal.
    fn may_help(&self, pool: PoolId, size: usize) -> bool {
        let is_about_machines = |it: &Requirement| match *it {
            Requirement::Rule(rule) => self.model.rules[rule].kind.scope() == Some(Scope::Machine),
            Requirement::Replicas(_) | Requirement::Pinned(_) => false,
            _ => true,
        };
        size < self.round(pool) || self.scene.requirements.iter().any(is_about_machines)
    }

    /// The length of the longest list of labels that the pool deals out.
    fn round(&self, pool: PoolId) -> usize {
        let labels = self.spec.tree().at(&["machines", &self.model.pools[pool].name, "labels"]);
        labels.iter().flat_map(|labels| labels.entries()).map(|label| label.value.items().len()).max().unwrap_or(1)
    }

    /// A single machine keeps its name, and gets a pool of its like beside it.
    fn grow(&self, pool: PoolId, size: usize, share: f64) -> Option<Lever<'a>> {
        let name = self.model.pools[pool].name.as_str();
        let node = self.spec.tree().at(&["machines", name])?;
        let replicas: u64 = self.roles.iter().map(|&role| u64::from(self.model.roles[role].replicas.max)).sum();
        let mut sibling = format!("{name}-extra");
        while self.spec.entry(&["machines", &sibling]).is_some() {
            sibling += "-extra";
        }
        let hardware = node.entries().iter().filter(|entry| HARDWARE_KEYS.contains(&entry.key.as_str()));
        let hardware: Map<_, _> = hardware.map(|entry| (entry.key.to_string(), copy(&entry.value))).collect();
        Some(Lever::new(Kind::MoreMachines, (replicas + 1) * self.round(pool) as u64, move |more| {
            let machines = format!("{} machine{}", count(more as usize), if more == 1 { "" } else { "s" });
            let (text, setting) = if node.get("count").is_some() {
                (
                    format!("add {machines} to {}", plain(name)),
                    Setting::new(&["machines", name, "count"], size as u64 + more),
                )
            } else {
                let pool = Value::from_iter(hardware.clone().into_iter().chain([("count".into(), more.into())]));
                (format!("add {machines} like {}", plain(name)), Setting::new(&["machines", &sibling], pool))
            };
            Change { text, settings: vec![setting], size: more as f64 * share }
        }))
    }

    pub(super) fn admit(&self, pool: PoolId) -> Vec<Lever<'a>> {
        let (model, pool) = (self.model, &self.model.pools[pool]);
        let path = ["machines", &pool.name, "only"];
        let (Some(written), Some(only)) = (self.spec.tree().at(&path), &pool.only) else { return Vec::new() };
        let lever = |roles: &[RoleId]| {
            let names = roles.iter().map(|&role| text(&model.roles[role].name));
            let setting = Setting::new(&path, Value::from_iter(written.items().iter().map(copy).chain(names)));
            let text = format!("let {} also take {}", plain(&pool.name), phrases::roles(model, roles));
            Lever::switch(Kind::Admit, 0.5 + 0.1 * roles.len() as f64, text, vec![setting])
        };
        let barred: Vec<_> =
            self.roles.iter().copied().filter(|&role| !only.contains(role)).take(MOST_LISTED).collect();
        barred.chunks(1).chain((barred.len() > 1).then_some(&barred[..])).map(lever).collect()
    }

    pub(super) fn reopen(&self, closure: Closure) -> Option<Lever<'a>> {
        let (model, key) = (self.model, closure.key());
        let written = self.spec.tree().get(key)?;
        let is_listed = |machine: MachineId| self.spec.entry(&["machines", &model.pool_of(machine).name]).is_some();
        let mut closed: Vec<_> =
            model.machines.ids().filter(|&it| is_closed(&model.machines[it], closure) && is_listed(it)).collect();
        let all = closed.len();
        let (steps, least) = if all <= MOST_LISTED { (all, 0) } else { (1, all) };
        let others: Vec<_> =
            self.scene.requirements.iter().copied().filter(|&it| it != Requirement::Closed(closure)).collect();
        let wanted = Scene::new(model, &others).machines_for(&self.roles);
        let size = |machine| self.scene.resources.first().map(|&resource| self.scene.room(machine, resource));
        closed.sort_by_key(|&machine| (wanted.binary_search(&machine).is_err(), std::cmp::Reverse(size(machine))));
        // Such a flag adds its machines after every `--set`.
        let is_flag = written.items().iter().any(|item| self.spec.sources().name(item.span.file) == "<command line>");
        let note = if is_flag { format!(" (in place of --{key})") } else { String::new() };
        Some(Lever::new(Kind::Reopen, steps as u64, move |steps| {
            let (mut opened, mut rest) = (closed.clone(), Vec::new());
            rest.extend(opened.drain(least.max(steps as usize)..));
            [&mut opened, &mut rest].into_iter().for_each(|machines| machines.sort_unstable());
            let value = if rest.is_empty() {
                Value::Null
            } else {
                rest.iter().map(|&it| text(&model.machines[it].name)).collect()
            };
            let verb = match closure {
                Closure::Down => "bring back",
                Closure::Drain => "do not drain",
                Closure::Cordon => "lift the cordon of",
            };
            let text = format!("{verb} {}{note}", phrases::machine_names(model, &opened));
            let size = opened.len() as f64 / all as f64 * if closure == Closure::Down { 1.5 } else { 0.95 };
            Change { text, settings: vec![Setting::new(&[key], value)], size }
        }))
    }
}
