//! For an architecture without `f16` arithmetic. No value has this type, so the kernels that take one vanish.

use std::convert::Infallible;

use half::f16;

use crate::Isa;
use crate::simd::Arithmetic;

#[derive(Clone, Copy)]
pub(crate) struct Fp16<const REGISTERS: usize>(Infallible);

impl<const REGISTERS: usize> Fp16<REGISTERS> {
    #[inline(always)]
    pub fn new(_: Isa) -> Option<Self> {
        None
    }
}

macro_rules! never {
    ($($name:ident($($type:ty),*) -> $result:ty;)*) => {$(
        fn $name(self, $(_: $type),*) -> $result {
            match self.0 {}
        }
    )*};
}

impl<const REGISTERS: usize> Arithmetic for Fp16<REGISTERS> {
    type Element = f16;
    type Vector = f32;
    const LANES: usize = 1;

    fn enter<R>(self, _: impl FnOnce() -> R) -> R {
        match self.0 {}
    }

    never! {
        splat(f32) -> f32;
        load(&[f16]) -> f32;
        load_f32(&[f32]) -> f32;
        store(f32, &mut [f16]) -> ();
        mul_add(f32, f32, f32) -> f32;
        min(f32, f32) -> f32;
        max(f32, f32) -> f32;
        prelu(f32, f32) -> f32;
        logistic(f32) -> f32;
    }
}
