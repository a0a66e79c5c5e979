//! Machines, and what tells them apart.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::RoleSet;
use crate::{LabelId, MachineId, Notation, Number, PoolId, Span, Table};

/// Something that machines have and replicas need, counted in whole amounts.
#[derive(Clone, Debug)]
pub struct Resource {
    pub name: String,
    /// The quantity that an amount of 1 stands for.
    pub unit: Number,
    pub notation: Notation,
}

impl Resource {
    pub fn quantity(&self, amount: i64) -> Number {
        self.unit * i128::from(amount)
    }

    /// For people, in the spec's own units, and possibly rounded.
    pub fn show(&self, amount: i64) -> String {
        self.notation.show(self.quantity(amount))
    }

    /// Text that a spec reads back as the same amount.
    pub fn exact(&self, amount: i64) -> String {
        self.notation.exact(self.quantity(amount))
    }
}

/// One `machines.NAME` entry: a single machine, a pool or a catalogue entry.
#[derive(Clone, Debug)]
pub struct Pool {
    pub name: String,
    pub span: Span,
    pub supply: Supply,
    /// Per resource, before the `each` roles take their part.
    pub usable: Vec<i64>,
    pub cost: i64,
    pub only: Option<RoleSet>,
    /// Only the earlier result has this machine, so it drains and has no place in the files.
    pub removed: bool,
}

/// Whether a pool's machines are given, or can be had in any number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supply {
    Listed,
    /// `count: any`. The model holds a finite stock, which is `complete` if no placement could use more.
    /// Otherwise a proof over the model's machines is not yet a proof over the spec.
    Catalogue {
        complete: bool,
    },
}

/// One machine. Its capacity and cost are those of its pool.
#[derive(Clone, Debug)]
pub struct Machine {
    pub name: String,
    pub pool: PoolId,
    pub down: bool,
    pub drain: bool,
    pub cordon: bool,
}

/// A label's name, and its value on each machine.
#[derive(Clone, Debug)]
pub struct Label {
    pub name: String,
    pub values: Vec<String>,
    /// An index into `values`, which is also the machine's domain.
    pub value_of: Table<MachineId, Option<u32>>,
}

/// What divides the machines into a rule's domains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    Machine,
    Label(LabelId),
}

/// The machines that a selector picks. Equal selectors share one allocation, so that nothing is of size
/// roles x machines.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MachineSet(pub Arc<FixedBitSet>);

impl MachineSet {
    pub fn contains(&self, machine: MachineId) -> bool {
        self.0.contains(machine.index())
    }

    pub fn iter(&self) -> impl Iterator<Item = MachineId> + '_ {
        self.0.ones().map(MachineId::from)
    }
}
