//! A scenario's `scale` and `scale_needs`. Where several patterns fit a role, the most specific one counts.

use std::cmp::Reverse;

use super::amounts::Fine;
use super::roles::RoleDraft;
use super::values::section;
use crate::diagnostic::Report;
use crate::path::fits_pattern;
use crate::{Node, Number};

pub(super) fn apply(tree: &Node, roles: &mut [RoleDraft], report: &mut Report) {
    scale_each(tree, "scale", roles, report, |role, factor| {
        let scaled =
            |count: u32| u32::try_from(Fine(Fine::ONE.0 * i128::from(count)).times(factor)?.ceil().to_integer()).ok();
        if let Some(replicas) = &mut role.replicas {
            (replicas.min, replicas.max) = (scaled(replicas.min)?, scaled(replicas.max)?);
        }
        Some(())
    });
    scale_each(tree, "scale_needs", roles, report, |role, factor| {
        role.needs.iter_mut().try_for_each(|(_, need)| need.times(factor).map(|scaled| *need = Fine::up(scaled)))
    });
}

fn scale_each(
    tree: &Node,
    key: &str,
    roles: &mut [RoleDraft],
    report: &mut Report,
    scale: impl Fn(&mut RoleDraft, Number) -> Option<()>,
) {
    let mut entries = Vec::from_iter(section(tree, key, report));
    entries.sort_by_key(|entry| (entry.key.contains('*'), Reverse(entry.key.replace('*', "").len()), &entry.key));
    let mut scaled = vec![false; roles.len()];
    for entry in entries {
        if entry.key != "*" && !roles.iter().any(|role| fits_pattern(&entry.key, role.name)) {
            report.unknown(entry.key_span, "role", &entry.key, roles.iter().map(|role| role.name));
        }
        let Some(factor) = report.number(&entry.value) else { continue };
        for (role, done) in roles.iter_mut().zip(&mut scaled).filter(|(role, _)| fits_pattern(&entry.key, role.name)) {
            if !std::mem::replace(done, true) && scale(role, factor).is_none() {
                report.error(entry.value.span, format!("this factor takes `{}` out of range", role.name));
            }
        }
    }
}
