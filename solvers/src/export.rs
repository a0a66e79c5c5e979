//! The program for a model's first goal, in the formats that other solvers read.

use std::io::{self, Write};

use pindakaas::Cnf;
use plan_models::expression::{Facts, Fault};
use plan_models::{Model, show_number};

use crate::exact::sat::Clauses;
use crate::graph::{Pick, Variable};
use crate::problem::Problem;
use crate::program::{Encoding, Program, Sum, VarId};

const MOST_COUNTS: usize = 2_000_000;
/// Some readers of the LP format limit the length of a line.
const TERMS_PER_LINE: usize = 8;

/// A model's integer program, ready to be written for another solver.
pub struct Export {
    program: Program,
    objective: Sum,
    /// What the objective is, and whatever else a reader has to know.
    notes: Vec<String>,
    /// What each decision is. Names are quoted and escaped, so none ends its comment.
    legend: Vec<(String, Sum)>,
}

impl Export {
    pub fn new(model: &Model) -> Result<Self, Fault> {
        let problem = Problem::lower(model)?;
        let too_large = || Fault::limit("this spec is too large to write out: it takes over 2,000,000 variables");
        let encoding = Encoding::new(&problem, &[], MOST_COUNTS).ok_or_else(too_large)?;
        let (goal, unit) = (&model.goals[0].name, show_number(problem.value(0, 1)));
        let mut notes = vec![format!("The first goal, {goal:?}, is {unit} times the objective.")];
        notes.extend(
            (!problem.has_all_machines()).then(|| "It has a limited stock of the catalogue's machines.".into()),
        );
        let legend = legend(&problem, &encoding);
        Ok(Self { program: encoding.program, objective: encoding.objective, notes, legend })
    }

    /// CPLEX's LP format. The variable `one` carries the constants, which not every reader takes.
    pub fn write_lp(&self, out: &mut dyn Write) -> io::Result<()> {
        self.notes.iter().try_for_each(|note| writeln!(out, "\\ {note}"))?;
        for (meaning, sum) in &self.legend {
            let terms = sum.terms.iter().map(|&(var, factor)| format!(" {factor:+} x{}", var.0));
            writeln!(out, "\\ {meaning} = {}{}", sum.constant, terms.collect::<String>())?;
        }
        write!(out, "Minimize\n goal: {} one", self.objective.constant)?;
        write_terms(out, &self.objective.terms)?;
        writeln!(out, "\nSubject To\n constant: one = {}", if self.program.contradictory { 0 } else { 1 })?;
        for (number, row) in self.program.rows.iter().enumerate() {
            write!(out, " r{number}:")?;
            write_terms(out, &row.sum.terms)?;
            writeln!(out, " {} {}", if row.equal { "=" } else { "<=" }, -row.sum.constant)?;
        }
        writeln!(out, "Bounds\n 1 <= one <= 2")?;
        let ranges = || self.program.ranges.entries();
        ranges().try_for_each(|(var, (least, most))| writeln!(out, " {least} <= x{} <= {most}", var.0))?;
        writeln!(out, "General\n one")?;
        ranges().try_for_each(|(var, _)| writeln!(out, " x{}", var.0))?;
        writeln!(out, "End")
    }

    /// DIMACS clauses, which can be met exactly if the spec can. They have no goal.
    pub fn write_cnf(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut clauses = Clauses::new(&self.program, Cnf::default());
        self.notes[1..].iter().try_for_each(|note| writeln!(out, "c {note}"))?;
        if clauses.add_rows(|| false).is_err() {
            return writeln!(out, "p cnf 1 2\n1 0\n-1 0");
        }
        for (meaning, sum) in &self.legend {
            let (digits, least) = clauses.in_digits(sum);
            let terms = digits.into_iter().map(|(digit, weight)| format!(" {weight:+} v{}", i32::from(digit)));
            writeln!(out, "c {meaning} = {least}{}", terms.collect::<String>())?;
        }
        write!(out, "{}", clauses.database)
    }
}

fn write_terms(out: &mut dyn Write, terms: &[(VarId, i64)]) -> io::Result<()> {
    for (at, &(var, factor)) in terms.iter().enumerate() {
        let gap = if at > 0 && at % TERMS_PER_LINE == 0 { "\n  " } else { " " };
        write!(out, "{gap}{} {} x{}", if factor < 0 { '-' } else { '+' }, factor.abs(), var.0)?;
    }
    Ok(())
}

fn legend(problem: &Problem, encoding: &Encoding) -> Vec<(String, Sum)> {
    let (model, facts) = (problem.model, Facts::new(problem.model));
    let kind = |id| {
        let kind = &problem.kinds[id];
        match kind.replicas.clone().collect::<Vec<_>>()[..] {
            [only] => format!("{:?}", facts.name_of(plan_models::Instance::Replica(problem.replica(only.into())))),
            _ => format!("{:?}", model.roles[kind.role].name),
        }
    };
    let mut legend = Vec::new();
    for site in encoding.sites() {
        let machine = &model.machines[site.machines[0]].name;
        let Some(patterns) = &site.patterns else {
            legend
                .extend(site.counts.iter().map(|(id, count)| (format!("{} on {machine:?}", kind(*id)), count.clone())));
            continue;
        };
        for (pattern, times) in patterns {
            let contents: Vec<_> = pattern.iter().map(|&(id, count)| format!("{count} {}", kind(id))).collect();
            legend.push((format!("machines like {machine:?} with {}", contents.join(" and ")), times.clone()));
        }
    }
    let meaning = |variable: &Variable| {
        let path = model.config.opens[variable.open].path.join(".");
        let name = format!("{path:?} of {:?}", facts.name_of(variable.instance));
        let spelled = |value| plan_models::expression::spell(&facts, value).unwrap_or_default();
        match &variable.pick {
            Pick::Among(options) if options.len() <= 8 => {
                format!("{name}, from 0 in {:?}", Vec::from_iter(options.iter().map(spelled)))
            }
            Pick::Among(_) => format!("{name}, from 0 among its options"),
            Pick::Member(member) => format!("{:?} in {name}", spelled(member)),
            Pick::Integer | Pick::Empty => name,
        }
    };
    legend.extend(problem.graph.variables.iter().map(meaning).zip(encoding.picks().iter().cloned()));
    legend
}

#[cfg(test)]
mod tests {
    use std::ffi::CString;

    use super::*;

    fn export(replicas: u32) -> Export {
        let text = format!(
            "machines: {{\"no\\nde\": {{count: 3, resources: {{cpu: 8}}, cost: 2.5}}}}
roles: {{proxy: {{replicas: {replicas}, needs: {{cpu: 1}}, config: {{port: !range [80, 81]}}}}}}
constraints: {{ports: all(distinct(i.config.port for i in m.instances) for m in machines)}}
minimize: cost + 5"
        );
        Export::new(&Model::from_yaml(&text).unwrap()).unwrap()
    }

    /// The optimum that HiGHS finds when it reads the file itself.
    fn solved_from_file(export: &Export) -> Option<f64> {
        let mut file = tempfile::Builder::new().suffix(".lp").tempfile().unwrap();
        export.write_lp(&mut file).unwrap();
        let path = CString::new(file.path().to_str().unwrap()).unwrap();
        let mut model = highs::Model::new(highs::ColProblem::new());
        model.set_option("threads", 1);
        // SAFETY: both pointers are valid throughout the call.
        let status = unsafe { highs_sys::Highs_readModel(model.as_mut_ptr(), path.as_ptr()) };
        assert_eq!(status, highs_sys::STATUS_OK);
        let solved = model.solve();
        (solved.status() == highs::HighsModelStatus::Optimal).then(|| solved.objective_value().round())
    }

    fn is_satisfiable(export: &Export) -> bool {
        let (mut text, mut solver) = (Vec::new(), varisat::Solver::new());
        export.write_cnf(&mut text).unwrap();
        solver.add_dimacs_cnf(&text[..]).unwrap();
        solver.solve().unwrap()
    }

    #[test]
    fn other_solvers_read_the_files_and_agree() {
        assert!(export(3).notes[0].contains("is 2.5 times"));
        assert_eq!([3, 7, 99].map(|replicas| solved_from_file(&export(replicas))), [Some(4.0), None, None]);
        assert_eq!([3, 7].map(|replicas| is_satisfiable(&export(replicas))), [true, false]);
    }
}
