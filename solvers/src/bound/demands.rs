//! The rows of a [`Cover`](super::Cover). Each is true of every valid placement; the limits only choose the strongest.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use plan_models::{RoleId, Table};
use rustc_hash::FxHashMap;

use super::cover::Demand;
use crate::problem::{ClassId, Frame, Kind, PartitionId, Problem, SetId, Shape, fitting};

const MOST_GROUPS: usize = 24;
const MOST_PIECE_SIZES: usize = 12;
const MOST_LIMITS: usize = 8;
const MOST_DOMAINS: usize = 12;

pub fn all(problem: &Problem, frame: &Frame) -> Vec<Demand> {
    let mut rows = Rows { problem, frame, rows: Vec::new() };
    let needed: Vec<&Kind> = problem.kinds.iter().filter(|kind| !kind.optional).collect();
    let mut sizes = BTreeMap::<SetId, usize>::new();
    needed.iter().for_each(|kind| *sizes.entry(kind.set).or_default() += kind.replicas.len());

    let mut usable: Table<ClassId, bool> = vec![false; problem.classes.len()].into();
    sizes.keys().flat_map(|&set| &problem.sets[set].classes).for_each(|&class| usable[class] = true);
    needed.iter().filter_map(|kind| kind.keeps).for_each(|machine| usable[problem.class_of[machine]] = true);
    rows.add_group(&needed, &|class| usable[class]);

    let mut sets: Vec<_> = sizes.into_iter().collect();
    sets.retain(|&(set, _)| problem.classes.ids().any(|class| usable[class] && !problem.sets[set].contains(class)));
    sets.sort_by_key(|&(set, size)| Reverse(size * 1000 / problem.sets[set].machine_count.max(1)));
    for &(id, _) in sets.iter().take(MOST_GROUPS) {
        let set = &problem.sets[id];
        let confined = needed.iter().filter(|kind| kind.keeps.is_none() && problem.sets[kind.set].is_subset(set));
        rows.add_group(&confined.copied().collect::<Vec<_>>(), &|class| set.contains(class));
    }
    rows.add_limits();
    rows.add_rivals(&|role| problem.model.roles[role].replicas.min.into(), &|class| usable[class]);
    let first_regional = rows.rows.len();
    rows.add_domains(&usable);
    rows.rows[first_regional..].iter_mut().for_each(|row| row.is_regional = true);
    rows.rows
}

struct Rows<'r> {
    problem: &'r Problem<'r>,
    frame: &'r Frame,
    rows: Vec<Demand>,
}

impl Rows<'_> {
    fn demand(&self, amount: i64, wants_slack: bool, supply: impl Fn(ClassId, &[i64]) -> i64) -> Option<Demand> {
        let of_class = |class| {
            let room = self.frame.room(class);
            if room.iter().any(|&room| room < 0) { 0 } else { supply(class, room).min(amount) }
        };
        (amount > 0).then(|| Demand {
            amount,
            supply: self.problem.classes.ids().map(of_class).collect(),
            wants_slack,
            is_regional: false,
        })
    }

    /// `kinds` must fit on the classes that are `allowed`.
    fn add_group(&mut self, kinds: &[&Kind], allowed: &dyn Fn(ClassId) -> bool) {
        let problem = self.problem;
        let mut smallest = vec![i64::MAX; problem.resources];
        for kind in kinds {
            smallest.iter_mut().zip(problem.needs(kind)).for_each(|(least, &need)| *least = need.min(*least));
        }
        let slots = |class, room: &[i64]| if allowed(class) { fitting(&smallest, room) } else { 0 };
        self.rows.extend(self.demand(kinds.iter().map(|kind| kind.replicas.len() as i64).sum(), false, slots));
        for resource in 0..problem.resources {
            let mut sizes = BTreeMap::<i64, i64>::new();
            kinds.iter().for_each(|kind| {
                *sizes.entry(problem.needs(kind)[resource]).or_default() += kind.replicas.len() as i64
            });
            sizes.remove(&0);
            // Counted in whole pieces of any size, needs still add up to no more than the room.
            let in_pieces = |piece: i64| {
                let amount = sizes.iter().map(|(need, count)| need / piece * count).sum();
                self.demand(
                    amount,
                    piece == 1,
                    |class, room| if slots(class, room) > 0 { room[resource] / piece } else { 0 },
                )
            };
            let Some(whole) = in_pieces(1) else { continue };
            let pieces = self.piece_sizes(&sizes, resource).into_iter().filter_map(in_pieces);
            let strongest = pieces.max_by(|a, b| self.tightness(a).total_cmp(&self.tightness(b)));
            let strongest = strongest.filter(|row| self.tightness(row) > self.tightness(&whole));
            self.rows.extend([whole].into_iter().chain(strongest));
        }
    }

    /// The needs that take most of `resource`, and the smallest of which the largest machine holds one, two or three.
    fn piece_sizes(&self, sizes: &BTreeMap<i64, i64>, resource: usize) -> Vec<i64> {
        let mut heaviest: Vec<_> = sizes.iter().collect();
        heaviest.sort_by_key(|&(need, count)| Reverse(need * count));
        let largest = self.problem.classes.ids().map(|class| self.frame.room(class)[resource]).fold(0, i64::max);
        let large = (2..=4).filter_map(|parts| sizes.range(largest / parts + 1..).next());
        heaviest
            .into_iter()
            .take(MOST_PIECE_SIZES)
            .chain(large)
            .map(|(&need, _)| need)
            .filter(|&need| need > 1)
            .collect()
    }

    fn tightness(&self, row: &Demand) -> f64 {
        let supplied =
            row.supply.entries().map(|(class, &each)| each as f64 * self.problem.classes[class].machines.len() as f64);
        row.amount as f64 / supplied.sum::<f64>()
    }

    /// A machine holds only so many of a role, or of a rule's roles.
    fn add_limits(&mut self) {
        let problem = self.problem;
        let needed = |role: RoleId| i64::from(problem.model.roles[role].replicas.min);
        let mut limits: Vec<(Vec<RoleId>, i64, i64)> = Vec::new();
        for form in problem.forms.iter() {
            let roles = &problem.tallies[form.own].roles;
            limits.extend(form.hard_limit().map(|most| (roles.0.to_vec(), roles.iter().map(needed).sum(), most)));
        }
        limits.sort_by_key(|&(_, amount, most)| Reverse(amount * 1000 / most.max(1)));
        for (roles, amount, most) in limits.into_iter().take(MOST_LIMITS) {
            let kinds: Vec<_> =
                roles.into_iter().flat_map(|role| problem.kinds_of(role)).map(|kind| &problem.kinds[kind]).collect();
            let holds = |class, room: &[i64]| {
                let kept = |kind: &Kind| kind.keeps.is_some_and(|machine| problem.class_of[machine] == class);
                let admitted = kinds.iter().filter(|kind| problem.sets[kind.set].contains(class) || kept(kind));
                let mut held = 0;
                for kind in admitted {
                    held += fitting(problem.needs(kind), room).min(kind.replicas.len() as i64);
                    if held >= most {
                        return most;
                    }
                }
                held
            };
            self.rows.extend(self.demand(amount, false, holds));
        }
    }

    /// Roles that keep off each other's machines need machines of their own for their `replicas`.
    fn add_rivals(&mut self, replicas: &dyn Fn(RoleId) -> i64, allowed: &dyn Fn(ClassId) -> bool) {
        let problem = self.problem;
        let alone = |role| num_integer::div_ceil(replicas(role), problem.most_per_machine[role].max(1));
        let mut known = FxHashMap::default();
        let mut machines = |tally| {
            *known.entry(tally).or_insert_with(|| problem.tallies[tally].roles.iter().map(alone).fold(0, i64::max))
        };
        let apart = problem.forms.iter().filter(|form| {
            matches!(form.shape, Shape::Beside(0)) && form.weight.is_none() && problem.partition(form).by_machine
        });
        let pairs = apart.filter_map(|form| Some(machines(form.own) + machines(form.others?)));
        let most = pairs.chain(problem.model.roles.ids().map(alone)).fold(0, i64::max);
        self.rows.extend(self.demand(most, false, |class, _| allowed(class).into()).filter(|_| most > 1));
    }

    /// Each domain must have room for its share of the roles that are spread.
    fn add_domains(&mut self, usable: &Table<ClassId, bool>) {
        let problem = self.problem;
        let mut shares = BTreeMap::<(PartitionId, u32), BTreeMap<RoleId, i64>>::new();
        for form in problem.forms.iter().filter(|form| !problem.partition(form).by_machine) {
            let Some((role, least, domains)) = problem.shares(form) else { continue };
            for &domain in domains.iter().take_while(|_| domains.len() <= MOST_DOMAINS) {
                shares.entry((problem.tallies[form.own].partition, domain)).or_default().insert(role, least.into());
            }
        }
        for ((partition, domain), roles) in shares {
            // An optional replica may make up a share, on a class that no needed one can use.
            let is_open = |&role: &RoleId| problem.kinds_of(role).any(|kind| problem.kinds[kind].optional);
            let anywhere = roles.keys().any(is_open);
            let inside = |class| {
                (anywhere || usable[class])
                    && problem.partitions[partition].domain_of[problem.classes[class].machines[0]] == domain
            };
            self.add_rivals(&|role| roles.get(&role).copied().unwrap_or(0), &inside);
            for resource in 0..problem.resources {
                let amount = roles.iter().map(|(&role, least)| problem.model.roles[role].needs[resource] * least).sum();
                self.rows.extend(self.demand(
                    amount,
                    true,
                    |class, room| if inside(class) { room[resource] } else { 0 },
                ));
            }
        }
    }
}
