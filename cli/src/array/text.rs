//! Arrays from JSON and CSV. Their numbers have no type of their own, so they take the input's.

use anyhow::{Context, Result, bail, ensure};
use flintlite::DataType;
use serde_json::Value;

use super::{Array, Number, number};
use crate::model::Port;
use crate::terminal;

/// Nested lists of one depth. A complex element is `[re, im]`.
pub fn from_json(value: &Value, port: &Port) -> Result<Array> {
    let (mut shape, mut level) = (Vec::new(), vec![value]);
    while let Some(Value::Array(first)) = level.first() {
        shape.push(first.len());
        let mut below = Vec::new();
        for item in level {
            let list = item.as_array().with_context(|| format!("{item} stands where a list is due"))?;
            ensure!(list.len() == first.len(), "it has rows of {} and of {} items", first.len(), list.len());
            below.extend(list);
        }
        level = below;
    }
    if port.dtype == DataType::String {
        let texts = level.iter().map(|item| item.as_str().with_context(|| format!("{item} is not a string")));
        return Array::of_strings(&shape, &texts.collect::<Result<Vec<_>>>()?);
    }
    if number::is_complex(port.dtype) {
        ensure!(shape.pop() == Some(2), "a complex number is written [re, im]");
    }
    let number = |item: &&Value| {
        let text = item.as_str().map_or_else(|| item.to_string(), |text| text.trim().into());
        text.parse().ok().with_context(|| format!("{item} is not a number"))
    };
    Array::for_port(port, &shape, level.iter().map(number).collect::<Result<Vec<Number>>>()?)
}

/// A table of shape `[rows, columns]`. Above numbers, rows of words are a title or a header.
pub fn from_csv(text: &str, port: &Port) -> Result<Array> {
    let numeric = port.dtype != DataType::String;
    let mut rows = records(text, numeric)?;
    if numeric {
        let has_number = |(_, cells): &Record| cells.iter().any(|cell| cell.parse::<Number>().is_ok());
        // A row that looks like numbers in some other spelling is data, and gets an error below.
        let has_word = |(_, cells): &Record| {
            cells.iter().any(|cell| cell.starts_with(char::is_alphabetic) || cell.starts_with('#'))
        };
        let headers = rows.iter().take_while(|row| has_word(row) && !has_number(row)).count();
        rows.drain(..headers);
        if headers > 0 {
            let count = terminal::counted(headers, "header row");
            terminal::note(&format!("skipped {count}; columns are taken in the file's order, not by name"));
        }
    }
    let (first, columns) =
        rows.first().map(|(line, cells)| (*line, cells.len())).context("it holds no values")?;
    for (line, cells) in &rows {
        let count = terminal::counted(cells.len(), "value");
        ensure!(cells.len() == columns, "line {line} has {count}, but line {first} has {columns}");
    }
    let shape = [rows.len(), columns];
    if !numeric {
        return Array::of_strings(&shape, &rows.iter().flat_map(|row| &row.1).collect::<Vec<_>>());
    }
    let mut numbers = Vec::new();
    for (line, cells) in &rows {
        for (column, cell) in (1..).zip(cells) {
            match cell.parse() {
                Ok(number) => numbers.push(number),
                Err(_) => bail!("line {line}, column {column}: {cell:?} is not a number such as -1234.5"),
            }
        }
    }
    Array::for_port(port, &shape, numbers)
}

/// A line number and its cells.
type Record = (usize, Vec<String>);

/// The rows that are not empty.
fn records(text: &str, numeric: bool) -> Result<Vec<Record>> {
    // No number holds a tab or a semicolon, so where the last row has one, it divides the columns.
    let last = text.split(['\r', '\n']).map(str::trim).rfind(|line| !line.is_empty()).unwrap_or("");
    let delimiter = b";|\t".iter().copied().find(|byte| numeric && last.as_bytes().contains(byte));
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter.unwrap_or(b','));
    // With one kind of line end, a row's line is the count of those before it.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let mut rows = Vec::new();
    for record in builder.from_reader(text.as_bytes()).into_records() {
        let record = record?;
        let mut cells: Vec<String> =
            record.iter().map(|cell| if numeric { cell.trim() } else { cell }.into()).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        if !cells.is_empty() {
            // A record's position is before the empty lines that precede it.
            let rest = &text[record.position().map_or(0, |position| position.byte() as usize)..];
            let start = text.len() - rest.trim_start_matches('\n').len();
            rows.push((ends.partition_point(|&end| end < start) + 1, cells));
        }
    }
    Ok(rows)
}
