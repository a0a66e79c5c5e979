//! Imports point one way: no module of a crate comes back to itself through others.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

fn word(text: &str) -> &str {
    text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// The first name of each path in the tree that `text` begins with: `a` and `c` in `{a::{b}, c}`.
fn heads(text: &str) -> Vec<&str> {
    let Some(inside) = text.strip_prefix('{') else { return vec![word(text)] };
    let (mut heads, mut depth) = (vec![word(inside)], 0);
    for (at, c) in inside.char_indices() {
        match (c, depth) {
            ('}', 0) => break,
            (',', 0) => heads.push(word(&inside[at + 1..])),
            _ => depth += i32::from(c == '{') - i32::from(c == '}'),
        }
    }
    heads
}

/// The code of each top-level module, without comments and tests.
fn modules(root: &Path) -> BTreeMap<String, String> {
    let mut modules = BTreeMap::<_, String>::new();
    for file in glob::glob(&format!("{}/**/*.rs", root.display())).unwrap().map(Result::unwrap) {
        let top = word(file.strip_prefix(root).unwrap().to_str().unwrap()).to_owned();
        let text = if file.ends_with("tests.rs") { String::new() } else { fs::read_to_string(&file).unwrap() };
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        modules.entry(top).or_default().extend(lines.filter(|line| !line.trim_start().starts_with("//")));
    }
    modules
}

/// `glob` is the module whose names the crate's root exports without listing them.
fn cycles(root: &str, glob: &str) -> Vec<String> {
    let modules = modules(Path::new(root));
    let exports = modules["lib"].split("pub use ").skip(1).filter_map(|path| path.split_once("::"));
    let homes: BTreeMap<_, _> =
        exports.flat_map(|(module, names)| heads(names).into_iter().map(move |name| (name, module))).collect();
    let mut graph = DiGraphMap::<&str, ()>::new();
    for (module, code) in &modules {
        for name in code.split("crate::").skip(1).flat_map(heads).filter(|name| !name.is_empty()) {
            let home = if modules.contains_key(name) { name } else { homes.get(name).unwrap_or(&glob) };
            graph.add_edge(module, home, ());
        }
    }
    assert!(graph.edge_count() > modules.len());
    tarjan_scc(&graph).into_iter().filter(|group| group.len() > 1).map(|group| group.join(", ")).collect()
}

#[test]
fn no_module_imports_one_that_imports_it() {
    assert_eq!([cycles("src", "lib"), cycles("models/src", "model"), cycles("solvers/src", "lib")].concat(), [""; 0]);
}
