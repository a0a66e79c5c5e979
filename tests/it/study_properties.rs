//! Headroom, survive and size against brute force. A failure is modelled as a user would: by `down` in the spec.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use fastrand::Rng;
use plan::models::{MachineId, Model, Number, Placement, RoleId, Scope, Spec, verify};
use plan::solvers::Options;
use plan::study::{self, Answer, Fate, Growth, Threat};

const MACHINES: u32 = 4;

/// Four machines and two roles, `a` and `b`. `{a}` stands for the number of `a`.
fn random_spec(rng: &mut Rng) -> String {
    let mut spec = String::from("machines:\n");
    for machine in 0..MACHINES {
        let (cpu, cost, zone) = (rng.choice([3, 4, 4, 6]).unwrap(), rng.u8(0..5), rng.u32(0..3));
        spec += &format!("  m{machine}: {{resources: {{cpu: {cpu}}}, cost: {cost}, labels: {{zone: z{zone}}}}}\n");
    }
    spec += "roles:\n";
    for (role, other, replicas) in [("a", "b", "{a}".into()), ("b", "a", rng.u8(1..=2).to_string())] {
        let scope = rng.choice(["zone", "machine"]).unwrap();
        let rules = [
            String::new(),
            "min_available: 100%".into(),
            format!("spread: {scope}"),
            "spread: {zone: 1, machine: 1}".into(),
            format!("max_per: {{{scope}: {}}}", rng.u8(1..=2)),
            format!("apart: {{machine: {other}}}"),
            format!("near: {{zone: {other}}}"),
            format!("across: {{{scope}: 2}}"),
            "within: zone".into(),
        ];
        let (cpu, rule) = (rng.u8(2..=3), rng.choice(rules).unwrap());
        spec += &format!("  {role}: {{replicas: {replicas}, needs: {{cpu: {cpu}}}, {rule}}}\n");
    }
    spec
}

/// A set of machines is a mask.
struct Oracle {
    text: String,
    model: Model,
    valid: RefCell<HashMap<u32, Rc<Vec<Placement>>>>,
}

fn mask(machines: impl IntoIterator<Item = MachineId>) -> u32 {
    machines.into_iter().fold(0, |mask, machine| mask | 1 << machine.0)
}

fn multisets(length: u32) -> Vec<Vec<MachineId>> {
    (0..length).fold(vec![Vec::new()], |lists, _| {
        let longer = |list: &Vec<MachineId>| {
            (list.last().map_or(0, |last| last.0)..MACHINES)
                .map(|next| [&list[..], &[MachineId(next)]].concat())
                .collect::<Vec<_>>()
        };
        lists.iter().flat_map(longer).collect()
    })
}

impl Oracle {
    fn new(template: &str, replicas: u32) -> Self {
        let text = template.replace("{a}", &replicas.to_string());
        Self { model: Model::from_yaml(&text).unwrap(), text, valid: RefCell::default() }
    }

    fn spec(&self) -> Spec {
        Spec::from_yaml(&self.text).unwrap()
    }

    fn valid_without(&self, down: u32) -> Rc<Vec<Placement>> {
        let all = || {
            let names: Vec<_> = (0..MACHINES).filter(|it| down >> it & 1 == 1).map(|it| format!("m{it}")).collect();
            let model = Model::from_yaml(&format!("{}down: [{}]\n", self.text, names.join(", "))).unwrap();
            let [of_a, of_b] = [0, 1].map(|role| multisets(model.roles[RoleId(role)].replicas.min));
            let pairs = of_a.iter().flat_map(|a| of_b.iter().map(move |b| vec![a.clone(), b.clone()]));
            let placements = pairs.map(|machines| Placement { machines: machines.into(), ..Placement::default() });
            Rc::new(placements.filter(|placement| verify(&model, placement).is_ok()).collect())
        };
        self.valid.borrow_mut().entry(down).or_insert_with(all).clone()
    }

    fn restores(&self, base: &Placement, down: u32, repack: bool) -> bool {
        let keeps = |(old, new): (&Vec<MachineId>, &Vec<MachineId>)| {
            let on = |list: &[MachineId], machine| list.iter().filter(|&it| it == machine).count();
            old.iter().all(|machine| down >> machine.0 & 1 == 1 || on(new, machine) >= on(old, machine))
        };
        self.valid_without(down).iter().any(|it| repack || base.machines.iter().zip(it.machines.iter()).all(keeps))
    }

    fn failures(&self, fleet: u32, threat: &Threat) -> Vec<u32> {
        let in_domain = |domain| {
            fleet & mask(self.model.machines.ids().filter(|&id| self.model.domain(threat.scope, id) == Some(domain)))
        };
        let domains: Vec<_> = (0..MACHINES).map(in_domain).filter(|&machines| machines != 0).collect();
        let picks =
            (1_u32..1 << domains.len()).filter(|pick| pick.count_ones() as usize == threat.at_once.min(domains.len()));
        picks.map(|pick| (0..).zip(&domains).filter(|(at, _)| pick >> at & 1 == 1).map(|(_, it)| it).sum()).collect()
    }

    fn survives(&self, base: &Placement, fleet: u32, threat: &Threat) -> bool {
        let absent = (1 << MACHINES) - 1 - fleet;
        mask(base.machines.iter().flatten().copied()) & absent == 0
            && self.failures(fleet, threat).iter().all(|lost| self.restores(base, lost | absent, threat.repack))
    }

    fn can_survive(&self, fleet: u32, threat: &Threat) -> bool {
        self.valid_without(0).iter().any(|base| self.survives(base, fleet, threat))
    }
}

fn random_threat(rng: &mut Rng, model: &Model) -> Threat {
    let zone = model.labels.ids().find(|&id| model.labels[id].name == "zone").unwrap();
    let scope = if rng.bool() { Scope::Machine } else { Scope::Label(zone) };
    Threat { at_once: if rng.u8(..5) == 0 { 2 } else { 1 }, repack: rng.u8(..3) == 0, ..Threat::new(scope) }
}

fn one_core() -> Options {
    Options { threads: Some(1), ..Options::default() }
}

#[test]
fn survive_restores_exactly_the_failures_that_can_be() {
    let mut seen = HashMap::<_, u32>::new();
    for seed in 0..120 {
        let rng = &mut Rng::with_seed(seed);
        let oracle = Oracle::new(&random_spec(rng), rng.u32(1..=3));
        let Some(base) = rng.choice(oracle.valid_without(0).iter()).cloned() else { continue };
        let names =
            |role| base.machines[RoleId(role)].iter().map(|it| format!("m{}", it.0)).collect::<Vec<_>>().join(", ");
        let text = format!("{}current: {{a: [{}], b: [{}]}}", oracle.text, names(0), names(1));
        let (spec, threat) = (Spec::from_yaml(&text).unwrap(), random_threat(rng, &oracle.model));
        let found = study::survive(&spec, &spec.model().unwrap(), threat, &one_core(), &drop).unwrap().unwrap();
        let mut lost: Vec<_> = found.failures.iter().map(|it| mask(it.loss.machines.iter().copied())).collect();
        for (failure, &lost) in found.failures.iter().zip(&lost) {
            let fate = failure.aftermath.fate().unwrap_or_else(|| panic!("unknown: {threat:?}\n{text}"));
            assert_eq!(
                fate == Fate::Restored,
                oracle.restores(&base, lost, threat.repack),
                "{lost:b} {threat:?}\n{text}"
            );
            if failure.aftermath.broken.is_empty() && fate != Fate::Restored {
                let can_serve = serves_under_all_rules(&oracle, &base, lost, threat.repack);
                assert_eq!(fate == Fate::Degraded, can_serve, "{lost:b} {threat:?}\n{text}");
            }
            *seen.entry(failure.aftermath.verdict()).or_default() += 1;
        }
        let mut expected = oracle.failures(15, &threat);
        [&mut lost, &mut expected].into_iter().for_each(|all| all.sort_unstable());
        assert_eq!(lost, expected, "{threat:?}\n{text}");
    }
    assert!(["restored", "degraded", "outage"].iter().all(|verdict| seen[verdict] > 10), "{seen:?}");
}

/// Whether some numbers of replicas, with all survivors and no role under its floor, have a valid placement.
fn serves_under_all_rules(oracle: &Oracle, base: &Placement, lost: u32, repack: bool) -> bool {
    let counts = |role: u32| {
        let (all, role) = (&base.machines[RoleId(role)], &oracle.model.roles[RoleId(role)]);
        let floor = if role.min_available.is_some() { all.len() } else { 1 };
        floor.max(all.iter().filter(|it| lost >> it.0 & 1 == 0).count())..=all.len()
    };
    counts(0).flat_map(|a| counts(1).map(move |b| [a, b])).any(|[a, b]| {
        let numbered = |text: String, (role, count): (&str, usize)| {
            let (head, tail) = text.split_once(&format!(" {role}: {{replicas: ")).unwrap();
            format!("{head} {role}: {{replicas: {count}{}", &tail[1..])
        };
        Oracle::new(&[("a", a), ("b", b)].into_iter().fold(oracle.text.clone(), numbered), 0)
            .restores(base, lost, repack)
    })
}

#[test]
fn headroom_finds_the_most_and_every_gap() {
    let (mut with_gaps, mut surviving) = (0, 0);
    for seed in 0..80 {
        let rng = &mut Rng::with_seed(1000 + seed);
        let template = random_spec(rng);
        let asked = Oracle::new(&template, 2);
        let threat = (seed % 3 == 0).then(|| random_threat(rng, &asked.model));
        let fits = |count: &u32| {
            let oracle = Oracle::new(&template, *count);
            threat.map_or_else(|| !oracle.valid_without(0).is_empty(), |threat| oracle.can_survive(15, &threat))
        };
        let room: i64 =
            asked.model.pools.iter().map(|pool| pool.usable[0] / asked.model.roles[RoleId(0)].needs[0]).sum();
        let fitting: Vec<_> = (0..=room as u32).filter(fits).map(|count| count as usize).collect();
        let found =
            study::headroom(&asked.spec(), &asked.model, Growth::Role("a".into()), threat, &one_core(), &drop).unwrap();
        let (most, context) = (fitting.last().copied(), format!("{threat:?}\n{template}"));
        assert_eq!(found.most.as_ref().map(|it| it.0.replicas), most, "{context}");
        assert_eq!((found.bound.map(|it| it.replicas), found.undecided), (most, 0), "{context}");
        let gaps: Vec<_> = (1..most.unwrap_or(0)).filter(|count| !fitting.contains(count)).collect();
        assert_eq!(found.gaps.iter().map(|it| it.replicas).collect::<Vec<_>>(), gaps, "{context}");
        assert_eq!(found.asked.1.known(), Some(fitting.contains(&2)), "{context}");
        with_gaps += usize::from(!gaps.is_empty());
        surviving += usize::from(threat.is_some() && most > Some(0));
    }
    assert!(with_gaps > 3 && surviving > 3, "{with_gaps} {surviving}");
}

#[test]
fn the_factor_of_a_mix_is_the_largest_scale_that_has_a_plan() {
    for seed in 0..25 {
        let oracle = Oracle::new(&random_spec(&mut Rng::with_seed(2000 + seed)), 3);
        let found =
            study::headroom(&oracle.spec(), &oracle.model, Growth::Mix(vec!["*".into()]), None, &one_core(), &drop)
                .unwrap();
        let scaled = |factor: Number| {
            Oracle::new(&format!("{}scale: {{'*': {}}}\n", oracle.text, plan::models::show_number(factor)), 3)
        };
        let size =
            |oracle: &Oracle| oracle.valid_without(0).first().map(|it| it.machines.iter().map(Vec::len).sum::<usize>());
        let most = (0..=24).filter_map(|tenths| size(&scaled(Number::new(tenths, 10)))).max();
        assert_eq!(found.most.as_ref().map(|it| it.0.replicas), most, "{}", oracle.text);
        assert_eq!(found.most.as_ref().and_then(|it| size(&scaled(it.0.factor))), most, "{}", oracle.text);
    }
}

#[test]
fn size_finds_and_proves_the_cheapest_fleet() {
    let mut sized = 0;
    for seed in 0..80 {
        let rng = &mut Rng::with_seed(3000 + seed);
        let by_count = seed % 4 == 0;
        let template = random_spec(rng) + if by_count { "minimize: machine_count\n" } else { "" };
        let oracle = Oracle::new(&template, rng.u32(1..=2));
        let (model, threat) = (&oracle.model, random_threat(rng, &oracle.model));
        let cost = |fleet: u32| {
            model.machines.ids().filter(|it| fleet >> it.0 & 1 == 1).map(|it| model.pool_of(it).cost).sum::<i64>()
        };
        let price = |fleet: u32| (if by_count { fleet.count_ones() } else { 0 }, cost(fleet));
        let owned = mask(model.machines.ids().filter(|&it| !by_count && model.pool_of(it).cost == 0));
        let cheapest =
            (1..16).filter(|fleet| fleet & owned == owned && oracle.can_survive(*fleet, &threat)).map(price).min();
        let context = format!("{threat:?}\n{}", oracle.text);
        match study::size(&oracle.spec(), model, threat, &one_core(), &drop).unwrap().fleet {
            Answer::Yes(fleet) => {
                let machines = mask(fleet.machines.iter().copied());
                assert!(oracle.survives(&fleet.placement, machines, &threat), "{context}");
                assert_eq!((Some(price(machines)), fleet.is_optimal), (cheapest, true), "{context}");
                assert_eq!(fleet.cost.bound, Some(model.units.cost * i128::from(cost(machines))), "{context}");
                sized += 1;
            }
            other => assert_eq!((other.known(), cheapest), (Some(false), None), "{context}"),
        }
    }
    assert!(sized > 15, "{sized}");
}
