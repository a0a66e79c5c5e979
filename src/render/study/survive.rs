//! The failures of a fleet, the worst first.

use plan_models::{Model, Supply, show_path};

use super::{Digest, lost, meaning, peril};
use crate::render::Detail;
use crate::render::sheet::Sheet;
use crate::render::style::{BAD, CAUTION, GOOD, paint};
use crate::study::{Answer, Failure, Fate, Survival};
use crate::words::{self, count, counted, plain};

/// In brief, so many of the failures that are restored are listed.
const MOST_RESTORED: usize = 8;

pub fn digest(model: &Model, study: &Survival, detail: Detail) -> Digest {
    let Survival { threat, failures, .. } = study;
    let title = match study.survives() {
        Answer::Yes(()) => "Survives",
        Answer::No => "Does not survive",
        Answer::Unknown => "Unknown",
    };
    let total =
        |verdict| failures.iter().filter(|it| it.aftermath.verdict() == verdict).map(|it| it.loss.alike as usize).sum();
    let totals = ["outage", "degraded", "unknown", "restored"].map(|verdict| (verdict, total(verdict)));
    let tally = totals.iter().filter(|it| it.1 > 0).map(|&(verdict, amount)| format!("{} {verdict}", count(amount)));
    let all = counted(totals.iter().map(|it| it.1).sum(), "failure");
    let tally =
        if failures.is_empty() { "nothing can fail".into() } else { format!("of {all}, {}", words::list(tally, 4)) };
    let mut digest = Digest::new(study.survives(), title, format!("tried {}; {tally}.", peril(model, threat)));
    digest.notes = notes(model, study);

    let is_restored = |failure: &Failure| failure.aftermath.worst == Fate::Restored;
    let shown = failures.partition_point(|it| !is_restored(it)).saturating_add(detail.limit(MOST_RESTORED));
    digest.header = vec!["lost", "machines", "replicas", "verdict", ""];
    digest.numeric = vec![1, 2];
    digest.rows = failures.iter().take(shown).map(|failure| row(model, study, failure, detail)).collect();
    if failures.len() > shown {
        digest.rows.push(vec![format!("… and {} more, all restored", count(failures.len() - shown))]);
    }
    let reasons = failures.iter().filter_map(|failure| {
        let reason = plain(&failure.conflict.as_ref()?.reason());
        Some(format!("Without {}: {reason}\n", lost(model, threat, &failure.loss.domains)))
    });
    digest.appendix.extend(Some(reasons.collect::<String>()).filter(|text| !text.is_empty()));
    digest
}

fn notes(model: &Model, study: &Survival) -> Vec<String> {
    let what = if study.is_running { "what runs now" } else { "the planned placement" };
    let mut notes = vec![
        format!("Tested: {what}, in a fleet of {}.", counted(study.machines.len(), "machine")),
        meaning(&study.threat),
    ];
    if model.pools.iter().any(|pool| pool.supply != Supply::Listed) {
        notes.push("Nothing more is bought from the catalogue after a failure; `plan size` buys spares.".into());
    }
    if let exempt @ 1.. = study.exempt(model) {
        let scope = plain(study.threat.scope_name(model));
        notes.push(format!("Never lost, for lack of the label {scope}: {}.", counted(exempt, "machine")));
    }
    if study.failures.iter().any(|failure| failure.aftermath.fate().is_none()) {
        notes.push("A --time-limit may settle what is unknown.".into());
    }
    notes
}

fn row(model: &Model, study: &Survival, failure: &Failure, detail: Detail) -> Vec<String> {
    let style = match failure.aftermath.fate() {
        Some(Fate::Restored) => GOOD,
        Some(Fate::Outage) => BAD,
        Some(Fate::Degraded) | None => CAUTION,
    };
    let alike = (failure.loss.alike > 1).then(|| format!(" (and {} like it)", count(failure.loss.alike as usize - 1)));
    vec![
        lost(model, &study.threat, &failure.loss.domains) + &alike.unwrap_or_default(),
        count(failure.loss.machines.len()),
        count(failure.displaced),
        paint(style, failure.aftermath.verdict()),
        consequences(model, failure, detail.limit(3)),
    ]
}

/// What is short by how much, with up to `limit` items of each kind.
pub fn consequences(model: &Model, failure: &Failure, limit: usize) -> String {
    let aftermath = &failure.aftermath;
    let roles = aftermath
        .shortfalls
        .iter()
        .map(|it| format!("{} has {} of {}", words::role(model, it.role), it.left, it.wanted));
    let short = failure.short.iter().map(|usage| {
        let amount = usage.show(model, usage.needed - usage.available);
        format!("{} is {amount} short", plain(&model.resources[usage.resource].name))
    });
    let broken = words::list(aftermath.broken.iter().map(|origin| plain(&show_path(&origin.path))), limit);
    let parts = [
        if aftermath.fate().is_none() && aftermath.best > Fate::Restored {
            "not restored".into()
        } else {
            String::new()
        },
        words::list(roles, limit),
        words::list(short, limit),
        if broken.is_empty() { broken } else { format!("breaks {broken}") },
        if aftermath.moved > 0 { format!("moves {}", counted(aftermath.moved, "survivor")) } else { String::new() },
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
}

pub fn sheet(model: &Model, study: &Survival) -> Sheet {
    let mut sheet = Sheet::new("lost alike machines replicas verdict missing moved consequences".split(' '));
    for failure @ Failure { loss, aftermath, .. } in &study.failures {
        let names: Vec<_> = loss.domains.iter().map(|&domain| study.threat.domain_name(model, domain)).collect();
        sheet.row([
            names.join(" + ").into(),
            (loss.alike as usize).into(),
            loss.machines.len().into(),
            failure.displaced.into(),
            aftermath.verdict().into(),
            aftermath.fate().map(|_| aftermath.missing()).into(),
            aftermath.moved.into(),
            consequences(model, failure, usize::MAX).into(),
        ]);
    }
    sheet
}
