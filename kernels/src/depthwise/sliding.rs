//! Float layers of 3x3 taps, on the [sliding walk](crate::window::sliding).

use super::{Layer, float};
use crate::post::{Clamp, Curve};
use crate::simd::{Simd, dispatch_vectors, prefetch_line, unrolled};
use crate::window::Window;
use crate::window::sliding::{Fold, Rows, TAPS, for_each_pair};

/// Fills `output` with the pixels from `first` on.
pub(super) fn pixels(
    layer: &Layer,
    (clamp, curve): (Clamp, Curve),
    window: &Window,
    first: usize,
    input: &[f32],
    output: &mut [f32],
) {
    let fill = if window.x.stride == 1 { fill::<1> } else { fill::<2> };
    for_each_pair(window, first, input, output, &|rows, to| fill(layer, clamp, rows, to), &|pixels| {
        float::apply_curve(layer.plan.isa, curve, window.channels, pixels);
    });
}

fn fill<const STRIDE: usize>(layer: &Layer, clamp: Clamp, rows: &Rows, output: &mut [f32]) {
    dispatch_vectors!(layer.plan.isa, |s| {
        let Layer { weights, bias, .. } = *layer;
        let clamp = Clamp { ..clamp };
        rows.fill::<_, _, STRIDE>(
            s,
            output,
            #[inline(always)]
            |channel| Taps::load(s, weights, bias, clamp, channel),
        )
    });
}

/// The filter of one vector of channels.
#[derive(Clone, Copy)]
struct Taps<S: Simd> {
    s: S,
    weights: [S::F32; TAPS * TAPS],
    bias: S::F32,
    clamp: Clamp,
}

impl<S: Simd> Taps<S> {
    #[inline(always)]
    fn load(s: S, mut filter: &[f32], bias: &[f32], clamp: Clamp, channel: usize) -> Self {
        let channels = bias.len();
        let bias = s.load(&bias[channel..][..S::LANES]);
        let mut weights = [bias; TAPS * TAPS];
        unrolled!(many tap < TAPS * TAPS, {
            let row = filter.split_off(..channels).expect("a whole filter");
            weights[tap] = s.load(&row[channel..][..S::LANES]);
            // A walk cannot start without its weights, so fetch the end of the next one's.
            prefetch_line(row.as_ptr().wrapping_add(channel + 2 * S::LANES - 1));
        });
        Self { s, weights, bias, clamp }
    }
}

impl<S: Simd> Fold<S> for Taps<S> {
    #[inline(always)]
    fn start(self) -> S::F32 {
        self.bias
    }

    #[inline(always)]
    fn add(self, sum: S::F32, value: S::F32, tap: usize) -> S::F32 {
        self.s.mul_add(value, self.weights[tap], sum)
    }

    #[inline(always)]
    fn finish(self, sum: S::F32, _: usize) -> S::F32 {
        self.clamp.apply(self.s, sum)
    }
}
