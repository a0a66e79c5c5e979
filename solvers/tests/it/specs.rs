//! Random specs that use every placement feature.

use fastrand::Rng;
use plan_models::Model;

/// A model with about `size` machines and as many roles. Specs that the reader refuses are drawn again.
pub fn random_model(seed: u64, size: usize) -> (String, Model) {
    let mut rng = Rng::with_seed(seed);
    loop {
        let text = Draw { rng: &mut rng, machines: Vec::new(), roles: 0 }.spec(size);
        if let Ok(model) = Model::from_yaml(&text) {
            return (text, model);
        }
    }
}

struct Draw<'d> {
    rng: &'d mut Rng,
    machines: Vec<String>,
    roles: usize,
}

impl Draw<'_> {
    fn one_of(&mut self, choices: &[&str]) -> String {
        choices[self.rng.usize(..choices.len())].into()
    }

    fn sometimes(&mut self, percent: u8, text: impl FnOnce(&mut Self) -> String) -> String {
        if self.rng.u8(..100) < percent { text(self) } else { String::new() }
    }

    fn machine(&mut self) -> String {
        self.machines[self.rng.usize(..self.machines.len())].clone()
    }

    fn role(&mut self) -> String {
        format!("r{}", self.rng.usize(..self.roles))
    }

    fn spec(&mut self, size: usize) -> String {
        self.roles = self.rng.usize(1..=size);
        let mut spec = String::from("machines:\n");
        for pool in 0..2 {
            spec += &self.pool(pool, size);
        }
        spec += "roles:\n";
        for role in 0..self.roles {
            spec += &self.role_entry(role);
        }
        spec += &self.sometimes(20, |_| "  agent: {replicas: each, where: p0, needs: {cpu: 1}}\n".into());
        spec += &self.sometimes(40, |draw| {
            let weight = draw.sometimes(40, |_| ", weight: 2".into());
            format!("rules:\n  shared: {{roles: [{}, {}], {}{weight}}}\n", draw.role(), draw.role(), draw.rule())
        });
        spec += &self.sometimes(50, Self::running_fleet);
        spec + &self.sometimes(60, |draw| {
            let goal =
                draw.one_of(&["cost", "machine_count", "peak", "peaks.cpu", "penalty", "[peak, cost]", "[cost, peak]"]);
            format!("{}: {goal}\n", draw.one_of(&["minimize", "minimize", "minimize", "maximize"]))
        })
    }

    fn pool(&mut self, pool: usize, size: usize) -> String {
        let count = self.rng.usize(1..=size - pool);
        self.machines.extend((1..=count).map(|index| format!("p{pool}-{index}")));
        format!(
            "  p{pool}: {{count: {count}, resources: {{cpu: {}, slots: {}}}, cost: {}, labels: {{zone: {}{}}}{}}}\n",
            self.rng.u8(3..9),
            self.rng.u8(2..6),
            self.one_of(&["0", "1", "2", "3.5"]),
            self.one_of(&["a", "[a, b]", "[b, c, a]"]),
            self.sometimes(75, |_| ", rack: [x, y]".into()),
            self.sometimes(10, |draw| format!(", only: {}", draw.role())),
        )
    }

    fn role_entry(&mut self, role: usize) -> String {
        format!(
            "  r{role}: {{replicas: {}, needs: {{cpu: {}, slots: {}}}, move_cost: {}{}{}{}}}\n",
            self.one_of(&["0", "1", "1", "2", "2", "3", "{min: 0, max: 2}", "{min: 1, max: 3}"]),
            self.one_of(&["0.5", "1", "2", "3"]),
            self.rng.u8(0..3),
            self.rng.u8(0..3),
            self.sometimes(10, |_| ", move: never".into()),
            self.sometimes(50, |draw| format!(", {}", draw.rule())),
            self.sometimes(40, |draw| format!(", prefer: {{{}, weight: {}}}", draw.rule(), draw.rng.u8(1..4))),
        )
    }

    fn rule(&mut self) -> String {
        let (scope, number) = (self.one_of(&["machine", "zone", "rack"]), self.rng.u8(1..=2));
        let others = if self.rng.u8(..4) == 0 { "'*'".into() } else { self.role() };
        match self.rng.u8(..9) {
            0 => format!("where: [p1, {}]", self.machine()),
            1 => format!("max_per: {{{scope}: {number}}}"),
            2 => format!("max_per: {{{scope}: 1}}, beside: {others}"),
            3 => format!("apart: {{{scope}: {others}}}"),
            4 => format!("near: {{{scope}: {others}}}"),
            5 => format!("spread: {{{scope}: {number}}}"),
            6 => format!("spread: {scope}, over: p0"),
            7 => format!("across: {{{scope}: 2}}"),
            _ => format!("within: {scope}"),
        }
    }

    fn running_fleet(&mut self) -> String {
        let mut text = String::from("current:\n");
        for role in 0..self.roles {
            let mut machines = Vec::new();
            for _ in 0..self.rng.usize(..=3) {
                machines.push(if self.rng.u8(..8) == 0 { "null".into() } else { self.machine() });
            }
            text += &format!("  r{role}: [{}]\n", machines.join(", "));
        }
        for key in ["drain", "down", "cordon"] {
            text += &self.sometimes(20, |draw| format!("{key}: {}\n", draw.machine()));
        }
        text
    }
}
