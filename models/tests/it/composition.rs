//! Prototypes, tags, references, scenarios and edits.

use plan_models::{Edit, Hop, Spec, Verdict, parse_path};

use crate::support::{assert_says, draft, edited, faults, model, show, show_in};

/// The value of `vars.x`, which extends the prototypes `a` and `b` and adds `own`.
fn composed(a: &str, b: &str, own: &str) -> String {
    let spec = |order| format!("prototypes:\n  a: {a}\n  b: {b}\nvars:\n  x: {{extends: {order}, {own}}}");
    let value = show(&spec("[a, b]"), "vars.x");
    assert_eq!(value, show(&spec("[b, a]"), "vars.x"));
    value
}

#[test]
fn settles_each_pair_of_values() {
    for (a, b, own, expected) in [
        ("{k: 1}", "{k: 1}", "", "{k: 1}"),
        ("{k: 1Gi}", "{k: 1024Mi}", "", "{k: 1024Mi}"),
        ("{k: !default 1}", "{k: 2}", "", "{k: 2}"),
        ("{k: !final 1}", "{k: 2}", "", "{k: 1}"),
        ("!default {m: {k: 1, l: 1}}", "{m: {k: 2}}", "", "{m: {k: 2, l: 1}}"),
        ("!default {m: {k: !final 1}}", "{m: {k: 2}}", "", "{m: {k: 1}}"),
        ("{k: 1}", "{k: 2}", "k: 3", "{k: 3}"),
        ("{k: 1}", "{}", "k: !default 3", "{k: 3}"),
        ("{k: !final 1}", "{k: 2}", "k: 1", "{k: 1}"),
        ("{k: {l: 1}}", "{}", "k: 3", "{k: 3}"),
        ("{k: 1}", "{}", "k: {l: 3}", "{k: {l: 3}}"),
        ("{k: !default 1}", "{k: {l: 2}}", "", "{k: {l: 2}}"),
        ("{k: [1, 2]}", "{}", "k: [3]", "{k: [3]}"),
        ("{k: 1, l: 2}", "{}", "k: !remove ", "{l: 2}"),
        ("{k: !default 1}", "{k: !remove }", "", "{}"),
        ("{k: !required }", "{k: !default 2}", "", "{k: 2}"),
        ("{k: !required }", "{}", "k: {l: 1}", "{k: {l: 1}}"),
        ("{k: !add 1Gi}", "{k: 512Mi}", "k: !add 1Gi", "{k: 2.5Gi}"),
        ("{k: !add 1}", "{k: !add 1}", "", "{k: 2}"),
        ("{k: !add 1}", "{k: !add 2}", "k: 7", "{k: 7}"),
        ("{k: !add 1}", "{k: !default 2}", "", "{k: 3}"),
        ("{k: !add 1}", "{k: !final 2}", "", "{k: 2}"),
        ("{k: !max 4}", "{k: !max 10}", "", "{k: 10}"),
        ("{k: !min 4}", "{k: 10}", "", "{k: 4}"),
        ("{k: !append [z, b]}", "{k: !append [m, b, a]}", "k: !append c", "{k: [c, m, z, b, a]}"),
        ("{k: !append [10, 10]}", "{k: [9]}", "", "{k: [9, 10]}"),
        ("{k: !range [1, 9]}", "{k: !range [5, 20]}", "", "{k: !range [5, 9]}"),
        ("{k: !range [1, 9]}", "{k: !choose [0, 4, 8]}", "k: !choose [8, 9]", "{k: !choose [8]}"),
        ("{k: !range [1, 9]}", "{}", "k: 9", "{k: 9}"),
        ("{k: 3}", "{}", "k: !range [5, 9]", "{k: !range [5, 9]}"),
        (
            "{k: !some {of: [p, q, r], min: 1}}",
            "{k: !some {of: [q, r], max: 1}}",
            "",
            "{k: !some {of: [q, r], min: 1, max: 1}}",
        ),
        ("{k: !one db}", "{k: !one large}", "", "{k: !one [db, large]}"),
    ] {
        assert_eq!(composed(a, b, own), expected, "{a} {b} {own}");
    }
}

#[test]
fn shows_both_sides_of_what_cannot_be_settled() {
    for (a, b, own, expected) in [
        ("{k: 1}", "{k: 2}", "", &["two values", "spec.yaml:2: from `prototypes.a`", "spec.yaml:3", "`!default`"][..]),
        ("{k: 1.1}", "{k: 1.10}", "", &["two values"]),
        ("{k: !final 1}", "{k: !final 2}", "", &["two values", "take `!final` off"]),
        ("{k: 1}", "{k: {l: 2}}", "", &["two values"]),
        ("{k: 1}", "{k: !remove }", "", &["two values"]),
        ("{by: ann, k: 1}", "{by: bo, k: 2}", "", &["by ann", "precedence: [[bo, ann]]"]),
        ("{k: !final 1}", "{}", "k: 2", &["spec.yaml:5: `vars.x.k` is final", "spec.yaml:2"]),
        ("{k: !final 1}", "{}", "k: !remove ", &["is final"]),
        ("{k: !final 1}", "{}", "k: !add 1", &["is final"]),
        ("{m: {k: !final 1}}", "{}", "m: 2", &["is final"]),
        ("!final {m: {k: 1}}", "{}", "m: {k: 2}", &["`vars.x.m.k` is final"]),
        ("{k: !add 1}", "{k: !max 1}", "", &["mixes !max and !add"]),
        ("{k: !add 512}", "{k: 1Gi}", "", &["needs a unit"]),
        ("{k: !add x}", "{}", "", &["needs a quantity"]),
        ("{k: !append [p, q]}", "{k: !append [q, p]}", "", &["contradict", "`p` before `q`", "`q` before `p`"]),
        ("{k: !range [1, 4]}", "{k: !range [5, 9]}", "", &["no value of `vars.x.k` lies in all"]),
        ("{k: !range [1, 4]}", "{}", "k: 5", &["spec.yaml:5", "must lie in this"]),
        ("{k: !choose [p, q]}", "{k: r}", "", &["must lie in this"]),
        ("{k: !required }", "{}", "", &["`vars.x.k` is required"]),
    ] {
        assert_says(&composed(a, b, own), expected);
    }
}

#[test]
fn what_is_overridden_stays_so() {
    let spec = "
prototypes:
  base: {ssh: {extends: stock}, editor: vi, shell: sh}
  stock: {port: 22, banner: none}
  left: {extends: base, editor: nano, shell: !remove , ssh: {extends: moved}}
  moved: {port: 2222}
  right: {extends: base}
vars:
  host: {extends: [right, left, base]}";
    assert_eq!(show(spec, "vars.host"), "{ssh: {port: 2222, banner: none}, editor: nano}");
}

#[test]
fn the_nearest_precedence_counts_and_travels_with_its_block() {
    let spec = "
precedence: [[corporate, department], [department, team]]
prototypes:
  company: {by: corporate, days: 90}
  ours: {by: team, days: 7}
vars:
  central: {extends: [company, ours]}
  local: {extends: [company, ours], precedence: [[team, corporate]]}
  copy: {extends: [local, central]}
  plain: {precedence: 5}";
    let expected = "{central: {days: 90}, local: {days: 7}, copy: {days: 7}, plain: {precedence: 5}}";
    assert_eq!(show(spec, "vars"), expected);
    assert_says(&faults("precedence: [[a, b], [b, a]]"), &["both before and after"]);
}

#[test]
fn references_follow_extension() {
    let spec = "
vars:
  dave: {name: dave, clothing: {top: !default vest}}
  team:
    colour: blue
    player: {clothing: {top: shirt, colour: '${colour}'}}
    winger: {extends: [player, dave]}
  away: {extends: team, colour: red}
  loan: {extends: away.winger}";
    assert_eq!(show(spec, "vars.team.winger.clothing"), "{top: shirt, colour: blue}");
    assert_eq!(show(spec, "vars.loan"), "{name: dave, clothing: {top: shirt, colour: red}}");
}

#[test]
fn a_reference_keeps_its_type_or_is_spelled_out() {
    let spec = r#"
machines:
  a: {labels: {os: bsd}}
  b: {labels: {os: linux}}
vars:
  size: 4Gi
  tag: "010"
  ports: {web: 80, db: 5432}
  x:
    same: ${size}
    text: ${tag}
    sum: ${ports.web + 1 / 2}
    map: ${ports}
    url: "http://h:${ports['web']}/${size}}"
    brace: ${"}" + tag}
    shell: $${HOME} $5
    list: ["${tag}", {port: "${ports.db}"}]
    systems: ${sorted(m.labels.os for m in machines)}
    choice: ${"large" if size > 2Gi else "small"}"#;
    let expected = concat!(
        r#"{same: 4Gi, text: "010", sum: 80.5, map: {web: 80, db: 5432}, url: "http://h:80/4Gi}", brace: "}010", "#,
        r#"shell: "${HOME} $5", list: ["010", {port: 5432}], systems: [bsd, linux], choice: large}"#
    );
    assert_eq!(show(spec, "vars.x"), expected);
}

#[test]
fn a_name_means_what_it_meant_where_it_was_written() {
    let spec = "
prototypes:
  port: 1
  client: {to: '${port}'}
vars:
  x: {extends: client, port: 2}";
    assert_eq!(show(spec, "vars.x.to"), "1");
}

#[test]
fn the_name_of_a_prototype_may_be_computed() {
    let spec = "prototypes: {small: {n: 1}, large: {n: 9}}\nvars: {size: small, x: {extends: '${size}'}}";
    assert_eq!(show_in(&[("spec.yaml", spec)], &["vars.size=large"], "vars.x"), "{n: 9}");
}

#[test]
fn an_entry_extends_the_prototype_of_its_own_name() {
    let spec = "prototypes: {web: {replicas: 3}, a.b: {priority: 2}}\nroles: {web: {extends: [web, a.b]}}";
    assert_eq!(show(spec, "roles.web"), "{priority: 2, replicas: 3}");
}

#[test]
fn explains_a_reference_that_fails() {
    for (spec, expected) in [
        ("vars: {port: 1, x: '${prot}'}", &["unknown name `prot`", "did you mean `port`?"][..]),
        ("vars: {a: {port: 1}, x: '${a.prot + 1}'}", &["there is no `vars.a.prot`", "`port`"]),
        ("vars: {x: '${1'}", &["not closed"]),
        ("vars: {x: '${1 / 0}'}", &["zero"]),
        (
            "vars:\n  a: ${b}\n  b: ${c + 1}\n  c: ${a}",
            &["circle: vars.a -> vars.b -> vars.c -> vars.a", "spec.yaml:4"],
        ),
        ("vars: {a: {x: '${vars.a}'}}", &["circle"]),
        ("vars: {a: {extends: b}, b: {extends: a}}", &["circle: vars.a -> vars.b -> vars.a"]),
        ("vars: {a: {b: {extends: vars.a}}}", &["no block `vars.a`"]),
        ("prototypes: {base: {}}\nvars: {a: {extends: bsae}}", &["no block `bsae`", "did you mean `base`?"]),
        ("vars: {a: {n: 1}, b: {extends: a.n}}", &["`vars.a.n` is not a map"]),
        ("roles: {web: {replicas: '${len(instances)}'}}", &["only a reference in `config`"]),
        ("extends: x", &["use `include`"]),
    ] {
        assert_says(&faults(spec), expected);
    }
}

#[test]
fn evaluates_only_what_is_asked_for() {
    let spec = "prototypes: {p: {host: !required , url: 'http://${host}'}}\nvars: {bad: '${nothing}', good: 1}";
    assert_eq!(show(spec, "vars.good"), "1");
    assert_eq!(show(spec, "prototypes.p"), r#"{host: !required, url: "http://${host}"}"#);
}

#[test]
fn refuses_runaway_expansion() {
    let doubling = |first: &str, next: fn(usize) -> String| {
        format!(
            "prototypes:\n  v0: {first}\n{}vars: {{x: '${{prototypes.v40}}'}}",
            (1..=40).map(next).collect::<String>()
        )
    };
    let blocks = doubling("{n: 1}", |n| format!("  v{n}: {{a: {{extends: v{0}}}, b: {{extends: v{0}}}}}\n", n - 1));
    let lists = doubling("[1]", |n| format!("  v{n}: ['${{v{0}}}', '${{v{0}}}']\n", n - 1));
    let text = doubling("ab", |n| format!("  v{n}: '${{v{0}}}${{v{0}}}'\n", n - 1));
    assert_says(&faults(&blocks), &["too many values"]);
    assert_says(&faults(&lists), &["too many values"]);
    assert_says(&faults(&text), &["grows past"]);
    let chain: String = (0..5000).map(|n| format!("  v{n}: ${{v{} + 1}}\n", n + 1)).collect();
    assert_says(&faults(&format!("vars:\n{chain}  v5000: 0")), &["references"]);
    let (open, close) = ("[{k: ".repeat(30), "}]".repeat(30));
    let deep: String = (0..99).map(|n| format!("  v{n}: {open}'${{v{}}}'{close}\n", n + 1)).collect();
    // Whether the stack or the length of the chain runs out first depends on the size of the compiler's frames.
    let refusal = faults(&format!("vars:\n{deep}  v99: 0"));
    assert!(refusal.contains("too many nested") || refusal.contains("chained more than"), "{refusal}");
    let nest: String = (0..200).map(|n| format!("  v{}: [['${{v{n}}}']]\n", n + 1)).collect();
    assert_says(&faults(&format!("vars:\n  v0: 0\n{nest}")), &["nested more than"]);
}

#[test]
fn keeps_what_reads_the_plan_for_the_plan() {
    let spec = r#"
vars: {domain: example.net}
machines: {node: {resources: {memory: 8Gi}, config: {ip: 10.0.0.1}}}
roles:
  db: {replicas: 2}
  web:
    labels: {tier: front}
    needs: {memory: 4Gi}
    config:
      port: !range [80, 90]
      threads: !default 4
      ip: ${machines.node.config.ip}
      count: ${roles.db.replicas}
      url: ${this.machine.name}.${vars.domain}:${port}
      peers: ${[i.name + labels.tier + str(needs.memory) for i in roles.db.instances]}"#;
    let value = |key| show(spec, &format!("roles.web.config.{key}"));
    assert_eq!([value("ip"), value("count")], ["10.0.0.1", "2"]);
    assert_eq!(
        value("url"),
        r#""${str(this.machine.name) + '.' + str(vars['domain']) + ':' + str(this.config['port'])}""#
    );
    assert_eq!(value("peers"), r#""${[i.name + 'front' + str((4Gi)) for i in roles.db.instances]}""#);
    assert_eq!(model(spec).config.late().len(), 2);
}

#[test]
fn a_default_on_an_open_value_is_a_preference_in_config_and_the_value_elsewhere() {
    let spec = "
prototypes:
  typed: {replicas: !range [1, 5], config: {n: !range [1, 5]}}
  usual: !default {replicas: 2, config: {n: 2}}
roles: {web: {extends: [typed, usual]}}";
    assert_eq!(show(spec, "roles.web"), "{replicas: 2, config: {n: !range [1, 5] (by default 2)}}");
}

#[test]
fn leaves_commands_to_the_shell() {
    let spec = "deploy: {actions: {start: 'run ${PLAN_ROLE}'}}\noperators: {ntp: {check: [sh, -c, 'test ${X}']}}";
    assert_eq!(show(spec, "deploy.actions.start"), r#""run ${PLAN_ROLE}""#);
    assert_eq!(show(spec, "operators.ntp.check"), r#"[sh, -c, "test ${X}"]"#);
}

#[test]
fn a_selector_is_one_value_and_a_limit_stays_with_its_beside() {
    let spec = "
prototypes:
  base: {where: {zone: a}, max_per: {machine: 1}, beside: db}
  racks: {max_per: {rack: 2}}
roles:
  own: {extends: base, where: {disk: ssd}, max_per: {zone: 3}}
  merged: {extends: racks, max_per: {zone: 3}}
  both: {extends: [base, racks]}";
    assert_eq!(show(spec, "roles.own"), "{where: {disk: ssd}, max_per: {zone: 3}}");
    assert_eq!(show(spec, "roles.merged"), "{max_per: {rack: 2, zone: 3}}");
    assert_says(&show(spec, "roles.both"), &["stays with its `beside`"]);
}

const SITE: &str = "
vars: {n: 2, needs: {cpu: 1, memory: 1Gi}, locked: !final 1}
machines:
  node: {count: 4, resources: {cpu: 8, memory: 8Gi}, labels: {zone: [a, b], disk: ssd}}
roles:
  db: {max_per: {machine: 1}, beside: web, where: {disk: ssd}}
  web: {replicas: '${vars.n}', needs: '${vars.needs}', prefer: [{spread: zone}, {within: zone}]}
drain: node-1
maximize: peak
scenarios:
  busy: {vars: {n: 5}, scale: {'*': 2, 'w*': 1.5}, scale_needs: {web: 1.5}, drain: node-2}
  worse: {extends: busy, roles: {db: !remove , web: {priority: '${replicas}'}}}";

#[test]
fn edits_specialise_the_whole_spec() {
    for (edits, path, expected) in [
        (&["vars.n=7"][..], "roles.web.replicas", "7"),
        (&["roles.web.replicas=3", "roles.web.replicas=4"], "roles.web.replicas", "4"),
        (&["roles.web.needs.cpu=2"], "roles.web.needs", "{cpu: 2, memory: 1Gi}"),
        (&["roles.web.needs.cpu=null"], "roles.web.needs", "{memory: 1Gi}"),
        (&["roles.web.prefer.1.weight=5"], "roles.web.prefer", "[{spread: zone}, {within: zone, weight: 5}]"),
        (&["roles.web.prefer.0=null"], "roles.web.prefer", "[{within: zone}]"),
        (&["roles.db.where.zone=a"], "roles.db.where", "{disk: ssd, zone: a}"),
        (&["roles.db.where={zone: a}"], "roles.db.where", "{zone: a}"),
        (&["roles.db.max_per.machine=2"], "roles.db", "{max_per: {machine: 2}, beside: web, where: {disk: ssd}}"),
        (&["roles.db.max_per=null"], "roles.db", "{where: {disk: ssd}}"),
        (&["drain=node-3"], "drain", "node-3"),
        (&["roles.\"a.b\"={replicas: 1}"], "roles.'a.b'", "{replicas: 1}"),
        (
            &["roles.wbe.replicas=1"],
            "roles",
            "<command line>:1: the spec has no `roles.wbe`\n  help: did you mean `web`?\n",
        ),
    ] {
        assert_eq!(show_in(&[("spec.yaml", SITE)], edits, path), expected, "{edits:?}");
    }
    assert_says(&show_in(&[("spec.yaml", SITE)], &["vars.locked=2"], "vars"), &["is final"]);
    assert_says(&show_in(&[("spec.yaml", SITE)], &["roles.web.prefer.2.weight=1"], "vars"), &["has no"]);
    let spec = edited(SITE, &[Edit::close("drain", "zone=b"), Edit::minimize("max(peak, 50),cost")]);
    assert_eq!(spec.tree().get("drain").unwrap().to_string(), "[node-1, {zone: b}]");
    let goals = spec.model().unwrap().goals;
    assert_eq!(Vec::from_iter(goals.iter().map(|goal| &*goal.name)), ["max(peak, 50)", "cost", "moves", "penalty"]);
}

#[test]
fn scenarios_specialise_and_scale() {
    let spec = Spec::from_yaml(SITE).unwrap();
    assert_eq!(spec.scenarios(), ["busy", "worse"]);
    let busy = spec.in_scenario("busy").unwrap().model().unwrap();
    assert_eq!(Vec::from_iter(busy.roles.iter().map(|role| role.replicas.max)), [2, 8]);
    let needs =
        busy.resources.iter().zip(&busy.roles.last().unwrap().needs).map(|(resource, &need)| resource.show(need));
    assert_eq!(Vec::from_iter(needs), ["1.5", "1.5Gi"]);
    assert_eq!(busy.machines.iter().filter(|machine| machine.drain).count(), 2);
    let worse = spec.in_scenario("worse").unwrap().model().unwrap();
    assert_eq!(Vec::from_iter(worse.roles.iter().map(|role| (&*role.name, role.priority))), [("web", 5)]);
    assert_says(&spec.in_scenario("bsuy").unwrap_err().to_string(), &["did you mean `busy`?"]);
}

#[test]
fn tells_where_a_value_came_from() {
    let files = [
        ("site.yaml", "include: lib.yaml\nvars:\n  n: 3\n  host: {extends: [web, other]}"),
        (
            "lib.yaml",
            "by: ann\nprototypes:\n  base: {k: 1}\n  web: {extends: base, k: '${vars.n}'}\n  other: !default {k: 2}",
        ),
    ];
    let draft = draft(&files, &[]).unwrap();
    let inspection = draft.inspect(&parse_path("vars.host").unwrap(), true).unwrap();
    let [derivation] = &inspection.derivations[..] else { panic!("one value") };
    let [winner, base, other] = &derivation.contributions[..] else { panic!("three lines") };
    let place = |span| draft.sources().locate(span).to_string();
    assert_eq!(
        (place(winner.span), winner.verdict, winner.author.as_deref()),
        ("lib.yaml:4".into(), Verdict::Wins, Some("ann"))
    );
    assert_eq!(
        Vec::from_iter(winner.reads.iter().map(|(path, span)| (&**path, place(*span)))),
        [("vars.n", "site.yaml:3".into())]
    );
    assert_eq!((base.verdict, other.verdict), (Verdict::Overridden(winner.span), Verdict::Weaker(winner.span)));
    let route = base.route.iter().map(|hop| match hop {
        Hop::Extends { name, span } => format!("{name} {}", place(*span)),
        Hop::Include { span } | Hop::Row { span } => place(*span),
    });
    assert_eq!(Vec::from_iter(route), ["prototypes.web site.yaml:4", "prototypes.base lib.yaml:4", "site.yaml:1"]);
}
