//! Operators' options: one struct for each table, with its fields in slot order.

mod field;

pub use field::Options;
pub(crate) use field::{Field, FieldKind, Value};

use crate::{DataType, Result};

/// An options table.
pub trait Table: Default + Into<Options> {
    /// The table's fields, or its defaults when `options` holds none or another table.
    fn from_options(options: &Options) -> Result<Self>;
}

macro_rules! enumerations {
    ($($name:ident: $repr:ident { $first:ident, $($variant:ident),* })*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name { #[default] $first, $($variant),* }

        impl Field for $name {
            const KIND: FieldKind = <$repr>::KIND;

            fn from_value(value: &Value) -> Option<Self> {
                [Self::$first, $(Self::$variant),*].get(i64::from_value(value)? as usize).copied()
            }

            fn into_value(self) -> Value {
                Value::Int(self as i64)
            }
        }
    )*};
}

macro_rules! tables {
    (@default) => { Default::default() };
    (@default $value:expr) => { $value };
    ($($name:ident = $kind:literal { $($field:ident: $type:ty $(= $default:expr)?),* })*) => {
        $(
            #[derive(Clone, Debug, PartialEq)]
            pub struct $name { $(pub $field: $type,)* }

            impl Default for $name {
                fn default() -> Self {
                    Self { $($field: tables!(@default $($default)?),)* }
                }
            }

            impl Table for $name {
                #[inline]
                fn from_options(options: &Options) -> Result<Self> {
                    let mut table = Self::default();
                    let mut values = options.values_of($kind).iter();
                    $(field::assign(&mut table.$field, values.next(), stringify!($field))?;)*
                    Ok(table)
                }
            }

            impl From<$name> for Options {
                #[inline]
                fn from(table: $name) -> Self {
                    Self::new($kind, vec![$(Some(table.$field.into_value())),*])
                }
            }
        )*

        pub(crate) fn field_kinds(kind: u16) -> &'static [FieldKind] {
            match kind {
                $($kind => &[$(<$type>::KIND),*],)*
                _ => &[],
            }
        }
    };
}

enumerations! {
    Activation: i8 { None, Relu, ReluN1To1, Relu6, Tanh, SignBit }
    Combiner: i8 { Sum, Mean, SqrtN }
    Comparison: i32 { Eq, Ne, Ge, Gt, Le, Lt }
    ComparisonType: i32 { Unstated, Float, TotalOrder, Signed, Unsigned }
    LshKind: i8 { Unknown, Sparse, Dense }
    LstmKernel: i8 { Full, Basic }
    MirrorMode: i8 { Reflect, Symmetric }
    Padding: i8 { Same, Valid }
    RngAlgorithm: i8 { Default, Philox, ThreeFry }
    WeightsFormat: i8 { Plain, Shuffled4x16 }
    WindowFunction: i32 { Unsupported, Add, Mul, Minimum, Maximum, All, Any }
}

// A table's number is its place in the file's first options union, or 256 plus that in the second.
tables! {
    Conv2d = 1 {
        padding: Padding, stride_w: i32, stride_h: i32, activation: Activation, dilation_w: i32 = 1,
        dilation_h: i32 = 1, quantized_bias_type: DataType
    }
    DepthwiseConv2d = 2 {
        padding: Padding, stride_w: i32, stride_h: i32, depth_multiplier: i32, activation: Activation,
        dilation_w: i32 = 1, dilation_h: i32 = 1
    }
    LshProjection = 4 { kind: LshKind }
    Pool2d = 5 {
        padding: Padding, stride_w: i32, stride_h: i32, filter_width: i32, filter_height: i32,
        activation: Activation
    }
    Svdf = 6 { rank: i32, activation: Activation, asymmetric_inputs: bool }
    Rnn = 7 { activation: Activation, asymmetric_inputs: bool }
    FullyConnected = 8 {
        activation: Activation, weights_format: WeightsFormat, keep_num_dims: bool, asymmetric_inputs: bool,
        quantized_bias_type: DataType
    }
    Softmax = 9 { beta: f32 }
    Concatenation = 10 { axis: i32, activation: Activation }
    Add = 11 { activation: Activation, pot_scale_int16: bool = true }
    L2Norm = 12 { activation: Activation }
    LocalResponseNormalization = 13 { radius: i32, bias: f32, alpha: f32, beta: f32 }
    Lstm = 14 {
        activation: Activation, cell_clip: f32, proj_clip: f32, kernel_type: LstmKernel,
        asymmetric_inputs: bool
    }
    ResizeBilinear = 15 { new_height: i32, new_width: i32, align_corners: bool, half_pixel_centers: bool }
    Call = 16 { subgraph: i32 }
    Reshape = 17 { new_shape: Vec<i32> }
    SkipGram = 18 { ngram_size: i32, max_skip_size: i32, include_all_ngrams: bool }
    SpaceToDepth = 19 { block_size: i32 }
    EmbeddingLookupSparse = 20 { combiner: Combiner }
    Mul = 21 { activation: Activation }
    Gather = 23 { axis: i32, batch_dims: i32 }
    Reducer = 27 { keep_dims: bool }
    Sub = 28 { activation: Activation, pot_scale_int16: bool = true }
    Div = 29 { activation: Activation }
    Squeeze = 30 { squeeze_dims: Vec<i32> }
    SequenceRnn = 31 { time_major: bool, activation: Activation, asymmetric_inputs: bool }
    StridedSlice = 32 {
        begin_mask: i32, end_mask: i32, ellipsis_mask: i32, new_axis_mask: i32, shrink_axis_mask: i32,
        offset: bool
    }
    Split = 35 { num_splits: i32 }
    Cast = 37 { in_data_type: DataType, out_data_type: DataType }
    ArgMax = 40 { output_type: DataType }
    TransposeConv = 49 {
        padding: Padding, stride_w: i32, stride_h: i32, activation: Activation, quantized_bias_type: DataType
    }
    SparseToDense = 50 { validate_indices: bool }
    Shape = 55 { out_type: DataType }
    ArgMin = 57 { output_type: DataType }
    FakeQuant = 58 { min: f32, max: f32, num_bits: i32, narrow_range: bool }
    Pack = 59 { values_count: i32, axis: i32 }
    OneHot = 61 { axis: i32 }
    Unpack = 64 { num: i32, axis: i32 }
    BidirectionalSequenceLstm = 69 {
        activation: Activation, cell_clip: f32, proj_clip: f32, merge_outputs: bool, time_major: bool = true,
        asymmetric_inputs: bool
    }
    BidirectionalSequenceRnn = 70 {
        time_major: bool, activation: Activation, merge_outputs: bool, asymmetric_inputs: bool
    }
    UnidirectionalSequenceLstm = 71 {
        activation: Activation, cell_clip: f32, proj_clip: f32, time_major: bool, asymmetric_inputs: bool,
        diagonal_recurrent_tensors: bool
    }
    ResizeNearestNeighbor = 74 { align_corners: bool, half_pixel_centers: bool }
    LeakyRelu = 75 { alpha: f32 }
    MirrorPad = 77 { mode: MirrorMode }
    SplitV = 79 { num_splits: i32 }
    Unique = 80 { idx_out_type: DataType = DataType::I32 }
    ReverseSequence = 87 { seq_dim: i32, batch_dim: i32 }
    If = 92 { then_branch: i32, else_branch: i32 }
    While = 93 { cond: i32, body: i32 }
    DepthToSpace = 94 { block_size: i32 }
    BatchMatMul = 101 { adj_x: bool, adj_y: bool, asymmetric_inputs: bool }
    Cumsum = 102 { exclusive: bool, reverse: bool }
    CallOnce = 103 { init: i32 }
    Conv3d = 106 {
        padding: Padding, stride_d: i32, stride_w: i32, stride_h: i32, activation: Activation,
        dilation_d: i32 = 1, dilation_w: i32 = 1, dilation_h: i32 = 1
    }
    Hashtable = 107 { table_id: i32, key_dtype: DataType, value_dtype: DataType }
    VarHandle = 111 { container: String, shared_name: String }
    Random = 114 { seed: i64, seed2: i64 }
    Bucketize = 115 { boundaries: Vec<f32> }
    Gelu = 116 { approximate: bool }
    StablehloConcatenate = 257 { dimension: i64 }
    StablehloBroadcastInDim = 258 { broadcast_dimensions: Vec<i64> }
    StablehloSlice = 259 { start_indices: Vec<i64>, limit_indices: Vec<i64>, strides: Vec<i64> }
    StablehloConvolution = 260 {
        window_strides: Vec<i64>, padding: Vec<i64>, lhs_dilation: Vec<i64>, rhs_dilation: Vec<i64>,
        window_reversal: Vec<u8>, input_batch_dimension: i64, input_feature_dimension: i64,
        input_spatial_dimensions: Vec<i64>, kernel_input_feature_dimension: i64,
        kernel_output_feature_dimension: i64, kernel_spatial_dimensions: Vec<i64>,
        output_batch_dimension: i64, output_feature_dimension: i64, output_spatial_dimensions: Vec<i64>,
        feature_group_count: i64, batch_group_count: i64, precision_config: Vec<i32>
    }
    StablehloCustomCall = 261 {
        call_target_name: String, has_side_effect: bool, backend_config: String, api_version: i32,
        called_computations: Vec<i32>, custom_attributes: Vec<u8>
    }
    StablehloReduce = 262 { dimensions: Vec<i64>, body: i32 }
    StablehloScatter = 263 {
        indices_are_sorted: bool, update_window_dims: Vec<i64>, inserted_window_dims: Vec<i64>,
        scatter_dims_to_operand_dims: Vec<i64>, index_vector_dim: i64, unique_indices: bool,
        update_computation: i32
    }
    StablehloCompare = 264 { comparison_direction: Comparison, compare_type: ComparisonType }
    StablehloDynamicSlice = 265 { slice_sizes: Vec<i64> }
    StablehloPad = 266 {
        edge_padding_low: Vec<i64>, edge_padding_high: Vec<i64>, interior_padding: Vec<i64>
    }
    StablehloIota = 267 { iota_dimension: i64 }
    StablehloDotGeneral = 268 {
        lhs_batching_dimensions: Vec<i64>, rhs_batching_dimensions: Vec<i64>,
        lhs_contracting_dimensions: Vec<i64>, rhs_contracting_dimensions: Vec<i64>, precision_config: Vec<i32>
    }
    StablehloReduceWindow = 269 {
        window_dimensions: Vec<i64>, window_strides: Vec<i64>, base_dilations: Vec<i64>,
        window_dilations: Vec<i64>, padding: Vec<i64>, body: i32
    }
    StablehloSort = 270 { dimension: i64, is_stable: bool, comparator: i32 }
    StablehloWhile = 271 { cond: i32, body: i32 }
    StablehloGather = 272 {
        offset_dims: Vec<i64>, collapsed_slice_dims: Vec<i64>, start_index_map: Vec<i64>,
        index_vector_dim: i64, slice_sizes: Vec<i64>, indices_are_sorted: bool
    }
    StablehloTranspose = 273 { permutation: Vec<i64> }
    StablehloRngBitGenerator = 275 { algorithm: RngAlgorithm }
    ReduceWindow = 276 { reduce_function: WindowFunction }
    StablehloComposite = 277 {
        name: String, decomposition: i32, composite_attributes: Vec<u8>, composite_attributes_format: i8,
        version: i32
    }
    StablehloCase = 279 { branches: Vec<i32> }
}
