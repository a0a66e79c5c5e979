//! Splits what must hold into roots, each with a measure of how far it is from holding.

use plan_models::Number;

use super::build::{Affine, Builder, Interned};
use super::{Linear, Lit, Nearness, Node};

/// One of the clauses that a valid placement keeps.
#[derive(Clone, Debug)]
pub struct Root {
    /// At least one of these holds.
    pub clause: Vec<Lit>,
    /// Above 0 exactly where the clause is false, and higher where it is further from true.
    pub excess: Linear,
}

/// A clause of up to this many other literals is repeated for each part of a conjunction in it.
const MOST_REPEATED: usize = 8;

pub fn split(build: &mut Builder, required: Vec<Lit>) -> Vec<Root> {
    let mut clauses = Interned::default();
    required.into_iter().for_each(|lit| add_clauses(build, vec![lit], &mut clauses));
    let root = |clause: Vec<Lit>| {
        let graded = excess(build, &clause);
        let mut excess = build.whole(&graded);
        // A distance is a help to the search, and never a reason to refuse a spec.
        if std::mem::take(&mut build.overflowed) {
            let holds = build.any(clause.iter().copied());
            excess = build.whole(&(!holds).into());
        }
        Root { clause, excess }
    };
    clauses.into_iter().map(root).collect()
}

fn add_clauses(build: &Builder, mut pending: Vec<Lit>, clauses: &mut Interned<Vec<Lit>>) {
    let (mut clause, mut conjunctions) = (Vec::new(), Vec::new());
    while let Some(lit) = pending.pop() {
        match build.node(lit.node) {
            _ if lit == Lit::TRUE => return,
            _ if lit == Lit::FALSE => {}
            Node::All(parts) if lit.negated => pending.extend(parts.iter().map(|&part| !part)),
            Node::All(parts) => conjunctions.push((lit, parts)),
            _ => clause.push(lit),
        }
    }
    if let [(_, parts)] = conjunctions[..]
        && clause.len() <= MOST_REPEATED
    {
        return parts.iter().for_each(|&part| add_clauses(build, [&clause[..], &[part]].concat(), clauses));
    }
    clause.extend(conjunctions.into_iter().map(|it| it.0));
    clause.sort_unstable();
    clause.dedup();
    if !clause.windows(2).any(|pair| pair[0] == !pair[1]) {
        clauses.insert(clause);
    }
}

/// The excess of the literal that has most to say, wherever all the others are false.
fn excess(build: &mut Builder, clause: &[Lit]) -> Affine {
    let mut each: Vec<_> = clause.iter().map(|&lit| excess_of(build, lit)).collect();
    let Some(best) = (0..each.len()).max_by_key(|&at| build.range(&each[at]).1) else { return 1.into() };
    if clause.len() == 1 {
        return each.remove(0);
    }
    if build.range(&each[best]).1 <= Number::ONE {
        return Affine::total(&clause.iter().map(|&lit| -Affine::from(lit)).collect::<Vec<_>>()) + 1;
    }
    let others_fail = build.all(clause.iter().filter(|&&lit| lit != clause[best]).map(|&lit| !lit).collect::<Vec<_>>());
    let distance = build.positive(&each[best]);
    build.product(&others_fail.into(), &distance)
}

fn excess_of(build: &mut Builder, lit: Lit) -> Affine {
    match (build.node(lit.node).clone(), lit.negated) {
        (Node::AtLeastZero(sum), false) => -Affine::from(&sum),
        (Node::AtLeastZero(sum), true) => Affine::from(&sum) + 1,
        (Node::Zero(sum, Nearness::Counts), false) => build.abs(&(&sum).into()),
        (Node::All(parts), false) => {
            let mut distance = |&part: &Lit| {
                let excess = excess_of(build, part);
                build.positive(&excess)
            };
            Affine::total(&parts.iter().map(&mut distance).collect::<Vec<_>>())
        }
        _ => (!lit).into(),
    }
}
