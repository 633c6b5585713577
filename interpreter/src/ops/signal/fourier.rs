//! RFFT2D: the spectra of real matrices, cropped or padded to powers of two.

use flintlite_kernels::signal::fft::{self, Bins, Frames, Point, Twiddle};

use crate::memory::Buffer;
use crate::ops::prelude::*;

/// A table that the first eval fills, since a node may be prepared many times before that.
#[derive(Default)]
pub(in crate::ops) struct Table(Option<Buffer>);

impl Table {
    pub fn get<T: bytemuck::Pod>(
        &mut self,
        io: &Eval,
        len: usize,
        fill: impl FnOnce(&mut [T]),
    ) -> Result<&[T]> {
        if self.0.is_none() {
            fill(self.0.insert(Buffer::of::<T>(len, &io.context.memory)?).values_mut());
        }
        Ok(self.0.as_ref().map_or(&[], Buffer::values))
    }

    /// The table of a transform of `len` values.
    pub fn twiddles(&mut self, io: &Eval, len: usize) -> Result<&[Twiddle]> {
        self.get(io, len / 2, fft::fill_twiddles)
    }
}

pub(super) struct Rfft2d {
    /// The height and width of the input's matrices, and of the transform.
    input: [usize; 2],
    lengths: [usize; 2],
    tables: [Table; 2],
}

impl Kernel for Rfft2d {
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let shape = &node.input_of(0, DataType::F32)?.shape;
        let [batch @ .., rows, columns] = &shape[..] else {
            bail!("the input of shape {shape} is no matrix")
        };
        let lengths = shape_in(node, 1)?;
        let [height, width] = lengths.dims("the transform")?;
        let powers = height.is_power_of_two() && width.is_power_of_two();
        ensure!(powers, "the transform's lengths {lengths} must be powers of two");
        let output: Shape = batch.iter().copied().chain([height, width / 2 + 1]).collect();
        node.set_output(0, DataType::Complex64, &output)?;
        node.reserve_per_thread::<Point>(height.max(width / 2 + 1));
        Ok(Self { input: [*rows, *columns], lengths: [height, width], tables: Default::default() })
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        let [rows, columns] = self.input;
        let [height, width] = self.lengths;
        let [down, across] = &mut self.tables;
        let samples = io.input::<f32>(0)?;
        let output = io.output::<[f32; 2]>(0)?;
        let scratch = io.thread_scratch(height.max(width / 2 + 1))?;
        let start = |row: usize| {
            let matrix = row / height;
            let y = row % height;
            (y < rows && columns > 0).then(|| (matrix * rows + y) * columns)
        };
        if width == 1 {
            output
                .iter_mut()
                .enumerate()
                .for_each(|(row, z)| *z = [start(row).map_or(0.0, |at| samples[at]), 0.0]);
        } else {
            let frames = Frames { samples, start: &start, len: columns.min(width), step: 1, window: &[] };
            let twiddles = across.twiddles(io, width)?;
            fft::real(io.cpu(), twiddles, &frames, Bins::Complex, output.as_flattened_mut(), scratch);
        }
        if height > 1 {
            fft::columns(io.cpu(), down.twiddles(io, height)?, width / 2 + 1, output, scratch);
        }
        Ok(())
    }
}
