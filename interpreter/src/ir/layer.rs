//! A convolution or a matrix product, with the neighbouring ops that rewrites fold into it.

use std::sync::Arc;

use flintlite_kernels::post::{self, Clamp};
use flintlite_schema::{Builtin, options};

use super::{Fused, Node, Operation, clamp_for};
use crate::Result;

/// Its steps apply in the order of the fields. Operands are positions among the node's inputs.
#[derive(Clone)]
pub(crate) struct FusedLayer {
    /// Zeros around the input, before and after, for y then x. The layer's own padding is then VALID.
    pub padding: [[usize; 2]; 2],
    pub kind: LayerKind,
    pub weights: usize,
    /// The weights are bytes that a DEQUANTIZE made floats of, so the input is not to be quantized.
    pub weight_only: bool,
    /// It may name an omitted input.
    pub bias: usize,
    pub activation: Clamp,
    pub residual: Option<Residual>,
    /// Float layers only.
    pub curve: Curve,
}

/// The activation in a table of options does not count: [`FusedLayer::activation`] has it.
#[derive(Clone)]
pub(crate) enum LayerKind {
    Conv(options::Conv2d),
    Depthwise(options::DepthwiseConv2d),
    FullyConnected(options::FullyConnected),
    Pruned(PrunedWeights),
}

/// The lengths of a sparse matrix of weights, and how it lies.
#[derive(Clone, Copy)]
pub(crate) struct PrunedWeights {
    pub depth: usize,
    pub units: usize,
    /// It is stored as depth by units.
    pub units_last: bool,
}

/// A tensor that is added to a layer's result.
#[derive(Clone, Copy)]
pub(crate) struct Residual {
    pub operand: usize,
    /// Of the sum.
    pub clamp: Clamp,
    /// The sum's rank: the residual may give it leading axes of length 1.
    pub rank: usize,
}

/// An activation function that is no clamp.
#[derive(Clone, Default)]
pub(crate) enum Curve {
    #[default]
    None,
    Plain(post::Curve<'static>),
    Prelu(Arc<[f32]>),
}

impl Curve {
    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    #[inline]
    pub fn borrowed(&self) -> post::Curve<'_> {
        match self {
            Self::None => post::Curve::None,
            Self::Plain(curve) => *curve,
            Self::Prelu(slopes) => post::Curve::Prelu(slopes),
        }
    }
}

impl FusedLayer {
    /// A layer whose inputs are its data, weights and bias.
    pub fn plain(kind: LayerKind, activation: Clamp) -> Self {
        Self {
            padding: [[0; 2]; 2],
            kind,
            weights: 1,
            weight_only: false,
            bias: 2,
            activation,
            residual: None,
            curve: Curve::None,
        }
    }

    /// The layer that a node is, whether or not anything is fused into it. Fails on bad options.
    pub fn of(node: &Node) -> Result<Option<Self>> {
        let (activation, kind) = match &node.operation {
            Operation::Builtin(Builtin::Conv2d) => {
                node.options().map(|it: options::Conv2d| (it.activation, LayerKind::Conv(it)))?
            }
            Operation::Builtin(Builtin::DepthwiseConv2d) => node
                .options()
                .map(|it: options::DepthwiseConv2d| (it.activation, LayerKind::Depthwise(it)))?,
            Operation::Builtin(Builtin::FullyConnected) => node
                .options()
                .map(|it: options::FullyConnected| (it.activation, LayerKind::FullyConnected(it)))?,
            Operation::Fused(fused) if let Fused::Layer(layer) = &**fused => return Ok(Some(layer.clone())),
            _ => return Ok(None),
        };
        ensure!(node.reads().count() <= 3 && node.input(3).is_none(), Malformed, "it has too many inputs");
        Ok(Some(Self::plain(kind, clamp_for(activation))))
    }

    /// Appends its operands, but for its data, to another node's inputs.
    pub fn moved(mut self, from: &Node, to: &mut Node) -> Self {
        let residual = self.residual.as_mut().map(|residual| &mut residual.operand);
        for operand in [&mut self.weights, &mut self.bias].into_iter().chain(residual) {
            *operand = to.push_input(from.input(*operand));
        }
        self
    }
}

/// A depthwise convolution with the convolutions before and after it. The first layer reads input 0.
/// The node's intermediates are the depthwise layer's input and output.
#[derive(Clone)]
pub(crate) struct Bands {
    pub expand: Option<FusedLayer>,
    pub depthwise: FusedLayer,
    pub project: Option<FusedLayer>,
}
