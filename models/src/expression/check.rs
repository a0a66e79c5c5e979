//! The type checker. It reports what is wrong under every plan; what is wrong under some is left to evaluation.

use std::cell::OnceCell;

use super::types::{Schema, Shape, Type};
use super::{Comparison, Expr, Expression, Facts, Fault, Function, Kind, MEASURES, Operator, Value, suggest};
use crate::language::matches;
use crate::{Holder, nearest};

/// The names that every expression knows, beside the goals.
pub const NAMES: [&str; 6] = ["machines", "roles", "objects", "instances", "vars", "peaks"];

/// What an expression is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    Constraint {
        soft: bool,
    },
    Goal,
    /// A query, or a value of a config.
    Value,
}

/// Checks the names and types in expressions against one model.
pub struct Checker<'a> {
    schema: Schema<'a>,
    vars: OnceCell<Type>,
}

impl<'a> Checker<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
        Self { schema: Schema::new(facts), vars: OnceCell::new() }
    }

    /// Checks `expression`, in which `this` is an instance of `holder`.
    pub fn check(&self, expression: &Expression, holder: Option<Holder>, purpose: Purpose) -> Result<(), Fault> {
        let this = ("this", holder.map(Type::of_holder));
        let vars = self.vars.get_or_init(|| self.schema.vars());
        let mut visit = Visit { schema: &self.schema, vars, expression, purpose, variables: vec![this] };
        match purpose {
            Purpose::Constraint { .. } => {
                visit.expect(&expression.root, "true or false", |it| matches!(it, Type::Bool))
            }
            Purpose::Goal => visit.number(&expression.root),
            Purpose::Value => visit.infer(&expression.root),
        }
        .map(drop)
    }
}

struct Visit<'a, 'm> {
    schema: &'a Schema<'m>,
    vars: &'a Type,
    expression: &'a Expression,
    purpose: Purpose,
    variables: Vec<(&'a str, Option<Type>)>,
}

type Inferred = Result<Type, Fault>;

impl<'a> Visit<'a, '_> {
    fn infer(&mut self, expr: &'a Expr) -> Inferred {
        self.compute(expr).map_err(|fault| self.expression.blame(expr, fault))
    }

    fn compute(&mut self, expr: &'a Expr) -> Inferred {
        Ok(match &expr.kind {
            Kind::Literal(value) => self.schema.of_values(std::slice::from_ref(value)),
            Kind::Name(name) => self.name(name)?,
            Kind::Variable(slot) => self.variables[*slot]
                .1
                .clone()
                .ok_or_else(|| Fault::new("`this` has a meaning only in a machine, a role or an object"))?,
            Kind::List(items) => Type::list(self.either(items)?),
            Kind::Field(base, key, extent) => {
                let base = self.infer(base)?;
                let Expression { text, span, .. } = self.expression;
                self.schema.field(&base, key).map_err(|fault| fault.within(text, *span, *extent))?
            }
            Kind::Index(base, index) => self.index(base, index)?,
            Kind::Not(inner) => self.condition(inner).map(|_| Type::Bool)?,
            Kind::Arithmetic(first, rest) => rest.iter().try_fold(self.infer(first)?, |left, (operator, right)| {
                arithmetic(*operator, left, self.infer(right)?)
            })?,
            Kind::Compare(first, rest) => {
                let mut left = (&**first, self.infer(first)?);
                for (comparison, right) in rest {
                    let right = (right, self.infer(right)?);
                    self.compare(*comparison, &left, &right)?;
                    left = right;
                }
                Type::Bool
            }
            Kind::And(parts) | Kind::Or(parts) => {
                parts.iter().try_fold(Type::Null, |all, it| self.condition(it).map(|it| all.or(it)))?
            }
            Kind::If(parts) => self.condition(&parts[0]).and_then(|_| self.either(&parts[1..]))?,
            Kind::Call(function, arguments) => self.call(*function, arguments)?,
            Kind::Comprehension(element, clauses) => {
                for clause in clauses {
                    let item = self.item(&clause.source)?;
                    self.variables.push((&clause.name, Some(item)));
                    clause.conditions.iter().try_for_each(|it| self.condition(it).map(drop))?;
                }
                let element = self.infer(element)?;
                self.variables.truncate(clauses[0].slot);
                Type::list(element)
            }
        })
    }

    fn name(&self, name: &str) -> Inferred {
        Ok(match name {
            "machines" => Type::Map(Shape::Machines),
            "roles" => Type::Map(Shape::Roles),
            "objects" => Type::Map(Shape::Objects),
            "peaks" => Type::Map(Shape::Amounts),
            "instances" => Type::list(Type::Replica),
            "vars" => self.vars.clone(),
            "penalty" if matches!(self.purpose, Purpose::Constraint { soft: true }) => {
                return Err(Fault::new("a soft constraint adds to `penalty`, so it cannot read it"));
            }
            _ if MEASURES.iter().any(|it| it.0 == name) => Type::Number,
            _ => return Err(Fault::new(format!("there is no name `{name}`")).with_help(self.meant(name))),
        })
    }

    /// What an unknown name may have been meant as.
    fn meant(&self, name: &str) -> String {
        let this = self.variables[0].1.clone().unwrap_or(Type::Bool);
        let config = self.schema.field(&this, &"config".into()).unwrap_or(Type::Bool);
        let maps = [("roles", Shape::Roles), ("objects", Shape::Objects), ("machines", Shape::Machines)];
        let bases = [("this", this), ("this.config", config), ("vars", self.vars.clone())];
        let mut bases = bases.into_iter().chain(maps.map(|(path, shape)| (path, Type::Map(shape))));
        if let Some((path, _)) = bases.find(|it| self.schema.field(&it.1, &name.into()).is_ok()) {
            return format!("did you mean `{path}.{name}`?");
        }
        let bound = self.variables.iter().filter(|it| it.1.is_some()).map(|it| it.0);
        let known =
            NAMES.into_iter().chain(MEASURES.iter().map(|it| it.0)).chain(["true", "false", "null"]).chain(bound);
        match (name, nearest(name, known)) {
            ("None" | "nil", _) => "did you mean `null`?".into(),
            (_, Some(near)) => format!("did you mean `{near}`?"),
            (_, None) if matches!(self.purpose, Purpose::Goal) => {
                format!("the goals that have a name are {}", MEASURES.map(|it| it.0).join(", "))
            }
            (_, None) => format!("if it is text, put it in quotes: \"{name}\""),
        }
    }

    fn index(&mut self, base: &'a Expr, index: &'a Expr) -> Inferred {
        match (self.infer(base)?, &index.kind) {
            (Type::List(item), _) => self.number(index).map(|_| Type::clone(&item)),
            (base, Kind::Literal(key)) => {
                self.schema.field(&base, &key.to_string().into()).map_err(|fault| self.expression.blame(index, fault))
            }
            (Type::Map(shape), _) => {
                self.expect(index, "text", |it| matches!(it, Type::Text(_)) || it.is_numeric())?;
                Ok(self.schema.values(&shape))
            }
            (base, _) if base.is_unknown() => self.infer(index).map(|_| Type::Any),
            (base, _) => Err(Fault::new(format!("{} cannot be indexed", base.noun()))),
        }
    }

    fn compare(&self, comparison: Comparison, left: &(&Expr, Type), right: &(&Expr, Type)) -> Result<(), Fault> {
        let (left_type, right_type) = (&left.1, &right.1);
        let other = match (comparison, right_type) {
            (Comparison::In | Comparison::NotIn, Type::List(item) | Type::Set(item)) => Type::clone(item),
            (Comparison::In | Comparison::NotIn, Type::Text(_)) => return comparable(left_type, right_type),
            (Comparison::In | Comparison::NotIn, Type::Map(_)) if matches!(left_type, Type::Text(_)) => return Ok(()),
            (Comparison::In | Comparison::NotIn, _) => self.items_of(right_type)?,
            (Comparison::Equal | Comparison::Unequal, _) => right_type.clone(),
            _ if [left_type, right_type].into_iter().all(is_ordered) => return comparable(left_type, right_type),
            _ => {
                let (symbol, left, right) = (comparison.symbol(), left_type.noun(), right_type.noun());
                return Err(Fault::new(format!("`{symbol}` cannot compare {left} with {right}")));
            }
        };
        comparable(left_type, &other)?;
        self.spelling(left_type, right.0)?;
        self.spelling(&other, left.0)
    }

    /// Checks the texts that `written` spells out against those that the other side of a comparison can be.
    fn spelling(&self, other: &Type, written: &Expr) -> Result<(), Fault> {
        match (other, &written.kind) {
            (_, Kind::List(items) | Kind::Call(Function::Set, items)) => {
                items.iter().try_for_each(|it| self.spelling(other, it))
            }
            (Type::Text(Some(known)), Kind::Literal(Value::Text(text))) if !known.words.contains(text) => {
                let words = || known.words.iter().map(|it| &**it);
                let denial = known.denial.as_deref().or_else(|| nearest(text, words()).map(|_| "this is never"));
                let Some(denial) = denial else { return Ok(()) };
                let fault = Fault::new(format!("{denial} `{text}`")).with_help(suggest(text, words()));
                Err(self.expression.blame(written, fault))
            }
            _ => Ok(()),
        }
    }

    fn call(&mut self, function: Function, arguments: &'a [Expr]) -> Inferred {
        let first = &arguments[0];
        Ok(match function {
            Function::All | Function::Any => self.items(first, "conditions", is_ordered).map(|_| Type::Bool)?,
            Function::Sum => self.items(first, "numbers", Type::is_numeric).map(|_| Type::Number)?,
            Function::Min | Function::Max => {
                self.items(first, "numbers or texts", is_ordered)?.or(self.either(&arguments[1..])?)
            }
            Function::Abs => self.number(first).map(|_| Type::Number)?,
            Function::Len => {
                let sized = |it: &Type| matches!(it, Type::Text(_) | Type::List(_) | Type::Set(_) | Type::Map(_));
                self.expect(first, "a list", sized).map(|_| Type::Number)?
            }
            Function::Range => {
                arguments.iter().try_for_each(|it| self.number(it).map(drop)).map(|()| Type::list(Type::Number))?
            }
            Function::Set => Type::Set(self.item(first)?.into()),
            Function::Implies => {
                arguments.iter().try_for_each(|it| self.condition(it).map(drop)).map(|()| Type::Bool)?
            }
            Function::Distinct => self.item(first).map(|_| Type::Bool)?,
            Function::Str => self
                .expect(first, "something to spell out", |it| !matches!(it, Type::Map(_)))
                .map(|_| Type::Text(None))?,
            Function::Number => {
                self.expect(first, "text", |it| matches!(it, Type::Text(_)) || it.is_numeric()).map(|_| Type::Number)?
            }
            Function::Sorted => Type::list(self.items(first, "numbers or texts", is_ordered)?),
            Function::Matches => {
                if let Kind::Literal(Value::Text(pattern)) = &arguments[1].kind {
                    matches("", pattern).map_err(|fault| self.expression.blame(&arguments[1], fault))?;
                }
                self.text(first).and(self.text(&arguments[1])).map(|_| Type::Bool)?
            }
            // The earlier result may hold texts that the spec no longer allows.
            Function::Old => match self.infer(first)? {
                Type::Text(_) => Type::Text(None),
                other => other,
            },
            Function::Join => self.text(first).and(self.item(&arguments[1])).map(|_| Type::Text(None))?,
            Function::Split => self.text(first).and(self.text(&arguments[1])).map(|_| Type::list(Type::Text(None)))?,
            Function::On => {
                self.expect(first, "a role", |it| matches!(it, Type::Role))?;
                self.expect(&arguments[1], "a machine", |it| matches!(it, Type::Machine)).map(|_| Type::Number)?
            }
        })
    }

    fn either(&mut self, options: &'a [Expr]) -> Inferred {
        options.iter().try_fold(Type::Null, |all, option| Ok(all.or(self.infer(option)?)))
    }

    fn expect(&mut self, expr: &'a Expr, wanted: &str, fits: fn(&Type) -> bool) -> Inferred {
        let found = self.infer(expr)?;
        if fits(&found) || found.is_unknown() {
            return Ok(found);
        }
        let help = match (&found, wanted) {
            (Type::List(_), "true or false") => Some("put it in all(...) or any(...)"),
            (Type::Number, "true or false") => Some("compare it with something, as in `... <= 3`"),
            (Type::List(_), "a number") => Some("put it in sum(...), max(...) or len(...)"),
            (Type::Text(_), "a number") => Some(TEXT_AS_NUMBER),
            (Type::Machine, "true or false") => Some("write `!= null` to ask whether there is one"),
            _ => None,
        };
        let fault = Fault::new(format!("expected {wanted}, but this is {}", found.noun()));
        Err(self.expression.blame(expr, fault.with_help(help.map(String::from))))
    }

    fn number(&mut self, expr: &'a Expr) -> Inferred {
        self.expect(expr, "a number", Type::is_numeric)
    }

    fn text(&mut self, expr: &'a Expr) -> Inferred {
        self.expect(expr, "text", |it| matches!(it, Type::Text(_)))
    }

    fn condition(&mut self, expr: &'a Expr) -> Inferred {
        self.expect(expr, "true or false", is_ordered)
    }

    fn item(&mut self, expr: &'a Expr) -> Inferred {
        let whole = self.infer(expr)?;
        self.items_of(&whole).map_err(|fault| self.expression.blame(expr, fault))
    }

    fn items(&mut self, expr: &'a Expr, wanted: &str, fit: fn(&Type) -> bool) -> Inferred {
        let item = self.item(expr)?;
        if fit(&item) {
            return Ok(item);
        }
        let help = matches!(item, Type::Text(_)).then(|| TEXT_AS_NUMBER.to_owned());
        let fault = Fault::new(format!("expected {wanted}, but each of these is {}", item.noun())).with_help(help);
        Err(self.expression.blame(expr, fault))
    }

    fn items_of(&self, whole: &Type) -> Inferred {
        match whole {
            Type::List(item) | Type::Set(item) => Ok(Type::clone(item)),
            Type::Map(shape) => Ok(self.schema.values(shape)),
            Type::Any | Type::Null => Ok(Type::Any),
            Type::Role | Type::Machine => Err(Fault::new(format!("expected a list, but this is {}", whole.noun()))
                .with_help("its replicas are `.instances`".to_owned())),
            _ => Err(Fault::new(format!("expected a list, but this is {}", whole.noun()))),
        }
    }
}

const TEXT_AS_NUMBER: &str = "labels are text: read one with number(...), or compare it with text in quotes";

/// These have an order, and also a truth: 0 and what is empty are false.
fn is_ordered(found: &Type) -> bool {
    found.is_numeric() || matches!(found, Type::Text(_) | Type::List(_) | Type::Set(_))
}

/// Values of these types could be equal.
fn comparable(left: &Type, right: &Type) -> Result<(), Fault> {
    let help = match (left, right) {
        (Type::List(a), Type::List(b)) | (Type::Set(a), Type::Set(b)) => return comparable(a, b),
        _ if left.is_unknown() || right.is_unknown() || left.noun() == right.noun() => return Ok(()),
        _ if left.is_numeric() && right.is_numeric() => return Ok(()),
        (Type::Text(_), Type::Number | Type::Bool) | (Type::Number | Type::Bool, Type::Text(_)) => Some(TEXT_AS_NUMBER),
        (Type::Text(_), Type::Machine | Type::Role | Type::Replica | Type::Object)
        | (Type::Machine | Type::Role | Type::Replica | Type::Object, Type::Text(_)) => Some("compare its `.name`"),
        (Type::List(_), Type::Set(_)) | (Type::Set(_), Type::List(_)) => Some("turn the list into a set with set(...)"),
        _ => None,
    };
    Err(Fault::new(format!("{} cannot be compared with {}", left.noun(), right.noun()))
        .with_help(help.map(String::from)))
}

fn arithmetic(operator: Operator, left: Type, right: Type) -> Inferred {
    use Operator::{Add, Intersect, Subtract, Union};
    match (operator, &left, &right) {
        (Add | Subtract | Union | Intersect, ..) if left.is_unknown() || right.is_unknown() => Ok(Type::Any),
        (Add, Type::Text(_), Type::Text(_))
        | (Add, Type::List(_), Type::List(_))
        | (Union | Intersect | Subtract, Type::Set(_), Type::Set(_)) => Ok(left.or(right)),
        _ if left.is_numeric() && right.is_numeric() && !matches!(operator, Union | Intersect) => Ok(Type::Number),
        _ => {
            let help = match (operator, &left, &right) {
                (Union | Intersect, ..) => Some("`|` and `&` join sets; for conditions, write `or` and `and`"),
                (_, Type::Text(_), _) | (_, _, Type::Text(_)) => Some("convert with number(...) or str(...)"),
                _ => None,
            };
            let message = format!("`{}` does not apply to {} and {}", operator.symbol(), left.noun(), right.noun());
            Err(Fault::new(message).with_help(help.map(String::from)))
        }
    }
}
