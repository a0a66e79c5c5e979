//! Merges lists so that each keeps its own order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::{Diagnostic, Node, Number, Span, Tag, parse_quantity};

struct Item {
    node: Node,
    /// The items that come straight before it, each with the list that says so.
    before: Vec<(usize, Span)>,
    followers: Vec<usize>,
    waiting: usize,
}

impl Item {
    /// Numbers by size, then text by alphabet, then the rest.
    fn order(&self) -> (bool, Option<Number>, bool, Option<&str>, u64) {
        let text = self.node.text();
        let number = text.and_then(|text| parse_quantity(text).ok());
        (number.is_none(), number, text.is_none(), text, self.node.fingerprint())
    }

    fn name(&self) -> &str {
        self.node.text().unwrap_or("...")
    }
}

/// Each item once, after all that any list puts before it, and otherwise in sorted order.
pub(super) fn merge(lists: &[&Node]) -> Result<Vec<Node>, Diagnostic> {
    let items = link(lists);
    let mut waiting: Vec<_> = items.iter().map(|item| item.waiting).collect();
    let entry = |at: usize| Reverse((items[at].order(), at));
    let mut ready: BinaryHeap<_> = (0..items.len()).filter(|&at| waiting[at] == 0).map(entry).collect();
    let mut merged = Vec::new();
    while let Some(Reverse((_, at))) = ready.pop() {
        merged.push(items[at].node.clone());
        for &follower in &items[at].followers {
            waiting[follower] -= 1;
            ready.extend((waiting[follower] == 0).then(|| entry(follower)));
        }
    }
    waiting.iter().position(|&count| count > 0).map_or(Ok(merged), |stuck| Err(contradiction(&items, &waiting, stuck)))
}

fn link(lists: &[&Node]) -> Vec<Item> {
    let mut items = IndexMap::<u64, Item, FxBuildHasher>::default();
    for list in lists.iter().filter(|list| !list.is_null()) {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut previous = None;
        for node in list.items() {
            let node = Node { tag: if node.tag == Tag::Append { Tag::None } else { node.tag }, ..node.clone() };
            let entry = items.entry(node.fingerprint());
            let at = entry.index();
            entry.or_insert(Item { node, before: Vec::new(), followers: Vec::new(), waiting: 0 });
            if seen.insert(at)
                && let Some(previous) = previous.replace(at)
            {
                items[previous].followers.push(at);
                items[at].before.push((previous, list.span));
                items[at].waiting += 1;
            }
        }
    }
    items.into_values().collect()
}

/// Every stuck item has a stuck one before it, so going back from one comes round in a circle.
fn contradiction(items: &[Item], waiting: &[usize], mut at: usize) -> Diagnostic {
    let mut steps = IndexMap::<usize, (usize, Span), FxBuildHasher>::default();
    while !steps.contains_key(&at) {
        let step = *items[at].before.iter().find(|(other, _)| waiting[*other] > 0).expect("it is stuck");
        steps.insert(at, step);
        at = step.0;
    }
    let circle = steps.iter().skip_while(|&(&item, _)| item != at).take(10);
    circle.fold(Diagnostic::unplaced("these lists contradict each other's order"), |fault, (&item, &(before, span))| {
        fault.mark(span, format!("`{}` before `{}`", items[before].name(), items[item].name()))
    })
}
