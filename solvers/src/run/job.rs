//! An exact engine at work on a thread of its own. HiGHS can be deaf for seconds, so nobody waits for it to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use crate::Engine;
use crate::exact::{Budget, Finding, milp, sat};
use crate::program::{Program, Sum};

pub struct Job {
    findings: Receiver<Finding>,
    cancelled: Arc<AtomicBool>,
    pub finished: bool,
}

impl Job {
    pub fn start(engine: Engine, program: Program, objective: Sum, mut budget: Budget) -> Self {
        let (cancelled, (sender, findings)) = (Arc::<AtomicBool>::default(), channel());
        budget.clock = budget.clock.or_signal(cancelled.clone());
        std::thread::spawn(move || {
            let minimise = if engine == Engine::Sat { sat::minimise } else { milp::minimise };
            // The receiver is gone once the job is cancelled.
            minimise(&program, &objective, &budget, &mut |finding| drop(sender.send(finding)));
        });
        Self { findings, cancelled, finished: false }
    }

    /// The next finding, if one comes within `wait`.
    pub fn next(&mut self, wait: Duration) -> Option<Finding> {
        let received = self.findings.recv_timeout(wait);
        self.finished = matches!(received, Err(RecvTimeoutError::Disconnected));
        received.ok()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }
}
