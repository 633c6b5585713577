//! The strided copy, which every op that only moves data is built on.
//!
//! A [`View`] picks elements out of a buffer. A [`Strided`] plan copies one view to another. It
//! sees only runs of bytes, so one copy of each loop serves every element type.

mod narrow;
mod nonzero;
mod runs;
mod shuffle;
#[cfg(test)]
mod tests;
mod triples;
mod unpack;
mod view;

use smallvec::SmallVec;

pub use nonzero::for_each_nonzero;
pub use runs::{checked_positions, pick};
use shuffle::Shuffle;
pub use unpack::unpack;
pub use view::View;

use crate::{Cpu, Isa, arch};

/// The bytes of a side of a transpose's tile.
pub(crate) const TILE_BYTES: usize = 16;
/// Threads share a transpose in whole tiles.
const TILE_ROWS: usize = 16;
/// Threads share a single run in pieces of this many bytes.
const PIECE: usize = 1 << 12;
/// A shorter run is likely to be in the nearest caches.
const LEAST_STREAM: usize = 64 << 10;
/// For [`Walk::cut`]: it names no axis, so all keep their lengths.
const NO_CUT: (usize, usize) = (usize::MAX, 0);

/// One loop of a copy, with its steps in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub len: usize,
    pub from: isize,
    pub to: usize,
}

/// The two innermost loops, which copy `rows.len * columns.len` runs of `run` bytes.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub rows: Axis,
    pub columns: Axis,
    pub run: usize,
    /// Where the first run is in the source. Negative steps go back from there.
    pub start: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Method {
    /// Either one run or none.
    Whole,
    Runs,
    /// Each row repeats one element.
    Fill,
    /// Rows are adjacent in the source, and columns in the destination.
    Transpose,
    /// The axes inside this one are short, and fill a part of the destination. See [`Shuffle`].
    Shuffle(usize),
}

/// A plan to copy the elements of one [`View`] to those of another.
#[derive(Clone, Debug)]
pub struct Strided {
    /// Outermost first, and at least two.
    axes: SmallVec<[Axis; 3]>,
    run: usize,
    from: usize,
    to: usize,
    method: Method,
    /// The axis that threads share: its steps cut the destination into separate parts.
    major: Option<usize>,
    bytes: usize,
}

impl Strided {
    /// The views must have the same lengths, and their elements `width` bytes.
    ///
    /// Planning wraps on overflow, since tensors that large are never allocated.
    pub fn new(from: &View, to: &View, width: usize) -> Self {
        assert!(from.lengths().eq(to.lengths()));
        let bytes = to.lengths().fold(width, usize::saturating_mul);
        let mut from_start = from.start.wrapping_mul(width);
        let mut to_start = to.start.wrapping_mul(width);
        let mut axes = SmallVec::<[Axis; 8]>::new();
        for (&(len, from), &(_, to)) in from.axes.iter().zip(&to.axes).filter(|(axis, _)| axis.0 > 1) {
            let mut from = from.wrapping_mul(width as isize);
            let to = to.wrapping_mul(width as isize);
            if to < 0 {
                (from_start, to_start) = (step(from_start, len - 1, from), step(to_start, len - 1, to));
                from = from.wrapping_neg();
            }
            let to = to.unsigned_abs();
            axes.insert(axes.partition_point(|outer| outer.to >= to), Axis { len, from, to });
        }
        axes.push(Axis { len: width, from: 1, to: 1 });
        axes.dedup_by(|inner, outer| {
            let adjoins = outer.to == inner.to.wrapping_mul(inner.len)
                && outer.from == inner.from.wrapping_mul(inner.len as isize);
            if adjoins {
                *outer = Axis { len: outer.len.wrapping_mul(inner.len), ..*inner };
            }
            adjoins
        });
        let run = axes.pop().map_or(0, |axis| axis.len);
        let axes = SmallVec::from_slice(&axes);
        let method = Method::Whole;
        let mut plan = Self { axes, run, from: from_start, to: to_start, method, major: None, bytes };
        if bytes > 0 && !plan.axes.is_empty() {
            plan.choose_method();
        }
        plan
    }

    fn choose_method(&mut self) {
        let axes = &mut self.axes;
        let run = self.run;
        let reach = |reach: usize, axis: &Axis| step(reach, axis.len.wrapping_sub(1), axis.to as isize);
        let separable = axes[1..].iter().fold(run, reach) <= axes[0].to;
        let mut major = 0;
        if axes.len() == 1 {
            axes.insert(0, Axis { len: 1, from: 0, to: 0 });
            major = 1;
        }
        let last = axes.len() - 1;
        let packed = axes[last].to == run;
        self.method = match axes.iter().position(|axis| axis.from == run as isize) {
            _ if let Some(depth) = shuffle::depth(axes, run, self.bytes) => Method::Shuffle(depth),
            _ if packed && matches!(run, 1 | 2 | 4 | 8 | 16) && axes[last].from == 0 => Method::Fill,
            Some(adjacent) if packed && matches!(run, 1..=4 | 8) && adjacent < last => {
                axes[adjacent..last].rotate_left(1);
                major = if adjacent == 0 { last - 1 } else { 0 };
                Method::Transpose
            }
            _ => Method::Runs,
        };
        self.major = separable.then_some(major);
    }

    /// Whether it copies the first `bytes` of the source to the same place in the destination.
    pub fn is_identity(&self, bytes: usize) -> bool {
        self.method == Method::Whole && (self.from, self.to, self.bytes) == (0, 0, bytes)
    }

    /// Leaves the rest of `to` as it is. To shift a view while running, pass a later part of its buffer.
    pub fn run(&self, cpu: &Cpu, from: &[u8], to: &mut [u8]) {
        if self.bytes == 0 {
            return;
        }
        let to = &mut to[self.to..];
        if self.method == Method::Whole {
            return whole(cpu, &from[self.from..][..self.run], &mut to[..self.run]);
        }
        let shuffle = match self.method {
            Method::Shuffle(depth) if cpu.isa.has_vectors() => {
                Some(Shuffle::new(&self.axes[depth..], self.run))
            }
            _ => None,
        };
        let shuffle = shuffle.as_ref();
        let work = self.bytes / if shuffle.is_some() { self.run.clamp(4, 16) } else { self.run.min(16) };
        let Some(major) = self.major.filter(|_| cpu.tasks_for(work) > 1) else {
            return Walk { plan: self, isa: cpu.isa, cut: NO_CUT, shuffle, from }.inwards(0, self.from, to);
        };
        let axis = self.axes[major];
        let tiled = self.method == Method::Transpose && major == self.axes.len() - 2;
        let group = if tiled { TILE_ROWS } else { 1 };
        let end = to.len().min(axis.len.saturating_mul(axis.to));
        cpu.split(&mut to[..end], group * axis.to, work.div_ceil(axis.len) * group, |first, part| {
            let start = step(self.from, first * group, axis.from);
            let len = part.len().div_ceil(axis.to);
            Walk { plan: self, isa: cpu.isa, cut: (major, len), shuffle, from }.inwards(0, start, part);
        });
    }

    /// Calls `visit(from, to)` for each byte. With a width of 1 it serves elements that are not bytes.
    pub fn for_each(&self, visit: &mut dyn FnMut(usize, usize)) {
        self.for_each_run(&mut |from, to, len| (0..len).for_each(|at| visit(from + at, to + at)));
    }

    /// Calls `visit(from, to, len)` for each run of bytes that are adjacent on both sides.
    pub fn for_each_run(&self, visit: &mut dyn FnMut(usize, usize, usize)) {
        if self.bytes > 0 {
            each_run(&self.axes, self.run, self.from, self.to, visit);
        }
    }
}

fn each_run(axes: &[Axis], run: usize, from: usize, to: usize, visit: &mut dyn FnMut(usize, usize, usize)) {
    let Some((axis, inner)) = axes.split_first() else { return visit(from, to, run) };
    (0..axis.len).for_each(|at| each_run(inner, run, step(from, at, axis.from), to + at * axis.to, visit));
}

/// One thread's way through a plan.
struct Walk<'a> {
    plan: &'a Strided,
    isa: Isa,
    /// An axis, and the length that it has here.
    cut: (usize, usize),
    shuffle: Option<&'a Shuffle>,
    from: &'a [u8],
}

impl Walk<'_> {
    fn axis(&self, depth: usize) -> Axis {
        let axis = self.plan.axes[depth];
        if depth == self.cut.0 { Axis { len: self.cut.1, ..axis } } else { axis }
    }

    /// Runs the loops from `depth` inwards.
    fn inwards(&self, depth: usize, start: usize, to: &mut [u8]) {
        let Self { plan, isa, from, .. } = *self;
        let rows = self.axis(depth);
        if let Some(shuffle) = self.shuffle.filter(|_| plan.method == Method::Shuffle(depth)) {
            return shuffle.run(isa, from, start, &mut to[..rows.len * rows.to]);
        }
        if depth + 2 < plan.axes.len() || self.shuffle.is_some() {
            for row in 0..rows.len {
                self.inwards(depth + 1, step(start, row, rows.from), &mut to[row * rows.to..]);
            }
            return;
        }
        let block = Block { rows, columns: self.axis(depth + 1), run: plan.run, start };
        match plan.method {
            Method::Fill => runs::fill(block, from, to),
            Method::Transpose if transpose(isa, block, from, to) => {}
            _ => runs::copy(block, from, to),
        }
    }
}

/// `start + count * stride`.
#[inline(always)]
fn step(start: usize, count: usize, stride: isize) -> usize {
    start.wrapping_add(count.wrapping_mul(stride as usize))
}

/// Copies a slice to one of the same length.
pub fn whole(cpu: &Cpu, from: &[u8], to: &mut [u8]) {
    if to.len() < LEAST_STREAM {
        return to.copy_from_slice(from);
    }
    cpu.split(to, PIECE, PIECE / 16, |first, part| {
        runs::stream(cpu.isa, &from[first * PIECE..][..part.len()], part)
    });
}

/// Transposes `rows` by `columns` elements of `width` bytes, without a plan. Each side comes with the
/// elements from one of its rows to the next.
pub(crate) fn transpose_matrix(
    isa: Isa,
    width: usize,
    [rows, columns]: [usize; 2],
    (from, from_step): (&[u8], usize),
    (to, to_step): (&mut [u8], usize),
) {
    let block = Block {
        rows: Axis { len: columns, from: width as isize, to: to_step * width },
        columns: Axis { len: rows, from: (from_step * width) as isize, to: width },
        run: width,
        start: 0,
    };
    if !transpose(isa, block, from, to) {
        runs::copy(block, from, to);
    }
}

/// [`transpose_matrix`] for floats.
pub(crate) fn transpose_floats(isa: Isa, shape: [usize; 2], from: (&[f32], usize), to: (&mut [f32], usize)) {
    transpose_matrix(
        isa,
        4,
        shape,
        (bytemuck::cast_slice(from.0), from.1),
        (bytemuck::cast_slice_mut(to.0), to.1),
    );
}

/// Whether a vector kernel took the block.
fn transpose(isa: Isa, block: Block, from: &[u8], to: &mut [u8]) -> bool {
    if block.columns.from <= 0 {
        return false;
    }
    let from = &from[block.start..];
    if block.run == triples::RUN {
        return triples::transpose(isa, Block { start: 0, ..block }, from, to);
    }
    arch::transpose(isa, block, from, to) || narrow::transpose(isa, block, from, to)
}
