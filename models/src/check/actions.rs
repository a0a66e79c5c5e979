//! Reads `deploy`, and the roles' `actions`.

use std::time::Duration;

use super::roles::RoleDraft;
use super::values::section;
use crate::diagnostic::Report;
use crate::keys::{DEPLOY_KEYS, PROCEDURE_KEYS};
use crate::{Actions, Command, Deploy, Diagnostic, Node, Procedure, Procedures, Value, Verb};

const ROLE_VERBS: &[Verb] = &[Verb::Start, Verb::Stop, Verb::Move, Verb::Update, Verb::Ready, Verb::Observe];
const EACH_ROLE_VERBS: &[Verb] = &[Verb::Start, Verb::Stop, Verb::Ready];

pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const DEFAULT_INTERVAL: Duration = Duration::from_secs(1);
const MOST_RETRIES: u32 = 1000;

/// What a command gets unless it says otherwise.
#[derive(Clone, Copy)]
struct Patience {
    timeout: Duration,
    retries: u32,
}

impl Patience {
    fn overridden(self, node: &Node, report: &mut Report) -> Self {
        Self {
            timeout: wait(node, "timeout", report).unwrap_or(self.timeout),
            retries: node.get("retries").and_then(|it| report.whole(it, 0..=MOST_RETRIES)).unwrap_or(self.retries),
        }
    }
}

pub(super) fn deploy(tree: &Node, roles: &[RoleDraft], report: &mut Report) -> Deploy {
    let absent = Node::map(tree.span, []);
    let node = tree.get("deploy").unwrap_or(&absent);
    report.keys(node, "key", &[DEPLOY_KEYS]);
    let patience = Patience { timeout: DEFAULT_TIMEOUT, retries: 0 }.overridden(node, report);
    let shared = procedures(node, &Verb::NAMES.map(|(_, verb)| verb), patience, report);
    let roles = roles.iter().filter_map(|role| {
        let verbs = if role.replicas.is_some() { ROLE_VERBS } else { EACH_ROLE_VERBS };
        let own = procedures(role.node?, verbs, patience, report);
        (!own.is_empty()).then(|| (role.name.to_owned(), own))
    });
    let actions = Actions { shared, roles: roles.collect() }.into();
    let mut cap = |key| node.get(key).and_then(|value| report.whole(value, 1..=u32::MAX));
    Deploy { max_parallel: cap("max_parallel"), max_per_machine: cap("max_per_machine"), actions }
}

fn procedures(owner: &Node, verbs: &[Verb], patience: Patience, report: &mut Report) -> Procedures {
    let entries = section(owner, "actions", report).iter().filter_map(|entry| {
        let Some(&verb) = verbs.iter().find(|verb| verb.name() == entry.key) else {
            let names = verbs.iter().map(|verb| verb.name());
            if Verb::NAMES.iter().any(|(name, _)| *name == entry.key) {
                let fault = Diagnostic::new(entry.key_span, format!("this role has no `{}` of its own", entry.key));
                report.add(fault.help(format!("it may have: {}", Vec::from_iter(names).join(", "))));
            } else {
                report.unknown(entry.key_span, "action", &entry.key, names);
            }
            return None;
        };
        Some((verb, procedure(&entry.value, patience, report)?))
    });
    entries.collect()
}

fn procedure(node: &Node, patience: Patience, report: &mut Report) -> Option<Procedure> {
    let Patience { timeout, retries } = patience.overridden(node, report);
    let interval = wait(node, "interval", report).unwrap_or(DEFAULT_INTERVAL);
    if node.is_map() {
        report.keys(node, "key", &[PROCEDURE_KEYS]);
        if node.get("run").is_none() {
            report.error(node.span, "an action needs a command under `run`");
        }
    }
    let run = command(if node.is_map() { node.get("run")? } else { node }, report)?;
    Some(Procedure { run, timeout, retries, interval })
}

/// Null is no command.
pub(super) fn command(node: &Node, report: &mut Report) -> Option<Command> {
    match &node.value {
        _ if node.is_null() => None,
        // The shell would take it for a success.
        Value::Quoted(text) if text.trim().is_empty() => {
            report.expected(node, "a command");
            None
        }
        Value::List(items) if !items.is_empty() => {
            let arguments = items.iter().filter_map(|item| report.text(item, "an argument").map(String::from));
            Some(Command::Arguments(arguments.collect()))
        }
        _ => report.text(node, "a command: text, or a program and its arguments").map(|it| Command::Shell(it.into())),
    }
}

pub(super) fn wait(owner: &Node, key: &str, report: &mut Report) -> Option<Duration> {
    let node = owner.get(key)?;
    let length = node.text().and_then(crate::parse_duration).filter(|length| !length.is_zero());
    if length.is_none() {
        report.expected(node, "a duration above zero, such as 90s or 5m");
    }
    length
}
