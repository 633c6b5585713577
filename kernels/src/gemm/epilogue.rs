//! From a tile's sums to the output: scales, clamps, addends, curves and stores, all in registers.

#![allow(unsafe_code)]

use std::ops::Range;

use super::mac::{Flush, Ints, Lanes, Mac, Reals, Word};
use super::tile::Job;
use super::{Addend, Epilogue, Output};
use crate::math;
use crate::parts::Part;
use crate::post::{Clamp, Curve, Requantize};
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
    first: usize,
    width: usize,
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
        let (s, Target { epilogue, sums, .. }) = (m.simd(), job.target);
        let (first, width, zeros) = (columns.start, columns.len(), [s.splat(0.0); V]);
        let mut this =
            Self { first, width, start: [s.splat_int(0); V], scales: zeros, bias: zeros, sums: zeros };
        let bias = vectors::<_, _, V>(s, epilogue.bias, first);
        unrolled!(v < V, { this.start[v] = s.to_bits(bias[v]) });
        if M::WORD == Word::Float {
            return this;
        }
        this.scales = if let &[scale] = epilogue.scales {
            [s.splat(scale); V]
        } else {
            vectors(s, epilogue.scales, first)
        };
        unrolled!(v < V, {
            this.scales[v] =
                s.clamp(this.scales[v] * s.splat(epilogue.factor), -GREATEST_SCALE, GREATEST_SCALE);
        });
        let is_quad = matches!(M::WORD, Word::Quad { .. });
        let sums = if is_quad { vectors(s, sums, first) } else { zeros };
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
fn vectors<S: Simd, T: bytemuck::Pod, const V: usize>(s: S, values: &[T], start: usize) -> [S::F32; V] {
    let mut vectors = [s.splat(0.0); V];
    if let Some(values) = values.get(start..).filter(|values| values.len() > (V - 1) * S::LANES) {
        unrolled!(v < V, { vectors[v] = s.load(bytemuck::cast_slice(&values[v * S::LANES..])) });
    }
    vectors
}

/// The values from `start` on, or zeros. A masked load at an empty slice's address takes hundreds of cycles.
#[inline(always)]
fn from<T: bytemuck::Pod>(values: &[T], start: usize) -> &[f32] {
    if start < values.len() { bytemuck::cast_slice(&values[start..]) } else { &[0.0; MOST_LANES] }
}

/// A tile's first column, and how many it has.
type Span = (usize, usize);

/// A tile's part of the output.
struct Place<T> {
    start: *mut T,
    stride: usize,
    width: usize,
    /// A row may store a whole vector: the job's later rows overwrite the excess.
    may_overrun: bool,
}

impl<T> Place<T> {
    /// # Safety
    /// The tile's part must be its own, and the output aligned for `T`.
    #[inline(always)]
    unsafe fn new<S: simd::Arithmetic, const V: usize>(
        job: &Job,
        (first, width): Span,
        row: usize,
        rows: usize,
    ) -> Self {
        let Target { bytes, stride, .. } = job.target;
        let start = (job.target.row + row) * stride + first;
        let may_overrun = V == 1
            && !S::MASKED
            && stride == width
            && (row + rows - 1) * width + S::LANES <= job.block.offsets.len() * width
            && job.target.epilogue.addend.is_none();
        let len = (rows - 1) * stride + if may_overrun { S::LANES } else { width };
        let start = bytes.pointer(start * size_of::<T>(), len * size_of::<T>());
        Self { start: start.cast(), stride, width, may_overrun }
    }

    /// The elements of a row under `lanes` columns from `first`, which must be in the tile.
    #[inline(always)]
    unsafe fn at<'a>(&self, row: usize, first: usize, lanes: usize) -> &'a mut [T] {
        // SAFETY: `new` checked the tile's bounds, and the caller keeps within the tile.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(row * self.stride + first), lanes) }
    }
}

/// Changes each value of a tile.
macro_rules! each {
    ($values:ident[$r:ident][$v:ident] = $value:expr) => {
        unrolled!($r < R, {
            for $v in 0..V {
                $values[$r][$v] = $value;
            }
        })
    };
}

/// Stores each value of a tile of vectors `$S`. `$ragged` stores the last ones where they are not whole.
macro_rules! store {
    ($S:ty, $place:ident, $values:ident, $ragged:expr, |$value:ident, $to:ident| $store:expr) => {{
        let (lanes, mut last) = (<$S>::LANES, [$values[0][0]; R]);
        unrolled!(r < R, {
            for v in 0..V - 1 {
                let ($value, $to) = ($values[r][v], $place.at(r, v * lanes, lanes));
                $store;
            }
        });
        if <$S>::MASKED || $place.width == V * lanes || $place.may_overrun {
            let rest = if <$S>::MASKED { $place.width - (V - 1) * lanes } else { lanes };
            unrolled!(r < R, {
                let ($value, $to) = ($values[r][V - 1], $place.at(r, (V - 1) * lanes, rest));
                $store;
            });
        } else {
            unrolled!(r < R, { last[r] = $values[r][V - 1] });
            let start = $place.start.add((V - 1) * lanes);
            $ragged(
                &last,
                Place { start, stride: $place.stride, width: $place.width % lanes, may_overrun: false },
            );
        }
    }};
}

/// Stores part of a vector in each row. All tiles share this copy.
#[inline(never)]
unsafe fn store_ragged<S: simd::Arithmetic>(s: S, values: &[S::Vector], place: Place<S::Element>) {
    s.enter(
        #[inline(always)]
        || {
            for (row, &value) in values.iter().enumerate() {
                // SAFETY: the place has a row for each value.
                s.store(value, unsafe { place.at(row, 0, place.width) });
            }
        },
    );
}

/// The same for bytes or shorts.
#[inline(never)]
unsafe fn requantize_ragged<S: Simd, T: bytemuck::Pod>(
    s: S,
    values: &[S::F32],
    rule: Requantize,
    place: Place<T>,
) {
    s.enter(
        #[inline(always)]
        || {
            for (row, &value) in values.iter().enumerate() {
                // SAFETY: the place has a row for each value.
                let to = unsafe { place.at(row, 0, place.width) };
                match size_of::<T>() {
                    1 => s.store_bytes(rule.apply(s, value), bytemuck::cast_slice_mut(to)),
                    _ => s.store_i16(rule.apply(s, value), bytemuck::cast_slice_mut(to)),
                }
            }
        },
    );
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
    let (s, output) = (m.simd(), job.target.output);
    let (integers, quads) = (M::WORD != Word::Float, matches!(M::WORD, Word::Quad { .. }));
    if quads && let Some(corrections) = job.block.corrections.get(row..row + R) {
        each!(sums[r][v] = sums[r][v] + s.splat_int(corrections[r]));
    }
    let mut values = [[s.splat(0.0); V]; R];
    each!(values[r][v] = s.with_bits(sums[r][v]));
    if integers && !matches!(output, Output::Sums) {
        if M::FLUSH == Flush::Never {
            each!(values[r][v] = s.to_float(sums[r][v]));
        }
        if let Some(ranges) = job
            .block
            .ranges
            .get(row..row + R)
            .filter(|_| Part::GemmDynamic.is_built() && M::FLUSH != Flush::Wide)
        {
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
    let span = (columns.first, columns.width);
    // SAFETY: by the caller's promise, and `Product::run` checks the alignment.
    unsafe {
        match output {
            Output::Bytes(rule) if integers && M::FLUSH != Flush::Blocks => {
                store_bytes(m, values, rule, Place::new::<M::S, V>(job, span, row, R));
            }
            Output::Shorts(rule) if M::FLUSH == Flush::Wide => {
                let place = Place::<i16>::new::<M::S, V>(job, span, row, R);
                let ragged = |last: &[_], place| requantize_ragged(s, last, rule, place);
                store!(M::S, place, values, ragged, |value, to| s.store_i16(rule.apply(s, value), to));
            }
            _ if integers && !INTEGERS_TO_FLOATS => unreachable!("no plan has a part that was left out"),
            _ => finish_floats(s, values, job, span, row, !integers),
        }
    }
}

/// The end of [`finish`] for an output of `S`'s floats.
///
/// # Safety
/// As for that.
#[inline(always)]
pub(crate) unsafe fn finish_floats<S: simd::Arithmetic, const R: usize, const V: usize>(
    s: S,
    mut values: [[S::Vector; V]; R],
    job: &Job,
    span @ (first, _): Span,
    row: usize,
    may_curve: bool,
) {
    let Target { output, epilogue, .. } = job.target;
    // SAFETY: by the caller's promise.
    unsafe {
        let place = Place::new::<S, V>(job, span, row, R);
        if let Output::Floats(clamp) | Output::Halves(clamp) = output {
            apply_clamp(s, &mut values, clamp);
        }
        if let Some(addend) = &epilogue.addend {
            add(s, &mut values, addend, &place, (job.target.row + row, first));
        }
        if may_curve {
            apply_curve(s, &mut values, &epilogue.curve, first);
        }
        store!(S, place, values, |last: &[_], place| store_ragged(s, last, place), |value, to| s
            .store(value, to));
    }
}

#[inline(always)]
unsafe fn store_bytes<M: Mac, const R: usize, const V: usize>(
    m: M,
    steps: [[Reals<M>; V]; R],
    rule: Requantize,
    place: Place<u8>,
) {
    let (s, width) = (m.simd(), 2 * M::S::LANES);
    // SAFETY: every row and column is in the tile.
    unsafe {
        if V == 2 && place.width == width {
            unrolled!(pair < R.div_ceil(2), {
                let (top, bottom) = (2 * pair, (2 * pair + 1).min(R - 1));
                let steps = [[steps[top][0], steps[top][V - 1]], [steps[bottom][0], steps[bottom][V - 1]]];
                let spare = &mut [0; 2 * MOST_LANES];
                let second = if bottom == top { spare } else { place.at(bottom, 0, width) };
                s.store_byte_rows(steps, rule, [place.at(top, 0, width), second]);
            });
        } else {
            let ragged = |last: &[_], place| requantize_ragged(s, last, rule, place);
            store!(M::S, place, steps, ragged, |value, to| s.store_bytes(rule.apply(s, value), to));
        }
    }
}

#[inline(always)]
fn apply_clamp<S: simd::Arithmetic, const R: usize, const V: usize>(
    s: S,
    values: &mut [[S::Vector; V]; R],
    clamp: Clamp,
) {
    if clamp.low != f32::NEG_INFINITY {
        each!(values[r][v] = s.max(values[r][v], s.splat(clamp.low)));
    }
    if clamp.high != f32::INFINITY {
        each!(values[r][v] = s.min(values[r][v], s.splat(clamp.high)));
    }
}

#[inline(always)]
unsafe fn add<S: simd::Arithmetic, const R: usize, const V: usize>(
    s: S,
    values: &mut [[S::Vector; V]; R],
    addend: &Addend,
    place: &Place<S::Element>,
    (row, column): (usize, usize),
) {
    let lanes = S::LANES;
    let width = addend.width.saturating_sub(column).min(place.width);
    let (start, stride) = match addend.values {
        Some(all) => {
            let all: &[S::Element] = bytemuck::cast_slice(all);
            (all[row * addend.width..][..R * addend.width].as_ptr().wrapping_add(column), addend.width)
        }
        None => (place.start.cast_const(), place.stride),
    };
    unrolled!(v < V, {
        let start = start.wrapping_add(v * lanes);
        // SAFETY: each of the `R` rows has `width` values from its start.
        let at = |r: usize, count| unsafe { std::slice::from_raw_parts(start.add(r * stride), count) };
        match width.saturating_sub(v * lanes) {
            0 => {}
            count if count >= lanes => {
                unrolled!(r < R, { values[r][v] = values[r][v] + s.load(at(r, lanes)) });
            }
            count => {
                unrolled!(r < R, { values[r][v] = values[r][v] + s.load(at(r, count)) });
            }
        }
    });
    apply_clamp(s, values, addend.clamp);
}

#[inline(always)]
fn apply_curve<S: simd::Arithmetic, const R: usize, const V: usize>(
    s: S,
    values: &mut [[S::Vector; V]; R],
    curve: &Curve,
    column: usize,
) {
    match *curve {
        Curve::None => {}
        Curve::HardSwish => {
            each!(values[r][v] = math::hard_swish(s, values[r][v]));
        }
        Curve::Prelu(all) => {
            let mut slopes = [s.splat(0.0); V];
            for (v, slopes) in slopes.iter_mut().enumerate() {
                *slopes = s.load_f32(from(all, column + v * S::LANES));
            }
            each!(values[r][v] = s.prelu(values[r][v], slopes[v]));
        }
        Curve::Swish | Curve::Logistic => {
            let mut spilled = *values;
            gate(s, spilled.as_flattened_mut(), matches!(curve, Curve::Swish));
            *values = spilled;
        }
    }
}

/// Takes each value's logistic, or with `swish` multiplies by it. All tiles share this copy.
#[inline(never)]
fn gate<S: simd::Arithmetic>(s: S, values: &mut [S::Vector], swish: bool) {
    s.enter(
        #[inline(always)]
        || {
            for value in values {
                *value = if swish { s.swish(*value) } else { s.logistic(*value) };
            }
        },
    );
}
