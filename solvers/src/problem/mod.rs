//! The lowered problem that all engines share: classes of like machines, kinds of like replicas, and rules as a few
//! forms over counts per domain.

mod assignment;
mod classes;
mod dominance;
mod eligibility;
mod forms;
mod frame;
mod kinds;

use std::ops::Range;

use plan_models::expression::Fault;
use plan_models::{MachineId, Measure, Model, Number, Replica, RoleId, Table, ids};

pub use assignment::Assignment;
pub use classes::{Class, ClassSet};
pub use forms::{Form, Partition, Shape, Side, Tally};
pub use frame::Frame;
pub use kinds::{Kind, Member};

use crate::graph::{Circuit, Graph};

ids!(ClassId, SetId, KindId, ReplicaId, PartitionId, TallyId, FormId);

/// One whole number for each goal; lower is better.
pub type Score = smallvec::SmallVec<[i64; 4]>;

pub struct Problem<'m> {
    pub model: &'m Model,
    pub graph: Graph,
    pub circuit: Circuit,
    pub resources: usize,
    /// By role, then resource.
    needs: Vec<i64>,
    pub class_of: Table<MachineId, ClassId>,
    pub classes: Table<ClassId, Class>,
    pub sets: Table<SetId, ClassSet>,
    pub kinds: Table<KindId, Kind>,
    pub replicas: Table<ReplicaId, Member>,
    /// A role's replicas are consecutive: first those that it must have, then the others in their own order.
    pub replicas_of: Table<RoleId, Range<usize>>,
    /// The replicas that run on each machine now.
    pub natives: Table<MachineId, Vec<ReplicaId>>,
    pub partitions: Table<PartitionId, Partition>,
    pub tallies: Table<TallyId, Tally>,
    pub tallies_of: Table<RoleId, Vec<TallyId>>,
    pub forms: Table<FormId, Form>,
    /// The most replicas of each role that its hard rules allow on one machine.
    pub most_per_machine: Table<RoleId, i64>,
}

impl<'m> Problem<'m> {
    pub fn lower(model: &'m Model) -> Result<Self, Fault> {
        Ok(Self::with(model, Graph::new(model)?))
    }

    /// Without its expressions and open values, so every valid placement of `model` is valid here.
    pub fn of_rules(model: &'m Model) -> Self {
        Self::with(model, Graph::blank(model))
    }

    fn with(model: &'m Model, graph: Graph) -> Self {
        let eligibility = eligibility::Eligibility::of(model);
        let (class_of, classes) = classes::group(model, &graph.signatures, &eligibility.sets);
        let sets = eligibility.sets.iter().map(|machines| ClassSet::of(machines, &classes)).collect();
        let mut problem = Self {
            model,
            circuit: Circuit::new(&graph, model),
            graph,
            resources: model.resources.len(),
            needs: model.roles.iter().flat_map(|role| &role.needs).copied().collect(),
            class_of,
            classes,
            sets,
            kinds: Table::default(),
            replicas: Table::default(),
            replicas_of: Table::default(),
            natives: vec![Vec::new(); model.machines.len()].into(),
            partitions: Table::default(),
            tallies: Table::default(),
            tallies_of: vec![Vec::new(); model.roles.len()].into(),
            forms: Table::default(),
            most_per_machine: model.roles.iter().map(|role| role.replicas.max.into()).collect(),
        };
        problem.add_kinds(&eligibility);
        problem.add_forms(&eligibility);
        problem
    }

    pub fn class(&self, machine: MachineId) -> &Class {
        &self.classes[self.class_of[machine]]
    }

    pub fn kind(&self, replica: ReplicaId) -> &Kind {
        &self.kinds[self.replicas[replica].kind]
    }

    pub fn replica(&self, id: ReplicaId) -> Replica {
        Replica { role: self.kind(id).role, index: self.replicas[id].index }
    }

    #[inline]
    pub fn needs(&self, kind: &Kind) -> &[i64] {
        &self.needs[kind.role.index() * self.resources..][..self.resources]
    }

    pub fn admits(&self, kind: &Kind, machine: MachineId) -> bool {
        self.sets[kind.set].contains(self.class_of[machine]) || kind.keeps == Some(machine)
    }

    pub fn replica_ids(&self, role: RoleId) -> impl ExactSizeIterator<Item = ReplicaId> + Clone + use<> {
        self.replicas_of[role].clone().map(ReplicaId::from)
    }

    pub fn kinds_of(&self, role: RoleId) -> impl Iterator<Item = KindId> + use<> {
        let first = |role: usize| self.kinds.partition_point(|kind| kind.role.index() < role);
        (first(role.index())..first(role.index() + 1)).map(KindId::from)
    }

    /// The forms that are about `role`.
    pub fn forms_of(&self, role: RoleId) -> impl Iterator<Item = &Form> {
        let readers = self.tallies_of[role].iter().flat_map(|&tally| &self.tallies[tally].readers);
        readers.filter(|(_, side)| *side == Side::Own).map(|&(form, _)| &self.forms[form])
    }

    /// Whether the model's machines are all that a placement could use, so that a proof over them is final.
    pub fn has_all_machines(&self) -> bool {
        self.classes.iter().all(|class| !class.endless)
    }

    pub fn has_running_replicas(&self) -> bool {
        self.model.roles.iter().any(|role| role.current.iter().any(Option::is_some))
    }

    /// False if `goal` is plainly the same for every placement.
    pub fn can_vary(&self, goal: usize) -> bool {
        match self.model.goals[goal].measure {
            Measure::Moves => self.kinds.iter().any(|kind| kind.move_cost > 0),
            Measure::Penalty => {
                self.forms.iter().any(|form| form.weight.is_some()) || !self.graph.penalty.terms.is_empty()
            }
            _ => self.graph.goals[goal].as_ref().is_none_or(|goal| !goal.sum.terms.is_empty()),
        }
    }

    /// The measure of `goal`, if less of it is better.
    pub fn minimised(&self, goal: usize) -> Option<&'m Measure> {
        let goal = &self.model.goals[goal];
        (!goal.maximize).then_some(&goal.measure)
    }

    /// What a measure is multiplied by in a [`Score`].
    pub fn sign(&self, goal: usize) -> i64 {
        if self.model.goals[goal].maximize { -1 } else { 1 }
    }

    /// An entry of a [`Score`] as users see it.
    pub fn value(&self, goal: usize, score: i64) -> Number {
        let unit = self.graph.goals[goal].as_ref().map(|goal| goal.unit);
        unit.unwrap_or_else(|| self.model.unit(&self.model.goals[goal].measure)) * i128::from(score * self.sign(goal))
    }
}

/// How many replicas with these `needs` fit in `room`.
pub fn fitting(needs: &[i64], room: &[i64]) -> i64 {
    let each = |(&need, &room): (&i64, &i64)| if room < 0 { Some(0) } else { room.checked_div(need) };
    needs.iter().zip(room).filter_map(each).min().unwrap_or(i64::MAX)
}
