//! Layers whose windows are small or share few inputs, on the [direct walk](crate::window::direct).
//!
//! Integers are summed as floats in the filter's order, so they give the same bits as [`widened`](super::widened).

use std::marker::PhantomData;

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Epilogue, Layer, Rescale, float};
use crate::parts::Part;
use crate::post::Clamp;
use crate::reduce::lanes::Lane;
use crate::simd::{Simd, dispatch_vectors};
use crate::window::Window;
use crate::window::direct::{Fold, runs};
use crate::{Isa, Number};

/// With more taps it pays to convert each integer only once.
pub(super) const MOST_INTEGER_TAPS: usize = 32;
/// Tiles take pixels that are a dilation apart. From this one on, they would evict each other from the cache.
const FAR_DILATION: usize = 16;

pub(super) fn suits_floats(isa: Isa, window: &Window) -> bool {
    let x = window.upright().x;
    let shares_inputs = x.stride == 1 && x.dilation < FAR_DILATION || x.stride == 2 && x.dilation == 1;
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
    match (layer.epilogue, layer.plan.number) {
        (Epilogue::Float(clamp, curve), _) => {
            Part::DepthwiseF32.assert_built();
            let isa = layer.plan.isa;
            let channels = layer.plan.channels;
            let multiplier = channels / window.channels;
            let input = if input.is_empty() { &[] } else { cast_slice(input) };
            window.for_each_span(
                first,
                [window.channels, channels],
                input,
                cast_slice_mut(output),
                |image, y, columns, to| {
                    let mut rest = &mut *to;
                    dispatch_vectors!(isa, |s| for run in runs(window, y, columns) {
                        let filter = Taps::of(layer);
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
        (Epilogue::Quantized(rescale), Number::I8) => {
            Part::DepthwiseInt8.assert_built();
            integers::<i8>(layer, rescale, window, first, input, output)
        }
        (Epilogue::Quantized(rescale), Number::U8) => {
            Part::DepthwiseUint8.assert_built();
            integers::<u8>(layer, rescale, window, first, input, output)
        }
        (Epilogue::Quantized(rescale), _) => {
            Part::DepthwiseInt16.assert_built();
            integers::<i16>(layer, rescale, window, first, input, output)
        }
    }
}

fn integers<T: Lane>(
    layer: &Layer,
    rescale: Rescale,
    window: &Window,
    first: usize,
    input: &[u8],
    output: &mut [u8],
) {
    let input: &[T] = if input.is_empty() { &[] } else { cast_slice(input) };
    window.for_each_span(
        first,
        [window.channels; 2],
        input,
        cast_slice_mut(output),
        |image, y, columns, mut to| {
            dispatch_vectors!(layer.plan.isa, |s| for run in runs(window, y, columns) {
                run.fill(
                    Integers { s, filter: Taps::of(layer), rescale, element: PhantomData },
                    image,
                    &mut to,
                );
            });
        },
    );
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
    fn of(layer: &Layer<'a>) -> Self {
        Self { weights: layer.weights, pitch: layer.bias.len(), bias: layer.bias, scales: layer.scales }
    }

    #[inline(always)]
    fn for_channels(self, first: usize, len: usize) -> Self {
        Self { weights: &self.weights[first..], bias: &self.bias[first..][..len], ..self }
    }

    #[inline(always)]
    fn for_tap(self, tap: usize, len: usize) -> Self {
        Self { weights: &self.weights[tap * self.pitch..][..len], ..self }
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
    const IS_WIDE: bool = !SPREADS;

    #[inline(always)]
    fn multiplier(self) -> usize {
        self.multiplier
    }

    #[inline(always)]
    fn for_channels(self, first: usize, len: usize) -> Self {
        Self { filter: self.filter.for_channels(first, len), ..self }
    }

    #[inline(always)]
    fn for_tap(self, tap: usize, len: usize) -> Self {
        Self { filter: self.filter.for_tap(tap, len), ..self }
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
struct Integers<'a, S, T> {
    s: S,
    filter: Taps<'a>,
    rescale: Rescale,
    element: PhantomData<T>,
}

impl<S: Simd, T> Integers<'_, S, T> {
    #[inline(always)]
    fn steps(&self, sum: S::F32, channel: usize) -> S::F32 {
        (sum + vector(self.s, self.filter.bias, channel)) * vector(self.s, self.filter.scales, channel)
    }
}

impl<S: Simd, T: Lane> Fold for Integers<'_, S, T> {
    type Element = T;
    type Sum = S::F32;
    const LANES: usize = S::LANES;
    const IS_UNIFORM: bool = false;
    const IS_WIDE: bool = size_of::<T>() == 1;

    #[inline(always)]
    fn for_channels(self, first: usize, len: usize) -> Self {
        let filter =
            Taps { scales: &self.filter.scales[first..][..len], ..self.filter.for_channels(first, len) };
        Self { filter, ..self }
    }

    #[inline(always)]
    fn for_tap(self, tap: usize, len: usize) -> Self {
        Self { filter: self.filter.for_tap(tap, len), ..self }
    }

    #[inline(always)]
    fn start(self, _: usize) -> S::F32 {
        self.s.splat(0.0)
    }

    #[inline(always)]
    fn add(self, sum: S::F32, values: &[T], channel: usize) -> S::F32 {
        let s = self.s;
        let value = s.to_float(T::ints(s, values) - s.splat_int(self.rescale.input_zero_point));
        s.mul_add(value, vector(s, self.filter.weights, channel), sum)
    }

    #[inline(always)]
    fn store(self, sum: S::F32, channel: usize, to: &mut [T]) {
        let stored = self.rescale.rule.apply(self.s, self.steps(sum, channel));
        match size_of::<T>() {
            1 => self.s.store_bytes(stored, cast_slice_mut(to)),
            _ => self.s.store_i16(stored, cast_slice_mut(to)),
        }
    }

    #[inline(always)]
    fn store_two(self, sums: [S::F32; 2], channels: [usize; 2], [first, second]: [&mut [T]; 2]) {
        if size_of::<T>() > 1 {
            self.store(sums[0], channels[0], first);
            return self.store(sums[1], channels[1], second);
        }
        let steps = [self.steps(sums[0], channels[0]), self.steps(sums[1], channels[1])];
        self.s.store_rounded(self.rescale.rule, steps, [cast_slice_mut(first), cast_slice_mut(second)]);
    }
}
