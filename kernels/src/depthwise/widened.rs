//! Layers that run as floats, a band of rows and columns at a time: integers, and depth multipliers.
//!
//! The product of an input and a weight is exact as a float, so fusing it with the addition changes
//! nothing, and every CPU gives the same bits. The sums of 8-bit layers of up to 256 taps are exact too.

use std::ops::Range;

use bytemuck::cast_slice_mut;

use super::{Epilogue, Layer, Plan, float};
use crate::post::{Clamp, Curve};
use crate::reduce::lanes::update;
use crate::simd::Simd;
use crate::window::{Axis, Window};
use crate::{Isa, Quantized, dispatch};

/// The floats that a band should hold, if its windows are not taller.
const BAND: usize = 1 << 14;

/// The most output columns in a band.
fn band_columns(window: &Window, channels: usize) -> usize {
    (BAND / channels.max(1)).max(4 * window.x.reach()).div_ceil(window.x.stride).min(window.x.output)
}

/// The most input columns in a band.
fn band_width(window: &Window, channels: usize) -> usize {
    Axis { output: band_columns(window, channels), ..window.x }.padded().min(window.x.input)
}

/// The most input rows in a band.
fn band_rows(window: &Window, channels: usize) -> usize {
    let row = band_width(window, channels).saturating_mul(channels);
    (BAND / row.max(1)).max(4 * window.y.reach()).min(window.y.input)
}

/// Room for a band, a row before its channels are repeated, a row of sums, and a bias of zeros.
fn parts(window: &Window, channels: usize) -> [usize; 4] {
    let width = band_width(window, channels);
    let band = band_rows(window, channels).saturating_mul(width);
    [band, width, band_columns(window, channels), 1].map(|pixels| pixels.saturating_mul(channels))
}

pub(super) fn scratch(window: &Window, channels: usize) -> usize {
    parts(&window.upright(), channels).into_iter().fold(0, usize::saturating_add)
}

/// Fills `output` with the pixels from `first` on.
pub(super) fn pixels(
    layer: &Layer,
    window: &Window,
    mut first: usize,
    input: &[u8],
    mut output: &mut [u8],
    scratch: &mut [f32],
) {
    let pixel = layer.plan.channels * layer.plan.number.width();
    let width = window.x.output;
    let most = band_columns(window, layer.plan.channels);
    while !output.is_empty() {
        // Whole rows, or else part of one.
        let left = first % width;
        let columns = left..width.min(left + output.len() / pixel);
        let rows = if columns.len() == width { output.len() / pixel / width } else { 1 };
        let part = output.split_off_mut(..rows * columns.len() * pixel).expect("whole pixels");
        for start in columns.clone().step_by(most) {
            let strip = start..columns.end.min(start + most);
            let rows = first / width..first / width + rows;
            fill_strip(layer, window, rows, strip, input, &mut part[(start - left) * pixel..], scratch);
        }
        first += rows * columns.len();
    }
}

/// Computes some columns of some rows of the batch. `output` starts at the first of them.
fn fill_strip(
    layer: &Layer,
    window: &Window,
    rows: Range<usize>,
    columns: Range<usize>,
    input: &[u8],
    output: &mut [u8],
    mut scratch: &mut [f32],
) {
    let Plan { isa, number, channels, .. } = layer.plan;
    let Window { y, x, .. } = *window;
    let [band, narrow, sums, zeros] =
        parts(window, channels).map(|len| scratch.split_off_mut(..len).expect("the plan's scratch"));
    let sums = &mut sums[..columns.len() * channels];
    zeros.fill(0.0);
    let zero_point =
        if let Epilogue::Quantized(rescale) = layer.epilogue { rescale.input_zero_point } else { 0 };
    let quantized = Quantized::unscaled(number, zero_point);

    let start = columns.start * x.stride;
    let [left, right] =
        [start, (columns.end - 1) * x.stride + x.reach()].map(|at| at.saturating_sub(x.before).min(x.input));
    let strip =
        Axis { input: right - left, output: columns.len(), before: x.before.saturating_sub(start), ..x };
    let stored_pixel = window.channels * number.width();
    let wide_row = strip.input * channels;
    let most_rows = band_rows(window, channels);
    let mut held = None;

    for (row, to) in rows.clone().zip(output.chunks_mut(x.output * channels * number.width())) {
        let to = &mut to[..sums.len() * number.width()];
        let image = row / y.output;
        let start = row % y.output * y.stride;
        let last_start = ((rows.end - image * y.output).min(y.output) - 1) * y.stride;
        let [top, bottom, last_bottom] = [start, start + y.reach(), last_start + y.reach()]
            .map(|at| at.saturating_sub(y.before).min(y.input));
        let band_top = match held {
            Some((of, band_top)) if of == image && bottom <= band_top + most_rows => band_top,
            _ => top,
        };
        let band_height = most_rows.min(last_bottom - band_top);
        if held.replace((image, band_top)) != Some((image, band_top)) {
            for offset in 0..band_height {
                let corner = (image * y.input + band_top + offset) * x.input + left;
                let from = &input[corner * stored_pixel..][..strip.input * stored_pixel];
                widen(isa, quantized, from, narrow, &mut band[offset * wide_row..][..wide_row]);
            }
        }

        // A window of this one row over the band.
        let before = (y.before + band_top).saturating_sub(start);
        let skipped = start.saturating_sub(y.before + band_top).min(band_height);
        let view =
            Window { y: Axis { input: band_height - skipped, output: 1, before, ..y }, x: strip, ..*window };
        let sum = |bias, clamp, curve, to: &mut [f32]| {
            let row = float::Row::new(&view, &band[skipped * wide_row..], 0, layer.weights, bias, clamp);
            float::Element::span(&row, isa, curve, 0..strip.output, to);
        };
        match layer.epilogue {
            Epilogue::Float(clamp, curve) => sum(layer.bias, clamp, curve, cast_slice_mut(to)),
            Epilogue::Quantized(rescale) => {
                sum(zeros, Clamp::NONE, Curve::None, sums);
                dispatch!(isa, |s| to_steps(s, layer, rescale.rule.clamp, sums));
                Quantized::unscaled(number, rescale.rule.zero_point).encode(isa, sums, to);
            }
        }
    }
}

/// Decodes a row, and repeats each value until it fills `to`.
fn widen(isa: Isa, quantized: Quantized, from: &[u8], narrow: &mut [f32], to: &mut [f32]) {
    let count = from.len() / quantized.number.width();
    if count == to.len() {
        return quantized.decode(isa, from, to);
    }
    let narrow = &mut narrow[..count];
    let repeats = to.len() / count;
    quantized.decode(isa, from, narrow);
    dispatch!(isa, |s| repeat(s, narrow, repeats, to));
}

#[inline(always)]
fn repeat<S: Simd>(s: S, values: &[f32], repeats: usize, to: &mut [f32]) {
    for (index, &value) in values.iter().enumerate() {
        // What a store writes too many, the next value overwrites.
        for offset in (0..repeats).step_by(S::LANES) {
            s.store(s.splat(value), &mut to[index * repeats + offset..]);
        }
    }
}

#[inline(always)]
fn to_steps<S: Simd>(s: S, layer: &Layer, clamp: Clamp, sums: &mut [f32]) {
    for pixel in sums.chunks_exact_mut(layer.plan.channels) {
        update(
            s,
            pixel,
            #[inline(always)]
            |channel, sum| {
                clamp.apply(s, (sum + s.load(&layer.bias[channel..])) * s.load(&layer.scales[channel..]))
            },
        );
    }
}
