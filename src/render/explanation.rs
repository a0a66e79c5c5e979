//! Conflicts and repairs as text, and the answers that are made of them.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use plan_models::{Model, Span, Spec};
use rustc_hash::FxHashMap;

use super::style::{ASIDE, CAUTION, GOOD, HEADING, paint};
use super::table::Table;
use super::{Detail, summary};
use crate::explain::{Conflict, Explanation, Item, Partial, Reasoning, Repair, Why, Wish};
use crate::words::{self, count, counted, number, plain};
use crate::{Plan, Score};

const MOST_ITEMS: usize = 12;
const MOST_OF_A_KIND: usize = 3;
/// Repairs that are wider than this have their flags on a line of their own.
const WIDEST_ROW: usize = 100;

/// Why there is no plan, and the repairs that would give one.
pub fn explanation(spec: &Spec, model: &Model, explanation: &Explanation, detail: Detail) -> String {
    let Explanation { conflicts, complete, repairs } = explanation;
    let mut sections: Vec<_> = conflicts.iter().map(|it| conflict(spec, model, it, detail)).collect();
    if conflicts.len() > 1 {
        let more = if *complete { "" } else { ", and there may be more" };
        sections.push(format!("These {} conflicts are independent{more}.\n", conflicts.len()));
    }
    sections.push(match repairs.len() {
        0 => "No repair was found that gives a plan. --best-effort places all that can be placed.\n".into(),
        1 => format!("{}\n{}", paint(HEADING, "This gives a plan (it was solved):"), list(repairs)),
        _ => format!("{}\n{}", paint(HEADING, "Any one of these gives a plan (each was solved):"), list(repairs)),
    });
    sections.join("\n")
}

/// The requirements that cannot hold together, at their lines.
pub fn conflict(spec: &Spec, model: &Model, conflict: &Conflict, detail: Detail) -> String {
    cite(spec, &conflict.items(spec, model), &conflict.reasoning, conflict.minimal, detail)
}

pub(super) fn cite(spec: &Spec, items: &[Item], reasoning: &Reasoning, minimal: bool, detail: Detail) -> String {
    let shown = selection(items, detail);
    let hidden = items.len() - shown.len();
    let (placed, unplaced): (Vec<_>, Vec<_>) = shown.into_iter().partition(|item| item.span.is_some());
    let file = |item: &Item| item.span.map(|span| span.file);
    let files: Vec<_> =
        placed.chunk_by(|one, other| file(one) == file(other)).map(|items| Excerpt::new(spec, items)).collect();
    let mut notes: Vec<_> = unplaced.iter().map(|item| item.text.clone()).collect();
    notes.extend((hidden > 0).then(|| format!("and {} more (--all lists them)", count(hidden))));
    notes.extend(reasoning.steps.iter().chain([&reasoning.because]).cloned());
    notes.extend(match items.len() {
        0 | 1 => None,
        all if minimal => Some(format!("drop any one of these {} and the others can be met", count(all))),
        _ => Some("this conflict is proven, but it may not be minimal: some of it may play no part".into()),
    });
    let group = Group::with_title(Level::ERROR.primary_title(&reasoning.claim))
        .elements(files.iter().map(Excerpt::snippet))
        .elements(notes.iter().map(|note| Level::NOTE.no_name().message(note)));
    Renderer::styled().render(&[group]) + "\n"
}

/// Of too many items, the first few of each kind: a thousand `replicas` must not hide the one `drain`.
fn selection(items: &[Item], detail: Detail) -> Vec<&Item> {
    let (mut seen, are_few) = (FxHashMap::<_, usize>::default(), items.len() <= detail.limit(MOST_ITEMS));
    let is_early = |item: &&Item| {
        let count = seen.entry((item.path.first().cloned(), item.path.get(2).cloned())).or_default();
        *count += 1;
        are_few || *count <= MOST_OF_A_KIND
    };
    items.iter().filter(is_early).collect()
}

/// The items of one file.
struct Excerpt<'a> {
    name: String,
    /// With LF for every line end, and every byte in its place.
    text: String,
    items: &'a [&'a Item],
}

impl<'a> Excerpt<'a> {
    fn new(spec: &Spec, items: &'a [&'a Item]) -> Self {
        let (sources, file) = (spec.sources(), items[0].span.unwrap_or_default().file);
        Self {
            name: plain(sources.name(file)),
            text: sources.text(file).replace("\r\n", " \n").replace('\r', "\n"),
            items,
        }
    }

    fn snippet(&self) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
        let first_line = |span: Span| {
            let marked = self.text.get(span.bytes()).unwrap_or_default();
            span.start as usize..span.start as usize + marked.lines().next().map_or(0, |line| line.trim_end().len())
        };
        let marks = self
            .items
            .iter()
            .filter_map(|item| Some(AnnotationKind::Primary.span(first_line(item.span?)).label(&item.text)));
        Snippet::source(&self.text).path(&self.name).annotations(marks)
    }
}

fn list(repairs: &[Repair]) -> String {
    let rows: Vec<_> = repairs.iter().map(|repair| (&repair.text, plain(&repair.flags()), price(repair))).collect();
    let (texts, flags) = (rows.iter().map(|row| row.0.len()).max(), rows.iter().map(|row| row.1.len()).max());
    let fits = texts.unwrap_or(0) + flags.unwrap_or(0) <= WIDEST_ROW;
    let mut table = Table::default();
    for (position, (text, flags, price)) in (1..).zip(rows) {
        if fits {
            table.row([format!("{position}. {text}"), paint(GOOD, flags), paint(ASIDE, price)]);
        } else {
            table.line(format!(
                "  {position}. {text}  {}\n       {}",
                paint(ASIDE, format!("({price})")),
                paint(GOOD, flags)
            ));
        }
    }
    table.to_string()
}

fn price(repair: &Repair) -> String {
    let cost = repair.cost.map(|it| format!("cost {}{}", if it.is_proven() { "" } else { "about " }, number(it.value)));
    let moves = repair.moves.filter(|it| *it.value.numer() != 0).map(|it| format!("moves {}", number(it.value)));
    let doubt = (!repair.least).then(|| "a smaller change may do".into());
    words::list([cost, moves, doubt].into_iter().flatten(), usize::MAX)
}

/// What is left out and why, and then the plan for the rest.
pub fn partial(spec: &Spec, model: &Model, partial: &Partial, why: Option<&Explanation>, detail: Detail) -> String {
    let rest = summary::titled("The rest:", &partial.model, &partial.plan, detail);
    format!("{}\n{rest}", left_out(spec, model, partial, why, detail))
}

/// The replicas that a partial plan does not place, and why.
pub fn left_out(spec: &Spec, model: &Model, partial: &Partial, why: Option<&Explanation>, detail: Detail) -> String {
    let missing = partial.unplaced.iter().map(|&(_, count)| count as usize).sum();
    let mut table = Table::default();
    table.line(format!("{} {} left out.", paint(CAUTION.bold(), "Partial plan:"), counted(missing, "replica")));
    for &(id, lack) in partial.unplaced.iter().take(detail.limit(MOST_ITEMS)) {
        let role = &model.roles[id];
        let placed = role.replicas.min - lack;
        let stopped = role.current.iter().take(role.replicas.min as usize).skip(placed as usize).flatten().count();
        let warning = if stopped == 0 {
            String::new()
        } else {
            paint(CAUTION, format!("stops {} that run{} now", count(stopped), if stopped == 1 { "s" } else { "" }))
        };
        let share = format!("{} of {}", count(lack as usize), count(role.replicas.min as usize));
        table.row([words::role(model, id), share, format!("priority {}", role.priority), warning]);
    }
    if let Some(others) = partial.unplaced.len().checked_sub(detail.limit(MOST_ITEMS)).filter(|&others| others > 0) {
        table.row([format!("and {} more", counted(others, "role"))]);
    }
    let unproven = || "The search found no room for them, and no proof that there is none.\n".into();
    let why = why.map_or_else(unproven, |why| explanation(spec, model, why, detail));
    format!("{table}\n{why}")
}

/// The answer of `plan why`.
pub fn why(spec: &Spec, model: &Model, baseline: &Plan, (wish, why): (Wish, &Why), detail: Detail) -> String {
    let (who, place) = (words::role(model, wish.role), words::machine(model, wish.machine));
    match why {
        Why::Granted(_) if baseline.placement.machines[wish.role].contains(&wish.machine) => {
            format!("The plan does put {who} on {place}.\n")
        }
        Why::Granted(plan) => format!(
            "{}\n\n{}",
            trade(model, baseline, plan, &format!("{who} can run on {place}")),
            comparison(model, baseline, plan)
        ),
        Why::Refused(_, Some(reason)) => conflict(spec, model, reason, detail),
        Why::Refused(verdict, None) => summary::verdict(model, verdict, detail),
    }
}

fn trade(model: &Model, baseline: &Plan, plan: &Plan, possible: &str) -> String {
    let mut goals = model.goals.iter().zip(baseline.scores.iter().zip(&plan.scores));
    match goals.find(|(_, (before, after))| before.value != after.value) {
        None => format!("{possible}, and the plan is just as good: another was picked."),
        Some((goal, (before, after))) if (after.value > before.value) == goal.maximize => {
            format!("{possible}, and that gives a better `{}` than the search had found.", plain(&goal.name))
        }
        Some((goal, (before, after))) => {
            let (name, before, after) = (plain(&goal.name), number(before.value), number(after.value));
            format!("{possible}, but `{name}` would be {after}, not {before}.")
        }
    }
}

fn comparison(model: &Model, baseline: &Plan, plan: &Plan) -> String {
    let mut table = Table::default().align_right([1, 2, 3]);
    table.row(["", "as planned", "with it there", "change"].map(|title| paint(HEADING, title)));
    for (goal, (&Score { value: before, .. }, &Score { value: after, .. })) in
        model.goals.iter().zip(baseline.scores.iter().zip(&plan.scores))
    {
        let change = format!("{}{}", if after > before { "+" } else { "" }, number(after - before));
        table.row([
            plain(&goal.name),
            number(before),
            number(after),
            if after == before { String::new() } else { change },
        ]);
    }
    let is_proven = baseline.is_optimal() && plan.is_optimal();
    format!(
        "{table}\n{}\n",
        if is_proven {
            "Both are proven optimal."
        } else {
            "These are the best that the search found, not proven optimal."
        }
    )
}
