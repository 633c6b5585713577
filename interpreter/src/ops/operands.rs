//! Checks and readers for the small inputs that steer an op: indices, lengths and single values.

use flintlite_schema::Shape;

use crate::ir::Ints;
use crate::op::{Prepare, TensorInfo};
use crate::{DataType, Result};

/// Checks that eval will be able to read a tensor as [`Ints`].
pub(crate) fn check_integers(tensor: &TensorInfo) -> Result<()> {
    Ints::new(tensor.dtype, &[]).map(drop)
}

/// The type of an input that must be one element.
pub(crate) fn single_element(node: &Prepare, index: usize) -> Result<DataType> {
    let TensorInfo { dtype, shape, .. } = node.input(index)?;
    ensure!(shape.elements() == 1, "input {index} has shape {shape}, but must be one element");
    Ok(*dtype)
}

/// The shape whose lengths an input holds.
pub(crate) fn shape_in(node: &Prepare, index: usize) -> Result<Shape> {
    Shape::from_signed(&node.ints(index)?.to_list()?)
}

/// The height and width that an input holds.
pub(crate) fn image_size_in(node: &Prepare, index: usize) -> Result<[usize; 2]> {
    let size = node.ints(index)?.to_list()?;
    ensure!(matches!(size[..], [(1..), (1..)]), "the size {size:?} must be two positive lengths");
    Shape::from_signed(&size)?.dims("the size")
}
