//! Column generation over what one machine can hold. It sees the room that pieces waste, which totals do not.
//!
//! The linear program only suggests a worth for each replica. Whatever those are, the used machines must hold all the
//! worth, so the row that comes of it is exact.

mod market;
mod sketch;

use highs::{ColProblem, HighsModelStatus, Row, Sense};

use self::market::{Column, Offer, columns_of, offers, sizes};
use self::sketch::{in_whole_machines, sketch};
use super::knapsack::{Piece, fill, improve_blend};
use super::{Cover, Demand, fleet};
use crate::exact::Budget;
use crate::problem::{Assignment, ClassId, Frame, Problem};

const SIZES_PER_NEW_PATTERN: usize = 8;
/// The search for a pattern grows longer, between these, whenever it finds none.
const FEWEST_NODES: u64 = 2_000;
const MOST_NODES: u64 = 400_000;
/// The further patterns of a round prove nothing, so they get no more than this.
const NODES_FOR_MORE: u64 = 5_000;
/// The worth of a price of 1.
const SCALE: f64 = (1 << 18) as f64;

pub struct Patterns {
    pub row: Demand,
    /// The patterns that the program uses most, filled with replicas. It knows nothing of rules.
    pub sketch: Assignment,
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
    // HiGHS counts this over all solves of one model.
    budget.clock.left().into_iter().for_each(|left| model.set_option("time_limit", left.as_secs_f64()));

    let add = |model: &mut highs::Model, (offer, pattern): &Column, price: f64| {
        let rows = pattern.iter().map(|&(size, count)| (demands[size], count as f64));
        model.add_col(price, 0.0.., rows.chain([(stocks[*offer], 1.0)]));
    };
    let mut columns = columns_of(problem, start, &sizes, &offers);
    columns.iter().for_each(|column| add(&mut model, column, offers[column.0].price));

    let (mut best, mut work) = (None::<(i64, Demand)>, 0);
    let mut smoothed = vec![0.0; sizes.len()];
    let (mut inertia, mut nodes) = (0.0, FEWEST_NODES);
    let mut usage = Vec::new();
    while let Some(solved) = model.try_solve().ok().filter(|solved| solved.status() == HighsModelStatus::Optimal) {
        let solution = solved.get_solution();
        usage = solution.columns()[sizes.len()..].to_vec();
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
            work += improve_blend(&pieces, room, &mut offer.blend, enough);
            // Patterns that share no size improve the program far more than those that are merely next best.
            for turn in 0..(sizes.len() / SIZES_PER_NEW_PATTERN / offer_count).max(1) {
                let nodes = if turn == 0 { nodes } else { nodes.min(NODES_FOR_MORE) };
                let filling = fill(&pieces, room, &offer.blend, enough, nodes);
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
            break;
        }
        inertia = if columns.len() == known { 0.0 } else { 0.5 };
        nodes *= if is_stuck { 6 } else { 1 };
    }
    let (_, row) = best?;
    let stocks: Vec<_> = offers.iter().map(|offer| stock(offer) as i64).collect();
    let usage = in_whole_machines(&columns, &counts, &offers, &stocks, budget).unwrap_or(usage);
    Some(Patterns { row, sketch: sketch(problem, &sizes, &offers, columns.into_iter().zip(usage).collect()) })
}
