//! Tallies of replicas on machines, and lookups in constant lists.

use plan_models::{MachineId, Number, Replica, RoleId};

use super::{Affine, Builder};
use crate::graph::{Column, ColumnId, ListId, Nearness, Node, NodeId, WeightsId, Who};

pub struct WeightsFacts {
    /// The least and the most that the placed replicas weigh: those of positive weight, and the others.
    totals: [(i128, i128); 2],
    /// For each resource, the weight and the need of the role that weighs most for its need.
    densest: Vec<(i64, i64)>,
}

pub struct ListFacts {
    range: (i64, i64),
    /// The difference between neighbours, if it is always the same.
    stride: Option<i64>,
    /// The list as a column, if it has an entry for each machine.
    column: Option<ColumnId>,
}

impl Builder<'_> {
    /// `weights` must be in the order of their roles.
    pub fn weights(&mut self, mut weights: Vec<(RoleId, i64)>) -> WeightsId {
        let roles = &self.model.roles;
        weights.retain(|&(role, weight)| weight != 0 && roles[role].replicas.max > 0);
        let (index, is_new) = self.weights.insert_full(weights.into());
        if is_new {
            let mut facts = WeightsFacts { totals: [(0, 0); 2], densest: vec![(0, 1); self.model.resources.len()] };
            for &(role, weight) in self.weights[index].iter() {
                let (role, total) = (&roles[role], &mut facts.totals[usize::from(weight < 0)]);
                total.0 += i128::from(weight.abs()) * i128::from(role.replicas.min);
                total.1 += i128::from(weight.abs()) * i128::from(role.replicas.max);
                for (densest, &need) in facts.densest.iter_mut().zip(&role.needs) {
                    if i128::from(weight) * i128::from(densest.1) > i128::from(densest.0) * i128::from(need) {
                        *densest = (weight, need);
                    }
                }
            }
            self.size += self.weights[index].len();
            self.weights_facts.push(facts);
        }
        index.into()
    }

    pub fn column(&mut self, column: Column) -> ColumnId {
        let (index, is_new) = self.columns.insert_full(column);
        if is_new {
            let Column { usual, exceptions } = &self.columns[index];
            self.column_ranges
                .push(exceptions.iter().fold((*usual, *usual), |(low, high), it| (low.min(it.1), high.max(it.1))));
            self.size += exceptions.len();
        }
        index.into()
    }

    /// 1 on `machines`, which are in order, and 0 elsewhere.
    pub fn only_on(&mut self, machines: &[MachineId]) -> ColumnId {
        if machines.len() > 1 && machines.len() == self.model.machines.len() {
            return self.everywhere();
        }
        self.column(Column { usual: 0, exceptions: machines.iter().map(|&machine| (machine, 1)).collect() })
    }

    pub fn everywhere(&mut self) -> ColumnId {
        self.column(Column { usual: 1, exceptions: Vec::new() })
    }

    fn dense_column(&mut self, entries: &[i64]) -> ColumnId {
        // Boyer and Moore's vote finds the majority, if there is one.
        let vote = |(leader, lead): (i64, usize), &entry: &i64| match lead {
            0 => (entry, 1),
            _ if entry == leader => (leader, lead + 1),
            _ => (leader, lead - 1),
        };
        let usual = entries.iter().fold((0, 0), vote).0;
        let exceptions = self.model.machines.ids().zip(entries.iter().copied()).filter(|it| it.1 != usual).collect();
        self.column(Column { usual, exceptions })
    }

    pub fn tally(&mut self, who: Who, column: ColumnId) -> Affine {
        let (low, high) = (i128::from(self.column_ranges[column].0), i128::from(self.column_ranges[column].1));
        let [more, less] = match who {
            Who::Roles(weights) => self.weights_facts[weights].totals,
            Who::Replica(it) => [((it.index < self.model.roles[it.role].replicas.min).into(), 1), (0, 0)],
        };
        let reach = |(few, many): (i128, i128)| {
            let [a, b, c, d] =
                [(few, low), (many, low), (few, high), (many, high)].map(|(n, entry)| n.saturating_mul(entry));
            (a.min(b), c.max(d))
        };
        let ((least, mut most), (less_least, less_most)) = (reach(more), reach(less));
        if let (Who::Roles(weights), 0, &[(machine, 1)]) = (who, low, &self.columns[column.index()].exceptions[..]) {
            let limits = self.weights_facts[weights].densest.iter().zip(&self.model.pool_of(machine).usable);
            let limits = limits.filter_map(|(&(weight, need), &room)| {
                (i128::from(weight) * i128::from(room)).checked_div(need.into())
            });
            // One replica too many still counts, so that the search sees it.
            most = limits.fold(most, |most, limit| most.min(limit.max(2)));
        }
        self.add(Node::Tally(who, column), (least.saturating_sub(less_most), most.saturating_sub(less_least)))
    }

    /// The number of the machine that `replica` is on; 0 if it is on none.
    pub fn machine_of(&mut self, replica: Replica) -> Affine {
        let numbering =
            self.numbering.unwrap_or_else(|| self.dense_column(&Vec::from_iter(0..self.model.machines.len() as i64)));
        self.numbering = Some(numbering);
        self.tally(Who::Replica(replica), numbering)
    }

    /// The replica whose [`Self::machine_of`] this is.
    pub fn replica_at(&self, index: NodeId) -> Option<Replica> {
        match *self.node(index) {
            Node::Tally(Who::Replica(replica), column) if Some(column) == self.numbering => Some(replica),
            _ => None,
        }
    }

    /// `entries` must not be empty.
    pub fn list(&mut self, entries: Vec<i64>) -> ListId {
        if let Some(index) = self.lists.get_index_of(&entries) {
            return index.into();
        }
        let range = entries.iter().fold((entries[0], entries[0]), |(low, high), &it| (low.min(it), high.max(it)));
        let first = entries.get(1).map_or(0, |second| second - entries[0]);
        let stride = entries.windows(2).all(|pair| pair[1] - pair[0] == first).then_some(first);
        let column = (entries.len() == self.model.machines.len()).then(|| self.dense_column(&entries));
        self.size += entries.len();
        self.lists.insert(entries);
        self.list_facts.add(ListFacts { range, stride, column })
    }

    pub fn lookup(&mut self, index: NodeId, list: ListId) -> Affine {
        let (ListFacts { range, stride, column }, entries) = (&self.list_facts[list], &self.lists[list.index()]);
        match (self.replica_at(index).zip(*column), stride) {
            (_, Some(0)) => entries[0].into(),
            (Some((replica, column)), _) => self.tally(Who::Replica(replica), column),
            // With a stride and a tighter range than the list's, the index stays within the list.
            (_, Some(stride)) if self.ranges[index].0 >= 0 && self.ranges[index].1 < entries.len() as i64 => {
                Affine::from(index) * *stride + entries[0]
            }
            _ => self.add(Node::Lookup(index, list), (range.0.into(), range.1.into())),
        }
    }

    /// 1 if `index` is one of `places`, which are in order and below `length`, else 0.
    pub fn is_among(&mut self, index: NodeId, places: &[u32], length: usize) -> Affine {
        match (places, self.replica_at(index).filter(|_| length == self.model.machines.len())) {
            ([], _) => 0.into(),
            (_, Some(replica)) => {
                let column = self.only_on(&Vec::from_iter(places.iter().map(|&place| MachineId(place))));
                self.tally(Who::Replica(replica), column)
            }
            (&[place], _) => {
                self.zero(&(Affine::from(index) - Number::from(i128::from(place))), Nearness::Meaningless).into()
            }
            _ => {
                let mut entries = vec![0; length];
                places.iter().for_each(|&place| entries[place as usize] = 1);
                let list = self.list(entries);
                self.lookup(index, list)
            }
        }
    }
}
