//! The machine types that can be bought, from a table, with the labels that a node of each type would have.

use std::collections::BTreeSet;
use std::path::Path;

use plan_models::{
    Diagnostic, Diagnostics, Files, Inventory, MemoryFiles, Number, Sources, Text, parse_quantity, show_number,
};

use super::api::{Labels, Taint};
use super::cluster::Cluster;
use super::fleet::{INSTANCE_TYPE, ZONE};
use super::notes::{Notes, Remark};
use super::quantity::{Quantities, Quantity};

const ARCH: &str = "kubernetes.io/arch";
const OS: &str = "kubernetes.io/os";
const REGION: &str = "topology.kubernetes.io/region";
/// Labels that a node has twice if its kubelet or cloud is old enough.
const FORMER_NAMES: [(&str, &str); 4] = [
    ("beta.kubernetes.io/arch", ARCH),
    ("beta.kubernetes.io/os", OS),
    ("beta.kubernetes.io/instance-type", INSTANCE_TYPE),
    ("failure-domain.beta.kubernetes.io/region", REGION),
];

/// The names that a column may have, the preferred first, each with the unit of its cells.
type Column = &'static [(&'static str, &'static str)];

const NAME: Column = &[("type", ""), ("instance_type", ""), ("name", "")];
const COST: Column = &[("cost", ""), ("price", ""), ("usd_per_hour", "")];
const CPU: Column = &[("allocatable_cpu", ""), ("cpu", ""), ("vcpu", ""), ("vcpus", "")];
const MEMORY: Column = &[("allocatable_memory", ""), ("memory", ""), ("memory_mib", "Mi"), ("memory_gib", "Gi")];
const PODS: Column = &[("max_pods", ""), ("pods", "")];
const DISK: Column = &[("ephemeral_storage", "")];
const GPUS: Column = &[("gpus", ""), ("gpu", "")];
const REQUIRED: [Column; 4] = [NAME, COST, CPU, MEMORY];

/// Machine types to buy.
#[derive(Clone, Default)]
pub struct Catalogue {
    pub(super) offers: Vec<Offer>,
    unpriced: Vec<Text>,
    /// Where a type can be bought unless its row says; if empty, wherever the cluster has nodes.
    pub zones: Vec<Text>,
}

#[derive(Clone)]
pub(super) struct Offer {
    pub name: Text,
    pub cost: String,
    pub allocatable: Quantities,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub zones: Vec<Text>,
}

impl Catalogue {
    /// Reads a CSV file.
    pub fn load(files: &dyn Files, path: &Path) -> Result<Self, Diagnostics> {
        let mut sources = Sources::default();
        let required = REQUIRED.map(|column| Vec::from_iter(column.iter().map(|&(name, _)| name)));
        let table = Inventory::load(files, path, &required.each_ref().map(Vec::as_slice), &mut sources);
        table.and_then(|table| Self::of(&table)).map_err(|fault| Diagnostics { sources, list: vec![fault] })
    }

    fn of(table: &Inventory) -> Result<Self, Diagnostic> {
        let (mut catalogue, mut seen) = (Self::default(), BTreeSet::new());
        for (number, cells) in table.rows.iter().enumerate() {
            let (row, fault) = (Row { table, number }, |message| Diagnostic::new(cells.span, message));
            let name = row.required(NAME).map_err(fault)?;
            table.refuse_totals(number, &name)?;
            if !seen.insert(name.clone()) {
                return Err(fault(format!("`{name}` is listed twice")));
            }
            match row.cell(COST) {
                Some(_) => catalogue.offers.push(row.offer().map_err(fault)?),
                None => catalogue.unpriced.push(name.into()),
            }
        }
        match catalogue.offers.is_empty() {
            true => Err(Diagnostic::new(table.header.span, "no row under this header has a price")),
            false => Ok(catalogue),
        }
    }

    /// The catalogue as it applies to this cluster. With nothing at all to run on, one type stands in.
    pub(super) fn complete(&self, cluster: &Cluster, notes: &mut Notes) -> Self {
        let mut catalogue = self.clone();
        self.unpriced.iter().for_each(|name| notes.add(Remark::UnpricedOffer, name));
        let values =
            |label: &str| BTreeSet::from_iter(cluster.nodes.values().filter_map(|node| node.labels.get(label)));
        if self.zones.is_empty() {
            catalogue.zones = values(ZONE).into_iter().cloned().collect();
        }
        if cluster.nodes.is_empty() && self.offers.is_empty() {
            let stand_in = MemoryFiles::from([("", "type,cost,cpu,memory\nnode,1,8,32Gi")]);
            catalogue.offers = Self::load(&stand_in, Path::new("")).expect("the table is well formed").offers;
            notes.add(Remark::NoMachines, "node");
        }
        let regions = values(REGION);
        let former = Vec::from_iter(FORMER_NAMES.into_iter().filter(|(former, _)| !values(former).is_empty()));
        for offer in &mut catalogue.offers {
            if offer.zones.is_empty() {
                offer.zones = catalogue.zones.clone();
            }
            if let Some(&region) = regions.first().filter(|_| regions.len() == 1) {
                offer.labels.entry(REGION.into()).or_insert_with(|| region.clone());
            }
            for &(former, present) in &former {
                offer.labels.extend(offer.labels.get(present).cloned().map(|value| (former.into(), value)));
            }
        }
        catalogue
    }
}

struct Row<'a> {
    table: &'a Inventory,
    number: usize,
}

impl Row<'_> {
    fn text(&self, column: &str) -> Option<&str> {
        self.table.cell(self.number, column).map(|(text, _)| text).filter(|text| !text.is_empty())
    }

    /// With its unit.
    fn cell(&self, column: Column) -> Option<String> {
        column.iter().find_map(|(name, unit)| Some(format!("{}{unit}", self.text(name)?)))
    }

    fn required(&self, column: Column) -> Result<String, String> {
        self.cell(column).ok_or_else(|| format!("this row has no `{}`", column[0].0.trim_start_matches("allocatable_")))
    }

    fn words(&self, name: &str) -> impl Iterator<Item = &str> {
        self.text(name).unwrap_or_default().split([' ', ',', ';']).filter(|word| !word.is_empty())
    }

    fn offer(&self) -> Result<Offer, String> {
        let name = Text::from(self.required(NAME)?);
        let price = self.required(COST)?;
        let cost = parse_quantity(&price).map_err(|error| format!("`{price}` is no price: {error}"))?;
        if cost < Number::ZERO {
            return Err(format!("the price `{price}` is negative"));
        }
        let zones = self.words("zone").chain(self.words("zones")).chain(self.words(ZONE)).map(Text::new).collect();
        let taints = self.words("taints").map(taint).collect::<Result<_, _>>()?;
        Ok(Offer {
            cost: show_number(cost),
            allocatable: self.allocatable()?,
            labels: self.labels(&name),
            taints,
            zones,
            name,
        })
    }

    fn allocatable(&self) -> Result<Quantities, String> {
        let gpu = match self.text("gpu_name").is_some_and(|name| name.to_lowercase().starts_with("radeon")) {
            true => "amd.com/gpu",
            false => "nvidia.com/gpu",
        };
        let cells = [
            ("cpu", Some(self.required(CPU)?)),
            ("memory", Some(self.required(MEMORY)?)),
            // The kubelet's default.
            ("pods", Some(self.cell(PODS).unwrap_or("110".into()))),
            ("ephemeral-storage", self.cell(DISK)),
            (gpu, self.cell(GPUS)),
        ];
        let read = |(resource, cell): (&str, String)| match cell.parse::<Quantity>()? {
            bytes if matches!(resource, "memory" | "ephemeral-storage") && (1..1_000_000_000).contains(&bytes.0) => {
                Err(format!("`{cell}` of {resource} needs a unit, such as Mi or Gi"))
            }
            quantity => Ok((resource.into(), quantity)),
        };
        cells.into_iter().filter_map(|(resource, cell)| Some((resource, cell?))).map(read).collect()
    }

    /// A heading with a prefix, or after `label:`, names a label.
    fn labels(&self, name: &Text) -> Labels {
        let arch = self.text("arch").or(self.text("architecture")).unwrap_or("amd64").to_lowercase();
        let arch = match arch.as_str() {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        let os = self.text("os").unwrap_or("linux").to_lowercase();
        let own = self.table.header.names().filter_map(|heading| {
            // A label's prefix is a domain; a heading such as `$/hour` is no label.
            let is_label = heading.split_once('/').is_some_and(|(prefix, _)| prefix.contains('.'));
            Some((heading.strip_prefix("label:").or(is_label.then_some(heading))?, self.text(heading)?))
        });
        let usual = [(INSTANCE_TYPE, name.as_str()), (ARCH, arch), (OS, &os)];
        usual.into_iter().chain(own).map(|(label, value)| (label.into(), value.into())).collect()
    }
}

fn taint(text: &str) -> Result<Taint, String> {
    let parts =
        text.split_once(':').filter(|(_, effect)| matches!(*effect, "NoSchedule" | "NoExecute" | "PreferNoSchedule"));
    let (pair, effect) = parts.ok_or_else(|| format!("`{text}` is no taint; write one as key=value:NoSchedule"))?;
    let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
    Ok(Taint { key: key.into(), value: value.into(), effect: effect.into() })
}
