//! Copies whose innermost axes are very short, such as a reversal of channels, or many tiny transposes.
//!
//! The pattern of such a copy repeats along its first long axis. It is cut once into pieces that each
//! take one load, one shuffle of bytes and one store. What a store writes too many, the next overwrites.

use super::{Axis, each_run, step};
use crate::Isa;
use crate::simd::{Simd, dispatch_vectors};

const VECTOR: usize = 16;
/// The most bytes in the pattern. The axis along which it repeats fills at least as many.
const PATTERN: usize = 128;
/// Fewer runs do not repay working out the pieces.
const LEAST_RUNS: usize = 1024;

/// The axis along which a shuffle would repeat, if that is the quickest way to copy.
pub(super) fn depth(axes: &[Axis], run: usize, bytes: usize) -> Option<usize> {
    let mut inner = run;
    for (depth, axis) in axes.iter().enumerate().rev() {
        if axis.to != inner || run >= VECTOR || bytes / run < LEAST_RUNS {
            return None;
        }
        inner = inner.saturating_mul(axis.len);
        if inner > PATTERN {
            let is_adjacent = |axis: &Axis| axis.from == run as isize;
            // What is left out here is a transpose with a long side, or a fill.
            let suits = match axes.len() - 1 - depth {
                0 => (1..=VECTOR - run).contains(&axis.from.unsigned_abs()) && !axes.iter().any(is_adjacent),
                1 => !is_adjacent(axis) || axes[depth + 1].from == 0,
                _ => true,
            };
            // Without neighbours in the source, each piece would be a single run.
            let has_neighbours = axes[depth..].iter().any(|axis| axis.from.unsigned_abs() < VECTOR);
            let has_long_side = axes[depth + 1..].iter().any(|axis| is_adjacent(axis) && axis.len >= VECTOR);
            let is_scattered = axes[axes.len() - 1].from.unsigned_abs() >= VECTOR;
            return (suits && has_neighbours && !(has_long_side && is_scattered)).then_some(depth);
        }
    }
    None
}

#[derive(Clone, Copy, Default)]
struct Piece {
    /// Of each byte in the loaded vector.
    places: [u8; VECTOR],
    /// From the pattern's start in the source.
    from: isize,
    /// From its start in the destination.
    to: u16,
    len: u16,
}

pub(super) struct Shuffle {
    pieces: [Piece; PATTERN],
    count: usize,
    /// From one repeat of the pattern to the next.
    from_step: isize,
    to_step: usize,
}

impl Shuffle {
    /// `axes` start at the one that [`depth`] gave.
    pub fn new(axes: &[Axis], run: usize) -> Self {
        let outer = axes[0];
        let steps = PATTERN / outer.to;
        let mut sources = [0; PATTERN];
        for at in 0..steps {
            each_run(&axes[1..], run, step(0, at, outer.from), at * outer.to, &mut |from, to, len| {
                (0..len).for_each(|byte| sources[to + byte] = from.wrapping_add(byte) as isize);
            });
        }
        let to_step = steps * outer.to;
        let from_step = outer.from.wrapping_mul(steps as isize);
        let mut this = Self { pieces: [Piece::default(); PATTERN], count: 0, from_step, to_step };
        let mut done = 0;
        while done < to_step {
            let piece = Piece::longest(&sources[done..to_step], done);
            this.pieces[this.count] = piece;
            this.count += 1;
            done += usize::from(piece.len);
        }
        this
    }

    /// Fills `to`, with the first pattern at `start` in the source.
    pub fn run(&self, isa: Isa, from: &[u8], mut start: usize, mut to: &mut [u8]) {
        dispatch_vectors!(isa, |s| while !to.is_empty() {
            for piece in &self.pieces[..self.count] {
                let source = start.wrapping_add_signed(piece.from);
                let Some(target) = to.get_mut(piece.to.into()..) else { break };
                match (from.get(source..).and_then(<[u8]>::first_chunk), target.first_chunk_mut()) {
                    (Some(&bytes), Some(target)) => *target = s.shuffle_bytes(bytes, piece.places),
                    _ => piece.copy_bytes(from, source, target),
                }
            }
            start = start.wrapping_add_signed(self.from_step);
            to = std::mem::take(&mut to).get_mut(self.to_step..).unwrap_or_default();
        });
    }
}

impl Piece {
    /// As many of these bytes as lie within one vector of the source.
    fn longest(sources: &[isize], to: usize) -> Self {
        let mut low = sources[0];
        let mut high = sources[0];
        let mut len = 0;
        for &source in sources.iter().take(VECTOR) {
            if high.max(source).abs_diff(low.min(source)) >= VECTOR {
                break;
            }
            low = low.min(source);
            high = high.max(source);
            len += 1;
        }
        let mut places = [0; VECTOR];
        places.iter_mut().zip(&sources[..len]).for_each(|(place, source)| *place = (source - low) as u8);
        Self { places, from: low, to: to as u16, len: len as u16 }
    }

    /// For the end of either buffer.
    #[inline(never)]
    fn copy_bytes(&self, from: &[u8], source: usize, to: &mut [u8]) {
        for (byte, &place) in to.iter_mut().zip(&self.places[..self.len.into()]) {
            *byte = from[source.wrapping_add(place.into())];
        }
    }
}
