//! What the tests share.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use plan::models::{Model, Step};
use plan::solvers::Options;
use plan::words;
use plan::{Plan, Verdict};

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON; it said: {}{}", self.stdout, self.stderr))
    }
}

/// The binary, to be run in the project's root with all its streams piped.
pub fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_plan"));
    command.args(arguments).current_dir(env!("CARGO_MANIFEST_DIR")).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn run(arguments: &[&str]) -> Run {
    run_with_input(arguments, "")
}

pub fn run_with_input(arguments: &[&str], input: &str) -> Run {
    let mut child = command(arguments).spawn().unwrap();
    // It may refuse its arguments before it reads anything.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child.wait_with_output().unwrap().into()
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { code: output.status.code().expect("it was not killed"), stdout, stderr }
    }
}

pub fn model(yaml: &str) -> Model {
    Model::from_yaml(yaml).unwrap_or_else(|faults| panic!("{faults}\n{yaml}"))
}

pub fn verdict(model: &Model) -> Verdict {
    plan::plan(model, &Options::default()).unwrap()
}

pub fn planned(model: &Model) -> Plan {
    match verdict(model) {
        Verdict::Planned(plan) => plan,
        other => panic!("no plan: {other:?}"),
    }
}

/// Such as `prepare b | start web/1 b, start web/2 b`, with a bar between waves.
pub fn waves(model: &Model, steps: &[Step]) -> String {
    let show = |step: &Step| {
        let replica = step.action.replica().map(|replica| words::replica(model, replica) + " ");
        format!("{} {}{}", step.action.name(), replica.unwrap_or_default(), words::machine(model, step.machine))
    };
    let wave = |steps: &[Step]| {
        let mut shown: Vec<_> = steps.iter().map(show).collect();
        shown.sort();
        shown.join(", ")
    };
    steps.chunk_by(|a, b| a.wave == b.wave).map(wave).collect::<Vec<_>>().join(" | ")
}
