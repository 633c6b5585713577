//! YOLOX, and Ultralytics' YOLOv8 and its successors. Both give a row for each cell of some grids.

use super::{Decoded, best, edges, suppress};
use crate::findings::Output;
use crate::findings::boxes::{BODY, Candidate, Keypoint};

const MOST_OVERLAP: f64 = 0.45;
/// The strides of the grids: the usual ones, and those of the larger, the finer and the tiny variants.
const STRIDES: [&[u32]; 4] = [&[8, 16, 32], &[8, 16, 32, 64], &[4, 8, 16, 32], &[16, 32]];

/// An output with a row for each cell, whichever way round it is stored.
struct Cells {
    output: usize,
    values: Vec<f64>,
    columns: usize,
    strides: &'static [u32],
}

impl Cells {
    fn find(outputs: &[Output], input: [u32; 2], least_columns: usize) -> Option<Self> {
        let strides_for = |rows: usize, columns: usize| {
            let count = |strides| grid_cells(strides, input).take(rows + 1).count();
            STRIDES.into_iter().find(|&strides| columns >= least_columns && count(strides) == rows)
        };
        outputs.iter().find_map(|output| {
            let [1, outer, inner] = *output.shape() else { return None };
            if let Some(strides) = strides_for(outer, inner) {
                return Some(Self { output: output.index, values: output.reals(), columns: inner, strides });
            }
            let strides = strides_for(inner, outer)?;
            let stored = output.reals();
            let values = (0..stored.len()).map(|at| stored[at % outer * inner + at / outer]).collect();
            Some(Self { output: output.index, values, columns: outer, strides })
        })
    }

    fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.values.chunks_exact(self.columns)
    }

    fn mean(&self, column: usize) -> f64 {
        self.rows().map(|row| row[column]).sum::<f64>() / self.rows().len() as f64
    }

    /// Centres in pixels average half the input's width. Shares and offsets within a cell average a half.
    fn are_in_pixels(&self, input: [u32; 2]) -> bool {
        self.mean(0) > f64::from(input[0]) / 4.0
    }
}

/// Each cell's column, row and stride.
fn grid_cells(strides: &[u32], [width, height]: [u32; 2]) -> impl Iterator<Item = [f64; 3]> {
    strides.iter().flat_map(move |&stride| {
        let row = move |y| (0..width.div_ceil(stride)).map(move |x| [x, y, stride].map(f64::from));
        (0..height.div_ceil(stride)).flat_map(row)
    })
}

/// A row has the centre, the size, the chance of an object and the classes' scores.
pub fn x(outputs: &[Output], input: [u32; 2], threshold: f64) -> Option<Decoded> {
    const SCORES: usize = 5;
    let cells = Cells::find(outputs, input, SCORES + 1)?;
    let in_pixels = cells.are_in_pixels(input);
    let share = |pixels: [f64; 2]| [0, 1].map(|axis| pixels[axis] / f64::from(input[axis]));
    let candidate = |(row, [x, y, stride]): (&[f64], [f64; 3])| {
        let (class, score) = best(&row[SCORES..])?;
        let score = Some(score * row[4]).filter(|&score| score >= threshold)?;
        let centre =
            if in_pixels { [row[0], row[1]] } else { [(x + row[0]) * stride, (y + row[1]) * stride] };
        let size = [row[2], row[3]].map(|length| if in_pixels { length } else { length.exp() * stride });
        Some(Candidate { class, score, edges: edges(share(centre), share(size)), keypoints: Vec::new() })
    };
    let found = cells.rows().zip(grid_cells(cells.strides, input)).filter_map(candidate).collect();
    Some(Decoded {
        boxes: suppress(found, MOST_OVERLAP),
        output: cells.output,
        classes: cells.columns - SCORES,
    })
}

/// A row has the centre, the size and the classes' scores; then keypoints, or the weights of a mask.
pub fn v8(outputs: &[Output], input: [u32; 2], threshold: f64) -> Option<Decoded> {
    const SCORES: usize = 4;
    const MASK_WEIGHTS: usize = 32;
    const POSE_COLUMNS: usize = 3 * BODY.len();
    let is_prototypes =
        |output: &Output| matches!(output.shape(), [1, _, _, MASK_WEIGHTS] | [1, MASK_WEIGHTS, _, _]);
    let mask_columns = if outputs.iter().any(is_prototypes) { MASK_WEIGHTS } else { 0 };
    let cells = Cells::find(outputs, input, SCORES + 1 + mask_columns)?;
    // Nearly all scores of a class are near 0, where the places of a keypoint are all over the picture.
    let is_pose = cells.columns == SCORES + 1 + POSE_COLUMNS && cells.mean(SCORES + 1) > 0.1;
    let classes = if is_pose { 1 } else { cells.columns - SCORES - mask_columns };
    let unit = if cells.are_in_pixels(input) { input.map(f64::from) } else { [1.0; 2] };
    let share = |pair: &[f64]| [pair[0] / unit[0], pair[1] / unit[1]];
    let candidate = |row: &[f64]| {
        let (scores, rest) = row[SCORES..].split_at(classes);
        let (class, score) = best(scores).filter(|&(_, score)| score >= threshold)?;
        let keypoint = |point: &[f64]| Keypoint { at: share(point), score: Some(point[2]) };
        let keypoints = rest.chunks_exact(3).filter(|_| is_pose).map(keypoint).collect();
        Some(Candidate { class, score, edges: edges(share(row), share(&row[2..])), keypoints })
    };
    let found = cells.rows().filter_map(candidate).collect();
    Some(Decoded { boxes: suppress(found, MOST_OVERLAP), output: cells.output, classes })
}
