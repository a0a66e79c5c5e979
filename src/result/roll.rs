//! The result of `plan roll`.

use plan_models::{Model, Spec};
use serde::Serialize;

use super::{Header, ReplicaEntry, plan_part};
use crate::roll::Roll;

#[derive(Serialize)]
struct Document<'a, P> {
    #[serde(flatten)]
    header: Header,
    #[serde(skip_serializing_if = "Option::is_none")]
    rounds: Option<usize>,
    #[serde(flatten)]
    plan: Option<P>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    domain: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    blocking: Vec<ReplicaEntry>,
}

/// The result of `plan roll`.
pub fn roll_document<'a>(spec: &Spec, model: &'a Model, roll: &'a Roll) -> impl Serialize + use<'a> {
    let header = Header::new(spec, roll.status());
    let mut document = Document { header, rounds: None, plan: None, domain: Vec::new(), blocking: Vec::new() };
    match roll {
        Roll::Planned { plan, rounds } => {
            (document.plan, document.rounds) = (Some(plan_part(model, plan)), Some(*rounds))
        }
        Roll::Unsettled => {}
        Roll::Blocked { machines, replica, .. } => {
            document.domain = machines.iter().map(|&machine| model.machines[machine].name.as_str()).collect();
            document.blocking.push(ReplicaEntry::new(model, *replica));
        }
    }
    document
}
