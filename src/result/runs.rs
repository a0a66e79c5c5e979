//! The results of `plan apply`, `rollback` and `history`.

use serde::Serialize;

use super::FORMAT;
use crate::apply::{Mode, Proposal, Report, Rollback};
use crate::journal::{Drift, Header, Run, Status};
use crate::operators::Loss;

#[derive(Serialize)]
struct RunDocument<'a> {
    format: u32,
    status: &'static str,
    run: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<u32>,
    drift: &'a [Drift],
    #[serde(skip_serializing_if = "Option::is_none")]
    irreversible: Option<&'a [Loss]>,
    steps: Vec<StepEntry<'a>>,
    done: usize,
    failures: Vec<FailureEntry<'a>>,
}

#[derive(Serialize)]
struct StepEntry<'a> {
    action: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replica: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    operator: Option<&'a str>,
    machine: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    already_so: bool,
}

#[derive(Serialize)]
struct FailureEntry<'a> {
    step: &'a str,
    command: &'a str,
    cause: String,
    output: &'a [String],
}

/// Without a `report`, nothing was run.
pub fn run_document<'a>(
    proposal: Option<&'a Proposal>,
    rollback: Option<&'a Rollback>,
    report: Option<&'a Report>,
) -> impl Serialize {
    let tasks = proposal.into_iter().flat_map(Proposal::tasks).map(|task| StepEntry {
        action: task.action.name(),
        role: task.role(),
        replica: task.replica.as_ref().map(|&(_, number)| number),
        operator: None,
        machine: &task.machine,
        from: task.from.as_deref(),
        already_so: task.mode == Mode::Pass,
    });
    let reversals = rollback.into_iter().flat_map(|it| &it.reversals.possible).map(|reversal| StepEntry {
        action: reversal.way.name(),
        role: reversal.operator().role.as_deref(),
        replica: None,
        operator: Some(&reversal.operator().name),
        machine: reversal.machine(),
        from: None,
        already_so: false,
    });
    let steps: Vec<_> = tasks.chain(reversals).collect();
    let failures = report.into_iter().flat_map(|report| &report.setbacks).map(|setback| FailureEntry {
        step: &setback.step,
        command: setback.command,
        cause: setback.failure.to_string(),
        output: &setback.failure.output,
    });
    RunDocument {
        format: FORMAT,
        status: report.map_or(if steps.is_empty() { "done" } else { "planned" }, |it| Status::Ended(it.ending).name()),
        run: report.map(|report| report.run),
        to: rollback.map(|rollback| rollback.to),
        drift: proposal.map_or(&[][..], |proposal| &proposal.drift),
        irreversible: rollback.map(|rollback| &rollback.reversals.losses[..]),
        steps,
        done: report.map_or(0, |report| report.done),
        failures: failures.collect(),
    }
}

#[derive(Serialize)]
struct HistoryDocument<'a> {
    format: u32,
    runs: Vec<RunEntry<'a>>,
    drift: Option<&'a [Drift]>,
}

#[derive(Serialize)]
struct RunEntry<'a> {
    run: u32,
    status: &'static str,
    #[serde(flatten)]
    header: &'a Header,
    done: usize,
    failures: Vec<&'a str>,
    fixed: Vec<&'a str>,
    reverted: Vec<&'a str>,
}

/// `drift` is none if the fleet was not observed.
pub fn history_document<'a>(runs: &'a [Run], drift: Option<&'a [Drift]>) -> impl Serialize {
    let entry = |run: &'a Run| RunEntry {
        run: run.number,
        status: run.status.name(),
        header: &run.header,
        done: run.steps_done(),
        failures: run.failures().collect(),
        fixed: run.fixed(),
        reverted: run.reverted(),
    };
    HistoryDocument { format: FORMAT, runs: runs.iter().map(entry).collect(), drift }
}
