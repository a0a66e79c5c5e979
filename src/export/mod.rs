//! A plan in the formats of other tools.

mod ansible;
mod kubernetes;
mod table;

pub use ansible::ansible;
pub use kubernetes::{NotImported, kubernetes};
pub use table::table;
