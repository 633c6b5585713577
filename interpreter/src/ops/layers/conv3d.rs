//! CONV_3D, as a sum of 2D convolutions: one for each tap along the depth.

use flintlite_kernels::gemm::{Addend, Epilogue, Order, Problem, Product, Weights};
use flintlite_kernels::post::Clamp;
use flintlite_kernels::window::{Axis, Window};

use super::layer::check_bias;
use crate::ops::prelude::*;
use crate::ops::window::axis;

pub(super) struct Conv3d {
    batch: usize,
    z: Axis,
    product: Product,
    clamp: Clamp,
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
        let window = Window { batch: 1, y, x, channels };
        let problem = Problem { window, order: Order::ByDepth, ..Problem::new(0, 0, columns) };
        if let Some(bias) = node.optional_input(2) {
            check_bias(node, bias, &problem, columns)?;
        }
        node.set_output(0, DataType::F32, &[batch, z.output, y.output, x.output, columns])?;
        let product = Product::new(node.cpu().isa, node.cpu().threads(), &problem).map_err(no_kernel)?;
        node.reserve::<u32>(product.packed_len());
        node.reserve::<u32>(product.scratch_len());
        let slices = (batch as u64 * z.output as u64).saturating_mul(z.taps as u64);
        node.describe(product.name(), problem.multiply_adds().saturating_mul(slices));
        Ok(Self { batch, z, product, clamp: clamp_for(options.activation) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { batch, z, ref product, clamp } = *self;
        let input = io.input_bytes(0)?;
        let filter = io.input_bytes(1)?;
        let output = io.output::<f32>(0)?;
        let packed = io.scratch(product.packed_len())?;
        let scratch = io.scratch(product.scratch_len())?;
        let width = product.problem().columns;
        match io.optional_input::<f32>(2)? {
            Some(bias) => output.chunks_exact_mut(width).for_each(|pixel| pixel.copy_from_slice(bias)),
            None => output.fill(0.0),
        }
        let epilogue = Epilogue {
            addend: Some(Addend { values: None, width, clamp: Clamp::NONE }),
            ..Epilogue::default()
        };
        let from_len = input.len() / (batch * z.input).max(1);
        let to_len = output.len() / (batch * z.output);
        for (tap, bytes) in filter.chunks((filter.len() / z.taps).max(1)).enumerate() {
            product.pack(&Weights { bytes, ..Weights::default() }, packed);
            for (slice, to) in output.chunks_exact_mut(to_len).enumerate() {
                let Some(source) = z.source(slice % z.output, tap) else { continue };
                let from = &input[(slice / z.output * z.input + source) * from_len..][..from_len];
                let weights = Weights { bytes, packed, ..Weights::default() };
                product.run(io.cpu(), from, &weights, &epilogue, bytemuck::cast_slice_mut(to), scratch);
                io.context.canceller.check()?;
            }
        }
        if clamp != Clamp::NONE {
            output.iter_mut().for_each(|value| *value = value.clamp(clamp.low, clamp.high));
        }
        Ok(())
    }
}
