//! Plans a fleet: where every replica goes, how good that is, and the safe steps that lead there.
//!
//! ```
//! let model = plan::models::Model::from_yaml(
//!     "machines: {node: {count: 3, resources: {cpu: 4}}}\n\
//!      roles: {web: {replicas: 3, needs: {cpu: 2}}}",
//! )?;
//! let plan::Verdict::Planned(plan) = plan::plan(&model, &Default::default())? else { panic!("no plan") };
//! assert!(plan.is_optimal());
//! assert_eq!(plan.deployment.steps.len(), 5); // prepare two machines, start three replicas
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
