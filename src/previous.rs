//! The part of a result that `--from` reads back: the fleet as the plan leaves it.

use indexmap::IndexMap;
use plan_models::expression::Value;
use plan_models::{
    LazyConfig, MachineId, Model, MoveMethod, Number, Placement, Previous, PreviousMachine, PreviousRole,
    parse_quantity, show_number,
};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::json::{ConfigData, FORMAT, MapOf, SeqOf};

pub(crate) type Map<V> = IndexMap<String, V, FxBuildHasher>;

/// Quantities are text, because many programs that read JSON would round a number.
#[derive(Serialize)]
pub(crate) struct FleetPart {
    config: Map<ConfigData>,
    roles: Map<RoleRecord>,
    machines: Map<MachineRecord>,
    /// Only in the result of `plan size`, whose `machines` are the whole fleet.
    #[serde(skip_serializing_if = "Option::is_none")]
    spares: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RoleRecord {
    pub needs: Map<String>,
    pub r#move: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    after: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_fingerprint: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct MachineRecord {
    usable: Map<String>,
    labels: Map<String>,
}

#[derive(Deserialize)]
struct Version {
    format: u32,
    status: String,
}

#[derive(Deserialize)]
struct Stored {
    placement: Option<Map<Vec<Option<String>>>>,
    #[serde(default)]
    config: Map<Box<RawValue>>,
    #[serde(default)]
    roles: Map<RoleRecord>,
    #[serde(default)]
    machines: Map<MachineRecord>,
    spares: Option<Vec<String>>,
}

/// Why a text is no result to start from.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is not a result of `plan --format json`")]
    Json(#[from] serde_json::Error),
    #[error("it has format {0}, and this version of plan reads format {FORMAT}")]
    Format(u32),
    #[error("it holds no placement: its status is `{0}`")]
    NoPlacement(String),
    #[error("`{0}` is missing or not valid")]
    Entry(String),
}

impl FleetPart {
    pub fn new(model: &Model, placement: &Placement) -> Self {
        let Previous { roles, machines, config, .. } = Previous::of(model, placement);
        let roles = roles.into_iter().map(|role| {
            let method = MoveMethod::NAMES.iter().find(|(_, method)| *method == role.move_method);
            let record = RoleRecord {
                needs: texts(role.needs),
                r#move: method.expect("every method has a name").0.into(),
                after: role.after,
                config_fingerprint: (role.config_fingerprint != 0).then(|| format!("{:016x}", role.config_fingerprint)),
            };
            (role.name, record)
        });
        let machines = machines.into_iter().map(MachineRecord::entry).collect();
        let config = config.into_iter().map(|(name, value)| (name, ConfigData(value))).collect();
        Self { config, roles: roles.collect(), machines, spares: None }
    }

    pub fn with_spares(mut self, model: &Model, spares: &[MachineId]) -> Self {
        self.machines.extend(spares.iter().map(|&spare| MachineRecord::entry(PreviousMachine::of(model, spare))));
        Self { spares: Some(spares.iter().map(|&spare| model.machines[spare].name.clone()).collect()), ..self }
    }
}

impl MachineRecord {
    fn entry(PreviousMachine { name, usable, labels }: PreviousMachine) -> (String, Self) {
        (name, Self { usable: texts(usable), labels: labels.into_iter().collect() })
    }
}

/// For each role, the machine of each replica.
pub(crate) fn placement_part<'a>(model: &'a Model, placement: &'a Placement) -> impl Serialize {
    let roles = model.roles.iter().zip(placement.machines.iter()).filter(|(role, _)| !role.removed);
    MapOf(roles.map(|(role, on)| (&role.name, SeqOf(on.iter().map(|&id| &model.machines[id].name)))))
}

fn texts(amounts: Vec<(String, Number)>) -> Map<String> {
    amounts.into_iter().map(|(name, amount)| (name, show_number(amount))).collect()
}

/// Reads the fleet that an earlier result leaves.
pub fn read_previous(json: &str) -> Result<Previous, ReadError> {
    let Version { format, status } = serde_json::from_str(json)?;
    if format != FORMAT {
        return Err(ReadError::Format(format));
    }
    let Stored { placement, config, mut roles, machines, spares } = serde_json::from_str(json)?;
    let roles = placement.ok_or(ReadError::NoPlacement(status))?.into_iter().map(|(name, machines)| {
        let fault = ReadError::Entry(format!("roles.{name}"));
        roles.swap_remove(&name).and_then(|record| record.read(name, machines)).ok_or(fault)
    });
    let machines = machines.into_iter().map(|(name, MachineRecord { usable, labels })| {
        let usable = quantities(usable).ok_or_else(|| ReadError::Entry(format!("machines.{name}")))?;
        Ok(PreviousMachine { name, usable, labels: labels.into_iter().collect() })
    });
    Ok(Previous {
        roles: roles.collect::<Result<_, _>>()?,
        machines: machines.collect::<Result<_, ReadError>>()?,
        is_whole_fleet: spares.is_some(),
        config: config.into_iter().map(|(name, json)| (name, lazily(json))).collect(),
    })
}

impl RoleRecord {
    fn read(self, name: String, machines: Vec<Option<String>>) -> Option<PreviousRole> {
        Some(PreviousRole {
            name,
            machines,
            needs: quantities(self.needs)?,
            config_fingerprint: u64::from_str_radix(self.config_fingerprint.as_deref().unwrap_or("0"), 16).ok()?,
            move_method: MoveMethod::NAMES.iter().find(|(name, _)| *name == self.r#move)?.1,
            after: self.after,
        })
    }
}

/// The syntax has been checked. What can still fail is nested deeper, or larger, than any config can be.
fn lazily(json: Box<RawValue>) -> LazyConfig {
    LazyConfig::new(move || serde_json::from_str(json.get()).map(value).unwrap_or_default())
}

fn value(json: serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => Value::Bool(truth),
        Json::Number(number) => {
            parse_quantity(&number.to_string()).map_or_else(|_| number.to_string().as_str().into(), Value::from)
        }
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.into_iter().map(value).collect(),
        Json::Object(map) => {
            Value::Map(std::sync::Arc::new(map.into_iter().map(|(key, it)| (key.into(), value(it))).collect()))
        }
    }
}

fn quantities(texts: Map<String>) -> Option<Vec<(String, Number)>> {
    let read = |text: &str| parse_quantity(text).ok().filter(|quantity| *quantity >= Number::ZERO);
    texts.into_iter().map(|(name, text)| Some((name, read(&text)?))).collect()
}
