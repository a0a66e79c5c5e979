//! Column generation over what one machine can hold. It sees the room that pieces waste, which totals do not.
//!
//! The linear program only suggests a worth for each replica. Whatever those are, the used machines must hold all the
//! worth, so the row that comes of it is exact.

use highs::{ColProblem, HighsModelStatus, Row, Sense};
use indexmap::{IndexMap, IndexSet};
use plan_models::{MachineId, Table};
use rustc_hash::FxBuildHasher;

use super::knapsack::{Piece, fill};
use super::{Cover, Demand, fleet};
use crate::clock::MILLISECOND;
use crate::exact::{Budget, Finding, milp};
use crate::problem::{Assignment, ClassId, Frame, Kind, Problem, fitting};
use crate::program::{Program, Sum};

const MOST_SIZES: usize = 600;
const MOST_SIZES_IN_WHOLE: usize = 80;
const MOST_OFFERS: usize = 400;
const SIZES_PER_NEW_PATTERN: usize = 8;
/// The search for a pattern grows longer, between these, whenever it finds none.
const FEWEST_NODES: u64 = 2_000;
const MOST_NODES: u64 = 400_000;
/// The worth of a price of 1.
const SCALE: f64 = (1 << 18) as f64;

pub struct Patterns {
    pub row: Demand,
    /// The patterns that the program uses most, filled with replicas. It knows nothing of rules.
    pub sketch: Assignment,
}

/// Kinds that are the same to a machine.
type Size<'p> = Vec<&'p Kind>;

/// Classes that are the same to every size.
struct Offer {
    classes: Vec<ClassId>,
    price: f64,
    /// The sizes that it takes, with the most of each.
    takes: Vec<(usize, i64)>,
    blend: Vec<f64>,
}

/// None if the problem is too varied for it, or some replicas are tied to their machines.
pub fn generate(
    problem: &Problem,
    frame: &Frame,
    cover: &Cover,
    start: &Assignment,
    price: &dyn Fn(ClassId) -> i64,
    budget: &Budget,
) -> Option<Patterns> {
    let sizes = sizes(problem).filter(|_| cover.counts.iter().all(|&(least, _)| least == 0))?;
    let counts: Vec<i64> =
        sizes.iter().map(|kinds| kinds.iter().map(|kind| kind.replicas.len() as i64).sum()).collect();
    let mut offers = offers(problem, frame, &sizes, &counts, price)?;
    let mut master = ColProblem::new();
    let demands: Vec<Row> = counts.iter().map(|&count| master.add_row(count as f64..)).collect();
    let stock = |offer: &Offer| offer.classes.iter().map(|&class| cover.counts[class].1).sum::<i64>() as f64;
    let stocks: Vec<Row> = offers.iter().map(|offer| master.add_row(..=stock(offer))).collect();
    // A replica may go without a machine at a price, so that the program is feasible from the start.
    let forfeit = 2.0 * offers.iter().map(|offer| offer.price).fold(0.0, f64::max);
    demands.iter().for_each(|&row| master.add_column(forfeit, 0.0.., [(row, 1.0)]));
    let mut model = master.optimise(Sense::Minimise);
    model.set_option("threads", 1);
    model.set_option("presolve", "off");
    // New columns leave the basis feasible, which suits the primal method.
    model.set_option("simplex_strategy", 4);

    let add = |model: &mut highs::Model, (offer, pattern): &Column, price: f64| {
        let rows = pattern.iter().map(|&(size, count)| (demands[size], count as f64));
        model.add_col(price, 0.0.., rows.chain([(stocks[*offer], 1.0)]));
    };
    let mut columns = columns_of(problem, start, &sizes, &offers);
    columns.iter().for_each(|column| add(&mut model, column, offers[column.0].price));

    let (mut best, mut work) = (None::<(i64, Demand)>, 0);
    let mut smoothed = vec![0.0; sizes.len()];
    let (mut inertia, mut nodes) = (0.0, FEWEST_NODES);
    let usage = loop {
        let solved = model.try_solve().ok().filter(|solved| solved.status() == HighsModelStatus::Optimal)?;
        let solution = solved.get_solution();
        work += 200_000 + solved.simplex_iteration_count() as u64 * (3_000 + 60 * sizes.len() as u64);
        let (duals, rents) = solution.dual_rows().split_at(sizes.len());
        // Smoothing the duals saves most of the rounds that their swings would take.
        smoothed.iter_mut().zip(duals).for_each(|(old, new)| *old = inertia * *old + (1.0 - inertia) * new.max(0.0));
        let worths: Vec<i64> = smoothed.iter().map(|dual| (dual * SCALE) as i64).collect();
        let amount = worths.iter().zip(&counts).map(|(worth, count)| worth * count).sum();
        let mut row =
            Demand { amount, supply: vec![0; problem.classes.len()].into(), wants_slack: true, is_regional: false };
        let (known, offer_count, mut is_exact) = (columns.len(), offers.len(), true);
        model = solved.into();
        for (index, offer) in offers.iter_mut().enumerate() {
            let piece =
                |&(id, most): &(usize, i64)| Piece { needs: problem.needs(sizes[id][0]), worth: worths[id], most, id };
            let mut pieces: Vec<_> = offer.takes.iter().map(piece).filter(|piece| piece.worth > 0).collect();
            let (room, enough) = (frame.room(offer.classes[0]), (offer.price * SCALE * 0.97) as i64);
            // Patterns that share no size improve the program far more than those that are merely next best.
            for turn in 0..(sizes.len() / SIZES_PER_NEW_PATTERN / offer_count).max(1) {
                let filling = fill(&pieces, room, &mut offer.blend, enough, nodes);
                work += filling.work;
                if turn == 0 {
                    is_exact &= filling.bound <= filling.worth;
                    offer.classes.iter().for_each(|&class| row.supply[class] = filling.bound.min(amount));
                }
                let earned: f64 = filling.pattern.iter().map(|&(size, count)| duals[size] * count as f64).sum();
                if budget.clock.has_ended() || earned <= (offer.price - rents[index]) * (1.0 + 1e-5) + 1e-9 {
                    break;
                }
                pieces.retain(|piece| filling.pattern.iter().all(|&(size, _)| size != piece.id));
                columns.push((index, filling.pattern));
                add(&mut model, &columns[columns.len() - 1], offer.price);
            }
        }
        let alone = Cover { rows: vec![row], counts: cover.counts.clone() };
        let bound = fleet::lowest_price(&alone, price, None);
        if amount > 0 && best.as_ref().is_none_or(|(highest, _)| bound >= *highest) {
            best = alone.rows.into_iter().next().map(|row| (bound, row));
        }
        let is_stuck = columns.len() == known && inertia == 0.0;
        let is_exhausted = is_stuck && (is_exact || nodes >= MOST_NODES);
        if is_exhausted || work > budget.work || budget.clock.has_ended() {
            break solution.columns()[sizes.len()..].to_vec();
        }
        inertia = if columns.len() == known { 0.0 } else { 0.5 };
        nodes *= if is_stuck { 6 } else { 1 };
    };
    let stocks: Vec<_> = offers.iter().map(|offer| stock(offer) as i64).collect();
    let usage = in_whole_machines(&columns, &counts, &offers, &stocks, budget).unwrap_or(usage);
    Some(Patterns { row: best?.1, sketch: sketch(problem, &sizes, &offers, columns.into_iter().zip(usage).collect()) })
}

/// The cheapest whole number of each pattern that is found to hold all replicas. Rounding loses up to a machine for
/// each size, which is much where the sizes are few and the machines large.
fn in_whole_machines(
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

fn sizes<'p>(problem: &'p Problem) -> Option<Vec<Size<'p>>> {
    let mut sizes = IndexMap::<_, Size, FxBuildHasher>::default();
    for kind in problem.kinds.iter().filter(|kind| !kind.optional) {
        kind.keeps.is_none().then_some(())?;
        let is_limited = problem.most_per_machine[kind.role] < problem.model.roles[kind.role].replicas.max.into();
        sizes.entry((problem.needs(kind), kind.set, is_limited.then_some(kind.role))).or_default().push(kind);
    }
    (1..=MOST_SIZES).contains(&sizes.len()).then(|| sizes.into_values().collect())
}

fn offers(
    problem: &Problem,
    frame: &Frame,
    sizes: &[Size],
    counts: &[i64],
    price: &dyn Fn(ClassId) -> i64,
) -> Option<Vec<Offer>> {
    let mut alike = IndexMap::<_, Vec<ClassId>, FxBuildHasher>::default();
    for class in problem.classes.ids() {
        let most = |(id, kinds): (usize, &Size)| {
            let limit = if kinds.iter().all(|kind| kind.role == kinds[0].role) {
                problem.most_per_machine[kinds[0].role]
            } else {
                counts[id]
            };
            let most = problem.sets[kinds[0].set]
                .contains(class)
                .then(|| fitting(problem.needs(kinds[0]), frame.room(class)))?;
            Some((id, most.min(limit).min(counts[id]))).filter(|&(_, most)| most > 0)
        };
        let takes: Vec<_> = sizes.iter().enumerate().filter_map(most).collect();
        if !takes.is_empty() {
            alike.entry((price(class), frame.room(class), takes)).or_default().push(class);
        }
        (alike.len() <= MOST_OFFERS).then_some(())?;
    }
    let dearest = alike.keys().map(|key| key.0).max().filter(|&price| price > 0)? as f64;
    // The cheapest is 1, so that no price that matters drowns in tolerances.
    let unit =
        alike.keys().map(|key| key.0 as f64).filter(|&price| price > 0.0).fold(dearest, f64::min).max(dearest / 1e5);
    let blend = vec![1.0 / problem.resources.max(1) as f64; problem.resources];
    let offer =
        |((price, _, takes), classes)| Offer { classes, price: price as f64 / unit, takes, blend: blend.clone() };
    Some(alike.into_iter().map(|(key, classes): ((i64, &[i64], _), _)| offer((key, classes))).collect())
}

type Column = (usize, Vec<(usize, i64)>);

/// What the machines hold in `assignment`, each pattern once.
fn columns_of(problem: &Problem, assignment: &Assignment, sizes: &[Size], offers: &[Offer]) -> Vec<Column> {
    let mut patterns: Table<MachineId, Vec<(usize, i64)>> = vec![Vec::new(); problem.class_of.len()].into();
    for (size, kinds) in sizes.iter().enumerate() {
        let replicas = kinds.iter().flat_map(|kind| kind.replicas.clone());
        for machine in replicas.filter_map(|replica| assignment.machines[replica.into()]) {
            match patterns[machine].last_mut() {
                Some((last, count)) if *last == size => *count += 1,
                _ => patterns[machine].push((size, 1)),
            }
        }
    }
    let machines = |offer: &Offer| {
        offer.classes.iter().flat_map(|&class| problem.classes[class].machines.clone()).collect::<Vec<_>>()
    };
    let all =
        offers.iter().enumerate().flat_map(|(index, offer)| machines(offer).into_iter().map(move |it| (index, it)));
    let used =
        all.map(|(index, machine)| (index, std::mem::take(&mut patterns[machine]))).filter(|it| !it.1.is_empty());
    used.collect::<IndexSet<_, FxBuildHasher>>().into_iter().take(sizes.len()).collect()
}

/// Takes each pattern as often as the program does, rounded, for as long as its replicas last.
fn sketch(problem: &Problem, sizes: &[Size], offers: &[Offer], mut columns: Vec<(Column, f64)>) -> Assignment {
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
