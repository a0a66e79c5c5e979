//! One HTML file for a plan, a conflict or a study. It loads nothing, and users' text reaches it only as JSON, which the
//! script puts on the page as text.

mod fleet;
mod studies;
mod waves;

use std::io::{self, Write};

use anstream::adapter::strip_str;
use plan_models::Model;
use serde::Serialize;

use self::fleet::FleetView;
use self::studies::{Chart, Grid};
use self::waves::Wave;
use crate::render::study::Digest;
use crate::render::{self, Detail};
use crate::study::Answer;
use crate::words::{gap, number, plain};
use crate::{Plan, Score};

/// A longer table is cut; the sheet has it all.
const MOST_ROWS: usize = 1_000;

/// A report, ready to be written as HTML.
#[derive(Default, Serialize)]
pub struct Page {
    tone: &'static str,
    title: String,
    headline: String,
    notes: Vec<String>,
    header: Vec<&'static str>,
    rows: Vec<Vec<String>>,
    hidden_rows: usize,
    numeric: Vec<usize>,
    appendix: Vec<String>,
    chart: Option<Chart>,
    grid: Option<Grid>,
    fleet: Option<FleetView>,
    waves: Vec<Wave>,
}

fn tone(answer: Answer) -> &'static str {
    answer.known().map_or("caution", |yes| if yes { "good" } else { "bad" })
}

fn unpainted(text: &str) -> String {
    strip_str(text).to_string()
}

impl Page {
    fn new(digest: Digest) -> Self {
        let all = |texts: &Vec<String>| texts.iter().map(|text| unpainted(text)).collect();
        Self {
            tone: tone(digest.answer),
            notes: all(&digest.notes),
            rows: digest.rows.iter().take(MOST_ROWS).map(all).collect(),
            hidden_rows: digest.rows.len().saturating_sub(MOST_ROWS),
            appendix: all(&digest.appendix),
            title: digest.title,
            headline: digest.headline,
            header: digest.header,
            numeric: digest.numeric,
            ..Self::default()
        }
    }

    pub fn plan(model: &Model, plan: &Plan) -> Self {
        let opening = unpainted(&render::opening("", model, plan, Detail::Brief));
        let mut lines = opening.lines();
        let title = if plan.is_optimal() { "Optimal plan" } else { "Feasible plan" };
        let mut digest = Digest::new(Answer::Yes(()), title, lines.next().unwrap_or_default().trim_start().into());
        digest.notes = lines.map(String::from).collect();
        (digest.header, digest.numeric) = (vec!["goal", "value", "bound", "gap"], vec![1, 2, 3]);
        let row = |(goal, &Score { value, bound }): (&plan_models::Goal, &Score)| {
            let gap = bound.map(|bound| if bound == value { "optimal".into() } else { gap(value, bound) });
            vec![plain(&goal.name), number(value), bound.map(number).unwrap_or_default(), gap.unwrap_or_default()]
        };
        digest.rows = model.goals.iter().zip(&plan.scores).map(row).collect();
        let fleet = FleetView::planned(model, &plan.placement);
        Self { fleet: Some(fleet), waves: waves::all(model, &plan.deployment), ..Self::new(digest) }
    }

    /// For a spec that has no plan: `explanation` as the terminal shows it, and the fleet as it runs.
    pub fn without_plan(model: &Model, verdict: &crate::Verdict, explanation: String) -> Self {
        let summary = unpainted(&render::verdict(model, verdict, Detail::Brief));
        let (title, headline) = summary.lines().next().and_then(|line| line.split_once(": ")).unwrap_or_default();
        let answer = if matches!(verdict, crate::Verdict::Unknown { .. }) { Answer::Unknown } else { Answer::No };
        let digest = Digest { appendix: vec![explanation], ..Digest::new(answer, title, headline.into()) };
        Self { fleet: Some(FleetView::running(model)), ..Self::new(digest) }
    }

    /// For a plan that leaves replicas out, with the text that says which and why.
    pub fn partial(self, explanation: &str) -> Self {
        Self { tone: tone(Answer::No), title: "Partial plan".into(), appendix: vec![unpainted(explanation)], ..self }
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        // Only within a string can JSON hold a `<`, and without one nothing can end the element.
        let data = serde_json::to_string(self)?.replace('<', "\\u003c");
        let (style, script) = (
            include_str!("page.css"),
            concat!(include_str!("page.js"), include_str!("fleet.js"), include_str!("figures.js")),
        );
        write!(out, include_str!("page.html"), style = style, data = data, script = script)
    }
}
