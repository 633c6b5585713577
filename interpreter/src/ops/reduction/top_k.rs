//! TOPK_V2: the greatest elements of each row, and where they are.

use bytemuck::{cast_slice, cast_slice_mut};
use flintlite_kernels::Number;
use flintlite_kernels::copy::{checked_positions, pick};
use flintlite_kernels::reduce::{Ranked, top_k, top_k_room};

use super::numbers::{ordered_number, store_integer};
use crate::ops::prelude::*;

pub(super) struct TopK {
    number: Number,
    index: Number,
    len: usize,
    k: usize,
}

impl Kernel for TopK {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let input = node.input(0)?;
        let (Some(number), Some(index @ (Number::I16 | Number::I32 | Number::I64))) =
            (ordered_number(input.dtype), ordered_number(node.output(1)?.dtype))
        else {
            return Err(node.unsupported_types());
        };
        let mut shape = input.shape.clone();
        let last = input.shape.axis(-1)?;
        let k = node.ints(1)?.scalar()?;
        let len = shape[last];
        ensure!((0..=len as i64).contains(&k), "k is {k}, but the rows have {len} elements");
        ensure!(index != Number::I16 || len <= 1 << 15, "int16 cannot index rows of {len} elements");
        shape[last] = k as usize;
        node.set_output(0, input.dtype, &shape)?;
        node.set_output_shape(1, &shape)?;
        node.reserve_per_thread::<Ranked>(top_k_room(len, k as usize));
        Ok(Self { number, index, len, k: k as usize })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { number, index, len, k } = *self;
        let input = io.input_bytes(0)?;
        let values = io.output_bytes(0)?;
        let positions = io.output_bytes(1)?;
        let width = number.width();
        let scratch = io.thread_scratch(top_k_room(len, k))?;
        let row_bytes = k * index.width();
        let work = len.saturating_mul(4);
        let isa = io.cpu().isa;
        io.cpu().split_with(positions, row_bytes, work, scratch, |first, part, scratch| {
            let rows = input.chunks_exact(len * width).skip(first);
            for (row, positions) in rows.zip(part.chunks_exact_mut(row_bytes)) {
                let best = top_k(isa, number, row, k, scratch);
                if index == Number::I32 {
                    best.zip(cast_slice_mut(positions)).for_each(|(position, to)| *to = position as i32);
                    continue;
                }
                for (position, to) in best.zip(positions.chunks_exact_mut(index.width())) {
                    store_integer(position as i64, to);
                }
            }
        });
        let rows = input.chunks_exact(len * width).zip(positions.chunks_exact(row_bytes));
        for ((row, positions), values) in rows.zip(values.chunks_exact_mut(k * width)) {
            let picks: &mut [usize] = &mut cast_slice_mut(scratch)[..k];
            // A cancelled invoke may leave positions unwritten.
            if index != Number::I32 || !checked_positions(cast_slice(positions), len, picks) {
                for (at, pick) in picks.iter_mut().enumerate() {
                    *pick = (index.integer(positions, at) as usize).min(len - 1);
                }
            }
            pick(row, picks, width, values);
        }
        Ok(())
    }
}
