//! Lower bounds by counting, which hold at any size of fleet.

mod columns;
mod cover;
mod demands;
mod expression;
mod fleet;
mod knapsack;
mod moves;
mod procurement;
mod roles;

use plan_models::{Measure, ResourceId, RoleId};
use rustc_hash::FxHashMap;

pub use columns::Patterns;
pub use cover::{Cover, Demand};
pub use fleet::cheapest_fleet;
pub use procurement::{Offer, Procurement, Quote, Tender};

use crate::exact::Budget;
use crate::graph::BuiltIn;
use crate::problem::{Assignment, Frame, Problem};

/// Some if counting shows that no placement exists, with the role to blame if it is a single one.
pub fn impossibility(problem: &Problem, frame: &Frame, cover: &Cover) -> Option<Vec<RoleId>> {
    let is_false = || problem.has_all_machines() && problem.graph.roots.iter().any(|root| root.clause.is_empty());
    let in_general = || {
        is_false()
            || !cover.can_be_met()
            || moves::anchors_overflow(problem, frame)
            || roles::some_rule_must_break(problem)
    };
    roles::one_that_cannot_fit(problem, frame).map(|role| vec![role]).or_else(|| in_general().then(Vec::new))
}

/// What patterns say of `goal`, if it is the price of the fleet. The first are those of `start`.
pub fn patterns(
    problem: &Problem,
    goal: usize,
    frame: &Frame,
    cover: &Cover,
    start: &Assignment,
    budget: &Budget,
) -> Option<Patterns> {
    match problem.minimised(goal)? {
        Measure::Cost => columns::generate(problem, frame, cover, start, &|class| problem.classes[class].cost, budget),
        Measure::MachineCount => columns::generate(problem, frame, cover, start, &|_| 1, budget),
        _ => None,
    }
}

/// A bound on the score of `goal` within `frame`. With a `budget`, it takes longer and may be higher.
pub fn lowest(problem: &Problem, goal: usize, frame: &Frame, cover: &Cover, budget: Option<&Budget>) -> Option<i64> {
    let model = problem.model;
    let maximize = model.goals[goal].maximize;
    let Some(ours) = &problem.graph.goals[goal] else {
        return lowest_measure(problem, &model.goals[goal].measure, maximize, (frame, cover), budget);
    };
    let bounded = |&measure: &BuiltIn| match measure {
        BuiltIn::RulePenalty => (measure, roles::least_penalty(problem)),
        _ => (measure, lowest_measure(problem, &measure.measure(), false, (frame, cover), budget).unwrap_or(0)),
    };
    let measures: FxHashMap<_, _> = problem.graph.measures.iter().map(bounded).collect();
    let lowest = |measure: BuiltIn| measures[&measure];
    // The graph's ranges hold for the model's machines only.
    let (least, most) = problem.has_all_machines().then(|| problem.graph.range(&ours.sum, lowest))?;
    let coupled = budget.and_then(|budget| expression::least(problem, &ours.sum, problem.sign(goal), &lowest, budget));
    coupled.max(Some(if maximize { -most } else { least }))
}

fn lowest_measure(
    problem: &Problem,
    measure: &Measure,
    maximize: bool,
    (frame, cover): (&Frame, &Cover),
    budget: Option<&Budget>,
) -> Option<i64> {
    let model = problem.model;
    Some(match measure {
        Measure::Replicas(roles) if maximize => -roles::most_replicas(problem, frame, roles),
        Measure::Replicas(roles) => roles.iter().map(|role| i64::from(model.roles[role].replicas.min)).sum(),
        Measure::Changes | Measure::Expression(_) => return None,
        _ if maximize => return None,
        Measure::Moves => moves::fewest(problem, frame, cover, budget),
        Measure::Penalty if problem.has_all_machines() => {
            roles::least_penalty(problem) + problem.graph.penalty.range(&problem.graph.ranges).0.max(0)
        }
        Measure::Penalty => roles::least_penalty(problem),
        Measure::Cost => fleet::lowest_price(cover, |class| problem.classes[class].cost, budget),
        Measure::MachineCount => fleet::lowest_price(cover, |_| 1, budget),
        Measure::Peak(resource) => lowest_peak(problem, frame, *resource),
    })
}

fn lowest_peak(problem: &Problem, frame: &Frame, resource: Option<ResourceId>) -> i64 {
    let percents: Vec<i64> = (0..100).collect();
    percents.partition_point(|&percent| {
        let frame = frame.with_peak(problem, resource, percent);
        let cover = Cover::new(problem, &frame);
        !cover.can_be_met()
            || fleet::lowest_price(&cover, |class| problem.classes[class].cost, None) > frame.cost
            || fleet::lowest_price(&cover, |_| 1, None) > frame.machine_count
            || moves::anchors_overflow(problem, &frame)
    }) as i64
}
