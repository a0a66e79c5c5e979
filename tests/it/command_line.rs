//! Exit codes, streams and files.

use std::fs;
use std::io::Write;

use crate::support::{command, run, run_with_input};

const RUNNING: &str = "examples/running.yaml";

#[test]
fn the_exit_code_follows_the_verdict() {
    for (edit, code, status) in [
        ("roles.db.replicas=2", 0, "optimal"),
        ("roles.db.replicas=3", 1, "infeasible"),
        ("roles.db.min_available=2", 1, "unreachable"),
    ] {
        let run = run(&[RUNNING, "--drain", "host-1", "--set", edit, "--format", "json"]);
        assert_eq!((run.code, &run.json()["status"]), (code, &status.into()), "{edit}");
    }
}

#[test]
fn bad_input_is_shown_at_its_line_on_standard_error() {
    let spec = "machines: {node: {resources: {cpu: 4}}}\r\nroles:\r\n  wéb: {replcias: 3, needs: {cpo: 1}}\r\n";
    let run = run_with_input(&["-", "--format", "json"], spec);
    assert_eq!((run.code, run.stdout.as_str()), (2, ""));
    insta::assert_snapshot!(run.stderr);
}

#[test]
fn bad_usage_says_what_is_wrong() {
    for (arguments, said) in [
        (&["no-such.yaml"][..], "cannot read no-such.yaml"),
        (&[RUNNING, "--time-limit", "soon"], "expected a duration"),
        (&[RUNNING, "--threads", "0"], "--threads"),
        (&[RUNNING, "--from", RUNNING], "not a result"),
        (&["-", "--from", "-"], "only once"),
        (&[RUNNING, "-o", "no/such/folder/plan.txt"], "cannot write"),
        (&["roll", RUNNING, "--each", "zonr"], "did you mean `zone`?"),
    ] {
        let run = run(arguments);
        assert!(run.code == 2 && run.stderr.contains(said), "{arguments:?}: {}", run.stderr);
    }
}

#[test]
fn a_result_in_another_encoding_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fleet.json");
    let text = fs::read_to_string("tests/fixtures/result-1.json").unwrap().replace("host-2", "zürich");
    fs::write(&path, encoding_rs::WINDOWS_1252.encode(&text).0).unwrap();
    let run = run(&[RUNNING, "--from", path.to_str().unwrap()]);
    assert!(run.code == 2 && run.stderr.contains("not UTF-8"), "{}", run.stderr);
}

/// Each would take hours or all memory, in a reference as in a constraint.
#[test]
fn work_counts_as_steps_outside_loops_too() {
    let doubling = String::from_iter((0..40).map(|n| format!(" for a{} in [[a{n}, a{n}]]", n + 1)));
    let text = "x".repeat(500_000);
    for expression in
        [format!("all(a40 == a40 for a0 in [1]{doubling})"), format!("len(['{text}' for i in range(100000)]) > 0")]
    {
        for spec in [format!("vars: {{a: \"${{{expression}}}\"}}"), format!("constraints: {{a: \"{expression}\"}}")] {
            let run = run_with_input(&["check", "-"], &spec);
            assert!(run.code == 2 && run.stderr.contains("100,000,000 steps"), "{:.200}", run.stderr);
        }
    }
}

#[test]
fn the_same_input_gives_the_same_bytes() {
    let [first, second] = [(); 2].map(|()| run(&["examples/allocate.yaml", "--format", "json"]));
    assert_eq!((first.code, first.stdout), (0, second.stdout));
}

#[test]
fn every_engine_finds_the_optimum() {
    for solver in ["auto", "search", "milp", "sat"] {
        let run = run(&[RUNNING, "--drain", "host-1", "--solver", solver, "--format", "json"]);
        assert_eq!(run.json()["objective"][0]["value"], 2, "{solver}");
    }
}

#[test]
fn colour_is_only_for_those_who_want_it() {
    let coloured = |variables: &[&str]| {
        let output = command(&[RUNNING]).envs(variables.iter().map(|name| (name, "1"))).output().unwrap();
        output.stdout.contains(&0x1b)
    };
    assert_eq!([&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(coloured), [false, true, false]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let mut child = command(&["-", "--format", "json"]).spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(&fs::read(RUNNING).unwrap()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn output_never_destroys_an_input() {
    let folder = tempfile::tempdir().unwrap();
    let [spec, state] = ["spec.yaml", "fleet.json"].map(|name| folder.path().join(name).display().to_string());
    fs::copy(RUNNING, &spec).unwrap();
    assert_eq!(run(&[&spec, "-o", &spec]).code, 2);
    assert_eq!(fs::read(&spec).unwrap(), fs::read(RUNNING).unwrap());

    assert_eq!(run(&[&spec, "-o", &state]).stdout, "");
    let before = fs::read(&state).unwrap();
    let failed = run(&[&spec, "--from", &state, "-o", &state, "--set", "roles.db.replicas=3"]);
    assert_eq!((&failed.json()["status"], fs::read(&state).unwrap()), (&"infeasible".into(), before.clone()));
    assert_eq!(run(&[&spec, "--from", &state, "-o", &state, "--drain", "host-1"]).code, 0);
    assert_ne!(fs::read(&state).unwrap(), before);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_permissions_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [file, link] = ["plan.txt", "latest"].map(|name| folder.path().join(name));
    fs::write(&file, "").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    run(&[RUNNING, "-o", link.to_str().unwrap()]);
    assert!(link.is_symlink() && fs::read_to_string(&file).unwrap().starts_with("Optimal plan"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn check_reads_every_scenario() {
    let spec = "machines: {node: {}}\nroles: {web: {}}\nscenarios: {peak: {roles: {web: {replicas: many}}}}";
    assert_eq!(run_with_input(&["-"], spec).code, 0);
    let run = run_with_input(&["check", "-"], spec);
    assert!(run.code == 2 && run.stderr.contains("scenario `peak`"), "{}", run.stderr);
}

#[test]
fn check_gives_each_violation_as_data() {
    let run = run(&["check", RUNNING, "--set", "roles.web.needs.cpu=5", "--format", "json"]);
    let first = &run.json()["violations"][0];
    assert_eq!((run.code, &first["line"]), (1, &6.into()));
    assert_eq!(first["path"], serde_json::json!(["machines", "host", "resources", "cpu"]));
    assert_eq!(first["replicas"][1], serde_json::json!({"role": "web", "replica": 1, "machine": "host-1"}));
}

/// The signal may come before the first plan, so either status will do.
#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_ends_a_long_run_with_a_result() {
    let roles = (0..400)
        .map(|role| format!("r{role}: {{needs: {{a: {}, b: {}}}}}", 200 + role * 37 % 311, 200 + role * 53 % 293));
    let spec = format!(
        "{{machines: {{host: {{count: 400, resources: {{a: 1000, b: 1000}}}}}}, roles: {{{}}}}}",
        roles.collect::<Vec<_>>().join(", ")
    );
    let mut child = command(&["-", "--time-limit", "1h", "--solver", "search", "--format", "json"]).spawn().unwrap();
    child.stdin.take().unwrap().write_all(spec.as_bytes()).unwrap();
    let catches_ctrl_c = || {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        u64::from_str_radix(mask.trim(), 16).unwrap() & 1 << (libc::SIGINT - 1) != 0 || status.contains("zombie")
    };
    while !catches_ctrl_c() {
        std::thread::yield_now();
    }
    // SAFETY: the child has not been waited for, so the id is still its own.
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    let output = child.wait_with_output().unwrap();
    let result: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let expected = if output.status.success() { "feasible" } else { "unknown" };
    assert_eq!(result["status"], expected);
}
