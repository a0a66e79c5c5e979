//! Sites: where the program puts replicas. A site is one machine, or many like ones that are counted by pattern.

use plan_models::MachineId;

use super::patterns::{self, Pattern};
use super::{Encoding, Sum, Values};
use crate::problem::{ClassId, Frame, KindId, Problem, fitting};

/// A class is counted by pattern if it has no more of them than this for each variable that it would take otherwise.
const PATTERNS_PER_COUNT: usize = 4;
const MOST_PATTERNS: usize = 4000;

pub struct Site {
    pub class: ClassId,
    pub machines: Vec<MachineId>,
    /// How many of its machines are used.
    pub used: Sum,
    pub counts: Vec<(KindId, Sum)>,
    /// How many machines hold each pattern; none for a single machine.
    pub patterns: Option<Vec<(Pattern, Sum)>>,
}

impl Site {
    pub fn contents(&self, values: &Values, put: &mut impl FnMut(KindId, i64, MachineId)) {
        let Some(patterns) = &self.patterns else {
            return self.counts.iter().for_each(|(kind, count)| put(*kind, count.value(values), self.machines[0]));
        };
        let mut machines = self.machines.iter();
        for (pattern, times) in patterns {
            for &machine in machines.by_ref().take(times.value(values) as usize) {
                pattern.iter().for_each(|&(kind, count)| put(kind, count, machine));
            }
        }
    }

    /// The sums that fix its contents.
    pub fn decisions(&self) -> Vec<&Sum> {
        match &self.patterns {
            Some(patterns) => patterns.iter().map(|(_, times)| times).collect(),
            None => self.counts.iter().map(|(_, count)| count).collect(),
        }
    }
}

/// The sites, before any variable is made.
pub struct Plan(Vec<Group>);

/// Machines that are alike in every way.
struct Group {
    class: ClassId,
    machines: Vec<MachineId>,
    /// The least and the most of each kind on one machine.
    kinds: Vec<(KindId, i64, i64)>,
    patterns: Option<Vec<Pattern>>,
}

impl Plan {
    pub fn new(problem: &Problem, frame: &Frame, most_counts: usize) -> Option<Self> {
        let anchors: Vec<_> = problem.replicas.ids().map(|replica| problem.anchor(frame, replica)).collect();
        let loose = |kind: KindId| anchors[problem.kinds[kind].replicas.clone()].iter().filter(|a| a.is_none()).count();
        let movers: Vec<_> =
            problem.kinds.ids().map(|kind| (kind, loose(kind) as i64)).filter(|&(_, n)| n > 0).collect();
        let by_pattern = patterns::can_express(problem);
        let (mut groups, mut counts) = (Vec::new(), 0);
        for (class, members) in problem.classes.entries() {
            let (mut spare, homes): (Vec<_>, Vec<_>) =
                members.machines.iter().partition(|&&machine| problem.natives[machine].is_empty());
            for machine in homes {
                let kinds = choices(problem, frame, machine, &movers, &anchors);
                counts += kinds.iter().filter(|(_, least, most)| least < most).count();
                groups.push(Group { class, machines: vec![machine], kinds, patterns: None });
                if counts > most_counts {
                    return None;
                }
            }
            let Some(&first) = spare.first() else { continue };
            let kinds = choices(problem, frame, first, &movers, &anchors);
            let replicas: usize = kinds.iter().map(|&(kind, ..)| problem.kinds[kind].replicas.len()).sum();
            let affordable = frame.cost.checked_div(members.cost).unwrap_or(i64::MAX).min(frame.machine_count);
            spare.truncate(replicas.min(affordable as usize));
            let singly = kinds.len() * spare.len();
            let limit = (singly * PATTERNS_PER_COUNT).min(MOST_PATTERNS);
            let patterns = (by_pattern && spare.len() > 1 && !problem.graph.singled_out[first])
                .then(|| patterns::enumerate(problem, frame.room(class), first, &kinds, limit))
                .flatten();
            counts += patterns.as_ref().map_or(singly, Vec::len);
            if counts > most_counts {
                return None;
            }
            groups.push(Group { class, machines: spare, kinds, patterns });
        }
        Some(Self(groups))
    }
}

/// The kinds that `machine` can hold, with the least and the most of each.
fn choices(
    problem: &Problem,
    frame: &Frame,
    machine: MachineId,
    movers: &[(KindId, i64)],
    anchors: &[Option<MachineId>],
) -> Vec<(KindId, i64, i64)> {
    let mut ranges = std::collections::BTreeMap::<KindId, (i64, i64)>::new();
    let mut room = frame.room(problem.class_of[machine]).to_vec();
    for &native in problem.natives[machine].iter().filter(|native| anchors[native.index()].is_some()) {
        let (least, most) = ranges.entry(problem.replicas[native].kind).or_default();
        (*least, *most) = (*least + 1, *most + 1);
        room.iter_mut().zip(problem.needs(problem.kind(native))).for_each(|(room, need)| *room -= need);
    }
    for &(id, loose) in movers.iter().filter(|&&(kind, _)| problem.admits(&problem.kinds[kind], machine)) {
        let kind = &problem.kinds[id];
        let more = fitting(problem.needs(kind), &room).min(loose).min(problem.most_per_machine[kind.role]);
        if more > 0 {
            ranges.entry(id).or_default().1 += more;
        }
    }
    ranges.into_iter().map(|(kind, (least, most))| (kind, least, most)).collect()
}

impl Encoding<'_> {
    pub(super) fn add_sites(&mut self, frame: &Frame, plan: Plan) {
        for mut group in plan.0 {
            if let Some(patterns) = group.patterns.take() {
                self.add_pattern_site(group, patterns);
                continue;
            }
            let mut previous: Option<Sum> = None;
            for &machine in &group.machines {
                let used = self.add_machine_site(frame, &group, machine);
                // Like machines are used in order, which spares the engines their permutations.
                if let Some(previous) = previous.replace(used.clone()) {
                    self.program.at_most(used, previous);
                }
            }
        }
        for (index, site) in self.sites.iter().enumerate() {
            site.counts.iter().for_each(|(kind, count)| self.counts[*kind].push((index, count.clone())));
        }
    }

    fn add_machine_site(&mut self, frame: &Frame, group: &Group, machine: MachineId) -> Sum {
        let (problem, program) = (self.problem, &mut self.program);
        let anchored = group.kinds.iter().any(|&(_, least, _)| least > 0);
        let used = program.variable(anchored.into(), (!group.kinds.is_empty()).into());
        let mut counts = Vec::new();
        for &(kind, least, most) in &group.kinds {
            let count = program.variable(least, most);
            program.at_most(&count, used.clone() * most);
            counts.push((kind, count));
        }
        program.at_most(&used, counts.iter().map(|(_, count)| count).sum::<Sum>());
        for (resource, &room) in frame.room(group.class).iter().enumerate() {
            program.at_most(load(problem, &counts, resource), used.clone() * room);
        }
        self.sites.push(Site {
            class: group.class,
            machines: vec![machine],
            used: used.clone(),
            counts,
            patterns: None,
        });
        used
    }

    fn add_pattern_site(&mut self, group: Group, patterns: Vec<Pattern>) {
        let available = group.machines.len() as i64;
        let mut counts = std::collections::BTreeMap::<KindId, Sum>::new();
        let mut chosen = Vec::new();
        for pattern in patterns {
            let most = pattern.iter().map(|&(kind, count)| self.problem.kinds[kind].replicas.len() as i64 / count);
            let times = self.program.variable(0, most.fold(available, i64::min));
            pattern.iter().for_each(|&(kind, count)| *counts.entry(kind).or_default() += times.clone() * count);
            chosen.push((pattern, times));
        }
        let used: Sum = chosen.iter().map(|(_, times)| times).sum();
        self.program.at_most(&used, available);
        let counts = counts.into_iter().collect();
        self.sites.push(Site { class: group.class, machines: group.machines, used, counts, patterns: Some(chosen) });
    }
}

/// What `counts` take of one resource.
pub fn load(problem: &Problem, counts: &[(KindId, Sum)], resource: usize) -> Sum {
    counts.iter().map(|(kind, count)| count.clone() * problem.needs(&problem.kinds[*kind])[resource]).sum()
}
