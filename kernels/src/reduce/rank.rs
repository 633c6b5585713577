//! Sorting by [`Number::key`], for every type at once.

#![allow(clippy::needless_range_loop, reason = "constant indices keep arrays in registers")]

use bytemuck::cast_slice;

use super::lanes::{Lane, greatest};
use crate::simd::{MOST_LANES, Simd};
use crate::{Isa, Number, dispatch};

/// Up to so many of the best are kept in order as they come.
const MOST_SORTED: usize = 16;

/// In a row of so many vectors, counting what beats each element is quicker than sorting.
const COUNTED_VECTORS: usize = 8;

const MOST_COUNTED: usize = COUNTED_VECTORS * MOST_LANES;

/// A row is screened as so many interleaved parts: the `k` greatest of their maxima are a bar for the rest.
const PARTS: usize = 2 * MOST_SORTED;
/// In a longer row, the pass that finds the bar costs more than it saves.
const MOST_SCREENED: usize = 1 << 14;

/// A key, then the position that it came from, which keeps equal keys in order.
pub type Ranked = [u64; 2];

fn packed(entry: &Ranked) -> u128 {
    u128::from(entry[0]) << 64 | u128::from(entry[1])
}

/// Puts the least first.
pub fn sort_ranked(entries: &mut [Ranked]) {
    entries.sort_unstable_by_key(packed);
}

/// The entries of scratch that [`top_k`] needs.
pub fn top_k_room(len: usize, k: usize) -> usize {
    k.saturating_mul(2).max(k + 32).min(len + 1)
}

/// The positions of the row's `k` greatest elements, greatest first; `k` is at least 1.
pub fn top_k<'a>(
    isa: Isa,
    number: Number,
    row: &[u8],
    k: usize,
    scratch: &'a mut [Ranked],
) -> impl Iterator<Item = usize> + use<'a> {
    let len = row.len() / number.width();
    let mut best = Candidates { entries: &mut scratch[..top_k_room(len, k)], count: 0, k, bar: None };
    match number {
        Number::F32 => dispatch!(isa, |s| best.find::<_, f32>(s, Number::F32, row)),
        Number::I8 => dispatch!(isa, |s| best.find::<_, i8>(s, Number::I8, row)),
        Number::U8 => dispatch!(isa, |s| best.find::<_, u8>(s, Number::U8, row)),
        _ => (0..len).for_each(|position| best.offer([!number.key(row, position), position as u64])),
    }
    if k > MOST_SORTED {
        sort_ranked(&mut best.entries[..best.count]);
    }
    scratch[..k].iter().map(|entry| entry[1] as usize)
}

/// What may be among the `k` best of the elements so far. The best has the least key.
struct Candidates<'a> {
    entries: &'a mut [Ranked],
    count: usize,
    k: usize,
    /// An entry that `k - 1` others equal or beat, once there is one.
    bar: Option<Ranked>,
}

impl Candidates<'_> {
    #[inline(always)]
    fn find<S: Simd, T: Lane>(&mut self, s: S, number: Number, row: &[u8]) {
        let values: &[T] = cast_slice(row);
        if !S::PORTABLE {
            let is_screened = self.k <= MOST_SORTED && (PARTS + 1..=MOST_SCREENED).contains(&values.len());
            let mut finalists = Finalists::new();
            let are_ordered = match is_screened {
                true => finalists.take_from(s, values, bar(s, &maxima(s, values), self.k)),
                false => finalists.take_all(s, values),
            };
            if are_ordered {
                return self.place(s, &finalists);
            }
        }
        self.sift::<S, T>(s, number, row);
    }

    /// Puts the best in order, with no keys, by counting the values that are greater than each. All types share this copy.
    #[inline(never)]
    fn place<S: Simd>(&mut self, s: S, finalists: &Finalists) {
        let ranks = s.enter(
            #[inline(always)]
            || count_greater(s, &finalists.values, finalists.len),
        );
        let mut ties = [0u8; MOST_COUNTED];
        for (&rank, &position) in ranks[..finalists.len].iter().zip(&finalists.positions) {
            let place = rank as usize + usize::from(ties[rank as usize]);
            ties[rank as usize] += 1;
            // The entry after the best takes all the others, which spares a branch.
            self.entries[place.min(self.k)] = [0, position.into()];
        }
    }

    /// Offers only the elements that a comparison of vectors cannot rule out.
    #[inline(always)]
    fn sift<S: Simd, T: Lane>(&mut self, s: S, number: Number, row: &[u8]) {
        let values: &[T] = cast_slice(row);
        // Nothing is ruled out by NaN.
        let mut bar = s.splat(f32::NAN);
        for (index, vector) in values.chunks(S::LANES).enumerate() {
            let value = T::floats(s, vector);
            let beaten = s.mask_bits(s.less(value, bar)) | s.mask_bits(s.equal(value, bar));
            let mut rest = !beaten & ((1 << vector.len()) - 1);
            if rest == 0 {
                continue;
            }
            while rest != 0 {
                let position = index * S::LANES + rest.trailing_zeros() as usize;
                self.offer([!number.key(row, position), position as u64]);
                rest &= rest - 1;
            }
            if let Some([_, position]) = self.bar {
                bar = T::floats(s, &[values[position as usize]; MOST_LANES]);
            }
        }
    }

    /// Positions must come in rising order.
    #[inline]
    fn offer(&mut self, entry: Ranked) {
        if self.bar.is_some_and(|bar| entry[0] >= bar[0]) {
            return;
        }
        if self.k <= MOST_SORTED {
            let mut place = self.count.min(self.k - 1);
            while place > 0 && entry[0] < self.entries[place - 1][0] {
                self.entries[place] = self.entries[place - 1];
                place -= 1;
            }
            self.entries[place] = entry;
            self.count = self.k.min(self.count + 1);
            self.bar = (self.count == self.k).then_some(self.entries[self.k - 1]);
            return;
        }
        self.entries[self.count] = entry;
        self.count += 1;
        if self.count == self.entries.len() {
            self.bar = Some(*self.entries.select_nth_unstable_by_key(self.k - 1, packed).1);
            self.count = self.k;
        }
    }
}

/// A few elements of a row, among which are its best, in the row's order.
struct Finalists {
    values: [f32; MOST_COUNTED],
    positions: [u16; MOST_COUNTED],
    len: usize,
}

impl Finalists {
    #[inline(always)]
    fn new() -> Self {
        Self { values: [0.0; _], positions: std::array::from_fn(|position| position as u16), len: 0 }
    }

    /// Fails if they are too many, or one is NaN.
    #[inline(always)]
    fn take_all<S: Simd, T: Lane>(&mut self, s: S, row: &[T]) -> bool {
        if row.len() > COUNTED_VECTORS * S::LANES {
            return false;
        }
        let mut nans = 0;
        for (from, to) in row.chunks(S::LANES).zip(self.values.chunks_exact_mut(S::LANES)) {
            let value = T::floats(s, from);
            nans |= !s.mask_bits(s.equal(value, value)) & ((1 << S::LANES) - 1);
            s.store(value, to);
        }
        self.len = row.len();
        nans == 0
    }

    /// Takes the elements that are not below `bar`. Fails as [`Finalists::take_all`] does.
    #[inline(always)]
    fn take_from<S: Simd, T: Lane>(&mut self, s: S, row: &[T], bar: f32) -> bool {
        let mut lanes = [0.0; MOST_LANES];
        for (index, vector) in row.chunks(S::LANES).enumerate() {
            let value = T::floats(s, vector);
            let mut rest = !s.mask_bits(s.less(value, s.splat(bar))) & ((1 << vector.len()) - 1);
            s.store(value, &mut lanes);
            while rest != 0 {
                let lane = rest.trailing_zeros() as usize;
                if self.len >= MOST_COUNTED || lanes[lane].is_nan() {
                    return false;
                }
                self.values[self.len] = lanes[lane];
                self.positions[self.len] = (index * S::LANES + lane) as u16;
                self.len += 1;
                rest &= rest - 1;
            }
        }
        true
    }
}

/// The greatest of each part, but for the row's last few elements.
#[inline(always)]
fn maxima<S: Simd, T: Lane>(s: S, row: &[T]) -> [f32; PARTS] {
    let mut vectors = [s.splat(f32::NEG_INFINITY); PARTS];
    let vectors = &mut vectors[..PARTS / S::LANES];
    for values in row.as_chunks::<PARTS>().0 {
        for index in 0..vectors.len() {
            vectors[index] = s.max(T::floats(s, &values[index * S::LANES..]), vectors[index]);
        }
    }
    let mut maxima = [0.0; PARTS];
    for index in 0..vectors.len() {
        s.store(vectors[index], &mut maxima[index * S::LANES..]);
    }
    maxima
}

/// The `k`th greatest. All types share this copy.
#[inline(never)]
fn bar<S: Simd>(s: S, maxima: &[f32; PARTS], k: usize) -> f32 {
    s.enter(
        #[inline(always)]
        || {
            let ranks = count_greater(s, maxima, PARTS);
            let mut negated = s.splat(f32::NEG_INFINITY);
            for at in (0..PARTS).step_by(S::LANES) {
                let is_among_best = s.less(s.to_float(s.load_i32(&ranks[at..])), s.splat(k as f32));
                let raised = s.max(s.load(&maxima[at..]) * s.splat(-1.0), negated);
                negated = s.select(is_among_best, raised, negated);
            }
            -greatest(s, negated)
        },
    )
}

/// For each of the first `len` values, how many of them are greater.
#[inline(always)]
fn count_greater<S: Simd, const N: usize>(s: S, values: &[f32; N], len: usize) -> [i32; N] {
    let one = s.with_bits(s.splat_int(1));
    let mut ranks = [0; N];
    for first in (0..len).step_by(2 * S::LANES) {
        let own = [s.load(&values[first..]), s.load(&values[first + S::LANES..])];
        let mut counts = [s.splat_int(0); 2];
        for &other in &values[..len] {
            for half in 0..2 {
                let is_beaten = s.less(own[half], s.splat(other));
                counts[half] = counts[half] + s.to_bits(s.select(is_beaten, one, s.splat(0.0)));
            }
        }
        s.store_i32(counts[0], &mut ranks[first..]);
        s.store_i32(counts[1], &mut ranks[first + S::LANES..]);
    }
    ranks
}
