//! A spec with all that it was read from, so that it can be read again: against the fleet as it is found, and, for a
//! rollback, after its files have changed.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use plan_models::{Edit, Files, Input, MemoryFiles, Model, Node, Spec, fingerprint};
use serde::{Deserialize, Serialize};

use super::Error;
use super::snapshot::Snapshot;
use crate::previous::{ReadError, read_previous};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Inputs {
    /// Where commands run; an absolute path.
    pub directory: PathBuf,
    pub files: Vec<PathBuf>,
    scenario: Option<String>,
    edits: Vec<Edit>,
    texts: BTreeMap<PathBuf, String>,
    globs: BTreeMap<String, Vec<PathBuf>>,
    /// What each path really named, so that a file which is reached through a link still counts once.
    #[serde(default)]
    identities: BTreeMap<PathBuf, PathBuf>,
}

impl Files for Inputs {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.texts.get(path).map(|text| text.clone().into_bytes()).ok_or(io::ErrorKind::NotFound.into())
    }

    fn matching(&self, pattern: &str) -> io::Result<Vec<PathBuf>> {
        Ok(self.globs.get(pattern).cloned().unwrap_or_default())
    }

    fn identity(&self, path: &Path) -> PathBuf {
        self.identities.get(path).cloned().unwrap_or_else(|| MemoryFiles::default().identity(path))
    }
}

impl Inputs {
    /// With `fleet` in place of any `current`.
    pub fn load(&self, fleet: &Snapshot) -> Result<(Spec, Model), Error> {
        let edits = self.edits.iter().filter(|edit| edit.path.first().is_none_or(|key| key != "current")).cloned();
        let (files, scenario, previous) = (self.files.clone(), self.scenario.clone(), Some(fleet.previous()?));
        let spec = Spec::load(&Input { files, scenario, edits: edits.collect(), previous }, self)?;
        let model = spec.model()?;
        Ok((spec, model))
    }
}

struct Recorder<'a, F> {
    files: &'a F,
    inputs: Mutex<Inputs>,
}

impl<F> Recorder<'_, F> {
    fn inputs(&self) -> MutexGuard<'_, Inputs> {
        self.inputs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<F: Files> Files for Recorder<'_, F> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let bytes = self.files.read(path)?;
        self.inputs().texts.insert(path.into(), encoding_rs::UTF_8.decode(&bytes).0.into());
        Ok(bytes)
    }

    fn matching(&self, pattern: &str) -> io::Result<Vec<PathBuf>> {
        let paths = self.files.matching(pattern)?;
        self.inputs().globs.insert(pattern.into(), paths.clone());
        Ok(paths)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        let identity = self.files.identity(path);
        self.inputs().identities.insert(path.into(), identity.clone());
        identity
    }
}

/// A spec as the user gave it.
pub struct Loaded {
    pub spec: Spec,
    pub model: Model,
    pub(super) inputs: Inputs,
    /// The fleet that `current` and `--from` describe, and their fingerprint if either is given.
    pub(super) given: Snapshot,
    pub(super) given_fingerprint: Option<u64>,
    /// Of the spec without its `current`.
    pub(super) fingerprint: u64,
}

impl Loaded {
    /// `from` is the text of an earlier result, which takes the place of `input.previous`.
    pub fn new(input: Input, from: Option<&str>, files: &impl Files, directory: PathBuf) -> Result<Self, Error> {
        let input = Input { previous: from.map(read_previous).transpose()?, ..input };
        let recorder = Recorder { files, inputs: Mutex::default() };
        let spec = Spec::load(&input, &recorder)?;
        let model = spec.model()?;
        let Input { files, scenario, edits, .. } = input;
        let inputs = Inputs { directory, files, scenario, edits, ..std::mem::take(&mut recorder.inputs()) };
        let mut given = Snapshot::current(&model);
        if let Some(text) = from {
            let earlier: Snapshot = serde_json::from_str(text).map_err(ReadError::Json)?;
            given.roles.extend(earlier.roles);
            (given.config, given.machines) = (earlier.config, earlier.machines);
        }
        let current = spec.tree().get("current").map(Node::fingerprint);
        let given_fingerprint = current.into_iter().chain(from.map(fingerprint)).reduce(u64::wrapping_add);
        let fingerprint = spec.edited(&[Edit::delete(["current"])])?.tree().fingerprint();
        Ok(Self { spec, model, inputs, given, given_fingerprint, fingerprint })
    }
}
