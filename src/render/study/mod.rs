//! Studies for people. Each has a [`Digest`], which text and pages both show, and a sheet with the bare numbers.

pub mod headroom;
pub mod size;
pub mod survive;
pub mod whatif;

use anstyle::Style;
use plan_models::Model;

use super::Detail;
use super::style::{ASIDE, BAD, CAUTION, GOOD, paint, percent};
use super::table::Table;
use crate::study::{Answer, Threat, Usage};
use crate::words::{self, count, plain};

const MOST_ROWS: usize = 40;

pub struct Digest {
    pub answer: Answer,
    /// The answer in a word or two, and then in a sentence.
    pub title: String,
    pub headline: String,
    /// What was tested, and what else the reader should know.
    pub notes: Vec<String>,
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
    /// The columns that hold numbers.
    pub numeric: Vec<usize>,
    /// Blocks of text that come last, such as a conflict.
    pub appendix: Vec<String>,
}

impl Digest {
    pub fn new(answer: Answer, title: impl Into<String>, headline: String) -> Self {
        let (notes, header, rows, numeric, appendix) = Default::default();
        Self { answer, title: title.into(), headline, notes, header, rows, numeric, appendix }
    }

    pub fn text(&self, detail: Detail) -> String {
        let mut opening =
            format!("{} {}\n", paint(tone(self.answer).bold(), format!("{}:", self.title)), self.headline);
        opening.extend(self.notes.iter().map(|note| format!("{note}\n")));
        let mut sections = vec![opening];
        if !self.rows.is_empty() {
            let (mut table, limit) =
                (Table::default().align_right(self.numeric.iter().copied()), detail.limit(MOST_ROWS));
            table.row(self.header.iter().map(|title| paint(ASIDE, title)));
            self.rows.iter().take(limit).for_each(|row| table.row(row.iter().cloned()));
            if self.rows.len() > limit {
                table.row([paint(ASIDE, format!("… and {} more (--all lists them)", count(self.rows.len() - limit)))]);
            }
            sections.push(table.to_string());
        }
        [sections, self.appendix.clone()].concat().join("\n")
    }
}

fn tone(answer: Answer) -> Style {
    match answer {
        Answer::Yes(()) => GOOD,
        Answer::No => BAD,
        Answer::Unknown => CAUTION,
    }
}

/// `the loss of any zone`, `the loss of any 2 racks at once`.
fn peril(model: &Model, threat: &Threat) -> String {
    let scope = plain(threat.scope_name(model));
    match threat.at_once {
        1 => format!("the loss of any {scope}"),
        several => format!("the loss of any {several} {scope}s at once"),
    }
}

/// Which meaning of surviving was tested.
fn meaning(threat: &Threat) -> String {
    let survivors = if threat.repack {
        "Survivors may move to make room"
    } else {
        "Survivors stay where they are (--repack lets them move)"
    };
    let enough =
        if threat.allow_degraded { "only an outage counts against it" } else { "every lost replica must restart" };
    format!("{survivors}, and {enough}.")
}

/// `zone a`, `node-1, node-2`.
pub fn lost(model: &Model, threat: &Threat, domains: &[u32]) -> String {
    let names = words::list(domains.iter().map(|&domain| plain(threat.domain_name(model, domain))), usize::MAX);
    if threat.scope == plan_models::Scope::Machine {
        names
    } else {
        format!("{} {names}", plain(threat.scope_name(model)))
    }
}

/// `memory 85%`.
fn pressure(model: &Model, usage: &Usage) -> String {
    let share = if usage.available == 0 { "(none left)".into() } else { percent(usage.share()) };
    format!("{} {share}", plain(&model.resources[usage.resource].name))
}

/// A share in percent, to one decimal.
fn in_percent(share: f64) -> Option<plan_models::Number> {
    share.is_finite().then(|| plan_models::Number::new((share * 1000.0).round() as i128, 10))
}
