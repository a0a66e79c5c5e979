//! Programs on HiGHS. Its answers are floats: a solution counts only once its rounding keeps every row exactly.

use std::ffi::{c_char, c_int, c_void};

use good_lp::{Expression, ProblemVariables, SolverModel, variable};
use highs::HighsModelStatus;
use highs_sys::{HighsCallbackDataIn, HighsCallbackDataOut};

use super::{Budget, Finding};
use crate::program::{Program, Sum, Values};

/// With factors above this, HiGHS's tolerances exceed one unit, so it may accept what breaks a row.
const LARGEST_SAFE_FACTOR: i64 = 500_000;

/// Whether rounding is unlikely to spoil HiGHS's solutions.
pub fn suits(program: &Program) -> bool {
    program.rows.iter().flat_map(|row| &row.sum.terms).all(|(_, factor)| factor.abs() <= LARGEST_SAFE_FACTOR)
}

pub fn minimise(program: &Program, objective: &Sum, budget: &Budget, report: &mut dyn FnMut(Finding)) {
    if program.contradictory {
        return report(Finding::Bound(i64::MAX));
    }
    if program.ranges.is_empty() {
        report(Finding::Solution(Values::default()));
        return report(Finding::Bound(objective.constant));
    }
    let Some(mut model) = build(program, objective, true, budget) else { return };
    // Its presolve has refuted small programs that have solutions, so no bound that went through it is proven.
    model.set_option("presolve", "off");
    model.set_option("mip_rel_gap", 0.0);
    model.set_option("mip_abs_gap", 0.0);
    if !suits(program) {
        model.set_option("mip_feasibility_tolerance", 1e-9);
    }
    model.set_option("mip_heuristic_run_feasibility_jump", !budget.assisted);
    // These solve whole programs of their own, during which no work is counted and no interrupt is heard.
    for heuristic in ["mip_heuristic_run_rins", "mip_heuristic_run_rens", "mip_heuristic_run_root_reduced_cost"] {
        model.set_option(heuristic, !budget.assisted && budget.clock.is_timed());
    }
    let size = program.term_count() as u64;
    let mut watch = Watch { program, objective, budget, report, polls: 0, size, solved: false, bound: i64::MIN };
    // SAFETY: `watch` outlives the solve, and HiGHS calls back on this thread only.
    unsafe {
        highs_sys::Highs_setCallback(model.as_mut_ptr(), Some(on_event), (&raw mut watch).cast());
        highs_sys::Highs_startCallback(model.as_mut_ptr(), highs_sys::kHighsCallbackMipImprovingSolution);
        highs_sys::Highs_startCallback(model.as_mut_ptr(), highs_sys::kHighsCallbackMipInterrupt);
    }
    let Ok(solved) = model.try_solve() else { return };
    match solved.status() {
        // Every variable is bounded, so the program is not unbounded.
        HighsModelStatus::Infeasible | HighsModelStatus::UnboundedOrInfeasible => {
            (watch.report)(Finding::Bound(i64::MAX))
        }
        HighsModelStatus::Optimal => {
            watch.offer(solved.get_solution().columns());
            watch.raise(solved.double_info_value(c"mip_dual_bound").unwrap_or(f64::NAN));
        }
        _ => {}
    }
}

pub enum Relaxation {
    Solved { bound: i64, values: Vec<f64> },
    Infeasible,
    Unknown,
}

/// Solves `program` with fractions allowed.
pub fn relax(program: &Program, objective: &Sum, budget: &Budget) -> Relaxation {
    if program.contradictory {
        return Relaxation::Infeasible;
    }
    if program.ranges.is_empty() {
        return Relaxation::Solved { bound: objective.constant, values: Vec::new() };
    }
    let Some(Ok(solved)) = build(program, objective, false, budget).map(highs::Model::try_solve) else {
        return Relaxation::Unknown;
    };
    match solved.status() {
        HighsModelStatus::Optimal => {
            let solution = solved.get_solution();
            let bound = whole_bound(objective, dual_bound(program, objective, solution.dual_rows()));
            Relaxation::Solved { bound, values: solution.columns().to_vec() }
        }
        HighsModelStatus::Infeasible => Relaxation::Infeasible,
        _ => Relaxation::Unknown,
    }
}

/// The least of the objective plus multiples of the rows, over the variables' ranges. That is a bound whatever the
/// multipliers are, so it owes nothing to HiGHS's tolerances.
fn dual_bound(program: &Program, objective: &Sum, duals: &[f64]) -> f64 {
    let (mut costs, mut total, mut magnitude) = (vec![0.0; program.ranges.len()], 0.0, 0.0);
    let mut add = |sum: &Sum, constant: i64, times: f64| {
        total += constant as f64 * times;
        magnitude += (constant as f64 * times).abs();
        for &(var, factor) in &sum.terms {
            let (least, most) = program.ranges[var];
            costs[var.index()] += factor as f64 * times;
            magnitude += (factor as f64 * times).abs() * least.abs().max(most.abs()) as f64;
        }
    };
    add(objective, 0, 1.0 / objective.divisor() as f64);
    for (row, dual) in program.rows.iter().zip(duals) {
        add(&row.sum, row.sum.constant, if row.equal { -dual } else { (-dual).max(0.0) } / scale_of(&row.sum));
    }
    let ends = costs.iter().zip(program.ranges.iter());
    total += ends.map(|(cost, &(least, most))| (cost * least as f64).min(cost * most as f64)).sum::<f64>();
    // The margin covers the rounding in these sums.
    total - magnitude * f64::EPSILON * (program.ranges.len() + program.rows.len() + 8) as f64
}

/// What a row is divided by. A power of two scales exactly, and keeps the factors in the range that HiGHS accepts.
fn scale_of(row: &Sum) -> f64 {
    let largest = row.terms.iter().map(|(_, factor)| factor.abs()).max().unwrap_or(1);
    ((largest / LARGEST_SAFE_FACTOR) as u64).next_power_of_two() as f64
}

fn build(program: &Program, objective: &Sum, integer: bool, budget: &Budget) -> Option<highs::Model> {
    let mut variables = ProblemVariables::new();
    let mut add = |&(least, most): &(i64, i64)| {
        let definition = variable().min(least as f64).max(most as f64);
        variables.add(if integer { definition.integer() } else { definition })
    };
    let columns: Vec<_> = program.ranges.iter().map(&mut add).collect();
    let linear = |sum: &Sum, scale: f64| -> Expression {
        sum.terms.iter().map(|&(var, factor)| columns[var.index()] * (factor as f64 / scale)).sum()
    };
    let mut problem = variables.minimise(linear(objective, objective.divisor() as f64)).using(good_lp::highs);
    for row in &program.rows {
        let scale = scale_of(&row.sum);
        let (left, right) = (linear(&row.sum, scale), -row.sum.constant as f64 / scale);
        problem.add_constraint(if row.equal { left.eq(right) } else { left.leq(right) });
    }
    // Options are set on the inner model, as `good_lp` drops its own when it hands that over.
    let mut model = problem.try_into_inner().ok()?;
    model.set_option("threads", 1);
    model.set_option("random_seed", (budget.seed % i32::MAX as u64) as i32);
    if let Some(left) = budget.clock.left() {
        model.set_option("time_limit", left.as_secs_f64());
    }
    Some(model)
}

/// The least that `objective` can be if what HiGHS minimises is at least `relaxed`, give or take its tolerance.
fn whole_bound(objective: &Sum, relaxed: f64) -> i64 {
    let steps = (relaxed - 1e-4 - 1e-9 * relaxed.abs()).ceil() as i64;
    steps.saturating_mul(objective.divisor()).saturating_add(objective.constant)
}

struct Watch<'w> {
    program: &'w Program,
    objective: &'w Sum,
    budget: &'w Budget,
    report: &'w mut dyn FnMut(Finding),
    polls: u64,
    /// The terms of the program.
    size: u64,
    solved: bool,
    bound: i64,
}

impl Watch<'_> {
    fn offer(&mut self, columns: &[f64]) {
        let values: Values = columns.iter().map(|value| value.round() as i64).collect();
        if values.len() == self.program.ranges.len() && self.program.holds(&values) {
            self.solved = true;
            (self.report)(Finding::Solution(values));
        }
    }

    fn raise(&mut self, relaxed: f64) {
        if relaxed.is_finite() && whole_bound(self.objective, relaxed) > self.bound {
            self.bound = whole_bound(self.objective, relaxed);
            (self.report)(Finding::Bound(self.bound));
        }
    }

    fn must_stop(&mut self, iterations: u64) -> bool {
        self.polls += 1;
        let work = self.polls * (30_000 + 100 * self.size) + iterations * (5_000 + 10 * self.size);
        work > self.budget.work || (self.solved && self.budget.first) || self.budget.clock.has_ended()
    }
}

unsafe extern "C" fn on_event(
    event: c_int,
    _message: *const c_char,
    state: *const HighsCallbackDataOut,
    reply: *mut HighsCallbackDataIn,
    watch: *mut c_void,
) {
    // SAFETY: `watch` is the pointer that `minimise` registered; HiGHS passes `state` with both events, a solution of
    // the stated size with the one and `reply` with the other.
    unsafe {
        let (watch, state) = (&mut *watch.cast::<Watch>(), &*state);
        if event == highs_sys::kHighsCallbackMipImprovingSolution {
            watch.offer(std::slice::from_raw_parts(state.mip_solution, state.mip_solution_size as usize));
        } else {
            watch.raise(state.mip_dual_bound);
            (*reply).user_interrupt = watch.must_stop(state.mip_total_lp_iterations.max(0) as u64).into();
        }
    }
}
