//! How much more fits, and what runs out.

use plan_models::{Model, Spec};

use super::{Digest, in_percent, lost, meaning, peril, pressure};
use crate::render::sheet::Sheet;
use crate::render::{Detail, conflict};
use crate::study::{Answer, Growth, Headroom, Rung};
use crate::words::{self, count, counted, number, plain};

pub fn digest(spec: &Spec, model: &Model, study: &Headroom, detail: Detail) -> Digest {
    let show = |rung: &Rung| amount(study, rung);
    let surviving = study.threat.map_or(String::new(), |threat| format!(" and survive {}", peril(model, &threat)));
    let (title, headline) = match &study.most {
        Some((most, ..)) => {
            let change = match most.replicas.checked_sub(study.asked.0.replicas) {
                Some(0) => "no more than the spec has".into(),
                Some(more) => format!("{} more than the spec has", count(more)),
                None => format!("{} fewer than the spec has", count(study.asked.0.replicas - most.replicas)),
            };
            ("Headroom", format!("{} can {}{surviving}: {change}.", subject(study), growing(study, most)))
        }
        None if study.is_hopeless => {
            ("No room", format!("the rest cannot be placed{surviving}, whatever the size of {}.", subject(study)))
        }
        None => ("Unknown", format!("no size of {} was found to fit{surviving}.", subject(study))),
    };
    let mut digest = Digest::new(study.asked.1, title, headline);
    let most = study.most.as_ref().map(|(most, ..)| most);
    digest.notes.extend(match &study.bound {
        _ if study.is_hopeless => None,
        bound if bound.as_ref() == most => Some("That is proven to be the most.".into()),
        Some(bound) => Some(format!("No more than {} can fit. A --time-limit may narrow the gap.", show(bound))),
        None => Some("Nothing was found to limit it, and the study stopped here.".into()),
    });
    digest.notes.extend(study.threat.as_ref().map(meaning));
    if !study.gaps.is_empty() {
        digest.notes.push(format!(
            "Fewer do not always fit: not {}.",
            words::list(study.gaps.iter().map(show), detail.limit(12))
        ));
    }
    if study.undecided > 0 {
        digest.notes.push(format!("Not known to fit: {} below that.", counted(study.undecided, "size")));
    }
    if study.asked.1 != Answer::Yes(()) && most.is_some_and(|most| most.replicas > study.asked.0.replicas) {
        let verdict = if study.asked.1 == Answer::No { "does not fit" } else { "is not known to fit" };
        digest.notes.push(format!("The spec's own size {verdict}."));
    }
    if let Some((_, Some(usage))) = study.curve.iter().find(|(rung, _)| Some(rung) == most) {
        digest.notes.push(format!("Scarcest at that size: {}.", pressure(model, usage)));
    }
    if let Some(limit) = &study.limit
        && let Some((variant, reason)) = &limit.conflict
    {
        let without = study
            .threat
            .filter(|_| !limit.lost.is_empty())
            .map(|it| format!(", without {}", lost(model, &it, &limit.lost)));
        let explanation = conflict(spec, variant, reason, detail);
        digest.appendix.push(format!("At {}{}:\n{explanation}", show(&limit.at), without.unwrap_or_default()));
    }
    digest
}

fn subject(study: &Headroom) -> String {
    match &study.growth {
        Growth::Role(name) => plain(name),
        Growth::Mix(patterns) if patterns == &["*"] => "the whole mix".into(),
        Growth::Mix(patterns) => format!("the mix of {}", words::list(patterns.iter().map(|it| plain(it)), 6)),
    }
}

fn growing(study: &Headroom, rung: &Rung) -> String {
    match study.growth {
        Growth::Role(_) => format!("have {}", counted(rung.replicas, "replica")),
        Growth::Mix(_) => format!("be scaled by {}, to {}", number(rung.factor), counted(rung.replicas, "replica")),
    }
}

pub fn amount(study: &Headroom, rung: &Rung) -> String {
    match study.growth {
        Growth::Role(_) => count(rung.replicas),
        Growth::Mix(_) => format!("×{}", number(rung.factor)),
    }
}

/// One row for each size that matters.
pub fn sheet(model: &Model, study: &Headroom) -> Sheet {
    let mut sheet = Sheet::new("point replicas factor fits scarcest scarcest_percent conflict".split(' '));
    let most = study.most.as_ref().map(|(most, ..)| ("most", *most, Some(true)));
    let points = [("spec", study.asked.0, study.asked.1.known())].into_iter();
    let points = points.chain(study.gaps.iter().map(|&gap| ("gap", gap, Some(false)))).chain(most);
    let points = points.chain(study.bound.map(|bound| ("bound", bound, most.filter(|it| it.1 == bound).map(|_| true))));
    for (point, rung, fits) in points.chain(study.limit.as_ref().map(|limit| ("next", limit.at, Some(false)))) {
        let usage = study.curve.iter().find(|(at, _)| *at == rung).and_then(|(_, usage)| *usage);
        let conflict = study.limit.as_ref().filter(|_| point == "next").and_then(|limit| limit.conflict.as_ref());
        sheet.row([
            point.into(),
            rung.replicas.into(),
            matches!(study.growth, Growth::Mix(_)).then_some(rung.factor).into(),
            fits.map_or("unknown", |fits| if fits { "yes" } else { "no" }).into(),
            usage.map(|usage| model.resources[usage.resource].name.as_str()).into(),
            usage.and_then(|usage| in_percent(usage.share())).into(),
            conflict.map(|(_, conflict)| conflict.reason()).into(),
        ]);
    }
    sheet
}
