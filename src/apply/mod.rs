//! Carries plans out.
//!
//! A [`Site`] is the fleet as the journal and the user's `observe` have it. From there a [`Proposal`] is made: the
//! rest of an unfinished run, or steps that tidy what such a run left half done and then follow a verified plan. A
//! proposal's steps name roles and machines, so they can be stored, and be run without the spec.

mod error;
mod execute;
mod fleet;
mod inputs;
mod observe;
mod perform;
mod profiles;
mod proposal;
mod record;
mod rollback;
mod route;
mod saved;
mod schedule;
mod site;
mod snapshot;
mod tidy;
mod work;

pub use error::Error;
pub use execute::{Progress, Report, Setback};
pub use inputs::Loaded;
pub use proposal::{Basis, Proposal};
pub use record::Record;
pub use rollback::Rollback;
pub use route::Planner;
pub use saved::SavedPlan;
pub use site::Site;
pub use work::{Mode, Stage, Task};
