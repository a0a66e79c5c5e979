//! Why operators cannot be run or taken back. A command that fails on the way is part of the outcome.

use std::io;

use plan_models::Diagnostics;

use crate::journal;
use crate::words::plain;

/// Why operators cannot be run or taken back.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Journal(#[from] journal::Error),
    #[error(transparent)]
    Profile(#[from] Diagnostics),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("interrupted")]
    Interrupted,
    #[error("the operator `{}` has no `check`, so it cannot run", plain(.0))]
    NoCheck(String),
}
