//! Sparse constants, and the forms that kernels take them in.

use std::sync::Arc;

use flintlite_kernels::sparse::{self, Entries, Storage};
use flintlite_schema::{Bytes, Level, Sparsity};
use smallvec::SmallVec;

use super::reals::Reals;
use crate::ir::Constant;
use crate::memory::{Buffer, Quota};
use crate::ops::layout::elements::copy_element;
use crate::ops::prelude::*;

/// A sparse constant, in any layout of the file format.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub tensor: &'a TensorInfo,
    pub values: &'a Constant,
    pub(super) layout: &'a Arc<Sparsity>,
}

/// All that a sparse constant's derived forms depend on, its values apart.
type Identity = (Arc<Sparsity>, Shape, DataType);

impl<'a> Stored<'a> {
    pub fn new(tensor: &'a TensorInfo) -> Result<Self> {
        match (&tensor.constant, &tensor.sparsity) {
            (Some(values), Some(layout)) => Ok(Self { tensor, values, layout }),
            _ => bail!("a {} tensor of shape {} is no sparse constant", tensor.dtype, tensor.shape),
        }
    }

    pub(super) fn identity(&self) -> Identity {
        (Arc::clone(self.layout), self.tensor.shape.clone(), self.tensor.dtype)
    }

    /// Calls `visit(position, offset)` for each stored value, with its row-major offset.
    fn for_each(&self, visit: &mut dyn FnMut(usize, u64)) {
        let Sparsity { traversal_order, block_map, levels, .. } = &**self.layout;
        let shape = &self.tensor.shape;
        let stride_of = |axis: usize| shape[axis + 1..].iter().map(|&length| length as u64).product::<u64>();
        let mut strides: SmallVec<[u64; 8]> = (0..shape.rank()).map(stride_of).collect();
        let mut walk: SmallVec<[sparse::Level; 8]> = SmallVec::new();
        // From the inside out, each block lengthens the steps of the axis that it divides.
        for (level, &axis) in levels.iter().zip(traversal_order).rev() {
            let mut stride = 0;
            let storage = match level {
                Level::Compressed { segments, indices } => Storage::Compressed { segments, indices },
                &Level::Dense(size) => {
                    if let Some(block) = axis.checked_sub(shape.rank()) {
                        stride = strides[block_map[block]];
                        strides[block_map[block]] = stride.saturating_mul(size as u64);
                    }
                    Storage::Dense(size)
                }
            };
            walk.push(sparse::Level { storage, stride });
        }
        walk.reverse();
        for (level, &axis) in walk.iter_mut().zip(traversal_order).filter(|(_, axis)| **axis < shape.rank()) {
            level.stride = strides[axis];
        }
        sparse::for_each_stored(&walk, visit);
    }

    /// Writes the stored values into zeroed memory. As in LiteRT, the rest ignore any zero point.
    pub(super) fn place(&self, out: &mut [u8]) {
        let bits = self.tensor.dtype.bits();
        let values = &self.values.bytes()[..];
        self.for_each(&mut |from, to| copy_element(bits, values, from, out, to as usize));
    }

    /// The dense constant, made once for all interpreters of the model.
    pub fn densified(&self, quota: &Quota) -> Result<Constant> {
        let dense = quota.derive(self.values, self.identity(), |quota| {
            let mut buffer = Buffer::new(self.tensor.byte_len(), quota)?;
            self.place(buffer.values_mut());
            Ok(Constant::new(Bytes::new(buffer)))
        });
        dense.map(Arc::unwrap_or_clone)
    }

    /// How many values it stores, if they have 8 bits or more.
    pub fn count(&self) -> usize {
        self.values.bytes().len() / self.tensor.dtype.bytes_for(1).max(1)
    }

    /// Its entries in the order of `key(offset)`, which becomes their offset. Their values hold the
    /// bits of their positions among the stored values.
    pub(super) fn sorted(&self, quota: &Quota, key: &dyn Fn(u64) -> u64) -> Result<Sorted> {
        let count = self.count();
        ensure!(u32::try_from(count).is_ok(), Limit, "a sparse constant has {count} values");
        let mut list = Sorted::new(count, quota)?;
        let mut spare = Sorted::new(count, quota)?;
        let entries = list.entries();
        self.for_each(&mut |position, offset| {
            (entries.offsets[position], entries.values[position]) =
                (key(offset), f32::from_bits(position as u32));
        });
        let entries = sparse::sort(entries, spare.entries());
        let mut sorted = Sorted::new(entries.offsets.len(), quota)?;
        sorted.offsets.values_mut().copy_from_slice(entries.offsets);
        sorted.values.values_mut().copy_from_slice(entries.values);
        Ok(sorted)
    }

    /// Its entries as floats in row-major order, made once for all interpreters of the model.
    pub(super) fn real_entries(&self, quota: &Quota) -> Result<Arc<Sorted>> {
        let reals = Reals::new(self.tensor)?;
        quota.derive(self.values, (self.identity(), self.tensor.quantization.clone()), |quota| {
            let mut sorted = self.sorted(quota, &|offset| offset)?;
            let Entries { offsets, values } = sorted.entries();
            for (&offset, value) in offsets.iter().zip(values) {
                *value = reals.get(value.to_bits() as usize, offset);
            }
            Ok(sorted)
        })
    }
}

/// Entries that last beyond one invoke.
#[derive(Default)]
pub(super) struct Sorted {
    pub offsets: Buffer,
    pub values: Buffer,
}

impl Sorted {
    fn new(count: usize, quota: &Quota) -> Result<Self> {
        let mut sorted = Self::default();
        sorted.resize(count, quota).map(|()| sorted)
    }

    pub fn resize(&mut self, count: usize, quota: &Quota) -> Result<()> {
        self.offsets.resize(count.saturating_mul(size_of::<u64>()), quota)?;
        self.values.resize(count.saturating_mul(size_of::<f32>()), quota)
    }

    pub fn entries(&mut self) -> Entries<'_> {
        Entries { offsets: self.offsets.values_mut(), values: self.values.values_mut() }
    }
}
