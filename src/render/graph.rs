//! The precedence graph, for Graphviz and for Mermaid.

use std::fmt::Write;

use plan_models::{Model, Step};

use crate::order::{Cause, Deployment};
use crate::words;

/// How one language spells the parts of a graph.
struct Syntax {
    opening: &'static str,
    wave: fn(u32) -> String,
    step: fn(usize, &str) -> String,
    wave_end: &'static str,
    edge: fn(u32, u32, Option<&str>) -> String,
    closing: &'static str,
}

pub fn dot(model: &Model, deployment: &Deployment) -> String {
    let syntax = Syntax {
        opening: "digraph steps {\n  rankdir=LR\n  node [shape=box]\n",
        wave: |wave| format!("subgraph cluster_{wave} {{\n    label=\"wave {wave}\""),
        step: |id, text| {
            format!("s{id} [label=\"{}\"]", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
        },
        wave_end: "}",
        edge: |before, step, label| {
            format!("s{before} -> s{step}{}", label.map(|it| format!(" [label=\"{it}\"]")).unwrap_or_default())
        },
        closing: "}\n",
    };
    draw(model, deployment, &syntax)
}

pub fn mermaid(model: &Model, deployment: &Deployment) -> String {
    let syntax = Syntax {
        opening: "flowchart LR\n",
        wave: |wave| format!("subgraph w{wave} [\"wave {wave}\"]"),
        step: |id, text| format!("s{id}[\"{}\"]", with_entity_codes(text)),
        wave_end: "end",
        edge: |before, step, label| {
            format!("s{before} -->{} s{step}", label.map(|it| format!("|{it}|")).unwrap_or_default())
        },
        closing: "",
    };
    draw(model, deployment, &syntax)
}

/// Mermaid reads HTML, Markdown and directives in labels, but none of them in entity codes.
fn with_entity_codes(text: &str) -> String {
    let harmless = |c: char| c.is_alphanumeric() || " -/.".contains(c);
    text.chars().map(|c| if harmless(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
}

fn draw(model: &Model, deployment: &Deployment, syntax: &Syntax) -> String {
    let (mut text, mut id) = (String::from(syntax.opening), 0);
    let mut line = |indent: usize, line: &str| writeln!(text, "{:indent$}{line}", "").expect("a string takes any text");
    for wave in deployment.steps.chunk_by(|a, b| a.wave == b.wave) {
        line(2, &(syntax.wave)(wave[0].wave));
        for step in wave {
            id += 1;
            line(4, &(syntax.step)(id, &caption(model, step)));
        }
        line(2, syntax.wave_end);
    }
    for (before, step, cause) in deployment.edges() {
        let label = match cause {
            Cause::Sequence => None,
            Cause::Room => Some("room"),
            Cause::Limit => Some("limit"),
            Cause::Availability => Some("availability"),
            Cause::After => Some("after"),
        };
        line(2, &(syntax.edge)(before + 1, step + 1, label));
    }
    text + syntax.closing
}

fn caption(model: &Model, step: &Step) -> String {
    let (action, machine) = (step.action.name(), words::machine(model, step.machine));
    match (step.action.replica().map(|replica| words::replica(model, replica)), step.action.from()) {
        (None, _) => format!("{action} {machine}"),
        (Some(replica), None) => format!("{action} {replica} on {machine}"),
        (Some(replica), Some(from)) => format!("{action} {replica} from {} to {machine}", words::machine(model, from)),
    }
}
