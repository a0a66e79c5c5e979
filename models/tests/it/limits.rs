//! The limits that the manual states, each at its value and just past it. Those that take long to reach are tried only
//! from above.

use plan_models::{Diagnostics, Draft, Model};

use crate::support::{assert_says, draft, faults};

/// `spec` is read with `limit`, and refused in these `words` with one more.
#[track_caller]
fn holds(limit: usize, words: &str, spec: impl Fn(usize) -> String) {
    holds_for(limit, words, |size| Model::from_yaml(&spec(size)));
}

#[track_caller]
fn holds_for(limit: usize, words: &str, read: impl Fn(usize) -> Result<Model, Diagnostics>) {
    read(limit).unwrap_or_else(|faults| panic!("{faults}"));
    assert_says(&read(limit + 1).map(drop).expect_err("it is past the limit").to_string(), &[words]);
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|at| line(at) + "\n").collect()
}

fn computed(expression: &str) -> String {
    format!("vars:\n  a: \"${{{expression}}}\"")
}

#[test]
fn counts() {
    holds(1_000_000, "1000000 machines", |n| format!("machines: {{a: {{count: {}}}, b: {{}}}}", n - 1));
    holds(1_000_000, "1000000 objects", |n| format!("objects: {{a: {{count: {}}}, b: {{}}}}", n - 1));
    holds(10_000_000, "10000000 replicas", |n| format!("roles: {{a: {{replicas: {}}}, b: {{}}}}", n - 1));
    holds(10_usize.pow(19), "1e19", |n| format!("machines: {{a: {{resources: {{cpu: {n}}}}}}}"));
    holds(1 << 53, "9007199254740992", |n| format!("objects: {{a: {{config: {{x: !range [0, {n}]}}}}}}"));
    holds(1000, "to 1000", |n| format!("deploy: {{retries: {n}}}"));
    holds(1_000_000, "to 1000000", |n| format!("operators: {{a: {{steps: {n}}}}}"));
}

#[test]
fn nesting() {
    holds(64, "64 deep", |n| format!("vars: {{a: {}{}}}", "[".repeat(n - 2), "]".repeat(n - 2)));
    holds(64, "64 deep", |n| format!("vars: {}1{}", "{a: ".repeat(n - 1), "}".repeat(n - 1)));
    holds_for(64, "64 deep", |n| {
        let text = |at| if at < n { format!("include: [{}]", at + 1) } else { "vars: {}".into() };
        let files = Vec::from_iter((1..=n).map(|at| (at.to_string(), text(at))));
        let files = Vec::from_iter(files.iter().map(|(name, text)| (name.as_str(), text.as_str())));
        draft(&files, &[]).and_then(Draft::compose)?.model()
    });
}

#[test]
fn chains() {
    for link in ["${NEXT}", "{extends: NEXT}"] {
        let line = |at: usize| format!("  a{at}: {}", link.replace("NEXT", &format!("a{}", at + 1)));
        holds(100, "100 deep", |n| format!("vars:\n{}  a{n}: {{x: 1}}", lines(n, line)));
    }
}

#[test]
fn expansion() {
    holds(1 << 20, "1 MiB", |n| format!("vars:\n  a: {}\n  b: x${{a}}", "y".repeat(n - 1)));
    holds(1000, "too many values", |thousands| computed(&format!("range({thousands} * 1000)")));
    let labels = lines(100, |at| format!("      l{at}: a"));
    assert_says(&faults(&format!("machines:\n  a:\n    count: 1000000\n    labels:\n{labels}")), &["100000000"]);
}

#[test]
fn expressions() {
    holds(1 << 20, "1 MiB long", |n| format!("constraints: {{a: '1{}> 0'}}", " ".repeat(n - 4)));
    holds(50, "50 deep", |n| computed(&format!("{}1{}", "(".repeat(n - 1), ")".repeat(n - 1))));
    let loops = |count| " for a in [1]".repeat(count);
    holds(62, "`for` clauses", |n| computed(&format!("sum(sum(1{}){})", loops(31), loops(n - 31))));
    holds(10_000_000, "10,000,000 items", |n| computed(&format!("len(range({n}))")));
}
