//! Several files, their authors, and tables.

use crate::support::{assert_says, draft, faults_in, show_in};

#[test]
fn files_merge_key_by_key() {
    let files = [
        ("site/main.yaml", "include: ['*.yaml', teams/web.yaml]\nvars: {x: {extends: base}, n: !add 1}\ndown: a"),
        ("site/base.yaml", "include: teams/../teams/web.yaml\nprototypes: {base: {k: 1, l: 1}}\ndown: [b]"),
        ("site/teams/web.yaml", "vars: {x: {k: 2}, n: !add 10}\n---\nvars: {n: !add 100}\n---\n"),
    ];
    assert_eq!(show_in(&files, &[], "vars"), "{x: {k: 2, l: 1}, n: 111}");
    assert_eq!(show_in(&files, &[], "down"), "[b, a]");
}

#[test]
fn explains_an_include_that_fails() {
    let other = |text| faults_in(&[("a.yaml", "include: b.yaml\nvars: {k: 1}"), ("b.yaml", text)]);
    assert_says(&other("include: ./a.yaml"), &["b.yaml:1", "circle: a.yaml -> b.yaml -> a.yaml"]);
    assert_says(&other("include: c.yaml"), &["b.yaml:1: cannot read c.yaml"]);
    assert_says(&other("include: 'teams/*'"), &["no file matches `teams/*`"]);
    assert_says(&other("include: [{fiel: x}]"), &["did you mean `file`?"]);
    assert_says(&other("- 1"), &["expected a map"]);
    assert_says(&other("\nvars: {k: 2}"), &["two values", "a.yaml:2", "b.yaml:2"]);
}

#[test]
fn access_says_who_may_set_a_path() {
    let site = "
include: [{file: john.yaml, by: john}]
by: jane
access:
  '**': [jane]
  roles.*.replicas: [john, jane]
  roles.web: [john, jane]
  roles.web.needs: [jane]
  prototypes.user: [john]
  machines.*.config.r1: [john, jane]
prototypes: {base: {needs: {cpu: 1}}}
machines: {node: {extends: user, resources: {cpu: 4}}}
roles: {db: {}, web: {extends: base, needs: {cpu: 2}}}";
    let with = |text: &str| {
        let john = format!("{text}\n---\nprototypes: {{user: {{}}}}");
        let outcome = draft(&[("site.yaml", site), ("john.yaml", &john), ("more.yaml", "drain: node")], &[]);
        outcome.and_then(|draft| draft.compose()).err().map(|faults| faults.to_string()).unwrap_or_default()
    };
    for allowed in
        ["roles: {db: {replicas: 2}, web: {priority: 1}}", "by: john", "prototypes: {user: {config: {r1: x}}}"]
    {
        assert_eq!(with(allowed), "");
    }
    for (text, expected) in [
        (
            "roles: {db: {priority: 2}}",
            &["john.yaml:1: john may not set `roles.db.priority`", "site.yaml:5: only jane"][..],
        ),
        ("roles: {web: {needs: {cpu: 0}}}", &["may not set `roles.web.needs.cpu`"]),
        ("roles: {db: !remove }", &["may not set `roles.db`"]),
        ("roles: {web: !final null}", &["may not set `roles.web.needs.cpu`"]),
        (
            "roles: {web: {extends: user}}\nprototypes: {user: {needs: {gpu: 1}}}",
            &["may not set `roles.web.needs.gpu`"],
        ),
        ("prototypes: {user: {config: {r2: y}}}", &["may not set `machines.node.config.r2`"]),
        ("include: more.yaml", &["more.yaml:1: john may not set `drain`"]),
        ("include: [{file: more.yaml, by: jane}]", &["cannot name another author"]),
        ("by: jane", &["cannot name another author"]),
        ("roles: {db: {by: jane, priority: 2}}", &["cannot name another author"]),
        ("access: {drain: [john]}", &["cannot grant access"]),
        ("precedence: [[john, jane]]", &["may not set `precedence`"]),
    ] {
        assert_says(&with(text), expected);
    }
    let anonymous = faults_in(&[("a.yaml", "include: b.yaml\naccess: {'**': [jane]}"), ("b.yaml", "vars: {k: 1}")]);
    assert_says(&anonymous, &["a file with no author may not set `vars.k`"]);
}

const INVENTORY: &str = "
prototypes: {server: {labels: {model: unknown}}}
vars: {least: 2}
include:
  - table: nodes.csv
    into: machines
    name: ${row.host}
    filter: number(row.cores) >= vars.least
    each:
      extends: server
      resources: {memory: \"${row['memory gib']}Gi\"}
      cost: ${row.price}
      labels: {model: '${row.model}'}";

fn machines(table: &str) -> String {
    show_in(&[("spec.yaml", INVENTORY), ("nodes.csv", table)], &[], "machines")
}

#[test]
fn reads_a_table_however_it_was_saved() {
    let clean = "host,cores,memory gib,price,model\na,4,16,7.25,T4\nb,8,,12,\nc,1,2,1,T4\n";
    let expected = r#"{a: {labels: {model: T4}, resources: {memory: "16Gi"}, cost: "7.25"}, b: {labels: {model: unknown}, resources: {}, cost: "12"}}"#;
    for table in [
        clean.to_string(),
        clean.trim_end().to_string(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(',', "\t"),
        clean.replace(',', " , "),
        clean.replace(' ', "\u{a0}"),
        clean.replace(',', ";").replace('.', ","),
        clean.replace("host,cores", "\"HOST\",Cores").replace("12,", "\"12\""),
        format!("\u{feff}Our servers, March\n\n{}", clean.replace("\nb", "\n,,,,\n\nb")),
    ] {
        assert_eq!(machines(&table), expected, "{table}");
    }
}

#[test]
fn a_fault_in_a_table_names_its_row_and_column() {
    let header = "Host,Cores,Memory GiB,Price,Model";
    let faults = |table: &str| faults_in(&[("spec.yaml", INVENTORY), ("nodes.csv", table)]);
    for (rows, expected) in [
        ("a,4,16,\"7,25\",T4", &["nodes.csv:2", "row 2, column `Price`", "comma"][..]),
        ("\r\n\r\na,4,lots,1,T4", &["nodes.csv:4", "row 4, column `Memory GiB`"]),
        ("a,four,16,1,T4", &["row 2, column `Cores`", "spec.yaml:8"]),
        ("a,,16,1,T4", &["row 2, column `Cores`", "blank cell"]),
        (",4,16,1,T4", &["row 2, column `Host`", "without a name"]),
        ("a,4,16,7,25,T4", &["row 2 has more cells"]),
        ("a,4,16,1,\"T4\nb,4,16,1,T4\n", &["row 2", "quote"]),
        ("a,4,16,1,T4\nb,8,16,1,T4\nTotal,12,32,,", &["nodes.csv:4", "`Total` adds up the rows above it"]),
        ("a,4,16,1,T4\na,4,16,1,T4", &["two rows are named `a`", "row 3, column `Host`"]),
    ] {
        assert_says(&faults(&format!("{header}\n{rows}")), expected);
    }
    assert_says(&faults("Host,Cores,Memory GiB,Prize,Model\n"), &["no column `price`", "did you mean `Prize`?"]);
    assert_says(&faults(&format!("{header},price\n")), &["two columns"]);
    assert_says(&faults(""), &["empty"]);
    for last in ["total,5,20,3,T4", "c,12,32,2,T4"] {
        assert_eq!(machines(&format!("{header}\na,4,16,1,T4\nb,8,16,1,T4\n{last}")).matches("cost").count(), 3);
    }
    let grouped = format!("{}\na;4;1.024;7,25;T4", header.replace(',', ";"));
    assert_says(&faults(&grouped), &["row 2, column `Memory GiB`", "write 1024 or 1,024"]);
}
