//! Evaluates `${...}`: finds each name where the reference was written, and reads it where that block now is.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use super::Failed;
use super::block::{Block, Layer, Slot};
use super::composer::Composer;
use super::convert::{scalar_node, static_path};
use super::layout::{has_reference, inert_size, is_command};
use super::template::{Part, Template};
use crate::expression::{self, Environment, Expression, Fault, Handle, spell};
use crate::limits::{MAX_DEPTH, MAX_TEXT_BYTES};
use crate::{Diagnostic, Entry, Node, Span, Tag, Text, Value, nearest, show_path};

/// The handle of `row`, which is no block.
pub(super) const ROW: Handle = Handle::Block(u32::MAX);

/// A written map's block where it was written, and the one that it is part of now.
pub(super) type Binding = (Rc<Block>, Rc<Block>);

/// The place of a value that is being evaluated: `key` of `block`, written in `layer`.
pub(super) struct Site<'a> {
    pub composer: &'a Composer<'a>,
    pub block: &'a Rc<Block>,
    pub layer: &'a Layer,
    pub key: &'a str,
    scopes: OnceCell<Result<Vec<Binding>, Failed>>,
    /// What the evaluator's fault really is, where that is not for it to word.
    cause: Cell<Option<Cause>>,
    /// The cells that the present value has read, and whether each is blank.
    cells: RefCell<Vec<(Span, bool)>>,
    /// The values that have been read, if anyone wants to know.
    pub trace: Option<RefCell<Vec<(String, Span)>>>,
}

#[derive(Clone, Copy)]
enum Cause {
    Reported,
    /// An abstract block reads what only its extenders will give.
    Incomplete,
}

impl<'a> Site<'a> {
    pub fn new(composer: &'a Composer, block: &'a Rc<Block>, layer: &'a Layer, key: &'a str) -> Self {
        Self {
            composer,
            block,
            layer,
            key,
            scopes: OnceCell::new(),
            cause: Cell::new(None),
            cells: RefCell::default(),
            trace: None,
        }
    }

    /// The maps around the value, innermost first.
    pub fn scopes(&self) -> Result<&[Binding], Failed> {
        let bind = || {
            let chain: Vec<_> = std::iter::successors(Some(&self.layer.scope), |scope| scope.outer.as_ref()).collect();
            let mut bindings: Vec<Binding> = Vec::with_capacity(chain.len());
            for scope in chain.into_iter().rev() {
                let bound = self.composer.block(scope.bound);
                let home = match (bindings.last(), &scope.key) {
                    (Some((outer, _)), Some(key)) => self.composer.child(outer, key)?,
                    _ => None,
                };
                bindings.push((home.unwrap_or_else(|| bound.clone()), bound));
            }
            bindings.reverse();
            Ok(bindings)
        };
        self.scopes.get_or_init(bind).as_deref().map_err(|_| Failed)
    }

    /// Whether the `nth` scope has `name`. The key that is being defined does not count.
    pub fn sees(&self, nth: usize, home: &Block, name: &str) -> bool {
        home.keys().contains_key(name) && (nth > 0 || name != self.key)
    }

    /// The block that gives `name` its value.
    pub fn holder(&self, name: &str) -> Result<Option<&Rc<Block>>, Failed> {
        let mut scopes = self.scopes()?.iter().enumerate();
        Ok(scopes.find(|(nth, (home, _))| self.sees(*nth, home, name)).map(|(_, (_, bound))| bound))
    }

    pub fn is_row(&self, name: &str) -> bool {
        name == "row" && self.layer.document.row.is_some()
    }

    /// A blank cell that the last value read.
    pub fn blank(&self) -> Option<Span> {
        self.cells.borrow().iter().find(|(_, is_blank)| *is_blank).map(|&(span, _)| span)
    }

    /// `node` with its references resolved and without `!default` or `!final`; none if a blank cell leaves it out.
    pub fn evaluate(&self, node: &Node) -> Result<Option<Node>, Failed> {
        let tag = if matches!(node.tag, Tag::Default | Tag::Final) { Tag::None } else { node.tag };
        let size = inert_size(node);
        self.composer.count(size.unwrap_or(1), self.block)?;
        let value = match &node.value {
            _ if size.is_some() || self.layer.evaluated => Some(Node { tag, ..node.clone() }),
            Value::List(items) => {
                let items = items.iter().map(|item| self.item(item)).collect::<Result<Option<Vec<_>>, _>>()?;
                items.map(|items| Node::list(node.span, items))
            }
            Value::Map(_) => {
                let block = self.composer.reserve(Some(self.block), self.key.into(), node.span);
                let layer = self.layer.inner(node, None, block.id);
                Some(self.composer.emit(&self.composer.complete(block, vec![layer])?)?)
            }
            _ if !has_reference(node) || is_command(&self.block.path_to(self.key)) => {
                Some(Node { tag, ..node.clone() })
            }
            Value::Plain(text) | Value::Quoted(text) => self.interpolate(&*self.template(text, node.span)?, node)?,
        };
        Ok(value.map(|value| if tag == Tag::None { value } else { Node { tag, ..value } }))
    }

    fn item(&self, item: &Node) -> Result<Option<Node>, Failed> {
        if matches!(item.tag, Tag::Remove | Tag::Required | Tag::Add | Tag::Max | Tag::Min | Tag::Append) {
            let message = format!("{} belongs on the value of a key, not on an item of a list", item.tag.name());
            return Err(self.composer.fail(Diagnostic::new(item.span, message)));
        }
        self.evaluate(item)
    }

    fn template(&self, text: &str, span: Span) -> Result<Rc<Template>, Failed> {
        let parse = || Template::parse(text, span).map(Rc::new).map_err(|fault| self.report(&fault, span));
        self.composer.templates.borrow_mut().entry(span).or_insert_with(parse).clone()
    }

    fn interpolate(&self, template: &Template, node: &Node) -> Result<Option<Node>, Failed> {
        self.cells.borrow_mut().clear();
        let result = self.late(template, node.span).transpose().unwrap_or_else(|| match template.lone() {
            Some(expression) => self.lone(expression, node.span),
            None => self.spell_out(template).map(|text| Node::new(node.span, Value::Quoted(text.into()))),
        });
        let too_deep = || Fault::new(format!("this value is nested more than {MAX_DEPTH} deep"));
        let result = result.and_then(|value| if value.depth() > MAX_DEPTH { Err(too_deep()) } else { Ok(value) });
        match (result, self.cause.take()) {
            (_, Some(Cause::Reported)) => Err(Failed),
            (_, Some(Cause::Incomplete)) => Ok(Some(Node { tag: Tag::None, ..node.clone() })),
            (Ok(value), _) if !value.is_null() || self.blank().is_none() => Ok(Some(self.placed(value))),
            _ if self.blank().is_some() => Ok(None),
            (result, _) => result.map(Some).map_err(|fault| self.report(&fault, node.span)),
        }
    }

    /// A value that comes from a table is found there, since that is what a person would edit.
    fn placed(&self, value: Node) -> Node {
        Node { span: self.cell_span().unwrap_or(value.span), ..value }
    }

    fn cell_span(&self) -> Option<Span> {
        let (table, row) = self.layer.document.row.as_ref()?;
        let cells = self.cells.borrow();
        let (first, _) = *cells.first()?;
        Some(if cells.iter().all(|&(span, _)| span == first) { first } else { table.rows[*row].span })
    }

    fn report(&self, fault: &Fault, span: Span) -> Failed {
        let mut diagnostic = fault.diagnostic(self.composer.sources);
        let place = diagnostic.marks.pop().map_or(span, |mark| mark.span);
        let diagnostic = match self.cell_span() {
            Some(cell) => diagnostic.mark(cell, "").mark(place, "it is read here"),
            None => diagnostic.mark(place, ""),
        };
        self.composer.fail(diagnostic)
    }

    fn spell_out(&self, template: &Template) -> Result<String, Fault> {
        let mut text = String::new();
        for part in &template.0 {
            match part {
                Part::Text(literal) => text.push_str(literal),
                Part::Reference(expression) => text.push_str(&spell(self, &expression.evaluate(self)?)?),
            }
            if text.len() > MAX_TEXT_BYTES {
                return Err(Fault::new(format!("this text grows past {} MiB", MAX_TEXT_BYTES >> 20)));
            }
        }
        self.quiet(self.composer.count(text.len() as u64 / 16, self.block)).map(|()| text)
    }

    /// A plain path keeps its value just as it was written, open or not.
    fn lone(&self, expression: &Expression, span: Span) -> Result<Node, Fault> {
        if let Some(path) = static_path(&expression.root).filter(|path| !self.is_row(path[0].0))
            && let Some(holder) = self.quiet(self.holder(path[0].0))?
            && let keys = Vec::from_iter(path.iter().map(|&(key, _)| key))
            && let (block, [key]) = self.quiet(self.composer.descend(holder, &keys))?
        {
            return Ok(Node { span, ..self.entry(&block, key)?.value.clone() });
        }
        self.node(&expression.evaluate(self)?, span)
    }

    fn node(&self, value: &expression::Value, span: Span) -> Result<Node, Fault> {
        use expression::Value::{Handle as Opaque, List, Map, Set};
        self.quiet(self.composer.count(1, self.block))?;
        let entry = |key: &str, value: &expression::Value| Ok(Entry::new(key, span, self.node(value, span)?));
        match value {
            List(items) | Set(items) => {
                Ok(Node::list(span, items.iter().map(|it| self.node(it, span)).collect::<Result<Vec<_>, _>>()?))
            }
            Map(map) => {
                Ok(Node::map(span, map.iter().map(|(key, it)| entry(key, it)).collect::<Result<Vec<_>, Fault>>()?))
            }
            Opaque(ROW) => {
                let entries = self.keys(ROW)?.into_iter().map(|key| entry(&key, &self.field(ROW, &key)?));
                Ok(Node::map(span, entries.collect::<Result<Vec<_>, Fault>>()?))
            }
            Opaque(Handle::Block(id)) => {
                Ok(Node { span, ..self.quiet(self.composer.emit(&self.composer.block(*id)))? })
            }
            _ => {
                scalar_node(value, span).ok_or_else(|| Fault::new(format!("{} is not a value to store", value.kind())))
            }
        }
    }

    /// Passes a failure that has been reported through the evaluator.
    pub fn quiet<T>(&self, result: Result<T, Failed>) -> Result<T, Fault> {
        result.map_err(|Failed| self.stop(Cause::Reported))
    }

    fn stop(&self, cause: Cause) -> Fault {
        self.cause.set(Some(cause));
        Fault::new("")
    }

    /// The value under `key`, which is not a block.
    fn entry(&self, block: &Rc<Block>, key: &str) -> Result<std::sync::Arc<Entry>, Fault> {
        let Slot::Value(entry) = self.quiet(self.composer.slot(block, key))? else {
            let others = block.keys().keys().map(Text::as_str).filter(|&other| other != key);
            let fault = Fault::new(format!("there is no `{}`", show_path(&block.path_to(key))));
            return Err(fault.with_help(nearest(key, others).map(|key| format!("did you mean `{key}`?"))));
        };
        if entry.value.tag == Tag::Required {
            if self.block.is_abstract() {
                return Err(self.stop(Cause::Incomplete));
            }
            return self.quiet(Err(self.composer.missing(block, &entry)));
        }
        if let Some(trace) = &self.trace {
            trace.borrow_mut().push((show_path(&block.path_to(key)), entry.span()));
        }
        self.quiet(self.composer.count(entry.value.size(), self.block)).map(|()| entry)
    }

    fn cell(&self, column: &str) -> Result<expression::Value, Fault> {
        let cell = self.layer.document.row.as_ref().and_then(|(table, row)| table.cell(*row, column));
        let (text, span) = cell.ok_or_else(|| Fault::new(format!("the table has no column `{column}`")))?;
        self.cells.borrow_mut().push((span, text.is_empty()));
        Ok(if text.is_empty() { expression::Value::Null } else { text.into() })
    }

    fn member(&self, block: &Rc<Block>, key: &str) -> Result<expression::Value, Fault> {
        if let Some(child) = self.quiet(self.composer.child(block, key))? {
            return Ok(Handle::Block(child.id).into());
        }
        let entry = self.entry(block, key)?;
        if entry.value.is_unsettled() {
            let fault =
                Fault::new(format!("`{}` has no value until the plan is solved", show_path(&block.path_to(key))));
            return Err(fault.with_help("only a reference in `config` may read it".to_string()));
        }
        Ok((&entry.value).into())
    }
}

impl Environment for Site<'_> {
    fn name(&self, name: &str) -> Result<expression::Value, Fault> {
        if self.is_row(name) {
            return Ok(ROW.into());
        }
        if let Some(holder) = self.quiet(self.holder(name))? {
            return self.member(holder, name);
        }
        let visible = self.quiet(self.scopes())?.iter().flat_map(|(home, _)| home.keys().keys()).map(Text::as_str);
        let help = match nearest(name, visible.filter(|&key| key != name)) {
            _ if super::late::is_plan_name(name) => "only a reference in `config` may read the solved plan".into(),
            Some(key) => format!("did you mean `{key}`?"),
            None => format!(
                "declare it as `{name}: !required` to have it given elsewhere, or write `$${{` for the text `${{`"
            ),
        };
        Err(Fault::new(format!("unknown name `{name}`")).with_help(help))
    }

    fn field(&self, handle: Handle, key: &str) -> Result<expression::Value, Fault> {
        match handle {
            Handle::Block(id) if handle != ROW => self.member(&self.composer.block(id), key),
            _ => self.cell(key),
        }
    }

    fn keys(&self, handle: Handle) -> Result<Vec<expression::Text>, Fault> {
        match (handle, &self.layer.document.row) {
            (ROW, Some((table, _))) => Ok(table.header.names().map(Into::into).collect()),
            (Handle::Block(id), _) => {
                let block = self.composer.block(id);
                let is_present = |key: &&Text| !self.composer.is_absent(&block, key);
                Ok(block.keys().keys().filter(is_present).map(|key| key.as_str().into()).collect())
            }
            _ => Ok(Vec::new()),
        }
    }
}
