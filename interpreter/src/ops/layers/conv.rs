//! CONV_2D and FULLY_CONNECTED, with whatever rewrites folded into them.

use flintlite_kernels::gemm::{Addend, Output, Problem, WeightFormat};
use flintlite_kernels::post::Clamp;
use flintlite_schema::options::WeightsFormat;

use super::linear::{Layer, Linear, Parameters, ends};
use super::plain_weights::Conversion;
use crate::ops::extras::{Extras, OwnedCurve};
use crate::ops::prelude::*;

const PARAMETERS: Parameters = Parameters { weights: 1, bias: Some(2) };

pub(super) struct Dense {
    linear: Linear,
    extras: Extras,
}

/// The layer of a CONV_2D whose input and output may lie inside a fused node.
pub(crate) fn convolution_layer(
    node: &Prepare,
    (options, extras): (&options::Conv2d, &Extras),
    [input, output]: [&TensorInfo; 2],
    parameters: Parameters,
) -> Result<Layer> {
    let filter = &node.input(parameters.weights)?.shape;
    let [columns, height, width, depth] = filter.dims("the filter")?;
    let (strides, dilations) =
        ([options.stride_h, options.stride_w], [options.dilation_h, options.dilation_w]);
    let window = extras.window(&input.shape, [height, width], strides, dilations, options.padding)?;
    let groups = window.channels.checked_div(depth).unwrap_or(1);
    ensure!(
        groups > 0 && groups * depth == window.channels && columns.is_multiple_of(groups),
        "the input's {} channels do not fit a filter of shape {filter}",
        window.channels
    );
    let ends = ends(node, input, output, clamp_for(options.activation))?;
    Layer::new(node, Problem { window, groups, ..Problem::new(0, 0, columns) }, ends, parameters)
}

fn convolution(node: &Prepare) -> Result<(Layer, Shape)> {
    let tensors = [node.input(0)?, node.output(0)?];
    let layer = convolution_layer(node, (&node.options()?, &Extras::of(node)), tensors, PARAMETERS)?;
    let Problem { window, columns, .. } = layer.problem;
    Ok((layer, [window.batch, window.y.output, window.x.output, columns][..].into()))
}

/// The sizes of a FULLY_CONNECTED, and its result's shape.
pub(super) fn fully_connected_shape(node: &Prepare) -> Result<(Problem, Shape)> {
    let options: options::FullyConnected = node.options()?;
    let input = node.input(0)?;
    let weights = node.input(1)?;
    let [columns, depth] = weights.shape.dims("the weights")?;
    let whole_rows = depth > 0 && input.elements().is_multiple_of(depth);
    ensure!(
        if options.keep_num_dims { input.shape.last() == Some(&depth) } else { whole_rows },
        "an input of shape {} does not fit weights of shape {}",
        input.shape,
        weights.shape
    );
    let mut shape: Shape = match options.keep_num_dims {
        true => input.shape[..input.shape.rank() - 1].into(),
        false => [input.elements() / depth][..].into(),
    };
    let problem = Problem::new(shape.elements(), depth, columns);
    shape.push(columns);
    Ok((problem, shape))
}

fn fully_connected(node: &mut Prepare) -> Result<(Layer, Shape)> {
    let options: options::FullyConnected = node.options()?;
    let (problem, shape) = fully_connected_shape(node)?;
    let ends = ends(node, node.input(0)?, node.output(0)?, clamp_for(options.activation))?;
    let mut layer = Layer::new(node, problem, ends, PARAMETERS)?;
    if options.weights_format == WeightsFormat::Shuffled4x16 {
        let weights = node.input(1)?;
        let depth = problem.depth();
        ensure!(
            weights.dtype == DataType::U8 && problem.columns % 4 == 0 && depth % 16 == 0,
            "shuffled weights must be uint8 in tiles of 4 by 16, not {} of shape {}",
            weights.dtype,
            weights.shape
        );
        layer.conversion = Some(Conversion::Unshuffle(depth));
    }
    if node.output_count() == 2 {
        // LiteRT's workspace for shuffled weights, which nothing here needs.
        node.set_output_shape(1, &[0])?;
    }
    Ok((layer, shape))
}

/// Checks a layer's extras against its arithmetic, and the residual against the result's shape.
pub(super) fn check_extras(
    extras: &Extras,
    problem: &Problem,
    residual: Option<&TensorInfo>,
    shape: &[usize],
) -> Result<()> {
    let floats = matches!(problem.format, WeightFormat::F32 | WeightFormat::F16);
    ensure!(floats || matches!(extras.curve, OwnedCurve::None), "only float layers take a curve");
    ensure!(extras.residual.is_some() == residual.is_some(), Malformed, "it has too many inputs");
    let fits = |residual: &TensorInfo| {
        let ((width, rows), (columns, pixels)) = residual.shape.split_last().zip(shape.split_last())?;
        let floats = residual.dtype == DataType::F32 && matches!(problem.output, Output::Floats(_));
        (floats && rows == pixels && width <= columns).then_some(())
    };
    ensure!(residual.is_none_or(|residual| fits(residual).is_some()), "the residual does not fit the result");
    Ok(())
}

/// Input `index`, to be added to a layer's result, which may already be in its place.
pub(super) fn addend<'a>(io: &mut Eval<'a>, index: usize, clamp: Clamp) -> Result<Addend<'a>> {
    let width = io.input_info(index)?.shape.last().copied().unwrap_or(1);
    Ok(Addend { values: if io.overwrites(index) { None } else { Some(io.input(index)?) }, width, clamp })
}

impl Kernel for Dense {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let (layer, mut shape) =
            if node.code() == Some(Builtin::Conv2d) { convolution(node)? } else { fully_connected(node)? };
        let extras = Extras::of(node);
        (shape.rank()..extras.rank).for_each(|_| shape.insert(0, 1));
        check_extras(&extras, &layer.problem, node.optional_input(Extras::RESIDUAL), &shape)?;
        node.set_output_shape(0, &shape)?;
        if extras.residual.is_some() {
            node.may_overwrite(Extras::RESIDUAL);
        }
        Ok(Self { linear: layer.plan(node)?, extras })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let addend = self.extras.residual.map(|clamp| addend(io, Extras::RESIDUAL, clamp)).transpose()?;
        let scratch = self.linear.scratch(io)?;
        let layer = self.linear.bind(io)?.then(addend, self.extras.curve.get());
        layer.run(io.input_bytes(0)?, io.output_bytes(0)?, scratch);
        Ok(())
    }
}
