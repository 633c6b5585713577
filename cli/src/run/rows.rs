//! `--output OUT.csv`: a row for each file or window.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::describe::{self, Report};
use crate::array::{Number, json_real};
use crate::findings::Class;
use crate::sheet;

/// What a spreadsheet can open.
const MOST_COLUMNS: usize = 16_384;

/// Rows may have different columns, as when one picture has more boxes than another.
#[derive(Default)]
pub struct Rows {
    header: Vec<String>,
    columns: HashMap<String, usize>,
    rows: Vec<Vec<String>>,
}

impl Rows {
    /// An output that the findings cover is written only `with_values`.
    pub fn add(&mut self, input: &str, report: &Report, with_values: bool) -> Result<()> {
        self.rows.push(Vec::new());
        let added = self.add_cells(input, report, with_values);
        if added.is_err() {
            self.rows.pop();
        }
        added
    }

    fn add_cells(&mut self, input: &str, report: &Report, with_values: bool) -> Result<()> {
        self.set("file".into(), input.into())?;
        for (column, seconds) in ["start_s", "end_s"].into_iter().zip(report.span.into_iter().flatten()) {
            self.set_real(column.into(), seconds)?;
        }
        let findings = &report.findings;
        for ranking in &findings.rankings {
            let name = &report.ports[ranking.output].name;
            let prefix =
                if findings.rankings.len() > 1 { format!("{name}[{}] ", ranking.row) } else { String::new() };
            for (rank, (class, score)) in (1..).zip(&ranking.best) {
                self.set_class(&prefix, rank, class)?;
                self.set_real(format!("{prefix}score_{rank}"), *score)?;
            }
        }
        if let Some(boxes) = &findings.boxes {
            self.set("boxes".into(), boxes.len().into())?;
            for (rank, found) in (1..).zip(boxes) {
                self.set_class("", rank, &found.class)?;
                self.set_real(format!("score_{rank}"), found.score)?;
                for (side, edge) in ["left", "top", "right", "bottom"].into_iter().zip(found.edges) {
                    self.set_real(format!("{side}_{rank}"), edge)?;
                }
                for (index, point) in found.keypoints.iter().enumerate() {
                    let name = found.keypoint_name(index).replace(' ', "_");
                    for (part, value) in
                        ["x", "y", "score"].into_iter().zip(point.at.into_iter().chain(point.score))
                    {
                        self.set_real(format!("{name}_{part}_{rank}"), value)?;
                    }
                }
            }
        }
        for (rank, (class, share)) in (1..).zip(findings.mask.iter().flat_map(|mask| &mask.shares)) {
            let prefix = if findings.boxes.is_some() { "mask " } else { "" };
            self.set_class(prefix, rank, class)?;
            self.set_real(format!("{prefix}share_{rank}"), *share)?;
        }
        for (output, (port, array)) in report.ports.iter().zip(report.arrays).enumerate() {
            if with_values || !findings.cover(output) {
                for (index, value) in describe::json_values(port, array).enumerate() {
                    self.set(format!("{}[{index}]", port.name), value)?;
                }
            }
        }
        Ok(())
    }

    fn set_class(&mut self, prefix: &str, rank: usize, class: &Class) -> Result<()> {
        self.set(format!("{prefix}class_{rank}"), class.index.into())?;
        self.set(format!("{prefix}label_{rank}"), class.label.as_deref().unwrap_or("").into())
    }

    fn set_real(&mut self, column: String, value: f64) -> Result<()> {
        self.set(column, json_real((value as f32).into()))
    }

    /// In the last row.
    fn set(&mut self, column: String, value: Value) -> Result<()> {
        let count = self.header.len();
        ensure!(
            count < MOST_COLUMNS || self.columns.contains_key(&column),
            "the results need more than a spreadsheet's {MOST_COLUMNS} columns; save them as .npz"
        );
        let index = *self.columns.entry(column).or_insert_with_key(|column| {
            self.header.push(sheet::text(column));
            count
        });
        if let Some(row) = self.rows.last_mut() {
            row.resize(row.len().max(index + 1), String::new());
            row[index] = match value {
                // JSON has it as a string, but it is no formula.
                Value::String(text) if text == Number::Real(f64::NEG_INFINITY).exact() => text,
                Value::String(text) => sheet::text(&text),
                number => number.to_string(),
            };
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn into_csv(self) -> Result<Vec<u8>> {
        let width = self.header.len();
        let padded = self.rows.into_iter().map(|mut row| {
            row.resize(width, String::new());
            row
        });
        sheet::write(std::iter::once(self.header).chain(padded))
    }
}
