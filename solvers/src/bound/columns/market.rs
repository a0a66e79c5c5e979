//! The problem as patterns see it: sizes of replica, and offers of machines.

use indexmap::{IndexMap, IndexSet};
use plan_models::{MachineId, Table};
use rustc_hash::FxBuildHasher;

use crate::problem::{Assignment, ClassId, Frame, Kind, Problem, fitting};

const MOST_SIZES: usize = 600;
const MOST_OFFERS: usize = 400;

/// Kinds that are the same to a machine.
pub type Size<'p> = Vec<&'p Kind>;

/// Classes that are the same to every size.
pub struct Offer {
    pub classes: Vec<ClassId>,
    pub price: f64,
    /// The sizes that it takes, with the most of each.
    pub takes: Vec<(usize, i64)>,
    pub blend: Vec<f64>,
}

/// An offer, and a pattern for it: how many of each size.
pub type Column = (usize, Vec<(usize, i64)>);

pub fn sizes<'p>(problem: &'p Problem) -> Option<Vec<Size<'p>>> {
    let mut sizes = IndexMap::<_, Size, FxBuildHasher>::default();
    for kind in problem.kinds.iter().filter(|kind| !kind.optional) {
        kind.keeps.is_none().then_some(())?;
        let is_limited = problem.most_per_machine[kind.role] < problem.model.roles[kind.role].replicas.max.into();
        sizes.entry((problem.needs(kind), kind.set, is_limited.then_some(kind.role))).or_default().push(kind);
    }
    (1..=MOST_SIZES).contains(&sizes.len()).then(|| sizes.into_values().collect())
}

pub fn offers(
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

/// What the machines hold in `assignment`, each pattern once.
pub fn columns_of(problem: &Problem, assignment: &Assignment, sizes: &[Size], offers: &[Offer]) -> Vec<Column> {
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
