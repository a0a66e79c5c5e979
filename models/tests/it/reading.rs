//! From one file to a model, and each kind of fault on the way.

use std::time::Duration;

use plan_models::{
    Input, MachineId, MemoryFiles, Model, MoveMethod, Notation, Number, Previous, RuleKind, Spec, Supply,
    parse_duration, parse_quantity,
};

use crate::support::{assert_says, faults, model, placement};

const FLEET: &str = "
machines:
  small: {count: 4, resources: {cpu: 4, memory: 8Gi}, labels: {zone: [a, b], release: 1.10}}
  big: {resources: {cpu: 16}, labels: {zone: c, disk: ssd}}
  spare: {count: 0, labels: {zone: d, gpu: no}}
";

fn names(model: &Model, machines: impl IntoIterator<Item = MachineId>) -> String {
    Vec::from_iter(machines.into_iter().map(|id| &*model.machines[id].name)).join(" ")
}

#[test]
fn quantities_are_exact() {
    for (text, numerator, denominator) in [
        ("500m", 1, 2),
        ("0.1", 1, 10),
        (".5", 1, 2),
        ("129e6", 129_000_000, 1),
        ("2.85Gi", 57 << 30, 20),
        ("16 GiB", 16 << 30, 1),
        ("2tb", 2_000_000_000_000, 1),
        ("3M", 3_000_000, 1),
        ("1k", 1000, 1),
        ("010", 10, 1),
    ] {
        assert_eq!(parse_quantity(text), Ok(Number::new(numerator, denominator)), "{text}");
    }
    for text in ["", "Gi", "1,5", "1.2.3", "4 cores", "1e400", "1e-400", "99999999999999999999Pi", "--1", "1é", "nan"]
    {
        assert!(parse_quantity(text).is_err(), "{text}");
    }
}

#[test]
fn quantities_print_in_the_units_that_were_written() {
    for (notation, text, shown) in [
        (Notation::Binary, "16Gi", "16Gi"),
        (Notation::Binary, "1025Mi", "1Gi"),
        (Notation::Binary, "512B", "512B"),
        (Notation::Bytes, "1.5GB", "1.5GB"),
        (Notation::Milli, "1500m", "1500m"),
        (Notation::Bare, "0.25", "0.25"),
    ] {
        let quantity = parse_quantity(text).unwrap();
        assert_eq!((notation.exact(quantity), notation.show(quantity)), (text.into(), shown.into()));
    }
}

#[test]
fn durations_have_units() {
    let millis = |text| parse_duration(text).as_ref().map(Duration::as_millis);
    assert_eq!(["90", "1.5s", "1h 30m", "250ms"].map(millis), [90_000, 1500, 5_400_000, 250].map(Some));
    assert_eq!(["", "s", "-1s", "1m30", "5 parsecs", "1e20h"].map(millis), [None; 6]);
}

#[test]
fn usable_is_what_is_left_times_the_overcommit() {
    let model =
        model("machines: {m: {resources: {cpu: 4}, reserved: {cpu: 500m}, overcommit: {cpu: 1.5}, cost: 0.1348}}");
    assert_eq!(model.resources.first().unwrap().exact(model.pools.first().unwrap().usable[0]), "5250m");
    assert_eq!(model.units.cost * i128::from(model.pools.first().unwrap().cost), Number::new(1348, 10_000));
}

#[test]
fn rounding_never_makes_room() {
    let model = model(
        "machines: {m: {resources: {disk: 9000000000000000001}}}\nroles: {r: {needs: {disk: 0.000000000000001}}}",
    );
    let (disk, usable) = (model.resources.first().unwrap(), model.pools.first().unwrap().usable[0]);
    assert!(usable < 1 << 55 && disk.quantity(usable) <= Number::from(9_000_000_000_000_000_001));
    assert_eq!(model.roles.first().unwrap().needs, [1]);
}

#[test]
fn one_grammar_picks_machines() {
    for (selector, expected) in [
        ("small-2", "small-2"),
        ("small", "small-1 small-2 small-3 small-4"),
        ("'*-3'", "small-3"),
        ("'b*g'", "big"),
        ("{zone: [a, c]}", "small-1 small-3 big"),
        ("{zone: b, release: '1.10', machine: {not: small-2}}", "small-4"),
        ("{disk: '*'}", "big"),
        ("{disk: {not: ssd}, pool: small, zone: a}", "small-1 small-3"),
        ("[big, {zone: b}]", "small-2 small-4 big"),
        ("[spare, {zone: d}, {gpu: no}]", ""),
    ] {
        let model = model(&format!("{FLEET}roles: {{r: {{where: {selector}}}}}"));
        let RuleKind::Where(machines) = &model.rules.first().unwrap().kind else { panic!("a where") };
        assert_eq!(names(&model, machines.iter()), expected, "{selector}");
    }
}

#[test]
fn a_spread_compares_the_domains_that_admit_its_roles() {
    for (role, rest, expected) in [
        ("", "", "small-1 small-2 small-3 small-4 big"),
        ("where: {zone: a}", "", "small-1 small-3"),
        ("prefer: {where: big}", "down: small-1\ndrain: small-2", "small-3 small-4 big"),
        ("", "cordon: small\ncurrent: {r: [small-2], other: [small-3]}", "small-2 big"),
        ("", "rules: {n: {roles: '*', where: {zone: [b, c]}}}", "small-2 small-4 big"),
        ("", "---\nmachines: {small: {only: other}}", "big"),
        ("over: {zone: b}", "drain: small-2", "small-2 small-4"),
    ] {
        let model = model(&format!("{FLEET}roles: {{r: {{spread: machine, {role}}}, other: {{}}}}\n{rest}"));
        let RuleKind::Spread { domains, .. } = &model.rules.first().unwrap().kind else { panic!("a spread") };
        assert_eq!(names(&model, domains.iter().copied().map(MachineId)), expected, "{role} {rest}");
    }
}

#[test]
fn a_catalogue_has_a_machine_of_each_kind_for_every_replica() {
    let stock = |replicas: u32, rest: &str| {
        let roles = format!(
            "roles: {{r: {{replicas: {replicas}, needs: {{cpu: 1}}}}, huge: {{replicas: 9, needs: {{cpu: 101}}}}}}"
        );
        let pool = "vm: {count: any, resources: {cpu: 100}, labels: {zone: [a, b], os: [x, y, z]}}";
        let model = model(&format!("machines: {{{pool}}}\n{roles}\n{rest}"));
        (model.machines.len(), model.pools.first().unwrap().supply)
    };
    assert_eq!(stock(4, ""), (6 * 5, Supply::Catalogue { complete: true }));
    assert_eq!(stock(4, "current: {r: [vm-40]}"), (42 + 6 * 5, Supply::Catalogue { complete: true }));
    assert_eq!(stock(4, "drain: vm-7"), (12 + 6 * 5, Supply::Catalogue { complete: true }));
}

#[test]
fn anchors_merge_keys_and_encodings() {
    let spec = "machines:\r\n  a: &std {resources: {cpu: 4}, cost: 3}\r\n  b: {<<: [{cost: 2}, *std]}\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{spec}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [spec.into(), format!("\u{feff}{spec}").into_bytes(), utf16] {
        let input = Input { files: vec!["a".into()], ..Input::default() };
        let model = Spec::load(&input, &MemoryFiles::from([("a", bytes)])).unwrap().model().unwrap();
        assert_eq!(Vec::from_iter(model.pools.iter().map(|pool| (pool.cost, pool.usable[0]))), [(3, 1), (2, 1)]);
    }
    let input = Input { files: vec!["a".into()], ..Input::default() };
    let latin = Spec::load(&input, &MemoryFiles::from([("a", *b"vars:\n  a: z\xfcrich")]));
    assert_says(&latin.unwrap_err().to_string(), &["a:2", "not UTF-8"]);
}

#[test]
fn floors_follow_the_way_of_moving() {
    let model = model("roles: {a: {}, b: {move: restart}, c: {min_available: 75%}, d: {min_available: 2}}");
    assert_eq!(Vec::from_iter(model.roles.iter().map(|role| role.floor(5))), [5, 4, 4, 2]);
}

#[test]
fn an_earlier_result_retires_and_drains_what_the_spec_has_lost() {
    let before = model(&format!(
        "{FLEET}roles: {{old: {{needs: {{cpu: 2}}, move: live, after: same}}, grown: {{needs: {{cpu: 1}}}}, same: {{}}, tuned: {{config: {{k: 1}}}}}}"
    ));
    let previous = Previous::of(&before, &placement(&before, &["big", "small-4", "small-1", "small-1"]));
    let spec = "
machines: {small: {count: 2, resources: {cpu: 4}}}
roles: {grown: {needs: {cpu: 3}}, same: {}, tuned: {config: {k: 2}}}
current: {same: [small-2]}";
    let input = Input { files: vec!["a".into()], previous: Some(previous), ..Input::default() };
    let model = Spec::load(&input, &MemoryFiles::from([("a", spec)])).unwrap().model().unwrap();
    assert_eq!(names(&model, model.machines.ids().filter(|&id| model.machines[id].drain)), "big small-4");
    let roles = model.roles.iter().map(|role| {
        (
            &*role.name,
            names(&model, role.current.iter().flatten().copied()),
            role.running_needs[0],
            role.changed,
            role.replicas.max,
        )
    });
    let expected = [
        ("grown", "small-4".into(), 1, true, 1),
        ("same", "small-1".into(), 0, false, 1),
        ("tuned", "small-1".into(), 0, true, 1),
        ("old", "big".into(), 2, false, 0),
    ];
    assert_eq!(Vec::from_iter(roles), expected);
    let old = model.roles.last().unwrap();
    assert_eq!((old.removed, old.move_method, old.after.iter().len()), (true, MoveMethod::Live, 1));
}

#[test]
fn each_kind_of_fault_has_its_line_and_a_hint() {
    for (rest, expected) in [
        ("roels: {}", &["unknown key `roels`", "did you mean `roles`?"][..]),
        ("roles: {r: {}, r: {}}", &["duplicate key `r`"]),
        ("roles: {r: {needs: {memroy: 1Gi}}}", &["unknown resource `memroy`", "`memory`"]),
        ("roles: {r: {needs: {memory: 512}}}", &["needs a unit", "512Mi"]),
        ("roles: {r: {needs: {memory: 512m}}}", &["a thousandth"]),
        ("roles: {r: {needs: {cpu: -1}}}", &["0 or more"]),
        ("roles: {r: {needs: {cpu: 2 cores}}}", &["`cores` is not a unit"]),
        ("roles: {r: {needs: [cpu]}}", &["expected a map, found a list"]),
        ("roles: {r: {replicas: 1.5}}", &["whole number"]),
        ("roles: {r: {replicas: }}", &["found nothing"]),
        ("roles: {r: {replicas: {min: 2}}}", &["needs a `max`"]),
        ("roles: {r: {replicas: {min: 2, max: 1}}}", &["from 2"]),
        ("roles: {r: {replicas: !range [1, 2]}}", &["only `config`"]),
        ("roles: {r: {replicas: 6000000}, s: {replicas: 6000000}}", &["limit of 10000000 replicas"]),
        ("roles: {r: {replicas: each, spread: zone}}", &["does not apply"]),
        ("roles: {r: {where: smal}}", &["unknown machine `smal`", "`small`"]),
        ("roles: {r: {where: {zoen: a}}}", &["label `zoen`", "`zone`"]),
        ("roles: {r: {where: {release: 1.1}}}", &["unknown release `1.1`", "`1.10`"]),
        ("roles: {r: {where: {zone: {nto: a}}}}", &["`not`"]),
        ("roles: {r: {spread: rack}}", &["unknown scope `rack`"]),
        ("roles: {r: {max_per: 2}}", &["such as {zone: 2}"]),
        ("roles: {r: {apart: {machine: *}}}", &["needs quotes"]),
        ("roles: {r: {near: {zone: [r, s]}}}", &["unknown role `s`"]),
        ("roles: {r: {beside: r}}", &["without a `max_per`"]),
        ("roles: {r: {prefer: {sprad: zone}}}", &["`spread`"]),
        ("roles: {r: {move: lvie}}", &["`live`"]),
        ("roles: {r: {min_available: 120%}}", &["percentage"]),
        ("roles: {r: {duration: soon}}", &["a duration"]),
        ("roles: {r: {labels: {tier: [a, b]}}}", &["one value"]),
        ("roles: {r: {labels: {role: x}}}", &["built in"]),
        ("roles: {r: {after: s}, s: {after: r}}", &["r -> s -> r"]),
        ("roles: {r: !defualt {}}", &["`!default`"]),
        ("rules: {n: {within: zone}}", &["which `roles`"]),
        ("current: {r: [big]}", &["unknown role `r`"]),
        ("current: {r: [small]}\nroles: {r: {}}", &["unknown machine `small`"]),
        ("minimize: cots", &["`cost`"]),
        ("maximize: cost\nminimize: peak", &["not both"]),
        ("deploy: {max_parallel: 0}", &["from 1"]),
        ("scale: {web: 2}", &["unknown role `web`"]),
        ("  small-2: {}", &["two machines are named `small-2`"]),
        ("  m: {cost: 2}", &["has no `cost`"]),
        ("  m: {count: 90000000000}", &["to 1000000"]),
        ("  m: {count: 1000000}", &["limit of 1000000 machines"]),
        ("  m: {resources: {cpu: 1}, reserved: {cpu: 2}}", &["more cpu is reserved"]),
        ("vars: {[a]: 1}", &["a key must be text"]),
        ("vars: &v {a: *v}", &["inside its own anchor"]),
        ("vars: {a: b: c}", &["invalid YAML"]),
    ] {
        let said = faults(&format!("{FLEET}{rest}"));
        assert_says(&said, expected);
        assert_says(&said, &["spec.yaml:6"]);
    }
}

#[test]
fn all_faults_come_in_one_run() {
    let spec =
        format!("{FLEET}roles:\n  a: {{replcias: 2}}\n  b: {{needs: {{gpu: 1}}}}\n  c: {{where: nowhere}}\n  c: {{}}");
    assert_eq!(Model::from_yaml(&spec).unwrap_err().list.len(), 4);
}

#[test]
fn an_empty_file_is_no_spec() {
    for text in ["", "# later\n", "---\n"] {
        assert_says(&faults(text), &["spec.yaml:1: the spec is empty"]);
    }
}

#[test]
fn refuses_alias_bombs_and_deep_nesting() {
    let levels = (1..30).map(|n| format!("  a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
    assert_says(&faults(&format!("vars:\n  a0: &a0 x\n{}", levels.collect::<String>())), &["aliases expand"]);
    assert_says(&faults(&format!("vars: {}", "[".repeat(100_000))), &["spec.yaml:1"]);
    assert_says(&faults(&format!("vars: {}{}", "[".repeat(70), "]".repeat(70))), &["nested more than 64"]);
}
