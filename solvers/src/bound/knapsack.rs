//! The most worth that one machine can hold.

use std::ops::Range;

use crate::problem::fitting;

const BLENDING_ROUNDS: usize = 8;
/// Per piece.
const WORK_TO_RELAX: u64 = 50;

pub struct Piece<'p> {
    pub needs: &'p [i64],
    pub worth: i64,
    /// The most that the machine takes; at least 1.
    pub most: i64,
    pub id: usize,
}

#[derive(Default)]
pub struct Filling {
    /// The best that was found: each piece's `id` and count.
    pub pattern: Vec<(usize, i64)>,
    /// Its worth, or what was enough if there is none.
    pub worth: i64,
    /// Nothing is worth more.
    pub bound: i64,
    pub work: u64,
}

/// Improves `blend`, which merges the resources into one and so gives the bounds. Returns the work.
pub fn improve_blend(pieces: &[Piece], room: &[i64], blend: &mut [f64], enough: i64) -> u64 {
    let (mut best, mut work) = (relax(pieces, room, blend), 0);
    for round in 0..BLENDING_ROUNDS {
        work += WORK_TO_RELAX * pieces.len() as u64;
        if best.bound <= enough {
            break;
        }
        let stride = 0.5_f64.powi(round as i32);
        let trial: Vec<_> = blend
            .iter()
            .zip(&best.shares)
            .map(|(weight, share)| weight * (1.0 + stride * (share.min(3.0) - 1.0)).max(0.1))
            .collect();
        let total: f64 = trial.iter().sum();
        let trial: Vec<_> = trial.iter().map(|weight| (weight / total).max(1e-4)).collect();
        let relaxed = relax(pieces, room, &trial);
        if relaxed.bound <= best.bound {
            blend.copy_from_slice(&trial);
            best = relaxed;
        }
    }
    work
}

/// Only fillings worth more than `enough` are looked for, in up to `nodes` steps.
pub fn fill(pieces: &[Piece], room: &[i64], blend: &[f64], enough: i64, nodes: u64) -> Filling {
    let (relaxed, work) = (relax(pieces, room, blend), WORK_TO_RELAX * pieces.len() as u64);
    if relaxed.bound <= enough {
        return Filling { worth: enough, bound: relaxed.bound, work, ..Filling::default() };
    }
    let candidates =
        relaxed.order.into_iter().map(|(piece, size)| Candidate { piece, size, density: piece.worth as f64 / size });
    let mut tree = Tree {
        candidates: candidates.collect(),
        room: room.to_vec(),
        taken: Vec::new(),
        found: Filling { worth: enough, work, ..Filling::default() },
        nodes_left: nodes,
    };
    tree.descend(0..pieces.len(), 0, relaxed.capacity);
    Filling { bound: if tree.nodes_left > 0 { tree.found.worth } else { relaxed.bound }, ..tree.found }
}

struct Relaxed<'r> {
    /// The pieces with their blended sizes, the most worth per size first.
    order: Vec<(&'r Piece<'r>, f64)>,
    capacity: f64,
    bound: i64,
    /// How much of each resource the fractional filling takes.
    shares: Vec<f64>,
}

fn relax<'r>(pieces: &'r [Piece], room: &[i64], blend: &[f64]) -> Relaxed<'r> {
    let share = |amount: i64, resource: usize| amount as f64 / room[resource].max(1) as f64;
    let size = |amounts: &[i64]| blend.iter().enumerate().map(|(r, weight)| weight * share(amounts[r], r)).sum::<f64>();
    let mut order: Vec<_> = pieces.iter().map(|piece| (piece, size(piece.needs).max(f64::MIN_POSITIVE))).collect();
    order.sort_by(|a, b| (b.0.worth as f64 / b.1).total_cmp(&(a.0.worth as f64 / a.1)));
    // The margin covers the rounding of the sizes.
    let capacity = size(room) * (1.0 + 1e-9) + 1e-12;
    let (mut left, mut worth, mut shares) = (capacity, 0.0, vec![0.0; room.len()]);
    for &(piece, size) in &order {
        let count = (left / size).clamp(0.0, piece.most as f64);
        (left, worth) = (left - count * size, worth + count * piece.worth as f64);
        shares.iter_mut().enumerate().for_each(|(r, taken)| *taken += count * share(piece.needs[r], r));
    }
    Relaxed { order, capacity, bound: worth.ceil() as i64, shares }
}

#[derive(Clone, Copy)]
struct Candidate<'t> {
    piece: &'t Piece<'t>,
    size: f64,
    /// Worth per size.
    density: f64,
}

struct Tree<'t> {
    /// For each level in turn, the pieces that still fit, the densest first.
    candidates: Vec<Candidate<'t>>,
    room: Vec<i64>,
    taken: Vec<(usize, i64)>,
    found: Filling,
    nodes_left: u64,
}

impl Tree<'_> {
    fn descend(&mut self, offered: Range<usize>, worth: i64, left: f64) {
        if worth > self.found.worth {
            self.found.worth = worth;
            self.found.pattern.clone_from(&self.taken);
        }
        // Worths are whole, so a better filling is better by 1.
        let may_beat = |more: f64, found: &Filling| worth as f64 + more >= found.worth as f64 + 0.5;
        let densest = self.candidates[offered.clone()].first().map_or(0.0, |first| first.density);
        if !may_beat(left * densest, &self.found) {
            return;
        }
        let first = self.candidates.len();
        self.found.work += 3 * offered.len() as u64;
        for position in offered {
            let candidate @ Candidate { piece, size, .. } = self.candidates[position];
            let fits = || piece.needs.iter().zip(&self.room).all(|(need, room)| need <= room);
            if size < left && may_beat(piece.worth as f64 + (left - size) * densest, &self.found) && fits() {
                self.candidates.push(candidate);
            }
        }
        let end = self.candidates.len();
        for position in first..end {
            let Candidate { piece, size, density } = self.candidates[position];
            if self.nodes_left == 0 || !may_beat(left * density, &self.found) {
                break;
            }
            let most = if piece.most == 1 { 1 } else { fitting(piece.needs, &self.room).min(piece.most) };
            for count in (1..=most).rev() {
                let Some(nodes_left) = self.nodes_left.checked_sub(1) else { break };
                (self.nodes_left, self.found.work) = (nodes_left, self.found.work + 40);
                self.take(piece, count);
                self.taken.push((piece.id, count));
                self.descend(position + 1..end, worth + count * piece.worth, left - count as f64 * size);
                self.taken.pop();
                self.take(piece, -count);
            }
        }
        self.candidates.truncate(first);
    }

    fn take(&mut self, piece: &Piece, count: i64) {
        self.room.iter_mut().zip(piece.needs).for_each(|(room, need)| *room -= count * need);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_filling_of_small_machines_is_found() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..300 {
            let needs: Vec<_> = (0..5).map(|_| [rng.i64(0..8), rng.i64(0..8)]).collect();
            let piece = |(id, needs): (usize, &'_ [i64; 2])| (id, *needs, rng.i64(1..50));
            let drawn: Vec<_> = needs.iter().enumerate().map(piece).collect();
            let pieces: Vec<_> =
                drawn.iter().map(|(id, needs, worth)| Piece { needs, worth: *worth, most: 2, id: *id }).collect();
            let total = |code: i64, each: &dyn Fn(&Piece) -> i64| -> i64 {
                pieces.iter().map(|piece| code / 3_i64.pow(piece.id as u32) % 3 * each(piece)).sum()
            };
            let fits =
                |&code: &i64| total(code, &|piece| piece.needs[0]) <= 15 && total(code, &|piece| piece.needs[1]) <= 11;
            let best = (0..243).filter(fits).map(|code| total(code, &|piece| piece.worth)).max();
            let filling = fill(&pieces, &[15, 11], &[0.5, 0.5], 0, 1000);
            assert_eq!((Some(filling.worth), Some(filling.bound)), (best, best));
        }
    }
}
