//! Takes a [`Row`] over whole tensors.
//!
//! The output is cut into tiles of a few thousand bytes. An input that is stretched within a tile is
//! written out in a buffer, which is kept while the next tile needs the same values. So kernels see
//! only long contiguous runs, even for a scalar or a vector of three channels.

use std::array::from_fn;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use super::lines::{self, Lines, WithScalar};
use super::{LINE, MOST_INPUTS, Operand, Row, WORKING_BYTES, with_buffer};
use crate::{Cpu, Isa};

/// Tiles and tasks are a multiple of this many elements where they can be, which spares tails.
const GRAIN: usize = 64;

/// Up to so many repeats of an element are written at once.
const SHORT_PART: usize = 8;

/// Which elements of the inputs each element of the output reads.
#[derive(Clone)]
pub struct Broadcast {
    /// Outermost first, with neighbours merged where every input allows it. Never empty.
    axes: SmallVec<[Axis; 3]>,
}

#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    /// For each input, in elements; 0 where it is stretched.
    strides: [usize; MOST_INPUTS],
}

impl Broadcast {
    /// Shapes are aligned at their last axis. Each length of an input is the output's, or 1.
    pub fn new(output: &[usize], inputs: &[&[usize]]) -> Self {
        let mut axes = SmallVec::<[Axis; 3]>::new();
        let mut spans = [1usize; MOST_INPUTS];
        for (depth, &len) in output.iter().rev().enumerate().filter(|(_, len)| **len != 1) {
            let mut strides = [0; MOST_INPUTS];
            for (index, shape) in inputs.iter().enumerate() {
                if shape.iter().rev().nth(depth) == Some(&len) {
                    (strides[index], spans[index]) = (spans[index], spans[index].saturating_mul(len));
                }
            }
            match axes.last_mut() {
                Some(inner)
                    if inner.strides.map(|stride| stride == 0) == strides.map(|stride| stride == 0) =>
                {
                    inner.len = inner.len.saturating_mul(len);
                }
                _ => axes.push(Axis { len, strides }),
            }
        }
        if axes.is_empty() {
            axes.push(Axis { len: 1, strides: [1; MOST_INPUTS] });
        }
        axes.reverse();
        Self { axes }
    }

    /// The element of each input that an element of the output reads.
    #[inline]
    pub fn sources(&self, index: usize) -> [usize; MOST_INPUTS] {
        offsets(&self.axes, index)
    }

    /// Fills `out`. An input that the output holds must have the output's shape.
    pub fn run(&self, cpu: &Cpu, row: &Row, operands: &[Operand], out: &mut [u8]) {
        if out.is_empty() {
            return;
        }
        let count = self.axes.iter().map(|axis| axis.len).product();
        let isa = cpu.isa;
        let tasks = cpu.tasks_for(row.work(count));
        if tasks == 1 && matches!(self.axes[..], [only] if !only.strides[..operands.len()].contains(&0)) {
            return row.run(isa, operands, out);
        }
        if let [.., outer, inner] = self.axes[..]
            && let Some(side) = (0..2).find(|&side| inner.strides[side] == 0 && outer.strides[side] != 0)
            && inner.len >= lines::LEAST_LEN
            && inner.strides[1 - side] == 1
            && let Some(function) = row.with_scalar(side)
        {
            return cpu.split(cast_slice_mut(out), inner.len, row.work(inner.len), |first, part| {
                self.fill_lines(isa, function, operands, first, part);
            });
        }
        let tiles = Tiles::new(&self.axes, row);
        if tasks == 1 {
            return tiles.fill(isa, operands, 0, out);
        }
        let slices = (count / tiles.slice).div_ceil(tasks).next_multiple_of(tiles.grain());
        cpu.split(out, slices * tiles.slice * row.width(), usize::MAX, |task, part| {
            tiles.fill(isa, operands, task * slices, part);
        });
    }

    /// Fills whole lines of the innermost axis, from number `first` on.
    fn fill_lines(
        &self,
        isa: Isa,
        function: WithScalar,
        operands: &[Operand],
        mut first: usize,
        mut out: &mut [f32],
    ) {
        let [.., outer, inner] = self.axes[..] else { unreachable!("lines lie along an outer axis") };
        let side = function.side;
        while !out.is_empty() {
            let count = (outer.len - first % outer.len).min(out.len() / inner.len);
            let starts = offsets(&self.axes[..self.axes.len() - 1], first);
            let floats =
                |input: usize| operands[input].map(|bytes| &cast_slice::<_, f32>(bytes)[starts[input]..]);
            let lines = Lines {
                values: floats(1 - side),
                step: outer.strides[1 - side],
                scalars: floats(side).unwrap_or_default(),
                len: inner.len,
            };
            function.run(isa, lines, out.split_off_mut(..count * inner.len).expect("whole lines"));
            first += count;
        }
    }
}

#[inline]
fn offsets(axes: &[Axis], mut index: usize) -> [usize; MOST_INPUTS] {
    if let [only] = axes {
        return only.strides.map(|stride| index * stride);
    }
    let mut offsets = [0; MOST_INPUTS];
    for axis in axes.iter().rev() {
        offsets
            .iter_mut()
            .zip(axis.strides)
            .for_each(|(offset, stride)| *offset += index % axis.len * stride);
        index /= axis.len;
    }
    offsets
}

/// A tile is some neighbouring slices of one axis, which is the last of `outer`.
struct Tiles<'a> {
    row: &'a Row,
    outer: &'a [Axis],
    inner: &'a [Axis],
    /// The elements in a slice.
    slice: usize,
    most_slices: usize,
}

/// An input written out for a tile.
struct Stretched<'a> {
    bytes: &'a mut [u8],
    /// Where in the input it starts, and how many slices it holds.
    holds: (usize, usize),
}

impl<'a> Tiles<'a> {
    fn new(axes: &'a [Axis], row: &'a Row) -> Self {
        let room = WORKING_BYTES / row.input_widths().max().unwrap_or(1);
        let mut cut = axes.len() - 1;
        let mut slice = 1;
        while cut > 0 && axes[cut].len <= room / slice {
            (cut, slice) = (cut - 1, slice * axes[cut].len);
        }
        let (outer, inner) = axes.split_at(cut + 1);
        let mut tiles = Self { row, outer, inner, slice, most_slices: room / slice };
        if inner.is_empty() && !outer[cut].strides[..row.inputs()].contains(&0) {
            tiles.most_slices = usize::MAX;
        } else if tiles.most_slices >= tiles.grain() {
            tiles.most_slices -= tiles.most_slices % tiles.grain();
        }
        tiles
    }

    /// The fewest slices that make a multiple of [`GRAIN`] elements.
    fn grain(&self) -> usize {
        (GRAIN >> self.slice.trailing_zeros().min(GRAIN.ilog2())).max(1)
    }

    /// The axis that tiles cut.
    fn cut(&self) -> Axis {
        self.outer[self.outer.len() - 1]
    }

    /// Whether a tile of this many slices reads an input as it stands.
    fn is_direct(&self, input: usize, slices: usize) -> bool {
        (slices == 1 || self.cut().strides[input] != 0)
            && self.inner.iter().all(|axis| axis.strides[input] != 0)
    }

    /// Fills whole slices, from number `first` on.
    fn fill(&self, isa: Isa, operands: &[Operand], first: usize, out: &mut [u8]) {
        let slices = self.most_slices.min(self.cut().len);
        let lens: [_; MOST_INPUTS] = from_fn(|input| match self.is_direct(input, slices) {
            true => 0,
            false => (slices * self.slice * self.row.widths[input]).next_multiple_of(LINE),
        });
        with_buffer(lens.iter().sum(), &mut |mut spare| {
            let buffers = lens.map(|len| Stretched {
                bytes: spare.split_off_mut(..len).unwrap_or_default(),
                holds: (0, 0),
            });
            self.fill_with(isa, operands, buffers, first, out);
        });
    }

    fn fill_with(
        &self,
        isa: Isa,
        operands: &[Operand],
        mut buffers: [Stretched; MOST_INPUTS],
        mut next: usize,
        mut out: &mut [u8],
    ) {
        let cut = self.cut();
        let slice_bytes = self.slice * self.row.width();
        while !out.is_empty() {
            let slices = self.most_slices.min(cut.len - next % cut.len).min(out.len() / slice_bytes);
            let starts = offsets(self.outer, next);
            let mut runs = [None; MOST_INPUTS];
            for ((index, operand), buffer) in operands.iter().enumerate().zip(&mut buffers) {
                let (Some(bytes), width) = (operand, self.row.widths[index]) else { continue };
                let from = &bytes[starts[index] * width..];
                let len = slices * self.slice * width;
                if self.is_direct(index, slices) {
                    runs[index] = Some(&from[..len]);
                    continue;
                }
                if buffer.holds.0 != starts[index] || buffer.holds.1 < slices {
                    let axis = Axis { len: slices, ..cut };
                    let to = &mut buffer.bytes[..len];
                    stretcher(width)(index, axis, self.inner, from, to);
                    buffer.holds = (starts[index], slices);
                }
                runs[index] = Some(&buffer.bytes[..len]);
            }
            let tile;
            (tile, out) = out.split_at_mut(slices * slice_bytes);
            self.row.run(isa, &runs[..operands.len()], tile);
            next += slices;
        }
    }
}

type Stretcher = fn(usize, Axis, &[Axis], &[u8], &mut [u8]);

fn stretcher(width: usize) -> Stretcher {
    fn of<T: Pod>(input: usize, axis: Axis, inner: &[Axis], from: &[u8], to: &mut [u8]) {
        stretch::<T>(input, axis, inner, cast_slice(from), cast_slice_mut(to));
    }
    match width {
        1 => of::<u8>,
        2 => of::<u16>,
        4 => of::<u32>,
        8 => of::<u64>,
        _ => of::<[u64; 2]>,
    }
}

/// Writes out an input over `axis` and those inside it.
fn stretch<T: Copy>(input: usize, axis: Axis, inner: &[Axis], from: &[T], to: &mut [T]) {
    let stride = axis.strides[input];
    let part = to.len() / axis.len;
    match (stride, inner) {
        (0, []) => to.fill(from[0]),
        (_, []) => to.copy_from_slice(&from[..to.len()]),
        (0, [next, rest @ ..]) => {
            stretch(input, *next, rest, from, &mut to[..part]);
            let mut done = part;
            while done < to.len() {
                to.copy_within(..done.min(to.len() - done), done);
                done *= 2;
            }
        }
        (1, _) if part <= SHORT_PART => {
            for (index, &value) in from[..axis.len].iter().enumerate() {
                // What a store writes too many, the next overwrites.
                let rest = &mut to[index * part..];
                match rest.first_chunk_mut() {
                    Some(values) => *values = [value; SHORT_PART],
                    None => rest.fill(value),
                }
            }
        }
        (1, _) => to.chunks_exact_mut(part).zip(from).for_each(|(to, &value)| to.fill(value)),
        (_, [next, rest @ ..]) => {
            for (index, to) in to.chunks_exact_mut(part).enumerate() {
                stretch(input, *next, rest, &from[index * stride..], to);
            }
        }
    }
}
