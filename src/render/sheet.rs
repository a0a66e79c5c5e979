//! A table for spreadsheets, in which no text can be taken for a formula.

use std::io::{self, Write};

use plan_models::{Number, show_number};
use serde::{Serialize, Serializer};

use crate::json::Exact;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Sheet {
    header: Vec<String>,
    rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug)]
pub enum Cell {
    Text(String),
    Number(Number),
    Empty,
}

impl Sheet {
    pub fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Every text is quoted, and one that begins like a formula gets a `'` before it.
    pub fn write_csv(&self, out: &mut impl Write) -> io::Result<()> {
        let header: Vec<_> = self.header.iter().cloned().map(Cell::Text).collect();
        for row in [&header].into_iter().chain(&self.rows) {
            writeln!(out, "{}", row.iter().map(Cell::csv).collect::<Vec<_>>().join(","))?;
        }
        Ok(())
    }
}

impl Cell {
    fn csv(&self) -> String {
        match self {
            Self::Text(text) => {
                let is_formula = text.starts_with(char::is_control) || text.trim_start().starts_with(FORMULA_SIGNS);
                format!("\"{}{}\"", if is_formula { "'" } else { "" }, text.replace('"', "\"\""))
            }
            Self::Number(number) => show_number(*number),
            Self::Empty => String::new(),
        }
    }
}

/// With their full-width forms, which East Asian editions of spreadsheets read alike.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => text.serialize(serializer),
            Self::Number(number) => Exact(*number).serialize(serializer),
            Self::Empty => serializer.serialize_none(),
        }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Number> for Cell {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::Number((count as i128).into())
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_never_a_formula_and_numbers_stay_numbers() {
        let mut sheet = Sheet::new(["@name", "value", "note"]);
        sheet.row(["=1+1".into(), Number::new(-3, 2).into(), Cell::Empty]);
        sheet.row([" -x".into(), "\tcmd".into(), "a \"b\",\nc".into()]);
        let mut written = Vec::new();
        sheet.write_csv(&mut written).unwrap();
        let expected = "\"'@name\",\"value\",\"note\"\n\"'=1+1\",-1.5,\n\"' -x\",\"'\tcmd\",\"a \"\"b\"\",\nc\"\n";
        assert_eq!(String::from_utf8(written).unwrap(), expected);
    }
}
