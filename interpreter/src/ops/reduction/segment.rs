//! SEGMENT_SUM and the UNSORTED_SEGMENT ops: combine the slices that share an id.

use flintlite_kernels::reduce::{Fold, Reducer, fill};

use super::numbers::{empty_result, reducer_for};
use crate::ops::prelude::*;

pub(super) struct Segments {
    fold: Fold,
    reducer: Reducer,
    count: i64,
    slice_bytes: usize,
}

/// How many segments sorted ids name. They start at 0 and skip none.
fn sorted_count(ids: Ints) -> Result<i64> {
    let mut last = -1;
    for (position, id) in ids.iter().enumerate() {
        let follows = id == last + 1 || id == last && position > 0;
        ensure!(follows, "segment id {id} at position {position} does not count up from 0");
        last = id;
    }
    Ok(last + 1)
}

impl Kernel for Segments {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let data = node.input(0)?;
        let ids = node.input(1)?;
        let fold = match node.code() {
            Some(Builtin::UnsortedSegmentProd) => Fold::Product,
            Some(Builtin::UnsortedSegmentMax) => Fold::Max,
            Some(Builtin::UnsortedSegmentMin) => Fold::Min,
            _ => Fold::Sum,
        };
        let reducer = reducer_for(fold, data.dtype)?
            .filter(|_| data.dtype.bits() >= 32 || data.quantization().is_none());
        let reducer = reducer.ok_or_else(|| node.unsupported_types())?;
        check_integers(ids)?;
        let count = match node.code() {
            Some(Builtin::SegmentSum) => {
                ids.shape.dims::<1>("the list of ids").and_then(|_| sorted_count(node.ints(1)?))?
            }
            _ => node.ints(2)?.scalar()?,
        };
        let Some(slice) = data.shape.strip_prefix(&ids.shape[..]) else {
            bail!("the data's shape {} does not start with the ids' shape {}", data.shape, ids.shape);
        };
        let mut shape = Shape::from_signed(&[count])?;
        shape.extend_from_slice(slice);
        node.set_output(0, data.dtype, &shape)?;
        Ok(Self { fold, reducer, count, slice_bytes: data.dtype.bytes_for(shape.span(1..)) })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { fold, reducer, count, slice_bytes } = *self;
        let data = io.input_bytes(0)?;
        let ids = io.ints(1)?;
        let output = io.output_bytes(0)?;
        fill(output, empty_result(fold, io.input_info(0)?.dtype, &reducer));
        // A negative id drops its slice.
        for (id, slice) in ids.iter().zip(data.chunks_exact(slice_bytes)).filter(|pair| pair.0 >= 0) {
            ensure!(id < count, "segment id {id} is outside the {count} segments");
            reducer.merge(io.cpu().isa, slice, &mut output[id as usize * slice_bytes..][..slice_bytes]);
        }
        Ok(())
    }
}
