//! A filter as the file stores it, and its conversion to floats.

use crate::reduce::lanes::update;
use crate::simd::Simd;
use crate::{Isa, Number, Quantized, dispatch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weights {
    F32,
    I8,
    U8 { zero_point: u8 },
    I4,
}

#[derive(Clone, Copy)]
pub struct Filter<'a> {
    pub kind: Weights,
    /// As `[y, x, output channels]`.
    pub weights: &'a [u8],
    /// Of integer weights: one, or one for each channel.
    pub scales: &'a [f32],
    pub bias: Option<(Number, &'a [u8])>,
}

/// The greatest 32-bit bias that leaves room for an 8-bit layer's products.
const MOST_BIAS: f32 = (255 << 23) as f32;

impl<'a> Filter<'a> {
    /// Every method takes the bias rounded to a float, so that they all give the same bits.
    pub(super) fn bias_as_floats(&self, isa: Isa, to: &mut [f32]) {
        let Some((number, bias)) = self.bias else { return to.fill(0.0) };
        Quantized::plain(number).decode(isa, bias, to);
        if number == Number::I32 {
            scale_and_limit(isa, 1.0, MOST_BIAS, to);
        }
    }

    /// The products stay finite, so that a sum of zero never becomes NaN.
    pub(super) fn scales_times(&self, isa: Isa, ratio: f32, to: &mut [f32]) {
        match *self.scales {
            [scale] => to.fill(scale),
            _ => to.copy_from_slice(self.scales),
        }
        scale_and_limit(isa, ratio.min(f32::MAX), f32::MAX, to);
    }

    /// Unpacks 4-bit weights into `room`.
    pub(super) fn as_bytes(self, room: &'a mut [u8]) -> Self {
        if self.kind != Weights::I4 {
            return self;
        }
        for (index, weight) in room.iter_mut().enumerate() {
            *weight = ((self.weights[index / 2] << (4 - index % 2 * 4)) as i8 >> 4) as u8;
        }
        Self { kind: Weights::I8, weights: room, ..self }
    }

    pub(super) fn zero_point(&self) -> u8 {
        if let Weights::U8 { zero_point } = self.kind { zero_point } else { 0 }
    }

    /// Byte weights less their zero point.
    pub(super) fn weights_as_shorts(&self, to: &mut [i16]) {
        let flip = if self.kind == Weights::I8 { 0x80 } else { 0 };
        let zero = i16::from(self.zero_point() ^ flip);
        to.iter_mut().zip(self.weights).for_each(|(to, weight)| *to = i16::from(weight ^ flip) - zero);
    }

    /// Byte weights less their zero point, times `scales` if there are any.
    pub(super) fn weights_as_floats(&self, isa: Isa, scales: Option<&[f32]>, to: &mut [f32]) {
        let number = if self.kind == Weights::I8 { Number::I8 } else { Number::U8 };
        Quantized { number, scale: 1.0, zero_point: self.zero_point().into() }.decode(isa, self.weights, to);
        let Some(scales) = scales else { return };
        for tap in to.chunks_exact_mut(scales.len()) {
            tap.iter_mut().zip(scales).for_each(|(weight, scale)| *weight *= scale);
        }
    }
}

fn scale_and_limit(isa: Isa, factor: f32, limit: f32, values: &mut [f32]) {
    dispatch!(isa, |s| update(
        s,
        values,
        #[inline(always)]
        |_, x| s.clamp(x * s.splat(factor), -limit, limit)
    ));
}
