//! Turns blocks into the plain tree.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::Failed;
use super::block::{Block, Slot};
use super::claim::{Claims, Shape};
use super::composer::Composer;
use super::layout::{INSTANCE_SECTIONS, inert_size};
use super::settle::Settled;
use crate::{Diagnostic, Entry, Node, Tag, Text, Value, show_path};

/// Who the tree is for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Each machine, role and object also lists the prototypes that it extends.
    Model,
    Value,
}

impl Composer<'_> {
    /// The tree for the checker. Prototypes and scenarios are evaluated only where they are used.
    pub fn emit_spec(&self, root: &Rc<Block>) -> Node {
        let section = |(key, positions): (&Text, &smallvec::SmallVec<_>)| match key.as_str() {
            "prototypes" | "scenarios" => self.names(root, key),
            _ => self.emit_key(root, key, positions, Purpose::Model),
        };
        Node::map(root.key_span, root.keys().iter().filter_map(|key| section(key).ok().flatten()))
    }

    fn names(&self, root: &Rc<Block>, key: &str) -> Result<Option<Arc<Entry>>, Failed> {
        let block = match self.slot(root, key)? {
            Slot::Block(id) => self.block(id),
            Slot::Value(entry) => return self.read(|report| Some(report.map(&entry.value))).map(|_| None),
            Slot::Absent => return Ok(None),
        };
        let names = block.keys().iter().filter(|(name, _)| !self.is_absent(&block, name)).map(|(name, positions)| {
            let (layer, at) = positions[0];
            let span = block.layers[layer as usize].map.entries()[at as usize].key_span;
            Entry::new(name.clone(), span, Node::new(span, Value::Plain(Text::default())))
        });
        Ok(Some(Entry::new(key, block.key_span, Node::map(block.key_span, names))))
    }

    /// Whether `key` is removed or left out. Only a key that may be is evaluated.
    pub fn is_absent(&self, block: &Rc<Block>, key: &str) -> bool {
        let is_doubtful = |&(layer, at): &(u32, u32)| {
            let layer = &block.layers[layer as usize];
            let value = &layer.map.entries()[at as usize].value;
            value.tag == Tag::Remove || (layer.document.row.is_some() && !value.is_map())
        };
        block.keys().get(key).is_none_or(|positions| {
            positions.iter().any(is_doubtful) && matches!(self.slot(block, key), Ok(Slot::Absent))
        })
    }

    pub fn emit(&self, block: &Rc<Block>) -> Result<Node, Failed> {
        self.emit_for(block, Purpose::Value)
    }

    /// Goes on past a fault, so that one run reports all.
    fn emit_for(&self, block: &Rc<Block>, purpose: Purpose) -> Result<Node, Failed> {
        self.count(0, block)?;
        let (mut entries, mut outcome) = (Vec::with_capacity(block.keys().len()), Ok(()));
        for (key, positions) in block.keys() {
            if block.depth <= 1 {
                self.begin_entry();
            }
            match self.emit_key(block, key, positions, purpose) {
                Ok(entry) => entries.extend(entry),
                Err(failed) => outcome = self.count(0, block).map(|()| Err(failed))?,
            }
        }
        if purpose == Purpose::Model && block.depth == 2 {
            entries.extend(ancestry(block));
        }
        let written = block.layers.iter().rfind(|layer| !layer.kind.is_edit()).or(block.layers.last());
        outcome.map(|()| Node::map(written.map_or(block.key_span, |layer| layer.map.span), entries))
    }

    fn emit_key(
        &self,
        block: &Rc<Block>,
        key: &Text,
        positions: &[(u32, u32)],
        purpose: Purpose,
    ) -> Result<Option<Arc<Entry>>, Failed> {
        let known = block.slots.borrow().get(key).cloned();
        let entry = match known.transpose()? {
            Some(Slot::Block(id)) => return self.emit_child(&self.block(id), purpose).map(Some),
            Some(Slot::Value(entry)) => entry,
            Some(Slot::Absent) => return Ok(None),
            None => {
                let mut claims = self.claims(block, key, positions)?;
                match self.settle(block, &mut claims)? {
                    Settled::Value(entry) => entry,
                    Settled::Maps => return self.emit_maps(block, key, &mut claims, purpose).map(Some),
                    Settled::Absent => return Ok(None),
                }
            }
        };
        if entry.value.tag == Tag::Required && !block.is_abstract() {
            return Err(self.missing(block, &entry));
        }
        Ok(Some(entry))
    }

    fn emit_maps(
        &self,
        block: &Rc<Block>,
        key: &Text,
        claims: &mut Claims,
        purpose: Purpose,
    ) -> Result<Arc<Entry>, Failed> {
        let mut standing = claims.iter_mut().filter(|claim| claim.is(Shape::Map));
        if let (Some(only), None) = (standing.next(), standing.next())
            && (self.written.access.is_open() || (only.layer.extension.is_none() && !only.evaluated))
            && let Some(size) = inert_size(only.value())
        {
            // A whole section is as large as it was written.
            self.count(if block.depth == 0 { 0 } else { size }, block)?;
            self.untag(only);
            return Ok(only.entry.clone());
        }
        drop(standing);
        let (entry, dropped) = self.briefly(|| {
            let child = self.merge(block, claims)?;
            block.slots.borrow_mut().insert(key.clone(), Ok(Slot::Block(child.id)));
            self.emit_child(&child, purpose)
        });
        if dropped {
            block.slots.borrow_mut().remove(key);
        } else {
            self.keep_child_of(block);
        }
        entry
    }

    fn emit_child(&self, child: &Rc<Block>, purpose: Purpose) -> Result<Arc<Entry>, Failed> {
        Ok(Entry::new(child.key.clone(), child.key_span, self.emit_for(child, purpose)?))
    }

    /// Reports a `!required` that nobody has given.
    pub fn missing(&self, block: &Block, required: &Entry) -> Failed {
        let path = show_path(&block.path_to(&required.key));
        let owner = block.lineage().nth(block.depth.saturating_sub(2)).unwrap_or(block);
        let fault = Diagnostic::new(required.span(), format!("`{path}` is required, and nobody gives it a value"));
        self.fail(if owner.depth == 2 { fault.mark(owner.key_span, "it is missing from this") } else { fault })
    }
}

/// `extends: [NAME, ...]`, with every prototype that an instance has anything from.
fn ancestry(block: &Block) -> Option<Arc<Entry>> {
    let steps =
        block.layers.iter().flat_map(|l| std::iter::successors(l.extension.as_deref(), |step| step.before.as_deref()));
    let prototypes = steps.map(|step| &step.target).filter(|target| target.depth == 2 && target.is_abstract());
    let names: BTreeSet<_> = prototypes.map(|target| &target.key).collect();
    let items = names.iter().map(|&name| Node::new(block.key_span, Value::Quoted(name.clone())));
    let has_instances = block.parent.as_ref().is_some_and(|section| INSTANCE_SECTIONS.contains(&section.key.as_str()));
    (has_instances && !names.is_empty())
        .then(|| Entry::new("extends", block.key_span, Node::list(block.key_span, items)))
}
