//! The journal's runs as text.

use super::style::{ASIDE, BAD, CAUTION, GOOD, HEADING, paint};
use super::table::Table;
use super::{Detail, applying, summary};
use crate::journal::{Drift, Ending, Purpose, Run, Status};
use crate::words::{self, count, counted, plain};

const MOST_RUNS: usize = 20;

/// `drift` is none if the fleet was not observed.
pub fn history(runs: &[Run], drift: Option<&[Drift]>, detail: Detail) -> String {
    if runs.is_empty() {
        return "No runs yet.\n".into();
    }
    let (mut table, hidden) = (Table::default().align_right([0]), runs.len().saturating_sub(detail.limit(MOST_RUNS)));
    table.row(["Run", "Started", "Command", "Outcome", "What"].map(|title| paint(HEADING, title)));
    if hidden > 0 {
        table.line(paint(ASIDE, format!("  … {} before these (--all lists them)", counted(hidden, "run"))));
    }
    runs[hidden..].iter().for_each(|run| table.row(row(run)));
    let found = |run: &Run| applying::drift(&format!("Drift that run {} found", run.number), &run.header.drift, detail);
    let now = match drift {
        None => String::new(),
        Some([]) => format!("{} the fleet is as the journal has it.\n", paint(GOOD, "No drift:")),
        Some(drift) => applying::drift("Drift now", drift, detail),
    };
    summary::join([table.to_string()].into_iter().chain(runs[hidden..].iter().map(found)).chain([now]))
}

fn row(run: &Run) -> [String; 5] {
    let command = match &run.header.purpose {
        Purpose::Apply => "apply".into(),
        Purpose::Rollback { to } => format!("rollback to {to}"),
        Purpose::Converge { machine } => format!("converge {}", plain(machine)),
    };
    let style = match run.status {
        Status::Ended(Ending::Done) => GOOD,
        Status::Ended(Ending::Interrupted) | Status::Running => CAUTION,
        Status::Ended(Ending::Failed) | Status::Killed => BAD,
    };
    let steps = run.header.steps.map(|steps| match run.steps_done() {
        done if done == steps => counted(steps, "step"),
        done => format!("{} of {}", count(done), counted(steps, "step")),
    });
    let named = |verb, names: Vec<&str>| {
        (!names.is_empty()).then(|| format!("{verb} {}", words::list(names.into_iter().map(plain), 4)))
    };
    let resumed = run.header.resumes.map(|earlier| format!("the rest of run {earlier}"));
    let remarks = [steps, resumed, named("fixed", run.fixed()), named("took back", run.reverted())];
    let what: Vec<_> = remarks.into_iter().flatten().chain(run.failures().take(1).map(plain)).collect();
    [run.number.to_string(), plain(&run.header.started), command, paint(style, run.status.name()), what.join("; ")]
}
