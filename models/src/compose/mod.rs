//! From documents to one plain tree: includes, prototypes, tags, references, scenarios and edits.
//!
//! Every map of the result is a [`Block`](block::Block): the set of written maps that arrive at its path, with a record
//! of which overrides which. A key's value follows from that set alone, so no order of files or of `extends` can
//! matter. Blocks are made on demand, and a map that only one author wrote, with nothing to resolve, is shared as it is.

mod access;
mod append;
mod block;
mod claim;
mod combine;
mod composer;
mod convert;
mod document;
mod domain;
mod edits;
mod emit;
mod extend;
mod include;
mod late;
mod layout;
mod precedence;
mod provenance;
mod reference;
mod rows;
mod settle;
mod template;

pub(crate) use document::Written;
pub use provenance::{Contribution, Derivation, Hop, Inspection, Verdict};

/// The work cannot go on here, and the reason has been reported.
#[derive(Clone, Copy, Debug)]
struct Failed;
