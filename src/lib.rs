//! Plans a fleet: where every replica goes, how good that is, and the safe steps that lead there.
//!
//! This is the library behind the `plan` command. Read a spec into a [`Model`](models::Model), and give that to
//! [`plan()`]. Every [`Plan`] that comes back has passed the verifier.
//!
//! ```
//! use plan::Verdict;
//! use plan::models::Spec;
//! use plan::solvers::Options;
//!
//! let spec = Spec::from_yaml(
//!     "
//!     machines: {node: {count: 3, resources: {cpu: 4}}}
//!     roles: {web: {replicas: 3, needs: {cpu: 2}}}
//!     ",
//! )?;
//! let model = spec.model()?;
//! let verdict = plan::plan(&model, &Options::default())?;
//!
//! let Verdict::Planned(plan) = &verdict else { panic!("no plan: {}", verdict.status()) };
//! assert!(plan.is_optimal());
//! assert_eq!(plan.deployment.steps.len(), 5); // prepare two machines, start three replicas
//!
//! // As `plan SPEC --format json` prints it.
//! plan::result::write(std::io::stdout(), &plan::result::document(&spec, &model, &verdict))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | read specs of several files, edit them, or verify a placement of your own | [`models`] |
//! | start from an earlier result | [`result::read_previous`], [`models::Input`] |
//! | set a time limit, a seed or the threads | [`solvers::Options`] |
//! | learn why there is no plan | [`explain`] |
//! | check what runs now, or what a change would touch | [`audit`], [`impact`] |
//! | ask about capacity, or plan a rolling maintenance | [`study`], [`roll`] |
//! | get text, JSON or HTML | [`render`], [`result`], [`report`] |
//! | read and write other tools' formats | [`import`], [`export`], [`profile`] |
//! | change a real fleet | [`apply`], [`operators`], [`journal`] |
//!
//! Only the last row, with [`shell`], runs commands or opens files.

pub mod apply;
pub mod audit;
mod deadline;
pub mod explain;
pub mod export;
mod flow;
pub mod impact;
pub mod import;
pub mod journal;
mod json;
pub mod operators;
pub mod order;
mod previous;
pub mod profile;
pub mod render;
pub mod report;
pub mod result;
pub mod roll;
mod schema;
pub mod shell;
pub mod study;
pub mod words;
mod yaml_text;

pub use deadline::half_the_time;
pub use flow::{Plan, Progress, Score, Unverified, Verdict, plan, plan_with_progress};
pub use schema::schema;
pub use {plan_models as models, plan_solvers as solvers};
