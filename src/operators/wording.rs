//! What the analysis finds, in the words that text and JSON share.

use plan_models::{Diagnostic, Fact, Operator};

use super::{Claim, Clash, Lack, Missing};
use crate::explain::{Item, Reasoning};
use crate::words::{self, plain};

const MOST_CLAIMS: usize = 5;

fn name(operator: &Operator) -> String {
    plain(&operator.name)
}

/// `web=running or reloading`.
fn fact(fact: &Fact) -> String {
    plain(&format!("{}={}", fact.name, fact.values.join(" or ")))
}

fn claim((operator, ensured): &Claim) -> String {
    format!("{} ensures {}", name(operator), fact(ensured))
}

pub(crate) fn clash(Clash(claims): &Clash) -> (Vec<Item>, Reasoning) {
    let item = |it @ (operator, ensured): &Claim| {
        let path = operator.path.iter().cloned().chain(["ensures".into(), ensured.name.clone()]).collect();
        Item { path, span: Some(ensured.span), text: claim(it) }
    };
    let mut items: Vec<_> = claims.iter().map(item).collect();
    items.sort_by_key(|item| item.span);
    let names = words::list(claims.iter().map(|(operator, _)| name(operator)), usize::MAX);
    let claim = format!("the operators {names} cannot hold together");
    let because =
        format!("they accept no value of {} in common, so they would undo each other", plain(&claims[0].1.name));
    (items, Reasoning { claim, because, steps: Vec::new() })
}

pub(crate) fn missing(Missing { operator, lack }: &Missing) -> Diagnostic {
    let title = |reason| format!("{} can never become operative: {reason}", name(operator));
    match lack {
        Lack::Fact { required, ensured } => {
            let fault = Diagnostic::new(required.span, title(format!("no operator ensures {}", fact(required))));
            ensured.iter().take(MOST_CLAIMS).fold(fault, |fault, it| fault.mark(it.1.span, claim(it)))
        }
        Lack::Operator { other, fact: Some(required) } => {
            let reason = format!("it needs {} from {}, which cannot either", fact(required), name(other));
            Diagnostic::new(required.span, title(reason))
        }
        Lack::Operator { other, fact: None } => {
            Diagnostic::new(operator.span, title(format!("it comes after {}, which cannot either", name(other))))
        }
    }
}
