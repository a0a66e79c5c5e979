//! Counts the work of an evaluation, so that no short expression can take time or memory without end.
//!
//! A step is a turn of a loop, or an item that is built or put into a list. Items within items count each time, though
//! they are shared in memory, since whoever compares or prints the value meets them each time.

use std::cell::Cell;

use super::{Comparison, Environment, Fault, Function, Operator, Value, functions, operations};

const MOST_STEPS: u64 = 100_000_000;
/// Reading an item takes no memory and little time.
const READS_PER_STEP: u64 = 32;
const BYTES_PER_ITEM: usize = 32;

/// The work done so far. Its operations are those of the language, and fail once there has been too much.
#[derive(Clone, Default)]
pub struct Steps {
    reads: Cell<u64>,
}

impl Steps {
    pub fn take(&self, steps: usize) -> Result<(), Fault> {
        self.add(steps, READS_PER_STEP)
    }

    /// Counts all that is within `value` as built.
    pub fn build(&self, value: &Value) -> Result<(), Fault> {
        self.walk(value, READS_PER_STEP)
    }

    pub fn read(&self, value: &Value) -> Result<(), Fault> {
        self.walk(value, 1)
    }

    pub fn arithmetic(&self, operator: Operator, left: &Value, right: &Value) -> Result<Value, Fault> {
        self.read(left).and_then(|()| self.read(right))?;
        self.built(operations::arithmetic(operator, left, right)?)
    }

    pub fn compare(
        &self,
        world: &dyn Environment,
        test: Comparison,
        left: &Value,
        right: &Value,
    ) -> Result<bool, Fault> {
        match (test, right) {
            (Comparison::In | Comparison::NotIn, Value::List(_) | Value::Text(_)) => self.read(right)?,
            _ => self.read(left)?,
        }
        operations::compare(world, test, left, right)
    }

    pub fn call(&self, world: &dyn Environment, function: Function, arguments: &[Value]) -> Result<Value, Fault> {
        if function != Function::Len || matches!(arguments[0], Value::Text(_)) {
            arguments.iter().try_for_each(|argument| self.read(argument))?;
        }
        self.built(functions::call(world, function, arguments)?)
    }

    /// Goes on from where a copy of this count has got to.
    pub(super) fn resume(&self, copy: Self) {
        self.reads.set(copy.reads.get());
    }

    fn built(&self, value: Value) -> Result<Value, Fault> {
        self.build(&value).map(|()| value)
    }

    #[inline]
    fn walk(&self, value: &Value, price: u64) -> Result<(), Fault> {
        match value {
            Value::Text(text) => self.add(text.len() / BYTES_PER_ITEM, price),
            Value::List(items) | Value::Set(items) => self.walk_all(items.iter(), price),
            Value::Map(map) => self.walk_all(map.values(), price),
            _ => Ok(()),
        }
    }

    fn walk_all<'a>(&self, mut items: impl ExactSizeIterator<Item = &'a Value>, price: u64) -> Result<(), Fault> {
        self.add(items.len(), price)?;
        items.try_for_each(|item| self.walk(item, price))
    }

    #[inline]
    fn add(&self, items: usize, price: u64) -> Result<(), Fault> {
        self.reads.set(self.reads.get() + items as u64 * price);
        if self.reads.get() > MOST_STEPS * READS_PER_STEP { Err(too_many()) } else { Ok(()) }
    }
}

#[cold]
fn too_many() -> Fault {
    Fault::limit("this expression takes more than 100,000,000 steps")
}
