//! Depthwise convolution: each channel has a filter of its own.
//!
//! Floats run in [`float`] tiles or a [`sliding`] window, and most 8-bit layers as [`bytes`]. Small or scattered
//! windows of other types are taken [`direct`]ly, and all the rest are [`widened`] to floats a few rows at a time.

#[allow(dead_code, reason = "not every architecture has them")]
pub(crate) mod bytes;
mod direct;
mod filter;
pub(crate) mod float;
mod sliding;
#[cfg(test)]
mod tests;
mod widened;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
pub use filter::{Filter, Weights};
use half::f16;

use crate::arch::{Loops, TUNING};
use crate::parts::Part;
use crate::post::{Clamp, Curve, Requantize};
use crate::quantized::narrow_to_halves;
use crate::simd::Fp16;
use crate::window::{self, Window};
use crate::{Cpu, Isa, NoKernel, Number};

/// The vector operations between two looks at whether the invoke was cancelled.
const LONG_WORK: usize = 1 << 24;

/// How a layer runs, decided from its types and shapes.
#[derive(Clone, Copy)]
pub struct Plan {
    isa: Isa,
    method: Method,
    /// Of the input and the output.
    pub(crate) number: Number,
    taps: usize,
    /// Of the output.
    channels: usize,
}

#[derive(Clone, Copy)]
enum Method {
    Float,
    /// The tiles of floats, in `f16`.
    Halves,
    Direct,
    Sliding,
    Bytes(bytes::Kernel),
    Widened,
    Assembly(Loops),
}

/// What becomes of the sums.
#[derive(Clone, Copy)]
pub enum Epilogue<'a> {
    Float(Clamp, Curve<'a>),
    Quantized(Rescale),
}

#[derive(Clone, Copy)]
pub struct Rescale {
    pub input_zero_point: i32,
    /// The input's scale over the output's.
    pub ratio: f32,
    pub rule: Requantize,
}

/// A layer that is ready to run, over a whole tensor or any band of rows.
#[derive(Clone, Copy)]
pub struct Layer<'a> {
    pub(crate) plan: Plan,
    /// In the layout of the plan's method.
    pub(crate) weights: &'a [f32],
    pub(crate) bias: &'a [f32],
    pub(crate) scales: &'a [f32],
    pub(crate) epilogue: Epilogue<'a>,
}

impl Plan {
    /// `number` is `F32`, `I8`, `U8` or `I16`, or `F16` with a filter of `f32`s. Each input channel feeds `multiplier` output channels.
    pub fn new(isa: Isa, number: Number, window: &Window, multiplier: usize) -> Result<Self, NoKernel> {
        let part = match number {
            Number::F32 => Part::DepthwiseF32,
            Number::I8 => Part::DepthwiseInt8,
            Number::U8 => Part::DepthwiseUint8,
            Number::I16 => Part::DepthwiseInt16,
            Number::F16
                if isa.has_f16_arithmetic()
                    && multiplier == 1
                    && window.channels >= float::LEAST_F16_CHANNELS =>
            {
                return Ok(Self {
                    isa,
                    method: Method::Halves,
                    number,
                    taps: window.taps(),
                    channels: window.channels,
                });
            }
            _ => return Err(NoKernel::ForTypes),
        };
        part.require()?;
        if number == Number::F32 || multiplier > 1 || window.taps() > direct::MOST_INTEGER_TAPS {
            Part::DepthwiseTiles.prefer();
        }
        let bytes = bytes::Kernel::find(isa.for_rows_of(window.channels), number, window);
        let channels = window.channels * multiplier;
        let isa =
            isa.for_rows_of(if number == Number::F32 && multiplier > 1 { multiplier } else { channels });
        let method = match number {
            Number::F32 if direct::suits_multiplier(isa, multiplier) => Method::Direct,
            _ if multiplier > 1 => Method::Widened,
            Number::F32 | Number::I8 | Number::U8
                if let Some(loops) = Loops::new(isa).filter(|loops| loops.takes_depthwise(window)) =>
            {
                Method::Assembly(loops)
            }
            Number::F32 if window::sliding::suits(isa, window) => Method::Sliding,
            Number::F32 if direct::suits_floats(isa, window) => Method::Direct,
            Number::F32 => Method::Float,
            _ if let Some(kernel) = bytes => Method::Bytes(kernel),
            Number::I16 if direct::suits_integers(isa, window) => Method::Direct,
            _ => Method::Widened,
        };
        Ok(Self { isa, method, number, taps: window.taps(), channels })
    }

    pub fn name(&self) -> &'static str {
        match self.method {
            Method::Float => "tiles",
            Method::Halves => "f16 tiles",
            Method::Direct | Method::Assembly(_) => "direct",
            Method::Widened => "widened tiles",
            Method::Sliding => "sliding window",
            Method::Bytes(kernel) => kernel.name(),
        }
    }

    /// A band is quickest with a multiple of so many rows.
    pub fn rows_at_once(&self) -> usize {
        if let Method::Sliding = self.method { 2 } else { 1 }
    }

    /// The room that [`Plan::pack`] needs for this kind of weights.
    pub fn room(&self, weights: Weights) -> usize {
        match self.method {
            Method::Halves => (self.taps + 1).saturating_mul(self.channels).div_ceil(2),
            _ if weights == Weights::F32 => self.channels,
            // Weights, bias and scales, in whole vectors, and 4-bit weights as bytes.
            _ => (self.taps + self.taps / 4 + 4).saturating_mul(self.channels + crate::simd::MOST_LANES),
        }
    }

    /// The scratch that each thread needs for this window, or for any band of it.
    pub fn scratch(&self, window: &Window) -> usize {
        match self.method {
            Method::Float | Method::Halves | Method::Direct | Method::Sliding | Method::Assembly(_) => 0,
            Method::Widened => widened::scratch(window, self.channels),
            Method::Bytes(kernel) => kernel.scratch(window).div_ceil(4),
        }
    }

    /// Converts into `room` what cannot be read where it is.
    pub fn pack(&self, filter: Filter, epilogue: Epilogue, room: &mut [f32]) {
        if let Method::Halves = self.method {
            let (bias, weights) = cast_slice_mut::<_, f16>(room).split_at_mut(self.channels);
            match filter.bias {
                Some((_, floats)) => narrow_to_halves(self.isa, cast_slice(floats), bias),
                None => bias.fill(f16::ZERO),
            }
            return narrow_to_halves(
                self.isa,
                cast_slice(filter.weights),
                &mut weights[..self.taps * self.channels],
            );
        }
        if filter.kind == Weights::F32 {
            if filter.bias.is_none() {
                room[..self.channels].fill(0.0);
            }
            return;
        }
        let (bias, room) = room.split_at_mut(self.channels);
        let (scales, room) = room.split_at_mut(self.channels);
        let (unpacked, room) = room.split_at_mut(self.unpacked_len());
        filter.bias_as_floats(self.isa, bias);
        let filter = filter.as_bytes(&mut cast_slice_mut(unpacked)[..self.taps * self.channels]);
        let ratio = if let Epilogue::Quantized(rescale) = epilogue { rescale.ratio } else { 1.0 };
        filter.scales_times(self.isa, ratio, scales);
        match (self.method, epilogue) {
            (Method::Bytes(kernel), Epilogue::Quantized(rescale)) => {
                (kernel.pack)(self.isa, &filter, bias, rescale.input_zero_point, cast_slice_mut(room));
            }
            (Method::Assembly(_), Epilogue::Quantized(_)) => {
                bias.iter_mut().for_each(|bias| *bias = f32::from_bits(*bias as i32 as u32));
                filter.weights_as_shorts(cast_slice_mut(room));
            }
            _ => {
                let real = matches!(epilogue, Epilogue::Float(..)).then_some(&*scales);
                filter.weights_as_floats(self.isa, real, &mut room[..self.taps * self.channels]);
            }
        }
    }

    /// The floats that hold 4-bit weights as bytes.
    fn unpacked_len(&self) -> usize {
        (self.taps * self.channels).div_ceil(4)
    }

    /// The layer, from what [`Plan::pack`] made of the same filter and epilogue.
    pub fn layer<'a>(&self, filter: Filter<'a>, epilogue: Epilogue<'a>, room: &'a [f32]) -> Layer<'a> {
        if let Method::Halves = self.method {
            return Layer { plan: *self, weights: room, bias: &[], scales: &[], epilogue };
        }
        let (bias, room) = room.split_at(self.channels);
        if filter.kind == Weights::F32 {
            let bias = filter.bias.map_or(bias, |(_, bias)| cast_slice(bias));
            return Layer { plan: *self, weights: cast_slice(filter.weights), bias, scales: &[], epilogue };
        }
        let (scales, room) = room.split_at(self.channels);
        Layer { plan: *self, weights: &room[self.unpacked_len()..], bias, scales, epilogue }
    }
}

impl Layer<'_> {
    /// Runs on all threads. `scratch` has [`Plan::scratch`] values for each.
    pub fn run(&self, cpu: &Cpu, window: &Window, input: &[u8], output: &mut [u8], scratch: &mut [f32]) {
        let window = &window.upright();
        let Plan { channels, taps, number, .. } = self.plan;
        let work_of = |pixels: usize| (pixels * channels).saturating_mul(taps + 4) / 12;
        // A few long rows, as in a 1-D convolution, are cut up too.
        let few = window.batch * window.y.output < 2 * cpu.threads();
        let cut = few || work_of(window.x.output) > LONG_WORK;
        let pixels = if cut { window.x.output.min(32) } else { window.x.output };
        let unit = pixels * channels * number.width();
        let work = work_of(pixels);
        let at_once = (LONG_WORK / work.max(1)).max(1);
        cpu.split_with(output, unit, work, scratch, |first, part, scratch| {
            let pieces = part.chunks_mut(at_once.saturating_mul(unit)).enumerate();
            for (index, piece) in pieces.take_while(|_| !cpu.gives_up()) {
                self.pixels(window, (first + index * at_once) * pixels, input, piece, scratch);
            }
        });
    }

    /// Runs on the calling thread. For a band of rows, `window.y` describes the band alone.
    pub fn run_here(&self, window: &Window, input: &[u8], output: &mut [u8], scratch: &mut [f32]) {
        if !output.is_empty() {
            self.pixels(&window.upright(), 0, input, output, scratch);
        }
    }

    /// Fills `output` with the pixels from `first` on.
    fn pixels(&self, window: &Window, first: usize, input: &[u8], output: &mut [u8], scratch: &mut [f32]) {
        let isa = self.plan.isa;
        match (self.plan.method, self.epilogue) {
            (Method::Float, Epilogue::Float(clamp, curve)) => {
                Part::DepthwiseF32.assert_built();
                float::pixels(isa, (self.weights, self.bias), (clamp, curve), window, first, input, output);
            }
            (Method::Halves, Epilogue::Float(clamp, curve)) if Fp16::<1>::new(isa).is_some() => {
                let (bias, weights) = cast_slice::<_, f16>(self.weights).split_at(self.plan.channels);
                float::pixels(isa, (weights, bias), (clamp, curve), window, first, input, output);
            }
            (Method::Sliding, Epilogue::Float(clamp, curve)) if TUNING.slides => {
                Part::DepthwiseF32.assert_built();
                sliding::pixels(self, (clamp, curve), window, first, elements(input), cast_slice_mut(output));
            }
            (Method::Bytes(kernel), Epilogue::Quantized(rescale)) => {
                kernel.pixels((self, rescale), window, first, input, output, cast_slice_mut(scratch));
            }
            (Method::Assembly(loops), _) => loops.depthwise(self, window, first, input, output),
            (Method::Direct, _) => direct::pixels(self, window, first, input, output),
            _ => widened::pixels(self, window, first, input, output, scratch),
        }
    }
}

/// An empty input need not be aligned.
fn elements<T: Pod>(input: &[u8]) -> &[T] {
    if input.is_empty() { &[] } else { cast_slice(input) }
}
