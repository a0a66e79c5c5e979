//! The fields of Kubernetes objects that bear on placement, under the API's own names.
//!
//! Nothing else is kept, so environment values, Secrets and annotations cannot reach a spec.

use std::collections::BTreeMap;

use plan_models::Text;
use serde::Deserialize;

use super::objects::{self, objects};
use super::quantity::{Quantities, Share};

pub type Labels = BTreeMap<Text, Text>;

objects! {
    struct Metadata {
        name: Text,
        generate_name: Text,
        namespace: Text,
        labels: Labels,
        owner_references: Vec<Owner>,
        deletion_timestamp: Option<Text>,
    }
    struct Owner { kind: Text, name: Text, controller: bool }
    struct Status {
        phase: Text,
        conditions: Vec<Condition>,
        allocatable: Quantities,
        capacity: Quantities,
        container_statuses: Vec<ContainerStatus>,
        init_container_statuses: Vec<ContainerStatus>,
    }
    struct Condition { r#type: Text, status: Text, reason: Text }
    struct ContainerStatus { name: Text, resources: Requirements, allocated_resources: Quantities }

    struct NodeSpec { unschedulable: bool, taints: Vec<Taint> }
    struct Taint { key: Text, value: Text, effect: Text }
    struct Toleration { key: Text, operator: Text, value: Text, effect: Text, toleration_seconds: Option<i64> }

    struct PodSpec {
        node_name: Text,
        containers: Vec<Container>,
        init_containers: Vec<Container>,
        resources: Requirements,
        overhead: Quantities,
        node_selector: Labels,
        affinity: Affinity,
        tolerations: Vec<Toleration>,
        topology_spread_constraints: Vec<Spread>,
        host_network: bool,
        volumes: Vec<Volume>,
        priority: Option<i32>,
        priority_class_name: Text,
        runtime_class_name: Text,
        scheduler_name: Text,
        scheduling_gates: Vec<Unread>,
        resource_claims: Vec<Unread>,
    }
    struct Unread {}
    struct Container { name: Text, resources: Requirements, ports: Vec<Port>, restart_policy: Text }
    struct Requirements { requests: Quantities, limits: Quantities }
    struct Port { container_port: u16, host_port: u16, protocol: Text, host_ip as "hostIP": Text }
    struct Volume { persistent_volume_claim: Option<ClaimSource> }
    struct ClaimSource { claim_name: Text }

    struct Affinity { node_affinity: NodeAffinity, pod_affinity: PodAffinity, pod_anti_affinity: PodAffinity }
    struct NodeAffinity {
        required as "requiredDuringSchedulingIgnoredDuringExecution": Option<NodeSelector>,
        preferred as "preferredDuringSchedulingIgnoredDuringExecution": Vec<NodePreference>,
    }
    struct NodeSelector { node_selector_terms: Vec<NodeTerm> }
    struct NodePreference { weight: u32, preference: NodeTerm }
    struct NodeTerm { match_expressions: Vec<Requirement>, match_fields: Vec<Requirement> }
    struct Requirement { key: Text, operator: Operator, values: Vec<Text> }
    struct PodAffinity {
        required as "requiredDuringSchedulingIgnoredDuringExecution": Vec<PodTerm>,
        preferred as "preferredDuringSchedulingIgnoredDuringExecution": Vec<PodPreference>,
    }
    struct PodPreference { weight: u32, pod_affinity_term: PodTerm }
    struct PodTerm {
        label_selector: Option<LabelSelector>,
        namespaces: Vec<Text>,
        namespace_selector: Option<LabelSelector>,
        topology_key: Text,
        match_label_keys: Vec<Text>,
        mismatch_label_keys: Vec<Text>,
    }
    struct LabelSelector { match_labels: Labels, match_expressions: Vec<Requirement> }
    struct Spread {
        max_skew: u32,
        topology_key: Text,
        when_unsatisfiable: Text,
        label_selector: Option<LabelSelector>,
        min_domains: u32,
        node_affinity_policy: Text,
        node_taints_policy: Text,
        match_label_keys: Vec<Text>,
    }

    struct ControllerSpec {
        replicas: Option<u32>,
        parallelism: Option<u32>,
        completions: Option<u32>,
        suspend: bool,
        template: Template,
        strategy: Strategy,
        ordinals: Ordinals,
        volume_claim_templates: Vec<ClaimTemplate>,
    }
    struct Template { metadata: Metadata, spec: PodSpec }
    struct Strategy { r#type: Text, rolling_update: RollingUpdate }
    struct RollingUpdate { max_unavailable: Option<Share>, max_surge: Option<Share> }
    struct Ordinals { start: u32 }
    struct BudgetSpec { selector: Option<LabelSelector>, min_available: Option<Share>, max_unavailable: Option<Share> }

    struct ClaimTemplate { metadata: Metadata, spec: ClaimSpec }
    struct ClaimSpec { access_modes: Vec<Text>, volume_name: Text, storage_class_name: Text }
    struct VolumeSpec { node_affinity: VolumeAffinity, csi: CsiSource }
    struct CsiSource { driver: Text }
    struct CsiNodeSpec { drivers: Vec<CsiDriver> }
    struct CsiDriver { name: Text, allocatable: Attachable }
    struct Attachable { count: Option<u32> }
    struct VolumeAffinity { required: Option<NodeSelector> }
    struct StorageClass { provisioner: Text, allowed_topologies: Vec<Topology> }
    struct Topology { match_label_expressions: Vec<Requirement> }

    struct LimitRangeSpec { limits: Vec<Limit> }
    struct Limit { r#type: Text, default: Quantities, default_request: Quantities, max: Quantities, min: Quantities }
    struct RuntimeClass { overhead: Overhead, scheduling: Scheduling }
    struct Overhead { pod_fixed: Quantities }
    struct Scheduling { node_selector: Labels, tolerations: Vec<Toleration> }
    struct PriorityClass { value: i32, global_default: bool }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub enum Operator {
    #[default]
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

impl Metadata {
    pub fn controller(&self) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.controller)
    }
}

impl Status {
    pub fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == name)
    }
}

impl Affinity {
    /// Whether a required term reads this label of nodes.
    pub fn reads(&self, label: &str) -> bool {
        let node_terms = self.node_affinity.required.iter().flat_map(|selector| &selector.node_selector_terms);
        let mut pod_terms = self.pod_affinity.required.iter().chain(&self.pod_anti_affinity.required);
        node_terms.flat_map(|term| &term.match_expressions).any(|requirement| requirement.key == label)
            || pod_terms.any(|term| term.topology_key == label)
    }
}

impl Container {
    /// Of an init container.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && (self.operator == "Exists" || self.value == taint.value)
    }
}

impl Requirement {
    pub fn new(key: &str, operator: Operator, values: impl IntoIterator<Item = Text>) -> Self {
        Self { key: key.into(), operator, values: values.into_iter().collect() }
    }

    /// `value` is that of the label, if the object has it.
    pub fn accepts(&self, value: Option<&Text>) -> bool {
        let numbers = || Some((value?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match self.operator {
            Operator::In => value.is_some_and(|value| self.values.contains(value)),
            Operator::NotIn => value.is_none_or(|value| !self.values.contains(value)),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => numbers().is_some_and(|(value, bound)| value > bound),
            Operator::Lt => numbers().is_some_and(|(value, bound)| value < bound),
        }
    }
}

impl LabelSelector {
    pub fn requirements(&self) -> Vec<Requirement> {
        equalities(&self.match_labels).chain(self.match_expressions.iter().cloned()).collect()
    }
}

pub fn equalities(labels: &Labels) -> impl Iterator<Item = Requirement> {
    labels.iter().map(|(key, value)| Requirement::new(key, Operator::In, [value.clone()]))
}

pub fn all_accept(requirements: &[Requirement], labels: &Labels) -> bool {
    requirements.iter().all(|requirement| requirement.accepts(labels.get(&requirement.key)))
}
