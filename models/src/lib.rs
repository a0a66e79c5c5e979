//! From files to a typed, checked [`Model`], and the plain verifier that passes every answer.
//!
//! A [`Spec`] is loaded from an [`Input`] through [`Files`], and checked into a [`Model`]. All that is wrong with it
//! comes back at once, as [`Diagnostics`]. [`verify()`] judges a [`Placement`], and [`replay()`] the steps that lead to
//! it. Nothing here knows a solver or opens a file.
//!
//! ```
//! use plan_models::{MachineId, Model, Placement, verify};
//!
//! let model = Model::from_yaml(
//!     "
//!     machines: {node: {count: 2, resources: {cpu: 4}}}
//!     roles: {web: {replicas: 2, needs: {cpu: 3}}}
//!     ",
//! )?;
//! let on = |machines: [u32; 2]| Placement { machines: vec![machines.map(MachineId).into()].into(), ..Default::default() };
//! assert!(verify(&model, &on([0, 1])).is_ok());
//! assert!(verify(&model, &on([0, 0])).is_err()); // 6 CPUs on a machine that has 4
//! # Ok::<(), plan_models::Diagnostics>(())
//! ```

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
mod lazy_config;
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
pub use lazy_config::LazyConfig;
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
