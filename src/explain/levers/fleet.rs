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
use crate::words::{count, list, plain};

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
        // Whatever closes a whole pool will probably close its new machines too.
        let is_out = |&machine: &MachineId| model.machines[machine].down || model.machines[machine].drain;
        pools.sort_by_key(|&pool| !members[pool].is_empty() && members[pool].iter().all(is_out));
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
        let labels = self.spec.at(&["machines", &self.model.pools[pool].name, "labels"]);
        labels.iter().flat_map(|labels| labels.entries()).map(|label| label.value.items().len()).max().unwrap_or(1)
    }

    /// A single machine keeps its name, and gets a pool of its like beside it.
    fn grow(&self, pool: PoolId, size: usize, share: f64) -> Option<Lever<'a>> {
        let name = self.model.pools[pool].name.as_str();
        let node = self.spec.at(&["machines", name])?;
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
            Change::new(text, vec![setting], more as f64 * share)
        }))
    }

    pub(super) fn admit(&self, pool: PoolId) -> Vec<Lever<'a>> {
        let (model, pool) = (self.model, &self.model.pools[pool]);
        let path = ["machines", &pool.name, "only"];
        let (Some(written), Some(only)) = (self.spec.at(&path), &pool.only) else { return Vec::new() };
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

    /// A few closed machines are opened one by one. Of many, whole items of the selector are.
    pub(super) fn reopen(&self, closure: Closure) -> Option<Lever<'a>> {
        let (model, key) = (self.model, closure.key());
        let written = self.spec.tree().get(key)?;
        // Such a flag adds its machines after every `--set`.
        let is_flag = written.items().iter().any(|item| self.spec.sources().name(item.span.file) == "<command line>");
        let note = if is_flag { format!(" (in place of --{key})") } else { String::new() };
        let (verb, whole) = match closure {
            Closure::Down => ("bring back", 1.5),
            Closure::Drain => ("do not drain", 0.95),
            Closure::Cordon => ("lift the cordon of", 0.95),
        };
        let change = move |opened: String, rest: Vec<Value>, share: f64| {
            let value = if rest.is_empty() { Value::Null } else { rest.into() };
            Change::new(format!("{verb} {opened}{note}"), vec![Setting::new(&[key], value)], share * whole)
        };
        let (closed, items) = (self.closed(closure), written.items());
        if closed.len() > MOST_LISTED {
            let steps = if items.len() <= MOST_LISTED { items.len() } else { 1 };
            return Some(Lever::new(Kind::Reopen, steps as u64, move |step| {
                let (opened, rest) = items.split_at(items.len() * step as usize / steps);
                let names = list(opened.iter().map(|item| plain(&item.to_string())), 3);
                Change { coarse: true, ..change(names, rest.iter().map(copy).collect(), step as f64 / steps as f64) }
            }));
        }
        Some(Lever::new(Kind::Reopen, closed.len() as u64, move |steps| {
            let (mut opened, mut rest) = (closed[..steps as usize].to_vec(), closed[steps as usize..].to_vec());
            opened.sort_unstable();
            rest.sort_unstable();
            let rest = rest.into_iter().map(|machine| text(&model.machines[machine].name)).collect();
            change(phrases::machine_names(model, &opened), rest, steps as f64 / closed.len() as f64)
        }))
    }

    /// The machines of the spec that `closure` closes, those first that would help most.
    fn closed(&self, closure: Closure) -> Vec<MachineId> {
        let model = self.model;
        let in_spec: FxHashSet<_> =
            self.spec.tree().get("machines").iter().flat_map(|it| it.entries()).map(|it| it.key.as_str()).collect();
        let is_named = |&machine: &MachineId| {
            is_closed(&model.machines[machine], closure) && in_spec.contains(model.pool_of(machine).name.as_str())
        };
        let mut closed: Vec<_> = model.machines.ids().filter(is_named).collect();
        let others: Vec<_> =
            self.scene.requirements.iter().copied().filter(|&it| it != Requirement::Closed(closure)).collect();
        let wanted = Scene::new(model, &others).machines_for(&self.roles);
        let size = |machine| self.scene.resources.first().map(|&resource| self.scene.room(machine, resource));
        closed.sort_by_key(|&machine| (wanted.binary_search(&machine).is_err(), std::cmp::Reverse(size(machine))));
        closed
    }
}
