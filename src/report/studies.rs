//! The pages of studies, with their charts and the grid of failures.

use plan_models::{Measure, Model, Spec};
use serde::Serialize;

use super::fleet::FleetView;
use super::{Page, tone};
use crate::render::Detail;
use crate::render::study::{headroom, lost, size, survive, whatif};
use crate::study::{Answer, Failure, Headroom, Scenario, Sizing, Survival, WhatIf};
use crate::words::as_float;

/// The grid shows so many of the worst failures.
const MOST_CELLS: usize = 20_000;

#[derive(Serialize)]
pub(super) struct Chart {
    title: &'static str,
    /// Without one, the points stand in their own order, under their names.
    x_title: Option<&'static str>,
    y_title: &'static str,
    points: Vec<Point>,
}

#[derive(Serialize)]
struct Point {
    name: String,
    x: f64,
    y: Option<f64>,
    tone: &'static str,
}

#[derive(Serialize)]
pub(super) struct Grid {
    hidden: usize,
    cells: Vec<Cell>,
}

#[derive(Serialize)]
struct Cell {
    name: String,
    verdict: &'static str,
    displaced: usize,
    consequences: String,
    machines: Vec<u32>,
}

impl Page {
    pub fn whatif(study: &WhatIf) -> Self {
        let point = |scenario: &Scenario| Point {
            name: scenario.name.clone(),
            x: 100.0 * (scenario.growth(&study.base).unwrap_or(1.0) - 1.0),
            y: scenario.value(&Measure::Cost).map(as_float),
            tone: tone(scenario.has_plan()),
        };
        let points: Vec<_> = study.all().map(point).collect();
        let grows = points.iter().filter(|point| point.x != 0.0).count() * 2 >= points.len();
        let (title, x_title) =
            if grows { ("Cost against growth", Some("growth, %")) } else { ("Cost by scenario", None) };
        let base = &study.base;
        let fleet = base.plan().map(|plan| FleetView::planned(&base.model, &plan.placement));
        Self {
            chart: Some(Chart { title, x_title, y_title: "cost", points }),
            fleet: fleet.map(|fleet| fleet.titled("The fleet in the base")),
            ..Self::new(whatif::digest(study))
        }
    }

    pub fn headroom(spec: &Spec, model: &Model, study: &Headroom) -> Self {
        let most = study.most.as_ref().map(|(most, ..)| most.replicas);
        let points = study.curve.iter().map(|(rung, usage)| {
            let is_refuted = study.gaps.contains(rung) || study.limit.as_ref().is_some_and(|limit| limit.at == *rung);
            let fits = Some(rung.replicas) == most || (Some(rung.replicas) < most && study.undecided == 0);
            let answer = if is_refuted {
                Answer::No
            } else if fits {
                Answer::Yes(())
            } else {
                Answer::Unknown
            };
            let y = usage.map(|usage| 100.0 * usage.share()).filter(|share| share.is_finite());
            Point { name: headroom::amount(study, rung), x: rung.replicas as f64, y, tone: tone(answer) }
        });
        let (title, y_title) = ("Load against growth", "scarcest resource, %");
        let fleet = study.most.as_ref().map(|(_, variant, placement)| FleetView::planned(variant, placement));
        Self {
            chart: Some(Chart { title, x_title: Some("replicas"), y_title, points: points.collect() }),
            fleet: fleet.map(|fleet| fleet.titled("The fleet at its fullest")),
            ..Self::new(headroom::digest(spec, model, study, Detail::Full))
        }
    }

    pub fn survive(model: &Model, study: &Survival) -> Self {
        let mut worst: Vec<_> = study.failures.iter().take(MOST_CELLS).collect();
        worst.sort_by_key(|failure| &failure.loss.domains);
        let cell = |failure: &Failure| Cell {
            name: lost(model, &study.threat, &failure.loss.domains),
            verdict: failure.aftermath.verdict(),
            displaced: failure.displaced,
            consequences: survive::consequences(model, failure, 12),
            machines: failure.loss.machines.iter().map(|machine| machine.0).collect(),
        };
        Self {
            grid: Some(Grid {
                hidden: study.failures.len() - worst.len(),
                cells: worst.into_iter().map(cell).collect(),
            }),
            fleet: Some(FleetView::of(model, &study.placement, Some(&study.machines), Some(study.threat.scope))),
            ..Self::new(survive::digest(model, study, Detail::Brief))
        }
    }

    pub fn size(spec: &Spec, study: &Sizing) -> Self {
        let fleet = if let Answer::Yes(fleet) = &study.fleet { Some(fleet) } else { None };
        let fleet =
            fleet.map(|it| FleetView::of(&study.model, &it.placement, Some(&it.machines), Some(study.threat.scope)));
        Self { fleet, ..Self::new(size::digest(spec, study, Detail::Brief)) }
    }
}
