//! Small windows, on the [direct walk](crate::window::direct). Maxima keep the elements' own width.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::{Kind, Pool};
use crate::parts::Part;
use crate::post::Clamp;
use crate::simd::{Arithmetic, Fp16, dispatch_short_vectors, dispatch_vectors};
use crate::window::Window;
use crate::window::direct::{Fold, runs};
use crate::{Isa, Number};

/// Up to so many loads of each input cost less than a second pass. For bytes and `f16`s, that pass is in `f32`s.
const MOST_FLOAT_LOADS: usize = 9;
const MOST_BYTE_LOADS: usize = 200;

/// Computes some columns of one row of output from an image.
pub(super) type SpanFn = fn(&Pool, Isa, &[u8], usize, Range<usize>, &mut [u8]);

pub(super) fn find(isa: Isa, pool: &Pool) -> Option<SpanFn> {
    let Window { y, x, channels, .. } = pool.window;
    let loads = y.taps.div_ceil(y.stride).saturating_mul(x.taps.div_ceil(x.stride));
    // A few huge windows would be as many long chains of dependent operations.
    let is_small = y.taps.saturating_mul(x.taps) <= 256 && isa.has_vectors();
    Some(match (pool.kind, pool.number, loads, channels) {
        _ if !is_small => return None,
        (Kind::Max, Number::F32, ..=MOST_FLOAT_LOADS, 8..) if Part::PoolF32.is_built() => floats::<true>,
        (Kind::Average, Number::F32, ..=MOST_FLOAT_LOADS, 8..) if Part::PoolF32.is_built() => floats::<false>,
        (Kind::Max, Number::F16, ..=MOST_BYTE_LOADS, 16..) if Fp16::<2>::new(isa).is_some() => halves,
        (Kind::Max, Number::I8, ..=MOST_BYTE_LOADS, 32..) if Part::PoolInt8.is_built() => bytes::<i8, 32>,
        (Kind::Max, Number::I8, ..=MOST_BYTE_LOADS, 16..) if Part::PoolInt8.is_built() => bytes::<i8, 16>,
        (Kind::Max, Number::I8, ..=MOST_BYTE_LOADS, 8..) if Part::PoolInt8.is_built() => bytes::<i8, 8>,
        (Kind::Max, Number::U8, ..=MOST_BYTE_LOADS, 32..) if Part::PoolUint8.is_built() => bytes::<u8, 32>,
        (Kind::Max, Number::U8, ..=MOST_BYTE_LOADS, 16..) if Part::PoolUint8.is_built() => bytes::<u8, 16>,
        (Kind::Max, Number::U8, ..=MOST_BYTE_LOADS, 8..) if Part::PoolUint8.is_built() => bytes::<u8, 8>,
        _ => return None,
    })
}

fn floats<const MAX: bool>(
    pool: &Pool,
    isa: Isa,
    image: &[u8],
    y: usize,
    columns: Range<usize>,
    to: &mut [u8],
) {
    let mut to = cast_slice_mut(to);
    dispatch_vectors!(isa.for_rows_of(pool.window.channels), |s| for run in runs(&pool.window, y, columns) {
        let fold = Floats::<_, MAX> { s, share: (run.taps() as f32).recip(), clamp: pool.clamp };
        run.fill(fold, cast_slice(image), &mut to);
    });
}

/// Only maxima: sums are safer in `f32`.
fn halves(pool: &Pool, isa: Isa, image: &[u8], y: usize, columns: Range<usize>, to: &mut [u8]) {
    let s = Fp16::<2>::new(isa).expect("the CPU that chose the kernel");
    let mut to = cast_slice_mut(to);
    s.enter(
        #[inline(always)]
        || {
            for run in runs(&pool.window, y, columns) {
                run.fill(Floats::<_, true> { s, share: 1.0, clamp: pool.clamp }, cast_slice(image), &mut to);
            }
        },
    );
}

fn bytes<T: Pod + Ord, const N: usize>(
    pool: &Pool,
    isa: Isa,
    image: &[u8],
    y: usize,
    columns: Range<usize>,
    to: &mut [u8],
) {
    let limits = if pool.number == Number::I8 { [-128.0, 127.0] } else { [0.0, 255.0] };
    let stored = |bound: f32| bytemuck::cast(bound.clamp(limits[0], limits[1]) as i32 as u8);
    let fold = Greatest::<T, N> { low: stored(pool.clamp.low), high: stored(pool.clamp.high) };
    let mut to = cast_slice_mut(to);
    dispatch_short_vectors!(isa, |s| for run in runs(&pool.window, y, columns) {
        run.fill(fold, cast_slice(image), &mut to);
    });
}

/// The greatest value, or else the mean.
#[derive(Clone, Copy)]
struct Floats<S, const MAX: bool> {
    s: S,
    /// Of one tap in the mean.
    share: f32,
    clamp: Clamp,
}

impl<S: Arithmetic, const MAX: bool> Fold for Floats<S, MAX> {
    type Element = S::Element;
    type Sum = S::Vector;
    const LANES: usize = S::LANES;
    const IS_UNIFORM: bool = true;

    #[inline(always)]
    fn start(self, _: usize) -> S::Vector {
        self.s.splat(if MAX { self.clamp.low } else { 0.0 })
    }

    #[inline(always)]
    fn add(self, sum: S::Vector, values: &[S::Element], _: usize) -> S::Vector {
        if MAX { self.s.max(self.s.load(values), sum) } else { sum + self.s.load(values) }
    }

    #[inline(always)]
    fn store(self, sum: S::Vector, _: usize, to: &mut [S::Element]) {
        let s = self.s;
        let value = if MAX {
            s.min(sum, s.splat(self.clamp.high))
        } else {
            self.clamp.apply(s, sum * s.splat(self.share))
        };
        s.store(value, to);
    }
}

/// On arrays of `N` bytes, which the compiler keeps in vectors.
#[derive(Clone, Copy)]
struct Greatest<T, const N: usize> {
    low: T,
    high: T,
}

impl<T: Copy + Ord, const N: usize> Fold for Greatest<T, N> {
    type Element = T;
    type Sum = [T; N];
    const LANES: usize = N;
    const IS_WIDE: bool = false;
    const IS_UNIFORM: bool = true;

    #[inline(always)]
    fn start(self, _: usize) -> [T; N] {
        [self.low; N]
    }

    #[inline(always)]
    fn add(self, mut best: [T; N], values: &[T], _: usize) -> [T; N] {
        best.iter_mut().zip(values).for_each(|(best, &value)| *best = value.max(*best));
        best
    }

    #[inline(always)]
    fn store(self, best: [T; N], _: usize, to: &mut [T]) {
        to.iter_mut().zip(best).for_each(|(to, best)| *to = best.min(self.high));
    }
}
