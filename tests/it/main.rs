//! The tests that go through the public interface, in one binary so that it is linked once.

mod apply;
mod command_line;
mod composition;
mod deployment;
mod earlier_results;
mod explain_properties;
mod explanations;
mod exports;
mod faults;
mod habits;
mod kubernetes;
mod language;
mod layers;
mod manual;
mod order_properties;
mod replay;
mod roll;
mod slips;
#[path = "../../solvers/tests/it/specs.rs"]
mod specs;
mod studies;
mod study_properties;
mod support;
mod text;
