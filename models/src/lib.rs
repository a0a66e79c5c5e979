//! From files to a typed, checked [`Model`], and the plain verifier that passes every answer.
//!
//! Nothing here knows a solver.

mod check;
mod compose;
mod diagnostic;
mod edit;
pub mod expression;
mod files;
mod given_profile;
mod ids;
mod inventory;
pub mod keys;
mod language;
mod limits;
mod model;
mod path;
mod previous;
mod print;
mod quantity;
mod reconfigured;
mod recount;
mod replay;
mod source;
mod spec;
mod step;
mod tree;
mod verify;
mod yaml;

pub use compose::{Contribution, Derivation, Hop, Inspection, Verdict};
pub use diagnostic::{Diagnostic, Diagnostics, Mark, nearest};
pub use edit::{Change, Edit, without_references};
pub use files::{Files, MemoryFiles};
pub use given_profile::GivenProfile;
pub use ids::{
    BlockId, ConstraintId, Instance, LabelId, MachineId, ObjectId, OpenId, PoolId, Replica, ResourceId, RoleId, RuleId,
    Table,
};
pub use inventory::{Cell, Inventory, Row};
pub use limits::MAX_FILE_BYTES;
pub use model::*;
pub use path::{PathError, fits_pattern, parse_path, show_path};
pub use previous::{Previous, PreviousMachine, PreviousRole};
pub use quantity::{Notation, Number, QuantityError, parse_duration, parse_quantity, show_number};
pub use reconfigured::Reconfigured;
pub use recount::{Closure, Loads, Violation, loads};
pub use replay::{Breach, UnsafeSteps, replay};
pub use source::{FileId, Location, Sources, Span};
pub use spec::{Draft, Input, Spec};
pub use step::{Action, Step};
pub use tree::{Entry, Node, Tag, Text, Value, fingerprint};
pub use verify::{Recheck, audit, running_placement, verify};
