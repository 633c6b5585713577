//! Cuts a product's output pixels into blocks.

use std::ops::Range;

use crate::window::Window;

/// The output pixels of a block: whole lines, or part of one.
#[derive(Clone, Debug)]
pub(crate) struct Rectangle {
    pub image: usize,
    pub y: Range<usize>,
    pub x: Range<usize>,
}

/// Blocks of equal size, with about `rows` pixels at most.
pub(crate) fn block_size(window: &Window, rows: usize, tile: usize) -> [usize; 2] {
    let (height, width) = (window.y.output.max(1), window.x.output.max(1));
    if width > rows + rows / 2 || height == 1 {
        return [1, width.div_ceil(width.div_ceil(rows)).next_multiple_of(tile).min(width)];
    }
    [height.div_ceil(height.div_ceil(rows.div_ceil(width))), width]
}

/// The blocks that cover some pixels.
pub(crate) struct Grid {
    /// What they cover of the first image, and as much of each later one.
    pub area: Rectangle,
    images: usize,
    size: [usize; 2],
    counts: [usize; 2],
}

impl Grid {
    /// The pixels are all that there are, or whole lines of one image, or part of the only line.
    pub fn new(window: &Window, pixels: Range<usize>, size: [usize; 2]) -> Self {
        let (height, width) = (window.y.output, window.x.output);
        let (images, area) = if window.pixels() == width {
            (1, Rectangle { image: 0, y: 0..1, x: pixels })
        } else {
            let (line, lines) = (pixels.start / width, pixels.len() / width);
            let y = line % height..line % height + lines.min(height);
            (lines.div_ceil(height), Rectangle { image: line / height, y, x: 0..width })
        };
        Self { counts: [area.y.len().div_ceil(size[0]), area.x.len().div_ceil(size[1])], area, images, size }
    }

    pub fn len(&self) -> usize {
        self.images * self.counts[0] * self.counts[1]
    }

    /// A block, and how many of the grid's pixels come before it.
    pub fn block(&self, index: usize) -> (Rectangle, usize) {
        let Self { area: Rectangle { image, y, x }, size: [tall, wide], counts: [down, across], .. } = self;
        let (later, top, left) = (index / across / down, index / across % down * tall, index % across * wide);
        let cut =
            |range: &Range<usize>, skip, len| range.start + skip..range.end.min(range.start + skip + len);
        let part = Rectangle { image: image + later, y: cut(y, top, tall), x: cut(x, left, wide) };
        (part, (later * y.len() + top) * x.len() + left)
    }
}
