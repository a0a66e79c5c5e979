//! The models crate, through its public interface.

mod composition;
mod includes;
mod laws;
mod reading;
mod support;
mod verifying;
