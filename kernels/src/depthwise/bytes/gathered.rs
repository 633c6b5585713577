//! Any taps, stride and dilation: each output loads its taps, a word of them at a time.

#![allow(unsafe_code)]

use std::ops::Range;
use std::slice;

use super::{Filter, Kernel, MOST_TAPS_IN_WORD, Operands, Products, Walk, Word, weights, words};
use crate::Isa;
use crate::simd::{Simd, opaque, opaque_pointer, unrolled};
use crate::window::{Window, overlapping};

const MOST_TAPS: usize = 128;
/// With more words to an input pixel of an image, it pays to widen each input only once.
const MOST_WORDS: usize = 16;
/// About the bytes of an input row that one strip takes, which bounds the padding.
const STRIP_BYTES: usize = 8 << 10;
/// The pixels that share each load of weights.
const TILE: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Gathered {
    strip: fn(&Operands, &Strip, &mut [u8]),
    /// In a strip.
    most_pixels: usize,
    taps_in_word: usize,
}

/// Neighbouring outputs of a row that have the same taps on the input.
struct Strip<'a> {
    /// Whole words of taps. Each is where the first pixel has it, in the input or the padding, and can be read for all.
    taps: &'a [*const u8],
    /// A last tap that has a word to itself.
    odd: Option<*const u8>,
    /// The bytes from one pixel's taps to the next one's.
    step: usize,
    pixels: usize,
}

pub(super) fn kernel<P: Products>(window: &Window) -> Option<Kernel> {
    let Window { y, x, channels, .. } = *window;
    let shares_little = y.input == 1 || words::<P>(window.taps()) / x.stride / y.stride <= MOST_WORDS;
    let most_pixels = (STRIP_BYTES / channels.max(1) / x.stride).min(x.output).max(1);
    let walk = Walk::Gathered(Gathered { strip: strip::<P>, most_pixels, taps_in_word: P::ROWS });
    (window.taps() <= MOST_TAPS && shares_little).then_some(Kernel { pack: pack::<P>, walk })
}

impl Gathered {
    /// The bytes that one tap covers in the longest strip.
    pub fn padding_len(self, window: &Window) -> usize {
        ((self.most_pixels - 1) * window.x.stride + 1) * window.channels
    }

    /// Fills `output` with the pixels from `first` on.
    pub fn pixels(self, operands: &Operands, window: &Window, first: usize, input: &[u8], output: &mut [u8]) {
        let Window { y, x, channels, .. } = *window;
        let step = x.stride.wrapping_mul(channels);
        let pitch = x.dilation.wrapping_mul(channels);
        let count = window.taps();
        let has_odd = count % self.taps_in_word == 1;
        let in_words = if has_odd { count - 1 } else { count.next_multiple_of(self.taps_in_word) };
        let padding = operands.padding[..self.padding_len(window)].as_ptr();
        let mut table = [padding; MOST_TAPS];
        window.for_each_span(first, [channels; 2], input, output, |image, row, columns, mut to| {
            for (mut outputs, inside) in x.runs(columns) {
                while !outputs.is_empty() {
                    let pixels = outputs.len().min(self.most_pixels);
                    let len = (pixels - 1) * step + channels;
                    let start = inside.clone().next().and_then(|tap| x.source(outputs.start, tap));
                    for down in 0..y.taps {
                        let taps = &mut table[down * x.taps..][..x.taps];
                        let corner = y.source(row, down).zip(start);
                        if corner.is_none() || inside.len() < x.taps {
                            taps.fill(padding);
                        }
                        let Some((line, column)) = corner else { continue };
                        let bytes = &image[(line * x.input + column) * channels..]
                            [..(inside.len() - 1) * pitch + len];
                        for (index, tap) in taps[inside.clone()].iter_mut().enumerate() {
                            *tap = bytes.as_ptr().wrapping_add(index * pitch);
                        }
                    }
                    let strip = Strip {
                        taps: &table[..in_words],
                        odd: has_odd.then(|| table[in_words]),
                        step,
                        pixels,
                    };
                    (self.strip)(
                        operands,
                        &strip,
                        to.split_off_mut(..pixels * channels).expect("room for the strip"),
                    );
                    outputs.start += pixels;
                }
            }
        });
    }
}

fn pack<P: Products>(isa: Isa, filter: &Filter, bias: &[f32], zero_point: i32, to: &mut [i32]) {
    let taps = filter.weights.len() / bias.len();
    P::enter(
        isa,
        #[inline(always)]
        |p| super::pack(p, [taps, 1], filter, bias, zero_point, to),
    );
}

fn strip<P: Products>(operands: &Operands, strip: &Strip, output: &mut [u8]) {
    P::enter(
        operands.isa,
        #[inline(always)]
        |p| {
            let whole = strip.pixels - strip.pixels % TILE;
            tiles::<P, TILE>(p, *operands, strip, 0..whole, output);
            tiles::<P, 1>(p, *operands, strip, whole..strip.pixels, output);
        },
    );
}

/// Computes a multiple of `N` of the strip's pixels.
#[inline(always)]
fn tiles<P: Products, const N: usize>(
    p: P,
    operands: Operands,
    strip: &Strip,
    pixels: Range<usize>,
    output: &mut [u8],
) {
    if pixels.is_empty() {
        return;
    }
    let Operands { packed, scales, rule, .. } = operands;
    let Strip { taps, odd, step, .. } = *strip;
    let s = p.simd();
    let lanes = P::S::LANES;
    let channels = scales.len();
    let whole = taps.len() / P::ROWS;
    let words = whole + usize::from(odd.is_some());
    assert!(pixels.end <= strip.pixels && output.len() == strip.pixels * channels);
    for (index, channel) in overlapping(channels, lanes).enumerate() {
        let block = &packed[index * (words + 1) * lanes..][..(words + 1) * lanes];
        let bias = weights::<P>(s, block, words);
        let odd_weights = weights::<P>(s, block, whole);
        let scale = s.load(&scales[channel..][..lanes]);
        for pixel in (0..pixels.len() / N).map(|tile| pixels.start + tile * N) {
            let mut offsets = [opaque(pixel * step + channel); N];
            unrolled!(index < N - 1, { offsets[index + 1] = opaque(offsets[index].wrapping_add(step)) });
            let mut sums = [bias; N];
            // SAFETY: each tap can be read for the strip's pixels, and `channel` starts a whole vector.
            unsafe {
                for (word, weights) in taps.chunks_exact(P::ROWS).zip(block.chunks_exact(lanes)) {
                    add(p, word, offsets, s.load_i32(weights), &mut sums);
                }
                if let Some(tap) = odd {
                    add(p, &[tap], offsets, odd_weights, &mut sums);
                }
            }
            let mut to = output.as_mut_ptr().wrapping_add(pixel * channels + channel);
            let mut next = || {
                // SAFETY: the tile's pixels are different ones of `output`.
                let bytes = unsafe { slice::from_raw_parts_mut(to, lanes) };
                to = opaque_pointer(to.wrapping_add(channels)).cast_mut();
                bytes
            };
            unrolled!(pair < N / 2, {
                let steps = [s.to_float(sums[2 * pair]) * scale, s.to_float(sums[2 * pair + 1]) * scale];
                s.store_rounded(rule, steps, [next(), next()]);
            });
            if N == 1 {
                s.store_bytes(rule.apply(s, s.to_float(sums[0]) * scale), next());
            }
        }
    }
}

/// Adds one word of taps to each pixel's sums.
///
/// # Safety
/// Each tap must be readable for a vector at each offset.
#[inline(always)]
unsafe fn add<P: Products, const N: usize>(
    p: P,
    taps: &[*const u8],
    offsets: [usize; N],
    weights: Word<P>,
    sums: &mut [Word<P>; N],
) {
    unrolled!(index < N, {
        let mut rows = [&[][..]; MOST_TAPS_IN_WORD];
        for (bytes, tap) in rows.iter_mut().zip(taps) {
            // SAFETY: the caller's promise.
            *bytes = unsafe { slice::from_raw_parts(tap.add(offsets[index]), P::S::LANES) };
        }
        sums[index] = p.dot(p.inputs(&rows[..taps.len()]), weights, sums[index]);
    });
}
