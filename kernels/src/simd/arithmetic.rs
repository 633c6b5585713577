//! The float operations of layers, which are written once for `f32` and `f16`.

use std::ops::{Add, Mul, Sub};

use bytemuck::Pod;

use crate::math;

/// Vectors of floats of one width. Every [`Simd`](super::Simd) is one for `f32`, and documents the methods.
///
/// Name it by its path in a file that also uses `Simd`, or their methods clash.
pub trait Arithmetic: Copy {
    type Element: Pod;
    type Vector: Copy + Add<Output = Self::Vector> + Sub<Output = Self::Vector> + Mul<Output = Self::Vector>;
    const LANES: usize;
    const MASKED: bool = false;

    fn enter<R>(self, body: impl FnOnce() -> R) -> R;
    fn splat(self, value: f32) -> Self::Vector;
    fn load(self, from: &[Self::Element]) -> Self::Vector;
    /// Rounds each to an element.
    fn load_f32(self, from: &[f32]) -> Self::Vector;
    fn store(self, value: Self::Vector, to: &mut [Self::Element]);
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    fn min(self, value: Self::Vector, bound: Self::Vector) -> Self::Vector;
    fn max(self, value: Self::Vector, bound: Self::Vector) -> Self::Vector;
    fn prelu(self, value: Self::Vector, slopes: Self::Vector) -> Self::Vector;
    fn logistic(self, value: Self::Vector) -> Self::Vector;

    #[inline(always)]
    fn swish(self, value: Self::Vector) -> Self::Vector {
        value * self.logistic(value)
    }

    #[inline(always)]
    fn clamp(self, value: Self::Vector, low: f32, high: f32) -> Self::Vector {
        self.min(self.max(value, self.splat(low)), self.splat(high))
    }
}

macro_rules! forwarded {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $result {
            super::Simd::$name(self, $($argument),*)
        }
    )*};
}

impl<S: super::Simd> Arithmetic for S {
    type Element = f32;
    type Vector = S::F32;
    const LANES: usize = <S as super::Simd>::LANES;
    const MASKED: bool = <S as super::Simd>::MASKED;

    forwarded! {
        splat(value: f32) -> S::F32;
        load(from: &[f32]) -> S::F32;
        store(value: S::F32, to: &mut [f32]) -> ();
        mul_add(a: S::F32, b: S::F32, c: S::F32) -> S::F32;
        min(value: S::F32, bound: S::F32) -> S::F32;
        max(value: S::F32, bound: S::F32) -> S::F32;
        prelu(value: S::F32, slopes: S::F32) -> S::F32;
    }

    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        super::Simd::enter(self, body)
    }

    #[inline(always)]
    fn load_f32(self, from: &[f32]) -> S::F32 {
        self.load(from)
    }

    #[inline(always)]
    fn logistic(self, value: S::F32) -> S::F32 {
        math::logistic(self, value)
    }

    #[inline(always)]
    fn swish(self, value: S::F32) -> S::F32 {
        math::swish(self, value)
    }
}
