//! What results, profiles and the journal share of how they are written as JSON.

mod layout;
mod values;
mod written;

pub use layout::write;
pub use values::{Data, Exact, MapOf, SeqOf};
pub use written::{ConfigData, Written};

/// Of results. Programs read them, `--from` among them, so a change in meaning needs a new number.
pub const FORMAT: u32 = 1;
