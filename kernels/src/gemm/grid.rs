//! Cuts a product's output pixels into blocks.

use std::ops::Range;

use crate::window::Window;

/// The output pixels of a block: whole images, whole lines, or part of one.
#[derive(Clone, Debug)]
pub(crate) struct Rectangle {
    pub images: Range<usize>,
    pub y: Range<usize>,
    pub x: Range<usize>,
}

impl Rectangle {
    pub fn whole(window: &Window) -> Self {
        Self { images: 0..window.batch, y: 0..window.y.output, x: 0..window.x.output }
    }

    pub fn pixels(&self) -> usize {
        self.images.len() * self.y.len() * self.x.len()
    }
}

/// Blocks of equal size, with about `rows` pixels at most.
pub(crate) fn block_size(window: &Window, rows: usize, tile: usize) -> [usize; 2] {
    let height = window.y.output.max(1);
    let width = window.x.output.max(1);
    if width > rows + rows / 2 || height == 1 {
        return [1, width.div_ceil(width.div_ceil(rows)).next_multiple_of(tile).min(width)];
    }
    [height.div_ceil(height.div_ceil(rows.div_ceil(width))), width]
}

/// The blocks that cover some pixels.
pub(crate) struct Grid {
    pub area: Rectangle,
    /// Of a block.
    images: usize,
    size: [usize; 2],
    /// Of blocks, along the batch, y and x.
    counts: [usize; 3],
}

impl Grid {
    /// The pixels are all that there are, or whole lines of one image, or part of the only line.
    pub fn new(window: &Window, pixels: Range<usize>, images: usize, size: [usize; 2]) -> Self {
        let height = window.y.output;
        let width = window.x.output;
        let area = if window.pixels() == width {
            Rectangle { images: 0..1, y: 0..1, x: pixels }
        } else {
            let line = pixels.start / width;
            let lines = pixels.len() / width;
            let y = line % height..line % height + lines.min(height);
            Rectangle { images: line / height..line / height + lines.div_ceil(height), y, x: 0..width }
        };
        // In a layer of a microsecond, divisions count.
        let count =
            |range: &Range<usize>, size| if range.len() <= size { 1 } else { range.len().div_ceil(size) };
        let counts = [count(&area.images, images), count(&area.y, size[0]), count(&area.x, size[1])];
        Self { counts, area, images, size }
    }

    pub fn len(&self) -> usize {
        self.counts.iter().product()
    }

    /// A block, and how many of the grid's pixels come before it.
    pub fn block(&self, index: usize) -> (Rectangle, usize) {
        let Self { area: Rectangle { images, y, x }, size: [tall, wide], counts: [_, down, across], .. } =
            self;
        let later = index / across / down * self.images;
        let top = index / across % down * tall;
        let left = index % across * wide;
        let cut =
            |range: &Range<usize>, skip, len| range.start + skip..range.end.min(range.start + skip + len);
        let part = Rectangle {
            images: cut(images, later, self.images),
            y: cut(y, top, *tall),
            x: cut(x, left, *wide),
        };
        (part, (later * y.len() + top) * x.len() + left)
    }
}
