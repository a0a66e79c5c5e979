//! Every command on a full disk, with a file that cannot be read, and with nobody reading its output.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Run, command};

const SPEC: &str = "
machines: {m: {count: 3, resources: {cpu: 2}}}
roles: {web: {replicas: 2, needs: {cpu: 1}}}
current: {web: [m-1, m-2]}
scenarios: {more: {scale: {web: 2}}}
operators: {fine: {check: 'true'}}
deploy: {actions: {start: 'touch started', stop: 'true'}}
";

/// Those that take `-o`.
const COMMANDS: [&str; 24] = [
    "spec.yaml",
    "spec.yaml --format json",
    "spec.yaml --format html",
    "spec.yaml --format csv",
    "check spec.yaml",
    "why spec.yaml web m-1",
    "whatif spec.yaml",
    "headroom spec.yaml web",
    "survive spec.yaml --lose machine",
    "size spec.yaml --lose machine",
    "roll spec.yaml --each machine",
    "import kubernetes node.yaml",
    "show spec.yaml",
    "diff spec.yaml",
    "query spec.yaml cost",
    "export spec.yaml --as ansible",
    "export spec.yaml --as lp",
    "export spec.yaml --as dot",
    "apply spec.yaml --dry-run --format json",
    "rollback 1 --dry-run --format json",
    "history",
    "converge spec.yaml --machine m-1 --dry-run",
    "operators spec.yaml",
    "schema",
];
const ONLY_PRINTING: [&str; 4] = ["init -", "completions bash", "--help", "--version"];

/// A folder with a spec that has been applied.
struct Site(tempfile::TempDir);

impl Site {
    fn new() -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        fs::write(site.path("spec.yaml"), SPEC).unwrap();
        fs::write(site.path("node.yaml"), "{apiVersion: v1, kind: Node, metadata: {name: a}}").unwrap();
        assert_eq!(finish(&mut site.command("apply spec.yaml --yes")).code, 0);
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = command(&Vec::from_iter(line.split(' ')));
        command.current_dir(&self.0);
        command
    }

    /// No file can grow past `room` bytes.
    fn on_full_disk(&self, line: &str, room: u64) -> Run {
        let limit = move || {
            // SAFETY: neither call has preconditions, and both may be made between fork and exec.
            unsafe {
                libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: room, rlim_max: room });
            }
            Ok(())
        };
        let mut command = self.command(line);
        // SAFETY: `limit` takes no lock and no memory.
        finish(unsafe { command.pre_exec(limit) })
    }

    fn listing(&self, folder: &str) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().path()));
        paths.sort();
        paths
    }
}

fn finish(command: &mut Command) -> Run {
    command.output().unwrap().into()
}

#[track_caller]
fn assert_refused(line: &str, run: &Run, words: &str) {
    assert!(run.code == 2 && run.stderr.contains(words), "plan {line} gave {}: {}", run.code, run.stderr);
}

#[test]
fn a_full_standard_output_is_an_error() {
    let site = Site::new();
    for line in COMMANDS.into_iter().chain(ONLY_PRINTING) {
        let run = finish(site.command(line).stdout(File::create("/dev/full").unwrap()));
        assert_refused(line, &run, "cannot write to standard output");
    }
}

#[test]
fn closed_pipes_are_no_error() {
    let site = Site::new();
    let closed = || std::io::pipe().unwrap().1;
    for line in COMMANDS.into_iter().chain(ONLY_PRINTING).chain(["apply spec.yaml --yes --drain m-1"]) {
        assert_eq!(finish(site.command(line).stdout(closed()).stderr(closed())).code, 0, "plan {line}");
    }
    assert!(site.path("started").exists());
}

#[test]
fn a_full_disk_leaves_the_old_output_and_nothing_else() {
    let site = Site::new();
    fs::write(site.path("out"), "old").unwrap();
    let before = site.listing("");
    for line in COMMANDS {
        assert_refused(line, &site.on_full_disk(&format!("{line} -o out"), 1), "File too large");
        assert_eq!((fs::read(site.path("out")).unwrap(), &site.listing("")), (b"old".into(), &before), "plan {line}");
    }
    assert_refused("init", &site.on_full_disk("init", 1), "cannot write allocate.yaml");
    assert_eq!(site.listing(""), before);
}

#[test]
fn a_full_disk_leaves_the_old_profiles() {
    let (site, line) = (Site::new(), "export spec.yaml --as profiles -o out");
    fs::create_dir(site.path("out")).unwrap();
    fs::write(site.path("out/m-1.json"), "old").unwrap();
    assert_refused(line, &site.on_full_disk(line, 1), "cannot write out/m-");
    assert_eq!(site.listing("out"), [site.path("out/m-1.json")]);
    assert_eq!(fs::read(site.path("out/m-1.json")).unwrap(), b"old");
}

#[test]
fn no_step_is_taken_that_the_journal_has_no_room_for() {
    let (site, line) = (Site::new(), "apply spec.yaml --yes --drain m-1 --state new");
    for room in [0, 100] {
        assert_refused(line, &site.on_full_disk(line, room), "new");
        assert!(!site.path("started").exists());
    }
    assert_eq!(finish(&mut site.command(line)).code, 0);
    assert!(site.path("started").exists());
    assert_eq!(fs::read_to_string(site.path("new/.gitignore")).unwrap(), "*\n");
}

/// A link to itself cannot be read even by root, whom permissions do not stop.
#[test]
fn a_file_that_cannot_be_read_is_named() {
    let site = Site::new();
    std::os::unix::fs::symlink("shut.yaml", site.path("shut.yaml")).unwrap();
    fs::write(site.path("includes.txt"), "include: [shut.yaml]").unwrap();
    let direct = COMMANDS.into_iter().filter(|line| line.contains(".yaml"));
    let direct = direct.map(|line| line.replace("spec.yaml", "shut.yaml").replace("node.yaml", "shut.yaml"));
    let others = [
        "includes.txt",
        "spec.yaml --with shut.yaml",
        "spec.yaml --from shut.yaml",
        "apply spec.yaml --plan shut.yaml",
        "converge --profile shut.yaml",
        "import kubernetes node.yaml --catalogue shut.yaml",
        "import kubernetes .",
    ];
    for line in direct.chain(others.map(String::from)) {
        assert_refused(&line, &finish(&mut site.command(&line)), "shut.yaml");
    }
}

#[test]
fn output_replaces_neither_a_saved_plan_nor_a_profile() {
    let site = Site::new();
    for (making, line, file) in [
        ("spec.yaml -o saved.json", "apply spec.yaml --dry-run --plan", "saved.json"),
        ("export spec.yaml --as profiles -o out", "converge --profile", "out/m-1.json"),
    ] {
        finish(&mut site.command(making));
        let before = fs::read(site.path(file)).unwrap();
        assert_refused(line, &finish(&mut site.command(&format!("{line} {file} -o {file}"))), "would overwrite");
        assert_eq!(fs::read(site.path(file)).unwrap(), before);
    }
}
