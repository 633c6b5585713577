//! What row kernels do with vectors, beyond [`Simd`].

use crate::simd::{self, MOST_LANES, Simd};

/// Calls a function with a last argument that is a closure, which inlines and so keeps the instruction set.
macro_rules! inlined {
    ($function:ident($($argument:expr),*), |$($parameter:pat_param),*| $body:expr) => {
        $function($($argument,)* #[inline(always)] |$($parameter),*| $body)
    };
}

pub(crate) use inlined;

/// An element that loads into the lanes of either kind of vector.
pub trait Lane: bytemuck::Pod {
    /// For floats, the bits of an `f32`.
    fn ints<S: Simd>(s: S, from: &[Self]) -> S::I32;

    #[inline(always)]
    fn floats<S: Simd>(s: S, from: &[Self]) -> S::F32 {
        s.to_float(Self::ints(s, from))
    }
}

macro_rules! integer_lanes {
    ($($type:ty: $load:ident),*) => {$(
        impl Lane for $type {
            #[inline(always)]
            fn ints<S: Simd>(s: S, from: &[Self]) -> S::I32 {
                s.$load(from)
            }
        }
    )*};
}

integer_lanes!(i8: load_i8, u8: load_u8, i16: load_i16, i32: load_i32);

impl Lane for f32 {
    #[inline(always)]
    fn ints<S: Simd>(s: S, from: &[Self]) -> S::I32 {
        s.to_bits(s.load(from))
    }

    #[inline(always)]
    fn floats<S: Simd>(s: S, from: &[Self]) -> S::F32 {
        s.load(from)
    }
}

impl Lane for half::f16 {
    #[inline(always)]
    fn ints<S: Simd>(s: S, from: &[Self]) -> S::I32 {
        s.to_bits(s.load_f16(from))
    }

    #[inline(always)]
    fn floats<S: Simd>(s: S, from: &[Self]) -> S::F32 {
        s.load_f16(from)
    }
}

/// Each lane's number.
#[inline(always)]
pub fn iota<S: Simd>(s: S) -> S::F32 {
    s.load(&[0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.])
}

/// The first `count` lanes of `value`, then `padding`.
#[inline(always)]
pub fn padded<S: Simd>(s: S, value: S::F32, count: usize, padding: f32) -> S::F32 {
    s.select(s.less(iota(s), s.splat(count as i32 as f32)), value, s.splat(padding))
}

/// Combines the first `count` values, a power of two, by halves.
#[inline(always)]
pub fn by_halves<T: Copy>(mut lanes: [T; MOST_LANES], count: usize, combine: impl Fn(T, T) -> T) -> T {
    for half in [8, 4, 2, 1] {
        if half < count {
            for lane in 0..half {
                lanes[lane] = combine(lanes[lane], lanes[lane + half]);
            }
        }
    }
    lanes[0]
}

/// The greatest lane. With a NaN among them it may be any lane.
#[inline(always)]
pub fn greatest<S: Simd>(s: S, value: S::F32) -> f32 {
    let mut lanes = [0.0; MOST_LANES];
    s.store(value, &mut lanes);
    by_halves(lanes, S::LANES, |a, b| if a > b { a } else { b })
}

/// Replaces each vector of `values` by `change(its place, it)`.
#[inline(always)]
pub fn update<S: simd::Arithmetic>(
    s: S,
    values: &mut [S::Element],
    mut change: impl FnMut(usize, S::Vector) -> S::Vector,
) {
    let (whole, tail) = values.split_at_mut(values.len() - values.len() % S::LANES);
    for (index, vector) in whole.chunks_exact_mut(S::LANES).enumerate() {
        s.store(change(index * S::LANES, s.load(vector)), vector);
    }
    if !tail.is_empty() {
        s.store(change(whole.len(), s.load(tail)), tail);
    }
}

/// Calls `task` on matching pieces of one vector each.
#[inline(always)]
pub fn in_pieces<S: Simd, T, U>(_: S, from: &[T], to: &mut [U], task: impl Fn(&[T], &mut [U])) {
    let mut from = from.chunks_exact(S::LANES);
    let mut to = to.chunks_exact_mut(S::LANES);
    for (from, to) in from.by_ref().zip(to.by_ref()) {
        task(from, to);
    }
    if !from.remainder().is_empty() {
        task(from.remainder(), to.into_remainder());
    }
}
