//! A fleet at rest, in the terms of a JSON result, so that it is written and read by the code that `--from` uses.

use plan_models::{Model, Placement, Previous};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::json::FORMAT;
use crate::previous::{FleetPart, Map, ReadError, RoleRecord, placement_part, read_previous};

/// JSON that is only passed on, with all its digits.
pub(super) type Json = Box<RawValue>;

pub(super) fn json(value: &impl Serialize) -> Json {
    serde_json::value::to_raw_value(value).expect("all keys are text")
}

/// For each role, where each replica runs.
pub(super) type Places = Map<Vec<Option<String>>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Snapshot {
    pub placement: Places,
    #[serde(default)]
    pub config: Map<Json>,
    #[serde(default)]
    pub roles: Map<RoleRecord>,
    #[serde(default)]
    pub machines: Map<Json>,
}

#[derive(Serialize)]
struct Document<'a> {
    format: u32,
    status: &'static str,
    #[serde(flatten)]
    snapshot: &'a Snapshot,
}

/// The keys of a result that a snapshot is read from.
#[derive(Serialize)]
struct Written<P> {
    placement: P,
    #[serde(flatten)]
    fleet: FleetPart,
}

pub(super) fn replica_name(role: &str, number: usize) -> String {
    format!("{role}/{number}")
}

impl Snapshot {
    pub fn of(model: &Model, placement: &Placement) -> Self {
        let written = Written { placement: placement_part(model, placement), fleet: FleetPart::new(model, placement) };
        serde_json::from_str(json(&written).get()).expect("a result holds a snapshot")
    }

    /// The model's `current`, taken to run as the spec describes it.
    pub fn current(model: &Model) -> Self {
        let nowhere = Placement { machines: vec![Vec::new(); model.roles.len()].into(), ..Placement::default() };
        let placement = model.roles.iter().map(|role| {
            let machines = role.current.iter().map(|place| place.map(|id| model.machines[id].name.clone()));
            (role.name.clone(), machines.collect())
        });
        Self { placement: placement.collect(), roles: Self::of(model, &nowhere).roles, ..Self::default() }
    }

    /// What `--from` reads.
    pub fn document(&self) -> impl Serialize {
        Document { format: FORMAT, status: "applied", snapshot: self }
    }

    pub fn previous(&self) -> Result<Previous, ReadError> {
        read_previous(json(&self.document()).get())
    }

    pub fn machine_of(&self, role: &str, index: usize) -> Option<&str> {
        self.placement.get(role)?.get(index)?.as_deref()
    }
}
