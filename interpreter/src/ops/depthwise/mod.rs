//! DEPTHWISE_CONV_2D: filters each channel of an image by itself.

use flintlite_kernels::depthwise::{Epilogue, Filter, Layer, Plan, Rescale, Weights};
use flintlite_kernels::post::Clamp;
use flintlite_kernels::window::Window;
use flintlite_kernels::{Isa, Number};

use super::extras::{Extras, OwnedCurve};
use super::prelude::*;
use super::reduction::number_of;

pub(super) const OPS: &[Op] = &[Op::builtin(
    Builtin::DepthwiseConv2d,
    boxed::<Depthwise>,
    2..=3,
    "float32, float16, bfloat16, int8, uint8, int16; int8 or int4 weights for any but uint8",
)];

/// A layer's tensors, which need not be the operands of one node.
#[derive(Clone, Copy)]
pub(crate) struct Tensors<'a> {
    pub input: &'a TensorInfo,
    pub filter: &'a TensorInfo,
    pub bias: Option<&'a TensorInfo>,
    /// Only its type and quantization matter.
    pub output: &'a TensorInfo,
}

pub(crate) struct Depthwise {
    pub window: Window,
    pub plan: Plan,
    /// Of the output.
    channels: usize,
    /// Holds the weights' scales.
    filter: TensorInfo,
    weights: Weights,
    bias: Option<Number>,
    clamp: Clamp,
    curve: OwnedCurve,
    rescale: Option<Rescale>,
}

impl Depthwise {
    pub fn new(
        isa: Isa,
        tensors: Tensors,
        options: &options::DepthwiseConv2d,
        extras: Extras,
    ) -> Result<Self> {
        let Tensors { input, filter, bias, output } = tensors;
        let [one, height, width, channels] = filter.shape.dims("the filter")?;
        let strides = [options.stride_h, options.stride_w];
        let dilations = [options.dilation_h, options.dilation_w];
        let window = extras.window(&input.shape, [height, width], strides, dilations, options.padding)?;
        // As in LiteRT the shapes give the multiplier, since some converters leave the option wrong.
        ensure!(
            one == 1 && window.channels > 0 && channels.is_multiple_of(window.channels),
            "a filter of shape {} does not fit an input of {} channels",
            filter.shape,
            window.channels
        );
        let (number, weights) = types(input, filter, channels)?;
        let clamp = clamp_for(options.activation);
        let rescale = match number {
            Number::F32 => None,
            _ => Some(Rescale {
                input_zero_point: input.affine()?.zero_point,
                ratio: input.affine()?.scale / output.affine()?.scale,
                rule: requantize_for(output, clamp)?,
            }),
        };
        if let OwnedCurve::Prelu(slopes) = &extras.curve {
            ensure!(slopes.len() == channels, "{} slopes do not fit {channels} channels", slopes.len());
        }
        Ok(Self {
            window,
            plan: Plan::new(isa, number, &window, channels / window.channels).map_err(no_kernel)?,
            channels,
            filter: filter.like(&[]),
            weights,
            bias: bias.map(|bias| bias_type(bias, input.dtype, channels)).transpose()?,
            clamp,
            curve: extras.curve,
            rescale,
        })
    }

    pub fn output_shape(&self) -> [usize; 4] {
        [self.window.batch, self.window.y.output, self.window.x.output, self.channels]
    }

    /// The floats of scratch that [`Depthwise::layer`] needs.
    pub fn room(&self) -> usize {
        self.plan.room(self.weights)
    }

    /// The layer for one run, from the bytes of its filter and bias.
    pub fn layer<'a>(&'a self, weights: &'a [u8], bias: Option<&'a [u8]>, room: &'a mut [f32]) -> Layer<'a> {
        let scales = self.filter.quantization().map_or(&[][..], |quantization| quantization.scales);
        let epilogue =
            self.rescale.map_or(Epilogue::Float(self.clamp, self.curve.get()), Epilogue::Quantized);
        self.plan.layer(
            Filter { kind: self.weights, weights, scales, bias: self.bias.zip(bias) },
            epilogue,
            room,
        )
    }
}

impl Kernel for Depthwise {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let (input, filter) = (node.input(0)?, node.input(1)?);
        let tensors = Tensors { input, filter, bias: node.optional_input(2), output: node.output(0)? };
        let layer = Self::new(node.cpu().isa, tensors, &node.options()?, Extras::of(node))?;
        node.set_output(0, input.dtype, &layer.output_shape())?;
        node.reserve::<f32>(layer.room());
        node.reserve_per_thread::<f32>(layer.plan.scratch(&layer.window));
        node.describe(
            layer.plan.name(),
            (layer.window.pixels() as u64).saturating_mul(filter.elements() as u64),
        );
        Ok(layer)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let bias = io.has_input(2).then(|| io.input_bytes(2)).transpose()?;
        let layer = self.layer(io.input_bytes(1)?, bias, io.scratch(self.room())?);
        let scratch = io.thread_scratch(self.plan.scratch(&self.window))?;
        layer.run(io.cpu(), &self.window, io.input_bytes(0)?, io.output_bytes(0)?, scratch);
        Ok(())
    }
}

/// The types of the input and the weights, whose quantization it checks.
fn types(input: &TensorInfo, filter: &TensorInfo, channels: usize) -> Result<(Number, Weights)> {
    use DataType::{F32, I4, I8, I16, U8};
    let weights = match (input.dtype, filter.dtype) {
        (F32, F32) => return Ok((Number::F32, Weights::F32)),
        (F32 | I8 | I16, I8) => Weights::I8,
        (F32 | I8 | I16, I4) => Weights::I4,
        (U8, U8) => Weights::U8 { zero_point: filter.affine()?.zero_point as u8 },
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
    Ok((number_of(input.dtype).unwrap_or(Number::F32), weights))
}

fn bias_type(bias: &TensorInfo, input: DataType, channels: usize) -> Result<Number> {
    ensure!(bias.elements() == channels, "a bias of shape {} does not fit {channels} channels", bias.shape);
    Ok(match (input, bias.dtype) {
        (DataType::F32, DataType::F32) => Number::F32,
        (DataType::I8 | DataType::U8 | DataType::I16, DataType::I32) => Number::I32,
        (DataType::I16, DataType::I64) => Number::I64,
        (_, bias) => bail!(Unsupported, "no kernel takes an input of {input} and a bias of {bias}"),
    })
}
