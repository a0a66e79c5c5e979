//! The language as users write it: an expression, and its value or its fault.

use super::*;
use crate::{MachineId, Model, Placement, Span, Spec, Violation, verify};

const FLEET: &str = "
machines:
  node: {count: 3, resources: {cpu: 8, memory: 16Gi}, labels: {zone: [a, b]}, config: {watts: 200}, cost: 2}
  big: {resources: {cpu: 32, memory: 64Gi}, labels: {disk: ssd}, cost: 2.5}
  cloud: {count: any, resources: {cpu: 4}, cost: 9}
roles:
  web-api: {replicas: 3, needs: {cpu: 500m, memory: 1Gi}, labels: {tier: front}}
  db: {needs: {cpu: 4}, config: {heap: 4Gi, version: '1.10'}}
  agent: {replicas: each, needs: {cpu: 1}}
objects: {dns: {count: 2, config: {port: 53}}, site: {}}
vars: {limits: {a: 3, b: 5}, names: [x, y]}
current: {web-api: [node-1, node-2], db: [big]}
";

/// The value of `text` where web-api is on node-1, node-1 and node-3, and db on big.
fn shown(text: &str) -> String {
    let model = Model::from_yaml(FLEET).unwrap();
    let machines = vec![[0, 0, 2].map(MachineId).to_vec(), vec![MachineId(3)]].into();
    let placement = Placement { machines, ..Placement::default() };
    let world = World::new(&model, &placement);
    let value = Expression::parse(text, Span::default()).and_then(|expression| {
        Checker::new(&world.facts).check(&expression, None, Purpose::Value)?;
        expression.evaluate(&world)
    });
    let spelled = value.and_then(|value| if value == Value::Null { Ok("null".into()) } else { spell(&world, &value) });
    spelled.unwrap_or_else(|fault| {
        let diagnostic = fault.diagnostic(&Spec::from_yaml("{}").unwrap().sources().clone());
        format!("error: {} {}", diagnostic.message, diagnostic.help.concat())
    })
}

#[test]
fn operators_follow_python() {
    for (text, value) in [
        ("1 + 2 * 3 - -4", "11"),
        ("[7 / 2, 7 // 2, -7 // 2, -7 % 3, 7 % -3, 1.5 % 1]", "[3.5, 3, -4, 2, -2, 0.5]"),
        ("[-2 ** 2, 2 ** 3 ** 2, 1 / 3 * 3, 1_000 + 1e-3]", "[-4, 512, 1, 1000.001]"),
        ("[4Gi, 4Gi / 1Mi, 500m + .5]", "[4Gi, 4096, 1]"),
        ("[1 < 2 < 2, not 1 == 2, true + true, true == 1, 0 or 3, 2 and 0]", "[false, true, 2, true, 3, 0]"),
        ("1 if false else 2 if false else 3", "3"),
        ("[false and 1 / 0 > 0, true or 1 / 0 > 0, implies(false, 1 / 0 > 0)]", "[false, true, true]"),
        ("[{1, 2} | {3}, {1, 2} & {2}, {1, 2} - {2}, {1} <= {1, 2}, {1} < {1}]", "[[1, 2, 3], [2], [1], true, false]"),
        ("[2 in (1, 2), 'b' not in 'abc', null in [1], [1, 2, 3][-1]]", "[true, false, false, 3]"),
        ("[x * y for x in range(1, 4) if x != 2 for y in range(x, 0, -2)]", "[1, 9, 3]"),
        ("[min(3, 1), max([], default=7), abs(-2), len('é'), distinct([1, true])]", "[1, 7, 2, 1, false]"),
        ("'-'.join(sorted('b,a'.split(','))) + str(number('1Ki') + 0)", "a-b1024"),
        (r"[matches('db-12', '^db-\d+$'), matches('web', 'x')]", "[true, false]"),
    ] {
        assert_eq!(shown(text), value, "{text}");
    }
}

#[test]
fn names_read_the_plan() {
    for (text, value) in [
        ("[m.name for m in machines]", "[node-1, node-2, node-3, big]"),
        ("[m.load.cpu for m in machines]", "[2, 0, 1.5, 5]"),
        ("[m for m in machines if m.labels.disk == null and m.used]", "[node-1, node-3]"),
        ("[len(machines.node), len(machines.cloud), machines.big.resources.memory / 1Gi]", "[3, 0, 64]"),
        (
            "[[i.index, i.moved, i.previous == null] for i in roles['web-api'].instances]",
            "[[1, false, false], [2, true, false], [3, false, true]]",
        ),
        ("[roles['web-api'].on(m) for m in machines]", "[2, 0, 1, 0]"),
        ("[sum(i.role.needs.cpu for i in instances if i.machine.labels.zone == z) for z in ['a', 'b']]", "[1.5, 0]"),
        ("[moves, cost, machine_count, peak, peaks.memory, penalty, changes]", "[1, 6.5, 3, 25, 13, 0, 0]"),
        ("[roles.db.instances[0].config.heap, roles.db.instances[0].config.version]", "[4Gi, 1.10]"),
        (
            "[objects.dns, objects.site, objects.dns[1].index, sum(vars.limits), 'a' in vars.limits]",
            "[[dns-1, dns-2], site, 2, 8, true]",
        ),
        ("[old(roles['web-api'].replicas), old(cost), old(machines['node-2'].used)]", "[2, 6.5, true]"),
        ("old(roles['web-api'].instances[2].machine)", "null"),
    ] {
        assert_eq!(shown(text), value, "{text}");
    }
}

#[test]
fn faults_say_what_was_meant() {
    for (text, words) in [
        ("all(m.lod.cpu < 1 for m in machines)", "a machine has no `lod` did you mean `load`?"),
        ("[m.labels.zon for m in machines]", "no machine has the label `zon` did you mean `zone`?"),
        ("[m.labels.zone in ['a', 'c'] for m in machines]", "no machine has the zone `c`"),
        ("[m.labels.zone == 1 for m in machines]", "text cannot be compared with a number"),
        ("[m.config.wats for m in machines]", "did you mean `watts`?"),
        ("sum(m.config.watts for m in machines)", "expected a number, but this is null"),
        ("roles.web-api.replicas", "write [\"web-api\"]"),
        ("roles.agent", "`replicas: each`"),
        ("db.replicas", "did you mean `roles.db`?"),
        ("[i.needs for i in instances]", "write `.role.needs`"),
        ("this.name", "only in a machine, a role or an object"),
        ("True", "did you mean `true`?"),
        ("summ([1])", "did you mean `sum`?"),
        ("1 = 1", "write `==`"),
        ("true && false", "write `and`"),
        ("1 < 4 Gi", "without a space"),
        ("max(1", "put the expression in quotes"),
        ("max([])", "`max` of nothing"),
        ("1 // 0", "division by zero"),
        ("10 ** 99", "too large"),
        ("range(1e12)", "more than 10,000,000"),
        ("matches('a', '(')", "not a regular expression"),
        (&"(".repeat(500), "nest at most"),
        (&"-".repeat(500), "nest at most"),
        (&format!("vars{}", ".a".repeat(500)), "nest at most"),
    ] {
        let said = shown(text);
        assert!(said.starts_with("error") && said.contains(words), "{text}: {said}");
    }
}

#[test]
fn a_fault_points_into_its_line() {
    let text = "machines: {node: {resources: {cpu: 2}}}\nconstraints:\n  cool: >\n    all(m.used or\n      m.lod.cpu <= 1 for m in machines)\n";
    let faults = Model::from_yaml(text).unwrap_err();
    let span = faults.list[0].marks[0].span;
    assert_eq!((faults.sources.slice(span), faults.sources.locate(span).line), ("lod", 5));
}

#[test]
fn bad_open_values_and_constraints_are_refused() {
    for (text, words) in [
        ("objects: {a: {config: {x: !range [3, 1]}}}", "from 3"),
        ("objects: {a: {config: {x: !range 3}}}", "two ends"),
        ("objects: {a: {config: {x: !choose []}}}", "nothing to choose from"),
        ("objects: {server: {}, a: {config: {x: !one servr}}}", "did you mean `server`?"),
        ("objects: {a: {config: {x: !some {min: 1}}}}", "needs `of`"),
        ("{objects: {a: {count: 2}}, machines: {a-2: {}}}", "two things are named `a-2`"),
        (
            "objects: {a: {config: {k: !choose [primary, standby]}, constraints: {c: this.config.k == 'primry'}}}",
            "`primary`",
        ),
        ("constraints: {c: 1 + 1}", "expected true or false"),
        ("constraints: {c: {holds: penalty < 1, weight: 1}}", "cannot read it"),
        ("minimize: cots", "did you mean `cost`?"),
    ] {
        let said = Model::from_yaml(text).unwrap_err().to_string();
        assert!(said.contains(words), "{text}: {said}");
    }
}

#[test]
fn the_verifier_checks_choices_and_counts_soft_constraints() {
    let text = "
objects:
  a:
    count: 2
    config: {n: !range [1, 3]}
    constraints: {odd: this.config.n % 2 == 1, low: {holds: this.config.n < 2, weight: 0.5}}
minimize: sum(o.config.n for o in objects.a) / 8";
    let model = Model::from_yaml(text).unwrap();
    let judged = |numbers: [i64; 2]| {
        let instances = Facts::new(&model).instances(model.config.opens[crate::OpenId(0)].holder);
        let choices = instances.into_iter().zip(numbers).map(|(it, n)| ((it, crate::OpenId(0)), Value::Integer(n)));
        verify(&model, &Placement { choices: choices.collect(), ..Placement::default() })
    };
    let values: Vec<_> = judged([1, 3]).unwrap().into_iter().map(crate::show_number).collect();
    assert_eq!(values, ["0.5", "0", "0.5", "0"]);
    assert!(matches!(judged([1, 2]).unwrap_err()[..], [Violation::Constraint { .. }]));
    assert!(matches!(judged([1, 5]).unwrap_err()[..], [Violation::Choice { .. }]));
}

/// Random strings of tokens, most of them nonsense. `PLAN_FUZZ_ROUNDS` makes the run longer.
#[test]
fn no_text_makes_the_language_panic() {
    const WORDS: &str = "( ) [ ] { } , . ( ) + - * / // % ** | & == != < <= in not and or if else for = default x m \
        0 1 -1 2.5 1e19 9223372036854775807 4Gi 1e-24 'a' \"\" '\\ é $ true null this machines roles instances objects vars \
        peaks cost all( any( sum( min( max( abs( len( range( set( str( number( sorted( old( distinct( matches( implies( \
        .join( .split( .on( .name .load .cpu .labels .config .instances .machine .db .dns .big .limits";
    const WHOLE: [&str; 4] = [
        "max ( [ m .load .cpu / 2.5 for m in machines if m .labels . zone == 'a' ] , default = 0 )",
        "'a' .join( str( x // -1 % 4Gi ** 1 ) for x in range( 0 , 1 ) ) + machines .big .name",
        "set( x .machine for x in instances ) - { old( roles .db .instances [ -1 ] .machine ) }",
        "1 if not 0 < vars .limits [ 'a' ] <= abs( cost ) or implies( true , null in objects .dns ) else 2.5",
    ];
    let words: Vec<&str> = WORDS.split_whitespace().collect();
    let rounds = std::env::var("PLAN_FUZZ_ROUNDS").map_or(5000, |rounds| rounds.parse().unwrap());
    let spec = Spec::from_yaml(FLEET).unwrap();
    let model = spec.model().unwrap();
    let machines = vec![[0, 0, 2].map(MachineId).to_vec(), vec![MachineId(3)]].into();
    let placement = Placement { machines, ..Placement::default() };
    let world = World::new(&model, &placement);
    let (checker, mut rng, mut evaluated) = (Checker::new(&world.facts), fastrand::Rng::with_seed(1), 0);
    for _ in 0..rounds {
        let mut tokens: Vec<&str> =
            WHOLE.get(rng.usize(..=WHOLE.len())).map_or(Vec::new(), |it| it.split(' ').collect());
        for _ in 0..rng.usize(1..5) {
            let at = rng.usize(..=tokens.len());
            let end = (at + rng.usize(..2)).min(tokens.len());
            tokens.splice(at..end, (0..rng.usize(..3)).map(|_| words[rng.usize(..words.len())]).collect::<Vec<_>>());
        }
        let text = tokens.join(if rng.u8(..8) == 0 { "" } else { " " });
        let outcome = Expression::parse(&text, Span::default()).and_then(|expression| {
            // References in composition are evaluated unchecked.
            let value = expression.evaluate(&world).and_then(|value| world.plain(&value));
            checker.check(&expression, None, Purpose::Value).and(value)
        });
        match outcome {
            Ok(_) => evaluated += 1,
            Err(fault) => assert!(!fault.diagnostic(spec.sources()).message.is_empty(), "{text}"),
        }
    }
    assert!(evaluated > rounds / 50, "only {evaluated} had a value");
}
