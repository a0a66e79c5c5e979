//! The state of one composition: its blocks, its faults, and its guards against cycles and runaway expansion.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Failed;
use super::block::{Block, BlockId, Layer, Slot};
use super::document::{Document, Kind, Specialisation, Written};
use super::settle::Settled;
use super::template::Template;
use crate::diagnostic::Report;
use crate::limits::{MAX_CHAIN, MAX_COMPOSED_VALUES, MAX_VALUES_PER_ENTRY};
use crate::{Diagnostic, Entry, Sources, Span, Text, show_path};

/// The limits on chains and on nesting multiply, to more than a thread's stack holds.
const MAX_STACK_BYTES: usize = 1 << 20;

pub(super) struct Composer<'a> {
    pub written: &'a Written,
    pub sources: &'a Sources,
    /// A stack, so that a block is dropped with all its parts once it has been emitted.
    blocks: RefCell<Vec<Rc<Block>>>,
    /// The oldest block that has been given a new child, which must then stay.
    oldest_grown: Cell<BlockId>,
    report: RefCell<Report>,
    /// The references and `extends` that are being resolved.
    chain: RefCell<Vec<Link>>,
    values: Cell<u64>,
    /// The count of values past which the present entry has run away.
    allowance: Cell<u64>,
    written_bytes: u64,
    stack_base: usize,
    pub templates: RefCell<FxHashMap<Span, Result<Rc<Template>, Failed>>>,
    /// Entries less their `!default` or `!final`, by the address of the written entry, which is kept alive.
    pub untagged: RefCell<FxHashMap<*const Entry, [Arc<Entry>; 2]>>,
}

struct Link {
    block: Rc<Block>,
    key: Text,
    span: Span,
}

impl<'a> Composer<'a> {
    pub fn new(written: &'a Written, sources: &'a Sources) -> Self {
        let written_bytes = written.documents.iter().map(|document| document.root.span.bytes().len() as u64).sum();
        Self {
            written,
            sources,
            blocks: RefCell::default(),
            oldest_grown: Cell::new(BlockId::MAX),
            report: RefCell::default(),
            chain: RefCell::default(),
            values: Cell::new(0),
            allowance: Cell::new(MAX_VALUES_PER_ENTRY + written_bytes),
            written_bytes,
            stack_base: stack_position(),
            templates: RefCell::default(),
            untagged: RefCell::default(),
        }
    }

    pub fn finish(self, report: &mut Report) {
        report.absorb(self.report.into_inner());
    }

    /// A line that many blocks inherit is reported once.
    pub fn fail(&self, fault: Diagnostic) -> Failed {
        self.report.borrow_mut().add_once(fault);
        Failed
    }

    /// Runs one of the report's readers.
    pub fn read<T>(&self, read: impl FnOnce(&mut Report) -> Option<T>) -> Result<T, Failed> {
        read(&mut self.report.borrow_mut()).ok_or(Failed)
    }

    pub fn root(&self) -> Result<Rc<Block>, Failed> {
        let mut documents = self.written.documents.to_vec();
        if !self.written.tables.is_empty() {
            let root = self.specialised(&documents)?;
            documents.extend(self.written.tables.iter().flat_map(|include| self.rows(include, &root)));
        }
        self.specialised(&documents)
    }

    fn specialised(&self, documents: &[Arc<Document>]) -> Result<Rc<Block>, Failed> {
        // Each root binds its layers anew, so this scope only holds their place.
        let unbound = Block::new(0, None, Text::default(), Span::default()).scope();
        let mut layers: Vec<_> =
            documents.iter().map(|document| Layer::of_document(document, unbound.clone())).collect();
        for specialisation in &self.written.specialisations {
            let added = match specialisation {
                Specialisation::Edit(document) => vec![Layer::of_document(document, unbound.clone())],
                Specialisation::Scenario(name) => self.scenario(&self.root_of(layers.clone())?, name)?,
            };
            let below = layers.len();
            layers.extend(added.into_iter().map(|layer| {
                let overrides = (0..below).chain(layer.overrides.ones().map(|other| below + other)).collect();
                Layer { overrides, ..layer }
            }));
        }
        self.root_of(layers)
    }

    fn root_of(&self, layers: Vec<Layer>) -> Result<Rc<Block>, Failed> {
        let span = layers.first().map(|layer| layer.map.span).unwrap_or_default();
        let root = self.reserve(None, Text::default(), span);
        let scope = root.scope();
        self.complete(root, layers.into_iter().map(|layer| Layer { scope: scope.clone(), ..layer }).collect())
    }

    fn scenario(&self, root: &Rc<Block>, name: &str) -> Result<Vec<Layer>, Failed> {
        let scenarios = self.child(root, "scenarios")?;
        match scenarios.as_ref().map_or(Ok(Slot::Absent), |scenarios| self.slot(scenarios, name))? {
            Slot::Block(id) => {
                Ok(self.block(id).layers.iter().map(|l| Layer { kind: Kind::Scenario, ..l.clone() }).collect())
            }
            Slot::Value(entry) => self.read(|report| Some(report.map(&entry.value))).map(|_| Vec::new()),
            Slot::Absent => {
                let names = scenarios.iter().flat_map(|scenarios| scenarios.keys().keys()).map(Text::as_str);
                Err(self.fail(Diagnostic::unplaced(format!("unknown scenario `{name}`")).suggest(name, names)))
            }
        }
    }

    pub fn block(&self, id: BlockId) -> Rc<Block> {
        self.blocks.borrow()[id as usize].clone()
    }

    /// An id for a block whose layers are not known yet, as finding them makes other blocks.
    pub fn reserve(&self, parent: Option<&Rc<Block>>, key: Text, key_span: Span) -> Block {
        let mut blocks = self.blocks.borrow_mut();
        let block = Block::new(blocks.len() as BlockId, parent, key, key_span);
        blocks.push(parent.cloned().unwrap_or_else(|| Rc::new(Block::new(block.id, None, Text::default(), key_span))));
        block
    }

    pub fn store(&self, block: Block) -> Rc<Block> {
        let block = Rc::new(block);
        self.blocks.borrow_mut()[block.id as usize] = block.clone();
        block
    }

    /// What `key` comes to, remembered for the next time.
    pub fn slot(&self, block: &Rc<Block>, key: &str) -> Result<Slot, Failed> {
        if let Some(known) = block.slots.borrow().get(key) {
            return known.clone();
        }
        let Some((key, positions)) = block.keys().get_key_value(key) else { return Ok(Slot::Absent) };
        let slot = self.claims(block, key, positions).and_then(|mut claims| match self.settle(block, &mut claims)? {
            Settled::Absent => Ok(Slot::Absent),
            Settled::Value(entry) => Ok(Slot::Value(entry)),
            Settled::Maps => self.merge(block, &claims).map(|child| Slot::Block(child.id)),
        });
        if matches!(slot, Ok(Slot::Block(_))) {
            self.keep_child_of(block);
        }
        block.slots.borrow_mut().insert(key.clone(), slot.clone());
        slot
    }

    /// Notes that `block` now knows a newer block, which must then live as long as it does.
    pub fn keep_child_of(&self, block: &Block) {
        self.oldest_grown.set(self.oldest_grown.get().min(block.id));
    }

    pub fn child(&self, block: &Rc<Block>, key: &str) -> Result<Option<Rc<Block>>, Failed> {
        Ok(if let Slot::Block(id) = self.slot(block, key)? { Some(self.block(id)) } else { None })
    }

    /// Runs `work`, and says whether the blocks that it made could be dropped again.
    pub fn briefly<T>(&self, work: impl FnOnce() -> T) -> (T, bool) {
        let mark = self.blocks.borrow().len();
        let before = self.oldest_grown.replace(BlockId::MAX);
        let result = work();
        let droppable = self.oldest_grown.get() as usize >= mark;
        if droppable {
            self.blocks.borrow_mut().truncate(mark);
        }
        self.oldest_grown.set(before.min(self.oldest_grown.get()));
        (result, droppable)
    }

    /// Runs `work`, which resolves what is written at `span` for `key` of `block`, unless that is already under way.
    pub fn guarded<T>(
        &self,
        (block, key): (&Rc<Block>, &str),
        span: Span,
        work: impl FnOnce() -> Result<T, Failed>,
    ) -> Result<T, Failed> {
        let is_same = |link: &Link| link.span == span && link.block.id == block.id && link.key == key;
        if let Some(start) = self.chain.borrow().iter().position(is_same) {
            return Err(self.fail(cycle(&self.chain.borrow()[start..])));
        }
        if self.chain.borrow().len() >= MAX_CHAIN {
            let message = format!("references and `extends` are chained more than {MAX_CHAIN} deep");
            return Err(self.fail(Diagnostic::new(span, message)));
        }
        if stack_position().abs_diff(self.stack_base) > MAX_STACK_BYTES {
            return Err(self.fail(Diagnostic::new(span, "references lead through too many nested lists and maps")));
        }
        self.chain.borrow_mut().push(Link { block: block.clone(), key: key.into(), span });
        let result = work();
        self.chain.borrow_mut().pop();
        result
    }

    /// Gives the next machine, role or variable an allowance of its own, unless one has run away.
    pub fn begin_entry(&self) {
        if self.values.get() <= self.allowance.get() && self.chain.borrow().is_empty() {
            self.allowance.set(MAX_COMPOSED_VALUES.min(self.values.get() + MAX_VALUES_PER_ENTRY + self.written_bytes));
        }
    }

    pub fn count(&self, values: u64, block: &Block) -> Result<(), Failed> {
        let before = self.values.replace(self.values.get() + values);
        if self.values.get() <= self.allowance.get() {
            return Ok(());
        }
        if before <= self.allowance.get() {
            let entry = block.lineage().nth(block.depth.saturating_sub(2)).unwrap_or(block);
            let limits =
                format!("an entry may expand to {MAX_VALUES_PER_ENTRY} values, and a spec to {MAX_COMPOSED_VALUES}");
            let message = format!("`{}` expands to too many values", show_path(&entry.path()));
            self.fail(Diagnostic::new(entry.key_span, message).help(limits));
        }
        Err(Failed)
    }
}

fn stack_position() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

fn cycle(links: &[Link]) -> Diagnostic {
    let names: Vec<_> = links.iter().chain(&links[..1]).map(|link| show_path(&link.block.path_to(&link.key))).collect();
    let fault = Diagnostic::unplaced(format!("these depend on each other in a circle: {}", names.join(" -> ")));
    links.iter().zip(names.windows(2)).fold(fault, |fault, (link, pair)| fault.mark(link.span, pair.join(" needs ")))
}
