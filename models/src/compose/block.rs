//! A map of the composed spec, as the written maps that arrive at its path.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Failed;
use super::document::{Document, Kind};
use super::layout::{INSTANCE_SECTIONS, is_directive};
use super::precedence::Precedence;
use crate::{Entry, Node, Span, Tag, Text};

pub(super) type BlockId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    Default,
    Plain,
    Final,
}

impl Strength {
    /// That of a node with this tag, in a block of this strength.
    pub fn under(self, tag: Tag) -> Self {
        match tag {
            Tag::Default => Self::Default,
            Tag::Final => Self::Final,
            _ => self,
        }
    }
}

/// A written map, as a place in which names are looked up.
///
/// The keys lead from the root to where the map was written, which decides what a name means. `bound` is the block
/// that the map is now part of, which gives the name its value: that is how a reference follows an extension.
pub(super) struct Scope {
    pub bound: BlockId,
    /// None for the root, and for a map inside a list or a selector.
    pub key: Option<Text>,
    pub outer: Option<Rc<Scope>>,
}

impl Scope {
    pub fn same(one: Option<&Rc<Self>>, other: Option<&Rc<Self>>) -> bool {
        match (one, other) {
            (Some(a), Some(b)) => {
                Rc::ptr_eq(a, b)
                    || (a.bound == b.bound && a.key == b.key && Self::same(a.outer.as_ref(), b.outer.as_ref()))
            }
            _ => one.is_none() && other.is_none(),
        }
    }
}

/// One `extends` on the way of a layer, and those that it passed before.
pub(super) struct Extension {
    pub span: Span,
    pub target: Rc<Block>,
    pub before: Option<Rc<Extension>>,
}

/// One written map in a block.
#[derive(Clone)]
pub(super) struct Layer {
    pub map: Node,
    pub document: Arc<Document>,
    pub kind: Kind,
    pub scope: Rc<Scope>,
    pub strength: Strength,
    pub author: Option<Text>,
    pub extension: Option<Rc<Extension>>,
    /// The map is the value of a reference, so there is nothing left to resolve in it.
    pub evaluated: bool,
    /// The layers of the same block that this one specialises.
    pub overrides: FixedBitSet,
}

impl Layer {
    pub fn of_document(document: &Arc<Document>, scope: Rc<Scope>) -> Self {
        Self {
            map: document.root.clone(),
            document: document.clone(),
            kind: document.kind,
            scope,
            strength: Strength::Plain.under(document.root.tag),
            author: document.author.clone(),
            extension: None,
            evaluated: false,
            overrides: FixedBitSet::new(),
        }
    }

    /// The layer of a map that is written inside this one.
    pub fn inner(&self, map: &Node, key: Option<Text>, bound: BlockId) -> Self {
        let named = map.get("by").and_then(Node::text).filter(|_| !self.document.fixed && !self.evaluated);
        Self {
            map: map.clone(),
            document: self.document.clone(),
            scope: Rc::new(Scope { bound, key, outer: Some(self.scope.clone()) }),
            strength: self.strength.under(map.tag),
            author: named.map(Text::from).or_else(|| self.author.clone()),
            extension: self.extension.clone(),
            overrides: FixedBitSet::new(),
            ..*self
        }
    }

    pub fn directive(&self, key: &str) -> Option<&Node> {
        self.map.get(key).filter(|_| !self.evaluated)
    }

    /// `precedence` is a directive at the top level and beside an `extends`, and elsewhere a key like any other.
    pub fn precedence(&self) -> Option<&Node> {
        self.directive("precedence").filter(|_| self.scope.outer.is_none() || self.directive("extends").is_some())
    }

    fn holds_value(&self, entry: &Entry) -> bool {
        match entry.key.as_str() {
            "include" | "access" => self.scope.outer.is_some() || self.kind != Kind::File,
            "precedence" => self.precedence().is_none(),
            _ => self.evaluated || !is_directive(entry),
        }
    }
}

/// What a key of a block comes to.
#[derive(Clone)]
pub(super) enum Slot {
    Absent,
    Value(Arc<Entry>),
    Block(BlockId),
}

/// For each key, the positions of its layers and of its entry in each.
pub(super) type Keys = IndexMap<Text, SmallVec<[(u32, u32); 2]>, FxBuildHasher>;

pub(super) struct Block {
    pub id: BlockId,
    pub parent: Option<Rc<Block>>,
    pub key: Text,
    pub key_span: Span,
    pub depth: usize,
    /// Inherited layers come first. The order decides only the order of keys.
    pub layers: Vec<Layer>,
    pub precedence: Option<Rc<Precedence>>,
    pub keys: OnceCell<Keys>,
    /// The keys that have been looked up.
    pub slots: RefCell<FxHashMap<Text, Result<Slot, Failed>>>,
}

impl Block {
    pub fn new(id: BlockId, parent: Option<&Rc<Block>>, key: Text, key_span: Span) -> Self {
        Self {
            id,
            parent: parent.cloned(),
            key,
            key_span,
            depth: parent.map_or(0, |parent| parent.depth + 1),
            layers: Vec::new(),
            precedence: None,
            keys: OnceCell::new(),
            slots: RefCell::default(),
        }
    }

    /// The scope of a document, if this is the root.
    pub fn scope(&self) -> Rc<Scope> {
        Rc::new(Scope { bound: self.id, key: None, outer: None })
    }

    pub fn keys(&self) -> &Keys {
        self.keys.get_or_init(|| {
            let widest = self.layers.iter().map(|layer| layer.map.entries().len()).max().unwrap_or(0);
            let mut keys = Keys::with_capacity_and_hasher(widest, FxBuildHasher);
            for (position, layer) in (0..).zip(&self.layers) {
                for (at, entry) in (0..).zip(layer.map.entries()).filter(|(_, entry)| layer.holds_value(entry)) {
                    keys.entry(entry.key.clone()).or_default().push((position, at));
                }
            }
            keys
        })
    }

    /// This block and those around it, innermost first.
    pub fn lineage(&self) -> impl Iterator<Item = &Block> {
        std::iter::successors(Some(self), |block| block.parent.as_deref())
    }

    pub fn path(&self) -> Vec<&str> {
        let mut path: Vec<_> = self.lineage().take(self.depth).map(|block| block.key.as_str()).collect();
        path.reverse();
        path
    }

    pub fn path_to<'a>(&'a self, key: &'a str) -> Vec<&'a str> {
        let mut path = self.path();
        path.push(key);
        path
    }

    /// The `config` that this block is, or lies in.
    pub fn config(&self) -> Option<&Block> {
        let config = self.lineage().nth(self.depth.checked_sub(3)?).filter(|block| block.key == "config")?;
        let section = config.lineage().nth(2)?.key.as_str();
        (INSTANCE_SECTIONS.contains(&section) || section == "prototypes").then_some(config)
    }

    /// Prototypes and scenarios are completed elsewhere, so they may lack what is required.
    pub fn is_abstract(&self) -> bool {
        self.lineage().any(|block| block.depth == 1 && matches!(&*block.key, "prototypes" | "scenarios"))
    }
}
