//! 3x3 or 5x5 taps: a window that slides along a row, one vector of channels at a time.
//!
//! Each input column is loaded once, with its rows side by side in the lanes as the CPU's dot product
//! wants them, and is added to the sums of all the windows that hold it.

#![allow(unsafe_code)]

use std::ops::Range;
use std::slice;

use super::{Filter, Kernel, MOST_TAPS_IN_WORD, Operands, Products, Word, weights, words};
use crate::Isa;
use crate::parts::Part;
use crate::simd::{Simd, opaque, opaque_pointer, unrolled};
use crate::window::{Axis, Phase, Window, overlapping};

const MOST_TAPS: usize = 5;

pub(super) type RowFn = fn(&Operands, &Row, Range<usize>, &mut [u8]);

/// What one row of output is made from.
pub(super) struct Row<'a> {
    /// The input row, or the padding, under each row of the filter.
    inputs: [&'a [u8]; MOST_TAPS],
    x: Axis,
}

pub(super) fn kernel<P: Products>(window: &Window) -> Option<Kernel> {
    fn of<P: Products, const TAPS: usize, const STRIDE: usize>() -> Kernel {
        Kernel { pack: pack::<P, TAPS>, walk: super::Walk::Sliding(row::<P, TAPS, STRIDE>) }
    }
    let Window { x, y, .. } = *window;
    Some(match (x.taps, x.stride) {
        _ if y.taps != x.taps || x.input == 0 || (x.stride > 1 && x.dilation > 1) => return None,
        (3, 1) if Part::Depthwise3x3.is_built() => of::<P, 3, 1>(),
        (3, 2) if Part::Depthwise3x3.is_built() => of::<P, 3, 2>(),
        (5, 1) if Part::Depthwise5x5.is_built() => of::<P, 5, 1>(),
        (5, 2) if Part::Depthwise5x5.is_built() => of::<P, 5, 2>(),
        _ => return None,
    })
}

/// Fills `output` with the pixels from `first` on.
pub(super) fn pixels(
    kernel: RowFn,
    operands: &Operands,
    window: &Window,
    first: usize,
    input: &[u8],
    output: &mut [u8],
) {
    let padding = operands.padding;
    let row_len = padding.len();
    let mut row = Row { inputs: [padding; MOST_TAPS], x: window.x };
    window.for_each_span(first, [window.channels; 2], input, output, |image, y, columns, to| {
        for (tap, input) in row.inputs[..window.y.taps].iter_mut().enumerate() {
            *input = window.y.source(y, tap).map_or(padding, |at| &image[at * row_len..][..row_len]);
        }
        kernel(operands, &row, columns, to);
    });
}

/// The rows that make up one word.
#[inline(always)]
fn rows_of<P: Products, T>(rows: &[T], word: usize) -> &[T] {
    &rows[word * P::ROWS..rows.len().min((word + 1) * P::ROWS)]
}

fn pack<P: Products, const TAPS: usize>(
    isa: Isa,
    filter: &Filter,
    bias: &[f32],
    zero_point: i32,
    to: &mut [i32],
) {
    P::enter(
        isa,
        #[inline(always)]
        |p| super::pack(p, [TAPS; 2], filter, bias, zero_point, to),
    );
}

fn row<P: Products, const TAPS: usize, const STRIDE: usize>(
    operands: &Operands,
    row: &Row,
    columns: Range<usize>,
    output: &mut [u8],
) {
    P::enter(
        operands.isa,
        #[inline(always)]
        |p| {
            let s = p.simd();
            let lanes = P::S::LANES;
            let channels = operands.scales.len();
            let row_len = operands.padding.len();
            let rule = operands.rule;
            assert!(
                row.inputs.iter().all(|input| input.len() == row_len)
                    && output.len() == columns.len() * channels
            );
            let padding = p.inputs(&[&operands.padding[..lanes]; MOST_TAPS_IN_WORD][..P::ROWS]);
            let inputs = std::array::from_fn(|tap| row.inputs[tap].as_ptr());

            let pitch = row.x.dilation * channels;
            let end = row_len - lanes + 1;
            // Below it, all the new columns of two windows are on the input.
            let inner_end = end.saturating_sub(pitch.saturating_mul(2 * STRIDE - 1));

            for phase in Phase::all(row.x, columns) {
                let blocks = operands.packed.chunks_exact((TAPS * words::<P>(TAPS) + 1) * lanes);
                for (channel, block) in overlapping(channels, lanes).zip(blocks) {
                    let bias = weights::<P>(s, block, TAPS * words::<P>(TAPS));
                    let scale = s.load(&operands.scales[channel..][..lanes]);
                    let at = phase.input.wrapping_mul(channels).wrapping_add(channel);
                    let mut held = [bias; _];
                    if TAPS == 3 {
                        for (word, held) in held[..TAPS * words::<P>(TAPS)].iter_mut().enumerate() {
                            *held = weights::<P>(s, block, word);
                        }
                    }
                    let mut walk = Walk::<P, TAPS, STRIDE> {
                        p,
                        inputs,
                        at,
                        pitch,
                        end,
                        padding,
                        block,
                        held,
                        sums: [bias; _],
                        finished: [scale; 2],
                    };
                    let mut to = output[phase.output * channels + channel..].as_mut_ptr();
                    let mut next = || {
                        // SAFETY: a phase's pixels are different ones of `output`, and `channel` starts a whole vector.
                        let bytes = unsafe { slice::from_raw_parts_mut(to, lanes) };
                        to = opaque_pointer(to.wrapping_add(phase.apart * channels)).cast_mut();
                        bytes
                    };

                    unrolled!(column < TAPS - STRIDE, { walk.take(column, false) });
                    for _ in 0..phase.count / 2 {
                        // The commonest case has a copy without tests.
                        if TAPS == 3 && walk.at < inner_end {
                            unrolled!(column < 2 * STRIDE, { walk.take(TAPS - STRIDE + column, true) });
                        } else {
                            unrolled!(column < 2 * STRIDE, { walk.take(TAPS - STRIDE + column, false) });
                        }
                        let [first, second] = walk.finished;
                        let [.., a, b, c, d] = walk.sums;
                        s.store_rounded(rule, [first * scale, second * scale], [next(), next()]);
                        walk.sums = [a, b, c, d, bias, bias];
                    }
                    if phase.count % 2 == 1 {
                        unrolled!(column < STRIDE, { walk.take(TAPS - STRIDE + column, false) });
                        s.store_bytes(rule.apply(s, walk.finished[0] * scale), next());
                    }
                }
            }
        },
    );
}

/// One vector of channels on its way along a row.
struct Walk<'a, P: Products, const TAPS: usize, const STRIDE: usize> {
    p: P,
    /// Each can be read for a vector at any offset below `end`.
    inputs: [*const u8; TAPS],
    /// The next column's offset. Before the row it wraps below zero.
    at: usize,
    pitch: usize,
    end: usize,
    padding: Word<P>,
    block: &'a [i32],
    /// The block of a 3x3 filter, which fits in registers.
    held: [Word<P>; 9],
    /// Of the unfinished windows.
    sums: [Word<P>; MOST_TAPS + 1],
    /// The first two sums, once they are whole.
    finished: [<P::S as Simd>::F32; 2],
}

impl<P: Products, const TAPS: usize, const STRIDE: usize> Walk<'_, P, TAPS, STRIDE> {
    /// Adds the next column, which is number `column` of the first unfinished window. It may be known
    /// to lie on the input.
    #[inline(always)]
    fn take(&mut self, column: usize, is_inside: bool) {
        let p = self.p;
        let lanes = P::S::LANES;
        let mut inputs = [self.padding; TAPS];
        if is_inside || self.at < self.end {
            let mut rows = [&[][..]; TAPS];
            for (bytes, row) in rows.iter_mut().zip(self.inputs) {
                // SAFETY: `at` is below `end`.
                *bytes = unsafe { slice::from_raw_parts(row.add(self.at), lanes) };
            }
            unrolled!(word < words::<P>(TAPS), { inputs[word] = p.inputs(rows_of::<P, _>(&rows, word)) });
        } else {
            // Hiding it keeps the copies of the padding out of the other branch.
            std::hint::cold_path();
            inputs = [std::hint::black_box(self.padding); TAPS];
        }
        self.at = opaque(self.at.wrapping_add(self.pitch));
        // The oldest window goes first, so that a new one can take its registers.
        unrolled!(age < TAPS, {
            let tap = TAPS - 1 - age;
            if let Some(start) = column.checked_sub(tap)
                && start % STRIDE == 0
            {
                self.add(start / STRIDE, tap, &inputs);
            }
        });
    }

    #[inline(always)]
    fn add(&mut self, window: usize, tap: usize, inputs: &[Word<P>; TAPS]) {
        for (word, &input) in inputs[..words::<P>(TAPS)].iter().enumerate() {
            let p = self.p;
            let index = tap * words::<P>(TAPS) + word;
            let weights =
                if TAPS == 3 { self.held[index] } else { weights::<P>(p.simd(), self.block, index) };
            self.sums[window] = p.dot(input, weights, self.sums[window]);
        }
        if tap == TAPS - 1 {
            self.finished[window] = self.p.simd().to_float(self.sums[window]);
        }
    }
}
