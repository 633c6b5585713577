//! A function of elements, as a tree of kernels.

use super::kernel::Kernel;
use super::lines::WithScalar;
use super::{Binary, LINE, MOST_INPUTS, Operand, WORKING_BYTES, with_buffer};
use crate::Isa;

/// A function of up to [`MOST_INPUTS`] elements, ready to run over equally long runs of them.
///
/// A common one is a single kernel. The others widen their operands to a type that has one, and
/// narrow the result, a few hundred elements at a time.
#[derive(Clone)]
pub struct Row {
    pub(super) root: Term,
    /// Each input's element size; 0 past the last.
    pub(super) widths: [usize; MOST_INPUTS],
    /// For one element, the bytes that the kernels pass to each other.
    working: usize,
    cost: usize,
}

#[derive(Clone)]
pub(super) struct Term {
    /// The size of its elements.
    pub width: usize,
    pub source: Source,
}

#[derive(Clone)]
pub(super) enum Source {
    Input(usize),
    Kernel(Kernel, Vec<Term>),
}

impl Row {
    pub(super) fn new(root: Term) -> Self {
        let root = match root.source {
            Source::Input(_) => Term { width: root.width, source: Source::Kernel(Kernel::Copy, vec![root]) },
            Source::Kernel(..) => root,
        };
        let mut widths = [0; MOST_INPUTS];
        let mut working = 0;
        let mut cost = 0;
        let mut terms = vec![&root];
        while let Some(term) = terms.pop() {
            match &term.source {
                Source::Input(index) => widths[*index] = term.width,
                Source::Kernel(kernel, operands) => {
                    (working, cost) = (working + term.width, cost + kernel.cost());
                    terms.extend(operands);
                }
            }
        }
        Self { root, widths, working, cost }
    }

    /// The size of a result in bytes.
    pub fn width(&self) -> usize {
        self.root.width
    }

    /// The size of each input's elements.
    pub fn input_widths(&self) -> impl Iterator<Item = usize> {
        self.widths.into_iter().take_while(|&width| width != 0)
    }

    pub fn inputs(&self) -> usize {
        self.input_widths().count()
    }

    /// About how many vector operations `count` elements take.
    pub fn work(&self, count: usize) -> usize {
        (count / 8).saturating_mul(self.cost)
    }

    /// Its function with this input as the scalar, if it has that form.
    pub(super) fn with_scalar(&self, side: usize) -> Option<WithScalar> {
        let Source::Kernel(Kernel::Binary(function, clamp), terms) = &self.root.source else { return None };
        let is_direct = matches!(
            terms[..],
            [Term { source: Source::Input(0), .. }, Term { source: Source::Input(1), .. }]
        );
        let takes = matches!(function, Binary::Add | Binary::Sub | Binary::Mul | Binary::Div);
        (is_direct && takes).then_some(WithScalar { function: *function, clamp: *clamp, side })
    }

    /// Fills `out` on this thread. Each operand has as many elements as `out`, aligned for their type.
    pub fn run(&self, isa: Isa, operands: &[Operand], out: &mut [u8]) {
        let Source::Kernel(kernel, terms) = &self.root.source else { unreachable!("the root is a kernel") };
        if out.is_empty() {
            return;
        }
        let mut direct = [None; MOST_INPUTS];
        for (slot, term) in direct.iter_mut().zip(terms) {
            match term.source {
                Source::Input(index) if operands[index].is_some() || kernel.works_in_place() => {
                    *slot = operands[index];
                }
                _ => {
                    let most = WORKING_BYTES / self.working / LINE * LINE;
                    let piece = most.min((out.len() / self.width()).next_multiple_of(LINE));
                    return with_buffer(piece * self.working, &mut |buffer| {
                        self.run_in_pieces(isa, piece, operands, out, buffer);
                    });
                }
            }
        }
        kernel.run(isa, direct, out);
    }

    fn run_in_pieces(&self, isa: Isa, piece: usize, operands: &[Operand], out: &mut [u8], buffer: &mut [u8]) {
        for (number, out) in out.chunks_mut(piece * self.width()).enumerate() {
            // The root's share of the buffer keeps the input that the output holds.
            let (held, spare) = buffer.split_at_mut(piece * self.width());
            let held = &mut held[..out.len()];
            if operands.iter().any(Option::is_none) {
                held.copy_from_slice(out);
            }
            let count = out.len() / self.width();
            let mut inputs = [&*held; MOST_INPUTS];
            for ((input, operand), width) in inputs.iter_mut().zip(operands).zip(self.widths) {
                *input = operand.map_or(*input, |bytes| &bytes[number * piece * width..][..count * width]);
            }
            Piece { isa, inputs, count }.compute(&self.root, out, spare);
        }
    }
}

struct Piece<'a> {
    isa: Isa,
    inputs: [&'a [u8]; MOST_INPUTS],
    count: usize,
}

impl<'a> Piece<'a> {
    /// The term's elements: an input as it stands, or else `out`.
    fn compute<'b>(&self, term: &Term, out: &'b mut [u8], mut spare: &mut [u8]) -> &'b [u8]
    where
        'a: 'b,
    {
        let (kernel, terms) = match &term.source {
            Source::Input(index) => return self.inputs[*index],
            Source::Kernel(kernel, terms) => (kernel, terms),
        };
        let mut operands = [None; MOST_INPUTS];
        for (operand, term) in operands.iter_mut().zip(terms) {
            let len = if let Source::Kernel(..) = term.source { self.count * term.width } else { 0 };
            let result;
            (result, spare) = spare.split_at_mut(len.next_multiple_of(LINE));
            *operand = Some(self.compute(term, &mut result[..len], spare));
        }
        kernel.run(self.isa, operands, out);
        out
    }
}
