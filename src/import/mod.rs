//! Turns other tools' descriptions of a fleet into specs.

pub mod kubernetes;
