//! What each layer of a block says about one key.

use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Failed;
use super::block::{Block, Layer, Strength};
use super::composer::Composer;
use super::layout::{has_reference, inert_size, is_selector};
use super::reference::Site;
use crate::{Entry, Node, Span, Tag, Text, Value};

pub(super) type Claims<'a> = SmallVec<[Claim<'a>; 4]>;

pub(super) struct Claim<'a> {
    pub layer: &'a Layer,
    position: usize,
    pub written: &'a Arc<Entry>,
    /// As written, until it is `evaluated`.
    pub entry: Arc<Entry>,
    pub evaluated: bool,
    pub strength: Strength,
    pub shape: Shape,
    pub loss: Option<Loss>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Map,
    /// A scalar, a list or a selector.
    Value,
    Removal,
    Requirement,
    /// `!add`, `!max`, `!min` or `!append`.
    Part,
    /// An open value.
    Domain,
}

/// Why a claim does not count, and the position among the claims of the one that beat it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Loss {
    Overridden(usize),
    Weaker(usize),
    Outranked(usize),
}

impl Claim<'_> {
    pub fn stands(&self) -> bool {
        self.loss.is_none()
    }

    pub fn is(&self, shape: Shape) -> bool {
        self.stands() && self.shape == shape
    }

    pub fn overrides(&self, other: &Claim) -> bool {
        self.layer.overrides.contains(other.position)
    }

    pub fn value(&self) -> &Node {
        &self.entry.value
    }

    pub fn span(&self) -> Span {
        self.written.span()
    }

    /// The claim's key, with another value.
    pub fn with(&self, value: Node) -> Arc<Entry> {
        Entry::new(self.entry.key.clone(), self.entry.key_span, value)
    }
}

fn shape(node: &Node) -> Shape {
    match node.tag {
        Tag::Remove => Shape::Removal,
        Tag::Required => Shape::Requirement,
        Tag::Add | Tag::Max | Tag::Min | Tag::Append => Shape::Part,
        tag if tag.is_open() => Shape::Domain,
        _ if node.is_map() => Shape::Map,
        _ => Shape::Value,
    }
}

impl Composer<'_> {
    pub fn claims<'a>(&self, block: &'a Rc<Block>, key: &Text, positions: &[(u32, u32)]) -> Result<Claims<'a>, Failed> {
        let mut claims = Claims::new();
        for &(position, at) in positions {
            let layer = &block.layers[position as usize];
            let written = &layer.map.entries()[at as usize];
            let mut claim = Claim {
                layer,
                position: position as usize,
                written,
                entry: written.clone(),
                evaluated: layer.evaluated,
                strength: layer.strength.under(written.value.tag),
                shape: shape(&written.value),
                loss: None,
            };
            // A value that reads a blank cell is as if it were not written.
            if layer.document.row.is_none() || claim.shape == Shape::Map || self.try_evaluate(block, &mut claim)? {
                claims.push(claim);
            }
        }
        if claims.iter().any(|claim| claim.shape == Shape::Map) {
            self.reshape_beside_maps(block, key, &mut claims)?;
        }
        Ok(claims)
    }

    /// A selector is no map to merge; a key with nothing after it, and a reference to a map, are.
    fn reshape_beside_maps(&self, block: &Rc<Block>, key: &str, claims: &mut Claims) -> Result<(), Failed> {
        if block.depth < 5 && block.config().is_none() && is_selector(&block.path_to(key)) {
            claims.iter_mut().filter(|claim| claim.shape == Shape::Map).for_each(|claim| claim.shape = Shape::Value);
            return Ok(());
        }
        claims.retain(|claim| {
            claim.shape != Shape::Value || !matches!(&claim.value().value, Value::Plain(text) if text.is_empty())
        });
        for claim in claims.iter_mut().filter(|claim| claim.shape == Shape::Value) {
            if has_reference(claim.value()) {
                self.evaluate(block, claim)?;
            }
            if shape(claim.value()) == Shape::Map {
                claim.shape = Shape::Map;
            }
        }
        Ok(())
    }

    /// Resolves the references in the claim's value, and takes off its `!default` or `!final`.
    pub fn evaluate(&self, block: &Rc<Block>, claim: &mut Claim) -> Result<(), Failed> {
        if !self.try_evaluate(block, claim)? {
            claim.entry = claim.with(Node::new(claim.value().span, Value::Plain("null".into())));
        }
        Ok(())
    }

    /// False if a blank cell leaves the value out.
    fn try_evaluate(&self, block: &Rc<Block>, claim: &mut Claim) -> Result<bool, Failed> {
        if std::mem::replace(&mut claim.evaluated, true) {
            return Ok(true);
        }
        if let Some(size) = inert_size(claim.value()) {
            self.untag(claim);
            return self.count(size, block).map(|()| true);
        }
        let site = Site::new(self, block, claim.layer, &claim.written.key);
        let value = self.guarded((block, &claim.written.key), claim.span(), || site.evaluate(claim.value()))?;
        Ok(value.map(|value| claim.entry = claim.with(value)).is_some())
    }

    /// All who inherit a tagged entry share one copy without the tag.
    pub fn untag(&self, claim: &mut Claim) {
        if matches!(claim.value().tag, Tag::Default | Tag::Final) {
            let pair = || [claim.entry.clone(), claim.with(Node { tag: Tag::None, ..claim.value().clone() })];
            let untagged = self.untagged.borrow_mut().entry(Arc::as_ptr(&claim.entry)).or_insert_with(pair)[1].clone();
            claim.entry = untagged;
        }
    }
}
