//! The kernel of every op that only moves elements: a list of strided copies, for any type.

use flintlite_kernels::copy::Strided;
pub(crate) use flintlite_kernels::copy::View;
use smallvec::SmallVec;

use super::elements::{StringWriter, copy_element, reserve_strings};
use crate::ops::prelude::*;

/// Where a copy reads.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Input(usize),
    /// One element: zero, the output's zero point, or the empty string.
    Zero,
    /// One element whose bits are all zero, whatever the zero point.
    Blank,
}

struct Piece {
    source: Source,
    output: usize,
    plan: Strided,
}

/// Add the copies in the order of their outputs, then [`finish`](Self::finish). Later ones
/// overwrite earlier ones, and together they must cover the outputs.
pub(crate) struct Moves {
    dtype: DataType,
    zero: [u8; 16],
    pieces: SmallVec<[Piece; 1]>,
    /// The input that the output equals, if nothing moves.
    view_of: Option<usize>,
}

impl Moves {
    /// Every input that is copied, and every output, must have the type `dtype`.
    pub fn new(dtype: DataType) -> Self {
        Self { dtype, zero: [0; 16], pieces: SmallVec::new(), view_of: None }
    }

    /// The whole of an op whose output holds the elements that `from` picks from its first input.
    pub fn of_view(node: &mut Prepare, from: &View, shape: &[usize]) -> Result<Box<dyn Kernel>> {
        Ok(Box::new(Self::from_view(node, from, shape)?))
    }

    /// [`Moves::of_view`], for a kernel to own.
    pub fn from_view(node: &mut Prepare, from: &View, shape: &[usize]) -> Result<Self> {
        let mut moves = Self::new(node.input(0)?.dtype);
        node.set_output(0, moves.dtype, shape)?;
        moves.copy(Source::Input(0), from, 0, &View::dense(&from.lengths().collect::<Shape>()));
        moves.finish(node)
    }

    pub fn copy(&mut self, source: Source, from: &View, output: usize, to: &View) {
        if to.lengths().all(|len| len > 0) {
            let plan = Strided::new(from, to, self.width());
            self.pieces.push(Piece { source, output, plan });
        }
    }

    /// Sets part of the first output to the source's first element.
    pub fn fill(&mut self, source: Source, to: &View) {
        self.copy(source, &View::repeated(to), 0, to);
    }

    /// Checks the types. Call it once the outputs have their shapes.
    pub fn finish(mut self, node: &mut Prepare) -> Result<Self> {
        for piece in &self.pieces {
            if let Source::Input(index) = piece.source {
                node.input_of(index, self.dtype)?;
            }
        }
        let zero_point = node.output(0)?.quantization().and_then(|table| table.zero_points.first().copied());
        if matches!(self.dtype, DataType::I8 | DataType::U8 | DataType::I16 | DataType::I4 | DataType::U4) {
            self.zero[..4].copy_from_slice(&zero_point.unwrap_or(0).to_le_bytes());
        }
        let most = node.largest_output();
        if let [Piece { source: Source::Input(index), plan, .. }] = &self.pieces[..]
            && node.output_count() == 1
            && node.input(*index)?.elements() == most
            && plan.is_identity(most.saturating_mul(self.width()))
        {
            node.view_of_input(*index);
            self.view_of = Some(*index);
        } else if self.dtype == DataType::Variant {
            return Err(node.unsupported_types());
        } else {
            reserve_strings(node, self.dtype, most);
        }
        Ok(self)
    }

    /// Elements that are not whole bytes are counted one by one.
    fn width(&self) -> usize {
        (self.dtype.bits() / 8).max(1)
    }

    /// Runs the copies, reading `skip` elements further into each input than their views say.
    pub fn run(&self, io: &mut Eval, skip: usize) -> Result<()> {
        if let Some(index) = self.view_of {
            return io.output_from_input(index).map(drop);
        }
        if self.dtype == DataType::String {
            return self.run_on_strings(io, skip);
        }
        for pieces in self.pieces.chunk_by(|a, b| a.output == b.output) {
            let to = io.output_bytes(pieces[0].output)?;
            self.write(pieces, io, skip, to)?;
        }
        Ok(())
    }

    /// Runs the copies of an op with one output, of any type but strings, and gives that output.
    pub fn run_and_take<'a>(&self, io: &mut Eval<'a>) -> Result<&'a mut [u8]> {
        let to = io.output_bytes(0)?;
        self.write(&self.pieces, io, 0, to).map(|()| to)
    }

    fn write(&self, pieces: &[Piece], io: &mut Eval, skip: usize, to: &mut [u8]) -> Result<()> {
        let bits = self.dtype.bits();
        if bits < 8 {
            to.fill(0);
        }
        for piece in pieces {
            let from = match piece.source {
                Source::Input(index) => io.input_bytes(index)?,
                Source::Zero => &self.zero,
                Source::Blank => &[0; 16],
            };
            match bits {
                ..8 => piece
                    .plan
                    .for_each(&mut |source, target| copy_element(bits, from, source + skip, to, target)),
                _ => piece.plan.run(io.cpu(), &from[skip * (bits / 8)..], to),
            }
        }
        Ok(())
    }

    fn run_on_strings(&self, io: &mut Eval, skip: usize) -> Result<()> {
        let mut writer = StringWriter::new(io)?;
        for pieces in self.pieces.chunk_by(|a, b| a.output == b.output) {
            writer.write(io, pieces[0].output, &mut |io, put| {
                for piece in pieces {
                    let Source::Input(index) = piece.source else {
                        piece.plan.for_each(&mut |_, to| put(to, b""));
                        continue;
                    };
                    let strings = io.strings(index)?;
                    piece.plan.for_each(&mut |from, to| put(to, strings.get(from + skip)));
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl Kernel for Moves {
    /// The plain copy of the first input.
    fn prepare(node: &mut Prepare) -> Result<Self> {
        let shape = &node.input(0)?.shape;
        Self::from_view(node, &View::dense(shape), shape)
    }

    fn eval(&mut self, io: &mut Eval) -> Result<()> {
        self.run(io, 0)
    }
}
