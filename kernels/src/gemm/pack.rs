//! Reading weights as words, and packing them into panels.

use std::ops::Range;

use super::block::Runs;
use super::mac::{Lanes, Mac, Word};
use super::microkernel::Reader;
use super::tile::Job;
use super::{BlockScales, Order, WeightFormat, dot, gemv};
use crate::simd::{MOST_LANES, Simd};
use crate::{Isa, Quantized};

/// Weights as the file has them.
pub(crate) struct Matrix<'a> {
    pub bytes: &'a [u8],
    pub format: WeightFormat,
    pub order: Order,
    pub columns: usize,
    pub depth: usize,
    pub column_bytes: usize,
    /// The bytes from one stored line to the next.
    pub pitch: usize,
    pub blocks: BlockScales<'a>,
    pub scales: &'a [f32],
    pub runs: Runs,
}

impl<'a> Matrix<'a> {
    /// One column's weights, unless they are stored by depth.
    #[inline(always)]
    pub fn column(&self, column: usize) -> &'a [u8] {
        let stored = match self.order {
            Order::Interleaved(n) => column % (self.columns / n) * n + column / (self.columns / n),
            _ => column,
        };
        &self.bytes[stored * self.pitch..][..self.column_bytes]
    }

    /// A vector of floats for the columns from `first` on, times their scales.
    #[inline(always)]
    pub fn scaled<S: Simd>(&self, s: S, floats: S::I32, first: usize) -> S::I32 {
        let scales = if let &[scale] = self.scales { s.splat(scale) } else { s.load(&self.scales[first..]) };
        s.to_bits(s.with_bits(floats) * scales)
    }

    /// Fills `lines` with these columns' weights, and then repeats the last.
    #[inline(never)]
    pub fn find(&self, columns: Range<usize>, lines: &mut [&'a [u8]]) {
        if self.order == Order::ByColumn && columns.len() == lines.len() && self.pitch == self.column_bytes {
            let mut rest = &self.bytes[columns.start * self.pitch..];
            return lines.iter_mut().for_each(|line| (*line, rest) = rest.split_at(self.pitch));
        }
        for (line, column) in lines.iter_mut().zip(columns.start..) {
            *line = self.column(column.min(columns.end - 1));
        }
    }

    #[inline(never)]
    fn starts(&self, columns: Range<usize>) -> [*const u8; MOST_LANES] {
        let mut starts = [self.column(columns.end - 1).as_ptr(); MOST_LANES];
        starts.iter_mut().zip(columns).for_each(|(start, column)| *start = self.column(column).as_ptr());
        starts
    }

    /// The weights of a vector of columns. Lanes past the end repeat the last one.
    #[inline(always)]
    pub fn lanes<S: Simd>(&self, columns: Range<usize>) -> Lines<'a> {
        let mut starts = [std::ptr::null(); MOST_LANES];
        let len = self.column_bytes;
        if self.order == Order::ByColumn && columns.len() >= S::LANES {
            let all = self.bytes[columns.start * self.pitch..][..(S::LANES - 1) * self.pitch + len].as_ptr();
            (0..S::LANES).for_each(|lane| starts[lane] = all.wrapping_add(lane * self.pitch));
        } else {
            starts = self.starts(columns);
        }
        Lines { starts, len, matrix: std::marker::PhantomData }
    }
}

/// Slices of one length, which one comparison checks.
pub(crate) struct Lines<'a> {
    starts: [*const u8; MOST_LANES],
    len: usize,
    matrix: std::marker::PhantomData<&'a [u8]>,
}

impl Lines<'_> {
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn get<S: Simd>(&self, lane: usize, start: usize, len: usize) -> &[u8] {
        // SAFETY: each of the first `LANES` pointers came from a slice of this length.
        let line = unsafe { std::slice::from_raw_parts(self.starts[..S::LANES][lane], self.len) };
        &line[start..][..len]
    }

    /// Less than a vector of each line. The loop stays a loop, to keep the code small.
    #[inline(always)]
    pub fn parts<S: Lanes>(
        &self,
        s: S,
        decode: impl Decode,
        start: usize,
        len: usize,
    ) -> [S::I32; MOST_LANES] {
        let mut vectors = [s.splat_int(1); MOST_LANES];
        for (lane, vector) in vectors.iter_mut().enumerate().take(std::hint::black_box(S::LANES)) {
            *vector = decode.part(s, self.get::<S>(lane, start, len));
        }
        vectors
    }
}

/// Turns stored weights into words.
pub(crate) trait Decode: Copy {
    /// The stored bytes of a word.
    const BYTES: usize;

    /// Its words have yet to be [scaled](Matrix::scaled).
    const IS_SCALED: bool = false;

    fn of(format: WeightFormat) -> Self;

    /// Takes `LANES * BYTES` bytes.
    fn whole<S: Lanes>(self, s: S, from: &[u8]) -> S::I32;

    /// The stored byte that gives zero.
    fn blank(self) -> u8 {
        0
    }

    /// Takes fewer, and fills up with zeros.
    #[inline(always)]
    fn part<S: Lanes>(self, s: S, from: &[u8]) -> S::I32 {
        self.whole(s, &filled::<{ 4 * MOST_LANES }>(from, self.blank())[..S::LANES * Self::BYTES])
    }
}

#[inline(never)]
pub(crate) fn filled<const N: usize>(from: &[u8], blank: u8) -> [u8; N] {
    let mut bytes = [blank; N];
    bytes[..from.len()].copy_from_slice(from);
    bytes
}

#[derive(Clone, Copy)]
pub(crate) struct Singles;

impl Decode for Singles {
    const BYTES: usize = 4;

    fn of(_: WeightFormat) -> Self {
        Self
    }

    #[inline(always)]
    fn whole<S: Lanes>(self, s: S, from: &[u8]) -> S::I32 {
        s.load_words(from)
    }

    #[inline(always)]
    fn part<S: Lanes>(self, s: S, from: &[u8]) -> S::I32 {
        s.load_i32(bytemuck::cast_slice(from))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Halves;

impl Decode for Halves {
    const BYTES: usize = 2;

    fn of(_: WeightFormat) -> Self {
        Self
    }

    #[inline(always)]
    fn whole<S: Lanes>(self, s: S, from: &[u8]) -> S::I32 {
        let mut halves = [half::f16::ZERO; MOST_LANES];
        bytemuck::cast_slice_mut(&mut halves[..S::LANES]).copy_from_slice(from);
        s.to_bits(s.load_f16(&halves))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ScaledBytes;

impl Decode for ScaledBytes {
    const BYTES: usize = 1;
    const IS_SCALED: bool = true;

    fn of(_: WeightFormat) -> Self {
        Self
    }

    #[inline(always)]
    fn whole<S: Lanes>(self, s: S, from: &[u8]) -> S::I32 {
        s.to_bits(s.to_float(s.load_i8(bytemuck::cast_slice(from))))
    }

    #[inline(always)]
    fn part<S: Lanes>(self, s: S, from: &[u8]) -> S::I32 {
        self.whole(s, from)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct SymmetricPairs;

impl Decode for SymmetricPairs {
    const BYTES: usize = 2;

    fn of(_: WeightFormat) -> Self {
        Self
    }

    #[inline(always)]
    fn whole<S: Lanes>(self, s: S, from: &[u8]) -> S::I32 {
        s.load_pairs(from)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct OffsetPairs(pub Quantized);

impl Decode for OffsetPairs {
    const BYTES: usize = 2;

    fn of(format: WeightFormat) -> Self {
        Self(format.integers())
    }

    #[inline(always)]
    fn whole<S: Lanes>(self, s: S, from: &[u8]) -> S::I32 {
        let pairs = if self.0.flip() == 0 { s.load_pairs(from) } else { s.load_unsigned_pairs(from) };
        s.add_pairs(pairs, s.splat_int(bytemuck::cast([self.0.zero_point as i16; 2])), -1)
    }

    fn blank(self) -> u8 {
        self.0.zero_point as u8
    }
}

/// Signed bytes. The rows' corrections take care of their zero point.
#[derive(Clone, Copy)]
pub(crate) struct Quads(pub Quantized);

impl Decode for Quads {
    const BYTES: usize = 4;

    fn of(format: WeightFormat) -> Self {
        Self(format.integers())
    }

    #[inline(always)]
    fn whole<S: Lanes>(self, s: S, from: &[u8]) -> S::I32 {
        s.load_words(from) ^ s.splat_int(i32::from_ne_bytes([self.0.flip(); 4]))
    }

    fn blank(self) -> u8 {
        self.0.flip()
    }
}

impl<D: Decode> Reader for D {
    fn pack<M: Mac>(isa: Isa, matrix: &Matrix, columns: Range<usize>, panel: &mut [u32]) {
        let m = M::of(isa).expect("the table gives a CPU its own kernels");
        let decode = D::of(matrix.format);
        let pitch = columns.len().next_multiple_of(M::S::LANES);
        let panel = bytemuck::cast_slice_mut(panel);
        m.enter(
            #[inline(always)]
            || {
                if M::WORD == Word::Float && D::BYTES == 4 && matrix.order == Order::ByDepth {
                    return copy_rows(m.simd(), matrix, columns, panel, pitch);
                }
                for first in (0..pitch).step_by(M::S::LANES) {
                    let columns = columns.start + first..columns.end;
                    transpose_columns(m.simd(), decode, matrix, columns, &mut panel[first..], pitch);
                }
            },
        );
    }

    #[allow(unsafe_code)]
    unsafe fn dot<M: Mac>(isa: Isa, job: &Job, matrix: &Matrix) {
        let m = dot::mac_for::<M>(isa);
        let decode = D::of(matrix.format);
        let mut left = job.columns.clone();
        // SAFETY: by the caller's promise.
        unsafe {
            if M::WORD == Word::Float && D::BYTES == 4 && matrix.order == Order::ByDepth {
                return gemv::by_depth(m, job, matrix);
            }
            if gemv::has_short_columns(matrix, job.block.offsets.len()) {
                left.start = gemv::short_columns(m, decode, job, matrix);
            }
            if !left.is_empty() {
                dot::streams(m, job, matrix, left, decode);
            }
        }
    }
}

#[inline(always)]
fn copy_rows<S: Lanes>(s: S, matrix: &Matrix, columns: Range<usize>, panel: &mut [i32], pitch: usize) {
    let rows = bytemuck::cast_slice(matrix.bytes).chunks(matrix.pitch / 4);
    for (from, to) in rows.zip(panel.chunks_exact_mut(pitch)) {
        for (from, to) in from[columns.clone()].chunks(S::LANES).zip(to.chunks_exact_mut(S::LANES)) {
            s.store_i32(s.load_i32(from), to);
        }
    }
}

#[inline(always)]
fn transpose_columns<S: Lanes, D: Decode>(
    s: S,
    decode: D,
    matrix: &Matrix,
    columns: Range<usize>,
    panel: &mut [i32],
    pitch: usize,
) {
    let scales = if D::IS_SCALED {
        s.with_bits(matrix.scaled(s, s.to_bits(s.splat(1.0)), columns.start))
    } else {
        s.splat(1.0)
    };
    let lines = matrix.lanes::<S>(columns);
    let step = S::LANES * D::BYTES;
    let runs = matrix.runs;
    let mut count = runs.count();
    let mut len = matrix.format.bytes_for(runs.values);
    let mut words = runs.words;
    if len == words * D::BYTES {
        (count, len, words) = (1, count * len, count * words);
    }
    let mut vectors = [s.splat_int(0); MOST_LANES];
    for run in 0..count {
        let mut done = 0;
        let mut word = run * words;
        while len - done >= step {
            for lane in 0..S::LANES {
                vectors[lane] = decode.whole(s, lines.get::<S>(lane, run * len + done, step));
            }
            transpose_and_scale(s, &mut vectors, D::IS_SCALED.then_some(&scales));
            store_rows(s, &vectors[..S::LANES], &mut panel[word * pitch..], pitch);
            (done, word) = (done + step, word + S::LANES);
        }
        if done < len {
            let mut rest = lines.parts(s, decode, run * len + done, len - done);
            let scales = D::IS_SCALED.then_some(&scales);
            store_rest(s, &mut rest, scales, (run + 1) * words - word, &mut panel[word * pitch..], pitch);
        }
    }
}

/// Transposes the end of a run, and stores its first `words`. All formats share this copy.
#[inline(never)]
fn store_rest<S: Lanes>(
    s: S,
    vectors: &mut [S::I32; MOST_LANES],
    scales: Option<&S::F32>,
    words: usize,
    to: &mut [i32],
    pitch: usize,
) {
    s.enter(
        #[inline(always)]
        || {
            transpose_and_scale(s, vectors, scales);
            store_rows(s, &vectors[..words], to, pitch);
        },
    );
}

#[inline(always)]
fn transpose_and_scale<S: Lanes>(s: S, vectors: &mut [S::I32; MOST_LANES], scales: Option<&S::F32>) {
    s.transpose(vectors);
    if let Some(&scales) = scales {
        for vector in &mut vectors[..S::LANES] {
            *vector = s.to_bits(s.with_bits(*vector) * scales);
        }
    }
}

/// Stores vectors `pitch` apart, with one check of the bounds.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn store_rows<S: Simd>(s: S, vectors: &[S::I32], to: &mut [i32], pitch: usize) {
    assert!(pitch <= u16::MAX.into() && vectors.len() * pitch + S::LANES <= to.len() + pitch);
    for (row, &vector) in vectors.iter().enumerate() {
        // SAFETY: the last row ends within `to`, by the assertion.
        s.store_i32(vector, unsafe { to.get_unchecked_mut(row * pitch..row * pitch + S::LANES) });
    }
}
