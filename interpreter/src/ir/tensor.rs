//! What is known about a tensor before it is computed.

use std::sync::Arc;

use bytemuck::Pod;
use flintlite_kernels::{Number, Quantized};
use flintlite_schema::{self as schema, Bytes, Shape, Sparsity};

use super::{Constant, Ints, number_of};
use crate::{DataType, Element, Result};

/// The type and shape of an operator's input or output.
#[derive(Clone, Default)]
pub struct TensorInfo {
    pub(crate) dtype: DataType,
    pub(crate) shape: Shape,
    /// The shape is known only while running. Until then `shape` is a hint.
    pub(crate) dynamic: bool,
    /// The file leaves the length of some axis open.
    pub(crate) open_shape: bool,
    pub(crate) quantization: Option<Arc<schema::Quantization>>,
    pub(crate) blocks: Option<Arc<Blocks>>,
    /// Only DENSIFY, and the nodes that sparse expanders make, read tensors that have this.
    pub(crate) sparsity: Option<Arc<Sparsity>>,
    pub(crate) constant: Option<Constant>,
    pub(crate) is_variable: bool,
}

/// How long a tensor's bytes stay as and where they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// They never change, and cannot be written.
    Constant,
    /// They hold an op's state from one invoke to the next, and have a fixed place until a resize.
    Variable,
    /// They have a fixed place until a resize.
    Planned,
    /// Each invoke may give them another size and place.
    Dynamic,
}

/// How integers stand for real values: `scale * (integer - zero_point)`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quantization<'a> {
    /// One for the whole tensor, or one for each index of `axis`.
    pub scales: &'a [f32],
    /// As many as `scales`.
    pub zero_points: &'a [i32],
    /// The axis that several scales lie along.
    pub axis: usize,
}

impl<'a> Quantization<'a> {
    /// `None` for blocks, whose scales are tensors.
    pub(crate) fn of(stored: &'a schema::Quantization) -> Option<Self> {
        let schema::Quantization::Affine { scales, zero_points, axis } = stored else { return None };
        Some(Self { scales, zero_points, axis: *axis })
    }
}

/// Blockwise quantization: constants with one value for each `size` elements.
pub(crate) struct Blocks {
    pub size: usize,
    pub scales: TensorInfo,
    pub zero_points: Option<TensorInfo>,
}

impl TensorInfo {
    /// The type of the elements.
    pub fn dtype(&self) -> DataType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The scales and zero points, if it has any.
    pub fn quantization(&self) -> Option<Quantization<'_>> {
        Quantization::of(self.quantization.as_deref()?)
    }

    /// How long its bytes stay as and where they are.
    pub fn lifetime(&self) -> Lifetime {
        match self {
            Self { constant: Some(_), .. } => Lifetime::Constant,
            Self { is_variable: true, .. } => Lifetime::Variable,
            _ if self.is_growable() => Lifetime::Dynamic,
            _ => Lifetime::Planned,
        }
    }

    /// All but its values.
    pub(crate) fn from_file(stored: &schema::Tensor) -> Self {
        Self {
            quantization: stored.quantization.clone(),
            sparsity: stored.sparsity.clone(),
            is_variable: stored.is_variable,
            open_shape: stored.shape_signature.as_ref().is_some_and(|lengths| lengths.contains(&-1)),
            ..Self::new(stored.dtype, &stored.shape)
        }
    }

    pub(crate) fn new(dtype: DataType, shape: &[usize]) -> Self {
        Self { dtype, shape: shape.into(), ..Self::default() }
    }

    /// A small constant, for rewrites.
    pub(crate) fn of<T: Element>(shape: &[usize], values: &[T]) -> Result<Self> {
        let constant = Constant::new(Bytes::copy_of(bytemuck::cast_slice(values))?);
        Ok(Self { constant: Some(constant), ..Self::new(T::TYPE, shape) })
    }

    /// A computed tensor of the same type and quantization.
    pub(crate) fn like(&self, shape: &[usize]) -> Self {
        Self { quantization: self.quantization.clone(), ..Self::new(self.dtype, shape) }
    }

    /// Forgets what a plan has found out about it.
    pub(crate) fn reset(&mut self, declared: &Self) {
        if self.constant.is_none() || declared.constant.is_none() {
            self.shape.clone_from(&declared.shape);
            self.constant.clone_from(&declared.constant);
            self.dynamic = false;
        }
    }

    #[inline]
    pub(crate) fn elements(&self) -> usize {
        self.shape.elements()
    }

    /// Its dense size; 0 for strings and variants.
    pub(crate) fn byte_len(&self) -> usize {
        self.dtype.bytes_for(self.elements())
    }

    /// Whether an invoke may change its size in bytes, which keeps it out of the arena.
    pub(crate) fn is_growable(&self) -> bool {
        self.dynamic || self.dtype.bits() == 0
    }

    /// Whether it has no elements, and will have none.
    pub(crate) fn is_empty(&self) -> bool {
        !self.is_growable() && self.shape.contains(&0)
    }

    /// A constant's values, if they have type `T`.
    pub(crate) fn values<T: Element + Pod>(&self) -> Option<&[T]> {
        let bytes = self.constant.as_ref().filter(|_| self.dtype == T::TYPE)?.bytes();
        if bytes.is_empty() { Some(&[]) } else { bytemuck::try_cast_slice(bytes).ok() }
    }

    /// Integer constants of any width as `i64`s.
    pub(crate) fn ints(&self) -> Option<Ints<'_>> {
        Ints::new(self.dtype, self.constant.as_ref()?.bytes()).ok()
    }

    /// The scale and zero point of a tensor quantized as a whole, checked to be usable.
    ///
    /// Converters give the scale 0 to a tensor of zeros. The least normal float stands for it, and can divide.
    pub(crate) fn quantized(&self) -> Result<Quantized> {
        let dtype = self.dtype;
        let Some(Quantization { scales: &[scale], zero_points: &[zero_point], .. }) = self.quantization()
        else {
            bail!("a {dtype} tensor of shape {} needs one scale and zero point", self.shape);
        };
        ensure!((0.0..f32::INFINITY).contains(&scale), "a {dtype} tensor has the scale {scale}");
        let (low, high) = self.limits();
        ensure!((low..=high).contains(&zero_point), "a {dtype} tensor has the zero point {zero_point}");
        // Kernels take smaller integers as bytes.
        let byte = if low < 0 { Number::I8 } else { Number::U8 };
        Ok(Quantized {
            number: number_of(dtype).unwrap_or(byte),
            scale: scale.max(f32::MIN_POSITIVE),
            zero_point,
        })
    }

    /// Whether it has a scale other than 0, which converters also leave on plain integers.
    pub(crate) fn has_scale(&self) -> bool {
        self.quantization().is_some_and(|table| table.scales != [0.0])
    }

    /// The least and greatest values of a quantized type.
    pub(crate) fn limits(&self) -> (i32, i32) {
        match (self.dtype, self.dtype.bits()) {
            (DataType::U4 | DataType::U8 | DataType::U16, bits) => (0, (1 << bits) - 1),
            (_, bits @ 2..=16) => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => (i32::MIN, i32::MAX),
        }
    }
}
