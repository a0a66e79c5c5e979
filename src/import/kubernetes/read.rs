//! Reads objects, lists and streams of them, in JSON or YAML, one object at a time: a dump is never held whole.

use std::fmt;
use std::io::{BufReader, Read};

use plan_models::{Text, nearest};
use serde::de::{self, Deserialize, DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Map, Value};

use super::api::{
    BudgetSpec, ClaimSpec, ControllerSpec, CsiNodeSpec, LimitRangeSpec, Metadata, NodeSpec, PodSpec, Status, VolumeSpec,
};
use super::cluster::{Cluster, Controller, Identity, Node};

/// A file that does not hold Kubernetes objects.
#[derive(Debug, thiserror::Error)]
#[error("{file}{}: {message}", line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct ReadError {
    pub file: String,
    pub line: Option<u64>,
    pub message: String,
}

type Fault = (Option<u64>, String);

impl Cluster {
    /// Adds the objects in `input`. Errors call it `file`.
    pub fn read(&mut self, file: &str, input: impl Read) -> Result<(), ReadError> {
        let mut decoded =
            encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let mut start = Vec::new();
        let is_json = decoded.by_ref().take(4096).read_to_end(&mut start).map(|_| is_json(&start));
        let input = BufReader::with_capacity(1 << 16, start.as_slice().chain(decoded));
        let outcome = match is_json {
            Ok(true) => self.read_json(input),
            Ok(false) => self.read_yaml(input),
            Err(error) => Err((None, error.to_string())),
        };
        outcome.map_err(|(line, message)| ReadError { file: file.into(), line, message })
    }

    fn read_json<R: Read>(&mut self, input: BufReader<R>) -> Result<(), Fault> {
        for document in serde_json::Deserializer::from_reader(input).into_iter() {
            let Document(objects) = document.map_err(|error| (Some(error.line() as u64), without_place(&error)))?;
            self.absorb(objects);
        }
        Ok(())
    }

    fn read_yaml(&mut self, mut input: impl Read) -> Result<(), Fault> {
        for (number, document) in (1..).zip(serde_saphyr::read_with_options(&mut input, yaml_options())) {
            let Document(objects) = document.map_err(|error| match error.location() {
                Some(place) => (Some(place.line()), yaml_message(&error)),
                None => (None, format!("document {number}: {error}")),
            })?;
            self.absorb(objects);
        }
        Ok(())
    }
}

/// YAML may open with a bracket too, but not with a quoted key.
fn is_json(start: &[u8]) -> bool {
    let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace()).skip_while(|&&byte| byte == b'[');
    marks.next() == Some(&b'{') && marks.next() == Some(&b'"')
}

fn yaml_options() -> serde_saphyr::Options {
    let mut budget = serde_saphyr::Budget::default();
    // Size costs no memory here. The limits on nesting and aliases stay.
    budget.max_reader_input_bytes = None;
    (budget.max_events, budget.max_nodes, budget.max_documents) = (usize::MAX, usize::MAX, usize::MAX);
    (budget.max_total_scalar_bytes, budget.enforce_alias_anchor_ratio) = (usize::MAX, false);
    let mut options = serde_saphyr::Options::default();
    options.budget = Some(budget);
    // The lines around a fault may hold a secret.
    options.with_snippet = false;
    options.emit_comments = false;
    options.duplicate_keys = serde_saphyr::DuplicateKeyPolicy::PassThrough;
    options
}

/// The library's own words are for whoever writes the Rust.
fn yaml_message(error: &serde_saphyr::Error) -> String {
    match error {
        serde_saphyr::Error::InvalidScalar { ty, .. } if ty.starts_with(['u', 'i']) => {
            format!("expected a whole number without quotes, in the range of {ty}")
        }
        _ => without_place(&error.render_with_formatter(&serde_saphyr::UserMessageFormatter)),
    }
}

fn without_place(error: &impl fmt::Display) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(text.as_str(), |(message, _)| message).into()
}

struct Document(Cluster);

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut cluster = Cluster::default();
        Objects { cluster: &mut cluster, list: &Head::default() }.deserialize(input)?;
        Ok(Self(cluster))
    }
}

/// What an object says that it is.
#[derive(Default)]
struct Head {
    api_version: Option<Text>,
    kind: Option<Text>,
}

impl Head {
    fn group(&self) -> &str {
        self.api_version.as_ref().and_then(|version| version.split_once('/')).map_or("", |(group, _)| group)
    }

    /// Empty for a custom resource, which may share its kind's name with one of Kubernetes' own.
    fn own_kind(&self) -> &str {
        self.kind.as_deref().filter(|_| is_built_in(self.group())).unwrap_or_default()
    }

    fn is_complete(&self) -> bool {
        self.kind.is_some() && self.api_version.is_some()
    }

    fn has_status(&self) -> bool {
        matches!(self.own_kind(), "Pod" | "Node" | "Job")
    }
}

pub(super) fn is_built_in(group: &str) -> bool {
    !group.contains('.') || group.ends_with(".k8s.io")
}

enum Body {
    Node(NodeSpec),
    Pod(Box<PodSpec>),
    Controller(Box<ControllerSpec>),
    Budget(BudgetSpec),
    Claim(ClaimSpec),
    Volume(VolumeSpec),
    CsiNode(CsiNodeSpec),
    LimitRange(LimitRangeSpec),
    Other,
}

/// Reads the `spec` of an object of this kind.
impl<'de> DeserializeSeed<'de> for &Head {
    type Value = Body;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Body, D::Error> {
        match self.own_kind() {
            "Node" => Option::deserialize(input).map(|spec| Body::Node(spec.unwrap_or_default())),
            "Pod" => Deserialize::deserialize(input).map(Body::Pod),
            "Deployment" | "ReplicaSet" | "ReplicationController" | "StatefulSet" | "DaemonSet" | "Job" => {
                Deserialize::deserialize(input).map(Body::Controller)
            }
            "PodDisruptionBudget" => Deserialize::deserialize(input).map(Body::Budget),
            "PersistentVolumeClaim" => Deserialize::deserialize(input).map(Body::Claim),
            "PersistentVolume" => Deserialize::deserialize(input).map(Body::Volume),
            "CSINode" => Option::deserialize(input).map(|spec| Body::CsiNode(spec.unwrap_or_default())),
            "LimitRange" => Deserialize::deserialize(input).map(Body::LimitRange),
            _ => IgnoredAny::deserialize(input).map(|_| Body::Other),
        }
    }
}

/// Adds an object, or a list of them, to a cluster.
struct Objects<'a> {
    cluster: &'a mut Cluster,
    /// The API server names the kind once, as `PodList`, and leaves it out of the items.
    list: &'a Head,
}

impl<'de> DeserializeSeed<'de> for Objects<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Objects<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a Kubernetes object")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E: de::Error>(self, _: &str) -> Result<(), E> {
        Err(E::custom("this is not a Kubernetes object; kubectl prints those with `-o json` or `-o yaml`"))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Objects { cluster: self.cluster, list: self.list })?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let kind = self.list.kind.as_ref().and_then(|kind| kind.strip_suffix("List")).filter(|kind| !kind.is_empty());
        let head = Head { api_version: kind.and(self.list.api_version.clone()), kind: kind.map(Text::new) };
        let mut object = Object { head, ..Object::default() };
        let mut is_list = false;
        while let Some(key) = fields.next_key::<Text>()? {
            let head = &mut object.head;
            match key.as_str() {
                "apiVersion" => head.api_version = Some(fields.next_value()?),
                "kind" => head.kind = Some(fields.next_value()?),
                "metadata" => object.metadata = fields.next_value::<Option<_>>()?.unwrap_or_default(),
                "items" if head.kind.as_ref().is_none_or(|kind| kind.ends_with("List")) => {
                    is_list = true;
                    fields.next_value_seed(Objects { cluster: self.cluster, list: head })?;
                }
                "spec" if head.is_complete() => object.body = Some(fields.next_value_seed(&*head)?),
                "status" if head.is_complete() && head.has_status() => object.status = fields.next_value()?,
                _ if LOOSE_FIELDS.contains(&&*key) || (!head.is_complete() && matches!(&*key, "spec" | "status")) => {
                    object.held.insert(key.into(), fields.next_value()?);
                }
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        if is_list { Ok(()) } else { object.add_to(self.cluster).map_err(de::Error::custom) }
    }
}

/// The fields of the kinds that have no `spec`.
const LOOSE_FIELDS: [&str; 6] =
    ["overhead", "scheduling", "value", "globalDefault", "provisioner", "allowedTopologies"];

#[derive(Default)]
struct Object {
    head: Head,
    metadata: Metadata,
    body: Option<Body>,
    status: Option<Status>,
    /// Fields that came before the kind was known.
    held: Map<String, Value>,
}

impl Object {
    fn add_to(mut self, cluster: &mut Cluster) -> Result<(), serde_json::Error> {
        let Some(kind) = self.head.kind.clone() else {
            return Err(de::Error::custom("this object has no `kind`, so it is not from Kubernetes"));
        };
        let late_spec = self.held.remove("spec").unwrap_or_else(|| Map::new().into());
        let body = self.body.take().map_or_else(|| (&self.head).deserialize(late_spec), Ok)?;
        let late_status = self.held.remove("status").filter(|_| self.head.has_status());
        let status = late_status.map_or(Ok(self.status.take()), serde_json::from_value)?.unwrap_or_default();
        let Metadata { name, generate_name, namespace, .. } = &self.metadata;
        let name = if name.is_empty() { generate_name.clone() } else { name.clone() };
        let namespace = if namespace.is_empty() { "default".into() } else { namespace.clone() };
        match body {
            Body::Other => self.add_class(kind, namespace, name, cluster)?,
            _ if name.is_empty() => return Err(de::Error::custom(format!("this {kind} has no `metadata.name`"))),
            Body::Node(spec) => drop(cluster.nodes.insert(name, Node { labels: self.metadata.labels, spec, status })),
            Body::Pod(spec) => cluster.add_pod((namespace, name), self.metadata, *spec, &status),
            Body::Controller(spec) => {
                let holds = |name| status.condition(name).is_some_and(|condition| condition.status == "True");
                let finished = holds("Complete") || holds("Failed") || self.metadata.deletion_timestamp.is_some();
                let controller = Controller { owner: self.metadata.controller().cloned(), spec: *spec, finished };
                cluster.controllers.insert(Identity { namespace, name, kind }, controller);
            }
            Body::Budget(spec) => drop(cluster.budgets.insert((namespace, name), spec)),
            Body::Claim(spec) => drop(cluster.claims.insert((namespace, name), spec)),
            Body::Volume(spec) => drop(cluster.volumes.insert(name, (self.metadata.labels, spec))),
            Body::CsiNode(spec) => drop(cluster.csi_nodes.insert(name, spec)),
            Body::LimitRange(spec) => drop(cluster.limit_ranges.insert((namespace, name), spec)),
        }
        Ok(())
    }

    fn add_class(self, kind: Text, namespace: Text, name: Text, cluster: &mut Cluster) -> serde_json::Result<()> {
        fn typed<T: DeserializeOwned>(fields: Map<String, Value>) -> serde_json::Result<T> {
            serde_json::from_value(fields.into())
        }
        match self.head.own_kind() {
            "Namespace" => drop(cluster.namespaces.insert(name, self.metadata.labels)),
            "RuntimeClass" => drop(cluster.runtime_classes.insert(name, typed(self.held)?)),
            "PriorityClass" => drop(cluster.priority_classes.insert(name, typed(self.held)?)),
            "StorageClass" => drop(cluster.storage_classes.insert(name, typed(self.held)?)),
            _ => {
                refuse_slip(self.head.group(), &kind)?;
                cluster.others.entry((self.head.group().into(), kind)).or_default().insert((namespace, name));
            }
        }
        Ok(())
    }
}

/// A misspelt workload must not pass as a kind with no bearing on placement.
fn refuse_slip(group: &str, kind: &str) -> serde_json::Result<()> {
    let kinds = ["Node", "Pod", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "PodDisruptionBudget"];
    match nearest(kind, kinds).filter(|_| !group.contains('.')) {
        Some(meant) => Err(de::Error::custom(format!("unknown kind `{kind}`; did you mean `{meant}`?"))),
        None if group == "apps" && kind != "ControllerRevision" => {
            Err(de::Error::custom(format!("unknown kind `{kind}`")))
        }
        None => Ok(()),
    }
}
