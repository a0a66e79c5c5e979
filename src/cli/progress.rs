//! One line on standard error that shows how a long run is going. It appears only on a terminal.

use std::fmt::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use plan::models::{Model, Number};
use plan::words::gap;
use plan::words::{number, plain};

use super::STARTED;

/// A run that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(400);

/// The line is cleared when this is dropped.
pub struct ProgressLine(ProgressBar);

impl ProgressLine {
    pub fn new() -> Self {
        let bar = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            let clock = |_: &ProgressState, out: &mut dyn Write| {
                let elapsed = STARTED.elapsed();
                let _ = if elapsed < PATIENCE { Ok(()) } else { write!(out, "{:.1}s  ", elapsed.as_secs_f64()) };
            };
            let style = ProgressStyle::with_template("{clock}{wide_msg}").expect("the template is valid");
            bar.set_style(style.with_key("clock", clock));
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    pub fn say(&self, message: impl FnOnce() -> String) {
        if !self.0.is_hidden() && STARTED.elapsed() >= PATIENCE {
            self.0.set_message(message());
        }
    }

    /// Shows the first goal that is not yet proven.
    pub fn best(&self, model: &Model, values: Option<&[Number]>, bounds: &[Option<Number>]) {
        self.say(|| {
            let Some(values) = values else { return "looking for a first plan".into() };
            let mut goals = model.goals.iter().zip(values).zip(bounds);
            let Some(((goal, &value), bound)) = goals.find(|&((_, value), bound)| *bound != Some(*value)) else {
                return "optimal".into();
            };
            let proof = bound.map(|bound| format!(", bound {}, gap {}", number(bound), gap(value, bound)));
            format!("{} {}{}  (Ctrl-C prints this plan)", plain(&goal.name), number(value), proof.unwrap_or_default())
        });
    }
}
