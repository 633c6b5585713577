//! CONV_2D and FULLY_CONNECTED, with whatever rewrites folded into them.

use flintlite_kernels::gemm::{Addend, Epilogue, Output, Problem, WeightFormat};
use flintlite_schema::options::WeightsFormat;

use super::layer::{Layer, Parameters};
use super::linear::Linear;
use super::operands::ends;
use super::padded_rows::PaddedRows;
use super::plain_weights::Conversion;
use crate::ir::{Curve, FusedLayer, LayerKind, Residual};
use crate::ops::prelude::*;
use crate::ops::window::layer_window;

pub(crate) struct GemmLayer {
    linear: Linear,
    epilogue: FusedEpilogue,
    padded_rows: Option<PaddedRows>,
}

/// What follows a layer's activation.
pub(super) struct FusedEpilogue {
    residual: Option<Residual>,
    curve: Curve,
}

/// The layer that a node with the row of one is.
pub(crate) fn layer_of(node: &Prepare) -> Result<FusedLayer> {
    FusedLayer::of(node.node)?.ok_or_else(|| node.unsupported_types())
}

fn parameters_of(fused: &FusedLayer) -> Parameters {
    Parameters { weights: fused.weights, bias: Some(fused.bias) }
}

/// Any format but that of weight-only bytes follows from the tensors.
fn format_of(fused: &FusedLayer) -> WeightFormat {
    if fused.weight_only { WeightFormat::ScaledBytes } else { WeightFormat::F32 }
}

/// The layer of a CONV_2D, or of a DEPTHWISE_CONV_2D of one channel. Its input and output may lie inside a
/// fused node.
pub(super) fn convolution_layer(
    node: &Prepare,
    fused: &FusedLayer,
    [input, output]: [&TensorInfo; 2],
) -> Result<Layer> {
    let filter = &node.input(fused.weights)?.shape;
    let [mut columns, height, width, mut depth] = filter.dims("the filter")?;
    let is_depthwise = matches!(fused.kind, LayerKind::Depthwise(_));
    if is_depthwise {
        std::mem::swap(&mut columns, &mut depth);
    }
    let window = layer_window(fused, &input.shape, [height, width])?;
    let groups = window.channels.checked_div(depth).unwrap_or(1);
    ensure!(
        groups > 0 && groups * depth == window.channels && columns.is_multiple_of(groups),
        "the input's {} channels do not fit a filter of shape {filter}",
        window.channels
    );
    let ends = ends(node, input, output, fused.activation)?;
    let shape = Problem { window, groups, format: format_of(fused), ..Problem::new(0, 0, columns) };
    let mut layer = Layer::new(node, shape, ends, parameters_of(fused))?;
    if is_depthwise {
        layer.conversion = Some(Conversion::Transpose(columns));
    }
    Ok(layer)
}

fn convolution(node: &Prepare, fused: &FusedLayer) -> Result<(Layer, Shape)> {
    let layer = convolution_layer(node, fused, [node.input(0)?, node.output(0)?])?;
    let Problem { window, columns, .. } = layer.problem;
    Ok((layer, [window.batch, window.y.output, window.x.output, columns][..].into()))
}

/// The sizes of a FULLY_CONNECTED, and its result's shape.
pub(super) fn fully_connected_shape(
    node: &Prepare,
    options: &options::FullyConnected,
) -> Result<(Problem, Shape)> {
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

pub(super) fn fully_connected_result(node: &Prepare) -> Result<Shape> {
    let fused = layer_of(node)?;
    let LayerKind::FullyConnected(options) = &fused.kind else { return Err(node.unsupported_types()) };
    Ok(with_rank_of_sum(fully_connected_shape(node, options)?.1, &fused))
}

/// A residual may give a layer's result leading axes.
fn with_rank_of_sum(mut shape: Shape, fused: &FusedLayer) -> Shape {
    (shape.rank()..fused.residual.map_or(0, |residual| residual.rank)).for_each(|_| shape.insert(0, 1));
    shape
}

fn fully_connected(
    node: &mut Prepare,
    fused: &FusedLayer,
    options: &options::FullyConnected,
) -> Result<(Layer, Shape)> {
    let (problem, shape) = fully_connected_shape(node, options)?;
    let ends = ends(node, node.input(0)?, node.output(0)?, fused.activation)?;
    let mut layer =
        Layer::new(node, Problem { format: format_of(fused), ..problem }, ends, parameters_of(fused))?;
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

impl FusedEpilogue {
    /// Checks it against the layer's arithmetic, and the residual against the result's shape.
    pub fn new(node: &Prepare, fused: &FusedLayer, problem: &Problem, shape: &[usize]) -> Result<Self> {
        let floats = problem.format.is_float();
        ensure!(floats || fused.curve.is_none(), "only float layers take a curve");
        let fits = |residual: &TensorInfo| {
            let ((width, rows), (columns, pixels)) = residual.shape.split_last().zip(shape.split_last())?;
            let floats = matches!(
                (residual.dtype, problem.output),
                (DataType::F32, Output::Floats(_)) | (DataType::F16, Output::Halves(_))
            );
            (floats && rows == pixels && width <= columns).then_some(())
        };
        if let Some(residual) = fused.residual {
            ensure!(fits(node.input(residual.operand)?).is_some(), "the residual does not fit the result");
        }
        Ok(Self { residual: fused.residual, curve: fused.curve.clone() })
    }

    fn is_empty(&self) -> bool {
        self.residual.is_none() && self.curve.is_none()
    }

    /// The residual may already be in the result's place.
    #[inline(always)]
    pub fn bind<'a, 'e: 'a>(&'a self, epilogue: &mut Epilogue<'a>, io: &mut Eval<'e>) -> Result<()> {
        if let Some(Residual { operand, clamp, .. }) = self.residual {
            let width = io.input_info(operand)?.shape.last().copied().unwrap_or(1);
            let values = if io.overwrites(operand) { None } else { Some(io.input_bytes(operand)?) };
            epilogue.addend = Some(Addend { values, width, clamp });
        }
        epilogue.curve = self.curve.borrowed();
        Ok(())
    }
}

impl Kernel for GemmLayer {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let fused = layer_of(node)?;
        let (layer, shape) = match &fused.kind {
            LayerKind::FullyConnected(options) => fully_connected(node, &fused, options)?,
            _ => convolution(node, &fused)?,
        };
        let shape = with_rank_of_sum(shape, &fused);
        if let Some(residual) = fused.residual {
            node.may_overwrite(residual.operand);
        }
        let epilogue = FusedEpilogue::new(node, &fused, &layer.problem, &shape)?;
        node.set_output_shape(0, &shape)?;
        let padded_rows = PaddedRows::new(layer.problem.window.pixels())
            .filter(|_| matches!(fused.kind, LayerKind::FullyConnected(_)) && shape.elements() > 0);
        Ok(Self { linear: layer.plan(node)?, epilogue, padded_rows })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let scratch = self.linear.scratch(io)?;
        let input = io.input_bytes(0)?;
        let output = io.output_bytes(0)?;
        if self.epilogue.is_empty() && self.padded_rows.is_none() {
            return self.linear.run(io, input, output, scratch);
        }
        let mut layer = self.linear.bind(io)?;
        self.epilogue.bind(&mut layer.epilogue, io)?;
        match self.padded_rows {
            None => layer.run(input, output, scratch),
            Some(rows) => {
                let residual = layer.epilogue.addend.map(|it| it.values.unwrap_or(output));
                let distinct =
                    rows.distinct(input).max(residual.map_or(1, |residual| rows.distinct(residual)));
                rows.fill(output, distinct, |output| layer.run(input, output, scratch));
            }
        }
        Ok(())
    }
}
