//! From fractions of patterns to a placement for the search to finish.

use plan_models::Table;

use super::market::{Column, Offer, Size};
use crate::clock::MILLISECOND;
use crate::exact::{Budget, Finding, milp};
use crate::problem::{Assignment, ClassId, Problem};
use crate::program::{Program, Sum};

const MOST_SIZES_IN_WHOLE: usize = 80;

/// The cheapest whole number of each pattern that is found to hold all replicas. Rounding loses up to a machine for
/// each size, which is much where the sizes are few and the machines large.
pub fn in_whole_machines(
    columns: &[Column],
    counts: &[i64],
    offers: &[Offer],
    stocks: &[i64],
    budget: &Budget,
) -> Option<Vec<f64>> {
    (counts.len() <= MOST_SIZES_IN_WHOLE).then_some(())?;
    let (mut program, mut price) = (Program::default(), Sum::default());
    let (mut held, mut bought) = (vec![Sum::default(); counts.len()], vec![Sum::default(); offers.len()]);
    let mut usage = Vec::new();
    for (offer, pattern) in columns {
        let times =
            program.variable(0, pattern.iter().map(|&(size, count)| num_integer::div_ceil(counts[size], count)).max()?);
        pattern.iter().for_each(|&(size, count)| held[size] += times.clone() * count);
        bought[*offer] += &times;
        price += times.clone() * (offers[*offer].price * 1000.0) as i64;
        usage.push(times);
    }
    held.into_iter().zip(counts).for_each(|(held, &count)| program.at_most(count, held));
    bought.into_iter().zip(stocks).for_each(|(bought, &stock)| program.at_most(bought, stock));
    let (budget, mut best) = (Budget { work: budget.work.min(600 * MILLISECOND), ..budget.clone() }, None);
    milp::minimise(&program, &price, &budget, &mut |finding| {
        if let Finding::Solution(values) = finding {
            best = Some(values);
        }
    });
    best.map(|values| usage.iter().map(|times| times.value(&values) as f64).collect())
}

/// Takes each pattern as often as the program does, rounded, for as long as its replicas last.
pub fn sketch(problem: &Problem, sizes: &[Size], offers: &[Offer], mut columns: Vec<(Column, f64)>) -> Assignment {
    columns.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut left: Vec<Vec<usize>> =
        sizes.iter().map(|kinds| kinds.iter().flat_map(|kind| kind.replicas.clone()).collect()).collect();
    let mut taken: Table<ClassId, usize> = vec![0; problem.classes.len()].into();
    let mut assignment = problem.unassigned();
    for ((offer, pattern), usage) in columns {
        for _ in 0..(usage + 0.7) as usize {
            let in_stock =
                offers[offer].classes.iter().filter(|&&class| taken[class] < problem.classes[class].machines.len());
            let Some(&class) = in_stock.min_by_key(|&&class| taken[class]) else { break };
            if usage.fract() > 0.0 && pattern.iter().any(|&(size, count)| left[size].len() < count as usize) {
                break;
            }
            for &(size, count) in &pattern {
                let rest = left[size].len().saturating_sub(count as usize);
                left[size].drain(rest..).for_each(|replica| {
                    assignment.machines[replica.into()] = Some(problem.classes[class].machines[taken[class]])
                });
            }
            taken[class] += 1;
        }
    }
    assignment
}
