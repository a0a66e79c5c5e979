//! Linear sums of integer variables.

use std::ops::{Add, AddAssign, Mul, Sub};

use num_integer::Integer;

use super::{Values, VarId};

#[derive(Clone, Debug, Default)]
pub struct Sum {
    pub terms: Vec<(VarId, i64)>,
    pub constant: i64,
}

impl Sum {
    pub fn value(&self, values: &Values) -> i64 {
        self.terms.iter().map(|&(var, factor)| values[var] * factor).sum::<i64>() + self.constant
    }

    /// The same sum with each variable once.
    pub fn merged(mut self) -> Self {
        self.terms.sort_unstable_by_key(|&(var, _)| var);
        self.terms.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            kept.1 += if same { next.1 } else { 0 };
            same
        });
        self.terms.retain(|&(_, factor)| factor != 0);
        self
    }

    /// The greatest number that divides every factor.
    pub fn divisor(&self) -> i64 {
        self.terms.iter().fold(0, |gcd, (_, factor)| factor.gcd(&gcd)).max(1)
    }
}

impl From<i64> for Sum {
    fn from(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl From<VarId> for Sum {
    fn from(var: VarId) -> Self {
        Self { terms: vec![(var, 1)], constant: 0 }
    }
}

impl From<&Sum> for Sum {
    fn from(sum: &Sum) -> Self {
        sum.clone()
    }
}

impl<T: Into<Sum>> AddAssign<T> for Sum {
    fn add_assign(&mut self, other: T) {
        let other = other.into();
        self.terms.extend(other.terms);
        self.constant += other.constant;
    }
}

impl<T: Into<Sum>> Add<T> for Sum {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        self += other;
        self
    }
}

impl<T: Into<Sum>> Sub<T> for Sum {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.add(other.into().mul(-1))
    }
}

impl Mul<i64> for Sum {
    type Output = Self;

    fn mul(mut self, scale: i64) -> Self {
        self.terms.iter_mut().for_each(|(_, factor)| *factor *= scale);
        self.constant *= scale;
        self
    }
}

impl<T: Into<Sum>> std::iter::Sum<T> for Sum {
    fn sum<I: Iterator<Item = T>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
