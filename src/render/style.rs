//! The few colours that text uses.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

pub const HEADING: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const ASIDE: Style = Style::new().dimmed();

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// A share, where 1 is full, as a bar and a percentage. Only an empty share shows 0%, and only a full one 100%.
pub fn bar(share: f64) -> String {
    const WIDTH: usize = 10;
    let filled = ((share * WIDTH as f64).round() as usize).min(WIDTH);
    let style = if share > 1.0 {
        BAD
    } else if share >= 0.9 {
        CAUTION
    } else {
        GOOD
    };
    format!("{}{} {:>4}", paint(style, "█".repeat(filled)), paint(ASIDE, "░".repeat(WIDTH - filled)), percent(share))
}

pub fn percent(share: f64) -> String {
    let rounded = (share * 100.0).round();
    format!("{}%", if 0.0 < share && share < 1.0 { rounded.clamp(1.0, 99.0) } else { rounded })
}
