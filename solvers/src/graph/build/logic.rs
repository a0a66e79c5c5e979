//! Comparisons, and the connectives.

use super::{Affine, Builder};
use crate::graph::{Lit, Nearness, Node};

/// A conjunction of up to this many is merged into one that contains it.
const FLATTENED: usize = 8;

impl Builder<'_> {
    /// The literal that `sum` is, if it is plainly one.
    pub fn as_lit(&self, sum: &Affine) -> Option<Lit> {
        match (sum.terms.as_slice(), sum.constant, sum.denominator) {
            ([], 0 | 1, 1) => Some(Lit::constant(sum.constant == 1)),
            (&[(node, 1)], 0, 1) | (&[(node, -1)], 1, 1) if self.ranges[node] == (0, 1) => {
                Some(Lit { node, negated: sum.constant == 1 })
            }
            _ => None,
        }
    }

    pub fn at_least_zero(&mut self, sum: &Affine) -> Lit {
        self.overflowed |= sum.is_overflowed();
        let divisor = sum.divisor(0);
        let terms = sum.terms.iter().map(|&(node, coefficient)| (node, coefficient / divisor)).collect();
        let sum = Affine { terms, constant: sum.constant.div_euclid(divisor), denominator: 1 };
        match (self.scaled_range(&sum), sum.terms.as_slice()) {
            ((0.., _), _) => Lit::TRUE,
            ((_, ..0), _) => Lit::FALSE,
            // A test and its opposite are one node.
            (_, [(_, ..0), ..]) => !self.at_least_zero(&(-sum - 1)),
            (_, &[(node, _)]) if self.ranges[node] == (0, 1) => node.into(),
            (_, &[(node, _)]) if matches!(self.node(node), Node::Max(_)) => {
                let constant = Affine { terms: Default::default(), ..sum };
                let parts = self.node(node).children().into_iter().map(|part| self.opened(part) + constant.clone());
                let parts: Vec<_> = parts.collect::<Vec<_>>().iter().map(|part| self.at_least_zero(part)).collect();
                self.any(parts)
            }
            _ => {
                let linear = self.whole(&sum);
                self.intern(Node::AtLeastZero(linear), (0, 1)).into()
            }
        }
    }

    pub fn above_zero(&mut self, sum: &Affine) -> Lit {
        !self.at_least_zero(&-sum.clone())
    }

    pub fn zero(&mut self, sum: &Affine, nearness: Nearness) -> Lit {
        let (sum, _) = self.factor(sum);
        match self.scaled_range(&sum) {
            (1.., _) | (_, ..0) => Lit::FALSE,
            (0, _) if nearness == Nearness::Counts || self.as_lit(&sum).is_some() => !self.above_zero(&sum),
            (_, 0) if nearness == Nearness::Counts || self.as_lit(&-sum.clone()).is_some() => self.at_least_zero(&sum),
            _ if sum.divisor(0) > 1 => Lit::FALSE,
            _ => {
                let linear = self.whole(&if sum.terms[0].1 < 0 { -sum } else { sum });
                self.intern(Node::Zero(linear, nearness), (0, 1)).into()
            }
        }
    }

    pub fn all(&mut self, lits: impl IntoIterator<Item = Lit>) -> Lit {
        let mut parts = Vec::new();
        for lit in lits.into_iter().filter(|&lit| lit != Lit::TRUE) {
            match self.node(lit.node) {
                _ if lit == Lit::FALSE => return Lit::FALSE,
                Node::All(inner) if !lit.negated && inner.len() <= FLATTENED => parts.extend_from_slice(inner),
                _ => parts.push(lit),
            }
        }
        parts.sort_unstable();
        parts.dedup();
        match parts[..] {
            [] => Lit::TRUE,
            [only] => only,
            _ if parts.windows(2).any(|pair| pair[0] == !pair[1]) => Lit::FALSE,
            _ => self.intern(Node::All(parts.into()), (0, 1)).into(),
        }
    }

    pub fn any(&mut self, lits: impl IntoIterator<Item = Lit>) -> Lit {
        !self.all(lits.into_iter().map(|lit| !lit))
    }

    pub fn both(&mut self, a: Lit, b: Lit) -> Lit {
        match (a, b) {
            (Lit::TRUE, other) | (other, Lit::TRUE) => other,
            _ => self.all([a, b]),
        }
    }

    pub fn implies(&mut self, condition: Lit, consequence: Lit) -> Lit {
        !self.both(condition, !consequence)
    }
}
