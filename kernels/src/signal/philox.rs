//! Philox-4x32 with ten rounds, and TensorFlow's ways of turning its words into numbers.

use std::f32::consts::TAU;

/// A stream of blocks of four words, each a function of the key and its place.
#[derive(Clone, Copy)]
pub struct Philox {
    pub key: u64,
    pub counter: u128,
}

impl Philox {
    pub fn block(&mut self) -> [u32; 4] {
        let mut words = [0, 32, 64, 96].map(|shift| (self.counter >> shift) as u32);
        let mut key = [self.key as u32, (self.key >> 32) as u32];
        for _ in 0..10 {
            let a = u64::from(words[0]) * 0xd251_1f53;
            let b = u64::from(words[2]) * 0xcd9e_8d57;
            words = [
                (b >> 32) as u32 ^ words[1] ^ key[0],
                b as u32,
                (a >> 32) as u32 ^ words[3] ^ key[1],
                a as u32,
            ];
            key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
        }
        self.counter = self.counter.wrapping_add(1);
        words
    }

    /// Numbers from 0 up to 1.
    pub fn fill_uniform(&mut self, out: &mut [f32]) {
        for chunk in out.chunks_mut(4) {
            chunk.iter_mut().zip(self.block()).for_each(|(out, word)| *out = unit(word));
        }
    }

    /// Standard normal numbers, by the Box-Muller transform.
    pub fn fill_normal(&mut self, out: &mut [f32]) {
        for chunk in out.chunks_mut(4) {
            for (pair, &[a, b]) in chunk.chunks_mut(2).zip(self.block().as_chunks().0) {
                let radius = (-2.0 * unit(a).max(1e-7).ln()).sqrt();
                let (sin, cos) = (TAU * unit(b)).sin_cos();
                pair.iter_mut().zip([sin, cos]).for_each(|(out, side)| *out = radius * side);
            }
        }
    }

    /// Two numbers from 0 up to 1.
    pub fn doubles(&mut self) -> [f64; 2] {
        let [a, b, c, d] = self.block().map(u64::from);
        [a << 32 | b, c << 32 | d].map(|bits| f64::from_bits(1f64.to_bits() | bits & ((1 << 52) - 1)) - 1.0)
    }
}

/// From 0 up to 1: the low bits are the fraction of a float from 1 up to 2.
fn unit(word: u32) -> f32 {
    f32::from_bits(1f32.to_bits() | word & ((1 << 23) - 1)) - 1.0
}
