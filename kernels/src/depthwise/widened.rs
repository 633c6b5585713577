//! Layers that run as floats, a band of rows at a time: integers, and depth multipliers.
//!
//! The product of an input and a weight is exact as a float, so fusing it with the addition changes
//! nothing, and every CPU gives the same bits. The sums of 8-bit layers of up to 256 taps are exact too.

use bytemuck::cast_slice_mut;

use super::{Epilogue, Layer, float};
use crate::post::Clamp;
use crate::reduce::lanes::update;
use crate::simd::Simd;
use crate::window::{Axis, Window};
use crate::{Isa, Quantized, dispatch};

/// The floats that a band should hold, if its windows are not taller.
const BAND: usize = 1 << 14;

/// The most input rows in a band.
fn band_rows(window: &Window, channels: usize) -> usize {
    (BAND / window.x.input.saturating_mul(channels).max(1)).max(4 * window.y.reach()).min(window.y.input)
}

/// Room for a band, a row before its channels are repeated, a row of sums, and a bias of zeros.
fn parts(window: &Window, channels: usize) -> [usize; 4] {
    let band = band_rows(window, channels).saturating_mul(window.x.input);
    [band, window.x.input, window.x.output, 1].map(|pixels| pixels.saturating_mul(channels))
}

pub(super) fn scratch(window: &Window, channels: usize) -> usize {
    parts(&window.upright(), channels).into_iter().fold(0, usize::saturating_add)
}

/// Fills `output` with whole rows, from row `first` of the batch on.
pub(super) fn rows(
    layer: &Layer,
    window: &Window,
    first: usize,
    input: &[u8],
    output: &mut [u8],
    mut scratch: &mut [f32],
) {
    let (isa, number, channels, y) = (layer.plan.isa, layer.plan.number, layer.plan.channels, window.y);
    let [band, narrow, sums, zeros] =
        parts(window, channels).map(|len| scratch.split_off_mut(..len).expect("the plan's scratch"));
    zeros.fill(0.0);
    let zero_point =
        if let Epilogue::Quantized(rescale) = layer.epilogue { rescale.input_zero_point } else { 0 };
    let quantized = Quantized::unscaled(number, zero_point);
    let (stored_row, wide_row) =
        (window.x.input * window.channels * number.width(), window.x.input * channels);
    let (most_rows, mut held) = (band_rows(window, channels), None);
    let size_of_row = sums.len() * number.width();
    let end = first + output.len() / size_of_row;

    for (row, to) in (first..).zip(output.chunks_exact_mut(size_of_row)) {
        let (image, start) = (row / y.output, row % y.output * y.stride);
        let last_start = ((end - image * y.output).min(y.output) - 1) * y.stride;
        let [top, bottom, last_bottom] = [start, start + y.reach(), last_start + y.reach()]
            .map(|at| at.saturating_sub(y.before).min(y.input));
        let band_top = match held {
            Some((of, band_top)) if of == image && bottom <= band_top + most_rows => band_top,
            _ => top,
        };
        let band_height = most_rows.min(last_bottom - band_top);
        if held.replace((image, band_top)) != Some((image, band_top)) {
            for offset in 0..band_height {
                let from = &input[(image * y.input + band_top + offset) * stored_row..][..stored_row];
                widen(isa, quantized, from, narrow, &mut band[offset * wide_row..][..wide_row]);
            }
        }

        // A window of this one row over the band.
        let before = (y.before + band_top).saturating_sub(start);
        let skipped = start.saturating_sub(y.before + band_top).min(band_height);
        let view = Window { y: Axis { input: band_height - skipped, output: 1, before, ..y }, ..*window };
        let sum = |bias, clamp, to: &mut [f32]| {
            let row = float::Row::new(&view, &band[skipped * wide_row..], 0, layer.weights, bias, clamp);
            row.run(isa, 0..window.x.output, to);
        };
        match layer.epilogue {
            Epilogue::Float(clamp, curve) => {
                sum(layer.bias, clamp, cast_slice_mut(to));
                float::apply_curve(isa, curve, channels, cast_slice_mut(to));
            }
            Epilogue::Quantized(rescale) => {
                sum(zeros, Clamp::NONE, sums);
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
    let (narrow, repeats) = (&mut narrow[..count], to.len() / count);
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
