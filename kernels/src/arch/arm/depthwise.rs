//! Depthwise layers of floats or bytes with any window: four pixels by eight channels load every tap.

use bytemuck::cast_slice;

use super::epilogue::{Finish, Rows};
use super::{Loops, WIDTH};
use crate::Number;
use crate::depthwise::float::apply_curve;
use crate::depthwise::{Epilogue, Layer};
use crate::post::Curve;
use crate::window::direct::{Run, runs};
use crate::window::{Window, overlapping};

const PIXELS: usize = 4;
/// Up to here the sums of bytes leave room for any bias, and equal those that other CPUs make in floats.
const MOST_TAPS: usize = 256;

// What the input holds. An enum cannot be a const parameter.
const FLOATS: u8 = 0;
const SIGNED: u8 = 1;
const UNSIGNED: u8 = 2;

/// How a tile moves through the input and the weights, in bytes. Assembly reads it.
#[repr(C)]
struct Walk {
    /// From one pixel's tap to the next pixel's.
    pixel: usize,
    /// From the last pixel's tap to the first pixel's next one.
    tap: usize,
    weights_tap: usize,
    rows: usize,
    taps: usize,
    /// From the end of a row of taps to the next row.
    row: usize,
    weights_row: usize,
    zero_point: i32,
}

impl Loops {
    pub fn takes_depthwise(self, window: &Window) -> bool {
        window.channels >= WIDTH && window.taps() <= MOST_TAPS
    }

    /// Fills `output` with the pixels from `first` on. A layer of bytes has `i16` weights and an `i32` bias.
    pub fn depthwise(self, layer: &Layer, window: &Window, first: usize, input: &[u8], output: &mut [u8]) {
        let fill = match layer.plan.number {
            Number::F32 => fill::<FLOATS>,
            Number::I8 => fill::<SIGNED>,
            _ => fill::<UNSIGNED>,
        };
        let pixel = window.channels * layer.plan.number.width();
        window.for_each_span(first, [pixel; 2], input, output, |image, y, columns, output| {
            let mut rest = &mut *output;
            for run in runs(window, y, columns) {
                let to = rest.split_off_mut(..run.pixels * pixel).expect("room for the run");
                fill(self, layer, &run, image, to);
            }
            if let Epilogue::Float(_, curve) = layer.epilogue
                && curve != Curve::HardSwish
            {
                apply_curve(crate::Isa::PORTABLE, curve, window.channels, bytemuck::cast_slice_mut(output));
            }
        });
    }
}

fn fill<const KIND: u8>(loops: Loops, layer: &Layer, run: &Run, image: &[u8], to: &mut [u8]) {
    if run.pixels >= PIXELS {
        tiles::<KIND, PIXELS>(loops, layer, run, image, to);
    } else {
        tiles::<KIND, 1>(loops, layer, run, image, to);
    }
}

fn tiles<const KIND: u8, const N: usize>(loops: Loops, layer: &Layer, run: &Run, image: &[u8], to: &mut [u8]) {
    let Window { y, x, channels, .. } = run.window;
    let (width, weight_width) = if KIND == FLOATS { (4, 4) } else { (1, 2) };
    let pixel = channels * width;
    let weights_tap = channels * weight_width;
    let weights = &cast_slice::<_, u8>(layer.weights)[..run.window.taps() * weights_tap];
    run.assert_within(image.len() / width);
    let [step, tap] = [x.stride, x.dilation].map(|pixels| pixels.wrapping_mul(pixel));
    let walk = Walk {
        pixel: step,
        tap: tap.wrapping_sub(step.wrapping_mul(N - 1)),
        weights_tap,
        rows: if run.taps() == 0 { 0 } else { run.rows.len() },
        taps: run.taps.len(),
        row: y.dilation.wrapping_mul(x.input * pixel).wrapping_sub(tap.wrapping_mul(run.taps.len())),
        weights_row: (x.taps - run.taps.len()) * weights_tap,
        zero_point: if let Epilogue::Quantized(rescale) = layer.epilogue { rescale.input_zero_point } else { 0 },
    };
    let corner = image.as_ptr().wrapping_add(run.start * width);
    let weights = weights.as_ptr().wrapping_add((run.rows.start * x.taps + run.taps.start) * weights_tap);
    let mut sums = [[0u32; WIDTH]; N];
    for first in overlapping(run.pixels, N) {
        let to = to[first * pixel..][..N * pixel].as_mut_ptr();
        for channel in overlapping(channels, WIDTH) {
            let finish = match layer.epilogue {
                Epilogue::Float(clamp, curve) if KIND == FLOATS => {
                    Finish::Floats { clamp, addend: None, hard_swish: matches!(curve, Curve::HardSwish) }
                }
                Epilogue::Quantized(rescale) if KIND != FLOATS => {
                    Finish::Bytes { scales: eight(layer.scales, channel), rule: rescale.rule }
                }
                _ => unreachable!("the epilogue fits the type"),
            };
            let from = corner.wrapping_add(first.wrapping_mul(step)).wrapping_add(channel * width);
            // SAFETY: the run's taps are within the image and the filter, and its pixels within the output.
            unsafe {
                sum::<KIND, N>(&walk, from, weights.wrapping_add(channel * weight_width), eight(layer.bias, channel), &mut sums);
                loops.finish(finish, sums.as_ptr().cast(), N, Rows { first: to.add(channel * width), pitch: pixel });
            }
        }
    }
}

#[inline(always)]
fn eight(values: &[f32], first: usize) -> &[f32; WIDTH] {
    values[first..].first_chunk().expect("a value for each channel")
}

/// # Safety
/// The CPU must have NEON, and the walk keep to readable inputs and weights.
#[inline(always)]
unsafe fn sum<const KIND: u8, const N: usize>(
    walk: &Walk,
    from: *const u8,
    weights: *const u8,
    bias: &[f32; WIDTH],
    sums: &mut [[u32; WIDTH]; N],
) {
    // Loads a pixel's tap into two registers, or widens it into the first, and steps on.
    macro_rules! load {
        ($left:literal $right:literal, $bytes:literal, $step:literal) => {
            concat!(
                ".if {kind} == {floats}\n vld1.32 {{", $left, ", ", $right, "}}, [r0], ", $step, "\n",
                ".else\n vld1.8 {{", $bytes, "}}, [r0], ", $step, "\n",
                ".if {kind} == {signed}\n vsubl.s8 ", $left, ", ", $bytes, ", d2\n",
                ".else\n vsubl.u8 ", $left, ", ", $bytes, ", d2\n.endif\n.endif",
            )
        };
    }
    macro_rules! add {
        ($first:literal $second:literal, $left:literal $right:literal, $low:literal $high:literal) => {
            concat!(
                ".if {kind} == {floats}\n",
                "vmla.f32 ", $first, ", q0, ", $left, "\n vmla.f32 ", $second, ", q1, ", $right, "\n.else\n",
                "vmlal.s16 ", $first, ", d0, ", $low, "\n vmlal.s16 ", $second, ", d1, ", $high, "\n.endif",
            )
        };
    }
    // SAFETY: by the caller's promise.
    unsafe {
        neon!(
            "vld1.32 {{q8, q9}}, [r2]",
            ".if {pixels} > 1",
            "vmov q10, q8", "vmov q11, q9", "vmov q12, q8", "vmov q13, q9", "vmov q14, q8", "vmov q15, q9",
            ".endif",
            "ldr r2, [r12, #28]",
            "vdup.8 d2, r2",
            // The steps to the next pixel, tap and weights, and the rows.
            "ldm r12, {{r2-r5}}",
            "cmp r5, #0",
            "beq 4f",
            "2:",
            "ldr lr, [r12, #16]",
            "3:",
            ".if {kind} == {floats}", "vld1.32 {{q0, q1}}, [r1], r4", ".else", "vld1.16 {{q0}}, [r1], r4", ".endif",
            ".if {pixels} > 1",
            load!("q2" "q3", "d6", "r2"),
            load!("q4" "q5", "d10", "r2"),
            load!("q6" "q7", "d14", "r2"),
            add!("q8" "q9", "q2" "q3", "d4" "d5"),
            load!("q2" "q3", "d6", "r3"),
            add!("q10" "q11", "q4" "q5", "d8" "d9"),
            add!("q12" "q13", "q6" "q7", "d12" "d13"),
            add!("q14" "q15", "q2" "q3", "d4" "d5"),
            ".else",
            load!("q2" "q3", "d6", "r3"),
            add!("q8" "q9", "q2" "q3", "d4" "d5"),
            ".endif",
            "subs lr, lr, #1",
            "bne 3b",
            "ldr lr, [r12, #20]", "add r0, r0, lr",
            "ldr lr, [r12, #24]", "add r1, r1, lr",
            "subs r5, r5, #1",
            "bne 2b",
            "4:",
            ".if {pixels} > 1", "vstm r8, {{d16-d31}}", ".else", "vstm r8, {{d16-d19}}", ".endif",
            kind = const KIND,
            floats = const FLOATS,
            signed = const SIGNED,
            pixels = const N,
            inout("r0") from => _,
            inout("r1") weights => _,
            inout("r2") bias => _,
            out("r3") _,
            out("r4") _,
            out("r5") _,
            in("r8") sums.as_mut_ptr(),
            in("r12") walk,
            out("lr") _,
        );
    }
}
