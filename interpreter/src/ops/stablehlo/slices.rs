//! What STABLEHLO_GATHER and STABLEHLO_SCATTER share: slices of an operand at starts from a tensor.

use flintlite_kernels::copy::View;
use flintlite_kernels::reduce::Extent;

use super::axes::{axes, others};
use super::tiles::offset;
use crate::ops::prelude::*;

/// The roles of the axes. The stack is the tensor that holds all the slices: GATHER's result, or
/// SCATTER's updates.
pub(super) struct Slices {
    /// The operand's axes that a slice keeps, and the stack's axes that they become.
    pub kept: Shape,
    pub window: Shape,
    /// The operand's axis for each component of a start.
    addressed: Shape,
    /// The lengths of the stack's other axes.
    batch: Shape,
    /// The indices, around the axis that holds a start's components.
    vectors: Extent,
}

impl Slices {
    /// Input 0 is the operand, and input `indices` holds the starts.
    pub fn new(
        node: &Prepare,
        indices: usize,
        window: &[i64],
        collapsed: &[i64],
        addressed: &[i64],
        vector_axis: i64,
    ) -> Result<Self> {
        let rank = node.input(0)?.shape.rank();
        let indices = node.input(indices)?;
        Ints::new(indices.dtype, &[])?;
        let mut batch = indices.shape.clone();
        ensure!(
            (0..=batch.rank() as i64).contains(&vector_axis),
            "the index vectors cannot lie along dimension {vector_axis} of shape {batch}"
        );
        // One past the last axis stands for vectors of one component.
        if vector_axis as usize == batch.rank() {
            batch.push(1);
        }
        let vectors = Extent::around(&batch, vector_axis as usize);
        batch.remove(vector_axis as usize);

        let addressed = axes("index map", addressed, rank)?;
        ensure!(
            addressed.len() == vectors.len,
            "index vectors of {} components cannot address dimensions {addressed}",
            vectors.len
        );
        let kept = others(&axes("collapsed dimensions", collapsed, rank)?, rank);
        let window = axes("window dimensions", window, batch.rank() + kept.len())?;
        ensure!(
            window.len() == kept.len() && window.is_sorted(),
            "dimensions {kept} of a slice cannot become dimensions {window}"
        );
        Ok(Self { kept, window, addressed, batch, vectors })
    }

    pub fn count(&self) -> usize {
        self.vectors.lines()
    }

    /// The stack's shape, for slices with these lengths along the operand's axes.
    pub fn stack_shape(&self, sizes: &[usize]) -> Shape {
        let mut shape = self.batch.clone();
        for (&axis, &at) in self.kept.iter().zip(self.window.iter()) {
            shape.insert(at, sizes[axis]);
        }
        shape
    }

    /// Views of the first slice at the operand's origin and in the stack, then of each slice's
    /// first element in the stack.
    pub fn views(&self, operand: &Shape, sizes: &[usize]) -> Result<[View; 3]> {
        let fits = sizes.iter().zip(operand.iter()).all(|(size, len)| size <= len);
        ensure!(fits, "slices of shape {sizes:?} do not fit in shape {operand}");
        let mut in_operand = View::dense(operand);
        let stack = View::dense(&self.stack_shape(sizes));
        in_operand.axes.iter_mut().zip(sizes).for_each(|(axis, &size)| axis.0 = size);
        let mut in_stack = View::repeated(&in_operand);
        for (&axis, &at) in self.kept.iter().zip(self.window.iter()) {
            in_stack.axes[axis] = stack.axes[at];
        }
        let batch_axes = others(&self.window, stack.axes.len());
        Ok([in_operand, in_stack, stack.permuted(&batch_axes)])
    }

    /// The axes that a slice's start names, each with its index along it.
    pub fn start(&self, indices: Ints, slice: usize) -> impl Iterator<Item = (usize, i64)> + Clone {
        let Extent { outer, len, inner } = self.vectors;
        let first = offset(&[(outer, (len * inner) as isize), (inner, 1)], slice);
        self.addressed
            .iter()
            .enumerate()
            .map(move |(component, &axis)| (axis, indices.get(first + component * inner)))
    }
}
