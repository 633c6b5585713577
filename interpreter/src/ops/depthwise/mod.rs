//! DEPTHWISE_CONV_2D: filters each channel of an image by itself.

use std::sync::OnceLock;

use flintlite_kernels::Number;
use flintlite_kernels::depthwise::{Epilogue, Filter, Layer, Plan, Rescale, Weights};
use flintlite_kernels::post::Clamp;
use flintlite_kernels::window::Window;

use super::layers::conv::{GemmLayer, layer_of};
use super::prelude::*;
use super::reduction::ordered_number;
use super::window::layer_window;
use crate::ir::{Curve, FusedLayer};

pub(super) const OPS: &[Op] = &[Op::builtin(
    Builtin::DepthwiseConv2d,
    prepare,
    2..=3,
    "float32, float16, bfloat16, int8, uint8, int16; int8 or int4 weights for any but uint8",
)];

/// A layer with a larger converted filter takes so long that converting it at each run does not show.
const MOST_KEPT_FLOATS: usize = 4 << 10;

/// A layer that spreads one channel over many is a plain convolution, which has faster kernels.
fn prepare(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    let input = node.input(0)?;
    let filter = node.input(1)?;
    let is_usual = match input.dtype {
        DataType::I8 => filter.quantization().is_some_and(|it| it.zero_points.iter().all(|&zero| zero == 0)),
        dtype => matches!(dtype, DataType::F32 | DataType::U8),
    };
    let spreads = input.shape.last() == Some(&1) && matches!(filter.shape[..], [1, _, _, (2..)]);
    let is_uniform = filter.dtype == input.dtype && node.output(0)?.dtype == input.dtype;
    if spreads && is_usual && is_uniform && filter.constant.is_some() {
        boxed::<GemmLayer>(node)
    } else {
        boxed::<Depthwise>(node)
    }
}

pub(crate) struct Depthwise {
    pub window: Window,
    pub plan: Plan,
    /// Of the output.
    channels: usize,
    /// Holds the weights' scales.
    filter: TensorInfo,
    /// Each with its position among the inputs.
    weights: (usize, Weights),
    bias: Option<(usize, Number)>,
    clamp: Clamp,
    curve: Curve,
    rescale: Option<Rescale>,
    /// For a filter that is converted only once.
    kept: Option<OnceLock<Vec<f32>>>,
}

impl Depthwise {
    /// The input and the output may lie inside a fused node. Of the output, only its type and quantization matter.
    pub fn new(node: &Prepare, fused: &FusedLayer, [input, output]: [&TensorInfo; 2]) -> Result<Self> {
        let filter = node.input(fused.weights)?;
        let bias = node.optional_input(fused.bias);
        let [one, height, width, channels] = filter.shape.dims("the filter")?;
        let window = layer_window(fused, &input.shape, [height, width])?;
        // As in LiteRT the shapes give the multiplier, since some converters leave the option wrong.
        ensure!(
            one == 1 && window.channels > 0 && channels.is_multiple_of(window.channels),
            "a filter of shape {} does not fit an input of {} channels",
            filter.shape,
            window.channels
        );
        let (number, weights) = types(input, filter, channels)?;
        let clamp = fused.activation;
        let rescale = match number {
            Number::F32 | Number::F16 => None,
            _ => Some(Rescale {
                input_zero_point: input.quantized()?.zero_point,
                ratio: input.quantized()?.scale / output.quantized()?.scale,
                rule: requantize_for(output, clamp)?,
            }),
        };
        if let Curve::Prelu(slopes) = &fused.curve {
            ensure!(slopes.len() == channels, "{} slopes do not fit {channels} channels", slopes.len());
        }
        Ok(Self {
            window,
            plan: Plan::new(node.cpu().isa, number, &window, channels / window.channels)
                .map_err(no_kernel)?,
            channels,
            filter: filter.like(&[]),
            weights: (fused.weights, weights),
            bias: bias
                .map(|bias| bias_type(bias, input.dtype, channels))
                .transpose()?
                .map(|number| (fused.bias, number)),
            clamp,
            curve: fused.curve.clone(),
            rescale,
            kept: None,
        })
    }

    pub fn output_shape(&self) -> [usize; 4] {
        [self.window.batch, self.window.y.output, self.window.x.output, self.channels]
    }

    /// The floats of scratch that [`Depthwise::bind`] needs.
    pub fn room(&self) -> usize {
        self.plan.room(self.weights.1)
    }

    /// The layer for one run.
    pub fn bind<'a, 'e: 'a>(&'a self, io: &mut Eval<'e>) -> Result<Layer<'a>> {
        let (weights, kind) = self.weights;
        let bias = self
            .bias
            .map(|(index, number)| io.input_bytes(index).map(|bytes| (number, bytes)))
            .transpose()?;
        let scales = self.filter.quantization().map_or(&[][..], |quantization| quantization.scales);
        let filter = Filter { kind, weights: io.input_bytes(weights)?, scales, bias };
        let epilogue =
            self.rescale.map_or(Epilogue::Float(self.clamp, self.curve.borrowed()), Epilogue::Quantized);
        let room = match &self.kept {
            Some(kept) => &kept.get_or_init(|| {
                let mut room = vec![0.0; self.room()];
                self.plan.pack(filter, epilogue, &mut room);
                room
            })[..],
            None => {
                let room = io.scratch(self.room())?;
                self.plan.pack(filter, epilogue, room);
                room
            }
        };
        Ok(self.plan.layer(filter, epilogue, room))
    }
}

impl Kernel for Depthwise {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let input = node.input(0)?;
        let filter = node.input(1)?;
        let mut layer = Self::new(node, &layer_of(node)?, [input, node.output(0)?])?;
        node.set_output(0, input.dtype, &layer.output_shape())?;
        let is_constant =
            filter.constant.is_some() && node.optional_input(2).is_none_or(|bias| bias.constant.is_some());
        if is_constant && node.may_keep() && layer.room() <= MOST_KEPT_FLOATS {
            node.keep::<f32>(layer.room());
            layer.kept = Some(OnceLock::new());
        } else {
            node.reserve::<f32>(layer.room());
        }
        node.reserve_per_thread::<f32>(layer.plan.scratch(&layer.window));
        node.describe(
            layer.plan.name(),
            (layer.window.pixels() as u64).saturating_mul(filter.elements() as u64),
        );
        Ok(layer)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let layer = self.bind(io)?;
        let scratch = io.thread_scratch(self.plan.scratch(&self.window))?;
        layer.run(io.cpu(), &self.window, io.input_bytes(0)?, io.output_bytes(0)?, scratch);
        Ok(())
    }
}

/// The types of the input and the weights, whose quantization it checks.
fn types(input: &TensorInfo, filter: &TensorInfo, channels: usize) -> Result<(Number, Weights)> {
    use DataType::{F16, F32, I4, I8, I16, U8};
    let weights = match (input.dtype, filter.dtype) {
        (F32, F32) => return Ok((Number::F32, Weights::F32)),
        (F16, F32) => return Ok((Number::F16, Weights::F32)),
        (F32 | I8 | I16, I8) => Weights::I8,
        (F32 | I8 | I16, I4) => Weights::I4,
        (U8, U8) => Weights::U8 { zero_point: filter.quantized()?.zero_point as u8 },
        (input, filter) => bail!(Unsupported, "no kernel takes an input of {input} and a filter of {filter}"),
    };
    let scales = filter
        .quantization()
        .filter(|it| it.axis == 3 || it.scales.len() == 1)
        .map_or(&[][..], |it| it.scales);
    ensure!(
        [1, channels].contains(&scales.len()),
        "the filter needs one scale, or one for each of its {channels} channels"
    );
    if let Some(scale) = scales.iter().find(|scale| !(0.0..f32::INFINITY).contains(*scale)) {
        bail!("the filter has the scale {scale}");
    }
    Ok((ordered_number(input.dtype).unwrap_or(Number::F32), weights))
}

fn bias_type(bias: &TensorInfo, input: DataType, channels: usize) -> Result<Number> {
    ensure!(bias.elements() == channels, "a bias of shape {} does not fit {channels} channels", bias.shape);
    Ok(match (input, bias.dtype) {
        (DataType::F32 | DataType::F16, DataType::F32) => Number::F32,
        (DataType::I8 | DataType::U8 | DataType::I16, DataType::I32) => Number::I32,
        (DataType::I16, DataType::I64) => Number::I64,
        (_, bias) => bail!(Unsupported, "no kernel takes an input of {input} and a bias of {bias}"),
    })
}
