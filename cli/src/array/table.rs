//! Arrays of shape `[rows, columns]` from CSV. Its numbers have no type of their own, so they take the input's.

use std::io::Read;

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::StringRecord;
use flintlite::DataType;

use super::encoder::Encoder;
use super::{Array, Number};
use crate::files::NOT_UTF8;
use crate::model::Port;
use crate::sheet::Rows;
use crate::terminal::{self, counted};

/// What spreadsheets, R and databases write in place of a value.
const MISSING: [&str; 13] = [
    "#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!", "<na>", "missing", "n/a", "na",
    "none", "null",
];

pub fn read(source: impl Read, port: &Port, has_tabs: bool) -> Result<Array> {
    if port.dtype == DataType::String {
        return strings(Rows::new(source, if has_tabs { b"\t" } else { b"," })?);
    }
    // No number holds one of these, as it may a comma.
    let mut rows = Rows::new(source, b";|\t")?;
    let mut table = Table::new(port);
    let mut row = StringRecord::new();
    while let Some(line) = rows.read(&mut row)? {
        table.add(line, &row)?;
    }
    table.finish()
}

fn strings(mut rows: Rows) -> Result<Array> {
    let mut grid = Grid::default();
    let mut cells = Vec::new();
    let mut row = StringRecord::new();
    while let Some(line) = rows.read(&mut row)? {
        ensure!(!row.as_slice().contains([char::REPLACEMENT_CHARACTER, '\0']), "line {line}: {NOT_UTF8}");
        grid.add(line, row.len())?;
        cells.extend(row.iter().map(String::from));
    }
    Array::of_strings(&grid.shape()?, &cells)
}

/// Counts rows, which must be equally long.
#[derive(Default)]
struct Grid {
    rows: usize,
    columns: usize,
    first_line: u64,
    last_line: u64,
}

impl Grid {
    fn add(&mut self, line: u64, length: usize) -> Result<()> {
        if self.rows == 0 {
            self.columns = length;
            self.first_line = line;
        }
        let Self { columns, first_line, .. } = *self;
        ensure!(
            length == columns,
            "line {line} has {}, but line {first_line} has {columns}",
            counted(length, "value")
        );
        self.rows += 1;
        self.last_line = line;
        Ok(())
    }

    fn shape(&self) -> Result<[usize; 2]> {
        ensure!(self.rows > 0, "it holds no values");
        Ok([self.rows, self.columns])
    }
}

/// A row above the values: a title, or the names of the columns.
struct Header {
    line: u64,
    cells: Vec<String>,
}

/// A table of numbers, while it is read.
struct Table<'a> {
    port: &'a Port,
    headers: Vec<Header>,
    /// A first row of 0, 1, 2 and so on, until the next shows whether pandas wrote it as a header.
    counting: Option<Header>,
    /// Whether the first column names the rows.
    has_index: bool,
    /// An empty row that no values have followed yet.
    empty_line: Option<u64>,
    /// Why a row that was left out may be a missing value, which would shift the later ones.
    doubt: Option<String>,
    marks: DecimalMarks,
    grid: Grid,
    values: Encoder<'a>,
}

impl<'a> Table<'a> {
    fn new(port: &'a Port) -> Self {
        Self {
            port,
            headers: Vec::new(),
            counting: None,
            has_index: false,
            empty_line: None,
            doubt: None,
            marks: DecimalMarks::default(),
            grid: Grid::default(),
            values: Encoder::new(port, &port.shape),
        }
    }

    fn add(&mut self, line: u64, row: &StringRecord) -> Result<()> {
        let mut cells: Vec<_> = row.iter().map(str::trim).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        if cells.is_empty() {
            // Rows of bare delimiters may pad a table above and below, but `""` on top is a value.
            if row.len() == 1 || self.grid.rows > 0 || !self.headers.is_empty() {
                self.empty_line.get_or_insert(line);
            }
            return Ok(());
        }
        if self.grid.rows == 0 {
            let header = || Header { line, cells: cells.iter().map(|&cell| cell.into()).collect() };
            match self.counting.take() {
                // pandas writes every float with a point.
                Some(first) if cells.iter().all(|cell| cell.contains(['.', 'e'])) => self.headers.push(first),
                Some(first) => self.add_values(first.line, &first.cells)?,
                None if is_header(&cells) => {
                    self.headers.push(header());
                    self.empty_line = None;
                    return Ok(());
                }
                None if cells.len() > 2 && counts(&cells) => {
                    self.counting = Some(header());
                    return Ok(());
                }
                None => {}
            }
        }
        self.add_values(line, &cells)
    }

    fn add_values(&mut self, line: u64, cells: &[impl AsRef<str>]) -> Result<()> {
        if self.grid.rows == 0 {
            self.close_headers(cells.len());
        }
        if let Some(empty) = self.empty_line.take() {
            self.doubt.get_or_insert_with(|| format!("line {empty} is empty"));
        }
        let index_columns = usize::from(self.has_index);
        ensure!(cells.len() > index_columns, "line {line} has an index and no values");
        self.grid.add(line, cells.len() - index_columns)?;
        for (column, cell) in (1..).zip(cells).skip(index_columns) {
            let pushed = self.marks.parse(cell.as_ref(), line).and_then(|number| self.values.push(number));
            pushed.with_context(|| format!("line {line}, column {column}"))?;
        }
        Ok(())
    }

    /// Draws from the headers what they say about rows of this width.
    fn close_headers(&mut self, width: usize) {
        let names = self.headers.last().map_or(&[][..], |header| &header.cells);
        self.has_index = names.len() >= width && matches!(&*names[0], "" | "Unnamed: 0");
        if let ([.., above, Header { line, cells }], 1) = (&self.headers[..], width)
            && above.line + 1 == *line
            && !above.cells[0].starts_with('#')
            && !above.cells[0].starts_with("sep=")
        {
            self.doubt.get_or_insert_with(|| format!("line {line}: {:?} is not a number", cells[0]));
        }
    }

    fn finish(mut self) -> Result<Array> {
        if let Some(only) = self.counting.take() {
            self.add_values(only.line, &only.cells)?;
        }
        let shape @ [rows, columns] = self.grid.shape()?;
        self.marks.check()?;
        // An input of one size that is filled exactly lacks no row.
        let is_full =
            !self.port.dynamic.contains(&true) && rows * columns == self.port.shape.iter().product::<usize>();
        if let Some(doubt) = self.doubt.filter(|_| !is_full) {
            bail!("{doubt}; give the row its values, or delete it");
        }
        if !self.headers.is_empty() {
            let headers = counted(self.headers.len(), "header row");
            let index = if self.has_index { " and an index column" } else { "" };
            terminal::note(&format!(
                "skipped {headers}{index}; columns are taken in the file's order, not by name"
            ));
        }
        if columns == 1 && !is_full && self.grid.last_line - self.grid.first_line >= rows as u64 {
            terminal::note("skipped blank lines between the values");
        }
        self.values.finish(&shape)
    }
}

/// Words with no number among them, or the numbered columns that pandas writes after an index.
fn is_header(cells: &[&str]) -> bool {
    let is_word = |cell: &&str| {
        cell.starts_with(|c: char| c.is_alphabetic() || matches!(c, '#' | char::REPLACEMENT_CHARACTER))
            && !MISSING.contains(&&*cell.to_lowercase())
    };
    let has_number = cells.iter().any(|cell| cell.replace(',', ".").parse::<Number>().is_ok());
    cells.iter().any(is_word) && !has_number || cells[0].is_empty() && counts(&cells[1..])
}

fn counts(cells: &[&str]) -> bool {
    cells.iter().enumerate().all(|(index, cell)| *cell == index.to_string())
}

/// Reads numbers with a decimal point or a decimal comma. A file must keep to one of them.
#[derive(Default)]
struct DecimalMarks {
    /// The first line with a point.
    point: Option<u64>,
    /// The first line and cell with a comma.
    comma: Option<(u64, String)>,
    /// Whether some comma cannot be one that groups thousands.
    comma_is_decimal: bool,
}

impl DecimalMarks {
    fn parse(&mut self, cell: &str, line: u64) -> Result<Number> {
        let number = match cell.split_once(',') {
            Some((whole, fraction)) => {
                let whole = whole.trim_start_matches(['-', '+', '\u{2212}']);
                let could_group = fraction.len() == 3 && whole.len() <= 3 && !whole.starts_with('0');
                self.comma_is_decimal |= !could_group;
                self.comma.get_or_insert_with(|| (line, cell.into()));
                cell.replace(',', ".").parse()
            }
            None => {
                if self.point.is_none() && cell.contains('.') {
                    self.point = Some(line);
                }
                cell.parse()
            }
        };
        number.map_err(|_| match cell {
            "" => anyhow!("the cell is empty"),
            _ if cell.contains([char::REPLACEMENT_CHARACTER, '\0']) => anyhow!(NOT_UTF8),
            _ => anyhow!("{cell:?} is not a number such as -1234.5"),
        })
    }

    fn check(&self) -> Result<()> {
        let Some((line, cell)) = &self.comma else { return Ok(()) };
        if let Some(point) = self.point {
            bail!(
                "line {line} has a comma in {cell:?}, but line {point} has a point; keep to one decimal mark"
            );
        }
        ensure!(
            self.comma_is_decimal,
            "line {line}: the comma in {cell:?} may mark decimals or thousands; write numbers such as -1234.5"
        );
        Ok(())
    }
}
