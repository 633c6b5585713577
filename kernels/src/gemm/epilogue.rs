//! From a tile's sums to the output: scales, and then its [`Outlet`], all in registers.

#![allow(unsafe_code)]

use std::ops::Range;

use super::mac::{Flush, Ints, Mac, Reals, Word};
use super::outlet::{Outlet, each};
use super::tile::Job;
use super::{Epilogue, Output};
use crate::parts::Part;
use crate::simd::{self, MOST_LANES, Simd, prefetch_line, unrolled};
use crate::threads::Disjoint;

/// Keeps a scaled sum finite.
pub(crate) const GREATEST_SCALE: f32 = 1e18;

/// Integer tiles store floats, or the bare sums that Winograd takes.
const INTEGERS_TO_FLOATS: bool = Part::GemmDequantize.is_built() || super::winograd::INTEGERS;

/// Where a block's results go.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub bytes: &'a Disjoint<'a, u8>,
    /// The block's first row in the output, and the columns of a row.
    pub row: usize,
    pub stride: usize,
    pub output: Output,
    pub epilogue: &'a Epilogue<'a>,
    /// See [`Weights::sums`](super::Weights::sums).
    pub sums: &'a [u32],
}

/// What a tile knows about its columns.
pub(crate) struct Columns<M: Mac, const V: usize> {
    outlet: Outlet<M::S, V>,
    /// A copy, which no store can alias.
    output: Output,
    /// What the sums start from.
    pub start: [Ints<M>; V],
    pub scales: [Reals<M>; V],
    /// For rows with ranges, which are scaled before the bias is added.
    bias: [Reals<M>; V],
    sums: [Reals<M>; V],
}

/// Prefetches what [`Columns::load`] will read from this column on. Streaming weights have evicted it.
#[inline(always)]
pub(crate) fn prefetch_columns(Target { epilogue, sums, .. }: &Target, column: usize) {
    for values in [epilogue.bias, bytemuck::cast_slice(epilogue.scales), sums] {
        if let Some(value) = values.get(column) {
            prefetch_line(value);
            prefetch_line((&raw const *value).wrapping_add(MOST_LANES));
        }
    }
}

impl<M: Mac, const V: usize> Columns<M, V> {
    #[inline(always)]
    pub fn load(m: M, job: &Job, columns: Range<usize>) -> Self {
        let s = m.simd();
        let Target { epilogue, sums, .. } = job.target;
        let zeros = [s.splat(0.0); V];
        let outlet = Outlet::new(s, job, columns.clone(), M::WORD != Word::Float);
        let mut this = Self {
            outlet,
            output: job.target.output,
            start: [s.splat_int(0); V],
            scales: zeros,
            bias: zeros,
            sums: zeros,
        };
        let bias = vectors::<_, _, V>(s, epilogue.bias, &columns);
        unrolled!(v < V, { this.start[v] = s.to_bits(bias[v]) });
        if M::WORD == Word::Float {
            return this;
        }
        this.scales = if let &[scale] = epilogue.scales {
            [s.splat(scale); V]
        } else {
            vectors(s, epilogue.scales, &columns)
        };
        unrolled!(v < V, {
            this.scales[v] =
                s.clamp(this.scales[v] * s.splat(epilogue.factor), -GREATEST_SCALE, GREATEST_SCALE);
        });
        let is_quad = matches!(M::WORD, Word::Quad { .. });
        let sums = if is_quad { vectors(s, sums, &columns) } else { zeros };
        if Part::GemmDynamic.is_built() && !job.block.ranges.is_empty() {
            this.start = [s.splat_int(0); V];
            this.bias = bias;
            unrolled!(v < V, {
                this.sums[v] =
                    if M::FLUSH == Flush::Blocks { sums[v] } else { s.to_float(s.to_bits(sums[v])) };
            });
        } else if is_quad {
            unrolled!(v < V, {
                this.start[v] = this.start[v] - s.to_bits(sums[v]) * s.splat_int(job.block.zero)
            });
        }
        this
    }
}

/// A tile's columns of some values, or zeros. Only the last vector may be short.
#[inline(always)]
pub(crate) fn vectors<S: simd::Arithmetic, T: bytemuck::Pod, const V: usize>(
    s: S,
    values: &[T],
    columns: &Range<usize>,
) -> [S::Vector; V] {
    let mut vectors = [s.splat(0.0); V];
    // With masks, all of a tile's loads and stores then share one. Without, a whole vector is quickest.
    let end = if S::MASKED { columns.end } else { values.len() };
    if let Some(values) = values.get(columns.start..end).filter(|values| values.len() > (V - 1) * S::LANES) {
        unrolled!(v < V, { vectors[v] = s.load_f32(bytemuck::cast_slice(&values[v * S::LANES..])) });
    }
    vectors
}

/// # Safety
/// The job must own its rows of these columns, which take `V` vectors. It finishes them in order.
#[inline(always)]
pub(crate) unsafe fn finish<M: Mac, const R: usize, const V: usize>(
    m: M,
    mut sums: [[Ints<M>; V]; R],
    job: &Job,
    columns: &Columns<M, V>,
    row: usize,
) {
    let s = m.simd();
    let output = columns.output;
    let integers = M::WORD != Word::Float;
    let quads = matches!(M::WORD, Word::Quad { .. });
    if quads && !job.block.corrections.is_empty() {
        let corrections = &job.block.corrections[row..row + R];
        each!(sums[r][v] = sums[r][v] + s.splat_int(corrections[r]));
    }
    let mut values = [[s.splat(0.0); V]; R];
    each!(values[r][v] = s.with_bits(sums[r][v]));
    if integers && !matches!(output, Output::Sums) {
        if M::FLUSH == Flush::Never {
            each!(values[r][v] = s.to_float(sums[r][v]));
        }
        if Part::GemmDynamic.is_built() && M::FLUSH != Flush::Wide && !job.block.ranges.is_empty() {
            let ranges = &job.block.ranges[row..row + R];
            if quads {
                each!(values[r][v] = s.mul_add(s.splat(-ranges[r][1]), columns.sums[v], values[r][v]));
            }
            each!(
                values[r][v] =
                    s.mul_add(values[r][v] * columns.scales[v], s.splat(ranges[r][0]), columns.bias[v])
            );
        } else {
            each!(values[r][v] = values[r][v] * columns.scales[v]);
        }
    }
    // SAFETY: by the caller's promise, and `Product::run` checks the alignment.
    unsafe {
        match output {
            Output::Bytes(rule) if integers && M::FLUSH != Flush::Blocks => {
                columns.outlet.store_integers::<u8, R>(values, row, rule)
            }
            Output::Shorts(rule) if M::FLUSH == Flush::Wide => {
                columns.outlet.store_integers::<i16, R>(values, row, rule)
            }
            _ if integers && !INTEGERS_TO_FLOATS => unreachable!("no plan has a part that was left out"),
            _ => columns.outlet.store_floats(values, row, !integers),
        }
    }
}
