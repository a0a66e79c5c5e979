//! A sized fleet as a shopping list.

use plan_models::{MoveMethod, Number, Spec};

use super::{Digest, lost, meaning, peril};
use crate::render::sheet::Sheet;
use crate::render::{Detail, conflict};
use crate::study::{Answer, Fleet, Purchase, Sizing};
use crate::words::{self, count, counted, gap, number, plain};

pub fn digest(spec: &Spec, study: &Sizing, detail: Detail) -> Digest {
    let Sizing { model, threat, .. } = study;
    let (answer, peril) = (study.fleet.bare(), peril(model, threat));
    let mut digest = match &study.fleet {
        Answer::Yes(fleet) => {
            let title = if fleet.is_optimal { "Optimal fleet" } else { "Feasible fleet" };
            let (machines, cost) = (counted(fleet.machines.len(), "machine"), number(fleet.cost.value));
            shopping_list(
                Digest::new(answer, title, format!("{machines} at a cost of {cost} survive {peril}.")),
                study,
                fleet,
                detail,
            )
        }
        Answer::No => Digest::new(answer, "Infeasible", format!("no fleet of these machines survives {peril}.")),
        Answer::Unknown => Digest::new(
            answer,
            "Unknown",
            format!("no fleet was found that survives {peril}, and no proof that there is none."),
        ),
    };
    digest.notes.push(meaning(threat));
    if let Some((domains, variant, reason)) = &study.obstacle {
        let when = if domains.is_empty() {
            "Before any failure".into()
        } else {
            format!("Without {}", lost(model, threat, domains))
        };
        digest.appendix.push(format!("{when}, even with all machines:\n{}", conflict(spec, variant, reason, detail)));
    } else if answer != Answer::Yes(()) {
        let pinned = model.roles.iter().filter(|role| role.move_method == MoveMethod::Never && role.replicas.min > 0);
        let pinned = words::list(pinned.map(|role| plain(&role.name)), detail.limit(6));
        digest.notes.extend(
            (!pinned.is_empty()).then(|| format!("With `move: never`, a lost replica does not restart: {pinned}.")),
        );
    }
    digest
}

fn shopping_list(mut digest: Digest, study: &Sizing, fleet: &Fleet, detail: Detail) -> Digest {
    let model = &study.model;
    for (goal, score) in model.goals.iter().zip(&fleet.scores).filter(|(_, score)| !score.is_proven()) {
        let (name, value) = (plain(&goal.name), number(score.value));
        digest.notes.extend(
            score
                .bound
                .map(|bound| format!("{name} is {value}: bound {}, gap {}.", number(bound), gap(score.value, bound))),
        );
    }
    digest.header = vec!["pool", "count", "spares", "each", "cost", "machines"];
    digest.numeric = (1..=4).collect();
    for Purchase { pool, domain, machines, spares, each } in study.purchases() {
        let place = domain.map(|domain| format!(" in {}", lost(model, &study.threat, &[domain])));
        let cost = |amount: Number| if each == Number::ZERO { "owned".into() } else { number(amount) };
        digest.rows.push(vec![
            plain(&model.pools[pool].name) + &place.unwrap_or_default(),
            count(machines.len()),
            count(spares),
            cost(each),
            cost(each * machines.len() as i128),
            words::machines(model, machines, detail.limit(3)),
        ]);
    }
    digest
}

pub fn sheet(study: &Sizing) -> Sheet {
    let (model, mut sheet) = (&study.model, Sheet::new("pool domain count spares each cost machines".split(' ')));
    for Purchase { pool, domain, machines, spares, each } in study.purchases() {
        sheet.row([
            model.pools[pool].name.as_str().into(),
            domain.map(|domain| study.threat.domain_name(model, domain)).into(),
            machines.len().into(),
            spares.into(),
            each.into(),
            (each * machines.len() as i128).into(),
            machines.iter().map(|&machine| model.machines[machine].name.as_str()).collect::<Vec<_>>().join(" ").into(),
        ]);
    }
    sheet
}
