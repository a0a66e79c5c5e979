//! Between the values of the tree and those of expressions.

use crate::expression::{Expr, Expression, Extent, Kind, Value};
use crate::{Node, Span, show_number};

/// The keys of `a.b["c"]`, each with the extent of the path up to it.
pub(super) fn static_path(expr: &Expr) -> Option<Vec<(&str, Extent)>> {
    let (base, key): (_, &str) = match &expr.kind {
        Kind::Name(name) => return Some(vec![(name, expr.extent)]),
        Kind::Field(base, key, _) => (base, key),
        Kind::Index(base, index) => match &index.kind {
            Kind::Literal(Value::Text(key)) => (base, key),
            _ => return None,
        },
        _ => return None,
    };
    let mut path = static_path(base)?;
    path.push((key, expr.extent));
    Some(path)
}

/// None for a collection or a handle.
pub(super) fn scalar_node(value: &Value, span: Span) -> Option<Node> {
    let value = match value {
        Value::Null => crate::Value::Plain("null".into()),
        Value::Text(text) => crate::Value::Quoted((**text).into()),
        Value::Quantity(quantity) if quantity.written.is_none() => {
            crate::Value::Plain(show_number(quantity.number).into())
        }
        Value::Bool(_) | Value::Integer(_) | Value::Quantity(_) => crate::Value::Plain(value.to_string().into()),
        _ => return None,
    };
    Some(Node::new(span, value))
}

/// Expression text that evaluates to `value`. There is none for a map.
pub(super) fn literal(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some("null".into()),
        Value::Text(text) => Some(quoted(text)),
        Value::Bool(_) | Value::Integer(_) => Some(format!("({value})")),
        Value::Quantity(quantity) => {
            // A literal keeps its spelling, as text that is put together from it should.
            let is_literal = |text: &&str| {
                Expression::parse(text, Span::default()).is_ok_and(|it| matches!(it.root.kind, Kind::Literal(_)))
            };
            Some(format!(
                "({})",
                quantity.written.as_deref().filter(is_literal).unwrap_or(&show_number(quantity.number))
            ))
        }
        Value::List(items) => Some(format!("[{}]", items.iter().map(literal).collect::<Option<Vec<_>>>()?.join(", "))),
        _ => None,
    }
}

pub(super) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'").replace('\n', "\\n"))
}
