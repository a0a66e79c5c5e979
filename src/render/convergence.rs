//! How one machine's operators fared, as text.

use plan_models::GivenProfile;

use super::Detail;
use super::applying::quote;
use super::style::{ASIDE, BAD, CAUTION, GOOD, paint};
use super::table::Table;
use crate::operators::{Convergence, Fate, Outcome};
use crate::words::{self, count, counted, plain};

/// Operators that needed nothing are listed only in full detail.
pub fn convergence(profile: &GivenProfile, outcome: &Outcome, detail: Detail) -> String {
    let Convergence { order, fates, fixes, .. } = &outcome.convergence;
    let name = |operator: usize| plain(&profile.operators.0[operator].name);
    let mut table = Table::default();
    for &operator in order.iter().filter(|&&it| fates[it] != Fate::Holds || fixes[it] > 0 || detail == Detail::Full) {
        let failure = outcome.failures[operator].as_ref();
        let cause =
            failure.map(|(key, failure)| format!("`{key}` {}", plain(&failure.to_string()))).unwrap_or_default();
        let (verdict, remark) = match (fates[operator], fixes[operator]) {
            (Fate::Holds, 0) => (paint(ASIDE, "holds"), String::new()),
            (Fate::Holds, 1) => (paint(GOOD, "fixed"), String::new()),
            (Fate::Holds, times) => (paint(GOOD, "fixed"), format!("its fix ran {times} times")),
            (Fate::Unmet, _) => (paint(CAUTION, "unmet"), cause),
            (Fate::Blocked(other), _) => (paint(CAUTION, "unmet"), format!("it comes after {}", name(other))),
            (Fate::Inoperative, _) => (paint(BAD, "never operative"), cause),
            (Fate::Undone, _) => (paint(BAD, "undone"), culprits(&outcome.convergence, operator, &name)),
        };
        table.row([verdict, name(operator), remark]);
        let output = failure.filter(|_| matches!(fates[operator], Fate::Inoperative | Fate::Unmet));
        output.iter().flat_map(|(_, failure)| quote(failure)).for_each(|line| table.line(format!("    {line}")));
    }
    headline(profile, outcome, &name) + &table.to_string()
}

fn culprits(convergence: &Convergence, victim: usize, name: &dyn Fn(usize) -> String) -> String {
    let culprits = convergence.undoes.iter().filter(|pair| pair.1 == victim).map(|pair| name(pair.0));
    match words::list(culprits, 5).as_str() {
        "" => "by something other than these operators".into(),
        names => format!("by {names}"),
    }
}

fn headline(profile: &GivenProfile, outcome: &Outcome, name: &dyn Fn(usize) -> String) -> String {
    let (convergence, machine) = (&outcome.convergence, plain(&profile.machine));
    let (all, rounds) = (counted(convergence.fates.len(), "operator"), counted(convergence.rounds, "round"));
    let run = outcome.run.map(|run| format!(" (run {run})")).unwrap_or_default();
    let text = match (convergence.is_reached(), convergence.rounds) {
        (true, 0) => format!("{} {machine} needs nothing; {all} checked", paint(GOOD.bold(), "Converged:")),
        (true, _) => {
            format!("{} {machine} reached the fixed point of {all} in {rounds}", paint(GOOD.bold(), "Converged:"))
        }
        (false, 0) => {
            let unmet = count(convergence.fates.iter().filter(|&&fate| fate != Fate::Holds).count());
            format!("{} {machine} fails {unmet} of {all}", paint(CAUTION.bold(), "Not converged:"))
        }
        (false, _) => format!("{} {machine} has no fixed point after {rounds}", paint(BAD.bold(), "Inconsistent:")),
    };
    let fight =
        |group: Vec<usize>| format!("These undo each other: {}.\n", words::list(group.into_iter().map(name), 12));
    format!("{text}{run}.\n{}", String::from_iter(convergence.fights().into_iter().map(fight)))
}
