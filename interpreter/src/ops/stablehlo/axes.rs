//! Checks on the lists of axes and lengths in StableHLO's options.

use crate::ops::prelude::*;

/// Distinct axes of a tensor of this rank. They never count from the end.
pub(super) fn axes(role: &str, list: &[i64], rank: usize) -> Result<Shape> {
    let mut axes = Shape::default();
    for &axis in list {
        ensure!((0..rank as i64).contains(&axis), "dimension {axis} of the {role} is outside rank {rank}");
        ensure!(!axes.contains(&(axis as usize)), "dimension {axis} is repeated in the {role}");
        axes.push(axis as usize);
    }
    Ok(axes)
}

/// The axes below `rank` that are not listed.
pub(super) fn others(listed: &[usize], rank: usize) -> Shape {
    (0..rank).filter(|axis| !listed.contains(axis)).collect()
}

/// The lengths of some axes.
pub(super) fn lengths(shape: &[usize], axes: &[usize]) -> Shape {
    axes.iter().map(|&axis| shape[axis]).collect()
}

/// A number from `least` to 2^31 for each of `count` axes.
pub(super) fn per_axis(role: &str, list: &[i64], count: usize, least: usize) -> Result<Shape> {
    ensure!(list.len() == count, "it has {} {role}, but needs {count}", list.len());
    let fit = list.iter().all(|n| (least as i64..=i32::MAX.into()).contains(n));
    ensure!(fit, "the {role} {list:?} must be from {least} to 2^31");
    Ok(list.iter().map(|&n| n as usize).collect())
}

/// Strides or dilations, which are all 1 if the list is empty.
pub(super) fn steps(role: &str, list: &[i64], count: usize) -> Result<Shape> {
    if list.is_empty() { Ok((0..count).map(|_| 1).collect()) } else { per_axis(role, list, count, 1) }
}

/// The amounts before each axis and those after it, from a list of pairs or an empty one.
pub(super) fn edges(pairs: &[i64], count: usize) -> Result<[Vec<i64>; 2]> {
    let given = pairs.len();
    ensure!(given == 0 || given == 2 * count, "it has {given} amounts of padding, but needs {}", 2 * count);
    Ok([0, 1].map(|side| (0..count).map(|axis| pairs.get(2 * axis + side).copied().unwrap_or(0)).collect()))
}

/// How many windows of `taps` elements, `dilation` apart, fit along an axis.
pub(super) fn window_count(len: usize, taps: usize, stride: usize, dilation: usize) -> usize {
    let reach = taps.checked_sub(1).map_or(0, |gaps| gaps.saturating_mul(dilation).saturating_add(1));
    len.checked_sub(reach).filter(|_| len > 0).map_or(0, |room| room / stride + 1)
}

/// The bytes of one element of a type that has whole ones.
pub(super) fn width(node: &Prepare, dtype: DataType) -> Result<usize> {
    if dtype.bits() < 8 { Err(node.unsupported_types()) } else { Ok(dtype.bits() / 8) }
}

/// The types of the first `count` inputs, which must have one shape.
pub(super) fn operand_types(node: &Prepare, count: usize) -> Result<Vec<DataType>> {
    let first = &node.input(0)?.shape;
    let checked = |index| {
        let TensorInfo { dtype, shape, .. } = node.input(index)?;
        ensure!(shape == first, "input {index} has shape {shape}, but the first has {first}");
        width(node, *dtype).map(|_| *dtype)
    };
    (0..count).map(checked).collect()
}

/// For ops whose count of inputs follows from their count of results.
pub(super) fn check_input_count(node: &Prepare, inputs: usize) -> Result<()> {
    let given = node.input_count();
    let results = node.output_count();
    ensure!(given == inputs, Malformed, "it has {given} inputs, but {results} results need {inputs}");
    Ok(())
}

/// Checks the scalars that follow the operands of a reduction.
pub(super) fn check_initial_values(node: &Prepare, types: &[DataType]) -> Result<()> {
    for (index, &wanted) in types.iter().enumerate() {
        let TensorInfo { dtype, shape, .. } = node.input(types.len() + index)?;
        ensure!(shape.is_empty(), "initial value {index} has shape {shape}, but must be a scalar");
        ensure!(*dtype == wanted, "initial value {index} has type {dtype}, but its input has {wanted}");
    }
    Ok(())
}
