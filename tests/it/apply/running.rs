//! `plan apply`, from asking to stopping.

use std::process::{Child, Command};

use serde_json::{Value, json};

use super::{Folder, assert_says, finish, small};

const MOVED: &str = "prepare m-3; release m-1; start web/1 m-3; stop web/1 m-1";

/// One replica to start, with these actions.
fn lone(actions: &str) -> Folder {
    Folder::new(&format!("machines: {{m: {{}}}}\nroles: {{web: {{}}}}\ndeploy:\n  actions:\n    {actions}"))
}

#[test]
fn nothing_runs_without_consent() {
    let folder = Folder::new(&small(""));
    assert_says(&folder.expect(2, "apply spec.yaml --drain m-1").stderr, "pass --yes");
    assert_says(&folder.expect(0, "apply spec.yaml --drain m-1 --dry-run").stdout, "m-1 → m-3");
    folder.expect(0, "spec.yaml --drain m-1");
    assert_eq!(folder.news(), "");
}

#[test]
fn the_journal_outranks_a_stale_current_but_not_an_edited_one() {
    let folder = Folder::new(&small(""));
    folder.apply("--drain m-1");
    assert_eq!(folder.news(), MOVED);
    folder.apply("");
    assert_eq!(folder.news(), "");
    folder.write("spec.yaml", &small("").replace("[m-1, m-2]", "[m-3, null]"));
    assert_says(&folder.apply("").stdout, "web/2  is not running");
    assert_eq!(folder.news(), "start web/2 m-2");
}

#[test]
fn a_step_waits_only_for_its_own_predecessors() {
    let folder = Folder::new(
        "machines: {m: {}}
roles:
  slow: {actions: {start: 'until test -e second; do sleep 0.01; done'}}
  first: {}
  second: {after: first}
deploy: {timeout: 1m, actions: {start: touch $PLAN_ROLE}}",
    );
    assert_says(&folder.apply("").stdout, "took 4 steps");
}

#[test]
fn names_and_values_reach_commands_as_text() {
    let nasty = |stem: &str| format!("{stem} 'a' \"b\" $(touch hacked) `touch hacked`; *\n-n \\");
    let (role, old, new, value) = (nasty("role"), nasty("old"), nasty("new"), nasty("value"));
    let record =
        r#"printf '%s\0' "$PLAN_ROLE" "$PLAN_REPLICA" "$PLAN_MACHINE" "$PLAN_FROM" "$(cat "$PLAN_PROFILE")" > told"#;
    let spec = json!({
        "machines": {&old: {"labels": {"age": "old"}}, &new: {}},
        "roles": {&role: {"move": "live", "config": {"motd": value}}},
        "current": {&role: [old]},
        "drain": {"age": "old"},
        "deploy": {"actions": {"move": record, "release": ["touch", "$PLAN_MACHINE; $(x)"]}},
    });
    let folder = Folder::new(&spec.to_string());
    folder.apply("");
    let told = folder.read("told");
    let told: Vec<_> = told.split('\0').collect();
    assert_eq!(told[..4], [&role, "1", &new, &old]);
    assert_eq!(serde_json::from_str::<Value>(told[4]).unwrap()["replicas"][format!("{role}/1")]["motd"], value);
    assert!(folder.path("$PLAN_MACHINE; $(x)").exists() && !folder.path("hacked").exists());
}

#[test]
fn a_failure_is_quoted_and_holds_back_what_depends_on_it() {
    let folder = Folder::new(&small("    ready: {run: 'echo no route; test -e up', timeout: 50ms}"));
    let run = folder.expect(1, "apply spec.yaml --yes --drain m-1");
    assert_says(&run.stderr, "start web/1 on m-3: `ready` timed out after 0.05s");
    assert_eq!(folder.news(), "prepare m-3; start web/1 m-3");
    assert!(!folder.path(".plan/fleet.json").exists());
    // With the drain called off, the copy that never served is cleared away.
    folder.apply("");
    assert_eq!(folder.news(), "release m-3; stop web/1 m-3");
    let run = lone("start: echo no route >&2; exit 7").expect(1, "apply spec.yaml --yes");
    assert_says(&run.stderr, "`start` exited with status 7\n  | no route\n");
}

#[test]
fn an_old_copy_is_kept_unless_its_replacement_is_still_ready() {
    let folder = Folder::new(&small("    ready: [./probe]"));
    std::os::unix::fs::symlink("/bin/sh", folder.path("probe")).unwrap();
    folder.write("fail-stop", "");
    folder.expect(1, "apply spec.yaml --yes --drain m-1");
    folder.remove("fail-stop");
    folder.remove("probe");
    folder.news();
    folder.expect(1, "apply spec.yaml --yes --drain m-1");
    assert_eq!(folder.news(), "");
}

#[test]
fn a_command_is_retried_as_often_as_it_may_be() {
    let spec = |retries| {
        format!("start: {{run: 'echo try >> log; test $(wc -l < log) = 3', retries: {retries}, interval: 1ms}}")
    };
    lone(&spec(1)).expect(1, "apply spec.yaml --yes");
    lone(&spec(2)).apply("");
}

#[test]
fn a_step_without_an_action_is_refused_before_anything_runs() {
    let folder = lone("prepare: echo prepare >> log");
    assert_says(&folder.expect(2, "apply spec.yaml --yes").stderr, "has to start web/1 on m, and no action says how");
    assert_eq!(folder.news(), "");
}

#[test]
fn a_replica_is_stopped_as_it_was_started_though_its_role_has_gone() {
    let with = |roles: &str| format!("machines: {{m: {{}}}}\nroles: {roles}\ndeploy: {{actions: {{start: 'true'}}}}");
    let folder = Folder::new(&with("{old: {config: {port: 81}, actions: {stop: 'cp $PLAN_PROFILE told'}}}"));
    folder.apply("");
    folder.write("spec.yaml", &with("{new: {}}"));
    folder.apply("");
    assert_says(&folder.read("told"), r#""old/1":{"port":81}"#);
}

#[test]
fn an_each_role_comes_and_goes_with_its_machine() {
    let agent = "agent: {replicas: each, actions: {start: echo hello $PLAN_MACHINE >> log, stop: echo bye $PLAN_MACHINE >> log}}";
    let folder = Folder::new(&small("").replacen("roles: {", &format!("roles: {{{agent}, "), 1));
    folder.apply("--drain m-1");
    assert_eq!(folder.read("log"), "prepare m-3\nhello m-3\nstart web/1 m-3\nstop web/1 m-1\nbye m-1\nrelease m-1\n");
}

#[test]
fn what_is_observed_is_checked_and_believed() {
    let folder = Folder::new(&small("    observe: cat seen").replace("min_available: 1", "move: never"));
    assert_says(&folder.expect(2, "apply spec.yaml --yes").stderr, "`observe` exited with status 1");
    for (seen, fault) in
        [("", "must print JSON"), (r#"{"web": ["m1"]}"#, "machine `m1`"), (r#"{"www": ["m-1"]}"#, "role `www`")]
    {
        folder.write("seen", seen);
        assert_says(&folder.expect(2, "apply spec.yaml --yes").stderr, fault);
    }
    folder.write("seen", r#"{"web": ["m-3", "m-2"]}"#);
    folder.apply("");
    folder.write("seen", r#"{"web": [null, "m-2"]}"#);
    let drift = json!([{"role": "web", "replica": 1, "intended": "m-3", "observed": null}]);
    assert_eq!(folder.expect(0, "history --format json").json()["drift"], drift);
    folder.news();
    folder.apply("");
    assert_eq!(folder.news(), "start web/1 m-3");
    assert_eq!(folder.expect(0, "history --format json --no-observe").json()["runs"][1]["drift"], drift);
}

#[test]
fn what_is_said_to_run_on_a_down_machine_is_replaced_once() {
    let folder = Folder::new(&small("    observe: cat seen"));
    folder.write("seen", r#"{"web": ["m-1", "m-2"]}"#);
    folder.apply("--down m-1");
    folder.apply("--down m-1");
    assert_eq!(folder.news(), "prepare m-3; start web/1 m-3");
}

#[test]
fn a_saved_plan_runs_only_on_the_spec_and_fleet_that_it_was_made_for() {
    let folder = Folder::new(&small(""));
    folder.expect(0, "spec.yaml --drain m-1 -o drain.json");
    assert_says(&folder.expect(2, "apply spec.yaml --yes --plan drain.json").stderr, "another spec");
    folder.apply("--plan drain.json --drain m-1");
    assert_eq!(folder.news(), MOVED);
    assert_says(&folder.expect(2, "apply spec.yaml --yes --plan drain.json --drain m-1").stderr, "fleet has changed");
    assert_eq!(folder.news(), "");
}

#[test]
fn a_saved_roll_goes_on_where_it_failed() {
    let folder = Folder::new(&small(""));
    folder.apply("--drain m-1");
    folder.expect(0, "roll spec.yaml --from .plan/fleet.json --each machine -o roll.json");
    folder.write("fail-stop", "");
    folder.expect(1, "apply spec.yaml --yes --plan roll.json");
    folder.remove("fail-stop");
    assert_says(&folder.apply("--plan roll.json").stdout, "Run 2 did not finish");
    let news = folder.news();
    let maintained: Vec<_> = news.split("; ").filter(|line| line.starts_with("maintain")).collect();
    assert_eq!(maintained, ["maintain m-1", "maintain m-2", "maintain m-3"]);
}

#[test]
fn another_fleets_journal_is_not_used_by_accident() {
    let folder = Folder::new(&small(""));
    folder.apply("");
    folder.write("other.yaml", &small("").replace("web", "mail"));
    assert_says(&folder.expect(2, "apply other.yaml --yes").stderr, "looks like another fleet");
    folder.expect(0, "apply other.yaml --yes --state other");
    assert_eq!(folder.news(), "");
}

/// Waits in a child process, whose id it leaves in `waiting`, until `go` exists.
const LINGER: &str = "(until test -e go; do sleep 0.01; done; echo started >> log) & echo $! > waiting; wait";

fn interrupt(child: &Child) {
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
}

fn await_word(child: &mut Child, word: &str) {
    use std::io::BufRead;
    let mut lines = std::io::BufReader::new(child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(word)));
}

/// A process that has ended may stay a zombie if nobody reaps it.
fn is_gone(folder: &Folder) -> bool {
    let state = std::fs::read_to_string(format!("/proc/{}/stat", folder.read("waiting").trim())).unwrap_or_default();
    state.is_empty() || state.contains(") Z")
}

fn await_gone(folder: &Folder) {
    let is_gone = (0..1000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        is_gone(folder)
    });
    folder.write("go", "");
    assert!(is_gone);
}

fn lingering_move() -> (Folder, Child) {
    let spec = small("").replace("min_available: 1", &format!("actions: {{start: '{LINGER}'}}"));
    let folder = Folder::new(&spec);
    let mut child = folder.spawn("apply spec.yaml --yes --drain m-1");
    folder.await_file("waiting", &mut child);
    (folder, child)
}

#[test]
fn an_interrupt_lets_what_runs_finish_and_a_second_run_is_locked_out() {
    let (folder, mut child) = lingering_move();
    assert_says(&folder.expect(2, "apply spec.yaml --yes").stderr, "another run is at work");
    assert_eq!(folder.expect(0, "history --format json").json()["runs"][0]["status"], "running");
    interrupt(&child);
    await_word(&mut child, "Stopping");
    folder.write("go", "");
    assert_eq!(finish(child).code, 130);
    assert_eq!(folder.news(), "prepare m-3; started");
    folder.apply("--drain m-1");
    assert_eq!(folder.news(), "release m-1; stop web/1 m-1");
}

#[test]
fn a_second_interrupt_leaves_no_orphan() {
    let (folder, mut child) = lingering_move();
    interrupt(&child);
    await_word(&mut child, "Stopping");
    interrupt(&child);
    assert_eq!(finish(child).code, 130);
    await_gone(&folder);
}

#[test]
fn a_timeout_leaves_no_orphan() {
    let folder = lone(&format!("start: {{run: '{LINGER}', timeout: 300ms}}"));
    assert_says(&folder.expect(1, "apply spec.yaml --yes").stderr, "timed out after 0.3s");
    await_gone(&folder);
}

#[test]
fn a_command_that_outlives_a_killed_run_is_waited_for() {
    let (folder, mut child) = lingering_move();
    child.kill().unwrap();
    child.wait().unwrap();
    let mut next = folder.spawn("apply spec.yaml --yes --drain m-1");
    await_word(&mut next, "Run 1 was killed, and left a command at work");
    assert_eq!(folder.news(), "prepare m-3");
    folder.write("go", "");
    assert_eq!(finish(next).code, 0);
}

#[test]
fn real_servers_are_drained_without_a_failed_request() {
    let demo = Command::new("examples/serve/demo.sh").arg(env!("CARGO_BIN_EXE_plan")).output().unwrap();
    let run = crate::support::Run::from(demo);
    assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
    assert_says(&run.stdout, "0 requests failed. Served: {\"node-1\":");
    assert_says(&run.stdout, "\"node-3\":");
}

#[test]
fn a_later_run_reads_the_files_as_a_plain_plan_does() {
    let folder = Folder::new(&format!("include: [more.yaml, link.yaml]\n{}", small("")));
    let more = "\u{feff}roles: {web: {replicas: !add 1}}".encode_utf16().flat_map(u16::to_le_bytes);
    std::fs::write(folder.path("more.yaml"), Vec::from_iter(more)).unwrap();
    std::os::unix::fs::symlink("more.yaml", folder.path("link.yaml")).unwrap();
    folder.apply("");
    assert_eq!(folder.news(), "prepare m-3; start web/3 m-3");
    folder.apply("");
    assert_eq!(folder.news(), "");
}
