//! SignalWindow and SignalFftAutoScale.

use super::{shift, significant_bits, vector};
use crate::ops::prelude::*;

pub(super) struct Window {
    shift: u32,
}

impl Kernel for Window {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let shape = &node.input_of(0, DataType::I16)?.shape;
        let len = vector(node, 1, DataType::I16)?;
        ensure!(shape.elements().is_multiple_of(len), "a window of {len} does not fit the shape {shape}");
        node.set_output(0, DataType::I16, shape)?;
        Ok(Self { shift: shift(node, "shift")? })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let pairs = io.input::<i16>(0)?.iter().zip(io.input::<i16>(1)?.iter().cycle());
        for (slot, (&sample, &weight)) in io.output::<i16>(0)?.iter_mut().zip(pairs) {
            let product = (i32::from(sample) * i32::from(weight)) >> self.shift;
            *slot = product.clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        }
        Ok(())
    }
}

/// Shifts the samples up until the largest fills its word.
pub(super) struct AutoScale;

impl Kernel for AutoScale {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        node.set_output(0, DataType::I16, &[vector(node, 0, DataType::I16)?])?;
        node.set_output(1, DataType::I32, &[])?;
        Ok(Self)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let samples = io.input::<i16>(0)?;
        // The magnitude of -32768 wraps round, so any later sample counts as larger.
        let larger = |most: i16, &sample: &i16| match sample {
            _ if sample > most => sample,
            _ if -i32::from(sample) > most.into() => sample.wrapping_neg(),
            _ => most,
        };
        let bits = match samples.iter().fold(0, larger) {
            ..=0 => 0,
            most => i16::BITS - 1 - significant_bits(most as u32),
        };
        io.output::<i16>(0)?.iter_mut().zip(samples).for_each(|(slot, sample)| *slot = sample << bits);
        io.output(1)?[0] = bits as i32;
        Ok(())
    }
}
