//! A run as text: what it would do, how it is going, and how it ended.

use std::time::Duration;

use super::style::{ASIDE, BAD, CAUTION, GOOD, HEADING, paint};
use super::table::Table;
use super::{Detail, summary};
use crate::apply::{Basis, Mode, Progress, Proposal, Report, Rollback, Stage, Task};
use crate::journal::{Drift, Ending};
use crate::operators::{Loss, Obstacle, Reversal, Way};
use crate::shell::Failure;
use crate::words::{self, count, counted, plain};

const MOST_LINES: usize = 20;

/// A heading and its rows, or nothing if there are none.
pub(super) fn section(heading: &str, rows: impl IntoIterator<Item = Vec<String>>, detail: Detail) -> String {
    let (mut table, mut rows) = (Table::default(), rows.into_iter().peekable());
    if rows.peek().is_none() {
        return String::new();
    }
    table.line(paint(HEADING, heading));
    rows.by_ref().take(detail.limit(MOST_LINES)).for_each(|row| table.row(row));
    match rows.count() {
        0 => {}
        others => table.row([paint(ASIDE, format!("… and {} more (--all lists them)", count(others)))]),
    }
    table.to_string()
}

pub(super) fn drift(heading: &str, drift: &[Drift], detail: Detail) -> String {
    let row = |Drift { role, replica, intended, observed }: &Drift| {
        let found = observed.as_ref().map_or("is not running".into(), |machine| format!("is on {}", plain(machine)));
        let meant = intended.as_ref().map_or("stopped".into(), |machine| format!("on {}", plain(machine)));
        vec![format!("{}/{replica}", plain(role)), paint(CAUTION, found), format!("the journal has it {meant}")]
    };
    section(heading, drift.iter().map(row), detail)
}

/// The steps that `plan apply` is about to take.
pub fn proposal(proposal: &Proposal, detail: Detail) -> String {
    let listed = |heading: &str, wanted: &dyn Fn(&Task) -> bool| {
        let row = |task: &Task| {
            let remark = if task.mode == Mode::Await { " (only wait until it is ready)" } else { "" };
            vec![format!("{task}{}", paint(ASIDE, remark))]
        };
        section(heading, proposal.tasks().iter().filter(|task| wanted(task)).map(row), detail)
    };
    let to_run = |task: &Task| task.mode != Mode::Pass;
    let steps = counted(proposal.tasks().iter().filter(|task| to_run(task)).count(), "step");
    let parts = match &proposal.basis {
        Basis::Resumed(run) => {
            vec![format!("Run {run} did not finish.\n") + &listed(&format!("{steps} left"), &to_run)]
        }
        Basis::Saved => {
            let heading = format!("{steps} to take");
            vec![format!("The saved plan still fits the spec and the fleet.\n{}", listed(&heading, &to_run))]
        }
        Basis::Fresh(planned) => {
            let (model, plan) = &**planned;
            let has_other_steps = plan.deployment.steps.is_empty() && !proposal.tasks().is_empty();
            vec![
                listed("First, what an earlier run left half done", &|task| task.stage == Stage::Tidy),
                if has_other_steps {
                    String::new()
                } else {
                    summary::steps("", model, plan, detail).trim_start().into()
                },
                listed("Already so, and passed over", &|task| !to_run(task)),
                listed("Last, machines that are left empty", &|task| task.stage == Stage::Sweep),
            ]
        }
    };
    summary::join([drift("Drift", &proposal.drift, detail)].into_iter().chain(parts))
}

/// What `plan rollback` is about to do.
pub fn rollback(rollback: &Rollback, detail: Detail) -> String {
    let place = |machine: &str, operator: &str| format!("{} on {}", plain(operator), plain(machine));
    let loss = |loss: &Loss| vec![place(&loss.machine, &loss.operator), obstacle(loss)];
    let reversal = |it: &Reversal| {
        let way = match it.way {
            Way::Restore(_) => "restore what was saved".into(),
            Way::Undo { times } => format!("undo {}", counted(times as usize, "step")),
        };
        vec![place(it.machine(), &it.operator().name), way]
    };
    let doubtful = words::list(rollback.doubtful.iter().map(|machine| plain(machine)), detail.limit(8));
    let warning = format!("{} the steps use {doubtful}, down in the last deployment.\n", paint(CAUTION, "Caution:"));
    let goal = if rollback.to == 0 { "before the first run".into() } else { format!("after run {}", rollback.to) };
    summary::join([
        format!("{} forward to how things were {goal}.\n", paint(HEADING, "Rollback:")),
        section("Cannot come back", rollback.reversals.losses.iter().map(loss), detail),
        if doubtful.is_empty() { String::new() } else { warning },
        rollback.proposal.as_ref().map(|it| proposal(it, detail)).unwrap_or_default(),
        section("Operators", rollback.reversals.possible.iter().map(reversal), detail),
        if rollback.steps() == 0 && rollback.proposal.is_none() { "No steps.\n".into() } else { String::new() },
    ])
}

fn obstacle(Loss { run, reason, .. }: &Loss) -> String {
    match reason {
        Obstacle::NothingSaved => format!("run {run} overwrote what was there, and saved nothing"),
        Obstacle::Drift => format!("it has drifted since run {run} changed it, so `undo` is no longer exact"),
        Obstacle::Uncounted => {
            format!("it is not known how many steps of run {run} are in effect, so `undo` is not exact")
        }
        Obstacle::TakenBack => format!("a rollback took back what run {run} did; `plan converge` does it again"),
    }
}

/// What a failed command printed last, a line each.
pub(super) fn quote(failure: &Failure) -> impl Iterator<Item = String> {
    failure.output.iter().map(|line| paint(ASIDE, format!("| {}", plain(line))))
}

fn roughly(length: Duration) -> String {
    let grain = if length.as_secs() == 0 { 10 } else { 100 };
    words::duration(Duration::from_millis((length.as_millis() as u64).next_multiple_of(grain)))
}

/// `place` says how many steps are done.
pub fn progress(progress: &Progress, place: &str) -> Option<String> {
    Some(match progress {
        Progress::Began(_) => return None,
        Progress::Done(step, took) => {
            format!("{} {step} {}\n", paint(GOOD, place), paint(ASIDE, format!("({})", roughly(*took))))
        }
        Progress::Failed(setback) => {
            let output: String = quote(&setback.failure).map(|line| format!("  {line}\n")).collect();
            let cause = plain(&setback.failure.to_string());
            format!("{} {}: `{}` {cause}\n{output}", paint(BAD.bold(), "failed:"), setback.step, setback.command)
        }
        Progress::Stopping(running) => {
            format!("Stopping: waiting for {}. Interrupt again to end what runs.\n", counted(*running, "step"))
        }
    })
}

/// `command` is the one that would go on.
pub fn report(report: &Report, command: &str) -> String {
    let Report { run, done, steps, .. } = *report;
    let title = match report.ending {
        Ending::Done if steps == 0 => return format!("Recorded as run {run}.\n"),
        Ending::Done => {
            let (steps, took) = (counted(steps, "step"), roughly(report.took));
            return format!("{} run {run} took {steps} in {took}.\n", paint(GOOD.bold(), "Done:"));
        }
        Ending::Failed => paint(BAD.bold(), "Failed:"),
        Ending::Interrupted => paint(CAUTION.bold(), "Interrupted:"),
    };
    let failed = words::list(report.setbacks.iter().map(|setback| setback.step.clone()), 3);
    let failed = if failed.is_empty() { failed } else { format!(", and could not {failed}") };
    format!(
        "{title} run {run} took {} of {}{failed}.\nThe commands' output is in {}\n\
         The same `plan {command}` goes on from here.\n",
        count(done),
        counted(steps, "step"),
        plain(&report.folder.display().to_string()),
    )
}
