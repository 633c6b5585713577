//! Float averages of 3x3 windows at stride 1, on the [sliding walk](crate::window::sliding).

use super::{Kind, Pool};
use crate::parts::Part;
use crate::post::Clamp;
use crate::simd::{Simd, dispatch_vectors};
use crate::window::sliding::{self, Fold, Rows, TAPS};
use crate::{Isa, Number};

/// The share of each tap, by how many lie on the input.
const SHARES: [f32; TAPS * TAPS + 1] = {
    let mut shares = [0.0; TAPS * TAPS + 1];
    let mut taps = 1;
    while taps < shares.len() {
        shares[taps] = (taps as f32).recip();
        taps += 1;
    }
    shares
};

#[inline]
pub(super) fn suits(isa: Isa, pool: &Pool) -> bool {
    let Pool { kind, number, window, .. } = pool;
    let is_average = (*kind, *number, window.x.stride) == (Kind::Average, Number::F32, 1);
    Part::PoolF32.is_built() && is_average && sliding::suits(isa, window)
}

/// Fills `output` with the pixels from `first` on.
pub(super) fn averages(pool: &Pool, isa: Isa, first: usize, input: &[f32], output: &mut [f32]) {
    let fill = |rows: &Rows, to: &mut [f32]| {
        dispatch_vectors!(isa, |s| {
            let fold = Average { s, clamp: pool.clamp };
            rows.fill::<_, _, 1>(s, to, |_| fold)
        });
    };
    sliding::for_each_pair(&pool.window, first, input, output, &fill, &|_| {});
}

#[derive(Clone, Copy)]
struct Average<S> {
    s: S,
    clamp: Clamp,
}

impl<S: Simd> Fold<S> for Average<S> {
    #[inline(always)]
    fn start(self) -> S::F32 {
        self.s.splat(0.0)
    }

    #[inline(always)]
    fn add(self, sum: S::F32, value: S::F32, _: usize) -> S::F32 {
        sum + value
    }

    #[inline(always)]
    fn finish(self, sum: S::F32, taps: usize) -> S::F32 {
        self.clamp.apply(self.s, sum * self.s.splat(SHARES[taps]))
    }
}
