//! Rare ways to store weights, and their conversion to one that kernels read.

use half::f16;

use crate::ir::{view, view_mut};
use crate::ops::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Conversion {
    /// Values of 2 or 4 bits become bytes.
    Widen,
    /// Blocks that the 4-bit kernels do not take become floats.
    Dequantize,
    /// `uint8` in tiles of 4 by 16, with their top bits flipped, become rows of this depth.
    Unshuffle(usize),
    /// The taps of each filter go in the opposite order.
    ReverseTaps { taps: usize, channels: usize },
    /// `[depth][columns]`, with so many columns, becomes `[columns][depth]`.
    Transpose(usize),
}

impl Conversion {
    pub fn len(self, weights: &TensorInfo) -> usize {
        match self {
            Self::Dequantize => weights.elements().saturating_mul(4),
            Self::ReverseTaps { .. } | Self::Transpose(_) => weights.byte_len(),
            _ => weights.elements(),
        }
    }

    pub fn apply(self, weights: &TensorInfo, from: &[u8], to: &mut [u8]) {
        let bits = weights.dtype.bits();
        let value =
            |at: usize| (from[at / (8 / bits)] << (8 - bits - at % (8 / bits) * bits)) as i8 >> (8 - bits);
        match (self, &weights.blocks) {
            (Self::Dequantize, Some(blocks)) => {
                let scales = blocks.scales.constant.as_ref().map_or(&[][..], |constant| constant.bytes());
                let zero_points = blocks.zero_points.as_ref().and_then(TensorInfo::ints);
                for (block, to) in view_mut::<f32>(to).chunks_mut(blocks.size).enumerate() {
                    let scale = match blocks.scales.dtype {
                        DataType::F16 => view::<f16>(scales)[block].to_f32(),
                        _ => view::<f32>(scales)[block],
                    };
                    let zero =
                        zero_points.filter(|all| block < all.len()).map_or(0.0, |all| all.get(block) as f32);
                    for (at, to) in (block * blocks.size..).zip(to) {
                        *to = (f32::from(value(at)) - zero) * scale;
                    }
                }
            }
            (Self::ReverseTaps { taps, channels }, _) => {
                let tap = weights.dtype.bytes_for(channels);
                for (to, from) in to.chunks_exact_mut(taps * tap).zip(from.chunks_exact(taps * tap)) {
                    to.chunks_exact_mut(tap)
                        .zip(from.rchunks_exact(tap))
                        .for_each(|(to, from)| to.copy_from_slice(from));
                }
            }
            (Self::Transpose(columns), _) => {
                let width = weights.dtype.bytes_for(1);
                let depth = weights.elements() / columns;
                for (at, to) in to.chunks_exact_mut(width).enumerate() {
                    to.copy_from_slice(&from[(at % depth * columns + at / depth) * width..][..width]);
                }
            }
            (Self::Unshuffle(depth), _) => {
                for (at, to) in to.iter_mut().enumerate() {
                    let row = at / depth;
                    let column = at % depth;
                    *to = from[row / 4 * 4 * depth + column / 16 * 64 + row % 4 * 16 + column % 16] ^ 0x80;
                }
            }
            _ => to.iter_mut().enumerate().for_each(|(at, to)| *to = value(at) as u8),
        }
    }
}
