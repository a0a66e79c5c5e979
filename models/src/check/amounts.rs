//! From quantities to whole amounts: each resource and each kind of weight gets the largest unit that loses nothing.

use std::sync::Arc;

use indexmap::IndexMap;
use num_integer::Integer;
use rustc_hash::FxBuildHasher;

use super::pools::PoolDraft;
use super::roles::RoleDraft;
use crate::diagnostic::Report;
use crate::quantity::is_slip;
use crate::{Diagnostic, Entry, Node, Notation, Number, Resource, ResourceId, Table};

const PARTS: i128 = 10i128.pow(12);

/// A quantity in trillionths, which is quicker to work with than a fraction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fine(pub i128);

impl Fine {
    pub const ONE: Self = Self(PARTS);
    const LARGEST: i128 = 10i128.pow(19);

    pub fn down(number: Number) -> Self {
        Self::new(number, false)
    }

    pub fn up(number: Number) -> Self {
        Self::new(number, true)
    }

    /// Long division, three digits at a time, so that no product overflows.
    fn new(number: Number, round_up: bool) -> Self {
        if number.is_integer() {
            return Self((*number.numer()).clamp(0, Self::LARGEST) * PARTS);
        }
        let (whole, mut rest) = number.numer().max(&0).div_rem(number.denom());
        let mut parts = whole.min(Self::LARGEST);
        for _ in 0..4 {
            let (digits, remainder) = rest.saturating_mul(1000).div_rem(number.denom());
            (parts, rest) = (parts * 1000 + digits, remainder);
        }
        Self(parts + i128::from(round_up && rest != 0))
    }

    pub fn number(self) -> Number {
        Number::new(self.0, PARTS)
    }

    /// None if the product is out of range.
    pub fn times(self, factor: Number) -> Option<Number> {
        num_traits::CheckedMul::checked_mul(&self.number(), &factor).filter(|n| n.to_integer() <= Self::LARGEST)
    }
}

/// The quantities that a pool or role states, by resource.
pub(super) type Amounts = Vec<(ResourceId, Fine)>;

/// The resources that machines declare, and how their quantities are written.
#[derive(Default)]
pub(super) struct Resources<'a> {
    /// The most elaborate notation of each, and a value written in it.
    written: IndexMap<&'a str, (Notation, &'a Node), FxBuildHasher>,
    /// Values that are slips if their resource turns out to be measured in large units.
    small: Vec<(ResourceId, &'a Node)>,
}

impl<'a> Resources<'a> {
    pub fn len(&self) -> usize {
        self.written.len()
    }

    pub fn declare(&mut self, entry: &'a Entry) {
        self.written.entry(&entry.key).or_insert((Notation::Bare, &entry.value));
    }

    pub fn find(&self, entry: &Entry, report: &mut Report) -> Option<ResourceId> {
        let found = self.written.get_index_of(entry.key.as_str());
        if found.is_none() {
            report.unknown(entry.key_span, "resource", &entry.key, self.written.keys().copied());
        }
        found.map(ResourceId::from)
    }

    pub fn read(&mut self, entries: &'a [Arc<Entry>], round: fn(Number) -> Fine, report: &mut Report) -> Amounts {
        let read_one = |entry: &'a Arc<Entry>| {
            let id = self.find(entry, report)?;
            let (number, notation) = report.quantity(&entry.value)?;
            let fine = round(number);
            if notation > self.written[id.index()].0 {
                self.written[id.index()] = (notation, &entry.value);
            }
            if is_slip(number, notation) {
                self.small.push((id, &entry.value));
            }
            Some((id, fine))
        };
        entries.iter().filter_map(read_one).collect()
    }

    /// Quantities from an earlier result, less those of resources that the spec no longer has.
    pub fn recall(&self, quantities: &[(String, Number)], round: fn(Number) -> Fine) -> Amounts {
        let known = |(name, number): &(String, _)| Some((self.written.get_index_of(&**name)?.into(), round(*number)));
        quantities.iter().filter_map(known).collect()
    }

    pub fn check_slips(&self, report: &mut Report) {
        for &(id, node) in &self.small {
            let (name, &(notation, example)) = self.written.get_index(id.index()).expect("ids come from this map");
            if notation >= Notation::Decimal {
                let text = node.text().unwrap_or_default().trim();
                let (digits, fault) = match text.strip_suffix('m') {
                    Some(digits) => {
                        (digits.trim(), format!("`{text}` of {name} has the unit `m`, which is a thousandth"))
                    }
                    None => (text, format!("`{text}` of {name} needs a unit")),
                };
                let fault = Diagnostic::new(node.span, fault).mark(example.span, format!("{name} is written so here"));
                report.add(fault.help(format!("write the unit that you mean, such as {digits}Mi or {digits}Gi")));
            }
        }
    }

    pub fn finish(self, scales: &Scales) -> Table<ResourceId, Resource> {
        let described = self.written.into_iter().zip(&scales.resources);
        described.map(|((name, (notation, _)), s)| Resource { name: name.into(), unit: s.unit(), notation }).collect()
    }
}

/// Finds the unit for one kind of quantity.
#[derive(Clone, Copy, Default)]
pub(super) struct Scale {
    divisor: i128,
    largest: i128,
    total: f64,
}

impl Scale {
    /// Notes a quantity that may be summed this many `times`.
    pub fn note(&mut self, quantity: Fine, times: f64) {
        if self.divisor == 0 || quantity.0 % self.divisor != 0 {
            self.divisor = self.divisor.gcd(&quantity.0);
        }
        self.largest = self.largest.max(quantity.0);
        self.total += quantity.0 as f64 * times;
    }

    /// Settles the unit, coarser than exact only where amounts would otherwise leave the model's bounds.
    pub fn settle(mut self) -> Self {
        if self.divisor == 0 {
            self.divisor = PARTS;
        }
        while self.largest / self.divisor >= 1 << 55 || self.total / self.divisor as f64 >= 2f64.powi(61) {
            self.divisor *= 10;
        }
        self
    }

    pub fn unit(&self) -> Number {
        Fine(self.divisor).number()
    }

    pub fn up(&self, quantity: Fine) -> i64 {
        ((quantity.0 + self.divisor - 1) / self.divisor) as i64
    }

    fn down(&self, quantity: Fine) -> i64 {
        (quantity.0 / self.divisor) as i64
    }
}

pub(super) struct Scales {
    resources: Vec<Scale>,
    pub cost: Scale,
    pub moves: Scale,
}

impl Scales {
    pub fn choose(resources: &Resources, pools: &[PoolDraft], roles: &[RoleDraft]) -> Self {
        let mut resources = vec![Scale::default(); resources.len()];
        let (mut cost, mut moves) = (Scale::default(), Scale::default());
        let machines: f64 = pools.iter().map(|pool| f64::from(pool.count)).sum();
        for pool in pools {
            pool.usable.iter().for_each(|&(id, amount)| resources[id.index()].note(amount, 0.0));
            cost.note(pool.cost, pool.count.into());
        }
        for role in roles {
            let copies = role.replicas.map_or(machines, |replicas| replicas.max.into());
            let running = role.previous.map_or(0.0, |previous| previous.machines.len() as f64);
            role.needs.iter().for_each(|&(id, amount)| resources[id.index()].note(amount, copies));
            role.running_needs.iter().flatten().for_each(|&(id, amount)| resources[id.index()].note(amount, running));
            moves.note(role.move_cost, copies);
        }
        Self {
            resources: resources.into_iter().map(Scale::settle).collect(),
            cost: cost.settle(),
            moves: moves.settle(),
        }
    }

    pub fn needs(&self, amounts: &Amounts) -> Vec<i64> {
        self.per_resource(amounts, Scale::up)
    }

    pub fn capacity(&self, amounts: &Amounts) -> Vec<i64> {
        self.per_resource(amounts, Scale::down)
    }

    fn per_resource(&self, amounts: &Amounts, round: fn(&Scale, Fine) -> i64) -> Vec<i64> {
        let mut all = vec![0; self.resources.len()];
        amounts.iter().for_each(|&(id, amount)| all[id.index()] = round(&self.resources[id.index()], amount));
        all
    }
}
