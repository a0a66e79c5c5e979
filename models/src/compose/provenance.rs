//! Where a composed value came from, and what it beat.

use std::cell::RefCell;
use std::rc::Rc;

use super::Failed;
use super::block::{Block, Slot, Strength};
use super::claim::{Claim, Loss, Shape};
use super::composer::Composer;
use super::document::Written;
use super::reference::Site;
use super::settle::Settled;
use crate::diagnostic::Report;
use crate::{Diagnostic, Node, Sources, Span, Tag, Text, show_path};

/// The composed value at a path.
#[derive(Clone, Debug)]
pub struct Inspection {
    pub value: Node,
    /// One for each value at or under the path, if they were asked for.
    pub derivations: Vec<Derivation>,
}

/// How the value at one path came about.
#[derive(Clone, Debug)]
pub struct Derivation {
    pub path: Vec<String>,
    /// None if the key is removed.
    pub value: Option<Node>,
    /// Those that count come first.
    pub contributions: Vec<Contribution>,
}

/// One line that speaks about a value.
#[derive(Clone, Debug)]
pub struct Contribution {
    pub span: Span,
    /// As written, but with the `!default` or `!final` of its block.
    pub written: Node,
    pub author: Option<String>,
    /// From the outside in: the `extends` that brought it, then the includes of its file.
    pub route: Vec<Hop>,
    /// The values that its references read.
    pub reads: Vec<(String, Span)>,
    pub verdict: Verdict,
}

/// One link of the way from a written line to the place where its value counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hop {
    Extends { name: String, span: Span },
    Include { span: Span },
    Row { span: Span },
}

/// What came of a contribution. A span is that of the contribution which beat it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Wins,
    /// It is one part of a sum, a maximum, a list or a union.
    Combined,
    /// It is an open value, and bounds the result.
    Bounds,
    /// It only asks for a value.
    Requires,
    Overridden(Span),
    /// It gives way as a `!default`, or to a `!final`.
    Weaker(Span),
    /// `precedence` prefers the other's author.
    Outranked(Span),
}

impl Written {
    /// Composes only what `path` needs.
    pub fn inspect(
        &self,
        path: &[String],
        with_origins: bool,
        sources: &Sources,
        report: &mut Report,
    ) -> Option<Inspection> {
        let composer = Composer::new(self, sources);
        let inspection = composer.root().and_then(|root| composer.inspect(&root, path, with_origins));
        composer.finish(report);
        inspection.ok()
    }
}

impl Composer<'_> {
    fn inspect(&self, root: &Rc<Block>, path: &[String], with_origins: bool) -> Result<Inspection, Failed> {
        let (block, left) = self.descend(root, path)?;
        let mut derivations = Vec::new();
        let [key, inside @ ..] = left else {
            let value = self.emit(&block)?;
            if with_origins {
                block.keys().keys().try_for_each(|key| self.derive(&block, key, &mut derivations))?;
            }
            return Ok(Inspection { value, derivations });
        };
        if with_origins {
            self.derive(&block, key, &mut derivations)?;
        }
        let unknown = |path: &[String]| Diagnostic::unplaced(format!("the spec has no `{}`", show_path(path)));
        let value = match self.slot(&block, key)? {
            Slot::Value(entry) if entry.value.tag == Tag::Required && !block.is_abstract() => {
                return Err(self.missing(&block, &entry));
            }
            Slot::Value(entry) => entry.value.at(inside).cloned().ok_or_else(|| self.fail(unknown(path)))?,
            _ if !derivations.is_empty() => Node::new(block.key_span, crate::Value::Plain("null".into())),
            _ => {
                let others = block.keys().keys().map(Text::as_str).filter(|other| other != key);
                return Err(self.fail(unknown(&path[..path.len() - inside.len()]).suggest(key, others)));
            }
        };
        Ok(Inspection { value, derivations })
    }

    fn derive(&self, block: &Rc<Block>, key: &str, derivations: &mut Vec<Derivation>) -> Result<(), Failed> {
        let Some((key, positions)) = block.keys().get_key_value(key) else { return Ok(()) };
        if block.depth <= 1 {
            self.begin_entry();
        }
        let mut claims = self.claims(block, key, positions)?;
        let value = match self.settle(block, &mut claims)? {
            Settled::Value(entry) => Some(entry.value.clone()),
            Settled::Absent if claims.is_empty() => return Ok(()),
            Settled::Absent => None,
            Settled::Maps => {
                let child = self.child(block, key)?.ok_or(Failed)?;
                return child.keys().keys().try_for_each(|key| self.derive(&child, key, derivations));
            }
        };
        let is_joint = claims.iter().any(|claim| claim.is(Shape::Part))
            || (block.depth == 0 && super::layout::CLOSING_KEYS.contains(&&**key));
        let mut contributions: Vec<_> =
            claims.iter().rev().map(|claim| self.contribution(block, claim, &claims, is_joint)).collect();
        contributions.sort_by_key(|contribution| !matches!(contribution.verdict, Verdict::Wins | Verdict::Combined));
        derivations.push(Derivation {
            path: block.path_to(key).into_iter().map(String::from).collect(),
            value,
            contributions,
        });
        Ok(())
    }

    fn contribution(&self, block: &Rc<Block>, claim: &Claim, all: &[Claim], is_joint: bool) -> Contribution {
        let verdict = match (claim.loss, claim.shape) {
            (Some(Loss::Overridden(by)), _) => Verdict::Overridden(all[by].span()),
            (Some(Loss::Weaker(by)), _) => Verdict::Weaker(all[by].span()),
            (Some(Loss::Outranked(by)), _) => Verdict::Outranked(all[by].span()),
            (None, Shape::Domain) => Verdict::Bounds,
            (None, Shape::Requirement) => Verdict::Requires,
            (None, _) if is_joint => Verdict::Combined,
            (None, _) => Verdict::Wins,
        };
        let mut written = claim.written.value.clone();
        written.tag = match (written.tag, claim.strength) {
            (Tag::None, Strength::Default) => Tag::Default,
            (Tag::None, Strength::Final) => Tag::Final,
            (tag, _) => tag,
        };
        let author = claim.layer.author.as_deref().map(String::from);
        let reads = if claim.stands() { self.reads(block, claim) } else { Vec::new() };
        Contribution { span: claim.span(), written, author, route: route(claim), reads, verdict }
    }

    fn reads(&self, block: &Rc<Block>, claim: &Claim) -> Vec<(String, Span)> {
        let mut site = Site::new(self, block, claim.layer, &claim.written.key);
        site.trace = Some(RefCell::default());
        let evaluated = site.evaluate(&claim.written.value);
        let mut reads = site.trace.filter(|_| evaluated.is_ok()).unwrap_or_default().into_inner();
        reads.sort();
        reads.dedup();
        reads
    }
}

fn route(claim: &Claim) -> Vec<Hop> {
    let document = &claim.layer.document;
    let steps = std::iter::successors(claim.layer.extension.as_deref(), |step| step.before.as_deref());
    let extensions = steps.map(|step| Hop::Extends { name: show_path(&step.target.path()), span: step.span });
    let includes = document.included_by.iter().map(|&span| Hop::Include { span });
    let row = document.row.as_ref().map(|(table, row)| Hop::Row { span: table.rows[*row].span });
    extensions.chain(includes).chain(row).collect()
}
