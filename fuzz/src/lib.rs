//! One target for each reader. Each takes its input as far as `plan show` and `plan check` do, and words every error.
//!
//! All files are in memory, and nothing is solved or run.

use std::io::sink;
use std::path::{Path, PathBuf};

use plan::audit::Audit;
use plan::import::kubernetes::{Catalogue, Cluster};
use plan::models::{Diagnostics, Draft, Edit, Input, MemoryFiles, Spec};
use plan::render::{self, Detail, Severity};
use plan::result::{Written, origins, read_previous, write};
use plan::solvers::{check_expressions, is_refuted};

/// A larger fleet is read but not lowered: that would slow the fuzzer down and reach no other code.
const LARGEST_LOWERED: usize = 300;

/// Files with a NUL between them, each under a line with its name. The first is the spec, and the lines of one named
/// `set` are edits.
pub fn spec(bytes: &[u8]) {
    let (mut input, mut files) = (Input::default(), MemoryFiles::default());
    for part in bytes.split(|&byte| byte == 0) {
        let (name, text) = part.split_at(part.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        match String::from_utf8_lossy(name).trim_end() {
            "set" => input.edits.extend(String::from_utf8_lossy(text).lines().flat_map(Edit::parse)),
            name => {
                input.files.extend(input.files.is_empty().then(|| PathBuf::from(name)));
                files.0.insert(name.into(), text.into());
            }
        }
    }
    read(&input, &files);
}

/// As the inventory of a spec, and as a catalogue of machine types.
pub fn table(bytes: &[u8]) {
    let files =
        MemoryFiles::from([("spec.yaml", &include_bytes!("../seeds/inventory.yaml")[..]), ("table.csv", bytes)]);
    read(&Input { files: vec!["spec.yaml".into()], ..Input::default() }, &files);
    if let Some(catalogue) = worded(Catalogue::load(&files, Path::new("table.csv"))) {
        import(include_bytes!("../../examples/kubernetes/shop.yaml"), &catalogue);
    }
}

/// As `--from` reads it, for specs with plain roles, a catalogue, references and open numbers.
pub fn result(bytes: &[u8]) {
    let Ok(previous) = read_previous(&String::from_utf8_lossy(bytes)).map_err(|error| error.to_string()) else {
        return;
    };
    let input = Input { files: vec!["spec.yaml".into()], previous: Some(previous), ..Input::default() };
    for text in [
        include_str!("../../examples/running.yaml"),
        include_str!("../../examples/growth.yaml"),
        include_str!("../../examples/pairs.yaml"),
        include_str!("../../examples/ports.yaml"),
    ] {
        check(&Spec::load(&input, &MemoryFiles::from([("spec.yaml", text)])).expect("the examples compose"));
    }
}

/// JSON or YAML. Whatever is imported must give a spec that composes.
pub fn kubernetes(bytes: &[u8]) {
    import(bytes, &Catalogue::default());
}

fn import(objects: &[u8], catalogue: &Catalogue) {
    let mut cluster = Cluster::default();
    if cluster.read("cluster", objects).map_err(|error| error.to_string()).is_ok() {
        let text = cluster.import(catalogue).spec;
        check(&Spec::from_yaml(&text).unwrap_or_else(|faults| panic!("{faults}\n{text}")));
    }
}

fn read(input: &Input, files: &MemoryFiles) {
    let Some(draft) = worded(Draft::load(input, files)) else { return };
    if let Some(inspection) = worded(draft.inspect(&[], true)) {
        let _ = (format!("{:#}", inspection.value), render::origins::text(draft.sources(), &inspection));
        write(&mut sink(), &(Written(&inspection.value), origins(draft.sources(), &inspection))).expect("it is JSON");
    }
    let Some(spec) = worded(draft.compose()) else { return };
    check(&spec);
    spec.scenarios().iter().filter_map(|name| worded(spec.in_scenario(name))).for_each(|variant| check(&variant));
}

fn check(spec: &Spec) {
    let Some(model) = worded(spec.model()) else { return };
    let replicas: usize = model.roles.iter().map(|role| role.replicas.max as usize).sum();
    if model.machines.len().max(replicas) > LARGEST_LOWERED {
        return;
    }
    if let Err(fault) = check_expressions(&model) {
        render::diagnostic(spec.sources(), &fault.diagnostic(spec.sources()), Severity::Error);
        return;
    }
    is_refuted(&model);
    render::audit(spec, &model, &Audit::new(&model), Detail::Full);
}

fn worded<T>(outcome: Result<T, Diagnostics>) -> Option<T> {
    let word = |Diagnostics { sources, list }| {
        assert!(!list.is_empty(), "input is refused without a reason");
        list.iter().for_each(|fault| drop(render::diagnostic(&sources, fault, Severity::Error)));
    };
    outcome.map_err(word).ok()
}
