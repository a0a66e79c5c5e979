//! Decides between the claims on one key. Nothing here depends on their order.

use std::rc::Rc;
use std::sync::Arc;

use super::Failed;
use super::block::{Block, Strength};
use super::claim::{Claim, Claims, Loss, Shape};
use super::composer::Composer;
use super::document::Kind;
use super::layout::CLOSING_KEYS;
use crate::{Diagnostic, Entry, Node, Tag, show_path};

pub(super) enum Settled {
    Absent,
    Value(Arc<Entry>),
    /// The claims that stand are maps, to be merged.
    Maps,
}

impl Composer<'_> {
    /// Notes on each claim whether it stands.
    pub fn settle(&self, block: &Rc<Block>, claims: &mut Claims) -> Result<Settled, Failed> {
        let Some(first) = claims.first() else { return Ok(Settled::Absent) };
        let key = first.written.key.as_str();
        if matches!(key, "max_per" | "beside") && block.depth == 2 {
            self.keep_limits_paired(block, claims)?;
        }
        let settled = if claims.iter().all(|claim| claim.shape == Shape::Map) {
            Settled::Maps
        } else if block.depth == 0 && CLOSING_KEYS.contains(&key) {
            self.unite(block, claims)?
        } else {
            if claims.len() > 1 {
                self.specialise(block, claims, displaces)?;
                rank(block, claims, competes);
            }
            self.conclude(block, claims)?
        };
        self.check_access(block, claims)?;
        Ok(if claims.iter().any(Claim::stands) { settled } else { Settled::Absent })
    }

    /// Marks what is overridden. A `!final` never is: to give it another value is an error.
    fn specialise(
        &self,
        block: &Rc<Block>,
        claims: &mut Claims,
        displaces: fn(&Claim, &Claim) -> bool,
    ) -> Result<(), Failed> {
        for high in (0..claims.len()).filter(|&high| !claims[high].layer.overrides.is_empty()).collect::<Positions>() {
            for low in 0..claims.len() {
                if !claims[high].overrides(&claims[low]) || !displaces(&claims[high], &claims[low]) {
                    continue;
                }
                if !is_final(&claims[low]) {
                    claims[low].loss = Some(Loss::Overridden(high));
                } else if !self.agree(block, claims, high, low)? {
                    return Err(self.fail(over_final(block, &claims[high], &claims[low])));
                }
            }
        }
        // Blocks that override one another by different ways leave the question open.
        if !claims.iter().any(Claim::stands) {
            claims
                .iter_mut()
                .filter(|c| matches!(c.loss, Some(Loss::Overridden(_))))
                .for_each(|claim| claim.loss = None);
        }
        Ok(())
    }

    fn agree(&self, block: &Rc<Block>, claims: &mut Claims, one: usize, other: usize) -> Result<bool, Failed> {
        match (claims[one].shape, claims[other].shape) {
            (Shape::Value, Shape::Value) => {
                self.evaluate(block, &mut claims[one])?;
                self.evaluate(block, &mut claims[other])?;
                Ok(claims[one].value().same_as(claims[other].value()))
            }
            (Shape::Map, Shape::Map) | (Shape::Removal, Shape::Removal) => Ok(true),
            _ => Ok(false),
        }
    }

    fn conclude(&self, block: &Rc<Block>, claims: &mut Claims) -> Result<Settled, Failed> {
        let mut rivals =
            (0..claims.len()).filter(|&at| claims[at].stands() && is_whole(&claims[at])).collect::<Positions>();
        let winner = rivals.pop();
        if let Some(winner) = winner {
            let is_value = claims[winner].shape == Shape::Value;
            let is_at_odds = |claim: &Claim| !is_value && (claim.is(Shape::Part) || claim.is(Shape::Domain));
            rivals.extend(claims.iter().position(is_at_odds));
            for rival in rivals {
                if !self.agree(block, claims, winner, rival)? {
                    return Err(self.fail(tie(block, &claims[winner], &claims[rival])));
                }
            }
            match claims[winner].shape {
                Shape::Map => {
                    claims
                        .iter_mut()
                        .filter(|c| c.is(Shape::Requirement))
                        .for_each(|c| c.loss = Some(Loss::Weaker(winner)));
                    return Ok(Settled::Maps);
                }
                Shape::Removal => return Ok(Settled::Absent),
                _ => self.evaluate(block, &mut claims[winner])?,
            }
        }
        let mut value = winner.map(|winner| (claims[winner].entry.clone(), claims[winner].strength));
        if claims.iter().any(|claim| claim.is(Shape::Part)) {
            value = Some((self.combine(block, claims, winner)?, Strength::Plain));
        }
        if claims.iter().any(|claim| claim.is(Shape::Domain)) {
            return self.restrict(block, claims, value).map(Settled::Value);
        }
        let requirement = || claims.iter().rfind(|claim| claim.stands()).map(|claim| claim.entry.clone());
        Ok(value.map(|(entry, _)| entry).or_else(requirement).map_or(Settled::Absent, Settled::Value))
    }

    /// `down`, `drain` and `cordon` add up. Only an edit or `!remove` takes anything away.
    fn unite(&self, block: &Rc<Block>, claims: &mut Claims) -> Result<Settled, Failed> {
        self.specialise(block, claims, |high, _| high.layer.kind == Kind::Edit || high.shape == Shape::Removal)?;
        let mut parts: Vec<Arc<Entry>> = Vec::new();
        for claim in claims.iter_mut().filter(|claim| claim.stands() && claim.shape != Shape::Removal) {
            self.evaluate(block, claim)?;
            parts.extend(Some(claim.entry.clone()).filter(|entry| !entry.value.is_null()));
        }
        Ok(match &parts[..] {
            [] => Settled::Absent,
            [only] if only.value.tag != Tag::Append => Settled::Value(only.clone()),
            [.., last] => {
                let mut seen = rustc_hash::FxHashSet::default();
                let items =
                    parts.iter().flat_map(|part| part.value.items()).filter(|item| seen.insert(item.fingerprint()));
                let items = items.map(|item| Node {
                    tag: if item.tag == Tag::Append { Tag::None } else { item.tag },
                    ..item.clone()
                });
                Settled::Value(Entry::new(last.key.clone(), last.key_span, Node::list(last.value.span, items)))
            }
        })
    }

    /// Limits with different `beside` mean different things, so they compete as wholes instead of merging.
    fn keep_limits_paired(&self, block: &Rc<Block>, claims: &mut Claims) -> Result<(), Failed> {
        let Some((key, positions)) = block.keys().get_key_value("max_per") else { return Ok(()) };
        let mut limits = self.claims(block, key, positions)?;
        limits.retain(|limit| {
            !limit.layer.kind.is_edit() && limit.layer.kind != Kind::Scenario && limit.shape != Shape::Removal
        });
        self.specialise(block, &mut limits, differ_in_beside)?;
        rank(block, &mut limits, differ_in_beside);
        let mut standing = limits.iter().filter(|limit| limit.stands());
        if let Some(first) = standing.next()
            && let Some(rival) = standing.find(|other| differ_in_beside(first, other))
        {
            let help = "`max_per` stays with its `beside`; give each limit an entry of its own under `rules`";
            return Err(self.fail(tie(block, first, rival).help(help)));
        }
        claims.retain(|claim| !limits.iter().any(|limit| !limit.stands() && std::ptr::eq(limit.layer, claim.layer)));
        Ok(())
    }

    /// An author sets the path of each value, and all that was in a map that the value replaces.
    fn check_access(&self, block: &Rc<Block>, claims: &Claims) -> Result<(), Failed> {
        let access = &self.written.access;
        for claim in claims.iter().filter(|_| !access.is_open() && !block.is_abstract()) {
            let setter = match claim.loss {
                Some(Loss::Overridden(by) | Loss::Weaker(by) | Loss::Outranked(by)) if claim.shape == Shape::Map => {
                    &claims[by]
                }
                _ if claim.shape == Shape::Map => continue,
                _ => claim,
            };
            let by = (&*setter.layer.document, setter.layer.author.as_deref());
            let verdict = access.check(&mut block.path_to(&claim.entry.key), claim.value(), by, setter.span());
            verdict.map_err(|fault| self.fail(fault))?;
        }
        Ok(())
    }
}

type Positions = smallvec::SmallVec<[usize; 4]>;

/// Whether the claim is a value by itself, not a part or a bound of one.
fn is_whole(claim: &Claim) -> bool {
    matches!(claim.shape, Shape::Map | Shape::Value | Shape::Removal)
}

fn is_final(claim: &Claim) -> bool {
    claim.strength == Strength::Final || claim.value().contains(&|node| node.tag == Tag::Final)
}

/// Whether `high` takes the place of a `low` that it specialises, or else works together with it.
fn displaces(high: &Claim, low: &Claim) -> bool {
    match (high.shape, low.shape) {
        (Shape::Requirement, _) | (Shape::Map, Shape::Map) | (Shape::Part, Shape::Part) => false,
        (Shape::Removal, _) => true,
        (_, Shape::Requirement | Shape::Domain) => false,
        (Shape::Part, Shape::Value) => low.strength == Strength::Final,
        (Shape::Domain, Shape::Value) => low.strength == Strength::Plain,
        (Shape::Domain, Shape::Part) => false,
        _ => true,
    }
}

/// Whether `one` can beat `other` by strength or by its author.
fn competes(one: &Claim, other: &Claim) -> bool {
    match (one.shape, other.shape) {
        (Shape::Map, Shape::Map) => false,
        (Shape::Value, Shape::Part) => one.strength == Strength::Final && other.strength != Strength::Final,
        (Shape::Value, Shape::Domain) | (Shape::Part | Shape::Domain, Shape::Value | Shape::Part | Shape::Domain) => {
            false
        }
        (Shape::Requirement, _) | (_, Shape::Requirement) => false,
        _ => true,
    }
}

fn differ_in_beside(one: &Claim, other: &Claim) -> bool {
    let beside = |claim: &Claim| claim.layer.map.get("beside").map(Node::fingerprint);
    beside(one) != beside(other)
}

/// Marks the claims that lose to a stronger one and, among the rest, those that lose to a preferred author.
fn rank(block: &Block, claims: &mut Claims, competes: fn(&Claim, &Claim) -> bool) {
    let mut round = |beats: &dyn Fn(&Claim, &Claim) -> bool, loss: fn(usize) -> Loss| {
        let standing: Positions = (0..claims.len()).filter(|&at| claims[at].stands()).collect();
        for &low in &standing {
            let wins = |&&high: &&usize| beats(&claims[high], &claims[low]) && competes(&claims[high], &claims[low]);
            claims[low].loss = standing.iter().find(wins).map(|&high| loss(high));
        }
    };
    round(&|one, other| one.strength > other.strength, Loss::Weaker);
    if let Some(precedence) = &block.precedence {
        let prefers = |one: &Claim, other: &Claim| match (&one.layer.author, &other.layer.author) {
            (Some(one), Some(other)) => precedence.prefers(one, other),
            _ => false,
        };
        round(&prefers, Loss::Outranked);
    }
}

/// Where a claim comes from, as a label for its line.
fn source(claim: &Claim) -> String {
    let first_step = std::iter::successors(claim.layer.extension.as_deref(), |step| step.before.as_deref()).last();
    let from = first_step.map_or("set here".into(), |step| format!("from `{}`", show_path(&step.target.path())));
    claim.layer.author.as_ref().map_or(from.clone(), |author| format!("{from}, by {author}"))
}

fn over_final(block: &Block, high: &Claim, low: &Claim) -> Diagnostic {
    let path = show_path(&block.path_to(&low.entry.key));
    Diagnostic::new(high.span(), format!("`{path}` is final, and cannot be given another value"))
        .mark(low.span(), format!("final, {}", source(low)))
}

fn tie(block: &Block, one: &Claim, other: &Claim) -> Diagnostic {
    let path = show_path(&block.path_to(&one.entry.key));
    let mut fault = Diagnostic::unplaced(format!("`{path}` has two values, and nothing says which one counts"))
        .mark(one.span(), source(one))
        .mark(other.span(), source(other));
    let extension = one.layer.extension.as_ref().and(other.layer.extension.as_ref());
    if let Some(extension) = extension {
        fault = fault.mark(extension.span, "they meet here");
    }
    fault = fault.help(match (one.strength, extension) {
        (Strength::Final, _) => "take `!final` off the one that should give way",
        (Strength::Default, _) => "take `!default` off the one that should count, or give the key a plain value",
        (Strength::Plain, Some(_)) => "set the key beside that `extends`, or mark one value `!default` or `!final`",
        (Strength::Plain, None) => "mark one value `!default` or `!final`",
    });
    match (&one.layer.author, &other.layer.author) {
        (Some(a), Some(b)) if a != b => fault.help(format!("or say whose values count: precedence: [[{a}, {b}]]")),
        _ => fault,
    }
}
