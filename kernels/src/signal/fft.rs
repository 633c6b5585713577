//! Fourier transforms whose lengths are powers of two.
//!
//! Each lane of a vector holds another transform, so no butterfly needs a shuffle. The arithmetic
//! is `f64`: audio models take logarithms of quiet bins, which `f32` rounding would drown.

use std::array::from_fn;
use std::f64::consts::PI;

use crate::{Cpu, dispatch};

const LANES: usize = 4;

/// One complex number of each lane's transform: the real parts, then the imaginary ones.
pub type Point = [[f64; LANES]; 2];

/// A root of unity.
pub type Twiddle = [f64; 2];

/// Fills the table for transforms of twice its length.
pub fn fill_twiddles(twiddles: &mut [Twiddle]) {
    let step = -PI / twiddles.len() as f64;
    for (index, twiddle) in twiddles.iter_mut().enumerate() {
        let (sin, cos) = (step * index as f64).sin_cos();
        *twiddle = [cos, sin];
    }
}

/// Real signals to transform, each padded with zeros to the transform's length.
pub struct Frames<'a> {
    pub samples: &'a [f32],
    /// Where each frame starts, or `None` for silence.
    pub start: &'a (dyn Fn(usize) -> Option<usize> + Sync),
    /// The samples in a frame, and the distance between them.
    pub len: usize,
    pub step: usize,
    /// A factor for each sample, or none.
    pub window: &'a [f64],
}

/// What is stored of each frequency.
#[derive(Clone, Copy, PartialEq)]
pub enum Bins {
    Complex,
    Power,
    Magnitude,
}

/// Gives each frame its `twiddles.len() + 1` lowest frequencies. A thread needs as many points.
pub fn real(
    cpu: &Cpu,
    twiddles: &[Twiddle],
    frames: &Frames,
    bins: Bins,
    out: &mut [f32],
    scratch: &mut [Point],
) {
    let isa = cpu.isa;
    let half = twiddles.len();
    let row = (half + 1) * if bins == Bins::Complex { 2 } else { 1 };
    cpu.split_with(out, LANES * row, half.saturating_mul(64), scratch, |first, part, points| {
        let points = &mut points[..half + 1];
        for (group, rows) in (first..).zip(part.chunks_mut(LANES * row)) {
            let lane =
                |lane| if lane * row < rows.len() { frames.samples_of(group * LANES + lane) } else { &[] };
            let lanes = from_fn(lane);
            dispatch!(isa, |_s| {
                frames.load(lanes, &mut points[..half]);
                butterflies(&mut points[..half], twiddles);
                untangle(points, twiddles);
            });
            rows.chunks_exact_mut(row).enumerate().for_each(|(lane, row)| store(points, lane, bins, row));
        }
    });
}

/// Transforms the columns of matrices in place. They have `2 * twiddles.len()` rows of `width`
/// numbers, and a thread needs a point for each row.
pub fn columns(cpu: &Cpu, twiddles: &[Twiddle], width: usize, data: &mut [[f32; 2]], scratch: &mut [Point]) {
    let isa = cpu.isa;
    let height = 2 * twiddles.len();
    cpu.split_with(data, height * width, (height * width).saturating_mul(16), scratch, |_, part, points| {
        let points = &mut points[..height];
        for matrix in part.chunks_exact_mut(height * width) {
            for left in (0..width).step_by(LANES) {
                for (y, row) in matrix.chunks_exact(width).enumerate() {
                    let part =
                        |part: usize| from_fn(|lane| row.get(left + lane).map_or(0.0, |z| z[part].into()));
                    points[reversed(y, height)] = [part(0), part(1)];
                }
                dispatch!(isa, |_s| butterflies(points, twiddles));
                for (row, [re, im]) in matrix.chunks_exact_mut(width).zip(&*points) {
                    for (lane, z) in row[left..].iter_mut().take(LANES).enumerate() {
                        *z = [re[lane] as f32, im[lane] as f32];
                    }
                }
            }
        }
    });
}

impl Frames<'_> {
    /// Ends with the frame's last sample.
    fn samples_of(&self, frame: usize) -> &[f32] {
        match (self.start)(frame) {
            Some(start) if self.len > 0 => &self.samples[start..=start + (self.len - 1) * self.step],
            _ => &[],
        }
    }

    /// Takes even samples as real parts and odd ones as imaginary, in bit-reversed order.
    #[inline(always)]
    fn load(&self, lanes: [&[f32]; LANES], points: &mut [Point]) {
        for pair in 0..points.len() {
            let point = &mut points[reversed(pair, points.len())];
            for (index, part) in (2 * pair..).zip(point) {
                let at = index.saturating_mul(self.step);
                let factor = self.window.get(index).unwrap_or(&1.0);
                for (value, samples) in part.iter_mut().zip(lanes) {
                    *value = f64::from(*samples.get(at).unwrap_or(&0.0)) * factor;
                }
            }
        }
    }
}

fn store(points: &[Point], lane: usize, bins: Bins, row: &mut [f32]) {
    let values = points.iter().map(|[re, im]| (re[lane], im[lane]));
    if bins == Bins::Complex {
        row.as_chunks_mut().0.iter_mut().zip(values).for_each(|(z, (re, im))| *z = [re as f32, im as f32]);
        return;
    }
    row.iter_mut().zip(values).for_each(|(power, (re, im))| *power = (re * re + im * im) as f32);
    if bins == Bins::Magnitude {
        row.iter_mut().for_each(|power| *power = power.sqrt());
    }
}

/// An index into `len` points with its bits in reverse order.
#[inline(always)]
fn reversed(index: usize, len: usize) -> usize {
    (u64::from((index as u32).reverse_bits()) >> (32 - len.trailing_zeros())) as usize
}

#[inline(always)]
fn zip([a_re, a_im]: Point, [b_re, b_im]: Point, op: impl Fn(Twiddle, Twiddle) -> Twiddle) -> Point {
    let mut result = Point::default();
    for lane in 0..LANES {
        [result[0][lane], result[1][lane]] = op([a_re[lane], a_im[lane]], [b_re[lane], b_im[lane]]);
    }
    result
}

/// `a + b * twiddle` and `a - b * twiddle`.
#[inline(always)]
fn butterfly(a: Point, b: Point, [cos, sin]: Twiddle) -> (Point, Point) {
    let b = zip(b, b, |[re, im], _| [re * cos - im * sin, re * sin + im * cos]);
    (zip(a, b, |a, b| [a[0] + b[0], a[1] + b[1]]), zip(a, b, |a, b| [a[0] - b[0], a[1] - b[1]]))
}

/// The complex transform of points in bit-reversed order.
#[inline(always)]
fn butterflies(points: &mut [Point], twiddles: &[Twiddle]) {
    for span in (0..points.len().ilog2()).map(|stage| 1 << stage) {
        let step = twiddles.len() / span;
        for block in points.chunks_exact_mut(2 * span) {
            let (low, high) = block.split_at_mut(span);
            for (index, (a, b)) in low.iter_mut().zip(high).enumerate() {
                (*a, *b) = butterfly(*a, *b, twiddles[index * step]);
            }
        }
    }
}

/// Separates the spectra of the even and the odd samples, and joins them into the signal's.
#[inline(always)]
fn untangle(points: &mut [Point], twiddles: &[Twiddle]) {
    let half = twiddles.len();
    points[half] = points[0];
    for index in 0..half / 2 + 1 {
        let a = points[index];
        let b = points[half - index];
        let even = zip(a, b, |a, b| [0.5 * (a[0] + b[0]), 0.5 * (a[1] - b[1])]);
        let odd = zip(a, b, |a, b| [0.5 * (a[1] + b[1]), 0.5 * (b[0] - a[0])]);
        let (low, high) = butterfly(even, odd, twiddles[index]);
        points[half - index] = zip(high, high, |[re, im], _| [re, -im]);
        points[index] = low;
    }
}
