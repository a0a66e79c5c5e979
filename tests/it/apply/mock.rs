//! A fleet whose actions only write a log, and a referee that reads it and knows nothing of `plan`.

use std::collections::{BTreeMap, BTreeSet};

use super::Folder;

/// Logs `begin`, and then `end` or, if a file says so, `fail`. A failed step has had part of its effect.
const STEP: &str = r#"
read -r profile < "$PLAN_PROFILE"
version=${profile#*\"$PLAN_ROLE/$PLAN_REPLICA\":\{\"version\":}
[ -n "$PLAN_ROLE" ] || version=0
step="$1 ${PLAN_ROLE:--} ${PLAN_REPLICA:-0} $PLAN_MACHINE ${PLAN_FROM:--} ${version%%\}*}"
echo "begin $step" >> log
if [ -e "fail-$1-$PLAN_MACHINE" ]; then echo "fail $step" >> log; exit 1; fi
echo "end $step" >> log
"#;

/// Of two copies it names any one.
const OBSERVE: &str = r#"
$1 == "begin" && $2 == "start" || $1 == "end" && $2 == "move" { copies[$3 " " $4 " " $5] = 1 }
$1 == "end" && $2 == "stop" { delete copies[$3 " " $4 " " $5] }
$1 == "end" && $2 == "move" { delete copies[$3 " " $4 " " $6] }
END {
    for (copy in copies) { split(copy, part, " "); on[part[1], part[2]] = "\"" part[3] "\"" }
    split("web db vm", roles, " ")
    for (r = 1; r <= 3; r++) {
        printf "%s\"%s\": [", (r == 1 ? "{" : "], "), roles[r]
        for (i = 1; i <= 4; i++) printf "%s%s", (i == 1 ? "" : ", "), ((roles[r], i) in on ? on[roles[r], i] : "null")
    }
    print "]}"
}
"#;

const SPEC: &str = "
machines: {m: {count: 6, resources: {cpu: 4}}}
roles:
  web: {replicas: 4, needs: {cpu: 1}, min_available: 3, max_per: {machine: 2}, config: {version: 0}}
  db: {replicas: 3, needs: {cpu: 2}, move: restart, max_per: {machine: 1}, config: {version: 0}}
  vm: {replicas: 2, needs: {cpu: 2}, move: live, update: reload, config: {version: 0}}
deploy:
  max_parallel: 3
  max_per_machine: 2
  actions:
    ready: ['true']
";

/// Name, replicas, cpu, the least that serve, and the most on a machine.
const ROLES: [(&str, usize, u32, usize, usize); 3] = [("web", 4, 1, 3, 2), ("db", 3, 2, 2, 1), ("vm", 2, 2, 2, 2)];
pub const VERBS: [&str; 6] = ["prepare", "start", "stop", "move", "update", "release"];

pub fn fleet(observed: bool) -> Folder {
    let actions = String::from_iter(VERBS.map(|verb| format!("    {verb}: [sh, step, {verb}]\n")));
    let folder =
        Folder::new(&format!("{SPEC}{actions}{}", if observed { "    observe: [awk, -f, observe, log]" } else { "" }));
    [("step", STEP), ("observe", OBSERVE), ("log", "")].iter().for_each(|(name, text)| folder.write(name, text));
    folder
}

/// What the fleet is to become.
pub struct Wish {
    drained: u32,
    version: u32,
}

impl Wish {
    pub fn random(random: &mut fastrand::Rng) -> Self {
        Self { drained: random.u32(1..=6), version: random.u32(0..2) }
    }

    pub fn command(&self) -> String {
        let versions =
            String::from_iter(ROLES.map(|(role, ..)| format!(" --set roles.{role}.config.version={}", self.version)));
        format!("apply spec.yaml --yes --first --threads 1 --drain m-{}{versions}", self.drained)
    }
}

struct Copy {
    serving: bool,
    version: u32,
}

#[derive(Default)]
struct Referee<'a> {
    /// By role, replica and machine.
    copies: BTreeMap<(&'a str, usize, &'a str), Copy>,
    prepared: BTreeSet<&'a str>,
    running: Vec<&'a [&'a str]>,
    /// The first deployment has been completed.
    is_launched: bool,
}

/// Checks that no moment broke a rule, and that the fleet is now just as `wish` and the journal have it.
#[track_caller]
pub fn judge(folder: &Folder, wish: &Wish) {
    let log = folder.read("log");
    let lines: Vec<Vec<_>> = log.lines().map(|line| line.split(' ').collect()).collect();
    let mut referee = Referee::default();
    for (number, line) in lines.iter().enumerate() {
        if let Err(fault) = referee.follow(line).and_then(|()| referee.check()) {
            let recent: Vec<_> = log.lines().take(number + 1).skip(number.saturating_sub(40)).collect();
            panic!("{fault}, at the end of\n{}", recent.join("\n"));
        }
    }
    let fleet: serde_json::Value = serde_json::from_str(&folder.read(".plan/fleet.json")).unwrap();
    let replicas = ROLES.iter().flat_map(|&(role, count, ..)| (1..=count).map(move |number| (role, number)));
    let planned = replicas.map(|(role, n)| (role, n, fleet["placement"][role][n - 1].as_str().unwrap()));
    let planned: BTreeSet<_> = planned.collect();
    assert_eq!(BTreeSet::from_iter(referee.copies.keys().copied()), planned);
    assert!(referee.copies.values().all(|copy| copy.serving && copy.version == wish.version), "{log}");
    assert_eq!(referee.prepared, planned.iter().map(|copy| copy.2).collect());
    assert!(!referee.prepared.contains(format!("m-{}", wish.drained).as_str()));
    folder.write("log", &format!("{log}judged\n"));
}

fn require(holds: bool, fault: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(fault) }
}

impl<'a> Referee<'a> {
    fn follow(&mut self, line: &'a [&'a str]) -> Result<(), &'static str> {
        if line == ["judged"] {
            self.is_launched = true;
            return Ok(());
        }
        let &[moment, verb, role, replica, machine, from, version] = line else { return Err("a torn line") };
        let (key, version) = ((role, replica.parse().unwrap(), machine), version.parse().or(Err("no config"))?);
        if moment == "begin" {
            let is_same_subject = |other: &&[&str]| other[1..4] == line[2..5];
            require(!self.running.iter().any(is_same_subject), "two commands at once on one thing")?;
            self.running.push(&line[1..]);
        } else {
            self.running.retain(|other| *other != &line[1..]);
        }
        let copy = self.copies.get_mut(&key);
        match (moment, verb) {
            ("end", "prepare") => drop(self.prepared.insert(machine)),
            ("begin", "release") => drop(self.prepared.remove(machine)),
            ("begin", "start" | "move") => drop(self.copies.entry(key).or_insert(Copy { serving: false, version })),
            ("begin", "stop") => copy.into_iter().for_each(|copy| copy.serving = false),
            ("begin", "update") => copy.ok_or("an update of nothing")?.serving &= role == "vm",
            ("end", "start" | "update" | "move") => {
                *copy.ok_or("a copy went while it came")? = Copy { serving: true, version };
                self.copies.remove(&(role, key.1, from));
            }
            // A live move that fails leaves nothing behind.
            ("fail", "move") if copy.is_some_and(|copy| !copy.serving) => drop(self.copies.remove(&key)),
            ("end", "stop") => drop(self.copies.remove(&key)),
            _ => {}
        }
        Ok(())
    }

    fn check(&self) -> Result<(), &'static str> {
        require(self.running.len() <= 3, "too many steps at once")?;
        let mut load = BTreeMap::new();
        for (role, _, cpu, least, most) in ROLES {
            let copies = || self.copies.iter().filter(|(key, _)| key.0 == role);
            for (&(_, number, machine), _) in copies() {
                *load.entry(machine).or_insert(0) += cpu;
                require(load[machine] <= 4, "a machine overflows")?;
                require(self.prepared.contains(machine), "a copy is on a machine that is not prepared")?;
                require(copies().filter(|(key, _)| key.2 == machine).count() <= most, "`max_per` is broken")?;
                let twins = copies().filter(|(key, _)| key.1 == number).count();
                require(twins <= if role == "db" { 1 } else { 2 }, "too many copies of a replica")?;
                let busy = self.running.iter().filter(|step| step[3..5].contains(&machine)).count();
                require(busy <= 2, "too many steps on one machine")?;
            }
            let serving = BTreeSet::from_iter(copies().filter(|(_, copy)| copy.serving).map(|(key, _)| key.1)).len();
            require(serving >= least || !self.is_launched, "too few replicas serve")?;
        }
        Ok(())
    }
}
