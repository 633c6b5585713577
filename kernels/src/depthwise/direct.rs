//! Layers whose windows are small or share few inputs, on the [direct walk](crate::window::direct).
//!
//! 16-bit integers are summed as floats in the filter's order, so they give the same bits as [`widened`](super::widened).

#![allow(unsafe_code)]

use bytemuck::cast_slice_mut;

use super::{Epilogue, Layer, Rescale, elements, float};
use crate::Isa;
use crate::parts::Part;
use crate::post::Clamp;
use crate::simd::{LINE, Simd, dispatch_vectors};
use crate::window::Window;
use crate::window::direct::{Fold, runs};

/// With more taps it pays to convert each integer only once.
pub(super) const MOST_INTEGER_TAPS: usize = 32;
/// Tiles take pixels that are a dilation apart. From this one on, they pay only if a row has a few such pixels.
const FAR_DILATION: usize = 16;
const LEAST_SHARING: usize = 4;

pub(super) fn suits_floats(isa: Isa, window: &Window) -> bool {
    let x = window.upright().x;
    let shares_inputs = match x.stride {
        1 => x.dilation < FAR_DILATION || x.output / x.dilation >= LEAST_SHARING,
        2 => x.dilation == 1 && matches!(x.taps, 3 | 5),
        _ => false,
    };
    fills_vectors(isa, window) && !shares_inputs
}

/// Whether each input channel of floats feeds a vector of outputs at least.
pub(super) fn suits_multiplier(isa: Isa, multiplier: usize) -> bool {
    isa.has_vectors() && multiplier >= isa.lanes()
}

pub(super) fn suits_integers(isa: Isa, window: &Window) -> bool {
    let Window { y, x, .. } = window.upright();
    fills_vectors(isa, window) && (y.input == 1 || window.taps() <= MOST_INTEGER_TAPS * x.stride * y.stride)
}

fn fills_vectors(isa: Isa, window: &Window) -> bool {
    isa.has_vectors() && window.channels >= isa.lanes()
}

/// Fills `output` with the pixels from `first` on.
pub(super) fn pixels(layer: &Layer, window: &Window, first: usize, input: &[u8], output: &mut [u8]) {
    match layer.epilogue {
        Epilogue::Float(clamp, curve) => {
            Part::DepthwiseF32.assert_built();
            let isa = layer.plan.isa;
            let channels = layer.plan.channels;
            let multiplier = channels / window.channels;
            window.for_each_span(
                first,
                [window.channels, channels],
                elements(input),
                cast_slice_mut(output),
                |image, y, columns, to| {
                    let mut rest = &mut *to;
                    dispatch_vectors!(isa, |s| for run in runs(window, y, columns) {
                        let filter = Taps::of(layer, window);
                        if multiplier == 1 {
                            run.fill(Floats::<_, false> { s, filter, clamp, multiplier }, image, &mut rest);
                        } else {
                            run.fill(Floats::<_, true> { s, filter, clamp, multiplier }, image, &mut rest);
                        }
                    });
                    float::apply_curve(isa, curve, channels, to);
                },
            );
        }
        Epilogue::Quantized(rescale) => {
            Part::DepthwiseInt16.assert_built();
            shorts(layer, rescale, window, first, elements(input), cast_slice_mut(output));
        }
    }
}

fn shorts(layer: &Layer, rescale: Rescale, window: &Window, first: usize, input: &[i16], output: &mut [i16]) {
    window.for_each_span(first, [window.channels; 2], input, output, |image, y, columns, mut to| {
        dispatch_vectors!(layer.plan.isa, |s| for run in runs(window, y, columns) {
            run.fill(Shorts { s, filter: Taps::of(layer, window), rescale }, image, &mut to);
        });
    });
}

/// A layer's parameters, as floats.
#[derive(Clone, Copy)]
struct Taps<'a> {
    weights: &'a [f32],
    /// The weights from one tap to the next.
    pitch: usize,
    bias: &'a [f32],
    scales: &'a [f32],
}

impl<'a> Taps<'a> {
    #[inline(always)]
    fn of(layer: &Layer<'a>, window: &Window) -> Self {
        assert!(window.taps() * layer.bias.len() <= layer.weights.len());
        Self { weights: layer.weights, pitch: layer.bias.len(), bias: layer.bias, scales: layer.scales }
    }

    #[inline(always)]
    fn for_channels(self, first: usize, len: usize) -> Self {
        Self { weights: &self.weights[first..], bias: &self.bias[first..][..len], ..self }
    }

    /// # Safety
    /// As for [`Fold::for_tap`].
    #[inline(always)]
    unsafe fn for_tap(self, tap: usize, len: usize) -> Self {
        // SAFETY: the weights have all the window's taps, and `for_channels` has checked `len` against one.
        let weights = unsafe { self.weights.get_unchecked(tap * self.pitch..).get_unchecked(..len) };
        Self { weights, ..self }
    }
}

#[inline(always)]
fn vector<S: Simd>(s: S, values: &[f32], at: usize) -> S::F32 {
    s.load(&values[at..at + S::LANES])
}

#[derive(Clone, Copy)]
struct Floats<'a, S, const SPREADS: bool> {
    s: S,
    filter: Taps<'a>,
    clamp: Clamp,
    multiplier: usize,
}

impl<S: Simd, const SPREADS: bool> Fold for Floats<'_, S, SPREADS> {
    type Element = f32;
    type Sum = S::F32;
    const LANES: usize = S::LANES;
    const IS_UNIFORM: bool = false;
    const SPREADS: bool = SPREADS;
    // Where a vector is a whole cache line, sharing each load of weights between pixels gains more.
    const IS_WIDE: bool = !SPREADS && S::LANES * size_of::<f32>() < LINE;

    #[inline(always)]
    fn multiplier(self) -> usize {
        self.multiplier
    }

    #[inline(always)]
    fn for_channels(self, first: usize, len: usize) -> Self {
        Self { filter: self.filter.for_channels(first, len), ..self }
    }

    #[inline(always)]
    unsafe fn for_tap(self, tap: usize, len: usize) -> Self {
        // SAFETY: the caller's promise.
        Self { filter: unsafe { self.filter.for_tap(tap, len) }, ..self }
    }

    #[inline(always)]
    fn start(self, channel: usize) -> S::F32 {
        vector(self.s, self.filter.bias, channel)
    }

    #[inline(always)]
    fn add(self, sum: S::F32, values: &[f32], channel: usize) -> S::F32 {
        let values = if SPREADS { self.s.splat(values[0]) } else { self.s.load(values) };
        self.s.mul_add(values, vector(self.s, self.filter.weights, channel), sum)
    }

    #[inline(always)]
    fn store(self, sum: S::F32, _: usize, to: &mut [f32]) {
        self.s.store(self.clamp.apply(self.s, sum), to);
    }
}

#[derive(Clone, Copy)]
struct Shorts<'a, S> {
    s: S,
    filter: Taps<'a>,
    rescale: Rescale,
}

impl<S: Simd> Fold for Shorts<'_, S> {
    type Element = i16;
    type Sum = S::F32;
    const LANES: usize = S::LANES;
    const IS_UNIFORM: bool = false;
    const IS_WIDE: bool = false;

    #[inline(always)]
    fn for_channels(self, first: usize, len: usize) -> Self {
        let filter =
            Taps { scales: &self.filter.scales[first..][..len], ..self.filter.for_channels(first, len) };
        Self { filter, ..self }
    }

    #[inline(always)]
    unsafe fn for_tap(self, tap: usize, len: usize) -> Self {
        // SAFETY: the caller's promise.
        Self { filter: unsafe { self.filter.for_tap(tap, len) }, ..self }
    }

    #[inline(always)]
    fn start(self, _: usize) -> S::F32 {
        self.s.splat(0.0)
    }

    #[inline(always)]
    fn add(self, sum: S::F32, values: &[i16], channel: usize) -> S::F32 {
        let s = self.s;
        let value = s.to_float(s.load_i16(values) - s.splat_int(self.rescale.input_zero_point));
        s.mul_add(value, vector(s, self.filter.weights, channel), sum)
    }

    #[inline(always)]
    fn store(self, sum: S::F32, channel: usize, to: &mut [i16]) {
        let s = self.s;
        let steps = (sum + vector(s, self.filter.bias, channel)) * vector(s, self.filter.scales, channel);
        s.store_i16(self.rescale.rule.apply(s, steps), to);
    }
}
