//! Open values as types: they intersect, and a plain value must lie in each.

use std::rc::Rc;
use std::sync::Arc;

use super::Failed;
use super::block::{Block, Strength};
use super::claim::{Claim, Claims, Shape};
use super::composer::Composer;
use crate::{Diagnostic, Entry, Node, Number, Tag, Value, parse_quantity, show_path};

impl Composer<'_> {
    /// What the domains that stand make of `value`, or of no value.
    pub fn restrict(
        &self,
        block: &Rc<Block>,
        claims: &mut Claims,
        value: Option<(Arc<Entry>, Strength)>,
    ) -> Result<Arc<Entry>, Failed> {
        claims.iter_mut().filter(|claim| claim.is(Shape::Domain)).try_for_each(|claim| self.evaluate(block, claim))?;
        let domains: Vec<_> = claims.iter().filter(|claim| claim.is(Shape::Domain)).collect();
        let last = *domains.last().ok_or(Failed)?;
        let common = self.intersect_all(block, &domains)?;
        match value {
            None => Ok(if domains.len() == 1 { last.entry.clone() } else { last.with(common) }),
            Some((default, Strength::Default)) if block.config().is_some() => {
                let pair = Node::list(common.span, [common, default.value.clone()]);
                Ok(last.with(Node { tag: Tag::Preferred, ..pair }))
            }
            Some((entry, _)) => {
                if let Some(domain) = domains.iter().find(|domain| !admits(domain.value(), &entry.value)) {
                    let path = show_path(&block.path_to(&entry.key));
                    let fault =
                        Diagnostic::new(entry.span(), format!("this value of `{path}` is not one that it may have"));
                    return Err(self.fail(fault.mark(domain.span(), "it must lie in this")));
                }
                // A reference stays one, narrowed to a single instance.
                let narrowed = || Entry::new(entry.key.clone(), entry.key_span, both(&common, &entry.value));
                Ok(if common.tag == Tag::One && block.config().is_some() { narrowed() } else { entry })
            }
        }
    }

    fn intersect_all(&self, block: &Block, domains: &[&Claim]) -> Result<Node, Failed> {
        let mut common = domains[0].value().clone();
        for (seen, domain) in domains.iter().enumerate().skip(1) {
            common = intersect(&common, domain.value()).ok_or_else(|| {
                let path = show_path(&block.path_to(&domain.entry.key));
                let fault = Diagnostic::new(domain.span(), format!("no value of `{path}` lies in all of these"));
                self.fail(domains[..seen].iter().fold(fault, |fault, other| fault.mark(other.span(), "and in this")))
            })?;
        }
        Ok(common)
    }
}

fn number(node: &Node) -> Option<Number> {
    parse_quantity(node.text()?).ok()
}

fn bounds(range: &Node) -> Option<(Number, Number)> {
    let [low, high] = range.items() else { return None };
    Some((number(low)?, number(high)?))
}

/// The sizes that a `!some` allows.
fn sizes(some: &Node) -> (Option<Number>, Option<Number>) {
    (some.get("min").and_then(number), some.get("max").and_then(number))
}

/// Whether the `of` of a `!some` lists values, where it might name instances.
fn is_values(of: &Node) -> bool {
    of.tag == Tag::None && matches!(of.value, Value::List(_))
}

/// `!one [a, b]`: an instance of all the targets.
fn both(one: &Node, other: &Node) -> Node {
    let mut targets: Vec<_> =
        one.items().iter().chain(other.items()).map(|it| Node { tag: Tag::None, ..it.clone() }).collect();
    targets.sort_by(|a, b| a.text().cmp(&b.text()));
    targets.dedup_by(|a, b| a.same_as(b));
    Node { tag: Tag::One, ..Node::list(other.span, targets) }
}

fn admits(domain: &Node, value: &Node) -> bool {
    match domain.tag {
        Tag::Range => {
            bounds(domain).zip(number(value)).is_some_and(|((low, high), n)| n.is_integer() && low <= n && n <= high)
        }
        Tag::Choose => domain.items().iter().any(|choice| choice.same_as(value)),
        Tag::Some => {
            let (size, (min, max)) = (Number::from(value.items().len() as i128), sizes(domain));
            let of = domain.get("of").filter(|of| is_values(of));
            matches!(value.value, Value::List(_))
                && min.is_none_or(|min| min <= size)
                && max.is_none_or(|max| size <= max)
                && of.is_none_or(|of| value.items().iter().all(|item| of.items().iter().any(|it| it.same_as(item))))
        }
        _ => value.text().is_some(),
    }
}

/// None if nothing lies in both.
fn intersect(one: &Node, other: &Node) -> Option<Node> {
    let keep = |list: &Node, test: &dyn Fn(&Node) -> bool| {
        let items: Arc<[_]> = list.items().iter().filter(|item| test(item)).cloned().collect();
        (!items.is_empty()).then_some(Node { value: Value::List(items), ..*list })
    };
    match (one.tag, other.tag) {
        _ if one.same_as(other) => Some(one.clone()),
        (Tag::Choose, Tag::Choose | Tag::Range) => keep(one, &|item| admits(other, item)),
        (Tag::One, Tag::One) => Some(both(one, other)),
        (Tag::Range, Tag::Choose) => intersect(other, one),
        (Tag::Range, Tag::Range) => {
            let (a, b) = (bounds(one)?, bounds(other)?);
            let (low, high) = (if a.0 >= b.0 { one } else { other }, if a.1 <= b.1 { one } else { other });
            let ends = [low.items()[0].clone(), high.items()[1].clone()];
            (a.0.max(b.0) <= a.1.min(b.1)).then(|| Node { value: Value::List(ends.into()), ..*other })
        }
        (Tag::Some, Tag::Some) => {
            let (of, other_of) = (one.entry("of")?, other.get("of")?);
            let common = match (&of.value.value, &other_of.value) {
                (_, Value::List(items)) if is_values(&of.value) && is_values(other_of) => {
                    keep(&of.value, &|item| items.iter().any(|it| it.same_as(item)))?
                }
                _ if of.value.same_as(other_of) => of.value.clone(),
                _ if is_values(&of.value) || is_values(other_of) => return None,
                _ => both(&of.value, other_of),
            };
            let limits = |key: &'static str| one.entries().iter().chain(other.entries()).filter(move |e| e.key == key);
            let min = limits("min").max_by_key(|entry| number(&entry.value));
            let max = limits("max").min_by_key(|entry| number(&entry.value));
            let entries = [Entry::new("of", of.key_span, common)].into_iter().chain(min.cloned()).chain(max.cloned());
            let some = Node { tag: Tag::Some, ..Node::map(other.span, entries) };
            (!matches!(sizes(&some), (Some(min), Some(max)) if min > max)).then_some(some)
        }
        _ => None,
    }
}
