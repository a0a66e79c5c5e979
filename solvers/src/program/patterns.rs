//! Patterns: all that one machine can hold. Where they are few, counting machines by pattern leaves the engines no
//! symmetry and a far tighter relaxation.

use plan_models::MachineId;

use crate::problem::{Form, KindId, Problem, Shape, TallyId, fitting};

/// How many of each kind; never empty.
pub type Pattern = Vec<(KindId, i64)>;

/// Whether every rule can be told from how many machines hold each pattern.
pub fn can_express(problem: &Problem) -> bool {
    let compares_machines =
        |form: &Form| problem.partition(form).by_machine && matches!(form.shape, Shape::Spread { .. });
    !problem.forms.iter().any(compares_machines)
}

/// Every pattern that fits `room` and keeps the hard limits, or none if there are more than `limit`.
pub fn enumerate(
    problem: &Problem,
    room: &[i64],
    machine: MachineId,
    kinds: &[(KindId, i64, i64)],
    limit: usize,
) -> Option<Vec<Pattern>> {
    let mut patterns = vec![(Pattern::new(), room.to_vec())];
    for &(kind, _, most) in kinds {
        let needs = problem.needs(&problem.kinds[kind]);
        for base in 0..patterns.len() {
            for count in 1..=fitting(needs, &patterns[base].1).min(most) {
                let (mut pattern, mut left) = patterns[base].clone();
                pattern.push((kind, count));
                if breaks_limit(problem, &pattern, kind, machine) {
                    break;
                }
                left.iter_mut().zip(needs).for_each(|(left, need)| *left -= need * count);
                patterns.push((pattern, left));
                if patterns.len() > limit + 1 {
                    return None;
                }
            }
        }
    }
    Some(patterns.into_iter().skip(1).map(|(pattern, _)| pattern).collect())
}

/// Whether the kind `added` last breaks a rule in a way that adding more cannot mend.
fn breaks_limit(problem: &Problem, pattern: &Pattern, added: KindId, machine: MachineId) -> bool {
    let tallies = problem.tallies_of[problem.kinds[added].role].iter();
    let mut forms = tallies.flat_map(|&tally| &problem.tallies[tally].readers).map(|&(form, _)| &problem.forms[form]);
    forms.any(|form| {
        let is_limit = matches!(form.shape, Shape::AtMost(_) | Shape::Beside(_) | Shape::BesideAll(_));
        is_limit && form.weight.is_none() && violations(problem, form, pattern, machine) > 0
    })
}

/// The violations of `form` in the domain of `machine`, if that holds just `pattern`.
pub fn violations(problem: &Problem, form: &Form, pattern: &[(KindId, i64)], machine: MachineId) -> i64 {
    let partition = problem.partition(form);
    let others = form.others.map_or(0, |others| counted(problem, others, pattern));
    let own = counted(problem, form.own, pattern);
    problem.violations_in(form, partition.domain_of[machine], partition.unlabelled(), own, others).into()
}

pub fn counted(problem: &Problem, tally: TallyId, pattern: &[(KindId, i64)]) -> u32 {
    let roles = &problem.tallies[tally].roles;
    pattern.iter().filter(|&&(kind, _)| roles.contains(problem.kinds[kind].role)).map(|&(_, count)| count as u32).sum()
}
