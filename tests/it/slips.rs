//! A new user's slips, each of which must be told how to go on.

use crate::support::{run, run_with_input};

#[test]
fn a_slip_on_the_command_line_is_told_what_was_meant() {
    let folder = tempfile::tempdir().unwrap();
    let cases = [
        ("chek SPEC", 2, "begin with `plan check`"),
        ("SPEC check", 2, "begin with `plan check`"),
        ("SPEC examples/drained.json", 2, "give it with --from"),
        ("SPEC --drain host1", 2, "did you mean `host-1`?"),
        ("SPEC --drain host-1,host-2", 2, "repeat the flag"),
        ("SPEC --drain zone=a,b", 2, "repeat the flag"),
        ("SPEC --drain zone:a", 2, "zone=a after a flag"),
        ("SPEC --drain b", 2, "zone=b after a flag"),
        ("SPEC --minimize price", 2, "cost, machine_count"),
        ("SPEC --set current=null --drain host-1", 0, "Nothing runs yet"),
        ("SPEC --set roles.db.replicas=3 -o OUT.json", 1, "There is no plan: the result is infeasible"),
        ("roll SPEC --each zone -o OUT.html", 2, "only text and JSON"),
    ];
    for (line, code, told) in cases {
        let out = folder.path().join("out");
        let words =
            line.split(' ').map(|it| it.replace("SPEC", "examples/running.yaml").replace("OUT", out.to_str().unwrap()));
        let run = run(&Vec::from_iter(Vec::from_iter(words).iter().map(String::as_str)));
        assert!(run.code == code && run.stderr.contains(told), "plan {line}: {}", run.stderr);
    }
}

#[test]
fn a_slip_in_a_spec_is_told_how_to_write_it() {
    for (role, told) in [("needs: {cpu:2}", "`cpu: 2`"), ("where: zone=a", "write {zone: a}")] {
        let spec =
            format!("{{machines: {{m: {{resources: {{cpu: 4}}, labels: {{zone: a}}}}}}, roles: {{web: {{{role}}}}}}}");
        let run = run_with_input(&["-"], &spec);
        assert!(run.code == 2 && run.stderr.contains(told), "{role}: {}", run.stderr);
    }
}
