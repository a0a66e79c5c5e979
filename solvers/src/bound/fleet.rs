//! The cheapest numbers of machines that meet a [`Cover`].

use indexmap::IndexMap;
use num_integer::Integer;
use plan_models::Table;
use rustc_hash::FxBuildHasher;

use super::Cover;
use crate::exact::milp::{self, Relaxation};
use crate::exact::{Budget, Finding};
use crate::problem::ClassId;
use crate::program::{Program, Sum};

/// A bound on the `price` of the used machines: from each row alone, and with a `budget` from all together.
pub fn lowest_price(cover: &Cover, price: impl Fn(ClassId) -> i64, budget: Option<&Budget>) -> i64 {
    let certain: i64 = cover.counts.entries().map(|(class, (least, _))| least * price(class)).sum();
    let optional: Vec<_> = cover.counts.ids().filter(|&class| cover.counts[class].0 < cover.counts[class].1).collect();
    let mut more = 0;
    for row in &cover.rows {
        let mut missing = i128::from(row.shortfall(|class| cover.counts[class].0));
        let mut offers: Vec<_> =
            optional.iter().copied().filter(|&class| missing > 0 && row.supply[class] > 0).collect();
        let cross = |a, b| i128::from(price(a)) * i128::from(row.supply[b]);
        offers.sort_by(|&a, &b| cross(a, b).cmp(&cross(b, a)));
        let mut paid = 0;
        for class in offers {
            let (supply, (least, most)) = (i128::from(row.supply[class]), cover.counts[class]);
            let taken = missing.min(supply * i128::from(most - least));
            paid += num_integer::div_ceil(taken * i128::from(price(class)), supply);
            missing -= taken;
        }
        more = more.max(paid as i64);
    }
    let step = optional.iter().fold(0, |gcd, &class| price(class).gcd(&gcd)).max(1);
    let mut bound = certain + Integer::next_multiple_of(&more, &step);
    if let Some(budget) = budget.filter(|_| optional.len() > 1) {
        // Without the regional rows the domains' machines are alike, and their price is proven far sooner.
        let rows: Vec<_> = cover.rows.iter().filter(|row| !row.is_regional).cloned().collect();
        let overall = (rows.len() < cover.rows.len()).then(|| Cover { rows, counts: cover.counts.clone() });
        for cover in overall.iter().chain([cover]) {
            let (mut program, objective, _) = purchase(cover, &cover.counts, &price, |_| 1.0);
            program.at_most(bound, &objective);
            milp::minimise(&program, &objective, budget, &mut |finding| match finding {
                Finding::Bound(higher) if higher < i64::MAX => bound = bound.max(higher),
                _ => {}
            });
        }
    }
    bound
}

/// About the cheapest counts within `counts` that meet each row `margin` times; none if there are none.
pub fn cheapest_fleet(
    cover: &Cover,
    counts: &Table<ClassId, (i64, i64)>,
    price: impl Fn(ClassId) -> i64,
    margin: f64,
) -> Option<Table<ClassId, i64>> {
    let (program, objective, purchases) =
        purchase(cover, counts, &price, |wants_slack| if wants_slack { margin } else { 1.0 });
    let Relaxation::Solved { values, .. } = milp::relax(&program, &objective, &Budget::default()) else { return None };
    let mut fleet: Table<ClassId, i64> = counts.iter().map(|&(least, _)| least).collect();
    for (classes, total) in purchases {
        let exact = total.terms.first().map_or(total.constant as f64, |(var, _)| values[var.index()]);
        let mut wanted = (exact - 1e-6).ceil() as i64 - classes.iter().map(|&class| fleet[class]).sum::<i64>();
        while wanted > 0 {
            for &class in &classes {
                let added = i64::from(wanted > 0 && fleet[class] < counts[class].1);
                fleet[class] += added;
                wanted -= added;
            }
        }
    }
    Some(fleet)
}

/// The cover as a program, with one variable for all classes that it cannot tell apart.
fn purchase(
    cover: &Cover,
    counts: &Table<ClassId, (i64, i64)>,
    price: &impl Fn(ClassId) -> i64,
    margin: impl Fn(bool) -> f64,
) -> (Program, Sum, Vec<(Vec<ClassId>, Sum)>) {
    let mut alike = IndexMap::<_, Vec<ClassId>, FxBuildHasher>::default();
    for class in counts.ids() {
        let supplies: Vec<_> = cover.rows.iter().map(|row| row.supply[class]).collect();
        alike.entry((price(class), supplies)).or_default().push(class);
    }
    let mut program = Program::default();
    let mut buy = |classes: Vec<ClassId>| {
        let (least, most) =
            classes.iter().fold((0, 0), |sums, &class| (sums.0 + counts[class].0, sums.1 + counts[class].1));
        (classes, program.variable(least, most))
    };
    let purchases: Vec<_> = alike.into_values().map(&mut buy).collect();
    let total = |each: &dyn Fn(ClassId) -> i64| -> Sum {
        purchases.iter().map(|(classes, count)| count.clone() * each(classes[0])).sum()
    };
    for row in &cover.rows {
        let extra = (row.amount as f64 * (margin(row.wants_slack) - 1.0)) as i64;
        program.at_most(row.amount + extra, total(&|class| row.supply[class]));
    }
    let objective = total(price).merged();
    (program, objective, purchases)
}
