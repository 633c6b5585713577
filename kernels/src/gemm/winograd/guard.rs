//! Finds the float tiles that Winograd would compute badly, which then take the plain product.
//!
//! F(4x4) mixes all 36 pixels of a tile into each output, and they cancel only up to rounding. So a tile
//! passes only if each of its windows holds a value near the tile's largest. F(2x2) keeps to each window.
//! Both would turn an infinity into NaN, and overflow before the plain product does.

use bytemuck::cast_slice;

use crate::Isa;
use crate::simd::{Simd, dispatch_vectors};

/// How far a tile's largest magnitude may exceed a window's. An output's error is about 1e-6 of the former.
const GREATEST_RATIO: f32 = 32.0;
/// Leaves room for the transforms' growth, and for the weights.
const GREATEST_MAGNITUDE: f32 = 1e24;

/// The largest magnitude of each pixel of a block's padded input, as bits. NaN is the largest of all.
pub(crate) struct Magnitudes<'a> {
    bits: &'a [u32],
    width: usize,
}

impl<'a> Magnitudes<'a> {
    /// Fills `bits`, in lines of `width`, from lines of pixels that are `line` bytes apart.
    pub fn new(
        isa: Isa,
        pixels: &[u8],
        line: usize,
        channels: usize,
        width: usize,
        bits: &'a mut [u32],
    ) -> Self {
        for (y, bits) in bits.chunks_exact_mut(width).enumerate() {
            let pixels = cast_slice(&pixels[y * line..][..4 * width * channels]);
            dispatch_vectors!(isa, |s| {
                for (bits, pixel) in bits.iter_mut().zip(pixels.chunks_exact(channels)) {
                    *bits = largest_magnitude(s, pixel);
                }
            });
        }
        Self { bits, width }
    }

    /// Whether the tile of `side` outputs at `[y, x]` is safe. Only `outputs` down and across are used.
    pub fn admit(&self, [y, x]: [usize; 2], side: usize, outputs: [usize; 2]) -> bool {
        if side == 2 {
            return self.largest::<4>(y, x) <= GREATEST_MAGNITUDE;
        }
        let largest = self.largest::<6>(y, x);
        let is_near = |magnitude: f32| magnitude * GREATEST_RATIO >= largest;
        // Every window holds one of the four middle pixels, which nearly always settle it.
        let middle = (2..4).all(|down| (2..4).all(|across| is_near(self.largest::<1>(y + down, x + across))));
        let windows =
            || (y..y + outputs[0]).all(|y| (x..x + outputs[1]).all(|x| is_near(self.largest::<3>(y, x))));
        largest <= GREATEST_MAGNITUDE && (middle || windows())
    }

    /// The largest in the square whose corner is at `y` and `x`.
    #[inline(always)]
    fn largest<const SIDE: usize>(&self, y: usize, x: usize) -> f32 {
        let mut most = 0;
        for line in y..y + SIDE {
            most = self.bits[line * self.width + x..][..SIDE].iter().copied().fold(most, u32::max);
        }
        f32::from_bits(most)
    }
}

/// `values` fill at least one vector.
#[inline(always)]
fn largest_magnitude<S: Simd>(s: S, values: &[i32]) -> u32 {
    let no_sign = s.splat_int(i32::MAX);
    let mut most = s.load_i32(&values[values.len() - S::LANES..]) & no_sign;
    for vector in values[..values.len() - 1].chunks_exact(S::LANES) {
        most = s.max_int(most, s.load_i32(vector) & no_sign);
    }
    s.greatest_int(most) as u32
}
