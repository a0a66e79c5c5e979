//! What `requires`, `ensures` and `after` say of one machine's operators.
//!
//! An operator's fixed points are the states in which each fact that it ensures has one of the values listed. It is
//! operative once those that it comes `after` are, and operative ones leave each fact that it requires with none but
//! the values that it accepts. Nothing is assumed of the machine as it is at first.

use std::collections::BTreeMap;

use plan_models::{Fact, Operator, Operators};
use rustc_hash::FxHashMap;

/// An operator, and what it ensures of one fact.
pub type Claim<'a> = (&'a Operator, &'a Fact);

/// Whether one machine's operators have a common fixed point, and can reach it.
#[derive(Clone, Debug, Default)]
pub struct Analysis<'a> {
    pub clashes: Vec<Clash<'a>>,
    /// Operators that never become operative. They are looked for only if nothing clashes.
    pub missing: Vec<Missing<'a>>,
    /// The longest chain among the others, first to last.
    pub chain: Vec<&'a Operator>,
}

/// Claims on one fact that no value meets, though without any one of them some value does.
#[derive(Clone, Debug)]
pub struct Clash<'a>(pub Vec<Claim<'a>>);

/// An operator that never becomes operative, and why.
#[derive(Clone, Debug)]
pub struct Missing<'a> {
    pub operator: &'a Operator,
    pub lack: Lack<'a>,
}

/// What keeps an operator from becoming operative.
#[derive(Clone, Debug)]
pub enum Lack<'a> {
    /// Even all that is ensured of this fact does not amount to what it requires.
    Fact { required: &'a Fact, ensured: Vec<Claim<'a>> },
    /// It waits for this operator, for a fact or by `after`, which never becomes operative either.
    Operator { other: &'a Operator, fact: Option<&'a Fact> },
}

impl Analysis<'_> {
    pub fn status(&self) -> &'static str {
        match (self.clashes.is_empty(), self.missing.is_empty()) {
            (false, _) => "infeasible",
            (true, false) => "unreachable",
            (true, true) => "consistent",
        }
    }

    pub fn passes(&self) -> bool {
        self.clashes.is_empty() && self.missing.is_empty()
    }
}

/// Reads only `requires`, `ensures` and `after`; nothing is run.
pub fn analyse(Operators(operators): &Operators) -> Analysis<'_> {
    let mut claims: BTreeMap<&str, Vec<Claim>> = BTreeMap::new();
    for operator in operators {
        operator.ensures.iter().for_each(|fact| claims.entry(&fact.name).or_default().push((operator, fact)));
    }
    let clashes: Vec<_> = claims.values().filter_map(|claims| clash(claims)).collect();
    if !clashes.is_empty() {
        return Analysis { clashes, ..Analysis::default() };
    }
    let mut progress = Progress::new(operators);
    let chain = progress.run();
    let stuck = operators.iter().filter(|operator| !progress.is_operative(&operator.name));
    let mut missing: Vec<_> = stuck.map(|operator| progress.lack(operator, &claims)).collect();
    missing.sort_by_key(|missing| matches!(missing.lack, Lack::Operator { .. }));
    Analysis { clashes, missing, chain }
}

/// The values that all claims allow; there must be at least one claim.
fn common<'a>(claims: &[Claim<'a>]) -> Vec<&'a String> {
    claims[0].1.values.iter().filter(|value| claims.iter().all(|(_, fact)| fact.values.contains(value))).collect()
}

fn clash<'a>(claims: &[Claim<'a>]) -> Option<Clash<'a>> {
    let (mut allowed, mut culprits) = (common(&claims[..1]), vec![claims[0]]);
    for &claim in claims {
        let before = allowed.len();
        allowed.retain(|value| claim.1.values.contains(value));
        culprits.extend((allowed.len() < before).then_some(claim));
    }
    if !allowed.is_empty() {
        return None;
    }
    for position in (0..culprits.len()).rev() {
        let spared = culprits.remove(position);
        if !common(&culprits).is_empty() {
            culprits.insert(position, spared);
        }
    }
    Some(Clash(culprits))
}

/// Makes operators operative in rounds, each as early as it can be.
struct Progress<'a> {
    operators: &'a [Operator],
    /// Each operative one, with the one that it waited for last.
    operative: FxHashMap<&'a str, Option<&'a Operator>>,
    /// What the operative ones leave of each fact.
    allowed: FxHashMap<&'a str, Vec<&'a String>>,
    /// By the name of an operator, and of a fact.
    followers: FxHashMap<&'a str, Vec<&'a Operator>>,
    readers: FxHashMap<&'a str, Vec<&'a Operator>>,
}

impl<'a> Progress<'a> {
    fn new(operators: &'a [Operator]) -> Self {
        let (operative, allowed, followers, readers) = Default::default();
        let mut progress = Self { operators, operative, allowed, followers, readers };
        for operator in operators {
            operator.after.iter().for_each(|name| progress.followers.entry(name).or_default().push(operator));
            operator.requires.iter().for_each(|fact| progress.readers.entry(&fact.name).or_default().push(operator));
        }
        progress
    }

    fn is_operative(&self, name: &str) -> bool {
        self.operative.contains_key(name)
    }

    fn is_assured(&self, fact: &Fact) -> bool {
        self.allowed.get(fact.name.as_str()).is_some_and(|allowed| allowed.iter().all(|it| fact.values.contains(it)))
    }

    fn is_ready(&self, operator: &Operator) -> bool {
        operator.after.iter().all(|name| self.is_operative(name))
            && operator.requires.iter().all(|fact| self.is_assured(fact))
    }

    /// Returns a chain with one operator from each round.
    fn run(&mut self) -> Vec<&'a Operator> {
        let mut round: Vec<_> = self.operators.iter().filter(|it| self.is_ready(it)).map(|it| (it, None)).collect();
        let mut last = None;
        while let Some(&(first, _)) = round.first() {
            last = Some(first);
            for (operator, enabler) in std::mem::take(&mut round) {
                if !self.is_operative(&operator.name) {
                    self.operative.insert(&operator.name, enabler);
                    round.extend(self.enable(operator).into_iter().map(|next| (next, Some(operator))));
                }
            }
            round.retain(|(next, _)| !self.is_operative(&next.name));
        }
        let mut chain: Vec<_> = std::iter::successors(last, |it| self.operative[it.name.as_str()]).collect();
        chain.reverse();
        chain
    }

    /// Returns those that are ready now that `operator` has done its part.
    fn enable(&mut self, operator: &'a Operator) -> Vec<&'a Operator> {
        let mut woken = self.followers.get(operator.name.as_str()).cloned().unwrap_or_default();
        for fact in &operator.ensures {
            let before = self.allowed.get(fact.name.as_str()).map(Vec::len);
            let allowed = self.allowed.entry(&fact.name).or_insert_with(|| fact.values.iter().collect());
            allowed.retain(|value| fact.values.contains(value));
            if before != Some(allowed.len()) {
                woken.extend(self.readers.get(fact.name.as_str()).into_iter().flatten());
            }
        }
        woken.retain(|next| self.is_ready(next));
        woken
    }

    fn lack(&self, operator: &'a Operator, claims: &BTreeMap<&str, Vec<Claim<'a>>>) -> Missing<'a> {
        let ensured = |fact: &Fact| claims.get(fact.name.as_str()).map_or(&[][..], Vec::as_slice);
        let mut unmet = operator.requires.iter().filter(|fact| !self.is_assured(fact));
        let hopeless = unmet.clone().find(|fact| {
            ensured(fact).is_empty() || !common(ensured(fact)).iter().all(|value| fact.values.contains(value))
        });
        let by_fact = || {
            let fact = unmet.next()?;
            Some((ensured(fact).iter().find(|(other, _)| !self.is_operative(&other.name))?.0, Some(fact)))
        };
        let by_after = || {
            let name = operator.after.iter().find(|name| !self.is_operative(name))?;
            Some((&self.operators[self.operators.binary_search_by(|other| other.name.cmp(name)).ok()?], None))
        };
        let lack = match hopeless {
            Some(required) => Lack::Fact { required, ensured: ensured(required).to_vec() },
            None => {
                let (other, fact) = by_after().or_else(by_fact).expect("an operator that lacks nothing is operative");
                Lack::Operator { other, fact }
            }
        };
        Missing { operator, lack }
    }
}
