//! TFLite Micro's Signal ops, bit for bit. Integers wrap round where they do there.

mod filter_bank;
mod fourier;
mod gain;
mod kiss;
mod overlap;
mod queue;
mod sample;
mod state;
mod window;

use super::prelude::*;
use super::signal::Settings;

const FRAMER: &str = "SignalFramer";
const STACKER: &str = "SignalStacker";
const IRFFT: &str = "SignalIrfft";
const TRANSFORMS: &str = "int16, int32, float32; even lengths with no factor above 5";

const fn signal(name: &'static str, prepare: PrepareFn, inputs: usize, types: &'static str) -> Op {
    Op::custom(name, prepare, inputs..=inputs, types).beyond_litert()
}

pub(super) const OPS: &[Op] = &[
    signal("SignalWindow", boxed::<window::Window>, 2, "int16"),
    signal("SignalFftAutoScale", boxed::<window::AutoScale>, 1, "int16").outputs(2..=2),
    signal("SignalRfft", boxed::<fourier::Fft>, 1, TRANSFORMS),
    signal(IRFFT, boxed::<fourier::Fft>, 1, TRANSFORMS),
    signal("SignalEnergy", boxed::<fourier::Energy>, 1, "int16"),
    signal("SignalFilterBank", boxed::<filter_bank::FilterBank>, 6, "uint32"),
    signal("SignalFilterBankSquareRoot", boxed::<filter_bank::SquareRoot>, 2, "uint64"),
    signal("SignalFilterBankLog", boxed::<filter_bank::Log>, 1, "uint32"),
    signal("SignalFilterBankSpectralSubtraction", boxed::<gain::Subtraction>, 1, "uint32")
        .outputs(2..=2)
        .stateful(),
    signal("SignalPCAN", boxed::<gain::Pcan>, 3, "uint32"),
    signal(FRAMER, boxed::<queue::Queues>, 1, "int16").outputs(2..=2).stateful(),
    signal(STACKER, boxed::<queue::Queues>, 1, "int16").outputs(2..=2).stateful(),
    signal("SignalDelay", boxed::<queue::Queues>, 1, "int16").stateful(),
    signal("SignalOverlapAdd", boxed::<overlap::OverlapAdd>, 1, "int16, float32").stateful(),
];

/// The length of an input that must be a vector of this type.
fn vector(node: &Prepare, index: usize, dtype: DataType) -> Result<usize> {
    let [len] = node.input_of(index, dtype)?.shape.dims("an input")?;
    Ok(len)
}

/// A shape's leading axes, and the length of its last, which is not 0.
fn frames(shape: &Shape) -> Result<(&[usize], usize)> {
    match &shape[..] {
        [batch @ .., len @ (1..)] => Ok((batch, *len)),
        _ => bail!("the input of shape {shape} has no frames"),
    }
}

/// An option that shifts a word.
fn shift(node: &Prepare, key: &str) -> Result<u32> {
    let bits = Settings::of(node)?.count(key, 0)?;
    ensure!(bits < 32, "{key} is {bits}, but must be below 32");
    Ok(bits as u32)
}

fn significant_bits(value: u32) -> u32 {
    u32::BITS - value.leading_zeros()
}
