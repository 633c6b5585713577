//! What a tile needs of an instruction set: a way to multiply words, and a few shuffles.

#![allow(unsafe_code)]

use crate::Isa;
use crate::post::Requantize;
use crate::simd::{LINE, MOST_LANES, Simd, prefetch_line, unrolled};

/// A tile of so few rows waits on its weights.
pub(crate) const FEW_ROWS: usize = 4;

pub(crate) type Ints<M> = <<M as Mac>::S as Simd>::I32;
pub(crate) type Reals<M> = <<M as Mac>::S as Simd>::F32;

/// What the inner loop prefetches, a step for each word.
pub(crate) struct Prefetcher {
    pub at: *const u8,
    pub step: usize,
}

impl Prefetcher {
    /// Prefetches for so many words of a tile of `R` rows and `V` vectors.
    #[inline(always)]
    fn fetch<M: Mac, const R: usize, const V: usize>(&mut self, words: usize) {
        let lines = match R {
            // Such a row loads whole lines as fast as they come, and prefetches would only be in its way.
            1 if M::S::LANES == MOST_LANES => 0,
            ..=FEW_ROWS => (words * V * size_of::<Ints<M>>()).div_ceil(LINE),
            _ => 1,
        };
        for line in 0..lines {
            prefetch_line(self.at.wrapping_add(line * LINE));
        }
        self.at = self.at.wrapping_add(words * self.step);
    }
}

/// What a word of activations or weights holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Word {
    Float,
    /// Two `f16`s.
    #[allow(dead_code, reason = "not every architecture has them")]
    Halves,
    /// Two `i16`s, less their zero point.
    Pair,
    /// Four bytes. Weights are signed, and activations have `offset` added to make them unsigned.
    Quad {
        offset: u8,
    },
}

impl Word {
    /// The values in a word.
    pub const fn values(self) -> usize {
        match self {
            Self::Float => 1,
            Self::Halves | Self::Pair => 2,
            Self::Quad { .. } => 4,
        }
    }
}

/// When integer sums move into floats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Flush {
    Never,
    /// Before products of 16 by 8 bits can overflow.
    Wide,
    /// After each span of nibbles, times its scale.
    Blocks,
}

/// The vector operations that only matrix products need. The defaults are slow.
pub(crate) trait Lanes: Simd {
    /// Common tiles take two words in each turn of their inner loop.
    const TWO_WORDS: bool = false;

    fn of(isa: Isa) -> Option<Self>;

    /// Transposes the first `LANES` vectors.
    #[inline(always)]
    fn transpose(self, vectors: &mut [Self::I32; MOST_LANES]) {
        let mut words = [[0; MOST_LANES]; MOST_LANES];
        for row in 0..Self::LANES {
            self.store_i32(vectors[row], &mut words[row]);
        }
        for column in 0..Self::LANES {
            vectors[column] = self.load_i32(&words.map(|row| row[column]));
        }
    }

    /// Widens `2 * LANES` signed bytes to `i16`s.
    #[inline(always)]
    fn load_pairs(self, from: &[u8]) -> Self::I32 {
        let mut pairs = [0; MOST_LANES];
        for (pair, bytes) in pairs.iter_mut().zip(from[..2 * Self::LANES].as_chunks::<2>().0) {
            *pair = bytemuck::cast(bytes.map(|byte| i16::from(byte as i8)));
        }
        self.load_i32(&pairs)
    }

    /// Widens `2 * LANES` unsigned bytes to `i16`s.
    #[inline(always)]
    fn load_unsigned_pairs(self, from: &[u8]) -> Self::I32 {
        self.load_pairs(from) & self.splat_int(0x00ff_00ff)
    }

    /// In each lane, what `add` makes of the lanes of one of the first `LANES` vectors.
    #[inline(always)]
    fn fold_each(
        self,
        mut vectors: [Self::I32; MOST_LANES],
        add: impl Fn(Self::I32, Self::I32) -> Self::I32,
    ) -> Self::I32 {
        self.transpose(&mut vectors);
        unrolled!(level < 4, {
            let half = Self::LANES >> (level + 1);
            for lane in 0..half {
                vectors[lane] = add(vectors[lane], vectors[lane + half]);
            }
        });
        vectors[0]
    }

    /// The lanes at these places, which must be under `LANES`.
    #[inline(always)]
    fn permute(self, vector: Self::I32, places: Self::I32) -> Self::I32 {
        let [mut values, mut picked] = [[0; MOST_LANES]; 2];
        self.store_i32(vector, &mut values);
        self.store_i32(places, &mut picked);
        for place in &mut picked[..Self::LANES] {
            *place = values[*place as usize % MOST_LANES];
        }
        self.load_i32(&picked)
    }

    /// `a + b * factor` on `i16`s, wrapping.
    #[inline(always)]
    fn add_pairs(self, a: Self::I32, b: Self::I32, factor: i16) -> Self::I32 {
        let low = self.splat_int(0xffff);
        let factor = self.splat_int(factor.into());
        let high = (a ^ (a & low)) + (b ^ (b & low)) * factor;
        high | (a + b * factor) & low
    }

    /// Loads `4 * LANES` bytes at any alignment.
    #[inline(always)]
    fn load_words(self, from: &[u8]) -> Self::I32 {
        let mut words = [0; MOST_LANES];
        bytemuck::cast_slice_mut(&mut words[..Self::LANES]).copy_from_slice(&from[..4 * Self::LANES]);
        self.load_i32(&words)
    }

    /// The low and the high nibble of each byte, as signed bytes.
    #[inline(always)]
    fn split_nibbles(self, words: Self::I32) -> [Self::I32; 2] {
        let [mask, eights, carry, signs] = [0x0f, 0x08, 0x78, 0x80].map(|byte| i32::from_ne_bytes([byte; 4]));
        let biased = words ^ self.splat_int(eights | signs);
        let mask = self.splat_int(mask);
        let carry = self.splat_int(carry);
        let signs = self.splat_int(signs);
        [((biased & mask) + carry) ^ signs, ((self.shift_right(biased, 4) & mask) + carry) ^ signs]
    }

    /// Loads `2 * LANES` floats: the even ones, and the odd ones.
    #[inline(always)]
    fn load_apart(self, from: &[f32]) -> [Self::F32; 2] {
        let mut halves = [[0.0; MOST_LANES]; 2];
        for (lane, pair) in from[..2 * Self::LANES].as_chunks().0.iter().enumerate() {
            [halves[0][lane], halves[1][lane]] = *pair;
        }
        [self.load(&halves[0]), self.load(&halves[1])]
    }

    /// Takes `LANES` groups of four words apart: vector `k` has word `k` of each, in an order of its choice.
    #[inline(always)]
    fn load_fours(self, from: &[u8]) -> [Self::I32; 4] {
        let mut words = [[0; MOST_LANES]; 4];
        for (lane, group) in from[..16 * Self::LANES].as_chunks::<16>().0.iter().enumerate() {
            let group: [i32; 4] = bytemuck::cast(*group);
            words.iter_mut().zip(group).for_each(|(words, word)| words[lane] = word);
        }
        words.map(|words| self.load_i32(&words))
    }

    /// Requantizes two rows of two vectors, and stores each row's bytes.
    #[inline(always)]
    fn store_byte_rows(self, steps: [[Self::F32; 2]; 2], rule: Requantize, [top, bottom]: [&mut [u8]; 2]) {
        for (steps, row) in [(steps[0], top), (steps[1], bottom)] {
            self.store_bytes(rule.apply(self, steps[0]), &mut row[..Self::LANES]);
            self.store_bytes(rule.apply(self, steps[1]), &mut row[Self::LANES..][..Self::LANES]);
        }
    }
}

/// A multiply-accumulate on vectors of words. A value of it proves that the CPU has it.
pub(crate) trait Mac: Copy {
    type S: Lanes;
    const WORD: Word;
    const FLUSH: Flush = Flush::Never;
    /// It adds up products in 16 bits, until they are settled.
    const NARROW: bool = false;
    /// Its panels keep two nibbles in a byte, which suits a tile that waits on memory.
    const COMPACT: bool = false;

    fn of(isa: Isa) -> Option<Self>;
    fn simd(self) -> Self::S;
    fn mac(self, activations: Ints<Self>, weights: Ints<Self>, sums: Ints<Self>) -> Ints<Self>;

    /// Turns what [`Mac::mac`] gathered into `i32`s, for one that keeps narrower sums.
    #[inline(always)]
    fn settle(self, sums: Ints<Self>) -> Ints<Self> {
        sums
    }

    /// Calls `body` in a function that may use the instructions.
    #[inline(always)]
    fn enter<T>(self, body: impl FnOnce() -> T) -> T {
        self.simd().enter(body)
    }

    /// The inner loop: adds the products of `R` rows, from byte `start` on, with a panel's next `words`.
    ///
    /// # Safety
    /// Each row must hold `words` words from `start`, and the panel `words * V` vectors.
    #[inline(always)]
    unsafe fn accumulate<const R: usize, const V: usize>(
        self,
        sums: &mut [[Ints<Self>; V]; R],
        rows: &[*const u8; R],
        (start, words): (usize, usize),
        panel: &mut *const i32,
        ahead: &mut Prefetcher,
    ) {
        let is_common = Self::WORD.values() <= 2 && Self::FLUSH == Flush::Never && R > 1 && V == 2;
        let paired = if Self::S::TWO_WORDS && is_common { words / 2 * 2 } else { 0 };
        let mut word = 0;
        // SAFETY: by the caller's promise.
        unsafe {
            while word < paired {
                ahead.fetch::<Self, R, V>(2);
                self.add_word(sums, rows, start + 4 * word, panel);
                self.add_word(sums, rows, start + 4 * word + 4, panel);
                word += 2;
            }
            for word in paired..words {
                ahead.fetch::<Self, R, V>(1);
                self.add_word(sums, rows, start + 4 * word, panel);
            }
        }
    }

    /// # Safety
    /// Each row must hold a word at byte `at`, and the panel `V` vectors.
    #[inline(always)]
    unsafe fn add_word<const R: usize, const V: usize>(
        self,
        sums: &mut [[Ints<Self>; V]; R],
        rows: &[*const u8; R],
        at: usize,
        panel: &mut *const i32,
    ) {
        let s = self.simd();
        let lanes = Self::S::LANES;
        let mut weights = [s.splat_int(0); V];
        for (v, weights) in weights.iter_mut().enumerate() {
            // SAFETY: within the panel, by the caller's promise.
            *weights = s.load_i32(unsafe { std::slice::from_raw_parts(panel.add(v * lanes), lanes) });
        }
        unrolled!(r < R, {
            // SAFETY: within the row, by the caller's promise.
            let activation = unsafe { rows[r].add(at).cast::<i32>().read_unaligned() };
            for v in 0..V {
                sums[r][v] = self.mac(s.splat_int(activation), weights[v], sums[r][v]);
            }
        });
        // SAFETY: at most the panel's end.
        *panel = unsafe { panel.add(V * lanes) };
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Floats<S>(S);

impl<S: Lanes> Mac for Floats<S> {
    type S = S;
    const WORD: Word = Word::Float;

    #[inline(always)]
    fn of(isa: Isa) -> Option<Self> {
        S::of(isa).map(Self)
    }

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }

    #[inline(always)]
    fn mac(self, activations: S::I32, weights: S::I32, sums: S::I32) -> S::I32 {
        let s = self.0;
        s.to_bits(s.mul_add(s.with_bits(activations), s.with_bits(weights), s.with_bits(sums)))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Pairs<S, const WIDE: bool>(S);

impl<S: Lanes, const WIDE: bool> Mac for Pairs<S, WIDE> {
    type S = S;
    const WORD: Word = Word::Pair;
    const FLUSH: Flush = if WIDE { Flush::Wide } else { Flush::Never };

    #[inline(always)]
    fn of(isa: Isa) -> Option<Self> {
        S::of(isa).map(Self)
    }

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }

    #[inline(always)]
    fn mac(self, activations: S::I32, weights: S::I32, sums: S::I32) -> S::I32 {
        self.0.dot_pairs(activations, weights, sums)
    }
}
