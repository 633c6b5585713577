//! SignalRfft, SignalIrfft and SignalEnergy. A spectrum's last axis holds each bin's real and imaginary parts.

use super::kiss::{self, Direction, Transform};
use super::sample::Sample;
use super::{frames, vector};
use crate::ir::{view, view_mut};
use crate::ops::prelude::*;
use crate::ops::signal::{Settings, Table};

const MOST_SAMPLES: usize = 1 << 16;

pub(super) struct Fft {
    direction: Direction,
    arithmetic: Arithmetic,
    /// In bytes: of the transform's samples, and of a row of the input and of the output.
    samples: usize,
    row: usize,
    result: usize,
    twiddles: Table,
}

/// The parts that depend on the samples' type.
struct Arithmetic {
    fill_twiddles: fn(Direction, &mut [u8]),
    transform: TransformFn,
}

type TransformFn = fn(Direction, twiddles: &[u8], row: &[u8], scratch: &mut [u8], result: &mut [u8]);

impl Arithmetic {
    fn of<T: Sample>() -> Self {
        Self {
            fill_twiddles: |direction, table| kiss::fill_twiddles::<T>(direction, view_mut(table)),
            transform: |direction, twiddles, row, scratch, result| {
                let transform = Transform::<T>::new(direction, view(twiddles));
                if direction == Direction::Inverse {
                    return transform.inverse(view(row), view_mut(scratch), view_mut(result));
                }
                let (frame, padding) = scratch.split_at_mut(row.len());
                frame.copy_from_slice(row);
                padding.fill(0);
                transform.forward(view(scratch), view_mut(result));
            },
        }
    }
}

impl Kernel for Fft {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let TensorInfo { dtype, shape, .. } = node.input(0)?;
        let arithmetic = match dtype {
            DataType::I16 => Arithmetic::of::<i16>(),
            DataType::I32 => Arithmetic::of::<i32>(),
            DataType::F32 => Arithmetic::of::<f32>(),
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
        let [samples, row, result] = [length, row, result].map(|count| dtype.bytes_for(count));
        node.reserve::<u8>(samples);
        Ok(Self { direction, arithmetic, samples, row, result, twiddles: Table::default() })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let Self { direction, arithmetic: Arithmetic { fill_twiddles, transform }, samples, .. } = *self;
        let twiddles = self.twiddles.get(io, 2 * samples, |table| fill_twiddles(direction, table))?;
        let scratch = io.scratch(samples)?;
        let results = io.output_bytes(0)?.chunks_exact_mut(self.result);
        for (row, result) in io.input_bytes(0)?.chunks_exact(self.row).zip(results) {
            transform(direction, twiddles, row, scratch, result);
            io.context.canceller.check()?;
        }
        Ok(())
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
