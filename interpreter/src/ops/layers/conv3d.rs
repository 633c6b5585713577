//! CONV_3D, as a 2D convolution: the slices under a window's depth are stacked as the channels of one image.

use bytemuck::{cast_slice, cast_slice_mut};
use flintlite_kernels::copy::{Strided, View};
use flintlite_kernels::gemm::{Epilogue, Order, Output, Problem, Product, Weights};
use flintlite_kernels::window::{Axis, Window};

use super::layer::check_bias;
use crate::ops::prelude::*;
use crate::ops::window::axis;

/// Small images are stacked and convolved several at a time, up to about this many floats.
const MOST_STACKED: usize = 1 << 16;
/// Nor are they more, which bounds the search for their number.
const MOST_IMAGES: usize = 64;

pub(super) struct Conv3d {
    z: Axis,
    /// Of a slice of the input.
    slice_len: usize,
    /// Copies a slice to the first channels of a stacked image.
    stack: Strided,
    /// Moves the filter's depth next to its channels.
    reorder: Strided,
    /// As it was posed: the product may join its axes.
    problem: Problem,
    product: Product,
}

impl Kernel for Conv3d {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let options: options::Conv3d = node.options()?;
        let input = node.input(0)?;
        let filter = node.input(1)?;
        if [input, filter].iter().any(|tensor| tensor.dtype != DataType::F32) {
            return Err(node.unsupported_types());
        }
        let [batch, depth, height, width, channels] = input.shape.dims("the input")?;
        let [taps_z, taps_y, taps_x, inputs, columns] = filter.shape.dims("the filter")?;
        ensure!(
            inputs == channels,
            "the input's {channels} channels do not fit a filter of shape {}",
            filter.shape
        );
        let z = axis(depth, taps_z, options.stride_d, options.dilation_d, options.padding)?;
        let y = axis(height, taps_y, options.stride_h, options.dilation_h, options.padding)?;
        let x = axis(width, taps_x, options.stride_w, options.dilation_w, options.padding)?;
        let slice_len = input.shape.span(2..);
        let image_len = slice_len.saturating_mul(z.taps);
        let slices = batch.saturating_mul(z.output);
        let most_images = (MOST_STACKED / image_len.max(1)).min(MOST_IMAGES);
        let images = (1..=most_images).rfind(|&count| slices.is_multiple_of(count)).unwrap_or(1);
        let problem = Problem {
            window: Window { batch: images, y, x, channels: z.taps.saturating_mul(channels) },
            order: Order::ByDepth,
            output: Output::Floats(clamp_for(options.activation)),
            ..Problem::new(0, 0, columns)
        };
        if let Some(bias) = node.optional_input(2) {
            check_bias(node, bias, &problem, columns)?;
        }
        node.set_output(0, DataType::F32, &[batch, z.output, y.output, x.output, columns])?;
        let product = Product::new(node.cpu().isa, node.cpu().threads(), &problem).map_err(no_kernel)?;
        node.reserve::<f32>(images * image_len);
        node.reserve::<f32>(filter.elements());
        node.reserve::<u32>(product.packed_len());
        node.reserve::<u32>(product.scratch_len());
        node.describe(product.name(), problem.multiply_adds().saturating_mul((slices / images) as u64));

        let pixels = input.shape.span(2..4);
        let stacked = View::dense(&[pixels, problem.window.channels]).sliced(1, 0, channels, 1);
        let stack = Strided::new(&View::dense(&[pixels, channels]), &stacked, size_of::<f32>());
        let [taps, tap_len] = [filter.shape.span(1..3), filter.shape.span(3..)];
        let by_tap = View::dense(&[z.taps, taps, tap_len]).permuted(&[1, 0, 2]);
        let reorder = Strided::new(&by_tap, &View::dense(&[taps, z.taps, tap_len]), size_of::<f32>());
        Ok(Self { z, slice_len, stack, reorder, problem, product })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { z, slice_len, ref stack, ref reorder, problem, ref product } = *self;
        let Problem { window, columns, .. } = problem;
        let input = io.input::<f32>(0)?;
        let filter = io.input::<f32>(1)?;
        let bias = io.optional_input::<f32>(2)?.unwrap_or_default();
        let output = io.output::<f32>(0)?;
        let image_len = z.taps * slice_len;
        let stacked = io.scratch::<f32>(window.batch * image_len)?;
        let reordered = cast_slice_mut(io.scratch::<f32>(filter.len())?);
        let packed = io.scratch(product.packed_len())?;
        let scratch = io.scratch(product.scratch_len())?;

        reorder.run(io.cpu(), cast_slice(filter), reordered);
        product.pack(&Weights { bytes: reordered, ..Weights::default() }, packed);
        let weights = Weights { bytes: reordered, packed, ..Weights::default() };
        let epilogue = Epilogue { bias: cast_slice(bias), ..Epilogue::default() };
        let channels = window.channels / z.taps;
        for (index, to) in output.chunks_exact_mut(window.pixels() * columns).enumerate() {
            for (slice, image) in (index * window.batch..).zip(stacked.chunks_exact_mut(image_len.max(1))) {
                if z.taps_inside(slice % z.output).len() < z.taps {
                    image.fill(0.0);
                }
                for tap in 0..z.taps {
                    let Some(source) = z.source(slice % z.output, tap) else { continue };
                    let from = &input[(slice / z.output * z.input + source) * slice_len..];
                    stack.run(io.cpu(), cast_slice(from), cast_slice_mut(&mut image[tap * channels..]));
                }
            }
            product.run(io.cpu(), cast_slice(stacked), &weights, &epilogue, cast_slice_mut(to), scratch);
            io.context.canceller.check()?;
        }
        Ok(())
    }
}
