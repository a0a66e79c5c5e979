//! References in `config` that read the solved plan.
//!
//! Such a value is kept as one expression for the model. The names in it that only composition knows are replaced by
//! their paths or their values.

use super::block::{Block, Slot};
use super::convert::{literal, quoted, static_path};
use super::layout::INSTANCE_SECTIONS;
use super::reference::Site;
use super::template::{Part, Template};
use crate::expression::operations::field;
use crate::expression::{Environment, Expr, Expression, Extent, Fault, Function, Kind, MEASURES, NAMES, THIS};
use crate::{Node, Span, Tag, Value};

/// Whether the solved plan has this name, should no key in scope have it.
pub(super) fn is_plan_name(name: &str) -> bool {
    name == "this" || NAMES.contains(&name) || MEASURES.iter().any(|(measure, _)| *measure == name)
}

/// What a path in a reference leads to.
enum Reading {
    /// The plan knows it by the same words.
    Plan,
    /// Its first `keys` lead to something in the tree, which the plan may know by another path.
    Tree { keys: usize, path: Option<String>, settled: bool },
}

type Paths<'a> = Vec<(Vec<(&'a str, Extent)>, Reading)>;

impl Site<'_> {
    /// The template as an expression for the model, if it reads the plan.
    pub fn late(&self, template: &Template, span: Span) -> Result<Option<Node>, Fault> {
        if self.block.config().is_none() {
            return Ok(None);
        }
        let mut reads_plan = false;
        let mut readings = Vec::new();
        for expression in template.expressions() {
            let mut paths = Paths::new();
            self.find_paths(&expression.root, &mut paths)?;
            reads_plan |= paths.iter().any(|(_, reading)| !matches!(reading, Reading::Tree { settled: true, .. }))
                || expression
                    .root
                    .contains(&|part| matches!(part.kind, Kind::Variable(THIS) | Kind::Call(Function::Old, _)));
            readings.push(paths);
        }
        if !reads_plan {
            return Ok(None);
        }
        let mut readings = readings.iter();
        let parts = template.0.iter().map(|part| match part {
            Part::Text(text) => Ok(quoted(text)),
            Part::Reference(expression) => {
                let text = self.rewrite(expression, readings.next().map_or(&[], Vec::as_slice))?;
                Ok(if template.lone().is_some() { text } else { format!("str({text})") })
            }
        });
        let text = parts.collect::<Result<Vec<_>, Fault>>()?.join(" + ");
        Ok(Some(Node { span, tag: Tag::Late, value: Value::Quoted(text.into()) }))
    }

    fn find_paths<'e>(&self, expr: &'e Expr, paths: &mut Paths<'e>) -> Result<(), Fault> {
        let Some(path) = static_path(expr) else {
            return expr.children().into_iter().try_for_each(|child| self.find_paths(child, paths));
        };
        let reading = self.reading(&Vec::from_iter(path.iter().map(|&(key, _)| key)))?;
        paths.push((path, reading));
        Ok(())
    }

    fn reading(&self, keys: &[&str]) -> Result<Reading, Fault> {
        let by_value = Reading::Tree { keys: keys.len(), path: None, settled: true };
        let Some(holder) = self.quiet(self.holder(keys[0]))?.filter(|_| !self.is_row(keys[0])) else {
            return Ok(if is_plan_name(keys[0]) { Reading::Plan } else { by_value });
        };
        let (block, left) = self.quiet(self.composer.descend(holder, keys))?;
        let slot = left.first().map(|key| self.quiet(self.composer.slot(&block, key))).transpose()?;
        let value = if let Some(Slot::Value(entry)) = &slot { Some(&entry.value) } else { None };
        let settled = !value.is_some_and(Node::is_unsettled);
        if holder.depth == 0 && INSTANCE_SECTIONS.contains(&keys[0]) {
            // The plan's resources are the usable ones, and a scenario may scale a role.
            let is_scaled =
                keys[0] == "roles" && ["scale", "scale_needs"].iter().any(|&key| holder.keys().contains_key(key));
            let is_as_written = match keys.get(2) {
                Some(&"config") => value.is_some() || (left.is_empty() && keys.len() > 2),
                Some(&"resources") | None => false,
                Some(_) => value.is_some() && !is_scaled,
            };
            if !(is_as_written && settled) {
                return Ok(Reading::Plan);
            }
        }
        let taken = keys.len() - left.len() + usize::from(!left.is_empty());
        let path = self.plan_path(&block, left.first().copied());
        Ok(Reading::Tree { keys: taken, settled: settled || block.config().is_none(), path })
    }

    /// How the plan names `key` of `block`, if it does: in this instance's own config, or under `vars`.
    fn plan_path(&self, block: &Block, key: Option<&str>) -> Option<String> {
        let path = Vec::from_iter(block.path().into_iter().chain(key));
        let is_own = block.config().map(|config| config.id) == self.block.config().map(|config| config.id);
        let (start, rest) = match &path[..] {
            [_, _, _, rest @ ..] if is_own => ("this.config", rest),
            ["vars", rest @ ..] => ("vars", rest),
            _ => return None,
        };
        Some(rest.iter().fold(start.into(), |text: String, key| format!("{text}[{}]", quoted(key))))
    }

    fn rewrite(&self, expression: &Expression, paths: &[(Vec<(&str, Extent)>, Reading)]) -> Result<String, Fault> {
        let mut replacements = Vec::new();
        for (path, reading) in paths {
            let Reading::Tree { keys, path: known, .. } = reading else { continue };
            let extent = path[keys - 1].1;
            let by_value = || {
                let value = path[1..*keys]
                    .iter()
                    .try_fold(self.name(path[0].0)?, |value, (key, _)| field(self, &value, key))?;
                let name = extent.of(&expression.text);
                literal(&value).ok_or_else(|| {
                    Fault::new(format!("`{name}` is a map that the solved plan does not have"))
                        .with_help("read one of its keys, or move it under `vars`".to_string())
                })
            };
            replacements.push((extent, known.clone().map_or_else(by_value, Ok)?));
        }
        replacements.sort_by_key(|(extent, _)| std::cmp::Reverse(extent.start));
        let mut text = expression.text.to_string();
        replacements
            .iter()
            .for_each(|(extent, new)| text.replace_range(extent.start as usize..extent.end as usize, new));
        Ok(text)
    }
}
