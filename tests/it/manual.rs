//! The README, the manual and the examples are tests too.

use crate::support::run;

/// Runs each `console` block. `TRYCMD=overwrite` writes the real output into the pages.
#[test]
fn every_page_shows_what_its_commands_print() {
    trycmd::TestCases::new().case("README.md").case("docs/*.md");
}

#[test]
fn every_example_has_a_plan() {
    let examples: Vec<_> = glob::glob("examples/*.yaml").unwrap().map(Result::unwrap).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let run = run(&[example.to_str().unwrap(), "--first"]);
        assert_eq!(run.code, 0, "{}: {}{}", example.display(), run.stdout, run.stderr);
    }
}
