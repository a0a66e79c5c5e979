//! From a composed tree to a model: every key is known, every name resolved and every quantity a whole number.
//!
//! Each stage reports its faults and carries on with a stand-in, so that one run finds them all.

mod actions;
mod after;
mod amounts;
mod config;
mod constraints;
mod current;
mod domains;
mod earlier;
mod fleet;
mod goals;
pub(crate) mod operators;
mod pools;
mod roles;
mod rules;
mod scaling;
mod selector;
mod spread;
mod stock;
mod values;

use crate::diagnostic::Report;
use crate::keys::TOP_KEYS;
use crate::{Diagnostic, Model, Node, Previous, Sources};

use amounts::Resources;
use values::section;

pub(crate) fn model(tree: &Node, previous: Option<&Previous>, sources: &Sources, report: &mut Report) -> Option<Model> {
    if let Some(entry) = tree.entry("fingerprint").filter(|_| tree.get("status").is_some()) {
        report.add(Diagnostic::new(entry.key_span, "this is a result, not a spec").help("give it with --from"));
        return None;
    }
    report.keys(tree, "key", &[TOP_KEYS]);
    let mut resources = Resources::default();
    let mut pools = pools::read(section(tree, "machines", report), &mut resources, report);
    let roles = roles::read(tree, previous, &mut resources, report);
    resources.check_slips(report);
    stock::count_machines(&mut pools, &roles, tree, previous, report)?;
    pools::add_removed(&mut pools, previous, &resources);
    fleet::check_size(tree, &pools, &roles, &resources, report)?;

    let mut model = Model::default();
    let scales = amounts::Scales::choose(&resources, &pools, &roles);
    model.resources = resources.finish(&scales);
    model.units.cost = scales.cost.unit();
    model.units.moves = scales.moves.unit();
    let mut role_picker = roles::build(&mut model, &roles, &scales, report);
    let mut machine_picker = fleet::build(&mut model, &pools, &scales, &mut role_picker, report);
    fleet::close(&mut model, tree, &mut machine_picker, report);
    roles::build_each(&mut model, &roles, &scales, &mut machine_picker, report);
    current::read(&mut model, tree, &roles, &machine_picker, &role_picker, report);
    rules::read(&mut model, tree, &roles, &mut machine_picker, &mut role_picker, report);
    let holders = config::read(&mut model, tree, &pools, &roles, sources, report);
    earlier::recall(&mut model, previous);
    model.goals = goals::read(&model, tree, previous.is_some(), sources, report);
    constraints::read(&mut model, tree, &holders, sources, report);
    model.deploy = actions::deploy(tree, &roles, report);
    model.operators = operators::read(tree, &pools, &roles, report).into();
    Some(model)
}
