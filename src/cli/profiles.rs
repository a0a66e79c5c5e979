//! `plan export SPEC --as profiles -o DIR`

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use plan::models::{Model, Placement, Spec};
use plan::profile::{Profile, Profiles, file_name};
use plan::words::{count, counted, list, plain};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::output::draft_beside;
use super::tell;

/// Writes the profiles that differ from what is in `folder`. `spared` is another file that must not be written over.
pub fn export(spec: &Spec, model: &Model, placement: &Placement, folder: &Path, spared: Option<&Path>) -> Result<()> {
    let profiles = Profiles::new(model, placement);
    let machines = Vec::from_iter(profiles.machines());
    let names: FxHashSet<OsString> = machines.iter().map(|&id| file_name(&model.machines[id].name).into()).collect();
    fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let real_folder = folder.canonicalize()?;
    let inputs = spec.sources().files().map(|file| Path::new(spec.sources().name(file))).chain(spared);
    for input in inputs.filter_map(|path| path.canonicalize().ok()).filter(|path| path.parent() == Some(&real_folder)) {
        ensure!(
            !input.file_name().is_some_and(|name| names.contains(name)),
            "a profile would overwrite {}",
            input.display()
        );
    }
    let mut written = 0;
    for batch in machines.chunks(Profiles::BATCH) {
        let batch = Vec::from_iter(batch.iter().map(|&machine| profiles.of(machine)));
        let outcomes = batch.par_iter().map_init(Vec::new, |bytes, profile| {
            let path = folder.join(file_name(profile.machine));
            update(&path, profile, bytes).map(usize::from).with_context(|| format!("cannot write {}", path.display()))
        });
        written += outcomes.sum::<Result<usize>>()?;
    }
    let (total, unchanged) = (counted(machines.len(), "profile"), count(machines.len() - written));
    tell(&format!("{total} in {}: {} written, {unchanged} unchanged.\n", folder.display(), count(written)));
    mention_strays(folder, &names)
}

/// Says whether the file had to be written. A link of that name is replaced, not followed.
fn update(path: &Path, profile: &Profile, bytes: &mut Vec<u8>) -> io::Result<bool> {
    bytes.clear();
    plan::result::write(&mut *bytes, profile)?;
    let existing = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file);
    if existing.as_ref().is_some_and(|existing| existing.len() == bytes.len() as u64) && fs::read(path)? == *bytes {
        return Ok(false);
    }
    // Waiting for the disk would cost more than all else, and the next export mends whatever a crash leaves.
    let mut draft = draft_beside(path, existing.as_ref())?;
    draft.write_all(bytes)?;
    draft.persist(path)?;
    Ok(true)
}

/// They may be the profiles of machines that are gone, or anything else, so they are not deleted.
fn mention_strays(folder: &Path, names: &FxHashSet<OsString>) -> Result<()> {
    let found = fs::read_dir(folder)?.flatten().map(|entry| entry.file_name()).filter(|name| !names.contains(name));
    let mut strays =
        Vec::from_iter(found.map(|name| plain(&name.to_string_lossy())).filter(|name| name.ends_with(".json")));
    strays.sort();
    if !strays.is_empty() {
        tell(&format!("Left in place, though no machine has it as its profile: {}.\n", list(strays, 5)));
    }
    Ok(())
}
