//! The problem as an integer linear program, which the MILP and the SAT engine both solve.

mod encoding;
mod expressions;
mod gates;
mod goals;
mod needs;
mod patterns;
mod rules;
mod sites;
mod sum;

use plan_models::{Table, ids};

pub use encoding::Encoding;
pub use needs::Needs;
pub use sum::Sum;

ids!(VarId);

/// The value of each variable.
pub type Values = Table<VarId, i64>;

#[derive(Clone, Default)]
pub struct Program {
    /// The least and the most of each variable.
    pub ranges: Table<VarId, (i64, i64)>,
    pub rows: Vec<Row>,
    /// A row can never hold.
    pub contradictory: bool,
}

/// `sum <= 0`, or `sum == 0`.
#[derive(Clone)]
pub struct Row {
    pub sum: Sum,
    pub equal: bool,
}

impl Program {
    pub fn variable(&mut self, least: i64, most: i64) -> Sum {
        self.contradictory |= least > most;
        if least >= most { least.into() } else { self.ranges.add((least, most)).into() }
    }

    /// The least and the most that `sum` can be.
    pub fn range(&self, sum: &Sum) -> (i64, i64) {
        let constant = i128::from(sum.constant);
        let (least, most) = sum.terms.iter().fold((constant, constant), |(least, most), &(var, factor)| {
            let [a, b] = [self.ranges[var].0, self.ranges[var].1].map(|end| i128::from(end) * i128::from(factor));
            (least + a.min(b), most + a.max(b))
        });
        let clamp = |end: i128| end.clamp(-i128::from(i64::MAX), i128::from(i64::MAX)) as i64;
        (clamp(least), clamp(most))
    }

    pub fn at_most(&mut self, left: impl Into<Sum>, right: impl Into<Sum>) {
        self.add_row(left.into() - right.into(), false);
    }

    pub fn equal(&mut self, left: impl Into<Sum>, right: impl Into<Sum>) {
        self.add_row(left.into() - right.into(), true);
    }

    /// `sum <= 0` wherever the 0/1 `condition` is 1.
    pub fn at_most_zero_if(&mut self, sum: Sum, condition: &Sum) {
        let most = self.range(&sum).1;
        if most > 0 {
            self.at_most(sum, (Sum::from(1) - condition) * most);
        }
    }

    /// 1 if `sum` is above 0, else 0.
    pub fn is_positive(&mut self, sum: &Sum) -> Sum {
        match self.range(sum) {
            (1.., _) => 1.into(),
            (_, ..=0) => 0.into(),
            (0, 1) => sum.clone(),
            _ => {
                let flag = self.variable(0, 1);
                self.at_most_zero_if(sum.clone(), &(Sum::from(1) - &flag));
                self.at_most_zero_if(Sum::from(1) - sum, &flag);
                flag
            }
        }
    }

    /// No less than any of `parts`, and equal to the greatest if `exact`. That takes a choice between them, which a
    /// value that is only ever pushed down does not need.
    pub fn greatest(&mut self, parts: &[Sum], exact: bool) -> Sum {
        let ranges: Vec<_> = parts.iter().map(|part| self.range(part)).collect();
        let Some(floor) = (0..parts.len()).max_by_key(|&part| ranges[part]) else { return 0.into() };
        let rivals: Vec<_> =
            (0..parts.len()).filter(|&part| part == floor || ranges[part].1 > ranges[floor].0).collect();
        if rivals.len() == 1 {
            return parts[floor].clone();
        }
        let greatest = self.variable(ranges[floor].0, ranges.iter().fold(i64::MIN, |most, range| most.max(range.1)));
        let mut chosen = Sum::default();
        for part in rivals {
            self.at_most(&parts[part], &greatest);
            if exact {
                let choice = self.variable(0, 1);
                self.at_most_zero_if(greatest.clone() - &parts[part], &choice);
                chosen += choice;
            }
        }
        self.equal(chosen, i64::from(exact));
        greatest
    }

    /// Whether `values` keep every range and row exactly.
    pub fn holds(&self, values: &Values) -> bool {
        let row_holds = |row: &Row| if row.equal { row.sum.value(values) == 0 } else { row.sum.value(values) <= 0 };
        self.ranges.entries().all(|(var, &(least, most))| (least..=most).contains(&values[var]))
            && self.rows.iter().all(row_holds)
    }

    /// Rules out that each of `sums` is what it is under `values`.
    pub fn exclude<'s>(&mut self, sums: impl Iterator<Item = &'s Sum>, values: &Values) {
        let mut differences = Sum::default();
        for sum in sums {
            let surplus = sum.clone() - sum.value(values);
            differences += self.is_positive(&surplus) + self.is_positive(&(surplus * -1));
        }
        self.at_most(1, differences);
    }

    pub fn term_count(&self) -> usize {
        self.rows.iter().map(|row| row.sum.terms.len()).sum()
    }

    fn add_row(&mut self, sum: Sum, equal: bool) {
        let mut sum = sum.merged();
        let (least, most) = self.range(&sum);
        let divisor = sum.divisor();
        if least > 0 || (equal && (most < 0 || sum.constant % divisor != 0)) {
            self.contradictory = true;
        } else if most > 0 || (equal && least < 0) {
            sum.terms.iter_mut().for_each(|(_, factor)| *factor /= divisor);
            sum.constant = num_integer::div_ceil(sum.constant, divisor);
            self.rows.push(Row { sum, equal });
        }
    }
}
