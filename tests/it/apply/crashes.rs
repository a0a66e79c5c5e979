//! Runs that are killed, or whose steps fail, at random.

use std::os::unix::process::ExitStatusExt;
use std::thread::sleep;
use std::time::Duration;

use super::mock::{VERBS, Wish, fleet, judge};
use super::{Folder, finish};

/// Kills a run once its journal has gained some lines, and a moment later. Returns whether it was still running.
fn kill_somewhere(folder: &Folder, wish: &Wish, random: &mut fastrand::Rng) -> bool {
    let runs = std::fs::read_dir(folder.path(".plan/runs")).map_or(0, Iterator::count);
    let (journal, lines) = (format!(".plan/runs/{}/journal.jsonl", runs + 1), random.usize(0..14));
    let mut child = folder.spawn(&wish.command());
    while folder.read(&journal).lines().count() < lines && child.try_wait().unwrap().is_none() {
        sleep(Duration::from_micros(300));
    }
    sleep(Duration::from_micros(random.u64(0..if lines == 0 { 30_000 } else { 2_000 })));
    child.kill().unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.code().is_none_or(|code| code == 0), "{}", String::from_utf8_lossy(&output.stderr));
    output.status.signal().is_some()
}

fn survives_a_hundred_kills(seed: u64, observed: bool) {
    let (folder, mut random, mut kills) = (fleet(observed), fastrand::Rng::with_seed(seed), 0);
    while kills < 100 {
        let mut wish = Wish::random(&mut random);
        for _ in 0..random.u32(1..8) {
            kills += u32::from(kill_somewhere(&folder, &wish, &mut random));
            if random.u32(0..4) == 0 {
                wish = Wish::random(&mut random);
            }
        }
        folder.expect(0, &wish.command());
        judge(&folder, &wish);
    }
}

#[test]
fn kills_lose_nothing_where_the_fleet_is_observed() {
    survives_a_hundred_kills(1, true);
}

#[test]
fn kills_lose_nothing_with_only_the_journal() {
    survives_a_hundred_kills(2, false);
}

/// After failures the user tries again, wishes for something else, or rolls back.
fn survives_failures(seed: u64, observed: bool) {
    let (folder, mut random, mut failures) = (fleet(observed), fastrand::Rng::with_seed(seed), 0);
    let mut settled = Wish::random(&mut random);
    folder.expect(0, &settled.command());
    judge(&folder, &settled);
    while failures < 20 {
        let wish = Wish::random(&mut random);
        let fault = |_| format!("fail-{}-m-{}", random.choice(VERBS).unwrap(), random.u32(1..=6));
        let faults: std::collections::BTreeSet<_> = (0..6).map(fault).collect();
        faults.iter().for_each(|name| folder.write(name, ""));
        let run = finish(folder.spawn(&(wish.command() + if random.bool() { " --keep-going" } else { "" })));
        assert!(run.code == 0 || run.stdout.contains("Failed:"), "{}{}", run.stdout, run.stderr);
        faults.iter().for_each(|name| folder.remove(name));
        failures += run.code;
        match (run.code, random.u32(0..3)) {
            (1, 0) => drop(folder.expect(0, "rollback --yes")),
            (_, choice) => {
                settled = if choice == 1 { Wish::random(&mut random) } else { wish };
                folder.expect(0, &settled.command());
            }
        }
        judge(&folder, &settled);
    }
}

#[test]
fn failures_leave_an_observed_fleet_safe() {
    survives_failures(3, true);
}

#[test]
fn failures_leave_a_fleet_safe_with_only_the_journal() {
    survives_failures(4, false);
}
