//! Runs one machine's operators to their common fixed point, or finds that they have none.
//!
//! Each round checks every operator and fixes those that fail. Known precedences give the order within a round; an
//! unknown one costs at most one more round, so chains of k operators need at most k, and k is at most their number.

use std::collections::BTreeSet;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::graphmap::DiGraphMap;
use plan_models::{Operator, Operators};
use rustc_hash::FxHashMap;

/// Acts on the machine. Operators are given by their position.
pub trait Agent {
    type Error;

    fn check(&mut self, operator: usize) -> Result<bool, Self::Error>;

    /// Returns whether the fix says that it worked.
    fn fix(&mut self, operator: usize) -> Result<bool, Self::Error>;

    /// Its check passes after one or more fixes.
    fn reached(&mut self, operator: usize) -> Result<(), Self::Error>;
}

/// The course of a run towards the fixed point.
#[derive(Clone, Debug)]
pub struct Convergence {
    /// Those in which a fix ran.
    pub rounds: usize,
    /// The operators, in the order in which they ran.
    pub order: Vec<usize>,
    pub fates: Vec<Fate>,
    /// How often each one's fix ran.
    pub fixes: Vec<u32>,
    /// If there is no fixed point: operators, each with one whose check its fix was seen to break.
    pub undoes: BTreeSet<(usize, usize)>,
}

/// How one operator stands at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Holds,
    /// It fails, and no fix was tried.
    Unmet,
    /// It comes after this operator, which fails.
    Blocked(usize),
    /// Its fix never brought it there.
    Inoperative,
    /// It gets there, but does not stay.
    Undone,
}

impl Convergence {
    pub fn is_reached(&self) -> bool {
        self.fates.iter().all(|&fate| fate == Fate::Holds)
    }

    /// The groups of operators that undo each other.
    pub fn fights(&self) -> Vec<Vec<usize>> {
        let mut groups = kosaraju_scc(&DiGraphMap::<_, ()>::from_edges(self.undoes.iter().copied()));
        groups.retain(|group| group.len() > 1);
        groups.iter_mut().for_each(|group| group.sort_unstable());
        groups
    }
}

/// With `may_fix` off, each operator is only checked.
pub fn converge<A: Agent>(operators: &Operators, agent: &mut A, may_fix: bool) -> Result<Convergence, A::Error> {
    let mut rounds = Rounds::new(&operators.0, agent);
    let (mut may_fix, mut before) = (may_fix, None);
    for round in 1.. {
        let (gains, fixes) = (rounds.gains, rounds.fixes);
        let reached = rounds.round(may_fix)?;
        rounds.busy += usize::from(rounds.fixes > fixes);
        if !may_fix || (gains, fixes) == (rounds.gains, rounds.fixes) {
            break;
        }
        // Among consistent operators that are fixed in one round, the one that comes first is not undone by the next.
        may_fix = round <= operators.0.len() && (reached.is_empty() || before.as_ref() != Some(&reached));
        before = Some(reached);
    }
    Ok(rounds.finish())
}

#[derive(Clone, Default)]
struct State {
    /// As last checked.
    holds: Option<bool>,
    has_held: bool,
    fixes: u32,
    /// The gains when its fix last came to nothing. It is not tried again until there are more.
    stalled_at: Option<usize>,
}

struct Rounds<'a, A> {
    operators: &'a [Operator],
    agent: &'a mut A,
    order: Vec<usize>,
    earlier: Vec<Vec<usize>>,
    states: Vec<State>,
    /// How often a failing operator has come to hold, and how often any fix has run.
    gains: usize,
    fixes: usize,
    busy: usize,
    /// Once an operator has been undone, all are checked after each fix, to see who does it.
    wary: bool,
    undoes: BTreeSet<(usize, usize)>,
}

impl<'a, A: Agent> Rounds<'a, A> {
    fn new(operators: &'a [Operator], agent: &'a mut A) -> Self {
        let position = |name: &String| operators.binary_search_by(|other| other.name.cmp(name)).ok();
        let earlier: Vec<_> = operators.iter().map(|it| it.after.iter().filter_map(position).collect()).collect();
        let (order, states) = (order(operators, &earlier), vec![State::default(); operators.len()]);
        let (gains, fixes, busy, wary, undoes) = Default::default();
        Self { operators, agent, order, earlier, states, gains, fixes, busy, wary, undoes }
    }

    /// Returns the operators that their fixes brought there.
    fn round(&mut self, may_fix: bool) -> Result<Vec<usize>, A::Error> {
        let mut reached = Vec::new();
        for operator in self.order.clone() {
            let worth_trying = may_fix && self.operators[operator].fix.is_some();
            if self.check(operator)? || !worth_trying || self.blocker(operator).is_some() {
                continue;
            }
            if self.states[operator].has_held && !std::mem::replace(&mut self.wary, true) {
                self.newly_broken()?;
            }
            if self.states[operator].stalled_at != Some(self.gains) {
                reached.extend(self.mend(operator)?.then_some(operator));
                let victims = if self.wary { self.newly_broken()? } else { Vec::new() };
                self.undoes.extend(victims.into_iter().map(|victim| (operator, victim)));
            }
        }
        Ok(reached)
    }

    fn check(&mut self, operator: usize) -> Result<bool, A::Error> {
        let (holds, state) = (self.agent.check(operator)?, &mut self.states[operator]);
        self.gains += usize::from(state.holds.replace(holds) == Some(false) && holds);
        state.has_held |= holds;
        Ok(holds)
    }

    fn blocker(&self, operator: usize) -> Option<usize> {
        self.earlier[operator].iter().copied().find(|&other| self.states[other].holds != Some(true))
    }

    fn mend(&mut self, operator: usize) -> Result<bool, A::Error> {
        for _ in 0..self.operators[operator].steps {
            let worked = self.agent.fix(operator)?;
            self.fixes += 1;
            self.states[operator].fixes += 1;
            if self.check(operator)? {
                return self.agent.reached(operator).map(|()| true);
            } else if !worked {
                break;
            }
        }
        self.states[operator].stalled_at = Some(self.gains);
        Ok(false)
    }

    fn newly_broken(&mut self) -> Result<Vec<usize>, A::Error> {
        let mut broken = Vec::new();
        for operator in 0..self.operators.len() {
            if self.states[operator].holds == Some(true) && !self.check(operator)? {
                broken.push(operator);
            }
        }
        Ok(broken)
    }

    fn finish(self) -> Convergence {
        let fate = |(operator, state): (usize, &State)| match self.blocker(operator) {
            _ if state.holds == Some(true) => Fate::Holds,
            _ if state.has_held => Fate::Undone,
            Some(other) => Fate::Blocked(other),
            None if state.fixes > 0 => Fate::Inoperative,
            None => Fate::Unmet,
        };
        let fates: Vec<_> = self.states.iter().enumerate().map(fate).collect();
        let unsettled = fates.contains(&Fate::Undone);
        let fixes = self.states.iter().map(|state| state.fixes).collect();
        let undoes = if unsettled { self.undoes } else { BTreeSet::new() };
        Convergence { rounds: self.busy, order: self.order, fates, fixes, undoes }
    }
}

/// Each operator comes after those that it names and those that ensure what it requires, as far as cycles allow.
fn order(operators: &[Operator], earlier: &[Vec<usize>]) -> Vec<usize> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<NodeIndex> = operators.iter().map(|_| graph.add_node(())).collect();
    let mut facts = FxHashMap::default();
    for (operator, &node) in operators.iter().zip(&nodes) {
        graph.extend_with_edges(earlier[node.index()].iter().map(|&other| (nodes[other], node)));
        for (stated, ensures) in [(&operator.requires, false), (&operator.ensures, true)] {
            for key in stated.iter().flat_map(|fact| fact.values.iter().map(|value| (&fact.name, value))) {
                let fact = *facts.entry(key).or_insert_with(|| graph.add_node(()));
                graph.extend_with_edges([if ensures { (node, fact) } else { (fact, node) }]);
            }
        }
    }
    let components = kosaraju_scc(&graph).into_iter().rev();
    components.flatten().map(NodeIndex::index).filter(|&node| node < operators.len()).collect()
}
