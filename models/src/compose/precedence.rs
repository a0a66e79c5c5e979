//! Whose value counts in a tie.

use std::rc::Rc;

use super::block::Layer;
use crate::diagnostic::Report;
use crate::{Text, Value};

/// What a block says itself counts first, then what the blocks that it extends agree on, then the block around it.
pub(super) struct Precedence {
    /// Each author before the next.
    pairs: Vec<(Text, Text)>,
    inherited: Vec<Rc<Precedence>>,
    outer: Option<Rc<Precedence>>,
}

impl Precedence {
    pub fn of(
        own: &[Layer],
        mut inherited: Vec<Rc<Self>>,
        outer: Option<Rc<Self>>,
        report: &mut Report,
    ) -> Option<Rc<Self>> {
        // What holds around this block anyway must not outvote a nearer ruling.
        let around = || std::iter::successors(outer.as_ref(), |precedence| precedence.outer.as_ref());
        inherited.retain(|precedence| !around().any(|other| Rc::ptr_eq(precedence, other)));
        inherited.dedup_by(|one, other| Rc::ptr_eq(one, other));
        if inherited.is_empty() && own.iter().all(|layer| layer.precedence().is_none()) {
            return outer;
        }
        let mut precedence = Self { pairs: Vec::new(), inherited, outer };
        for lists in own.iter().filter_map(Layer::precedence) {
            let is_nested = lists.items().iter().any(|item| matches!(item.value, Value::List(_)));
            for list in if is_nested { lists.items() } else { std::slice::from_ref(lists) } {
                let names: Vec<_> =
                    list.items().iter().filter_map(|name| report.text(name, "an author's name")).collect();
                for pair in names.windows(2) {
                    match pair[0] == pair[1] || precedence.leads(pair[1], pair[0]) {
                        true => report.error(
                            list.span,
                            format!("`precedence` puts {} both before and after {}", pair[0], pair[1]),
                        ),
                        false => precedence.pairs.push((pair[0].into(), pair[1].into())),
                    }
                }
            }
        }
        Some(Rc::new(precedence))
    }

    pub fn prefers(&self, one: &str, other: &str) -> bool {
        self.ruling(one, other, &mut Vec::new()) == (true, false)
    }

    /// Whether something speaks for `one`, and for `other`. `asked` keeps a diamond from being walked twice.
    fn ruling(&self, one: &str, other: &str, asked: &mut Vec<(*const Self, (bool, bool))>) -> (bool, bool) {
        if let Some(&(_, ruling)) = asked.iter().find(|(known, _)| std::ptr::eq(*known, self)) {
            return ruling;
        }
        let mut ruling = (self.leads(one, other), self.leads(other, one));
        for sources in [&self.inherited[..], self.outer.as_slice()] {
            if ruling == (false, false) {
                let rulings = sources.iter().map(|source| source.ruling(one, other, asked));
                ruling = rulings.fold(ruling, |all, next| (all.0 || next.0, all.1 || next.1));
            }
        }
        asked.push((self, ruling));
        ruling
    }

    /// Whether this block's own lists put `first` before `last`, directly or through others.
    fn leads(&self, first: &str, last: &str) -> bool {
        let mut reached = vec![first];
        for next in 0.. {
            let Some(&author) = reached.get(next) else { break };
            for (_, after) in self.pairs.iter().filter(|(before, _)| before == author) {
                if !reached.contains(&after.as_str()) {
                    reached.push(after);
                }
            }
        }
        reached[1..].contains(&last)
    }
}
