//! Operations that are not linear, as variables and rows.

use super::needs::Need;
use super::{Program, Sum};

/// The most that a product may be, so that its rows cannot overflow.
const LARGEST_PRODUCT: i128 = 1 << 61;

fn not(flag: &Sum) -> Sum {
    Sum::from(1) - flag
}

impl Program {
    /// 1 if `sum` is 0 or more, else 0.
    pub(super) fn at_least_zero(&mut self, sum: Sum, need: Need) -> Sum {
        if matches!(self.range(&sum), (0.., _) | (_, ..0) | (-1, 0)) {
            return self.is_positive(&(sum + 1));
        }
        let flag = self.variable(0, 1);
        if need.not_too_low {
            self.at_most_zero_if(sum.clone() + 1, &not(&flag));
        }
        if need.not_too_high {
            self.at_most_zero_if(sum * -1, &flag);
        }
        flag
    }

    /// 1 if `sum` is 0, else 0.
    pub(super) fn is_zero(&mut self, sum: Sum, need: Need) -> Sum {
        let sides = [self.at_least_zero(sum.clone(), need), self.at_least_zero(sum * -1, need)];
        if need == Need::EXACT { sides.into_iter().sum::<Sum>() - 1 } else { self.all(&sides, need) }
    }

    /// 1 if all of the 0/1 `flags` are, else 0.
    pub(super) fn all(&mut self, flags: &[Sum], need: Need) -> Sum {
        let open: Vec<_> = flags.iter().filter(|flag| self.range(flag).0 < 1).collect();
        match open[..] {
            _ if open.iter().any(|flag| self.range(flag).1 < 1) => return 0.into(),
            [] => return 1.into(),
            [only] => return only.clone(),
            _ => {}
        }
        let all = self.variable(0, 1);
        if need.not_too_high {
            open.iter().for_each(|&flag| self.at_most(&all, flag));
        }
        if need.not_too_low {
            self.at_most(not(&all), open.into_iter().map(not).sum::<Sum>());
        }
        all
    }

    /// The one of `options` whose flag is 1; exactly one is.
    pub(super) fn picked(&mut self, options: &[(Sum, Sum)], need: Need) -> Sum {
        let ranges: Vec<_> = options.iter().map(|option| self.range(&option.1)).collect();
        let end = |end: fn(&(i64, i64)) -> i64| {
            options.iter().zip(&ranges).map(|(it, range)| it.0.clone() * end(range)).sum::<Sum>()
        };
        let (least, most) = (end(|range| range.0), end(|range| range.1));
        if ranges.iter().all(|range| range.0 == range.1) {
            return least;
        }
        let picked = self
            .variable(ranges.iter().map(|it| it.0).min().unwrap_or(0), ranges.iter().map(|it| it.1).max().unwrap_or(0));
        self.at_most(least, &picked);
        self.at_most(&picked, most);
        for (flag, option) in options {
            if need.not_too_low {
                self.at_most_zero_if(option.clone() - &picked, flag);
            }
            if need.not_too_high {
                self.at_most_zero_if(picked.clone() - option, flag);
            }
        }
        picked
    }

    /// A flag for each value from `least` to `most`, of which `sum` is one.
    pub(super) fn flags_of(&mut self, sum: &Sum, (least, most): (i64, i64)) -> Vec<(i64, Sum)> {
        if most == least + 1 && self.range(sum) == (least, most) {
            return vec![(least, Sum::from(most) - sum), (most, sum.clone() - least)];
        }
        let flags: Vec<_> = (least..=most).map(|value| (value, self.variable(0, 1))).collect();
        self.equal(flags.iter().map(|it| &it.1).sum::<Sum>(), 1);
        self.equal(flags.iter().map(|(value, flag)| flag.clone() * (value - least)).sum::<Sum>() + least, sum);
        flags
    }

    /// `a * b`, by long multiplication with the binary digits of the narrower. None if it is too large.
    pub(super) fn product(&mut self, a: &Sum, b: &Sum, need: Need) -> Option<Sum> {
        let ((least, most), other) = (self.range(a), self.range(b));
        let width = |range: (i64, i64)| i128::from(range.1) - i128::from(range.0);
        if width((least, most)) > width(other) {
            return self.product(b, a, need);
        }
        let reach = |range: (i64, i64)| i128::from(range.0.abs().max(range.1.abs()));
        if (reach((least, most)) + 2 * width((least, most))).saturating_mul(reach(other)) > LARGEST_PRODUCT {
            return None;
        }
        let digits = match most - least {
            1 => vec![(1, a.clone() - least)],
            span => (0..i64::BITS - span.leading_zeros()).map(|place| (1 << place, self.variable(0, 1))).collect(),
        };
        self.equal(digits.iter().map(|(weight, digit)| digit.clone() * *weight).sum::<Sum>() + least, a);
        let mut part =
            |(weight, digit): (i64, Sum)| self.picked(&[(not(&digit), 0.into()), (digit, b.clone())], need) * weight;
        Some(digits.into_iter().map(&mut part).sum::<Sum>() + b.clone() * least)
    }

    /// `a // b` within `range`, and 0 where `b` is.
    pub(super) fn quotient(&mut self, a: &Sum, b: &Sum, range: (i64, i64)) -> Option<Sum> {
        let quotient = self.variable(range.0, range.1);
        let rest = a.clone() - self.product(&quotient, b, Need::EXACT)?;
        let (above, below) = (self.is_positive(b), self.is_positive(&(b.clone() * -1)));
        for (sign, applies) in [(1, &above), (-1, &below)] {
            self.at_most_zero_if(rest.clone() * -sign, applies);
            self.at_most_zero_if((rest.clone() - b) * sign + 1, applies);
            self.at_most_zero_if(quotient.clone() * sign, &(not(&above) - &below));
        }
        Some(quotient)
    }
}
