//! When to stop from outside. All else is counted in work: one unit is about a nanosecond.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub const MILLISECOND: u64 = 1_000_000;

#[derive(Clone, Default)]
pub struct Clock {
    deadline: Option<Instant>,
    signals: Vec<Arc<AtomicBool>>,
}

impl Clock {
    pub fn new(deadline: Option<Instant>, interrupt: Arc<AtomicBool>) -> Self {
        Self { deadline, signals: vec![interrupt] }
    }

    /// A clock that also ends once `signal` is set.
    pub fn or_signal(&self, signal: Arc<AtomicBool>) -> Self {
        Self { deadline: self.deadline, signals: self.signals.iter().cloned().chain([signal]).collect() }
    }

    /// A clock that ends after `share` of the time that is left.
    pub fn part(&self, share: f64) -> Self {
        self.within(self.left().unwrap_or_default().mul_f64(share))
    }

    /// If this clock has a deadline, one that ends after `time` at the latest.
    pub fn within(&self, time: Duration) -> Self {
        Self { deadline: self.deadline.map(|deadline| deadline.min(Instant::now() + time)), ..self.clone() }
    }

    pub fn left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    pub fn is_timed(&self) -> bool {
        self.deadline.is_some()
    }

    pub fn has_ended(&self) -> bool {
        self.signals.iter().any(|signal| signal.load(Ordering::Relaxed)) || self.left() == Some(Duration::ZERO)
    }
}
