//! One invoke's results, for people and as JSON.

use std::path::Path;

use serde_json::{Value, json};

use crate::array::{Array, Number, json_real};
use crate::findings::{Class, Detection, Findings, Ranking};
use crate::model::Port;
use crate::terminal::{Page, real};

/// An output with more values than this is summarised.
const MOST_SHOWN: usize = 64;

pub struct Report<'a> {
    /// The file, if it is one of a batch.
    pub file: Option<&'a Path>,
    /// The start and end in seconds, if the sound fills several windows.
    pub span: Option<[f64; 2]>,
    pub ports: &'a [Port],
    pub arrays: &'a [Array],
    pub findings: Findings,
}

impl Report<'_> {
    pub fn page(&self) -> Page {
        let mut page = Page::default();
        let file = self.file.map(|file| format!("{}: ", file.display())).unwrap_or_default();
        let place =
            file + &self.span.map(|[start, end]| format!("{start:.2} to {end:.2} s: ")).unwrap_or_default();
        for (index, (port, array)) in self.ports.iter().zip(self.arrays).enumerate() {
            let rankings: Vec<_> =
                self.findings.rankings.iter().filter(|ranking| ranking.output == index).collect();
            let dequantized = if port.scales.is_some() { ", dequantized" } else { "" };
            page.heading(&format!("{place}{}: {} {:?}{dequantized}", port.name, array.dtype, array.shape));
            match rankings[..] {
                [] => values(&mut page, port, array),
                _ => page.table("<><", rankings.iter().flat_map(|ranking| rows(ranking, rankings.len() > 1))),
            }
        }
        if let Some(boxes) = &self.findings.boxes {
            page.heading(&format!("{place}boxes (left, top, right, bottom): {}", boxes.len()));
            page.table("><<", boxes.iter().flat_map(box_rows));
        }
        if let Some(mask) = &self.findings.mask {
            page.heading(&format!("{place}mask: {} by {}", mask.width, mask.height));
            page.table(
                "><",
                mask.shares
                    .iter()
                    .take(MOST_SHOWN)
                    .map(|(class, share)| [format!("{:.1}%", share * 100.0), class.name()]),
            );
        }
        page
    }

    /// An output that the findings cover has its values only `with_values`.
    pub fn json(&self, with_values: bool) -> Value {
        let output = |(index, (port, array)): (usize, (&Port, &Array))| {
            let mut output =
                json!({"name": port.name, "dtype": array.dtype.to_string(), "shape": array.shape});
            if with_values || !self.findings.cover(index) {
                output["values"] = json_values(port, array).collect();
            }
            output
        };
        let with_class = |class: &Class, mut object: Value| {
            (object["class"], object["label"]) = (class.index.into(), class.label.clone().into());
            object
        };
        let Findings { rankings, boxes, mask, .. } = &self.findings;
        let classes = rankings.iter().flat_map(|Ranking { output, row, best }| {
            let name = &self.ports[*output].name;
            best.iter().map(move |(class, score)| {
                with_class(class, json!({"output": name, "row": row, "score": json_real(*score)}))
            })
        });
        let boxes = boxes.iter().flatten().map(|found| {
            let single = |value: f64| json_real((value as f32).into());
            let [left, top, right, bottom] = found.edges.map(single);
            let keypoints = found.keypoints.iter().enumerate().map(|(index, point)| {
                let [x, y] = point.at.map(single);
                json!({"name": found.keypoint_name(index), "x": x, "y": y, "score": point.score.map(single)})
            });
            let sides = json!({"score": single(found.score), "left": left, "top": top, "right": right, "bottom": bottom});
            let mut object = with_class(&found.class, sides);
            object["keypoints"] = keypoints.collect();
            object
        });
        let segments = mask
            .iter()
            .flat_map(|mask| &mask.shares)
            .map(|(class, share)| with_class(class, json!({"share": share})));
        json!({
            "file": self.file.map(Path::to_string_lossy),
            "window": self.span.map(|[start, end]| json!({"start_s": start, "end_s": end})),
            "classes": classes.collect::<Value>(),
            "boxes": boxes.collect::<Value>(),
            "segments": segments.collect::<Value>(),
            "outputs": self.ports.iter().zip(self.arrays).enumerate().map(output).collect::<Value>(),
        })
    }
}

/// Flat and dequantized.
pub fn json_values<'a>(port: &'a Port, array: &'a Array) -> impl Iterator<Item = Value> {
    let strings = array.strings().into_iter().map(|text| String::from_utf8_lossy(text).into());
    // A scale has no more digits than a float32.
    let number = |value: Number| {
        if port.scales.is_some() { json_real((value.real() as f32).into()) } else { value.json() }
    };
    strings.chain(array.values(port).map(number))
}

fn rows(ranking: &Ranking, numbered: bool) -> impl Iterator<Item = [String; 3]> {
    let row = if numbered { format!("row {}", ranking.row) } else { String::new() };
    ranking.best.iter().map(move |(class, score)| [row.clone(), format!("{score:.3}"), class.name()])
}

/// The box, and under it its keypoints.
fn box_rows(found: &Detection) -> impl Iterator<Item = [String; 3]> {
    let row = |score: Option<f64>, name: String, places: &[f64]| {
        let places: Vec<_> = places.iter().map(|place| format!("{place:6.3}")).collect();
        [score.map(|score| format!("{score:.3}")).unwrap_or_default(), name, places.join(" ")]
    };
    let keypoints = found.keypoints.iter().enumerate();
    let keypoints = keypoints
        .map(move |(index, point)| row(point.score, format!("  {}", found.keypoint_name(index)), &point.at));
    std::iter::once(row(Some(found.score), found.class.name(), &found.edges)).chain(keypoints)
}

/// All values, a line for each row, or else the first few and the range.
fn values(page: &mut Page, port: &Port, array: &Array) {
    let quoted = |text: &[u8]| format!("{:?}", String::from_utf8_lossy(text));
    let strings = array.strings().into_iter().map(quoted);
    let cells: Vec<_> =
        strings.chain(array.values(port).map(|value| value.to_string())).take(MOST_SHOWN + 1).collect();
    if cells.len() > MOST_SHOWN {
        page.line(&format!("  {} ...", cells[..8].join("  ")));
        summary(page, array.values(port).map(Number::real));
    } else if !cells.is_empty() {
        let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0).min(24);
        let row = array.shape.last().unwrap_or(&1) * (cells.len() / array.len());
        for line in cells.chunks(row).flat_map(|row| row.chunks(10)) {
            page.line(&line.iter().map(|cell| format!("  {cell:>width$}")).collect::<String>());
        }
    }
}

fn summary(page: &mut Page, values: impl Iterator<Item = f64>) {
    let mut least = f64::NAN;
    let mut most = f64::NAN;
    let mut most_at = 0;
    let mut sum = 0.0;
    let mut count = 0usize;
    let mut nans = 0usize;
    for (index, value) in values.enumerate() {
        if value.is_nan() {
            nans += 1;
            continue;
        }
        if count == 0 || value > most {
            most = value;
            most_at = index;
        }
        least = least.min(value);
        sum += value;
        count += 1;
    }
    if count + nans > 0 {
        let nans = if nans > 0 { format!(", {nans} NaN") } else { String::new() };
        let mean = real(sum / count as f64);
        page.line(&format!("  min {}, max {} at {most_at}, mean {mean}{nans}", real(least), real(most)));
    }
}
