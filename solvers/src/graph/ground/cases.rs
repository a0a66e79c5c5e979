//! Values that are one of several known ones. Any operation can be done on those, case by case; the other files
//! only know shorter ways.

use std::cell::OnceCell;
use std::rc::Rc;

use plan_models::expression::{Comparison, Fault, Function, Operator, Value, operations};
use plan_models::{Number, Table};
use rustc_hash::FxHashMap;

use super::term::TableId;
use super::{Grounder, Item, Outcome, Term, too_large};
use crate::graph::build::Affine;
use crate::graph::{ListId, Lit, NodeId};

const MOST_CASES: usize = 1 << 20;

/// Something that makes one known value from others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Truth,
    /// A value itself, if it is a number.
    Number,
    /// A value itself, if it has an order and is no number.
    Ordered,
    /// A field or an item that the solver has no say in.
    Index,
    Arithmetic(Operator),
    Compare(Comparison),
    Call(Function),
}

#[derive(Default)]
pub struct Tables {
    values: Table<TableId, Rc<[Value]>>,
    known: FxHashMap<Rc<[Value]>, TableId>,
    facts: Table<TableId, TableFacts>,
    /// By the table, the operation, the table's place among the arguments, and the other arguments.
    mapped: FxHashMap<(TableId, Operation, usize, Vec<Value>), Mapped>,
    unions: FxHashMap<Vec<TableId>, (TableId, Rc<[ListId]>)>,
}

struct TableFacts {
    booleans: usize,
    numbers: usize,
    nulls: usize,
    places: OnceCell<Rc<FxHashMap<Value, Vec<u32>>>>,
    integers: Option<(ListId, Number)>,
}

/// The results, and the places that have none.
type Mapped = Outcome<(TableId, Rc<[u32]>)>;

impl Tables {
    pub fn values(&self, table: TableId) -> Rc<[Value]> {
        self.values[table].clone()
    }

    pub fn is_boolean(&self, table: TableId) -> bool {
        self.facts[table].booleans == self.values[table].len()
    }

    /// Whether it holds only numbers or, if `or_null`, also nulls.
    pub fn is_numeric(&self, table: TableId, or_null: bool) -> bool {
        let TableFacts { numbers, nulls, .. } = self.facts[table];
        numbers > 0 && numbers + if or_null { nulls } else { 0 } == self.values[table].len()
    }

    /// Each of its values once.
    pub fn distinct(&self, table: TableId) -> Vec<Value> {
        self.places(table).keys().cloned().collect()
    }

    fn places(&self, table: TableId) -> Rc<FxHashMap<Value, Vec<u32>>> {
        let index = || {
            let mut places = FxHashMap::<Value, Vec<u32>>::default();
            (0..)
                .zip(self.values(table).iter())
                .for_each(|(at, value)| places.entry(value.clone()).or_default().push(at));
            Rc::new(places)
        };
        self.facts[table].places.get_or_init(index).clone()
    }
}

impl Grounder<'_> {
    pub(super) fn table(&mut self, values: Vec<Value>) -> TableId {
        let values: Rc<[Value]> = values.into();
        // 1 equals `true` and 1024 equals `1Ki`, but each is spelled out its own way.
        let alike = |known: &[Value]| known.iter().zip(&*values).all(|(a, b)| a.is_spelled_like(b));
        if let Some((_, &table)) = self.tables.known.get_key_value(&values).filter(|(known, _)| alike(known)) {
            return table;
        }
        let count = |test: fn(&Value) -> bool| values.iter().filter(|value| test(value)).count();
        let (booleans, nulls) = (count(|it| matches!(it, Value::Bool(_))), count(|it| matches!(it, Value::Null)));
        let numbers = count(|it| matches!(it, Value::Bool(_) | Value::Integer(_) | Value::Quantity(_)));
        self.build.size += values.len();
        let table = self.tables.values.add(values.clone());
        self.tables.known.remove(&values);
        self.tables.known.insert(values, table);
        self.tables.facts.add(TableFacts { booleans, numbers, nulls, places: OnceCell::new(), integers: None })
    }

    /// The entry of `table` at `index`.
    pub(super) fn cases(&mut self, index: &Affine, table: TableId) -> Term {
        let values = self.tables.values(table);
        match index.as_constant() {
            Some(at) => values[(at.to_integer().max(0) as usize).min(values.len() - 1)].clone().into(),
            None if values.len() == 1 => values[0].clone().into(),
            None => Term::Cases(self.build.single(index), table),
        }
    }

    /// Does `operation` in each case.
    pub(super) fn apply(&mut self, operation: Operation, arguments: &[Term]) -> Outcome {
        let open: Vec<usize> = (0..arguments.len()).filter(|&at| arguments[at].known().is_none()).collect();
        let mut values: Vec<Value> = arguments.iter().map(|it| it.known().cloned().unwrap_or_default()).collect();
        let &[at] = &open[..] else {
            return self.combine(arguments, &|this, values| this.perform(operation, values));
        };
        let (index, table) = match self.enumerate(&arguments[at])? {
            Term::Cases(index, table) => (index, table),
            only => return self.apply(operation, &[&arguments[..at], &[only], &arguments[at + 1..]].concat()),
        };
        let key = (table, operation, at, values.clone());
        if !self.tables.mapped.contains_key(&key) {
            let results = self
                .tables
                .values(table)
                .iter()
                .map(|value| {
                    values[at] = value.clone();
                    self.perform(operation, &values)
                })
                .collect();
            let mapped = self.tabulate(results);
            self.tables.mapped.insert(key.clone(), mapped);
        }
        self.partial(index, self.tables.mapped[&key].clone())
    }

    pub(super) fn perform(&self, operation: Operation, values: &[Value]) -> Outcome<Value> {
        match operation {
            Operation::Truth => operations::truth(&values[0]).map(Value::Bool),
            Operation::Number => operations::number(&values[0]).map(Value::from),
            Operation::Ordered => match &values[0] {
                ordered @ (Value::Text(_) | Value::List(_)) => Ok(ordered.clone()),
                other => Err(operations::mismatch("a number or text", other)),
            },
            Operation::Index => self.fixed_index(&values[0], &values[1])?.ok_or_else(not_fixed),
            Operation::Arithmetic(operator) => self.steps.arithmetic(operator, &values[0], &values[1]),
            Operation::Compare(test) => self.steps.compare(&self.facts, test, &values[0], &values[1]).map(Value::Bool),
            Operation::Call(function) => self.steps.call(&self.facts, function, values),
        }
    }

    /// Does `work` for each combination of the cases of `arguments`.
    pub(super) fn combine(&mut self, arguments: &[Term], work: &dyn Fn(&Self, &[Value]) -> Outcome<Value>) -> Outcome {
        let (mut index, mut combinations, mut options) = (Affine::from(0), 1_usize, Vec::new());
        for argument in arguments {
            let (place, values): (_, Rc<[Value]>) = match argument {
                Term::Known(value) => (0.into(), [value.clone()].into()),
                _ => self
                    .unify(std::slice::from_ref(argument))
                    .map(|(mut places, it)| (places.remove(0), self.tables.values(it)))?,
            };
            index = index + place * combinations as i64;
            combinations =
                combinations.checked_mul(values.len()).filter(|&it| it <= MOST_CASES).ok_or_else(too_large)?;
            options.push(values);
        }
        let mut results = (0..combinations).map(|mut rest| {
            let pick = |values: &Rc<[Value]>| {
                let place = rest % values.len();
                rest /= values.len();
                values[place].clone()
            };
            work(self, &options.iter().map(pick).collect::<Vec<_>>())
        });
        if let Some(at) = index.as_constant() {
            return results.nth(at.to_integer() as usize).expect("each place is within its table").map(Term::from);
        }
        let (results, index) = (results.collect(), self.build.single(&index));
        let mapped = self.tabulate(results);
        self.partial(index, mapped)
    }

    /// A place that has no result takes another's, which no valid placement sees.
    fn tabulate(&mut self, results: Vec<Outcome<Value>>) -> Mapped {
        if let Some(Err(fault)) = results.iter().find(|it| it.as_ref().is_err_and(Fault::is_limit)) {
            return Err(fault.clone());
        }
        let stand_in = results.iter().find(|it| it.is_ok()).unwrap_or(&results[0]).clone()?;
        let gaps = (0..).zip(&results).filter(|it| it.1.is_err()).map(|it| it.0).collect();
        Ok((self.table(results.into_iter().map(|it| it.unwrap_or_else(|_| stand_in.clone())).collect()), gaps))
    }

    fn partial(&mut self, index: NodeId, mapped: Mapped) -> Outcome {
        let (table, gaps) = mapped?;
        let in_gap = self.is_at(index, table, &gaps);
        self.undefine(in_gap, || Fault::new("this has no value"))?;
        Ok(Term::Cases(index, table))
    }

    pub(super) fn is_at(&mut self, index: NodeId, table: TableId, places: &[u32]) -> Lit {
        let among = self.build.is_among(index, places, self.tables.values(table).len());
        self.build.above_zero(&among)
    }

    pub(super) fn is_value(&mut self, index: NodeId, table: TableId, value: &Value) -> Lit {
        self.is_at(index, table, self.tables.places(table).get(value).map_or(&[], Vec::as_slice))
    }

    /// The entry at `index` of a table of numbers.
    pub(super) fn entry(&mut self, index: NodeId, table: TableId) -> Affine {
        let (list, unit) = self.tables.facts[table].integers.unwrap_or_else(|| {
            let numbers: Vec<_> = self.tables.values(table).iter().filter_map(Value::number).collect();
            let (entries, unit) = self.build.integers(&numbers);
            (self.build.list(entries), unit)
        });
        self.tables.facts[table].integers = (!self.build.overflowed).then_some((list, unit));
        self.build.lookup(index, list) * unit
    }

    /// `term` as [`Term::Cases`], unless it is known.
    pub(super) fn enumerate(&mut self, term: &Term) -> Outcome {
        let (index, values) = match term {
            Term::Known(_) | Term::Cases(..) => return Ok(term.clone()),
            Term::Truth(lit) => ((*lit).into(), vec![Value::Bool(false), Value::Bool(true)]),
            Term::Number(sum) => {
                let (steps, stride) = self.build.factor(&Affine { constant: 0, ..Affine::clone(sum) });
                let ((first, last), (least, _)) = (self.build.range(&steps), self.build.range(sum));
                let count = usize::try_from(last.to_integer().saturating_sub(first.to_integer()))
                    .ok()
                    .filter(|&it| it < MOST_CASES);
                let each = (0..=count.ok_or_else(too_large)? as i64)
                    .map(|at| (Affine::from(stride) * at + least).as_constant().map(Value::from));
                (steps - first, each.collect::<Option<_>>().ok_or_else(too_large)?)
            }
            Term::Fraction(parts) => {
                let divide =
                    |this: &Self, parts: &[Value]| this.perform(Operation::Arithmetic(Operator::Divide), parts);
                return self.combine(&parts.each_ref().map(|it| it.clone().into()), &divide);
            }
            Term::List(items) => return self.enumerate_items(items, |all| Value::List(all.into())),
            Term::Set(items) => return self.enumerate_items(items, Value::set),
        };
        let table = self.table(values);
        Ok(self.cases(&index, table))
    }

    fn enumerate_items(&mut self, items: &[Item], collect: fn(Vec<Value>) -> Value) -> Outcome {
        items.iter().try_fold(collect(Vec::new()).into(), |so_far, item| {
            self.combine(&[so_far, item.count.clone(), item.value.clone()], &|this, values| {
                let mut all = operations::items(&this.facts, &values[0])?.to_vec();
                all.extend(operations::truth(&values[1])?.then(|| values[2].clone()));
                Ok(collect(all))
            })
        })
    }

    /// A table of all that `terms` can be, in ascending order, and the place of each term in it.
    pub(super) fn unify(&mut self, terms: &[Term]) -> Outcome<(Vec<Affine>, TableId)> {
        let terms = terms.iter().map(|term| self.enumerate(term)).collect::<Outcome<Vec<_>>>()?;
        let mut tables: Vec<_> =
            terms.iter().filter_map(|it| if let Term::Cases(_, table) = it { Some(*table) } else { None }).collect();
        let known: Vec<Value> = terms.iter().filter_map(Term::known).cloned().collect();
        tables.extend((!known.is_empty()).then(|| self.table(known)));
        tables.sort_unstable();
        tables.dedup();
        let (union, lists) = self.union(&tables);
        let all = self.tables.values(union);
        let place = |term: &Term| match term {
            Term::Cases(index, table) => self.build.lookup(*index, lists[tables.partition_point(|it| it < table)]),
            _ => (all.partition_point(|it| Some(it) < term.known()) as i64).into(),
        };
        Ok((terms.iter().map(place).collect(), union))
    }

    fn union(&mut self, tables: &[TableId]) -> (TableId, Rc<[ListId]>) {
        if let Some(known) = self.tables.unions.get(tables) {
            return known.clone();
        }
        let each: Vec<_> = tables.iter().map(|&table| self.tables.values(table)).collect();
        let mut all = each.concat();
        all.sort();
        all.dedup();
        let places =
            |values: &Rc<[Value]>| values.iter().map(|value| all.partition_point(|it| it < value) as i64).collect();
        let lists = each.iter().map(|values| self.build.list(places(values))).collect();
        let union = (self.table(all), lists);
        self.tables.unions.insert(tables.to_vec(), Clone::clone(&union));
        union
    }
}

/// Stops [`Operation::Index`] as a whole, since a limit is never taken for a missing value.
fn not_fixed() -> Fault {
    Fault::limit(NOT_FIXED)
}

pub const NOT_FIXED: &str = "the solver decides this";
