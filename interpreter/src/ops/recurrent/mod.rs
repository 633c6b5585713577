//! LSTMs, plain RNNs and SVDF. Their state is in variable tensors.

mod basic;
mod direction;
mod feedback;
mod gate;
mod inputs;
mod parts;
mod sequence;
mod svdf;

use sequence::Sequence;

use super::prelude::*;

const FLOATS: &str = "float32, dynamic-range";
const LSTM: &str = "float32, int8, int16 with int8 weights, dynamic-range";

pub(super) const OPS: &[Op] = &[
    Op::builtin(Builtin::Rnn, boxed::<Sequence>, 5..=5, FLOATS),
    Op::builtin(Builtin::UnidirectionalSequenceRnn, boxed::<Sequence>, 5..=5, FLOATS),
    Op::builtin(Builtin::BidirectionalSequenceRnn, boxed::<Sequence>, 12..=12, FLOATS).outputs(1..=2),
    Op::builtin(
        Builtin::Lstm,
        lstm,
        5..=24,
        "float32, int8, int16 with int8 weights, dynamic-range; basic kernel float32, uint8",
    )
    .outputs(1..=4),
    Op::builtin(Builtin::UnidirectionalSequenceLstm, boxed::<Sequence>, 20..=24, LSTM),
    Op::builtin(Builtin::BidirectionalSequenceLstm, boxed::<Sequence>, 48..=48, FLOATS).outputs(1..=2),
    Op::builtin(
        Builtin::Svdf,
        boxed::<svdf::Svdf>,
        5..=5,
        "float32, int8 with int8 or int16 state, dynamic-range",
    ),
];

fn lstm(node: &mut Prepare) -> Result<Box<dyn Kernel>> {
    match node.options::<options::Lstm>()?.kernel_type {
        options::LstmKernel::Full => boxed::<Sequence>(node),
        options::LstmKernel::Basic => boxed::<basic::BasicLstm>(node),
    }
}
