//! The models crate, through its public interface.

mod composition;
mod includes;
mod laws;
mod limits;
mod reading;
mod support;
mod verifying;
