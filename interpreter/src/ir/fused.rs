//! The operations that rewrites and lowerings make. Most keep the shape that their output already has.

use flintlite_kernels::attention::{Attention, Rotary};
use flintlite_kernels::copy::View;
use flintlite_kernels::elementwise::Row;
use flintlite_kernels::post::Clamp;
use flintlite_kernels::sparse::{Product, Sum};
use flintlite_schema::{Builtin, Shape};

use super::{Bands, Formula, FusedLayer, LayerKind, OpKey, TensorInfo, Unary};

pub(crate) enum Fused {
    Layer(FusedLayer),
    Bands(Box<Bands>),
    /// Pruned layers that each read the result of the one before. The first reads input 0.
    PrunedChain(Vec<FusedLayer>),
    /// Of queries, keys, values and an optional mask.
    Attention(Box<Attention>),
    /// Of rows, cosines and sines.
    Rotary(Box<Rotary>),
    Norm(Norm),
    /// Several ops from bytes to bytes, looked up.
    Table(Row),
    /// The product of two floats plus a third, within bounds.
    MulAdd(Clamp),
    /// A function of one float, times another.
    Gated(Unary),
    StridedCopy(StridedCopy),
    /// A copy of a constant, for a result that must have bytes of its own.
    Constant,
    /// Of a tensor, the number of one of its rows, and the rows that take that one's place.
    SetRow,
    /// A DYNAMIC_UPDATE_SLICE within the variable that input 0 names, whose own bytes are the result.
    UpdateVariable,
    JoinVariable(JoinVariable),
    /// A formula's dense form.
    SparseExpression(Formula),
    SparseSum(Formula, Sum),
    /// Input 0 is the dense operand and input 1 an optional bias. The formula's sources follow.
    SparseProduct {
        formula: Formula,
        product: Product,
        clamp: Clamp,
    },
    /// Batches of products of `int64` or `float64` matrices.
    WideMatMul,
}

impl Fused {
    pub fn key(&self) -> OpKey<'static> {
        OpKey::Internal(match self {
            Self::Layer(layer) => match layer.kind {
                LayerKind::Conv(_) => return OpKey::Builtin(Builtin::Conv2d),
                LayerKind::Depthwise(_) => return OpKey::Builtin(Builtin::DepthwiseConv2d),
                LayerKind::FullyConnected(_) => return OpKey::Builtin(Builtin::FullyConnected),
                LayerKind::Pruned(weights) if weights.units_last => "PRUNED_MATMUL",
                LayerKind::Pruned(_) => "PRUNED_LAYER",
            },
            Self::Bands(_) => "BANDS",
            Self::PrunedChain(_) => "PRUNED_CHAIN",
            Self::Attention(_) => "ATTENTION",
            Self::Rotary(_) => "ROTARY",
            Self::Norm(Norm { centered: true, .. }) => "LAYER_NORM",
            Self::Norm(_) => "RMS_NORM",
            Self::Table(_) => "TABLE",
            Self::MulAdd(_) => "MUL_ADD",
            Self::Gated(_) => "GATED",
            Self::StridedCopy(_) => "STRIDED_COPY",
            Self::Constant => return OpKey::CONSTANT,
            Self::SetRow => "SET_ROW",
            Self::UpdateVariable => "UPDATE_VARIABLE",
            Self::JoinVariable(_) => "JOIN_VARIABLE",
            Self::SparseExpression(_) => "SPARSE_EXPRESSION",
            Self::SparseSum(..) => "SPARSE_SUM",
            Self::SparseProduct { .. } => "SPARSE_PRODUCT",
            Self::WideMatMul => "WIDE_MATMUL",
        })
    }
}

/// A layer norm, or an RMS norm if it is not centered.
#[derive(Clone, Copy)]
pub(crate) struct Norm {
    pub centered: bool,
    pub epsilon: f32,
    /// The elements in a row.
    pub len: usize,
}

impl Norm {
    pub const ROWS: usize = 0;
    /// Both are optional, and have a value for each column.
    pub const SCALE: usize = 1;
    pub const SHIFT: usize = 2;
}

/// What is left of a chain of slices, transposes and concatenations.
pub(crate) struct StridedCopy {
    pub shape: Shape,
    /// One for each input. Together they cover the output.
    pub pieces: Vec<Piece>,
}

pub(crate) struct Piece {
    pub from: View,
    pub to: View,
}

impl StridedCopy {
    /// An output of this shape that holds one view's elements in order.
    pub fn of_view(from: View, shape: &[usize]) -> Self {
        let to = View::dense(&from.lengths().collect::<Shape>());
        Self { shape: shape.into(), pieces: vec![Piece { from, to }] }
    }
}

/// The bytes of the variable that input 0 names, and then those of input 1.
#[derive(Clone)]
pub(crate) struct JoinVariable {
    /// What the variable is read as.
    pub past: TensorInfo,
    /// The end of the result becomes the variable's next value.
    pub shifts: bool,
}
