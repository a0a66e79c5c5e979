//! Which cells a replica feeds on which machine.
//!
//! A channel holds the tallies that share their weights. A move visits the channels of its replica and its role,
//! and in each only the tallies that tell its two machines apart.

use std::ops::Range;

use plan_models::{MachineId, Model, Replica, RoleId, Table};
use rustc_hash::FxHashMap;

use super::circuit::Edge;
use crate::graph::{Column, ColumnId, Graph, Who};

/// How many entries may be spent on listing wide columns by machine.
const MOST_LISTED: usize = 8_000_000;

#[derive(Default)]
pub struct Feeds {
    /// Each channel of a role, with the role's weight in it.
    of_role: Table<RoleId, Vec<(u32, i64)>>,
    /// Empty for a role whose replicas are not told apart.
    of_replica: Table<RoleId, Vec<Option<u32>>>,
    channels: Vec<Channel>,
    edges: Vec<Edge>,
    /// The machine of each of `edges`, where it has one.
    machines: Vec<MachineId>,
    /// For the channels with many machines: where the edges of each machine start.
    starts: Vec<u32>,
    wide: Vec<(u32, Edge)>,
    tables: Vec<Lookup>,
}

struct Channel {
    /// Fed wherever a replica is.
    anywhere: Range<u32>,
    /// Fed on one machine, in the order of the machines.
    listed: Range<u32>,
    first_start: Option<u32>,
    /// Fed by a column's entry.
    wide: Range<u32>,
}

enum Lookup {
    Dense(Vec<i64>),
    Sparse(Column),
}

impl Lookup {
    fn at(&self, machine: Option<MachineId>) -> i64 {
        machine.map_or(0, |machine| match self {
            Self::Dense(entries) => entries[machine.index()],
            Self::Sparse(column) => column.at(machine),
        })
    }
}

fn part<'a, T>(all: &'a [T], range: &Range<u32>) -> &'a [T] {
    &all[range.start as usize..range.end as usize]
}

impl Feeds {
    pub fn new(graph: &Graph, model: &Model, mut tallies: Vec<(Who, ColumnId, Edge)>) -> Self {
        let (of_role, of_replica) =
            (vec![Vec::new(); model.roles.len()].into(), vec![Vec::new(); model.roles.len()].into());
        let (mut feeds, mut tables) = (Self { of_role, of_replica, ..Self::default() }, FxHashMap::default());
        tallies.sort_by_key(|tally| tally.0);
        for alike in tallies.chunk_by(|a, b| a.0 == b.0) {
            let channel = feeds.channels.len() as u32;
            match alike[0].0 {
                Who::Roles(weights) => {
                    graph.weights[weights].iter().for_each(|&(role, it)| feeds.of_role[role].push((channel, it)))
                }
                Who::Replica(Replica { role, index }) => {
                    feeds.of_replica[role].resize(index as usize, None);
                    feeds.of_replica[role].push(Some(channel));
                }
            }
            feeds.add_channel(graph, model, alike, &mut tables);
        }
        feeds
    }

    fn add_channel(
        &mut self,
        graph: &Graph,
        model: &Model,
        tallies: &[(Who, ColumnId, Edge)],
        tables: &mut FxHashMap<ColumnId, u32>,
    ) {
        let width = |column: ColumnId| graph.columns[column].exceptions.len();
        let widths = tallies.iter().map(|tally| width(tally.1)).filter(|&width| width > 1);
        let list_all = widths.clone().count() > 2 && self.edges.len() + widths.sum::<usize>() <= MOST_LISTED;
        let (first_edge, first_wide, mut listed) = (self.edges.len() as u32, self.wide.len() as u32, Vec::new());
        for &(_, id, edge) in tallies {
            let (column, times) =
                (&graph.columns[id], |entry: i64| Edge { factor: edge.factor.wrapping_mul(entry), ..edge });
            if width(id) > 1 && !list_all {
                let table = *tables.entry(id).or_insert_with(|| self.add_table(column, model));
                self.wide.push((table, edge));
                continue;
            }
            self.edges.extend((column.usual != 0).then(|| times(column.usual)));
            listed.extend(column.exceptions.iter().map(|&(machine, entry)| (machine, times(entry - column.usual))));
        }
        listed.sort_by_key(|it| it.0);
        let middle = self.edges.len() as u32;
        let first_start = (listed.len() > 4 && 8 * listed.len() >= model.machines.len()).then(|| {
            let first = self.starts.len() as u32;
            self.starts.extend(
                (0..=model.machines.len()).map(|at| middle + listed.partition_point(|it| it.0.index() < at) as u32),
            );
            first
        });
        self.machines.resize(middle as usize, MachineId(0));
        self.machines.extend(listed.iter().map(|it| it.0));
        self.edges.extend(listed.iter().map(|it| it.1));
        let (listed, wide) = (middle..self.edges.len() as u32, first_wide..self.wide.len() as u32);
        self.channels.push(Channel { anywhere: first_edge..middle, listed, first_start, wide });
    }

    fn add_table(&mut self, column: &Column, model: &Model) -> u32 {
        self.tables.push(match 16 * column.exceptions.len() >= model.machines.len() {
            true => Lookup::Dense(model.machines.ids().map(|machine| column.at(machine)).collect()),
            false => Lookup::Sparse(column.clone()),
        });
        self.tables.len() as u32 - 1
    }

    /// Calls `add` with each cell whose input changes, and by how much.
    #[inline]
    pub fn shift(
        &self,
        replica: Replica,
        from: Option<MachineId>,
        to: Option<MachineId>,
        mut add: impl FnMut(u32, i64),
    ) {
        let own = self.of_replica[replica.role].get(replica.index as usize).copied().flatten();
        for &(channel, weight) in &self.of_role[replica.role] {
            self.shift_in(&self.channels[channel as usize], weight, from, to, &mut add);
        }
        if let Some(channel) = own {
            self.shift_in(&self.channels[channel as usize], 1, from, to, &mut add);
        }
    }

    #[inline(always)]
    fn shift_in(
        &self,
        channel: &Channel,
        weight: i64,
        from: Option<MachineId>,
        to: Option<MachineId>,
        add: &mut impl FnMut(u32, i64),
    ) {
        let mut feed = |edges: &[Edge], times: i64| {
            edges.iter().for_each(|edge| add(edge.target, edge.factor.wrapping_mul(times)))
        };
        if let Some(from) = from {
            feed(self.on(channel, from), -weight);
        }
        if let Some(to) = to {
            feed(self.on(channel, to), weight);
        }
        if from.is_some() != to.is_some() {
            feed(part(&self.edges, &channel.anywhere), if to.is_some() { weight } else { -weight });
        }
        for &(table, edge) in part(&self.wide, &channel.wide) {
            let table = &self.tables[table as usize];
            let change = table.at(to) - table.at(from);
            if change != 0 {
                feed(&[edge], change.wrapping_mul(weight));
            }
        }
    }

    #[inline(always)]
    fn on(&self, channel: &Channel, machine: MachineId) -> &[Edge] {
        if let Some(first) = channel.first_start {
            let at = first as usize + machine.index();
            return part(&self.edges, &(self.starts[at]..self.starts[at + 1]));
        }
        let machines = part(&self.machines, &channel.listed);
        let start = machines.partition_point(|&it| it < machine);
        let length = machines[start..].iter().take_while(|&&it| it == machine).count();
        &part(&self.edges, &channel.listed)[start..start + length]
    }
}
