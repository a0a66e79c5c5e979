//! The placement as a table.

use plan_models::{Model, Placement, Scope};

use crate::render::sheet::{Cell, Sheet};

const COLUMNS: [&str; 4] = ["role", "replica", "machine", "previous"];

/// One row for each replica: where it goes, where it runs now, and the labels of its machine.
pub fn table(model: &Model, placement: &Placement) -> Sheet {
    let labels = model.labels.iter().map(|label| match COLUMNS.contains(&label.name.as_str()) {
        true => format!("labels.{}", label.name),
        false => label.name.clone(),
    });
    let mut sheet = Sheet::new(COLUMNS.into_iter().map(String::from).chain(labels));
    let name = |id| model.machines[id].name.as_str();
    for (role, machines) in model.roles.iter().zip(placement.machines.iter()) {
        for (index, &machine) in machines.iter().enumerate() {
            let previous = role.home(index).map(name);
            let own: [Cell; 4] = [role.name.as_str().into(), (index + 1).into(), name(machine).into(), previous.into()];
            let labels = model.labels.entries().map(|(id, label)| {
                model.domain(Scope::Label(id), machine).map(|value| label.values[value as usize].as_str()).into()
            });
            sheet.row(own.into_iter().chain(labels));
        }
    }
    sheet
}
