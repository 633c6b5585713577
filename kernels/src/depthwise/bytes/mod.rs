//! 8-bit layers on the CPU's integer dot products, which take several taps of a channel at once.
//!
//! Padding reads as the input's zero point, whose products are taken out of the bias.

mod gathered;
mod sliding;

use super::{Filter, Layer, Rescale};
use crate::arch::byte_depthwise;
use crate::parts::Part;
use crate::post::Requantize;
use crate::simd::{MOST_LANES, Simd, unrolled};
use crate::window::{Window, overlapping};
use crate::{Isa, Number};

/// The most taps in a [`Word`] on any CPU.
const MOST_TAPS_IN_WORD: usize = 4;

/// A way to multiply bytes. A word holds `ROWS` values for each channel. A value proves its instructions.
pub(crate) trait Products: Copy {
    type S: Simd;
    const ROWS: usize;
    /// The part of the build that it belongs to.
    const PART: Part;

    /// Calls `body` in a function that may use the instructions. Panics if `isa` lacks them.
    fn enter(isa: Isa, body: impl FnOnce(Self));
    fn simd(self) -> Self::S;
    /// Joins a vector of bytes from each of `rows`. Where there are under `ROWS`, the rest is arbitrary.
    fn inputs(self, rows: &[&[u8]]) -> Word<Self>;
    /// As [`Products::inputs`] for exactly `ROWS` rows, less the zero point.
    fn weights(self, rows: &[&[u8]], zero_point: u8) -> Word<Self>;
    fn dot(self, inputs: Word<Self>, weights: Word<Self>, sum: Word<Self>) -> Word<Self>;
}

pub(crate) type Word<P> = <<P as Products>::S as Simd>::I32;

#[derive(Clone, Copy)]
pub(crate) struct Kernel {
    /// Takes the bias and the input's zero point.
    pub(super) pack: fn(Isa, &Filter, &[f32], i32, &mut [i32]),
    walk: Walk,
}

#[derive(Clone, Copy)]
enum Walk {
    Sliding(sliding::RowFn),
    Gathered(gathered::Gathered),
}

impl Kernel {
    pub(super) fn find(isa: Isa, number: Number, window: &Window) -> Option<Self> {
        if !matches!(number, Number::I8 | Number::U8) {
            return None;
        }
        match (window.y.taps, window.x.taps) {
            (3, 3) => _ = Part::Depthwise3x3.prefer(),
            (5, 5) => _ = Part::Depthwise5x5.prefer(),
            _ => {}
        }
        byte_depthwise(isa, number == Number::I8, &window.upright())
            .filter(|_| window.channels >= isa.lanes())
    }

    /// The kernel for this window, from an architecture's products.
    pub fn with<P: Products>(window: &Window) -> Option<Self> {
        if !P::PART.is_built() {
            return None;
        }
        sliding::kernel::<P>(window).or_else(|| gathered::kernel::<P>(window))
    }

    pub(super) fn name(self) -> &'static str {
        match self.walk {
            Walk::Sliding(_) => "sliding window",
            Walk::Gathered(_) => "gathered taps",
        }
    }

    /// The bytes of padding that it reads.
    pub(super) fn scratch(self, window: &Window) -> usize {
        match self.walk {
            Walk::Sliding(_) => window.x.input.saturating_mul(window.channels),
            Walk::Gathered(walk) => walk.padding_len(&window.upright()),
        }
    }

    /// Fills `output` with the pixels from `first` on.
    pub(super) fn pixels(
        self,
        (layer, rescale): (&Layer, Rescale),
        window: &Window,
        first: usize,
        input: &[u8],
        output: &mut [u8],
        scratch: &mut [u8],
    ) {
        let padding = &mut scratch[..self.scratch(window)];
        padding.fill(rescale.input_zero_point as u8);
        let operands = Operands {
            isa: layer.plan.isa,
            padding,
            packed: bytemuck::cast_slice(layer.weights),
            scales: layer.scales,
            rule: rescale.rule,
        };
        match self.walk {
            Walk::Sliding(row) => sliding::pixels(row, &operands, window, first, input, output),
            Walk::Gathered(walk) => walk.pixels(&operands, window, first, input, output),
        }
    }
}

/// What a kernel reads besides the input.
#[derive(Clone, Copy)]
struct Operands<'a> {
    isa: Isa,
    padding: &'a [u8],
    /// A block for each vector of channels: see [`pack`].
    packed: &'a [i32],
    scales: &'a [f32],
    rule: Requantize,
}

/// The words that hold so many taps.
const fn words<P: Products>(taps: usize) -> usize {
    taps.div_ceil(P::ROWS)
}

#[inline(always)]
fn weights<P: Products>(s: P::S, block: &[i32], word: usize) -> Word<P> {
    s.load_i32(&block[word * P::S::LANES..][..P::S::LANES])
}

/// For each vector of channels, writes the words of each column of a filter of `[rows, columns]`, then the bias.
#[inline(always)]
fn pack<P: Products>(
    p: P,
    [rows, columns]: [usize; 2],
    filter: &Filter,
    bias: &[f32],
    zero_point: i32,
    to: &mut [i32],
) {
    let s = p.simd();
    let lanes = P::S::LANES;
    let channels = bias.len();
    let padding = p.inputs(&[&[zero_point as u8; MOST_LANES][..]; MOST_TAPS_IN_WORD][..P::ROWS]);
    let nothing = [filter.zero_point(); MOST_LANES];
    let words = words::<P>(rows);
    for (channel, block) in
        overlapping(channels, lanes).zip(to.chunks_exact_mut((columns * words + 1) * lanes))
    {
        let mut excess = s.splat_int(0);
        for column in 0..columns {
            for word in 0..words {
                let mut taps = [&nothing[..lanes]; MOST_TAPS_IN_WORD];
                unrolled!(index < P::ROWS, {
                    let row = word * P::ROWS + index;
                    if row < rows {
                        taps[index] =
                            &filter.weights[(row * columns + column) * channels + channel..][..lanes];
                    }
                });
                let weights = p.weights(&taps[..P::ROWS], filter.zero_point());
                excess = p.dot(padding, weights, excess);
                s.store_i32(weights, &mut block[(column * words + word) * lanes..][..lanes]);
            }
        }
        // Only the vector levels come here, and they convert any `i32`.
        let bias = s.round_to_int(s.load(&bias[channel..][..lanes]));
        s.store_i32(bias - excess, &mut block[columns * words * lanes..]);
    }
}
