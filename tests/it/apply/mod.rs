//! Carrying plans out, on fleets that are files in a temporary folder.

mod converging;
mod crashes;
mod journal;
mod mock;
mod operators;
mod rolling_back;
mod running;

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use crate::support::{Run, command};

struct Folder(tempfile::TempDir);

impl Folder {
    /// With the spec as `spec.yaml`.
    fn new(spec: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("spec.yaml", spec);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// Empty if there is no such file.
    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    /// The lines of `log` since the last call, sorted and joined.
    fn news(&self) -> String {
        let log = self.read("log");
        self.write("log", "");
        let mut lines: Vec<_> = log.lines().map(str::trim).collect();
        lines.sort_unstable();
        lines.join("; ")
    }

    /// `line` is split at its spaces.
    fn command(&self, line: &str) -> Command {
        let mut command = command(&Vec::from_iter(line.split_whitespace()));
        command.current_dir(self.0.path());
        command
    }

    fn spawn(&self, line: &str) -> Child {
        self.command(line).spawn().unwrap()
    }

    /// Runs `plan`, and checks its exit code.
    #[track_caller]
    fn expect(&self, code: i32, line: &str) -> Run {
        let run = finish(self.spawn(line));
        assert_eq!(run.code, code, "plan {line}\n{}{}", run.stdout, run.stderr);
        run
    }

    #[track_caller]
    fn apply(&self, flags: &str) -> Run {
        self.expect(0, &format!("apply spec.yaml --yes {flags}"))
    }

    /// Waits until `child` has made the file appear.
    fn await_file(&self, name: &str, child: &mut Child) {
        while self.read(name).is_empty() {
            assert!(child.try_wait().unwrap().is_none(), "it ended before it wrote {name}");
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

fn finish(child: Child) -> Run {
    child.wait_with_output().unwrap().into()
}

#[track_caller]
fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// Two machines and two replicas, with actions that log what they are asked to do, and fail if `fail-VERB` exists.
/// `more` goes at the end of `deploy.actions`.
fn small(more: &str) -> String {
    let action = |verb| {
        let names = "$PLAN_ROLE${PLAN_REPLICA:+/$PLAN_REPLICA} $PLAN_MACHINE";
        format!("    {verb}: test ! -e fail-{verb} && echo {verb} {names} >> log\n")
    };
    let actions = String::from_iter(["prepare", "start", "stop", "update", "maintain", "release"].map(action));
    format!(
        "machines: {{m: {{count: 3, resources: {{cpu: 1}}}}}}\n\
         roles: {{web: {{replicas: 2, needs: {{cpu: 1}}, min_available: 1, config: {{version: 1}}}}}}\n\
         current: {{web: [m-1, m-2]}}\n\
         deploy:\n  actions:\n{actions}{more}"
    )
}
