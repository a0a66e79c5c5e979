//! Exact linear combinations of nodes, with fractions.

use std::ops::{Add, Mul, Neg, Sub};

use num_integer::Integer;
use plan_models::Number;
use smallvec::SmallVec;

use crate::graph::{Linear, Lit, NodeId};

/// `(terms + constant) / denominator` in lowest terms, so that equal sums are equal values.
///
/// Arithmetic that overflows gives a denominator of 0, which spreads like a NaN until the builder refuses it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Affine {
    pub terms: SmallVec<[(NodeId, i128); 1]>,
    pub constant: i128,
    pub denominator: i128,
}

impl Affine {
    fn overflowed() -> Self {
        Self { denominator: 0, ..0.into() }
    }

    pub fn is_overflowed(&self) -> bool {
        self.denominator == 0
    }

    pub fn as_constant(&self) -> Option<Number> {
        (self.terms.is_empty() && !self.is_overflowed()).then(|| Number::new_raw(self.constant, self.denominator))
    }

    pub fn total(parts: &[Self]) -> Self {
        Self::checked_total(parts).unwrap_or_else(Self::overflowed)
    }

    fn checked_total(parts: &[Self]) -> Option<Self> {
        let denominator = common_denominator(parts.iter().map(|part| part.denominator))?;
        let mut sum = Self { denominator, ..0.into() };
        for part in parts {
            let factor = if denominator == 1 { 1 } else { denominator / part.denominator };
            sum.constant = bounded(sum.constant + times(part.constant, factor)?)?;
            for &(node, coefficient) in &part.terms {
                sum.terms.push((node, times(coefficient, factor)?));
            }
        }
        sum.terms.sort_by_key(|term| term.0);
        sum.terms.dedup_by(|next, kept| (next.0 == kept.0).then(|| kept.1 = kept.1.saturating_add(next.1)).is_some());
        sum.terms.retain(|term| term.1 != 0);
        sum.terms.iter().all(|term| bounded(term.1).is_some()).then(|| sum.reduced())
    }

    fn checked_times(&self, factor: Number) -> Option<Self> {
        let scaled = |&(node, coefficient): &(NodeId, i128)| Some((node, times(coefficient, *factor.numer())?));
        let terms = self.terms.iter().filter(|_| *factor.numer() != 0).map(scaled).collect::<Option<_>>()?;
        let denominator = times(self.denominator, *factor.denom()).filter(|&it| it != 0)?;
        Some(Self { terms, constant: times(self.constant, *factor.numer())?, denominator }.reduced())
    }

    /// The greatest number that divides `also` and every coefficient; at least 1.
    pub fn divisor(&self, also: i128) -> i128 {
        let mut divisor = also.abs();
        for (_, coefficient) in &self.terms {
            if divisor == 1 {
                break;
            }
            divisor = divisor.gcd(coefficient);
        }
        divisor.max(1)
    }

    fn reduced(mut self) -> Self {
        if self.denominator > 1 {
            let divisor = self.divisor(self.denominator.gcd(&self.constant));
            self.terms.iter_mut().for_each(|term| term.1 /= divisor);
            (self.constant, self.denominator) = (self.constant / divisor, self.denominator / divisor);
        }
        self
    }
}

/// Leaves room to add without checking first.
fn bounded(number: i128) -> Option<i128> {
    (number.unsigned_abs() < 1 << 120).then_some(number)
}

fn times(a: i128, b: i128) -> Option<i128> {
    a.checked_mul(b).and_then(bounded)
}

pub fn common_denominator(denominators: impl IntoIterator<Item = i128>) -> Option<i128> {
    denominators.into_iter().try_fold(1, |common: i128, next| match next {
        0 => None,
        _ if next == common || next == 1 => Some(common),
        _ => times(common / common.gcd(&next), next),
    })
}

impl From<i64> for Affine {
    fn from(constant: i64) -> Self {
        Self { terms: SmallVec::new(), constant: constant.into(), denominator: 1 }
    }
}

impl From<Number> for Affine {
    fn from(number: Number) -> Self {
        let parts = bounded(*number.numer()).zip(bounded(*number.denom()));
        parts.map_or_else(Self::overflowed, |(constant, denominator)| Self { constant, denominator, ..0.into() })
    }
}

impl From<NodeId> for Affine {
    fn from(node: NodeId) -> Self {
        Self { terms: [(node, 1)].into(), ..0.into() }
    }
}

impl From<Lit> for Affine {
    fn from(lit: Lit) -> Self {
        match lit {
            Lit::TRUE | Lit::FALSE => i64::from(!lit.negated).into(),
            Lit { node, negated: true } => Self { terms: [(node, -1)].into(), ..1.into() },
            Lit { node, negated: false } => node.into(),
        }
    }
}

impl From<&Linear> for Affine {
    fn from(linear: &Linear) -> Self {
        Self { terms: linear.terms.iter().map(|&(node, it)| (node, it.into())).collect(), ..linear.constant.into() }
    }
}

impl<T: Into<Affine>> Add<T> for Affine {
    type Output = Self;

    fn add(self, other: T) -> Self {
        Self::total(&[self, other.into()])
    }
}

impl<T: Into<Affine>> Sub<T> for Affine {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        Self::total(&[self, other.into().neg()])
    }
}

impl Neg for Affine {
    type Output = Self;

    fn neg(mut self) -> Self {
        self.terms.iter_mut().for_each(|term| term.1 = -term.1);
        Self { constant: -self.constant, ..self }
    }
}

impl Mul<Number> for Affine {
    type Output = Self;

    fn mul(self, factor: Number) -> Self {
        if *factor.numer() == 1 && *factor.denom() == 1 {
            return self;
        }
        self.checked_times(factor).unwrap_or_else(Self::overflowed)
    }
}

impl Mul<i64> for Affine {
    type Output = Self;

    fn mul(self, factor: i64) -> Self {
        self * Number::from_integer(factor.into())
    }
}
