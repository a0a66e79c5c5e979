//! From tokens to a tree, with Python's grammar and precedence.

use std::sync::Arc;

use super::lexer::{Token, tokens};
use super::syntax::{SIGNATURES, Signature};
use super::{Clause, Comparison, Expr, Expression, Extent, Fault, Function, Kind, Operator, Value, binding, suggest};
use crate::Span;

/// Brackets, signs and fields inside one another. It bounds every recursion over an expression.
const DEEPEST: usize = 50;
const LONGEST: usize = 1 << 20;

const KEYWORDS: [&str; 7] = ["and", "or", "not", "in", "if", "else", "for"];

/// From the loosest to the tightest.
const LEVELS: [&[Operator]; 4] = [
    &[Operator::Union],
    &[Operator::Intersect],
    &[Operator::Add, Operator::Subtract],
    &[Operator::Multiply, Operator::Divide, Operator::FloorDivide, Operator::Remainder],
];

type Parsed<T = Expr> = Result<T, (Fault, Extent)>;

impl Expression {
    /// Parses `text`, which is, or stands inside, the value written at `span`.
    pub fn parse(text: &str, span: Span) -> Result<Self, Fault> {
        let text: Arc<str> = text.into();
        let root = parse(&text).map_err(|(fault, extent)| fault.within(&text, span, extent))?;
        Ok(Self { text, span, root: Arc::new(root) })
    }
}

fn parse(text: &str) -> Parsed {
    if text.len() > LONGEST {
        return Err((Fault::limit("an expression may be at most 1 MiB long"), Extent { start: 0, end: 0 }));
    }
    let mut parser = Parser { text, tokens: tokens(text)?, next: 0, depth: 0 };
    let mut root = parser.expression()?;
    if parser.peek() != &Token::End {
        return Err(parser.unexpected("an operator"));
    }
    binding::bind(&mut root)?;
    Ok(root)
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token<'a>, Extent)>,
    next: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn expression(&mut self) -> Parsed {
        self.nested(|parser| {
            let then = parser.disjunction()?;
            if !parser.eat("if") {
                return Ok(then);
            }
            let (start, condition) = (then.extent, parser.disjunction()?);
            parser.expect("else")?;
            let otherwise = parser.expression()?;
            Ok(parser.since(start, Kind::If(Box::new([condition, then, otherwise]))))
        })
    }

    fn disjunction(&mut self) -> Parsed {
        self.joined("or", Kind::Or, |parser| parser.joined("and", Kind::And, Self::negation))
    }

    fn joined(&mut self, word: &str, kind: fn(Vec<Expr>) -> Kind, part: fn(&mut Self) -> Parsed) -> Parsed {
        let (start, mut parts) = (self.here(), vec![part(self)?]);
        while self.eat(word) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { self.since(start, kind(parts)) })
    }

    fn negation(&mut self) -> Parsed {
        let start = self.here();
        if self.eat("not") {
            let inner = self.nested(Self::negation)?;
            return Ok(self.since(start, Kind::Not(inner.into())));
        }
        let (first, mut rest) = (self.arithmetic(0)?, Vec::new());
        while let Some(comparison) = self.comparison()? {
            rest.push((comparison, self.arithmetic(0)?));
        }
        Ok(if rest.is_empty() { first } else { self.since(start, Kind::Compare(first.into(), rest)) })
    }

    fn comparison(&mut self) -> Parsed<Option<Comparison>> {
        if self.eat("not") {
            return self.expect("in").map(|()| Some(Comparison::NotIn));
        }
        Ok(Comparison::SYMBOLS.iter().find(|it| self.eat(it.0)).map(|it| it.1))
    }

    fn arithmetic(&mut self, level: usize) -> Parsed {
        let Some(operators) = LEVELS.get(level) else { return self.signed() };
        let (start, first, mut rest) = (self.here(), self.arithmetic(level + 1)?, Vec::new());
        while let Some(&operator) = operators.iter().find(|it| self.eat(it.symbol())) {
            rest.push((operator, self.arithmetic(level + 1)?));
        }
        Ok(if rest.is_empty() { first } else { self.since(start, Kind::Arithmetic(first.into(), rest)) })
    }

    fn signed(&mut self) -> Parsed {
        let start = self.here();
        let (left, operator) = match [Operator::Subtract, Operator::Add].into_iter().find(|it| self.eat(it.symbol())) {
            Some(sign) => (self.since(start, Kind::Literal(Value::Integer(0))), sign),
            None => match self.postfix()? {
                base if self.eat("**") => (base, Operator::Power),
                plain => return Ok(plain),
            },
        };
        let right = self.nested(Self::signed)?;
        Ok(self.since(start, Kind::Arithmetic(left.into(), vec![(operator, right)])))
    }

    fn postfix(&mut self) -> Parsed {
        let (start, depth) = (self.here(), self.depth);
        let mut base = self.atom()?;
        loop {
            let kind = if self.eat(".") {
                let (at, Token::Word(name)) = (self.here(), self.peek().clone()) else {
                    return Err(self.unexpected("a name"));
                };
                self.next += 1;
                if self.eat("(") { self.call(name, at, Some(base))? } else { Kind::Field(base.into(), name.into(), at) }
            } else if self.eat("[") {
                let index = self.expression()?;
                self.expect("]")?;
                Kind::Index(base.into(), index.into())
            } else {
                self.depth = depth;
                return Ok(base);
            };
            self.descend()?;
            base = self.since(start, kind);
        }
    }

    fn atom(&mut self) -> Parsed {
        let (token, start) = self.tokens[self.next].clone();
        self.next += 1;
        let kind = match token {
            Token::Literal(value) => Kind::Literal(value),
            Token::Word("true") => Kind::Literal(Value::Bool(true)),
            Token::Word("false") => Kind::Literal(Value::Bool(false)),
            Token::Word("null") => Kind::Literal(Value::Null),
            Token::Word(name) if !KEYWORDS.contains(&name) => {
                if self.eat("(") {
                    self.call(name, start, None)?
                } else {
                    Kind::Name(name.into())
                }
            }
            Token::Symbol("(") => self.bracketed(")")?,
            Token::Symbol("[") => self.bracketed("]")?,
            Token::Symbol("{") => {
                let items = self.bracketed("}")?;
                Kind::Call(Function::Set, vec![self.since(start, items)])
            }
            _ => {
                self.next -= 1;
                return Err(self.unexpected("a value"));
            }
        };
        Ok(self.since(start, kind))
    }

    /// A list, a comprehension, or one expression in parentheses. A tuple is a list.
    fn bracketed(&mut self, close: &str) -> Parsed<Kind> {
        let mut items = Vec::new();
        while !self.eat(close) {
            let item = self.expression()?;
            if items.is_empty() && (self.sees("for") || close == ")" && self.sees(close)) {
                let whole = self.comprehension(item)?;
                return self.expect(close).map(|()| whole.kind);
            }
            items.push(item);
            self.separator(close)?;
        }
        Ok(Kind::List(items))
    }

    /// `element`, with the clauses that follow it, if any.
    fn comprehension(&mut self, element: Expr) -> Parsed {
        let (depth, mut clauses) = (self.depth, Vec::new());
        while self.eat("for") {
            self.descend()?;
            let name = match *self.peek() {
                Token::Word(name) if !KEYWORDS.contains(&name) => name.into(),
                _ => return Err(self.unexpected("a name for each item")),
            };
            self.next += 1;
            self.expect("in")?;
            let (source, mut conditions) = (self.disjunction()?, Vec::new());
            while self.eat("if") {
                match self.disjunction()? {
                    Expr { kind: Kind::And(parts), .. } => conditions.extend(parts),
                    condition => conditions.push(condition),
                }
            }
            clauses.push(Clause { name, slot: 0, source, conditions });
        }
        self.depth = depth;
        Ok(if clauses.is_empty() {
            element
        } else {
            self.since(element.extent, Kind::Comprehension(element.into(), clauses))
        })
    }

    fn call(&mut self, name: &str, at: Extent, receiver: Option<Expr>) -> Parsed<Kind> {
        let signature = find_function(name, receiver.is_some()).map_err(|fault| (fault, at))?;
        let is_extreme = matches!(signature.function, Function::Min | Function::Max);
        let (mut arguments, mut default) = (Vec::new(), None);
        while !self.eat(")") {
            if is_extreme && self.sees("default") && self.tokens[self.next + 1].0 == Token::Symbol("=") {
                self.next += 2;
                default = Some(self.expression()?);
            } else {
                let argument = self.expression()?;
                arguments.push(self.comprehension(argument)?);
            }
            self.separator(")")?;
        }
        if !signature.arguments.contains(&arguments.len()) {
            let fault = Fault::new(format!("`{name}` does not take {} arguments", arguments.len()));
            return Err((fault.with_help(format!("as in {}", signature.example)), at));
        }
        if is_extreme && arguments.len() > 1 || arguments.is_empty() {
            arguments = vec![self.since(at, Kind::List(arguments))];
        }
        Ok(Kind::Call(signature.function, receiver.into_iter().chain(arguments).chain(default).collect()))
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        self.descend()?;
        let parsed = parse(self)?;
        self.depth -= 1;
        Ok(parsed)
    }

    fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err((Fault::limit(format!("an expression may nest at most {DEEPEST} deep")), self.here()));
        }
        Ok(())
    }

    fn since(&self, start: Extent, kind: Kind) -> Expr {
        Expr { kind, extent: start.to(self.tokens[self.next - 1].1), free: 0 }
    }

    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.next].0
    }

    fn here(&self) -> Extent {
        self.tokens[self.next].1
    }

    fn sees(&self, wanted: &str) -> bool {
        matches!(*self.peek(), Token::Word(text) | Token::Symbol(text) if text == wanted)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        let seen = self.sees(wanted);
        self.next += usize::from(seen);
        seen
    }

    fn expect(&mut self, wanted: &str) -> Parsed<()> {
        if self.eat(wanted) { Ok(()) } else { Err(self.unexpected(&format!("`{wanted}`"))) }
    }

    fn separator(&mut self, close: &str) -> Parsed<()> {
        if self.sees(close) || self.eat(",") { Ok(()) } else { Err(self.unexpected(&format!("`,` or `{close}`"))) }
    }

    fn unexpected(&self, wanted: &str) -> (Fault, Extent) {
        let (found, help) = match (self.peek(), self.here().of(self.text)) {
            (Token::End, _) => {
                let help = "inside YAML's {...} or [...], a comma ends the value: put the expression in quotes";
                ("the expression ends".into(), wanted.contains(')').then_some(help))
            }
            (_, found) => (format!("found `{found}`"), misuse(found)),
        };
        (Fault::new(format!("expected {wanted}, but {found}")).with_help(help.map(String::from)), self.here())
    }
}

/// What someone who is used to another language meant.
fn misuse(found: &str) -> Option<&'static str> {
    match found {
        "=" => Some("write `==` to compare"),
        "&&" => Some("write `and`"),
        "||" => Some("write `or`"),
        "is" => Some("write `== null` or `!= null`"),
        "for" => Some("a `for` needs brackets around it, as in all(... for m in machines)"),
        _ if super::operations::parse_number(&format!("1{found}")).is_ok()
            && found.starts_with(char::is_alphabetic) =>
        {
            Some("in an expression, a unit follows its number without a space: 4Gi")
        }
        _ => None,
    }
}

fn find_function(name: &str, is_method: bool) -> Result<&'static Signature, Fault> {
    match SIGNATURES.iter().find(|it| it.name == name) {
        Some(signature) if signature.is_method == is_method => Ok(signature),
        Some(signature) => {
            Err(Fault::new(format!("`{name}` is not called this way"))
                .with_help(format!("as in {}", signature.example)))
        }
        None => {
            let known = SIGNATURES.iter().filter(|it| it.is_method == is_method).map(|it| it.name);
            Err(Fault::new(format!("there is no function `{name}`")).with_help(suggest(name, known)))
        }
    }
}
