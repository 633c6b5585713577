//! A segmenter's class for each pixel.

use std::collections::BTreeMap;

use super::{Class, Output};
use crate::input::{Framing, Placement};
use crate::labels::Names;

pub struct Mask {
    pub output: usize,
    pub height: usize,
    pub width: usize,
    /// The class of each cell, row by row.
    cells: Vec<usize>,
    /// The classes that occur and their shares of the picture, largest first.
    pub shares: Vec<(Class, f64)>,
}

impl Mask {
    /// Takes shares of the input. `None` outside it.
    pub fn class_at(&self, [x, y]: [f64; 2]) -> Option<usize> {
        let cell =
            |share: f64, cells: usize| (0.0..1.0).contains(&share).then_some((share * cells as f64) as usize);
        self.cells.get(cell(y, self.height)? * self.width + cell(x, self.width)?).copied()
    }
}

/// An output that has a class, a score, or a score for each class, at each point of a grid like the picture's.
pub struct Grid<'a> {
    output: Output<'a>,
    height: usize,
    width: usize,
    pub depth: usize,
    channels_first: bool,
}

impl<'a> Grid<'a> {
    /// Coarser grids are feature maps.
    const MOST_STRIDE: f64 = 4.5;

    pub fn of(output: Output<'a>, framing: &Framing) -> Option<Self> {
        let channels_first = framing.channels_first;
        let (height, width, depth) = match *output.shape() {
            [1, depth, height, width] if channels_first => (height, width, depth),
            [1, height, width, depth] => (height, width, depth),
            [1, height, width] => (height, width, 1),
            _ => return None,
        };
        let across = f64::from(framing.placement.input[0]) / width as f64;
        let down = f64::from(framing.placement.input[1]) / height as f64;
        let is_like_picture = across <= Self::MOST_STRIDE && (across / down - 1.0).abs() <= 0.05;
        is_like_picture.then_some(Self { output, height, width, depth, channels_first })
    }

    /// `None` if it holds the numbers of classes. A single score tells two classes apart.
    pub fn classes(&self) -> Option<usize> {
        (self.depth > 1 || !self.output.port.is_whole()).then_some(self.depth.max(2))
    }

    pub fn mask(&self, names: &Names, placement: Placement) -> Mask {
        let Self { height, width, .. } = *self;
        let cells = self.winners();
        let is_on_picture = |cell: usize| {
            let centre =
                [((cell % width) as f64 + 0.5) / width as f64, ((cell / width) as f64 + 0.5) / height as f64];
            placement.to_picture(centre).iter().all(|share| (0.0..=1.0).contains(share))
        };
        let mut counts = BTreeMap::<usize, usize>::new();
        for cell in (0..cells.len()).filter(|&cell| is_on_picture(cell)) {
            *counts.entry(cells[cell]).or_default() += 1;
        }
        let total = counts.values().sum::<usize>() as f64;
        let share = |(class, count): (usize, usize)| (Class::new(class, names), count as f64 / total);
        let mut shares: Vec<_> = counts.into_iter().map(share).collect();
        shares.sort_by(|a, b| b.1.total_cmp(&a.1));
        Mask { output: self.output.index, height, width, cells, shares }
    }

    fn winners(&self) -> Vec<usize> {
        let values = self.output.reals();
        let area = self.height * self.width;
        let cell_step = if self.channels_first { 1 } else { self.depth };
        let class_step = if self.channels_first { area } else { 1 };
        // Logits turn at 0, and probabilities at a half.
        let middle = if values.iter().any(|&value| value < 0.0) { 0.0 } else { 0.5 };
        let winner = |cell: usize| match self.depth {
            1 if self.output.port.is_whole() => values[cell] as usize,
            1 => usize::from(values[cell] > middle),
            depth => {
                let score = |class: &usize| values[cell * cell_step + class * class_step];
                (0..depth).rev().max_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or(0)
            }
        };
        (0..area).map(winner).collect()
    }
}
