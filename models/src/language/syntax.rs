//! The parsed form of an expression.

use std::sync::Arc;

use super::{Extent, Fault, Text, Value};
use crate::Span;

/// An expression, as written and as parsed. Clones share it.
#[derive(Clone, Debug)]
pub struct Expression {
    pub text: Text,
    /// The value in the file that holds the text.
    pub span: Span,
    pub root: Arc<Expr>,
}

impl Expression {
    /// Points `fault` at a part of this expression, unless it points somewhere already.
    pub fn blame(&self, part: &Expr, fault: Fault) -> Fault {
        fault.within(&self.text, self.span, part.extent)
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Expression {}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Kind,
    pub extent: Extent,
    /// The variables that it reads and does not bind, one bit for each [`Slot`].
    pub free: u64,
}

/// A variable, by the number of variables in scope where it is bound.
pub type Slot = usize;

/// The slot of `this`.
pub const THIS: Slot = 0;

pub const SLOTS: usize = u64::BITS as usize;

/// Chains of operators are flat, so that only brackets make a tree deep.
#[derive(Clone, Debug)]
pub enum Kind {
    Literal(Value),
    Name(Text),
    Variable(Slot),
    List(Vec<Expr>),
    /// `a.b`, with the extent of `b`.
    Field(Box<Expr>, Text, Extent),
    Index(Box<Expr>, Box<Expr>),
    Not(Box<Expr>),
    Arithmetic(Box<Expr>, Vec<(Operator, Expr)>),
    Compare(Box<Expr>, Vec<(Comparison, Expr)>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// The condition, and the values if it holds and if not.
    If(Box<[Expr; 3]>),
    /// A method's receiver is its first argument. `min` and `max` have a collection, and perhaps a default.
    Call(Function, Vec<Expr>),
    Comprehension(Box<Expr>, Vec<Clause>),
}

/// `for NAME in SOURCE if ...`, with `and` split into separate conditions.
#[derive(Clone, Debug)]
pub struct Clause {
    pub name: Text,
    pub slot: Slot,
    pub source: Expr,
    pub conditions: Vec<Expr>,
}

/// A binary operator on numbers, texts, lists or sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Union,
    Intersect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    All,
    Any,
    Sum,
    Min,
    Max,
    Abs,
    Len,
    Range,
    Set,
    Implies,
    Distinct,
    Str,
    Number,
    Sorted,
    Matches,
    Old,
    Join,
    Split,
    On,
}

/// A condition `key == probe` in which `key` reads only the clause's variable, and `probe` does not read it. The
/// items can then be indexed by their keys once, instead of being scanned for each probe.
pub struct Lookup<'a> {
    pub condition: usize,
    pub key: &'a Expr,
    pub probe: &'a Expr,
}

impl Clause {
    /// The first such condition, if only plain tests come before it.
    pub fn lookup(&self) -> Option<Lookup<'_>> {
        let own = 1 << self.slot;
        for (condition, test) in self.conditions.iter().enumerate() {
            if let Kind::Compare(left, rest) = &test.kind
                && let [(Comparison::Equal, right)] = rest.as_slice()
            {
                for (key, probe) in [(&**left, right), (right, &**left)] {
                    if key.free == own && probe.free & own == 0 {
                        return Some(Lookup { condition, key, probe });
                    }
                }
            }
            if !test.is_plain() {
                break;
            }
        }
        None
    }
}

impl Expr {
    pub fn reads(&self, slot: Slot) -> bool {
        self.free & (1 << slot) != 0
    }

    /// Identifies this part of an expression for as long as the expression lives.
    pub fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Whether it is worth computing only once: it reads no variable, and may take long.
    pub fn is_closed_call(&self) -> bool {
        self.free == 0 && matches!(self.kind, Kind::Call(..) | Kind::Comprehension(..))
    }

    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            Kind::Literal(_) | Kind::Name(_) | Kind::Variable(_) => Vec::new(),
            Kind::List(items) | Kind::And(items) | Kind::Or(items) | Kind::Call(_, items) => items.iter().collect(),
            Kind::Field(inner, ..) | Kind::Not(inner) => vec![inner],
            Kind::Index(base, index) => vec![base, index],
            Kind::Arithmetic(first, rest) => [&**first].into_iter().chain(rest.iter().map(|it| &it.1)).collect(),
            Kind::Compare(first, rest) => [&**first].into_iter().chain(rest.iter().map(|it| &it.1)).collect(),
            Kind::If(parts) => parts.iter().collect(),
            Kind::Comprehension(element, clauses) => {
                let parts = clauses.iter().flat_map(|it| [&it.source].into_iter().chain(&it.conditions));
                parts.chain([&**element]).collect()
            }
        }
    }

    /// Whether `test` holds for it or for any part of it.
    pub fn contains(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.contains(test))
    }

    /// Whether it only reads fields and tests them for equality or truth.
    fn is_plain(&self) -> bool {
        !self.contains(&|part| match &part.kind {
            Kind::Compare(_, rest) => rest.iter().any(|it| !matches!(it.0, Comparison::Equal | Comparison::Unequal)),
            Kind::Index(..) | Kind::Arithmetic(..) | Kind::Call(..) | Kind::Comprehension(..) => true,
            _ => false,
        })
    }
}

impl Operator {
    pub(super) const SYMBOLS: [(&str, Self); 9] = [
        ("+", Self::Add),
        ("-", Self::Subtract),
        ("*", Self::Multiply),
        ("/", Self::Divide),
        ("//", Self::FloorDivide),
        ("%", Self::Remainder),
        ("**", Self::Power),
        ("|", Self::Union),
        ("&", Self::Intersect),
    ];

    pub fn symbol(self) -> &'static str {
        Self::SYMBOLS[self as usize].0
    }
}

impl Comparison {
    pub(super) const SYMBOLS: [(&str, Self); 8] = [
        ("==", Self::Equal),
        ("!=", Self::Unequal),
        ("<", Self::Less),
        ("<=", Self::AtMost),
        (">", Self::Greater),
        (">=", Self::AtLeast),
        ("in", Self::In),
        ("not in", Self::NotIn),
    ];

    pub fn symbol(self) -> &'static str {
        Self::SYMBOLS[self as usize].0
    }
}

/// How a function is called.
pub(crate) struct Signature {
    pub name: &'static str,
    pub function: Function,
    pub is_method: bool,
    pub arguments: std::ops::RangeInclusive<usize>,
    pub example: &'static str,
}

impl Signature {
    const fn new(name: &'static str, function: Function, least: usize, most: usize, example: &'static str) -> Self {
        let is_method = matches!(function, Function::Join | Function::Split | Function::On);
        Self { name, function, is_method, arguments: least..=most, example }
    }
}

/// In the order of [`Function`].
pub(super) static SIGNATURES: [Signature; 19] = [
    Signature::new("all", Function::All, 1, 1, "all(m.load.cpu <= 6 for m in machines)"),
    Signature::new("any", Function::Any, 1, 1, "any(i.moved for i in instances)"),
    Signature::new("sum", Function::Sum, 1, 1, "sum(m.load.cpu for m in machines)"),
    Signature::new("min", Function::Min, 1, usize::MAX, "min(a, b) or min(LIST, default=0)"),
    Signature::new("max", Function::Max, 1, usize::MAX, "max(a, b) or max(LIST, default=0)"),
    Signature::new("abs", Function::Abs, 1, 1, "abs(a - b)"),
    Signature::new("len", Function::Len, 1, 1, "len(m.instances)"),
    Signature::new("range", Function::Range, 1, 3, "range(1, 10)"),
    Signature::new("set", Function::Set, 0, 1, "set(m.labels.zone for m in machines)"),
    Signature::new("implies", Function::Implies, 2, 2, "implies(CONDITION, CONSEQUENCE)"),
    Signature::new("distinct", Function::Distinct, 1, 1, "distinct(i.config.id for i in instances)"),
    Signature::new("str", Function::Str, 1, 1, "str(i.index)"),
    Signature::new("number", Function::Number, 1, 1, "number(m.labels.gpus)"),
    Signature::new("sorted", Function::Sorted, 1, 1, "sorted(m.name for m in machines)"),
    Signature::new("matches", Function::Matches, 2, 2, "matches(m.name, \"^db-[0-9]+$\")"),
    Signature::new("old", Function::Old, 1, 1, "old(this.config.port)"),
    Signature::new("join", Function::Join, 1, 1, "\",\".join(m.name for m in machines)"),
    Signature::new("split", Function::Split, 1, 1, "m.name.split(\"-\")"),
    Signature::new("on", Function::On, 1, 1, "roles.db.on(m)"),
];

impl Function {
    pub(crate) fn signature(self) -> &'static Signature {
        &SIGNATURES[self as usize]
    }
}
