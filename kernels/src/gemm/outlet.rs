//! The end of a tile's epilogue: clamps, addends, curves and stores.

#![allow(unsafe_code)]

use std::ops::Range;

use super::epilogue::{Target, vectors};
use super::mac::Lanes;
use super::tile::Job;
use super::{Addend, Output};
use crate::math;
use crate::post::{Clamp, Curve, Requantize};
use crate::simd::{self, MOST_LANES, Simd, opaque, unrolled};

// What floats go through, in this order, as a set of bits.
const RAISE: usize = 1;
const LOWER: usize = 1 << 1;
const ADD: usize = 1 << 2;
const RAISE_SUM: usize = 1 << 3;
const LOWER_SUM: usize = 1 << 4;
const HARD_SWISH: usize = 1 << 5;
const PRELU: usize = 1 << 6;
const LOGISTIC: usize = 1 << 7;
const SWISH: usize = 1 << 8;

/// Where a job's results for `V` vectors of columns go. It is checked and decided once, for all the rows.
pub(crate) struct Outlet<S: simd::Arithmetic, const V: usize> {
    s: S,
    output: Place<u8>,
    /// The elements up to which a row may store a whole vector: the job's later rows overwrite the excess.
    room: usize,
    steps: usize,
    clamp: Clamp,
    /// It is only read.
    addend: Place<u8>,
    sum_clamp: Clamp,
    slopes: [S::Vector; V],
}

/// Some columns of rows. The stride and the width count elements of the output's type.
#[derive(Clone, Copy)]
struct Place<T> {
    start: *mut T,
    stride: usize,
    width: usize,
}

impl<T> Place<T> {
    #[inline(always)]
    fn at_row<U>(self, row: usize) -> Place<U> {
        Place {
            start: self.start.cast::<U>().wrapping_add(row * self.stride),
            stride: self.stride,
            width: self.width,
        }
    }

    /// # Safety
    /// The elements must be within the place.
    #[inline(always)]
    unsafe fn at<'a>(&self, row: usize, first: usize, len: usize) -> &'a mut [T] {
        // SAFETY: by the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(row * self.stride + first), len) }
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
pub(super) use each;

/// The steps that a clamp needs.
#[inline(always)]
fn bounds(clamp: Clamp, raise: usize, lower: usize) -> usize {
    usize::from(clamp.low != f32::NEG_INFINITY) * raise + usize::from(clamp.high != f32::INFINITY) * lower
}

/// The part of an addend that goes with a place in the output, and its steps. All tiles share this copy.
#[inline(never)]
fn locate(
    addend: &Addend,
    rows: Range<usize>,
    column: usize,
    size: usize,
    output: Place<u8>,
) -> (Place<u8>, usize) {
    let mut place = Place { width: addend.width.saturating_sub(column).min(output.width), ..output };
    if let Some(all) = addend.values {
        let pitch = addend.width * size;
        assert!(all.as_ptr().addr() & (size - 1) == 0);
        place.start =
            all[rows.start * pitch..rows.end * pitch].as_ptr().wrapping_add(column * size).cast_mut();
        place.stride = addend.width;
    }
    (place, ADD | bounds(addend.clamp, RAISE_SUM, LOWER_SUM))
}

impl<S: simd::Arithmetic, const V: usize> Outlet<S, V> {
    /// Integer sums take no curve, and may give other elements than `S` has.
    #[inline(always)]
    pub fn new(s: S, job: &Job, columns: Range<usize>, from_integers: bool) -> Self {
        let Target { bytes, row, stride, output, epilogue, .. } = job.target;
        let size = if from_integers { output.bytes() } else { size_of::<S::Element>() };
        let rows = job.block.offsets.len();
        let width = columns.len();
        let start =
            bytes.pointer((row * stride + columns.start) * size, ((rows - 1) * stride + width) * size);
        let place = Place { start, stride, width };
        let mut this = Self {
            s,
            output: place,
            room: if stride == width { rows * width } else { 0 },
            steps: 0,
            clamp: Clamp::NONE,
            addend: place,
            sum_clamp: Clamp::NONE,
            slopes: [s.splat(0.0); V],
        };
        if let Output::Floats(clamp) | Output::Halves(clamp) = output {
            this.clamp = clamp;
            this.steps = bounds(clamp, RAISE, LOWER);
        }
        if let Some(addend) = &epilogue.addend {
            this.sum_clamp = addend.clamp;
            this.room = 0;
            let steps;
            (this.addend, steps) =
                locate(addend, row..row + rows, columns.start, size_of::<S::Element>(), place);
            this.steps |= steps;
        }
        this.steps |= match epilogue.curve {
            _ if from_integers => 0,
            Curve::None => 0,
            Curve::HardSwish => HARD_SWISH,
            Curve::Logistic => LOGISTIC,
            Curve::Swish => SWISH,
            Curve::Prelu(slopes) => {
                this.slopes = vectors(s, slopes, &columns);
                PRELU
            }
        };
        // Or the compiler would keep each condition by itself, and run out of registers.
        if rows > 1 {
            this.steps = opaque(this.steps);
        }
        this
    }

    /// Finishes and stores the floats of the rows from `row` on.
    ///
    /// # Safety
    /// These must be rows of the job, which owns its columns of them and finishes them in order. The output must be
    /// aligned for its elements.
    #[inline(always)]
    pub unsafe fn store_floats<const R: usize>(
        &self,
        mut values: [[S::Vector; V]; R],
        row: usize,
        may_curve: bool,
    ) {
        let Self { s, steps, .. } = *self;
        self.clamp(&mut values, self.clamp, RAISE, LOWER);
        if steps & ADD != 0 {
            // SAFETY: `new` has checked that the addend has the job's rows.
            unsafe { add(s, &mut values, self.addend.at_row(row)) };
            self.clamp(&mut values, self.sum_clamp, RAISE_SUM, LOWER_SUM);
        }
        if may_curve && steps >= HARD_SWISH {
            if steps & HARD_SWISH != 0 {
                each!(values[r][v] = math::hard_swish(s, values[r][v]));
            } else if steps & PRELU != 0 {
                each!(values[r][v] = s.prelu(values[r][v], self.slopes[v]));
            } else {
                let mut spilled = values;
                gate(s, spilled.as_flattened_mut(), steps & SWISH != 0);
                values = spilled;
            }
        }
        // SAFETY: by the caller's promise.
        unsafe {
            self.store(
                values,
                row,
                #[inline(always)]
                |value, to| s.store(value, to),
                |last, place| store_ragged(s, last, place),
            );
        }
    }

    #[inline(always)]
    fn clamp<const R: usize>(
        &self,
        values: &mut [[S::Vector; V]; R],
        clamp: Clamp,
        raise: usize,
        lower: usize,
    ) {
        let s = self.s;
        if self.steps & raise != 0 {
            each!(values[r][v] = s.max(values[r][v], s.splat(clamp.low)));
        }
        if self.steps & lower != 0 {
            each!(values[r][v] = s.min(values[r][v], s.splat(clamp.high)));
        }
    }

    /// Stores each value with `store`, but for the last ones where they are not whole vectors. Those go to `ragged`.
    #[inline(always)]
    unsafe fn store<T, const R: usize>(
        &self,
        values: [[S::Vector; V]; R],
        row: usize,
        store: impl Fn(S::Vector, &mut [T]),
        ragged: impl FnOnce(&[S::Vector], Place<T>),
    ) {
        let place = self.output.at_row::<T>(row);
        let lanes = S::LANES;
        // SAFETY: every row and column is in the tile, or has room.
        unsafe {
            unrolled!(r < R, {
                for v in 0..V - 1 {
                    store(values[r][v], place.at(r, v * lanes, lanes));
                }
            });
            if S::MASKED
                || place.width == V * lanes
                || V == 1 && (row + R - 1) * place.width + lanes <= self.room
            {
                let rest = if S::MASKED { place.width - (V - 1) * lanes } else { lanes };
                unrolled!(r < R, { store(values[r][V - 1], place.at(r, (V - 1) * lanes, rest)) });
            } else {
                let mut last = [values[0][0]; R];
                unrolled!(r < R, { last[r] = values[r][V - 1] });
                ragged(
                    &last,
                    Place { start: place.start.add((V - 1) * lanes), width: place.width % lanes, ..place },
                );
            }
        }
    }
}

impl<S: Lanes, const V: usize> Outlet<S, V> {
    /// Stores steps as bytes or as `i16`s.
    ///
    /// # Safety
    /// As for [`Outlet::store_floats`].
    #[inline(always)]
    pub unsafe fn store_integers<T: bytemuck::Pod, const R: usize>(
        &self,
        steps: [[S::F32; V]; R],
        row: usize,
        rule: Requantize,
    ) {
        let s = self.s;
        let width = 2 * S::LANES;
        // SAFETY: every row and column is in the tile.
        unsafe {
            if size_of::<T>() == 1 && V == 2 && self.output.width == width {
                let place = self.output.at_row::<u8>(row);
                unrolled!(pair < R.div_ceil(2), {
                    let top = 2 * pair;
                    let bottom = (2 * pair + 1).min(R - 1);
                    let steps =
                        [[steps[top][0], steps[top][V - 1]], [steps[bottom][0], steps[bottom][V - 1]]];
                    let spare = &mut [0; 2 * MOST_LANES];
                    let second = if bottom == top { spare } else { place.at(bottom, 0, width) };
                    s.store_byte_rows(steps, rule, [place.at(top, 0, width), second]);
                });
            } else {
                self.store(
                    steps,
                    row,
                    #[inline(always)]
                    |value, to| requantize::<S, T>(s, rule, value, to),
                    |last, place| requantize_ragged(s, rule, last, place),
                );
            }
        }
    }
}

#[inline(always)]
fn requantize<S: Simd, T: bytemuck::Pod>(s: S, rule: Requantize, steps: S::F32, to: &mut [T]) {
    match size_of::<T>() {
        1 => s.store_bytes(rule.apply(s, steps), bytemuck::cast_slice_mut(to)),
        _ => s.store_i16(rule.apply(s, steps), bytemuck::cast_slice_mut(to)),
    }
}

/// Stores part of a vector in each row. All tiles share this copy.
#[inline(never)]
unsafe fn store_ragged<S: simd::Arithmetic>(s: S, values: &[S::Vector], place: Place<S::Element>) {
    s.enter(
        #[inline(always)]
        move || {
            for (row, &value) in values.iter().enumerate() {
                // SAFETY: the place has a row for each value.
                s.store(value, unsafe { place.at(row, 0, place.width) });
            }
        },
    );
}

/// The same for integers.
#[inline(never)]
unsafe fn requantize_ragged<S: Simd, T: bytemuck::Pod>(
    s: S,
    rule: Requantize,
    steps: &[S::F32],
    place: Place<T>,
) {
    s.enter(
        #[inline(always)]
        move || {
            for (row, &steps) in steps.iter().enumerate() {
                // SAFETY: the place has a row for each value.
                requantize(s, rule, steps, unsafe { place.at(row, 0, place.width) });
            }
        },
    );
}

/// # Safety
/// The addend must have `R` rows.
#[inline(always)]
unsafe fn add<S: simd::Arithmetic, const R: usize, const V: usize>(
    s: S,
    values: &mut [[S::Vector; V]; R],
    addend: Place<S::Element>,
) {
    let whole = addend.width / S::LANES;
    let rest = addend.width % S::LANES;
    // SAFETY: each row has `width` values from its start.
    let at = |r: usize, v: usize, count| unsafe {
        std::slice::from_raw_parts(addend.start.add(r * addend.stride + v * S::LANES), count)
    };
    unrolled!(v < V, {
        if v < whole {
            unrolled!(r < R, { values[r][v] = values[r][v] + s.load(at(r, v, S::LANES)) });
        }
    });
    if rest > 0 {
        // Loading part of a vector takes much code, so whichever it is, it is loaded here.
        let mut parts = [values[0][0]; R];
        unrolled!(r < R, { parts[r] = s.load(at(r, whole, rest)) });
        unrolled!(v < V, {
            if v == whole {
                unrolled!(r < R, { values[r][v] = values[r][v] + parts[r] });
            }
        });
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
