//! The README, the manual and the examples are tests too.
//!
//! Each page is followed from top to bottom, in a folder of its own that has a copy of `examples/`:
//!
//! - a `console` block must print what it shows; `TRYCMD=overwrite` writes the real output into the page;
//! - a `sh` block must succeed;
//! - a `yaml` block must be part of an example or pass `plan check`. One that opens with `# NAME.yaml` is saved as that.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::{Run, run, run_with_input};

/// These build, install, test or measure the project, so a test cannot run them.
const OWN_TOOLS: [&str; 6] = ["cargo ", "scripts/", "benches/", "fuzz/", "tests/", "git clone "];
/// Stands in for kubectl: a small cluster, on which every change succeeds.
const KUBECTL: &str = r#"#!/bin/sh
case "$*" in *" -A "*) cat examples/kubernetes-dump/cluster.json ;; esac
"#;

fn files(pattern: &str) -> Vec<PathBuf> {
    let found = glob::glob(pattern).unwrap().map(Result::unwrap);
    let files: Vec<_> = found.filter(|path| path.is_file()).collect();
    assert!(!files.is_empty(), "nothing matches {pattern}");
    files
}

fn pages() -> Vec<PathBuf> {
    [files("README.md"), files("docs/*.md")].concat()
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

/// Where a page is followed.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        for example in files("examples/**/*") {
            let copy = desk.folder().join(&example);
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(example, copy).unwrap();
        }
        let kubectl = desk.0.path().join("kubectl");
        fs::write(&kubectl, KUBECTL).unwrap();
        fs::set_permissions(kubectl, fs::Permissions::from_mode(0o755)).unwrap();
        symlink(env!("CARGO_BIN_EXE_plan"), desk.0.path().join("plan")).unwrap();
        desk
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("folder")
    }

    /// Returns the block, as trycmd has left it. That runs a file's commands in the folder of the same name.
    fn console(&self, place: &str, block: &str) -> String {
        let case = self.0.path().join(format!("{}.md", place.replace(['/', '.', ':'], "-")));
        symlink(self.folder(), case.with_extension("in")).unwrap();
        fs::write(&case, format!("```{block}```\n")).unwrap();
        trycmd::TestCases::new().case(&case).run();
        read(case).split("```").nth(1).unwrap().into()
    }

    fn script(&self, place: &str, script: &str) {
        let ours = script.lines().filter(|line| !OWN_TOOLS.iter().any(|tool| line.starts_with(tool)));
        let path = format!("{}:{}", self.0.path().display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-ec", &Vec::from_iter(ours).join("\n")]).current_dir(self.folder()).env("PATH", path);
        let run = Run::from(shell.stdin(Stdio::null()).output().unwrap());
        assert_eq!(run.code, 0, "{place}: {}{}", run.stdout, run.stderr);
    }

    fn sample(&self, place: &str, yaml: &str) {
        let name = yaml.lines().next().and_then(|line| line.strip_prefix("# ")).filter(|it| it.ends_with(".yaml"));
        name.into_iter().for_each(|name| fs::write(self.folder().join(name), yaml).unwrap());
        if !files("examples/**/*.yaml").iter().any(|example| read(example).contains(yaml)) {
            let run = run_with_input(&["check", "-"], yaml);
            assert_eq!(run.code, 0, "{place}: {}{}", run.stdout, run.stderr);
        }
    }
}

fn follow(page: &Path) {
    let (text, desk, mut line) = (read(page), Desk::new(), 1);
    let mut parts = Vec::new();
    for (position, part) in text.split("```").enumerate() {
        let place = format!("{}:{line}", page.display());
        line += part.matches('\n').count();
        parts.push(part.to_owned());
        match part.split_once('\n').filter(|_| position % 2 == 1) {
            None => {}
            Some(("console", _)) => parts[position] = desk.console(&place, part),
            Some(("sh", script)) => desk.script(&place, script),
            Some(("yaml", yaml)) => desk.sample(&place, yaml),
            Some((language, _)) => panic!("{place}: no test runs a block of `{language}`"),
        }
    }
    if parts.join("```") != text {
        fs::write(page, parts.join("```")).unwrap();
    }
}

#[test]
fn every_page_can_be_followed() {
    let pages = pages();
    std::thread::scope(|scope| pages.iter().for_each(|page| drop(scope.spawn(|| follow(page)))));
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    String::from_iter(kept).trim().to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        let text = read(&page);
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || read(&target).lines().any(|line| line.starts_with('#') && anchor(line) == wanted);
            assert!(target.exists() && (wanted.is_empty() || has_heading()), "{}: {link}", page.display());
        }
    }
}

#[test]
fn the_readme_lists_every_page() {
    let readme = read("README.md");
    for page in files("docs/*.md") {
        assert!(readme.contains(&format!("]({}) |", page.display())), "{}", page.display());
    }
}

#[test]
fn every_example_has_a_plan() {
    for example in files("examples/*.yaml") {
        let run = run(&[example.to_str().unwrap(), "--first"]);
        assert_eq!(run.code, 0, "{}: {}{}", example.display(), run.stdout, run.stderr);
    }
}
