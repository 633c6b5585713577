//! Reads an image between its pixels, for resizes and crops whose every row and column has its
//! own weights.

use bytemuck::{Pod, Zeroable};

/// The positions along one axis that make one result, and their weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Taps {
    /// How many of the entries count. With none the result lies outside the image.
    pub count: u32,
    pub positions: [u32; 4],
    pub weights: [f32; 4],
}

impl Taps {
    /// The two neighbours of `at`, if it is on an axis of length `len`.
    pub fn linear(at: f32, len: usize) -> Self {
        let low = at.floor();
        let share = at - at.floor();
        Self::inside(at, len, [low, at.ceil()], [1.0 - share, share])
    }

    pub fn nearest(at: f32, len: usize) -> Self {
        Self::inside(at, len, [at.round()], [1.0])
    }

    fn inside<const N: usize>(at: f32, len: usize, positions: [f32; N], weights: [f32; N]) -> Self {
        let mut taps = Self::default();
        if (0.0..=len as f32 - 1.0).contains(&at) {
            taps.count = N as u32;
            taps.positions[..N].copy_from_slice(&positions.map(|at| (at as u32).min(len as u32 - 1)));
            taps.weights[..N].copy_from_slice(&weights);
        }
        taps
    }

    /// TensorFlow's cubic convolution, which rounds `at` to a 1024th, on an axis that is not empty.
    /// With `half_pixel` centres it has a softer curve, and ignores what is outside rather than
    /// repeating the edge.
    pub fn cubic(at: f32, len: usize, half_pixel: bool) -> Self {
        let slope = if half_pixel { -0.5 } else { -0.75 };
        let near = |x: f32| ((slope + 2.0) * x - (slope + 3.0)) * x * x + 1.0;
        let far = |x: f32| (((x - 5.0) * x + 8.0) * x - 4.0) * slope;
        let share = ((at - at.floor()) * 1024.0).round_ties_even() / 1024.0;
        let mut weights = [far(1.0 + share), near(share), near(1.0 - share), far(2.0 - share)];
        let wanted = [-1, 0, 1, 2].map(|offset| (at.floor() as i64).saturating_add(offset));
        let positions = wanted.map(|at| at.clamp(0, len as i64 - 1) as u32);
        if half_pixel {
            (0..4).filter(|&tap| wanted[tap] != positions[tap].into()).for_each(|tap| weights[tap] = 0.0);
            let total: f32 = weights.iter().sum();
            weights = weights.map(|weight| if total.is_normal() { weight / total } else { weight });
        }
        Self { count: 4, positions, weights }
    }

    fn iter(&self) -> impl Iterator<Item = (usize, f32)> {
        self.positions.iter().map(|&at| at as usize).zip(self.weights).take(self.count as usize)
    }
}

/// An image stored as `[y, x, channels]`.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    pub values: &'a [f32],
    pub width: usize,
    pub channels: usize,
    /// The result outside it.
    pub background: f32,
}

impl Image<'_> {
    /// Fills a row of results, with one pixel for each of `columns`.
    pub fn sample(self, rows: &Taps, columns: &[Taps], to: &mut [f32]) {
        match self.channels {
            1 => self.sample_by(1, rows, columns, to),
            3 => self.sample_by(3, rows, columns, to),
            channels => self.sample_by(channels, rows, columns, to),
        }
    }

    #[inline(always)]
    fn sample_by(self, channels: usize, rows: &Taps, columns: &[Taps], to: &mut [f32]) {
        for (columns, pixel) in columns.iter().zip(to.chunks_exact_mut(channels)) {
            pixel.fill(if rows.count * columns.count == 0 { self.background } else { 0.0 });
            for (y, row_weight) in rows.iter() {
                for (x, weight) in columns.iter() {
                    let values = &self.values[(y * self.width + x) * channels..][..channels];
                    pixel.iter_mut().zip(values).for_each(|(sum, value)| *sum += row_weight * weight * value);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    #[test]
    fn interpolation_follows_a_plane() {
        let plane = |y: f32, x: f32, channel: usize| 3.0 * y - x + channel as f32;
        let kinds: [fn(f32) -> Taps; 2] = [|at| Taps::linear(at, 6), |at| Taps::cubic(at, 6, true)];
        for (channels, taps) in (1..=9).flat_map(|channels| kinds.map(|taps| (channels, taps))) {
            let pixel = |y: f32, x: f32| (0..channels).map(move |channel| plane(y, x, channel));
            let values: Vec<_> = (0..36u8).flat_map(|at| pixel((at / 6).into(), (at % 6).into())).collect();
            let columns = [1.0, 1.5, 3.75];
            let mut got = vec![0.0; 3 * channels];
            Image { values: &values, width: 6, channels, background: 0.0 }.sample(
                &taps(2.25),
                &columns.map(taps),
                &mut got,
            );
            let want: Vec<_> = columns.into_iter().flat_map(|x| pixel(2.25, x)).collect();
            assert_close(&got, &want, 1e-5, channels);
        }
    }

    #[test]
    fn nothing_is_read_outside_an_axis() {
        for (at, len) in [(-0.1, 4), (3.1, 4), (f32::NAN, 4), (0.0, 0)] {
            assert_eq!([Taps::linear(at, len), Taps::nearest(at, len)], [Taps::default(); 2]);
        }
    }
}
