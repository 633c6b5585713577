//! Ops that combine or rank the elements along axes.

mod arg_extreme;
mod cumulative;
mod numbers;
mod reduce;
mod segment;
mod top_k;
mod unique;

pub(crate) use cumulative::Cumulative;
pub(crate) use numbers::{ordered_number, quantized_of, reducer_for, store_integer};

use super::prelude::*;

const NUMBERS: &str = "floats, integers, quantized, bool";
const PLAIN: &str = "f32, f64, integers";

const fn reduce(code: Builtin, types: &'static str) -> Op {
    Op::builtin(code, boxed::<reduce::Reduce>, 2..=2, types).shaped_by(reduce::shape)
}

const fn unsorted_segment(code: Builtin) -> Op {
    Op::builtin(code, boxed::<segment::Segments>, 3..=3, PLAIN)
}

pub(super) const OPS: &[Op] = &[
    reduce(Builtin::Sum, NUMBERS),
    reduce(Builtin::Mean, "floats, int32, int64, quantized"),
    reduce(Builtin::ReduceProd, NUMBERS),
    reduce(Builtin::ReduceMax, NUMBERS),
    reduce(Builtin::ReduceMin, NUMBERS),
    reduce(Builtin::ReduceAny, "bool"),
    reduce(Builtin::ReduceAll, "bool"),
    Op::builtin(Builtin::ArgMax, boxed::<arg_extreme::ArgExtreme>, 2..=2, NUMBERS),
    Op::builtin(Builtin::ArgMin, boxed::<arg_extreme::ArgExtreme>, 2..=2, NUMBERS),
    Op::builtin(Builtin::Cumsum, boxed::<Cumulative>, 2..=2, "floats, int32, int64"),
    Op::builtin(Builtin::TopkV2, boxed::<top_k::TopK>, 2..=2, NUMBERS).outputs(2..=2),
    Op::builtin(Builtin::Unique, boxed::<unique::Unique>, 1..=1, NUMBERS).outputs(2..=2),
    Op::builtin(Builtin::SegmentSum, boxed::<segment::Segments>, 2..=2, PLAIN),
    unsorted_segment(Builtin::UnsortedSegmentSum),
    unsorted_segment(Builtin::UnsortedSegmentProd),
    unsorted_segment(Builtin::UnsortedSegmentMax),
    unsorted_segment(Builtin::UnsortedSegmentMin),
];
