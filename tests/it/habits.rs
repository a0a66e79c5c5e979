//! `plan init`, `plan schema`, completions and help. tests/tools/run gives the schema to a real validator.

use plan::models::Model;

use crate::support::run;

#[test]
fn init_writes_a_spec_that_plans_and_overwrites_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fleet.yaml");
    let file = path.to_str().unwrap();
    assert_eq!([run(&["init", file]).code, run(&[file]).code], [0, 0]);
    std::fs::write(file, "mine").unwrap();
    assert_eq!((run(&["init", file]).code, std::fs::read_to_string(file).unwrap()), (2, "mine".into()));
}

#[test]
fn the_schema_offers_the_keys_that_the_reader_does() {
    let schema = run(&["schema"]).json();
    let role = &schema["definitions"]["spec"]["properties"]["roles"]["anyOf"][0]["additionalProperties"]["anyOf"][0];
    let refusal = Model::from_yaml("roles: {web: {zzzzzzzzzzzz: 1}}").unwrap_err();
    let choices = refusal.list[0].help[0].strip_prefix("choose from: ").unwrap().split(", ");
    let offered = role["properties"]
        .as_object()
        .unwrap()
        .keys()
        .filter(|key| !["<<", "by", "precedence"].contains(&key.as_str()));
    assert_eq!(Vec::from_iter(offered), Vec::from_iter(choices));
    assert_eq!(role["properties"]["move"]["anyOf"][0]["enum"][1], "restart");
}

#[test]
fn each_shell_completes_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = run(&["completions", shell]).stdout;
        assert!(script.contains("kubernetes") && script.contains("time-limit"), "{shell}");
    }
}

#[test]
fn every_command_has_an_example_of_itself() {
    let help = run(&["--help"]).stdout;
    let listed = help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    let commands = Vec::from_iter(listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()));
    assert!(commands.contains(&"init"));
    for command in commands.into_iter().filter(|command| !["", "help"].contains(command)) {
        let help = run(&[command, "--help"]).stdout;
        assert!(
            help.split_once("\nExample").is_some_and(|(_, rest)| rest.contains(&format!("plan {command}"))),
            "{help}"
        );
    }
}
