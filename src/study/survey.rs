//! Puts one placement through every failure. Most are mended greedily on one lowered state, and only the rest are solved.

use std::sync::atomic::{AtomicUsize, Ordering};

use plan_models::{MachineId, Recheck, Replica, verify};
use plan_solvers::Standing;
use rayon::prelude::*;

use super::crew::Crew;
use super::salvage::{Aftermath, Fate, salvage};
use super::site::Site;
use super::variant::replica_count;
use super::{Answer, Loss, Result};
use crate::words::count;

/// With more hard failures than this, they share the effort.
const FULL_EFFORTS: f64 = 6.0;
/// A thread's own copy of the state pays for itself after about this many failures.
const LEAST_BATCH: usize = 64;

pub(super) struct Survey<'a> {
    site: &'a Site<'a>,
    /// Like failures are together, and the first of each group is solved.
    pub groups: Vec<Vec<Loss>>,
    /// For each group, how many replicas it displaces.
    pub displaced: Vec<usize>,
    /// The groups that were not mended greedily, those that displace most first, with what could be placed.
    hard: Vec<(usize, Vec<(Replica, MachineId)>)>,
}

impl<'a> Survey<'a> {
    pub fn new(site: &'a Site, crew: &Crew) -> Result<Self> {
        let model = &site.model;
        let hosted = model.by_machine(site.placement.roles());
        let (standing, has_expressions) = (Standing::new(model, site.placement), model.has_expressions());
        let groups = site.threat.losses(model, |machines| {
            // An expression can tell any two machines apart.
            let class = |machine: MachineId| if has_expressions { machine.0 } else { standing.class_of(machine) };
            let mut traits: Vec<_> = machines.iter().map(|&machine| (class(machine), &hosted[machine])).collect();
            traits.sort_unstable();
            traits
        })?;
        let displaced: Vec<usize> =
            groups.iter().map(|group| group[0].machines.iter().map(|&machine| hosted[machine].len()).sum()).collect();

        let (recheck, done) = (Recheck::new(model, site.placement), AtomicUsize::new(0));
        let batch = groups.len().div_ceil(crew.threads()).max(if has_expressions { 1 } else { LEAST_BATCH });
        let batches = groups.par_chunks(batch).enumerate().flat_map_iter(|(number, losses)| {
            let (mut mender, mut recheck, done, total) = (standing.mender(), recheck.clone(), &done, groups.len());
            (number * batch..).zip(losses).filter_map(move |(at, group)| {
                if done.fetch_add(1, Ordering::Relaxed) % 256 == 255 {
                    (crew.say)(format!("failure {} of {}", count(done.load(Ordering::Relaxed)), count(total)));
                }
                if crew.has_ended() {
                    return Some((at, Vec::new()));
                }
                let (lost, arrivals) = (&group[0].machines, mender.replace(&group[0].machines));
                let holds = || !has_expressions || verify(&site.after(lost), &site.with(&arrivals)).is_ok();
                (!(recheck.passes(lost, &arrivals) && holds())).then_some((at, arrivals))
            })
        });
        let mut hard: Vec<_> = batches.collect();
        hard.sort_by_key(|&(at, _)| std::cmp::Reverse(displaced[at]));
        Ok(Self { site, groups, displaced, hard })
    }

    /// What becomes of each group.
    pub fn aftermaths(&self, crew: &Crew) -> Result<Vec<Aftermath>> {
        let mut all = vec![Aftermath::restored(0); self.groups.len()];
        self.hard.iter().for_each(|&(at, _)| all[at] = Aftermath::unknown());
        for crew in crew.rounds() {
            let open: Vec<_> = self.hard.iter().filter(|(at, _)| all[*at].fate().is_none()).collect();
            let (effort, done) = ((FULL_EFFORTS / open.len() as f64).min(1.0), AtomicUsize::new(0));
            let solved = open.par_iter().map(|(at, arrivals)| {
                let number = done.fetch_add(1, Ordering::Relaxed) + 1;
                (crew.say)(format!("solving hard failure {} of {}", count(number), count(open.len())));
                self.solve(*at, arrivals, true, effort, &crew.among(open.len()))
            });
            for (&&(at, _), aftermath) in open.iter().zip(solved.collect::<Result<Vec<_>>>()?) {
                if aftermath.best >= all[at].best && aftermath.worst <= all[at].worst {
                    all[at] = aftermath;
                }
            }
            if all.iter().all(|aftermath| aftermath.fate().is_some()) {
                break;
            }
        }
        Ok(all)
    }

    /// The first failure that is not known to be survived with every constraint holding, and whether it is.
    pub fn weak_spot(&self, effort: f64, crew: &Crew) -> Result<Option<(&Loss, Answer)>> {
        let (crew, threat) = (crew.among(self.hard.len()), &self.site.threat);
        let judged = self.hard.par_iter().map(|(at, arrivals)| {
            let aftermath = self.solve(*at, arrivals, threat.allow_degraded, effort, &crew)?;
            let answer = if aftermath.breaks_constraint { Answer::No } else { aftermath.is_survived(threat) };
            Ok((answer != Answer::Yes(())).then_some((&self.groups[*at][0], answer)))
        });
        judged.find_map_first(Result::transpose).transpose()
    }

    fn solve(
        &self,
        at: usize,
        arrivals: &[(Replica, MachineId)],
        in_full: bool,
        effort: f64,
        crew: &Crew,
    ) -> Result<Aftermath> {
        if crew.has_ended() {
            return Ok(Aftermath::unknown());
        }
        let (site, lost) = (self.site, &self.groups[at][0].machines);
        // A solve's patience follows the size of the whole model, though only the displaced replicas are in play.
        let in_play =
            if site.threat.repack { 1.0 } else { self.displaced[at] as f64 / replica_count(&site.model).max(1) as f64 };
        let (effort, start) = (effort * in_play.sqrt().max(0.02), site.with(arrivals));
        let best = match crew.fit(&site.after(lost), Some(&start), effort)? {
            Answer::Yes(recovery) => return Ok(Aftermath::restored(site.moved(lost, &recovery))),
            Answer::No => Fate::Degraded,
            Answer::Unknown => Fate::Restored,
        };
        if in_full {
            salvage(site, lost, &start, best, effort, crew)
        } else {
            Ok(Aftermath { best, ..Aftermath::unknown() })
        }
    }
}
