//! An inventory as a spreadsheet saves it: a header somewhere near the top, and rows of text cells.

use std::path::Path;

use csv_core::{ReadFieldResult, ReaderBuilder};
use num_traits::CheckedAdd;

use crate::files::read_text;
use crate::{Diagnostic, FileId, Files, Number, Sources, Span, Text, parse_quantity};

const SEPARATORS: [u8; 3] = *b",;\t";
const TOTALS: [&str; 5] = ["total", "totals", "subtotal", "sum", "summe"];

/// A CSV table, less what is above its header and its blank rows.
#[derive(Debug)]
pub struct Inventory {
    pub header: Row,
    pub rows: Vec<Row>,
}

/// A row of an [`Inventory`]. It may have fewer cells than the header.
#[derive(Debug)]
pub struct Row {
    /// As a spreadsheet counts: from 1, with the rows above the header.
    number: usize,
    pub span: Span,
    pub cells: Vec<Cell>,
}

/// A cell's text, unquoted and trimmed, and where it is written.
#[derive(Debug)]
pub struct Cell {
    pub text: Text,
    pub span: Span,
}

/// A column that the header must have.
pub(crate) struct Column {
    /// Any one of these will do.
    pub names: Vec<Text>,
    pub named_at: Option<Span>,
}

impl Row {
    fn find(&self, column: &Column) -> Option<usize> {
        column.names.iter().find_map(|name| self.position(name))
    }

    fn position(&self, column: &str) -> Option<usize> {
        self.cells.iter().position(|cell| same_name(&cell.text, column))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| cell.text.as_str()).filter(|name| !name.is_empty())
    }
}

/// Whatever their letter case, and however they join their words.
fn same_name(one: &str, other: &str) -> bool {
    let plain = |c: char| if matches!(c, ' ' | '-') { '_' } else { c }.to_lowercase();
    one.chars().flat_map(plain).eq(other.trim().chars().flat_map(plain))
}

impl Inventory {
    /// Reads a file whose header has one of the names of each `required` column.
    pub fn load(
        files: &dyn Files,
        path: &Path,
        required: &[&[&str]],
        sources: &mut Sources,
    ) -> Result<Self, Diagnostic> {
        let file = read_text(files, path, None, sources)?;
        let column =
            |names: &&[&str]| Column { names: names.iter().copied().map(Text::from).collect(), named_at: None };
        Self::read(sources.text(file), file, &Vec::from_iter(required.iter().map(column)))
    }

    pub(crate) fn read(text: &str, file: FileId, columns: &[Column]) -> Result<Self, Diagnostic> {
        let found = |row: &Row| columns.iter().filter(|column| row.find(column).is_some()).count();
        let headers = SEPARATORS.into_iter().filter_map(|separator| {
            let mut rows = Rows::new(text, file, separator);
            let header = rows.find(|row| found(row) == columns.len())?;
            Some((header, separator, rows))
        });
        let best = headers.min_by_key(|(header, ..)| (header.span.start, std::cmp::Reverse(header.cells.len())));
        let Some((header, separator, rows)) = best else {
            let all = SEPARATORS.into_iter().flat_map(|separator| Rows::new(text, file, separator).take(100));
            let closest = all.min_by_key(|row| std::cmp::Reverse((found(row), row.names().count())));
            return Err(no_header(closest, columns, file));
        };
        let mut table = Self { header, rows: rows.collect() };
        table.check_shape(text, columns, separator)?;
        if separator == b';' {
            table.read_decimal_commas(columns)?;
        }
        Ok(table)
    }

    fn check_shape(&self, text: &str, columns: &[Column], separator: u8) -> Result<(), Diagnostic> {
        for name in columns.iter().flat_map(|column| &column.names) {
            if let Some(second) = self.header.cells.iter().filter(|cell| same_name(&cell.text, name)).nth(1) {
                return Err(Diagnostic::new(second.span, format!("two columns are named `{}`", second.text)));
            }
        }
        let width = self.header.cells.len();
        for row in &self.rows {
            if let Some(extra) = row.cells.iter().skip(width).find(|cell| !cell.text.is_empty()) {
                let message = format!("row {} has more cells than the header's {width}", row.number);
                let help = format!("a cell that holds {:?} must be in double quotes", char::from(separator));
                return Err(Diagnostic::new(extra.span, message).help(help));
            }
            // Such a cell would swallow the rows that follow it.
            let is_unclosed = |raw: &str| raw.starts_with('"') && !(raw.len() > 1 && raw.trim_end().ends_with('"'));
            if let Some(cell) = row.cells.iter().find(|cell| is_unclosed(&text[cell.span.bytes()])) {
                let quote = Span { end: cell.span.start + 1, ..cell.span };
                return Err(Diagnostic::new(
                    quote,
                    format!("in row {}, this quote does not close with its cell", row.number),
                ));
            }
        }
        Ok(())
    }

    /// Where commas are decimal marks, a point before three digits may well separate thousands.
    fn read_decimal_commas(&mut self, columns: &[Column]) -> Result<(), Diagnostic> {
        let used: Vec<_> = columns.iter().filter_map(|column| self.header.find(column)).collect();
        let (mut comma, mut grouped) = (None, None);
        for (column, cell) in self.rows.iter_mut().flat_map(|row| row.cells.iter_mut().enumerate()) {
            if cell.text.contains(',') && parse_quantity(&cell.text.replace(',', ".")).is_ok() {
                cell.text = cell.text.replace(',', ".").into();
                comma.get_or_insert(cell.span);
            } else if used.contains(&column) && may_have_thousands(&cell.text) {
                grouped.get_or_insert((cell.span, cell.text.clone()));
            }
        }
        let (Some(comma), Some((span, text))) = (comma, grouped) else { return Ok(()) };
        let fault =
            Diagnostic::unplaced(format!("the point in `{text}` could be a decimal mark or separate thousands"))
                .mark(span, self.describe(span).unwrap_or_default())
                .mark(comma, "the decimal mark is a comma here");
        Err(fault.help(format!("write {} or {}", text.replace('.', ""), text.replace('.', ","))))
    }

    /// The cell, with empty text if the row ends before it; none if there is no such column.
    pub fn cell(&self, row: usize, column: &str) -> Option<(&str, Span)> {
        let row = &self.rows[row];
        let past_the_end = ("", Span { start: row.span.end, ..row.span });
        Some(row.cells.get(self.header.position(column)?).map_or(past_the_end, |cell| (&cell.text, cell.span)))
    }

    /// Refuses the line of totals that a spreadsheet may have at its foot, which would pass for one very large machine.
    pub fn refuse_totals(&self, row: usize, name: &str) -> Result<(), Diagnostic> {
        if row < 2 || row + 1 < self.rows.len() {
            return Ok(());
        }
        let amount = |row: &Row, column: usize| parse_quantity(&row.cells.get(column)?.text).ok();
        let is_sum = |column: usize| {
            let mut above = self.rows[..row].iter().filter_map(|row| amount(row, column));
            let sum = above.try_fold(Number::ZERO, |sum, amount| sum.checked_add(&amount));
            sum.is_some_and(|sum| sum > Number::ZERO && Some(sum) == amount(&self.rows[row], column))
        };
        let is_word = |word: &str| TOTALS.iter().any(|known| word.eq_ignore_ascii_case(known));
        if !(name.trim_end_matches(':').split(' ').any(is_word) && (0..self.header.cells.len()).any(is_sum)) {
            return Ok(());
        }
        let fault = Diagnostic::new(self.rows[row].span, format!("the row `{name}` adds up the rows above it"));
        Err(fault.help("delete it from the table"))
    }

    /// The row and column of a span in this table.
    pub fn describe(&self, span: Span) -> Option<String> {
        let row = self.rows[..self.rows.partition_point(|row| row.span.start <= span.start)].last()?;
        let column = row.cells.iter().position(|cell| cell.span == span).and_then(|at| self.header.cells.get(at));
        (span.file == row.span.file).then(|| match column {
            Some(column) => format!("row {}, column `{}`", row.number, column.text),
            None => format!("row {}", row.number),
        })
    }
}

fn may_have_thousands(text: &str) -> bool {
    let digits = |part: &str| part.bytes().take_while(u8::is_ascii_digit).count();
    let grouped = |(whole, rest): (&str, &str)| whole.len() <= 3 && !whole.starts_with('0') && digits(rest) == 3;
    text.split_once('.').is_some_and(grouped) && parse_quantity(text).is_ok()
}

fn no_header(closest: Option<Row>, columns: &[Column], file: FileId) -> Diagnostic {
    let missing =
        closest.as_ref().and_then(|row| Some((row, columns.iter().find(|column| row.find(column).is_none())?)));
    let Some((row, Column { names, named_at })) = missing else {
        return Diagnostic::new(Span::new(file, 0..0), "this table is empty: it has no header");
    };
    let fault = Diagnostic::unplaced(format!("the table has no column `{}`", names.join("` or `")));
    let fault = named_at.iter().fold(fault, |fault, &span| fault.mark(span, ""));
    fault
        .mark(row.span, "this row comes closest to a header")
        .suggest(names.first().map_or("", |name| name), row.names())
}

/// The rows that are not blank.
struct Rows<'a> {
    text: &'a str,
    file: FileId,
    reader: Box<csv_core::Reader>,
    at: usize,
    number: usize,
    buffer: Vec<u8>,
}

impl<'a> Rows<'a> {
    fn new(text: &'a str, file: FileId, separator: u8) -> Self {
        let reader = Box::new(ReaderBuilder::new().delimiter(separator).build());
        Self { text, file, reader, at: 0, number: 0, buffer: vec![0; text.len() + 1] }
    }

    /// The reader passes over empty lines in silence. The LF of a CR LF belongs to the line before.
    fn empty_lines(&self, skipped: std::ops::Range<usize>) -> usize {
        let bytes = self.text.as_bytes();
        skipped.filter(|&at| bytes[at] == b'\r' || at == 0 || bytes[at - 1] != b'\r').count()
    }

    /// The next cell, and whether it ends its row.
    fn cell(&mut self) -> Option<(Cell, bool)> {
        let (start, mut length) = (self.at, 0);
        loop {
            let input = &self.text.as_bytes()[self.at..];
            let (result, read, written) = self.reader.read_field(input, &mut self.buffer[length..]);
            (self.at, length) = (self.at + read, length + written);
            match result {
                ReadFieldResult::End => return None,
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
                ReadFieldResult::Field { record_end } => {
                    // What was read ends in the separator or line end, unless the text does.
                    let end = self.at - usize::from(!input.is_empty());
                    let raw = self.text[start..end].trim_start_matches(['\r', '\n']);
                    self.number += self.empty_lines(start..end - raw.len());
                    // A no-break space looks like a space, so a filter must find it equal to one.
                    let text = String::from_utf8_lossy(&self.buffer[..length]).trim().replace('\u{a0}', " ").into();
                    return Some((Cell { text, span: Span::new(self.file, end - raw.len()..end) }, record_end));
                }
            }
        }
    }
}

impl Iterator for Rows<'_> {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        let mut cells = Vec::new();
        loop {
            let (cell, ends_row) = self.cell()?;
            let end = cell.span.end;
            cells.push(cell);
            if ends_row {
                self.number += 1;
                if cells.iter().any(|cell| !cell.text.is_empty()) {
                    return Some(Row { number: self.number, span: Span { end, ..cells[0].span }, cells });
                }
                cells.clear();
            }
        }
    }
}
