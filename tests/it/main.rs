//! The tests that go through the public interface, in one binary so that it is linked once.

mod command_line;
mod deployment;
mod earlier_results;
mod manual;
mod order_properties;
mod replay;
mod roll;
mod support;
mod text;
