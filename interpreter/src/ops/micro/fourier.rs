//! SignalRfft, SignalIrfft and SignalEnergy. A spectrum's last axis holds each bin's real and imaginary parts.

use super::kiss::{self, Direction, Transform};
use super::sample::Sample;
use super::{frames, vector};
use crate::ops::prelude::*;
use crate::ops::signal::{Settings, Table};

const MOST_SAMPLES: usize = 1 << 16;

pub(super) struct Fft {
    direction: Direction,
    length: usize,
    /// The values in a row of the input.
    row: usize,
    run: fn(&mut Self, &mut Eval) -> Result<()>,
    twiddles: Table,
}

impl Fft {
    fn run<T: Sample>(&mut self, io: &mut Eval) -> Result<()> {
        let Self { direction, length, row, .. } = *self;
        let table = self.twiddles.get(io, length, |table| kiss::fill_twiddles::<T>(direction, table))?;
        let transform = Transform::new(direction, table);
        let pairs = io.scratch::<[T; 2]>(length / 2)?;
        let results = io.output_as::<[T; 2]>(0)?;
        let results = results.chunks_exact_mut(length / 2 + usize::from(direction == Direction::Forward));
        for (values, result) in io.input_as::<T>(0)?.chunks_exact(row).zip(results) {
            match direction {
                Direction::Forward => {
                    let (frame, padding) = pairs.as_flattened_mut().split_at_mut(row);
                    frame.copy_from_slice(values);
                    padding.fill(T::zeroed());
                    transform.forward(pairs, result);
                }
                Direction::Inverse => transform.inverse(values.as_chunks().0, pairs, result),
            }
            io.context.canceller.check()?;
        }
        Ok(())
    }
}

impl Kernel for Fft {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let TensorInfo { dtype, shape, .. } = node.input(0)?;
        let run = match dtype {
            DataType::I16 => Self::run::<i16>,
            DataType::I32 => Self::run::<i32>,
            DataType::F32 => Self::run::<f32>,
            _ => return Err(node.unsupported_types()),
        };
        let length = Settings::of(node)?.count("fft_length", 4)?;
        ensure!(
            kiss::has_length(length) && length <= MOST_SAMPLES,
            Unsupported,
            "the length {length} is no even product of 2, 3 and 5 up to {MOST_SAMPLES}"
        );
        let (batch, row) = frames(shape)?;
        let (direction, result) = if node.node.key().name() == super::IRFFT {
            ensure!(row == length + 2, "a spectrum of {row} parts is not that of {length} samples");
            (Direction::Inverse, length)
        } else {
            ensure!(row <= length, "a frame of {row} is longer than the transform of {length}");
            (Direction::Forward, length + 2)
        };
        node.set_output(0, *dtype, &[batch, &[result]].concat())?;
        node.reserve::<u8>(dtype.bytes_for(length));
        Ok(Self { direction, length, row, run, twiddles: Table::default() })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        (self.run)(self, io)
    }
}

/// Bins outside the range are zero.
pub(super) struct Energy(std::ops::Range<usize>);

impl Kernel for Energy {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let len = vector(node, 0, DataType::I16)?;
        let settings = Settings::of(node)?;
        let bins = settings.count("start_index", 0)?..settings.count("end_index", 0)?;
        ensure!(
            len % 2 == 0 && bins.end <= len / 2,
            "the bins {bins:?} do not fit a spectrum of {len} parts"
        );
        node.set_output(0, DataType::U32, &[len / 2])?;
        Ok(Self(bins))
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let spectrum = io.input_as::<[i16; 2]>(0)?;
        let energies = io.output::<u32>(0)?;
        energies.fill(0);
        for bin in self.0.clone() {
            energies[bin] = spectrum[bin].iter().map(|part| u32::from(part.unsigned_abs()).pow(2)).sum();
        }
        Ok(())
    }
}
