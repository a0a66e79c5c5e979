//! The steps, wave by wave. A move is one line, in the wave where it begins.

use indexmap::IndexMap;
use plan_models::{Action, MachineId, Model, Replica, RoleId, Step};

use super::Detail;
use super::reasons::Reasons;
use super::style::{ASIDE, BAD, CAUTION, GOOD, HEADING, paint};
use super::table::Table;
use crate::Plan;
use crate::order::{Change, Phase};
use crate::words::{self, count, counted};

/// In brief: the lines that all waves share, and the waves that are shown at the beginning and at the end.
const MOST_LINES: usize = 48;
const FIRST_WAVES: usize = 10;
const LAST_WAVES: usize = 2;

/// Steps with the same topic share a line. The order is that of the lines.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Topic {
    Prepare,
    /// The second step of a move by `replace`, and by `restart`.
    StopOld,
    StartAgain,
    Retire(RoleId),
    Maintain,
    /// The first step of this change.
    Move(usize),
    Update(RoleId),
    Start(RoleId),
    Release,
}

struct Listing<'a> {
    model: &'a Model,
    changes: &'a [Change],
    reasons: Reasons<'a>,
    detail: Detail,
    table: Table,
}

pub(super) fn list(model: &Model, plan: &Plan, detail: Detail) -> String {
    let (steps, changes) = (&plan.deployment.steps, &plan.deployment.changes);
    let topics: Vec<_> = topics(steps, changes).into_iter().zip(steps).collect();
    let waves: Vec<_> = topics.chunk_by(|a, b| a.1.wave == b.1.wave).collect();
    let abridged = detail == Detail::Brief && waves.len() > FIRST_WAVES + LAST_WAVES + 4;
    let hidden = if abridged { FIRST_WAVES..waves.len() - LAST_WAVES } else { 0..0 };
    let lines_each = if steps.len() <= 2 * MOST_LINES {
        MOST_LINES
    } else {
        (MOST_LINES / (waves.len() - hidden.len())).clamp(3, 12)
    };
    let mut listing = Listing { model, changes, reasons: Reasons::new(model, plan), detail, table: Table::default() };
    for (position, wave) in waves.iter().enumerate() {
        if !hidden.contains(&position) {
            listing.wave(wave, detail.limit(lines_each));
        } else if position == hidden.start {
            let steps = counted(waves[hidden.clone()].iter().map(|wave| wave.len()).sum(), "step");
            listing.table.line(paint(
                ASIDE,
                format!("Waves {} to {}: {steps} (--all lists them)", count(position + 1), count(hidden.end)),
            ));
        }
    }
    listing.table.to_string() + &critical_path(model, plan, detail)
}

fn topics(steps: &[Step], changes: &[Change]) -> Vec<Topic> {
    let topic = |step: &Step| match step.action {
        Action::Prepare => Topic::Prepare,
        Action::Maintain => Topic::Maintain,
        Action::Release => Topic::Release,
        Action::Update(replica) => Topic::Update(replica.role),
        Action::Stop(_) => Topic::StopOld,
        Action::Start(_) | Action::Move { .. } => Topic::StartAgain,
    };
    let mut topics: Vec<_> = steps.iter().map(topic).collect();
    for (position, Change { transfer, first, .. }) in changes.iter().enumerate() {
        topics[*first as usize] = match (transfer.from, transfer.to, transfer.phase) {
            (None, ..) => Topic::Start(transfer.replica.role),
            (_, None, Phase::Retiring) => Topic::Retire(transfer.replica.role),
            _ if transfer.is_update() => continue,
            _ => Topic::Move(position),
        };
    }
    topics
}

impl Listing<'_> {
    fn wave(&mut self, steps: &[(Topic, &Step)], limit: usize) {
        let mut lines: IndexMap<Topic, Vec<&Step>> = IndexMap::new();
        steps.iter().for_each(|&(topic, step)| lines.entry(topic).or_default().push(step));
        lines.sort_unstable_keys();
        self.table.line(paint(HEADING, format!("Wave {}", count(steps[0].1.wave as usize))));
        let shown = if lines.len() > limit { limit - 1 } else { limit };
        for (&topic, steps) in lines.iter().take(shown) {
            let row = self.line(topic, steps);
            self.table.row(row);
        }
        let others: usize = lines.values().skip(shown).map(Vec::len).sum();
        if others > 0 {
            self.table.row([paint(ASIDE, format!("… and {} more steps (--all lists them)", count(others)))]);
        }
    }

    fn line(&self, topic: Topic, steps: &[&Step]) -> Vec<String> {
        let machines = || words::machines(self.model, steps.iter().map(|step| step.machine), self.detail.limit(5));
        let replicas = |limit| {
            words::replicas(self.model, steps.iter().filter_map(|step| step.action.replica()), self.detail.limit(limit))
        };
        let on_machines = |verb| vec![verb, replicas(2), format!("on {}", machines())];
        match topic {
            Topic::Prepare => vec![paint(GOOD, "+ prepare"), machines()],
            Topic::Maintain => vec![paint(CAUTION, "! maintain"), machines()],
            Topic::Release => vec![paint(BAD, "- release"), machines()],
            Topic::Start(_) => on_machines(paint(GOOD, "+ start")),
            Topic::Update(_) => on_machines(paint(CAUTION, "~ update")),
            Topic::Retire(_) => on_machines(paint(BAD, "- retire")),
            Topic::StopOld => vec![paint(ASIDE, "  finish"), paint(ASIDE, format!("stop the old {}", replicas(5)))],
            Topic::StartAgain => vec![paint(ASIDE, "  finish"), paint(ASIDE, format!("start the new {}", replicas(5)))],
            Topic::Move(change) => self.move_line(&self.changes[change], steps[0]),
        }
    }

    fn move_line(&self, Change { transfer, .. }: &Change, step: &Step) -> Vec<String> {
        let from = transfer.from.expect("a move has an origin");
        let name = |machine: MachineId| words::machine(self.model, machine);
        let (verb, way) = match (transfer.to, step.action) {
            (None, _) => (paint(BAD, "- stop"), format!("on {}", name(from))),
            (Some(to), Action::Stop(_)) => (paint(CAUTION, "~ restart"), format!("{} → {}", name(from), name(to))),
            (Some(to), _) => (paint(CAUTION, "~ move"), format!("{} → {}", name(from), name(to))),
        };
        vec![verb, words::replica(self.model, transfer.replica), way, paint(ASIDE, self.reasons.of(transfer, from))]
    }
}

fn critical_path(model: &Model, plan: &Plan, detail: Detail) -> String {
    let Some(estimate) = plan.deployment.estimate(model) else { return String::new() };
    let steps = estimate.critical_path.iter().map(|&position| &plan.deployment.steps[position as usize]);
    let timed = steps.filter_map(|step| {
        let length = words::duration(step.duration(model)?);
        let replica: Replica = step.action.replica()?;
        Some(format!("{} {} ({length})", step.action.name(), words::replica(model, replica)))
    });
    format!("\n{} {}\n", paint(HEADING, "Critical path:"), words::list(timed, detail.limit(8)))
}
