//! Scenarios side by side.

use plan_models::Measure;

use super::{Digest, in_percent, pressure, tone};
use crate::render::sheet::{Cell, Sheet};
use crate::render::style::paint;
use crate::study::{Answer, Scenario, WhatIf};
use crate::words::{count, counted, number, plain};

const MEASURES: [Measure; 3] = [Measure::Cost, Measure::MachineCount, Measure::Moves];

pub fn digest(study: &WhatIf) -> Digest {
    let with = |answer| study.scenarios.iter().filter(|it| it.has_plan() == answer).count();
    let (planned, unknown) = (with(Answer::Yes(())), with(Answer::Unknown));
    let title = match study.passes() {
        Answer::Yes(()) => "All can be met",
        Answer::No => "Not all can be met",
        Answer::Unknown => "Unknown",
    };
    let mut headline =
        format!("there is a plan for {} of {}", count(planned), counted(study.scenarios.len(), "scenario"));
    headline.extend((unknown > 0).then(|| format!(", and {} undecided", count(unknown))));
    headline.extend(study.base.plan().is_none().then(|| format!("; the base is {}", study.base.verdict.status())));
    let mut digest = Digest::new(study.passes(), title, headline + ".");
    digest.header = vec!["scenario", "verdict", "growth", "replicas", "cost", "machines", "moves", "scarcest"];
    digest.numeric = (2..=6).collect();
    digest.rows = study.all().map(|scenario| row(scenario, &study.base)).collect();
    let reasons =
        study.all().filter_map(|it| Some(format!("{}: {}\n", plain(&it.name), plain(&it.conflict.as_ref()?.reason()))));
    digest.appendix.extend(Some(reasons.collect::<String>()).filter(|text| !text.is_empty()));
    digest
}

fn row(scenario: &Scenario, base: &Scenario) -> Vec<String> {
    let growth = scenario.growth(base).and_then(|growth| in_percent(growth - 1.0)).filter(|it| *it.numer() != 0);
    let mut cells = vec![
        plain(&scenario.name),
        paint(tone(scenario.has_plan()), scenario.verdict.status()),
        growth.map_or(String::new(), |it| format!("{}{}%", if *it.numer() > 0 { "+" } else { "" }, number(it))),
        count(scenario.replicas()),
    ];
    cells.extend(MEASURES.iter().map(|measure| scenario.value(measure).map_or(String::new(), number)));
    cells.push(scenario.scarcest().map_or(String::new(), |usage| pressure(&scenario.model, &usage)));
    cells
}

pub fn sheet(study: &WhatIf) -> Sheet {
    let header = "scenario status growth_percent replicas cost machines moves scarcest scarcest_percent conflict";
    let mut sheet = Sheet::new(header.split(' '));
    for scenario in study.all() {
        let (scarcest, growth) = (scenario.scarcest(), scenario.growth(&study.base));
        let mut cells: Vec<Cell> = vec![scenario.name.as_str().into(), scenario.verdict.status().into()];
        cells.extend([growth.and_then(|growth| in_percent(growth - 1.0)).into(), scenario.replicas().into()]);
        cells.extend(MEASURES.iter().map(|measure| scenario.value(measure).into()));
        cells.push(scarcest.map(|usage| scenario.model.resources[usage.resource].name.as_str()).into());
        cells.push(scarcest.and_then(|usage| in_percent(usage.share())).into());
        cells.push(scenario.conflict.as_ref().map(|conflict| conflict.reason()).into());
        sheet.row(cells);
    }
    sheet
}
