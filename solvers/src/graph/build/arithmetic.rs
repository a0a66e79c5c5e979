//! The operations that are not linear.

use plan_models::Number;

use super::{Affine, Builder};
use crate::graph::{Lit, Node, NodeId, quotient};

impl Builder<'_> {
    /// The terms of `node` if it is a sum, and otherwise itself.
    pub(super) fn opened(&self, node: NodeId) -> Affine {
        match self.node(node) {
            Node::Sum(linear) => linear.into(),
            _ => node.into(),
        }
    }

    /// `max(0, sum)`.
    pub fn positive(&mut self, sum: &Affine) -> Affine {
        let (whole, scale) = self.factor(sum);
        match self.scaled_range(&whole) {
            (0.., _) => sum.clone(),
            (_, ..=0) => 0.into(),
            (_, most) => {
                let linear = self.whole(&whole);
                self.add(Node::Positive(linear), (0, most)) * scale
            }
        }
    }

    pub fn abs(&mut self, sum: &Affine) -> Affine {
        self.positive(sum) + self.positive(&-sum.clone())
    }

    /// There must be at least one of `parts`.
    pub fn max(&mut self, parts: Vec<Affine>) -> Affine {
        let ranges: Vec<_> = parts.iter().map(|part| self.range(part)).collect();
        let floor = (0..parts.len()).max_by_key(|&at| ranges[at]).expect("there is a part");
        let rivals = parts.into_iter().enumerate().filter(|(at, _)| *at == floor || ranges[*at].1 > ranges[floor].0);
        match &Vec::from_iter(rivals.map(|it| it.1))[..] {
            [only] => only.clone(),
            [fixed, other] | [other, fixed] if fixed.terms.is_empty() => {
                self.positive(&(other.clone() - fixed.clone())) + fixed.clone()
            }
            rivals => {
                let (mut nodes, unit) = self.in_one_unit(rivals);
                nodes.sort_unstable();
                nodes.dedup();
                let ranges = nodes.iter().map(|&node| self.range_of(node));
                let range = ranges.fold((i128::MIN, i128::MIN), |all, it| (all.0.max(it.0), all.1.max(it.1)));
                self.add(Node::Max(nodes.into()), range) * unit
            }
        }
    }

    pub fn product(&mut self, a: &Affine, b: &Affine) -> Affine {
        match (a.as_constant(), b.as_constant()) {
            (Some(factor), _) => return b.clone() * factor,
            (_, Some(factor)) => return a.clone() * factor,
            _ => {}
        }
        let ((a, a_scale), (b, b_scale)) = (self.signed_factor(a), self.signed_factor(b));
        let whole = match self.as_lit(&a).zip(self.as_lit(&b)) {
            Some((a, b)) => self.both(a, b).into(),
            None => {
                let (a, b) = (self.single(&a), self.single(&b));
                let ((a_low, a_high), (b_low, b_high)) = (self.range_of(a), self.range_of(b));
                let (least, most) = hull([a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high]);
                self.add(Node::Product(a.min(b), a.max(b)), (if a == b { least.max(0) } else { least }, most))
            }
        };
        whole * a_scale * b_scale
    }

    /// As [`Self::factor`], with the sign in the scale where that leaves something that is never negative.
    fn signed_factor(&mut self, sum: &Affine) -> (Affine, Number) {
        let (whole, scale) = self.factor(sum);
        if self.scaled_range(&whole).1 <= 0 { (-whole, -scale) } else { (whole, scale) }
    }

    /// `a // b`, and 0 where `b` is.
    pub fn quotient(&mut self, a: &Affine, b: &Affine) -> Affine {
        let (nodes, _) = self.in_one_unit(&[a.clone(), b.clone()]);
        let ((a_low, a_high), (b_low, b_high)) = (self.ranges[nodes[0]], self.ranges[nodes[1]]);
        if (b_low, b_high) == (1, 1) {
            return self.opened(nodes[0]);
        }
        let divisors = [b_low, b_high, -1, 0, 1].into_iter().filter(|it| (b_low..=b_high).contains(it));
        let range = hull(divisors.flat_map(|divisor| [a_low, a_high].map(|it| quotient(it, divisor).into())));
        self.add(Node::Quotient(nodes[0], nodes[1]), range)
    }

    /// The one of `options` that `index` picks.
    pub fn element(&mut self, index: NodeId, options: &[Affine]) -> Affine {
        if let Some(constants) = options.iter().map(Affine::as_constant).collect::<Option<Vec<_>>>() {
            let (entries, unit) = self.integers(&constants);
            let list = self.list(entries);
            return self.lookup(index, list) * unit;
        }
        if let ([otherwise, then], (0, 1)) = (options, self.ranges[index])
            && (otherwise.terms.is_empty() || then.terms.is_empty() || otherwise.terms == then.terms)
        {
            let (picked, base, other) = match then.terms.is_empty() {
                true => (!Lit::from(index), then, otherwise),
                false => (Lit::from(index), otherwise, then),
            };
            return self.product(&picked.into(), &(other.clone() - base.clone())) + base.clone();
        }
        let (nodes, unit) = self.in_one_unit(options);
        let range = hull(nodes.iter().flat_map(|&node| <[i128; 2]>::from(self.range_of(node))));
        self.add(Node::Element(index, nodes.into()), range) * unit
    }

    /// How many different values those of `items` have whose literal holds.
    pub fn variety(&mut self, items: Vec<(Lit, Affine)>) -> Affine {
        let (lits, keys): (Vec<_>, Vec<_>) = items.into_iter().filter(|item| item.0 != Lit::FALSE).unzip();
        let mut items: Vec<_> = lits.into_iter().zip(self.in_one_unit(&keys).0).collect();
        items.sort_unstable();
        items.dedup();
        let (low, high) = hull(items.iter().flat_map(|item| <[i128; 2]>::from(self.range_of(item.1))));
        let range = (items.iter().any(|item| item.0 == Lit::TRUE).into(), (high - low + 1).min(items.len() as i128));
        self.add(Node::Variety(items.into()), range)
    }
}

fn hull(values: impl IntoIterator<Item = i128>) -> (i128, i128) {
    values
        .into_iter()
        .fold(None, |hull, it| Some(hull.map_or((it, it), |(low, high)| (it.min(low), it.max(high)))))
        .unwrap_or((0, 0))
}
