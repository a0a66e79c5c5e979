//! The journal on disk: its format, and damage to it.

use std::fs;

use super::{Folder, assert_says, small};

const EVENTS: &str = ".plan/runs/2/journal.jsonl";

/// A journal in format 1: a fleet was taken over, a drain was killed between starting the new copy and stopping the
/// old, and a machine converged.
fn stored() -> Folder {
    let folder = Folder::new("");
    for path in glob::glob("tests/fixtures/journal-1/**/*").unwrap().map(Result::unwrap).filter(|it| it.is_file()) {
        let copy = folder.path(".plan").join(path.strip_prefix("tests/fixtures/journal-1").unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, fs::read_to_string(path).unwrap().replace("/srv/fleet", folder.0.path().to_str().unwrap()))
            .unwrap();
    }
    folder.write("spec.yaml", &folder.read(".plan/spec.yaml"));
    folder
}

#[test]
fn format_1_is_resumed() {
    let folder = stored();
    let history = folder.expect(0, "history --format json").json();
    assert_eq!([0, 1, 2].map(|run| history["runs"][run]["status"].clone()), ["done", "killed", "done"]);
    assert_says(&folder.apply("--drain m-1").stdout, "Run 2 did not finish");
    assert_eq!(folder.news(), "release m-1; stop web/1 m-1");
}

#[test]
fn format_1_is_rolled_back() {
    let folder = stored();
    folder.expect(0, "rollback --yes");
    assert_eq!(folder.read("motd"), "old\n");
    assert_eq!(folder.news(), "release m-3; start web/1 m-1; stop web/1 m-1; stop web/1 m-3");
}

#[test]
fn a_journal_that_is_torn_anywhere_is_carried_on() {
    let folder = Folder::new(&small(""));
    folder.apply("");
    folder.write("fail-release", "");
    folder.expect(1, "apply spec.yaml --yes --drain m-1");
    folder.remove("fail-release");
    let whole = folder.read(EVENTS);
    for length in (0..whole.len()).step_by(23) {
        folder.write(EVENTS, &whole[..length]);
        folder.news();
        folder.apply("--drain m-1");
        let done = whole[..length].matches("\"done\"").count();
        let news = folder.news();
        assert!(news.contains("release m-1") && (4 - done..=5 - done).contains(&news.split(';').count()), "{news}");
        fs::remove_dir_all(folder.path(".plan/runs/3")).unwrap();
    }
}

#[test]
fn other_damage_and_later_formats_are_refused() {
    let folder = stored();
    let whole = folder.read(EVENTS);
    let faults = [
        (whole.replacen("\"done\"", "done", 1), "journal.jsonl:3: the journal is damaged"),
        (whole.replacen("\"step\":0", "\"step\":99", 1), "there is no step 99"),
        (whole.replacen("\"format\":1", "\"format\":2", 1), "has format 2"),
    ];
    for (text, fault) in faults {
        folder.write(EVENTS, &text);
        assert_says(&folder.expect(2, "apply spec.yaml --yes").stderr, fault);
    }
    assert_eq!(folder.news(), "");
}
