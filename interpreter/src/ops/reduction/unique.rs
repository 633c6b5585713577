//! UNIQUE: a vector's distinct values in order of appearance, and which of them each element is.

use flintlite_kernels::Number;
use flintlite_kernels::reduce::{Ranked, sort_ranked};

use super::numbers::{ordered_number, store_integer};
use crate::ops::prelude::*;

pub(super) struct Unique {
    number: Number,
    index: Number,
    len: usize,
}

impl Kernel for Unique {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let input = node.input(0)?;
        let [len] = input.shape.dims("the input")?;
        let (Some(number), Some(index @ (Number::I32 | Number::I64)), true) = (
            ordered_number(input.dtype),
            ordered_number(node.output(1)?.dtype),
            node.output(0)?.dtype == input.dtype,
        ) else {
            return Err(node.unsupported_types());
        };
        node.set_output_shape(1, &[len])?;
        node.reserve::<Ranked>(len);
        Ok(Self { number, index, len })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { number, index, len } = *self;
        let input = io.input_bytes(0)?;
        let entries = io.scratch::<Ranked>(len)?;
        entries.iter_mut().enumerate().for_each(|(at, entry)| *entry = [number.key(input, at), at as u64]);
        sort_ranked(entries);
        let groups = || entries.chunk_by(|a, b| a[0] == b[0]);
        io.resize_output(0, &[groups().count()])?;
        let values = io.output_bytes(0)?;
        let labels = io.output_bytes(1)?;
        let label = |labels: &mut [u8], at: usize, label: i64| {
            store_integer(label, &mut labels[at * index.width()..][..index.width()]);
        };

        // Each element first points at its value's first appearance, which is numbered before it.
        for group in groups() {
            group.iter().for_each(|entry| label(labels, entry[1] as usize, group[0][1] as i64));
        }
        let mut slots = values.chunks_exact_mut(number.width()).zip(0..);
        for (at, value) in input.chunks_exact(number.width()).enumerate() {
            let first = index.integer(labels, at) as usize;
            if first < at {
                label(labels, at, index.integer(labels, first));
            } else if let Some((slot, place)) = slots.next() {
                slot.copy_from_slice(value);
                label(labels, at, place);
            }
        }
        Ok(())
    }
}
