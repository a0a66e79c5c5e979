//! Ties each name to the `for` that binds it, and notes which variables each part of an expression reads.

use super::{Expr, Extent, Fault, Kind, SLOTS, Text};

pub(super) fn bind(root: &mut Expr) -> Result<(), (Fault, Extent)> {
    visit(root, &mut vec!["this".into()]).map(drop)
}

/// Returns the variables that `expr` reads.
fn visit(expr: &mut Expr, scope: &mut Vec<Text>) -> Result<u64, (Fault, Extent)> {
    let outer = scope.len();
    let mut free = 0;
    let parts: Vec<&mut Expr> = match &mut expr.kind {
        Kind::Name(name) => {
            if let Some(slot) = scope.iter().rposition(|bound| bound == name) {
                (expr.kind, expr.free) = (Kind::Variable(slot), 1 << slot);
            }
            return Ok(expr.free);
        }
        Kind::Literal(_) | Kind::Variable(_) => Vec::new(),
        Kind::List(items) | Kind::And(items) | Kind::Or(items) | Kind::Call(_, items) => items.iter_mut().collect(),
        Kind::Field(inner, ..) | Kind::Not(inner) => vec![inner],
        Kind::Index(base, index) => vec![base, index],
        Kind::Arithmetic(first, rest) => rest.iter_mut().map(|it| &mut it.1).chain([&mut **first]).collect(),
        Kind::Compare(first, rest) => rest.iter_mut().map(|it| &mut it.1).chain([&mut **first]).collect(),
        Kind::If(parts) => parts.iter_mut().collect(),
        Kind::Comprehension(element, clauses) => {
            for clause in clauses {
                free |= visit(&mut clause.source, scope)?;
                clause.slot = scope.len();
                if clause.slot + 1 >= SLOTS {
                    return Err((Fault::limit("too many `for` clauses inside one another"), expr.extent));
                }
                scope.push(clause.name.clone());
                for condition in &mut clause.conditions {
                    free |= visit(condition, scope)?;
                }
            }
            vec![element]
        }
    };
    for part in parts {
        free |= visit(part, scope)?;
    }
    scope.truncate(outer);
    expr.free = free & ((1 << outer) - 1);
    Ok(expr.free)
}
