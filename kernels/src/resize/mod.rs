//! Resizing images, by the nearest pixel or between the nearest four.

mod bilinear;
#[cfg(test)]
mod tests;

use crate::Cpu;

/// How the pixels of the output line up with those of the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Alignment {
    /// The first and last pixels of both coincide.
    pub corners: bool,
    /// A pixel stands for its middle, not its top left corner.
    pub centers: bool,
}

/// One axis of a resize. Places are worked out in floats, so that they round as LiteRT's do.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    input: usize,
    output: usize,
    ratio: f32,
    alignment: Alignment,
}

impl Scale {
    /// Neither length may be zero.
    pub fn new(input: usize, output: usize, alignment: Alignment) -> Self {
        let ends = usize::from(alignment.corners && output > 1);
        Self { input, output, ratio: (input - ends) as f32 / (output - ends) as f32, alignment }
    }

    #[inline(always)]
    fn half(self) -> f32 {
        if self.alignment.centers { 0.5 } else { 0.0 }
    }

    #[inline(always)]
    fn nearest(self, output: usize) -> usize {
        let place = (output as i32 as f32 + self.half()) * self.ratio;
        let below = place as u32;
        (below as usize + usize::from(self.alignment.corners && place - below as f32 >= 0.5))
            .min(self.input - 1)
    }

    /// The inputs on both sides, and the share of the second.
    #[inline(always)]
    fn between(self, output: usize) -> ([usize; 2], f32) {
        let place = ((output as i32 as f32 + self.half()) * self.ratio - self.half()).max(0.0);
        let below = place as i32;
        let last = self.input - 1;
        ([(below as usize).min(last), (below as usize + 1).min(last)], place - below as f32)
    }
}

/// A resize of images stored as `[batch, y, x, channels]`.
#[derive(Clone, Copy, Debug)]
pub struct Resize {
    pub y: Scale,
    pub x: Scale,
    pub channels: usize,
}

impl Resize {
    /// For elements of any type, `width` bytes each.
    pub fn nearest(&self, cpu: &Cpu, width: usize, input: &[u8], output: &mut [u8]) {
        let Self { y, x, .. } = *self;
        let pixel = self.channels * width;
        let from_len = x.input * pixel;
        let to_len = x.output * pixel;
        let source = |row: usize| row / y.output * y.input + y.nearest(row % y.output);
        cpu.split(output, to_len, 4 * x.output + to_len / 32, |first, part| {
            for (row, at) in (first..).zip((0..part.len()).step_by(to_len)) {
                if at > 0 && source(row) == source(row - 1) {
                    part.copy_within(at - to_len..at, at);
                    continue;
                }
                let from = &input[source(row) * from_len..][..from_len];
                let to = &mut part[at..][..to_len];
                // A constant length makes each copy one move.
                match pixel {
                    1 => pick(x, 1, from, to),
                    3 => pick(x, 3, from, to),
                    4 => pick(x, 4, from, to),
                    12 => pick(x, 12, from, to),
                    _ => pick(x, pixel, from, to),
                }
            }
        });
    }
}

#[inline(always)]
fn pick(x: Scale, pixel: usize, from: &[u8], to: &mut [u8]) {
    for (column, to) in to.chunks_exact_mut(pixel).enumerate() {
        to.copy_from_slice(&from[x.nearest(column) * pixel..][..pixel]);
    }
}
