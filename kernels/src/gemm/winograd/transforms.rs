//! Winograd's transforms for 3x3 filters: F(2x2) on tiles of 4, and F(4x4) on tiles of 6.
//!
//! All their factors are integers, and the results come out times a constant. So the same code serves
//! floats and, exactly, integers: transformed inputs and weights fit 16 bits, and sums may wrap.

use std::ops::Range;

use crate::gemm::mac::Lanes;
use crate::simd::{Simd, unrolled};
use crate::threads::Disjoint;

/// Arithmetic on the lanes of a vector of words.
pub(crate) trait Ring: Copy {
    const REAL: bool = false;

    /// `a + b * factor`.
    fn add<S: Lanes>(s: S, a: S::I32, b: S::I32, factor: i16) -> S::I32;
    fn times<S: Lanes>(s: S, a: S::I32, factor: i16) -> S::I32;
}

#[derive(Clone, Copy)]
pub(crate) struct Reals;
#[derive(Clone, Copy)]
pub(crate) struct Shorts;
#[derive(Clone, Copy)]
pub(crate) struct Longs;

impl Ring for Reals {
    const REAL: bool = true;

    #[inline(always)]
    fn add<S: Lanes>(s: S, a: S::I32, b: S::I32, factor: i16) -> S::I32 {
        let a = s.with_bits(a);
        let b = s.with_bits(b);
        s.to_bits(match factor {
            1 => a + b,
            -1 => a - b,
            _ => s.mul_add(b, s.splat(factor.into()), a),
        })
    }

    #[inline(always)]
    fn times<S: Lanes>(s: S, a: S::I32, factor: i16) -> S::I32 {
        s.to_bits(s.with_bits(a) * s.splat(factor.into()))
    }
}

impl Ring for Shorts {
    #[inline(always)]
    fn add<S: Lanes>(s: S, a: S::I32, b: S::I32, factor: i16) -> S::I32 {
        s.add_pairs(a, b, factor)
    }

    #[inline(always)]
    fn times<S: Lanes>(s: S, a: S::I32, factor: i16) -> S::I32 {
        s.add_pairs(s.splat_int(0), a, factor)
    }
}

impl Ring for Longs {
    #[inline(always)]
    fn add<S: Lanes>(s: S, a: S::I32, b: S::I32, factor: i16) -> S::I32 {
        a + Self::times(s, b, factor)
    }

    #[inline(always)]
    fn times<S: Lanes>(s: S, a: S::I32, factor: i16) -> S::I32 {
        a * s.splat_int(factor.into())
    }
}

type Line<S> = [<S as Simd>::I32; 6];

#[inline(always)]
fn input_line<S: Lanes, A: Ring, const N: usize>(s: S, d: Line<S>) -> Line<S> {
    if N == 4 {
        let [a, b, c, e] = [
            A::add(s, d[0], d[2], -1),
            A::add(s, d[1], d[2], 1),
            A::add(s, d[2], d[1], -1),
            A::add(s, d[3], d[1], -1),
        ];
        return [a, b, c, e, e, e];
    }
    let even = A::add(s, d[4], d[2], -1);
    let odd = A::add(s, d[3], d[1], -1);
    let far_even = A::add(s, d[4], d[2], -4);
    let far_odd = A::add(s, d[3], d[1], -4);
    [
        A::add(s, even, A::add(s, d[0], d[2], -1), 4),
        A::add(s, far_even, far_odd, 1),
        A::add(s, far_even, far_odd, -1),
        A::add(s, even, odd, 2),
        A::add(s, even, odd, -2),
        A::add(s, A::add(s, d[5], d[3], -1), odd, -4),
    ]
}

#[inline(always)]
fn filter_line<S: Lanes, A: Ring, const N: usize>(s: S, [a, b, c]: [S::I32; 3]) -> Line<S> {
    let ends = A::add(s, a, c, 1);
    let far = A::add(s, a, c, 4);
    let fourth = if N == 4 { c } else { A::add(s, far, b, 2) };
    [a, A::add(s, ends, b, 1), A::add(s, ends, b, -1), fourth, A::add(s, far, b, -2), c]
}

/// The results come out times 2 or 24.
#[inline(always)]
fn output_line<S: Lanes, A: Ring, const N: usize>(s: S, m: Line<S>) -> [S::I32; 4] {
    let sum = A::add(s, m[1], m[2], 1);
    let difference = A::add(s, m[1], m[2], -1);
    if N == 4 {
        return [A::add(s, sum, m[0], 2), A::add(s, difference, m[3], 2), sum, sum];
    }
    let far_sum = A::add(s, m[3], m[4], 1);
    let far_difference = A::add(s, m[3], m[4], -1);
    let sum = A::times(s, sum, -4);
    let difference = A::times(s, difference, -4);
    [
        A::add(s, A::add(s, sum, far_sum, 1), m[0], 6),
        A::add(s, difference, far_difference, 2),
        A::add(s, sum, far_sum, 4),
        A::add(s, A::add(s, difference, far_difference, 8), m[5], 24),
    ]
}

/// Vectors at evenly spaced places of a slice, whose bounds are checked once.
pub(crate) struct Lattice<T> {
    words: T,
    steps: [usize; 2],
}

#[allow(unsafe_code)]
impl<T: AsRef<[i32]>> Lattice<T> {
    #[inline(always)]
    fn new<S: Lanes>(words: T, steps: [usize; 2], side: usize) -> Self {
        let len = words.as_ref().len();
        assert!(steps[0].max(steps[1]) <= len && (side - 1) * (steps[0] + steps[1]) + S::LANES <= len);
        Self { words, steps }
    }

    #[inline(always)]
    fn place<S: Lanes>(&self, y: usize, x: usize) -> Range<usize> {
        y * self.steps[0] + x * self.steps[1]..y * self.steps[0] + x * self.steps[1] + S::LANES
    }

    /// # Safety
    /// Both indices must be below the lattice's side.
    #[inline(always)]
    unsafe fn load<S: Lanes>(&self, s: S, y: usize, x: usize) -> S::I32 {
        // SAFETY: `new` checked the farthest place.
        s.load_i32(unsafe { self.words.as_ref().get_unchecked(self.place::<S>(y, x)) })
    }

    /// # Safety
    /// As for `load`.
    #[inline(always)]
    unsafe fn store<S: Lanes>(&mut self, s: S, y: usize, x: usize, value: S::I32)
    where
        T: AsMut<[i32]>,
    {
        let place = self.place::<S>(y, x);
        // SAFETY: `new` checked the farthest place.
        s.store_i32(value, unsafe { self.words.as_mut().get_unchecked_mut(place) });
    }
}

/// Transforms one vector of a tile of pixels, `steps` apart, to its `N * N` positions, `apart` from `first` on.
///
/// # Safety
/// No other thread may use those places.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) unsafe fn input<S: Lanes, A: Ring, const N: usize>(
    s: S,
    (from, steps): (&[i32], [usize; 2]),
    (to, first, apart): (&Disjoint<i32>, usize, usize),
) {
    let from = Lattice::new::<S>(from, steps, N);
    let to = to.pointer(first, (N * N - 1) * apart + S::LANES);
    let mut lines = [[s.splat_int(0); 6]; 6];
    // SAFETY: every index is below `N`, and the caller promises the rest.
    unsafe {
        unrolled!(y < N, {
            unrolled!(x < N, { lines[y][x] = from.load(s, y, x) });
            lines[y] = input_line::<S, A, N>(s, lines[y]);
        });
        unrolled!(x < N, {
            let column = input_line::<S, A, N>(
                s,
                [lines[0][x], lines[1][x], lines[2][x], lines[3][x], lines[4][x], lines[5][x]],
            );
            unrolled!(y < N, {
                s.store_i32(column[y], std::slice::from_raw_parts_mut(to.add((y * N + x) * apart), S::LANES));
            });
        });
    }
}

/// Transforms one vector of each of nine taps, `step` apart, to `N * N` positions, `apart`.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn filter<S: Lanes, A: Ring, const N: usize>(
    s: S,
    from: &[i32],
    step: usize,
    to: &mut [i32],
    apart: usize,
) {
    let from = Lattice::new::<S>(from, [3 * step, step], 3);
    let mut to = Lattice::new::<S>(to, [N * apart, apart], N);
    let mut lines = [[s.splat_int(0); 6]; 3];
    // SAFETY: every index is below its lattice's side.
    unsafe {
        for (y, line) in lines.iter_mut().enumerate() {
            *line = filter_line::<S, A, N>(s, [from.load(s, y, 0), from.load(s, y, 1), from.load(s, y, 2)]);
        }
        unrolled!(x < N, {
            let column = filter_line::<S, A, N>(s, [lines[0][x], lines[1][x], lines[2][x]]);
            unrolled!(y < N, { to.store(s, y, x, column[y]) });
        });
    }
}

/// Transforms one vector of a tile's sums back to pixels, `steps` apart, and stores or adds them.
///
/// Integer results must be within 2^29 of zero for F(2x2), and within 2^25 for F(4x4).
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn output<S: Lanes, A: Ring, const N: usize>(
    s: S,
    (from, apart): (&[i32], usize),
    (to, steps): (&mut [i32], [usize; 2]),
    adds: bool,
) {
    /// 9 times this is 1, modulo 2^32.
    const NINTH: i32 = 954_437_177;
    let from = Lattice::new::<S>(from, [N * apart, apart], N);
    let mut to = Lattice::new::<S>(to, steps, N - 2);
    let mut lines = [[s.splat_int(0); 4]; 6];
    // SAFETY: every index is below its lattice's side.
    unsafe {
        unrolled!(y < N, {
            let mut line = [s.splat_int(0); 6];
            unrolled!(x < N, { line[x] = from.load(s, y, x) });
            lines[y] = output_line::<S, A, N>(s, line);
        });
        unrolled!(x < N - 2, {
            let column = output_line::<S, A, N>(
                s,
                [lines[0][x], lines[1][x], lines[2][x], lines[3][x], lines[4][x], lines[5][x]],
            );
            unrolled!(y < N - 2, {
                let value = match (A::REAL, N) {
                    (true, _) => {
                        s.to_bits(s.with_bits(column[y]) * s.splat(if N == 4 { 0.25 } else { 1.0 / 576.0 }))
                    }
                    (false, 4) => s.shift_right(column[y], 2),
                    (false, _) => s.shift_right(column[y] * s.splat_int(NINTH), 6),
                };
                to.store(s, y, x, if adds { A::add(s, to.load(s, y, x), value, 1) } else { value });
            });
        });
    }
}
