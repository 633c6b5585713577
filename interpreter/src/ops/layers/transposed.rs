//! Transposed convolutions: every input pixel times every tap, then a gather into the output.

use flintlite_kernels::gemm::transposed::Gather;
use flintlite_kernels::gemm::{Input, Order, Problem};
use flintlite_kernels::post::Clamp;
use flintlite_kernels::window::{Axis, Window};
use flintlite_schema::options::Padding;

use super::layer::{Layer, Parameters, check_bias};
use super::linear::Linear;
use super::operands::{Scaled, ends};
use super::plain_weights::Conversion;
use crate::ops::prelude::*;
use crate::ops::window::axis;

pub(super) struct Transposed {
    linear: Linear,
    /// Without one, the layer is the whole op: at stride 1 that is a convolution with its taps reversed.
    gather: Option<Gather>,
    data: usize,
    bias: usize,
}

/// What the three ops state in their different ways.
struct Geometry {
    /// The inputs that hold the data and the bias.
    data: usize,
    bias: usize,
    axes: [Axis; 3],
    filters: usize,
    /// The filter's input channels.
    depth: usize,
    order: Order,
    clamp: Clamp,
}

/// The axis of the forward convolution, from `length` outputs of this op back to its `inputs`.
fn forward(
    length: usize,
    inputs: usize,
    taps: usize,
    [stride, dilation]: [i32; 2],
    padding: Padding,
) -> Result<Axis> {
    let fitted = axis(length, taps, stride, dilation, padding)?;
    let within = (inputs as u64 * stride as u64) < 1 << 31;
    ensure!(within, Limit, "{inputs} inputs, {stride} apart, are past 2^31");
    Ok(Axis { output: inputs, stride: stride as usize, ..fitted })
}

/// The output shape that input 0 gives, which must agree with the filter. The batch is the data's, which may
/// have been resized.
fn stated_shape<const RANK: usize>(node: &Prepare, filters: usize) -> Result<[usize; RANK]> {
    let shape = shape_in(node, 0)?;
    let dims = shape.dims::<RANK>("the output")?;
    ensure!(dims[RANK - 1] == filters, "the output shape {shape} does not fit {filters} filters");
    Ok(dims)
}

fn image(node: &Prepare) -> Result<Geometry> {
    let options::TransposeConv { padding, stride_h, stride_w, activation, .. } = node.options()?;
    let [_, height, width, _] = node.input(2)?.shape.dims("the input")?;
    let [filters, taps_y, taps_x, depth] = node.input(1)?.shape.dims("the filter")?;
    let [_, out_height, out_width, _] = stated_shape(node, filters)?;
    let y = forward(out_height, height, taps_y, [stride_h, 1], padding)?;
    let x = forward(out_width, width, taps_x, [stride_w, 1], padding)?;
    let axes = [Axis::pointwise(1), y, x];
    let order = Order::Interleaved(taps_y.saturating_mul(taps_x));
    Ok(Geometry { data: 2, bias: 3, axes, filters, depth, order, clamp: clamp_for(activation) })
}

fn volume(node: &Prepare) -> Result<Geometry> {
    let options: options::Conv3d = node.options()?;
    node.input_of(1, DataType::F32)?;
    let inputs: [usize; 5] = node.input_of(2, DataType::F32)?.shape.dims("the input")?;
    let [taps @ .., filters, depth]: [usize; 5] = node.input(1)?.shape.dims("the filter")?;
    let outputs: [usize; 5] = stated_shape(node, filters)?;
    let along = |at: usize, steps| forward(outputs[at + 1], inputs[at + 1], taps[at], steps, options.padding);
    let axes = [
        along(0, [options.stride_d, options.dilation_d])?,
        along(1, [options.stride_h, options.dilation_h])?,
        along(2, [options.stride_w, options.dilation_w])?,
    ];
    let clamp = clamp_for(options.activation);
    Ok(Geometry { data: 2, bias: 3, axes, filters, depth, order: Order::ByColumn, clamp })
}

/// MediaPipe's op, whose options are three integers: the padding (1 is SAME), then the strides along x and y.
fn with_bias(node: &Prepare) -> Result<Geometry> {
    let Some(fields) = node.custom_options().as_chunks::<4>().0.first_chunk::<3>() else {
        bail!(Malformed, "its options have {} bytes, but need 12", node.custom_options().len());
    };
    let [padding, stride_x, stride_y] = fields.map(i32::from_le_bytes);
    let [_, height, width, _] = node.input_of(0, DataType::F32)?.shape.dims("the input")?;
    let [filters, taps_y, taps_x, depth] = node.input(1)?.shape.dims("the filter")?;
    let along = |inputs: usize, taps: usize, stride: i32| -> Result<Axis> {
        let axis = forward(0, inputs, taps, [stride, 1], Padding::Valid)?;
        let cut =
            if padding == 1 { (taps - 1).saturating_sub(inputs.saturating_sub(1) % axis.stride) } else { 0 };
        Ok(Axis { input: if inputs == 0 { 0 } else { axis.padded() - cut }, before: cut / 2, ..axis })
    };
    let axes = [Axis::pointwise(1), along(height, taps_y, stride_y)?, along(width, taps_x, stride_x)?];
    let order = Order::Interleaved(taps_y.saturating_mul(taps_x));
    Ok(Geometry { data: 0, bias: 2, axes, filters, depth, order, clamp: Clamp::NONE })
}

impl Kernel for Transposed {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let Geometry { data, bias, axes, filters, depth, order, clamp } = match node.code() {
            Some(Builtin::TransposeConv) => image(node)?,
            Some(_) => volume(node)?,
            None => with_bias(node)?,
        };
        let input = node.input(data)?;
        let filter = &node.input(1)?.shape;
        let last = input.shape.rank() - 1;
        let channels = input.shape[last];
        ensure!(channels == depth, "the input's {channels} channels do not fit a filter of shape {filter}");
        let lengths = axes[4 - last..].iter().map(|axis| axis.input);
        node.set_output_shape(
            0,
            &[input.shape[0]].into_iter().chain(lengths).chain([filters]).collect::<Shape>(),
        )?;

        let (from, to) = ends(node, input, node.output(0)?, clamp)?;
        let [_, y, x] = axes;
        let is_convolution = matches!(order, Order::Interleaved(_))
            && [y, x].iter().all(|axis| axis.stride == 1 && axis.before < axis.taps)
            && node.input(1)?.dtype.bits() >= 8
            && node.input(1)?.blocks.is_none();
        if is_convolution {
            let reversed = |axis: Axis| Axis {
                input: axis.output,
                output: axis.input,
                before: axis.taps - 1 - axis.before,
                ..axis
            };
            let window = Window { batch: input.shape[0], y: reversed(y), x: reversed(x), channels };
            let shape = Problem { window, ..Problem::new(0, 0, filters) };
            let mut layer = Layer::new(node, shape, (from, to), Parameters { weights: 1, bias: Some(bias) })?;
            layer.conversion = Some(Conversion::ReverseTaps { taps: window.taps(), channels });
            return Ok(Self { linear: layer.plan(node)?, gather: None, data, bias });
        }
        let gather = Gather { axes, channels: filters, output: to.0 };
        let shape =
            Problem { order, ..Problem::new(gather.band_pixels(input.shape[0]), depth, filter.span(..last)) };
        let parts = Scaled(Scaled::FLOATS.0, to.1);
        let layer = Layer::new(node, shape, (from, parts), Parameters { weights: 1, bias: None })?;
        if let Some(bias) = node.optional_input(bias) {
            check_bias(node, bias, &layer.problem, filters)?;
        }
        node.reserve::<f32>(shape.window.pixels().saturating_mul(shape.columns));
        node.reserve::<f32>(filters);
        node.reserve_per_thread::<f32>(gather.scratch_len());
        let linear = layer.plan(node)?;
        node.describe(linear.product.name(), (input.elements() as u64).saturating_mul(shape.columns as u64));
        Ok(Self { linear, gather: Some(gather), data, bias })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Some(gather) = self.gather else {
            let scratch = self.linear.scratch(io)?;
            self.linear.bind(io)?.run(io.input_bytes(self.data)?, io.output_bytes(0)?, scratch);
            return Ok(());
        };
        let problem = *self.linear.product.problem();
        let parts = io.scratch::<f32>(problem.window.pixels() * problem.columns)?;
        let bias = io.scratch::<f32>(gather.channels)?;
        let lines = io.thread_scratch(gather.scratch_len())?;
        let scratch = self.linear.scratch(io)?;
        let layer = self.linear.bind(io)?;
        match (io.has_input(self.bias), problem.input) {
            (false, _) => bias.fill(0.0),
            (true, Input::Floats) => bias.copy_from_slice(io.input(self.bias)?),
            (true, _) => {
                let steps = io.ints(self.bias)?.iter().zip(layer.epilogue.scales.iter().cycle());
                for (to, (value, scale)) in bias.iter_mut().zip(steps) {
                    *to = value as f32 * scale * layer.epilogue.factor;
                }
            }
        }
        let info = io.input_info(self.data)?;
        let pixel = info.dtype.bytes_for(problem.depth());
        let input = io.input_bytes(self.data)?;
        let output = io.output_bytes(0)?;
        for band in gather.bands(info.shape[0]).take_while(|_| !io.cpu().gives_up()) {
            let parts = &mut parts[..band.pixels.len() * problem.columns];
            layer.run(
                &input[band.pixels.start * pixel..band.pixels.end * pixel],
                bytemuck::cast_slice_mut(parts),
                scratch,
            );
            gather.run(io.cpu(), &band, parts, bias, output, lines);
        }
        Ok(())
    }
}
