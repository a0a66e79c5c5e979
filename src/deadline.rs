//! Shares the time before a deadline between several solves.

use std::time::Instant;

use plan_solvers::{Effort, Options};

/// When `share` of the time from now to `end` has passed.
pub(crate) fn after_share(end: Instant, share: f64) -> Instant {
    let now = Instant::now();
    now + end.saturating_duration_since(now).mul_f64(share.min(1.0))
}

/// For a solve that others come after: before a deadline, it leaves them half of the time.
pub fn half_the_time(options: &Options) -> Options {
    let Effort::Until(end) = options.effort else { return options.clone() };
    Options { effort: Effort::Until(after_share(end, 0.5)), ..options.clone() }
}
