//! Programs on CaDiCaL: each row becomes clauses, and each solution is followed by a demand for a better one.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pindakaas::constraint::linear::{AdderEncoder, Comparator, LinExp, Linear, LinearEncoder, TotalizerEncoder};
use pindakaas::solver::cadical::Cadical;
use pindakaas::solver::{Assumptions, SolveResult, TermSignal, TerminateCallback};
use pindakaas::{ClauseDatabase, ClauseDatabaseTools, Lit, Unsatisfiable, Valuation};
use plan_models::Table;

use super::{Budget, Finding};
use crate::program::{Program, Row, Sum, Values, VarId};

/// A row whose partial sums stay below this is counted in unary, which propagates fully; others are added in binary.
const LARGEST_UNARY_SUM: i64 = 80;
const WIDEST_UNARY_RANGE: i64 = 8;

pub fn minimise(program: &Program, objective: &Sum, budget: &Budget, report: &mut dyn FnMut(Finding)) {
    let mut solver = Cadical::default();
    solver.set_option("seed", (budget.seed % 1_000_000_000) as i32);
    let mut clauses = Clauses::new(program, solver);
    if clauses.add_rows(|| budget.clock.has_ended()).is_err() {
        return report(Finding::Bound(i64::MAX));
    }
    if budget.clock.has_ended() {
        return;
    }
    let (work, work_per_poll) = (Arc::new(AtomicU64::new(0)), 30_000 + 10 * program.term_count() as u64);
    let limits = budget.clone();
    clauses.database.set_terminate_callback(Some(move || {
        let spent = work.fetch_add(work_per_poll, Ordering::Relaxed) > limits.work;
        if spent || limits.clock.has_ended() { TermSignal::Terminate } else { TermSignal::Continue }
    }));

    let (mut bound, mut best, mut stride) = (program.range(objective).0, None::<i64>, 1_i64);
    while best.is_none_or(|best| bound < best && !budget.first) {
        // Strides double while they succeed, so a far optimum takes few calls, and the hard proof is made once.
        let target = best.map(|best| best.saturating_sub(stride).max(bound));
        let demand = clauses.database.new_lit();
        if let Some(target) = target {
            let row = Row { sum: objective.clone() - target, equal: false };
            if clauses.add_row(&row, &[demand]).is_err() {
                clauses.database.add_clause([!demand]).expect("a clause with a literal is not empty");
            }
        }
        match clauses.database.solve_assuming([demand]) {
            SolveResult::Satisfied(model) => {
                let values = read(program, &clauses.digits, &model);
                assert!(program.holds(&values), "the clauses imply the rows");
                (best, stride) = (Some(objective.value(&values)), stride.saturating_mul(2));
                report(Finding::Solution(values));
            }
            SolveResult::Unsatisfiable(_) => {
                let Some(target) = target else { return report(Finding::Bound(i64::MAX)) };
                (bound, stride) = (target + 1, 1);
                report(Finding::Bound(bound));
            }
            SolveResult::Unknown => return,
        }
    }
    report(Finding::Bound(bound));
}

/// A program's variables and rows in a store of clauses.
pub struct Clauses<'p, Database> {
    program: &'p Program,
    pub database: Database,
    /// A variable is its least value plus the weights of its true literals.
    digits: Table<VarId, Vec<(Lit, i64)>>,
}

impl<'p, Database: ClauseDatabase> Clauses<'p, Database> {
    pub fn new(program: &'p Program, mut database: Database) -> Self {
        let mut digits = |&(least, most): &(i64, i64)| {
            let (mut digits, mut covered) = (Vec::new(), 0);
            while covered < most - least {
                // The last binary digit is cut short, so that no sum of digits is out of range.
                let weight =
                    if most - least <= WIDEST_UNARY_RANGE { 1 } else { (covered + 1).min(most - least - covered) };
                digits.push((database.new_lit(), weight));
                covered += weight;
            }
            digits
        };
        let digits = program.ranges.iter().map(&mut digits).collect();
        Self { program, database, digits }
    }

    /// Adds the program's rows, until `give_up` says so.
    pub fn add_rows(&mut self, give_up: impl Fn() -> bool) -> Result<(), Unsatisfiable> {
        if self.program.contradictory {
            return self.database.contradiction();
        }
        for pair in self.digits.iter().flat_map(|digits| digits.windows(2)).filter(|pair| pair[0].1 == pair[1].1) {
            self.database.add_clause([pair[0].0, !pair[1].0])?;
        }
        self.program.rows.iter().take_while(|_| !give_up()).try_for_each(|row| self.add_row(row, &[]))
    }

    /// `sum` as weighted literals and a constant.
    pub fn in_digits(&self, sum: &Sum) -> (Vec<(Lit, i64)>, i64) {
        let (mut terms, mut least) = (Vec::new(), sum.constant);
        for &(var, factor) in &sum.terms {
            terms.extend(self.digits[var].iter().map(|&(digit, weight)| (digit, weight * factor)));
            least += self.program.ranges[var].0 * factor;
        }
        (terms, least)
    }

    fn add_row(&mut self, row: &Row, conditions: &[Lit]) -> Result<(), Unsatisfiable> {
        let (terms, constant) = self.in_digits(&row.sum);
        let comparator = if row.equal { Comparator::Equal } else { Comparator::LessEq };
        let linear = Linear::new(LinExp::from_terms(&terms), comparator, -constant);
        if self.program.range(&row.sum).0 >= -LARGEST_UNARY_SUM {
            self.database.encode_implied(conditions, &linear, &LinearEncoder::<TotalizerEncoder>::default())
        } else {
            self.database.encode_implied(conditions, &linear, &LinearEncoder::<AdderEncoder>::default())
        }
    }
}

fn read(program: &Program, digits: &Table<VarId, Vec<(Lit, i64)>>, model: &impl Valuation) -> Values {
    let above_least =
        |var| digits[var].iter().map(|&(digit, weight)| weight * i64::from(model.value(digit))).sum::<i64>();
    program.ranges.entries().map(|(var, (least, _))| least + above_least(var)).collect()
}

#[cfg(test)]
mod tests {
    use pindakaas::Cnf;
    use plan_models::Model;
    use varisat::checker::Checker;

    use super::*;
    use crate::problem::Problem;
    use crate::program::Encoding;

    /// Whether `varisat` refutes the program's clauses; its proof must pass its checker.
    fn is_refuted_independently(program: &Program) -> bool {
        let mut clauses = Clauses::new(program, Cnf::default());
        if clauses.add_rows(|| false).is_err() {
            return true;
        }
        let dimacs = clauses.database.to_string();
        let (mut proof, mut checker) = (Vec::new(), Checker::new());
        let mut solver = varisat::Solver::new();
        solver.write_proof(&mut proof, varisat::ProofFormat::Varisat);
        solver.add_dimacs_cnf(dimacs.as_bytes()).unwrap();
        let satisfiable = solver.solve().unwrap();
        solver.close_proof().unwrap();
        drop(solver);
        checker.add_dimacs_cnf(dimacs.as_bytes()).unwrap();
        checker.check_proof(&proof[..]).unwrap();
        !satisfiable
    }

    #[test]
    fn varisat_confirms_each_refutation() {
        let (mut rng, mut refuted) = (fastrand::Rng::with_seed(3), 0);
        for _ in 0..60 {
            let mut text =
                String::from("machines: {node: {count: 3, resources: {cpu: 100}, labels: {zone: [a, b]}}}\nroles:\n");
            for role in 0..5 {
                let rule =
                    ["spread: zone", "max_per: {machine: 1}", "within: zone", "across: {machine: 1}"][rng.usize(..4)];
                text +=
                    &format!("  r{role}: {{replicas: {}, needs: {{cpu: {}}}, {rule}}}\n", rng.u8(1..3), rng.u8(20..55));
            }
            let model = Model::from_yaml(&text).unwrap();
            let problem = Problem::lower(&model).unwrap();
            let program = Encoding::new(&problem, &[], usize::MAX).unwrap().program;
            let (budget, mut impossible) = (Budget { work: u64::MAX, ..Budget::default() }, false);
            minimise(&program, &Sum::default(), &budget, &mut |finding| {
                impossible |= matches!(finding, Finding::Bound(i64::MAX))
            });
            assert_eq!(impossible, is_refuted_independently(&program), "{text}");
            refuted += usize::from(impossible && !program.contradictory);
        }
        assert!((10..50).contains(&refuted), "{refuted} refutations");
    }
}
