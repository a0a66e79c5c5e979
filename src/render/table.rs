//! Columns that line up, whatever colours and scripts their cells hold.

use std::fmt;

use anstream::adapter::strip_str;
use unicode_width::UnicodeWidthStr;

#[derive(Default)]
pub struct Table {
    rows: Vec<Row>,
    right_aligned: Vec<usize>,
}

enum Row {
    Cells(Vec<String>),
    Line(String),
}

impl Table {
    pub fn align_right(mut self, columns: impl IntoIterator<Item = usize>) -> Self {
        self.right_aligned.extend(columns);
        self
    }

    /// Rows are indented. The last cell of a row does not widen its column, unless that is aligned right.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(Row::Cells(cells.into_iter().collect()));
    }

    /// A line that stands outside the columns.
    pub fn line(&mut self, text: String) {
        self.rows.push(Row::Line(text));
    }

    fn widths(&self) -> Vec<usize> {
        let mut widths = Vec::new();
        for row in &self.rows {
            let Row::Cells(cells) = row else { continue };
            widths.resize(widths.len().max(cells.len()), 0);
            for (column, cell) in cells.iter().enumerate() {
                if column + 1 < cells.len() || self.right_aligned.contains(&column) {
                    widths[column] = widths[column].max(width(cell));
                }
            }
        }
        widths
    }
}

fn width(cell: &str) -> usize {
    strip_str(cell).map(UnicodeWidthStr::width).sum()
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let widths = self.widths();
        for row in &self.rows {
            let mut line = String::new();
            match row {
                Row::Line(text) => line.push_str(text),
                Row::Cells(cells) => {
                    for (column, cell) in cells.iter().enumerate() {
                        let gap = " ".repeat(widths[column].saturating_sub(width(cell)));
                        line.extend(if self.right_aligned.contains(&column) {
                            ["  ", &gap, cell]
                        } else {
                            ["  ", cell, &gap]
                        });
                    }
                }
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
