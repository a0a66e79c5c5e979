//! Specs from text, and what comes of them as text.

use plan_models::{Diagnostics, Draft, Edit, Input, MemoryFiles, Model, Placement, Spec, parse_path};

/// The first file is the one on the command line.
pub fn draft(files: &[(&str, &str)], edits: &[&str]) -> Result<Draft, Diagnostics> {
    let edits = edits.iter().map(|edit| Edit::parse(edit).unwrap()).collect();
    let input = Input { files: vec![files[0].0.into()], edits, ..Input::default() };
    Draft::load(&input, &MemoryFiles(files.iter().map(|&(path, text)| (path.into(), text.into())).collect()))
}

/// The composed value on one line, or else the faults.
pub fn show_in(files: &[(&str, &str)], edits: &[&str], path: &str) -> String {
    let value = draft(files, edits).and_then(|draft| draft.inspect(&parse_path(path).unwrap(), false));
    value.map_or_else(|faults| faults.to_string(), |inspection| inspection.value.to_string())
}

pub fn show(yaml: &str, path: &str) -> String {
    show_in(&[("spec.yaml", yaml)], &[], path)
}

pub fn faults_in(files: &[(&str, &str)]) -> String {
    draft(files, &[]).and_then(Draft::compose).and_then(|spec| spec.model()).expect_err("it is at fault").to_string()
}

pub fn faults(yaml: &str) -> String {
    faults_in(&[("spec.yaml", yaml)])
}

pub fn model(yaml: &str) -> Model {
    Model::from_yaml(yaml).unwrap_or_else(|faults| panic!("{faults}"))
}

pub fn edited(yaml: &str, edits: &[Edit]) -> Spec {
    Spec::from_yaml(yaml).and_then(|spec| spec.edited(edits)).unwrap_or_else(|faults| panic!("{faults}"))
}

/// For each role in turn, the names of its machines.
pub fn placement(model: &Model, roles: &[&str]) -> Placement {
    let find = |name| model.machines.entries().find(|(_, machine)| machine.name == name).unwrap().0;
    let machines = roles.iter().map(|names| names.split_whitespace().map(find).collect()).collect();
    Placement { machines, ..Placement::default() }
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected `{part}` in:\n{text}");
    }
}
