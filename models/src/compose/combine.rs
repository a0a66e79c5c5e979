//! `!add`, `!max`, `!min` and `!append`: values that several authors make together.

use std::rc::Rc;
use std::sync::Arc;

use num_traits::CheckedAdd;

use super::block::Block;
use super::claim::{Claims, Shape};
use super::composer::Composer;
use super::{Failed, append};
use crate::quantity::{is_slip, parse_with_notation};
use crate::{Diagnostic, Entry, Node, Notation, Number, Tag, Value, show_path};

impl Composer<'_> {
    /// Combines the parts that stand, and the plain value at position `base` if there is one.
    pub fn combine(&self, block: &Rc<Block>, claims: &mut Claims, base: Option<usize>) -> Result<Arc<Entry>, Failed> {
        claims.iter_mut().filter(|claim| claim.is(Shape::Part)).try_for_each(|claim| self.evaluate(block, claim))?;
        // A line counts once, by however many ways it arrives; a table's template, once for each row.
        let mut seen = rustc_hash::FxHashSet::default();
        let row = |claim: &super::claim::Claim| claim.layer.document.row.as_ref().map(|(_, row)| *row);
        let parts =
            claims.iter().filter(|c| c.is(Shape::Part) && seen.insert((c.span(), row(c), c.value().fingerprint())));
        let parts: Vec<_> = parts.collect();
        let last = *parts.last().ok_or(Failed)?;
        let tag = last.value().tag;
        if let Some(other) = parts.iter().find(|part| part.value().tag != tag) {
            let path = show_path(&block.path_to(&last.entry.key));
            let message = format!("`{path}` mixes {} and {}", tag.name(), other.value().tag.name());
            return Err(self.fail(Diagnostic::new(last.span(), message).mark(other.span(), "the other kind")));
        }
        let nodes: Vec<_> = base.map(|at| &claims[at]).into_iter().chain(parts).map(|claim| claim.value()).collect();
        let value = match tag {
            Tag::Append => append::merge(&nodes).map(|items| Value::List(items.into())),
            _ => arithmetic(tag, &nodes),
        };
        Ok(last.with(Node::new(last.value().span, value.map_err(|fault| self.fail(fault))?)))
    }
}

fn arithmetic(tag: Tag, nodes: &[&Node]) -> Result<Value, Diagnostic> {
    let read = |node: &&Node| match node.text().map(parse_with_notation) {
        Some(Ok(quantity)) => Ok(quantity),
        Some(Err(error)) => Err(Diagnostic::new(node.span, format!("{} needs a quantity here: {error}", tag.name()))),
        None => Err(Diagnostic::new(node.span, format!("{} needs a quantity here", tag.name()))),
    };
    let quantities: Vec<_> = nodes.iter().map(read).collect::<Result<_, _>>()?;
    let notation = quantities.iter().map(|&(_, notation)| notation).max().unwrap_or_default();
    if let Some(at) = quantities.iter().position(|&(number, own)| notation >= Notation::Decimal && is_slip(number, own))
    {
        return Err(Diagnostic::new(
            nodes[at].span,
            "this needs a unit such as Mi, as what it is combined with has one",
        ));
    }
    let mut numbers = quantities.into_iter().map(|(number, _)| number);
    let result = match tag {
        Tag::Max => numbers.max(),
        Tag::Min => numbers.min(),
        _ => numbers
            .try_fold(Number::ZERO, |sum, next| sum.checked_add(&next).filter(|sum| sum.numer().abs() < 1 << 110)),
    };
    let result = result.ok_or_else(|| Diagnostic::new(nodes[0].span, "this sum has too many digits"))?;
    Ok(Value::Plain(notation.exact(result).into()))
}
