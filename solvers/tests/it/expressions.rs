//! Small random specs with well-typed expressions of every kind.

use fastrand::Rng;
use plan_models::expression::Value;
use plan_models::{Input, MemoryFiles, Model, Previous, PreviousRole, Spec};

/// Each type, and the ways to write a value of it. `<T>` is a value of the type T, and `<For>` the clauses of a
/// comprehension.
/// The ways after `;;` are those that end the recursion.
const GRAMMAR: [(&str, &str); 11] = [
    (
        "Bool",
        "<Num> <= <Num> ; <Num> < <Num> ; <Num> == <Num> ; <Num> != <Num> ; <Num> > <Num> >= <Num> ; not <Bool> ; \
         <Bool> and <Bool> ; <Bool> or <Bool> ; implies(<Bool>, <Bool>) ; <Bool> != <Bool> ; <Bool> if <Bool> else <Bool> ; \
         all(<Bool> <For>) ; all(<Bool> <For>) ; any(<Bool> <For>) ; distinct(<Any> <For>) ; distinct([<Text>, <Num>] <For>) ; \
         <Text> == <Text> ; <Text> < <Text> ; <Text> in [<Text>, 'a'] ; <Text> not in <Set> ; <Text> in [<Text> <For>] ; \
         <Machine> == <Machine> ; <Replica> != <Replica> ; <Role> == <Role> ; <Replica> in <Replicas> ; <Set> <= <Set> ; \
         <Set> == <Set> ; <Set> < <Set> ; <Num> in [<Num>, 2] ; [<Num>, <Text>] == [<Num>, <Text>] ; not <Replicas> ; \
         matches(<Text>, '^[an]') ; <Machine> in machines ; 'other-1' in machines ; <Replica>.previous == <Machine> ; old(<Text>) == <Text> \
         ;; <Machine>.used ; <Replica>.moved ; <Num> <= 2 ; <Num> >= 1 ; <Machine>.labels.disk == null",
    ),
    (
        "Num",
        "<Num> + <Num> ; <Num> - <Num> ; <Num> * <Num> ; <Num> / <Num> ; <Num> // <Num> ; <Num> % <Num> ; <Num> ** 2 ; -<Num> ; \
         abs(<Num>) ; min(<Num>, <Num>) ; max(<Num>, <Num>, 1) ; <Num> if <Bool> else <Num> ; <Bool> + 0 ; <Num> or <Num> ; \
         sum(<Num> <For>) ; sum(<Num> <For>) ; sum(<Bool> <For>) ; max(<Num> <For>) ; min([<Num> <For>], default=<Num>) ; \
         len([1 <For>]) ; len(set(<Any> <For>)) ; len(<Set>) ; len(<Text>) ; [<Num>, <Num>, 3][<Num>] ; [<Num> <For>][0] ; \
         vars.price[<Text>] ; sum(range(<Role>.replicas)) ; sum(<Machine>.load) ; old(<Machine>.load.cpu) \
         ;; 0 ; 1 ; 2 ; -3 ; 1.5 ; <Machine>.load.cpu ; <Machine>.load.cpu ; <Machine>.resources.cpu ; <Machine>.cost ; \
         <Machine>.config.watts ; len(<Replicas>) ; <Role>.replicas ; <Role>.needs.cpu ; <Role>.on(<Machine>) ; <Replica>.index ; \
         <Replica>.config.port ; objects.o.config.n ; cost ; moves ; machine_count ; peak ; changes",
    ),
    (
        "Text",
        "<Text> + <Text> ; <Text> if <Bool> else <Text> ; str(<Role>.replicas) ; max(<Text> <For>) ; \
         ''.join(sorted(<Set>)) \
         ;; vars.letter ; <Machine>.labels.zone ; <Machine>.labels.zone ; <Machine>.name ; <Role>.name ; <Role>.labels.tier ; \
         <Replica>.config.mode",
    ),
    (
        "Set",
        "<Set> | <Set> ; <Set> & <Set> ; <Set> - <Set> ; set(<Text> <For>) ; <Set> if <Bool> else <Set> ;; objects.o.config.tags ; {<Text>, 'b'}",
    ),
    (
        "Machine",
        "<Machine> if <Bool> else <Machine> ; <Replica>.previous ;; <Replica>.machine ; <Replica>.machine ; machines['node-1'] ; objects.o.config.home",
    ),
    ("Role", ";; <Replica>.role ; <Replica>.role ; roles.a ; roles.b"),
    ("Replica", "<Replica>.config.peer ; <Replicas>[-1] ;; roles.a.instances[0] ; roles.b.instances[0]"),
    ("Replicas", ";; instances ; <Role>.instances ; <Machine>.instances"),
    ("Any", ";; <Num> ; <Text> ; <Machine> ; <Role>"),
    ("Machines", ";; machines ; machines ; machines.node"),
    ("Texts", "<Set> ;; ['a', 'b']"),
];

const SOURCES: [(&str, &str); 6] = [
    ("Machine", "<Machines>"),
    ("Replica", "<Replicas>"),
    ("Replica", "<Replicas>"),
    ("Replica", "instances"),
    ("Role", "roles"),
    ("Text", "<Texts>"),
];

/// The conditions that the grounder indexes, with `@` for the variable.
const LOOKUPS: [(&str, &str); 7] = [
    ("Machine", "@.labels.zone == <Text>"),
    ("Replica", "@.machine == <Machine>"),
    ("Replica", "@.machine.labels.zone == <Text>"),
    ("Replica", "@.role == <Role>"),
    ("Replica", "@.role.labels.tier == <Text>"),
    ("Replica", "@.previous == <Machine>"),
    ("Role", "<Text> == @.labels.tier"),
];

struct Writer {
    rng: Rng,
    bound: Vec<(&'static str, String)>,
}

impl Writer {
    fn value(&mut self, kind: &str, depth: u32) -> String {
        let variables: Vec<_> = self.bound.iter().filter(|it| it.0 == kind).map(|it| it.1.clone()).collect();
        let odds = if kind == "Replica" { 12 } else { 4 };
        if let Some(variable) = self.rng.choice(variables).filter(|_| self.rng.u8(..odds) > 0) {
            return variable;
        }
        let (deep, ending) = GRAMMAR.iter().find(|it| it.0 == kind).unwrap().1.split_once(";;").unwrap();
        let odds = if matches!(kind, "Bool" | "Num") { 6 } else { 1 };
        let ways = if depth > 0 && !deep.is_empty() && self.rng.u8(..odds + 2) >= 2 { deep } else { ending };
        let way = self.rng.choice(ways.split(" ; ").collect::<Vec<_>>()).unwrap().trim();
        format!("({})", self.fill(way, depth.saturating_sub(1)))
    }

    fn fill(&mut self, template: &str, depth: u32) -> String {
        // The element comes first in the text, but needs the variables of the clauses.
        if let Some((element, rest)) = template.split_once("<For>") {
            let (outer, start) = (self.bound.len(), element.rfind("in [").map_or(0, |at| at + 4));
            let before = self.fill(&element[..start], depth);
            let clauses: Vec<_> = (0..1 + u8::from(self.rng.u8(..6) == 0)).map(|_| self.clause(depth)).collect();
            let element = self.fill(&element[start..], depth);
            self.bound.truncate(outer);
            return format!("{before}{element}{}{}", clauses.join(" "), self.fill(rest, depth));
        }
        let holes = GRAMMAR.iter().filter_map(|it| Some((template.find(&format!("<{}>", it.0))?, it.0)));
        let Some((at, kind)) = holes.min() else { return template.into() };
        let value = self.value(kind, depth);
        format!("{}{value}{}", &template[..at], self.fill(&template[at + kind.len() + 2..], depth))
    }

    fn clause(&mut self, depth: u32) -> String {
        let (kind, source) = self.rng.choice(SOURCES).unwrap();
        let name = format!("x{}", self.bound.len());
        let mut clause = format!("for {name} in {}", self.fill(source, depth.min(1)));
        let lookups: Vec<_> = LOOKUPS.iter().filter(|it| it.0 == kind).collect();
        if let Some(lookup) = self.rng.choice(lookups).filter(|_| self.rng.u8(..3) == 0) {
            clause += &format!(" if {}", self.fill(&lookup.1.replace('@', &name), 0));
        }
        self.bound.push((kind, name));
        if self.rng.u8(..3) == 0 {
            clause += &format!(" if {}", self.value("Bool", depth.min(1)));
        }
        clause
    }

    /// A `constraints` map, often empty, in which `this` is of this kind.
    fn constraints(&mut self, this: &'static str) -> String {
        self.bound = vec![(this, "this".into())];
        let (depth, weight) = (self.rng.u32(1..4), self.one_of(&["", "", ", weight: 2", ", weight: 0.5"]));
        let holds = self.value("Bool", depth);
        self.bound.clear();
        if self.rng.u8(..3) == 0 { format!("{{c: {{holds: \"{holds}\"{weight}}}}}") } else { "{}".into() }
    }

    fn one_of(&mut self, options: &[&'static str]) -> &'static str {
        options[self.rng.usize(..options.len())]
    }

    fn spec(&mut self, machines: u32) -> String {
        let [of_pool, of_a, of_b, of_all] = ["Machine", "Replica", "Replica", ""].map(|this| self.constraints(this));
        let (depth, direction) = (self.rng.u32(1..4), self.one_of(&["minimize", "minimize", "maximize"]));
        let goal = self.value("Num", depth);
        let written = [&of_pool, &of_a, &of_b, &of_all, &goal].map(String::as_str).concat();
        // Only what is read is left open, which keeps the placements few.
        let mut config = |entries: &[(&str, &[&'static str])]| {
            let read = entries.iter().filter(|it| written.contains(&format!("config.{}", it.0)));
            read.map(|(key, options)| format!("{key}: {}", self.one_of(options))).collect::<Vec<_>>().join(", ")
        };
        let a = config(&[
            ("port", &["!range [1, 2]", "1"]),
            ("mode", &["!choose [a, b]", "a"]),
            ("peer", &["!one b", "!one a"]),
        ]);
        let b = config(&[("port", &["2", "0.5"]), ("mode", &["b", "!choose [c, a]"]), ("peer", &["!one a"])]);
        let o = config(&[
            ("n", &["!range [-1, 2]", "!choose [0, 0.5, 3]"]),
            ("tags", &["!some {of: [a, b], min: 1}", "!some {of: [c, a, b], max: 1}"]),
            ("home", &["!one node"]),
        ]);
        let (count, other) = (self.rng.u32(2..machines), self.one_of(&["1", "1", "1", "any"]));
        let [a_count, b_count] =
            [self.one_of(&["1", "2", "{min: 1, max: 2}"]), self.one_of(&["1", "2", "{min: 0, max: 2}"])];
        let [zones, watts] = [self.one_of(&["[a, b]", "a"]), self.one_of(&["watts: 3", "watts: 3", ""])];
        let [agent, prefer] = [self.one_of(&["0", "1"]), self.one_of(&["[]", "{max_per: {machine: 1}}"])];
        format!(
            "machines:
  node: {{count: {count}, resources: {{cpu: 5}}, labels: {{zone: {zones}}}, cost: 2, config: {{watts: 1}}, constraints: {of_pool}}}
  other: {{count: {other}, resources: {{cpu: 4}}, labels: {{zone: b, disk: ssd}}, cost: 1.5, config: {{{watts}}}}}
roles:
  a: {{replicas: {a_count}, needs: {{cpu: 2}}, labels: {{tier: a}}, config: {{{a}}}, constraints: {of_a}, prefer: {prefer}}}
  b: {{replicas: {b_count}, needs: {{cpu: 1500m}}, labels: {{tier: b}}, config: {{{b}}}, constraints: {of_b}}}
  agent: {{replicas: each, needs: {{cpu: {agent}}}}}
objects: {{o: {{config: {{{o}}}}}}}
vars: {{letter: a, price: {{a: 1, b: 2.5, node-1: 4}}}}
constraints: {of_all}
{direction}: \"{goal}\"
"
        )
    }

    fn previous(&mut self) -> Previous {
        let machines = vec![Some("node-1".into()), self.rng.choice([None, Some("node-2".into())]).flatten()];
        let move_method = plan_models::MoveMethod::Replace;
        let role = PreviousRole {
            name: "a".into(),
            machines,
            needs: Vec::new(),
            config_fingerprint: 0,
            move_method,
            after: Vec::new(),
        };
        let map = |entries: [(&str, Value); 2]| {
            Value::Map(std::sync::Arc::new(entries.into_iter().map(|(key, it)| (key.into(), it)).collect())).into()
        };
        let config = vec![
            ("a/1".into(), map([("port", Value::Integer(2)), ("mode", "b".into())])),
            ("o".into(), map([("home", "node-2".into()), ("tags", [Value::from("b")].into_iter().collect())])),
        ];
        Previous { roles: vec![role], config, ..Previous::default() }
    }
}

/// A spec with fewer than `machines` in its main pool, as text and as a model.
pub fn model_with_expressions(seed: u64, machines: u32) -> (String, Model) {
    let mut writer = Writer { rng: Rng::with_seed(seed), bound: Vec::new() };
    // A few compare a label with a text that no machine has, which the type checker refuses.
    loop {
        let (text, previous) = (writer.spec(machines), writer.rng.bool().then(|| writer.previous()));
        let note = format!("# from {previous:?}\n");
        let input = Input { files: vec!["spec.yaml".into()], previous, ..Input::default() };
        match Spec::load(&input, &MemoryFiles::from([("spec.yaml", text.as_str())])).and_then(|spec| spec.model()) {
            Ok(model) => return (note + &text, model),
            Err(faults) => assert!(
                ["has the", "no role", "never"].iter().any(|it| faults.to_string().contains(it)),
                "{faults}{text}"
            ),
        }
    }
}

/// `PROPTEST_CASES` makes a run longer.
pub fn case_count(usual: u64) -> u64 {
    std::env::var("PROPTEST_CASES").map_or(usual, |count| count.parse().expect("a number of cases"))
}
